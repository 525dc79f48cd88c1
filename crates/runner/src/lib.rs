//! The stage that selects and runs tests.

pub fn main() -> std::process::ExitCode {
    unimplemented!()
}
