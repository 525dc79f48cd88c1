//! Follows one build: the records that the init script writes, and the failures that Gradle prints.

use super::build::{Build, MARKER};
use super::errors::{self, Failure};
use super::task::Task;
use crate::frames::SourceFiles;
use crate::names;
use anyhow::Result;
use engine::{Crash, Decoder, Message};
use protocol::{AssertionKind, NsEnd, Outcome, SuiteError, TestEnd};
use serde::Deserialize;
use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader};
use tempfile::TempDir;

#[derive(Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum Record {
    Task(Box<Task>),
    Result(TestResult),
    ClassEnd {
        class: String,
        ms: f64,
    },
    /// A test JVM has ended before its tests did.
    Crash {
        task: String,
    },
    TaskEnd {
        stops_early: bool,
    },
}

#[derive(Deserialize)]
struct TestResult {
    class: String,
    name: String,
    outcome: String,
    ms: Option<f64>,
    traces: Vec<String>,
    output: Option<String>,
}

pub struct Console<'a> {
    build: &'a Build<'a>,
    /// The console would hold a task's lines back, and a pipe would mix those of several writers.
    records: BufReader<File>,
    _folder: TempDir,
    sources: SourceFiles,
    state: State,
}

#[derive(Default)]
struct State {
    unfinished_record: Vec<u8>,
    has_failure: bool,
    /// A task is set to stop at its first failure.
    stops_early: bool,
    crashed_task: Option<String>,
    compile_error: Option<SuiteError>,
    /// What Gradle has printed since it last began to sum up its failures.
    summary: Option<String>,
}

impl<'a> Console<'a> {
    pub fn new(build: &'a Build<'a>, folder: TempDir) -> Result<Self> {
        let records = BufReader::new(File::create_new(folder.path().join("records"))?);
        let sources = SourceFiles::new(vec![build.job.suite.root.clone()]);
        Ok(Self { build, records, _folder: folder, sources, state: State::default() })
    }

    fn read_records(&mut self, out: &mut Vec<Message>) {
        while self.records.read_until(b'\n', &mut self.state.unfinished_record).is_ok()
            && self.state.unfinished_record.ends_with(b"\n")
        {
            match serde_json::from_slice(&std::mem::take(&mut self.state.unfinished_record)) {
                // What Gradle then leaves out, it calls skipped.
                Ok(_) if self.build.job.fail_fast && self.state.has_failure => self.state.stops_early = true,
                Ok(record) => out.extend(self.take(record)),
                Err(error) => out.push(Message::error(format!("cannot read a result of Gradle: {error}"))),
            }
        }
    }

    fn take(&mut self, record: Record) -> Option<Message> {
        match record {
            Record::Task(task) => return self.build.check(*task),
            Record::Result(result) => return Some(self.test_end(result).into()),
            Record::ClassEnd { class, ms } => return Some(NsEnd { ns: class, ms: Some(ms) }.into()),
            Record::Crash { task } => self.state.crashed_task = Some(task),
            Record::TaskEnd { stops_early } => self.state.stops_early |= stops_early,
        }
        None
    }

    fn test_end(&mut self, TestResult { class, name, outcome, ms, traces, output }: TestResult) -> TestEnd {
        let mut assertions: Vec<_> =
            traces.iter().map(|trace| formats::failure::parse_failure(trace)).collect();
        assertions.iter_mut().for_each(|failure| self.sources.locate(failure, &class));
        let outcome = match &*outcome {
            "SUCCESS" if traces.is_empty() => Outcome::Passed,
            "SKIPPED" if traces.is_empty() => Outcome::Skipped,
            _ if assertions.iter().any(|failure| failure.kind == AssertionKind::Error) => Outcome::Errored,
            _ => Outcome::Failed,
        };
        self.state.has_failure |= outcome.is_failure();
        let mut test = TestEnd { ms, assertions, output, ..TestEnd::new(class, name, outcome) };
        names::normalise(&mut test);
        test
    }
}

impl Decoder for Console<'_> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        self.read_records(out);
        let state = &mut self.state;
        if line.starts_with(errors::SUMMARY) {
            state.summary = Some(String::new());
        }
        match &mut state.summary {
            Some(summary) => summary.extend([line, "\n"]),
            None if state.compile_error.is_none() => state.compile_error = errors::compile_error(line),
            None => {}
        }
        (line != MARKER).then_some(line.into())
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        self.read_records(out);
        let State { has_failure, stops_early, crashed_task, mut compile_error, summary, .. } =
            std::mem::take(&mut self.state);
        let mut crash = crashed_task.map(|task| errors::early_exit(&task, "0"));
        for failure in errors::failures(&summary.unwrap_or_default()) {
            match failure {
                Failure::Tests if has_failure => {}
                Failure::Tests => out.push(Message::error("tests failed without a result")),
                Failure::Coverage(message) => out.push(crate::tool::failed_check("(coverage)", &message)),
                Failure::TestJvm(error) => crash = Some(error),
                Failure::Compilation(error) => out.push(compile_error.take().unwrap_or(error).into()),
                Failure::Other(error) => out.push(error.into()),
            }
        }
        // Gradle stops by ending the JVM.
        let stopped = stops_early && has_failure;
        out.extend(
            crash.filter(|_| !stopped).map(|error| Message::Crashed(Crash { error, ..Crash::default() })),
        );
        out.push(Message::Done { resume: false, stopped });
    }
}
