//! Running tests, and what each session remembers of it.

use super::client::*;
use crate::calc::{REFUNDS, SUMS, calc, described};
use serde_json::{Value, json};

fn trace(ns: &str, var: &str) -> Value {
    json!({"op": "cider/test-stacktrace", "ns": ns, "var": var, "index": 0})
}

#[test]
fn the_reference_client_runs_fixes_and_retests() {
    let project = calc();
    project.write("loop.clj", include_str!("../../fixtures/servers/loop.clj"));
    let _server = Server::start(&project);
    let ran = project.shell(
        "java -XX:TieredStopAtLevel=1 -cp /usr/share/java/clojure.jar:/usr/share/java/nrepl.jar clojure.main loop.clj",
    );
    assert_eq!(ran.stdout, "run 1 1 1\ntrace init.lua\nretest 1 0 1\nretest 1 0 0\nrun 3 0 0\n", "{ran:#?}");
}

#[test]
fn a_prefixed_op_streams_and_a_bare_one_reports_first() {
    let project = calc();
    let server = Server::start(&project);
    let mut client = server.session();
    let mut kinds = |op: &str| {
        let answer = client.ask(json!({"op": op, "ns": SUMS}));
        assert!(answer.iter().any(|message| message["out"] == "adding ✓\n"), "{answer:#?}");
        let keys = ["results", "testing-ns", "out", "status"];
        Vec::from_iter(answer.iter().filter_map(|one| keys.into_iter().find(|key| one.get(key).is_some())))
    };
    assert_eq!(kinds("cider/test"), ["testing-ns", "out", "results", "status"]);
    assert_eq!(kinds("test"), ["results", "out", "status"]);
}

#[test]
fn sessions_do_not_mix_and_a_new_one_sees_the_project() {
    let project = calc();
    let server = Server::start(&project);
    let (mut one, mut other) = (server.session(), server.session());
    one.send(test_ns(SUMS));
    other.send(test_ns(REFUNDS));
    assert_eq!([counts(&one.answer()), counts(&other.answer())], [[1, 1, 0], [0, 0, 1]]);
    assert_eq!([one.counts(op("cider/retest")), other.counts(op("retest"))], [[0, 1, 0], [0, 0, 1]]);
    assert_eq!(statuses(&one.ask(trace(REFUNDS, "refund / of nothing"))), ["no-error", "done"]);

    project.verdict(&[REFUNDS]);
    let mut fresh = server.session();
    assert_eq!(fresh.ask(trace(REFUNDS, "refund / of nothing"))[0]["stacktrace"][0]["line"], 8);
    assert_eq!(fresh.counts(op("cider/retest")), [0, 0, 1]);

    project.replace("init.lua", "order.cents", "0");
    assert_eq!(other.counts(op("cider/retest")), [1, 0, 0]);
    assert_eq!(statuses(&other.ask(trace(REFUNDS, "refund / of nothing"))), ["no-error", "done"]);
    assert_eq!(statuses(&other.ask(op("close"))), ["done", "session-closed"]);
    assert_eq!(statuses(&other.ask(op("cider/retest"))), ["done", "unknown-session", "error"]);
}

#[test]
fn requests_of_one_session_are_served_in_order_and_may_fail_fast() {
    let project = calc();
    let server = Server::start(&project);
    let mut client = server.session();
    client.send(op("cider/test-all"));
    client.send(op("cider/retest"));
    assert_eq!([counts(&client.answer()), counts(&client.answer())], [[1, 1, 1], [0, 1, 1]]);
    assert_eq!(client.counts(json!({"op": "cider/retest", "fail-fast": "true"})), [0, 0, 1]);
    assert_eq!(client.counts(json!({"op": "cider/retest", "fail-fast": 1})), [0, 1, 1]);
}

#[test]
fn whatever_keeps_tests_from_running_is_an_error_result() {
    let project = calc();
    project.write("tests/broken_test.lua", "it('x', function(\n");
    project.write("tests/exits_test.lua", described("it('leaves', function() os.exit(0) end)"));
    let server = Server::start(&project);
    let mut client = server.session();
    let by_query = |query: Value| json!({"op": "test-var-query", "var-query": query});
    for (request, cause) in [
        (op("cider/retest"), "no stored run"),
        (test_ns("tests/broken_test.lua"), "expected"),
        (test_ns("tests/exits_test.lua"), "exit"),
        (by_query(json!({"search": "("})), "cannot use the pattern"),
        (by_query(json!({"exactly": ["tests/sums_test.lua/nope"]})), "there is no test"),
    ] {
        let answer = client.ask(request);
        assert_eq!(counts(&answer), [0, 0, 1]);
        assert!(report(&answer)["results"].to_string().contains(cause), "{answer:#?}");
    }
}

#[test]
fn a_missing_namespace_cancels_the_others() {
    let project = calc();
    let query = json!({"ns-query": {"exactly": [SUMS, "tests/nope_test.lua"]}});
    let answer =
        Server::start(&project).connect().ask(json!({"op": "cider/test-var-query", "var-query": query}));
    assert_eq!(answer, [json!({"status": ["namespace-not-found"]}), json!({"status": ["done"]})]);
}

#[test]
fn a_malformed_request_is_answered() {
    let project = calc();
    let server = Server::start(&project);
    let mut client = server.connect();
    for (request, cause) in [
        (json!(["op"]), "must be a dictionary"),
        (json!({"id": 7}), "no `op`"),
        (op("cider/test"), "no `ns`"),
        (json!({"op": "cider/test", "ns": SUMS, "tests": 3}), "`tests` is wrong"),
        (json!({"op": "test-var-query", "var-query": {"exact": ["x"]}}), "unknown field `exact`"),
    ] {
        let answer = client.ask(request.clone());
        assert_eq!((statuses(&answer), &answer[0]["id"]), (vec!["done", "error"], &request["id"]));
        assert!(answer[0]["err"].as_str().unwrap().contains(cause), "{answer:#?}");
    }
    let with_nils = json!({"include-meta-key": [], "search": [], "ns-query": []});
    assert_eq!(client.counts(json!({"op": "test-var-query", "var-query": with_nils})), [1, 1, 1]);
    client.send_bytes(b"POST / HTTP/1.1\r\n\r\nd2:op14:cider/test-alle");
    assert_eq!(statuses(&client.answer()), ["done", "error"]);
    assert_eq!(std::io::read_to_string(client.socket).unwrap_or_default(), "");
}
