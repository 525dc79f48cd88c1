//! `verdikt nrepl`, over real sockets.

#[path = "../support/mod.rs"]
mod support;

mod calc;
mod client;
mod editors;
mod listening;
mod live;
mod live_cljs;
mod proxy;
mod repls;
mod runs;
mod stopping;
mod transcripts;
