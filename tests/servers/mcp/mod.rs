//! `verdikt mcp`, over real pipes.

mod answers;
mod client;
mod stopping;
