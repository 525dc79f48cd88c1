//! One client: reads its requests, answers the quick ones, and queues the rest.

use crate::reply::Reply;
use crate::request::Request;
use crate::server::{Job, Server};
use crate::shown::Shown;
use crate::{bencode, lookup, run, trace};
use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Sender;
use protocol::Query;
use serde_json::{Map, json};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

/// How many requests may wait in one lane.
const QUEUE: usize = 1000;

const SESSION_OPS: [&str; 5] = ["clone", "close", "describe", "interrupt", "ls-sessions"];

type Handler = fn(&Task) -> Result<()>;

/// Each is also served with `cider/` before it.
const TEST_OPS: [&str; 4] = ["retest", "test", "test-all", "test-var-query"];
const LOOKUP_OPS: [(&str, Handler); 3] =
    [("info", lookup::info), ("ns-path", lookup::ns_path), ("test-stacktrace", trace::answer)];

/// A request that may take time, with all that serving it needs.
pub struct Task<'a> {
    pub request: Request,
    pub reply: Reply<'a>,
    pub job: Arc<Job>,
    /// Everything in the project, for the request's session.
    pub query: Query,
    pub shown: &'a Mutex<Shown>,
    pub is_emacs: bool,
}

/// A thread that serves requests in order. Lookups have their own, as an editor freezes until
/// they are answered.
#[derive(Clone, Eq, Hash, PartialEq)]
enum Lane {
    Runs(Option<String>),
    Lookups,
}

struct Connection<'scope, 'a> {
    server: &'a Server,
    number: u64,
    scope: &'scope Scope<'scope, 'a>,
    lanes: HashMap<Lane, Sender<(Handler, Task<'a>)>>,
    shown: &'a Mutex<Shown>,
    is_emacs: bool,
}

/// Returns when the client has gone, and what it asked for has stopped.
pub fn serve(server: &Server, socket: Arc<File>) {
    static CLIENTS: AtomicU64 = AtomicU64::new(0);
    let number = CLIENTS.fetch_add(1, Relaxed);
    let (wire, shown) = (Mutex::new(BufWriter::with_capacity(64 << 10, socket.clone())), Mutex::default());
    let mut input = BufReader::new(socket);
    thread::scope(|scope| {
        let mut connection =
            Connection { server, number, scope, lanes: HashMap::new(), shown: &shown, is_emacs: false };
        let broken = loop {
            let message = match bencode::read(&mut input) {
                Ok(Some(message)) => message,
                ended => break ended.err(),
            };
            let reply = Reply::to(&message, &wire);
            if let Err(error) = Request::new(message).and_then(|request| connection.take(request, &reply)) {
                reply.refuse(&error);
            }
        };
        server.interrupt(|job| job.client == number);
        // There is no telling where the next message would begin.
        if let Some(error) = broken {
            Reply::to(&json!({}), &wire).refuse(&error.context("the request cannot be read as bencode"));
        }
    });
}

impl<'a> Connection<'_, 'a> {
    fn take(&mut self, request: Request, reply: &Reply<'a>) -> Result<()> {
        let (server, session) = (self.server, &request.session);
        if session.as_ref().is_some_and(|session| !server.sessions.lock().unwrap().contains(session)) {
            reply.done(&["unknown-session", "error"]);
            return Ok(());
        }
        match request.op.as_str() {
            "clone" => {
                self.is_emacs |= request.get("client-name") == "CIDER";
                reply.done_with(json!({"new-session": server.open_session()}), &[]);
            }
            "close" => {
                self.close(session);
                reply.done(&["session-closed"]);
            }
            "describe" => reply.done_with(description(), &[]),
            "interrupt" => reply.done(self.interrupt(&request)),
            "ls-sessions" => reply.done_with(json!({"sessions": *server.sessions.lock().unwrap()}), &[]),
            "eval" => self.queue(Lane::Lookups, lookup::eval, request, reply)?,
            _ if TEST_OPS.contains(&request.bare_op()) => {
                self.queue(Lane::Runs(session.clone()), run::answer, request, reply)?
            }
            op => match LOOKUP_OPS.iter().find(|(name, _)| *name == request.bare_op()) {
                Some(&(_, handler)) => self.queue(Lane::Lookups, handler, request, reply)?,
                None => reply.done_with(json!({"op": op}), &["unknown-op", "error"]),
            },
        }
        Ok(())
    }

    fn queue(&mut self, lane: Lane, handler: Handler, request: Request, reply: &Reply<'a>) -> Result<()> {
        let server = self.server;
        if !self.lanes.contains_key(&lane) {
            let (sender, tasks) = crossbeam_channel::bounded::<(Handler, Task)>(QUEUE);
            let work = move || {
                for (handler, task) in tasks {
                    match task.job.is_interrupted.load(Relaxed) {
                        true => task.reply.done(&["interrupted"]),
                        false => handler(&task).unwrap_or_else(|error| task.reply.refuse(&error)),
                    }
                    server.end(&task.job);
                }
            };
            thread::Builder::new().spawn_scoped(self.scope, work).context("cannot start a thread")?;
            self.lanes.insert(lane.clone(), sender);
        }
        let (session, id) = (request.session.clone(), request.get("id").clone());
        let query = Query { session: session.clone(), ..server.query.clone() };
        let job = server.begin(Job { client: self.number, session, id, ..Job::default() });
        let task =
            Task { request, reply: reply.clone(), job, query, shown: self.shown, is_emacs: self.is_emacs };
        self.lanes[&lane].try_send((handler, task)).map_err(|refused| {
            server.end(&refused.into_inner().1.job);
            anyhow!("{QUEUE} requests are waiting already")
        })
    }

    /// A session's jobs can be reached from any connection, and those without one from their own.
    fn reaches(&self, session: &Option<String>, job: &Job) -> bool {
        job.session == *session && (session.is_some() || job.client == self.number)
    }

    fn interrupt(&self, request: &Request) -> &'static [&'static str] {
        let jobs = self.server.jobs(|job| self.reaches(&request.session, job));
        let id = request.get("interrupt-id");
        match jobs.iter().find(|job| id.is_null() || job.id == *id) {
            Some(job) => {
                job.interrupt();
                &[]
            }
            None if jobs.is_empty() => &["session-idle"],
            None => &["interrupt-id-mismatch", "error"],
        }
    }

    fn close(&mut self, session: &Option<String>) {
        self.server.interrupt(|job| self.reaches(session, job));
        self.server.sessions.lock().unwrap().retain(|open| Some(open) != session.as_ref());
        self.lanes.remove(&Lane::Runs(session.clone()));
        self.shown.lock().unwrap().forget_traces(session);
    }
}

/// Naming a version of Clojure or nREPL, or `eval`, would have clients try what only a REPL can do.
fn description() -> serde_json::Value {
    let cider = TEST_OPS.into_iter().chain(LOOKUP_OPS.map(|(name, _)| name));
    let names = cider.flat_map(|op| [op.into(), format!("cider/{op}")]).chain(SESSION_OPS.map(String::from));
    json!({
        "ops": Map::from_iter(names.map(|op| (op, json!({})))),
        "versions": {"verdikt": {"version-string": protocol::VERSION}},
        "aux": {"current-ns": "user"},
    })
}
