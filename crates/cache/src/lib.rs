//! The stage that stores runs and answers questions about them.

pub fn main() -> std::process::ExitCode {
    unimplemented!()
}
