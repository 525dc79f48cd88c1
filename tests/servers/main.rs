//! The servers for editors and agents.

mod calc;
mod mcp;
mod nrepl;
#[path = "../support/mod.rs"]
mod support;
