//! `go test`, with and without `-json`.

mod benchmarks;
mod event;
mod json;
mod output;
mod package;
mod preamble;
mod reruns;
mod text;

pub use event::Event;
pub use json::Json;
pub use output::failure;
pub use text::Text;
