//! Maven and Surefire: one suite for each build, one namespace for each class.
//!
//! Results come from Surefire's XML reports. A listener tells which test is under way.

mod console;
mod launch;
mod listener;
mod pom;
mod results;
mod select;
mod source;

use super::command::{by_line, run_once};
use crate::adapter::{Adapter, Unit, Description};
use crate::engine::{Job, Progress, Step};
use crate::suite::{Folder, Suite, text_of};
use anyhow::Result;
use console::{Console, Seen};
use pom::Module;
use protocol::{Note, Outcome, Prevented, Problem, SuiteError, TestEnd, test_id};
use results::{Results, WHOLE_CLASS, method_of};
use select::Choice;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub const ADAPTERS: &[&dyn Adapter] = &[&Maven];

struct Maven;

impl Adapter for Maven {
    fn describe(&self) -> Description {
        Description { name: "maven", extensions: source::LANGUAGES, unit: Unit::Namespace, ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        // Clojure's tools generate a POM for publishing.
        let is_generated = ["project.clj", "deps.edn", "shadow-cljs.edn"].iter().any(|name| folder.has(name));
        folder.has(pom::FILE_NAME) && (!is_generated || folder.path.join("src/test/java").is_dir())
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        pom::holds(outer, inner)
    }

    fn run(&self, job: &Job) -> Result<()> {
        let build = Build { job, modules: pom::modules(&job.suite.root) };
        if job.query.dry_run || job.selector.wants_everything() && !job.query.list {
            return build.run(None, &HashSet::new());
        }
        let classes = source::classes(&build.modules);
        let outstanding =
            job.query.outstanding.iter().filter(|target| job.query.retest && target.suite == job.suite.id);
        // Reports may call a class by its display name, which Surefire cannot select by.
        let is_unknown = outstanding
            .filter_map(|target| target.ns.as_ref())
            .any(|ns| classes.iter().all(|class| class.name != *ns));
        let choices = select::choose(job, classes);
        build.run(Some(choices).filter(|_| !is_unknown || job.query.list), &HashSet::new())
    }

    fn unsupported(&self, folder: &Folder) -> Option<String> {
        let is_gradle = folder.has("build.gradle") || folder.has("build.gradle.kts");
        (is_gradle && folder.path.join("src/test").is_dir()).then(|| "Gradle".into())
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        pom::outside_inputs(&suite.root)
    }
}

struct Build<'a> {
    job: &'a Job<'a>,
    modules: Vec<Module>,
}

impl Build<'_> {
    /// Runs the choices or everything, and after a test has ended a JVM, the rest.
    fn run(&self, choices: Option<Vec<Choice>>, earlier: &HashSet<(String, String)>) -> Result<()> {
        if choices.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let (job, seen, scratch) = (self.job, Arc::<Mutex<Seen>>::default(), tempfile::tempdir()?);
        let listening = scratch.path().join("listening");
        let console = Console {
            results: Results::watch(&job.suite.root, &self.modules, &job.suite.config.reports)?,
            seen: seen.clone(),
            is_wanted: Box::new(is_news(choices.as_deref().unwrap_or_default(), earlier.clone())),
            listening: listening.clone(),
            fails_fast: job.fails_fast(),
            state: Default::default(),
        };
        let command = launch::command(job, &self.modules, choices.as_deref(), &listening)?;
        let modules = self.modules.clone();
        let locate = Box::new(move |test: &mut TestEnd| {
            let Some(class) = source::classes(&modules).into_iter().find(|class| class.name == test.ns)
            else {
                return;
            };
            let method = class.tests.into_iter().find(|method| method.var == test.var);
            (test.file, test.line) =
                method.map_or((Some(class.file.display().to_string()), None), |it| (it.file, it.line));
        });
        let step = Step { probe: true, locate, ended_by_fail_fast: true, ..by_line(command, console) };
        let all = || {
            choices
                .clone()
                .unwrap_or_else(|| source::classes(&self.modules).into_iter().map(Choice::whole).collect())
        };
        let rest = run_once(job, step, |progress| remaining(all(), &seen.lock().unwrap(), progress))?;
        let mut seen = seen.lock().unwrap();
        if job.query.timeout.is_some() && !listening.exists() && !seen.results.is_empty() {
            job.emit(Note::new("no listener could be loaded, so --timeout did not apply to single tests"));
        }
        if !job.is_green() && self.skips_after_failures() {
            // What Surefire has then left out looks like any skipped test.
            job.give_up();
            let prevented = |choice: &Choice| Prevented { ns: Some(choice.class.name.clone()), var: None };
            choices.iter().flatten().for_each(|choice| job.emit(prevented(choice)));
        }
        seen.results.extend(earlier.iter().cloned());
        match (rest, seen.crash.take()) {
            _ if job.is_stopped() || job.query.dry_run => {}
            (Some(Some(rest)), _) => return self.run(Some(rest), &seen.results),
            (None, None) => {
                self.report_missing(choices.iter().flatten().filter(|one| one.names.is_some()), &seen)
            }
            (_, crash) => {
                job.emit(crash.unwrap_or(SuiteError::new(
                    Problem::Other,
                    "the run ended in a test that cannot be left out",
                )));
                self.report_missing(
                    all().iter().filter(|one| !seen.finished_classes.contains(&one.class.name)),
                    &seen,
                );
            }
        }
        Ok(())
    }

    fn skips_after_failures(&self) -> bool {
        let poms = self.modules.iter().map(|module| text_of(&module.folder.join(pom::FILE_NAME)));
        poms.chain(self.job.args().cloned()).any(|text| text.contains("skipAfterFailureCount"))
    }

    fn report_missing<'c>(&self, choices: impl Iterator<Item = &'c Choice>, seen: &Seen) {
        let methods: HashSet<(&str, &str)> =
            seen.results.iter().map(|(ns, var)| (ns.as_str(), method_of(var))).collect();
        for choice in choices.filter(|choice| !methods.contains(&(&choice.class.name, WHOLE_CLASS))) {
            let ns = &choice.class.name;
            for test in choice.tests().filter(|test| !methods.contains(&(ns, &test.var))) {
                let end = TestEnd::new(ns, &test.var, Outcome::NotRun);
                self.job.emit(TestEnd { file: test.file.clone(), line: test.line, ..end });
            }
            for case in choice.names.iter().flatten().filter(|name| method_of(name) != *name) {
                let id = test_id(ns, case);
                let is_asked_for = self.job.query.vars.iter().any(|var| var.ends_with(&id));
                if is_asked_for && !seen.results.contains(&(ns.clone(), case.clone())) {
                    let error = SuiteError::new(Problem::NotFound, format!("there is no test {id}"));
                    self.job.emit(SuiteError { ns: Some(ns.clone()), var: Some(case.clone()), ..error });
                }
            }
        }
    }
}

/// Surefire runs all the cases of a method, and after a restart all of a class.
fn is_news(choices: &[Choice], earlier: HashSet<(String, String)>) -> impl Fn(&TestEnd) -> bool + use<> {
    let names = |choice: &Choice| Some((choice.class.name.clone(), choice.names.clone()?));
    let named: HashMap<String, Vec<String>> = choices.iter().filter_map(names).collect();
    move |test| {
        let is_meant = |name: &String| *name == test.var || name == method_of(&test.var);
        test.outcome.is_failure() && earlier.is_empty()
            || !earlier.contains(&(test.ns.clone(), test.var.clone()))
                && named
                    .get(&test.ns)
                    .is_none_or(|names| test.var == WHOLE_CLASS || names.iter().any(is_meant))
    }
}

/// What is left after the engine has blamed a test, or `None` if that is not among the choices.
fn remaining(mut choices: Vec<Choice>, seen: &Seen, progress: &Progress) -> Option<Vec<Choice>> {
    let is_blamed =
        |ns: &str, var: &str| progress.has_ended(ns, var) && !seen.results.contains(&(ns.into(), var.into()));
    let mut has_culprit = false;
    choices.retain_mut(|choice| {
        let ns = &choice.class.name;
        let blamed: Vec<String> =
            choice.tests().map(|test| test.var.clone()).filter(|var| is_blamed(ns, var)).collect();
        has_culprit |= !blamed.is_empty() || is_blamed(ns, WHOLE_CLASS);
        choice.without.extend(blamed);
        let is_over = seen.finished_classes.contains(choice.class.outermost()) || is_blamed(ns, WHOLE_CLASS);
        !is_over && (choice.names.is_none() || choice.tests().next().is_some())
    });
    has_culprit.then_some(choices)
}
