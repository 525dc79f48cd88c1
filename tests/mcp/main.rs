//! `verdikt mcp`, over real pipes.

#[path = "../nrepl/calc.rs"]
mod calc;
#[path = "../support/mod.rs"]
mod support;

mod answers;
mod client;
mod stopping;
