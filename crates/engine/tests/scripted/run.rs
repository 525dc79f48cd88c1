//! Runs the engine on a scripted suite, and reads its events.

use crate::framework::Scripted;
use protocol::stream::{Encoding, Reader, Writer};
use protocol::{Body, Outcome, Query, SuiteId, TestEnd};
use std::sync::Arc;
use verdikt_engine::{Found, Stop, Suite};

pub struct Ran(pub Vec<Body>);

pub fn suite_id() -> SuiteId {
    SuiteId { framework: "scripted".into(), root: ".".into(), ordinal: 0 }
}

pub fn run(script: &Scripted, query: Query) -> Ran {
    let (folder, events) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let root = folder.path().to_str().unwrap();
    let adapter = Box::leak(Box::new(script.clone()));
    let suite =
        Suite { id: suite_id(), root: root.into(), config: Default::default(), adapter, prefix: None };
    let query = Query { project: root.into(), cwd: root.into(), ..query };
    let output = Writer::new(events.reopen().unwrap(), Encoding::JsonLines);
    let find = |_: &Query| Ok(Found { suites: vec![suite], ..Found::default() });
    verdikt_engine::run(query, output, Arc::new(Stop::new().unwrap()), find).unwrap();
    let mut reader = Reader::new(events.reopen().unwrap(), Encoding::JsonLines);
    Ran(std::iter::from_fn(|| reader.events().unwrap()).flatten().map(|event| event.body).collect())
}

impl Ran {
    pub fn results(&self) -> impl Iterator<Item = &TestEnd> {
        self.0.iter().filter_map(|body| if let Body::TestEnd(test) = body { Some(test) } else { None })
    }

    /// Sorted by id.
    pub fn outcomes(&self) -> Vec<(String, Outcome)> {
        let mut outcomes: Vec<_> = self.results().map(|test| (test.id(), test.outcome)).collect();
        outcomes.sort_by(|a, b| a.0.cmp(&b.0));
        outcomes
    }

    /// The tests that were planned and have no result, which the parser reports as not run.
    pub fn missing(&self) -> Vec<String> {
        let plans = self
            .0
            .iter()
            .filter_map(|body| if let Body::Plan(plan) = body { Some(&plan.tests) } else { None });
        plans
            .flatten()
            .map(|test| test.id())
            .filter(|id| self.results().all(|test| test.id() != *id))
            .collect()
    }

    pub fn errors(&self) -> Vec<&str> {
        let errors = self
            .0
            .iter()
            .filter_map(|body| if let Body::SuiteError(error) = body { Some(error) } else { None });
        errors.map(|error| error.message.as_str()).collect()
    }

    /// The ids of what was prevented. The whole suite is an empty one.
    pub fn prevented(&self) -> Vec<String> {
        let id = |body: &Body| {
            let Body::Prevented(what) = body else { return None };
            Some(protocol::test_id(what.ns.as_deref().unwrap_or(""), what.var.as_deref().unwrap_or("")))
        };
        self.0.iter().filter_map(id).collect()
    }

    /// How many processes ran tests.
    pub fn processes(&self) -> usize {
        self.0
            .iter()
            .filter(|body| matches!(body, Body::SourceStart(start) if !start.command.is_empty()))
            .count()
    }
}
