//! The programs that can be stages: our own binaries, and those swapped in for them.

use anyhow::{Context, Result, bail};
use host::config::Config;
pub use host::stage::sibling;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const STALL_SECONDS: u32 = 15;

#[derive(Clone)]
pub(crate) struct Program {
    pub words: Vec<String>,
    /// The folder of the `verdikt.toml` that names it, which its relative paths start from.
    folder: Option<PathBuf>,
}

impl Program {
    pub fn command(&self) -> Command {
        let program = Path::new(&self.words[0]);
        let folder = self.folder.as_ref().filter(|_| program.components().count() > 1);
        let mut command = Command::new(folder.map_or(program.into(), |folder| folder.join(program)));
        command.args(&self.words[1..]);
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        command
    }
}

#[derive(Clone, Default)]
pub struct Swaps {
    pub(crate) runner: Option<Program>,
    pub(crate) parser: Option<Program>,
    pub(crate) filters: Vec<Program>,
    pub(crate) cache: Option<Program>,
    pub(crate) reporter: Option<Program>,
    /// `None` waits for ever.
    pub(crate) stall_timeout: Option<Duration>,
}

impl Swaps {
    /// Those of the project's `[stages]`, and over them those of `--stage NAME=CMD`.
    pub fn load(project: &Path, flags: &[String]) -> Result<Self> {
        let stages = Config::load(project)?.stages;
        let seconds = stages.stall_timeout.unwrap_or(STALL_SECONDS);
        let mut swaps = Self {
            stall_timeout: (seconds > 0).then(|| Duration::from_secs(seconds.into())),
            ..Self::default()
        };
        let single = [
            ("runner", stages.runner),
            ("parser", stages.parser),
            ("cache", stages.cache),
            ("reporter", stages.reporter),
        ];
        let filters = stages.filters.into_iter().map(|words| ("filter", words));
        for (name, words) in
            single.into_iter().filter_map(|(name, words)| Some((name, words?))).chain(filters)
        {
            swaps
                .set(name, Program { words, folder: Some(project.into()) })
                .context("[stages] in verdikt.toml")?;
        }
        for flag in flags {
            let (name, line) =
                flag.split_once('=').with_context(|| format!("--stage {flag}: expected NAME=CMD"))?;
            let words = shell_words::split(line).with_context(|| format!("--stage {flag}"))?;
            swaps.set(name, Program { words, folder: None }).with_context(|| format!("--stage {flag}"))?;
        }
        Ok(swaps)
    }

    /// Whether any program but ours would see the events of parsed logs.
    pub fn reads_logs(&self) -> bool {
        self.parser.is_some() || !self.filters.is_empty() || self.reporter.is_some()
    }

    fn set(&mut self, name: &str, program: Program) -> Result<()> {
        match name {
            _ if program.words.is_empty() => bail!("the {name} has no command"),
            "runner" => self.runner = Some(program),
            "parser" => self.parser = Some(program),
            "filter" => self.filters.push(program),
            "cache" => self.cache = Some(program),
            "reporter" => self.reporter = Some(program),
            _ => bail!("the stages are runner, parser, filter, cache and reporter"),
        }
        Ok(())
    }
}
