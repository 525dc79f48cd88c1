//! Launches a package's script, or the part of it that runs tests, with the probe preloaded.

use crate::package::Package;
use crate::spare::Invocation;
use crate::test_script::{Args, TestScript};
use crate::tool::Tool;
use crate::{command, shell};
use anyhow::{Result, bail, ensure};
use engine::{Discovery, Driver, Folder, Job, LIMITS, Launch, Output, Suite, Work};
use serde_json::json;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const PROBE: &[(&str, &str)] = engine::probe_files!(
    "lines.cjs" "run.cjs" "spawn.cjs" "test-file.cjs"
    "jest/compiled.cjs" "jest/preload.cjs" "jest/reporter.cjs" "jest/runner.cjs" "jest/sequencer.cjs"
    "mocha/follower.cjs" "mocha/main.cjs" "mocha/preload.cjs"
    "node/files.cjs" "node/preload.cjs" "node/tests.cjs" "node/wrap.cjs"
    "used/lines.cjs" "used/record.cjs" "used/scripts.cjs" "used/settings.cjs" "used/system.cjs"
    "vitest/follower.cjs" "vitest/main.cjs" "vitest/next-worker.cjs" "vitest/preload.cjs"
    "vitest/runner.mjs" "vitest/spare.cjs"
);

/// Earlier versions read their configuration in ways that the probe does not follow.
const OLDEST_JEST: u32 = 25;

/// Programs around the tool that fail a run for its coverage.
const COVERAGE_WRAPPERS: [&str; 2] = ["c8", "nyc"];

pub struct ScriptDriver<'a> {
    job: &'a Job<'a>,
    script: TestScript,
    args: Args,
    has_launched: AtomicBool,
    has_launched_whole: AtomicBool,
    /// The first launch that could have been started early.
    invocation: OnceLock<Invocation>,
}

impl<'a> ScriptDriver<'a> {
    pub fn new(tool: Tool, job: &'a Job) -> Result<Self> {
        let (suite, script) = (job.suite, TestScript::of(tool, job.suite));
        if suite.config.command.is_empty() {
            ensure_installed(suite, &script)?;
            ensure_recent_jest(suite, &script)?;
        }
        let (flags, paths) = (shell_words::join(job.args()), shell_words::join(&suite.config.test_paths));
        Ok(Self {
            job,
            script,
            args: Args { flags, paths },
            has_launched: false.into(),
            has_launched_whole: false.into(),
            invocation: OnceLock::new(),
        })
    }

    /// The script under the project's package manager, unless the user has added to what it runs.
    fn own_command(&self) -> Option<Command> {
        let suite = self.job.suite;
        let name = self.script.name.filter(|_| self.args.flags.is_empty() && self.args.paths.is_empty())?;
        let words = shell::managed(suite, name)?;
        if self.script.run_count() == 0 {
            return Some(shell::script(suite, &self.script.or_plain_tool(words.join(" "), &self.args)));
        }
        let mut command = shell::command(suite, &words[0]);
        command.args(&words[1..]).env("npm_config_update_notifier", "false");
        Some(command)
    }

    /// Preloads the probe, and returns the `Settings` of channel.cjs and the project's own `NODE_OPTIONS`.
    fn add_probe(
        &self,
        command: &mut Command,
        work: &Work,
        is_own_command: bool,
    ) -> Result<(String, String)> {
        let (job, folder) = (self.job, node_tools::install_probe(PROBE)?);
        let is_alone = self.script.is_simple() && job.suite.config.command.is_empty();
        let needs_spawn = is_own_command || !is_alone || self.script.has_word_in_run("cross-env");
        let files = self.script.tools().map(|tool| format!("{}/preload.cjs", tool.name()));
        let files = files.chain(needs_spawn.then(|| "spawn.cjs".into()));
        let preload: Vec<String> =
            files.map(|file| format!("--require {}", json!(folder.join(file)))).collect();
        let preload = preload.join(" ");
        let follows_whole = self.has_launched_whole.swap(work.is_whole, Ordering::Relaxed);
        // What a crashed process used is lost, and nobody sees what a build or a wrapper reads.
        let is_first = !self.has_launched.swap(true, Ordering::Relaxed);
        let records = job.records && is_first && is_alone && !self.script.builds_first() && !job.interactive;
        let settings = json!({
            "root": job.suite.root,
            "limits": LIMITS,
            "preload": preload,
            "list": job.list,
            "whole": work.is_whole,
            "resumesWhole": follows_whole && is_alone,
            "isOwnCommand": is_own_command,
            "isAlone": is_alone,
            "picksAll": is_alone && job.picks_all(work),
            "details": job.list || !job.scope.files_with_lines.is_empty(),
            "failFast": job.fail_fast,
            "jobs": job.jobs,
            "seed": job.seed,
            "noCapture": job.no_capture,
            "interactive": job.interactive,
            "records": records,
            "checksTypes": records && self.script.tools().any(|tool| tool.checks_types(&job.suite.root)),
        });
        let set = command.get_envs().find(|(name, _)| *name == "NODE_OPTIONS").and_then(|(_, value)| value);
        let options = set.map(Into::into).or_else(|| job.suite.variable("NODE_OPTIONS")).unwrap_or_default();
        command
            .env("NODE_OPTIONS", format!("{preload} {}", options.display()).trim_end())
            .env("VERDIKT_PRELOAD", preload)
            .env_remove("NODE_TEST_CONTEXT");
        Ok((settings.to_string(), options.to_string_lossy().into()))
    }
}

/// Fails with advice if the script names a tool that is missing.
fn ensure_installed(suite: &Suite, script: &TestScript) -> Result<()> {
    let is_installed = |name| {
        node_tools::installed_program(&suite.root, name).is_some()
            || shell::is_on_path(suite, name)
            || shell::has_plug_n_play(&suite.root)
    };
    let mut needed = script.tools().map(Tool::name).filter(|name| script.has_word_in_run(name));
    match needed.find(|name| !is_installed(name)) {
        Some("node") => bail!("node is not installed, or not on PATH"),
        Some(name) => bail!("{name} is not installed: run `{} install`", shell::manager(suite)),
        None => Ok(()),
    }
}

/// Fails with advice if jest is too old to take the probe.
fn ensure_recent_jest(suite: &Suite, script: &TestScript) -> Result<()> {
    let mut copies = node_tools::node_modules(&suite.root).map(|folder| folder.join("jest"));
    let nearest = copies.find(|copy| script.has_word_in_run("jest") && copy.is_dir());
    let Some(Package(jest)) = nearest.map(|copy| Package::read(&Folder::read(&copy))) else { return Ok(()) };
    let version = jest["version"].as_str().unwrap_or_default();
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    ensure!(
        major.is_none_or(|major| major >= OLDEST_JEST),
        "jest {version} is older than {OLDEST_JEST}, so verdikt can only read what it prints: \
         use `verdikt run -- {} test`",
        shell::manager(suite)
    );
    Ok(())
}

impl Driver for ScriptDriver<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (job, script) = (self.job, &self.script);
        if script.tools().next().is_none() {
            // The root of a workspace: its members' tests may need what it builds.
            let text = Some(script.for_tests(&self.args, true)).filter(|text| !text.is_empty() && !job.list);
            return Ok(text.map(|text| Launch::new(shell::script(job.suite, &text), Output::Shown)));
        }
        let mut launcher = job.launcher();
        if let Some(command) = &mut launcher {
            command.args(job.args()).args(&job.suite.config.test_paths);
        }
        let own = work.is_plain.then(|| self.own_command()).flatten();
        let (is_script, is_own_command) = (launcher.is_none(), own.is_some());
        let partial = || command::keep_preload(&script.for_tests(&self.args, job.fail_fast));
        let mut command = launcher.or(own).unwrap_or_else(|| shell::script(job.suite, &partial()));
        let (settings, options) = self.add_probe(&mut command, work, is_own_command)?;
        let is_partial = is_script && !is_own_command;
        let invocation =
            is_partial.then(|| Invocation::of(job.suite, &command, &partial(), &options)).flatten();
        let warmups = Vec::from_iter(invocation.iter().map(|one| one.warmup.clone()));
        // A spare reads its settings as a greeting. Any other launch may start the tool several times, and only
        // the first could read one.
        let greeting = match invocation {
            Some(invocation) => {
                self.invocation.get_or_init(|| invocation);
                Some(settings)
            }
            None => {
                command.env("VERDIKT_SETTINGS", settings);
                None
            }
        };
        let ignores_coverage =
            !work.is_whole && COVERAGE_WRAPPERS.iter().any(|name| script.has_word_in_run(name));
        Ok(Some(Launch {
            has_probe: true,
            greeting,
            warmups,
            is_own_command,
            tool_runs: if is_script { script.run_count().max(1) } else { 0 },
            has_later_steps: script.has_wrapper() || is_own_command && script.steps_around().is_some(),
            benign_exits: if ignores_coverage { &[1] } else { &[] },
            ..Launch::new(command, Output::Shown)
        }))
    }

    fn after(&self, _work: &Work, _time: Duration) {
        if let Some(invocation) = self.invocation.get().filter(|_| self.job.keeps_spares()) {
            self.job.prepare_next_run(invocation);
        }
    }
}
