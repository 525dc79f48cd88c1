//! What editors ask around a run, in the shapes that they send.

use super::client::*;
use crate::calc::{REFUNDS, SUMS, calc};
use crate::support::Project;
use serde_json::{Value, json};

fn info(symbol: &str) -> Value {
    json!({"op": "cider/info", "ns": "user", "sym": symbol})
}

#[test]
fn connecting_evaluates_nothing() {
    let project = calc();
    let server = Server::start(&project);
    let mut client = server.connect();
    let answer = client.ask(json!({"op": "eval", "code": "*ns*"}));
    assert!(answer.iter().all(|message| message.get("value").is_none()));
    assert_eq!(statuses(&answer), ["done", "unknown-op", "error"]);
    let described = &client.ask(op("describe"))[0];
    for name in ["test", "test-all", "test-var-query", "retest", "test-stacktrace", "info", "ns-path"] {
        assert_eq!([&described["ops"][name], &described["ops"][format!("cider/{name}")]], [&json!({}); 2]);
    }
    assert!(described["ops"].get("eval").is_none() && described["versions"].get("clojure").is_none());
}

#[test]
fn tests_are_found_before_any_has_run() {
    let project = Project::named("calc é #1");
    project.copy("tests/fixtures/servers/calc", ".").replace(SUMS, "require(\"calc\")", "{}");
    let server = Server::start(&project);
    project.write("tests/slow_test.lua", "os.execute('sleep 600')");
    let is_test = |ns: &str, var: &str| {
        let code = format!("(clojure.core/-> {var} var clojure.core/meta (clojure.core/contains? :test))");
        server.session().ask(json!({"op": "eval", "ns": ns, "code": code}))[0]["value"].clone()
    };
    assert_eq!([is_test(SUMS, "sum / totals"), is_test(SUMS, "nope")], ["true", "false"]);
    assert_eq!(is_test("tests/slow_test.lua", "anything"), "true");
    let url = format!("file:{}/calc%20é%20%231/{SUMS}", project.root.parent().unwrap().display());
    let found = &server.session().ask(info("tests/sums_test.lua/sum / totals"))[0];
    assert_eq!((&found["file"], &found["line"]), (&json!(url), &json!(7)));
    assert_eq!(server.session().ask(json!({"op": "info", "ns": SUMS, "symbol": SUMS}))[0]["file"], url);
    assert_eq!(server.session().ask(json!({"op": "ns-path", "ns": SUMS}))[0]["url"], url);
    assert_eq!(statuses(&server.session().ask(info("tests/sums_test.lua/nope"))), ["done", "no-info"]);
}

#[test]
fn a_file_or_a_line_can_stand_for_a_namespace() {
    let (project, other) = (calc(), calc());
    let server = Server::start(&project);
    let mut client = server.session();
    assert_eq!(client.counts(test_ns(project.path(SUMS).to_str().unwrap())), [1, 1, 0]);
    assert_eq!(client.counts(test_ns("tests/sums_test.lua:9")), [0, 1, 0]);
    let outside = client.ask(test_ns(other.path(SUMS).to_str().unwrap()));
    assert_eq!(statuses(&outside), ["namespace-not-found", "done"]);
}

#[test]
fn an_error_is_placed_in_its_test_and_emacs_is_kept_from_marking_empty_parentheses() {
    let project = calc();
    let server = Server::start(&project);
    let mut emacs = server.connect().cloned(json!({"op": "clone", "client-name": "CIDER"}));
    let answer = emacs.ask(op("cider/test-all"));
    let error = &report(&answer)["results"][REFUNDS]["refund / of nothing"][0];
    assert_eq!((&error["file"], &error["line"]), (&json!(REFUNDS), &json!(4)));
    let mut line_of = |id| emacs.ask(info(id))[0]["line"].as_u64();
    assert_eq!(line_of("tests/sums_test.lua/sum / totals"), Some(7));
    assert_eq!(["tests/refunds_test.lua/refund / of nothing"; 2].map(line_of), [None, Some(3)]);
}
