//! One test binary, or rustdoc for one library, started as Cargo would start it.

use crate::locator::Locator;
use crate::printed_command::PrintedCommand;
use crate::target::{Built, Target};
use engine::Job;
use protocol::Test;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Binary {
    pub target: Target,
    /// Each test with the harness's name for it, in the order in which they start.
    pub tests: Vec<(String, Test)>,
    env: Vec<(String, String)>,
    words: Vec<String>,
    base: PathBuf,
}

impl Binary {
    /// From the command that listed its tests.
    pub fn listed_by(
        PrintedCommand { env, mut words }: PrintedCommand,
        built: &mut Built,
        base: &Path,
    ) -> Option<Self> {
        let is_rustdoc_for = |library: &&Target| words.iter().any(|word| base.join(word) == library.source);
        let target = words
            .iter()
            .find_map(|word| built.take_binary(word))
            .or_else(|| built.libraries.iter().find(is_rustdoc_for).cloned())?;
        let flag = words.iter().rposition(|word| word == "--list")?;
        words.drain(flag - usize::from(target.is_doc())..=flag);
        Some(Self { target, tests: Vec::new(), env, words, base: base.into() })
    }

    pub fn with_tests(self, names: Vec<String>) -> Self {
        let mut locator = Locator::new(&self.target, &self.base);
        Self { tests: names.into_iter().map(|name| (name.clone(), locator.test(&name))).collect(), ..self }
    }

    /// The harness's names for these tests, or for all.
    pub fn names_of(&self, tests: Option<&[Test]>) -> Vec<&str> {
        // The examples of one item differ only in their lines.
        let keys: Option<HashSet<_>> =
            tests.map(|tests| tests.iter().map(|test| (&test.var, test.line)).collect());
        let is_wanted = |test: &Test| keys.as_ref().is_none_or(|keys| keys.contains(&(&test.var, test.line)));
        self.tests.iter().filter(|(_, test)| is_wanted(test)).map(|(name, _)| name.as_str()).collect()
    }

    /// The command for these tests, and all the tests that it will run.
    pub fn command(&self, job: &Job, names: &[&str]) -> (Command, Vec<String>) {
        let mut command = job.suite.command(&self.words[0]);
        let folder = if self.target.is_doc() { &self.base } else { &self.target.folder };
        command.args(&self.words[1..]).envs(self.env.iter().cloned()).current_dir(folder);
        let mut running: Vec<String> = self.tests.iter().map(|(name, _)| name.clone()).collect();
        if names.len() == running.len() {
            return (command, running);
        }
        if !self.target.is_doc() {
            command.arg("--exact").args(names);
            return (command, names.iter().map(|name| name.to_string()).collect());
        }
        // rustdoc splits its filters at spaces, so doctests can be chosen only by words of their names.
        // The last word, `12)`, is the filter, and each unwanted match is skipped by a word that only it has.
        let filters: BTreeSet<&str> = names.iter().filter_map(|name| name.rsplit(' ').next()).collect();
        running.retain(|name| filters.iter().any(|filter| name.contains(filter)));
        let is_own = |word: &&str| !names.iter().any(|name| name.contains(word));
        let skips: BTreeSet<String> =
            running.iter().filter_map(|name| name.rsplit(' ').find(is_own)).map(String::from).collect();
        running.retain(|name| !skips.iter().any(|skip| name.contains(skip)));
        let args =
            filters.into_iter().map(String::from).chain(skips.iter().map(|skip| format!("--skip={skip}")));
        command.args(args.map(|arg| format!("--test-args={arg}")));
        (command, running)
    }

    /// How many tests the harness runs at once.
    pub fn threads(&self, job: &Job) -> usize {
        const VARIABLE: &str = "RUST_TEST_THREADS";
        let mut words =
            self.words.iter().flat_map(|word| word.split('=')).filter(|word| *word != "--test-args");
        let flag = words.find(|word| *word == "--test-threads").and(words.next()).map(String::from);
        let from_cargo = self.env.iter().find(|(name, _)| name == VARIABLE).map(|(_, value)| value.clone());
        let given = flag.or(from_cargo).or_else(|| job.suite.variable(VARIABLE)?.into_string().ok());
        given.and_then(|count| count.parse().ok()).unwrap_or_else(engine::cores)
    }
}
