//! `verdikt nrepl`, over real sockets.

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
