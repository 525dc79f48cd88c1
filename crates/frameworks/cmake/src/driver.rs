//! CTest's command line.

use crate::build::Build;
use crate::build_folder::{BuildFolder, SETTING};
use crate::listing::{self, Declared, Entry, Kind, Shown};
use crate::transcript::Transcript;
use anyhow::{Context, Result, ensure};
use engine::stamp::Input;
use engine::{Discovery, Driver, Job, Launch, Listing, Listings, Namespace, Remembered, Work};
use host::project::relative;
use protocol::Test;
use std::process::Command;

/// The most bytes of names in one filter. CTest refuses a pattern that compiles to 64 KiB.
const LONGEST_FILTER: usize = 20_000;
/// These hide the results, or repeat what a test printed without the number that tells it from CTest's own lines.
const OTHER_OUTPUT: &[&str] = &["-Q", "--quiet", "--output-on-failure"];

pub struct Session<'a> {
    build: Build<'a>,
    /// Empty if the build failed.
    entries: Vec<Entry>,
    listings: Listings,
}

impl<'a> Session<'a> {
    pub fn open(job: &'a Job<'a>) -> Result<Self> {
        let (root, folder) = (&job.suite.root, BuildFolder::of(job.suite)?);
        let name = relative(&folder.path, root);
        if job.suite.setting(SETTING).is_none() && BuildFolder::all_of(root).len() > 1 {
            job.note(format!(
                "of several build folders, {name} was used; `{SETTING}` in verdikt.toml names another"
            ));
        }
        let mut session =
            Self { build: Build { job, folder }, entries: Vec::new(), listings: Listings::default() };
        if !session.build.make(&[])? {
            return Ok(session);
        }
        ensure!(!session.build.folder.is_testing_off(), "testing is turned off in the build folder {name}");
        let mut declared = session.declared()?;
        ensure!(!declared.is_empty() || job.args().next().is_some(), "CTest finds no tests in {name}");
        let targets = session.build.extra_targets(&declared)?;
        if !targets.is_empty() {
            declared = if session.build.make(&targets)? { session.declared()? } else { Vec::new() };
        }
        session.entries = listing::entries(job, declared)?;
        for entry in &session.entries {
            session.listings.entry(entry.ns()).tests.extend_from_slice(&entry.tests);
        }
        Ok(session)
    }

    fn ctest(&self) -> Command {
        let job = self.build.job;
        let mut command = job.launcher().unwrap_or_else(|| job.suite.command("ctest"));
        command.arg("--test-dir").arg(&self.build.folder.path);
        command.args(self.build.configuration().iter().flat_map(|name| ["-C", name]));
        command.args(job.args().filter(|word| !OTHER_OUTPUT.contains(&word.as_str())));
        command.env_remove("CTEST_OUTPUT_ON_FAILURE");
        command
    }

    /// Asks CTest, unless an earlier run has and the files that declare the tests are the same.
    fn declared(&self) -> Result<Vec<Declared>> {
        let (job, mut command) = (self.build.job, self.ctest());
        let remembered = Remembered::new(job, format!("{command:?}"))?;
        if let Some(tests) = remembered.get() {
            return Ok(tests);
        }
        // An argument such as `--rerun-failed` may choose by something else.
        let is_plain = job.args().next().is_none() && job.launcher().is_none();
        let scripts = is_plain.then(|| self.build.folder.plain_scripts()).flatten();
        let inputs = scripts.map(|files| remembered.inputs(files.into_iter().map(Input::Contents)));
        command.arg("--show-only=json-v1");
        let text = job.read(command)?;
        // The files that list the tests may print messages first.
        let json = &text[text.find("{\n  \"").unwrap_or(0)..];
        let Shown { tests } = serde_json::from_str(json).context("cannot read CTest's list of tests")?;
        if let Some(inputs) = inputs.filter(|_| tests.iter().all(|test| !test.command.is_empty())) {
            remembered.keep(inputs, &tests);
        }
        Ok(tests)
    }

    /// Each entry, with those of its tests that are in the work.
    fn wanted(&self, work: &Work) -> Vec<(&Entry, Vec<&Test>)> {
        let is_wanted = work.test_filter();
        self.entries
            .iter()
            .map(|entry| (entry, entry.tests.iter().filter(|it| is_wanted(it)).collect()))
            .collect()
    }
}

impl Driver for Session<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Tests
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.listings.namespaces())
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        Ok(self.listings.of(namespaces))
    }

    /// GoogleTest's filter reaches every program of a run, so one that is filtered runs alone.
    fn split(&self, work: Work) -> Vec<Work> {
        let wanted = self.wanted(&work);
        if wanted.iter().all(|(entry, tests)| tests.len() == entry.tests.len()) {
            return vec![work];
        }
        let (mut batches, mut entries) = (Vec::new(), Vec::new());
        for (entry, tests) in wanted.into_iter().filter(|(_, tests)| !tests.is_empty()) {
            if tests.len() < entry.tests.len() {
                batches.extend(in_batches(tests.into_iter().map(|test| (&*test.var, vec![test]))));
            } else {
                entries.push((&*entry.declared.name, tests));
            }
        }
        in_batches(entries.into_iter())
            .into_iter()
            .chain(batches)
            .map(|tests| work.only_tests(tests))
            .collect()
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (job, wanted) = (self.build.job, self.wanted(work));
        let mut command = self.ctest();
        command.arg("--verbose").env("GTEST_BRIEF", "0");
        let jobs = job.jobs.map(|jobs| if jobs == 0 { engine::cores() } else { jobs as usize });
        command.args(jobs.map(|jobs| format!("-j{jobs}")));
        if let Some(seed) = job.seed {
            // GoogleTest takes 0 as a request for a seed from the clock.
            command.env("GTEST_SHUFFLE", "1").env("GTEST_RANDOM_SEED", (seed % 99_999 + 1).to_string());
        }
        let running: Vec<_> = wanted.iter().filter(|(_, tests)| !tests.is_empty()).collect();
        if running.len() < wanted.len() {
            let names: Vec<String> = running.iter().map(|(entry, _)| escaped(&entry.declared.name)).collect();
            command.arg("-R").arg(format!("^({})$", names.join("|")));
        }
        if running.iter().any(|(entry, tests)| entry.kind == Kind::Program && tests.len() < entry.tests.len())
        {
            let cases: Vec<&str> =
                running.iter().flat_map(|(_, tests)| tests).map(|test| &*test.var).collect();
            command.env("GTEST_FILTER", cases.join(":"));
        }
        let repeats = command.get_args().any(|word| word.to_string_lossy().contains("--repeat"));
        let transcript = Transcript::new(wanted, job.fail_fast, repeats);
        Ok(Some(Launch { lacks_fail_fast: true, ..Launch::decoded(command, transcript) }))
    }
}

/// Joins the tests that go by each name into batches whose names fit in one filter.
fn in_batches<'a>(named: impl Iterator<Item = (&'a str, Vec<&'a Test>)>) -> Vec<Vec<&'a Test>> {
    let (mut batches, mut size) = (Vec::<Vec<&Test>>::new(), 0);
    for (name, tests) in named {
        // Each name and each special character also costs a node of the compiled pattern.
        let cost = 2 * escaped(name).len() + 8;
        size += cost;
        match batches.last_mut() {
            Some(batch) if size <= LONGEST_FILTER => batch.extend(tests),
            _ => {
                batches.push(tests);
                size = cost;
            }
        }
    }
    batches
}

/// For CMake's regular expressions.
fn escaped(name: &str) -> String {
    name.chars().flat_map(|c| r"^$.[]()|?+*\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
