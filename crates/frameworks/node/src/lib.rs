use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions =
    Conventions { markers: &["package.json"], generated: &["node_modules"], ..Conventions::NONE };
