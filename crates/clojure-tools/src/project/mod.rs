//! A project's classpath and settings, as its own build tool gives them.

mod deps;
mod lein;

use crate::java::{environment, find_java};
use crate::syntax::{Form, Reader};
use anyhow::{Context, Result, bail, ensure};
use engine::stamp::{Input, Inputs, Memo, stamp};
use engine::{Job, Reply};
use engine::{Suite, text_of};
use protocol::clip::one_line;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

/// Marks a Polylith workspace, whose development project has these aliases.
pub const WORKSPACE_FILE: &str = "workspace.edn";
pub const WORKSPACE_ALIASES: &[&str] = &["dev", "test", "+default"];

/// Build tools look for new snapshots this often.
const SNAPSHOT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// How the lines begin that say nothing of why a build tool failed. We set that `CLASSPATH`.
const PROGRESS_LINES: &[&str] = &[
    "Downloading: ",
    "Retrieving ",
    "Refreshing ",
    "\tat ",
    "\t... ",
    "WARNING: You have $CLASSPATH",
    "It is strongly",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Project {
    /// Set if the project names its own.
    pub java: Option<String>,
    pub options: Vec<String>,
    /// Absolute.
    pub classpath: Vec<PathBuf>,
    /// Where the project's own runner looks for tests. Empty if it has none that we know.
    pub test_paths: Vec<PathBuf>,
    /// Forms to evaluate before any test is loaded.
    pub prelude: String,
    /// A function of a test's metadata: whether it runs without being asked for.
    pub selector: Option<String>,
    /// What the build tool would pass to `clojure.main`.
    pub main_options: Vec<String>,
    /// Those of deps.edn that are in use.
    pub aliases: Vec<String>,
    /// What `clojure -X` would call, and the words in each collection among its arguments.
    pub exec_fn: Option<String>,
    pub exec_args: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Tool {
    Deps,
    Lein,
}

#[derive(Serialize, Deserialize)]
struct Resolved {
    project: Project,
    inputs: Inputs,
    expires: Option<SystemTime>,
}

impl Tool {
    /// A project with both files keeps its tests with the one that has an alias for them.
    pub fn of(suite: &Suite) -> Result<Self> {
        let has = |name| suite.root.join(name).is_file();
        let prefers_deps = || deps::has_alias(suite, "test") || which::which("lein").is_err();
        match (has("deps.edn"), has("project.clj")) {
            (true, true) if prefers_deps() => Ok(Self::Deps),
            (true, false) => Ok(Self::Deps),
            (_, true) => Ok(Self::Lein),
            _ => bail!(
                "{} has no deps.edn or project.clj: give its `classpath` in verdikt.toml",
                suite.root.display()
            ),
        }
    }

    /// The aliases or profiles for tests, unless the suite's configuration names them.
    pub fn test_aliases(self, suite: &Suite) -> Vec<String> {
        let usual = || {
            let names = if suite.root.join(WORKSPACE_FILE).is_file() { WORKSPACE_ALIASES } else { &["test"] };
            let found = names.iter().filter(|name| self == Self::Deps && deps::has_alias(suite, name));
            found.map(|&name| name.into()).collect()
        };
        suite.setting("aliases").map_or_else(usual, Vec::from)
    }

    /// The first alias or profile that holds this word.
    pub fn alias_with(self, suite: &Suite, word: &str) -> Option<String> {
        let (file, key) =
            if self == Self::Deps { ("deps.edn", ":aliases") } else { ("project.clj", ":profiles") };
        let text = text_of(&suite.root.join(file));
        let aliases = Reader::new(&text, ":clj").find_map(|form| form.get(key).cloned())?;
        let holds_word = |pair: &&[Form]| {
            let mut is_found = false;
            pair[1].walk(&mut |form| is_found |= form.word() == Some(word));
            is_found
        };
        let names = aliases.items().chunks_exact(2).filter(holds_word).filter_map(|pair| pair[0].word());
        names
            .min_by_key(|name| !matches!(*name, ":test" | ":kaocha"))
            .map(|name| name.trim_start_matches(':').into())
    }

    fn name(self) -> &'static str {
        if self == Self::Deps { "clojure" } else { "lein" }
    }

    fn program(self, suite: &Suite) -> Result<PathBuf> {
        let name = self.name();
        let advice = match self {
            Self::Deps => "the Clojure CLI (https://clojure.org/guides/install_clojure)",
            Self::Lein => "Leiningen (https://leiningen.org)",
        };
        which::which_in(name, suite.variable("PATH"), &suite.root).ok().with_context(|| {
            format!("`{name}` is not on PATH: install {advice}, or give the `classpath` in verdikt.toml")
        })
    }
}

impl Project {
    /// The project with its aliases for tests.
    pub fn for_tests(job: &Job) -> Result<Self> {
        Self::for_tests_of(job, job.suite)
    }

    /// The same for another suite than the job's.
    pub fn for_tests_of(job: &Job, suite: &Suite) -> Result<Self> {
        if !suite.setting("classpath").unwrap_or_default().is_empty() {
            return Self::configured(suite);
        }
        let tool = Tool::of(suite)?;
        Self::resolve_in(job, suite, tool, &tool.test_aliases(suite))
    }

    /// Asks the tool, unless nothing has changed since it last answered.
    pub fn resolve(job: &Job, tool: Tool, aliases: &[String]) -> Result<Self> {
        Self::resolve_in(job, job.suite, tool, aliases)
    }

    fn resolve_in(job: &Job, suite: &Suite, tool: Tool, aliases: &[String]) -> Result<Self> {
        let aliases: Vec<&str> = aliases.iter().map(|name| name.trim_start_matches(':')).collect();
        let (program, environment) = (tool.program(suite)?, environment(suite));
        let memo = Memo::new("project", (&suite.root, &aliases, &program, stamp(&program), lein::TASK))?;
        let is_fresh = |known: &Resolved| {
            known.expires.is_none_or(|time| SystemTime::now() < time) && known.inputs.hold(&environment)
        };
        if let Some(known) = memo.read().filter(is_fresh) {
            return Ok(known.project);
        }
        find_java(suite, None)?;
        let command = match tool {
            Tool::Deps => deps::command(suite.command(program), &aliases, memo.0.exists()),
            Tool::Lein => lein::command(suite.command(program), &aliases)?,
        };
        let started = SystemTime::now();
        let said = ask(job, tool, command)?;
        // The definitions are the files that the project is written in.
        let (project, definitions, mut inputs) = match tool {
            Tool::Deps => deps::understand(suite, &said, &aliases)?,
            Tool::Lein => lein::understand(suite, &said)?,
        };
        let definitions =
            Inputs::now(definitions.iter().flat_map(|file| inputs_of(file, suite)).collect(), &environment);
        inputs.extend(project.classpath.iter().cloned().map(Input::Stamp));
        let has_snapshot = project.classpath.iter().any(|jar| jar.to_string_lossy().contains("SNAPSHOT"));
        let is_sure = !definitions.changed_since(started);
        let inputs = Inputs::now([definitions.into_list(), inputs].concat(), &environment);
        let resolved = Resolved { project, inputs, expires: has_snapshot.then(|| started + SNAPSHOT_LIFE) };
        if is_sure {
            memo.write(&resolved);
        }
        Ok(resolved.project)
    }

    /// From `classpath` in verdikt.toml, where `folder/*` stands for the jars in a folder.
    pub fn configured(suite: &Suite) -> Result<Self> {
        let mut classpath = Vec::new();
        for entry in suite
            .setting("classpath")
            .unwrap_or_default()
            .iter()
            .map(|entry| path_clean::clean(suite.root.join(entry)))
        {
            let is_jar = |path: &Path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("jar"));
            if let Some(folder) = entry.parent().filter(|_| entry.ends_with("*")) {
                let listing =
                    std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
                let jars: BTreeSet<_> = listing.flatten().map(|found| found.path()).collect();
                classpath.extend(jars.into_iter().filter(|path| is_jar(path)));
            } else {
                ensure!(
                    !is_jar(&entry) || entry.exists(),
                    "the `classpath` has {}, which is not there",
                    entry.display()
                );
                classpath.push(entry);
            }
        }
        Ok(Self { classpath, ..Self::default() })
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.classpath.iter().filter(|entry| entry.is_dir()).cloned().collect()
    }
}

fn ask(job: &Job, tool: Tool, command: Command) -> Result<String> {
    let Reply { stdout, stderr, end } = job.ask(job.unless_dry(command)?)?;
    if !end.succeeded() {
        let said = if stderr.trim().is_empty() { stdout } else { stderr };
        ensure!(
            !said.contains("-Sverbose (No such file"),
            "this `clojure` is only the language: install the Clojure CLI, or give the `classpath` in verdikt.toml"
        );
        let is_relevant = |line: &&str| !PROGRESS_LINES.iter().any(|start| line.starts_with(start));
        let text: String = said.split_inclusive('\n').filter(is_relevant).collect();
        let gist = one_line(&text, 400);
        job.show(&text);
        bail!("{} {}: {gist}", tool.name(), host::os::describe(&end));
    }
    Ok(stdout)
}

/// A definition can be code, so any string in it may name a file or a variable that it reads.
fn inputs_of(file: &Path, suite: &Suite) -> Vec<Input> {
    let mut inputs = vec![Input::Contents(file.into())];
    let text = if file.extension().is_some_and(|end| end == "clj") { text_of(file) } else { String::new() };
    for form in Reader::new(&text, ":clj") {
        form.walk(&mut |form| match form {
            Form::Text(name) if suite.root.join(name).is_file() => {
                inputs.push(Input::Contents(suite.root.join(name)))
            }
            Form::Text(name) if name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                inputs.push(Input::Variable((*name).into()));
            }
            _ => {}
        });
    }
    inputs
}

/// The other projects on this machine that the suite is built from, without asking any tool.
pub fn local_dependencies(suite: &Suite) -> Vec<PathBuf> {
    let configured = suite
        .setting("classpath")
        .unwrap_or_default()
        .iter()
        .map(|entry| suite.root.join(entry.trim_end_matches('*')));
    let mut places: Vec<PathBuf> = configured.map(path_clean::clean).collect();
    places.extend(lein::checkouts(suite).filter_map(|link| link.canonicalize().ok()));
    deps::add_local_roots(&suite.root, &mut places);
    places.extend([deps::user_file(suite), lein::home(suite).join("profiles.clj")]);
    places.retain(|place| !place.starts_with(&suite.root) && place.exists());
    places
}

fn home(suite: &Suite) -> PathBuf {
    suite.variable("HOME").unwrap_or_default().into()
}
