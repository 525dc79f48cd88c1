//! pytest's spares. probe/verdikt_probe/spare decides how far each of them gets.

use anyhow::{Context, Result};
use engine::spare::{Setting, Spare, Spares, Warmup, is_script};
use engine::stamp::{Stamp, digest, stamp};
use engine::text_of;
use host::project;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Under `--changed` these differ from one edit to the next, so a spare learns them only from its run.
const LATE_SETTINGS: [&str; 4] = ["by-test", "is-whole", "ranks", "unchanged"];

/// One launch of pytest. The next is expected to be the same.
#[derive(Serialize, Deserialize)]
pub struct Invocation {
    setting: Setting,
    probe: PathBuf,
    args: Vec<String>,
    plan: Plan,
}

/// What a spare is told as it starts.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Plan {
    /// What starts pytest.
    words: Vec<String>,
    /// Those that it is to assume. Without them, it waits for its arguments too.
    settings: Option<Value>,
    /// The test files to load are those that start with one of these. If that is unknown, it waits to be told.
    paths: Option<Vec<String>>,
    /// The file to wait before.
    edited: Option<PathBuf>,
    /// Without one, how many bytes of the project's code it may load.
    allowance: u64,
}

impl Invocation {
    /// `None` unless the command is pytest itself: the effects of a wrapper such as `uv run` are unseen.
    /// Its first `own_words` arguments belong to the program, as `-m pytest` does.
    pub fn of(
        command: &Command,
        own_words: usize,
        probe: &Path,
        settings: &Value,
        paths: Option<Vec<String>>,
    ) -> Option<Self> {
        let all = std::iter::once(command.get_program()).chain(command.get_args());
        let mut words = all.map(|word| word.to_str().map(String::from)).collect::<Option<Vec<_>>>()?;
        let args = words.split_off(own_words + 1);
        // A run that asks for an explanation must get the spare that any other would.
        let mut settings = settings.clone();
        settings["explain"] = true.into();
        settings.as_object_mut()?.retain(|key, _| paths.is_some() || !LATE_SETTINGS.contains(&&**key));
        let plan = Plan { words, settings: Some(settings), paths, ..Plan::default() };
        let invocation = Self { setting: Setting::of(command), probe: probe.into(), args, plan };
        invocation.is_plain_pytest().then_some(invocation)
    }

    pub fn warmup(&self) -> Warmup {
        let step = digest(serde_json::to_string(&self.plan).ok());
        Warmup { key: digest((&self.plan.words, self.program())), steps: vec![step] }
    }

    /// One spare waits before the file that was edited last, and one before nearly all of the project's code. The
    /// third has only loaded pytest, and so serves any arguments.
    pub fn provide(&self, spares: &mut Spares) -> Result<()> {
        let sources = sources(&self.setting.folder);
        let edited = sources.iter().max_by_key(|(_, [_inode, _size, changed @ ..])| *changed);
        let edited = edited.and_then(|(file, _)| file.canonicalize().ok());
        let edited = edited.map(|file| Plan { edited: Some(file), ..self.plan.clone() });
        // A project's first files tend to be short, and to import its libraries. The rounding keeps an edit
        // from changing the plan.
        let bytes: u64 = sources.iter().map(|(_, [_inode, size, ..])| *size as u64).sum();
        let early = Plan { allowance: (bytes / 10).next_power_of_two() / 2, ..self.plan.clone() };
        let for_any = Plan { words: self.plan.words.clone(), ..Plan::default() };
        let plans = edited.into_iter().chain([early, for_any]);
        spares.provide(&plans.map(|plan| self.spare(&plan)).collect::<Result<Vec<_>>>()?)
    }

    fn spare(&self, plan: &Plan) -> Result<Spare> {
        let inherited = self.setting.variable("PYTHONPATH").context("the probe is not on PYTHONPATH")?;
        let search_path = [self.probe.join("spare").into_os_string(), inherited].join(":".as_ref());
        let json = serde_json::to_string(plan)?;
        let mut command = self
            .setting
            .command(&[("PYTHONPATH", &search_path), ("VERDIKT_SPARE", json.as_ref())], &plan.words);
        let mut warmup = self.warmup();
        match plan.settings {
            Some(_) => _ = command.args(&self.args),
            None => warmup.steps.clear(),
        }
        Ok(Spare { command, warmup, one_pipe: false })
    }

    fn is_plain_pytest(&self) -> bool {
        let Some(program) = self.program() else { return false };
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        if self.plan.words[0].contains('=') {
            false
        } else if name.starts_with("python") {
            self.plan.words[1..].starts_with(&["-m".into(), "pytest".into()]) && !is_script(&program)
        } else {
            name == "pytest" && text_of(&program).contains("console_main")
        }
    }

    fn program(&self) -> Option<PathBuf> {
        self.setting.program(&self.plan.words[0])
    }
}

fn sources(root: &Path) -> Vec<(PathBuf, Stamp)> {
    let is_python = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "py");
    let files = project::files(root, None, Vec::new()).filter(is_python);
    files.filter_map(|file| stamp(&file).map(|stamp| (file, stamp))).collect()
}
