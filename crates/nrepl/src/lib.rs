//! The nREPL front end.

pub fn main() -> std::process::ExitCode {
    unimplemented!()
}
