//! The manual's examples run, and its links lead somewhere.

mod support;

use std::path::PathBuf;
use support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs
        .filter(|path| path.is_file())
        .chain(["README.md", "CONTRIBUTING.md"].map(|name| checkout().join(name)));
    all.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// A block marked `sh` starts at the top of a checkout. Commands for other places are marked `text`.
#[test]
fn every_shell_example_runs_and_exits_as_its_comment_says() {
    let mut count = 0;
    for (page, text) in pages() {
        for block in blocks(&text, "sh") {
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
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let readme = std::fs::read_to_string(checkout().join("README.md")).unwrap();
    for (page, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.parent().unwrap().join(target).exists(), "{} links to {target}", page.display());
        }
        let name = page.strip_prefix(checkout()).unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("({name})")), "the README lacks {name}");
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
