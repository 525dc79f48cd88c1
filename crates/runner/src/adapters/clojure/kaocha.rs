//! Kaocha, with the probe as one of its plugins.

use super::jvm::{self, Jvm};
use super::namespaces::{self, Namespace};
use super::project::{Project, Tool};
use super::settings::Settings;
use super::source::{read_text, resource_name};
use super::speed::{Load, Starter};
use super::stamp::Memo;
use super::syntax::{Form, Reader};
use crate::adapter::{Adapter, Graph, Traits};
use crate::engine::{Job, Progress, Step};
use crate::suite::{Folder, Suite};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What every run of Kaocha loads.
const OWN_NAMESPACES: &[&str] = &[
    "kaocha.runner",
    "kaocha.plugin.randomize",
    "kaocha.plugin.filter",
    "kaocha.plugin.capture-output",
    "kaocha.report",
    "kaocha.type.clojure.test",
    "kaocha.type.var",
];

pub struct Kaocha;

/// How the project starts Kaocha.
enum Way {
    /// We know the JVM that it would start, and the arguments that it always gives.
    Direct(Box<Project>, Vec<String>),
    /// A program that only it understands.
    Launcher,
}

impl Adapter for Kaocha {
    fn traits(&self) -> Traits {
        Traits { name: "kaocha", extensions: &["clj", "cljc"], replaces: &["clojure"], ..Traits::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("tests.edn")
    }

    fn run(&self, job: &Job) -> Result<()> {
        let Some(way) = way(job)? else { return Ok(()) };
        let config = read_text(&job.suite.root.join("tests.edn"));
        let mut all = namespaces::anywhere(&job.suite.root);
        let suites = claim_suites(job, &config, &all)?;
        let mut unwanted = all
            .extract_if(.., |one| !job.selector.wants_namespace(&one.name, Some(&one.file)))
            .collect::<Vec<_>>();
        // Kaocha may know of tests that we cannot see, unless names or paths say otherwise.
        if all.is_empty() && !unwanted.is_empty() {
            return Ok(());
        }
        let (tests, others): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.is_default);
        let mut groups = job.deal(tests, |one| &one.name);
        groups.resize(groups.len().max(1), Vec::new());
        groups[0].extend(others);
        let arguments = arguments(job, suites);
        unwanted.extend(all.iter().cloned());
        job.in_parallel(groups.into_iter().enumerate().collect(), |(at, group)| {
            let run =
                Run { job, config: &config, arguments: &arguments, all: &unwanted, group, is_first: at == 0 };
            match &way {
                Way::Direct(project, fixed) => run.direct(project, fixed),
                Way::Launcher => job.run_to_the_end(|progress| run.launched(progress).map(Some)),
            }
        })
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        super::ClojureTest.graph(suite, files)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        super::ClojureTest.outside_inputs(suite)
    }
}

/// One series of processes.
struct Run<'a> {
    job: &'a Job<'a>,
    config: &'a str,
    arguments: &'a [String],
    all: &'a [Namespace],
    group: Vec<&'a Namespace>,
    /// Under `-j`, the first series also runs the tests that are in no namespace that we know.
    is_first: bool,
}

impl Run<'_> {
    fn settings(&self, progress: &Progress) -> Settings {
        let mine: std::collections::HashSet<_> = self.group.iter().map(|one| &one.name).collect();
        let names = self.all.iter().map(|one| &one.name);
        let skipped = names.filter(|name| !mine.contains(name) || progress.is_done_with(name));
        let only = (!self.is_first).then(|| mine.iter().map(|&name| name.clone()).collect());
        Settings { skipped: skipped.cloned().collect(), only, ..Settings::default() }
    }

    fn launched(&self, progress: &Progress) -> Result<Step> {
        let suite = self.job.suite;
        let mut command: Command = self.job.launcher()?.unwrap_or_else(|| suite.command("bin/kaocha"));
        command.args(self.arguments);
        jvm::offer_probe(&mut command, suite)?;
        let greeting = Some(self.settings(progress).line());
        Ok(Step { greeting, decode: Some("kaocha".into()), ..Step::probed(command) })
    }

    /// Which namespaces Kaocha loads, and in what order, is known from the last run like this one.
    fn direct(&self, project: &Project, fixed: &[String]) -> Result<()> {
        let jvm = Jvm::new(self.job.suite, project)?;
        let arguments = [fixed, self.arguments].concat();
        let files: Vec<&Path> = self.group.iter().map(|one| one.file.as_path()).collect();
        let journal = Memo::new("order", (&jvm.root, self.config, &arguments, files, &jvm.environment))?;
        let is_plain = is_plain(self.config) && fixed.is_empty() && self.job.args().next().is_none();
        let mut framework: Vec<String> = OWN_NAMESPACES.iter().map(|&name| name.into()).collect();
        framework.extend(plugins(self.config).into_iter().filter(|_| is_plain));
        let load = |namespaces: Vec<String>| Load {
            prelude: project.prelude.clone(),
            framework: framework.clone(),
            namespaces,
            more_folders: self
                .all
                .iter()
                .filter_map(source_root)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect(),
            is_certain: false,
        };
        let as_last_time = || match journal.read().filter(|_| is_plain) {
            Some(namespaces) => Load { is_certain: true, ..load(namespaces) },
            None => load(self.group.iter().map(|one| one.name.clone()).collect()),
        };
        let starter = Starter::new(self.job, jvm);
        let mut is_first = true;
        let result = self.job.run_to_the_end(|progress| {
            let is_first = std::mem::take(&mut is_first);
            let settings = Settings {
                kaocha: Some(arguments.clone()),
                prelude: project.prelude.clone(),
                journal: is_first.then(|| journal.0.clone()),
                ..self.settings(progress)
            };
            let load = as_last_time();
            starter.step(&Load { is_certain: load.is_certain && is_first, ..load }, settings).map(Some)
        });
        let every = self.all.iter().filter(|one| one.is_default).map(|one| one.name.clone());
        starter.finish(as_last_time(), every.collect());
        result
    }
}

/// The folder that the namespace's name starts from.
fn source_root(namespace: &Namespace) -> Option<PathBuf> {
    let (stem, name) = (namespace.file.with_extension(""), resource_name(&namespace.name));
    stem.ancestors().nth(name.split('/').count()).filter(|_| stem.ends_with(&name)).map(PathBuf::from)
}

/// The namespaces of the plugins that tests.edn lists outright.
fn plugins(config: &str) -> Vec<String> {
    let Some(Form::Marked(_, settings)) = Reader::new(config, ":clj").next() else { return Vec::new() };
    let listed = settings.get(":plugins").map_or(&[][..], Form::items).iter().filter_map(Form::word);
    let in_full = |name: &str| {
        if name.contains('/') { name.replace('/', ".") } else { format!("kaocha.plugin.{name}") }
    };
    listed.map(|name| in_full(name.trim_start_matches(':'))).collect()
}

/// Whether tests.edn has Kaocha do nothing of the project's own before it loads the tests.
fn is_plain(config: &str) -> bool {
    let mut is_plain = true;
    for form in Reader::new(config, ":clj") {
        form.walk(&mut |form| {
            is_plain &= match form {
                Form::Marked(tag, _) => ["kaocha/v1", "kaocha", "profile"].contains(tag),
                Form::Symbol(name) | Form::Keyword(name) => {
                    let is_kaochas = name.trim_start_matches(':').starts_with("kaocha");
                    !name.contains("bindings")
                        && !name.contains("hooks")
                        && (is_kaochas || !name.contains(['/', '.']))
                }
                _ => true,
            }
        });
    }
    is_plain
}

/// `None` in a dry run that has said all it can.
fn way(job: &Job) -> Result<Option<Way>> {
    let suite = job.suite;
    if job.launcher()?.is_some() {
        return Ok(Some(Way::Launcher));
    }
    if !suite.config.classpath.is_empty() {
        return Ok(Some(Way::Direct(Project::configured(suite)?.into(), Vec::new())));
    }
    let script = suite.root.join("bin/kaocha");
    let (tool, aliases) = if suite.config.aliases.is_none() && script.exists() {
        let Some(plain) = plain_script(&read_text(&script), suite) else { return Ok(Some(Way::Launcher)) };
        plain
    } else {
        let tool = Tool::of(suite)?;
        let mut aliases = tool.test_aliases(suite);
        let with_kaocha =
            tool.alias_with(suite, "lambdaisland/kaocha").filter(|_| suite.config.aliases.is_none());
        aliases.extend(with_kaocha.filter(|alias| !aliases.contains(alias)));
        (tool, aliases)
    };
    Ok(Project::resolve(job, tool, &aliases)?.map(|project| {
        let fixed = project.main_options.iter().skip_while(|word| *word != "kaocha.runner").skip(1);
        let fixed = fixed.filter(|word| *word != "--watch").cloned().collect();
        Way::Direct(project.into(), fixed)
    }))
}

/// The tool and its aliases, if a script does nothing but run Kaocha through the Clojure CLI or
/// through Leiningen's usual alias.
fn plain_script(script: &str, suite: &Suite) -> Option<(Tool, Vec<String>)> {
    let is_command = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("set -");
    let [line] = script.lines().map(str::trim).filter(is_command).collect::<Vec<_>>()[..] else {
        return None;
    };
    let line = line.trim_start_matches("exec ").strip_suffix(" \"$@\"")?;
    if line == "lein kaocha" {
        let text = read_text(&suite.root.join("project.clj"));
        let alias = Reader::new(&text, ":clj").find_map(|form| {
            let aliases = form.get(":aliases")?.items();
            aliases.chunks_exact(2).find(|pair| pair[0].word() == Some("kaocha")).map(|pair| pair[1].clone())
        })?;
        return match alias.items().iter().map(Form::word).collect::<Option<Vec<_>>>()?[..] {
            ["run", "-m", "kaocha.runner"] => Some((Tool::Lein, Vec::new())),
            ["with-profile", profiles, "run", "-m", "kaocha.runner"] => {
                let added = profiles.split(',').map(|name| name.strip_prefix('+').map(String::from));
                Some((Tool::Lein, added.collect::<Option<_>>()?))
            }
            _ => None,
        };
    }
    let mut aliases = Vec::new();
    for word in line.trim_end_matches(" -m kaocha.runner").strip_prefix("clojure ")?.split_whitespace() {
        let names = word.strip_prefix("-M").or(word.strip_prefix("-A"))?;
        names.chars().all(|c| c.is_alphanumeric() || ":/-_.".contains(c)).then_some(())?;
        aliases.extend(names.split(':').filter(|name| !name.is_empty()).map(String::from));
    }
    Some((Tool::Deps, aliases))
}

/// The `--module`s that are suite ids. One that names no folder either is left for Kaocha to refuse.
fn claim_suites(job: &Job, config: &str, all: &[Namespace]) -> Result<Vec<String>> {
    if job.suite.config.command.iter().any(|word| word.contains("%s")) {
        return Ok(Vec::new());
    }
    let mut ids = Vec::new();
    for form in Reader::new(config, ":clj") {
        form.walk(&mut |form| {
            ids.extend(form.get(":id").or(form.get(":kaocha.testable/id")).and_then(Form::word))
        });
    }
    let is_suite = |module: &&String| {
        let folder = format!("/{}/", resource_name(module));
        let is_below = |one: &Namespace| {
            let path = one.file.strip_prefix(&job.query.project).unwrap_or(&one.file).with_extension("");
            format!("/{}/", resource_name(&path.to_string_lossy())).contains(&folder)
        };
        ids.iter().any(|id| id[1..] == *module.trim_start_matches(':')) || !all.iter().any(is_below)
    };
    let suites: Vec<String> = job.query.modules.iter().filter(is_suite).cloned().collect();
    ensure!(
        suites.is_empty() || suites.len() == job.query.modules.len(),
        "give --module either Kaocha suites or folders, not both"
    );
    ensure!(!suites.iter().any(|id| id.starts_with('-')), "a suite's id cannot start with a dash");
    suites.iter().for_each(|id| job.selector.claim_module(id));
    Ok(suites)
}

fn arguments(job: &Job, suites: Vec<String>) -> Vec<String> {
    let mut words = suites;
    words.extend(job.args().cloned());
    words.extend(["--plugin", "verdikt/kaocha", "--no-color"].map(String::from));
    words.extend(job.fails_fast().then(|| "--fail-fast".into()));
    words.extend(
        job.query.seed.into_iter().flat_map(|seed| ["--seed".into(), (seed % (1 << 31)).to_string()]),
    );
    words
}
