//! The tools, and what an agent is told about them.

use crate::arguments::{self, GetFailure, ListTests, Options, Retest, RunTests};
use crate::budget;
use crate::failure::Detail;
use crate::listing::Listing;
use crate::run::Runs;
use anyhow::Result;
use protocol::{Query, Run, Test, Verdict};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use std::time::Duration;

type Call = RequestContext<RoleServer>;

pub struct Tools {
    /// Everything in the project.
    pub query: Query,
    pub deadline: Duration,
    pub runs: Runs,
}

#[tool_router]
impl Tools {
    #[tool(
        description = "Run the project's tests, in whatever framework it uses. With no arguments it runs \
            them all; each argument narrows the selection. Only the status `passed` is a success: `failed` \
            means that tests ran and some failed, `error` that the suite could not run or did not finish, \
            and `no-tests` that nothing was selected. Lists the first failures with file, line and message, \
            and the tail of the raw output.",
        annotations(title = "Run tests")
    )]
    async fn run_tests(
        &self,
        Parameters(RunTests { selection, options }): Parameters<RunTests>,
        call: Call,
    ) -> Result<Json<Verdict>, String> {
        answer(async { self.verdict(selection.add_to(self.query.clone())?, options, call).await }.await)
    }

    #[tool(
        description = "Run again just what is outstanding: the tests that failed or were kept from running, \
            and the namespaces that did not load. Quicker than run_tests after a fix, and answers like it. \
            `no-tests` means that nothing is outstanding.",
        annotations(title = "Rerun failed tests")
    )]
    async fn retest(
        &self,
        Parameters(Retest { options }): Parameters<Retest>,
        call: Call,
    ) -> Result<Json<Verdict>, String> {
        answer(self.verdict(Query { retest: true, ..self.query.clone() }, options, call).await)
    }

    #[tool(
        description = "List tests with their ids, files, lines and tags. Loads the test files, and runs no test.",
        annotations(title = "List tests", destructive_hint = false, idempotent_hint = true)
    )]
    async fn list_tests(
        &self,
        Parameters(ListTests { selection, offset, timeout }): Parameters<ListTests>,
        call: Call,
    ) -> Result<Json<Listing>, String> {
        let listing = async {
            let query = selection.add_to(Query { list: true, ..self.query.clone() })?;
            let (run, tests) = self.run(query, timeout, call).await?;
            Ok(Listing::of(&run, tests, offset.unwrap_or(0), self.query.cwd.as_ref()))
        };
        answer(listing.await)
    }

    #[tool(
        description = "The whole story of one test from its latest run: each failed assertion with the \
            expected and actual values and their diff, each exception with its causes and stack trace, and \
            what the test printed. Runs nothing.",
        annotations(title = "Explain a failure", read_only_hint = true, open_world_hint = false)
    )]
    async fn get_failure(
        &self,
        Parameters(GetFailure { name }): Parameters<GetFailure>,
    ) -> Result<Json<Detail>, String> {
        let query = self.query.clone();
        answer(async { tokio::task::spawn_blocking(move || Detail::find(&query, name)).await? }.await)
    }
}

impl Tools {
    async fn verdict(&self, query: Query, options: Options, call: Call) -> Result<Verdict> {
        let (run, _) = self.run(options.add_to(query)?, options.timeout, call).await?;
        Ok(budget::verdict(&run, self.query.cwd.as_ref()))
    }

    async fn run(&self, query: Query, timeout: Option<f64>, call: Call) -> Result<(Run, Vec<Test>)> {
        let deadline = timeout.map_or(Ok(self.deadline), |time| arguments::seconds("timeout", time))?;
        self.runs.run(query, deadline, &call).await
    }
}

/// A call that cannot be served is a tool error, which the agent reads and can correct.
fn answer<T>(result: Result<T>) -> Result<Json<T>, String> {
    result.map(Json).map_err(|error| format!("{error:#}"))
}

#[tool_handler(
    name = "verdikt",
    instructions = "Runs this project's tests. Call run_tests, get_failure for a failure that its message \
        does not explain, and retest after each fix. Finish with run_tests, as a fix can break other tests."
)]
impl ServerHandler for Tools {}
