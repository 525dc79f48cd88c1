//! The settings of Cognitect's test-runner, which the probe follows in its place.

use clojure_tools::project::Project;
use regex::RegexSet;
use serde_json::json;
use std::path::Path;

pub fn is_runner_of(project: &Project) -> bool {
    flags(project).is_some() || is_exec_fn(project)
}

/// Gives the project the runner's folders and its selector. Returns the patterns for the namespaces to
/// run, unless only Java can read them: the selector then applies them.
pub fn apply(project: &mut Project, root: &Path) -> Option<RegexSet> {
    let setting = |key: &str, short, long| {
        let given = project.exec_args.get(key).filter(|_| is_exec_fn(project));
        [given.cloned().unwrap_or_default(), values(flags(project).unwrap_or_default(), short, long)].concat()
    };
    let or = |values: Vec<String>, usual: &str| if values.is_empty() { vec![usual.into()] } else { values };
    let folders = or(setting(":dirs", "-d", "--dir"), "test");
    let named = setting(":nses", "-n", "--namespace").into_iter().map(|ns| regex::escape(&ns));
    let patterns = or(named.chain(setting(":patterns", "-r", "--namespace-regex")).collect(), ".*-test");
    let filters = [
        setting(":vars", "-v", "--var"),
        setting(":includes", "-i", "--include"),
        setting(":excludes", "-e", "--exclude"),
    ];

    let compiled = RegexSet::new(patterns.iter().map(|pattern| format!("^(?:{pattern})$"))).ok();
    let call = |name, argument| format!("((verdikt.record/lazily 'verdikt.cognitect/{name}) {argument})");
    let tests = call("test-selector", json!(filters));
    project.selector = match compiled {
        Some(_) => filters.iter().any(|filter| !filter.is_empty()).then_some(tests),
        None => Some(format!("[{} {tests}]", call("namespace-selector", json!(patterns)))),
    };
    project.test_paths = folders.iter().map(|folder| path_clean::clean(root.join(folder))).collect();
    // The runner has loaded this, so a project may use it without a require.
    project.prelude = "(require 'clojure.set)".into();
    compiled
}

fn is_exec_fn(project: &Project) -> bool {
    project.exec_fn.as_deref() == Some("cognitect.test-runner.api/test")
}

fn flags(project: &Project) -> Option<&[String]> {
    let at = project.main_options.iter().position(|word| word == "cognitect.test-runner")?;
    Some(&project.main_options[at + 1..])
}

/// An option's values, in each form that tools.cli reads: `-d X`, `-dX`, `--dir X` and `--dir=X`.
fn values(flags: &[String], short: &str, long: &str) -> Vec<String> {
    let (mut found, mut words) = (Vec::new(), flags.iter().map(String::as_str));
    while let Some(word) = words.next() {
        let (name, attached) = match word.starts_with("--") {
            true => word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))),
            false => (word.get(..2).unwrap_or(word), word.get(2..).filter(|value| !value.is_empty())),
        };
        if name == short || name == long {
            found.extend(attached.or_else(|| words.next()).map(String::from));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_every_form_of_an_option() {
        let flags =
            ["-d", "a", "-db", "-n", "x", "--dir", "c", "--dir=d=e", "--directory=y", "é"].map(String::from);
        assert_eq!(super::values(&flags, "-d", "--dir"), ["a", "b", "c", "d=e"]);
    }
}
