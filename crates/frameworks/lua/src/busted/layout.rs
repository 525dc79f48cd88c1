//! Which files busted would run.

use crate::harness::Harness;
use crate::names::{is_source, other_language};
use anyhow::{Context, Result, anyhow, ensure};
use engine::{Job, text_of};
use mlua::{Function, HookTriggers, Lua, LuaOptions, StdLib, Table};
use std::path::{Path, PathBuf};

pub const CONFIG: &str = ".busted";
pub const SPECS: &str = "spec";

/// What survey.lua prints.
#[derive(serde::Deserialize)]
pub struct Layout {
    pub lua: Option<String>,
    roots: Vec<String>,
    /// Lua patterns for the names of files.
    patterns: Vec<String>,
    excluded: Vec<String>,
    recursive: bool,
}

impl Layout {
    /// A `.busted` that is plain data is read here. Anything else takes a process of the project's interpreter.
    pub fn of(job: &Job, harness: &Harness) -> Result<Self> {
        let config = job.suite.root.join(CONFIG);
        if job.args().next().is_none() {
            if !config.exists() {
                let (roots, patterns) = (vec![SPECS.into()], vec!["_spec".into()]);
                return Ok(Self { lua: None, roots, patterns, excluded: Vec::new(), recursive: true });
            } else if let Ok(layout) = Self::of_plain_data(&text_of(&config)) {
                return Ok(layout);
            }
        }
        let printed = job.read(harness.command("busted/survey")?).context("cannot read busted's options")?;
        serde_json::from_str(printed.lines().last().unwrap_or_default())
            .context("cannot read busted's options")
    }

    /// Fails if the `.busted` reads any global or runs for long.
    fn of_plain_data(config: &str) -> mlua::Result<Self> {
        let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE, LuaOptions::default())?;
        let limit = HookTriggers::new().every_nth_instruction(100_000);
        lua.set_hook(limit, |_, _| Err(mlua::Error::runtime("it runs for long")))?;
        let no_globals = lua.load("setmetatable({}, { __index = error })").eval()?;
        let tasks: Table = lua.load(config).set_environment(no_globals).call(())?;
        let combine: Function = lua.load(include_str!("../../probe/busted/options.lua")).call(())?;
        let options: Table = combine.call((lua.create_table()?, tasks))?;
        Ok(Self {
            lua: options.get("lua")?,
            roots: options.get("ROOT")?,
            patterns: options.get("pattern")?,
            excluded: options.get("exclude-pattern")?,
            recursive: options.get("recursive")?,
        })
    }

    /// In busted's order. As for busted, a folder that is given as a path is one more root.
    pub fn files(&self, job: &Job) -> Result<Vec<PathBuf>> {
        let configured = &job.suite.config.test_paths;
        let names = if configured.is_empty() { &self.roots } else { configured };
        let mut roots: Vec<PathBuf> = names.iter().map(|name| job.suite.root.join(name)).collect();
        let has_paths = !job.scope.paths.is_empty();
        for (name, root) in names.iter().zip(&roots) {
            ensure!(root.exists() || has_paths, "busted's specs should be in {name}, which does not exist");
        }
        let is_new = |path: &&Path| path.is_dir() && !roots.iter().any(|root| root.starts_with(path));
        let given: Vec<PathBuf> = job.scope.paths.iter().copied().filter(is_new).map(PathBuf::from).collect();
        roots.extend(given);
        self.matching(&roots).map_err(|error| anyhow!("cannot use busted's pattern for files: {error}"))
    }

    fn matching(&self, roots: &[PathBuf]) -> mlua::Result<Vec<PathBuf>> {
        let lua = Lua::new_with(StdLib::STRING, LuaOptions::default())?;
        let find: Function = lua.globals().get::<Table>("string")?.get("find")?;
        let matches = |file: &Path, patterns: &[String]| {
            let name = file.file_name().unwrap_or_default();
            patterns.iter().try_fold(false, |found, pattern| {
                mlua::Result::Ok(found || find.call::<Option<usize>>((name, pattern.as_str()))?.is_some())
            })
        };
        let mut files = Vec::new();
        for root in roots {
            let start = files.len();
            for file in walk(root, self.recursive).filter(|file| is_source(file) && !is_compiled(file)) {
                let is_wanted = self.patterns.is_empty() || matches(&file, &self.patterns)?;
                if file == *root || is_wanted && !matches(&file, &self.excluded)? {
                    files.push(file);
                }
            }
            files[start..].sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        }
        Ok(files)
    }
}

/// Whether the file is in another language, and has its Lua beside it.
fn is_compiled(file: &Path) -> bool {
    other_language(file).is_some() && file.with_extension("lua").exists()
}

/// The files that are not hidden. Ignore files do not count, since specs may be generated.
pub fn walk(root: &Path, recursive: bool) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth((!recursive).then_some(1));
    let is_file = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_file());
    walk.build().flatten().filter(is_file).map(ignore::DirEntry::into_path)
}
