//! `cargo test` and `cargo nextest`.

mod cargo;
mod libtest;
mod panic;

pub use libtest::Libtest;
pub use panic::failure;
