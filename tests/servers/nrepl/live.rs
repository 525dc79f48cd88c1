//! `--repl` on the JVM. The checks share one REPL, which is slow to start.

use super::client::{Client, Server, op};
use super::repls::{PRICES, Repl, TILL, clojure_project};
use crate::calc::{calc, terminate};
use crate::support::{Project, Ran, assert_error, assert_verdict, eventually, failed_ids};
use serde_json::Value;
use std::process::{Child, Stdio};

#[test]
fn tests_run_in_the_users_repl() {
    let project = clojure_project(TILL);
    let mut repl = Repl::jvm(&project);
    let mut user = repl.session();
    user.eval("(require 'clojure.test) (def reporter clojure.test/report) (ns mine) :first :second");
    sees_state_and_edits(&project, &mut repl.session(), "clojure");
    loads_no_more_than_it_must(&project, &mut repl.session());
    is_interrupted(&project, &mut repl.session());
    runs_no_stale_code(&project, &mut repl.session());
    let state = "[*1 *2 (str *ns*) (identical? user/reporter clojure.test/report)]";
    assert_eq!(user.eval(state), r#"[:second :first "mine" true]"#);
    assert_eq!(user.ask(op("ls-sessions"))[0]["sessions"].as_array().unwrap().len(), 5);
    assert!(!project.read("../repl.log").contains("ERROR"), "{}", project.read("../repl.log"));

    let port = format!("--repl={}", repl.port);
    assert_error(&clojure_project(TILL).verdict(&[&port]), "belongs to another project");
    assert_error(&project.verdict(&["--repl", "--framework", "cljs"]), "evaluates Clojure");
    let build = ["--framework", "cljs", "--repl-build", "a\") (System/exit 0"];
    assert_error(&project.verdict(&build), "is not that of shadow-cljs");

    let run = start_stuck_run(&project, &mut user);
    repl.kill();
    assert_error(&Ran::from(run.wait_with_output().unwrap()).verdict(), "was lost");
    assert_error(&project.verdict(&["--repl"]), "no REPL is listening");
}

/// What holds in a REPL of any kind.
pub fn sees_state_and_edits(project: &Project, user: &mut Client, framework: &str) {
    let (source, tests) = ("src/till/price.cljc", "test/till/price_test.cljc");
    let with = |args: &[&str]| project.verdict(&[args, &["--repl", "--framework", framework]].concat());
    let run = || with(&["--ns", PRICES]);
    let first = run();
    assert_verdict(&first, "passed", [2, 0, 0]);
    assert_eq!([&first["startup"], &first["raw-tail"]], ["repl", "adding up ✓"]);
    // The pass says nothing of the saved files.
    assert_verdict(&with(&["--ns", PRICES, "--changed"]), "passed", [2, 0, 0]);
    assert_verdict(&with(&["--var", "till.price-test/has-its-fixture"]), "passed", [1, 0, 0]);

    user.eval("(reset! till.price/rate 3)");
    let failure = &run()["failures"][0];
    assert_eq!([&failure["file"], &failure["message"]], [tests, "expected 6, got 9"]);
    assert_eq!(failure["line"], 11);
    let report = project.verdikt(&["report"]).stdout;
    assert!(report.contains("verdikt --var till.price-test/doubles-it --repl\n"), "{report}");
    assert_verdict(&with(&["retest"]), "failed", [0, 1, 0]);
    user.eval("(reset! till.price/rate 2)");
    assert_verdict(&with(&["retest"]), "passed", [1, 0, 0]);

    project.replace(source, "(* @rate", "(+ @rate");
    assert_eq!(failed_ids(&run()), ["till.price-test/doubles-it"]);
    project.replace(source, "(+ @rate", "(* @rate").replace(tests, "(is @open?)", "(is (@open?)");
    // It stays broken, although what was loaded before would pass.
    [run(), run()].iter().for_each(|verdict| assert_error(verdict, "did not load"));
    project.replace(tests, "(is (@open?)", "(is @open?)").replace(tests, "doubles-it", "renamed");
    assert_verdict(&run(), "passed", [2, 0, 0]);
}

fn loads_no_more_than_it_must(project: &Project, user: &mut Client) {
    let (source, run) = ("src/till/price.cljc", || project.verdict(&["--repl", "--ns", PRICES]));
    project.replace(source, "(atom 2)", "(atom 20)");
    user.eval("(require 'till.price :reload) (reset! till.price/rate 2)");
    assert_verdict(&run(), "passed", [2, 0, 0]);
    // The tests have not changed, but must be compiled again.
    project.write(source, "(ns till.price) (defmacro total [_] 7)");
    assert_eq!(run()["failures"][0]["message"], "expected 6, got 7");
    project.replace(source, "7", "6");
    assert_verdict(&run(), "passed", [2, 0, 0]);
}

/// Each edit of tests/fixtures/servers/stale breaks the test of that name, in both of its namespaces.
fn runs_no_stale_code(project: &Project, user: &mut Client) {
    project.copy("tests/fixtures/servers/stale", ".");
    let run = |ns: &str| project.verdict(&["--repl", "--ns", &format!("stale.{ns}-test")]);
    let expect = |broken: Option<&str>| {
        for ns in ["first", "second"] {
            let (verdict, expected) = (run(ns), broken.map(|name| format!("stale.{ns}-test/{name}")));
            assert_eq!(failed_ids(&verdict), expected.as_slice(), "{verdict:#}");
            assert_eq!(verdict["passed"], 5 - expected.iter().count());
        }
    };
    expect(None);
    user.eval("(reset! stale.user/state :running)");
    for (name, file, old, new) in [
        ("macro", "macros", "[] 2", "[] 3"),
        ("derived", "base", "rate 2", "rate 3"),
        ("dispatch", "base", ":shape", ":colour"),
        ("part", "part", "[] 1", "[] 5"),
        ("deleted", "base", "(defn kept", "(defn moved"),
    ] {
        let file = format!("src/stale/{file}.clj");
        project.replace(&file, old, new);
        expect(Some(name));
        project.replace(&file, new, old);
        expect(None);
    }
    assert_eq!(user.eval("@stale.user/state"), ":running");
    project.replace("src/stale/macros.clj", "[] 2", "[] (+ 1 1)");
    user.eval("(require 'stale.macros :reload)");
    project.replace("src/stale/macros.clj", "(+ 1 1)", "4");
    expect(Some("macro"));
}

fn is_interrupted(project: &Project, user: &mut Client) {
    let timed = project.verdict(&["--repl", "--ns", "till.stuck-test", "--timeout", "2"]);
    assert_verdict(&timed, "failed", [2, 1, 0]);
    assert_eq!(failed_ids(&timed), ["till.stuck-test/sleeps"]);
    terminate(&mut start_stuck_run(project, user));
    // The next run has waited for that one to end.
    assert_verdict(&project.verdict(&["--repl", "--ns", PRICES]), "passed", [2, 0, 0]);
    assert_eq!(user.eval("@till.stuck-test/stage"), ":woken");
}

fn start_stuck_run(project: &Project, user: &mut Client) -> Child {
    let args = ["--repl", "--ns", "till.stuck-test", "--format", "verdict"];
    let run = project.command("verdikt").args(args).stdout(Stdio::piped()).spawn().unwrap();
    eventually("the test sleeps", || user.eval("@till.stuck-test/stage") == ":asleep");
    run
}

#[test]
fn a_missing_repl_is_named() {
    let project = clojure_project(TILL);
    let run = |flag: &str| -> Value { project.verdict(&[flag]) };
    assert_error(&run("--repl"), "found no .nrepl-port");
    assert_error(&run("--repl=0"), "a port from 1 to 65535");
    assert_error(&run("--repl=gone.sock"), "no REPL is listening");
    let server = Server::start(&project);
    assert_error(&run("--repl"), "evaluates no code");
    project.write(".nrepl-port", format!("localhost:{}", server.port()));
    assert_error(&run("--repl"), "does not hold a port");
    assert_error(&calc().verdict(&["--repl"]), "none of the selected suites can run in a REPL");
}
