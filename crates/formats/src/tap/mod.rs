//! The Test Anything Protocol, versions 12 to 14, alone or as `prove` shows it.

mod diagnostics;
mod level;
mod point;
mod prove;
mod results;
mod stream;
mod yaml;

use crate::js::is_node_fault;
use crate::log::{Claim, Format};
use crate::scan::{indent, number};
use crate::sink::Sink;
use point::{Line, unescaped};
use protocol::report::marker;
use protocol::{Outcome, Problem};
use prove::Prove;
use stream::Stream;

#[derive(Default)]
pub struct Tap {
    stream: Option<Stream>,
    prove: Prove,
    /// Lines such as `ok done` outside a stream: test points only if a plan bears them out.
    loose: u32,
    after_own_line: bool,
}

impl Format for Tap {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        if self.stream.as_mut().is_some_and(|stream| stream.yaml(line)) {
            return Claim::Run;
        }
        let is_comment = line.starts_with('#');
        let is_own =
            self.protocol(line, out) || self.harness(line, out) || (is_comment && self.after_own_line);
        self.after_own_line = is_own;
        if !(is_comment || line.is_empty() || line.starts_with("ok")) {
            self.loose = 0;
        }
        match self.prove.is_running() || self.stream.as_ref().is_some_and(|stream| !stream.is_complete()) {
            true => Claim::Run,
            false if is_own => Claim::Line,
            false => Claim::No,
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        self.end_stream(out);
        self.prove.finish(out);
    }
}

impl Tap {
    /// Returns whether the line is TAP.
    fn protocol(&mut self, line: &str, out: &mut Sink) -> bool {
        let indent = indent(line);
        let text = &line[indent..];
        let depth = indent.is_multiple_of(4).then_some(indent / 4);
        if self.explanation(text, indent / 4) {
            return self.prove.is_running() || self.stream.is_some();
        }
        if let Some((point, depth)) = Line::parse(text).zip(depth) {
            return self.point(&point, depth, out);
        }
        if let Some((planned, depth)) = plan(text).zip(depth) {
            self.plan(planned, depth, out);
        } else if line.starts_with("TAP version ") {
            self.loose = 0;
            if !self.stream.as_ref().is_some_and(Stream::awaits_version) {
                self.end_stream(out);
            }
            self.begin().has_version = true;
        } else if let Some(reason) = text.strip_prefix("Bail out!").map(str::trim) {
            self.begin().bail_out(out);
            match reason {
                _ if reason.starts_with(marker::NO_TESTS) => out.ran(),
                "" => out.error(Problem::Other, "the tests bailed out"),
                _ => out.error(Problem::Other, reason),
            }
        } else if line.starts_with("# Subtest: ") && self.stream.as_ref().is_none_or(Stream::is_complete) {
            self.end_stream(out);
            self.begin().remark(text, indent, out);
        } else if let Some(fault) =
            line.strip_prefix("# ").filter(|it| self.stream.is_some() && is_node_fault(it))
        {
            out.error(Problem::Other, fault);
        } else {
            return self.stream.as_mut().is_some_and(|stream| stream.remark(text, indent, out));
        }
        true
    }

    /// Returns whether the line explains a failure whose point has not come.
    fn explanation(&mut self, text: &str, depth: usize) -> bool {
        match diagnostics::subject(text) {
            Some(name) if self.stream.as_ref().is_some_and(|stream| stream.awaits_explanation(name)) => {
                self.prove.diagnostics.line("")
            }
            Some(name) => {
                self.prove.diagnostics.begin(depth, name);
                self.prove.diagnostics.line(text)
            }
            None => self.prove.diagnostics.line(text),
        }
    }

    fn point(&mut self, point: &Line, depth: usize, out: &mut Sink) -> bool {
        if !self.stream.as_ref().is_some_and(|stream| stream.expects(point, depth)) {
            let is_next = point.number.is_some_and(|number| number == 1 || number == self.loose + 1);
            let is_marked = point.number.is_some() && point.description.starts_with("- ");
            if point.ok && !is_next && !is_marked && point.kaocha().is_none() {
                self.loose = self.loose.saturating_add(
                    (depth == 0 && point.number.is_none() && !self.prove.is_running()).into(),
                );
                return false;
            }
            self.end_stream(out);
            self.loose *= u32::from(point.number != Some(1) && point.kaocha().is_none());
            self.adopt_loose(out);
        }
        self.prove.saw_point();
        self.begin().point(point, depth, out);
        if !point.ok
            && point.skip.is_none()
            && let Some(explanation) = self.prove.diagnostics.take(depth, &unescaped(point.name()))
        {
            self.begin().explain_last(explanation);
        }
        true
    }

    fn plan(&mut self, planned: u32, depth: usize, out: &mut Sink) {
        if depth == 0 && self.stream.as_ref().is_none_or(Stream::has_plan) {
            self.end_stream(out);
            self.loose *= u32::from(self.loose == planned);
            self.adopt_loose(out);
        }
        self.begin().plan(planned, depth, out);
    }

    fn adopt_loose(&mut self, out: &mut Sink) {
        let loose = std::mem::take(&mut self.loose);
        self.begin().count_points(loose);
        out.count(Outcome::Passed, loose);
    }

    /// Returns whether the line is `prove`'s.
    fn harness(&mut self, line: &str, out: &mut Sink) -> bool {
        // With `-Q`, or for scripts that are not named `*.t`, the summary is the first sign of it.
        if !self.prove.is_running() && matches!(line, "All tests successful." | "Test Summary Report") {
            self.prove.begin_at_summary(self.stream.is_some());
            self.end_stream(out);
        }
        if prove::script(line).is_some() || line.starts_with("Result: ") && self.prove.is_running() {
            self.end_stream(out);
        }
        self.prove.line(line, out)
    }

    fn begin(&mut self) -> &mut Stream {
        self.stream.get_or_insert_with(|| Stream::new(self.prove.script()))
    }

    fn end_stream(&mut self, out: &mut Sink) {
        if let Some(stream) = self.stream.take() {
            self.prove.saw_trouble(stream.close(out));
        }
    }
}

/// `1..6`, which Kaocha prints right after its seed.
fn plan(text: &str) -> Option<u32> {
    let after_seed = || Some(text.strip_prefix("Randomized with --seed ")?.rsplit_once("1..")?.1);
    let (planned, rest) = number(text.strip_prefix("1..").or_else(after_seed)?)?;
    (rest.trim_start().is_empty() || rest.trim_start().starts_with('#')).then_some(planned)
}
