//! The frameworks. Adding one takes a folder here and a line in [`all`].

mod cargo;
mod cljs;
mod clojure;
mod command;
mod go;
mod javascript;
mod lua;
mod maven;
mod pytest;
mod tokens;

use crate::adapter::Adapter;
use anyhow::{Context, Result};

pub fn all() -> impl Iterator<Item = &'static dyn Adapter> {
    const FOLDERS: &[&[&dyn Adapter]] = &[
        clojure::ADAPTERS,
        cljs::ADAPTERS,
        lua::ADAPTERS,
        pytest::ADAPTERS,
        javascript::ADAPTERS,
        cargo::ADAPTERS,
        go::ADAPTERS,
        maven::ADAPTERS,
        command::ADAPTERS,
    ];
    FOLDERS.iter().copied().flatten().copied()
}

pub fn named(name: &str) -> Result<&'static dyn Adapter> {
    let found = all().find(|adapter| adapter.traits().name.eq_ignore_ascii_case(name));
    found.with_context(|| {
        let names: Vec<&str> = all().map(|adapter| adapter.traits().name).collect();
        format!("unknown framework {name:?}; there are {}", names.join(", "))
    })
}
