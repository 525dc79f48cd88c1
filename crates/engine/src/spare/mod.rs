//! Spares: processes that are started before the run that will use them. Each serves one run.
//!
//! After a run, a detached [`preparer`] has the framework describe the spares that its next run may
//! want, and adds them to the user's [`pool`]. A [`supervisor`] owns each one until it ends. A launch
//! lists the [`Warmup`]s that suit it, and gets the furthest spare whose [`notes`] still hold.
//!
//! A spare has a probe, which waits for its greeting before it does anything that could be seen from
//! outside, or that depends on the run. The pool is bounded by [`memory`].

mod detach;
mod label;
mod memory;
mod notes;
mod pool;
mod preparer;
mod setting;
mod supervisor;

pub use detach::BACKGROUND_FLAG;
pub use label::{Spare, Warmup};
pub(crate) use pool::claim;
pub use pool::{await_preparers, stop_all};
pub(crate) use preparer::Request;
pub use preparer::Spares;
pub use setting::{Setting, is_script};

use anyhow::{Result, bail};

/// The body of a process that was started with [`BACKGROUND_FLAG`] and this role. `prepare` gets the
/// name of a framework, and is to pass its other arguments to that adapter's `prepare`.
pub fn main(role: &str, prepare: impl FnOnce(&str, &str, &mut Spares) -> Result<()>) -> Result<()> {
    match role {
        preparer::ROLE => preparer::main(prepare),
        supervisor::ROLE => supervisor::main(),
        _ => bail!("no background process has the role {role:?}"),
    }
}
