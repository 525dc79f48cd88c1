//! The parser, the store and the reporter, and stages that are swapped or broken.

mod logs;
mod reports;
mod store;
#[path = "../support/mod.rs"]
mod support;
mod swapping;
