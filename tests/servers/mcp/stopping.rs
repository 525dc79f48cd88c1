//! Following a run, and every way in which it is cut short.

use super::client::Agent;
use crate::calc::{STUCK, SUMS, ends_stuck_test, stuck_calc, terminate};
use crate::support::{assert_error, assert_verdict};
use serde_json::json;

#[test]
fn the_deadline_gives_the_results_so_far_and_names_the_stuck_test() {
    let project = stuck_calc();
    let mut agent = Agent::start(&project, &["mcp", "--deadline", "3"]);
    agent.begin("late", "run_tests", json!({"paths": [STUCK]}));
    let verdict = ends_stuck_test(&project, || agent.answer("late"));
    assert_error(&verdict, "the deadline of 3 s passed during tests/stuck_test.lua/it / hangs");
    assert_eq!(verdict["passed"], 1);
    assert_error(&agent.call("retest", json!({"timeout": 0.5})), "the deadline of 0.5 s passed");
    let verdict = agent.call("run_tests", json!({"paths": [STUCK], "test-timeout": 0.5, "timeout": 90}));
    assert_verdict(&verdict, "failed", [1, 1, 0]);
}

#[test]
fn a_run_reports_progress_does_not_hold_up_others_and_can_be_cancelled() {
    let project = stuck_calc();
    let mut agent = Agent::new(&project);
    let params =
        json!({"name": "run_tests", "arguments": {"paths": [STUCK]}, "_meta": {"progressToken": "p"}});
    agent.send(json!({"id": "stuck", "method": "tools/call", "params": params}));
    let progress = std::iter::repeat_with(|| agent.next()["params"].take());
    let progress = progress.take_while(|one| !one.is_null()).find(|one| one["progress"] == 1.0);
    assert_eq!(progress.unwrap()["total"], 2.0);
    ends_stuck_test(&project, || {
        agent.begin("other", "run_tests", json!({"paths": [SUMS]}));
        let other = std::iter::repeat_with(|| agent.next()).find(|message| message["id"] == "other").unwrap();
        assert_verdict(&other["result"]["structuredContent"], "failed", [1, 1, 0]);
        agent.send(json!({"method": "notifications/cancelled", "params": {"requestId": "stuck"}}));
    });
}

#[test]
fn a_run_ends_with_its_client_or_the_server_and_is_stored() {
    for leave in [
        |agent: &mut Agent| drop(agent.server.stdin.take()),
        |agent: &mut Agent| _ = terminate(&mut agent.server),
    ] {
        let project = stuck_calc();
        let mut agent = Agent::start(&project, &["mcp", "--deadline", "600"]);
        agent.begin("stuck", "run_tests", json!({"paths": [STUCK]}));
        ends_stuck_test(&project, || leave(&mut agent));
        assert!(agent.server.wait().unwrap().success());
        assert_error(&project.verdict(&["report"]), "interrupted");
    }
}

#[test]
fn the_server_ends_cleanly_before_any_client_has_spoken() {
    let ran = stuck_calc().verdikt(&["mcp"]);
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (0, "", ""));
}
