//! Tests that nbb interprets.

use crate::runtime::nbb_paths;
use crate::session::Session;
use anyhow::Result;
use clojure_tools::cljs_sources::folders;
use clojure_tools::jvm::joined;
use clojure_tools::project::Project;
use engine::{Discovery, Driver, Launch, Namespace, Work};
use std::sync::Arc;

pub struct Nbb<'a>(pub Arc<Session<'a>>);

impl Driver for Nbb<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Namespaces
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.0.namespaces())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (session, suite) = (&self.0, self.0.job.suite);
        // Test folders are often left to a `--classpath` in a script.
        let known = nbb_paths(&suite.root);
        let mut classpath = Project::configured(suite)?.classpath;
        classpath.extend(folders(session.tests()));
        classpath.extend(known.is_empty().then(|| suite.root.join("src")));
        classpath.retain(|folder| !known.contains(folder));
        let mut command = session.tool("nbb")?;
        if !classpath.is_empty() {
            command.arg("--classpath").arg(joined(&classpath));
        }
        // nbb looks for nbb.edn and node_modules from a script's own folder, and for an expression from here.
        let [script, main] = ["nbb.cljs", "main.cjs"].map(|name| serde_json::json!(session.probe.join(name)));
        command
            .args(session.job.args())
            .arg("-e")
            .arg(format!("(nbb.core/load-file {script}) (verdikt.nbb/start {main})"));
        Ok(Some(session.launch(command, work.namespaces().collect())))
    }
}
