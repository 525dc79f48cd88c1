//! Follows one `cargo test`, and gives each binary's output to a [`HarnessDecoder`].

use crate::build_error::BuildErrors;
use crate::harness::HarnessDecoder;
use crate::target::{Built, Target};
use engine::{Decoder, Message};
use protocol::clip::Capture;
use protocol::{Outcome, SuiteError, TestEnd, TestStart};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The one test of a binary that has `harness = false` and does not print as the harness does.
pub const WHOLE_BINARY: &str = "main";

pub struct Transcript {
    base: PathBuf,
    built: Built,
    errors: BuildErrors,
    /// Follows the binary that is running.
    current: Option<Box<dyn Decoder>>,
}

impl Transcript {
    pub fn new(base: &Path) -> Self {
        Self { base: base.into(), built: Built::default(), errors: BuildErrors::default(), current: None }
    }

    /// The target that this line of Cargo's starts. Each is taken once, so a test that prints such a
    /// line rarely misleads.
    fn next_target(&mut self, line: &str) -> Option<Target> {
        if let Some(name) = line.strip_prefix("   Doc-tests ") {
            let is_named = |library: &Target| library.name.replace('-', "_") == name.replace('-', "_");
            let at = self.built.libraries.iter().position(is_named)?;
            return Some(self.built.libraries.remove(at));
        }
        self.built.take_binary(line.strip_prefix("     Running ")?.strip_suffix(')')?)
    }

    fn finish_binary(&mut self, out: &mut Vec<Message>) {
        if let Some(mut decoder) = self.current.take() {
            decoder.finish(out);
        }
    }

    fn begin(&mut self, target: Target, out: &mut Vec<Message>) {
        self.finish_binary(out);
        self.errors = BuildErrors::default();
        match HarnessDecoder::new(&target, &self.base) {
            Ok(harness) if target.has_harness => self.current = Some(Box::new(harness)),
            Ok(harness) => {
                out.push(start_of(&target));
                let (base, output, started) = (self.base.clone(), Capture::default(), Instant::now());
                self.current = Some(Box::new(CustomHarnessDecoder {
                    target,
                    base,
                    harness,
                    output,
                    has_failed: false,
                    started,
                }));
            }
            Err(error) => out.push(SuiteError::from(error).into()),
        }
    }
}

impl Decoder for Transcript {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        if self.built.read(line) {
            return None;
        }
        if let Some(target) = self.next_target(line) {
            self.begin(target, out);
        } else if let Some(current) = &mut self.current {
            current.line(line, out);
        } else {
            self.errors.read(line);
        }
        Some(line.into())
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        self.finish_binary(out);
        out.extend(self.errors.take(&self.base).map(Message::from));
    }
}

/// Follows a binary that has `harness = false`. It is one test, unless it prints as the harness does.
struct CustomHarnessDecoder {
    target: Target,
    base: PathBuf,
    harness: HarnessDecoder,
    output: Capture,
    has_failed: bool,
    started: Instant,
}

impl Decoder for CustomHarnessDecoder {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        self.has_failed |= line.starts_with("error: test failed, to rerun pass");
        if self.harness.has_begun || line.starts_with("running ") {
            self.harness.line(line, out);
        }
        if self.harness.has_begun && line.starts_with("test ") {
            // Its tests cannot be timed one by one, so `--timeout` is the longest wait for a result.
            out.push(start_of(&self.target));
        } else if !self.has_failed {
            self.output.push(&format!("{line}\n"));
        }
        Some(line.into())
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        if self.harness.has_begun {
            let mut messages = vec![Message::Finished { ns: self.target.ns(), var: WHOLE_BINARY.into() }];
            self.harness.finish(&mut messages);
            // Its tests cannot be run one by one either, so a crash stands.
            return out.extend(messages.into_iter().map(|message| match message {
                Message::Crashed(crash) => crash.error.into(),
                other => other,
            }));
        }
        let output = std::mem::take(&mut self.output).finish();
        let mut test = TestEnd::new(self.target.ns(), WHOLE_BINARY, Outcome::Passed);
        if self.has_failed {
            let mut failure = formats::rust_failure(output.as_deref().unwrap_or_default());
            failure.file = failure.file.map(|file| self.base.join(file).display().to_string());
            (test.outcome, test.assertions) = (Outcome::Failed, vec![failure]);
        }
        let ms = Some(self.started.elapsed().as_millis() as f64);
        out.push(TestEnd { output, ms, file: Some(self.target.source.display().to_string()), ..test }.into());
    }
}

fn start_of(target: &Target) -> Message {
    TestStart { ns: target.ns(), var: WHOLE_BINARY.into(), paused: false }.into()
}
