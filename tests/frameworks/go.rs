//! Go modules, beyond the conformance table.

use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

const AWKWARD: &str = "example.com/app/cart/TestTable/a/b_(c|d)_[.*]";

fn app() -> Project {
    Project::copy_of("tests/fixtures/go")
}

/// The app, with a folder of `go-extras` copied over it.
fn app_with(extra: &str) -> Project {
    let project = app();
    project.copy(&format!("tests/fixtures/go-extras/{extra}"), ".");
    project
}

/// Each of its packages ends, or makes its subtests, in a way of its own.
fn hard() -> Project {
    Project::copy_of("tests/fixtures/go-hard")
}

/// The last run's tests with this outcome, without the module's path.
fn ended(project: &Project, outcome: &str) -> Vec<String> {
    let ends = project.verdikt(&["report", "--format", "events"]).events("test-end");
    let id =
        |end: &serde_json::Value| format!("{}/{}", end["ns"].as_str().unwrap(), end["var"].as_str().unwrap());
    let mut ids: Vec<_> = ends
        .iter()
        .filter(|end| end["outcome"] == outcome)
        .map(|end| id(end).replace("example.com/app/", ""))
        .collect();
    ids.sort();
    ids
}

#[test]
fn leaves_are_counted_and_a_subtest_is_retested_alone() {
    let project = app();
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [9, 1, 0]);
    assert_eq!(failed_ids(&verdict), [AWKWARD]);
    assert_eq!(verdict["failures"][0]["file"], "cart/cart_test.go");
    assert!(!verdict["raw-tail"].as_str().unwrap().contains("\"Action\""));
    assert_verdict(
        &project.replace("cart/cart_test.go", ": 3}", ": 2}").verdict(&["retest"]),
        "passed",
        [1, 0, 0],
    );
    assert_eq!(project.verdict(&["retest"])["status"], "no-tests");
}

#[test]
fn the_list_holds_what_go_would_run() {
    let listed = app().verdikt(&["list"]).stdout.replace("example.com/app/", "");
    let expected = "cart/TestTable cart/TestSteps cart/TestSame other/TestOther price/TestSame price/ExampleDouble price/FuzzDouble";
    assert_eq!(listed.lines().collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn a_selection_never_widens() {
    let project = app();
    let cases: [(&[&str], &[&str]); 6] = [
        (
            &["--var", "example.com/app/price/TestSame", "--var", "example.com/app/cart/TestSteps/third"],
            &["cart/TestSteps/third", "price/TestSame"],
        ),
        (&["-f", "empty_cart"], &["cart/TestTable/empty_cart"]),
        (&["-f", "Steps/s"], &["cart/TestSteps/second"]),
        (&["--include", "integration"], &["cart/TestDatabase"]),
        (&["cart/db_test.go", "--arg=-tags=integration"], &["cart/TestDatabase"]),
        (&["other"], &["other/TestOther"]),
    ];
    for (args, expected) in cases {
        assert_verdict(&project.verdict(args), "passed", [expected.len() as u64, 0, 0]);
        assert_eq!(ended(&project, "passed"), expected, "{args:?}");
    }
    let verdict = project.verdict(&["--var", "example.com/app/cart/TestSteps/fourth"]);
    assert_error(&verdict, "there is no test example.com/app/cart/TestSteps/fourth");
    assert_eq!(verdict["passed"], 0);

    project.replace("cart/db_test.go", "{}", "{ t.Fail() }");
    assert_verdict(&project.verdict(&["--include", "integration"]), "failed", [0, 1, 0]);
    assert_error(&project.verdict(&["retest"]), "build constraints leave out TestDatabase");
}

#[test]
fn any_subtests_can_be_selected_by_their_ids() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet: Vec<char> = "ab /|()[]{}.*+?^$#-&~\\\"'é漢\t".chars().collect();
    let mut name =
        |number| format!("{number}:{}", String::from_iter((0..6).flat_map(|_| random.choice(&alphabet))));
    let runs: String =
        (0..60).map(|number| format!("t.Run({}, func(*testing.T) {{}})\n", json!(name(number)))).collect();
    let project = app_with("generated");
    project.replace("other/other_test.go", "// subtests", &runs);
    assert_verdict(&project.verdict(&["other"]), "passed", [60, 0, 0]);
    let wanted: Vec<String> = ended(&project, "passed").into_iter().step_by(2).collect();
    let flags: Vec<String> = wanted.iter().map(|id| format!("--var=example.com/app/{id}")).collect();
    assert_verdict(&project.verdict(&Vec::from_iter(flags.iter().map(String::as_str))), "passed", [30, 0, 0]);
    assert_eq!(ended(&project, "passed"), wanted);
}

#[test]
fn the_rest_run_after_a_test_ends_the_process() {
    let project = hard();
    for selection in ["exits", "exits/exits_test.go"] {
        let verdict = project.verdict(&[selection]);
        assert_verdict(&verdict, "failed", [4, 4, 0]);
        let culprits = ["Exits", "ExitsBetweenSubtests", "PanicsDeepDown/group/panics", "PanicsInGoroutine"];
        assert_eq!(ended(&project, "errored"), culprits.map(|name| format!("exits/Test{name}")));
        assert!(verdict["failures"].to_string().contains("elsewhere"), "{verdict:#}");
    }
    assert_verdict(&project.verdict(&["parallel", "--arg=-parallel=2"]), "failed", [2, 1, 0]);
    assert_eq!(ended(&project, "errored"), ["parallel/TestPanics"]);
}

#[test]
fn a_package_that_ends_through_no_tests_fault_leaves_the_rest_not_run() {
    let project = hard();
    project.replace("checked/checked_test.go", "leaks++", "for {}");
    assert_error(&project.verdict(&["checked", "--arg=-timeout=1s"]), "test timed out");
    assert_eq!(ended(&project, "not-run"), ["checked/TestOther"]);
    project.replace("checked/checked_test.go", "code := m.Run()", "leaks++; code := 0");
    assert_error(&project.verdict(&["checked"]), "a connection has leaked");
    assert_eq!(ended(&project, "not-run"), ["checked/TestLeaks", "checked/TestOther"]);
}

#[test]
fn a_check_in_test_main_is_a_result_of_its_own() {
    let (project, file) = (hard(), "checked/checked_test.go");
    let assert_leak = |args: &[&str]| {
        let verdict = project.verdict(args);
        assert_verdict(&verdict, "failed", [2, 1, 0]);
        let failure = &verdict["failures"][0];
        assert_eq!(failure["var"], "example.com/app/checked/(TestMain)");
        assert_eq!((&failure["file"], &failure["line"]), (&json!(file), &json!(11)));
        assert!(failure["message"].as_str().unwrap().contains("a connection has leaked"), "{failure}");
    };
    assert_leak(&["checked"]);
    assert_leak(&["retest"]);
    // A failed test hides the check, and mending that test must not clear it.
    project.replace(file, "/* other */", "t.Fail()");
    assert_verdict(&project.verdict(&["checked"]), "failed", [1, 1, 0]);
    project.replace(file, "t.Fail()", "");
    assert_leak(&["retest"]);
    // Only a green run of all of the package, with the same arguments, clears it.
    project.copy("tests/fixtures/go-extras/unchecked", ".");
    let is_outstanding = || {
        project.pipe(r#"{"outstanding": true}"#, "verdikt-cache", &["query"]).stdout.contains("(TestMain)")
    };
    for args in [&["checked", "-f", "TestA"][..], &["checked", "--arg=-short"], &["checked"]] {
        assert!(is_outstanding(), "before {args:?}");
        assert_eq!(project.verdict(args)["status"], "passed");
    }
    assert_verdict(&project.verdict(&["retest"]), "no-tests", [0, 0, 0]);
}

#[test]
fn a_timeout_ends_a_lingering_package_and_a_hanging_parent() {
    let project = hard();
    let verdict = project.verdict(&["lingers", "suite", "--timeout", "1"]);
    assert_error(&verdict, "lingers had finished, but their process was still running");
    assert_eq!(verdict["passed"], 4);
    project.replace("parallel/parallel_test.go", "/* parent */", "time.Sleep(time.Hour)");
    let verdict = project.verdict(&["-f", "parallel/TestParent", "--timeout", "1"]);
    assert_eq!(failed_ids(&verdict), ["example.com/app/parallel/TestParent"]);
}

#[test]
fn the_subtests_that_a_parent_never_got_to_stay_outstanding() {
    let project = hard();
    assert_verdict(&project.verdict(&["stops"]), "failed", [1, 4, 0]);
    project.replace("stops/stops_test.go", "= true", "= false");
    assert_verdict(&project.verdict(&["retest"]), "passed", [7, 0, 0]);
    assert_eq!(ended(&project, "passed").iter().filter(|id| id.ends_with("/later")).count(), 3);
}

#[test]
fn a_failing_test_that_another_runs_on_purpose_is_no_failure() {
    let project = hard();
    let verdict = project.verdict(&["inner"]);
    assert_verdict(&verdict, "passed", [3, 0, 0]);
    assert!(!project.verdikt(&["report", "--format", "events"]).stdout.contains("=== ATTR"));
    assert_eq!(project.verdict(&["retest"])["status"], "no-tests");
    let verdict = project.replace("inner/inner_test.go", "/* last */", "t.Fail()").verdict(&["inner"]);
    assert_eq!(failed_ids(&verdict), ["example.com/app/inner/TestLast"]);
}

#[test]
fn a_filter_finds_subtests_at_any_depth_whatever_names_them() {
    let project = hard();
    assert_verdict(&project.verdict(&["golden", "-f", "refund"]), "passed", [3, 0, 0]);
    let found = ["Contract/refunds", "Files/testdata/refund.json", "Nested/card/a_refund_twice"];
    assert_eq!(ended(&project, "passed"), found.map(|name| format!("golden/Test{name}")));
    let notes = project.verdikt(&["report", "--format", "events"]).events("note");
    assert!(notes[0]["text"].as_str().unwrap().contains("sale.json failed, outside the selection"));
    assert!(!project.path("golden/table-ran").exists());
    assert_verdict(&project.verdict(&["golden", "-f", "sale"]), "failed", [0, 1, 0]);
    // The failure outside the selection keeps the wanted subtests from running.
    assert_verdict(&project.verdict(&["stops", "-f", "later"]), "failed", [0, 3, 0]);
}

#[test]
fn a_filter_misses_no_subtest_of_another_modules_helper_or_below_a_failure() {
    let project = Project::copy_of("tests/fixtures/go-helper");
    let verdict = project.verdict(&["-C", "app", "-f", "refund"]);
    assert_verdict(&verdict, "failed", [1, 2, 0]);
    assert_eq!(failed_ids(&verdict), ["app/TestContract/refunds", "app/TestNested/card"]);
}

#[test]
fn a_suites_method_a_table_and_a_helper_select_their_tests() {
    let project = hard();
    let cases: [(&[&str], &[&str]); 6] = [
        (&["suite", "-f", "TestAdds"], &["suite/TestCart/TestAdds"]),
        (&["suite", "-f", "Removes"], &["suite/TestCart/TestRemoves"]),
        (&["suite/methods_test.go:6"], &["suite/TestCart/TestAdds"]),
        (&["suite/methods_test.go"], &["suite/TestCart/TestAdds", "suite/TestCart/TestRemoves"]),
        (&["golden/golden_test.go:34"], &["golden/TestTable/one", "golden/TestTable/two"]),
        (&["golden/golden_test.go:30"], &["golden/TestContract/refunds"]),
    ];
    for (args, expected) in cases {
        assert_verdict(&project.verdict(args), "passed", [expected.len() as u64, 0, 0]);
        assert_eq!(ended(&project, "passed"), expected, "{args:?}");
    }
    assert_verdict(&project.verdict(&["stops/stops_test.go:39"]), "failed", [1, 3, 0]);
    assert_verdict(&app().verdict(&["price/price.go"]), "passed", [3, 0, 0]);
}

#[test]
fn the_flags_that_go_env_holds_are_kept() {
    let project = hard().with_env("GOFLAGS", "");
    let file = project.path("settings");
    let project = project.with_env("GOENV", file);
    project.write("settings", "GOFLAGS='-tags=other sqlite' -skip=Last\n");
    assert_verdict(&project.verdict(&["tagged", "--include", "integration"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["exits"]), "failed", [3, 4, 0]);

    let planned = || project.verdikt(&["tagged", "--include", "integration", "--explain"]).stdout;
    assert!(!planned().contains("go env"));
    project.write("settings", "GOFLAGS=-tags=sqlite,later\n");
    assert!(planned().contains("-tags=sqlite,later,integration"));
}

#[test]
fn after_a_subtest_hangs_the_rest_run_once() {
    let project = app();
    project.replace("cart/cart_test.go", "/* second */", "for {}");
    assert_verdict(&project.verdict(&["--timeout", "2"]), "failed", [8, 2, 0]);
    assert_eq!(ended(&project, "errored"), ["cart/TestSteps/second"]);
}

#[test]
fn a_test_that_ends_beside_a_hanging_one_keeps_its_own_result() {
    for names in ["Quick|Hangs", "Fails|Hangs"] {
        let only = format!("--arg=-run={names}");
        let verdict = app_with("hanging").verdict(&["other", "--timeout", "1", "--arg=-parallel=2", &only]);
        let fails = u64::from(names.contains("Fails"));
        assert_verdict(&verdict, "failed", [1 - fails, 1 + fails, 0]);
        let hang = json!({"var": "example.com/app/other/TestHangs", "file": "other/other_test.go", "line": 19, "message": "timed out after 1 s"});
        assert!(verdict["failures"].as_array().unwrap().contains(&hang), "{verdict:#}");
        assert_eq!(verdict["failures"].to_string().contains("its own"), fails == 1);
    }
}

#[test]
fn what_a_stop_at_a_failure_prevents_stays_outstanding() {
    let cases: [(&[&str], u64); 5] = [
        (&["other", "--fail-fast"], 3),
        (&["other", "--arg=-failfast"], 3),
        (&["other", "--arg=-test.failfast", "--retries=1"], 3),
        (&["other/other_test.go", "--fail-fast"], 3),
        (&["-f", "TestParent", "--fail-fast"], 2),
    ];
    for (args, left) in cases {
        let project = app_with("stopping");
        assert_verdict(&project.verdict(args), "failed", [0, 1, 0]);
        let verdict = project.replace("other/other_test.go", "t.Error", "t.Log").verdict(&["retest"]);
        assert_verdict(&verdict, "passed", [left, 0, 0]);
        assert_eq!(verdict["note"], json!(null), "{args:?}");
        assert_eq!(project.verdict(&["retest"])["status"], "no-tests");
    }
}

#[test]
fn a_failure_keeps_its_parents_output_and_lines_that_look_like_gos_own() {
    let ends = app_with("printing").verdikt(&["other", "--format", "events"]).events("test-end");
    let output = ends[0]["output"].as_str().unwrap();
    assert!(
        output.ends_with("from the parent\n=== RUNNING\n--- CONTRIBUTING.md\n--- PASS: Other\n"),
        "{output}"
    );
}

#[test]
fn a_log_names_its_file_as_go_test_does() {
    let project = app();
    project.replace("other/other_test.go", "{}", r#"{ t.Error("too few") }"#);
    let ran = project.verdikt(&["other", "-s", "--format", "events"]);
    let end = &ran.events("test-end")[0];
    assert_eq!(end["output"], "    other_test.go:5: too few\n");
    assert_eq!(end["assertions"][0]["file"], "other/other_test.go");
    assert!(ran.stderr.contains("    other_test.go:5: too few"), "{}", ran.stderr);

    let ends = project.verdikt(&["other", "--arg=-fullpath", "--format", "events"]).events("test-end");
    assert!(ends[0]["output"].as_str().unwrap().contains("/other/other_test.go:5: too few"));
}

#[test]
fn a_message_of_several_lines_is_shown_once_with_its_indentation() {
    let project = app();
    let message = r"\nNot equal:\n  expected: 1\n  actual  : 2\n  Cart{\n-   Total: 2,\n  }";
    project.replace("other/other_test.go", "{}", &format!(r#"{{ t.Error("{message}") }}"#));
    let shown = project.verdikt(&["other"]).stdout;
    assert!(shown.contains("│   Cart{\n") && shown.contains("│ -   Total: 2,\n"), "{shown}");
    assert!(shown.contains("expected │ 1") && !shown.contains("output │"), "{shown}");
}

#[test]
fn a_subtest_that_is_commented_out_does_not_widen_a_retest() {
    let project = app();
    let body = "{\n// t.Run(\"old\", nil)\nt.Run(\"good\", func(t *testing.T) {})\n\
        t.Run(\"bad\", func(t *testing.T) { t.Fail() })\n}";
    project.replace("other/other_test.go", "{}", body);
    assert_verdict(&project.verdict(&["other"]), "failed", [1, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn a_change_reaches_a_test_through_a_helper_whose_reach_is_unknown() {
    for helper in ["process", "unlisted"] {
        let project = app_with(helper);
        assert_verdict(&project.verdict(&["other"]), "passed", [1, 0, 0]);
        assert_eq!(project.verdict(&["other", "--changed"])["status"], "no-tests");
        project.replace("price/price.go", "2 * cents", "cents * 2");
        assert_verdict(&project.verdict(&["other", "--changed"]), "passed", [1, 0, 0]);
    }
}

#[test]
fn a_change_selects_the_packages_that_import_it() {
    let project = app();
    assert_verdict(&project.replace("cart/cart_test.go", ": 3}", ": 2}").verdict(&[]), "passed", [10, 0, 0]);
    let verdict = project.replace("price/price.go", "2 * cents", "cents * 2").verdict(&["--changed"]);
    assert_verdict(&verdict, "passed", [9, 0, 0]);
    assert_eq!(verdict["left-out"], 1);
    assert_verdict(&project.write("other/testdata/x", "").verdict(&["--changed"]), "passed", [10, 0, 0]);
}

#[test]
fn modules_see_each_other_through_a_workspace_or_a_replacement() {
    let project = Project::copy_of("tests/fixtures/go-workspace");
    project.replace("b/go.mod", "\n", "\r\n");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    let verdict = project.replace("lib/lib.go", "true", "false").verdict(&["--changed"]);
    assert_eq!(failed_ids(&verdict), ["a:x/a/TestOk", "b:x/b/TestOk"]);

    let verdict = project.write("b/go.mod", "module x/b\nnonsense\n").verdict(&["b"]);
    assert_error(&verdict, "unknown directive");
    assert_eq!(
        (&verdict["failures"][0]["file"], &verdict["failures"][0]["line"]),
        (&json!("b/go.mod"), &json!(2))
    );
}

#[test]
fn a_change_reaches_a_test_through_a_workspace_module_within_its_own() {
    let project = Project::copy_of("tests/fixtures/go-nested");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    let verdict = project.replace("base/base.go", "true", "false").verdict(&["--changed"]);
    assert_eq!(failed_ids(&verdict), ["x/m/top/TestOk"]);
}

#[test]
fn a_package_without_tests_is_outstanding_until_it_builds() {
    let project = app();
    project.write("cmd/main.go", "package main\nfunc main() { missing() }\n");
    for args in [&[][..], &["retest"], &["cmd"]] {
        assert_error(&project.verdict(args), "cmd/main.go:2");
    }
    assert_verdict(
        &project.replace("cmd/main.go", "missing()", "").verdict(&["retest"]),
        "failed",
        [0, 1, 0],
    );
}
