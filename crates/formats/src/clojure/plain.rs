//! clojure.test's own reporter, as `run-tests`, Leiningen and cljs.test print it.

use super::crash::Crash;
use super::run::{Header, Run, Summary, header};
use crate::log::{Claim, Format};
use crate::scan::{counted, number};
use crate::sink::Sink;

#[derive(Default)]
pub struct ClojureTest {
    run: Option<Run>,
    ns: String,
    /// The heading of the run's first namespace, which only another run would repeat.
    opening: String,
    crash: Crash,
    after_blank: bool,
    /// The count in `Ran 3 tests …` if that was the last line, and whether a blank one led to it.
    ran: Option<(u32, bool)>,
}

impl Format for ClojureTest {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let after_blank = std::mem::replace(&mut self.after_blank, line.is_empty());
        let is_own = match self.ran.take().zip(problems(line)) {
            Some(((tests, is_set_off), problems)) => {
                self.summarise(Summary { tests, pending: 0, problems }, is_set_off, out);
                true
            }
            None => self.body(line, after_blank, out),
        };
        match &self.run {
            Some(run) if run.doubted.is_none_or(|summary| summary.problems > 0) => Claim::Run,
            _ if is_own => Claim::Line,
            _ => Claim::No,
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        let crashed = self.crash.report(out);
        let Some(run) = self.run.take() else { return };
        let summary = run.doubted;
        if summary.is_none() && !crashed {
            out.cut("clojure.test", "its summary");
        }
        run.close(summary, out);
    }
}

impl ClojureTest {
    /// Returns whether the line is clojure.test's.
    fn body(&mut self, line: &str, after_blank: bool, out: &mut Sink) -> bool {
        if let Some(tests) = ran(line) {
            self.ran = Some((tests, after_blank));
            self.begin(out).end_block();
        } else if let Some((is_error, vars, place)) =
            header(line).filter(|(_, vars, _)| vars.starts_with('('))
        {
            // A test that calls another is `(outer inner)`.
            let var = vars.trim_matches(['(', ')']).split(' ').next().unwrap_or_default();
            let header = Header { ns: self.ns.clone(), var: var.into(), is_error, place: place.into() };
            let run = self.begin(out);
            run.doubted = None;
            run.open(header);
        } else if let Some(ns) = namespace(line) {
            ns.clone_into(&mut self.ns);
            if self.run.is_none() && !line.starts_with("lein") && !is_test_namespace(ns) {
                return false;
            }
            if self.run.is_some() && after_blank && line == self.opening {
                self.finish(out);
            }
            if self.run.is_none() && !line.contains(" :only ") {
                line.clone_into(&mut self.opening);
            }
            let run = self.begin(out);
            run.doubted = None;
            run.end_block();
        } else if self.crash.is_confirmed_by(line) {
            self.finish(out);
        } else {
            self.run.iter_mut().for_each(|run| run.line(line));
            return self.crash.line(line);
        }
        true
    }

    fn begin(&mut self, out: &mut Sink) -> &mut Run {
        if self.run.is_none() {
            self.crash.report(out);
        }
        self.run.get_or_insert_default()
    }

    fn summarise(&mut self, summary: Summary, is_set_off: bool, out: &mut Sink) {
        let mut run = self.run.take().unwrap_or_default();
        // Whatever looked like a crash was printed by a test.
        self.crash = Crash::default();
        if summary.problems == run.blocks() || (is_set_off && summary.problems > 0) {
            run.close(Some(summary), out);
        } else {
            run.doubted = Some(summary);
            self.run = Some(run);
        }
    }
}

fn ran(line: &str) -> Option<u32> {
    let (tests, rest) = number(line.strip_prefix("Ran ")?)?;
    rest.starts_with(" tests containing ").then_some(tests)
}

/// `1 failures, 2 errors.`
fn problems(line: &str) -> Option<u32> {
    number(line)?.1.starts_with(" failures, ").then(|| counted(line, &["failures", "errors"]))
}

fn namespace(line: &str) -> Option<&str> {
    let ns = line.strip_prefix("Testing ").or_else(|| line.strip_prefix("lein test "))?;
    let ns = ns.strip_prefix(":only ").and_then(|id| id.split('/').next()).unwrap_or(ns);
    Some(ns).filter(|ns| !ns.is_empty() && !ns.ends_with('.') && !ns.contains([' ', '/', ':']))
}

/// Builds say "Testing something" too.
fn is_test_namespace(ns: &str) -> bool {
    ["-test", ".test", "-spec"].iter().any(|part| ns.contains(part))
        && ns.contains('.')
        && !crate::js::is_script(ns)
}
