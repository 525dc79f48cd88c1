//! The one loop: launch some work, subtract the results, and launch what is left.

use super::ending::Ending;
use super::follower::follow;
use super::pass::Pass;
use super::progress::Progress;
use super::{outstanding, plan};
use crate::adapter::{Crash, Discovery, Driver, Part, Unit, Work};
use anyhow::{Result, ensure};
use protocol::test_id;
use std::time::Instant;

/// Runs the work in one process, and in another whenever one ends early.
pub fn run(pass: &Pass, driver: &dyn Driver, work: Work) -> Result<()> {
    let mut series = Series { pass, driver, progress: Progress::default() };
    let started = Instant::now();
    let result = series.run(work.clone());
    if !pass.is_stopped() {
        series.progress.unexplained.into_iter().for_each(|error| pass.emit(error));
    }
    if !pass.query.dry_run {
        driver.after(&work, started.elapsed());
    }
    result
}

struct Series<'a> {
    pass: &'a Pass<'a>,
    driver: &'a dyn Driver,
    progress: Progress,
}

impl Series<'_> {
    fn run(&mut self, work: Work) -> Result<()> {
        let pass = self.pass;
        let mut stack = vec![work];
        while let Some(work) = stack.pop() {
            let before = self.progress.amount();
            let ending = pass.context.with_slot(|| self.launch(&work))?;
            if pass.is_stopped() || ending.has_bailed {
                if self.driver.discovery().lists_tests() {
                    stack.push(work);
                    outstanding::report_stopped(pass, &stack, &self.progress, ending.has_bailed);
                }
                let unblamed = ending.crashes.into_iter().filter(|crash| !crash.has_culprit);
                self.progress.unexplained.extend(unblamed.map(|crash| crash.error));
                break;
            }
            let is_stuck = self.progress.amount() == before && !ending.has_runs_left || ending.is_repeated;
            let rest = self.rest(work, ending)?;
            ensure!(
                !is_stuck || rest.iter().all(|work| work.is_isolated),
                "the test process keeps ending before it gets anything done"
            );
            stack.extend(rest.into_iter().rev());
        }
        Ok(())
    }

    fn launch(&mut self, work: &Work) -> Result<Ending> {
        let launch = if self.pass.is_stopped() { None } else { self.driver.launch(work)? };
        match launch {
            Some(launch) if self.pass.query.dry_run => self.pass.show_command(&launch.command)?,
            Some(launch) => {
                return follow(self.pass, launch, work, self.driver, &mut self.progress);
            }
            None => {}
        }
        Ok(Ending { is_skipped: true, ..Ending::default() })
    }

    /// What is left of the work once a process has ended.
    fn rest(&mut self, mut work: Work, ending: Ending) -> Result<Vec<Work>> {
        (work.is_restart, work.is_whole, work.is_plain) = (true, false, false);
        if self.driver.discovery().lists_tests() && !ending.is_skipped {
            return self.rest_of_listed(work, ending);
        }
        let unblamed = ending.crashes.into_iter().filter(|_| !ending.can_resume);
        self.progress.unexplained.extend(unblamed.map(|crash| crash.error));
        work.parts.retain(|part| !self.progress.finished_namespaces.contains(&part.ns));
        let has_rest = ending.can_resume && (!work.parts.is_empty() || work.is_open || self.is_probed());
        Ok(Vec::from_iter(has_rest.then_some(work)))
    }

    fn is_probed(&self) -> bool {
        self.driver.discovery() == Discovery::Probe
    }

    fn rest_of_listed(&mut self, work: Work, ending: Ending) -> Result<Vec<Work>> {
        let isolates = self.pass.suite.description().hides_running_test && !work.is_isolated;
        let is_blamed = |crash: &Crash| {
            let is_concerned = |ns: &String| crash.error.ns.as_ref().is_none_or(|own| own == ns);
            crash.has_culprit || ending.blamed.iter().any(is_concerned)
        };
        self.progress
            .unexplained
            .retain(|error| !ending.blamed.iter().any(|ns| error.ns.as_ref() == Some(ns)));
        let (mut together, mut isolated) = (Vec::new(), Vec::new());
        for part in self.unfinished_parts(&work, &ending)? {
            let concerns = |crash: &&Crash| crash.error.ns.as_ref().is_none_or(|ns| *ns == part.ns);
            let crash = ending.crashes.iter().find(concerns);
            let is_lost = crash.is_some_and(|crash| !is_blamed(crash));
            let can_resume = !is_lost && (crash.is_some() || ending.can_resume);
            let needs_tests = !can_resume || self.pass.suite.description().unit == Unit::Test;
            let Some(part) = self.rest_of_part(part, needs_tests && (crash.is_some() || can_resume))? else {
                continue;
            };
            if can_resume {
                together.push(part);
            } else if isolates {
                let alone = |test| Part { tests: Some(vec![test]), ..Part::whole(&part.ns) };
                let works = part.tests.iter().flatten().map(|test| work.only(vec![alone(test.clone())]));
                isolated.extend(works.map(|work| Work { is_isolated: true, ..work }));
            }
        }
        for crash in ending.crashes.iter().filter(|crash| !is_blamed(crash)) {
            self.progress.unexplained.push(crash.error.clone());
        }
        for Crash { error, lost_failures, .. } in &ending.crashes {
            let ns = error.ns.as_deref().unwrap_or_default();
            self.progress.lost_failures.extend(lost_failures.iter().map(|var| test_id(ns, var)));
        }
        let together =
            (!together.is_empty() && !work.is_isolated).then(|| self.driver.split(work.only(together)));
        Ok(together.into_iter().flatten().chain(isolated).collect())
    }

    /// The parts of the work that may have tests left.
    fn unfinished_parts(&self, work: &Work, ending: &Ending) -> Result<Vec<Part>> {
        let crashed: Vec<_> = ending.crashes.iter().map(|crash| crash.error.ns.as_deref()).collect();
        let is_all_cut = ending.can_resume || crashed.contains(&None);
        let mut parts = match work.is_open {
            true if is_all_cut => plan::wanted_namespaces(self.pass, &self.driver.namespaces()?),
            true => crashed.iter().flatten().map(|ns| Part::whole(*ns)).collect(),
            false => work.parts.clone(),
        };
        parts.retain(|part| match self.progress.finished_namespaces.contains(&part.ns) {
            _ if crashed.contains(&Some(&part.ns)) => true,
            false if is_all_cut => true,
            // What a test prints may have garbled the line of a result.
            is_finished => is_finished && !is_all_cut && part.tests.is_some() && !ending.has_errors,
        });
        Ok(parts)
    }

    /// With `lists`, the tests that are left are planned if they were not, so that each gets a result
    /// or is reported as not run.
    fn rest_of_part(&self, mut part: Part, lists: bool) -> Result<Option<Part>> {
        let is_unplanned = lists && part.tests.is_none();
        if is_unplanned {
            let listings = self.driver.tests(&[&part.ns])?;
            part.tests = Some(listings.into_iter().flat_map(|listing| listing.tests).collect());
        }
        let rest = self.progress.rest_of(part);
        let left = rest.iter().flat_map(|part| part.tests.iter().flatten());
        self.pass.plan(None, left.filter(|_| is_unplanned).cloned().collect());
        Ok(rest)
    }
}
