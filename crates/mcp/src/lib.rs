//! The MCP front end.

pub fn main() -> std::process::ExitCode {
    unimplemented!()
}
