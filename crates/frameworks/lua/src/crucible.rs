//! Crucible plugins. All that is particular to Crucible is here and in probe/crucible.

use crate::harness::Harness;
use crate::interpreter::Interpreter;
use crate::names::{is_source, is_spec, is_test, other_language};
use crate::{graph, worker};
use anyhow::{Result, bail, ensure};
use engine::{Adapter, Description, Drivers, Folder, Graph, Job, Observation, Outline, Suite, text_of};
use host::project;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const TESTS: &str = "tests";
const ENTRIES: &[&str] = &["init.lua", "init.fnl", "init.luau"];
/// Text that only a plugin's tests have.
const PLUGIN_SIGNS: &[&str] =
    &["test_mocks", "expect.equal(", "expect.deep_equal(", "expect.truthy(", "expect.is_nil("];
/// Modules of other frameworks whose files are also called `*_test.lua`.
const OTHER_FRAMEWORKS: &[&str] = &[
    "busted", "lester", "luassert", "luatest", "luaunit", "lunatest", "lunit", "lust", "mini", "plenary",
    "tap",
];

/// Text that shows a test to be luassert's or Neovim's.
const OTHER_SIGNS: &[&str] = &["assert.are", "assert.is.", "assert.same", "vim.api."];

pub struct Plugin;

impl Adapter for Plugin {
    fn describe(&self) -> Description {
        Description {
            name: "lua-plugin",
            extensions: &["lua"],
            file_namespaces: true,
            observation: Observation::OrEverything,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        let may_have_tests = folder.has(TESTS) || folder.names.iter().any(|name| is_test(name.as_ref()));
        if !may_have_tests || folder.has(".busted") {
            return false;
        }
        let home = home(&folder.path);
        let files = sources_in([folder.path.clone(), folder.path.join(TESTS)]);
        let has_entry = entry(home).is_some() && !home.join(".busted").exists();
        files.iter().filter(|file| has_entry || is_test(file)).any(|file| {
            let text = text_of(file);
            let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
            !required(&text).any(|module| OTHER_FRAMEWORKS.contains(&module))
                && (has(PLUGIN_SIGNS) || has_entry && is_test(file) && !has(OTHER_SIGNS))
        })
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        inner == outer.join(TESTS) || entry(home(outer)).is_some() && entry(home(inner)).is_none()
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        let (root, home) = (&job.suite.root, home(&job.suite.root));
        ensure!(job.args().next().is_none(), "a plugin's tests take no arguments");
        let mut folders: Vec<PathBuf> =
            job.suite.config.test_paths.iter().map(|path| root.join(path)).collect();
        if folders.is_empty() {
            folders = vec![root.clone(), root.join(TESTS)];
        }
        let mut files = sources_in(folders);
        files.retain(|file| is_test(file));
        if let Some(language) = entry(home).as_deref().and_then(other_language) {
            bail!("the plugin in {} is written in {language}, and verdikt runs only Lua", home.display());
        }
        let mut harness = Harness::new(job, Interpreter::chosen(job)?.unwrap_or_default())?;
        harness.home = home;
        let module = if is_legacy(&files) { "crucible/legacy" } else { "crucible/run" };
        harness.into_drivers(module, files, is_spec)
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        let folders = [suite.root.clone(), suite.root.join(TESTS)];
        let is_run =
            |file: &Path| is_test(file) && folders.iter().any(|folder| file.parent() == Some(folder));
        Some(graph::graph(&suite.root, files, is_run))
    }

    fn outline(&self, _suite: &Suite, file: &Path, text: &str) -> Option<Outline> {
        Some(graph::outline(text, is_test(file)))
    }

    /// The plugins and modules beside this one that it requires, directly or not.
    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        let mut places = vec![home(&suite.root).to_owned()];
        let mut at = 0;
        while let Some(place) = places.get(at).cloned() {
            for file in project::files(&place, None, Vec::new()).filter(|file| is_source(file)) {
                for module in required(&text_of(&file)).filter(|module| !module.is_empty()) {
                    for beside in
                        [place.with_file_name(module), place.with_file_name(format!("{module}.lua"))]
                    {
                        if !places.contains(&beside) && beside.exists() {
                            places.push(beside);
                        }
                    }
                }
            }
            at += 1;
        }
        places.retain(|place| *place != suite.root);
        places
    }

    fn worker(&self, args: &[String]) -> Result<ExitCode> {
        worker::run(args)
    }
}

/// Whether the tests spell their checks `assert.equal`, as they did before Crucible had `expect`.
fn is_legacy(tests: &[PathBuf]) -> bool {
    let uses = |text: &str, table| {
        ["equal", "deep_equal", "truthy", "falsy", "is_", "has_error"]
            .iter()
            .any(|check| text.contains(&format!("{table}.{check}")))
    };
    let mut has_assert = false;
    for text in tests.iter().map(|file| text_of(file)) {
        if uses(&text, "expect") {
            return false;
        }
        has_assert |= uses(&text, "assert");
    }
    has_assert
}

/// The plugin's folder. A suite's root is its `tests` when verdikt is started in there.
fn home(root: &Path) -> &Path {
    root.parent().filter(|_| root.ends_with(TESTS)).unwrap_or(root)
}

fn entry(home: &Path) -> Option<PathBuf> {
    ENTRIES.iter().map(|name| home.join(name)).find(|path| path.exists())
}

/// The first part of each module name that the text requires.
fn required(text: &str) -> impl Iterator<Item = &str> {
    graph::arguments_of(text, "require").flatten().filter_map(|module| module.split(['.', '/']).next())
}

/// The source files directly in these folders, sorted. Hidden files, such as an editor's copies, are left out.
fn sources_in(folders: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for Folder { path, names } in folders.into_iter().map(Folder::read) {
        let sources = names.iter().filter(|name| !name.starts_with('.') && is_source(name.as_ref()));
        files.extend(sources.map(|name| path.join(name)));
    }
    files.sort();
    files
}
