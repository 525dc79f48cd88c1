use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &[".busted"],
    flags: &[engine::Flag {
        name: "lua",
        value_name: "COMMAND",
        help: "The Lua interpreter to use in place of the embedded one",
    }],
    ..Conventions::NONE
};
