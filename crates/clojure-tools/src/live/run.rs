//! The calls that make one run of a probe in a REPL.
//!
//! | call | takes | gives |
//! |---|---|---|
//! | `survey` | `names` | as JSON, what it knows of each namespace that is loaded |
//! | `start` | `id` and settings | as `poll`, or `busy` while another run is under way |
//! | `poll` | `id`, how many messages were `received`, any `reply` | its state, then a message on each line |
//! | `stop` | `id` | nothing |
//!
//! The state is `running`, `ready` for the next poll at once, `asking` for a reply, or `done`.

use super::{File, Loading};
use anyhow::{Context, Result, bail, ensure};
use engine::Link;
use repl::{Answer, Client, Patience};
use serde_json::{Value, json};
use std::time::Duration;

/// The longest pause between two polls. In JavaScript, each takes time from the tests.
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

/// What shadow-cljs says when a runtime has been busy for a while. The call may yet be made.
const SHADOW_TIMEOUT: &str = "Timeout while waiting for result";

/// The code for a framework's probe.
pub trait Probe {
    /// The namespace to evaluate it in.
    fn ns(&self) -> Option<&'static str>;

    /// The forms that put the probe in place.
    fn install(&self) -> Vec<String>;

    /// A form whose value is the probe's answer, or an empty string if this probe is not in place.
    fn call(&self, name: &str, data: &Value) -> String;
}

pub struct Run<'a> {
    pub(super) client: &'a mut Client,
    pub link: &'a mut Link,
    pub(super) probe: &'a dyn Probe,
    /// When the REPL did.
    pub(super) started: i64,
}

impl Run<'_> {
    pub fn eval(&mut self, code: &str, limit: Option<Duration>) -> Result<Answer> {
        self.client.eval(code, self.probe.ns(), Patience { limit, is_stopped: &|| self.link.is_stopped() })
    }

    /// For what the probe answers at once.
    pub fn call(&mut self, name: &str, data: &Value) -> Result<String> {
        let limit = Patience::brief(&|| false).limit;
        self.eval(&self.probe.call(name, data), limit)?.text()
    }

    /// Puts the probe in place if it is not, and settles which of the files are to be loaded.
    pub fn survey(&mut self, files: Vec<File>) -> Result<Loading> {
        let names = json!({"names": Vec::from_iter(files.iter().map(|file| &file.ns))});
        let mut known = self.call("survey", &names)?;
        if known.is_empty() {
            for form in self.probe.install() {
                let answer = self.eval(&form, None)?;
                ensure!(!answer.has_thrown, "cannot load the probe into the REPL: {}", answer.err.trim());
            }
            known = self.call("survey", &names)?;
        }
        let known = serde_json::from_str(&known).context("cannot load the probe into the REPL")?;
        let loading = Loading::new(files, &known, self.started);
        loading
            .note()
            .into_iter()
            .try_for_each(|text| self.link.send(json!({"event": "note", "text": text})))?;
        Ok(loading)
    }

    /// Runs the tests. `limit` is the longest that they may keep the REPL from answering.
    pub fn follow(&mut self, mut settings: Value, limit: Option<Duration>) -> Result<()> {
        let id = host::os::unique_name();
        settings["id"] = id.as_str().into();
        let result = self.relay(&id, settings, limit);
        if result.is_err() {
            let stop = self.probe.call("stop", &json!({"id": id}));
            _ = self.client.eval(&stop, self.probe.ns(), Patience::brief(&|| true));
        }
        result
    }

    fn relay(&mut self, id: &str, settings: Value, limit: Option<Duration>) -> Result<()> {
        let mut code = self.probe.call("start", &settings);
        let (mut received, mut pause) = (0, Duration::ZERO);
        loop {
            ensure!(!self.link.is_stopped(), "stopped");
            let answer = self.eval(&code, limit)?;
            if answer.value.is_none() && answer.err.contains(SHADOW_TIMEOUT) {
                continue;
            }
            let text = answer.text()?;
            let (state, messages) = text.split_once('\n').unwrap_or((&text, ""));
            let messages: Vec<&str> = messages.lines().collect();
            if !messages.is_empty() {
                self.link.send(messages.join("\n"))?;
                received += messages.len();
            }
            let reply = match state {
                "done" => return Ok(()),
                "asking" => Some(self.link.receive()?),
                "running" | "ready" | "busy" => None,
                _ => bail!("the REPL's runtime has lost the run: it may have been restarted or reloaded"),
            };
            if state != "busy" {
                code = self.probe.call("poll", &json!({"id": id, "received": received, "reply": reply}));
            }
            pause = match state {
                "asking" | "ready" => Duration::ZERO,
                _ => (pause * 2 + Duration::from_millis(1)).min(LONGEST_PAUSE),
            };
            std::thread::sleep(pause);
        }
    }
}
