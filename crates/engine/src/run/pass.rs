//! One pass over one suite: the first, or one that runs some of its tests again.

use super::earlier::{Earlier, Novelty};
use super::echo::{self, Echo};
use super::ledger::Ledger;
use super::{failure, names, output, plan, series};
use crate::adapter::{Driver, DryRun, Job, Suite, Work, stands_for_namespace};
use crate::context::Context;
use crate::process::{cannot_start, words};
use crate::select::{Criteria, Selector};
use anyhow::{Result, ensure};
use protocol::{Body, Outcome, Plan, Query, SourceEnd, SourceStart, SuiteError, Test, TestEnd};
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

/// How many tests one `plan` event lists, which keeps it far below the limit on frames.
const TESTS_PER_PLAN: usize = 2000;

pub struct Pass<'a> {
    pub context: &'a Context,
    pub query: &'a Query,
    pub suite: &'a Suite,
    pub selector: Selector<'a>,
    pub earlier: Earlier,
    pub echo: Echo,
    /// The source of the events that belong to no process.
    source: u32,
    ledger: Mutex<Ledger>,
}

impl<'a> Pass<'a> {
    pub fn new(context: &'a Context, suite: &'a Suite, selector: Selector<'a>, earlier: Earlier) -> Self {
        let (query, ledger) = (&context.query, Mutex::default());
        let mut pass =
            Self { context, query, suite, selector, earlier, echo: Echo::new(query), source: 0, ledger };
        pass.source = context.open_source(pass.source_start());
        pass
    }

    /// A pass over what the user has selected, which knows of no earlier one.
    pub fn of_suite(context: &'a Context, criteria: &'a Criteria<'a>, suite: &'a Suite) -> Self {
        Self::new(context, suite, Selector::new(criteria, suite), Earlier::default())
    }

    /// Runs what is selected, and returns whether it got to the end.
    pub fn run(&self) -> bool {
        if !self.is_stopped() {
            self.with_job(|job| self.run_drivers(job)).unwrap_or_else(|error| self.fail(error));
        }
        let ledger = self.ledger();
        let has_all_results = self.query.list || ledger.ended >= ledger.planned;
        ledger.errors.is_empty() && !ledger.has_bailed && !self.is_stopped() && has_all_results
    }

    /// Builds what the tests use, and returns whether that went well.
    pub fn build(&self) -> bool {
        self.with_job(|job| self.suite.adapter.build(job)).is_ok()
    }

    fn with_job(&self, work: impl FnOnce(&Job) -> Result<()>) -> Result<()> {
        self.claim_launcher_modules()?;
        let records = self.ledger().observed.is_some();
        let (query, emit) = (self.query, |body| self.emit(body));
        let job = Job {
            suite: self.suite,
            scope: self.selector.scope(),
            project: query.project.as_ref(),
            cwd: query.cwd.as_ref(),
            given_args: self.given_args(),
            list: query.list,
            fail_fast: self.fails_fast(),
            timeout: query.timeout,
            jobs: query.jobs.filter(|_| !query.list),
            seed: query.seed,
            no_capture: query.no_capture,
            interactive: query.interactive,
            verbose: query.verbose,
            records,
            context: self.context,
            emit: &emit,
            claim_module: &|name| self.selector.claim_module(name),
        };
        work(&job)
    }

    fn run_drivers(&self, job: &Job) -> Result<()> {
        for driver in self.suite.adapter.open(job)? {
            if self.is_stopped() {
                super::outstanding::report_unstarted(self);
                break;
            }
            if let Some(work) = plan::selected_work(self, &*driver)? {
                self.run_work(&*driver, work)?;
            }
        }
        Ok(())
    }

    fn run_work(&self, driver: &dyn Driver, work: Work) -> Result<()> {
        let is_alone = self.suite.description().is_parallel || self.suite.is_in_repl(self.query);
        let threads = if is_alone || self.query.list { 1 } else { self.context.jobs() };
        let works = plan::share_out(self, driver, work, threads);
        crate::context::in_parallel(works, threads, |work| series::run(self, driver, work))
    }

    /// A `%s` in the suite's `command` takes the `--module`. The word may be a shell script.
    fn claim_launcher_modules(&self) -> Result<()> {
        let modules = &self.query.modules;
        let is_plain = |name: &String| {
            !name.starts_with('-') && name.chars().all(|c| c.is_alphanumeric() || "_-./:".contains(c))
        };
        for word in self.suite.config.command.iter().skip(1).filter(|word| word.contains("%s")) {
            ensure!(modules.iter().all(is_plain), "a module's name may hold only letters, digits and _-./:");
            ensure!(modules.len() <= 1 || word == "%s", "this suite's command takes one module at a time");
            modules.iter().for_each(|name| self.selector.claim_module(name));
        }
        Ok(())
    }

    fn fail(&self, error: anyhow::Error) {
        match error.downcast::<DryRun>() {
            Ok(DryRun(command)) => self.show_command(&command).unwrap_or_else(|error| self.fail(error)),
            Err(error) if !self.is_stopped() => self.emit(SuiteError::from(error)),
            Err(_) => {}
        }
    }

    /// What a dry run does in place of starting a command.
    pub fn show_command(&self, command: &Command) -> Result<()> {
        self.context.emit(self.context.open_source(self.source_for(command)), SourceEnd::default());
        if self.suite.is_in_repl(self.query) {
            return Ok(());
        }
        let missing = |_| cannot_start(command, &std::io::ErrorKind::NotFound.into());
        which::which(command.get_program()).map(drop).map_err(missing)
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// Whether the tool should stop at its first failure. One that may be retried is none yet.
    pub fn fails_fast(&self) -> bool {
        self.query.fail_fast && self.query.retries == 0
    }

    /// Whether this is the first try of a run that does not go by earlier ones.
    pub fn is_plain(&self) -> bool {
        let query = self.query;
        self.earlier.attempt == 0 && !query.retest && query.changed.is_none() && !query.watching
    }

    /// Whether the run has been interrupted, or stopped by `--fail-fast`.
    pub fn is_stopped(&self) -> bool {
        self.context.stop.is_set()
    }

    /// Those of `--arg`. A retest without any takes those that its tests failed with.
    pub fn given_args(&self) -> &'a [String] {
        let query = self.query;
        let first = query.outstanding.iter().find(|target| target.suite == self.suite.id);
        first.filter(|_| query.retest && query.args.is_empty()).map_or(&query.args, |target| &target.args)
    }

    fn source_start(&self) -> SourceStart {
        SourceStart {
            suite: Some(self.suite.id.clone()).filter(|id| !id.framework.is_empty()),
            prefix: self.suite.prefix.clone(),
            args: self.given_args().into(),
            ..SourceStart::default()
        }
    }

    pub fn source_for(&self, command: &Command) -> SourceStart {
        SourceStart { command: words(command), ..self.source_start() }
    }

    /// Announces tests that must each get a result.
    pub fn plan(&self, source: Option<u32>, tests: Vec<Test>) {
        let mut tests = tests.into_iter().filter(|test| self.earlier.should_plan(test)).peekable();
        while tests.peek().is_some() {
            let plan = Plan { tests: tests.by_ref().take(TESTS_PER_PLAN).collect() };
            self.emit_from(source.unwrap_or(self.source), plan.into());
        }
    }

    /// Whether a result is to be reported now.
    pub fn admits(&self, test: &TestEnd) -> bool {
        let novelty = self.earlier.judge(test);
        if novelty == Novelty::Doubtful {
            let mut ledger = self.ledger();
            ledger.ended += 1;
            ledger.doubtful.push(test.clone());
        }
        novelty == Novelty::New
    }

    /// Sends an event that belongs to no process, such as a build error or a note.
    pub fn emit(&self, body: impl Into<Body>) {
        let mut body = body.into();
        names::each_namespace(&mut body, |ns| self.suite.localise(ns));
        self.emit_from(self.source, body);
    }

    /// The event's namespaces must be local already.
    pub fn emit_from(&self, source: u32, mut body: Body) {
        let mut ledger = self.ledger();
        match &mut body {
            Body::Plan(plan) => ledger.planned += plan.tests.len(),
            Body::NsEnd(end) => _ = ledger.reached.insert(end.ns.clone()),
            Body::SuiteError(error)
                if error.ns.is_none()
                    && ledger.namespaces.is_empty()
                    && self.selector.may_be_bystander()
                    && source == self.source =>
            {
                return ledger.bystander_errors.push(std::mem::take(error));
            }
            Body::SuiteError(error) => _ = ledger.errors.insert(error.ns.clone()),
            Body::TestEnd(test) => {
                self.selector.saw_result(test);
                test.attempt += self.earlier.first_attempt(test);
                if test.attempt > self.earlier.attempt {
                    ledger.own_retries.insert(test.id(), test.attempt - self.earlier.attempt);
                }
                ledger.ended += 1;
                ledger.observed.iter_mut().for_each(|observed| observed.add(test));
                if !self.query.outstanding.is_empty() || self.earlier.attempt > 0 {
                    ledger.reported.extend(test.lineage());
                    ledger.skipped.extend((test.outcome == Outcome::Skipped).then(|| test.id()));
                }
                if test.outcome.is_failure() {
                    ledger.failed.push(test.id());
                    ledger.retryable.extend((!stands_for_namespace(&test.var)).then(|| test.ns.clone()));
                }
                if !ledger.namespaces.contains(&test.ns) {
                    ledger.namespaces.insert(test.ns.clone());
                }
            }
            _ => {}
        }
        drop(ledger);
        self.publish_from(source, body);
    }

    /// Sends an event without entering it in the ledger.
    pub fn publish(&self, body: Body) {
        self.publish_from(self.source, body);
    }

    pub fn publish_from(&self, source: u32, mut body: Body) {
        match &body {
            Body::Output(output) => {
                if output.var.is_none() || !self.suite.description().copies_output {
                    self.echo.write(&output.text);
                }
                output::warnings(&output.text).for_each(|warning| self.context.emit(source, warning));
            }
            // The user has seen it.
            Body::Printed(_) if self.query.no_capture => return,
            _ => {}
        }
        failure::complete(&mut body, &self.suite.root);
        if let Body::TestEnd(test) = &body
            && test.outcome.is_failure()
            && !self.query.interactive
        {
            echo::advice(test).into_iter().for_each(|note| self.context.emit(source, note));
        }
        names::publish(&mut body, self.suite, self.query.project.as_ref());
        self.context.emit(source, body);
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.context.emit(self.source, SourceEnd::default());
    }
}
