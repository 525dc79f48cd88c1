//! Which tests are running. The harness does not say, but it starts them in the order in which it
//! lists them, each as soon as one of its threads is free.

use std::collections::VecDeque;
use std::time::Instant;

pub struct Clock {
    waiting: VecDeque<String>,
    running: Vec<(String, Instant)>,
    threads: usize,
    /// How many more the harness has announced. rustdoc announces its tests in several groups.
    announced: usize,
    timeout: Option<f64>,
}

impl Clock {
    pub fn new(tests: Vec<String>, threads: usize, timeout: Option<f64>) -> Self {
        Self { waiting: tests.into(), running: Vec::new(), threads, announced: 0, timeout }
    }

    pub fn announce(&mut self, tests: usize) {
        self.announced = tests;
    }

    pub fn end(&mut self, test: &str) {
        self.running.retain(|(name, _)| name != test);
    }

    /// The next test that has started by now.
    pub fn start(&mut self) -> Option<String> {
        let test = self.waiting.pop_front_if(|_| self.announced > 0 && self.running.len() < self.threads)?;
        self.announced -= 1;
        self.running.push((test.clone(), Instant::now()));
        Some(test)
    }

    /// The test whose result a harness with one thread is about to print.
    pub fn only(&self) -> Option<&str> {
        self.running.first().filter(|_| self.running.len() == 1).map(|(name, _)| name.as_str())
    }

    /// At the end of the process: the tests that were running, and whether one of them is known to
    /// have caused that.
    pub fn stop(self) -> (Vec<String>, bool) {
        let is_overdue = |(_, since): &(String, Instant)| {
            self.timeout.is_some_and(|most| since.elapsed().as_secs_f64() >= most)
        };
        let has_culprit = self.only().is_some() || self.running.iter().any(is_overdue);
        (self.running.into_iter().map(|(name, _)| name).collect(), has_culprit)
    }
}
