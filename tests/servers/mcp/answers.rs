//! What each tool answers.

use super::client::Agent;
use crate::calc::{REFUNDS, SUMS, calc, described};
use crate::support::{Project, Ran, assert_error, assert_verdict, failed_ids, tools};
use serde_json::json;

#[test]
fn the_official_client_runs_fixes_and_retests_in_both_generations_of_the_protocol() {
    for mode in ["legacy", "auto"] {
        let project = calc();
        let mut python = project.command(tools().join("mcp/bin/python").to_str().unwrap());
        let ran: Ran = python
            .args(["-c", include_str!("../../fixtures/servers/loop.py"), mode])
            .output()
            .unwrap()
            .into();
        let steps = "get_failure list_tests retest run_tests\nlisted 3\nrun_tests failed 1 2\nerrored\nfailed\n\
            retest passed 2 0\nretest no-tests 0 0\nrun_tests passed 3 0\nprogress True\n";
        assert_eq!(ran.stdout, steps, "{}", ran.stderr);
    }
}

#[test]
fn the_verdict_and_the_store_are_those_of_the_command_line() {
    let project = calc();
    let (mut agent, mut apart) =
        (Agent::new(&project), Agent::start(&project, &["mcp", "--session", "apart"]));
    assert_error(&agent.call("retest", json!({})), "no stored run");
    apart.call("run_tests", json!({"paths": [SUMS]}));
    assert_eq!(agent.call("run_tests", json!({})), project.verdict(&["report"]));
    assert_verdict(&apart.call("retest", json!({})), "failed", [0, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 2, 0]);
}

#[test]
fn explain_tells_of_the_command_and_the_time() {
    let project = calc();
    let verdict = Agent::new(&project).call("run_tests", json!({"explain": true}));
    let topics = Vec::from_iter(verdict["explain"].as_array().unwrap().iter().map(|line| &line["topic"]));
    assert!(topics.contains(&&json!("command")) && topics.contains(&&json!("time")), "{verdict:#}");
}

#[test]
fn each_argument_selects() {
    let project = calc();
    project.write("tests/slow_test.lua", described("it('waits #slow', function() end)"));
    let mut agent = Agent::new(&project);
    for (arguments, counts) in [
        (json!({"module": "tests"}), [2, 2]),
        (json!({"paths": ["tests/sums_test.lua:9"]}), [0, 1]),
        (json!({"names": ["tests/sums_test.lua/sum / passes", REFUNDS]}), [1, 1]),
        (json!({"namespaces": [SUMS], "module": "", "paths": [], "tags": null}), [1, 1]),
        (json!({"filter": "refunds"}), [0, 1]),
        (json!({"tags": ["slow"]}), [1, 0]),
        (json!({"exclude-tags": ["slow"]}), [1, 2]),
        (json!({"paths": [REFUNDS, SUMS], "fail-fast": true}), [0, 1]),
        (json!({"paths": [REFUNDS, SUMS], "fail_fast": true}), [0, 1]),
    ] {
        let verdict = agent.call("run_tests", arguments.clone());
        assert_eq!([&verdict["passed"], &verdict["failed"]], counts, "{arguments} gave {verdict:#}");
    }
    assert_error(
        &agent.call("run_tests", json!({"names": ["tests/sums_test.lua/nope"]})),
        "there is no test",
    );
    assert_error(&agent.call("run_tests", json!({"module": "net"})), "there is no module net");
    project.replace("init.lua", "return 4", "return 5").replace("init.lua", "order.cents", "0");
    assert_verdict(&agent.call("run_tests", json!({"changed": true})), "passed", [4, 0, 0]);
    assert_eq!(agent.call("run_tests", json!({"changed": true}))["left-out"], 4);
}

#[test]
fn a_client_cannot_name_a_command_or_a_path_outside() {
    let (project, other) = (calc(), calc());
    std::os::unix::fs::symlink(&other.root, project.path("link")).unwrap();
    let mut agent = Agent::new(&project);
    for tool in ["run_tests", "list_tests"] {
        for path in [other.root.to_str().unwrap(), "..", "link", "link/tests/sums_test.lua:3", "nope"] {
            agent.assert_refused(tool, json!({"paths": [path]}), "within the project");
        }
        for module in ["--help", "@args", "/abs", "a/../..", "a;b", "a b", "$(a)"] {
            agent.assert_refused(tool, json!({"module": module}), "not the name of a module");
        }
    }
    for tool in ["run_tests", "list_tests", "retest"] {
        agent.assert_refused(tool, json!({"command": ["true"]}), "unknown field `command`");
        agent.assert_refused(tool, json!({"timeout": -1}), "positive number of seconds");
    }
    assert!(!project.path(".verdikt").exists() && !other.path(".verdikt").exists());
}

#[test]
fn a_failure_is_explained_with_paths_from_the_working_directory() {
    let project = calc();
    project.write("tests/broken_test.lua", "\nerror('no database')");
    project.write("verdikt.toml", "");
    let mut agent = Agent::start(&project, &["-C", "tests", "mcp"]);
    agent.assert_refused("get_failure", json!({"name": "nope"}), "no result of nope is stored");
    let verdict = agent.call("run_tests", json!({}));
    let explained = failed_ids(&verdict).into_iter().map(|id| agent.call("get_failure", json!({"name": id})));
    let [broken, thrown, unequal] = &Vec::from_iter(explained)[..] else { panic!("{verdict:#}") };
    assert!(broken["failures"][0]["headline"].as_str().unwrap().contains("no database"), "{broken:#}");
    let frame = &thrown["failures"][0]["causes"][0]["stacktrace"][0];
    assert_eq!((&frame["file"], &frame["line"]), (&json!("../init.lua"), &json!(8)));
    assert_eq!(unequal["failures"][0]["diff"], "--- expected\n+++ actual\n@@ -1 +1 @@\n-5\n+4\n");
    assert_eq!([&unequal["file"], &unequal["output"]], ["sums_test.lua", "adding ✓\n"]);
    let listing = agent.call("list_tests", json!({}));
    assert_eq!((&listing["total"], &listing["errors"][0]["line"]), (&json!(3), &json!(2)));
}

#[test]
fn answers_stay_small_and_say_what_they_left_out() {
    let project = calc();
    let many = "for n = 1, 1000 do it('case ' .. n, function() print(n); error(('x'):rep(3000)) end) end";
    project.write("tests/many_test.lua", described(many));
    let mut agent = Agent::new(&project);
    let verdict = agent.call("run_tests", json!({"filter": "case"}));
    let omitted = verdict["omitted"].as_u64().unwrap();
    assert_eq!(failed_ids(&verdict).len() as u64 + omitted, 1000);
    assert!(verdict["note"].as_str().unwrap().contains(&format!("{omitted} more failures are left out")));
    assert!(verdict["raw-tail"].as_str().unwrap().ends_with("1000") && verdict.to_string().len() < 14_000);

    let mut ids = Vec::new();
    while ids.len() < 1000 {
        let page = agent.call("list_tests", json!({"filter": "case", "offset": ids.len()}));
        ids.extend(page["tests"].as_array().unwrap().iter().map(|test| test["id"].clone()));
        assert_eq!(ids.len() as u64 + page["omitted"].as_u64().unwrap_or(0), 1000);
        assert!(page.to_string().len() < 17_000);
    }
    assert_eq!(ids, Vec::from_iter((1..=1000).map(|n| format!("tests/many_test.lua/it / case {n}"))));
    assert_eq!(agent.call("list_tests", json!({"offset": u64::MAX}))["tests"], json!([]));
}

#[test]
fn a_tool_s_own_id_names_a_test_and_its_first_failure_is_kept() {
    let project = Project::copy_of("tests/fixtures/everyday/pytest");
    std::os::unix::fs::symlink(tools().join("pytest-plugins"), project.path(".venv")).unwrap();
    let mut agent = Agent::new(&project);
    let names = ["retried.py::test_flaky", "test_shop.py/test_db", "test_shop.py::test_count"];
    let verdict = agent.call("run_tests", json!({"names": names}));
    assert_verdict(&verdict, "passed", [4, 0, 0]);
    assert_eq!(verdict["flaky"], 1);
    let detail = agent.call("get_failure", json!({"name": names[0]}));
    assert_eq!([&detail["outcome"], &detail["first-try"]["output"]], ["passed", "try 1\n"], "{detail:#}");
    assert_eq!(detail["first-try"]["failures"][0]["actual"], "1");
}
