//! `cargo test` and `cargo nextest`.

mod cargo;
mod insta;
mod libtest;
mod nextest;
mod panic;

pub use libtest::Libtest;
pub use nextest::Nextest;
pub use panic::failure;
