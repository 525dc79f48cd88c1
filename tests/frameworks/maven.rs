//! Maven builds, beyond the conformance table.

use crate::support::{Project, assert_error, assert_verdict, failed_ids};

const CART: &str = "new/src/test/java/shop/CartTest.java";

fn build() -> Project {
    Project::copy_of("tests/fixtures/maven")
}

/// The build, with the files of one folder of `maven-extras`.
fn build_with(extras: &str) -> Project {
    let project = build();
    project.copy(&format!("tests/fixtures/maven-extras/{extras}"), ".");
    project
}

fn configure_surefire(project: &Project, settings: &str) {
    project.replace("pom.xml", "</configuration>", &format!("{settings}</configuration>"));
}

/// Makes the module `new` wait for another, and use its test classes.
fn depend_on(project: &Project, module: &str) {
    let name = format!("<groupId>example</groupId><artifactId>{module}</artifactId><version>1</version>");
    let dependency = format!("<dependency>{name}<type>test-jar</type></dependency></dependencies>");
    project.replace("new/pom.xml", "</dependencies>", &dependency);
}

#[test]
fn each_module_runs_once_and_a_retest_takes_only_what_failed() {
    let project = build();
    project.write("mvnw", "touch \"$(dirname \"$0\")/wrapped\"\nexec mvn \"$@\"\n");
    project.write(
        "new/target/surefire-reports/TEST-Stale.xml",
        "<testsuite><testcase name='stale'/></testsuite>",
    );
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [5, 2, 0]);
    assert_eq!(failed_ids(&verdict), ["old.SizesTest/fits[1]", "shop.SetupTest/(class)"]);
    assert_eq!(verdict["failures"][0]["file"], "old/src/test/java/old/SizesTest.java");
    assert!(project.path("wrapped").exists());

    project.replace("old/src/test/java/old/SizesTest.java", "(1, size)", "(size, size)");
    project.replace("new/src/test/java/shop/SetupTest.java", "throw new", "new");
    assert_verdict(&project.verdict(&["retest"]), "passed", [2, 0, 0]);
}

#[test]
fn the_list_follows_inheritance_and_the_pom() {
    let listed = build().verdikt(&["list"]).stdout;
    let expected = [
        "old.PlainTest/works",
        "old.SizesTest/fits",
        "shop.CartTest/adds",
        "shop.CartTest/holds",
        "shop.SetupTest/reads",
    ];
    assert_eq!(listed.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn without_the_listener_an_exit_is_pinned_on_its_class() {
    let project = build();
    project.replace("old/src/test/java/old/PlainTest.java", "int nothing = 0", "System.exit(0)");
    let verdict = project.verdict(&["old"]);
    assert_verdict(&verdict, "failed", [1, 2, 0]);
    assert!(failed_ids(&verdict).contains(&"old.PlainTest/(class)"), "{verdict:#}");
}

#[test]
fn a_junit_4_test_is_timed_by_itself() {
    let project = build();
    project.replace("old/src/test/java/old/PlainTest.java", "int nothing = 0", "while (true)");
    let verdict = project.verdict(&["old", "--timeout", "3"]);
    assert_verdict(&verdict, "failed", [1, 2, 0]);
    let hang = verdict["failures"].as_array().unwrap().iter().find(|one| one["var"] == "old.PlainTest/works");
    assert_eq!(hang.unwrap()["file"], "old/src/test/java/old/PlainTest.java");
}

#[test]
fn a_failure_with_no_frame_in_the_project_is_placed_at_its_test() {
    let project = build();
    let source = "package shop;\nimport org.junit.jupiter.api.*;\nclass LateTest {\n@Test void lacks(String argument) {}\n}";
    let file = "new/src/test/java/shop/LateTest.java";
    let failure = &project.write(file, source).verdict(&[file])["failures"][0];
    assert_eq!((failure["file"].as_str(), failure["line"].as_u64()), (Some(file), Some(4)), "{failure:#}");
}

#[test]
fn a_broken_pom_is_an_error_at_its_line() {
    let verdict = build().replace("old/pom.xml", "<version>4.13.2</version>", "").verdict(&[]);
    assert_error(&verdict, "junit:junit");
    assert_eq!(
        (verdict["failures"][0]["file"].as_str(), verdict["failures"][0]["line"].as_u64()),
        (Some("old/pom.xml"), Some(10))
    );
}

#[test]
fn a_plugin_that_stops_the_build_is_reported_with_its_reason() {
    let rule = "<rules><requireJavaVersion><version>99</version></requireJavaVersion></rules>";
    let enforcer = format!(
        "<plugins><plugin><artifactId>maven-enforcer-plugin</artifactId><version>3.6.3</version>
        <executions><execution><goals><goal>enforce</goal></goals></execution></executions>
        <configuration>{rule}</configuration></plugin>"
    );
    let verdict = build().replace("pom.xml", "<plugins>", &enforcer).verdict(&[]);
    assert_error(&verdict, "maven-enforcer-plugin");
    assert!(
        verdict["failures"][0]["message"].as_str().unwrap().contains("RequireJavaVersion"),
        "{verdict:#}"
    );
}

#[test]
fn the_list_takes_in_what_an_execution_includes() {
    let includes = "<configuration><includes><include>**/*Check.java</include></includes></configuration>";
    let project = build();
    project.replace(
        "pom.xml",
        "</plugin>",
        &format!("<executions><execution><goals><goal>test</goal></goals>{includes}</execution></executions></plugin>"),
    );
    project.write(
        "old/src/test/java/old/LateCheck.java",
        "package old; public class LateCheck { @Test public void holds() {} }",
    );
    assert!(project.verdikt(&["list"]).stdout.contains("old.LateCheck/holds"));
}

#[test]
fn what_surefire_skips_after_a_failure_stays_outstanding() {
    let project = build();
    let test =
        "package old; public class ATest { @org.junit.Test public void first() { throw new Error(); } }";
    project.write("old/src/test/java/old/ATest.java", test);
    let verdict = project.verdict(&[
        "old",
        "--arg=-Dsurefire.skipAfterFailureCount=1",
        "--arg=-Dsurefire.runOrder=alphabetical",
    ]);
    assert_eq!(failed_ids(&verdict), ["old.ATest/first"]);
    project.replace("old/src/test/java/old/ATest.java", "throw new", "new");
    assert_eq!(failed_ids(&project.verdict(&["retest"])), ["old.SizesTest/fits[1]"]);
}

#[test]
fn a_retry_does_not_hide_what_maven_config_has_surefire_skip() {
    let project = build_with("flaky");
    project.write(".mvn/maven.config", "-Dsurefire.skipAfterFailureCount=1 -Dsurefire.runOrder=alphabetical");
    let verdict = project.verdict(&["old", "--retries", "1"]);
    assert_eq!((&verdict["status"], failed_ids(&verdict)), (&"failed".into(), vec!["old.ATest/failsOnce"]));
}

#[test]
fn too_many_flakes_fail_the_run() {
    let project = build_with("flaky");
    configure_surefire(
        &project,
        "<rerunFailingTestsCount>1</rerunFailingTestsCount><failOnFlakeCount>1</failOnFlakeCount>",
    );
    assert_eq!(failed_ids(&project.verdict(&["--ns", "old.ATest"])), ["(suite)/(flakes)"]);
}

#[test]
fn a_dead_jvm_fails_an_old_surefire_and_the_rest_still_runs() {
    let project = build();
    project.replace("old/src/test/java/old/PlainTest.java", "int nothing = 0", "System.exit(3)");
    let verdict = project.verdict(&["--arg=-Dsurefire.version=2.22.2"]);
    assert_verdict(&verdict, "failed", [4, 3, 0]);
    assert!(failed_ids(&verdict).contains(&"old.PlainTest/(class)"), "{verdict:#}");
}

#[test]
fn a_failure_keeps_no_later_module_from_its_tests_and_reaches_the_exit_status() {
    let project = build();
    depend_on(&project, "old");
    configure_surefire(&project, "<testFailureIgnore>false</testFailureIgnore>");
    project.write("mvnw", "mvn \"$@\"\necho $? >status\n");
    assert_verdict(&project.verdict(&[]), "failed", [5, 2, 0]);
    assert_eq!(project.read("status"), "1\n");
}

#[test]
fn an_exit_outside_any_test_is_pinned_on_each_class_that_it_stops() {
    let verdict = build_with("exiting").verdict(&["new/src/test/java/shop/ExitTest.java", CART]);
    assert_verdict(&verdict, "failed", [3, 2, 0]);
    let mut failed = failed_ids(&verdict);
    failed.sort();
    assert_eq!(failed, ["shop.ExitTest$Inside/(class)", "shop.ExitTest/(class)"]);
}

#[test]
fn a_jvm_that_outlives_its_tests_is_ended() {
    let verdict = build_with("lingering").verdict(&["--ns", "shop.HookTest", "--timeout", "3"]);
    assert_error(&verdict, "their JVM was still running after 3 s");
    assert_eq!(verdict["passed"], 1);
}

#[test]
fn a_testng_test_is_timed_by_itself() {
    let project = Project::copy_of("tests/fixtures/maven-testng");
    project.replace("src/test/java/shop/CartTest.java", "sleep(1)", "sleep(600000)");
    let verdict = project.verdict(&["--timeout", "3"]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["shop.CartTest/pays"]);
}

#[test]
fn reports_are_found_and_name_methods_however_they_are_configured() {
    let project = build_with("named");
    configure_surefire(&project, &project.read("settings.xml"));
    let file = "new/src/test/java/shop/BoxTest.java";
    assert_eq!(failed_ids(&project.verdict(&[file])), ["shop.BoxTest/opens"]);
    assert_verdict(&project.verdict(&[&format!("{file}:8")]), "passed", [1, 0, 0]);
}

#[test]
fn a_selection_follows_the_effective_settings() {
    let project = build_with("tagged");
    project.replace("pom.xml", "</project>", &format!("{}</project>", project.read("profile.xml")));
    let quick = || project.verdict(&["new", "--exclude", "slow"]);
    assert_eq!(
        project.verdikt(&["list", "--arg=-Pchecks"]).stdout,
        "shop.TillCheck/rings\nshop.TillCheck/counts\n"
    );
    assert!(!project.verdikt(&["list"]).stdout.contains("TillCheck"));

    // Only Maven can tell that this activates the profile.
    project.write("with-checks", "");
    assert_error(&quick(), "settings have changed");
    assert_verdict(&quick(), "passed", [1, 0, 0]);
    assert_error(&project.verdict(&["--var", "shop.TillCheck/prints"]), "excludedGroups");
}

#[test]
fn each_execution_runs_only_its_own_part_of_a_selection() {
    let project = build_with("tagged");
    let checks = "<id>checks</id><goals><goal>test</goal></goals><configuration><includes>*Check</includes></configuration>";
    project.replace(
        "pom.xml",
        "</plugin>",
        &format!("<executions><execution>{checks}</execution></executions></plugin>"),
    );
    let ran = project.verdikt(&[
        "--var",
        "shop.TillCheck/rings",
        "--var",
        "shop.CartTest/holds",
        "--format",
        "events",
    ]);
    let output: String = ran.events("output").iter().map(|event| event["text"].as_str().unwrap()).collect();
    assert_eq!((ran.code, output.matches("Running shop.").count()), (0, 2), "{output}");
}

#[test]
fn an_exclusion_leaves_in_the_tests_that_a_suite_class_runs() {
    let project = build_with("suite");
    project.replace("old/src/test/java/old/SizesTest.java", "(1, size)", "(size, size)");
    assert_verdict(&project.verdict(&["old", "--exclude", "Slow"]), "passed", [5, 0, 0]);
}

#[test]
fn a_part_of_the_build_takes_in_the_classes_of_scanned_dependencies() {
    let project = build_with("scanned");
    project.replace("pom.xml", "<module>old", "<module>kit");
    depend_on(&project, "kit");
    configure_surefire(&project, "<dependenciesToScan>example:kit</dependenciesToScan>");
    let verdict = project.verdict(&["new"]);
    assert_verdict(&verdict, "failed", [3, 2, 0]);
    assert!(failed_ids(&verdict).contains(&"kit.KitTest/fits"), "{verdict:#}");
}

#[test]
fn a_selection_may_be_longer_than_a_command_line() {
    let methods: String =
        (0..400).map(|at| format!("@Test void {}{at}() {{}}\n", "long".repeat(50))).collect();
    let source = format!(
        "package shop; import org.junit.jupiter.api.*; class ManyTest {{ {methods} @Test void brief() {{}} }}"
    );
    let verdict = build().write("new/src/test/java/shop/ManyTest.java", source).verdict(&["-f", "long"]);
    assert_verdict(&verdict, "passed", [400, 0, 0]);
}

#[test]
fn a_compile_error_is_read_behind_timestamps() {
    let project = build();
    project.write(".mvn/jvm.config", "-Dorg.slf4j.simpleLogger.showDateTime=true");
    let verdict = project.replace(CART, "String decoy", "Missing decoy").verdict(&[CART]);
    assert_error(&verdict, "did not compile: cannot find symbol");
    assert_eq!(
        (verdict["failures"][0]["file"].as_str(), verdict["failures"][0]["line"].as_u64()),
        (Some(CART), Some(8))
    );
}

#[test]
fn a_maven_without_the_extension_still_selects_and_fails() {
    let project = build();
    project.write("mvnw", "exec mvn $(printf '%s\\n' \"$@\" | grep -v maven.ext.class.path)\n");
    let verdict = project.verdict(&["--ns", "old.SizesTest"]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
}
