//! Makes one run of several logs and event files.

use crate::audit::Audit;
use crate::{Args, shards};
use anyhow::{Context, Result};
use host::args::Flaky;
use host::stage;
use protocol::stream::{Encoding, Reader};
use protocol::{Body, Event, RunEnd, RunStart, SourceEnd, SourceStart, SuiteError};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// The name of our own format, for `--from`.
const EVENTS: &str = "events";
/// A `run-start` is far shorter than this, with any blank lines before it.
const LONGEST_FIRST_LINE: u64 = 64 << 10;

/// One run that an event file held.
pub struct InputRun {
    pub file: String,
    pub start: RunStart,
    pub end: Option<RunEnd>,
}

pub struct Inputs<'a> {
    args: &'a Args,
    audit: &'a mut Audit,
    is_open: bool,
    /// The highest source number given out so far.
    sources: u32,
    runs: Vec<InputRun>,
    /// Shards that load the same namespaces each report the same load errors.
    errors: HashSet<(Option<String>, Option<String>, String)>,
    has_left_out: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(args: &'a Args, audit: &'a mut Audit) -> Self {
        Self {
            args,
            audit,
            is_open: false,
            sources: 0,
            runs: Vec::new(),
            errors: HashSet::new(),
            has_left_out: false,
        }
    }

    pub fn read_all(mut self) -> Result<()> {
        let logs = &self.args.logs;
        for file in logs.files.iter().map(String::as_str).chain(logs.files.is_empty().then_some("-")) {
            let name = if file == "-" { "the input" } else { file };
            match self.read(file, name).with_context(|| format!("cannot read {name}")) {
                Err(error) if stage::is_closed_pipe(&error) => return Err(error),
                Err(error) => self.fail(error.into()),
                Ok(()) => {}
            }
        }
        shards::gaps(&self.runs, self.args.merge).into_iter().for_each(|error| self.fail(error));
        self.open(RunStart::now());
        if logs.exit_code.is_some() {
            self.audit.take(Event::new(0, SourceEnd { code: logs.exit_code, ..SourceEnd::default() }));
        }
        let ends = || self.runs.iter().flat_map(|run| &run.end);
        // One shard may well be empty. All of them are only if `--changed` made them so.
        let is_idle = |end: &RunEnd| {
            end.nothing_to_do && (!self.args.merge || end.split.is_none() || self.has_left_out)
        };
        let end = RunEnd {
            cancelled: false,
            commit: ends().find_map(|end| end.commit.clone()),
            sources: ends().next().and_then(|end| end.sources.clone()).filter(|_| !self.args.merge),
            ms: ends().filter_map(|end| end.ms).reduce(f64::max),
            nothing_to_do: self.runs.len() >= logs.files.len().max(1) && ends().all(is_idle),
            stopped: ends().any(|end| end.stopped),
            split: ends().next().and_then(|end| end.split.clone()).filter(|_| !self.args.merge),
        };
        self.audit.take(Event::new(0, end));
        Ok(())
    }

    fn read(&mut self, file: &str, name: &str) -> Result<()> {
        let input: Box<dyn Read + Send> =
            if file == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
        let mut input = BufReader::new(input);
        let mut first = Vec::new();
        let mut opening = (&mut input).take(LONGEST_FIRST_LINE);
        let mut blank = 0;
        while opening.read_until(b'\n', &mut first)? > 0 && first[blank..].trim_ascii().is_empty() {
            blank = first.len();
        }
        let format = self.args.logs.from.as_deref().unwrap_or("auto");
        let are_events = self.args.merge || format.eq_ignore_ascii_case(EVENTS) || opens_a_run(&first);
        let input = Cursor::new(first).chain(input);
        if are_events { self.read_events(input, name) } else { self.read_log(input, file, format) }
    }

    fn read_log(&mut self, input: impl Read, file: &str, format: &str) -> Result<()> {
        self.open(RunStart::now());
        self.sources += 1;
        let from = self.sources;
        let log = (file != "-").then(|| file.into());
        self.audit.take(Event::new(
            from,
            SourceStart { log, decode: Some(format.into()), ..SourceStart::default() },
        ));
        formats::read_text(input, |text| {
            self.audit.take_text(from, text);
            self.audit.flush()
        })?;
        self.audit.take(Event::new(from, SourceEnd::default()));
        Ok(())
    }

    fn read_events(&mut self, input: impl Read + Send + 'static, name: &str) -> Result<()> {
        let mut reader = Reader::new(input, Encoding::JsonLines);
        let (mut offset, runs_before) = (self.sources, self.runs.len());
        while let Some(events) = reader.events()? {
            for mut event in events {
                let has_begun = self.runs.len() > runs_before;
                match &mut event.body {
                    Body::RunStart(start) => {
                        offset = self.sources;
                        self.runs.push(InputRun { file: name.into(), start: start.clone(), end: None });
                        self.open(start.clone());
                    }
                    _ if !has_begun => anyhow::bail!("it does not open with run-start"),
                    Body::RunEnd(end) => {
                        self.runs.last_mut().into_iter().for_each(|run| run.end = Some(end.clone()))
                    }
                    Body::SuiteError(error) if self.args.merge && !self.is_new(error) => {}
                    body => {
                        self.has_left_out |= matches!(body, Body::LeftOut(_));
                        if let Body::SourceStart(start) = body {
                            start.decode = start.decode.take().map(|own| self.forced_format().unwrap_or(own));
                        }
                        event.source =
                            if event.source == 0 { 0 } else { event.source.saturating_add(offset) };
                        self.sources = self.sources.max(event.source);
                        self.audit.take(event);
                    }
                }
            }
            self.audit.flush()?;
        }
        anyhow::ensure!(self.runs.len() > runs_before, "it holds no events");
        Ok(())
    }

    fn is_new(&mut self, error: &SuiteError) -> bool {
        self.errors.insert((error.ns.clone(), error.var.clone(), error.message.clone()))
    }

    fn forced_format(&self) -> Option<String> {
        self.args.logs.from.clone().filter(|format| !format.eq_ignore_ascii_case(EVENTS))
    }

    /// The first input's `run-start` opens the run.
    fn open(&mut self, mut start: RunStart) {
        if std::mem::replace(&mut self.is_open, true) {
            return;
        }
        start.flaky_fails |= self.args.logs.flaky == Flaky::Fail;
        if self.args.merge {
            // The shards ran elsewhere, in their own copies of this project.
            let root = host::args::here().ok().map(|here| here.project);
            start = RunStart { root, shard: None, plan: None, session: self.args.session.clone(), ..start };
            // A retest must not run a command that came in a file.
            start.command.clear();
        }
        self.audit.take(Event::new(0, start));
    }

    fn fail(&mut self, error: SuiteError) {
        self.open(RunStart::now());
        self.audit.take(Event::new(0, error));
    }
}

/// Only the first line counts: further down, events could be something that a test printed.
fn opens_a_run(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let line = line.trim_start_matches('\u{feff}').trim();
    line.starts_with('{') && line.contains("\"event\"") && line.contains("\"run-start\"")
}
