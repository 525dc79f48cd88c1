//! The messages that answer one request.

use repl::bencode;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex};

/// A client's socket. The threads that serve it take turns, a whole message at a time.
pub type Wire = BufWriter<Arc<File>>;

#[derive(Clone)]
pub struct Reply<'a> {
    wire: &'a Mutex<Wire>,
    /// The keys that every message repeats from the request.
    echoes: Vec<(&'static str, Value)>,
}

impl<'a> Reply<'a> {
    pub fn to(request: &Value, wire: &'a Mutex<Wire>) -> Self {
        let echo = |key| Some((key, request.get(key)?.clone()));
        Self { wire, echoes: ["id", "session"].into_iter().filter_map(echo).collect() }
    }

    pub fn send(&self, message: Value) {
        self.send_with(message, |wire, _, value| bencode::write(wire, value));
    }

    /// Lets the caller write the value of each key, so that a large one need not be built first.
    pub fn send_with(
        &self,
        mut message: Value,
        write: impl FnMut(&mut Wire, &str, &Value) -> io::Result<()>,
    ) {
        self.echoes.iter().for_each(|(key, value)| message[key] = value.clone());
        let mut wire = self.wire.lock().unwrap();
        // A client that has gone is noticed by the thread that reads from it.
        _ = bencode::write_dict(&mut *wire, message.as_object().into_iter().flatten(), write)
            .and_then(|()| wire.flush());
    }

    /// Ends the answer.
    pub fn done(&self, statuses: &[&str]) {
        self.done_with(json!({}), statuses);
    }

    pub fn done_with(&self, mut message: Value, statuses: &[&str]) {
        message["status"] = [&["done"], statuses].concat().into();
        self.send(message);
    }

    /// Ends the answer with a status that clients expect in a message of its own.
    pub fn miss(&self, status: &str) {
        self.send(json!({"status": [status]}));
        self.done(&[]);
    }

    /// Ends the answer to a request that cannot be served.
    pub fn refuse(&self, error: &anyhow::Error) {
        self.done_with(json!({"err": format!("verdikt: {error:#}\n")}), &["error"]);
    }
}
