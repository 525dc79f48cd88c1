//! `--format github`, and the Markdown that it adds to the job's summary.

use super::*;

#[test]
fn annotates_from_the_top_of_the_checkout_and_appends_the_summary() {
    let project = shop();
    let workspace = project.root.parent().unwrap().to_owned();
    let project =
        project.with_env("GITHUB_WORKSPACE", workspace).with_env("GITHUB_STEP_SUMMARY", "summary.md");
    let events = project.write("summary.md", "earlier\n").read("run.jsonl");
    let shown = render(&project, &events, "github").stdout;
    let commands: Vec<_> = shown.lines().map(|line| line.split("::").nth(1).unwrap_or(line)).collect();
    assert_eq!(
        commands,
        [
            "error title=FAIL cart-test/refund,file=reports/test/cart_test.clj,line=5",
            "error title=FAIL cart-test/summary,file=reports/test/cart_test.clj,line=8",
            "error title=ERROR cart-test/checkout!,file=reports/src/cart.clj,line=6",
            "warning title=FLAKY cart-test/gateway",
            "FAILED 3 failed, 3 passed, 1 flaky, 1 skipped",
        ]
    );
    let markdown = render(&project, &events, "markdown").stdout;
    assert_holds(&markdown, "#### ❌ FAIL `cart-test/refund` · new · 3 ms\n\n```text\n        at test/");
    assert_eq!(project.read("summary.md"), format!("earlier\n\n{markdown}"));
}

#[test]
fn a_red_run_with_no_failed_test_is_still_red() {
    let project = Project::new();
    for events in [String::new(), run_of([]), run_of([json!({"event": "counts", "failed": 1})])] {
        assert!(render(&project, &events, "github").stdout.starts_with("::error"), "{events}");
        assert!(render(&project, &events, "markdown").stdout.starts_with("## ❌"), "{events}");
        assert_holds(&render(&project, &events, "html").stdout, "<header class=\"bad\">");
    }
}

#[test]
fn the_summary_stays_within_what_github_takes() {
    let project = Project::new().with_env("GITHUB_STEP_SUMMARY", "summary.md");
    let events = run_of((0..150).map(|_| failing("a", json!({"message": "x".repeat(10_000)}))));
    project.pipe(events, "verdikt-reporter", &["--format=github", "--limit=0"]);
    let summary = project.read("summary.md");
    assert!(summary.len() < 1 << 20 && summary.ends_with(" more.\n"));
}
