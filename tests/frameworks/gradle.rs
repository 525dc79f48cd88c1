//! Gradle builds, beyond the conformance table.

use crate::support::{Project, assert_error, assert_verdict, checkout, failed_ids, tools};
use std::os::unix::fs::PermissionsExt;

const PLAIN: &str = "old/src/test/java/old/PlainTest.java";
const SET_UP: &str = "old/src/test/java/old/SetUpTest.java";

/// A build of two projects, with a daemon of its own.
struct Build(Project);

impl Drop for Build {
    fn drop(&mut self) {
        self.0.shell("gradle --stop");
    }
}

/// These share one daemon, as starting one takes longer than any of them.
#[test]
fn a_build_of_two_projects() {
    let project = Project::copy_of("tests/fixtures/gradle");
    let Build(project) = &Build(project.with_env("GRADLE_USER_HOME", tools().join("gradle")));
    project.shell(r#"echo "org.gradle.daemon.registry.base=${PWD%/*}/daemons" >> gradle.properties"#);
    the_manuals_example_runs_through_the_wrapper(project);
    no_result_is_stale_for_verdikt_or_for_gradle(project);
    the_list_follows_the_builds_filters(project);
    a_test_that_ends_its_jvm_is_not_skipped(project);
    junit_4_tells_what_is_under_way_from_within_its_jvm(project);
    a_project_that_does_not_compile_is_an_error_beside_the_others_results(project);
    let daemons = project.shell("gradle --status").stdout;
    let states = daemons.lines().filter_map(|line| line.split_whitespace().nth(1));
    assert!(states.filter(|state| ["IDLE", "STOPPED"].contains(state)).eq(["IDLE"]), "{daemons}");
}

fn the_manuals_example_runs_through_the_wrapper(project: &Project) {
    project.write("gradlew", "#!/bin/sh\necho >> ../wrapped\nexec gradle \"$@\"\n");
    std::fs::set_permissions(project.path("gradlew"), PermissionsExt::from_mode(0o755)).unwrap();
    let page = std::fs::read_to_string(checkout().join("docs/gradle.md")).unwrap();
    let example = page.split("```").nth(1).unwrap().strip_prefix("console\n").unwrap();
    for step in example.split("$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap();
        let (ran, counts) = (project.shell(command), shown.split(" · ").next().unwrap());
        assert!(ran.code == 0 && ran.stdout.contains(counts), "{step}{ran:#?}");
    }
    assert!(project.path("../wrapped").exists());
}

fn no_result_is_stale_for_verdikt_or_for_gradle(project: &Project) {
    // The last run took only one test of that task.
    let own = project.shell("gradle --console=plain test");
    assert!(own.stdout.contains("> Task :cart:test\n"), "{own:#?}");
    // Gradle has now cached both tasks.
    assert_verdict(&project.verdict(&[]), "passed", [4, 0, 1]);
}

fn the_list_follows_the_builds_filters(project: &Project) {
    let expected =
        ["old.PlainTest/works", "old.PlainTest/worksAgain", "shop.CartTest/refunds", "shop.CartTest/shares"];
    let listed = project.verdikt(&["list"]).stdout;
    assert_eq!(std::collections::BTreeSet::from_iter(listed.lines()), expected.into());
    assert_error(&project.verdict(&["--var", "shop.CartTest/prints"]), "leave out shop.CartTest/prints");
}

/// Gradle itself passes this.
fn a_test_that_ends_its_jvm_is_not_skipped(project: &Project) {
    project.replace(PLAIN, "int nothing = 0", "System.exit(0)");
    let verdict = project.verdict(&["old"]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["old.PlainTest/works"]);
    let message = verdict["failures"][0]["message"].to_string();
    assert!(
        message.contains("JVM of :old:test exited early with status 0, as after System.exit"),
        "{message}"
    );
}

/// Gradle hears nothing of a class's set-up, and may not hear of a test before its JVM is gone.
fn junit_4_tells_what_is_under_way_from_within_its_jvm(project: &Project) {
    let source = "package old;
        public class SetUpTest {
            @org.junit.BeforeClass public static void opens() { Runtime.getRuntime().halt(3); }
            @org.junit.Test public void works() {}
        }";
    let verdict = project.write(SET_UP, source).verdict(&[SET_UP]);
    assert_eq!(failed_ids(&verdict), ["old.SetUpTest/(class)"]);
    assert!(verdict["failures"][0]["message"].to_string().contains("with status 3"), "{verdict:#}");
    std::fs::remove_file(project.path(SET_UP)).unwrap();
}

fn a_project_that_does_not_compile_is_an_error_beside_the_others_results(project: &Project) {
    project.replace(PLAIN, "System.exit(0)", "missing()");
    project.replace("cart/src/main/java/shop/Cart.java", "/ people", "/ (people - 1)");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [0, 2, 1]);
    let failures = verdict["failures"].as_array().unwrap();
    for (file, line) in [(PLAIN, 8), ("cart/src/main/java/shop/Cart.java", 5)] {
        assert!(failures.iter().any(|one| one["file"] == file && one["line"] == line), "{verdict:#}");
    }
}
