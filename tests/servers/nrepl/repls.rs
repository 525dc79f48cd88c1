//! Real REPLs, as a user would start them.

use super::client::{Client, Server, op};
use crate::support::{Project, eventually, tools};
use serde_json::Value;
use std::process::{Child, Stdio};

pub const TILL: &str = "tests/fixtures/servers/live";
pub const PRICES: &str = "till.price-test";

fn jars() -> String {
    std::fs::read_to_string(tools().join("clojure/1.11.1")).unwrap().trim().into()
}

/// With a classpath of its own, so that no build tool has to start.
pub fn clojure_project(folder: &str) -> Project {
    let (project, jars) = (Project::copy_of(folder), jars());
    let classpath = Value::from_iter(["src", "test"].into_iter().chain(jars.split(':')));
    project.write("verdikt.toml", format!("[[suite]]\nframework = \"clojure\"\nclasspath = {classpath}\n"));
    project
}

pub struct Repl {
    process: Child,
    pub port: u16,
}

impl Repl {
    /// Debian's nREPL, with no middleware, and without the tests on its classpath.
    pub fn jvm(project: &Project) -> Self {
        let classpath = format!("src:{}:/usr/share/java/nrepl.jar", jars());
        let flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &classpath];
        Self::start(project, "java", &[&flags[..], &["clojure.main", "-m", "nrepl.cmdline"]].concat())
    }

    pub fn nbb(project: &Project) -> Self {
        Self::start(project, "nbb", &["nrepl-server", ":port", "0"])
    }

    fn start(project: &Project, program: &str, args: &[&str]) -> Self {
        let log = std::fs::File::create(project.path("../repl.log")).unwrap();
        let process = project.command(program).args(args).stdout(Stdio::null()).stderr(log).spawn().unwrap();
        let mut repl = Self { process, port: 0 };
        let port = || std::fs::read_to_string(project.path(".nrepl-port")).ok()?.parse().ok();
        eventually("the REPL listens", || port().map(|port| repl.port = port).is_some());
        repl
    }

    pub fn session(&self) -> Client {
        Client::at(self.port).cloned(op("clone"))
    }

    pub fn proxy(&self, project: &Project, more: &[&str]) -> Server {
        Server::with_args(project, &[&["--upstream", &self.port.to_string()], more].concat())
    }

    pub fn kill(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Drop for Repl {
    fn drop(&mut self) {
        self.kill();
    }
}
