//! clojure.test in the user's live REPL.

use crate::namespaces::Namespace;
use crate::probe::FILES;
use anyhow::{Result, ensure};
use clojure_tools::live::{Dialect, File, Probe, Repl, code};
use clojure_tools::source::locate;
use engine::stamp::digest;
use engine::{Discovery, Driver, Drivers, Job, LIMITS, Launch, Role, Work};
use serde_json::{Value, json};
use std::path::PathBuf;

/// The namespaces of the probe that a REPL needs, each after those that it requires.
const NEEDED: [&str; 7] = ["channel", "record", "value", "failure", "tasks", "probe", "live"];

struct Live<'a> {
    job: &'a Job<'a>,
    repl: Repl,
    all: Vec<Namespace>,
    folders: Vec<PathBuf>,
    selector: Option<String>,
}

/// `folders` are those on the tests' classpath, which the REPL's may lack.
pub fn drivers<'a>(
    job: &'a Job,
    all: Vec<Namespace>,
    folders: Vec<PathBuf>,
    selector: Option<String>,
) -> Result<Drivers<'a>> {
    let repl = Repl::open(job, None, &folders)?;
    ensure!(
        repl.dialect == Dialect::Clojure,
        "the REPL at {} evaluates ClojureScript, and cannot run Clojure's tests: add --framework cljs",
        repl.address
    );
    Ok(vec![Box::new(Live { job, repl, all, folders, selector })])
}

impl Driver for Live<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Namespaces
    }

    fn namespaces(&self) -> Result<Vec<engine::Namespace>> {
        Ok(self.all.iter().map(|one| one.listed(Role::OnlyIfNamed)).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let selected: Vec<&str> = work.namespaces().collect();
        let listed = |ns: &str| Some(self.all.iter().find(|one| one.name == ns)?.file.clone());
        let files = File::needed_by(&selected, ":clj", |ns| {
            Vec::from_iter(locate(ns, &self.folders).or_else(|| listed(ns)))
        });
        let selected: Vec<String> = selected.into_iter().map(String::from).collect();
        let mut settings = json!({
            "named": Vec::from_iter(work.parts.iter().filter(|part| part.is_named).map(|part| &part.ns)),
            "fail-fast": self.job.fail_fast,
            "selector": self.selector,
            "folders": self.folders,
            "limits": LIMITS,
        });
        Ok(Some(self.repl.launch(JvmProbe { version: digest(FILES) }, move |run| {
            settings["loading"] = run.survey(files)?.to_json(&selected);
            run.follow(settings, None)
        })))
    }
}

struct JvmProbe {
    version: String,
}

impl Probe for JvmProbe {
    /// The user's own namespace may give any name another meaning.
    fn ns(&self) -> Option<&'static str> {
        Some("clojure.core")
    }

    fn install(&self) -> Vec<String> {
        let load = |name: &str| {
            let (path, text) = FILES.iter().find(|(path, _)| *path == format!("verdikt/{name}.clj"))?;
            Some(format!(
                r#"(Compiler/load (java.io.StringReader. {}) "{path}" "{name}.clj")"#,
                code::string(text)
            ))
        };
        let (loads, entry) = (String::from_iter(NEEDED.into_iter().filter_map(load)), self.entry());
        vec![format!(
            "(locking clojure.lang.RT/REQUIRE_LOCK
               (when-not (resolve 'verdikt.live/{entry})
                 (remove-ns 'verdikt.live)
                 {loads}
                 (intern 'verdikt.live '{entry} (resolve 'verdikt.live/call))))"
        )]
    }

    fn call(&self, name: &str, data: &Value) -> String {
        let (entry, data) = (self.entry(), code::string(&edn(data)));
        let function = format!("(resolve 'verdikt.live/{entry})");
        code::interpreted(&format!(r#"(if {function} ({function} "{name}" {data}) "")"#))
    }
}

impl JvmProbe {
    /// A var that only this version of the probe has.
    fn entry(&self) -> String {
        format!("call-{}", self.version)
    }
}

/// Keys become keywords.
fn edn(value: &Value) -> String {
    match value {
        Value::Null => "nil".into(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(edn)).join(" ")),
        Value::Object(map) => {
            format!("{{{}}}", String::from_iter(map.iter().map(|(key, one)| format!(":{key} {} ", edn(one)))))
        }
        plain => plain.to_string(),
    }
}
