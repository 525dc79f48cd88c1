use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions =
    Conventions { markers: &["Cargo.toml"], build_folder: Some("target"), ..Conventions::NONE };
