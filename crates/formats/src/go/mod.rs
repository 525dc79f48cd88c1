//! `go test`, with and without `-json`.

mod json;
mod output;
mod package;
mod preamble;
mod reruns;
mod text;

pub use json::Json;
pub use output::failure;
pub use text::Text;
