//! A framework whose tool is tool.sh. The file `steps` says what that does before it needs its run.

use anyhow::Result;
use protocol::stream::{Encoding, Writer};
use protocol::{Query, SuiteId};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use verdikt_engine::spare::{Spare, Spares, Warmup};
use verdikt_engine::{
    Adapter, Description, Discovery, Driver, Drivers, Found, Job, Launch, Suite, Work, text_of,
};

pub struct Script;

/// Runs the suite in the current folder, and prints its events.
pub fn run(cold: bool) -> Result<()> {
    let root = std::env::current_dir()?;
    let project = root.display().to_string();
    let id = SuiteId { framework: "script".into(), root: ".".into(), ordinal: 0 };
    let suite = Suite { id, root, config: Default::default(), adapter: &Script, prefix: None };
    let query = Query { cold, explain: true, cwd: project.clone(), project, ..Query::default() };
    let output = Writer::new(std::io::stdout(), Encoding::JsonLines);
    verdikt_engine::run(query, output, verdikt_engine::Stop::new()?.into(), |_| {
        Ok(Found { suites: vec![suite], ..Found::default() })
    })
}

fn warmup(root: &Path) -> Warmup {
    let steps = text_of(&root.join("steps")).split_whitespace().map(String::from).collect();
    Warmup { key: text_of(&root.join("tool.sh")), steps }
}

fn tool(root: &Path, warmup: Warmup) -> Spare {
    let mut command = Command::new("sh");
    command.current_dir(root).arg("tool.sh").args(&warmup.steps);
    Spare { command, warmup, one_pipe: false }
}

impl Adapter for Script {
    fn describe(&self) -> Description {
        Description { name: "script", ..Description::default() }
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(Tool(job))])
    }

    /// One spare that has taken every step, and one that has taken none.
    fn prepare(&self, data: &str, spares: &mut Spares) -> Result<()> {
        let (root, last): (PathBuf, Warmup) = serde_json::from_str(data)?;
        spares.provide(&[tool(&root, last.clone()), tool(&root, Warmup { steps: Vec::new(), ..last })])
    }
}

struct Tool<'a>(&'a Job<'a>);

impl Driver for Tool<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::None
    }

    fn launch(&self, _: &Work) -> Result<Option<Launch<'_>>> {
        let root = &self.0.suite.root;
        let Spare { command, warmup, .. } = tool(root, warmup(root));
        Ok(Some(Launch { warmups: vec![warmup], ..Launch::probed(command, "hello".into()) }))
    }

    fn after(&self, _: &Work, _: Duration) {
        let root = &self.0.suite.root;
        self.0.prepare_next_run(&(root, warmup(root)));
    }
}
