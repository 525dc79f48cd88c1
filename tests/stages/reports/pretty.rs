//! `--format pretty`.

use super::*;
use crate::support::eventually;

fn pretty(events: impl IntoIterator<Item = Value>) -> String {
    render(&Project::new(), &run_of(events), "pretty").stdout
}

fn diff(expected: &str, actual: &str) -> String {
    pretty([failing("a", json!({"expected": expected, "actual": actual}))])
}

#[test]
fn explains_each_failure() {
    let project = shop();
    assert_eq!(render(&project, &project.read("run.jsonl"), "pretty").stdout, project.read("pretty.txt"));
}

#[test]
fn points_at_a_difference_that_is_easy_to_miss() {
    let long = |middle: &str| format!("{}{middle}{}", "word ".repeat(5000), " word".repeat(5000));
    let shown = diff(&long("left"), &long("right"));
    assert_holds(&shown, "expected │ …word word word word word word word word left word word");
    assert_holds(&shown, &format!("│ {}^^^^^\n", " ".repeat(41)));
    assert!(shown.len() < 600, "{shown}");

    assert_holds(&diff("\u{1b}[31mred", "red"), "expected │ \\u{1b}[31mred\n");
    assert_holds(&diff("a\r\nb", "a\nb"), "- │ a\\r\n");
    assert_holds(&diff("a\n", "a"), "│ a\n         - │ \n");
}

#[test]
fn a_diff_keeps_both_values() {
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut value = || {
        let line =
            |random: &mut fastrand::Rng| random.choose_multiple("aé [1}字".chars(), 4).into_iter().collect();
        (0..random.usize(1..4)).map(|_| line(&mut random)).chain(["end".into()]).collect::<Vec<String>>()
    };
    let pairs: Vec<_> = (0..300).map(|_| [value(), value()]).filter(|[old, new]| old != new).collect();
    let events = pairs
        .iter()
        .map(|[old, new]| failing("a", json!({"expected": old.join("\n"), "actual": new.join("\n")})));
    let shown = project.pipe(run_of(events), "verdikt-reporter", &["--limit=0"]).stdout;
    assert_eq!(shown.matches("diff │").count(), pairs.len());
    for (shown, pair) in shown.split("\n\n").zip(&pairs) {
        let rows: Vec<_> = shown.lines().filter_map(|row| row.split_once(" │ ")).collect();
        let side = |sign| {
            rows.iter()
                .filter(|(label, _)| ["", sign].contains(&label.trim()))
                .map(|row| row.1)
                .collect::<Vec<_>>()
        };
        assert_eq!([side("-"), side("+")], *pair, "{shown}");
    }
}

#[test]
fn cuts_what_is_long_unless_asked_for_everything() {
    let numbered = |word: &str| (0..500).map(|n| format!("{word} {n}\n")).collect::<String>();
    let huge = failing("huge", json!({"expected": numbered("old"), "actual": numbered("new")}));
    let events = [with(huge, json!({"output": numbered("log")}))].into_iter();
    let events = run_of(events.chain((0..60).map(|n| failing(&format!("t{n}"), json!({})))));
    let brief = render(&Project::new(), &events, "pretty").stdout;
    for part in [
        "- │ old 0",
        "+ │ new 0",
        "… 940 more changed lines",
        "log 0",
        "… 460 more lines",
        "log 499",
        "and 11 more",
    ] {
        assert_holds(&brief, part);
    }
    let whole = Project::new().pipe(&events, "verdikt-reporter", &["--limit=0"]).stdout;
    assert!(["old 250", "log 250", "ns/t59"].iter().all(|part| whole.contains(part)) && !whole.contains('…'));
}

#[test]
fn the_rerun_command_survives_a_shell() {
    let project = shop();
    project.write("verdikt", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n").shell("chmod +x verdikt");
    for (ns, var) in [("a b", "it's $HOME; `x` *"), ("ns", "{a,b}"), ("-n", "é")] {
        let events = lines([
            json!({"event": "run-start", "protocol": 1, "root": project.root, "seed": 9}),
            json!({"event": "source-start", "source": 1, "suite": {"framework": "go", "root": "my api"}}),
            with(test(var, "failed"), json!({"ns": ns, "source": 1})),
        ]);
        let shown = render(&project, &events, "pretty").stdout;
        let command = shown.lines().find_map(|line| line.split_once("rerun │ ")).unwrap().1;
        let words =
            Ran::from(project.command("bash").args(["-c", &format!("./{command}")]).output().unwrap());
        assert_eq!(
            words.stdout.replace("--var=", "--var\n"),
            format!("--var\n{ns}/{var}\n--seed\n9\nmy api\n")
        );
    }
    assert!(!pretty([test("from-a-log", "failed")]).contains("rerun"));
}

#[test]
fn shows_source_only_from_the_project_as_the_run_saw_it() {
    let project = Project::new();
    project.write("a.lua", "\u{feff}shown()\r\n").write(".env", "secret").write("../outside", "secret");
    project.shell("ln -s ../outside link; mkfifo pipe");
    let at = |file: &str| failing("a", json!({"file": file, "line": 1}));
    let events = run_of(["a.lua", ".env", "../outside", "link", "pipe", "missing"].map(at));
    let shown = render(&project, &events, "pretty").stdout;
    assert!(shown.contains(" 1 │ shown()\n") && !shown.contains("secret"), "{shown}");
    let earlier = events.replace(r#""protocol":1"#, r#""protocol":1,"started":1000"#);
    assert!(!render(&project, &earlier, "pretty").stdout.contains("shown()"));
}

#[test]
fn an_error_comes_last_with_the_raw_tail() {
    let fixture = json!({"type": "error", "fault": true, "fixture": true, "error": "no database"});
    let shown = pretty([
        json!({"event": "output", "text": "\u{1b}[1m10%\r100%\u{1b}[0m\nOut of memory\n"}),
        json!({"event": "suite-error", "message": "java exited with status 3"}),
        failing("a", fixture.clone()),
        failing("b", fixture),
        test("c", "not-run"),
        json!({"event": "left-out", "tests": 4}),
    ]);
    let expected = "\
FAIL ns/a
     error │ no database

FAIL ns/b
     error │ the same as above

ERROR the run
     error │ java exited with status 3
  raw tail │ 100%
           │ Out of memory

ERROR 1 suite error, 2 failed, 1 not run, 4 left out as unchanged
";
    assert_eq!(shown, expected);
}

#[test]
fn failures_that_a_log_only_counts_come_with_its_tail() {
    let shown = pretty([json!({"event": "output", "text": "..FF"}), json!({"event": "counts", "failed": 2})]);
    assert!(shown.starts_with("FAIL 2 unnamed tests\n") && shown.contains("raw tail │ ..FF\n"), "{shown}");
}

#[test]
fn output_is_left_out_only_if_it_repeats_the_message() {
    let shown = |output| pretty([with(failing("a", json!({"message": "wrong"})), json!({"output": output}))]);
    assert!(!shown("    a_test.go:8: wrong\n").contains("output"));
    assert_holds(&shown("the total: wrong\n"), "output │ the total: wrong");
    assert_holds(&shown("wrong\nand more\n"), "and more");
}

#[test]
fn trace_shows_every_frame_of_every_cause() {
    let project = shop();
    assert_eq!(project.verdikt(&["merge", "--save", "run.jsonl"]).code, 1);
    let shown = project.verdikt(&["trace", "cart-test", "checkout!", "0"]).stdout;
    assert_holds(&shown, "clojure.test/test-var  test.clj:717\n caused by │ java.lang.NumberFormatException");
    assert_eq!(shown.lines().count(), 11, "{shown}");
    assert_eq!(project.verdikt(&["trace", "cart-test/checkout!"]).stdout, shown);
    assert_eq!(project.verdikt(&["trace", "cart-test/checkout!", "0"]).stdout, shown);
}

#[test]
fn a_failure_that_has_a_place_shows_no_frames_of_a_compiler() {
    let causes = json!([{"class": "SyntaxError", "stacktrace": [{"name": "compile"}]}]);
    assert_holds(&pretty([failing("a", json!({"causes": causes}))]), "compile");
    assert!(!pretty([failing("a", json!({"causes": causes, "file": "a", "line": 1}))]).contains("compile"));
}

/// A terminal of this test's own, in which the reporter reads what `send` writes.
struct Terminal {
    project: Project,
    input: std::fs::File,
}

impl Terminal {
    fn open(environment: &str) -> Self {
        let project = Project::new();
        let script =
            format!("env -u NO_COLOR {environment} verdikt-reporter < events; echo exit $?; sleep 90");
        project.shell(&format!(
            "mkfifo events; tmux -u -f /dev/null -S tmux new-session -d -x 60 -y 30 '{script}'"
        ));
        Self { input: std::fs::File::create(project.path("events")).unwrap(), project }
    }

    fn send(&mut self, events: impl IntoIterator<Item = Value>) {
        std::io::Write::write_all(&mut self.input, lines(events).as_bytes()).unwrap();
    }

    /// The screen, once it shows `part`; and whether it has colours.
    fn wait_for(&self, part: &str) -> (String, bool) {
        let screen =
            |flags: &str| self.project.shell(&format!("tmux -u -S tmux capture-pane -pJ {flags}")).stdout;
        eventually(part, || screen("").contains(part));
        (screen(""), screen("-e").contains('\u{1b}'))
    }

    fn finish(mut self) -> (String, bool) {
        self.send([json!({"event": "run-end"})]);
        self.input = tempfile::tempfile().unwrap();
        self.wait_for("exit ")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.project.shell("tmux -S tmux kill-server");
    }
}

#[test]
fn a_terminal_gets_colour_and_progress_that_leaves_no_trace() {
    let slow = "slow".repeat(30);
    let events = [
        json!({"event": "run-start", "protocol": 1}),
        json!({"event": "plan", "tests": [{"var": "a"}, {"var": "b"}]}),
        failing("a", json!({"message": "wrong"})),
        json!({"event": "test-start", "ns": "ns", "var": slow}),
    ];
    let mut terminal = Terminal::open("");
    terminal.send(events.clone());
    let (screen, _) = terminal.wait_for("ns/slowslow");
    assert!(screen.starts_with("✗ ns/a") && screen.contains(" 1/2  1 failed"), "{screen}");
    terminal.send([test(&slow, "passed")]);
    let (screen, is_coloured) = terminal.finish();
    let screen: Vec<&str> = screen.trim_end().lines().map(str::trim_end).collect();
    assert_eq!(screen, [" FAIL  ns/a", "   message │ wrong", "", " FAILED  1 failed, 1 passed", "exit 1"]);
    assert!(is_coloured);

    let mut plain = Terminal::open("NO_COLOR=1");
    plain.send(events);
    assert!(!plain.finish().1);
}
