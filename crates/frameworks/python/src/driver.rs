//! pytest's command line, and the settings of the probe.

use crate::spare::Invocation;
use crate::{environment, project};
use anyhow::Result;
use engine::{Discovery, Driver, Job, LIMITS, Launch, Namespace, Role, Work, install_probe};
use host::project::relative;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;
use tempfile::TempDir;

const PROBE: &[(&str, &str)] = engine::probe_files! {
    "verdikt_probe/__init__.py" "verdikt_probe/channel.py" "verdikt_probe/checks.py" "verdikt_probe/cov.py"
    "verdikt_probe/explain.py" "verdikt_probe/fixtures.py" "verdikt_probe/lines.py"
    "verdikt_probe/plan.py" "verdikt_probe/plugin.py" "verdikt_probe/results.py" "verdikt_probe/session.py"
    "verdikt_probe/used/__init__.py" "verdikt_probe/used/calls.py" "verdikt_probe/used/plugin.py"
    "verdikt_probe/used/scopes.py" "verdikt_probe/used/system.py"
    "verdikt_probe/shortcuts.py" "verdikt_probe/timing.py" "verdikt_probe/unchanged.py"
    "verdikt_probe/debugger.py" "verdikt_probe/printing.py"
    "spare/sitecustomize.py" "verdikt_probe/customize.py" "verdikt_probe/spare/__init__.py"
    "verdikt_probe/spare/effects.py" "verdikt_probe/spare/notes.py" "verdikt_probe/spare/stack.py"
    "verdikt_probe/spare/waiting.py"
};

pub const NO_TESTS_COLLECTED: i32 = 5;

/// A longer run would gain less from a spare than the spare's audit hook costs it.
const LONGEST_FOR_SPARES: Duration = Duration::from_secs(30);

pub struct Session<'a> {
    job: &'a Job<'a>,
    /// Only under `-j`: where its processes pool their coverage.
    pool: Option<TempDir>,
    /// The first launch that could have been started early.
    invocation: OnceLock<Invocation>,
}

impl Driver for Session<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    /// Only `-j` needs the files beforehand.
    fn namespaces(&self) -> Result<Vec<Namespace>> {
        let root = &self.job.suite.root;
        let files = self.pool.is_some().then(|| project::test_files(root)).into_iter().flatten();
        Ok(files.map(|file| possible_namespace(self.job, file)).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let job = self.job;
        let Some(places) = self.places() else { return Ok(None) };
        let mut command = environment::pytest(job)?;
        let (probe, own_words) = (install_probe(PROBE)?, command.get_args().len());
        environment::prepend(&mut command, "PYTHONPATH", &probe)?;
        command.args(["-p", "verdikt_probe.plugin", "--continue-on-collection-errors"]);
        command.args(job.fail_fast.then_some("-x"));
        command.args(job.no_capture.then_some("--capture=no"));
        command.args(job.list.then_some(["--collect-only", "-qq"]).into_iter().flatten());
        command.args(job.scope.inner_roots.iter().map(|root| format!("--ignore={}", root.display())));
        command.args(job.args()).args(places);
        command.envs(job.no_capture.then_some(("PYTHONUNBUFFERED", "1")));
        let mut settings = self.settings(work);
        settings["args"] = command.get_args().skip(own_words).map(|word| word.to_string_lossy()).collect();
        let invocation = Invocation::of(&command, own_words, &probe, &settings, self.wanted_paths(work));
        let warmups = invocation.iter().map(Invocation::warmup).collect();
        invocation.into_iter().for_each(|first| _ = self.invocation.set(first));
        Ok(Some(Launch {
            benign_exits: &[NO_TESTS_COLLECTED],
            warmups,
            ..Launch::probed(command, settings.to_string())
        }))
    }

    fn after(&self, _work: &Work, time: Duration) {
        let is_worthwhile = self.job.keeps_spares() && !self.job.list && time < LONGEST_FOR_SPARES;
        if let Some(invocation) = self.invocation.get().filter(|_| is_worthwhile) {
            self.job.prepare_next_run(invocation);
        }
    }
}

pub fn possible_namespace(job: &Job, file: PathBuf) -> Namespace {
    Namespace { role: Role::Possible, ..Namespace::new(relative(&file, &job.suite.root), file) }
}

/// What the probes of pytest and unittest are both told.
pub fn common_settings(job: &Job) -> serde_json::Value {
    let at_lines = job.scope.files_with_lines.iter().map(|file| relative(file, &job.suite.root));
    json!({
        "limits": LIMITS,
        "list": job.list,
        "interactive": job.interactive,
        "at-lines": Vec::from_iter(at_lines),
        "by-test": job.scope.picks_tests,
        "by-tag": !job.scope.included_tags.is_empty(),
    })
}

impl<'a> Session<'a> {
    pub fn new(job: &'a Job) -> Result<Self> {
        let is_parallel = job.jobs.is_some_and(|jobs| jobs != 1);
        Ok(Self { job, pool: is_parallel.then(TempDir::new).transpose()?, invocation: OnceLock::new() })
    }

    fn settings(&self, work: &Work) -> serde_json::Value {
        let job = self.job;
        // These are set where the plugin that has them is installed.
        let mut options = serde_json::Map::new();
        options.extend(job.seed.map(|seed| ("randomly_seed".into(), seed.into())));
        options.extend((self.pool.is_some() || job.no_capture).then(|| ("numprocesses".into(), 0.into())));
        // These hide tests that an edit may have broken.
        let by_last_run = ["lf", "stepwise", "stepwise_skip", "stepwise_reset"].into_iter();
        options.extend(by_last_run.filter(|_| job.records).map(|name| (name.into(), false.into())));
        let share = work.share.zip(self.pool.as_ref()).map(|(share, pool)| {
            json!({"folder": pool.path(), "count": share.count, "is-complete": share.is_of_whole && !work.is_restart})
        });
        let mut settings = common_settings(job);
        settings["options"] = options.into();
        settings["is-whole"] = work.is_whole.into();
        settings["explain"] = job.explains().into();
        settings["share"] = share.into();
        settings["record"] = json!(job.suite.folders().last().filter(|_| job.records));
        settings["ranks"] = json!(job.scope.ranks);
        settings["unchanged"] = json!(job.scope.unchanged_tests);
        settings
    }

    /// The starts of the names of the files that will be wanted, if paths alone decide that.
    fn wanted_paths(&self, work: &Work) -> Option<Vec<String>> {
        let (scope, root) = (&self.job.scope, &self.job.suite.root);
        let starts = scope.paths.iter().map(|path| format!("{}/", relative(path, root)));
        let starts = starts.chain(scope.paths.is_empty().then(String::new));
        (scope.is_by_path && self.pool.is_none() && !work.is_restart).then(|| starts.collect())
    }

    /// The arguments that tell pytest where to look, or `None` if nothing selected is here. Without
    /// any it follows `testpaths`. They may cover too much: the probe asks about each file.
    fn places(&self) -> Option<Vec<String>> {
        let (suite, scope) = (self.job.suite, &self.job.scope);
        let places = if scope.is_by_name {
            // These may lie outside `testpaths`.
            scope.named_files.clone()
        } else if !scope.paths.is_empty() {
            scope.paths.iter().map(PathBuf::from).collect()
        } else if suite.config.test_paths.is_empty() {
            return Some(Vec::new());
        } else {
            suite.config.test_paths.iter().map(|path| suite.root.join(path)).collect()
        };
        // pytest refuses a file that no plugin collects, and reads brackets and `::` as part of a test's id.
        let is_accepted = |place: &&Path| {
            let name = relative(place, &suite.root);
            (!place.is_file() || name.ends_with(".py")) && !name.contains('[') && !name.contains("::")
        };
        let accepted = places.iter().filter_map(|place| place.ancestors().find(is_accepted));
        let words: BTreeSet<String> =
            accepted.map(|place| format!("./{}", relative(place, &suite.root))).collect();
        (!words.is_empty()).then(|| words.into_iter().collect())
    }
}
