//! Lua's C modules look up the interpreter's functions in the program that loads them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flag = match std::env::var("CARGO_CFG_TARGET_VENDOR").as_deref() {
        Ok("apple") => "-Wl,-export_dynamic",
        _ => "-rdynamic",
    };
    println!("cargo::rustc-link-arg-bin=verdikt-runner={flag}");
}
