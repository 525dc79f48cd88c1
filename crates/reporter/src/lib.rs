//! The stage that renders a run.

pub fn main() -> std::process::ExitCode {
    unimplemented!()
}
