use super::{assert_first_failure_at, assert_shop_report};
use crate::support::{Project, assert_error, assert_verdict, failed_ids};

/// A project whose namespace `a-test` has these forms from its second line.
fn with_tests(forms: &str) -> Project {
    let project = Project::new();
    let head = "(ns a-test (:require [cljs.test :refer [async deftest is use-fixtures]]))";
    project.write("nbb.edn", "{}").write("test/a_test.cljs", format!("{head}\n{forms}"));
    project
}

#[test]
fn reports_and_selects_as_clojure_does() {
    let project = Project::copy_of("tests/fixtures/cljs");
    project.write("nbb.edn", r#"{:paths ["src"]}"#);
    assert_verdict(&project.verdict(&[]), "failed", [3, 8, 0]);
    assert_shop_report(&project);
    assert_verdict(&project.verdict(&["--var", "shop.async-test/has-its-fixtures"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["--include", "slow"]), "failed", [1, 2, 0]);
    assert_verdict(&project.verdict(&["-j", "2"]), "failed", [3, 8, 0]);
}

#[test]
fn an_async_test_that_never_finishes_is_an_error_with_the_results_so_far() {
    for (body, args, cause) in [
        ("nil", &[][..], "never called `done`"),
        ("(js/setInterval #() 1000)", &["--timeout", "2"], "timed out after 2 s"),
    ] {
        let project = with_tests(&format!(
            "(deftest a (is true))\n(deftest b (async done {body}))\n(deftest c (is true))"
        ));
        let verdict = project.verdict(args);
        assert_error(&verdict, &format!("a-test/b {cause}"));
        assert_verdict(&verdict, "error", [1, 1, 0]);
        let errors = project.verdikt(&["report", "--format", "events"]).events("suite-error");
        assert_eq!(errors[0]["problem"], "timeout");
        project.replace("test/a_test.cljs", body, "(done)");
        assert_verdict(&project.verdict(&["retest"]), "passed", [2, 0, 0]);
    }
}

#[test]
fn nothing_that_goes_wrong_around_done_is_lost() {
    let project = with_tests(
        "(deftest asserts-after (async done (js/setTimeout #(do (done) (is false)))))
         (deftest throws-after (async done (js/setTimeout #(do (done) (throw (js/Error. \"x\"))))))
         (deftest rejects (js/Promise.reject :no) nil)
         (deftest throws-a-value (throw :no))
         (deftest leaves-a-timer (js/setInterval #() 1000) (is true))",
    );
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [1, 4, 0]);
    assert!(!failed_ids(&verdict).contains(&"a-test/leaves-a-timer"));
}

#[test]
fn a_fixture_that_cannot_work_errors_its_tests() {
    for (fixture, cause) in [
        (":once {:before #(throw (js/Error. \"no database\"))}", "no database"),
        (":each {:after #(throw (js/Error. \"no database\"))}", "no database"),
        (":each (fn [run] (run))", "Async tests require fixtures to be specified as maps"),
    ] {
        let tests = "(deftest a (async done (done))) (deftest b (async done (done)))";
        let verdict = with_tests(&format!("(use-fixtures {fixture}) {tests}")).verdict(&[]);
        assert_verdict(&verdict, "failed", [0, 2, 0]);
        assert!(verdict["failures"][1]["message"].as_str().unwrap().contains(cause), "{verdict:#}");
    }
}

#[test]
fn a_namespace_that_does_not_load_leaves_the_others_to_run() {
    let project = with_tests("(deftest a (is true))");
    project.write("test/a0_test.cljs", ";; A comment.\n(ns a0-test (:require [broken]))");
    assert_first_failure_at(&project.verdict(&[]), "test/a0_test.cljs", 2);
    for (source, line) in [("(ns broken)\n(unknown)", 2), ("(ns broken)\n\n(inc 1]", 3)] {
        let verdict = project.write("src/broken.cljs", source).verdict(&[]);
        assert_verdict(&verdict, "error", [1, 0, 0]);
        assert_first_failure_at(&verdict, "src/broken.cljs", line);
    }
}

#[test]
fn windows_line_ends_give_the_same_lines() {
    let project = with_tests("(deftest a\n(is false))");
    project.replace("test/a_test.cljs", "\n", "\r\n");
    assert_first_failure_at(&project.verdict(&[]), "test/a_test.cljs", 3);
}

#[test]
fn changed_runs_the_namespaces_that_reach_an_edit() {
    let project = with_tests("(deftest a (is true))");
    project
        .write("src/one.cljs", "(ns one) (def value 1)")
        .write("src/two.cljc", "(ns two (:require #?(:cljs [one]))) (def value one/value)")
        .write(
            "test/b_test.cljs",
            "(ns b-test (:require [cljs.test :as t] two)) (t/deftest b (t/is (= 1 two/value)))",
        );
    assert_verdict(&project.verdict(&["--changed"]), "passed", [2, 0, 0]);
    assert_verdict(&project.replace("src/one.cljs", "1", "2").verdict(&["--changed"]), "failed", [0, 1, 0]);
}

#[test]
fn what_fails_after_the_last_test_fails_the_run() {
    let project = with_tests("(deftest a (is true) (js/setTimeout\n#(is (= 1 2)) 400))");
    let verdict = project.verdict(&["--retries=1"]);
    assert_eq!(failed_ids(&verdict), ["(suite)/(late)"]);
    assert_first_failure_at(&verdict, "test/a_test.cljs", 3);
    project.replace("test/a_test.cljs", "(is (= 1 2))", "(throw (js/Error. \"late\"))");
    assert_error(&project.verdict(&["retest"]), "uncaught outside any test: Error: late");
}

#[test]
fn a_line_selects_only_the_test_that_has_it() {
    let project = with_tests("(deftest\n  ^:slow a\n  (is true))\n(def between 1)\n(deftest b (is false))");
    for line in [2, 4] {
        assert_verdict(&project.verdict(&[&format!("test/a_test.cljs:{line}")]), "passed", [1, 0, 0]);
    }
    assert_error(&project.verdict(&["test/a_test.cljs:5"]), "there is no test at");
}
