//! RSpec's command line, and the settings of the probe.

use crate::project;
use anyhow::Result;
use engine::{Discovery, Driver, Job, LIMITS, Launch, Namespace, Role, Work, install_probe};
use host::project::relative;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

const PROBE: &[(&str, &str)] = engine::probe_files! {
    "verdikt_probe.rb" "verdikt_probe/channel.rb" "verdikt_probe/explain.rb" "verdikt_probe/plan.rb"
    "verdikt_probe/results.rb" "verdikt_probe/session.rb"
};

pub struct Session<'a>(pub &'a Job<'a>);

impl Driver for Session<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    /// Only `-j` needs the files beforehand. A coverage threshold needs them all in one process.
    fn namespaces(&self) -> Result<Vec<Namespace>> {
        let root = &self.0.suite.root;
        let is_shared_out =
            self.0.jobs.is_some_and(|jobs| jobs != 1) && !project::has_coverage_threshold(root);
        let files = is_shared_out.then(|| project::spec_files(root)).into_iter().flatten();
        Ok(files
            .map(|file| Namespace { role: Role::Possible, ..Namespace::new(relative(&file, root), file) })
            .collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (job, suite) = (self.0, self.0.suite);
        let mut command = job.launcher().unwrap_or_else(|| self.rspec());
        command.args(job.args()).args(&suite.config.test_paths);
        // `RUBYOPT` cannot hold a path with spaces.
        let mut prepend = |name: &str, mut value: OsString, separator: &str| {
            suite.variable(name).iter().for_each(|own| value.extend([OsStr::new(separator), own]));
            command.env(name, value);
        };
        prepend("RUBYLIB", install_probe(PROBE)?.into(), ":");
        prepend("RUBYOPT", "-rverdikt_probe".into(), " ");
        Ok(Some(Launch::probed(command, self.settings(work))))
    }
}

impl Session<'_> {
    fn rspec(&self) -> Command {
        let suite = self.0.suite;
        let is_bundled =
            suite.variable("BUNDLE_GEMFILE").is_some() || suite.folders().any(project::has_gemfile);
        let mut command = suite.command(if is_bundled { "bundle" } else { "rspec" });
        command.args(is_bundled.then_some(["exec", "rspec"]).into_iter().flatten());
        command
    }

    /// Words of the form `KEY=VALUE`, with a NUL between them. The probe has no JSON parser.
    fn settings(&self, work: &Work) -> String {
        let (job, scope) = (self.0, &self.0.scope);
        let switches = [
            ("list", job.list),
            ("whole", work.is_whole),
            ("picks-all", job.picks_all(work)),
            ("fail-fast", job.fail_fast),
            ("no-capture", job.no_capture),
            ("by-test", scope.picks_tests),
            ("by-line", !scope.files_with_lines.is_empty()),
        ];
        let mut words =
            vec![format!("longest-text={}", LIMITS.text), format!("most-causes={}", LIMITS.causes)];
        words.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(key, _)| format!("{key}=on")));
        words.extend(job.seed.map(|seed| format!("seed={seed}")));
        let named = scope.paths.iter().copied().chain(scope.named_files.iter().map(PathBuf::as_path));
        let named = named.filter(|path| path.is_dir() || path.is_file() && project::is_spec(path));
        words.extend(named.map(|path| format!("named={}", path.display())));
        words.join("\0")
    }
}
