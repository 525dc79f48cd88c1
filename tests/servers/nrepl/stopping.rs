//! Every way in which a run is cut short.

use super::client::*;
use crate::calc::{STUCK, SUMS, ends_stuck_test, stuck_calc, terminate};
use crate::support::Project;
use serde_json::json;

#[test]
fn an_interrupt_stops_just_that_run() {
    let project = stuck_calc();
    let server = Server::start(&project);
    let (mut client, mut controller) = (server.session(), server.connect());
    controller.session = client.session.clone();
    assert_eq!(statuses(&controller.ask(op("interrupt"))), ["done", "session-idle"]);
    client.send(test_ns(STUCK));
    client.send(test_ns(SUMS));
    ends_stuck_test(&project, || {
        assert_eq!(statuses(&server.session().ask(op("interrupt"))), ["done", "session-idle"]);
        let mut interrupt = |id| controller.ask(json!({"op": "interrupt", "interrupt-id": id}));
        assert_eq!(statuses(&interrupt("another")), ["done", "interrupt-id-mismatch", "error"]);
        assert_eq!(statuses(&interrupt(STUCK)), ["done"]);
    });
    let answer = client.answer();
    assert_eq!((statuses(&answer), counts(&answer)), (vec!["done", "interrupted"], [1, 0, 1]));
    assert_eq!(counts(&client.answer()), [1, 1, 0]);
}

#[test]
fn a_timeout_gives_the_results_so_far() {
    let project = stuck_calc();
    let server = Server::start(&project);
    let mut client = server.session();
    client.send(json!({"op": "cider/test", "ns": STUCK, "timeout": "3000"}));
    let answer = ends_stuck_test(&project, || client.answer());
    assert_eq!((statuses(&answer), counts(&answer)), (vec!["done", "test-timeout"], [1, 0, 1]));
    assert!(report(&answer)["results"].to_string().contains("did not finish within 3000 ms"));
    for timeout in [json!(0), json!(-5), json!("soon"), json!(i64::MAX)] {
        assert_eq!(
            statuses(&client.ask(json!({"op": "cider/test", "ns": SUMS, "timeout": timeout}))),
            ["done"]
        );
    }
}

#[test]
fn an_asynchronous_test_that_can_never_finish_is_a_timeout() {
    let project = Project::new();
    project.write("nbb.edn", r#"{:paths ["test"]}"#).write(
        "test/app/a_test.cljs",
        "(ns app.a-test (:require [cljs.test :refer [async deftest is]]))
         (deftest first-one (is true))
         (deftest forgets (async done))",
    );
    let answer = Server::start(&project).session().ask(test_ns("app.a-test"));
    // One error is the test's, and the other says that the run ended there.
    assert_eq!((statuses(&answer), counts(&answer)), (vec!["done", "test-timeout"], [1, 0, 2]));
}

#[test]
fn a_run_ends_with_its_client_its_session_or_the_server() {
    let project = stuck_calc();
    let mut server = Server::start(&project);
    let started = || {
        let mut client = server.session();
        client.send(test_ns(STUCK));
        client
    };
    let client = started();
    ends_stuck_test(&project, || drop(client));
    let mut client = started();
    ends_stuck_test(&project, || client.send(op("close")));
    let mut client = started();
    assert!(ends_stuck_test(&project, || terminate(&mut server.process)).success());
    assert_eq!(statuses(&client.answer()), ["done", "interrupted"]);
}
