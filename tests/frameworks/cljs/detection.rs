use crate::support::{Project, assert_error};
use std::collections::BTreeSet;

const TEST: &str = "(ns a-test (:require [clojure.test :refer [deftest]])) (deftest a)";
const RUNNER: &str = "(ns all-test (:require [cljs.test :refer [run-tests]])) (run-tests 'a-test)";
const DEPS: (&str, &str) = ("deps.edn", "{:aliases {:cljs {:extra-deps {org.clojure/clojurescript {}}}}}");
const SHADOW: (&str, &str) = ("shadow-cljs.edn", "{:builds {:test {:target :node-test}}}");
const BROWSER: (&str, &str) = ("shadow-cljs.edn", "{:builds {:test {:target :browser-test}}}");
const EXCLUDE: (&str, &str) = ("verdikt.toml", "exclude = ['test/a_*.cljs']");

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    project
}

#[test]
fn finds_the_suites_that_a_project_means_to_have() {
    let (clj, cljc, cljs) =
        (("test/a_test.clj", TEST), ("test/a_test.cljc", TEST), ("test/a_test.cljs", TEST));
    let table: &[(&[(&str, &str)], &str)] = &[
        (&[DEPS, cljc, ("test/all_test.cljs", RUNNER)], "clojure"),
        (&[DEPS, cljc, ("nbb.edn", r#"{:paths ["scripts"]}"#)], "clojure"),
        (&[DEPS, cljc, BROWSER], "clojure"),
        (&[DEPS, clj, ("out/a_test.cljs", TEST), ("out/a_test.js.map", "")], "clojure"),
        (&[DEPS, clj, ("test/fixtures/a_test.cljs", TEST)], "clojure"),
        (&[DEPS, ("test/vendor/a_test.cljs", "(ns vendor.a-test)")], "cljs"),
        (&[DEPS, cljs], "cljs"),
        (&[DEPS, ("test/a_test.cljs", "(ns a-test")], "cljs"),
        (&[DEPS, cljs, ("test/macros.clj", "(ns macros) (defmacro m [])")], "cljs"),
        (&[DEPS, cljs, clj], "cljs clojure"),
        (&[DEPS, cljs, clj, BROWSER, EXCLUDE], "clojure"),
        (&[DEPS, cljs, clj, BROWSER, EXCLUDE, ("test/b_test.cljs", TEST)], "cljs clojure"),
        (&[DEPS, cljs, clj, SHADOW, EXCLUDE], "cljs clojure"),
        (&[DEPS, cljc, SHADOW], "cljs clojure"),
        (&[DEPS, cljc, ("nbb.edn", r#"{:paths ["test"]}"#)], "cljs clojure"),
        (&[("nbb.edn", "{}"), cljc], "cljs"),
        (&[("package.json", r#"{"devDependencies": {"nbb": "1"}}"#), cljs], "cljs"),
        (&[("nbb.edn", "{}"), ("script.cljs", "(ns script)")], ""),
    ];
    for (files, expected) in table {
        // With no tool to be found, each suite is only announced.
        let project = project(files).with_env("PATH", crate::support::binaries());
        let sources = project.verdikt(&["--format", "events"]).events("source-start");
        let found: BTreeSet<_> =
            sources.iter().filter_map(|one| one["suite"]["framework"].as_str()).collect();
        assert_eq!(Vec::from_iter(found).join(" "), *expected, "{files:?}");
    }
}

#[test]
fn tests_that_cannot_be_run_are_an_error_that_says_why() {
    let cljs = ("test/a_test.cljs", TEST);
    assert_error(&project(&[BROWSER, cljs]).verdict(&[]), "no build with `:target :node-test`");
    let bare = project(&[SHADOW, cljs]).with_env("PATH", crate::support::binaries());
    assert_error(&bare.verdict(&[]), "shadow-cljs is not installed");
}
