//! What a probe or a decoder says besides events, and the answers.

use super::follower::{Follower, Running};
use crate::adapter::{Discovery, Message, Offer, is_within};
use protocol::{Test, test_id};
use std::time::Instant;

impl Follower<'_> {
    pub fn receive(&mut self, message: Message) {
        let suite = self.pass.suite;
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.follow(&message, self.running.iter().any(|test| test.var.is_some()));
        }
        if !matches!(message, Message::Event(_) | Message::Spent { .. } | Message::Used(_)) {
            self.running.retain(|test| test.var.is_some());
        }
        match message {
            Message::Event(body) => self.take(body),
            Message::Namespaces { names } => {
                // A script has started the tool again.
                if std::mem::take(&mut self.is_done) {
                    self.exiting.clear();
                }
                let picks = reply(names.into_iter().map(|ns| self.wants_namespace(ns)));
                self.replies.push(picks);
            }
            Message::Offer(offer) => self.answer(offer),
            Message::Loading { mut ns, timed } => {
                suite.localise(&mut ns);
                self.running.push(Running {
                    ns,
                    var: None,
                    since: Instant::now(),
                    is_timed: timed,
                    is_announced: true,
                });
            }
            Message::Finished { mut ns, var } => {
                suite.localise(&mut ns);
                self.stop_timing(&ns, &var);
                self.progress.finished_tests.insert(test_id(&ns, &var));
            }
            Message::Exiting { mut ns } => {
                ns.iter_mut().for_each(|ns| suite.localise(ns));
                self.exiting.push((ns, Instant::now()));
            }
            Message::Crashed(mut crash) => {
                crash.error.ns.iter_mut().for_each(|ns| suite.localise(ns));
                // After a timeout, the death is our doing.
                crash.has_culprit |= self.ended_by.is_some();
                if !crash.has_culprit && self.running.len() > 1 && suite.description().hides_running_test {
                    // Any of them may be at fault, which running each by itself will show.
                    let running = self.running.iter().map(|test| (test.ns.clone(), test.var.clone()));
                    for (ns, var) in running.collect::<Vec<_>>() {
                        self.stop_timing(&ns, &var.unwrap_or_default());
                    }
                }
                self.is_explained = true;
                self.ending.crashes.push(crash);
            }
            Message::Spent { .. } => {}
            Message::ShowOutput => self.printed.is_asked_for = true,
            Message::Used(mut used) => {
                used.ns.iter_mut().for_each(|ns| suite.localise(ns));
                if let Some(observed) = &mut self.pass.ledger().observed {
                    observed.used.push(*used);
                }
            }
            Message::Explained => self.is_explained = true,
            Message::Unchecked => self.pass.ledger().is_unchecked = true,
            Message::ToolFailed => self.has_tool_failed = true,
            Message::Done { resume, stopped } => self.finish(resume, stopped),
        }
    }

    fn finish(&mut self, resume: bool, stopped: bool) {
        (self.is_done, self.ending.can_resume) = (true, (self.ending.can_resume || resume) && !stopped);
        self.runs_done += 1;
        let goes_on = self.launch.has_later_steps || self.runs_done < self.launch.tool_runs;
        self.exiting = Vec::from_iter((!goes_on).then(|| (None, Instant::now())));
        if stopped {
            // What was under way is not to blame.
            self.running.clear();
            (self.is_explained, self.ending.has_bailed) = (self.has_failure, self.may_have_tests_left());
        }
    }

    fn wants_namespace(&mut self, mut ns: String) -> bool {
        self.pass.suite.localise(&mut ns);
        let nth = *self.asked.entry(ns.clone()).and_modify(|count| *count += 1).or_insert(1);
        let is_finished = self.progress.finished_namespaces.contains(&ns)
            && self.progress.finished_runs.get(&ns).is_none_or(|&runs| nth <= runs);
        if is_finished {
            // A later run of the tool offers the same ids, and those are yet to run.
            let ids = Vec::from_iter(self.progress.results_in(&ns).into_iter().map(|var| test_id(&ns, var)));
            ids.into_iter().for_each(|id| self.progress.tests.entry(id).or_default().offered += 1);
        }
        self.pass.selector.wants_namespace(&ns, &[]) && self.is_ours(&ns) && !is_finished
    }

    /// Whether the namespace is for this process, where several find the same ones by themselves.
    fn is_ours(&self, ns: &str) -> bool {
        match self.driver.discovery() {
            Discovery::Probe if self.work.is_open => !self.pass.selector.is_reserved(ns),
            Discovery::Probe => self.work.namespaces().any(|own| own == ns),
            _ => true,
        }
    }

    fn may_have_tests_left(&self) -> bool {
        let ledger = self.pass.ledger();
        self.driver.discovery().lists_tests()
            || ledger.ended < ledger.planned
            || !self.pass.selector.wanted().is_subset(&ledger.reached)
    }

    fn answer(&mut self, mut offer: Offer) {
        let pass = self.pass;
        offer.tests.iter_mut().for_each(|test| pass.suite.localise(&mut test.ns));
        let mut picks = self.pick(&offer);
        let mut at = 0;
        for tests in offer.tests.chunk_by(|a, b| a.ns == b.ns) {
            if !self.is_ours(&tests[0].ns) {
                picks[at..at + tests.len()].fill(false);
            } else if !offer.partial {
                pass.ledger().reached.insert(tests[0].ns.clone());
            }
            at += tests.len();
        }
        let is_host = |&at: &usize| picks.get(at) == Some(&false) && self.may_hold_selected(&offer.tests[at]);
        let hosts: Vec<usize> = offer.parents.iter().copied().filter(is_host).collect();
        let mut plan = Vec::with_capacity(picks.len());
        self.progress.tests.reserve(picks.len());
        for (test, pick) in offer.tests.into_iter().zip(&mut picks).filter(|(_, pick)| **pick) {
            // An earlier process may have planned it, or run it.
            let counts = self.progress.tests.entry(test.id()).or_default();
            counts.offered += 1;
            *pick = !pass.query.list && counts.ended < counts.offered;
            if counts.planned < counts.offered {
                counts.planned = counts.offered;
                self.progress.planned += 1;
                plan.extend((!offer.together || pass.query.list).then_some(test));
            }
        }
        pass.plan(Some(self.source), plan);
        let mut reply = reply(picks);
        hosts.into_iter().for_each(|at| reply.replace_range(at..=at, "2"));
        self.replies.push(reply);
    }

    /// Whether `--filter` may mean a subtest of this test, and no earlier process has run it.
    fn may_hold_selected(&self, test: &Test) -> bool {
        !self.pass.query.list
            && !self.progress.failed.contains(&test.id())
            && !self.pass.selector.subtests(std::slice::from_ref(test), &[], |_, _| true).is_empty()
    }

    fn pick(&self, offer: &Offer) -> Vec<bool> {
        let (selector, tests) = (&self.pass.selector, &offer.tests);
        let mut picks = if offer.together { selector.pick_together(tests) } else { selector.pick(tests) };
        for &at in offer.optional.iter().filter(|&&at| at < tests.len()) {
            picks[at] &= selector.singles_out(&tests[at]);
        }
        let named = tests.first().filter(|_| offer.nests).and_then(|test| selector.named_in(&test.ns));
        for name in named.iter().flatten().filter(|name| tests.iter().all(|test| test.var != **name)) {
            let holds = |test: &Test| is_within(name, &test.var);
            tests.iter().zip(&mut picks).for_each(|(test, pick)| *pick |= holds(test));
        }
        picks
    }
}

fn reply(picks: impl IntoIterator<Item = bool>) -> String {
    picks.into_iter().map(|pick| if pick { '1' } else { '0' }).collect()
}
