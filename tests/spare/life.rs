//! When there is a spare, and how it ends.

use crate::support::*;
use crate::{Warm, jvm};

fn without_caches(body: &str) -> Warm {
    let mut warm = Warm::new();
    warm.variables = "VERDIKT_PRECOMPILE=off".into();
    jvm::configure(&warm.project, "clojure", "1.12.0", &["test"]);
    jvm::write_tests(&warm.project, "a", body);
    warm
}

#[test]
fn a_spare_is_left_by_default_and_ends_when_told_or_idle() {
    let warm = without_caches("(deftest t (println \"heard\") (is true))");
    assert_eq!(warm.run("", "--cold")["startup"], "cold");
    assert_eq!(warm.run("CI=true", "")["startup"], "cold");
    assert_eq!((warm.settle(), warm.processes()), (vec![], vec![]));

    // `cat` ends only when nothing holds any of the run's descriptors.
    assert_eq!(warm.run("", "3>&1 | cat")["startup"], "cold");
    warm.settle();
    let verdict = warm.run("", "");
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    assert_eq!((&verdict["startup"], &verdict["raw-tail"]), (&"spare".into(), &"heard".into()));
    assert_eq!(warm.settle().len(), 1);
    warm.project.verdikt(&["stop"]);
    eventually("all have stopped", || warm.processes().is_empty());

    warm.run("VERDIKT_SPARE_IDLE=1", "");
    warm.settle();
    eventually("the idle spare has ended", || warm.processes().is_empty());
}

#[test]
fn a_claimed_spare_dies_with_its_runner() {
    let warm = without_caches("(deftest t (is true))");
    warm.run("", "");
    warm.settle();
    let hang = r#"(deftest t (.start (ProcessBuilder. ["sleep" "600"])) (spit "started" "") @(promise))"#;
    jvm::write_tests(&warm.project, "a", hang);
    let script = "VERDIKT_PRECOMPILE=off verdikt-runner >events & until [ -e started ]; do sleep 0.05; done; kill -9 $!";
    warm.project.shell(script);
    assert!(warm.project.read("events").contains(r#""startup":"spare""#));
    eventually("the JVM and its child have ended", || warm.processes().is_empty());
}
