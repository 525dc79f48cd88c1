//! One client: reads its requests, answers the quick ones, and queues the rest.

use crate::proxy::{Evaluation, Proxy};
use crate::reply::Reply;
use crate::request::Request;
use crate::server::{Job, Server};
use crate::shown::Shown;
use crate::{lookup, run, trace};
use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Sender;
use host::os;
use protocol::Query;
use repl::bencode::{self, Limits, Message};
use serde_json::{Map, Value, json};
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
const TRACE_OP: &str = "test-stacktrace";
const LOOKUP_OPS: [(&str, Handler); 3] =
    [("info", lookup::info), ("ns-path", lookup::ns_path), (TRACE_OP, trace::answer)];

/// A request that may take time, with all that serving it needs.
pub struct Task<'a> {
    pub request: Request,
    pub reply: Reply<'a>,
    pub job: Arc<Job>,
    /// Everything in the project, for the request's session.
    pub query: Query,
    pub shown: &'a Mutex<Shown>,
    pub is_emacs: bool,
    pub proxy: Option<&'a Proxy<'a>>,
    /// What the request's session was still evaluating in the REPL when it came.
    pub earlier: Vec<Evaluation>,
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
    proxy: Option<&'a Proxy<'a>>,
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
    let mut input = BufReader::new(socket.clone());
    let connected = server.upstream.as_ref().map(Proxy::connect).transpose();
    let proxy = connected.as_ref().ok().and_then(Option::as_ref);
    thread::scope(|scope| {
        if let Some(proxy) = proxy {
            scope.spawn(|| {
                proxy.pass_back(&wire, &Vec::from_iter(names(TEST_OPS.into_iter().chain([TRACE_OP]))));
                // The client learns that the REPL has gone as it would without us.
                server.wait_for(|job| job.client == number);
                os::hang_up(&socket);
            });
        }
        let mut connection = Connection {
            server,
            proxy,
            number,
            scope,
            lanes: HashMap::new(),
            shown: &shown,
            is_emacs: false,
        };
        let broken = loop {
            let Message { value, bytes } = match bencode::read(&mut input, Limits::REQUEST) {
                Ok(Some(message)) => message,
                ended => break ended.err(),
            };
            let reply = Reply::to(&value, &wire);
            if let Err(error) = &connected {
                reply.refuse(error);
                break None;
            }
            if let Err(error) =
                Request::new(value).and_then(|request| connection.take(request, &bytes, &reply))
            {
                reply.refuse(&error);
            }
        };
        server.interrupt(|job| job.client == number);
        // There is no telling where the next message would begin.
        if let Some(error) = broken {
            Reply::to(&json!({}), &wire).refuse(&error.context("the request cannot be read as bencode"));
        }
        proxy.inspect(|proxy| proxy.hang_up());
    });
}

impl<'a> Connection<'_, 'a> {
    fn take(&mut self, request: Request, bytes: &[u8], reply: &Reply<'a>) -> Result<()> {
        let (server, session) = (self.server, &request.session);
        self.is_emacs |= request.op == "clone" && request.get("client-name") == "CIDER";
        if let Some(proxy) = self.proxy.filter(|proxy| !self.is_ours(proxy, &request)) {
            if request.op == "close" {
                self.close(session);
            }
            proxy.pass_on(&request, bytes);
            return Ok(());
        }
        let is_unknown = |session| self.proxy.is_none() && !server.sessions.lock().unwrap().contains(session);
        if session.as_ref().is_some_and(is_unknown) {
            reply.done(&["unknown-session", "error"]);
            return Ok(());
        }
        match request.op.as_str() {
            "clone" => reply.done_with(json!({"new-session": server.open_session()}), &[]),
            "close" => {
                self.close(session);
                reply.done(&["session-closed"]);
            }
            "describe" => reply.done_with(description(), &[]),
            "interrupt" => reply.done(self.interrupt(&request)),
            "ls-sessions" => reply.done_with(json!({"sessions": *server.sessions.lock().unwrap()}), &[]),
            "eval" => self.queue(Lane::Lookups, lookup::eval, request, reply)?,
            "lookup" if self.proxy.is_some() => self.queue(Lane::Lookups, lookup::info, request, reply)?,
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

    /// Whether a request is for us, and not for the REPL behind us.
    fn is_ours(&self, proxy: &Proxy, request: &Request) -> bool {
        match request.bare_op() {
            "info" | "ns-path" if !proxy.has_op(&request.op) => true,
            // The REPL may never have loaded the tests of a report.
            "info" | "lookup" => {
                request.symbol().is_ok_and(|id| self.shown.lock().unwrap().find(&id).is_some())
            }
            "eval" => lookup::var_in_question(request).is_some_and(|var| {
                let ns = request.get("ns").as_str().unwrap_or_default();
                proxy.upstream.is_fresh
                    || self.shown.lock().unwrap().place(ns, var).is_some_and(|one| one.is_test)
                    || lookup::is_clojurescript(self.server.query.project.as_ref(), ns)
            }),
            "interrupt" => {
                let jobs = self.server.jobs(|job| self.reaches(&request.session, job));
                match request.get("interrupt-id") {
                    Value::Null => !jobs.is_empty() && proxy.evaluations_of(request).is_empty(),
                    id => jobs.iter().any(|job| job.id == *id),
                }
            }
            op => op == TRACE_OP || TEST_OPS.contains(&op),
        }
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
        let Self { proxy, shown, is_emacs, .. } = *self;
        let earlier = proxy.map_or(Vec::new(), |proxy| proxy.evaluations_of(&request));
        let task = Task { request, reply: reply.clone(), job, query, shown, is_emacs, proxy, earlier };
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
fn description() -> Value {
    let cider = TEST_OPS.into_iter().chain(LOOKUP_OPS.map(|(name, _)| name));
    let names = names(cider).chain(SESSION_OPS.map(String::from));
    json!({
        "ops": Map::from_iter(names.map(|op| (op, json!({})))),
        "versions": {"verdikt": {"version-string": protocol::VERSION}},
        "aux": {"current-ns": "user"},
    })
}

fn names(ops: impl Iterator<Item = &'static str>) -> impl Iterator<Item = String> {
    ops.flat_map(|op| [op.into(), format!("cider/{op}")])
}
