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
        aliases: aliases.iter().map(|&name| name.into()).collect(),
        ..Project::default()
    };
    let mut definitions = vec![user_file(suite), suite.root.join("deps.edn")];
    let texts: Vec<String> = definitions.iter().map(|file| text_of(file)).collect();
    let files: Vec<Form> = texts.iter().filter_map(|text| Reader::new(text, ":clj").next()).collect();
    let find = |name: &str| files.iter().rev().find_map(|file| alias(file, name));
    let chosen =
        aliases.iter().map(|name| find(name).with_context(|| format!("deps.edn has no alias :{name}")));
    let chosen = chosen.collect::<Result<Vec<_>>>()?;
    let last = |key| chosen.iter().rev().find_map(|alias| alias.get(key)?.word());
    project.exec_fn = last(":exec-fn").map(|name| match last(":ns-default") {
        Some(ns) if !name.contains('/') => format!("{ns}/{name}"),
        _ => name.into(),
    });
    for given in chosen.iter().filter_map(|alias| alias.get(":exec-args")) {
        // A keyword stands for the value of that alias.
        let arguments = given.word().and_then(|name| find(name.trim_start_matches(':'))).unwrap_or(given);
        let entry = |pair: &[Form]| Some((pair[0].word()?.into(), words(&pair[1])));
        project.exec_args.extend(arguments.items().chunks_exact(2).filter_map(entry));
    }
    definitions.extend(lines("manifest").into_iter().map(|file: String| suite.root.join(file)));
    let variables = VARIABLES.iter().map(|name| Input::Variable((*name).into()));
    Ok((project, definitions, variables.chain([Input::Contents(basis)]).collect()))
}

fn words(collection: &Form) -> Vec<String> {
    collection.items().iter().filter_map(Form::word).map(|word| word.replace("\\\\", "\\")).collect()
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
