//! What holds for a run of any framework, mostly tried on the quickest one: Lua plugins.

mod changed;
mod everyday;
mod explain;
mod faults;
mod limits;
mod manual;
mod mixed;
mod retests;
mod retries;
mod selection;
mod shards;
#[path = "../support/mod.rs"]
mod support;
mod unseen;
mod watch;

use support::*;

/// Five tests in two files: `refunds` fails, and `discounts` is pending.
fn shop() -> Project {
    Project::copy_of("tests/fixtures/core")
}

fn green_shop() -> Project {
    let project = shop();
    project.replace("tests/cart_test.lua", "equal(5", "equal(4");
    project
}

/// A plugin with one file that has a test for each name and body.
fn plugin(tests: &[(&str, &str)]) -> Project {
    let project = Project::named("plugin");
    project.write("init.lua", "return {}").write("tests/a_test.lua", test_file(tests));
    project
}

/// A suite that is one shell script, which gets the `--module` as its argument.
fn command_suite(script: &str) -> Project {
    let project = Project::new();
    let config = "[[suite]]\nframework = 'command'\ncommand = ['sh', 'test.sh', '%s']";
    project.write("verdikt.toml", config).write("test.sh", script);
    project
}

fn test_file(tests: &[(&str, &str)]) -> String {
    let tests: String =
        tests.iter().map(|(name, body)| format!("it({name:?}, function() {body} end)\n")).collect();
    format!("describe('a', function()\n{tests}end)\n")
}

/// The last word of each test's name in a stream of events.
fn names(ran: &Ran) -> Vec<String> {
    let name = |test: &serde_json::Value| test["var"].as_str().unwrap().rsplit(' ').next().unwrap().into();
    ran.events("test-end").iter().map(name).collect()
}

fn run(project: &Project, args: &[&str]) -> Vec<String> {
    names(&project.verdikt(&[args, &["--format", "events"]].concat()))
}
