//! `--format html`, in Chromium. The tests themselves are in browser/.

use super::*;

pub fn browse(project: &Project, script: &str) {
    let script = crate::support::checkout().join("tests/stages/reports/browser").join(script);
    let ran = Ran::from(project.command("node").arg(script).output().unwrap());
    assert!(ran.code == 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_page_can_be_read_searched_and_shared() {
    browse(&shop(), "page.cjs");
}

#[test]
fn the_timeline_shows_what_happened() {
    browse(&shop(), "timeline.cjs");
}
