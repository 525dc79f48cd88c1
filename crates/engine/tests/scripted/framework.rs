//! A framework whose tests do as they are told. Its tool is a shell script, so it needs no toolchain.

use anyhow::Result;
use protocol::Test;
use verdikt_engine::{
    Adapter, Description, Discovery, Driver, Drivers, Job, Launch, Listing, Namespace, Work,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Pass,
    Fail,
    Skip,
    /// Fails the first time that it runs.
    Flake,
    /// Ends the process with status 0.
    Exit,
    Hang,
    /// Gives no result.
    Vanish,
    /// Fails, and the tool stops there of its own accord.
    Bail,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// The tool offers its tests, and runs those that are picked.
    Offers,
    /// It runs the tests that it is given.
    Listed,
    /// The same, but it does not tell which of several tests is running.
    Silent,
}

pub const STYLES: [Style; 3] = [Style::Offers, Style::Listed, Style::Silent];

/// Shell text that ends the tool as it should.
pub const DONE: &str = r#"say '"done"'"#;

#[derive(Clone, Debug)]
pub struct Scripted {
    pub style: Style,
    /// Each test's id, with those of a namespace together.
    pub tests: Vec<(String, Act)>,
    /// Shell text that follows the last test.
    pub ending: String,
}

impl Scripted {
    pub fn new(style: Style, tests: &[(&str, Act)]) -> Self {
        Self { style, tests: tests.iter().map(|&(id, act)| (id.into(), act)).collect(), ending: DONE.into() }
    }

    fn listed(&self) -> impl Iterator<Item = Test> {
        let names = self.tests.iter().filter_map(|(id, _)| id.split_once('/'));
        names.map(|(ns, var)| Test { ns: ns.into(), var: var.into(), ..Test::default() })
    }
}

impl Adapter for Scripted {
    fn describe(&self) -> Description {
        Description {
            name: "scripted",
            hides_running_test: self.style == Style::Silent,
            ..Description::default()
        }
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(Tool { script: self.clone(), job })])
    }
}

struct Tool<'a> {
    script: Scripted,
    job: &'a Job<'a>,
}

impl Driver for Tool<'_> {
    fn discovery(&self) -> Discovery {
        match self.script.style {
            Style::Offers => Discovery::Namespaces,
            Style::Listed => Discovery::TestsOnDemand,
            Style::Silent => Discovery::Tests,
        }
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        let mut names: Vec<String> = self.script.listed().map(|test| test.ns).collect();
        names.dedup();
        Ok(names.iter().map(|name| Namespace::new(name, name)).collect())
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        let listing = |&ns: &&str| {
            let tests = self.script.listed().filter(|test| test.ns == ns).collect();
            Listing { ns: ns.into(), tests, ..Listing::default() }
        };
        Ok(namespaces.iter().map(listing).collect())
    }

    fn split(&self, work: Work) -> Vec<Work> {
        match self.script.style {
            Style::Silent => work.parts.iter().map(|part| work.only(vec![part.clone()])).collect(),
            _ => vec![work],
        }
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let is_wanted = |test: &Test| {
            let part = work.parts.iter().find(|part| part.ns == test.ns);
            part.map_or(work.is_open, |part| part.tests.as_ref().is_none_or(|tests| tests.contains(test)))
        };
        let wanted = self.script.listed().zip(&self.script.tests).filter(|(test, _)| is_wanted(test));
        let mut command = self.job.suite.command("sh");
        command.args(["-c", include_str!("tool.sh"), "tool.sh", &format!("{:?}", self.script.style)]);
        command.args(wanted.map(|(_, (id, act))| format!("{id}/{act:?}")));
        Ok(Some(Launch::probed(command, self.script.ending.clone())))
    }
}
