//! The user's spares: a folder for each, with its label, its supervisor's socket and its pipes.

use super::label::{self, Label, Spare, Warmup};
use super::notes::{Notes, explanation};
use super::supervisor::{self, SOCKET};
use crate::process::{Channel, Process, Target};
use anyhow::{Context, Result};
use host::os::{self, Socket};
use protocol::{Explanation, SourceEnd, Stream};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use tempfile::NamedTempFile;

/// The longest wait for a supervisor or a preparer.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

const LABEL: &str = "label.json";
/// Starts the name of a preparer's pid file.
const PREPARER: &str = "preparer-";

/// Takes the spare that has done the most of what the command would do first. The `account` is told where
/// that one is, and what is wrong with those of the same folder that were passed over.
pub fn claim(
    command: &Command,
    one_pipe: bool,
    wanted: &[Warmup],
    account: &mut Vec<Explanation>,
) -> Option<Process> {
    wait_for_pending();
    let (surroundings, cwd) = (label::surroundings(command, one_pipe), label::folder(command));
    let (_lock, mut candidates) = (lock().ok()?, Vec::new());
    for (folder, label) in all().into_iter().flatten().filter(|(_, label)| label.cwd == cwd) {
        let rank = label.rank(&surroundings, wanted).map_err(|why| explanation(format!("not used: {why}")));
        match rank.and_then(|rank| Ok((rank, Notes::read(&folder, cwd)?))) {
            Ok(((steps, place), notes)) => candidates.push(((notes.count(), steps, place), notes, folder)),
            Err(why) => account.push(why),
        }
    }
    candidates.sort_by_key(|(rank, ..)| std::cmp::Reverse(*rank));
    let process = candidates.into_iter().find_map(|(_, notes, folder)| {
        notes.check().map_err(|why| account.push(why)).ok()?;
        take(&folder, one_pipe).ok().inspect(|_| account.push(notes.position()))
    });
    if account.is_empty() {
        account.push(explanation("none was waiting"));
    }
    account.dedup();
    process
}

/// Makes these the suite's spares. Where memory is short, the last in the list give way first.
pub fn replace(suite: &str, spares: &[Spare]) -> Result<()> {
    let _lock = lock()?;
    let labels: Vec<Label> = spares.iter().map(|spare| Label::new(suite, spare)).collect();
    let mut ours = all()?;
    ours.retain(|(_, label)| label.suite == suite);
    let holds = |folder: &Path, cwd: &Path| Notes::read(folder, cwd).and_then(|notes| notes.check()).is_ok();
    let is_stale = |(folder, label): &mut (PathBuf, Label)| {
        !labels.contains(label) || !is_locked(folder) || !holds(folder, &label.cwd)
    };
    ours.extract_if(.., is_stale).for_each(|(folder, _)| end(&folder));
    for (spare, label) in spares.iter().zip(labels).rev() {
        if ours.iter().all(|(_, known)| *known != label) {
            let draft = tempfile::Builder::new().prefix("").tempdir_in(home()?)?;
            supervisor::start(draft.path(), spare)?;
            host::wait_until(LONGEST_WAIT, || draft.path().join(SOCKET).exists());
            fs::write(draft.keep().join(LABEL), serde_json::to_vec(&label)?)?;
        }
    }
    Ok(())
}

/// Ends the preparers, which would start more, and then every spare.
pub fn stop_all() -> Result<()> {
    wait_for_pending();
    let _lock = lock()?;
    for (pid, file) in preparers()? {
        // Once the lock is gone, the number may be another process's.
        if is_locked(&file) {
            os::kill_group(pid);
        }
        _ = fs::remove_file(file);
    }
    all()?.iter().for_each(|(folder, _)| end(folder));
    Ok(())
}

/// Returns when the caches that earlier runs began to fill are complete.
pub fn await_preparers() -> Result<()> {
    pending()?.lock()?;
    for (_, file) in preparers()? {
        _ = File::open(file).and_then(|file| file.lock_shared());
    }
    Ok(())
}

fn preparers() -> Result<Vec<(u32, PathBuf)>> {
    let with_pid = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.strip_prefix(PREPARER)?.split('.').next()?.parse().ok()?;
        Some((pid, entry.path()))
    };
    Ok(fs::read_dir(home()?)?.flatten().filter_map(with_pid).collect())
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
    host::wait_until(LONGEST_WAIT, || pending().is_ok_and(|file| file.try_lock().is_ok()));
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
pub fn all() -> Result<Vec<(PathBuf, Label)>> {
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
    Process::adopt(Target::Group(group), outputs, Some(channel), move || {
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
