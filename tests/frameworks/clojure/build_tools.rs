//! Projects that are run with no configuration, through the Clojure CLI and Leiningen.

use crate::support::jvm::write_tests;
use crate::support::*;

/// Runs with a stand-in for the tool's JVM that fails, so the answer must come from the cache.
fn without_asking(project: &Project, variable: &str, args: &str) -> serde_json::Value {
    project.shell(&format!("{variable}=false verdikt --format verdict {args}")).verdict()
}

#[test]
fn deps_edn() {
    let project = Project::named("my app");
    project.write(
        "deps.edn",
        r#"{:deps {org.clojure/clojure {:mvn/version "1.11.1"} my/lib {:local/root "../lib"}}
            :aliases {:test {:extra-paths ["spec"]
                             :jvm-opts ["-Dgreeting=hello there"]
                             :main-opts ["-m" "cognitect.test-runner" "-d" "spec" "-e" ":slow"]}}}"#,
    );
    project.write("../lib/deps.edn", r#"{:paths ["old"]}"#);
    project
        .write("../lib/old/lib.clj", "(ns lib) (def n 1)")
        .write("../lib/new/lib.clj", "(ns lib) (def n 2)");
    project.write("src/app/core.clj", "(ns app.core (:use clojure.test)) (deftest inline (is true))");
    project.write(
        "spec/app/a_test.clj",
        r#"(ns app.a-test (:require [clojure.test :refer :all] lib))
           (deftest options (is (= "hello there" (System/getProperty "greeting"))))
           (deftest library (is (= 1 lib/n)))
           (deftest ^:slow left-out (is false))"#,
    );
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    project.write("../lib/deps.edn", r#"{:paths ["new"]}"#);
    let verdict =
        project.verdict(&["--ns", "app.core", "--var", "app.a-test/library", "--var", "app.a-test/left-out"]);
    assert_verdict(&verdict, "failed", [1, 2, 0]);
}

#[test]
fn leiningen() {
    let project = Project::new();
    let home = project.path("../lein");
    let project = project.with_env("LEIN_HOME", home);
    project.write("../lein/profiles.clj", r#"{:user {:offline? true :local-repo "/usr/share/maven-repo"}}"#);
    project.write(
        "project.clj",
        r#"(defproject app "1.0"
             :dependencies [[org.clojure/clojure "1.x"]]
             :java-source-paths ["java"]
             :global-vars {*assert* false}
             :injections [(def injected :yes)]
             :test-selectors {:default (complement :integration)}
             :aliases {"test" ["with-profile" "+more" "test"]}
             :profiles {:test {:jvm-opts ["-Dprofile=test"]} :more {:jvm-opts ["-Dmore=yes"]}})"#,
    );
    project.write("java/app/Answer.java", "package app; public class Answer { public static int N = 1; }");
    write_tests(
        &project,
        "a",
        r#"(deftest settings (assert false) (is (= [:yes "test"] [user/injected (System/getProperty "profile")])))
           (deftest java (is (System/getProperty "more")) (is (= 1 app.Answer/N)))
           (deftest ^:integration left-out (is false))"#,
    );
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_verdict(&without_asking(&project, "LEIN_JAVA_CMD", "--include integration"), "failed", [0, 1, 0]);
    project.replace("java/app/Answer.java", "= 1", "= 2");
    assert_error(&without_asking(&project, "LEIN_JAVA_CMD", ""), "lein exited with status 1");
}

#[test]
fn a_missing_tool_is_named() {
    let project = Project::new().with_env("PATH", binaries()).with_env("JAVA_HOME", "");
    write_tests(&project, "a", "");
    project.write("project.clj", "");
    assert_error(&project.verdict(&[]), "install Leiningen");
    project.write("deps.edn", "{}");
    assert_error(&project.verdict(&[]), "install the Clojure CLI");
    crate::support::jvm::configure(&project, "clojure", "1.11.1", &["test"]);
    assert_error(&project.verdict(&[]), "install a JDK");
}
