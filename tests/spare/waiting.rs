//! Where a spare waits, and that nothing it does can be seen before its run.

use crate::support::*;
use crate::{Warm, explained, jvm};
use std::net::TcpListener;

fn warmed(framework: &str, version: &str, entries: &[&str], tests: &str) -> Warm {
    let warm = Warm::new();
    warm.project.copy("crates/frameworks/clojure/conformance/kaocha/project/stand-in", "stand-in");
    warm.project.write("tests.edn", "#kaocha/v1 {}");
    jvm::configure(&warm.project, framework, version, entries);
    jvm::write_tests(&warm.project, "a", tests);
    warm.run("", "");
    warm.settle();
    warm
}

#[test]
fn effects_and_the_clock_wait_for_the_run() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect =
        format!(r#"(.close (java.net.Socket. "127.0.0.1" {}))"#, listener.local_addr().unwrap().port());
    let cases = [
        (r#"(spit "seen" "x" :append true)"#, "a write"),
        (&connect, "a use of the network"),
        ("(def now (System/currentTimeMillis))", "a reading of the clock"),
        (
            r#"(java.nio.file.Files/createDirectory (.toPath (java.io.File. "seen")) (into-array java.nio.file.attribute.FileAttribute []))"#,
            "a write",
        ),
        (r#"(.waitFor (.start (ProcessBuilder. ["touch" "seen"])))"#, "another process"),
        ("(def now (java.time.LocalDate/now))", "a reading of the clock"),
        ("(def later (future 1))", "the start of a thread"),
    ];
    let warm = warmed("clojure", "1.12.0", &["test"], "(deftest t (is true))");
    warm.project.write("test/user.clj", "(def loaded true)");
    let count = std::env::var("EDITS").map_or(3, |text| text.parse().unwrap());
    for (form, reason) in cases.into_iter().take(count) {
        jvm::write_tests(&warm.project, "a", &format!("{form}\n(deftest t (is user/loaded))"));
        warm.project.shell("verdikt --cold; rm -rf seen");
        warm.settle();
        // The next edit is now expected below the form.
        warm.project.replace("test/app/a_test.clj", "(is user/loaded)", "(is user/loaded :edited)");
        warm.run("", "");
        warm.project.shell("rm -rf seen");
        while listener.accept().is_ok() {}
        warm.settle();
        assert!(listener.accept().is_err() && warm.project.shell("test -e seen").code != 0, "{form}");

        let verdict = warm.run("", "--explain");
        assert_verdict(&verdict, "passed", [1, 0, 0]);
        assert_eq!(
            explained(&verdict, "spare"),
            [format!("used: it waited before {reason} at test/app/a_test.clj:2")]
        );
        assert_eq!(listener.accept().is_ok(), form == connect);
    }
}

#[test]
fn a_spare_waits_before_the_form_that_was_last_edited() {
    for (framework, version) in [("clojure", "1.10.0"), ("kaocha", "1.11.1")] {
        let tests = "(deftest a (is (= 1 1)))\n(deftest b (is (= 2 2)))\n(deftest c (is (= 3 3)))";
        let warm = warmed(framework, version, &["test", "stand-in"], tests);
        let edit = |from, to| {
            warm.project.replace("test/app/a_test.clj", from, to);
            let verdict = warm.run("", "--explain");
            warm.settle();
            verdict
        };
        edit("2 2", "4 4");
        let verdict = edit("4 4", "4 5");
        assert_verdict(&verdict, "failed", [2, 1, 0]);
        let waited = "used: it waited before the place of the next edit at test/app/a_test.clj:3";
        assert_eq!(explained(&verdict, "spare"), [waited]);

        let verdict = edit("1 1", "1 0");
        assert_verdict(&verdict, "failed", [1, 2, 0]);
        let stale = "not used: it had loaded this, which has changed at test/app/a_test.clj:2";
        assert_eq!(explained(&verdict, "spare"), [stale, &waited.replace(":3", ":2")]);
    }
}

#[test]
fn the_forms_that_an_edit_has_moved_come_from_the_cache_unless_a_macro_used_their_line() {
    for version in ["1.10.0", "1.12.0"] {
        let warm = Warm::new();
        jvm::configure(&warm.project, "clojure", version, &["test"]);
        warm.project.write("test/app/a_test.clj", include_str!("../fixtures/spare/moved_test.clj"));
        warm.run("", "");
        // The second edit moves what has been moved before, and past the lines that fit in one byte.
        for lines in [1, 300] {
            warm.settle();
            let form = format!("(def added-{lines} {}1)\n;; more", "\n".repeat(lines));
            warm.project.replace("test/app/a_test.clj", ";; more", &form);
            let verdict = warm.run("", "--cold --explain");
            assert_eq!(verdict["failures"], warm.run("VERDIKT_PRECOMPILE=off", "--cold")["failures"]);
            jvm::assert_failure(
                &verdict,
                "app.a-test/shows-what-it-sees",
                &format!("test/app/a_test.clj:{}", if lines == 1 { 38 } else { 339 }),
                "",
            );
            // The new form, the five macros, their uses, and the proxy.
            assert!(explained(&verdict, "cache")[0].ends_with(", 12 compiled"), "{verdict:#}");
        }
    }
}

#[test]
fn a_library_may_read_the_clock_early_but_not_in_a_def_of_its_own() {
    let warm = Warm::new();
    let library = "(ns lib)\n(defn now [] (System/nanoTime))\n(now)\n(def started (System/nanoTime))";
    warm.project.write("../.gitlibs/libs/lib/lib.clj", library);
    jvm::configure(&warm.project, "clojure", "1.11.1", &["test", "../.gitlibs/libs/lib"]);
    let tests = "(ns app.a-test (:require [clojure.test :refer :all] lib))\n(deftest t (is lib/started))";
    warm.project.write("test/app/a_test.clj", tests);
    warm.run("", "");
    warm.settle();
    let spare = explained(&warm.run("", "--explain"), "spare").concat();
    assert!(spare.contains("before a reading of the clock") && spare.ends_with("lib.clj:4"), "{spare}");
}

#[test]
fn a_spare_records_what_its_tests_used() {
    let warm = warmed("clojure", "1.11.1", &["src", "test"], "(deftest t (is true))");
    jvm::write_tests(&warm.project, "b", "(deftest t (is true))");
    warm.project.write("src/app/rates.clj", "(ns app.rates)\n(def rate 1)");
    assert_verdict(&warm.run("", "--changed"), "passed", [2, 0, 0]);
    warm.settle();
    // No file names the namespace, so only the record of this run can tell of it.
    warm.project.replace(
        "test/app/a_test.clj",
        "true",
        r#"(= 1 @(requiring-resolve (symbol (str "app." "rates") "rate")))"#,
    );
    let verdict = warm.run("", "--changed");
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    assert_eq!(verdict["startup"], "spare");
    warm.project.replace("src/app/rates.clj", "1", "2");
    assert_verdict(&warm.run("", "--changed"), "failed", [0, 1, 0]);
}

#[test]
fn a_git_dependency_is_a_library_whose_thread_waits_for_the_run() {
    let warm = Warm::new();
    // If the thread had started and then waited before its write, the library would have given up on it.
    let library = r#"(ns lib)
        (def written (deref (future (spit "seen" "") true) 60000 false))"#;
    warm.project.write("../.gitlibs/libs/lib/lib.clj", library);
    jvm::configure(&warm.project, "clojure", "1.11.1", &["test", "../.gitlibs/libs/lib"]);
    let tests = "(ns app.a-test (:require [clojure.test :refer :all] lib))\n(deftest t (is lib/written))";
    warm.project.write("test/app/a_test.clj", tests);
    warm.run("", "");
    warm.settle();
    let verdict = warm.run("", "--explain");
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    let spare = explained(&verdict, "spare").concat();
    assert!(spare.contains("before the start of a thread") && spare.ends_with("lib.clj:2"), "{spare}");
    assert_eq!(explained(&verdict, "cache"), ["top-level forms: 4 from the cache, 0 compiled"]);
}

#[test]
fn the_caches_serve_another_checkout_with_copies_of_the_jars() {
    let warm = Warm::new();
    jvm::write_tests(&warm.project, "a", "(deftest t (is (= 1 1)))");
    let jars = jvm::jars("1.11.1");
    let names = jars.iter().map(|jar| jar.rsplit('/').next().unwrap());
    let classpath: Vec<_> = names.chain(["test"]).collect();
    warm.project
        .write("verdikt.toml", format!("[[suite]]\nframework = \"clojure\"\nclasspath = {classpath:?}\n"));
    let script = format!(
        "cp {} . && CI=true verdikt >/dev/null && verdikt stop --wait && cp -R \"$VERDIKT_CACHE_DIR\" ../restored &&
         cp -R . ../other && cd ../other && CI=true VERDIKT_CACHE_DIR=$PWD/../restored verdikt --format verdict --explain",
        jars.join(" ")
    );
    let verdict = warm.project.shell(&script).verdict();
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    assert_eq!(explained(&verdict, "cache"), ["top-level forms: 2 from the cache, 0 compiled"]);
}
