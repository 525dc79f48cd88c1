//! Lua: Crucible plugins and busted suites, on one harness. docs/lua.md describes both.

mod busted;
mod crucible;
mod graph;
mod harness;
mod interpreter;
mod worker;

use crate::adapter::Adapter;

pub const ADAPTERS: &[&dyn Adapter] = &[&crucible::Plugin, &busted::Busted];
