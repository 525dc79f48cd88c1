//! The tests under way in one package's binary.
//!
//! Go reports parents and subtests alike, and only leaves have results. So the engine is told when a
//! parent's own code is running, and when it is over.

use engine::Message;
use std::collections::HashMap;

pub struct Progress {
    ns: String,
    open: HashMap<String, Open>,
    /// Parents whose code went on when a subtest paused. Go does not say when such code ends.
    resumed: Vec<String>,
    /// A panic fails a parent too, so one is known to be finished only once its binary goes on.
    failed_parents: Vec<String>,
}

#[derive(Default)]
pub struct Open {
    is_parent: bool,
    /// It is a parent, and waits for no subtest.
    is_running: bool,
    open_subtests: u32,
    pub has_failed_subtest: bool,
    /// It has printed something since its last subtest started, as `t.Fatal` does.
    pub has_last_word: bool,
}

impl Progress {
    pub fn new(ns: &str) -> Self {
        Self { ns: ns.into(), open: HashMap::new(), resumed: Vec::new(), failed_parents: Vec::new() }
    }

    pub fn start(&mut self, test: &str, out: &mut Vec<Message>) {
        self.finish_failed_parents(out);
        self.open.insert(test.into(), Open::default());
        if let Some((name, parent)) = self.parent(test) {
            (parent.is_parent, parent.has_last_word) = (true, false);
            parent.open_subtests += 1;
            self.set_running(name, false, out);
        }
    }

    /// The test has called `t.Parallel`.
    pub fn pause(&mut self, test: &str, out: &mut Vec<Message>) {
        if let Some((name, _)) = self.parent(test) {
            self.set_running(name, true, out);
            if self.resumed.last().is_none_or(|last| last != name) {
                self.resumed.push(name.into());
            }
        }
    }

    /// A paused test has got its turn, so some parent has made room for it.
    pub fn resume(&mut self, out: &mut Vec<Message>) {
        for name in std::mem::take(&mut self.resumed) {
            self.set_running(&name, false, out);
        }
    }

    pub fn note_output(&mut self, test: &str, text: &str) {
        self.open.get_mut(test).into_iter().for_each(|open| open.has_last_word = true);
        if text.contains("FailNow on a parent test") {
            self.parent(test).into_iter().for_each(|(_, parent)| parent.has_last_word = true);
        }
    }

    pub fn end(&mut self, test: &str, has_failed: bool, out: &mut Vec<Message>) -> Open {
        let open = self.open.remove(test).unwrap_or_default();
        if has_failed {
            // The decoder may hold its result back.
            out.push(self.timing(test, false));
            self.failed_parents.extend(open.is_parent.then(|| test.into()));
        } else if open.is_parent {
            out.push(Message::Finished { ns: self.ns.clone(), var: test.into() });
        }
        if let Some((name, parent)) = self.parent(test) {
            parent.has_failed_subtest |= has_failed;
            parent.open_subtests = parent.open_subtests.saturating_sub(1);
            if parent.open_subtests == 0 {
                self.set_running(name, true, out);
            }
        }
        open
    }

    pub fn finish_failed_parents(&mut self, out: &mut Vec<Message>) {
        out.extend(self.failed_parents.drain(..).map(|var| Message::Finished { ns: self.ns.clone(), var }));
    }

    pub fn running_parents(&self) -> impl Iterator<Item = &str> {
        self.open.iter().filter(|(_, open)| open.is_running).map(|(name, _)| name.as_str())
    }

    /// The binary has ended, so none of its tests is running.
    pub fn close(&self, out: &mut Vec<Message>) {
        out.extend(self.open.keys().map(|name| self.timing(name, false)));
    }

    pub fn timing(&self, test: &str, is_running: bool) -> Message {
        Message::running(&self.ns, test, is_running)
    }

    fn set_running(&mut self, parent: &str, is_running: bool, out: &mut Vec<Message>) {
        if let Some(open) = self.open.get_mut(parent) {
            open.is_running = is_running;
            out.push(self.timing(parent, is_running));
        }
    }

    /// A subtest's own name may hold slashes.
    fn parent<'a>(&mut self, test: &'a str) -> Option<(&'a str, &mut Open)> {
        let name =
            test.rmatch_indices('/').map(|(at, _)| &test[..at]).find(|it| self.open.contains_key(*it))?;
        Some((name, self.open.get_mut(name)?))
    }
}
