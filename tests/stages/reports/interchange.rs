//! JUnit, TAP and CTRF, as other readers and `verdikt parse` read them.

use super::*;

/// Output that would count, if it were taken for the report's own text.
const OTHER_TOOLS: &str = "=== RUN   TestA\n--- PASS: TestA (0.00s)\nok  \tapp\t0.1s\nnot ok 1\nrunning 1 test\n\
    test a ... FAILED\n{\"Action\":\"fail\",\"Package\":\"p\",\"Test\":\"T\"}\n<testcase name=\"a\"/>\n";

/// Runs of every status, and then random ones.
fn runs(project: &Project) -> Vec<String> {
    let retry = |var, outcome| with(test(var, outcome), json!({"attempt": 1}));
    let error =
        json!({"event": "suite-error", "problem": "load", "ns": "ns", "message": "does not\ncompile"});
    let counts = json!({"event": "counts", "passed": 3, "failed": 1, "skipped": 2, "flaky": 1});
    let flaky =
        run_of([test("a", "errored"), retry("a", "passed"), with(counts.clone(), json!({"failed": 0}))]);
    let mut runs = vec![
        project.read("run.jsonl"),
        String::new(),
        run_of([]),
        run_of([]).replace(r#""run-end""#, r#""run-end","nothing-to-do":true"#),
        run_of([test("a", "passed")]),
        run_of([test("a", "skipped")]),
        run_of([
            json!({"event": "output", "text": OTHER_TOOLS}),
            test("a", "passed"),
            error.clone(),
            error.clone(),
        ]),
        run_of([test("a", "passed"), test("b", "not-run")]),
        run_of([test("a", "failed"), test("b", "not-run")]),
        run_of([test("a", "failed"), test("a", "passed")]),
        run_of([counts.clone()]),
        flaky.replace(r#""protocol":1"#, r#""protocol":1,"flaky-fails":true"#),
        flaky,
    ];
    let names = ["a", "b", "c # SKIP", "d # TODO", "e\\", "<&\">", "é\n", "f {", "12", "", "verdikt.NotRun"];
    let outcomes = ["passed", "passed", "failed", "errored", "skipped", "not-run"];
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..25 {
        let events = (0..random.usize(1..12)).map(|_| {
            let (name, outcome) = (random.choice(names).unwrap(), random.choice(outcomes).unwrap());
            match random.u8(..30) {
                0 => error.clone(),
                1 => counts.clone(),
                2..10 => retry(name, outcome),
                _ => with(test(name, outcome), json!({"output": OTHER_TOOLS, "ms": 1234567.8})),
            }
        });
        runs.push(run_of(events.collect::<Vec<_>>()));
    }
    runs
}

/// The verdict of each run, whose reports are written as `NUMBER.FORMAT`.
fn render_runs(project: &Project) -> Vec<Value> {
    runs(project)
        .iter()
        .enumerate()
        .map(|(number, run)| render_all(project, run, &number.to_string()))
        .collect()
}

#[test]
fn independent_readers_count_what_we_count() {
    let project = shop();
    let verdicts = render_runs(&project);
    let files = |format| (0..verdicts.len()).map(|number| format!("{number}.{format}")).collect::<Vec<_>>();
    let junit = read_junit(&project, &files("junit"));
    let [tap, ctrf] = ["tap", "ctrf"].map(|format| read_with(&project, "node", "read.cjs", &files(format)));
    for (number, verdict) in verdicts.iter().enumerate() {
        let count = |key: &str| verdict[key].as_u64().unwrap_or(0);
        let (passed, failed, skipped) =
            (count("passed"), count("failed"), count("skipped") + count("not-run"));
        let is_green = verdict["status"] == "passed" || verdict["note"] == "there is nothing to run";
        let text = project.read(&format!("{number}.tap"));
        assert_eq!((&tap[number]["ok"], &tap[number]["junk"]), (&json!(is_green), &json!([])), "{text}");
        assert_eq!(tap[number]["counts"], json!([passed, failed, skipped]), "{text}");

        // These two have no way to be red but a failed test, so each suite error is one more.
        let failed =
            failed + project.read(&format!("{number}.junit")).matches("type=\"verdikt.").count() as u64;
        let counts = json!([passed, failed, skipped]);
        assert_eq!(failed == 0, is_green, "{verdict}");
        assert_eq!(junit[number], counts, "{verdict}");
        assert_eq!(ctrf[number], json!({"errors": [], "claimed": counts, "counts": counts}), "{verdict}");
    }
    let refund = &tap[0]["diagnostics"][1];
    assert_eq!(
        (&refund["at"], &refund["actual"]),
        (&json!({"file": "test/cart_test.clj", "line": 5}), &json!("4"))
    );
}

#[test]
fn they_read_back_to_the_same_verdict() {
    let project = shop();
    for (number, verdict) in render_runs(&project).iter().enumerate() {
        for format in ["junit", "tap", "ctrf"] {
            let text = project.read(&format!("{number}.{format}"));
            let read = project.pipe(&text, "verdikt", &["parse", "--format=verdict"]).verdict();
            for key in ["status", "passed", "failed", "skipped", "not-run", "flaky"] {
                assert_eq!(read[key], verdict[key], "{key} of:\n{text}\n{read:#}");
            }
            if number == 0 {
                assert_eq!(
                    crate::support::failed_ids(&read),
                    crate::support::failed_ids(verdict),
                    "{format}"
                );
                assert_eq!(read["failures"][0], verdict["failures"][0], "{format}");
            }
        }
    }
}

#[test]
fn junit_keeps_each_try_in_the_order_of_surefires_schema() {
    let tries = |var: &'static str, outcomes: [&'static str; 3]| {
        (0..3).map(move |attempt| with(test(var, outcomes[attempt]), json!({"attempt": attempt})))
    };
    let events =
        tries("a", ["errored", "failed", "passed"]).chain(tries("b", ["errored", "failed", "errored"]));
    let xml = render(&Project::new(), &run_of(events), "junit").stdout;
    let elements: Vec<_> = xml
        .lines()
        .filter_map(|line| line.trim().strip_prefix('<')?.split_once(' '))
        .map(|tag| tag.0)
        .collect();
    assert_eq!(
        elements[2..],
        ["testcase", "flakyFailure", "flakyError", "testcase", "rerunFailure", "error", "rerunError"]
    );
}
