//! Maven and Surefire: one suite for each build.
//!
//! Results come from Surefire's XML reports. An extension in Maven tells the effective settings and how
//! each execution ended, and a listener in the test JVM tells which test is under way.

mod build;
mod classes;
mod command;
mod console;
mod errors;
mod extension;
mod filters;
mod module;
mod patterns;
mod pom;
mod results;
mod usage;

use crate::names::OTHER_CLASSES;
use crate::source::LANGUAGES;
use anyhow::Result;
use build::Build;
use engine::{
    Adapter, Description, Discovery, Driver, Drivers, Folder, Job, Launch, Listing, Namespace, Observation,
    Outline, Part, Suite, Unit, Work,
};
use protocol::TestEnd;
use std::path::{Path, PathBuf};

pub struct Maven;

impl Adapter for Maven {
    fn describe(&self) -> Description {
        Description {
            name: "maven",
            extensions: LANGUAGES,
            replaces: &["gradle"],
            unit: Unit::Namespace,
            has_subtests: true,
            is_parallel: true,
            observation: Observation::OrEverything,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        // Clojure's tools generate a POM for publishing.
        let is_generated = ["project.clj", "deps.edn", "shadow-cljs.edn"].iter().any(|name| folder.has(name));
        folder.has(pom::FILE_NAME) && (!is_generated || folder.path.join("src/test/java").is_dir())
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        pom::holds(outer, inner)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(Build::new(job))])
    }

    fn outline(&self, suite: &Suite, file: &Path, text: &str) -> Option<Outline> {
        usage::outline(&suite.root, file, text)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        pom::outside_inputs(&suite.root)
    }
}

impl Driver for Build<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::TestsOnDemand
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.classes()?.namespaces())
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        Ok(self.classes()?.listings(namespaces))
    }

    /// Once any pattern names a method, Surefire runs only tests of the classes that are named. So a
    /// class that may run the tests of others needs a run without such patterns. So do the
    /// other classes, which are selected by excluding all that are listed.
    fn split(&self, work: Work) -> Vec<Work> {
        let Some(classes) = (!work.is_open).then(|| self.classes().ok()).flatten() else { return vec![work] };
        let is_hiding =
            |part: &Part| classes.get(&part.ns).into_iter().flatten().any(|one| one.class.has_hidden_tests);
        let (others, parts): (Vec<_>, Vec<_>) =
            work.parts.iter().cloned().partition(|part| part.ns == OTHER_CLASSES);
        let names_methods = patterns::select(self.job, classes, &parts).names_methods();
        let (hiding, plain) = parts.into_iter().partition(|part| names_methods && is_hiding(part));
        [plain, hiding, others]
            .into_iter()
            .filter(|parts| !parts.is_empty())
            .map(|parts| work.only(parts))
            .collect()
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let selection = match work.is_open {
            true => None,
            false => Some(patterns::select(self.job, self.classes()?, &work.parts)),
        };
        let folder = tempfile::tempdir()?;
        let command = self.mvn.test(self.modules(), selection.as_ref(), folder.path())?;
        Ok(Some(Launch {
            has_probe: true,
            lacks_fail_fast: true,
            locate: Some(Box::new(|test| self.locate(test))),
            ..Launch::decoded(command, console::Console::new(self, folder)?)
        }))
    }
}

impl Build<'_> {
    fn locate(&self, test: &mut TestEnd) {
        if let Some(found) = self.known_classes().get(&test.ns) {
            found[0].class.locate(test);
        }
    }
}
