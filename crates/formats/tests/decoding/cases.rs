use crate::*;
use protocol::{Outcome, TestStart};
use verdikt_formats::failure::parse_failure;
use verdikt_formats::live_decoder;

/// `go test -json` from `action test` pairs; an action alone is the package's.
fn go_json(steps: &str) -> String {
    let event = |step: &str| match step.trim().split_once(' ').unwrap_or((step.trim(), "")) {
        (word @ ("PASS" | "FAIL"), _) => {
            format!(r#"{{"Action":"output","Package":"app","Output":"{word}\n"}}"#)
        }
        (action, test) => format!(r#"{{"Action":"{action}","Package":"app","Test":"{test}"}}"#),
    };
    steps.split(',').map(|step| event(step) + "\n").collect()
}

#[test]
fn only_a_go_rerun_of_just_the_failures_supersedes_them() {
    let first = "run A, pass A, run B, run B/x, pass B/x, fail B, FAIL, fail";
    let rerun = verdict(&go_json(&format!("{first}, run B, run B/x, pass B/x, pass B, PASS, pass")));
    assert_eq!((rerun.status.name(), rerun.passed, rerun.flaky), ("passed", 3, Some(1)));
    let whole = format!("{first}, run A, pass A, run B, run B/x, pass B/x, pass B, PASS, pass");
    assert_eq!(outline(&go_json(&whole)), "failed 4/1/0");
    assert_eq!(outline(&go_json("run A, fail A, FAIL, fail, run A, pass A, PASS, pass")), "failed 1/1/0");
}

#[test]
fn a_go_package_that_exits_within_a_test_has_not_passed() {
    assert_eq!(outline(&go_json("run A, pass A, run B, pass")), "error 1/1/0");
    assert_eq!(outline("ok  \texample.com/app\t0.1s\nFAIL\n"), "error 1/0/0");
}

#[test]
fn an_old_go_package_without_tests_has_not_passed() {
    assert_eq!(
        outline("testing: warning: no tests to run\nPASS\nok  \texample.com/app\t0.1s\n"),
        "no-tests 0/0/0"
    );
}

#[test]
fn kaocha_believes_its_last_summary_and_the_failures_just_before_it() {
    let block = |var: &str| format!("\nFAIL in a-test/{var} (a_test.clj:3)\nexpected: false\n");
    let printed = block("ghost") + "9 tests, 9 assertions, 7 failures.\n";
    let text = format!(
        "--- unit (clojure.test) ---\n{printed}{}2 tests, 2 assertions, 1 failures.\n",
        block("real")
    );
    assert_eq!(outline(&text), "failed 1/1/0");
    assert_eq!(verdict(&text).failures[0].var.as_deref(), Some("a-test/real"));
    assert_eq!(
        outline(&format!("[(loading{printed}..)]\n2 tests, 2 assertions, 0 failures.\n")),
        "passed 2/0/0"
    );
    assert_eq!(
        outline("2 tests, 2 assertions, 1 failures.\n2 tests, 2 assertions, 0 failures.\n"),
        "failed 3/1/0"
    );
}

#[test]
fn a_clojure_run_that_begins_again_had_died() {
    let (start, end) =
        ("\nTesting app.a-test\n", "\nRan 1 tests containing 1 assertions.\n0 failures, 0 errors.\n");
    assert_eq!(outline(&[start, start, end].concat()), "error 1/0/0");
    assert_eq!(outline(&[start, end, start, end].concat()), "passed 2/0/0");
}

#[test]
fn quiet_pytest_runs_add_up() {
    for (text, expected) in [
        ("1 failed in 0.1s\n2 passed in 0.1s\n", "failed 2/1/0"),
        ("F\n1 failed in 0.1s\n..\n2 passed in 0.1s\n", "failed 2/1/0"),
        (".\n== warnings summary ==\nslow\n1 passed in 0.1s\n..\n2 passed in 0.1s\n", "passed 3/0/0"),
        ("1 failed in 0.1s\n..  [100%]\n2 passed in 0.1s\n", "failed 2/1/0"),
    ] {
        assert_eq!(outline(text), expected, "{text}");
    }
}

#[test]
fn messages_hold_the_failure_and_no_more() {
    for (name, test, message) in [
        ("clojure-test/lein-output-after-failure.log", "later", "expected false, got false"),
        ("pytest/quiet-uncaptured.txt", "test_group", "ExceptionGroup: g (2 sub-exceptions)"),
        ("tap/prove-explained.tap", "two", "expected '2', got '1'"),
        ("tap/mocha-mixed.tap", "lists", "AssertionError: expected { a: 1, b: 2 } to deeply equal"),
        ("junit/ctest-not-run.xml", "absent", "Unable to find executable"),
    ] {
        let failures = verdict(&log(name)).failures;
        let failure = failures.iter().find(|it| it.var.as_ref().unwrap().ends_with(test)).unwrap();
        let (before, after) = failure.message.split_once(message).expect(&failure.message);
        assert!(
            !before.contains("Traceback") && !after.contains("hello") && !after.contains("pass 3"),
            "{}",
            failure.message
        );
    }
    assert_eq!(parse_failure("assertion `left != right` failed\n  left: 1\n right: 1").expected, None);
    assert_eq!(parse_failure("expected: <a\nb> but was: <a\nc>").actual.as_deref(), Some("a\nc"));
}

#[test]
fn live_go_tests_are_announced_and_reported_at_once() {
    let (mut decoder, mut seen) = (live_decoder("go-json").unwrap(), Vec::new());
    decoder.feed(&go_json("run A, pause A, cont A, fail A"), &mut seen);
    let start = |paused| Body::from(TestStart { ns: "app".into(), var: "A".into(), paused });
    assert_eq!(seen[..3], [start(false), start(true), start(false)]);
    assert!(matches!(&seen[3..], [Body::TestEnd(test)] if test.outcome == Outcome::Failed));
}

#[test]
fn tap_is_checked_against_its_plan() {
    for (text, expected) in [
        ("1..2\nok 1\nok 2\nok 3\n", "error 3/0/0"),
        ("1..2\nok 1\nok 1\n", "error 2/0/0"),
        ("1..2\nok 2\nok 1\n", "passed 2/0/0"),
        ("1..1\nTAP version 13\nok 1\n", "passed 1/0/0"),
        ("ok one\nok two\n1..2\n", "passed 2/0/0"),
        ("ok one\nnot ok two\nok three\n1..3\n", "failed 2/1/0"),
        ("TAP version 13\nok 1\n", "error 1/0/0"),
        ("1..0 # SKIP no database\n", "no-tests 0/0/0"),
        ("1..1\nok 1 - parent {\n    not ok 1 - child\n    1..1\n}\n", "failed 0/1/0"),
        ("1..1\nok 1 - parent {\n    1..2\n    ok 1\n}\n", "error 1/0/0"),
        ("1..1\nok 1 - parses {\n", "passed 1/0/0"),
        ("1..1\n    1..1\n    ok 1\nnot ok 1 - parent\n", "failed 1/1/0"),
        ("1..1\nnot ok 1 - counts # skipped rows\n", "no-tests 0/0/1"),
        ("1..1\nok 1\n1..1\nnot ok 1\n", "failed 1/1/0"),
        ("1..1\nok 1\n# --- FAIL: TestGhost (0.00s)\n", "passed 1/0/0"),
    ] {
        assert_eq!(outline(text), expected, "{text}");
    }
}

#[test]
fn junit_dialects() {
    for (inside, expected) in [
        ("<testcase name='a' status='disabled'/><testcase name='b' status='run'/>", "passed 1/0/1"),
        ("<testcase name='a' status='failed'/>", "failed 0/1/0"),
        ("<testcase name='a'><skipped/><failure/><error/></testcase>", "failed 0/1/0"),
        ("<testcase name='a'/><error message='setUpClass'/>", "error 1/0/0"),
        ("<testcase name='a'/><testsuite name='b' errors='1'/>", "error 1/0/0"),
        ("<testcase name='a'/><!-- fail 1 -->", "failed 1/1/0"),
        ("<testcase name='a &nbsp; & b'/>", "passed 1/0/0"),
        ("<testcase name='a'><system-out></b></system-out></testcase>", "error 0/0/0"),
        (
            "<testcase name='a'/></testsuite><?xml version='1.0'?><testsuite><testcase><failure/></testcase>",
            "failed 1/1/0",
        ),
    ] {
        assert_eq!(outline(&format!("<testsuite>{inside}</testsuite>")), expected, "{inside}");
    }
}

#[test]
fn an_id_does_not_repeat_its_namespace() {
    for (class, name, id) in [
        ("app.box-test", "app.box-test/opens", "app.box-test/opens"),
        ("app.BoxTest", "app.BoxTest.opens", "app.BoxTest/opens"),
        ("box", "box::opens", "box/opens"),
        ("box", "boxes.open", "box/boxes.open"),
    ] {
        let case = format!("<testcase classname='{class}' name='{name}'><failure/></testcase>");
        assert_eq!(verdict(&format!("<testsuite>{case}</testsuite>")).failures[0].var.as_deref(), Some(id));
    }
}

#[test]
fn a_pytest_teardown_joins_its_test_even_after_another_workers() {
    let report = "<testsuite name='pytest'>
        <testcase name='a'><failure message='no'/></testcase>
        <testcase name='b'><failure message='no'/></testcase>
        <testcase name='a'><error message='failed on teardown with OSError'/></testcase>";
    let run = fold(events(decoder("junit").unwrap(), [report, "</testsuite>"]));
    let failures: Vec<_> = run.tests.iter().map(|test| (&*test.end.var, test.end.assertions.len())).collect();
    assert_eq!(failures, [("b", 1), ("a", 2)]);
    assert_eq!(outline(report), "error 0/2/0");
}

#[test]
fn an_xml_declaration_gives_the_encoding() {
    let report = |encoding: &str, name: &[u8]| {
        let head = format!("<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='");
        text_of(&[head.as_bytes(), name, b"'><failure/></testcase></testsuite>"].concat()[..])
    };
    for text in [report("ISO-8859-1", b"caf\xe9"), report("UTF-16", "café".as_bytes())] {
        assert_eq!(verdict(&text).failures[0].var.as_deref(), Some("café"));
    }
}

#[test]
fn values_are_taken_from_the_text() {
    for (name, expected, actual) in [
        ("go-json/mixed.jsonl", "4", "3"),
        ("libtest/terse.txt", "2", "1"),
        ("nextest/final-output.txt", "2", "1"),
        ("pytest/default.txt", "{'a': 1, 'b': 3}", "{'a': 1, 'b': 2}"),
        ("jest/bail.txt", "\"b\"", "\"a\""),
        ("vitest/mixed.txt", "{\n  \"a\": 1,\n  \"b\": 3,\n}", "{\n  \"a\": 1,\n  \"b\": 2,\n}"),
        ("tap/node-mixed.tap", "4", "3"),
        ("tap/perl-mixed.tap", "'4'", "'3'"),
        ("junit/surefire-reruns.xml", "3", "4"),
        ("kaocha/fail-fast.log", "1", "2"),
        ("clojure-test/plain-nested-testing.log", "9", "10"),
        ("ctrf/jest-mixed.json", "\"b\"", "\"a\""),
    ] {
        let run = fold(events(decoder("auto").unwrap(), [&*log(name)]));
        let first = run.failures().next().unwrap().end.failures().next().unwrap();
        assert_eq!(
            (first.expected.as_deref(), first.actual.as_deref()),
            (Some(expected), Some(actual)),
            "{name}"
        );
    }
}

#[test]
fn a_failure_is_placed_in_the_projects_own_code() {
    for (text, file, line) in [
        (
            "boom\n\tat org.junit.Assert.fail(Assert.java:89)\n\tat shop.CartTest.adds(CartTest.java:8)",
            "CartTest.java",
            8,
        ),
        (
            "connect db.internal:5432\n    at run (/home/dev/my app/é.test.js:4:28)",
            "/home/dev/my app/é.test.js",
            4,
        ),
        ("boom\n    at file:///app/(shop)/a.test.mjs:2:1", "/app/(shop)/a.test.mjs", 2),
        ("boom\n   at Shop.CartTest.Adds() in C:\\app\\CartTest.cs:line 12", "C:\\app\\CartTest.cs", 12),
        ("  File \"t/a.py\", line 3, in f\n  File \"/usr/lib/python3/json.py\", line 9, in g", "t/a.py", 3),
    ] {
        let failure = parse_failure(text);
        assert_eq!((failure.file.as_deref(), failure.line), (Some(file), Some(line)), "{text}");
    }
}

#[test]
fn passing_tests_are_named_where_the_log_names_them() {
    for (name, id) in [
        ("pytest/verbose.txt", "tests/test_cart.py/test_len[FAILED-6]"),
        ("jest/colour-verbose.txt", "tests/cart.test.js/cart › discounts › rate 1"),
        ("vitest/retry-green.txt", "tests/util.test.js/handles FAIL state"),
        ("nextest/mixed.txt", "app::api/ok_api"),
        ("libtest/all-pass.txt", "app/tests::ok_panics"),
        ("go-text/mixed.txt", "example.com/app/cart/TestTable/nested/deep_ok"),
        ("tap/version-14.tap", "parser > keeps # SKIP in a name"),
    ] {
        let run = fold(events(decoder("auto").unwrap(), [&*log(name)]));
        assert!(
            run.tests.iter().any(|test| test.end.id() == id && test.end.outcome == Outcome::Passed),
            "{name}"
        );
    }
}

#[test]
fn a_lone_literal_is_what_googletest_expected() {
    let (literal, computed) = ("  5\n", "  total()\n    Which is: 4\n");
    for sides in [[literal, computed], [computed, literal], [computed, "  price\n    Which is: 5\n"]] {
        let printed = format!("a.cc:3: Failure\nExpected equality of these values:\n{}", sides.concat());
        let failure = verdikt_formats::gtest::failures(&printed).remove(0);
        assert_eq!([failure.expected.as_deref(), failure.actual.as_deref()], [Some("5"), Some("4")]);
    }
}
