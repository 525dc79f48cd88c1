//! Lua: Crucible plugins and busted suites, on one harness. docs/lua.md describes both.

mod busted;
mod crucible;
mod graph;
mod harness;
mod interpreter;
mod names;
mod worker;

use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[&crucible::Plugin, &busted::Busted];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &[".busted"],
    flags: &[engine::Flag {
        name: "lua",
        value_name: "COMMAND",
        help: "The Lua interpreter to use in place of the embedded one",
    }],
    ..Conventions::NONE
};
