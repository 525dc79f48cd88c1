//! What a test binary uses, for `--changed`: itself, the files that it opens, and anything if it starts a program.
//!
//! Only source files are told apart in this way. Any other counts for every binary, so it does no harm that the
//! probe misses what is only looked for, or read by C code.

use crate::binary::Binary;
use crate::invocation::Invocation;
use anyhow::{Result, ensure};
use engine::stamp::{Memo, write_whole};
use engine::{Decoder, Job, Message, Used, install_probe, text_of};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::NamedTempFile;

/// The probe needs the GNU C library's loader.
pub const IS_OBSERVABLE: bool = cfg!(target_os = "linux");

const PROBE: &[(&str, &str)] = engine::probe_files!("usage.rs");

/// Builds the binaries and lists their paths. Another compiler makes others, and leaves the old ones as they are.
pub fn build(job: &Job) -> Result<()> {
    let cargo = Invocation::new(job);
    let reply = job.ask(cargo.test(&[&cargo.targets[..], &["--no-run"]].concat()))?;
    ensure!(reply.end.succeeded(), "the build failed");
    let messages =
        reply.stdout.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let paths: BTreeSet<String> =
        messages.filter_map(|message| Some(format!("{}\n", message["executable"].as_str()?))).collect();
    let (list, text) = (list_of_binaries(job)?, String::from_iter(paths));
    if text_of(&list) == text { Ok(()) } else { write_whole(&list, text) }
}

fn list_of_binaries(job: &Job) -> Result<PathBuf> {
    Ok(Memo::new("binaries", (&job.suite.root, job.suite.id.ordinal))?.0.with_extension("txt"))
}

/// The compiled probe.
pub fn library(job: &Job) -> Result<PathBuf> {
    let folder = install_probe(PROBE)?;
    let library = folder.join(format!("usage-{}.so", std::env::consts::ARCH));
    // The loader splits its list at these.
    ensure!(!library.to_string_lossy().contains([' ', ':']), "it cannot be preloaded");
    ensure!(job.suite.variable("LD_PRELOAD").is_none(), "something else is preloaded");
    if !library.exists() {
        let draft = tempfile::tempdir_in(&folder)?;
        let mut rustc = job.suite.command("rustc");
        rustc.args(["--edition=2021", "--crate-type=cdylib", "-Cpanic=abort", "-O", "-o"]);
        rustc.arg(draft.path().join("usage.so")).arg(folder.join("usage.rs"));
        ensure!(job.ask(rustc)?.end.succeeded(), "it does not compile");
        std::fs::rename(draft.path().join("usage.so"), &library)?;
    }
    Ok(library)
}

/// Follows a binary as `inner` does, and then tells what it has used.
pub struct Recorder<D> {
    inner: D,
    log: Option<Log>,
}

pub struct Log {
    file: NamedTempFile,
    ns: String,
    /// The binary's working folder.
    folder: PathBuf,
    /// The binary, and the list that names it.
    built: [PathBuf; 2],
}

impl Log {
    /// Has the command write one, unless it starts rustdoc or a target runner.
    pub fn of(binary: &Binary, command: &mut Command, library: &Path, job: &Job) -> Option<Self> {
        let (list, program) = (list_of_binaries(job).ok()?, PathBuf::from(command.get_program()));
        text_of(&list).lines().find(|line| program == Path::new(line))?;
        command.get_envs().all(|(name, _)| name != "LD_PRELOAD").then_some(())?;
        let file = NamedTempFile::new().ok()?;
        command.env("LD_PRELOAD", library).env("VERDIKT_USAGE", file.path());
        Some(Self {
            file,
            ns: binary.target.ns(),
            folder: binary.target.folder.clone(),
            built: [program, list],
        })
    }

    /// It is empty if the probe was not loaded, as in a static binary.
    fn into_used(self) -> Used {
        let text = String::from_utf8_lossy(&std::fs::read(&self.file).unwrap_or_default()).into_owned();
        let mut entries: BTreeSet<&str> = text.split('\0').filter(|entry| !entry.is_empty()).collect();
        let everything = entries.is_empty() || entries.remove("*");
        let files = entries.iter().map(|entry| self.folder.join(entry)).chain(self.built).collect();
        Used { ns: Some(self.ns), files, everything, all_but_sources: true, ..Used::default() }
    }
}

impl<D> Recorder<D> {
    pub fn new(inner: D, log: Option<Log>) -> Self {
        Self { inner, log }
    }
}

impl<D: Decoder> Decoder for Recorder<D> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        self.inner.line(line, out)
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        out.extend(self.log.take().map(|log| Message::Used(log.into_used().into())));
        self.inner.finish(out);
    }
}
