//! What is particular to CTest. tests/conformance has what all frameworks share.

use crate::support::results::Results;
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

fn configured(fixture: &str, options: &str) -> Project {
    let project = Project::copy_of(&format!("tests/fixtures/ctest/{fixture}"));
    configure(&project, options);
    project
}

fn configure(project: &Project, options: &str) {
    let ran = project.shell(&format!("cmake {options}"));
    assert_eq!(ran.code, 0, "{ran:#?}");
}

#[test]
fn ctests_properties_decide_and_no_stale_program_passes() {
    let project = configured("plain", "-B build");
    assert_verdict(&project.verdict(&[]), "passed", [4, 0, 2]);
    assert_eq!(Results::of(&project, &["--include", "quick"]).ids(), ["ctest/check"]);
    assert_verdict(&project.verdict(&["--var", "ctest/reads"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["--arg=-E", "--arg=refuses|check"]), "passed", [2, 0, 2]);

    // The default build leaves this program out.
    assert_eq!(
        failed_ids(&project.replace("check_test.c", "return 0", "return 1").verdict(&[])),
        ["ctest/check"]
    );
    project.replace("CMakeLists.txt", "touch database", "false");
    assert_eq!(failed_ids(&project.verdict(&["--var", "ctest/reads"])), ["ctest/opens", "ctest/reads"]);

    configure(&project, "-B build -DBUILD_TESTING=OFF");
    assert_eq!(project.verdict(&[])["status"], "error");
}

#[test]
fn only_a_build_folder_of_these_sources_is_used() {
    let project = configured("plain", "-B build/multi -G 'Ninja Multi-Config'");
    assert_verdict(&project.verdict(&[]), "passed", [4, 0, 2]);
    project.shell("cp -R . ../copy");
    assert_error(&project.verdict(&["-C", "../copy"]), "cmake -B build");

    project.write("verdikt.toml", "[[suite]]\nframework = 'ctest'\nbuild-folder = ['../elsewhere']");
    assert_error(&project.verdict(&[]), "CMake has not configured ../elsewhere");
    configure(&project, "-B ../elsewhere");
    assert_verdict(&project.verdict(&[]), "passed", [4, 0, 2]);
}

#[test]
fn a_googletest_program_is_green_only_if_it_and_all_its_cases_are() {
    let project = configured("gtest", "-B build");
    let run = Results::of(&project, &["-j", "2"]);
    assert_verdict(&run.verdict, "passed", [4, 0, 2]);
    run.assert("whole/Till.DISABLED_Counts", json!({"outcome": "skipped"}));
    run.assert("till_test/Till.Closes", json!({"file": "till_test.cc", "line": 17}));

    let with = |fault: &str| project.shell(&format!("FAULT={fault} verdikt --format verdict")).verdict();
    for fault in ["exit", "abort", "ignored"] {
        let verdict = with(fault);
        assert_verdict(&verdict, "failed", [2, 2, 2]);
        assert!(failed_ids(&verdict).iter().all(|id| id.ends_with("/Till.Opens")), "{verdict:#}");
    }
    for fault in ["leak", "tear-down"] {
        assert!(failed_ids(&with(fault)).contains(&"whole/(program)"), "{fault}");
    }
    assert_eq!(with("set-up")["passed"], 0);
    assert_eq!(with("nothing")["status"], "error");
    assert_verdict(&project.verdict(&[]), "passed", [4, 0, 2]);
}

#[test]
fn a_failure_has_its_own_message_without_googletests_summary() {
    let project = Project::copy_of("tests/fixtures/ctest/gtest");
    let again = "add_test(NAME again COMMAND till_test --gtest_filter=Till.Closes)\nadd_test(";
    configure(project.replace("CMakeLists.txt", "add_test(", again), "-B build");
    let with = |fault: &str| {
        project.shell(&format!("FAULT={fault} verdikt"));
        let tests = project.verdikt(&["report", "--format", "events"]).events("test-end");
        Results { verdict: json!(null), tests }
    };
    let message = |text: &str| json!({"assertions": [{"message": text}]});
    with("ignored").assert("till_test/Till.Opens", message("Value of: is(\"ignored\")"));
    let run = with("tear-down");
    run.assert("whole/(program)", message("Value of: is(\"tear-down\")"));
    // Its case prints no end of line.
    run.assert("till_test/Till.Closes", json!({"assertions": [{"file": "till_test.cc", "line": 8}]}));
    let run = with("leak");
    for id in ["whole/(program)", "till_test/Till.Closes", "till_test/again"] {
        run.assert(id, message("the program failed outside its cases (CTest: Failed)"));
    }
}

#[test]
fn a_project_without_a_build_folder_is_told_to_configure_one() {
    let project = Project::new();
    project.write("CMakeLists.txt", "project(shop C)").write("adds.c", "int main(void) {}");
    let verdict = project.verdict(&[]);
    assert!(verdict["note"].to_string().contains("`cmake -B build`"), "{verdict:#}");
    // Many CMake projects have a Makefile too.
    project.write("Makefile", "test:").write("adds_test.c", "int main(void) {}");
    assert_error(
        &project.verdict(&[]),
        "configure a build folder with its tests turned on: `cmake -B build`. In",
    );
}

#[test]
fn a_selection_may_be_too_long_for_one_pattern() {
    let project = Project::new();
    let lists = "cmake_minimum_required(VERSION 3.20)
        project(many NONE)
        enable_testing()
        string(REPEAT long. 100 padding)
        foreach(n RANGE 1 200)
          add_test(NAME wanted.${n}.${padding} COMMAND true)
        endforeach()
        add_test(NAME other COMMAND false)";
    configure(project.write("CMakeLists.txt", lists), "-B build");
    assert_verdict(&project.verdict(&["-f", "wanted"]), "passed", [200, 0, 0]);
}

#[test]
fn the_list_of_tests_is_remembered_only_while_nothing_can_have_changed_it() {
    let project = Project::new();
    let lists = "cmake_minimum_required(VERSION 3.20)
        project(few NONE)
        enable_testing()
        add_test(NAME a COMMAND true)
        set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/more.cmake)";
    configure(project.write("CMakeLists.txt", lists).write("more.cmake", ""), "-B build");
    let lists_and_passes = || {
        let run = project.verdikt(&["--explain", "--format", "events"]);
        assert_eq!(run.code, 0, "{run:#?}");
        (run.stdout.contains("--show-only"), run.events("test-end").len())
    };
    assert_eq!([lists_and_passes(), lists_and_passes()], [(true, 1), (false, 1)]);
    project.write("more.cmake", "add_test(b true)");
    assert_eq!(lists_and_passes(), (true, 2));
    project.write("more.cmake", "if(IS_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/c)\nadd_test(c true)\nendif()");
    assert_eq!(lists_and_passes(), (true, 1));
    project.write("c/file", "");
    assert_eq!(lists_and_passes(), (true, 2));
}

#[test]
fn what_a_failed_test_prints_is_not_taken_for_a_result() {
    let project = Project::new().with_env("CTEST_OUTPUT_ON_FAILURE", "1");
    let lists = "cmake_minimum_required(VERSION 3.20)
        project(nested NONE)
        enable_testing()
        add_test(NAME a COMMAND sh -c \"echo '2/2 Test #2: b ....   Passed    0.00 sec' && false\")
        add_test(NAME b COMMAND false)";
    configure(project.write("CMakeLists.txt", lists), "-B build");
    assert_verdict(&project.verdict(&["--arg=--output-on-failure"]), "failed", [0, 2, 0]);
}

#[test]
fn a_repeated_test_counts_once() {
    let project = configured("repeated", "-B build");
    let repeated = |mode: &str, failing_run: &str| {
        project.shell("rm -f build/runs-*");
        let flags = format!("--arg=--repeat --arg={mode} --format verdict");
        project.shell(&format!("FAILING_RUN={failing_run} verdikt {flags}")).verdict()
    };
    let verdict = repeated("until-fail:3", "2");
    assert_verdict(&verdict, "failed", [2, 3, 0]);
    assert_eq!(failed_ids(&verdict), ["dice_test/Dice.Varies", "ctest/plain", "whole/Dice.Varies"]);
    assert_verdict(&repeated("until-fail:3", "4"), "passed", [5, 0, 0]);
    let verdict = repeated("until-pass:3", "1");
    assert_verdict(&verdict, "passed", [5, 0, 0]);
    assert_eq!(verdict["flaky"], 3, "{verdict:#}");
}
