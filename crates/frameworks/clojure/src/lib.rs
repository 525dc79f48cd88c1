use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["deps.edn", "project.clj", "tests.edn"],
    generated: &[".cpcache"],
    build_folder: Some("target"),
    settings: &["classpath", "aliases"],
    ..Conventions::NONE
};
