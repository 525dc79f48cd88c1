//! The verdict with keywords, for Clojure callers.

use protocol::Verdict;
use serde_json::Value;
use std::io::{self, Write};

pub fn write(verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", edn(&serde_json::to_value(verdict)?))
}

fn edn(value: &Value) -> String {
    match value {
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            // A reader wants the answer first, and the long parts last.
            entries.sort_by_key(|(key, value)| (*key != "status", !value.is_number(), *key != "var"));
            let entries = entries.into_iter().map(|(key, value)| match (key.as_str(), value) {
                ("status" | "startup", Value::String(word)) if is_keyword(word) => format!(":{key} :{word}"),
                _ => format!(":{key} {}", edn(value)),
            });
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(edn).collect::<Vec<_>>().join(" ")),
        // Clojure reads JSON's numbers and strings, and a verdict has no null.
        _ => value.to_string(),
    }
}

fn is_keyword(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
}
