//! Looking up keys in a diagnostic block. Producers write too many kinds of near-YAML for a
//! strict parser, and only a few scalars are wanted.

use crate::scan::{dedented, indent};

pub struct Yaml<'a> {
    lines: Vec<&'a str>,
    /// Each key, with its line and what follows its colon.
    keys: Vec<(&'a str, usize, &'a str)>,
}

/// Their children are the test's data, whose keys mean nothing to us.
const OPAQUE: &[&str] = &["expected", "actual", "wanted", "found"];

impl<'a> Yaml<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        let mut keys = Vec::new();
        let mut at = 0;
        while at < lines.len() {
            let Some((key, value)) = lines[at].trim().split_once(':') else {
                at += 1;
                continue;
            };
            keys.push((key, at, value.trim()));
            at += 1 + if value.trim().is_empty() && !OPAQUE.contains(&key) {
                0
            } else {
                children(&lines, at).len()
            };
        }
        Self { lines, keys }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The value of the first of these keys that is there, at any depth.
    pub fn get(&self, names: &[&str]) -> Option<String> {
        let &(_, at, value) = names.iter().find_map(|name| self.keys.iter().find(|(key, ..)| key == name))?;
        Some(match value.as_bytes() {
            [] | [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] => {
                dedented(children(&self.lines, at)).trim_end().into()
            }
            [b'\'', .., b'\''] => value[1..value.len() - 1].replace("''", "'"),
            _ => serde_json::from_str(value).unwrap_or_else(|_| value.into()),
        })
    }
}

fn children<'a, 'b>(lines: &'b [&'a str], at: usize) -> &'b [&'a str] {
    let is_child = |line: &&&str| line.trim().is_empty() || indent(line) > indent(lines[at]);
    &lines[at + 1..][..lines[at + 1..].iter().take_while(is_child).count()]
}
