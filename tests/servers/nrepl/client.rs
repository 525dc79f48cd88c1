//! A server under test, and a client with a bencode library of its own.

use crate::support::Project;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

pub struct Server {
    pub process: Child,
    pub greeting: String,
}

impl Server {
    pub fn start(project: &Project) -> Self {
        Self::with_args(project, &[])
    }

    pub fn with_args(project: &Project, args: &[&str]) -> Self {
        let mut process =
            project.command("verdikt").arg("nrepl").args(args).stdout(Stdio::piped()).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut greeting).unwrap();
        Self { process, greeting }
    }

    pub fn port(&self) -> u16 {
        self.greeting.trim().rsplit(':').next().unwrap().parse().unwrap()
    }

    pub fn connect(&self) -> Client {
        Client::at(self.port())
    }

    /// A new connection, with a new session.
    pub fn session(&self) -> Client {
        self.connect().cloned(json!({"op": "clone"}))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        crate::calc::terminate(&mut self.process);
    }
}

pub struct Client<Socket = TcpStream> {
    pub socket: BufReader<Socket>,
    pub session: Option<Value>,
}

impl Client {
    pub fn at(port: u16) -> Self {
        let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(200))).unwrap();
        Self::on(socket)
    }
}

impl<Socket: Read + Write> Client<Socket> {
    pub fn on(socket: Socket) -> Self {
        Self { socket: BufReader::new(socket), session: None }
    }

    pub fn cloned(mut self, clone: Value) -> Self {
        self.session = Some(self.ask(clone)[0]["new-session"].clone());
        self
    }

    pub fn send(&mut self, mut request: Value) {
        self.session.iter().for_each(|session| request["session"] = session.clone());
        self.send_bytes(&bt_bencode::to_vec(&request).unwrap());
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.socket.get_mut().write_all(bytes).unwrap();
    }

    pub fn next(&mut self) -> Value {
        let mut decoder = bt_bencode::Deserializer::from_reader(&mut self.socket);
        as_json(bt_bencode::Value::deserialize(&mut decoder).unwrap())
    }

    /// The messages up to and with the next `done`.
    pub fn answer(&mut self) -> Vec<Value> {
        let mut messages = vec![self.next()];
        while !statuses(&messages).contains(&"done") {
            messages.push(self.next());
        }
        messages
    }

    pub fn ask(&mut self, request: Value) -> Vec<Value> {
        self.send(request);
        self.answer()
    }

    /// The last value, as it was printed.
    #[track_caller]
    pub fn eval(&mut self, code: &str) -> String {
        let answer = self.ask(json!({"op": "eval", "id": code, "code": code}));
        let value = answer.iter().rev().find_map(|message| message["value"].as_str());
        value.unwrap_or_else(|| panic!("{answer:#?}")).into()
    }

    /// Sends an op that runs tests, and returns how many assertions passed, failed and erred.
    pub fn counts(&mut self, request: Value) -> [u64; 3] {
        counts(&self.ask(request))
    }
}

fn as_json(value: bt_bencode::Value) -> Value {
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    match value {
        bt_bencode::Value::ByteStr(bytes) => text(&bytes).into(),
        bt_bencode::Value::List(items) => items.into_iter().map(as_json).collect(),
        bt_bencode::Value::Dict(dict) => {
            dict.into_iter().map(|(key, one)| (text(&key), as_json(one))).collect()
        }
        number => json!(number),
    }
}

pub fn statuses(messages: &[Value]) -> Vec<&str> {
    let lists = messages.iter().filter_map(|message| message["status"].as_array());
    lists.flatten().filter_map(Value::as_str).collect()
}

#[track_caller]
pub fn report(messages: &[Value]) -> &Value {
    messages
        .iter()
        .find(|message| message.get("results").is_some())
        .unwrap_or_else(|| panic!("{messages:#?}"))
}

#[track_caller]
pub fn counts(messages: &[Value]) -> [u64; 3] {
    let summary = &report(messages)["summary"];
    ["pass", "fail", "error"].map(|key| summary[key].as_u64().unwrap())
}

pub fn test_ns(ns: &str) -> Value {
    json!({"op": "cider/test", "id": ns, "ns": ns})
}

pub fn op(name: &str) -> Value {
    json!({"op": name})
}
