//! `verdikt run -- CMD`: a suite of no framework, whose output is left to the parser.

use anyhow::{Result, ensure};
use engine::{Adapter, Description, Discovery, Driver, Drivers, Job, Launch, Output, Suite, Unit, Work};
use host::config::SuiteConfig;
use protocol::{Query, SuiteId};

pub fn suite(query: &Query) -> Result<Suite> {
    let is_plain = query.selects_everything() && query.timeout.is_none() && query.retries == 0;
    ensure!(
        is_plain,
        "a command after -- runs as it is: give it its own flags to select, time or retry tests"
    );
    let config =
        SuiteConfig { command: query.command.clone(), from: query.from.clone(), ..SuiteConfig::default() };
    Ok(Suite {
        id: SuiteId::default(),
        root: query.cwd.clone().into(),
        config,
        adapter: &GivenCommand,
        prefix: None,
    })
}

struct GivenCommand;

impl Adapter for GivenCommand {
    fn describe(&self) -> Description {
        Description { unit: Unit::Suite, ..Description::default() }
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(AsGiven(job))])
    }
}

struct AsGiven<'a>(&'a Job<'a>);

impl Driver for AsGiven<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::None
    }

    fn launch(&self, _: &Work) -> Result<Option<Launch<'_>>> {
        let (suite, config) = (self.0.suite, &self.0.suite.config);
        let mut command = suite.command(&config.command[0]);
        command.args(&config.command[1..]).args(self.0.args());
        Ok(Some(Launch::new(command, Output::Parsed(config.from.clone().unwrap_or("auto".into())))))
    }
}
