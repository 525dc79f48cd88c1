//! Has Cargo build and list test binaries. With `-vv` it prints the command for each, with the
//! environment, the runner and the flags that the project's configuration gives it.

use super::binary::Binary;
use super::invocation::Invocation;
use super::printed::Printed;
use super::target::{Built, Target};
use crate::adapters::command::{LineDecoder, by_line};
use anyhow::Result;
use protocol::clip::Capture;
use protocol::{Body, Problem, SuiteError};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Found {
    built: Built,
    binaries: Vec<Binary>,
}

struct Listing {
    base: PathBuf,
    found: Arc<Mutex<Found>>,
    complaint: Complaint,
    /// A command that has yet to reach its closing backtick, as a value may hold line breaks.
    command: Option<String>,
}

/// Those of the targets that build, each with the names of its tests.
pub fn binaries(cargo: &Invocation, targets: &[Target]) -> Result<Vec<Binary>> {
    let mut binaries = Vec::new();
    // Cargo takes `--doc` only by itself.
    for is_doc in [false, true] {
        let mut flags: Vec<_> =
            targets.iter().filter(|it| it.has_harness && it.is_doc() == is_doc).map(Target::flags).collect();
        flags.sort_unstable();
        flags.dedup();
        if flags.is_empty() {
            continue;
        }
        let mut command = cargo.test(&[flags.concat(), vec!["-vv"]].concat())?;
        command.arg("--list");
        let found = follow(cargo, command)?;
        binaries.extend(
            found
                .binaries
                .into_iter()
                .filter(|binary| targets.iter().any(|it| it.ns() == binary.target.ns())),
        );
        if !found.built.is_finished {
            break;
        }
    }
    Ok(binaries)
}

/// Builds what the user's own flags choose.
pub fn built(cargo: &Invocation) -> Result<Built> {
    Ok(follow(cargo, cargo.test(&[&cargo.targets[..], &["--no-run"]].concat())?)?.built)
}

fn follow(cargo: &Invocation, command: Command) -> Result<Found> {
    let found = Arc::<Mutex<Found>>::default();
    let listing = Listing {
        base: cargo.base.clone(),
        found: found.clone(),
        complaint: Complaint::default(),
        command: None,
    };
    cargo.job.run(by_line(command, listing))?;
    Ok(std::mem::take(&mut found.lock().unwrap()))
}

impl LineDecoder for Listing {
    fn line<'a>(&mut self, line: &'a str, _: &mut Vec<Body>) -> Option<Cow<'a, str>> {
        let Found { built, binaries } = &mut *self.found.lock().unwrap();
        if built.take(line) {
            return None;
        }
        let begun = self.command.take().map(|begun| format!("{begun}\n{line}"));
        if let Some(text) =
            begun.or_else(|| Some(line.strip_prefix("     Running `").filter(|_| built.is_finished)?.into()))
        {
            match text.strip_suffix('`').and_then(Printed::parse) {
                Some(command) => binaries.extend(Binary::listed_by(command, built, &self.base)),
                None => self.command = Some(text),
            }
        } else if let Some(name) = line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")) {
            binaries.last_mut().into_iter().for_each(|binary| binary.names.push(name.into()));
        } else if self.complaint.take(line) {
            return Some(line.into());
        }
        None
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        let unread = |text| SuiteError::new(Problem::Other, format!("cannot read Cargo's command `{text}"));
        out.extend(self.command.take().map(|text| unread(text).into()));
        if let Some(error) = self.complaint.error(&self.base) {
            self.found.lock().unwrap().built.is_finished = false;
            out.push(error.into());
        }
    }
}

/// What Cargo and the compiler print from their first error on.
#[derive(Default)]
pub struct Complaint(Option<Capture>);

impl Complaint {
    /// Returns whether the line is part of it.
    pub fn take(&mut self, line: &str) -> bool {
        if line.starts_with("error:") || line.starts_with("error[") {
            self.0.get_or_insert_default();
        }
        self.0.as_mut().map(|text| text.push(&format!("{line}\n"))).is_some()
    }

    pub fn error(&mut self, base: &Path) -> Option<SuiteError> {
        Some(build_error(&self.0.take()?.finish()?, base))
    }
}

pub fn build_error(said: &str, base: &Path) -> SuiteError {
    let mut bodies = Vec::new();
    formats::decoder("libtest").into_iter().for_each(|mut decoder| decoder.feed(said, &mut bodies));
    let mut error = match bodies.into_iter().next() {
        Some(Body::SuiteError(error)) => error,
        _ => {
            let place =
                said.lines().find_map(|line| line.trim_start().strip_prefix("--> ")).unwrap_or_default();
            let mut parts = place.rsplitn(3, ':').skip(1);
            let (line, file) =
                (parts.next().and_then(|line| line.parse().ok()), parts.next().map(String::from));
            SuiteError { file, line, ..SuiteError::new(Problem::Load, said.trim()) }
        }
    };
    error.file = error.file.map(|file| base.join(file).display().to_string());
    error
}
