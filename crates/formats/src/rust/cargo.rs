//! What Cargo itself says around the test binaries.

use crate::failure::{place, suite_error};
use crate::scan::between;
use crate::sink::Sink;
use protocol::{Assertion, Problem};

#[derive(Default)]
pub struct Cargo {
    /// The test binary that is running.
    pub binary: String,
    /// That binary has reported a failure, or has been reported as cut.
    pub explained: bool,
    /// The compiler's first error.
    complaint: Option<Assertion>,
    build_failed: bool,
}

impl Cargo {
    /// Returns whether the line is Cargo's.
    pub fn line(&mut self, line: &str, out: &mut Sink) -> bool {
        if let Some(binary) = next_binary(line) {
            *self = Self { binary, ..Self::default() };
        } else if !is_failed_binary(line) {
            return self.build(line, out);
        } else if !std::mem::replace(&mut self.explained, true) {
            out.error(Problem::Other, format!("{} failed outside its tests: {line}", self.binary).trim());
        }
        true
    }

    /// Returns whether the line says that the build failed.
    pub fn build(&mut self, line: &str, out: &mut Sink) -> bool {
        let what = line.strip_prefix("error: ").unwrap_or_default();
        if !what.starts_with("could not compile") && !what.starts_with("failed to run custom build") {
            self.read_diagnostic(line);
            return false;
        }
        if !std::mem::replace(&mut self.build_failed, true) {
            let what = what.split(" due to").next().unwrap_or(what);
            out.push(suite_error(Problem::Load, None, what, self.complaint.take().unwrap_or_default()));
        }
        true
    }

    fn read_diagnostic(&mut self, line: &str) {
        match &mut self.complaint {
            None if line.starts_with("error[") || line.starts_with("error: ") => {
                self.complaint = Some(Assertion { message: Some(line.into()), ..Assertion::default() });
            }
            Some(complaint) if complaint.file.is_none() && line.trim_start().starts_with("--> ") => {
                (complaint.file, complaint.line) =
                    place(line).map(|(file, line)| (file.into(), line)).unzip();
            }
            _ => {}
        }
    }
}

/// The name in `Running unittests src/lib.rs (target/debug/deps/app-1a2b)` or `Doc-tests app`.
pub fn next_binary(line: &str) -> Option<String> {
    if let Some(library) = line.strip_prefix("   Doc-tests ") {
        return Some(format!("{library} (doc)"));
    }
    let target = line.strip_prefix("     Running ")?;
    let path = between(target, " (", ")").unwrap_or(target);
    let file = path.split_once("deps/").or_else(|| path.split_once("deps\\")).map_or(path, |(_, file)| file);
    let (name, hash) = file.rsplit(['/', '\\']).next()?.split(['.', ' ', '`']).next()?.rsplit_once('-')?;
    (hash.len() == 16 && !path.contains("rustc ")).then(|| name.into())
}

pub fn is_failed_binary(line: &str) -> bool {
    ["error: test failed", "error: doctest failed", "error: bench failed"]
        .iter()
        .any(|it| line.starts_with(it))
}
