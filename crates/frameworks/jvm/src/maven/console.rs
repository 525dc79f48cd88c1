//! Follows Maven's console: which classes run, when reports are due, and what else goes wrong.

use super::build::Build;
use super::errors;
use super::extension::{self, Notice};
use super::results::{Progress, Results};
use super::usage::Recording;
use crate::names::{WHOLE_CLASS, class_of, simple};
use crate::tool;
use anyhow::Result;
use engine::{Crash, Decoder, Message};
use protocol::{NsEnd, NsStart, Problem, SuiteError, TestStart};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub struct Console<'a> {
    build: &'a Build<'a>,
    results: Results<'a>,
    /// Shared with the probe.
    folder: TempDir,
    recording: Option<Recording>,
    state: State,
}

#[derive(Default)]
struct State {
    has_extension: bool,
    /// How many executions of Surefire are under way, and which classes.
    executions: usize,
    classes: Vec<String>,
    /// The extension has just run Surefire, and Maven's own call of it is about to say that it skips.
    expects_skip: bool,
    /// Surefire's `skipAfterFailureCount`.
    most_failures: Option<usize>,
    is_testng: bool,
    has_counted_tests: bool,
    has_skipped_modules: bool,
    /// Maven has said how the build ended.
    has_ended: bool,
    crash: Option<Crash>,
    compile_error: Option<SuiteError>,
    /// Without the extension, the console tells that Surefire failed.
    surefire_failure: Option<String>,
    /// The error lines before any test, until some error has been reported.
    early_errors: String,
    has_reported_error: bool,
}

impl<'a> Console<'a> {
    pub fn new(build: &'a Build<'a>, folder: TempDir) -> Result<Self> {
        let job = build.job;
        let recording = job.records.then(|| Recording::start(&job.suite.root, folder.path())).transpose()?;
        Ok(Self { build, results: Results::watch(build)?, folder, recording, state: State::default() })
    }

    /// A listener creates this file. Without one, a class is the smallest thing that is seen to start.
    fn listener_mark(&self) -> PathBuf {
        self.folder.path().join("listening")
    }

    fn take_notice(&mut self, notice: Notice, out: &mut Vec<Message>) {
        let state = &mut self.state;
        state.has_extension = true;
        match notice {
            Notice::Modules(modules) => self.build.learn(modules),
            Notice::Started { reports, most_failures, is_testng } => {
                state.is_testng = is_testng;
                state.executions += 1;
                state.most_failures =
                    most_failures.filter(|&count| count > 0).into_iter().chain(state.most_failures).min();
                self.results.add_folder(&reports);
            }
            Notice::Ended { reports, failure } => {
                (state.executions, state.expects_skip) = (state.executions.saturating_sub(1), true);
                self.results.read(Progress::ExecutionOver, out);
                if let Some(message) = failure {
                    self.surefire_failed(&message, &reports, out);
                }
                if self.state.executions == 0 {
                    _ = std::fs::remove_file(self.listener_mark());
                }
            }
        }
    }

    /// Surefire's failure needs reporting unless failed tests in `reports` account for it.
    fn surefire_failed(&mut self, message: &str, reports: &Path, out: &mut Vec<Message>) {
        self.state.has_reported_error = true;
        if let Some(crash) = errors::crash(message) {
            self.state.crash.get_or_insert(crash);
        } else if let Some(line) = message.lines().find(|line| line.contains("failOnFlakeCount")) {
            out.push(tool::failed_check("(flakes)", line));
        } else if !self.results.has_stopped()
            && !self.results.failures.iter().any(|file| file.starts_with(reports))
        {
            out.push(SuiteError::new(Problem::Other, message.trim()).into());
        }
    }

    fn class_started(&mut self, class: &str, out: &mut Vec<Message>) {
        out.push(NsStart { ns: class.into() }.into());
        // TestNG loads its listener only after this line, and may report all classes as one.
        if !self.state.is_testng && class != "TestSuite" && !self.listener_mark().exists() {
            out.push(TestStart { ns: class.into(), var: WHOLE_CLASS.into(), paused: false }.into());
            self.state.classes.push(class.into());
        }
    }

    /// After `Tests run: `: `2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in shop.CartTest`
    fn summary(&mut self, text: &str, out: &mut Vec<Message>) {
        self.state.has_counted_tests |= !text.starts_with("0,");
        let Some((_, time)) = text.split_once("Time elapsed: ") else {
            return self.results.read(Progress::ExecutionOver, out);
        };
        let must_stop = self.build.job.fail_fast && !text.contains("Failures: 0, Errors: 0");
        self.results.read(if must_stop { Progress::ExecutionOver } else { Progress::Running }, out);
        // Old versions do not name the class.
        let named = time.split_once("- in ").map(|(_, class)| class_of(class.trim()).to_owned());
        let Some(ns) = named.or(self.state.classes.last().cloned()) else { return };
        out.extend(self.state.classes.extract_if(.., |class| *class == ns).map(class_finished));
        let seconds = time.split(' ').next().and_then(|number| number.replace(',', "").parse::<f64>().ok());
        out.extend(is_class(&ns).then(|| NsEnd { ns, ms: seconds.map(|seconds| seconds * 1000.0) }.into()));
    }

    fn error(&mut self, line: &str, text: &str, out: &mut Vec<Message>) {
        let state = &mut self.state;
        if !state.has_counted_tests && state.classes.is_empty() && state.executions == 0 {
            state.early_errors.extend([line, "\n"]);
            // The cause is on the lines that follow, which are reported together at the end.
            if text.trim_end().ends_with(':') && state.compile_error.is_none() {
                return;
            }
        }
        if let Some(error) = errors::compile_error(text) {
            state.compile_error.get_or_insert(error);
        } else if let Some(crash) = errors::crash(text).filter(|_| !state.has_extension) {
            state.crash.get_or_insert(crash);
        } else if text.starts_with("Failed to execute goal") {
            state.has_reported_error = true;
            if text.contains(":maven-surefire-plugin:") && !state.has_extension {
                state.surefire_failure = Some(text.into());
            } else if text.contains("Coverage checks have not been met") {
                out.push(tool::failed_check("(coverage)", text));
            } else {
                let compile_error =
                    state.compile_error.take().filter(|_| text.contains("Compilation failure"));
                out.push(compile_error.unwrap_or_else(|| SuiteError::new(Problem::Load, text)).into());
            }
        }
    }

    /// Whether tests were left out because of a failure. Surefire calls those skipped.
    fn has_left_out_tests(&self) -> bool {
        let (state, failures) = (&self.state, self.results.failures.len());
        match state.has_extension {
            true => state.most_failures.is_some_and(|most| failures >= most),
            false => failures > 0 && (state.has_skipped_modules || self.results.has_skips),
        }
    }
}

impl Decoder for Console<'_> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        if let Some((before, notice)) = extension::notice(line) {
            self.take_notice(notice, out);
            return (!before.is_empty()).then_some(before.into());
        }
        // Before Surefire 2.20 its lines had no level.
        let (level, text) = errors::split_level(line);
        let running = text.strip_prefix("Running ").map(class_of).filter(|name| is_class(name));
        match level {
            "INFO" if text == "Tests are skipped." && std::mem::take(&mut self.state.expects_skip) => {
                return None;
            }
            _ if self.results.has_stopped() => {}
            "INFO" if text.starts_with("BUILD ") => self.state.has_ended = true,
            "INFO" if text.ends_with(". SKIPPED") => self.state.has_skipped_modules = true,
            _ if let Some(class) =
                running.filter(|class| level == "INFO" || level.is_empty() && class.contains("Test")) =>
            {
                self.class_started(class, out);
            }
            _ if let Some(summary) = text.strip_prefix("Tests run: ") => self.summary(summary, out),
            "ERROR" => self.error(line, text, out),
            _ => {}
        }
        Some(line.into())
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        self.results.read(Progress::Over, out);
        out.extend(self.recording.iter().flat_map(|recording| recording.finish(self.folder.path())));
        if let Some(message) = self.state.surefire_failure.take().filter(|_| self.state.crash.is_none()) {
            self.surefire_failed(&message, "".as_ref(), out);
        }
        let (stopped, state) = (self.has_left_out_tests(), std::mem::take(&mut self.state));
        if let Some(crash) = state.crash {
            out.push(if stopped { crash.error.into() } else { Message::Crashed(crash) });
        } else if state.has_ended {
            // If a class still seems to be running, a test must have printed its `Running` line.
            out.extend(state.classes.into_iter().map(class_finished));
        }
        if state.has_ended && state.has_counted_tests && self.results.is_empty() {
            let message =
                "Surefire's XML reports were not found; give their place as `reports` in verdikt.toml";
            out.push(SuiteError::new(Problem::Other, message).into());
        } else if !state.early_errors.is_empty() && self.results.is_empty() && !state.has_reported_error {
            out.push(errors::pom_error(&state.early_errors).into());
        }
        out.push(Message::Done { resume: false, stopped });
    }
}

/// Surefire may print a display name in its place.
fn is_class(name: &str) -> bool {
    !name.contains(' ') && simple(name).starts_with(char::is_uppercase)
}

fn class_finished(ns: String) -> Message {
    Message::Finished { ns, var: WHOLE_CLASS.into() }
}
