//! The `cargo` commands of a job, with the user's arguments in their places.

use crate::manifest::{self, Manifest};
use crate::target::Target;
use engine::Job;
use std::path::PathBuf;
use std::process::Command;

const PACKAGE_FLAGS: &[&str] = &["-p", "--package", "--workspace", "--all", "--manifest-path"];
const TARGET_FLAGS: &[&str] =
    &["--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc"];
const NAMED_TARGET_FLAGS: &[&str] = &["--bin", "--test", "--example", "--bench"];
/// These would change the output that is read.
const DROPPED_FLAGS: &[&str] = &["-q", "--quiet", "-v", "-vv", "--verbose", "--no-fail-fast"];

pub struct Invocation<'a> {
    pub job: &'a Job<'a>,
    /// The folder that the compiler's relative paths start from.
    pub base: PathBuf,
    /// Whether all members are tested, and not only those that Cargo takes by default.
    pub takes_workspace: bool,
    /// The user's flags that choose targets.
    pub targets: Vec<&'a str>,
    others: Vec<&'a str>,
    /// What the user put after `--`.
    pub for_harness: Vec<&'a str>,
}

impl<'a> Invocation<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (mut targets, mut others, mut for_harness) = (Vec::new(), Vec::new(), Vec::new());
        for args in [&job.suite.config.args[..], job.given_args] {
            let mut args = args.iter().map(String::as_str);
            while let Some(arg) = args.next() {
                match arg.split('=').next().unwrap_or(arg) {
                    "--" => for_harness.extend(args.by_ref().filter(|arg| !matches!(*arg, "-q" | "--quiet"))),
                    _ if NAMED_TARGET_FLAGS.contains(&arg) => {
                        targets.extend([arg].into_iter().chain(args.next()))
                    }
                    flag if TARGET_FLAGS.contains(&flag) || NAMED_TARGET_FLAGS.contains(&flag) => {
                        targets.push(arg)
                    }
                    flag if DROPPED_FLAGS.contains(&flag) => {}
                    _ => others.push(arg),
                }
            }
        }
        let is_given = |flags: &[&str]| for_harness.iter().any(|arg| flags.contains(arg));
        // The harness refuses a flag that it is given twice.
        let lets_through = job.no_capture && !is_given(&["--nocapture", "--no-capture"]);
        let shows = job.verbose && !job.list && !is_given(&["--show-output"]);
        // The output of tests that ran side by side could not be told apart.
        let is_serial = job.no_capture && !for_harness.iter().any(|arg| arg.starts_with("--test-threads"));
        let added =
            [(lets_through, "--nocapture"), (shows, "--show-output"), (is_serial, "--test-threads=1")];
        for_harness.extend(added.into_iter().filter_map(|(is_wanted, flag)| is_wanted.then_some(flag)));
        let (root, manifest) = (&job.suite.root, Manifest::read(&job.suite.root));
        let is_workspace = manifest.get(&["workspace"]).is_some();
        let base = if is_workspace { root } else { manifest::workspace_root(root) }.into();
        let mut cargo = Self { job, base, takes_workspace: false, targets, others, for_harness };
        // A path argument reaches a member that `default-members` leaves out.
        let keeps_defaults =
            manifest.get(&["workspace", "default-members"]).is_some() && !cargo.leaves_defaults(&manifest);
        cargo.takes_workspace = is_workspace && !keeps_defaults && !cargo.chooses_packages();
        cargo
    }

    pub fn chooses_packages(&self) -> bool {
        let is_choice = |arg: &&str| {
            arg.starts_with("-p") || PACKAGE_FLAGS.contains(&arg.split('=').next().unwrap_or(arg))
        };
        self.others.iter().any(is_choice)
    }

    pub fn cargo(&self) -> Command {
        self.job.launcher().unwrap_or_else(|| self.job.suite.command("cargo"))
    }

    /// `cargo test` for the targets that the user's arguments choose.
    pub fn as_given(&self) -> Command {
        self.test(&self.targets)
    }

    /// `cargo test` for one target. Naming its package may change features, so that is a last resort.
    pub fn alone(&self, target: &Target) -> Command {
        let mut flags = target.flags();
        if target.has_ambiguous_flags && !self.chooses_packages() {
            flags.extend(["--package", &target.package]);
        }
        self.test(&flags)
    }

    pub fn test(&self, flags: &[&str]) -> Command {
        let mut command = self.cargo();
        command.arg("test").args(flags).args(&self.others);
        command.args((self.takes_workspace && !flags.contains(&"--package")).then_some("--workspace"));
        command.args((!self.job.fail_fast).then_some("--no-fail-fast"));
        command.args(["--message-format=json-render-diagnostics", "--color=never"]);
        command
            .args(["--config=term.quiet=false", "--config=term.verbose=false", "--"])
            .args(&self.for_harness);
        command
    }

    /// Whether the selection names something outside the workspace's default members.
    fn leaves_defaults(&self, manifest: &Manifest) -> bool {
        let defaults = manifest.members("default-members");
        let is_default = |path: &std::path::Path| {
            let package = path.ancestors().find(|folder| folder.join(manifest::FILE_NAME).is_file());
            defaults.iter().any(|member| Some(member.as_path()) == package)
        };
        !self.job.scope.paths.iter().copied().all(is_default)
    }
}
