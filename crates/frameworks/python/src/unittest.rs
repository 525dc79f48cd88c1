//! `python -m unittest` and Django's `manage.py test`, which share a probe.

use crate::{choice, driver, environment, project};
use anyhow::Result;
use engine::{
    Adapter, Description, Discovery, Driver, Drivers, Folder, Job, Launch, Namespace, Suite, Work,
    install_probe,
};
use host::project::relative;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROBE: &[(&str, &str)] = engine::probe_files! {
    "sitecustomize.py" "verdikt_probe/customize.py"
    "verdikt_probe/__init__.py" "verdikt_probe/channel.py" "verdikt_probe/explain.py"
    "verdikt_probe/lines.py" "verdikt_probe/unit/__init__.py" "verdikt_probe/unit/hooks.py"
    "verdikt_probe/unit/plan.py" "verdikt_probe/unit/results.py"
};

pub struct Unittest;

impl Adapter for Unittest {
    fn describe(&self) -> Description {
        Description { name: "unittest", replaces: &["pytest"], ..crate::Pytest.describe() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        choice::is_unittest(folder)
    }

    fn owns(&self, _outer: &Path, inner: &Path) -> bool {
        project::is_plain_folder(inner)
    }

    fn is_for_another_tool(&self, _root: &Path, file: &Path) -> bool {
        !is_module_name(file)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        let mut searches = searches(job.suite);
        if searches.is_empty() || job.launcher().is_some() {
            searches =
                [(vec!["-m".into(), "unittest".into()], searches.into_values().flatten().collect())].into();
        }
        Ok(searches.into_iter().map(|(words, files)| Box::new(Run { job, words, files }) as _).collect())
    }
}

pub struct Django;

impl Adapter for Django {
    fn describe(&self) -> Description {
        // Processes of ours would all use the same test database, and Django's workers each get their own.
        let replaces = &["pytest", "unittest"];
        Description { name: "django", replaces, is_parallel: true, ..crate::Pytest.describe() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        choice::is_django(folder)
    }

    fn owns(&self, _outer: &Path, inner: &Path) -> bool {
        project::is_plain_folder(inner)
    }

    fn is_for_another_tool(&self, _root: &Path, file: &Path) -> bool {
        !is_module_name(file)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        // Without `--noinput`, Django asks about the test database that an ended process has left.
        let mut words = Vec::from(["manage.py", "test", "--noinput"].map(String::from));
        words.extend(job.seed.map(|seed| format!("--shuffle={seed}")));
        words.extend(workers(job)?.map(|count| format!("--parallel={count}")));
        words.extend(job.suite.config.test_paths.iter().cloned());
        Ok(vec![Box::new(Run { job, words, files: Vec::new() })])
    }
}

struct Run<'a> {
    job: &'a Job<'a>,
    /// Python's arguments, unless the suite has a `command`.
    words: Vec<String>,
    /// The test files that it is expected to find.
    files: Vec<PathBuf>,
}

impl Driver for Run<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.files.iter().map(|file| driver::possible_namespace(self.job, file.clone())).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let job = self.job;
        let mut command = job.launcher().map_or_else(|| python(job, &self.words), Ok)?;
        environment::prepend(command.args(job.args()), "PYTHONPATH", &install_probe(PROBE)?)?;
        command.envs(job.no_capture.then_some(("PYTHONUNBUFFERED", "1")));
        let mut settings = driver::common_settings(job);
        settings["fail-fast"] = job.fail_fast.into();
        settings["picks-all"] = job.picks_all(work).into();
        settings["no-capture"] = job.no_capture.into();
        let launch = Launch::probed(command, settings.to_string());
        Ok(Some(Launch { benign_exits: &[driver::NO_TESTS_COLLECTED], ..launch }))
    }
}

/// Discovery passes over a file such as `test-cart.py` in silence.
fn is_module_name(file: &Path) -> bool {
    file.file_stem()
        .is_some_and(|stem| stem.to_string_lossy().chars().all(|c| c.is_alphanumeric() || c == '_'))
}

fn python(job: &Job, words: &[impl AsRef<std::ffi::OsStr>]) -> Result<Command> {
    let mut command = environment::python(job.suite)?;
    command.args(words);
    Ok(command)
}

/// Python's arguments for each discovery that it takes to reach every test file, with those files.
/// One discovery has one pattern, and enters only packages.
fn searches(suite: &Suite) -> BTreeMap<Vec<String>, Vec<PathBuf>> {
    let (root, mut searches) = (&suite.root, BTreeMap::<_, Vec<_>>::new());
    let mut places = Vec::from_iter(suite.config.test_paths.iter().map(|path| root.join(path)));
    places.extend(places.is_empty().then(|| root.clone()));
    for place in &places {
        for file in project::files_with_cases(place, choice::is_test_name) {
            let is_top = |folder: &&Path| folder == root || !folder.join("__init__.py").exists();
            let top = file.ancestors().skip(1).find(is_top).unwrap_or(root);
            let start = if top.starts_with(place) { top } else { place };
            let is_usual = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"test"));
            let [start, top] = [start, top].map(|folder| relative(folder, root));
            let mut words =
                Vec::from(["-m", "unittest", "discover", "-s", &start, "-t", &top].map(String::from));
            words.extend((!is_usual).then(|| "--pattern=*_test.py".into()));
            searches.entry(words).or_default().push(file);
        }
    }
    searches
}

/// How many workers Django is to have under `-j`.
fn workers(job: &Job) -> Result<Option<String>> {
    let Some(count) = job.jobs.filter(|&count| count != 1) else { return Ok(None) };
    let obstacle = if job.launcher().is_some() {
        "its `command` decides about `--parallel`"
    } else if job.timeout.is_some() {
        "its workers do not say which test is running, as `--timeout` needs"
    } else if !job.ask(python(job, &["-c", "import tblib"])?)?.end.succeeded() {
        "its workers cannot report a failure unless tblib is installed"
    } else {
        return Ok(Some(if count == 0 { "auto".into() } else { count.to_string() }));
    };
    job.note(format!("`-j` was not passed to Django: {obstacle}"));
    Ok(None)
}
