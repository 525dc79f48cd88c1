//! `verdikt nrepl --upstream`, in front of Debian's nREPL.

use super::client::*;
use super::repls::{PRICES, Repl, TILL, clojure_project};
use crate::support::eventually;
use serde_json::json;
use std::io::Read;

#[test]
fn one_connection_evaluates_and_tests() {
    let project = clojure_project(TILL);
    let mut repl = Repl::jvm(&project);
    let proxy = repl.proxy(&project, &[]);
    let (mut client, mut direct) = (proxy.session(), repl.session());
    assert_eq!(project.read(".nrepl-port"), repl.port.to_string());

    let described = &client.ask(op("describe"))[0];
    assert!(
        ["eval", "lookup", "cider/test", "test-stacktrace"].iter().all(|op| described["ops"][op].is_object())
    );
    assert!(described["ops"].get("info").is_none() && described["versions"]["clojure"].is_object());
    let printed = client.ask(json!({"op": "eval", "code": "(println (apply str (repeat 3 \"é\")))"}));
    assert_eq!(printed[0]["out"], "ééé\n");

    // The tests wait their turn in the session, and see its bindings.
    assert_eq!(client.counts(test_ns(PRICES)), [2, 0, 0]);
    client.eval("(set! *print-length* 3) (intern 'till.price 'total (fn [_] (* 2 *print-length*))) :kept");
    assert_eq!(client.counts(test_ns(PRICES)), [2, 0, 0]);
    assert_eq!(client.eval("*1"), ":kept");
    client.send(json!({"op": "eval", "id": "slow", "code": "(Thread/sleep 300) (set! *print-length* 4)"}));
    client.send(test_ns(PRICES));
    client.answer();
    assert_eq!(counts(&client.answer()), [1, 1, 0]);

    an_interrupt_reaches_whoever_is_busy(&proxy, &mut direct);
    let stranger = json!({"op": "cider/test", "ns": PRICES, "session": "none"});
    assert_eq!(statuses(&proxy.connect().ask(stranger)), ["done", "unknown-session", "error"]);

    let fresh = repl.proxy(&project, &["--fresh"]);
    let mut other = fresh.session();
    assert_eq!((other.eval("(+ 1 2)").as_str(), other.counts(test_ns(PRICES))), ("3", [2, 0, 0]));
    let found = &other.ask(json!({"op": "lookup", "sym": "till.price-test/doubles-it"}))[0];
    assert_eq!(found["info"]["line"], 9);

    repl.kill();
    assert_eq!(client.socket.read(&mut [0]).unwrap(), 0);
    assert!(proxy.connect().ask(op("clone"))[0]["err"].as_str().unwrap().contains("no REPL is listening"));
    let refused = project.verdikt(&["nrepl", "--upstream", "gone.sock"]);
    assert!(refused.code == 2 && refused.stderr.contains("no REPL is listening"), "{refused:?}");
}

fn an_interrupt_reaches_whoever_is_busy(proxy: &Server, direct: &mut Client) {
    let (mut client, mut controller) = (proxy.session(), proxy.connect());
    controller.session = client.session.clone();
    client.send(test_ns("till.stuck-test"));
    let stage = "(some-> (resolve 'till.stuck-test/stage) deref deref)";
    eventually("the test sleeps", || direct.eval(&format!("(try {stage} (catch Exception _))")) == ":asleep");
    assert_eq!(statuses(&controller.ask(op("interrupt"))), ["done"]);
    assert_eq!(statuses(&client.answer()), ["done", "interrupted"]);
    eventually("the test is woken", || direct.eval(stage) == ":woken");

    client.send(json!({"op": "eval", "id": "nap", "code": "(println 1) (Thread/sleep 600000)"}));
    assert_eq!(client.next()["out"], "1\n");
    client.send(json!({"op": "interrupt", "interrupt-id": "nap"}));
    assert!(statuses(&client.answer()).contains(&"interrupted"));
}
