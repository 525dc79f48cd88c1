//! The `:node-test` builds of shadow-cljs.

use crate::session::{Session, lock_output};
use anyhow::{Result, ensure};
use clojure_tools::syntax::{Form, Reader};
use engine::{Discovery, Driver, Drivers, Launch, Namespace, Work, text_of};
use host::project;
use protocol::{Problem, SuiteError, clip};
use regex::Regex;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

const FILE_NAME: &str = "shadow-cljs.edn";

/// The keys of a build that say which tests it has.
const SELECTORS: [&str; 4] = [":ns-regexp", ":namespaces", ":exclude", ":test-paths"];

struct Build<'a> {
    id: &'a str,
    config: Form<'a>,
}

pub fn has_node_tests(root: &Path) -> bool {
    !builds(&text_of(&root.join(FILE_NAME))).is_empty()
}

/// Whether the project at `outer` has the test folder of a module further down among its own.
pub fn builds_tests_of(outer: &Path, inner: &Path) -> bool {
    let folder = format!("\"{}/test\"", project::relative(inner, outer));
    let names_folder = |file: &&str| text_of(&outer.join(file)).contains(&folder);
    has_node_tests(outer)
        && !inner.join(FILE_NAME).exists()
        && [FILE_NAME, "deps.edn"].iter().any(names_folder)
}

/// The one named `:test` first.
fn builds(text: &str) -> Vec<Build<'_>> {
    let file = Reader::new(text, ":clj").next();
    let pairs =
        file.iter().filter_map(|file| file.get(":builds")).flat_map(|all| all.items().chunks_exact(2));
    let mut builds: Vec<Build> = pairs
        .filter(|pair| pair[1].get(":target") == Some(&Form::Keyword(":node-test")))
        .filter_map(|pair| {
            Some(Build { id: pair[0].word()?.trim_start_matches(':'), config: pair[1].clone() })
        })
        .collect();
    builds.sort_by_key(|build| build.id != "test");
    builds
}

/// One for each build, but for those with the same tests as an earlier one.
pub fn drivers<'a>(session: &Arc<Session<'a>>) -> Result<Drivers<'a>> {
    let suite = session.job.suite;
    let text = text_of(&suite.root.join(FILE_NAME));
    let mut builds = builds(&text);
    ensure!(
        !builds.is_empty(),
        "there are ClojureScript tests, but {FILE_NAME} has no build with `:target :node-test` to run them. \
         To leave them out, name their files in verdikt.toml, as in `exclude = [\"**/*.cljs\"]`"
    );
    if let Some(named) = suite.setting("aliases") {
        let names: Vec<&str> = named.iter().map(|name| name.trim_start_matches(':')).collect();
        for name in &names {
            ensure!(
                builds.iter().any(|build| build.id == *name),
                "{FILE_NAME} has no :node-test build :{name}"
            );
        }
        builds.retain(|build| names.contains(&build.id));
    }
    let mut drivers: Drivers = Vec::new();
    for (at, build) in builds.iter().enumerate() {
        let has_same_tests =
            |other: &Build| SELECTORS.iter().all(|key| other.config.get(key) == build.config.get(key));
        if !builds[..at].iter().any(has_same_tests) {
            let folder =
                format!(".shadow-cljs/verdikt/{}", build.id.replace(|c: char| !c.is_alphanumeric(), "-"));
            let (id, overrides) = (build.id.into(), build.overrides(&folder));
            drivers.push(Box::new(Shadow {
                session: session.clone(),
                id,
                folder,
                overrides,
                compiled: Mutex::default(),
            }));
        }
    }
    Ok(drivers)
}

impl Build<'_> {
    /// The build lists its tests in place of running them, and leaves the project's own output alone.
    /// The namespace of a `:main` of the project's is still loaded, as tests may need what it sets up.
    fn overrides(&self, folder: &str) -> String {
        let main = self.config.get(":main").and_then(Form::word).and_then(|main| main.split_once('/'));
        format!(
            "{{:main shadow.test.node/reset-test-data! :autorun false :output-dir \"{folder}\" \
             :output-to \"{folder}/main.cjs\" :devtools {{:preloads [clojure.data {}]}}}}",
            main.map_or("", |(ns, _)| ns)
        )
    }
}

struct Shadow<'a> {
    session: Arc<Session<'a>>,
    id: String,
    /// Of its output, from the root.
    folder: String,
    overrides: String,
    /// Once it has been tried: the lock on the output, and whether that is fit to run.
    compiled: Mutex<Option<(File, bool)>>,
}

impl Driver for Shadow<'_> {
    /// The build may have tests that we have not seen.
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.session.namespaces())
    }

    fn launch(&self, _: &Work) -> Result<Option<Launch<'_>>> {
        let (session, output) = (&self.session, self.session.job.suite.root.join(&self.folder));
        let is_built = match &mut *self.compiled.lock().unwrap() {
            Some((_, is_built)) => *is_built,
            untried => untried.insert(self.compile(&output)?).1,
        };
        Ok(is_built.then(|| session.launch(session.node("shadow-cljs", &output), Vec::new())))
    }
}

impl Shadow<'_> {
    fn compile(&self, output: &Path) -> Result<(File, bool)> {
        let job = self.session.job;
        let mut command = self.session.tool("shadow-cljs")?;
        command.args(["compile", &self.id]).args(job.args()).args(["--config-merge", &self.overrides]);
        let command = job.unless_dry(command)?;
        let lock = lock_output(output)?;
        // What is left of an earlier build must never be run.
        _ = std::fs::remove_file(output.join("main.cjs"));
        let reply = job.ask(command)?;
        let said = reply.stdout + &reply.stderr;
        let is_built = reply.end.succeeded() && output.join("main.cjs").exists();
        if !is_built || said.contains("WARNING") {
            job.show(&said);
        }
        if !is_built {
            job.report(self.compile_error(&clip::plain(&said)));
        }
        Ok((lock, is_built))
    }

    fn compile_error(&self, said: &str) -> SuiteError {
        let report = said
            .rfind("-- ERROR -")
            .and_then(|at| said[at..].split_once('\n'))
            .map_or(said, |(_, rest)| rest);
        let place = Regex::new(r"(?m)^ ?File: (.+?):(\d+)(?::\d+)?$").unwrap().captures(report);
        let message =
            format!("the build :{} did not compile: {}", self.id, clip::one_line(&prose(report), 400));
        SuiteError {
            file: place.as_ref().map(|found| found[1].into()),
            line: place.and_then(|found| found[2].parse().ok()),
            ..SuiteError::new(Problem::Load, message)
        }
    }
}

/// A compiler's report without its rules and its excerpt of the source.
pub fn prose(report: &str) -> String {
    let is_excerpt = Regex::new(r"^( ?File: |-{5}|\s*\d+ \|)").unwrap();
    Vec::from_iter(report.lines().filter(|line| !is_excerpt.is_match(line))).join("\n")
}
