//! Follows one `cargo test`, and hands each binary's output to a [`Harness`].

use super::harness::{Harness, Tally};
use super::invocation::Invocation;
use super::listing::Complaint;
use super::target::{Built, Target};
use crate::adapters::command::{LineDecoder, by_line, run_once};
use anyhow::Result;
use protocol::clip::Capture;
use protocol::{Body, Outcome, SuiteError, TestEnd, TestStart};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// The one test of a binary that has `harness = false` and does not print as the harness does.
pub const WHOLE_BINARY: &str = "main";

/// The binaries that did not finish.
type Unfinished = Vec<(Target, Tally)>;

struct Transcript {
    base: PathBuf,
    built: Built,
    complaint: Complaint,
    current: Option<Current>,
    unfinished: Arc<Mutex<Unfinished>>,
}

struct Current {
    target: Target,
    harness: Harness,
    tally: Arc<Mutex<Tally>>,
    /// Present while the binary counts as one test.
    whole: Option<Whole>,
}

struct Whole {
    output: Capture,
    has_failed: bool,
    started: Instant,
}

pub fn run(cargo: &Invocation, command: Command) -> Result<Unfinished> {
    let unfinished = Arc::<Mutex<Unfinished>>::default();
    let transcript = Transcript {
        base: cargo.base.clone(),
        built: Built::default(),
        complaint: Complaint::default(),
        current: None,
        unfinished: unfinished.clone(),
    };
    run_once(cargo.job, by_line(command, transcript), |_| ())?;
    Ok(std::mem::take(&mut unfinished.lock().unwrap()))
}

impl Transcript {
    /// Each target is named once, so a test that prints such a line rarely misleads.
    fn next_target(&mut self, line: &str) -> Option<Target> {
        if let Some(name) = line.strip_prefix("   Doc-tests ") {
            let at = self
                .built
                .libraries
                .iter()
                .position(|library| library.name.replace('-', "_") == name.replace('-', "_"))?;
            return Some(self.built.libraries.remove(at));
        }
        self.built.claim(line.strip_prefix("     Running ")?.strip_suffix(')')?)
    }

    fn begin(&mut self, target: Target, out: &mut Vec<Body>) -> Result<()> {
        self.end(out);
        self.complaint = Complaint::default();
        let whole = (!target.has_harness).then(|| Whole {
            output: Capture::default(),
            has_failed: false,
            started: Instant::now(),
        });
        out.extend(whole.as_ref().map(|_| time_whole(&target, false)));
        let tally = Arc::<Mutex<Tally>>::default();
        self.current = Some(Current {
            harness: Harness::new(&target, &self.base, tally.clone())?,
            target,
            tally,
            whole,
        });
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<Body>) {
        let Some(Current { target, mut harness, tally, whole }) = self.current.take() else { return };
        if let Some(whole) = whole {
            return out.push(whole.result(&target, &self.base).into());
        }
        harness.finish(out);
        let tally = std::mem::take(&mut *tally.lock().unwrap());
        if tally.trouble.is_some() {
            self.unfinished.lock().unwrap().push((target, tally));
        }
    }
}

impl LineDecoder for Transcript {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<Cow<'a, str>> {
        if self.built.take(line) {
            return None;
        }
        if let Some(target) = self.next_target(line) {
            if let Err(error) = self.begin(target, out) {
                out.push(SuiteError::from(error).into());
            }
        } else if let Some(Current { target, harness, whole, .. }) = &mut self.current {
            if let Some(whole) = whole.as_mut().filter(|whole| !whole.has_failed) {
                whole.has_failed = line.starts_with("error: test failed, to rerun pass");
                whole.output.push(&if whole.has_failed { String::new() } else { format!("{line}\n") });
            }
            if whole.is_none() || line.starts_with("running ") {
                harness.line(line, out);
                out.extend(whole.take_if(|_| harness.has_begun).map(|_| time_whole(target, true)));
            }
        } else {
            self.complaint.take(line);
        }
        Some(line.into())
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        self.end(out);
        out.extend(self.complaint.error(&self.base).map(Body::from));
    }
}

impl Whole {
    fn result(self, target: &Target, base: &Path) -> TestEnd {
        let output = self.output.finish();
        let mut test = TestEnd::new(
            target.ns(),
            WHOLE_BINARY,
            if self.has_failed { Outcome::Failed } else { Outcome::Passed },
        );
        if self.has_failed {
            let mut failure = formats::failure::rust_output(output.as_deref().unwrap_or_default());
            failure.file = failure.file.map(|file| base.join(file).display().to_string());
            test.assertions.push(failure);
        }
        let ms = Some(self.started.elapsed().as_millis() as f64);
        TestEnd { output, ms, file: Some(target.source.display().to_string()), ..test }
    }
}

fn time_whole(target: &Target, paused: bool) -> Body {
    TestStart { ns: target.ns(), var: WHOLE_BINARY.into(), paused }.into()
}
