//! What `make dist` builds can be installed from its file, and runs an example outside the checkout.
//!
//! No other test may share this binary, because maturin rewrites the programs under test.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;
use support::*;

/// Packs this build into the project, installs it, and runs the example with only the installed `verdikt`.
fn check(kind: &str, install: &str, installed: &str) {
    let project = Project::new();
    project.copy("examples/greeter", "greeter");
    let mut pack = Command::new(checkout().join("scripts/each"));
    pack.args(["dist", kind]).env("PROFILE", "dev").env("OUT", project.path("dist"));
    for ran in [pack.output().unwrap().into(), project.shell(install)] {
        assert_eq!(ran.code, 0, "{ran:#?}");
    }

    let run = |args: &str| project.shell(&format!("PATH=/nowhere {installed} {args}"));
    assert_eq!(run("-C greeter --format verdict").verdict()["status"], "passed");
    for server in ["nrepl", "mcp"] {
        assert!(run(&format!("{server} --help")).stdout.contains("Usage:"));
    }
}

/// One after another, since maturin writes the binaries that the others read.
#[test]
fn each_package_installs_from_its_file_and_runs_an_example() {
    check("archive", "tar -xf dist/*.tar.gz --strip-components 1", "bin/verdikt");
    check("wheel", "python3 -m venv env && env/bin/pip install --no-index dist/*.whl", "env/bin/verdikt");
    let install = "echo {} >package.json && npm install --offline --save-dev ./dist/*.tgz";
    check("npm", install, "node_modules/.bin/verdikt");
}

#[test]
fn set_up_names_each_program_that_only_has_the_right_name() {
    let project = Project::new();
    let ran = project.shell(&format!(
        "mkdir bin && ln -s /bin/false bin/micromamba && ln -s /bin/false bin/node && PATH=$PWD/bin:$PATH {:?}",
        checkout().join("scripts/needs.sh")
    ));
    assert_eq!(ran.code, 1, "{ran:#?}");
    assert!(ran.stderr.contains("- micromamba") && ran.stderr.contains("- Node.js 20"), "{ran:#?}");
    assert!(!ran.stderr.contains("- git"), "{ran:#?}");
}
