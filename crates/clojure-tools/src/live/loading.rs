//! Which files a REPL must load before its tests run. All else stays as the user has made it.

use crate::source::Declaration;
use crate::syntax::Reader;
use engine::stamp::digest;
use engine::text_of;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::SystemTime;

/// Code that uses one of these keeps the old definition until it is loaded again itself.
const COMPILED_IN: [&str; 5] = ["(defmacro", "(defprotocol", "(defrecord", "(deftype", "(definterface"];

/// A selected namespace, or one of the project's that a selected one needs.
pub struct File {
    pub ns: String,
    pub path: PathBuf,
    digest: String,
    requires: Vec<String>,
    is_selected: bool,
    is_compiled_in: bool,
}

/// What a probe knows of a namespace that is loaded.
#[derive(Deserialize)]
pub struct Known {
    /// That of its file at the last run that needed it.
    digest: Option<String>,
    /// Somebody else has loaded it since.
    #[serde(default)]
    reloaded: bool,
}

impl File {
    /// Each comes after those that it requires. `locate` finds the project's own namespaces.
    pub fn needed_by(
        selected: &[&str],
        platform: &'static str,
        locate: impl Fn(&str) -> Option<PathBuf>,
    ) -> Vec<Self> {
        let read = |ns: &str| {
            let path = locate(ns)?;
            let text = text_of(&path);
            let declared = Declaration::find(&mut Reader::new(&text, platform)).unwrap_or_default();
            Some(Self {
                ns: ns.into(),
                path,
                digest: digest(&text),
                requires: declared.requires,
                is_selected: selected.contains(&ns),
                is_compiled_in: COMPILED_IN.iter().any(|form| text.contains(form)),
            })
        };
        let (mut files, mut met) = (Vec::new(), HashSet::new());
        selected.iter().for_each(|ns| visit(ns, &read, &mut met, &mut files));
        files
    }

    fn is_saved_since(&self, time: SystemTime) -> bool {
        self.path.metadata().and_then(|file| file.modified()).ok().is_none_or(|saved| saved >= time)
    }
}

fn visit(ns: &str, read: &impl Fn(&str) -> Option<File>, met: &mut HashSet<String>, files: &mut Vec<File>) {
    if let Some(file) = met.insert(ns.into()).then(|| read(ns)).flatten() {
        file.requires.iter().for_each(|required| visit(required, read, met, files));
        files.push(file);
    }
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
    pub(super) fn new(files: Vec<File>, known: &HashMap<String, Known>, started: SystemTime) -> Self {
        let (mut due, mut doubtful, mut renewed) = (HashSet::new(), Vec::new(), HashSet::new());
        for file in &files {
            let is_due = match known.get(&file.ns) {
                None => file.is_selected,
                Some(_) if file.requires.iter().any(|ns| renewed.contains(ns)) => true,
                Some(Known { digest: Some(digest), reloaded }) => {
                    *digest != file.digest && (file.is_selected || !reloaded)
                }
                Some(_) if file.is_selected => file.is_saved_since(started),
                // Loading it could undo what the user has built on it, such as a running system.
                Some(_) => {
                    doubtful.extend(file.is_saved_since(started).then(|| file.ns.clone()));
                    false
                }
            };
            if is_due {
                due.insert(file.ns.clone());
                renewed.extend((file.is_compiled_in && known.contains_key(&file.ns)).then_some(&file.ns));
            }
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
        let file = |file: &File| json!({"ns": file.ns, "path": file.path, "digest": file.digest, "due": self.due.contains(&file.ns)});
        let step = |ns: &String| json!({"ns": ns, "due": Vec::from_iter(self.due_for(ns).iter().map(|one| &one.ns))});
        json!({"files": Value::from_iter(self.files.iter().map(file)), "steps": Value::from_iter(selected.iter().map(step))})
    }
}
