//! Input, exit codes and files, whatever the format.

use super::*;
use crate::support::{assert_error, assert_verdict};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

fn one_failure() -> String {
    run_of([
        test("a", "passed"),
        failing("b", json!({"expected": "5", "actual": "4", "file": "a.clj", "line": 3})),
    ])
}

#[test]
fn every_format_exits_by_the_verdict_and_writes_the_same_to_a_file() {
    let project = shop();
    let events = project.read("run.jsonl");
    assert_verdict(&render_all(&project, &events, "out/run"), "failed", [3, 3, 1]);
    for format in FORMATS {
        let ran = render(&project, &events, format);
        assert_eq!((ran.code, ran.stderr.as_str()), (1, ""), "{format}");
        assert_eq!(ran.stdout, project.read(&format!("out/run.{format}")), "{format}");
        let shows_flaky = ran.stdout.to_lowercase().contains("flaky");
        assert!(shows_flaky || format == "events", "{format}");
    }
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), FORMATS.len());
}

#[test]
fn edn_is_the_verdict_with_keywords() {
    assert_eq!(
        render(&Project::new(), &one_failure(), "edn").stdout,
        "{:status :failed, :passed 1, :failed 1, :skipped 0, :failures [{:var \"ns/b\", :file \"a.clj\", \
         :line 3, :message \"expected 5, got 4\"}], :raw-tail \"\"}\n"
    );
}

#[test]
fn a_stream_that_is_no_evidence_is_an_error_and_stays_one_as_events() {
    let project = Project::new();
    let green = run_of([test("a", "passed")]);
    let late_error = lines([json!({"event": "suite-error", "message": "a stage died"})]);
    let cases = [
        (String::new(), "no run-start", 0),
        (green.replace("{\"event\":\"run-end\"}\n", ""), "cut before run-end", 1),
        (green.clone() + &late_error, "a stage died", 1),
        (green.replacen('\n', "\nhello\nagain\n", 1), "line 2 (\"hello\")", 1),
    ];
    for (events, cause, passed) in cases {
        let verdict = render(&project, &events, "verdict").verdict();
        assert_error(&verdict, cause);
        assert_verdict(&verdict, "error", [passed, 0, 0]);
        assert_eq!(verdict["failures"].as_array().unwrap().len(), 1);
        assert_eq!(
            render(&project, &render(&project, &events, "events").stdout, "verdict").verdict(),
            verdict
        );
    }
    assert_error(&project.shell("verdikt-reporter --format verdict < .").verdict(), "cannot read its input");
}

#[test]
fn events_are_passed_on_as_they_arrive() {
    let mut command = Project::new().command("verdikt-reporter");
    command.current_dir("/").args(["--format", "events"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut reporter = command.spawn().unwrap();
    let mut output = BufReader::new(reporter.stdout.take().unwrap()).lines();
    for line in [r#"{"event":"run-start","protocol":1}"#, r#"{"event":"from-the-future","x":[1]}"#] {
        writeln!(reporter.stdin.as_ref().unwrap(), "{line}").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), line);
    }
    assert_eq!(reporter.wait().unwrap().code(), Some(2));
}

#[test]
fn a_closed_stdout_costs_neither_the_exit_code_nor_the_files() {
    let project = Project::new();
    project.write("run.jsonl", run_of((0..2000).map(|n| failing(&format!("t{n}"), json!({})))));
    for format in FORMATS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = project.command("verdikt-reporter");
        command.args(["--format", format, &format!("--out=verdict={format}.json")]).stdout(writer);
        let ran = Ran::from(
            command.stdin(std::fs::File::open(project.path("run.jsonl")).unwrap()).output().unwrap(),
        );
        assert_eq!((ran.code, ran.stderr.as_str()), (1, ""), "{format}");
        assert_holds(&project.read(&format!("{format}.json")), r#""failed":2000"#);
    }
}

#[test]
fn a_report_that_cannot_be_written_is_named_and_the_others_still_are() {
    let project = Project::new();
    project.write("plain", "").write("run.jsonl", run_of([test("a", "passed")]));
    let ran = project.shell("verdikt-reporter --out junit=plain/r.xml --out tap=r.tap < run.jsonl");
    assert_eq!((ran.code, ran.stdout.as_str()), (2, "PASSED 1 passed\n"));
    assert_holds(&ran.stderr, "cannot write the junit report to plain/r.xml");
    assert_holds(&project.read("r.tap"), "ok 1 - ns/a");

    let ran = project.verdikt(&["merge", "run.jsonl", "--out", "junit=plain/r.xml"]);
    assert_eq!(ran.code, 2);
    assert_holds(&ran.stderr, "plain/r.xml: Not a directory");

    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    let mut coordinated = project.command("verdikt-reporter");
    coordinated.args(["--socket=stdin", "--out=junit=plain/r.xml"]).stdin(std::os::fd::OwnedFd::from(theirs));
    assert_eq!(coordinated.output().unwrap().status.code(), Some(3));
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let project = Project::new();
    project.write("out/real.xml", "old").write("small.jsonl", one_failure());
    project.write("large.jsonl", run_of((0..2000).map(|n| test(&format!("t{n}"), "passed"))));
    project.shell("ln -s out/real.xml link.xml && chmod 640 out/real.xml");
    let ran = project.shell("trap '' XFSZ; ulimit -f 8; verdikt-reporter --out junit=link.xml < large.jsonl");
    assert_eq!((ran.code, project.read("out/real.xml").as_str()), (2, "old"), "{ran:#?}");
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 1);

    project.shell("umask 022; verdikt-reporter --out junit=link.xml --out tap=new.tap < small.jsonl");
    assert!(project.path("link.xml").is_symlink());
    assert_holds(&project.read("out/real.xml"), "</testsuite>");
    let mode = |file| project.path(file).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("out/real.xml"), mode("new.tap")), (0o640, 0o644));
}

#[test]
fn stdout_and_pipes_are_written_to_and_not_replaced() {
    let project = Project::new();
    project.write("run.jsonl", run_of([test("a", "passed")]));
    let both = "TAP version 14\n1..1\nok 1 - ns/a\nPASSED 1 passed\n";
    assert_eq!(project.shell("verdikt-reporter --out tap=/dev/stdout < run.jsonl").stdout, both);
    project.shell("verdikt-reporter --out tap=/dev/stdout < run.jsonl > log");
    assert_eq!(project.read("log"), both);

    let ran =
        project.shell("mkfifo pipe; cat pipe > copy & verdikt-reporter --out tap=pipe < run.jsonl; wait");
    assert_eq!(ran.stderr, "");
    assert_holds(&project.read("copy"), "ok 1");
    assert!(project.path("pipe").metadata().unwrap().file_type().is_fifo());
}

#[test]
fn a_count_too_large_to_list_is_refused() {
    let events = run_of([json!({"event": "counts", "passed": 4_000_000_000u32})]);
    let ran = render(&Project::new(), &events, "junit");
    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
    assert_holds(&ran.stderr, "4000000000 unnamed tests");
}
