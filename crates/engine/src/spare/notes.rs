//! What a spare has consumed, as it tells us in a file of JSON Lines beside its pipes.
//!
//! A spare writes each note before it uses what the note describes, so a run can check the notes of
//! one that is still at work. docs/probes.md has the format.

use host::os;
use protocol::Explanation;
use serde::Deserialize;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

const FILE: &str = "notes";

#[derive(Debug, Deserialize)]
#[serde(tag = "note", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
enum Note {
    /// It looked for a path.
    Found { path: PathBuf, kind: Kind },
    /// It opened a file, or asked for its size or age.
    Stamp { path: PathBuf, inode: i64, size: i64, changed_micros: i64 },
    /// It read these bytes, which start on this line. A range that goes past the end also says where that is.
    Text { path: PathBuf, from: usize, to: usize, crc: u32, line: Option<u32> },
    /// It listed a folder. The checksum is of the sorted names, joined by slashes.
    Listing { path: PathBuf, crc: u32 },
    /// It has stopped, before what the text names.
    Waits { before: String, path: Option<PathBuf>, line: Option<u32> },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Nothing,
    File,
    Folder,
}

pub struct Notes {
    list: Vec<Note>,
    /// What relative paths start from.
    cwd: PathBuf,
}

impl Notes {
    /// A last line without its end is still being written, so what it describes has not been used.
    pub fn read(spare: &Path, cwd: &Path) -> Result<Self, Explanation> {
        let bytes = fs::read(spare.join(FILE)).unwrap_or_default();
        let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        match lines.map(serde_json::from_slice).collect() {
            Ok(list) => Ok(Self { list, cwd: cwd.into() }),
            Err(error) => Err(explanation(format!("not used: its notes cannot be read: {error}"))),
        }
    }

    /// Of two spares that do the same, the one with more notes has come further.
    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// Names the first thing that is no longer as the spare saw it.
    pub fn check(&self) -> Result<(), Explanation> {
        let mut texts = HashMap::new();
        for note in &self.list {
            let at = |path| self.cwd.join(path);
            let (holds, what, path, line) = match note {
                Note::Found { path, kind } => (kind_of(&at(path)) == *kind, "it had looked for", path, None),
                Note::Stamp { path, inode, size, changed_micros } => {
                    (stamp_of(&at(path)) == Some([*inode, *size, *changed_micros]), "it had read", path, None)
                }
                Note::Text { path, from, to, crc, line } => {
                    let text = texts.entry(path).or_insert_with(|| fs::read(at(path)).ok()).as_deref();
                    let part = text.and_then(|text| text.get(*from..text.len().min(*to)));
                    (part.map(crc32fast::hash) == Some(*crc), "it had loaded", path, *line)
                }
                Note::Listing { path, crc } => (listing_of(&at(path)) == *crc, "it had listed", path, None),
                Note::Waits { .. } => continue,
            };
            if !holds {
                return Err(self.pointing(
                    format!("not used: {what} this, which has changed"),
                    Some(path),
                    line,
                ));
            }
        }
        Ok(())
    }

    /// Where the spare is, for the run that has taken it.
    pub fn position(&self) -> Explanation {
        let waits = self.list.iter().find_map(|note| match note {
            Note::Waits { before, path, line } => {
                Some(self.pointing(format!("used: it waited before {before}"), path.as_ref(), *line))
            }
            _ => None,
        });
        waits.unwrap_or_else(|| explanation("used: it was still starting"))
    }

    fn pointing(&self, text: String, path: Option<&PathBuf>, line: Option<u32>) -> Explanation {
        let file = path.map(|path| self.cwd.join(path).to_string_lossy().into());
        Explanation { file, line, ..explanation(text) }
    }
}

pub fn explanation(text: impl Into<String>) -> Explanation {
    Explanation::new("spare", text)
}

fn kind_of(path: &Path) -> Kind {
    fs::metadata(path).map_or(Kind::Nothing, |found| if found.is_dir() { Kind::Folder } else { Kind::File })
}

fn stamp_of(path: &Path) -> Option<[i64; 3]> {
    let [inode, size, seconds, nanos] = os::file_stamp(&fs::metadata(path).ok()?);
    Some([inode, size, seconds * 1_000_000 + nanos / 1000])
}

fn listing_of(folder: &Path) -> u32 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_encoded_bytes()).collect();
    names.sort();
    crc32fast::hash(&names.join(&b'/'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn check(folder: &Path, note: &Value) -> Result<(), Explanation> {
        fs::write(folder.join(FILE), format!("{note}\n{{\"note\":\"unfinis")).unwrap();
        Notes::read(folder, folder)?.check()
    }

    #[test]
    fn text_holds_unless_an_edit_reaches_it() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let mut text: Vec<u8> = (0..20).collect();
            let (to, at) = (random.usize(1..25), random.usize(0..=20));
            let crc = crc32fast::hash(&text[..to.min(20)]);
            text.insert(at, 99);
            fs::write(folder.path().join("a"), text).unwrap();
            let note = json!({"note": "text", "path": "a", "from": 0, "to": to, "crc": crc, "line": 3});
            assert_eq!(check(folder.path(), &note).err().map(|why| why.line), (at < to).then_some(Some(3)));
        }
    }

    #[test]
    fn a_new_file_changes_what_was_looked_for_listed_or_read() {
        let folder = tempfile::tempdir().unwrap();
        let inside = folder.path().join("in");
        fs::create_dir(&inside).unwrap();
        ["b", "a"].iter().for_each(|name| fs::write(inside.join(name), "").unwrap());
        let [inode, size, micros] = stamp_of(&inside.join("a")).unwrap();
        let notes = [
            json!({"note": "found", "path": "in/c", "kind": "nothing"}),
            json!({"note": "listing", "path": "in", "crc": crc32fast::hash(b"a/b")}),
            json!({"note": "stamp", "path": "in/a", "inode": inode, "size": size, "changed-micros": micros}),
        ];
        assert!(notes.iter().all(|note| check(folder.path(), note).is_ok()));
        ["a", "c"].iter().for_each(|name| fs::write(inside.join(name), "new").unwrap());
        assert!(notes.iter().all(|note| check(folder.path(), note).is_err()));
        assert!(check(folder.path(), &json!({"note": "unknown"})).is_err());
    }
}
