//! ClojureScript in a live REPL, on nbb's server.

use super::client::*;
use super::live::sees_state_and_edits;
use super::repls::{PRICES, Repl, TILL};
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

const LATE: &str = "(ns till.late-test (:require [cljs.test :refer [deftest is]]))
(deftest forgets-async (js/setTimeout #(is (= 1 2)) 200))";

fn till() -> Project {
    let project = Project::copy_of(TILL);
    project.write("nbb.edn", r#"{:paths ["src"]}"#);
    project
}

#[test]
fn tests_run_in_nbbs_server() {
    let project = till();
    let repl = Repl::nbb(&project);
    let mut user = repl.session();
    sees_state_and_edits(&project, &mut user, "cljs");

    user.eval("(ns mine (:require [cljs.test :as t]))");
    user.eval("(defmethod t/report [::t/default :pass] [_] :my-own) :first :second");
    let later = project.verdict(&["--repl", "--ns", "till.later-test", "--timeout", "1"]);
    assert_verdict(&later, "error", [0, 3, 0]);
    assert_error(&later, "till.later-test/forgets timed out after 1 s");
    for cause in ["expected {:sum 1}, got {:sum 2}", "too late"] {
        assert!(later["failures"].to_string().contains(cause), "{later:#}");
    }
    assert_eq!(
        user.eval("[*1 *2 (str *ns*) (t/report {:type :pass})]"),
        r#"[:second :first "mine" :my-own]"#
    );
    project.write("test/till/late_test.cljs", LATE);
    assert_eq!(failed_ids(&project.verdict(&["--repl", "--ns", "till.late-test"])), ["(suite)/(late)"]);
    assert_error(&till().verdict(&[&format!("--repl={}", repl.port)]), "belongs to another project");
}

#[test]
fn the_test_ops_work_in_a_clojurescript_session() {
    let project = till();
    let repl = Repl::nbb(&project);
    let proxy = repl.proxy(&project, &[]);
    let mut client = proxy.session();
    let code = "(clojure.core/-> is-awaited var clojure.core/meta (clojure.core/contains? :test))";
    assert_eq!(client.ask(json!({"op": "eval", "ns": "till.later-test", "code": code}))[0]["value"], "true");
    let answer = client.ask(test_ns(PRICES));
    assert_eq!(counts(&answer), [2, 0, 0]);
    assert!(
        answer.iter().any(|message| message["out"].as_str().is_some_and(|out| out.contains("adding up ✓")))
    );
    let answer = client.ask(json!({"op": "cider/test", "ns": "till.later-test", "timeout": 4000}));
    assert_eq!(statuses(&answer), ["done", "test-timeout"]);
    assert_eq!(report(&answer)["results"]["till.later-test"]["is-awaited"][0]["actual"], "{:sum 2}\n");
    client.eval("(reset! till.price/rate 3)");
    assert_eq!(client.counts(test_ns(PRICES)), [1, 1, 0]);
}
