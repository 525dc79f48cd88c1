//! Building before the tests, which CTest does not do.

use crate::build_folder::BuildFolder;
use crate::listing::{Declared, read_json};
use anyhow::{Context, Result};
use engine::{Folder, Job, text_of};
use protocol::{Problem, SuiteError, clip};
use serde_json::Value;
use std::path::PathBuf;

pub struct Build<'a> {
    pub job: &'a Job<'a>,
    pub folder: BuildFolder,
}

impl Build<'_> {
    /// Where one folder builds several configurations, the user's `-C` or else the first.
    pub fn configuration(&self) -> Option<&str> {
        let given = self.job.args().skip_while(|word| *word != "-C" && *word != "--build-config").nth(1);
        let first = self.folder.variable("CMAKE_CONFIGURATION_TYPES").and_then(|all| all.split(';').next());
        given
            .map(String::as_str)
            .or(first.map(|first| self.folder.variable("CMAKE_BUILD_TYPE").unwrap_or(first)))
    }

    /// Builds these targets, or without any the default ones. A failure is reported, and gives `false`.
    pub fn make(&self, targets: &[String]) -> Result<bool> {
        let job = self.job;
        let mut command = job.suite.command("cmake");
        command.arg("--build").arg(&self.folder.path);
        command.args(self.configuration().iter().flat_map(|name| ["--config", name]));
        command.args(job.jobs.filter(|&jobs| jobs > 0).map(|jobs| format!("-j{jobs}")));
        command.args(targets.iter().flat_map(|name| ["--target", name]));
        let reply = job.ask_joined(job.unless_dry(command)?)?;
        if !reply.end.succeeded() {
            job.show(&reply.stdout);
            job.report(self.error(&clip::plain(&reply.stdout)));
        }
        Ok(reply.end.succeeded())
    }

    /// The first error of a compiler, or else the end of the log.
    fn error(&self, log: &str) -> SuiteError {
        let placed = log.lines().find_map(|line| {
            let (at, message) =
                line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
            Some((formats::failure::place(at)?, message))
        });
        let Some(((file, line), message)) = placed else {
            let lines: Vec<&str> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(12)..].join("\n");
            return SuiteError::new(Problem::Load, format!("the build failed:\n{tail}"));
        };
        let file = Some(self.folder.path.join(file).display().to_string());
        SuiteError { file, line: Some(line), ..SuiteError::new(Problem::Load, message) }
    }

    /// The targets that these tests run, if the default build may have left them out.
    pub fn extra_targets(&self, tests: &[Declared]) -> Result<Vec<String>> {
        let is_script = |file: &PathBuf| {
            file.ends_with("CMakeLists.txt") || file.extension().is_some_and(|it| it == "cmake")
        };
        let files = host::project::files(&self.job.suite.root, None, Vec::new());
        if !files.filter(is_script).any(|file| text_of(&file).contains("EXCLUDE_FROM_ALL")) {
            return Ok(Vec::new());
        }
        let is_run = |(target, file): &(String, String)| tests.iter().any(|test| test.may_run(target, file));
        Ok(self.programs()?.into_iter().filter(is_run).map(|(target, _)| target).collect())
    }

    /// Each executable's target and file, from CMake's file API. It answers when it next configures.
    fn programs(&self) -> Result<Vec<(String, String)>> {
        let api = self.folder.path.join(".cmake/api/v1");
        let (query, replies) = (api.join("query/client-verdikt"), api.join("reply"));
        let model = || -> Option<String> {
            let index =
                Folder::read(&replies).names.into_iter().filter(|name| name.starts_with("index-")).max()?;
            let index: Value = read_json(&replies.join(index)).ok()?;
            Some(index["reply"]["client-verdikt"]["codemodel-v2"]["jsonFile"].as_str()?.into())
        };
        if model().is_none() {
            std::fs::create_dir_all(&query).and_then(|()| std::fs::write(query.join("codemodel-v2"), ""))?;
            let mut configure = self.job.suite.command("cmake");
            configure.arg(&self.folder.path);
            self.job.read(configure)?;
        }
        let model: Value = read_json(&replies.join(model().context("CMake did not list its targets")?))?;
        let mut programs = Vec::new();
        for target in model["configurations"][0]["targets"].as_array().into_iter().flatten() {
            let target: Value = read_json(&replies.join(target["jsonFile"].as_str().unwrap_or_default()))?;
            let program = target["name"].as_str().zip(target["nameOnDisk"].as_str());
            let program = program.filter(|_| target["type"] == "EXECUTABLE");
            programs.extend(program.map(|(name, file)| (name.into(), file.into())));
        }
        Ok(programs)
    }
}
