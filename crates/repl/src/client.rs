//! One connection to a REPL, with one request under way at a time.

use crate::Address;
use crate::bencode::{self, Limits};
use anyhow::{Context, Result, bail, ensure};
use host::os;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufReader, Write};
use std::time::{Duration, Instant};

/// How often a wait looks whether it is still wanted.
const TICK: Duration = Duration::from_millis(20);
/// How long an answer is still awaited once it is not. A server that cannot deliver one complains to its user.
const TIME_TO_STOP: Duration = Duration::from_millis(500);

/// How long to wait for an answer.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub limit: Option<Duration>,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl<'a> Patience<'a> {
    /// For what a REPL answers at once, unless it is stuck.
    pub fn brief(is_stopped: &'a dyn Fn() -> bool) -> Self {
        Self { limit: Some(Duration::from_secs(30)), is_stopped }
    }
}

/// All the messages that answer a request.
#[derive(Debug, Default)]
pub struct Answer {
    /// The last one, as it was printed.
    pub value: Option<String>,
    pub out: String,
    pub err: String,
    pub has_thrown: bool,
    /// The message that ends it.
    last: Value,
}

impl Answer {
    /// The value, which must be a string.
    pub fn text(&self) -> Result<String> {
        let text = self.value.as_ref().and_then(|value| serde_json::from_str(value).ok());
        text.with_context(|| match self.err.trim() {
            "" => format!("the REPL answered {}", self.value.as_deref().unwrap_or("nothing")),
            said => format!("the REPL said: {}", Vec::from_iter(said.lines().take(8)).join(" ")),
        })
    }
}

#[derive(Debug)]
pub struct UnknownSession;

impl std::error::Error for UnknownSession {}

impl std::fmt::Display for UnknownSession {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("the REPL has no such session")
    }
}

pub struct Client {
    pub address: Address,
    /// Without one, the server makes a session for each request, and drops it afterwards.
    pub session: Option<String>,
    is_session_ours: bool,
    socket: BufReader<File>,
    requests: u64,
}

impl Client {
    pub fn connect(address: Address) -> Result<Self> {
        let socket = BufReader::with_capacity(64 << 10, address.connect()?);
        Ok(Self { address, session: None, is_session_ours: false, socket, requests: 0 })
    }

    /// Goes on in a copy of the session, or in a new one, which is closed with the connection.
    pub fn clone_session(&mut self, patience: Patience) -> Result<()> {
        let made = self.ask(json!({"op": "clone"}), patience)?.last["new-session"].as_str().map(String::from);
        (self.session, self.is_session_ours) = (Some(made.context("the REPL made no session")?), true);
        Ok(())
    }

    /// The names of the ops that the server has.
    pub fn ops(&mut self, patience: Patience) -> Result<Vec<String>> {
        let described = self.ask(json!({"op": "describe"}), patience)?.last;
        Ok(described["ops"].as_object().into_iter().flat_map(|ops| ops.keys().cloned()).collect())
    }

    /// `ns` is the namespace for this evaluation alone.
    pub fn eval(&mut self, code: &str, ns: Option<&str>, patience: Patience) -> Result<Answer> {
        let mut request = json!({
            "op": "eval",
            "code": code,
            // Piggieback would use its slow pretty printer, and cider-nrepl would survey every namespace.
            "nrepl.middleware.print/print": "nrepl.util.print/pr",
            "inhibit-cider-middleware": "true",
        });
        ns.into_iter().for_each(|ns| request["ns"] = ns.into());
        self.ask(request, patience)
    }

    fn ask(&mut self, mut request: Value, patience: Patience) -> Result<Answer> {
        self.requests += 1;
        request["id"] = format!("verdikt-{}", self.requests).into();
        self.session.iter().for_each(|session| request["session"] = session.as_str().into());
        let mut bytes = Vec::new();
        bencode::write(&mut bytes, &request)?;
        self.socket.get_mut().write_all(&bytes).with_context(|| self.lost())?;
        let (mut answer, started, mut stopped) = (Answer::default(), Instant::now(), None);
        loop {
            if let Some(message) = self.receive()?.filter(|message| message["id"] == request["id"])
                && self.add(&mut answer, &message)?
            {
                return Ok(Answer { last: message, ..answer });
            }
            if (patience.is_stopped)() {
                ensure!(stopped.get_or_insert_with(Instant::now).elapsed() < TIME_TO_STOP, "stopped");
            }
            if let Some(limit) = patience.limit.filter(|&limit| started.elapsed() > limit) {
                bail!(
                    "the REPL at {} did not answer within {} s: its runtime may be stuck or not connected",
                    self.address,
                    limit.as_secs_f64()
                );
            }
        }
    }

    /// `None` if no message has begun for a moment.
    fn receive(&mut self) -> Result<Option<Value>> {
        os::acknowledge_at_once(self.socket.get_ref());
        if self.socket.buffer().is_empty() && !os::is_readable(self.socket.get_ref(), TICK) {
            return Ok(None);
        }
        match bencode::read(&mut self.socket, Limits::RESPONSE) {
            Ok(Some(message)) => Ok(Some(message.value)),
            Err(error) if self.requests == 1 && !error.is::<std::io::Error>() => {
                bail!("the server at {} does not speak nREPL", self.address)
            }
            _ => bail!(self.lost()),
        }
    }

    /// Returns whether the answer is complete.
    fn add(&self, answer: &mut Answer, message: &Value) -> Result<bool> {
        let text = |key: &str| message[key].as_str();
        let has = |status: &str| message["status"].as_array().is_some_and(|all| all.contains(&status.into()));
        ensure!(!has("unknown-session"), UnknownSession);
        ensure!(!has("unknown-op"), "the server at {} is no REPL: it evaluates no code", self.address);
        answer.value = text("value").map(String::from).or(answer.value.take());
        answer.out.extend(text("out"));
        answer.err.extend(text("err"));
        answer.has_thrown |= text("ex").is_some();
        Ok(has("done"))
    }

    fn lost(&self) -> String {
        format!("the connection to the REPL at {} was lost", self.address)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.is_session_ours {
            _ = self.ask(json!({"op": "close"}), Patience::brief(&|| true));
        }
    }
}
