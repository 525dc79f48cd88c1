//! The cache stage and its store, fed with JSON Lines.

mod bounds;
mod faults;
mod filter;
mod history;
mod model;
mod questions;
mod releases;
mod stream;
