//! Kaocha through a project's launcher, which replays what Kaocha 1.91 and the probe in it wrote.
//! The probe itself runs under the stand-in for Kaocha that the conformance table has.

use crate::support::*;

fn launched_by(script: &str) -> Project {
    let project = Project::copy_of("crates/frameworks/clojure/conformance/kaocha/project");
    project.write("tests.edn", "#kaocha/v1 {:tests [{:id :unit} {:id :app}]}");
    project.write("bin/kaocha", format!("#!/bin/sh\necho \"$@\" >arguments\n{script}\n"));
    assert_eq!(project.shell("chmod +x bin/kaocha").code, 0);
    project.with_env("RECORDED", checkout().join("tests/fixtures"))
}

#[test]
fn the_probe_gives_the_results() {
    let replay = r#"sed "s,/home/dev/app,$PWD,g" "$RECORDED/kaocha/probe-events.jsonl" >"$VERDIKT_EVENTS""#;
    // The probe runs no test, and so prints nothing, until it has its settings and the reply to its offer.
    let wait = r#"head -n 2 "$VERDIKT_REPLIES" >replies"#;
    let project =
        launched_by(&format!("{replay}\n{wait}\necho '6 tests, 6 assertions, 0 failures.'\nexit 2"));
    let verdict = project.verdict(&["--seed", "7"]);
    assert_verdict(&verdict, "failed", [3, 2, 1]);
    let refund = verdict["failures"].as_array().unwrap().iter().find(|one| one["line"] == 9).unwrap();
    assert_eq!(refund["file"], "test/app/cart_test.clj");
    assert_eq!(refund["message"], "expected 5, got 4");
    assert!(verdict["note"].as_str().unwrap().contains("--seed 7"), "{verdict:#}");
    assert_eq!(project.read("arguments"), "--plugin verdikt/kaocha --no-color --seed 7\n");
}

#[test]
fn without_the_probe_the_text_does() {
    let project = launched_by(r#"cat "$RECORDED/logs/kaocha/mixed-no-color.log"; exit 3"#);
    let expected = project.verdict(&[
        "parse",
        checkout().join("tests/fixtures/logs/kaocha/mixed-no-color.log").to_str().unwrap(),
    ]);
    let verdict = project.verdict(&["--module", "app", "--fail-fast"]);
    assert_eq!(verdict["status"], "failed");
    assert_eq!((&verdict["passed"], failed_ids(&verdict)), (&expected["passed"], failed_ids(&expected)));
    assert_eq!(project.read("arguments"), "app --plugin verdikt/kaocha --no-color --fail-fast\n");
}

#[test]
fn what_keeps_kaocha_from_running_is_an_error() {
    let unknown = launched_by(r#"cat "$RECORDED/logs/kaocha/no-such-suite.log"; exit 254"#);
    assert_error(&unknown.verdict(&["--module", "nope"]), "No such suite");
    let broken = launched_by(r#"cat "$RECORDED/logs/kaocha/compile-error.log"; exit 1"#);
    assert_eq!(broken.verdict(&[])["status"], "error");
    assert_eq!(launched_by("exit 0").verdict(&[])["status"], "error");
}

#[test]
fn a_module_that_is_no_suite_is_a_folder() {
    let project = launched_by(r#"head -n 1 "$VERDIKT_REPLIES" >settings"#);
    project.write("test/billing/invoice_test.clj", "(ns billing.invoice-test)");
    project.verdict(&["--module", "billing"]);
    assert_eq!(project.read("arguments"), "--plugin verdikt/kaocha --no-color\n");
    let settings = project.read("settings");
    assert!(settings.contains("app.cart-test") && !settings.contains("billing"), "{settings}");
}

fn with_stand_in() -> Project {
    let project = Project::new();
    project.copy("crates/frameworks/clojure/conformance/kaocha/project/stand-in", "stand-in");
    crate::support::jvm::write_tests(&project, "a", "(deftest t (is true))");
    project
}

#[test]
fn a_hook_that_fails_the_run_is_a_result_of_its_own() {
    let project = with_stand_in();
    crate::support::jvm::configure(&project, "kaocha", "1.11.1", &["test", "stand-in"]);
    let run = |hook: &str| {
        project.write("tests.edn", format!("#kaocha/v1 {{:kaocha.hooks/post-summary (fn [result] {hook})}}"));
        project.verdict(&[])
    };
    let message = |verdict, id| crate::support::jvm::failure(verdict, id)["message"].as_str().unwrap();
    let verdict = run(r#"(throw (Exception. "a connection leaked"))"#);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert!(message(&verdict, "(suite)/(kaocha)").contains("a connection leaked"), "{verdict:#}");

    project.replace("test/app/a_test.clj", "true", "false");
    let verdict = run("(update result :kaocha.result/fail inc)");
    assert_verdict(&verdict, "failed", [0, 2, 0]);
    assert!(message(&verdict, "(suite)/(kaocha)").contains("Kaocha's status is 2"), "{verdict:#}");
}

#[test]
fn the_exec_args_of_the_alias_are_settings() {
    let project = with_stand_in();
    project.write("tests.edn", "#kaocha/v1 {}").write(
        "deps.edn",
        r#"{:deps {org.clojure/clojure {:mvn/version "1.11.1"}}
            :aliases {:test {:extra-paths ["test" "stand-in"]
                             :exec-fn kaocha.runner/exec-fn
                             :exec-args {:kaocha.hooks/post-summary (fn [_] (throw (Exception. "heard")))}}}}"#,
    );
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert!(
        crate::support::jvm::failure(&verdict, "(suite)/(kaocha)")["message"]
            .as_str()
            .unwrap()
            .contains("heard")
    );
}

#[test]
fn a_try_that_the_retry_plugin_hides_is_kept() {
    let project = with_stand_in();
    project.copy("tests/fixtures/everyday/kaocha", ".").write("tests.edn", "#kaocha/v1 {}");
    crate::support::jvm::configure(&project, "kaocha", "1.11.1", &["test", "stand-in"]);
    let verdict = project.verdict(&["--flaky", "fail"]);
    assert_verdict(&verdict, "failed", [0, 1, 0]);
    assert!(verdict["failures"][0]["message"].as_str().unwrap().contains("expected 2, got 1"), "{verdict:#}");
}
