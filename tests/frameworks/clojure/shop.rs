//! examples/shop, against what cider-nrepl 0.62.2 answered for it.

use crate::support::jvm::{self, assert_failure};
use crate::support::*;
use serde_json::{Value, json};

fn shop() -> Project {
    let project = Project::copy_of("examples/shop");
    jvm::configure(&project, "clojure", "1.11.1", &["src", "test"]);
    project
}

/// A result without its times and stack text, and with bencode's stand-ins as natural JSON.
fn comparable(result: &Value) -> Value {
    let mut result = result.clone();
    let is_error = result["type"] == "error";
    let fields = result.as_object_mut().unwrap();
    // An error is located in the project, where cider-nrepl mixes two frames.
    fields.retain(|key, _| !(is_error && ["file", "line"].contains(&key.as_str())));
    for (key, value) in fields {
        let text = value.as_str().unwrap_or("");
        *value = match key.as_str() {
            "elapsed-time" | "var-elapsed-time" => json!("time"),
            "context" if *value == json!([]) => Value::Null,
            "fault" => json!(true),
            "file" => json!(text.rsplit('/').next()),
            "actual" | "message" => {
                let parts = text.split(" :trace").next().unwrap().split("-ms ");
                json!(parts.map(|part| part.trim_start_matches(char::is_numeric)).collect::<String>())
            }
            _ => continue,
        };
    }
    result
}

#[test]
fn a_whole_run_and_what_follows_it() {
    let shop = shop();
    let report = shop.verdikt(&["--format", "report"]).json();
    let recorded: Value =
        serde_json::from_str(include_str!("../../fixtures/clojure/cider-results.json")).unwrap();
    for (ns, vars) in recorded.as_object().unwrap() {
        for (var, results) in vars.as_object().unwrap() {
            let all =
                |results: &Value| results.as_array().unwrap().iter().map(comparable).collect::<Vec<_>>();
            let mut expected = all(results);
            if ns == "shop.hook-test" {
                // cider-nrepl does not time a test that a hook calls.
                expected[0]["elapsed-time"] = json!("time");
            }
            assert_eq!(all(&report["results"][ns][var]), expected, "{ns}/{var}");
        }
    }
    assert_eq!(
        report["summary"],
        json!({"ns": 10, "var": 31, "test": 37, "pass": 23, "fail": 12, "error": 5})
    );
    assert_eq!(report["results"]["shop.hook-test"].as_object().unwrap().len(), 1);

    let verdict = shop.verdict(&["report"]);
    assert_verdict(&verdict, "failed", [14, 17, 0]);
    assert_failure(&verdict, "shop.error-test/error-inside-is", "src/shop/cart.clj:12", "Divide by zero");
    assert_failure(
        &verdict,
        "shop.once-fixture-test/needs-database",
        "test/shop/once_fixture_test.clj:5",
        "fixture",
    );
    assert_failure(
        &verdict,
        "shop.each-fixture-test/second-case",
        "test/shop/each_fixture_test.clj:5",
        "clean-up",
    );

    let trace =
        shop.verdikt(&["trace", "shop.error-test", "uncaught-with-causes", "1", "--format", "json"]).json();
    let messages: Vec<_> = trace.as_array().unwrap().iter().map(|cause| &cause["message"]).collect();
    assert_eq!(messages, ["checkout failed", "gateway unavailable", "connection reset"]);
    assert_eq!(trace[1]["data"], "{:gateway \"acme\", :attempt 3}");

    shop.replace("test/shop/once_fixture_test.clj", "(throw (ex-info", "(identity (ex-info");
    assert_verdict(&shop.verdict(&["retest", "-j", "2"]), "failed", [1, 16, 0]);
}

#[test]
fn selection_loads_only_what_it_needs() {
    let shop = shop();
    shop.write("test/shop/broken_test.clj", "(ns shop.broken-test) (oops");
    let query = r#"{"ns-query":{"include-regexps":["tagged"]},"include-meta-key":["integration"],"exclude-meta-key":["nope"]}"#;
    let ran = shop.verdikt(&["--query", query, "--format", "events"]);
    let vars: Vec<_> = ran.events("test-end").iter().map(|test| test["var"].clone()).collect();
    assert_eq!(vars, ["in-tagged-namespace", "talks-to-gateway", "full-sync"]);
    assert_eq!(ran.code, 0);

    assert_verdict(&shop.verdict(&["--ns", "shop.failing-test", "--fail-fast"]), "failed", [0, 1, 0]);
    assert_error(&shop.verdict(&["--ns", "shop.nope"]), "there is no namespace shop.nope");
}

#[test]
fn the_stages_in_a_pipe_agree() {
    let stages =
        "verdikt-runner test/shop/failing_test.clj:10 | verdikt-parser | verdikt-cache | verdikt-reporter";
    let verdict = shop().shell(&format!("{stages} --format verdict")).verdict();
    assert_verdict(&verdict, "failed", [0, 1, 0]);
    assert_failure(
        &verdict,
        "shop.failing-test/scalars",
        "test/shop/failing_test.clj:10",
        "expected 5, got 4",
    );
}

#[test]
fn changed_follows_the_require_graph() {
    let project = jvm::project("1.11.1");
    project.write("src/app/low.clj", "(ns app.low) (def n 1)");
    project.write("src/app/high.clj", "(ns app.high (:require (app [low :as low]))) (def n low/n)");
    jvm::write_tests(&project, "static", "(require 'app.high) (deftest t (is (= 1 app.high/n)))");
    jvm::write_tests(
        &project,
        "dynamic",
        r#"(deftest t (is (= 1 @(requiring-resolve (symbol (str "app" ".low/n"))))))"#,
    );
    project.write("src/app/part.clj", "(ns app.part) (def n 1)").write("src/system.edn", "{:app.part/db {}}");
    jvm::write_tests(&project, "apart", "(deftest t (is true))");
    assert_verdict(&project.verdict(&["--changed"]), "passed", [3, 0, 0]);
    assert_eq!(project.verdict(&["--changed"])["left-out"], 3);
    project.replace("src/app/low.clj", "1", "2");
    assert_verdict(&project.verdict(&["--changed"]), "failed", [0, 2, 0]);
    project.replace("src/app/low.clj", "2", "1").replace("src/app/part.clj", "1", "2");
    project
        .shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start");
    project.write("src/app/low.clj", project.read("src/app/low.clj") + "\n");
    assert_verdict(&project.verdict(&["--changed=HEAD"]), "passed", [2, 0, 0]);
}
