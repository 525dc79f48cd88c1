//! pytest, with a plugin on `PYTHONPATH`. See docs/python.md.

mod environment;
mod project;

use crate::adapter::{Adapter, Description};
use crate::discover;
use crate::engine::{Job, Step, install_probe};
use crate::suite::{Folder, Suite};
use anyhow::Result;
use host::project::relative;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub const ADAPTERS: &[&dyn Adapter] = &[&Pytest];

const PROBE: &[(&str, &str)] = &[
    ("verdikt_probe/__init__.py", include_str!("verdikt_probe/__init__.py")),
    ("verdikt_probe/channel.py", include_str!("verdikt_probe/channel.py")),
    ("verdikt_probe/explain.py", include_str!("verdikt_probe/explain.py")),
    ("verdikt_probe/fixtures.py", include_str!("verdikt_probe/fixtures.py")),
    ("verdikt_probe/plan.py", include_str!("verdikt_probe/plan.py")),
    ("verdikt_probe/results.py", include_str!("verdikt_probe/results.py")),
    ("verdikt_probe/session.py", include_str!("verdikt_probe/session.py")),
];

const NO_TESTS_COLLECTED: i32 = 5;

struct Pytest;

impl Adapter for Pytest {
    fn describe(&self) -> Description {
        Description { name: "pytest", extensions: &["py"], file_namespaces: true, ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        project::is_suite(folder)
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        project::collects(outer, inner)
    }

    fn run(&self, job: &Job) -> Result<()> {
        let Some(places) = places(job) else { return Ok(()) };
        let probe = install_probe(PROBE)?;
        let hands = hands(job);
        job.in_parallel((0..hands.len().max(1)).collect(), |at| {
            job.run_to_the_end(|_| {
                let mut command = environment::pytest(job)?;
                environment::prepend(&mut command, "PYTHONPATH", &probe)?;
                command.args(["-p", "verdikt_probe", "--continue-on-collection-errors"]);
                command.args(job.fails_fast().then_some("-x"));
                command.args(job.query.list.then_some(["--collect-only", "-qq"]).into_iter().flatten());
                command.args(
                    job.selector.inner_roots().iter().map(|root| format!("--ignore={}", root.display())),
                );
                command.args(job.args()).args(&places);
                let greeting = Some(settings(job, &hands, at));
                Ok(Some(Step { greeting, benign_exits: &[NO_TESTS_COLLECTED], ..Step::probed(command) }))
            })
        })
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        discover::neighbours(suite)
    }
}

/// What the probe needs to know. Of several processes, the first takes any file that was not dealt.
fn settings(job: &Job, hands: &[Vec<String>], at: usize) -> String {
    let query = job.query;
    // These are set where the plugin that has them is installed.
    let mut options = serde_json::Map::new();
    options.extend(query.seed.map(|seed| ("randomly_seed".into(), seed.into())));
    options.extend((hands.len() > 1).then(|| ("numprocesses".into(), 0.into())));
    let is_whole = job.selector.wants_everything() && hands.len() <= 1;
    options.extend((!is_whole).then(|| ("cov_fail_under".into(), 0.into())));
    let at_lines = query.paths.iter().filter(|one| one.line.is_some());
    json!({
        "options": options,
        "details": query.list || !job.selector.wants_whole_namespaces(),
        "at-lines": at_lines.map(|one| relative(one.path.as_ref(), &job.suite.root)).collect::<Vec<_>>(),
        "by-test": !job.selector.wants_whole_namespaces(),
        "by-tag": !query.include.is_empty(),
        "only": if at == 0 { &[][..] } else { &hands[at] },
        "others": hands.iter().skip(1).flatten().filter(|_| at == 0).collect::<Vec<_>>(),
    })
    .to_string()
}

/// The test files of each process, under `-j`.
fn hands(job: &Job) -> Vec<Vec<String>> {
    if job.query.jobs.unwrap_or(1) == 1 {
        return Vec::new();
    }
    let root = &job.suite.root;
    let named = named_files(job);
    let is_selected = |file: &PathBuf| {
        let mut paths = job.selector.paths().peekable();
        named.as_ref().is_none_or(|named| named.contains(file))
            && (paths.peek().is_none() || paths.any(|path| file.starts_with(path)))
    };
    let files = project::test_files(root).filter(is_selected).map(|file| relative(&file, root));
    job.deal(files.collect(), String::as_str)
}

/// The arguments that tell pytest where to look, or `None` if nothing selected is here. Without
/// any it follows `testpaths`. They may cover too much: the probe asks about each file.
fn places(job: &Job) -> Option<Vec<String>> {
    let root = &job.suite.root;
    let places = match named_files(job) {
        Some(files) => files,
        None if job.selector.paths().next().is_some() => {
            job.selector.paths().map(Path::to_path_buf).collect()
        }
        None if job.suite.config.test_paths.is_empty() => return Some(Vec::new()),
        None => job.suite.config.test_paths.iter().map(|path| root.join(path)).collect(),
    };
    // pytest refuses a file that no plugin collects, and reads brackets and `::` as part of a test's id.
    let is_accepted = |place: &Path| {
        let name = relative(place, root);
        (!place.is_file() || name.ends_with(".py")) && !name.contains('[') && !name.contains("::")
    };
    let accepted = places
        .iter()
        .filter(|place| !discover::is_foreign(job.suite, place))
        .filter_map(|place| place.ancestors().find(|place| is_accepted(place)));
    let words: BTreeSet<String> = accepted.map(|place| format!("./{}", relative(place, root))).collect();
    (!words.is_empty()).then(|| words.into_iter().collect())
}

/// The files behind the names that a retest, `--ns` or `--var` gives. They may lie outside `testpaths`.
fn named_files(job: &Job) -> Option<BTreeSet<PathBuf>> {
    let (query, suite) = (job.query, job.suite);
    let names: Vec<&str> = if query.retest {
        let targets = query.outstanding.iter().filter(|target| target.suite == suite.id);
        targets.map(|target| target.ns.as_deref()).collect::<Option<_>>()?
    } else if query.namespaces.is_empty() && query.vars.is_empty() {
        return None;
    } else {
        query.namespaces.iter().chain(&query.vars).flat_map(|name| suite.local_names(name)).collect()
    };
    let file = |name: &str| suite.root.join(name).ancestors().find(|path| path.is_file()).map(PathBuf::from);
    Some(names.into_iter().filter_map(file).collect())
}
