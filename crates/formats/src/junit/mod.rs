//! JUnit XML in its many dialects. The elements are counted; the count attributes are not believed.

mod case;
mod fault;
mod report;
mod xml;

use crate::log::{Claim, Format};
use crate::sink::Sink;
use memchr::memmem::Finder;
use report::Report;
use xml::Xml;

pub struct Junit {
    xml: Xml,
    report: Report,
    /// The reader is within a document, or may be.
    reading: bool,
    root_name: Finder<'static>,
}

impl Default for Junit {
    fn default() -> Self {
        Self {
            xml: Xml::default(),
            report: Report::default(),
            reading: false,
            root_name: Finder::new("testsuite"),
        }
    }
}

impl Format for Junit {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        if !self.reading && !opens_report(line) {
            return Claim::No;
        }
        self.xml.push("\n");
        self.xml.push(line);
        // Lines are parsed in batches, but one that could end the document cannot wait.
        let may_end = self.root_name.find(line.as_bytes()).is_some()
            || (self.report.depth() == 0 && line.contains("/>"));
        self.read(may_end, out);
        if self.reading { Claim::Run } else { Claim::Line }
    }

    fn overflow(&mut self, text: &str, out: &mut Sink) {
        self.xml.push(text);
        self.read(false, out);
    }

    fn finish(&mut self, out: &mut Sink) {
        self.read(true, out);
        if self.reading {
            out.cut("JUnit XML", "its closing tag");
        }
    }
}

impl Junit {
    fn read(&mut self, now: bool, out: &mut Sink) {
        if !now && !self.xml.is_full() {
            return self.reading = true;
        }
        match self.xml.read(&mut self.report, out) {
            Ok(()) => self.reading = self.report.depth() > 0 || self.xml.is_within_markup(),
            Err(error) => {
                out.error(protocol::Problem::Other, format!("the JUnit XML is malformed: {error}"));
                *self = Self::default();
            }
        }
    }
}

fn opens_report(line: &str) -> bool {
    let is_root =
        |rest: &str| rest.trim_start_matches('s').chars().next().is_none_or(|next| " \t/>".contains(next));
    line.trim_start().starts_with('<') && line.split_once("<testsuite").is_some_and(|(_, rest)| is_root(rest))
}
