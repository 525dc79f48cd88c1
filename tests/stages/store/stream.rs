//! Making up runs, and asking the store about them.

use crate::support::{Project, Ran};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

pub const CACHE: &str = "verdikt-cache";

/// An event of source 1, unless `keys` says otherwise.
pub fn event(kind: &str, keys: Value) -> Value {
    with(json!({"event": kind, "source": 1}), keys)
}

pub fn with(mut object: Value, keys: Value) -> Value {
    object.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    object
}

/// The result of the test `NS/VAR`.
pub fn test(id: &str, outcome: &str) -> Value {
    let (ns, var) = id.rsplit_once('/').unwrap();
    event("test-end", json!({"ns": ns, "var": var, "outcome": outcome}))
}

pub fn lua() -> Value {
    json!({"framework": "lua", "root": "."})
}

/// A whole run, in which source 1 is of the suite [`lua`].
pub fn run(start: Value, events: &[Value]) -> String {
    let start = with(json!({"event": "run-start", "protocol": 1}), start);
    let opening = [start, event("source-start", json!({"suite": lua()}))];
    lines(&opening) + &lines(events) + &lines(&[json!({"event": "run-end"})])
}

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

/// Text that does not compress.
pub fn noise(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..bytes).map(|_| random.alphanumeric()).collect()
}

impl Project {
    #[track_caller]
    pub fn cache(&self, input: impl AsRef<[u8]>, args: &[&str]) -> Ran {
        let ran = self.pipe(input, CACHE, &[args, &["--project", "."]].concat());
        assert_eq!(ran.code, 0, "{ran:#?}");
        ran
    }

    #[track_caller]
    pub fn store(&self, events: &[Value]) -> Ran {
        self.cache(run(json!({}), events), &[])
    }

    #[track_caller]
    pub fn ask(&self, question: Value) -> Value {
        self.cache(question.to_string(), &["query"]).json()
    }

    /// Each entry as `NS/VAR`, with `*` for "all".
    pub fn outstanding(&self, session: &str) -> Vec<String> {
        let answer = self.ask(json!({"outstanding": true, "session": session}));
        let name = |entry: &Value| ["ns", "var"].map(|key| entry[key].as_str().unwrap_or("*")).join("/");
        items(&answer["outstanding"]).iter().map(name).collect()
    }

    pub fn history(&self, args: &[&str]) -> Value {
        self.cache("", &[&["history", "--format", "json"], args].concat()).json()
    }

    pub fn verdict_of(&self, events: &Ran) -> Value {
        self.pipe(&events.stdout, "verdikt-reporter", &["--format", "verdict"]).verdict()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(".verdikt/store.db")).unwrap()
    }

    /// Starts the filter, and returns once it has passed on the last test of `events`.
    /// Its input stays open until the child is waited for.
    pub fn begin(&self, events: &[Value]) -> Child {
        let mut command = self.command(CACHE);
        let mut child =
            command.arg("--project=.").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(run(json!({}), events).as_bytes()).unwrap();
        let passed_on = BufReader::new(child.stdout.as_mut().unwrap()).lines().take(events.len() + 2);
        assert!(passed_on.last().unwrap().unwrap().contains("test-end"));
        child
    }
}

pub fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

/// The items of an array that JSON leaves out when it is empty.
pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

impl Ran {
    pub fn stored(&self) -> Option<u64> {
        self.events("stored").first().map(|stored| stored["run"].as_u64().unwrap())
    }

    pub fn notes(&self) -> String {
        self.events("note").iter().map(|note| note["text"].as_str().unwrap()).collect()
    }
}
