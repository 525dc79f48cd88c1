//! pytest's terminal output, at any verbosity.

mod failures;
mod progress;
mod session;
mod strays;
mod traceback;

use crate::log::{Claim, Format};
use crate::scan::ruled;
use crate::sink::Sink;
use protocol::Problem;
use session::Session;
use strays::Strays;
pub use traceback::failure as traceback_failure;

#[derive(Default)]
pub struct Pytest {
    session: Option<Session>,
    strays: Strays,
}

/// What pytest says when it cannot start.
const REFUSALS: &[&str] = &[
    "ImportError while loading conftest",
    "ERROR: file or directory not found",
    "ERROR: not found: ",
    "ERROR: usage: ",
];

impl Format for Pytest {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let title = ruled(line, '=');
        let starts = title == Some("test session starts");
        let is_refusal = || REFUSALS.iter().any(|refusal| line.starts_with(refusal));
        let is_progress = || progress::is_quiet_line(line);
        if self
            .session
            .as_ref()
            .is_some_and(|session| session.may_be_over() && (starts || is_progress() || is_refusal()))
        {
            self.finish(out);
        }
        let session = match &mut self.session {
            Some(session) => session,
            None if starts => {
                self.strays.settle(false, out);
                self.session = Some(Session::with_header(line));
                return Claim::Run;
            }
            // With `-q` there is no header.
            None if is_progress() || session::is_report(title) => {
                self.strays.settle(title.is_some(), out);
                self.session.insert(Session::default())
            }
            None if session::is_summary(title.unwrap_or(line)) => {
                let mut alone = Session::default();
                alone.line(line, title, out);
                self.strays.add(alone, out);
                return Claim::Line;
            }
            None if is_refusal() => {
                out.error(Problem::Load, format!("pytest could not start: {line}"));
                return Claim::Line;
            }
            None => {
                self.strays.pass(line, title);
                return Claim::No;
            }
        };
        let is_own = session.line(line, title, out);
        match (session.is_over(), session.may_be_over()) {
            (true, _) => self.finish(out),
            (_, true) if !is_own => return Claim::No,
            (_, true) => {}
            _ => return Claim::Run,
        }
        Claim::Line
    }

    fn finish(&mut self, out: &mut Sink) {
        self.strays.settle(false, out);
        if let Some(session) = self.session.take() {
            session.close(out);
        }
    }
}
