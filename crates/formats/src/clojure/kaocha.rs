//! Kaocha's dots and documentation reporters.

use super::crash::Crash;
use super::run::{Header, Run, Summary, header};
use crate::log::{Claim, Format};
use crate::scan::{counted, number};
use crate::sink::Sink;
use protocol::Problem;

#[derive(Default)]
pub struct Kaocha {
    run: Option<Run>,
    /// A suite's dots are open: tests are running, and any report is one that they print.
    in_dots: bool,
    crash: Crash,
    /// `Unknown option: …`, until the usage text shows whose complaint it is.
    complaint: Option<String>,
}

impl Format for Kaocha {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        // The dots of a run that died are followed by those of the next.
        let restarts =
            |(at, _)| is_dots(&line[at..]) && (at > 0 || self.in_dots) && !line[..at].ends_with(']');
        if (self.in_dots || is_start_of_dots(line)) && line.match_indices("[(").take(2).any(restarts) {
            out.cut("Kaocha", "its summary");
        }
        let is_own = self.in_dots || self.report(line, out) || self.refusal(line, out);
        if self.in_dots {
            self.in_dots = !is_end_of_dots(line);
        }
        if let Some(run) = &mut self.run {
            self.crash.line(line);
            if !is_own {
                run.line(line);
            }
        }
        if self.crash.is_confirmed_by(line) {
            self.finish(out);
        }
        match &self.run {
            Some(run) if run.doubted.is_none() => Claim::Run,
            _ if is_own => Claim::Line,
            _ => Claim::No,
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        self.in_dots = false;
        let Some(mut run) = self.run.take() else { return };
        let summary = run.doubted;
        // Kaocha reports its failures after all that the tests printed.
        summary.iter().for_each(|summary| run.keep_last(summary.problems));
        if !self.crash.report(out) && summary.is_none() {
            out.cut("Kaocha", "its summary");
        }
        run.close(summary, out);
    }
}

impl Kaocha {
    /// Returns whether the line gives the run its structure.
    fn report(&mut self, line: &str, out: &mut Sink) -> bool {
        if is_start_of_dots(line) || is_suite_title(line) {
            if self
                .run
                .as_ref()
                .is_some_and(|run| run.doubted.is_some() || (run.blocks() > 0 && line.starts_with('[')))
            {
                self.finish(out);
            }
            self.run.get_or_insert_default();
            self.in_dots = line.starts_with('[');
        } else if let Some((is_error, id, place)) = header(line).filter(|(_, id, place)| is_id(id, place)) {
            let (ns, var) = id.split_once('/').unwrap_or(("", id));
            let run = self.run.get_or_insert_default();
            run.doubted = None;
            run.open(Header { ns: ns.into(), var: var.into(), is_error, place: place.into() });
        } else if let Some(summary) = summary(line) {
            let is_alone = self.run.is_none();
            let mut run = self.run.take().unwrap_or_default();
            self.crash = Crash::default();
            if is_alone || summary.problems == run.blocks() {
                run.close(Some(summary), out);
            } else {
                run.end_block();
                run.doubted = Some(summary);
                self.run = Some(run);
            }
        } else {
            return false;
        }
        true
    }

    /// Returns whether the line says why Kaocha ran nothing.
    fn refusal(&mut self, line: &str, out: &mut Sink) -> bool {
        let warning = line.strip_prefix("WARNING: ").unwrap_or_default();
        if self.run.is_some() {
            return false;
        } else if warning.starts_with("No tests were found")
            || warning.contains(" tests were skipped. Check for")
        {
            out.note(warning);
        } else if line.starts_with("No such suite: :") {
            out.error(Problem::NotFound, line);
        } else if line.starts_with("ERROR: Invalid configuration file") {
            out.error(Problem::Other, "Kaocha's configuration file is invalid");
        } else if line.starts_with("Unknown option: \"") {
            self.complaint = Some(line.into());
        } else if line.ends_with("[OPTIONS]... [TEST-SUITE]...")
            && let Some(complaint) = self.complaint.take()
        {
            out.error(Problem::Other, complaint);
        } else {
            return false;
        }
        true
    }
}

/// `[(..F`, which a test's output or a crash may interrupt at any point.
fn is_start_of_dots(line: &str) -> bool {
    match line.strip_prefix("[(") {
        Some(rest) => {
            is_dots(rest)
                || rest.starts_with('.')
                || !rest.contains(')')
                || rest.starts_with("Execution error")
        }
        None => line.starts_with("[E]") && is_dots(line),
    }
}

fn is_dots(text: &str) -> bool {
    text.chars().all(|mark| "[]().FEP".contains(mark))
}

fn is_end_of_dots(line: &str) -> bool {
    let Some((before, after)) = line.rsplit_once(']') else { return false };
    let is_dotted =
        before.strip_suffix(')').is_some_and(|it| it.is_empty() || it.ends_with(['.', 'F', 'E', 'P', '(']));
    (is_dotted || before.ends_with("[E") || before.ends_with("][")) && !after.starts_with('[')
}

/// `--- unit (clojure.test) ------`
fn is_suite_title(line: &str) -> bool {
    line.starts_with("--- ")
        && [" (clojure.", " (cljs", " (kaocha.", " (midje"].iter().any(|it| line.contains(it))
        && line.ends_with("---")
}

fn is_id(id: &str, place: &str) -> bool {
    !id.starts_with('(')
        && !id.contains(' ')
        && (place.contains(".clj") || place.contains(".java:") || place.starts_with(':'))
}

/// `6 tests, 6 assertions, 1 errors, 1 pending, 1 failures.`
fn summary(line: &str) -> Option<Summary> {
    let (tests, rest) = number(line)?;
    let is_summary = rest.starts_with(" tests, ")
        && rest.contains(" assertions, ")
        && rest.trim_end().ends_with(" failures.");
    is_summary.then(|| Summary {
        tests,
        pending: counted(rest, &["pending"]),
        problems: counted(rest, &["errors", "failures"]),
    })
}
