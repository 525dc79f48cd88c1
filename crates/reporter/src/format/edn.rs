//! The verdict with keywords, for Clojure callers.

use crate::json;
use protocol::Verdict;
use serde_json::Value;
use std::io::{self, Write};

/// The keys that come first, in this order. A JSON value keeps none of its own.
const FIRST: [&str; 5] = ["status", "passed", "failed", "skipped", "var"];

pub fn write(verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    write_value(&serde_json::to_value(verdict)?, out)?;
    writeln!(out)
}

fn write_value(value: &Value, out: &mut impl Write) -> io::Result<()> {
    match value {
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries
                .sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
            write!(out, "{{")?;
            for (nth, (key, value)) in entries.into_iter().enumerate() {
                write!(out, "{}:{key} ", if nth > 0 { ", " } else { "" })?;
                match (key.as_str(), value.as_str()) {
                    ("status", Some(word)) | ("startup", Some(word @ ("spare" | "cold" | "repl"))) => {
                        write!(out, ":{word}")?
                    }
                    _ => write_value(value, out)?,
                }
            }
            write!(out, "}}")
        }
        Value::Array(items) => {
            write!(out, "[")?;
            for (nth, item) in items.iter().enumerate() {
                write!(out, "{}", if nth > 0 { " " } else { "" })?;
                write_value(item, out)?;
            }
            write!(out, "]")
        }
        // Clojure reads JSON's numbers and strings, and a verdict has no null.
        _ => json::write(value, out),
    }
}
