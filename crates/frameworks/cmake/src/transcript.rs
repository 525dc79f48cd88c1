//! Following `ctest --verbose`, which puts a test's number before each line that it prints.

use crate::listing::Entry;
use crate::progress::Progress;
use engine::{Decoder, Message};
use protocol::{Body, Test};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

pub struct Transcript<'a> {
    /// By name, the entries that have no number yet. Tests in different folders may share a name.
    waiting: HashMap<&'a str, Vec<Progress<'a>>>,
    /// The names of tests that have started, by number.
    names: HashMap<u32, String>,
    numbered: BTreeMap<u32, Progress<'a>>,
    /// Under `--fail-fast`, results after the first failure would depend on how soon the process is ended.
    fail_fast: bool,
    is_over: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(wanted: Vec<(&'a Entry, Vec<&'a Test>)>, fail_fast: bool, repeats: bool) -> Self {
        let mut waiting = HashMap::<&str, Vec<Progress>>::new();
        for (entry, tests) in wanted {
            waiting.entry(&entry.declared.name).or_default().push(Progress::new(entry, tests, repeats));
        }
        Self { waiting, names: HashMap::new(), numbered: BTreeMap::new(), fail_fast, is_over: false }
    }

    /// The entry with this number. Among those of one name, its `command` tells which that is.
    fn identify(&mut self, number: u32, command: &str) -> Option<&mut Progress<'a>> {
        if !self.numbered.contains_key(&number) {
            let alike =
                self.waiting.get_mut(self.names.get(&number)?.as_str()).filter(|all| !all.is_empty())?;
            let is_run = |one: &Progress| {
                let program = one.entry.declared.command.first();
                program.is_some_and(|program| command.replace('\\', "").starts_with(program.as_str()))
            };
            self.numbered.insert(number, alike.remove(alike.iter().position(is_run).unwrap_or(0)));
        }
        self.numbered.get_mut(&number)
    }

    fn read<'l>(&mut self, line: &'l str, out: &mut Vec<Message>) -> Option<Cow<'l, str>> {
        if let Some((number, text)) = numbered(line) {
            if let Some(command) = text.strip_prefix("Test command: ") {
                self.identify(number, command);
            }
            return self.numbered.get_mut(&number)?.line(text, out).then_some(text.into());
        }
        if let Some((number, name)) =
            line.trim_start().strip_prefix("Start ").and_then(|rest| numbered(rest.trim_start()))
        {
            self.names.insert(number, name.into());
            return None;
        }
        if let Some(result) = formats::ctest_result(line) {
            self.names.entry(result.number).or_insert_with(|| result.name.into());
            match self.identify(result.number, "") {
                Some(progress) => progress.end(&result, out),
                None => {
                    out.push(Message::error(format!("CTest ran {}, which it had not listed", result.name)))
                }
            }
        }
        Some(line.into())
    }
}

impl Decoder for Transcript<'_> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        if self.is_over {
            return Some(line.into());
        }
        let known = out.len();
        let shown = self.read(line, out);
        let is_failure =
            |one: &Message| matches!(one, Message::Event(Body::TestEnd(end)) if end.outcome.is_failure());
        self.is_over = self.fail_fast && out[known..].iter().any(is_failure);
        // CTest may end by itself before it is stopped, with tests that were not followed to their end.
        out.extend(self.is_over.then_some(Message::Done { resume: false, stopped: true }));
        shown
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        self.numbered.values_mut().for_each(|progress| progress.release(out));
    }
}

/// `12: text`
fn numbered(line: &str) -> Option<(u32, &str)> {
    let (number, text) = line.split_once(':')?;
    Some((number.parse().ok()?, text.strip_prefix(' ').unwrap_or(text)))
}
