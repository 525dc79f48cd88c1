//! Finding out what a session evaluates, and where.

use crate::code::{interpreted, keeping_history};
use crate::{Client, Patience};
use anyhow::{Context, Result};
use std::path::PathBuf;

const JVM: &str = r#"(clojure.core/str "clj\n" (.getStartTime (java.lang.management.ManagementFactory/getRuntimeMXBean))
  "\n" (System/getProperty "user.dir") "\n" (System/getProperty "java.class.path"))"#;

const NBB: &str = r#"(str "nbb\n" (js/Math.floor js/performance.timeOrigin)
  "\n" (js/process.cwd) "\n" (nbb.classpath/get-classpath))"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Clojure,
    Nbb,
    /// A JVM compiles it for a JavaScript runtime: Piggieback or shadow-cljs.
    ClojureScript,
}

/// The process that reads the project's files.
pub struct Host {
    /// In milliseconds since 1970.
    pub started: i64,
    pub cwd: PathBuf,
    /// Absolute.
    pub classpath: Vec<PathBuf>,
}

impl Client {
    pub fn greet(&mut self, patience: Patience) -> Result<(Dialect, Host)> {
        let (nbb, compiled) = (keeping_history(NBB), keeping_history(r#""cljs""#));
        let code = format!("#?(:org.babashka/nbb {nbb} :cljs {compiled} :clj {})", interpreted(JVM));
        let mut said = self.eval(&code, None, patience)?.text()?;
        let dialect = match said.lines().next() {
            Some("cljs") => Dialect::ClojureScript,
            Some("nbb") => Dialect::Nbb,
            _ => Dialect::Clojure,
        };
        if dialect == Dialect::ClojureScript {
            let session = self.session.take();
            let answer = self.eval(JVM, None, patience);
            self.session = session;
            said = answer?.text()?;
        }
        Ok((dialect, Host::read(&said).with_context(|| format!("the REPL answered {said:?}"))?))
    }
}

impl Host {
    fn read(said: &str) -> Option<Self> {
        let [_, started, cwd, classpath] = Vec::from_iter(said.splitn(4, '\n')).try_into().ok()?;
        let (cwd, entries) = (PathBuf::from(cwd), std::env::split_paths(classpath));
        Some(Self {
            started: started.parse().ok()?,
            classpath: entries.map(|entry| cwd.join(entry)).collect(),
            cwd,
        })
    }
}
