use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions =
    Conventions { markers: &["pom.xml"], build_folder: Some("target"), ..Conventions::NONE };
