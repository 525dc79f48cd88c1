//! The engine's loop and its accounting, tried on a scripted framework.

mod framework;
mod run;

use framework::Act::*;
use framework::{DONE, STYLES, Scripted, Style};
use protocol::Outcome::{self, Errored, Failed, Passed, Skipped};
use protocol::{Query, Shard, Target};
use run::{run, suite_id};
use verdikt_engine::LIMITS;

fn outcomes(all: &[(&str, Outcome)]) -> Vec<(String, Outcome)> {
    all.iter().map(|&(id, outcome)| (id.into(), outcome)).collect()
}

fn vars(ids: &[&str]) -> Query {
    Query { vars: ids.iter().map(|&id| id.into()).collect(), ..Query::default() }
}

fn timed() -> Query {
    Query { timeout: Some(1.0), ..Query::default() }
}

#[test]
fn every_selected_test_gets_exactly_one_result_whatever_its_neighbours_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let ids = (0..random.u8(1..4)).flat_map(|ns| (0..4).map(move |var| format!("n{ns}/t{var}")));
        let acts = [(Pass, Passed), (Pass, Passed), (Fail, Failed), (Skip, Skipped), (Exit, Errored)];
        let tests: Vec<_> = ids.map(|id| (id, random.choice(acts).unwrap())).collect();
        let script = Scripted {
            tests: tests.iter().map(|(id, (act, _))| (id.clone(), *act)).collect(),
            ..Scripted::new(random.choice(STYLES).unwrap(), &[])
        };
        let filters =
            Vec::from_iter(random.choice([None, None, Some("t1"), Some("n0/")]).unwrap().map(String::from));
        let query = Query {
            filters: filters.clone(),
            jobs: random.choice([None, Some(2)]).unwrap(),
            ..Query::default()
        };
        let mut found = Vec::new();
        let count = random.u32(1..3);
        for index in 1..=count {
            let ran =
                run(&script, Query { shard: (count > 1).then_some(Shard { index, count }), ..query.clone() });
            assert!(ran.errors().is_empty() && ran.missing().is_empty(), "{script:?} {query:?} {:#?}", ran.0);
            found.extend(ran.outcomes());
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let selected = tests.into_iter().filter(|(id, _)| filters.iter().all(|text| id.contains(text)));
        assert_eq!(
            found,
            Vec::from_iter(selected.map(|(id, (_, outcome))| (id, outcome))),
            "{script:?} {query:?}"
        );
    }
}

#[test]
fn a_run_without_mishaps_takes_one_process() {
    for style in [Style::Offers, Style::Listed] {
        let script = Scripted::new(style, &[("a/x", Pass), ("a/y", Fail), ("b/x", Skip)]);
        assert_eq!(run(&script, Query::default()).processes(), 1);
        assert_eq!(run(&script, Query { jobs: Some(4), ..Query::default() }).processes(), 2);
    }
}

#[test]
fn a_test_that_hangs_is_errored_and_the_rest_run() {
    for style in [Style::Offers, Style::Listed] {
        let ran = run(
            &Scripted::new(style, &[("a/x", Pass), ("a/y", Hang), ("a/z", Pass), ("b/x", Pass)]),
            timed(),
        );
        assert_eq!(
            ran.outcomes(),
            outcomes(&[("a/x", Passed), ("a/y", Errored), ("a/z", Passed), ("b/x", Passed)])
        );
        assert_eq!(ran.results().nth(1).unwrap().assertions[0].headline(), "timed out after 1 s");
    }
}

#[test]
fn a_process_that_lingers_after_its_tests_is_ended_and_named() {
    let script =
        Scripted { ending: format!("{DONE}; sleep 600"), ..Scripted::new(Style::Offers, &[("a/x", Pass)]) };
    assert_eq!(
        run(&script, timed()).errors(),
        ["the tests had finished, but their process was still running after 1 s"]
    );
}

#[test]
fn a_probe_that_does_not_say_done_or_talks_nonsense_is_an_error() {
    for (ending, cause) in
        [("exit 0", "before the tests had finished"), (r#"say '"loading"'"#, "missing field `ns`")]
    {
        let script = Scripted { ending: ending.into(), ..Scripted::new(Style::Offers, &[("a/x", Pass)]) };
        let ran = run(&script, Query::default());
        assert!(matches!(ran.errors()[..], [error] if error.contains(cause)), "{:?}", ran.errors());
    }
}

#[test]
fn a_selected_test_that_gives_no_result_stays_planned() {
    for style in STYLES {
        let ran = run(&Scripted::new(style, &[("a/x", Vanish), ("a/y", Pass)]), vars(&["a/x", "a/y"]));
        assert_eq!(ran.missing(), ["a/x"], "{style:?}");
    }
}

#[test]
fn a_name_that_matches_nothing_is_an_error_and_widens_nothing() {
    for style in STYLES {
        let ran = run(&Scripted::new(style, &[("a/x", Pass), ("a/y", Pass)]), vars(&["a/x", "a/gone"]));
        assert_eq!(
            (ran.outcomes(), ran.errors()),
            (outcomes(&[("a/x", Passed)]), vec!["there is no test a/gone"])
        );
    }
}

#[test]
fn what_a_tool_stops_short_of_is_prevented_or_planned() {
    for style in [Style::Offers, Style::Listed] {
        let script = Scripted::new(style, &[("a/x", Bail), ("b/x", Pass)]);
        let ran = run(&script, Query { namespaces: vec!["a".into(), "b".into()], ..Query::default() });
        assert_eq!(ran.outcomes(), outcomes(&[("a/x", Failed)]), "{style:?}");
        assert!(ran.missing() == ["b/x"] || ran.prevented().contains(&"b".into()), "{style:?} {:#?}", ran.0);
    }
}

#[test]
fn a_retry_runs_the_namespace_and_reports_only_what_had_failed() {
    for style in STYLES {
        let script = Scripted::new(style, &[("a/x", Pass), ("a/y", Flake), ("b/x", Pass)]);
        let ran = run(&script, Query { retries: 3, ..Query::default() });
        let retried: Vec<_> =
            ran.results().filter(|test| test.attempt > 0).map(|test| (test.id(), test.outcome)).collect();
        assert_eq!(retried, outcomes(&[("a/y", Passed)]), "{style:?}");
    }
}

#[test]
fn a_retest_widens_until_it_has_looked_everywhere_for_a_test() {
    for style in STYLES {
        let script = Scripted::new(style, &[("a/x", Pass), ("a/y", Fail), ("b/x", Pass)]);
        let retest = |ids: &[(&str, &str)]| {
            let target = |&(ns, var): &(&str, &str)| Target {
                suite: suite_id(),
                ns: Some(ns.into()),
                var: Some(var.into()),
                ..Target::default()
            };
            let ran = run(
                &script,
                Query { retest: true, outstanding: ids.iter().map(target).collect(), ..Query::default() },
            );
            assert!(ran.errors().is_empty() && ran.missing().is_empty(), "{style:?} {:#?}", ran.0);
            ran.outcomes().into_iter().map(|(id, _)| id).collect::<Vec<_>>()
        };
        assert_eq!(retest(&[("a", "y")]), ["a/y"]);
        assert_eq!(retest(&[("a", "y"), ("a", "renamed")]), ["a/x", "a/y"]);
        assert_eq!(retest(&[("a", "(class)")]), ["a/x", "a/y"]);
        assert_eq!(retest(&[("a", "y"), ("moved", "x")]), ["a/x", "a/y", "b/x"]);
        assert_eq!(retest(&[(verdikt_engine::WHOLE_SUITE, "(coverage)")]), ["a/x", "a/y", "b/x"]);
    }
}

#[test]
fn a_failure_is_cut_to_the_limits_and_placed_at_the_projects_frame() {
    let ending = r#"
        stack="    at lib ($PWD/node_modules/lib.js:1:1)\\\\n    at mine ($PWD/cart.js:7:1)";
        cause="{\"class\":\"Error\",\"stack\":\"$stack\"}";
        say "\"test-end\",\"ns\":\"a\",\"var\":\"y\",\"outcome\":\"errored\",
             \"assertions\":[{\"actual\":\"$(printf %090000d 1)\",\"causes\":[$cause]}]";"#;
    let script = Scripted {
        ending: ending.replace('\n', " ") + DONE,
        ..Scripted::new(Style::Offers, &[("a/x", Pass)])
    };
    let ran = run(&script, Query::default());
    let failure = &ran.results().last().unwrap().assertions[0];
    assert_eq!((failure.file.as_deref(), failure.line), (Some("cart.js"), Some(7)));
    let actual = failure.actual.as_ref().unwrap();
    assert!(actual.len() < LIMITS.text + 100 && actual.contains("omitted") && actual.ends_with('1'));
}
