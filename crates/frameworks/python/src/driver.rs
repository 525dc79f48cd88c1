//! pytest's command line, and the settings of the probe.

use crate::{environment, project};
use anyhow::Result;
use engine::{Discovery, Driver, Job, LIMITS, Launch, Namespace, Role, Work, install_probe};
use host::project::relative;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const PROBE: &[(&str, &str)] = engine::probe_files! {
    "verdikt_probe/__init__.py" "verdikt_probe/channel.py" "verdikt_probe/explain.py"
    "verdikt_probe/fixtures.py" "verdikt_probe/plan.py" "verdikt_probe/results.py" "verdikt_probe/session.py"
};

const NO_TESTS_COLLECTED: i32 = 5;

pub struct Session<'a>(pub &'a Job<'a>);

impl Driver for Session<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    /// Only `-j` needs the files beforehand.
    fn namespaces(&self) -> Result<Vec<Namespace>> {
        let root = &self.0.suite.root;
        let files = self.is_parallel().then(|| project::test_files(root)).into_iter().flatten();
        let possible =
            |file: PathBuf| Namespace { role: Role::Possible, ..Namespace::new(relative(&file, root), file) };
        Ok(files.map(possible).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let job = self.0;
        let Some(places) = self.places() else { return Ok(None) };
        let mut command = environment::pytest(job)?;
        environment::prepend(&mut command, "PYTHONPATH", &install_probe(PROBE)?)?;
        command.args(["-p", "verdikt_probe", "--continue-on-collection-errors"]);
        command.args(job.fail_fast.then_some("-x"));
        command.args(job.list.then_some(["--collect-only", "-qq"]).into_iter().flatten());
        command.args(job.scope.inner_roots.iter().map(|root| format!("--ignore={}", root.display())));
        command.args(job.args()).args(places);
        Ok(Some(Launch {
            benign_exits: &[NO_TESTS_COLLECTED],
            ..Launch::probed(command, self.settings(work))
        }))
    }
}

impl Session<'_> {
    fn is_parallel(&self) -> bool {
        self.0.jobs.is_some_and(|jobs| jobs != 1)
    }

    fn settings(&self, work: &Work) -> String {
        let (job, scope) = (self.0, &self.0.scope);
        // These are set where the plugin that has them is installed.
        let mut options = serde_json::Map::new();
        options.extend(job.seed.map(|seed| ("randomly_seed".into(), seed.into())));
        options.extend(self.is_parallel().then(|| ("numprocesses".into(), 0.into())));
        options.extend((!work.is_whole).then(|| ("cov_fail_under".into(), 0.into())));
        let at_lines = scope.files_with_lines.iter().map(|file| relative(file, &job.suite.root));
        json!({
            "options": options,
            "limits": LIMITS,
            "details": job.list || scope.picks_tests,
            "at-lines": Vec::from_iter(at_lines),
            "by-test": scope.picks_tests,
            "by-tag": !scope.included_tags.is_empty(),
        })
        .to_string()
    }

    /// The arguments that tell pytest where to look, or `None` if nothing selected is here. Without
    /// any it follows `testpaths`. They may cover too much: the probe asks about each file.
    fn places(&self) -> Option<Vec<String>> {
        let (suite, scope) = (self.0.suite, &self.0.scope);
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
