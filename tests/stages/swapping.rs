//! Stages alone, swapped and broken.

use crate::support::*;
use serde_json::json;

const START: &str = r#"{"event":"run-start","protocol":1}"#;
const END: &str = r#"{"event":"run-end"}"#;
const PASS: &str = r#"{"event":"test-end","ns":"n","var":"a","outcome":"passed"}"#;
const FAIL: &str = r#"{"event":"test-end","ns":"n","var":"b","outcome":"failed"}"#;

/// A project whose runner writes these lines.
fn replaying(lines: &[&str]) -> Project {
    let project = Project::new();
    project.write("events.jsonl", lines.join("\n") + "\n");
    project.write("verdikt.toml", "[stages]\nrunner = [\"cat\", \"events.jsonl\"]\nstall-timeout = 2\n");
    project
}

#[test]
fn the_example_runner_filter_and_reporter_work_together() {
    let project = Project::copy_of("examples/stages");
    let ran = project.verdikt(&[]);
    assert_eq!(ran.stdout, "ok       \"checks/capitals.sh\"\nskipped  \"checks/network.sh\"\n");
    assert_eq!(ran.code, 0);

    project.replace("verdikt.toml", "filters", "# filters");
    assert_eq!(project.verdikt(&[]).code, 1);
    assert_eq!(project.verdikt(&["retest"]).stdout, "FAILED   \"checks/network.sh\"\n");
    assert_eq!(project.verdikt(&["-C", "checks", "-f", "cap"]).stdout, "ok       \"checks/capitals.sh\"\n");
}

#[test]
fn each_stage_has_its_own_help_and_version() {
    for stage in ["runner", "parser", "cache", "reporter", "nrepl", "mcp"] {
        let ran = Project::new().shell(&format!("verdikt-{stage} --help && verdikt-{stage} --version"));
        assert!(ran.code == 0 && ran.stdout.contains(&format!("Usage: verdikt-{stage}")), "{ran:#?}");
    }
}

#[test]
fn the_exit_code_follows_the_verdict_whichever_stage_is_swapped() {
    for (lines, code) in [(&[START, PASS, END][..], 0), (&[START, PASS, FAIL, END], 1), (&[START, END], 2)] {
        let project = replaying(lines);
        for swap in ["parser=cat", "parser=verdikt-parser", "filter=cat", "cache=cat", "cache=verdikt-cache"]
            .into_iter()
            .chain(["reporter=true", "reporter=head -n 1", "reporter=verdikt-reporter"])
        {
            assert_eq!(project.verdikt(&["--stage", swap]).code, code, "{swap}");
        }
    }
}

#[test]
fn files_are_written_beside_a_swapped_reporter() {
    let project = replaying(&[&[START][..], &[PASS; 5000], &[FAIL, END]].concat());
    for (reporter, printed, code) in [
        ("grep -c test-end", "5001\n", 1),
        ("true", "", 1),
        ("sh -c 'cat >/dev/null; exit 1'", "", 1),
        ("sh -c 'cat >/dev/null; exit 9'", "", 2),
    ] {
        project.write("verdict.json", "");
        let ran =
            project.verdikt(&["--stage", &format!("reporter={reporter}"), "--out=verdict=verdict.json"]);
        assert_eq!((ran.stdout.as_str(), ran.code), (printed, code), "{ran:#?}");
        assert_verdict(&project.shell("cat verdict.json").json(), "failed", [5000, 1, 0]);
    }
    let ran = project.verdikt(&["--stage=reporter=grep -c test-end", "--out=junit=events.jsonl/junit.xml"]);
    assert_eq!((ran.stdout.as_str(), ran.code), ("5001\n", 2));
    assert!(ran.stderr.contains("cannot write the junit report"), "{ran:#?}");
}

#[test]
fn extras_and_unknown_events_pass_through_every_stage() {
    let project = replaying(&[START, r#"{"event":"coverage","lines":[1,2]}"#, PASS, END]);
    let ran = project.verdikt(&["--format", "events", "--stage", "filter=jq -c '.extra = {team: [7]}'"]);
    for ran in [ran, project.verdikt(&["report", "--format", "events"])] {
        assert_eq!(
            ran.events("coverage"),
            [json!({"event": "coverage", "lines": [1, 2], "extra": {"team": [7]}})]
        );
        assert_eq!(ran.events("test-end")[0]["extra"], json!({"team": [7]}));
    }
}

#[test]
fn a_stage_that_dies_or_writes_nonsense_is_an_error_that_names_it() {
    let project = replaying(&[START, PASS, END]);
    for name in ["runner", "parser", "filter", "cache"] {
        for (command, cause) in [
            ("sh -c 'cat; exit 7'", "exited with status 7"),
            ("sh -c 'sleep 100 & kill -9 $$'", "was killed by SIGKILL"),
            ("echo hello", "hello"),
            ("head -n 2 events.jsonl", "ended without run-end"),
            ("no-such-program", "cannot start"),
        ] {
            let verdict = project.verdict(&["--stage", &format!("{name}={command}")]);
            assert_error(&verdict, cause);
            assert_error(&verdict, &format!("the {name} `{}", &command[..2]));
        }
    }
    let ran = project.verdikt(&["--stage", "reporter=sh -c 'cat >/dev/null; exit 9'"]);
    assert!(ran.code == 2 && ran.stderr.contains("the reporter `sh"), "{ran:#?}");
    assert_error(&project.verdict(&["--stage", "reporter=no-such-program"]), "the reporter");
    assert_error(&project.verdict(&["--stage", "judge=cat"]), "the stages are");
}

#[test]
fn a_stage_that_stalls_is_an_error_that_names_it() {
    let project = &replaying(&[START, PASS, END]);
    std::thread::scope(|scope| {
        for swap in
            ["runner=sh -c 'cat events.jsonl; sleep 100'", "filter=sleep 100", "cache=sh -c 'cat; sleep 100'"]
        {
            scope.spawn(move || assert_error(&project.verdict(&["--stage", swap]), "stalled"));
        }
        scope.spawn(|| {
            assert_error(&project.verdict(&["--stage", "runner=sleep 100", "--timeout", "0.1"]), "stalled")
        });
        let ran = project.verdikt(&["--stage", "reporter=sleep 100"]);
        assert!(ran.code == 2 && ran.stderr.contains("the reporter `sleep 100` stalled"), "{ran:#?}");
    });
}

#[test]
fn a_slow_reader_is_not_taken_for_a_stalled_stage() {
    let project = replaying(&[&[START][..], &[PASS; 60_000], &[END]].concat());
    let ran = project
        .shell("verdikt --stage filter=cat --format events | (sleep 3; verdikt-reporter --format verdict)");
    assert_verdict(&ran.verdict(), "passed", [60_000, 0, 0]);
}

#[test]
fn a_stage_of_another_version_is_refused_by_name() {
    let project = replaying(&[START, PASS, END]);
    let script = "mkdir bin; for name in verdikt verdikt-parser verdikt-reporter verdikt-runner; do cp \"$(command -v $name)\" bin; done
        printf '#!/bin/sh\\necho verdikt 0.0.1 >&0\\n' >bin/verdikt-cache; chmod +x bin/*
        bin/verdikt --format verdict";
    assert_error(&project.shell(script).verdict(), "verdikt-cache cannot be understood: it is version 0.0.1");
}

#[test]
fn the_parser_checks_plan_against_results_and_results_against_exit_status() {
    let plan = r#"{"event":"plan","tests":[{"ns":"n","var":"a"},{"ns":"n","var":"c"}]}"#;
    let exit = r#"{"event":"source-end","code":3}"#;
    let begun = r#"{"event":"test-start","ns":"n","var":"c"}"#;
    for (lines, cause) in [
        (&[START, plan, PASS, END][..], "n/c was planned and never ran"),
        (&[START, PASS, exit, END], "exited with status 3, although no test failed"),
        (&[START, PASS, begun, END], "n/c started and never ended"),
        (&[START, PASS], "cut before run-end"),
    ] {
        let project = replaying(lines);
        let once =
            project.shell("verdikt-parser <events.jsonl | verdikt-reporter --format verdict").verdict();
        assert_error(&once, cause);
        assert_eq!(once["passed"], 1);
        let twice = project.shell("verdikt-parser <events.jsonl | verdikt parse --format verdict").verdict();
        assert_eq!(once, twice);
    }
    assert_verdict(&replaying(&[START, FAIL, exit, END]).verdict(&[]), "failed", [0, 1, 0]);
}

#[test]
fn a_query_too_long_for_a_variable_comes_in_a_file() {
    let project = Project::copy_of("examples/stages");
    let ran = project.verdikt(&["-f", &"x".repeat(40_000), "-f", "capitals"]);
    assert_eq!((ran.code, ran.stdout.lines().count()), (0, 1), "{ran:#?}");
}

#[test]
fn a_bad_configuration_is_an_error_with_its_line() {
    for (text, cause) in [
        ("[[suite]]\r\nframework = \"go\"\r\ntest-path = []\r\n", "line 3: unknown field `test-path`"),
        ("\u{feff}\n[stages\n", "line 2"),
        ("[[suite]]\nframework = \"cobol\"\n", "unknown framework \"cobol\""),
        ("[stages]\nreporter = []\n", "the reporter has no command"),
    ] {
        let project = Project::new();
        project.write("verdikt.toml", text);
        assert_error(&project.verdict(&[]), cause);
        assert_error(&project.verdict(&[]), "verdikt.toml");
    }
}

#[test]
fn the_published_schemas_are_those_of_the_types_and_accept_real_output() {
    let project = Project::copy_of("tests/fixtures/core");
    project.copy("docs/schemas", "schemas");
    for name in ["event", "query", "verdict", "report", "adapter", "probe"] {
        let published = project.read(&format!("schemas/{name}.json"));
        assert!(project.verdikt(&["schema", name]).stdout == published, "run `make schemas`");
    }
    project.verdikt(&[
        "--out",
        "events=event.jsonl",
        "--out",
        "verdict=verdict.jsonl",
        "--out",
        "report=report.jsonl",
    ]);
    project.verdikt(&[
        "--shard",
        "1/2",
        "-f",
        "x",
        "--stage",
        "runner=sh -c 'echo \"$VERDIKT_QUERY\" >query.jsonl'",
    ]);
    let validate = "import json, jsonschema
for name in 'event', 'query', 'verdict', 'report':
    validator = jsonschema.Draft202012Validator(json.load(open(f'schemas/{name}.json')))
    print(len([validator.validate(json.loads(line)) for line in open(f'{name}.jsonl')]) > 0)";
    let ran = project.pipe(validate, tools().join("schemas/bin/python").to_str().unwrap(), &[]);
    assert_eq!(ran.stdout, "True\n".repeat(4), "{ran:#?}");
}
