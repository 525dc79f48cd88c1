//! Maven's console, with Surefire and Failsafe 2 and 3.

use super::{Run, Tool};
use crate::ledger::Tally;
use crate::scan::number;
use crate::sink::Sink;
use protocol::{Problem, SuiteError};

#[derive(Default)]
pub struct Maven {
    /// The class in the last line of counts.
    class: String,
    /// The tests that passed on a rerun are being listed.
    in_flakes: bool,
    /// A build has started, and not yet said how it ended. A later module may still fail.
    in_build: bool,
    /// It said `BUILD FAILURE`, and has not yet said why.
    has_failed: bool,
    /// The compiler's errors come next.
    in_compiler_errors: bool,
}

impl Tool for Maven {
    const NAME: &str = "Maven";

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        let logged = ["[INFO]", "[ERROR]", "[WARNING]"].iter().find_map(|level| line.strip_prefix(level));
        let text = logged.unwrap_or(line).trim_ascii_start();
        if logged.is_some() {
            run.end_text(out);
        }
        if let Some(counts) = text.strip_prefix("Tests run: ").filter(|counts| counts.contains(", Skipped: "))
        {
            self.counts(counts, run, out);
            return true;
        }
        if logged.is_some() && self.build(text, run, out) {
            return true;
        }
        run.is_open |= text == "T E S T S";
        if !run.is_open {
            return false;
        }
        if let Some((title, _)) = text.split_once(" Time elapsed: ").filter(|_| text.contains("<<< ")) {
            let (class, name) = self.test(title.trim_end_matches([' ', '-']));
            if !text.ends_with("SKIPPED!") {
                run.fail(class, name, out);
            }
        } else if text.starts_with("Running ") || text.starts_with("Results") {
            run.end_text(out);
        } else if matches!(text, "Flakes:" | "Flaked tests:") {
            self.in_flakes = true;
        } else if self.in_flakes {
            let (class, name) = self.test(text);
            if run.ledger.failed.shift_remove(&(class.to_owned(), name.to_owned())).is_some() {
                run.ledger.record_flaky(class, name, out);
            }
        } else {
            run.text(line);
        }
        false
    }

    fn finish(&mut self, run: &mut Run, out: &mut Sink) {
        if self.in_build && !run.is_open {
            out.cut(Self::NAME, "the result of the build");
        } else if self.has_failed {
            out.failed_build("the Maven build failed");
        }
        *self = Self::default();
    }
}

impl Maven {
    /// What follows `Tests run: `, for one class or for a module.
    fn counts(&mut self, counts: &str, run: &mut Run, out: &mut Sink) {
        run.end_text(out);
        if counts.contains("Time elapsed") {
            self.class = counts.rsplit_once("- in ").map_or("", |(_, class)| class).into();
            return run.is_open = true;
        }
        let count = |label| counts.split_once(label).and_then(|(_, rest)| number(rest)).map_or(0, |it| it.0);
        let (failed, skipped) = (count("Failures: ").saturating_add(count("Errors: ")), count("Skipped: "));
        let passed = count("").saturating_sub(failed).saturating_sub(skipped);
        run.settle(Tally { passed, failed, skipped }, out);
        self.in_flakes = false;
    }

    /// Returns whether the line is about the build as a whole.
    fn build(&mut self, text: &str, run: &mut Run, out: &mut Sink) -> bool {
        if text == "Scanning for projects..." && !run.is_open {
            self.finish(run, out);
            self.in_build = true;
        } else if matches!(text, "BUILD SUCCESS" | "BUILD FAILURE") {
            (self.in_build, self.has_failed) = (false, text == "BUILD FAILURE");
            if run.is_open {
                run.cut(Self::NAME, out);
            }
        } else if text.starts_with("Failed to execute goal ") {
            self.has_failed = false;
            out.failed_build(text.trim_end_matches(':'));
        } else if text == "COMPILATION ERROR :" {
            self.in_compiler_errors = true;
        } else if !text.starts_with("---") && std::mem::take(&mut self.in_compiler_errors) {
            // `/app/Cart.java:[12,5] cannot find symbol`
            let place = text.split_once(":[").and_then(|(file, rest)| Some((file.into(), number(rest)?.0)));
            let (file, line) = place.unzip();
            out.push(SuiteError { file, line, ..SuiteError::new(Problem::Load, text) });
        } else if text.starts_with("The forked VM terminated") || text.contains("was a timeout in the fork") {
            out.error(Problem::Other, text);
        } else if text == "No tests to run." {
            out.ran();
        } else {
            return false;
        }
        true
    }

    /// The class and name in `shop.CartTest.adds`, or before Surefire 3 in `adds(shop.CartTest)` or `adds`.
    fn test<'a>(&'a self, title: &'a str) -> (&'a str, &'a str) {
        let path = title.split(['(', '[', ' ']).next().unwrap_or_default();
        match (path.rfind('.'), title.strip_suffix(')').and_then(|title| title.rsplit_once('('))) {
            _ if title == self.class => (title, ""),
            (Some(dot), _) => {
                (&title[..dot], title[dot + 1..].trim_end_matches(&format!("({})", &title[..dot])))
            }
            (_, Some((name, class))) if class.contains('.') || class == self.class => (class, name),
            _ => (&self.class, title),
        }
    }
}
