//! The calls to one adapter. A single process answers all those of a run.

use crate::calls::{DescribeReply, ErrorReply, PROTOCOL, Request};
use crate::connection::Connection;
use anyhow::{Result, anyhow, bail};
use protocol::clip;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::process::Command;
use std::sync::Mutex;

/// How long a reply may take, unless the description says otherwise.
const REPLY_SECONDS: u32 = 10;

pub struct Program {
    /// Its path or its command, for errors.
    label: String,
    /// Empty if it gave none.
    pub description: DescribeReply,
    /// The running process, or the reason why it can take no more calls.
    connection: Mutex<Result<Connection, String>>,
}

impl Program {
    /// Starts it and asks for its description. If that fails, every call says why.
    pub fn start(label: String, command: Command) -> Self {
        let connection = Connection::start(command).map_err(|error| format!("{error:#}")).into();
        let mut program = Self { label, description: DescribeReply::default(), connection };
        match program.describe() {
            Ok(description) => program.description = description,
            Err(error) => program.close(&format!("{error:#}")),
        }
        program
    }

    pub fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.exchange(request).and_then(|reply| parse(request, &reply)).map_err(|error| self.error(error))
    }

    /// An error that names the adapter.
    pub fn error(&self, what: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("the adapter {} {what:#}", self.label)
    }

    /// Why it can take no calls, if it cannot.
    pub fn fault(&self) -> Option<anyhow::Error> {
        self.connection.lock().unwrap().as_ref().err().map(|reason| self.error(reason))
    }

    /// Ends the process. Later calls fail with this reason.
    pub fn close(&self, reason: &str) {
        *self.connection.lock().unwrap() = Err(reason.into());
    }

    fn describe(&self) -> Result<DescribeReply> {
        #[derive(Deserialize)]
        struct Version {
            protocol: u32,
        }
        let request = Request::Describe { protocol: PROTOCOL };
        let reply = self.exchange(&request)?;
        // Another version may have other keys, so this one is read first.
        match parse(&request, &reply)? {
            Version { protocol: PROTOCOL } => parse(&request, &reply),
            Version { protocol } => bail!("speaks protocol {protocol}, and this verdikt speaks {PROTOCOL}"),
        }
    }

    fn exchange(&self, request: &Request) -> Result<String> {
        let (line, seconds) = (serde_json::to_string(request)?, self.description.reply_timeout);
        let mut state = self.connection.lock().unwrap();
        let connection = state.as_mut().map_err(|reason| anyhow!("{reason}"))?;
        let reply = connection.exchange(request.name(), line, seconds.unwrap_or(REPLY_SECONDS));
        // After a stray line, replies would no longer belong to their requests.
        let reply = reply.and_then(|reply| parse::<IgnoredAny>(request, &reply).map(|_| reply));
        let reply = reply.inspect_err(|error| *state = Err(format!("{error:#}")))?;
        match serde_json::from_str(&reply) {
            Ok(ErrorReply { error }) => bail!("failed at `{}`: {error}", request.name()),
            Err(_) => Ok(reply),
        }
    }
}

fn parse<T: DeserializeOwned>(request: &Request, reply: &str) -> Result<T> {
    let shown = || clip::one_line(reply, 200);
    serde_json::from_str(reply)
        .map_err(|fault| anyhow!("answered `{}` with `{}`: {fault}", request.name(), shown()))
}
