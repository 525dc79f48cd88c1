//! Standing in front of the user's REPL. Each client has its own connection there, which gets all that is
//! not about tests, byte for byte. The sessions are the REPL's.

use crate::reply::Wire;
use crate::request::Request;
use crate::server::Job;
use anyhow::{Result, ensure};
use host::os;
use protocol::Query;
use repl::bencode::{self, Limits, Message};
use repl::{Address, Client, Dialect, Patience};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

/// How often a run that waits its turn looks whether it was interrupted.
const TICK: Duration = Duration::from_millis(50);

pub struct Upstream {
    /// As the user wrote it.
    given: String,
    address: Address,
    /// Tests run in processes of our own, and not in the REPL.
    pub is_fresh: bool,
}

impl Upstream {
    /// Makes sure that something listens there.
    pub fn new(given: String, cwd: &Path, is_fresh: bool) -> Result<Self> {
        let address = Address::parse(&given, cwd)?;
        address.connect()?;
        Ok(Self { given, address, is_fresh })
    }
}

pub struct Proxy<'a> {
    pub upstream: &'a Upstream,
    socket: File,
    ops: OnceLock<Vec<String>>,
    /// The evaluations that have been passed on and are not done, oldest first.
    evaluations: Mutex<Vec<Evaluation>>,
    evaluation_ended: Condvar,
}

#[derive(Clone, PartialEq)]
pub struct Evaluation {
    session: Value,
    id: Value,
}

impl Evaluation {
    fn of(message: &Value) -> Self {
        Self { session: message["session"].clone(), id: message["id"].clone() }
    }
}

impl<'a> Proxy<'a> {
    pub fn connect(upstream: &'a Upstream) -> Result<Self> {
        let socket = upstream.address.connect()?;
        Ok(Self {
            upstream,
            socket,
            ops: OnceLock::new(),
            evaluations: Mutex::default(),
            evaluation_ended: Condvar::new(),
        })
    }

    /// If the REPL has gone, [`Self::pass_back`] notices.
    pub fn pass_on(&self, request: &Request, bytes: &[u8]) {
        if ["eval", "load-file"].contains(&request.op.as_str()) && request.session.is_some() {
            self.evaluations.lock().unwrap().push(Evaluation::of(&request.message));
        }
        _ = (&self.socket).write_all(bytes);
    }

    /// Gives the client all that the REPL says, until either has gone. `ops` join its description.
    pub fn pass_back(&self, wire: &Mutex<Wire>, ops: &[String]) {
        let mut input = BufReader::with_capacity(64 << 10, &self.socket);
        while let Ok(Some(Message { mut value, mut bytes })) = bencode::read(&mut input, Limits::RESPONSE) {
            os::acknowledge_at_once(&self.socket);
            if value["ops"].is_object() && value["versions"].is_object() {
                ops.iter().for_each(|op| value["ops"][op] = json!({}));
                value["versions"]["verdikt"] = json!({"version-string": protocol::VERSION});
                bytes.clear();
                _ = bencode::write(&mut bytes, &value);
            }
            let mut wire = wire.lock().unwrap();
            _ = wire.write_all(&bytes).and_then(|()| wire.flush());
            if value["status"].as_array().is_some_and(|statuses| statuses.contains(&"done".into())) {
                self.evaluations.lock().unwrap().retain(|one| *one != Evaluation::of(&value));
                self.evaluation_ended.notify_all();
            }
        }
        self.evaluations.lock().unwrap().clear();
    }

    pub fn has_op(&self, name: &str) -> bool {
        let ask = || Client::connect(self.upstream.address.clone())?.ops(Patience::brief(&|| false));
        self.ops.get_or_init(|| ask().unwrap_or_default()).iter().any(|op| op == name)
    }

    pub fn hang_up(&self) {
        os::hang_up(&self.socket);
    }

    /// What the request's session has yet to evaluate.
    pub fn evaluations_of(&self, request: &Request) -> Vec<Evaluation> {
        let all = self.evaluations.lock().unwrap();
        all.iter().filter(|one| one.session == *request.get("session")).cloned().collect()
    }

    /// Turns the query to the job's session, once that has done its `earlier` evaluations. The tests get
    /// a copy of the session, which is closed with the returned client.
    pub fn enter(&self, job: &Job, earlier: &[Evaluation], query: &mut Query) -> Result<Client> {
        let is_interrupted = || job.is_interrupted.load(Relaxed);
        let mut evaluations = self.evaluations.lock().unwrap();
        while earlier.iter().any(|one| evaluations.contains(one)) {
            ensure!(!is_interrupted(), "interrupted");
            evaluations = self.evaluation_ended.wait_timeout(evaluations, TICK).unwrap().0;
        }
        drop(evaluations);
        let patience = Patience::brief(&is_interrupted);
        let mut client = Client::connect(self.upstream.address.clone())?;
        client.session.clone_from(&job.session);
        client.clone_session(patience)?;
        let (dialect, _) = client.greet(patience)?;
        query.framework = Some(if dialect == Dialect::Clojure { "clojure" } else { "cljs" }.into());
        query.repl = Some(protocol::Repl {
            address: Some(self.upstream.given.clone()),
            session: client.session.clone(),
            build: None,
        });
        Ok(client)
    }
}
