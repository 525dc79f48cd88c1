//! One TAP stream: its tree of points, checked against its plans.

use super::level::Level;
use super::point::{Line, Point, unescaped};
use super::results::Results;
use crate::DEEPEST;
use crate::js::is_script;
use crate::scan::{Block, indent, number};
use crate::sink::Sink;
use protocol::{Outcome, Problem};

#[derive(Default)]
pub struct Stream {
    pub has_version: bool,
    /// The stream itself, then the open subtests.
    levels: Vec<Level>,
    /// The name in the last `# Subtest:` at each depth.
    announced: Vec<String>,
    last: Option<Point>,
    /// The indentation of the YAML block that is open.
    yaml_indent: Option<usize>,
    results: Results,
    wants_names: bool,
    /// An error that makes the plan moot has been reported.
    broken: bool,
}

impl Stream {
    pub fn new(ns: &str) -> Self {
        let mut stream = Self { levels: vec![Level::default()], ..Self::default() };
        stream.results.ns = ns.into();
        stream
    }

    /// Whether a `TAP version` line would be this stream's, only a little late.
    pub fn awaits_version(&self) -> bool {
        !self.has_version && self.levels[0].seen == 0 && !self.is_complete()
    }

    pub fn has_plan(&self) -> bool {
        self.levels[0].plan.is_some()
    }

    pub fn is_complete(&self) -> bool {
        self.broken
            || self.levels.len() == 1
                && self.levels[0].plan.is_some_and(|planned| self.levels[0].seen >= planned)
    }

    /// Whether more of it is due, or subtests in braces may be.
    pub fn is_open(&self) -> bool {
        !self.is_complete() || self.last.as_ref().is_some_and(|last| last.opens_block)
    }

    /// Whether a point belongs to this stream, even if only as one too many.
    pub fn expects(&self, point: &Line, depth: usize) -> bool {
        let top = &self.levels[0];
        !self.is_complete()
            || self.is_open() && depth > 0
            || depth == 0
                && point.number.map_or(
                    !top.is_numbered && top.is_planned_ahead && self.results.ns.is_empty(),
                    |number| number > 1,
                )
    }

    /// Whether the last point is a failure of this name, of which nothing has been said.
    pub fn awaits_explanation(&self, name: &str) -> bool {
        self.last.as_ref().is_some_and(|last| {
            let is_same = if last.is_unnamed { name.is_empty() } else { unescaped(&last.name) == name };
            !last.ok && is_same && last.comments.is_empty()
        })
    }

    pub fn explain_last(&mut self, explanation: Block) {
        if let Some(last) = &mut self.last {
            last.comments = explanation;
        }
    }

    pub fn count_points(&mut self, points: u32) {
        (0..points).for_each(|_| _ = self.levels[0].count(None));
    }

    /// Takes the line if it is within a YAML block.
    pub fn yaml(&mut self, line: &str) -> bool {
        let Some((block_indent, last)) = self.yaml_indent.zip(self.last.as_mut()) else { return false };
        let Some(text) = line.get(block_indent..).filter(|_| indent(line) >= block_indent) else {
            self.yaml_indent.take_if(|_| !line.trim().is_empty());
            return self.yaml_indent.is_some();
        };
        match text.trim_ascii_end() {
            "..." => self.yaml_indent = None,
            "flaky: true" => last.flaky = true,
            "type: 'suite'" => last.is_suite = true,
            _ if self.wants_names && text.starts_with("duration_ms: ") => {
                last.ms = text["duration_ms: ".len()..].parse().ok().filter(|ms: &f64| ms.is_finite())
            }
            _ if !last.ok => last.yaml.line(text),
            _ => {}
        }
        true
    }

    /// Takes a line that is neither a point nor a plan, and returns whether it is TAP.
    pub fn remark(&mut self, text: &str, indent: usize, out: &mut Sink) -> bool {
        if let Some(name) = text.strip_prefix("# Subtest: ").filter(|_| indent / 4 < DEEPEST) {
            if self.last.as_ref().is_some_and(|last| !last.opens_block) {
                self.report_last(out);
            }
            self.announced.resize(self.announced.len().max(indent / 4 + 1), String::new());
            name.clone_into(&mut self.announced[indent / 4]);
            return true;
        }
        match (text.trim_ascii_end(), &mut self.last) {
            ("---", Some(last)) if indent > last.depth * 4 => self.yaml_indent = Some(indent),
            ("{", Some(last)) => last.opens_block = true,
            ("}", _) if self.levels.get(indent / 4 + 1).is_some_and(|level| level.header.is_some()) => {
                self.move_to(indent / 4, out);
            }
            (_, Some(last)) if !last.ok && text.starts_with('#') && !is_total(text) => {
                last.comments.line(text.strip_prefix("#  ").unwrap_or(&text[1..]));
            }
            // Mocha indents a failure's message and stack, with no YAML markers.
            (_, Some(last)) if !last.ok && indent > last.depth * 4 && !text.starts_with('#') => {
                last.comments.line(text);
            }
            _ => {
                // What follows a finished stream is not about its last point.
                if self.is_complete() && !text.is_empty() && !text.starts_with('#') {
                    self.report_last(out);
                }
                return false;
            }
        }
        true
    }

    pub fn plan(&mut self, planned: u32, depth: usize, out: &mut Sink) {
        self.move_to(depth, out);
        let level = self.innermost();
        (level.plan, level.is_planned_ahead) = (Some(planned), level.seen == 0);
    }

    pub fn point(&mut self, line: &Line, depth: usize, out: &mut Sink) {
        let subtests = self.move_to(depth, out);
        // Node numbers the point for a whole file among the files, and not among the tests.
        let is_in_order = |number: &u32| *number == self.levels[self.levels.len() - 1].seen.wrapping_add(1);
        let number = line.number.filter(|number| is_in_order(number) || !is_script(line.description));
        let number = self.innermost().count(number);
        self.wants_names = out.wants_name(Outcome::Passed);
        let kaocha = line.kaocha();
        let mut point = Point {
            depth: self.levels.len() - 1,
            ok: line.ok,
            opens_block: line.opens_block,
            ..Point::default()
        };
        let name = kaocha.map_or(line.name(), |(id, _)| id);
        point.is_unnamed = name.is_empty();
        point.name = if point.is_unnamed { format!("test {number}") } else { name.into() };
        point.kaocha_place = kaocha.map(|(_, place)| place.into());
        point.skip = line.skip.map(String::from);
        self.last = Some(self.with_subtests(point, subtests, out));
    }

    pub fn bail_out(&mut self, out: &mut Sink) {
        self.broken = true;
        self.move_to(0, out);
    }

    /// Ends the stream, and returns whether anything was wrong in it.
    pub fn close(mut self, out: &mut Sink) -> bool {
        let is_within_test = self.yaml_indent.is_some() || self.levels.len() > 1;
        self.move_to(0, out);
        self.results.finish(out);
        let top = &self.levels[0];
        match top.fault() {
            _ if self.broken => {}
            Some(fault) => out.error(Problem::Other, format!("{} {fault}", self.results.ns).trim()),
            None if top.plan.is_none() => out.cut("TAP", "a plan says how many tests there are"),
            None if is_within_test => out.cut("TAP", "the end of its last test"),
            None => out.ran(),
        }
        top.failed || self.broken || top.fault().is_some()
    }

    fn innermost(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the stream's own level is never closed")
    }

    /// Opens or closes subtests to reach this depth. Returns those that await their parent's point.
    fn move_to(&mut self, depth: usize, out: &mut Sink) -> Option<Level> {
        if depth >= DEEPEST && !std::mem::replace(&mut self.broken, true) {
            out.error(Problem::Other, format!("the TAP subtests are nested more than {DEEPEST} deep"));
        }
        let depth = depth.min(DEEPEST);
        let mut header = self.last.take_if(|last| last.opens_block && last.depth < depth);
        self.report_last(out);
        while self.levels.len() <= depth {
            self.levels.push(Level { header: header.take().map(Box::new), ..Level::default() });
        }
        let mut orphans = None;
        while self.levels.len() > depth + 1 {
            let mut closed = self.levels.pop()?;
            self.innermost().failed |= closed.failed;
            orphans = match closed.header.take() {
                Some(header) => {
                    self.last = Some(self.with_subtests(*header, Some(closed), out));
                    self.report_last(out);
                    None
                }
                None => Some(closed),
            };
        }
        orphans
    }

    fn with_subtests(&mut self, point: Point, subtests: Option<Level>, out: &mut Sink) -> Point {
        if let Some(fault) = subtests.as_ref().and_then(Level::fault).filter(|_| point.ok && !self.broken) {
            out.error(Problem::Other, format!("in {}, {fault}", point.name));
        }
        Point { subtests_failed: subtests.filter(|level| level.seen > 0).map(|level| level.failed), ..point }
    }

    fn report_last(&mut self, out: &mut Sink) {
        self.yaml_indent = None;
        let Some(point) = self.last.take() else { return };
        if let Some(announced) = self.announced.get_mut(point.depth) {
            announced.clear();
        }
        self.innermost().failed |= !point.ok && point.skip.is_none();
        let parent = |depth: usize| match &self.levels.get(depth + 1)?.header {
            Some(header) => Some(header.name.as_str()),
            None => self.announced.get(depth).map(String::as_str).filter(|name| !name.is_empty()),
        };
        let parents = (0..point.depth).filter_map(parent);
        self.results.report(point, parents, out);
    }
}

/// Whether a comment sums up the run, as `# pass 3` does, and so is not about the last test.
fn is_total(comment: &str) -> bool {
    let count = ["# tests ", "# pass ", "# fail "].iter().find_map(|label| comment.strip_prefix(label));
    comment.starts_with("# Looks like") || count.is_some_and(|count| number(count.trim_start()).is_some())
}
