//! Test files that no suite runs. A whole run must not be green without them.

use super::ecosystems::{Ecosystem, is_test_name, missing_step};
use super::excludes::Excludes;
use engine::files::{is_dependency_or_data, is_project_folder};
use engine::{Audit, Folder, Suite, Unit, text_of};
use host::{config, git, project};
use protocol::{Problem, SuiteError};
use serde_json::json;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

/// Starts looking for test files below `top`, while the tests run.
pub fn audit(top: PathBuf, project: PathBuf) -> Audit {
    let search = std::thread::spawn({
        let top = top.clone();
        move || test_files(&top)
    });
    Box::new(move |suites, seen| {
        let files = search.join().expect("the search does not panic");
        let mut auditor = Auditor { top: &top, project: &project, suites, seen, commands: HashMap::new() };
        auditor.unseen(files)
    })
}

/// Those that are named like tests, and that git tracks or does not ignore.
fn test_files(top: &Path) -> BTreeMap<PathBuf, &'static Ecosystem> {
    let mut walk = project::walker(top);
    walk.ignore(true).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_file()) || is_project_folder(entry)
    });
    let found = walk.build().flatten().map(ignore::DirEntry::into_path).chain(git::tracked(top));
    let judge = |file: PathBuf| Some((Ecosystem::of_test_file(file.strip_prefix(top).ok()?)?, file));
    found.filter_map(judge).map(|(ecosystem, file)| (file, ecosystem)).collect()
}

struct Auditor<'a> {
    top: &'a Path,
    project: &'a Path,
    suites: &'a [Suite],
    /// The files that suites have as namespaces, if the run has finished.
    seen: Option<&'a [PathBuf]>,
    /// For each folder and ecosystem that has been asked about, the command if it is a project.
    commands: HashMap<(PathBuf, &'static str), Option<&'static str>>,
}

impl Auditor<'_> {
    /// One error for each project with tests that no suite runs.
    fn unseen(&mut self, files: BTreeMap<PathBuf, &'static Ecosystem>) -> Vec<SuiteError> {
        let (mut excludes, mut errors) = (Excludes::below(self.project), Vec::new());
        let mut settled = HashMap::new();
        for (file, ecosystem) in files {
            let Some(folder) = file.parent().filter(|folder| !self.is_in_dependency_or_data(folder)) else {
                continue;
            };
            let home = self.home(folder, ecosystem);
            let key = (
                home.as_ref().map_or(folder, |(home, _)| home).to_owned(),
                file.extension().map(PathBuf::from),
            );
            let is_settled = settled
                .entry(key)
                .or_insert_with(|| self.is_run(&file, ecosystem, home.as_ref().map(|(home, _)| &**home)));
            let is_run = *is_settled && !self.is_for_another_tool(&file);
            if is_run || excludes.has(&file) || !holds_tests(&file, ecosystem) {
                continue;
            }
            *is_settled = true;
            let usual = ecosystem.projects.last().map_or("", |(_, command)| command);
            let (root, command) = home.unwrap_or_else(|| (self.outermost_test_folder(folder), usual));
            if errors.iter().all(|(known, name, _)| (known, *name) != (&root, ecosystem.name)) {
                let error = self.error(&file, &root, ecosystem, command);
                errors.push((root, ecosystem.name, error));
            }
        }
        errors.into_iter().map(|(.., error)| error).collect()
    }

    /// Whether the folder holds a suite's dependencies or test data.
    fn is_in_dependency_or_data(&self, folder: &Path) -> bool {
        let around = self.suites.iter().filter_map(|suite| folder.strip_prefix(&suite.root).ok());
        around
            .min_by_key(|path| path.as_os_str().len())
            .is_some_and(|path| path.iter().any(is_dependency_or_data))
            || project::is_generated(folder.strip_prefix(self.top).unwrap_or(folder))
    }

    /// The nearest project of the ecosystem at or above the folder, with its command.
    fn home(&mut self, folder: &Path, ecosystem: &'static Ecosystem) -> Option<(PathBuf, &'static str)> {
        folder.ancestors().take_while(|above| above.starts_with(self.top)).find_map(|above| {
            let command = self.commands.entry((above.into(), ecosystem.name));
            let command = command.or_insert_with(|| ecosystem.command_for(&Folder::read(above).names));
            Some((above.into(), (*command)?))
        })
    }

    /// A suite's own settings decide which of its files run. For a project further down, there must be
    /// a sign that the suite takes it in.
    fn is_run(&self, file: &Path, ecosystem: &Ecosystem, home: Option<&Path>) -> bool {
        self.suites.iter().filter(|suite| file.starts_with(&suite.root)).any(|suite| {
            let description = suite.description();
            match home.filter(|home| !suite.root.starts_with(home)) {
                Some(_) if description.unit == Unit::Suite => {
                    !suite.config.command.first().is_some_and(|program| ecosystem.is_foreign_tool(program))
                }
                // Nobody can tell what such a suite runs.
                _ if description.unit == Unit::Suite || description.extensions.is_empty() => true,
                _ if !description.is_in_language(file) => false,
                None => true,
                Some(home) if description.file_namespaces => {
                    self.seen.is_none_or(|seen| seen.iter().any(|file| file.starts_with(home)))
                }
                Some(home) => suite.adapter.owns(&suite.root, home),
            }
        })
    }

    /// Whether the file lies in suites of its language, but is of a kind that none of them runs.
    fn is_for_another_tool(&self, file: &Path) -> bool {
        let may_run = |suite: &&Suite| {
            let description = suite.description();
            file.starts_with(&suite.root)
                && (description.extensions.is_empty() || description.is_in_language(file))
        };
        let refuses = |suite: &Suite| {
            file.strip_prefix(&suite.root)
                .is_ok_and(|path| suite.adapter.is_for_another_tool(&suite.root, path))
        };
        let mut around = self.suites.iter().filter(may_run).peekable();
        around.peek().is_some()
            && around.all(refuses)
            && !self.seen.unwrap_or_default().iter().any(|one| one == file)
    }

    /// `a/spec` for `a/spec/models`.
    fn outermost_test_folder(&self, folder: &Path) -> PathBuf {
        let below = folder.ancestors().take_while(|above| *above != self.top);
        let named =
            below.filter(|above| above.file_name().and_then(|name| name.to_str()).is_some_and(is_test_name));
        named.last().unwrap_or(folder).into()
    }

    fn error(&self, file: &Path, root: &Path, ecosystem: &Ecosystem, command: &str) -> SuiteError {
        let step = missing_step(root).filter(|_| ecosystem.uses_cmake());
        let step = step.map(|step| format!(" {step}")).unwrap_or_default();
        let [file, root] = [file, root].map(|path| project::relative(path, self.project));
        // Excluding the top would hide every suite.
        let left_out = match file.rsplit_once('.') {
            Some((_, extension)) if root == "." => format!("**/*.{extension}"),
            _ => globset::escape(&root),
        };
        let message = format!(
            "no suite runs the {} tests in {root}, such as {file}.{step} In {}, leave them out with\n  exclude = [{}]\n\
             or run them with\n  [[suite]]\n  framework = \"command\"\n  root = {}\n  command = {}",
            ecosystem.name,
            config::FILE_NAME,
            json!(left_out),
            json!(root),
            json!(command.split(' ').collect::<Vec<_>>()),
        );
        SuiteError::new(Problem::Other, message)
    }
}

fn holds_tests(file: &Path, ecosystem: &Ecosystem) -> bool {
    let text = text_of(file);
    // `split(` and `pattern.test(` are no marks.
    let starts_word = |(at, mark): (usize, &str)| {
        !mark.starts_with(char::is_alphabetic)
            || !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '.')
    };
    ecosystem.marks.iter().any(|mark| text.match_indices(mark).any(starts_word))
        && (file.extension().is_none_or(|end| end != "feature") || has_runner_of_its_own(file))
}

/// Plugins of pytest, RSpec and JUnit run scenarios too. Cucumber for Ruby and behave show in their steps.
fn has_runner_of_its_own(feature: &Path) -> bool {
    let Some(top) = feature.ancestors().find(|folder| folder.ends_with("features")) else { return false };
    let steps = |folder: &str| project::files(&top.join(folder), None, Vec::new());
    steps("step_definitions").any(|file| file.extension().is_some_and(|end| end == "rb"))
        || steps("steps").any(|file| text_of(&file).contains("behave"))
}
