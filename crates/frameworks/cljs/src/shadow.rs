//! The `:node-test` builds of shadow-cljs.

use super::session::{Session, claim};
use crate::adapters::clojure::syntax::{Form, Reader};
use crate::engine::Step;
use crate::suite::text_of;
use anyhow::{Result, ensure};
use host::{project};
use protocol::{Problem, SuiteError, clip};
use regex::Regex;
use std::path::Path;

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

pub fn run(session: &Session) -> Result<()> {
    let suite = session.job.suite;
    let text = text_of(&suite.root.join(FILE_NAME));
    let mut builds = builds(&text);
    ensure!(
        !builds.is_empty(),
        "there are ClojureScript tests, but {FILE_NAME} has no build with `:target :node-test` to run them"
    );
    if let Some(named) = &suite.config.aliases {
        let names: Vec<&str> = named.iter().map(|name| name.trim_start_matches(':')).collect();
        for name in &names {
            ensure!(
                builds.iter().any(|build| build.id == *name),
                "{FILE_NAME} has no :node-test build :{name}"
            );
        }
        builds.retain(|build| names.contains(&build.id));
    }
    // The build may have tests that we have not seen, so only a narrow selection can spare it.
    let is_narrow = session.job.query.shard.is_none() && !session.job.selector.wants_everything();
    if is_narrow && session.wanted.is_empty() && !session.tests.is_empty() {
        return Ok(());
    }
    for (at, build) in builds.iter().enumerate() {
        let has_same_tests =
            |other: &Build| SELECTORS.iter().all(|key| other.config.get(key) == build.config.get(key));
        if !builds[..at].iter().any(has_same_tests) && !session.job.is_stopped() {
            build.run(session)?;
        }
    }
    Ok(())
}

impl Build<'_> {
    fn run(&self, session: &Session) -> Result<()> {
        let job = session.job;
        let folder = format!(".shadow-cljs/verdikt/{}", self.id.replace(|c: char| !c.is_alphanumeric(), "-"));
        let mut command = session.tool("shadow-cljs")?;
        command
            .args(["compile", self.id])
            .args(job.args())
            .arg("--config-merge")
            .arg(self.overrides(&folder));
        if job.query.dry_run {
            return job.run(Step::plain(command));
        }
        let output = job.suite.root.join(folder);
        let _claim = claim(&output)?;
        // What is left of an earlier build must never be run.
        _ = std::fs::remove_file(output.join("main.cjs"));
        let reply = job.ask(command)?;
        let said = reply.stdout + &reply.stderr;
        if !reply.end.succeeded() || !output.join("main.cjs").exists() {
            session.show(&said);
            job.emit(self.compile_error(&clip::plain(&said)));
            return Ok(());
        }
        if said.contains("WARNING") {
            session.show(&said);
        }
        job.run_to_the_end(|_| Ok(Some(session.step(session.node("shadow-cljs", &output), &[]))))
    }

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

    fn compile_error(&self, said: &str) -> SuiteError {
        let report = said
            .rfind("-- ERROR -")
            .and_then(|at| said[at..].split_once('\n'))
            .map_or(said, |(_, rest)| rest);
        let place = Regex::new(r"(?m)^ ?File: (.+?):(\d+)(?::\d+)?$").unwrap().captures(report);
        let is_excerpt = Regex::new(r"^( ?File: |-{5}|\s*\d+ \|)").unwrap();
        let prose: Vec<&str> = report.lines().filter(|line| !is_excerpt.is_match(line)).collect();
        let message =
            format!("the build :{} did not compile: {}", self.id, clip::one_line(&prose.join("\n"), 400));
        SuiteError {
            file: place.as_ref().map(|found| found[1].into()),
            line: place.and_then(|found| found[2].parse().ok()),
            ..SuiteError::new(Problem::Load, message)
        }
    }
}
