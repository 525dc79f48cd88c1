//! `verdikt nrepl`, over real sockets.

#[path = "../support/mod.rs"]
mod support;

mod calc;
mod client;
mod editors;
mod listening;
mod runs;
mod stopping;
mod transcripts;
