//! nREPL's encoding, and a client of the user's own REPL. The runner runs tests through it, and the
//! nREPL front end stands in front of it.

mod address;
pub mod bencode;
mod client;
pub mod code;
mod greeting;

pub use address::Address;
pub use client::{Answer, Client, Patience, UnknownSession};
pub use greeting::{Dialect, Host};
