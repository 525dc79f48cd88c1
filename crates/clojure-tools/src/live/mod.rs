//! Tests in the user's live REPL.
//!
//! A probe is evaluated there once, and stays. It has no pipe to us, so each [`Run`] calls it over the
//! connection, and relays what it has to say.

mod file;
mod loading;
mod run;

pub use file::File;
pub use loading::Loading;
pub use repl::{Answer, Dialect, code};
pub use run::{Probe, Run};

use anyhow::{Context, Result, ensure};
use engine::{Job, Launch};
use repl::{Address, Client, Host, Patience};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Where servers leave their port.
const PORT_FILES: [&str; 2] = [".nrepl-port", ".shadow-cljs/nrepl.port"];

pub struct Repl {
    pub address: Address,
    pub dialect: Dialect,
    host: Host,
    client: Arc<Mutex<Client>>,
}

impl Repl {
    /// Connects to the REPL that the run asks for, and to a `build` of shadow-cljs there. `folders` are
    /// the roots of the suite's sources.
    pub fn open(job: &Job, build: Option<&str>, folders: &[PathBuf]) -> Result<Self> {
        let (asked, is_stopped) = (job.repl().context("no REPL was asked for")?, || job.is_stopped());
        let patience = Patience::brief(&is_stopped);
        let mut client = match &asked.address {
            Some(text) => Client::connect(Address::parse(text, job.cwd)?)?,
            None => connect_by_file(job, build.is_some())?,
        };
        client.session.clone_from(&asked.session);
        if let Some(build) = build {
            select_build(&mut client, build, patience)
                .with_context(|| format!("cannot enter the shadow-cljs build {build}"))?;
        }
        let (dialect, host) = client.greet(patience)?;
        let address = client.address.clone();
        let resolved = |path: &PathBuf| path.canonicalize().ok();
        let ours: Vec<PathBuf> =
            folders.iter().filter(|one| one.starts_with(&job.suite.root)).filter_map(resolved).collect();
        ensure!(
            resolved(&host.cwd) == resolved(&job.suite.root)
                || host.classpath.iter().filter_map(resolved).any(|entry| ours.contains(&entry)),
            "the REPL at {address} belongs to another project: it runs in {}, and has no sources from {}",
            host.cwd.display(),
            job.suite.root.display()
        );
        Ok(Self { address, dialect, host, client: Arc::new(Mutex::new(client)) })
    }

    /// Has `relay` take the place of a process.
    pub fn launch<'a>(
        &self,
        probe: impl Probe + Send + 'static,
        relay: impl FnOnce(&mut Run) -> Result<()> + Send + 'static,
    ) -> Launch<'a> {
        let (client, started) = (self.client.clone(), self.host.started);
        Launch::in_repl(&self.address.to_string(), move |link| {
            relay(&mut Run { client: &mut client.lock().unwrap(), link, probe: &probe, started })
        })
    }
}

/// A server that was killed leaves its file behind, so each is tried.
fn connect_by_file(job: &Job, prefers_shadow: bool) -> Result<Client> {
    let mut names = PORT_FILES;
    names.rotate_left(prefers_shadow.into());
    let files = job.suite.folders().flat_map(|folder| names.map(|name| folder.join(name)));
    let mut refusal = None;
    for file in files.filter(|file| file.is_file()) {
        match Address::in_file(&file).and_then(Client::connect) {
            Ok(client) => return Ok(client),
            Err(error) => _ = refusal.get_or_insert(error.context(file.display().to_string())),
        }
    }
    let [usual, shadow] = PORT_FILES;
    let advice = format!("found no {usual} or {shadow}: start a REPL, or give --repl=PORT");
    Err(refusal.unwrap_or_else(|| anyhow::Error::msg(advice)))
}

fn select_build(client: &mut Client, build: &str, patience: Patience) -> Result<()> {
    let code = format!(
        r#"(let [id (keyword {}) api (find-ns 'shadow.cljs.devtools.api)]
             (cond (not api) "the REPL is not that of shadow-cljs"
                   (not ((ns-resolve api 'get-worker) id)) "it is not being watched"
                   :else (do ((ns-resolve api 'nrepl-select) id) "")))"#,
        code::string(build.trim_start_matches(':'))
    );
    client.clone_session(patience)?;
    let refusal = client.eval(&code, None, patience)?.text()?;
    ensure!(refusal.is_empty(), refusal);
    Ok(())
}
