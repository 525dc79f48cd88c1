//! Where the project was last edited, which is where the next edit is expected.

use crate::probe::Stops;
use anyhow::Result;
use clojure_tools::source::is_clojure;
use clojure_tools::syntax::Reader;
use engine::stamp::{Memo, digest, stamp};
use engine::text_of;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// So many files are remembered. A change of more at once is a checkout, which predicts nothing.
const MOST_FILES: usize = 4;

#[derive(Default, Serialize, Deserialize)]
pub struct Edits {
    sources: BTreeMap<PathBuf, Source>,
    /// The first line that the latest edit changed in each of its files.
    latest: BTreeMap<PathBuf, usize>,
    /// The newest first.
    recent: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Source {
    stamp: Option<[i64; 4]>,
    /// Four hexadecimal digits for each line.
    lines: String,
}

impl Edits {
    /// Compares the source files in the folders with how they were the last time.
    pub fn update(root: &Path, folders: &[PathBuf]) -> Result<Self> {
        let memo = Memo::new("edits", (root, folders))?;
        let mut edits: Self = memo.read().unwrap_or_default();
        let (mut before, mut changed) = (std::mem::take(&mut edits.sources), BTreeMap::new());
        // Clojure knows a file by the real path of its folder.
        let walks =
            folders.iter().filter_map(|folder| folder.canonicalize().ok()).flat_map(ignore::Walk::new);
        for file in walks.flatten().map(ignore::DirEntry::into_path).filter(|file| is_clojure(file)) {
            let source = match (before.remove(&file), stamp(&file)) {
                (Some(known), stamp) if known.stamp == stamp => known,
                (known, stamp) => {
                    let lines: String =
                        text_of(&file).lines().map(|line| digest(line)[..4].to_owned()).collect();
                    if let Some(known) = known.filter(|known| known.lines != lines) {
                        let same = known.lines.bytes().zip(lines.bytes()).take_while(|(a, b)| a == b).count();
                        changed.insert(file.clone(), same / 4 + 1);
                    }
                    Source { stamp, lines }
                }
            };
            edits.sources.insert(file, source);
        }
        if (1..=MOST_FILES).contains(&changed.len()) {
            edits.recent.retain(|file| !changed.contains_key(file));
            edits.recent = changed.keys().cloned().chain(edits.recent).take(MOST_FILES).collect();
            edits.latest = changed;
        }
        memo.write(&edits);
        Ok(edits)
    }

    /// Changes with the text of any source file.
    pub fn digest(&self) -> String {
        digest(self.sources.values().map(|source| &source.lines).collect::<Vec<_>>())
    }

    /// Before each form that was last edited.
    pub fn latest_forms(&self) -> Stops {
        let before =
            |file, line| form_ends(file).into_iter().take_while(|end| *end < line).last().unwrap_or(0);
        self.latest.iter().map(|(file, &line)| (file.clone(), before(file, line))).collect()
    }

    pub fn recent_files(&self) -> &[PathBuf] {
        &self.recent
    }
}

/// After the first form of each file, which has loaded all that the file requires.
pub fn tops<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Stops {
    files.into_iter().map(|file| (file.clone(), form_ends(file).first().copied().unwrap_or(0))).collect()
}

/// The last line of each top-level form.
fn form_ends(file: &Path) -> Vec<usize> {
    let text = text_of(file);
    let (mut reader, mut at, mut line) = (Reader::new(&text, ":clj"), 0, 1);
    std::iter::from_fn(|| {
        reader.next()?;
        line += text[at..reader.offset()].matches('\n').count();
        at = reader.offset();
        Some(line)
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spare_waits_after_the_last_form_that_an_edit_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.clj");
        std::fs::write(&file, "(ns a\n  (:require b))\n\n;; One.\n(defn f []\n  1)\n(defn g [])\n").unwrap();
        let stop =
            |line| Edits { latest: [(file.clone(), line)].into(), ..Edits::default() }.latest_forms()[&file];
        assert_eq!([1, 2, 3, 4, 5, 6, 7, 8].map(stop), [0, 0, 2, 2, 2, 2, 6, 7]);
        assert_eq!(tops([&file])[&file], 2);
    }
}
