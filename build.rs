//! Lua's C modules look up the interpreter's functions in the program that loads them.

use std::env;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let flag = if env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        "-export_dynamic".into()
    } else {
        // `-rdynamic` would export, and so keep, thousands of Rust's symbols as well.
        let list = format!("{}/lua.symbols", env::var("OUT_DIR").unwrap_or_default());
        std::fs::write(&list, "{ lua*; };")?;
        format!("--dynamic-list={list}")
    };
    for word in ["-Xlinker", &flag] {
        println!("cargo::rustc-link-arg-bin=verdikt-runner={word}");
    }
    Ok(())
}
