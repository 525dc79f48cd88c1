//! Adapters that are programs of their own, beyond the row of Bats in the conformance table.

use crate::support::{
    Project, assert_error, assert_verdict, binaries, checkout, failed_ids, is_alive, tools,
};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const DESCRIBES: &str =
    r#"read -r _; echo '{"protocol":1,"markers":["checks"],"reply-timeout":1}'; read -r _"#;

fn with_path(project: Project, first: impl AsRef<Path>) -> Project {
    let folders = [first.as_ref(), binaries(), &tools().join("bin")].map(|one| one.display().to_string());
    project.with_env("PATH", format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap()))
}

fn checks() -> Project {
    let project = Project::copy_of("tests/fixtures/external/project");
    let calls = project.path("../calls");
    with_path(project, checkout().join("tests/fixtures/external/bin")).with_env("CALLS", calls)
}

fn bats() -> Project {
    with_path(Project::copy_of("examples/bats/project"), checkout().join("examples/bats"))
}

fn install(project: &Project, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.path(path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The verdict on a project that has one sound suite, and this adapter on its PATH.
fn beside_a_sound_suite(script: &str) -> Value {
    let project = checks();
    install(&project, "../bin/verdikt-adapter-broken", script);
    let folders = format!(
        "{}:{}",
        project.path("../bin").display(),
        checkout().join("tests/fixtures/external/bin").display()
    );
    let verdict = with_path(project, folders).verdict(&[]);
    assert_error(&verdict, "verdikt-adapter-broken");
    assert_verdict(&verdict, "error", [1, 1, 0]);
    verdict
}

#[test]
fn one_process_answers_a_run_and_is_asked_only_about_marked_folders() {
    let project = checks();
    project.write("verdikt.toml", "").write("docs/notes.txt", "").write("api/checks/works.check", "true");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["checks/fails.check/check"]);

    let log = project.read("../calls");
    let (pids, requests): (Vec<&str>, Vec<&str>) =
        log.lines().map(|line| line.split_once(' ').unwrap()).unzip();
    assert!(pids.iter().all(|pid| *pid == pids[0]) && !is_alive(pids[0].parse().unwrap()), "{log}");
    let parsed = requests.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let asked: Vec<Value> =
        parsed.filter(|one| one["call"] == "detect").map(|one| one["folder"].clone()).collect();
    assert_eq!(asked, [json!(project.root), json!(project.path("api"))]);
}

#[test]
fn an_adapters_markers_show_the_top_of_a_project_that_has_no_other() {
    let project = checks();
    assert_eq!(failed_ids(&project.verdict(&["-C", "checks"])), ["checks/fails.check/check"]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn requests_and_replies_follow_the_published_schema() {
    let project = bats();
    project.copy("docs/schemas", "../schemas");
    let adapter = "tee -a ../lines | verdikt-adapter-bats | tee -a ../lines";
    project
        .write("verdikt.toml", format!("[[suite]]\nframework = 'bats'\nadapter = ['sh', '-c', '{adapter}']"));
    assert_verdict(&project.verdict(&["-f", "name"]), "passed", [1, 0, 0]);
    let validate = "import json, jsonschema
validator = jsonschema.Draft202012Validator(json.load(open('../schemas/adapter.json')))
print(len([validator.validate(json.loads(line)) for line in open('../lines')]), validator.is_valid({}))";
    let ran = project.pipe(validate, tools().join("schemas/bin/python").to_str().unwrap(), &[]);
    assert_eq!(ran.stdout, "6 False\n", "{ran:#?}");
}

#[test]
fn a_tool_that_does_not_report_starts_is_timed_by_its_process() {
    let project = checks();
    let verdict = project.write("checks/fails.check", "sleep 600").verdict(&["--timeout", "2"]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert_eq!(verdict["failures"][0]["message"], "timed out after 2 s");
}

#[test]
fn a_configured_adapter_is_followed_by_its_reports_or_its_probe() {
    let project = Project::copy_of("tests/fixtures/external/project");
    project.write("verdikt.toml", "[[suite]]\nadapter = ['jq', '-c', '--unbuffered', '-f', 'reports.jq']");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_verdict(&project.verdict(&["--ns", "till"]), "passed", [1, 0, 0]);
    project.replace("verdikt.toml", "[[suite]]", "[[suite]]\nframework = 'own'");
    assert_verdict(&project.verdict(&["--framework", "own"]), "passed", [2, 0, 0]);
    assert_error(&project.verdict(&["--framework", "other"]), "unknown framework");
    project.replace("verdikt.toml", "reports.jq", "offers.jq");
    assert_verdict(&project.verdict(&[]), "failed", [1, 1, 0]);
    assert_verdict(&project.verdict(&["-f", "adds"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
    project.replace("verdikt.toml", "'jq'", "'./gone'");
    assert_error(
        &project.verdict(&[]),
        "the adapter `./gone -c --unbuffered -f offers.jq` cannot be started",
    );
}

#[test]
fn a_broken_adapter_is_an_error_that_names_it_and_other_suites_run() {
    let detects = format!(r#"{DESCRIBES}; echo '{{"found":true}}'; read -r _"#);
    let cases = [
        (
            "echo no licence >&2; exit 3".into(),
            "exited with status 3 without answering `describe`: no licence",
        ),
        ("echo Starting; cat".into(), "answered `describe` with `Starting`"),
        (r#"echo '{"protocol":2,"markers":7}'"#.into(), "speaks protocol 2, and this verdikt speaks 1"),
        (r#"echo '{"protocol":1,"markers":["["]}'"#.into(), "has a bad marker"),
        (format!("{DESCRIBES}; sleep 600"), "did not answer `detect` within 1 s"),
        (format!(r#"{detects}; echo '{{"error":"install it"}}'"#), "failed at `list`: install it"),
        (format!("{detects}; echo {{}}"), "answered `list` without `tests` or `namespaces`"),
    ];
    for (script, reason) in cases {
        assert_error(&beside_a_sound_suite(&script), reason);
    }
}

#[test]
fn a_silent_adapter_is_ended() {
    let verdict = beside_a_sound_suite("echo $$ >&2; exec sleep 600");
    let (_, pid) = verdict["note"].as_str().unwrap().split_once("`describe` within 10 s: ").unwrap();
    assert!(!is_alive(pid.parse().unwrap()));
}

#[test]
fn a_relative_or_empty_entry_of_path_is_not_searched() {
    let project = with_path(Project::new(), ".::bin");
    for path in ["verdikt-adapter-local", "bin/verdikt-adapter-local"] {
        install(&project, path, "touch started");
    }
    assert_eq!(project.verdict(&[])["status"], "no-tests");
    assert!(!project.path("started").exists());
}

#[test]
fn an_adapter_is_found_as_soon_as_it_is_put_in_a_remembered_folder() {
    let project = Project::new();
    let (bin, cache) = (project.path("../bin"), project.path("../cache"));
    let project = with_path(project, &bin).with_env("VERDIKT_CACHE_DIR", cache);
    project.write("../bin/other", "");
    std::fs::File::open(&bin).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(project.verdict(&[])["status"], "no-tests");
    assert_eq!(project.shell("grep -q verdikt-test- ../cache/memos/programs-*").code, 0);
    install(&project, "../bin/verdikt-adapter-new", "exit 1");
    assert_error(&project.verdict(&[]), "verdikt-adapter-new");
}

#[test]
fn bats_gets_detection_shards_jobs_and_retries_from_the_engine() {
    let project = bats();
    project.write("test/more.bats", "@test 'is flaky' {\n  [ -e tried ] || { touch tried; false; }\n}\n");
    let verdict = project.verdict(&["-j", "2", "--retries", "1"]);
    assert_verdict(&verdict, "failed", [3, 1, 0]);
    assert_eq!(verdict["flaky"], 1);
    assert_eq!(failed_ids(&verdict), ["test/greet.bats/greets several people"]);

    let shards = ["1/2", "2/2"].map(|shard| project.verdict(&["--shard", shard]));
    let total = |key: &str| shards.iter().map(|verdict| verdict[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!([total("passed"), total("failed")], [3, 1]);
}

#[test]
fn bats_runs_what_it_cannot_list_and_reports_a_failed_hook() {
    let project = bats();
    project.write("test/greet.bats", "N=1\n@test \"case $N\" {\n  false\n}\n");
    assert_eq!(failed_ids(&project.verdict(&[])), ["test/greet.bats/case 1"]);
    project.write("test/greet.bats", "teardown_file() {\n  false\n}\n@test passes {\n  true\n}\n");
    assert_error(&project.verdict(&[]), "`false' failed");
}
