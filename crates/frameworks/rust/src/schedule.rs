//! Which tests are running. The harness does not say, but it starts them in the order in which it
//! lists them, each as soon as one of its threads is free.

use std::collections::VecDeque;

pub struct Schedule {
    waiting: VecDeque<String>,
    pub running: Vec<String>,
    threads: usize,
    /// How many more tests the last `running 3 tests` covers. rustdoc prints several such lines.
    pub announced: usize,
}

impl Schedule {
    pub fn new(tests: Vec<String>, threads: usize) -> Self {
        Self { waiting: tests.into(), running: Vec::new(), threads, announced: 0 }
    }

    /// The next test that has started by now.
    pub fn start(&mut self) -> Option<String> {
        let test = self.waiting.pop_front_if(|_| self.announced > 0 && self.running.len() < self.threads)?;
        self.announced -= 1;
        Some(self.running.push_mut(test).clone())
    }

    /// The running test, if there is just one.
    pub fn only(&self) -> Option<&str> {
        self.running.first().filter(|_| self.running.len() == 1).map(String::as_str)
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }
}
