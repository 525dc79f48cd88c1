//! The built-in frameworks. Adding one takes a crate in `crates/frameworks`, and its name here.

use anyhow::{Context, Result};
use engine::{Adapter, Conventions};
use jvm::gradle;

macro_rules! frameworks {
    ($($name:ident)*) => {
        const ADAPTERS: &[&[&dyn Adapter]] = &[$($name::ADAPTERS),*];
        pub const CONVENTIONS: &[Conventions] = &[$($name::CONVENTIONS),*];
    };
}

frameworks! { clojure cljs lua python node rust go jvm gradle ruby cmake command }

/// The built-in adapters, and then those on PATH, which are looked for only if the caller gets that far.
pub fn all() -> impl Iterator<Item = &'static dyn Adapter> {
    built_in().chain(installed())
}

pub fn installed() -> impl Iterator<Item = &'static dyn Adapter> {
    let is_taken = |name: &str| built_in().any(|adapter| adapter.describe().name.eq_ignore_ascii_case(name));
    std::iter::once(is_taken).flat_map(external::installed)
}

fn built_in() -> impl Iterator<Item = &'static dyn Adapter> {
    ADAPTERS.iter().copied().flatten().copied()
}

pub fn named(name: &str) -> Result<&'static dyn Adapter> {
    let found = all().find(|adapter| adapter.describe().name.eq_ignore_ascii_case(name));
    found.with_context(|| {
        let names: Vec<&str> = all().map(|adapter| adapter.describe().name).collect();
        format!("unknown framework {name:?}; there are {}", names.join(", "))
    })
}
