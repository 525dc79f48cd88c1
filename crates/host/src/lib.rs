//! What verdikt's binaries need of the machine: processes and sockets, a project's files,
//! `verdikt.toml`, and the flags that several of them take.

pub mod args;
pub mod config;
pub mod conventions;
pub mod git;
pub mod memo;
pub mod os;
pub mod paths;
pub mod programs;
pub mod project;
mod shard;
pub mod stage;
mod timings;
mod wait;

pub use wait::wait_until;
