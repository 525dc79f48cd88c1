//! The compiler's complaints or a panic, which come before the line that names their package.

use super::output::build_error;
use crate::scan::Block;
use crate::sink::Sink;

#[derive(Default)]
pub struct Preamble(Option<Block>);

impl Preamble {
    pub fn take(&mut self) -> String {
        self.0.take().unwrap_or_default().take()
    }

    /// Returns whether the line reports a failed build.
    pub fn line(&mut self, line: &str, out: &mut Sink) -> bool {
        let failed = line.strip_suffix(" [build failed]").or_else(|| line.strip_suffix(" [setup failed]"));
        if let Some(name) = failed.and_then(|failed| failed.strip_prefix("FAIL")) {
            out.push(build_error(name.trim(), &self.take()));
            return true;
        }
        if ["# ", "panic: ", "fatal error: "].iter().any(|start| line.starts_with(start)) {
            self.0 = Some(Block::default());
        }
        if let Some(complaints) = &mut self.0 {
            complaints.line(line);
        }
        false
    }
}
