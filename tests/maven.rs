//! Maven builds, beyond the conformance table.

mod support;

use support::{Project, assert_error, assert_verdict, failed_ids};

fn build() -> Project {
    Project::copy_of("tests/fixtures/maven")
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
