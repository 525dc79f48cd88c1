//! Whatever happens to the store, the verdict stands and a note says what was lost.

use super::stream::*;
use crate::support::*;
use serde_json::json;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

const DATABASE: &str = ".verdikt/store.db";

fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

fn is_sound(project: &Project) -> bool {
    project.database().query_row("PRAGMA integrity_check", [], |row| row.get(0)) == Ok("ok".to_owned())
}

/// A project with one run, which has been moved from the log to the database.
fn settled() -> Project {
    let project = Project::new();
    project.store(&[test("a/old", "failed")]);
    assert!(is_sound(&project));
    project
}

/// Ends sixteen runs at the same moment, checks that all are stored, and returns their notes.
fn sixteen_at_once(project: &Project, earlier: u64) -> Vec<String> {
    let start = |number| project.begin(&[test(&format!("b/{number}"), "failed"), test("b/all", "passed")]);
    let mut children: Vec<_> = (0..16).map(start).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    let runs: Vec<Ran> = children.into_iter().map(finish).collect();
    let mut numbers: Vec<_> =
        runs.iter().map(|ran| ran.stored().unwrap_or_else(|| panic!("{ran:#?}"))).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(earlier + 1..=earlier + 16));
    assert_eq!(project.outstanding("").iter().filter(|id| id.starts_with("b/")).count(), 16);
    for number in 0..16 {
        assert_eq!(project.ask(json!({"test": format!("b/{number}")}))["test"]["outcome"], "failed");
    }
    runs.iter().map(Ran::notes).filter(|note| !note.is_empty()).collect()
}

#[test]
fn sixteen_runs_at_once_are_all_stored() {
    assert_eq!(sixteen_at_once(&Project::new(), 0), [""; 0]);
    assert_eq!(sixteen_at_once(&settled(), 1), [""; 0]);
}

#[test]
fn sixteen_runs_set_a_damaged_store_aside_once() {
    let project = settled();
    project.write(DATABASE, "not a database");
    assert_eq!(sixteen_at_once(&project, 0).len(), 1);
    assert!(!project.path(".verdikt/damaged-2").exists());
}

#[test]
fn a_kill_at_any_moment_leaves_earlier_runs_intact() {
    let project = settled();
    let first = project.cache("", &["show", "1"]).stdout;
    let events: Vec<_> = (0..1000).map(|number| test(&format!("{number}/x"), "failed")).collect();
    let stream = run(json!({}), &events);
    for delay in [0, 5, 10, 20, 30, 45, 60, 90] {
        let mut command = project.command(CACHE);
        let mut child =
            command.arg("--project=.").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(delay));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(project.cache("", &["show", "1"]).stdout, first);
        assert!([1, 1001].contains(&project.outstanding("").len()), "a run was stored in part");
    }
    assert_eq!(project.store(&[]).notes(), "");
    assert!(is_sound(&project));
}

#[test]
fn a_damaged_store_is_set_aside() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(&str, Damage); 5] = [
        ("store.db", |bytes| bytes.fill(b'x')),
        ("store.db", |bytes| bytes[4096..].fill(0xff)),
        ("store.db", |bytes| bytes.truncate(5000)),
        ("store.db", |bytes| bytes.truncate(10)),
        ("store.db-wal", |bytes| *bytes = b"not a log".into()),
    ];
    for (name, damage) in damages {
        let project = settled();
        let mut bytes = fs::read(project.path(DATABASE)).unwrap();
        damage(&mut bytes);
        project.write(&format!(".verdikt/{name}"), &bytes);

        let asked = project.cache(r#"{"outstanding": true}"#, &["query"]);
        assert!(asked.json() == json!({}) && asked.stderr.contains("damaged"), "{asked:#?}");
        assert_error(&project.verdict_of(&project.cache("", &["show"])), "damaged");
        let live = project.store(&[test("a/x", "passed")]);
        assert!(live.notes().contains("damaged, and has been set aside"), "{live:#?}");
        assert_verdict(&project.verdict_of(&live), "passed", [1, 0, 0]);
        assert_eq!(fs::read(project.path(".verdikt/damaged-1").join(name)).unwrap(), bytes);
        assert_eq!(project.store(&[]).stored(), Some(2));
    }
}

#[test]
fn a_garbled_key_or_schema_is_damage_too() {
    for garble in
        ["UPDATE outstanding SET scope = '[?'", "ALTER TABLE outstanding DROP prefix", "DROP TABLE run"]
    {
        let project = settled();
        project.database().execute(garble, []).unwrap();
        let live = project.store(&[]);
        assert!(live.stored() == Some(1) && live.notes().contains("set aside"), "{live:#?}");
    }
}

#[test]
fn damaged_events_are_never_replayed() {
    let project = settled();
    let db = project.database();
    let mut chunk: Vec<u8> = db.query_row("SELECT events FROM chunk", [], |row| row.get(0)).unwrap();
    let at = chunk.windows(6).position(|word| word == b"failed").unwrap();
    chunk[at..at + 6].copy_from_slice(b"passed");
    db.execute("UPDATE chunk SET events = ?", [chunk]).unwrap();
    assert_error(&project.verdict_of(&project.cache("", &["show"])), "run 1 is damaged");
}

#[test]
fn a_store_that_is_deleted_during_a_run_is_made_again() {
    let project = settled();
    let child = project.begin(&[test("a/x", "failed")]);
    fs::remove_dir_all(project.path(".verdikt")).unwrap();
    assert_eq!(finish(child).stored(), Some(1));
    assert_eq!(project.outstanding(""), ["a/x"]);
}

/// Runs the filter after a shell `prelude`, and checks that only the history was lost.
fn assert_not_stored(project: &Project, prelude: &str) {
    project.write(
        "events",
        run(json!({}), &[with(test("a/x", "passed"), json!({"output": noise(0, 200_000)}))]),
    );
    let live = project.shell(&format!("{prelude} verdikt-cache --project . < events"));
    assert_eq!((live.code, live.stored()), (0, None), "{}", live.stderr);
    let verdict = project.verdict_of(&live);
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    assert!(verdict["note"].as_str().unwrap().contains("this run was not stored"), "{verdict:#}");
}

#[test]
fn a_full_disk_costs_only_this_run() {
    for (project, earlier) in [(Project::new(), 0), (settled(), 1)] {
        assert_not_stored(&project, "ulimit -f 0;");
        assert_not_stored(&project, "ulimit -f 150;");
        let next = project.store(&[]);
        assert_eq!((next.stored(), next.notes().as_str()), (Some(earlier + 1), ""));
    }
}

#[test]
fn a_read_only_disk_costs_only_this_run() {
    let obeying =
        if is_root() { "setpriv --bounding-set=-dac_override --inh-caps=-dac_override" } else { "" };
    let (new, used) = (Project::new(), Project::new());
    used.store(&[test("a/old", "failed")]);
    for project in [&new, &used] {
        assert_not_stored(project, &format!("chmod -R a-w .; {obeying}"));
    }
    let replay = used.shell(&format!("{obeying} verdikt-cache show --project ."));
    assert_verdict(&used.verdict_of(&replay), "failed", [0, 1, 0]);
    for project in [&new, &used] {
        project.shell("chmod -R u+w .");
    }
    assert_eq!(used.store(&[]).stored(), Some(2));
}

#[test]
fn another_user_cannot_read_the_store() {
    let project = Project::new();
    project.write("events", run(json!({}), &[]));
    for prelude in ["umask 0", "chmod 755 . .. .verdikt"] {
        assert_eq!(project.shell(&format!("{prelude}; verdikt-cache --project . < events")).code, 0);
        assert_eq!(project.path(".verdikt").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    // Only root can also try it.
    if is_root() {
        let reads = |file| project.command("cat").arg(file).uid(65534).output().unwrap().status.success();
        assert_eq!([reads("events"), reads(DATABASE)], [true, false]);
    }
}
