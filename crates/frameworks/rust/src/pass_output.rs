//! Gives passed tests their output, which `--show-output` prints only after the last test of a binary.

use crate::doctest::Doctest;
use engine::{Decoder, Message};
use protocol::clip::Capture;
use protocol::{Body, Outcome, TestEnd};
use std::borrow::Cow;
use std::collections::HashMap;

pub struct PassOutput<D> {
    inner: D,
    /// The passes that wait for their output.
    held: Vec<TestEnd>,
    /// By var.
    outputs: HashMap<String, Capture>,
    /// The var whose output is being printed.
    current: Option<String>,
}

impl<D: Decoder> PassOutput<D> {
    pub fn new(inner: D) -> Self {
        Self { inner, held: Vec::new(), outputs: HashMap::new(), current: None }
    }

    fn release(&mut self, out: &mut Vec<Message>) {
        for test in self.held.drain(..) {
            let printed = self.outputs.remove(&test.var).and_then(Capture::finish);
            out.push(TestEnd { output: printed.map(|text| text.trim_end().into()), ..test }.into());
        }
        self.outputs.clear();
    }
}

impl<D: Decoder> Decoder for PassOutput<D> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            self.current = Some(Doctest::var(name));
        } else if line == "successes:" || line == "failures:" {
            self.current = None;
        } else if let Some(var) = &self.current {
            self.outputs.entry(var.clone()).or_default().push(&format!("{line}\n"));
        } else if line.starts_with("test result: ") {
            self.release(out);
        }
        let mut messages = Vec::new();
        let shown = self.inner.line(line, &mut messages);
        for message in messages {
            match message {
                Message::Event(Body::TestEnd(test))
                    if test.outcome == Outcome::Passed && test.output.is_none() =>
                {
                    out.push(Message::Finished { ns: test.ns.clone(), var: test.var.clone() });
                    self.held.push(test);
                }
                Message::Event(Body::NsEnd(_)) => {
                    self.release(out);
                    out.push(message);
                }
                _ => out.push(message),
            }
        }
        shown
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        self.release(out);
        self.inner.finish(out);
    }
}
