use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions = Conventions { markers: &["go.mod", "go.work"], ..Conventions::NONE };
