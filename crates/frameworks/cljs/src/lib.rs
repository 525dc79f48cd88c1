use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["nbb.edn", "shadow-cljs.edn"],
    generated: &[".nbb", ".shadow-cljs"],
    ..Conventions::NONE
};
