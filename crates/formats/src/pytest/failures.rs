//! pytest tells of a failure in three places: its progress, a section with the traceback, and the
//! short summary. Options turn each of them off, so they are gathered and then joined.

use super::traceback::{failure, located};
use crate::failure::{parse_failure, place, suite_error};
use crate::ledger::{Ledger, Tally};
use crate::scan::{Block, filled, ruled};
use crate::sink::Sink;
use indexmap::IndexMap;
use protocol::{Assertion, AssertionKind, Problem};
use std::collections::VecDeque;

#[derive(Default)]
pub struct Failures {
    announced: Vec<Mention>,
    listed: Vec<Mention>,
    /// By title, and whether they are errors. Tests in different files can share a title.
    sections: IndexMap<(String, bool), VecDeque<Section>>,
    /// With `--tb=line`, one `path:line: message` for each failure.
    one_liners: VecDeque<String>,
    title: Option<String>,
    traceback: Block,
    captured: Option<Block>,
}

#[derive(Default)]
struct Mention {
    id: String,
    is_error: bool,
    message: String,
}

struct Section {
    failure: Assertion,
    output: Option<String>,
    is_teardown: bool,
    is_collection: bool,
}

impl Failures {
    pub fn any(&self) -> bool {
        self.title.is_some() || !self.sections.is_empty() || !self.listed.is_empty()
    }

    /// Whether the lines are ones that a failed test printed.
    pub fn is_in_output(&self) -> bool {
        self.captured.is_some()
    }

    pub fn announce(&mut self, id: &str, is_error: bool) {
        self.announced.push(Mention { id: id.into(), is_error, message: String::new() });
    }

    /// Takes `FAILED tests/test_a.py::test_b - message`, and returns whether the line is such.
    pub fn list(&mut self, line: &str) -> bool {
        let subtest = line.strip_prefix("SUBFAILED").and_then(|rest| {
            let end = rest[..rest.find("::")?].rfind(' ')?;
            Some((&rest[..end], &rest[end + 1..]))
        });
        let plain = line.strip_prefix("FAILED ").or_else(|| line.strip_prefix("ERROR "));
        let Some((label, rest)) = subtest.or(plain.map(|rest| ("", rest))) else { return false };
        // Parameters may hold the separator.
        let bracket = rest.find('[').unwrap_or(rest.len());
        let is_whole = |id: &str| id.len() <= bracket || id.ends_with(']');
        let end = rest
            .match_indices(" - ")
            .map(|(at, _)| at)
            .find(|&at| is_whole(&rest[..at]))
            .unwrap_or(rest.len());
        let (id, message) = (format!("{} {label}", &rest[..end]), rest[end..].trim_start_matches(" - "));
        self.listed.push(Mention {
            id: id.trim_end().into(),
            is_error: line.starts_with('E'),
            message: message.into(),
        });
        true
    }

    /// A line under `FAILURES` or `ERRORS`, where a title is at least `width` wide.
    pub fn line(&mut self, line: &str, width: usize) {
        let title = ruled(line, '_').filter(|title| line.len() >= width && !title.starts_with("_ _"));
        if let Some(title) = title {
            self.end_section();
            self.title = Some(title.into());
        } else if self.title.is_none() {
            if place(line).is_some_and(|(file, _)| line.starts_with(file)) && width < usize::MAX {
                self.one_liners.push_back(line.into());
            }
        } else if ruled(line, '-').is_some_and(|title| title.starts_with("Captured ")) {
            self.captured.get_or_insert_default();
        } else {
            self.captured.as_mut().unwrap_or(&mut self.traceback).line(line);
        }
    }

    pub fn end_section(&mut self) {
        let Some(title) = self.title.take() else { return };
        let phases = ["ERROR at setup of ", "ERROR at teardown of ", "ERROR collecting "];
        let phase = phases.iter().find(|phase| title.starts_with(**phase));
        let name = title[phase.map_or(0, |phase| phase.len())..].trim_start_matches("[doctest] ");
        self.sections.entry((name.into(), phase.is_some())).or_default().push_back(Section {
            failure: failure(&self.traceback.take()),
            output: self.captured.take().and_then(|mut captured| filled(&captured.take())),
            is_teardown: phase == Some(&phases[1]),
            is_collection: phase == Some(&phases[2]),
        });
    }

    /// Reports the failures, and returns the counts by test: pytest's own are by report.
    pub fn report(
        mut self,
        mut counts: Tally,
        is_summary: bool,
        ledger: &mut Ledger,
        out: &mut Sink,
    ) -> Tally {
        self.end_section();
        let mentions =
            std::mem::take(if self.listed.is_empty() { &mut self.announced } else { &mut self.listed });
        let mut reports: Vec<_> =
            mentions.into_iter().map(|mention| (self.section_of(&mention), mention)).collect();
        for ((title, is_error), sections) in self.sections {
            for section in sections {
                let file = section.failure.file.as_ref().filter(|_| !section.is_collection);
                let id = file.map_or(title.clone(), |file| format!("{file}::{title}"));
                reports.push((section, Mention { id, is_error, ..Mention::default() }));
            }
        }
        if is_summary {
            reports.truncate(counts.failed as usize);
        }
        let unnamed = counts.failed.saturating_sub(reports.len() as u32);
        // A test's own failure comes before that of its teardown.
        reports.sort_by_key(|(section, _)| section.is_teardown);
        for (section, Mention { id, is_error, .. }) in reports {
            let (ns, var) = split_id(&id);
            if section.is_collection || (is_error && ns.is_empty() && var.ends_with(".py")) {
                out.push(suite_error(
                    Problem::Load,
                    Some(&id),
                    &format!("{id} did not load"),
                    section.failure,
                ));
            } else if !section
                .failure
                .message
                .as_ref()
                .is_some_and(|it| it.starts_with("contains ") && it.contains(" failed subtest"))
            {
                let kind = if is_error { AssertionKind::Error } else { section.failure.kind };
                let test = ledger.add(ns, var, Assertion { kind, ..section.failure });
                (test.file, test.output) = (filled(ns), test.output.take().or(section.output));
                let had_passed = section.is_teardown && test.assertions.len() == 1;
                counts.passed = counts.passed.saturating_sub(had_passed.into());
            }
        }
        Tally { failed: ledger.seen().failed + unnamed, ..counts }
    }

    fn section_of(&mut self, mention: &Mention) -> Section {
        let (_, var) = split_id(&mention.id);
        let (path, parameters) = var.split_at(var.find('[').unwrap_or(var.len()));
        let key = (path.replace("::", ".") + parameters, mention.is_error);
        self.sections.get_mut(&key).and_then(VecDeque::pop_front).unwrap_or_else(|| {
            let is_same = |line: &mut String| {
                !mention.is_error && line.contains(mention.message.trim_end_matches("..."))
            };
            let failure = match self.one_liners.pop_front_if(is_same) {
                Some(text) => {
                    located(parse_failure(text.split_once(": ").map_or("", |(_, message)| message)), &text)
                }
                None => parse_failure(&mention.message),
            };
            Section { failure, output: None, is_teardown: false, is_collection: false }
        })
    }
}

/// The file and the rest of a node id.
pub fn split_id(id: &str) -> (&str, &str) {
    id.split_once("::").unwrap_or(("", id))
}
