//! deps.edn, through the Clojure CLI.

use super::Project;
use crate::syntax::{Form, Reader};
use anyhow::{Context, Result};
use engine::stamp::Input;
use engine::{Suite, text_of};
use std::path::{Path, PathBuf};
use std::process::Command;

const VARIABLES: &[&str] = &["CLJ_CONFIG", "XDG_CONFIG_HOME", "HOME", "GITLIBS", "JAVA_OPTS"];

pub fn has_alias(suite: &Suite, name: &str) -> bool {
    let text = text_of(&suite.root.join("deps.edn"));
    Reader::new(&text, ":clj").any(|form| alias(&form, name).is_some())
}

fn alias<'f, 'a>(deps: &'f Form<'a>, name: &str) -> Option<&'f Form<'a>> {
    deps.get(":aliases")?.get(&format!(":{name}"))
}

pub fn user_file(suite: &Suite) -> PathBuf {
    let folder = |name| suite.variable(name).map(PathBuf::from);
    let usual =
        || folder("XDG_CONFIG_HOME").map_or(super::home(suite).join(".clojure"), |up| up.join("clojure"));
    folder("CLJ_CONFIG").unwrap_or_else(usual).join("deps.edn")
}

/// The tool's own cache goes by file times, so it is not trusted once ours has seen a change.
pub fn command(mut clojure: Command, aliases: &[&str], has_changed: bool) -> Command {
    clojure.args(has_changed.then_some("-Sforce")).args(["-Sverbose", "-Spath"]);
    clojure.args((!aliases.is_empty()).then(|| format!("-A:{}", aliases.join(":"))));
    clojure
}

pub fn understand(
    suite: &Suite,
    said: &str,
    aliases: &[&str],
) -> Result<(Project, Vec<PathBuf>, Vec<Input>)> {
    let cached = said.lines().find_map(|line| line.strip_prefix("cp_file")?.split_once("= "));
    let cached =
        suite.root.join(cached.context("this `clojure` is not the Clojure CLI: it has no -Spath")?.1);
    let lines = |extension| text_of(&cached.with_extension(extension)).lines().map(String::from).collect();
    let (basis, path) = (cached.with_extension("basis"), said.lines().last().unwrap_or(""));
    let given = suite.variable("JAVA_OPTS").unwrap_or_default();
    let mut project = Project {
        options: [
            vec!["-XX:-OmitStackTraceInFastThrow".into()],
            given.to_string_lossy().split_whitespace().map(String::from).collect(),
            lines("jvm"),
            vec![format!("-Dclojure.basis={}", basis.display())],
        ]
        .concat(),
        classpath: std::env::split_paths(path)
            .map(|entry| path_clean::clean(suite.root.join(entry)))
            .collect(),
        main_options: lines("main"),
        ..Project::default()
    };
    let mut definitions = vec![user_file(suite), suite.root.join("deps.edn")];
    let texts: Vec<String> = definitions.iter().map(|file| text_of(file)).collect();
    let files: Vec<Form> = texts.iter().filter_map(|text| Reader::new(text, ":clj").next()).collect();
    for name in aliases {
        let found = files.iter().rev().find_map(|file| alias(file, name));
        let found = found.with_context(|| format!("deps.edn has no alias :{name}"))?;
        follow_test_runner(&mut project, found, &suite.root);
    }
    definitions.extend(lines("manifest").into_iter().map(|file: String| suite.root.join(file)));
    let variables = VARIABLES.iter().map(|name| Input::Variable((*name).into()));
    Ok((project, definitions, variables.chain([Input::Contents(basis)]).collect()))
}

/// Takes over the settings of Cognitect's test-runner, if the alias runs that.
fn follow_test_runner(project: &mut Project, alias: &Form, root: &Path) {
    let words = |form: Option<&'_ Form>| -> Vec<String> {
        let items = form.map_or(&[][..], Form::items).iter().filter_map(Form::word);
        items.map(|word| word.replace("\\\\", "\\")).collect()
    };
    let flags = words(alias.get(":main-opts"));
    let is_called = alias.get(":exec-fn").and_then(Form::word) == Some("cognitect.test-runner.api/test");
    if !is_called && !flags.iter().any(|word| word == "cognitect.test-runner") {
        return;
    }
    let setting = |key, names: [&str; 2]| {
        let given =
            flags.windows(2).filter(|pair| names.contains(&pair[0].as_str())).map(|pair| pair[1].clone());
        let mut values = words(alias.get(":exec-args").and_then(|args| args.get(key)));
        values.extend(given);
        values
    };
    let or = |values: Vec<String>, usual: &str| if values.is_empty() { vec![usual.into()] } else { values };
    let folders = or(setting(":dirs", ["-d", "--dir"]), "test");
    project.test_paths = folders.iter().map(|folder| path_clean::clean(root.join(folder))).collect();
    let named = setting(":nses", ["-n", "--namespace"]).into_iter().map(|ns| regex::escape(&ns));
    project.patterns =
        or(named.chain(setting(":patterns", ["-r", "--namespace-regex"])).collect(), ".*-test");
    let tags = |key, names| {
        let keywords = setting(key, names).into_iter().map(|tag| format!(":{}", tag.trim_start_matches(':')));
        keywords.collect::<Vec<_>>().join(" ")
    };
    let (included, excluded) =
        (tags(":includes", ["-i", "--include"]), tags(":excludes", ["-e", "--exclude"]));
    project.selector = (!included.is_empty() || !excluded.is_empty()).then(|| {
        format!("#(and (or (empty? [{included}]) (some % [{included}])) (not-any? % [{excluded}]))")
    });
    // That runner has loaded this, so a project of its may use it without a require.
    project.prelude = "(require 'clojure.set)".into();
}

/// Adds every `:local/root` that the project in `folder` depends on, however indirectly.
pub fn add_local_roots(folder: &Path, roots: &mut Vec<PathBuf>) {
    let text = text_of(&folder.join("deps.edn"));
    for file in Reader::new(&text, ":clj") {
        file.walk(&mut |form| {
            let root = form
                .get(":local/root")
                .and_then(Form::word)
                .and_then(|root| folder.join(root).canonicalize().ok());
            if let Some(root) = root.filter(|root| !roots.contains(root)) {
                roots.push(root.clone());
                add_local_roots(&root, roots);
            }
        });
    }
}
