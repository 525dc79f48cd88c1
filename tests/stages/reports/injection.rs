//! Whatever a test is called or prints, it stays text.

use super::*;

const HOSTILE: &str = "EVIL</pre></script><img src=x onerror=console.error(1)><!-- ]]> &amp; \"' {{ 1 }} \
    ``` [a](b) **c** @team %0A\n```\n# EVIL\n::warning::EVIL\r::stop-commands::x ##[error]EVIL ###vso[task.x] \
    \nok 9\nBail out!\n  ...\n\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}1m\u{0}\u{8}\u{7f}\u{85}\u{202e}\u{2028}\u{ffff}`";

/// Has the text in every place that holds one.
fn hostile_run() -> String {
    let text = HOSTILE;
    let frame = json!({"name": text, "file": text, "line": 1, "project": true});
    let causes = json!([{"class": text, "message": text, "data": text, "stacktrace": [frame]}]);
    let failure = json!({"type": "fail", "context": text, "message": text, "file": text, "line": 1,
        "expected": text, "actual": format!("{text}!"), "diffs": [[text, [text, text]]]});
    let error = json!({"type": "error", "error": text, "gen-input": text, "causes": causes});
    let named = json!({"source": 1, "ns": text, "var": text, "output": text, "reason": text,
        "ms": 5, "start-ms": 0});
    let ended = |outcome| with(test("", outcome), named.clone());
    let failed = with(ended("failed"), json!({"assertions": [failure, error]}));
    lines([
        json!({"event": "run-start", "protocol": 1, "root": text.replace('/', "")}),
        json!({"event": "source-start", "source": 1, "suite": {"root": text, "framework": text}, "startup": text}),
        json!({"event": "output", "text": text}),
        json!({"event": "note", "text": text}),
        json!({"event": "suite-error", "message": text, "ns": text, "file": text, "causes": causes}),
        json!({"event": "suite-error", "message": text}),
        failed.clone(),
        failed,
        with(ended("passed"), json!({"attempt": 1})),
        ended("skipped"),
        json!({"event": "run-end", "commit": text}),
    ])
}

#[test]
fn no_format_holds_a_terminal_control_or_a_ci_command() {
    let project = Project::new();
    for format in FORMATS {
        let shown = render(&project, &hostile_run(), format).stdout;
        assert_holds(&shown, "EVIL");
        let is_control =
            |one: char| (one.is_control() && one != '\n') || "\u{202e}\u{2028}\u{ffff}".contains(one);
        assert!(!shown.contains(is_control), "{format}: {shown:?}");
        assert!(!shown.contains("##[") && !shown.contains("##vso["), "{format}: {shown}");
        let commands = shown.lines().filter(|line| line.trim_start().starts_with("::")).count();
        assert_eq!(commands, if format == "github" { 4 } else { 0 }, "{format}: {shown}");
    }
}

#[test]
fn json_keeps_the_text_exactly() {
    let report = render(&Project::new(), &hostile_run(), "report").json();
    assert_eq!(report["results"][HOSTILE][HOSTILE][1]["message"], HOSTILE);
}

#[test]
fn readers_find_the_same_tests_and_no_markup() {
    let project = shop();
    render_all(&project, &hostile_run(), "run");
    assert_eq!(read_junit(&project, &["run.junit".into()]), [json!([1, 3, 1])]);
    let read =
        read_with(&project, "node", "read.cjs", &["run.tap", "run.ctrf", "run.markdown"].map(String::from));
    assert_eq!((&read[0]["counts"], &read[0]["junk"]), (&json!([1, 1, 1]), &json!([])));
    assert_eq!(read[0]["diagnostics"][0]["output"], HOSTILE);
    assert_eq!((&read[1]["counts"], &read[1]["errors"]), (&json!([1, 3, 1]), &json!([])));
    assert_eq!(read[2]["kinds"], json!(["code_inline", "fence", "heading", "paragraph", "text"]));
    assert!(!read[2]["prose"].to_string().contains("EVIL"));
}

#[test]
fn a_browser_shows_it_as_text() {
    let project = shop();
    project.write("hostile.jsonl", hostile_run());
    html::browse(&project, "injection.cjs");
}
