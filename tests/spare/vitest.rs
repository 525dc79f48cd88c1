//! vitest's spare gives the answer of a cold run, and loads nothing of the project before a run asks.

use crate::Warm;
use crate::pytest::answer;
use crate::support::{assert_verdict, tools};

#[test]
fn edits_of_the_configuration_the_code_and_the_installation_are_all_seen() {
    let warm = Warm::new();
    let (project, modules) = (&warm.project, tools().join("javascript/node_modules"));
    project.copy("tests/fixtures/vitest-spare", ".");
    project.shell(&format!("mkdir node_modules && ln -s '{0}'/* '{0}/.bin' node_modules", modules.display()));
    assert_verdict(&warm.run("", "cart.test.js"), "passed", [1, 0, 0]);
    assert_eq!(warm.settle().len(), 1);
    assert_eq!(project.read("../loads"), ".");

    project.replace("vitest.config.js", "10", "20").replace("cart.js", "+", "*");
    let verdict = warm.run("", "-f adds");
    assert_eq!(verdict["startup"], "spare");
    assert!(verdict["failures"][0]["message"].as_str().unwrap().contains("40"), "{verdict:#}");
    assert_eq!(answer(&verdict), answer(&warm.run("", "--cold -f adds")));
    assert_eq!(warm.settle().len(), 1);
    assert_eq!(project.read("../loads"), "...");

    project.write("node_modules/.package-lock.json", "{}");
    assert_eq!(warm.run("", "cart.test.js")["startup"], "cold");
}
