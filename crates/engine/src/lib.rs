//! Runs the tests of any framework: selects them, starts and times their processes, restarts after
//! a crash, and accounts for every test.
//!
//! A framework is an [`Adapter`]. docs/adding-a-framework.md is the guide to writing one.

mod adapter;
mod changed;
mod context;
mod process;
mod run;
mod select;
pub mod spare;
pub mod stamp;
pub mod tokens;

pub use adapter::*;
pub use context::cores;
pub use process::{EVENTS_VARIABLE, Link, REPLIES_VARIABLE, Stop};
pub use run::{Audit, Found, run};
