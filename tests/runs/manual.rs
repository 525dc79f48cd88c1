//! The manual's examples run, and its links lead somewhere.

use crate::support::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs
        .filter(|path| path.is_file())
        .chain(["README.md", "CONTRIBUTING.md"].map(|name| checkout().join(name)));
    all.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Those of a page's headings, as GitHub spells them.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let is_dropped = |one: char| !one.is_alphanumeric() && !" -_".contains(one);
    headings.map(|(_, title)| title.replace(is_dropped, "").replace(' ', "-")).collect()
}

/// The long flags in a text, without their values.
fn flags(text: &str) -> BTreeSet<&str> {
    let words = text.split([' ', '\n', '`']).filter(|word| word.len() > 2 && word.starts_with("--"));
    words.filter_map(|word| word.split(|one: char| !one.is_ascii_lowercase() && one != '-').next()).collect()
}

/// A block marked `sh` starts at the top of a checkout, but those of the guide follow each other in one shell.
/// Commands for other places are marked `text`.
#[test]
fn every_shell_example_runs_and_exits_as_its_comment_says() {
    let mut count = 0;
    for (page, text) in pages() {
        let mut scripts: Vec<String> = blocks(&text, "sh").into_iter().map(String::from).collect();
        if page.ends_with("guide.md") {
            scripts = vec![scripts.concat()];
        }
        for block in scripts {
            let project = Project::new();
            project.copy("examples", "examples");
            let checked = |line: &str| match line.split_once("# exits with ") {
                Some((command, code)) => format!("{{ {command}; }} && exit 1 || test $? = {code}\n"),
                None => format!("{line}\n"),
            };
            let script: String = block.lines().map(checked).collect();
            let ran =
                project.shell(&format!("set -e; PATH=$PATH:{:?}\n{script}", tools().join("pytest/bin")));
            assert_eq!(ran.code, 0, "{}:\n{block}{ran:#?}", page.display());
            count += 1;
        }
    }
    assert!(count >= 10, "only {count} examples were found");
}

#[test]
fn every_configuration_example_is_valid() {
    host::conventions::register(runner::CONVENTIONS);
    for (page, text) in pages() {
        for block in blocks(&text, "toml")
            .into_iter()
            .filter(|block| ["[[suite]]", "[stages]", "exclude = "].iter().any(|part| block.contains(part)))
        {
            let project = Project::new();
            project.write("verdikt.toml", block);
            host::config::Config::load(&project.root)
                .unwrap_or_else(|error| panic!("{}: {error}", page.display()));
        }
    }
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = std::fs::read_to_string(checkout().join("README.md")).unwrap();
    for (page, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = file.exists() && (anchor.is_empty() || anchors(&file).contains(&anchor.into()));
            assert!(is_there, "{} links to {target}", page.display());
        }
        let name = page.strip_prefix(checkout()).unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("({name})")), "the README lacks {name}");
    }
}

#[test]
fn the_manual_and_the_help_have_the_same_flags() {
    let commands = "run list trace report history parse merge stop nrepl mcp";
    let help = Project::new().shell(&format!("for one in {commands}; do verdikt $one --help; done")).stdout;
    let (known, manual) = (flags(&help), String::from_iter(pages().into_iter().map(|(_, text)| text)));
    assert_eq!(&known - &flags(&manual), ["--help", "--version"].into());
    for command in manual.split("`verdikt ").skip(1).filter_map(|rest| rest.split('`').next()) {
        assert!(flags(command).is_subset(&known), "verdikt {command}");
    }
}

#[test]
fn completions_and_man_pages_come_from_the_definitions() {
    let project = Project::new();
    assert_eq!(
        project
            .shell("verdikt completions bash >script && bash -n script && grep -q -- --fail-fast script")
            .code,
        0
    );
    assert_eq!(project.verdikt(&["man", "man"]).code, 0);
    for name in ["", "-retest", "-runner", "-parser", "-cache", "-reporter", "-nrepl", "-mcp"] {
        assert!(project.read(&format!("man/verdikt{name}.1")).contains(".SH SYNOPSIS"));
    }
}
