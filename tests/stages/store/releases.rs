//! Stores that other releases wrote.

use super::stream::*;
use crate::support::*;
use rusqlite::config::DbConfig;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

/// Whether all that `old` says is still said. A later release may add keys.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(key, value)| is_kept(value, &new[key])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_kept(old, new))
        }
        _ => old == new,
    }
}

/// Each fixture has a store, and what its release answered about it. Neither is ever rewritten.
#[test]
fn the_store_of_each_release_opens_whole() {
    let fixtures = fs::read_dir(checkout().join("tests/fixtures/store")).unwrap().map(Result::unwrap);
    let releases: Vec<_> = fixtures.filter(|entry| entry.path().is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let project = Project::new();
        project.copy(&format!("tests/fixtures/store/{}", release.file_name().display()), ".verdikt");
        let answers =
            project.read(".verdikt/answers.jsonl").replace("/home/dev/app", project.root.to_str().unwrap());
        for line in answers.lines() {
            let (args, input, old): (Vec<&str>, String, Value) = serde_json::from_str(line).unwrap();
            let ran = project.cache(input, &args);
            let new = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
            assert!(is_kept(&old, &new), "{args:?} gave\n{new}\nin place of\n{old}\n{}", ran.stderr);
        }
        let next = project.store(&[test("cart/refund", "passed")]);
        assert_eq!((next.stored().is_some(), next.notes().as_str()), (true, ""));
        assert_eq!(items(&next.events("test-end")[0]["history"]).last(), Some(&json!("failed")));
    }
}

fn files(project: &Project) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(project.path(".verdikt")).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_store_from_a_newer_release_is_left_untouched() {
    for is_only_in_log in [false, true] {
        let project = Project::new();
        project.store(&[test("a/x", "failed")]);
        let db = project.database();
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_only_in_log).unwrap();
        db.pragma_update(None, "user_version", 999).unwrap();
        drop(db);
        // The log's index is shared memory, which whoever reads the log builds afresh.
        let kept = || {
            let mut files = files(&project);
            files.retain(|path, _| !(is_only_in_log && path.ends_with("store.db-shm")));
            files
        };
        let before = kept();

        let live = project.store(&[test("a/x", "passed")]);
        assert!(live.stored().is_none() && live.notes().contains("newer release"), "{live:#?}");
        assert_verdict(&project.verdict_of(&live), "passed", [1, 0, 0]);
        assert_error(&project.verdict_of(&project.cache("", &["show"])), "newer release");
        assert!(project.cache("{}", &["query"]).stderr.contains("newer release"));
        assert!(project.pipe("", CACHE, &["history", "--project=."]).stderr.contains("newer release"));
        assert!(kept() == before);
    }
}

#[test]
fn a_store_that_becomes_newer_during_a_run_is_not_written() {
    let project = Project::new();
    project.store(&[]);
    let child = project.begin(&[test("a/x", "passed")]);
    project.database().pragma_update(None, "user_version", 999).unwrap();
    let live = finish(child);
    assert!(live.stored().is_none() && live.notes().contains("newer release"), "{live:#?}");
}
