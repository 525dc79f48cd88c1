//! Tests that go wrong in every way, on the oldest and the newest Clojure.

use crate::support::jvm::{self, assert_failure, failure, write_tests};
use crate::support::*;

#[test]
fn no_failure_escapes() {
    for version in ["1.10.0", "1.12.0"] {
        let project = jvm::project(version).with_env("LC_ALL", "C");
        project.copy("tests/fixtures/clojure/awkward", "test/app");
        let ran = project.verdikt(&["--format", "events", "--timeout", "30"]);
        let verdict = project.verdict(&["report"]);
        assert_verdict(&verdict, "failed", [7, 15, 1]);
        let check = |var: &str, line: u32, message: &str| {
            let place = format!("test/app/awkward_test.cljc:{line}");
            assert_failure(&verdict, &format!("app.awkward-test/{var}"), &place, message);
        };
        check("endless", 7, "expected (1), got (0 1 2");
        check("unprintable", 10, "#unprintable[");
        check("on-a-bare-thread", 13, "expected 1, got 2");
        check("foreign-report", 20, "not alike");
        check("unheard-report", 23, "expected 1, got 2");
        check("many-failures", 26, "(neg? 0)");
        check("overflows", 28, "StackOverflowError");
        check("property-throws", 34, "property failed with seed 1: java.lang.ArithmeticException");
        assert_eq!(
            failure(&verdict, "app.property-test/small")["message"],
            "property failed with seed 7: fails for [3]"
        );
        let mismatch = "got {:a {:b {:c [{:d (mismatch (expected 1) (actual 2))}]}}}";
        assert_failure(&verdict, "app.matcher-test/nested", "test/app/matcher_test.clj:9", mismatch);
        assert_failure(&verdict, "app.teardown-test/last-one", "test/app/teardown_test.clj:4", "teardown");
        assert_failure(&verdict, "app.teardown-test/first-one", "test/app/teardown_test.clj:4", "set-up");
        assert_failure(
            &verdict,
            "app.hook-test/test-ns-hook",
            "test/app/hook_test.clj:5",
            "expected 1, got 2",
        );
        assert_failure(&verdict, "app.a-test/fails-first-without-require", "test/app/a_test.clj:6", "got 2");

        let ends = ran.events("test-end");
        let end = |var: &str| ends.iter().find(|test| test["var"] == var).unwrap();
        assert_eq!(end("prints")["output"], "from Java ☕\nfrom a thread\n");
        assert_eq!(end("property-throws")["assertions"][0]["gen-input"], "[0]");
        assert!(ran.stdout.len() < 2 << 20, "{} bytes of events", ran.stdout.len());
    }
}

#[test]
fn an_assertion_that_outlives_its_test_fails_the_run() {
    let project = Project::new();
    jvm::configure(&project, "clojure", "heavy", &["test"]);
    project.copy("tests/fixtures/clojure/late", "test/app");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [4, 3, 0]);
    assert_failure(&verdict, "app.a-test/(late)", "test/app/a_test.clj:7", "after leaves-a-future had ended");
    assert_failure(
        &verdict,
        "app.b-test/(late)",
        "test/app/b_test.clj:12",
        "after leaves-a-go-block had ended",
    );
    assert_failure(
        &verdict,
        "(suite)/(late)",
        "test/app/b_test.clj:17",
        "outside any test: expected :thread",
    );
}

#[test]
fn a_load_error_has_its_place_and_stops_nothing_else() {
    let project = jvm::project("1.11.1");
    project.write("src/app/bad.clj", "(ns app.bad)\r\n\r\n(defn f [] (nope))\r\n");
    write_tests(&project, "a", "(require 'app.bad)");
    write_tests(&project, "b", "(require 'app.bad) (deftest t (is true))");
    write_tests(&project, "fine", "(deftest t (is true))");
    write_tests(&project, "throws", "\n(/ 1 0)");
    write_tests(&project, "quits", "(System/exit 0)");
    project.write("test/app/cut_test.clj", "(ns app.cut-test (:require");
    project.write("test/app/marked_test.clj", "\u{feff}(ns app.marked-test)");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [1, 0, 0]);
    assert_error(&verdict, "System/exit was called at test/app/quits_test.clj:2");
    assert_failure(&verdict, "app.a-test", "src/app/bad.clj:3", "Unable to resolve symbol: nope");
    assert_failure(&verdict, "app.b-test", "src/app/bad.clj:3", "Unable to resolve symbol: nope");
    assert_failure(&verdict, "app.throws-test", "test/app/throws_test.clj:3", "Divide by zero");
    assert_failure(&verdict, "app.cut-test", "test/app/cut_test.clj:1", "EOF");
    assert_failure(&verdict, "app.marked-test", "test/app/marked_test.clj:1", "byte-order mark");
    assert_eq!(
        failure(&verdict, "app.quits-test")["message"],
        "java exited with status 0 while loading or setting up app.quits-test"
    );
}

#[test]
fn an_exit_is_an_error_and_a_timeout_a_failure() {
    let project = jvm::project("1.11.1");
    write_tests(
        &project,
        "exit",
        "(deftest a (is true))\n(deftest b (System/exit 0))\n(deftest c (is true))",
    );
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [2, 1, 0]);
    assert_error(&verdict, "System/exit was called in app.exit-test/b");

    project.replace("test/app/exit_test.clj", "(System/exit 0)", "(print \"stuck\") (loop [] (recur))");
    let verdict = project.verdict(&["--timeout", "1"]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failure(&verdict, "app.exit-test/b")["message"], "timed out after 1 s");
    assert_eq!(verdict["raw-tail"], "stuck");
}
