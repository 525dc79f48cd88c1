//! What all stages share: the events and the query, the fold that turns events into a status,
//! and the two encodings of a stream.

#[macro_use]
mod record;

mod assertion;
pub mod clip;
mod event;
mod fold;
mod frame;
mod json;
pub mod path;
mod query;
pub mod report;
mod running;
mod status;
pub mod store;
pub mod stream;
mod test;
pub mod text;
pub mod var_query;
mod verdict;

pub use assertion::*;
pub use event::*;
pub use fold::*;
pub use json::RawJson;
pub use query::*;
pub use running::RunningTests;
pub use status::Status;
pub use test::*;
pub use verdict::*;

/// The version of the event format, as `run-start` carries it.
pub const PROTOCOL: u32 = 1;

/// The release. Stages that exchange binary frames must all have the same one.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
