//! Divides the time of one process among its phases, for `--explain`.

use crate::adapter::{Message, Phase};
use protocol::{Body, Explanation, Outcome, TestEnd};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub struct Stopwatch {
    started: Instant,
    phase: Phase,
    since: Instant,
    spent: BTreeMap<Phase, Duration>,
}

impl Stopwatch {
    pub fn start() -> Self {
        let now = Instant::now();
        Self { started: now, phase: Phase::Start, since: now, spent: BTreeMap::new() }
    }

    /// Infers the phase from a message. Where a tool loads one file while it tests another, the
    /// time counts as that of tests.
    pub fn follow(&mut self, message: &Message, is_test_running: bool) {
        match message {
            Message::Spent { phase, ms } => self.reassign(*phase, *ms),
            Message::Event(Body::TestStart(_)) | Message::Loading { timed: true, .. } => {
                self.enter(Phase::Tests)
            }
            Message::Event(Body::TestEnd(end)) if self.phase != Phase::Tests => self.count_unannounced(end),
            Message::Done { .. } | Message::Exiting { ns: None } => self.enter(Phase::Exit),
            _ if is_test_running => {}
            Message::Loading { .. } | Message::Event(Body::NsStart(_)) => self.enter(Phase::ProjectCode),
            Message::Event(Body::NsEnd(_)) | Message::Namespaces { .. }
                if self.phase != Phase::ProjectCode =>
            {
                self.enter(Phase::Start)
            }
            _ => {}
        }
    }

    /// A line for each phase, and one for their sum. Without any sign of a phase there is only the sum.
    pub fn finish(mut self) -> Vec<Explanation> {
        if self.phase == Phase::Start && self.spent.contains_key(&Phase::Tests) {
            self.phase = Phase::Exit;
        }
        self.enter(self.phase);
        let is_divided = self.spent.len() > 1;
        let phases = self.spent.iter().filter(|_| is_divided).map(|(phase, time)| (phase.name(), *time));
        let all = phases.chain([("in all", self.since - self.started)]);
        all.map(|(name, time)| Explanation::new("time", name).timed(time)).collect()
    }

    /// Some tools tell of a test only when it is over.
    fn count_unannounced(&mut self, end: &TestEnd) {
        match end.ms {
            Some(ms) => self.reassign(Phase::Tests, ms),
            None if end.outcome == Outcome::Skipped => {}
            // It has been running since its namespace began.
            None if self.phase == Phase::ProjectCode => self.phase = Phase::Tests,
            None => self.enter(Phase::Tests),
        }
    }

    fn enter(&mut self, phase: Phase) {
        let now = Instant::now();
        *self.spent.entry(self.phase).or_default() += now - self.since;
        (self.phase, self.since) = (phase, now);
    }

    /// Moves time from the current phase to another.
    fn reassign(&mut self, phase: Phase, ms: f64) {
        self.enter(self.phase);
        let current = self.spent.entry(self.phase).or_default();
        let moved = Duration::try_from_secs_f64(ms / 1000.0).unwrap_or_default().min(*current);
        *current -= moved;
        *self.spent.entry(phase).or_default() += moved;
    }
}
