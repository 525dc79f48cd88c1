//! The stage that decodes raw output and checks a run for gaps.

pub fn main() -> std::process::ExitCode {
    unimplemented!()
}
