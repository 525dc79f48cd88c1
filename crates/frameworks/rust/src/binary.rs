//! One test binary, or rustdoc for one library, run as Cargo would run it.

use super::clock::Clock;
use super::harness::{Harness, Tally};
use super::printed::Printed;
use super::source::{Doctest, Locator};
use super::target::{Built, Target};
use crate::adapters::command::{by_line, run_once};
use crate::engine::Job;
use anyhow::Result;
use protocol::Test;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

/// Keeps a command line well within the system's limit.
const NAMES_PER_PROCESS: usize = 2000;

pub struct Binary {
    pub target: Target,
    /// As the harness spells them, in the order in which it starts them.
    pub names: Vec<String>,
    env: Vec<(String, String)>,
    words: Vec<String>,
    base: PathBuf,
}

impl Binary {
    /// From the command that listed its tests.
    pub fn listed_by(Printed { env, mut words }: Printed, built: &mut Built, base: &Path) -> Option<Self> {
        let is_rustdoc_for = |library: &&Target| words.iter().any(|word| base.join(word) == library.source);
        let target = words
            .iter()
            .find_map(|word| built.claim(word))
            .or_else(|| built.libraries.iter().find(is_rustdoc_for).cloned())?;
        let flag = words.iter().rposition(|word| word == "--list")?;
        words.drain(flag - usize::from(target.is_doc())..=flag);
        Some(Self { target, names: Vec::new(), env, words, base: base.into() })
    }

    /// Plans the selected tests among those that are `eligible`, and returns their names.
    pub fn plan(&self, job: &Job, eligible: impl Fn(&str) -> bool) -> Vec<&str> {
        let mut locator = Locator::new(&self.target, &self.base);
        let names: Vec<&str> = self.names.iter().map(String::as_str).filter(|name| eligible(name)).collect();
        let tests: Vec<Test> = names.iter().map(|name| locator.test(name)).collect();
        let mut planned = job.plan(tests.clone()).into_iter().peekable();
        let picks = names.into_iter().zip(tests).filter(|(_, test)| planned.next_if_eq(test).is_some());
        picks.map(|(name, _)| name).collect()
    }

    pub fn run(&self, job: &Job, names: Vec<&str>) -> Result<()> {
        let size = if names.len() == self.names.len() { names.len().max(1) } else { NAMES_PER_PROCESS };
        for names in names.chunks(size) {
            let tally = self.follow(job, names, false, Tally::default())?;
            let rest = names.iter().copied().filter(|name| !tally.ended.contains(*name)).collect();
            self.run_singly(job, rest, tally)?;
        }
        Ok(())
    }

    /// After a binary has died: gives each of the other tests a process, which shows the culprit.
    /// If none dies again, the death stands as a suite error.
    pub fn run_singly(&self, job: &Job, names: Vec<&str>, mut tally: Tally) -> Result<()> {
        let trouble = tally.trouble.take();
        for name in names {
            tally = self.follow(job, &[name], true, tally)?;
        }
        trouble
            .filter(|_| !tally.was_blamed && !job.is_stopped())
            .into_iter()
            .for_each(|error| job.emit(error));
        Ok(())
    }

    fn follow(&self, job: &Job, names: &[&str], is_alone: bool, tally: Tally) -> Result<Tally> {
        let (command, running) = self.command(job, names);
        let tally = Arc::new(Mutex::new(tally));
        let mut harness = Harness::new(&self.target, &self.base, tally.clone())?;
        harness.wanted = Some(names.iter().map(|name| name.to_string()).collect());
        harness.is_alone = is_alone;
        if is_alone || job.query.timeout.is_some() {
            harness.clock = Some(Clock::new(running, self.threads(job), job.query.timeout));
        }
        run_once(job, by_line(command, harness), |progress| {
            let mut tally = tally.lock().unwrap();
            let in_flight = std::mem::take(&mut tally.in_flight);
            let is_blamed = |name: &String| progress.has_ended(&self.target.ns(), &Doctest::var(name));
            tally.ended.extend(in_flight.into_iter().filter(is_blamed));
            tally.was_blamed = true;
        })?;
        Ok(std::mem::take(&mut tally.lock().unwrap()))
    }

    /// The command for these tests, and all the tests that it will run.
    fn command(&self, job: &Job, names: &[&str]) -> (Command, Vec<String>) {
        let mut command = job.suite.command(&self.words[0]);
        let folder = if self.target.is_doc() { &self.base } else { &self.target.folder };
        command.args(&self.words[1..]).envs(self.env.iter().cloned()).current_dir(folder);
        if names.len() == self.names.len() {
            return (command, self.names.clone());
        }
        if !self.target.is_doc() {
            command.arg("--exact").args(names);
            return (command, names.iter().map(|name| name.to_string()).collect());
        }
        // rustdoc splits its filters at spaces, so doctests can be chosen only by parts of their names.
        let filters: HashSet<&str> = names.iter().map(|name| Doctest::filter(name)).collect();
        let mut running = self.names.clone();
        running.retain(|name| filters.iter().any(|filter| name.contains(filter)));
        let endings = running.iter().filter_map(|name| name.rsplit(' ').next());
        let skips: Vec<String> =
            endings.filter(|end| !names.iter().any(|name| name.contains(end))).map(String::from).collect();
        running.retain(|name| !skips.iter().any(|skip| name.contains(skip)));
        let args =
            filters.into_iter().map(String::from).chain(skips.iter().map(|skip| format!("--skip={skip}")));
        command.args(args.map(|arg| format!("--test-args={arg}")));
        (command, running)
    }

    /// How many tests the harness runs at once.
    fn threads(&self, job: &Job) -> usize {
        const VARIABLE: &str = "RUST_TEST_THREADS";
        let mut words =
            self.words.iter().flat_map(|word| word.split('=')).filter(|word| *word != "--test-args");
        let flag = words.find(|word| *word == "--test-threads").and(words.next()).map(String::from);
        let configured = self
            .env
            .iter()
            .map(|(name, value)| (name, value))
            .chain(&job.suite.config.env)
            .find(|(name, _)| *name == VARIABLE);
        let given = flag.or(configured.map(|(_, value)| value.clone())).or(std::env::var(VARIABLE).ok());
        given
            .and_then(|count| count.parse().ok())
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }
}
