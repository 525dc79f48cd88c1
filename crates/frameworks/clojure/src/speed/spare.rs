//! The user's spare JVMs: a folder for each, with its [`keeper`](super::keeper)'s socket and its pipes.

use super::super::jvm::Jvm;
use super::super::stamp::digest;
use super::recipe::Recipe;
use super::{keeper, tender};
use crate::engine::{Channel, Process};
use anyhow::{Context, Result};
use host::os::{self, Socket};
use protocol::{SourceEnd, Stream};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// Of all the user's projects together.
const MOST_SPARES: usize = 4;
/// How long a keeper or a tender has to do its part.
const PATIENCE: Duration = Duration::from_secs(2);

pub const SOCKET: &str = "keeper";
pub const OUTPUTS: [(Stream, &str); 2] = [(Stream::Stdout, "stdout"), (Stream::Stderr, "stderr")];
const LABEL: &str = "label.json";

/// All that a spare has consumed.
#[derive(PartialEq, Serialize, Deserialize)]
struct Label {
    root: PathBuf,
    /// A digest of the JVM and its surroundings.
    start: String,
    /// A digest of the build that it uses, if any.
    build: Option<String>,
    is_quick: bool,
    preload: Vec<String>,
}

impl Label {
    fn new(jvm: &Jvm, recipe: &Recipe) -> Self {
        // A JVM follows the links in its classpath once, as it starts.
        let folders: Vec<_> = jvm.classpath.iter().map(|entry| entry.canonicalize().ok()).collect();
        let inode = fs::metadata(&jvm.root).ok().map(|found| os::file_stamp(&found)[0]);
        Self {
            root: jvm.root.clone(),
            start: digest((
                jvm.identity(),
                &jvm.environment,
                folders,
                inode,
                jvm.user_file(),
                os::inherited_settings(),
            )),
            build: recipe.build.map(|build| digest((&build.folder, build.is_ordered))),
            is_quick: recipe.is_quick,
            preload: recipe.preload.clone(),
        }
    }

    /// Whether this spare has done nothing that the wanted one would not have.
    fn suits(&self, wanted: &Self) -> bool {
        self.start == wanted.start
            && (self.build.is_none() || self.build == wanted.build)
            && (!self.is_quick || wanted.is_quick)
            && wanted.preload.starts_with(&self.preload)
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

fn promises() -> Result<File> {
    Ok(File::create(os::runtime_dir()?.join("promises.lock"))?)
}

/// While this is held, a spare is about to start, and a run waits for it.
pub fn promise() -> Result<File> {
    let file = promises()?;
    file.lock_shared()?;
    Ok(file)
}

fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The oldest first.
fn all() -> Result<Vec<(PathBuf, Label)>> {
    let labelled = |folder: PathBuf| {
        let label = serde_json::from_slice(&fs::read(folder.join(LABEL)).ok()?).ok()?;
        Some((folder, label))
    };
    let mut spares: Vec<(PathBuf, Label)> =
        fs::read_dir(home()?)?.flatten().filter_map(|entry| labelled(entry.path())).collect();
    spares.sort_by_key(|(folder, _)| {
        fs::metadata(folder.join(LABEL)).and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
    });
    Ok(spares)
}

/// Takes the spare that has done the most of what this run would do first.
pub fn claim(jvm: &Jvm, recipe: &Recipe) -> Option<Process> {
    wait_until(|| promises().is_ok_and(|file| file.try_lock().is_ok()));
    let (wanted, _lock) = (Label::new(jvm, recipe), lock().ok()?);
    let mut spares = all().ok()?;
    spares.retain(|(_, label)| label.suits(&wanted));
    spares.sort_by_key(|(_, label)| (label.preload.len(), label.build.is_some(), label.is_quick));
    spares.iter().rev().find_map(|(folder, _)| take(folder).ok())
}

/// The keeper kills the JVM as soon as the connection closes.
fn connect(folder: &Path) -> Result<(u32, BufReader<Socket>)> {
    fs::remove_file(folder.join(LABEL))?;
    let socket = Socket::connect(folder.join(SOCKET)).inspect_err(|_| _ = fs::remove_dir_all(folder))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let (mut keeper, mut line) = (BufReader::new(socket), String::new());
    keeper.read_line(&mut line)?;
    Ok((line.trim().parse().context("the spare has gone")?, keeper))
}

fn take(folder: &Path) -> Result<Process> {
    let open = |(stream, name): (Stream, &str)| Ok((stream, os::open_fifo_to_read(&folder.join(name))?));
    let outputs = OUTPUTS.into_iter().map(open).collect::<Result<_>>()?;
    let channel = Channel::open_in(folder)?;
    let (group, keeper) = connect(folder)?;
    keeper.get_ref().set_read_timeout(None)?;
    Process::adopt(group, outputs, Some(channel), move || {
        let said = keeper.lines().next().and_then(|line| serde_json::from_str(&line.ok()?).ok());
        said.unwrap_or(SourceEnd { code: Some(-1), ..SourceEnd::default() })
    })
}

fn end(folder: &Path) {
    if let Ok((_, keeper)) = connect(folder) {
        _ = keeper.get_ref().shutdown(std::net::Shutdown::Write);
        _ = keeper.lines().next();
    }
}

/// Sees to it that these are the spares of the JVM's suite.
pub fn provide(jvm: &Jvm, recipes: &[Recipe]) -> Result<()> {
    let _lock = lock()?;
    let labels: Vec<Label> = recipes.iter().map(|recipe| Label::new(jvm, recipe)).collect();
    let is_kept =
        |(folder, _): &(PathBuf, Label)| File::open(folder).is_ok_and(|held| held.try_lock().is_err());
    let (mut ours, others): (Vec<_>, Vec<_>) =
        all()?.into_iter().partition(|(_, label)| label.root == jvm.root);
    let stale = ours.extract_if(.., |spare| !labels.contains(&spare.1) || !is_kept(spare));
    let surplus = (others.len() + labels.len()).saturating_sub(MOST_SPARES);
    stale.chain(others.into_iter().take(surplus)).for_each(|(folder, _)| end(&folder));
    for (recipe, label) in recipes.iter().zip(labels) {
        if ours.iter().any(|(_, known)| *known == label) {
            continue;
        }
        let mut command = recipe.command(jvm);
        command.arg("spare").args(&recipe.preload);
        let draft = tempfile::Builder::new().prefix("").tempdir_in(home()?)?;
        let order = keeper::Order::new(draft.path(), &jvm.root, &command);
        tender::detach(keeper::ROLE, jvm, &order, std::process::Stdio::null())?;
        wait_until(|| draft.path().join(SOCKET).exists());
        fs::write(draft.keep().join(LABEL), serde_json::to_vec(&label)?)?;
    }
    Ok(())
}

/// A tender's sign that it is at work, by which `verdikt stop` finds it.
pub struct Presence {
    _locked: tempfile::NamedTempFile,
}

impl Presence {
    const PREFIX: &str = "tender-";

    pub fn announce() -> Result<Self> {
        let name = format!("{}{}.", Self::PREFIX, std::process::id());
        let file = tempfile::Builder::new().prefix(&name).tempfile_in(home()?)?;
        file.as_file().lock()?;
        Ok(Self { _locked: file })
    }
}

/// Ends the tenders, which would start more, and then every spare.
pub fn stop_all() -> Result<()> {
    let _lock = lock()?;
    for entry in fs::read_dir(home()?)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(pid) =
            name.strip_prefix(Presence::PREFIX).and_then(|rest| rest.split('.').next()?.parse().ok())
        else {
            continue;
        };
        // Only while its lock is held is the number known to be the tender's.
        if File::open(entry.path()).is_ok_and(|file| file.try_lock().is_err()) {
            os::kill_group(pid);
        }
        _ = fs::remove_file(entry.path());
    }
    all()?.iter().for_each(|(folder, _)| end(folder));
    Ok(())
}
