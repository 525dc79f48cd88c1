//! From test points to results. Only the leaves count, and a parent that fails on its own.

use super::point::{Point, unescaped};
use super::yaml::Yaml;
use crate::clojure::{is_load_error, load_error};
use crate::failure::suite_error;
use crate::js::is_script;
use crate::ledger::add_failure;
use crate::sink::{Sink, skip};
use protocol::report::marker;
use protocol::{Outcome, Problem, TestEnd};

#[derive(Default)]
pub struct Results {
    pub ns: String,
    /// The Kaocha test whose assertions are being listed.
    merging: Option<TestEnd>,
}

impl Results {
    pub fn report<'a>(&mut self, point: Point, parents: impl Iterator<Item = &'a str>, out: &mut Sink) {
        let is_plain = !point.flaky && point.kaocha_place.is_none();
        let describe = || {
            let var = parents.flat_map(|parent| [parent, " > "]).collect::<String>() + &point.name;
            let mut test = TestEnd {
                ms: point.ms,
                flaky: point.flaky,
                ..TestEnd::new(&self.ns, unescaped(&var), Outcome::Passed)
            };
            point.skip.iter().for_each(|reason| skip(&mut test, reason));
            test
        };
        match &point.skip {
            None if !point.ok => self.fail(describe(), point, out),
            _ if point.subtests_failed.is_some() || point.is_suite => {}
            None if is_plain => out.end_with(Outcome::Passed, describe),
            Some(reason) if is_plain && !reason.starts_with(marker::NOT_RUN) => {
                out.end_with(Outcome::Skipped, describe)
            }
            _ => self.end(describe(), &point, out),
        }
    }

    pub fn finish(&mut self, out: &mut Sink) {
        self.merging.take().into_iter().for_each(|test| out.end(test));
    }

    fn fail(&mut self, mut test: TestEnd, mut point: Point, out: &mut Sink) {
        let text = point.yaml.take();
        let yaml = Yaml::new(&text);
        let is_own = yaml.get(&["failureType"]).is_some_and(|kind| kind != "subtestsFailed");
        if point.subtests_failed == Some(true) && !is_own {
            return;
        }
        let failure = point.failure(&yaml);
        // Node and Vitest show a file that did not load as a test. Our own reports give a severity.
        let is_file = is_script(&test.var) && !test.var.contains(' ');
        if is_file && !yaml.is_empty() && yaml.get(&["severity"]).is_none() {
            out.push(suite_error(
                Problem::Load,
                Some(&test.var),
                &format!("{} failed to run", test.var),
                failure,
            ));
        } else if is_load_error(&failure) {
            out.push(load_error(failure));
        } else {
            add_failure(&mut test, failure);
            self.end(TestEnd { output: yaml.get(&["output"]), ..test }, &point, out);
        }
    }

    fn end(&mut self, test: TestEnd, point: &Point, out: &mut Sink) {
        match &mut self.merging {
            _ if point.kaocha_place.is_none() => out.end(test),
            Some(same) if same.var == test.var => {
                test.assertions.into_iter().for_each(|it| add_failure(same, it))
            }
            merging => merging.replace(test).into_iter().for_each(|done| out.end(done)),
        }
    }
}
