//! Events survive both encodings, and no bytes make a reader panic.

use fastrand::Rng;
use serde_json::{Value, json};
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};
use verdikt_protocol::Event;
use verdikt_protocol::stream::{Encoding, MAX_FRAME, Reader, Writer};

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn write(events: &[Event], encoding: Encoding) -> Vec<u8> {
    let bytes = Shared::default();
    Writer::new(bytes.clone(), encoding).send_all(events).unwrap();
    bytes.0.lock().unwrap().clone()
}

fn read(bytes: impl Into<Vec<u8>>, encoding: Encoding) -> anyhow::Result<Vec<Event>> {
    let mut reader = Reader::new(Cursor::new(bytes.into()), encoding);
    let mut all = Vec::new();
    while let Some(events) = reader.events()? {
        all.extend(events);
    }
    Ok(all)
}

fn text(random: &mut Rng) -> String {
    (0..random.usize(..12))
        .map(|_| random.choice(['a', '/', '"', '\n', '\\', 'é', '🎉', '\0']).unwrap())
        .collect()
}

fn some_json(random: &mut Rng) -> Value {
    let (ns, var) = (text(random), text(random));
    let mut event = match random.u8(..6) {
        0 => json!({"event": "run-start", "protocol": 1, "shard": {"index": 1, "count": 2}}),
        1 => json!({"event": "plan", "tests": [{"ns": ns, "var": var, "tags": [text(random)]}]}),
        2 => json!({"event": "output", "stream": "stderr", "text": text(random)}),
        3 => json!({"event": "from-the-future", "nested": [{"deep": var}], "ns": 7}),
        4 => json!({"event": "suite-error", "problem": "load", "message": ns, "line": random.u32(..)}),
        _ => json!({"event": "test-end", "ns": ns, "var": var, "outcome": "failed", "ms": 1.5,
                    "assertions": [{"type": "fail", "diffs": [["a", ["b", "c"]]], "fault": true}]}),
    };
    if random.bool() {
        event["source"] = json!(random.u32(1..));
        event["extra"] = json!({"owner": [text(random), null, 1.25]});
    }
    event
}

fn some_events(random: &mut Rng) -> (Vec<Value>, Vec<Event>) {
    let values: Vec<Value> = (0..random.usize(1..40)).map(|_| some_json(random)).collect();
    let lines: String = values.iter().map(|value| format!("{value}\n")).collect();
    (values, read(lines, Encoding::JsonLines).unwrap())
}

#[test]
fn json_comes_back_from_frames_unchanged_with_extras_and_unknown_kinds() {
    let mut random = Rng::with_seed(1);
    for _ in 0..200 {
        let (values, events) = some_events(&mut random);
        let relayed = read(write(&events, Encoding::Frames), Encoding::Frames).unwrap();
        let lines = String::from_utf8(write(&relayed, Encoding::JsonLines)).unwrap();
        let back: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(back, values);
    }
}

#[test]
fn damaged_bytes_give_events_or_an_error_and_never_more_events() {
    let mut random = Rng::with_seed(2);
    for round in 0..3000 {
        let encoding = if round % 2 == 0 { Encoding::Frames } else { Encoding::JsonLines };
        let (_, events) = some_events(&mut random);
        let mut bytes = write(&events, encoding);
        let cut = random.usize(..bytes.len());
        assert!(read(&bytes[..cut], encoding).map_or(true, |read| events.starts_with(&read)));
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = random.choice([0, 0xfb, 0xfc, 0xfd, 0xff, b'{', b'"']).unwrap();
        }
        _ = read(bytes, encoding);
    }
}

#[test]
fn lines_may_have_a_bom_carriage_returns_blanks_and_unknown_keys() {
    let clean = read("{\"event\":\"note\",\"text\":\"a\"}\n", Encoding::JsonLines).unwrap();
    let saved = "\u{feff}{\"text\":\"a\",\"new\":1,\"event\":\"note\"}\r\n\r\n  \r\n";
    assert_eq!(read(saved, Encoding::JsonLines).unwrap(), clean);
}

#[test]
fn refusals_name_their_cause() {
    let refusal = |bytes: Vec<u8>, encoding| format!("{:#}", read(bytes, encoding).unwrap_err());
    let lines = |text: &str| refusal(text.into(), Encoding::JsonLines);
    assert!(lines("\n[\"note\"]").starts_with("line 2"));
    assert!(lines(r#"{"event":"run-start","protocol":2}"#).contains("protocol 2"));
    assert!(lines(r#"{"event":"test-end","outcome":"great"}"#).contains("great"));
    assert!(refusal(vec![b' '; MAX_FRAME + 1], Encoding::JsonLines).contains("over 64 MiB"));
    assert!(refusal(b"verdikt 99.0.0\n".into(), Encoding::Frames).contains("version 99.0.0"));
    let endless = [write(&[], Encoding::Frames), vec![0xff; 4]].concat();
    assert!(refusal(endless, Encoding::Frames).contains("over 64 MiB"));
}

#[test]
fn deep_nesting_passes_through_without_recursion() {
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let line = format!("{{\"event\":\"note\",\"text\":\"\",\"extra\":{deep}}}\n");
    let events = read(line.clone(), Encoding::JsonLines).unwrap();
    assert!(write(&events, Encoding::JsonLines) == line.as_bytes());
}
