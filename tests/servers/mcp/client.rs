//! A server under test, spoken to in plain JSON-RPC.

use crate::support::Project;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

pub struct Agent {
    pub server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Agent {
    pub fn start(project: &Project, args: &[&str]) -> Self {
        let mut command = project.command("verdikt");
        let mut server = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { lines: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        agent.send(json!({"id": "hello", "method": "initialize", "params": params}));
        let info = json!({"name": "verdikt", "version": env!("CARGO_PKG_VERSION")});
        assert_eq!(agent.next()["result"]["serverInfo"], info);
        agent.send(json!({"method": "notifications/initialized"}));
        agent
    }

    pub fn new(project: &Project) -> Self {
        Self::start(project, &["mcp"])
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    pub fn begin(&mut self, id: &str, tool: &str, arguments: Value) {
        self.send(
            json!({"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}),
        );
    }

    /// The structured content of the next message, which must answer `id`.
    #[track_caller]
    pub fn answer(&mut self, id: &str) -> Value {
        let mut message = self.next();
        assert!(message["id"] == id && message["result"]["isError"] == false, "{message:#}");
        message["result"]["structuredContent"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin("call", tool, arguments);
        self.answer("call")
    }

    #[track_caller]
    pub fn assert_refused(&mut self, tool: &str, arguments: Value, cause: &str) {
        self.begin("refused", tool, arguments);
        let result = &self.next()["result"];
        assert!(result["isError"] == true && result["content"].to_string().contains(cause), "{result:#}");
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        crate::calc::terminate(&mut self.server);
    }
}
