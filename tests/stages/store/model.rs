//! Random runs, against a plain statement of the rules for `outstanding` and `passed`.

use super::stream::*;
use crate::support::Project;
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// A suite, a namespace and a var. An empty suite is none; an empty namespace or var is all.
type Scope = [&'static str; 3];

const SUITES: [&str; 3] = ["", "go", "lua"];

#[derive(Clone, Debug, Default, PartialEq)]
struct State {
    outstanding: BTreeSet<Scope>,
    passed: BTreeMap<Scope, (u64, usize)>,
}

#[derive(Debug)]
struct Run {
    flaky_fails: bool,
    is_cut: bool,
    /// Each with its outcome, where `flaky` is a failure and then a pass on retry.
    tests: Vec<(Scope, &'static str)>,
    errors: Vec<(Scope, &'static str)>,
    covered: Vec<Scope>,
    inputs: Vec<Scope>,
    digest: u64,
}

fn scopes() -> impl Iterator<Item = Scope> {
    let names = [["", ""], ["a", ""], ["a", "x"], ["a", "y"], ["b", ""], ["b", "x"]];
    SUITES.into_iter().flat_map(move |suite| names.map(|[ns, var]| [suite, ns, var]))
}

impl Run {
    fn random(random: &mut Rng) -> Self {
        let mut some = |percent, fits: fn(&Scope) -> bool| -> Vec<Scope> {
            scopes().filter(|scope| fits(scope) && random.u8(..100) < percent).collect()
        };
        let is_test = |scope: &Scope| !scope[2].is_empty();
        let (tests, errors) = ([some(30, is_test), some(8, is_test)].concat(), some(4, |_| true));
        let covered = some(25, |scope| !scope[0].is_empty());
        let inputs = some(50, |scope| !scope[0].is_empty() && scope[2].is_empty());
        let outcomes = ["passed", "passed", "passed", "failed", "errored", "skipped", "not-run", "flaky"];
        Self {
            flaky_fails: random.bool(),
            is_cut: random.u8(..10) == 0,
            tests: tests.into_iter().map(|scope| (scope, random.choice(outcomes).unwrap())).collect(),
            errors: errors
                .into_iter()
                .map(|scope| (scope, random.choice(["load", "other"]).unwrap()))
                .collect(),
            covered,
            inputs,
            digest: random.u64(..),
        }
    }

    fn stream(&self, session: &str) -> String {
        let at = |kind, [suite, ns, var]: Scope, keys| {
            let source = SUITES.iter().position(|&known| known == suite);
            let (ns, var) =
                ((!ns.is_empty()).then(|| format!("{suite}{ns}")), (!var.is_empty()).then_some(var));
            with(event(kind, json!({"source": source, "ns": ns, "var": var})), keys)
        };
        let start =
            json!({"event": "run-start", "protocol": 1, "session": session, "flaky-fails": self.flaky_fails});
        let mut events = vec![start];
        for &suite in &SUITES[1..] {
            events.push(at(
                "source-start",
                [suite, "", ""],
                json!({"suite": {"framework": suite}, "prefix": suite}),
            ));
        }
        for &(scope, outcome) in &self.tests {
            events.push(at("test-end", scope, json!({"outcome": outcome.replace("flaky", "failed")})));
        }
        for &(scope, _) in self.tests.iter().filter(|test| test.1 == "flaky") {
            events.push(at("test-end", scope, json!({"outcome": "passed", "attempt": 1})));
        }
        events.extend(self.covered.iter().map(|&scope| at("covered", scope, json!({}))));
        events.extend(
            self.inputs.iter().map(|&scope| at("inputs", scope, json!({"digest": self.digest.to_string()}))),
        );
        events.extend((!self.is_cut).then(|| json!({"event": "run-end"})));
        events.extend(
            self.errors.iter().map(|&(scope, problem)| at("suite-error", scope, json!({"problem": problem}))),
        );
        lines(&events)
    }

    fn with_outcome(&self, outcomes: &[&str]) -> Vec<Scope> {
        let flaky = if self.flaky_fails { "failed" } else { "passed" };
        let matches = |outcome| outcomes.contains(&if outcome == "flaky" { flaky } else { outcome });
        self.tests.iter().filter(|test| matches(test.1)).map(|test| test.0).collect()
    }

    /// `failing` holds the tests that failed when they last ran.
    fn apply(&self, state: &mut State, failing: &mut BTreeSet<Scope>) {
        let (failed, not_run) = (self.with_outcome(&["failed", "errored"]), self.with_outcome(&["not-run"]));
        let errors: Vec<Scope> = self.errors.iter().map(|error| error.0).collect();
        let has_faults = !failed.is_empty() || !not_run.is_empty() || !errors.is_empty() || self.is_cut;
        let is_green = !has_faults && !self.with_outcome(&["passed"]).is_empty();
        state.outstanding.retain(|old @ &[suite, _, var]| {
            let is_cut_short =
                errors.iter().any(|at| at[0] == suite && (at[1].is_empty() || !at[2].is_empty()));
            let is_covered =
                self.covered.contains(old) || var.is_empty() && self.covered.contains(&[suite, "", ""]);
            let is_replaced = suite.is_empty() && !self.tests.is_empty();
            let has_passed = self.with_outcome(&["passed"]).contains(old);
            let is_skipped = self.with_outcome(&["skipped"]).contains(old);
            let is_hidden = failing.contains(old) && is_skipped;
            let is_gone = is_covered && !is_cut_short && !self.is_cut && !is_hidden;
            let is_waived = is_green && self.covered.contains(&[suite, "", ""]) && is_skipped;
            !(is_replaced || has_passed || is_gone || is_waived)
        });
        failing.retain(|test| !self.with_outcome(&["passed"]).contains(test) || not_run.contains(test));
        failing.extend(&failed);
        state
            .outstanding
            .extend(failed.iter().chain(&not_run).chain(errors.iter().filter(|at| !at[0].is_empty())));

        let holds = |outer: &Scope, inner: &Scope| outer[0] == inner[0] && ["", inner[1]].contains(&outer[1]);
        state.passed.retain(|scope, _| !failed.iter().chain(&errors).any(|at| holds(scope, at)));
        let has_run = !failed.is_empty() || !self.with_outcome(&["passed"]).is_empty();
        for scope in self.inputs.iter().filter(|_| has_run) {
            let is_elsewhere = |&(at, problem): &(Scope, &str)| match at[0] {
                "" => false,
                suite => suite != scope[0] || problem == "load" && !at[1].is_empty() && !holds(scope, &at),
            };
            let is_clean = !failed.iter().chain(&not_run).any(|at| holds(scope, at));
            if is_clean && !self.is_cut && self.errors.iter().all(is_elsewhere) {
                let tests = self.tests.iter().filter(|test| holds(scope, &test.0)).count();
                state.passed.insert(*scope, (self.digest, tests));
            }
        }
    }
}

fn stored_state(project: &Project, session: &str) -> State {
    let answer = project.ask(json!({"outstanding": true, "passed": true, "session": session}));
    let scope = |entry: &Value| {
        let parts = [&entry["suite"]["framework"], &entry["ns"], &entry["var"]]
            .map(|part| part.as_str().unwrap_or(""));
        scopes().find(|known| *known == parts).unwrap()
    };
    let record = |entry: &Value| {
        let digest = entry["digest"].as_str().unwrap().parse().unwrap();
        (scope(entry), (digest, entry["tests"].as_u64().unwrap_or(0) as usize))
    };
    State {
        outstanding: items(&answer["outstanding"]).iter().map(scope).collect(),
        passed: items(&answer["passed"]).iter().map(record).collect(),
    }
}

#[test]
fn the_store_agrees_with_the_model() {
    for seed in 0..6 {
        let (project, mut random) = (Project::new(), Rng::with_seed(seed));
        let mut states = BTreeMap::from([("", (State::default(), BTreeSet::new()))]);
        for _ in 0..40 {
            let (run, session) =
                (Run::random(&mut random), random.choice(["", "", "", "one", "two"]).unwrap());
            let inherited = states[""].clone();
            let (state, failing) = states.entry(session).or_insert(inherited);
            run.apply(state, failing);
            project.cache(run.stream(session), &[]);
            assert_eq!(stored_state(&project, session), *state, "seed {seed}, {session:?}: {run:?}");
        }
        states.iter().for_each(|(session, (state, _))| assert_eq!(&stored_state(&project, session), state));
    }
}
