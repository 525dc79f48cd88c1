//! The project's own test runner decides what a run is.

use crate::support::jvm::{failure, write_tests};
use crate::support::*;

fn with_test_alias(settings: &str) -> Project {
    let project = Project::new();
    let deps = r#":deps {org.clojure/clojure {:mvn/version "1.11.1"}}"#;
    project
        .write("deps.edn", format!("{{{deps} :aliases {{:test {{:extra-paths [\"test\"] {settings}}}}}}}"));
    project
}

#[test]
fn cognitects_flags_are_read_as_it_reads_them() {
    let flags = r#""--dir=test" "-dmore" "--exclude=:slow" "-r" "(?!.*manual).*-test""#;
    let project = with_test_alias(&format!(r#":main-opts ["-m" "cognitect.test-runner" {flags}]"#));
    write_tests(&project, "a", "(deftest t (is true)) (deftest ^:slow left-out (is false))");
    write_tests(&project, "manual", "(throw (Error.))");
    // That runner does not look at the tags of a namespace.
    project.write("more/b_test.clj", "(ns ^:slow b-test (:use clojure.test)) (deftest t (is false))");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["b-test/t"]);
}

#[test]
fn cognitects_vars_select_tests_and_must_exist() {
    let project =
        with_test_alias(":exec-fn cognitect.test-runner.api/test :exec-args {:vars [app.a-test/chosen]}");
    write_tests(&project, "a", "(deftest chosen (is true)) (deftest left-out (is false))");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    project.replace("test/app/a_test.clj", "chosen", "renamed");
    assert_error(&project.verdict(&[]), "app.a-test/chosen, which does not exist");
}

#[test]
fn an_unknown_runner_has_the_last_word_on_a_whole_run() {
    let project = with_test_alias(r#":main-opts ["-m" "runner"]"#);
    project
        .write("src/runner.clj", r#"(ns runner) (defn -main [] (println "a check failed") (System/exit 1))"#);
    write_tests(&project, "a", "(deftest t (is true))");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    let message = &failure(&verdict, "(suite)/(after tests)")["message"];
    assert_eq!(message, "`-M:test` exited with status 1: a check failed");
    assert_verdict(&project.verdict(&["--ns", "app.a-test"]), "passed", [1, 0, 0]);
}

#[test]
fn a_polylith_brick_has_its_siblings() {
    let project = Project::copy_of("tests/fixtures/clojure/polylith");
    project.replace("components/cart/test/shop/cart_test.clj", "10", "11");
    let verdict = project.verdict(&[]);
    // The other implementation of `shop.price` is tested in a JVM of its own.
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failure(&verdict, "shop.cart-test/total")["message"], "expected 11, got 10");
    assert_verdict(&project.verdict(&["bases/api"]), "passed", [1, 0, 0]);
}
