//! The detached process in which a framework gets ready for its next run.

use super::label::Spare;
use super::{detach, pool};
use crate::stamp;
use anyhow::Result;
use host::os;
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub const ROLE: &str = "prepare";

/// Lets the later stages of the run finish before a spare competes with them for the processors.
const START_DELAY: Duration = Duration::from_millis(15);

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub framework: String,
    /// Whatever its adapter needs to know.
    pub data: String,
    /// Tells the suite from all of the user's others.
    pub suite: String,
    pub keeps_spares: bool,
}

/// One suite's spares.
pub struct Spares<'a>(&'a Request);

impl Spares<'_> {
    /// Makes these the suite's spares: ends its others, and starts those that are not running yet.
    /// List the most useful first.
    /// Call it before any slow work, as a next run waits for the first call.
    pub fn provide(&mut self, spares: &[Spare]) -> Result<()> {
        let result = if self.0.keeps_spares { pool::replace(&self.0.suite, spares) } else { Ok(()) };
        _ = os::unlock_stdout();
        result
    }
}

impl Request {
    /// The preparer's stdout is the lock on pending spares, so that the lock is held from now on.
    pub fn start(&self) -> Result<()> {
        detach::start(ROLE, self, &stamp::stable_environment(), pool::lock_pending()?.into())
    }
}

pub fn main(prepare: impl FnOnce(&str, &str, &mut Spares) -> Result<()>) -> Result<()> {
    let request: Request = detach::input()?;
    let _pid_file = pool::register_preparer()?;
    if !request.keeps_spares {
        _ = os::unlock_stdout();
    }
    std::thread::sleep(START_DELAY);
    let result = prepare(&request.framework, &request.data, &mut Spares(&request));
    _ = os::unlock_stdout();
    result.and(host::memo::prune())
}
