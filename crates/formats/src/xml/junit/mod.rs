//! JUnit XML in its many dialects. The elements are counted; the count attributes are not believed.

mod case;
mod fault;

use super::Dialect;
use super::reader::{Node, attribute};
use crate::DEEPEST;
use crate::js::is_node_fault;
use crate::scan::number;
use crate::sink::Sink;
use anyhow::{Result, ensure};
use case::Case;
use fault::Fault;
use protocol::{Outcome, Problem};
use quick_xml::events::BytesStart;

#[derive(Default)]
pub struct Report {
    open: Vec<Element>,
    suites: Vec<Suite>,
    case: Case,
    /// The failure or error that is being read.
    fault: Option<Fault>,
    cases: u64,
    failures: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Suite,
    Case,
    Fault,
    Output,
    Other,
}

struct Suite {
    name: String,
    /// How many cases came before it.
    first_case: u64,
    claims_failure: bool,
}

impl Dialect for Report {
    const NAME: &str = "JUnit XML";
    const ROOTS: &[&str] = &["testsuites", "testsuite"];

    fn depth(&self) -> usize {
        self.open.len()
    }

    fn flush(&mut self, out: &mut Sink) {
        self.case.flush(out);
    }

    fn wants_text(&self) -> bool {
        self.fault.is_some() || self.open.last() == Some(&Element::Output)
    }

    fn take(&mut self, node: Node, out: &mut Sink) -> Result<()> {
        match (node, self.open.last()) {
            (Node::Open(tag), _) => {
                ensure!(self.depth() < DEEPEST, "its elements are nested more than {DEEPEST} deep");
                let element = self.open(tag)?;
                self.open.push(element);
            }
            (Node::Close(name), open) => {
                let is_structure = matches!(open, Some(Element::Suite | Element::Case));
                ensure!(
                    is_structure == matches!(name, "testcase" | "testsuite" | "testsuites"),
                    "</{name}> is misplaced"
                );
                self.close(out);
            }
            (Node::Text(text), Some(Element::Output)) => self.case.output.push(text),
            (Node::Text(text), _) => self.fault.iter_mut().for_each(|fault| fault.text.push(text)),
            (Node::Comment(text), Some(Element::Suite)) => self.node_summary(text, out),
            (Node::Comment(_), _) => {}
        }
        Ok(())
    }
}

impl Report {
    fn open(&mut self, tag: &BytesStart) -> Result<Element> {
        let parent = self.open.last().copied();
        Ok(match (tag.name().0, parent) {
            ("testcase", _) => {
                // Text that was not escaped, or a report that was cut and followed by another.
                ensure!(!self.open.contains(&Element::Case), "a test case is not closed");
                self.case.open(tag);
                Element::Case
            }
            ("testsuite" | "testsuites", _) => {
                let is_positive = |name| {
                    attribute(tag, name).is_some_and(|count| count.parse().is_ok_and(|count: u32| count > 0))
                };
                let claims_failure = is_positive("errors") || is_positive("failures");
                let name = attribute(tag, "name").filter(|name| name != "verdikt").unwrap_or_default();
                self.suites.push(Suite { name, first_case: self.cases, claims_failure });
                Element::Suite
            }
            ("failure" | "error", Some(Element::Case | Element::Suite)) => {
                self.fault = Some(Fault::open(tag));
                Element::Fault
            }
            ("system-out" | "system-err", Some(Element::Case)) => Element::Output,
            (_, Some(Element::Case)) => {
                self.case.mark(tag);
                Element::Other
            }
            _ => Element::Other,
        })
    }

    fn close(&mut self, out: &mut Sink) {
        let suite = self.suites.last().map_or("", |suite| &suite.name);
        match (self.open.pop(), self.open.last()) {
            (Some(Element::Case), _) => {
                self.cases += 1;
                self.failures += u32::from(self.case.close(suite, out));
            }
            (Some(Element::Fault), Some(Element::Case)) => self.case.faults.extend(self.fault.take()),
            (Some(Element::Fault), _) => {
                self.cases += 1;
                self.fault
                    .take()
                    .into_iter()
                    .for_each(|fault| out.push(fault.suite_error(Problem::Other, suite)));
            }
            (Some(Element::Suite), _) => {
                self.flush(out);
                if self
                    .suites
                    .pop()
                    .is_some_and(|suite| suite.claims_failure && suite.first_case == self.cases)
                {
                    self.cases += 1;
                    out.error(
                        Problem::Other,
                        "a suite in the JUnit XML reports failures and holds no test case",
                    );
                }
                self.failures *= u32::from(!self.suites.is_empty());
                out.ran();
            }
            _ => {}
        }
    }

    /// Node writes a parent that fails on its own as a plain suite, and only `<!-- fail 3 -->` tells,
    /// or for one that timed out, `<!-- cancelled 1 -->`.
    fn node_summary(&mut self, comment: &str, out: &mut Sink) {
        if is_node_fault(comment.trim()) {
            out.error(Problem::Other, comment.trim());
        }
        if let Some((failed, " ")) =
            comment.strip_prefix(" fail ").or_else(|| comment.strip_prefix(" cancelled ")).and_then(number)
            && self.failures == 0
        {
            out.count(Outcome::Failed, failed);
        }
    }
}
