//! `verdikt run -- CMD`: a suite of no framework, whose output is left to the parser.

use crate::adapter::{Adapter, Grain, Traits};
use crate::engine::{Job, Step};
use crate::suite::{Folder, Suite};
use anyhow::{Result, ensure};
use protocol::{Query, SuiteId};

pub struct GivenCommand;

impl GivenCommand {
    pub fn suite(query: &Query) -> Suite {
        Suite {
            id: SuiteId::default(),
            root: query.cwd.clone().into(),
            config: Default::default(),
            adapter: &Self,
            prefix: None,
        }
    }
}

impl Adapter for GivenCommand {
    fn traits(&self) -> Traits {
        Traits { grain: Grain::Suite, ..Traits::default() }
    }

    fn detect(&self, _: &Folder) -> bool {
        false
    }

    fn run(&self, job: &Job) -> Result<()> {
        let query = job.query;
        let is_plain = query.selects_everything() && query.timeout.is_none() && query.retries == 0;
        ensure!(
            is_plain,
            "a command after -- runs as it is: give it its own flags to select, time or retry tests"
        );
        let mut command = job.suite.command(&query.command[0]);
        command.args(&query.command[1..]).args(&query.args);
        job.run(Step { decode: Some(query.from.clone().unwrap_or("auto".into())), ..Step::plain(command) })
    }
}
