//! Which files a REPL must load before its tests run. All else stays as the user has made it.

use super::file::File;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

/// What a probe knows of a namespace that is loaded.
#[derive(Deserialize)]
pub struct Known {
    /// That of its version at the last run that needed it.
    digest: Option<String>,
    /// When somebody else has loaded it since.
    reloaded: Option<i64>,
}

pub struct Loading {
    files: Vec<File>,
    /// Selected namespaces that are absent, and loaded ones whose files have changed.
    due: HashSet<String>,
    /// There is no telling whether the REPL has these as they are saved.
    doubtful: Vec<String>,
}

impl Loading {
    /// `started` is when the REPL did.
    pub(super) fn new(files: Vec<File>, known: &HashMap<String, Known>, started: i64) -> Self {
        let (mut due, mut doubtful) = (HashSet::new(), Vec::new());
        for file in &files {
            let is_saved_since = |time| file.version.saved >= time;
            let is_due = match known.get(&file.ns) {
                None => file.is_selected,
                Some(Known { digest: Some(last), reloaded }) => {
                    *last != digest(file) && (file.is_selected || reloaded.is_none_or(is_saved_since))
                }
                Some(_) if file.is_selected => is_saved_since(started),
                // Loading it could undo what the user has built on it, such as a running system.
                Some(_) => {
                    doubtful.extend(is_saved_since(started).then(|| file.ns.clone()));
                    false
                }
            };
            due.extend(is_due.then(|| file.ns.clone()));
        }
        Self { files, due, doubtful }
    }

    pub(super) fn note(&self) -> Option<String> {
        let names = self.doubtful.join(", ");
        (!names.is_empty())
            .then(|| format!("saved since the REPL started, and tested as the REPL has them: {names}"))
    }

    /// What is to be loaded, in order.
    pub fn due(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| self.due.contains(&file.ns))
    }

    /// Those that a selected namespace needs.
    fn due_for(&self, ns: &str) -> Vec<&File> {
        let mut needed = HashSet::from([ns]);
        for file in self.files.iter().rev().filter(|_| !self.due.is_empty()) {
            if needed.contains(&*file.ns) {
                needed.extend(file.requires.iter().map(String::as_str));
            }
        }
        self.due().filter(|file| needed.contains(&*file.ns)).collect()
    }

    /// For the probe: each file, and what is due for each of the `selected` namespaces. The probe notes
    /// the digest of a file that is due only when it has loaded.
    pub fn to_json(&self, selected: &[String]) -> Value {
        let file = |file: &File| json!({"ns": file.ns, "path": file.path, "digest": digest(file), "due": self.due.contains(&file.ns)});
        let step = |ns: &String| json!({"ns": ns, "due": Vec::from_iter(self.due_for(ns).iter().map(|one| &one.ns))});
        json!({"files": Value::from_iter(self.files.iter().map(file)), "steps": Value::from_iter(selected.iter().map(step))})
    }
}

fn digest(file: &File) -> String {
    format!("{:x}", file.version.hash)
}
