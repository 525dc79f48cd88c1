//! The user's spares: a folder for each, with its label, its supervisor's socket and its pipes.

use super::label::{self, Label, Spare, Warmup};
use super::supervisor::{self, SOCKET};
use crate::process::{Channel, Process};
use anyhow::{Context, Result};
use host::os::{self, Socket};
use protocol::{SourceEnd, Stream};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// Of all the user's projects together.
const MOST_SPARES: usize = 4;
/// The longest wait for a supervisor or a preparer.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

const LABEL: &str = "label.json";
/// Starts the name of a preparer's pid file.
const PREPARER: &str = "preparer-";

/// Takes the spare that has done the most of what the command would do first.
pub fn claim(command: &Command, one_pipe: bool, wanted: &[Warmup]) -> Option<Process> {
    wait_for_pending();
    let (surroundings, _lock) = (label::surroundings(command, one_pipe), lock().ok()?);
    let ranked = |(folder, label): (PathBuf, Label)| Some((label.rank(&surroundings, wanted)?, folder));
    let mut spares: Vec<_> = all().ok()?.into_iter().filter_map(ranked).collect();
    spares.sort_by_key(|(rank, _)| *rank);
    spares.iter().rev().find_map(|(_, folder)| take(folder, one_pipe).ok())
}

/// Makes these the suite's spares. Those of other suites give way, the oldest first.
pub fn replace(suite: &str, spares: &[Spare]) -> Result<()> {
    let _lock = lock()?;
    let spares = &spares[..spares.len().min(MOST_SPARES)];
    let labels: Vec<Label> = spares.iter().map(|spare| Label::new(suite, spare)).collect();
    let (mut ours, others): (Vec<_>, Vec<_>) =
        all()?.into_iter().partition(|(_, label)| label.suite == suite);
    let stale = ours.extract_if(.., |(folder, label)| !labels.contains(label) || !is_locked(folder));
    let surplus = (others.len() + labels.len()).saturating_sub(MOST_SPARES);
    stale.chain(others.into_iter().take(surplus)).for_each(|(folder, _)| end(&folder));
    for (spare, label) in spares.iter().zip(labels) {
        if ours.iter().all(|(_, known)| *known != label) {
            let draft = tempfile::Builder::new().prefix("").tempdir_in(home()?)?;
            supervisor::start(draft.path(), spare)?;
            wait_until(|| draft.path().join(SOCKET).exists());
            fs::write(draft.keep().join(LABEL), serde_json::to_vec(&label)?)?;
        }
    }
    Ok(())
}

/// Ends the preparers, which would start more, and then every spare.
pub fn stop_all() -> Result<()> {
    wait_for_pending();
    let _lock = lock()?;
    for entry in fs::read_dir(home()?)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(pid) = name.strip_prefix(PREPARER).and_then(|rest| rest.split('.').next()?.parse().ok())
        else {
            continue;
        };
        // Once the lock is gone, the number may be another process's.
        if is_locked(&entry.path()) {
            os::kill_group(pid);
        }
        _ = fs::remove_file(entry.path());
    }
    all()?.iter().for_each(|(folder, _)| end(folder));
    Ok(())
}

/// The locked pid file by which [`stop_all`] finds this process.
pub fn register_preparer() -> Result<NamedTempFile> {
    let name = format!("{PREPARER}{}.", std::process::id());
    let file = tempfile::Builder::new().prefix(&name).tempfile_in(home()?)?;
    file.as_file().lock()?;
    Ok(file)
}

/// While this lock is held, a spare is about to start, and a run waits for it.
pub fn lock_pending() -> Result<File> {
    let file = pending()?;
    file.lock_shared()?;
    Ok(file)
}

fn pending() -> Result<File> {
    Ok(File::create(os::runtime_dir()?.join("pending.lock"))?)
}

fn wait_for_pending() {
    wait_until(|| pending().is_ok_and(|file| file.try_lock().is_ok()));
}

fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + LONGEST_WAIT;
    while !holds() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn home() -> Result<PathBuf> {
    let home = os::runtime_dir()?.join("spares");
    os::create_private_dir(&home)?;
    Ok(home)
}

/// Keeps others from claiming, starting or ending spares while it is held.
fn lock() -> Result<File> {
    let file = File::create(os::runtime_dir()?.join("spares.lock"))?;
    file.lock()?;
    Ok(file)
}

/// A supervisor locks its folder, and a preparer its pid file, for as long as it lives.
fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_err())
}

/// The unclaimed spares, the oldest first.
fn all() -> Result<Vec<(PathBuf, Label)>> {
    let labelled = |folder: PathBuf| {
        let label = serde_json::from_slice(&fs::read(folder.join(LABEL)).ok()?).ok()?;
        Some((folder, label))
    };
    let mut spares: Vec<(PathBuf, Label)> =
        fs::read_dir(home()?)?.flatten().filter_map(|entry| labelled(entry.path())).collect();
    spares
        .sort_by_key(|(folder, _)| fs::metadata(folder.join(LABEL)).and_then(|found| found.modified()).ok());
    Ok(spares)
}

/// Returns the spare's process group. Its supervisor kills that as soon as the connection closes.
fn connect(folder: &Path) -> Result<(u32, BufReader<Socket>)> {
    fs::remove_file(folder.join(LABEL))?;
    let socket = Socket::connect(folder.join(SOCKET)).inspect_err(|_| _ = fs::remove_dir_all(folder))?;
    socket.set_read_timeout(Some(LONGEST_WAIT))?;
    let (mut supervisor, mut line) = (BufReader::new(socket), String::new());
    supervisor.read_line(&mut line)?;
    Ok((line.trim().parse().context("the spare has gone")?, supervisor))
}

fn take(folder: &Path, one_pipe: bool) -> Result<Process> {
    let open = |&(stream, name): &(Stream, &str)| Ok((stream, os::open_fifo_to_read(&folder.join(name))?));
    let outputs = supervisor::outputs(one_pipe).iter().map(open).collect::<Result<_>>()?;
    let channel = Channel::open_in(folder)?;
    let (group, supervisor) = connect(folder)?;
    supervisor.get_ref().set_read_timeout(None)?;
    Process::adopt(group, outputs, Some(channel), move || {
        let said = supervisor.lines().next().and_then(|line| serde_json::from_str(&line.ok()?).ok());
        said.unwrap_or(SourceEnd { code: Some(-1), ..SourceEnd::default() })
    })
}

fn end(folder: &Path) {
    if let Ok((_, supervisor)) = connect(folder) {
        _ = supervisor.get_ref().shutdown(std::net::Shutdown::Write);
        _ = supervisor.lines().next();
    }
}
