//! Adds to a record what one run has seen.

use super::input::{Input, State};
use super::record::{Record, Set};
use crate::adapter::Used;
use protocol::{Outcome, TestEnd};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// What a pass that records has been told.
#[derive(Default)]
pub struct Observed {
    pub used: Vec<Used>,
    /// By namespace and var: whether every test of that name has passed at its first try.
    pub results: HashMap<String, HashMap<String, bool>>,
}

/// How far a run got with a suite.
#[derive(Default)]
pub struct Ran {
    pub observed: Observed,
    /// Each namespace that was to run, and whether all of its tests were selected and got a result.
    pub namespaces: HashMap<String, bool>,
    /// By namespace, the tests of the record that it no longer has.
    pub gone: HashMap<String, HashSet<String>>,
    /// The namespaces that did not load, or had another error.
    pub with_errors: HashSet<String>,
    /// Those of which nothing was left out, and whether that goes for the suite.
    pub whole: HashSet<String>,
    pub is_whole: bool,
    /// All namespaces were looked for, and none was left out by the user.
    pub has_found_all: bool,
}

impl Observed {
    pub fn add(&mut self, test: &TestEnd) {
        let tests = self.results.entry(test.ns.clone()).or_default();
        *tests.entry(test.var.clone()).or_insert(true) &= test.outcome == Outcome::Passed && !test.flaky;
    }
}

pub struct Writer<'a, 'b> {
    pub record: Record,
    root: &'a Path,
    before: &'a State<'b>,
    now: State<'b>,
    positions: HashMap<Input, u32>,
    /// The inputs that this run has used, with their positions unless they are transient.
    seen: HashMap<Input, Option<u32>>,
    /// The same for the functions at each line of each file. Most tests repeat most of them.
    lines: HashMap<PathBuf, HashMap<u32, Vec<u32>>>,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(record: Record, root: &'a Path, before: &'a State<'b>, now: State<'b>) -> Self {
        let positions = record.inputs.iter().map(|(input, _)| input.clone()).zip(0..).collect();
        Self { record, root, before, now, positions, seen: HashMap::new(), lines: HashMap::new() }
    }

    pub fn write(&mut self, ran: &Ran) {
        let mut sets: HashMap<(&str, Option<&str>), Set> = HashMap::new();
        let mut discovery = Set::from_iter(self.position(Input::Suite));
        for used in &ran.observed.used {
            let set = self.set_of(used);
            discovery.extend(self.positions_of(&used.searched, Input::Listing));
            match &used.ns {
                Some(ns) => sets.entry((ns, used.var.as_deref())).or_default().extend(set),
                None => self.record.shared.extend(set),
            }
        }
        let always = ran.observed.used.iter().filter(|used| used.always);
        let always: HashSet<_> = always.map(|used| (used.ns.as_ref(), used.var.as_ref())).collect();
        let observed: HashSet<&str> = sets.keys().map(|(ns, _)| *ns).collect();
        for (ns, &is_whole) in &ran.namespaces {
            let results = ran.observed.results.get(ns);
            let is_unseen = !observed.contains(ns.as_str());
            let everything = is_unseen.then(|| self.position(Input::Everything)).flatten();
            let namespace = self.record.namespaces.entry(ns.clone()).or_default();
            namespace.inputs.extend(sets.remove(&(ns, None)).into_iter().flatten().chain(everything));
            namespace.is_complete |= is_whole;
            ran.gone.get(ns).into_iter().flatten().for_each(|var| _ = namespace.tests.remove(var));
            for (var, &has_passed) in results.into_iter().flatten() {
                let is_current = has_passed && !always.contains(&(Some(ns), Some(var)));
                namespace.is_complete &= is_current;
                match is_current {
                    true => {
                        namespace.tests.insert(var.clone(), sets.remove(&(ns, Some(var))).unwrap_or_default())
                    }
                    false => namespace.tests.remove(var),
                };
            }
            if ran.with_errors.contains(ns) {
                *namespace = Default::default();
            }
        }
        if ran.has_found_all {
            // The others that had to run were not found, and so are gone.
            self.record.namespaces.retain(|ns, one| one.is_complete || ran.namespaces.contains_key(ns));
            self.record.discovery = Some(discovery);
        }
        // A test has been taken out for each of these that had changed.
        for at in self.record.outlined.clone() {
            let input = self.record.inputs[at as usize].0.clone();
            self.position(input);
        }
    }

    fn set_of(&mut self, used: &Used) -> Set {
        let mut set = self.positions_of(&used.files, Input::Contents);
        set.extend(self.positions_of(&used.checked, Input::Presence));
        set.extend(self.positions_of(&used.folders, Input::Listing));
        if used.data {
            set.extend(self.positions_of(&self.now.data_files(), Input::Contents));
        }
        for file in &used.loaded {
            set.extend(self.load(&self.absolute(file), used.ns.is_some()));
        }
        if used.all_but_bodies {
            set.extend(self.position(Input::Surroundings));
            for file in self.now.files_with_functions() {
                set.extend(self.load(&file, false));
            }
        }
        for (file, lines) in &used.functions {
            let mut known = self.lines.remove(file).unwrap_or_default();
            for &line in lines {
                set.extend(known.entry(line).or_insert_with(|| self.functions_at(file, line)).iter());
            }
            self.lines.insert(file.clone(), known);
        }
        let variables = used.variables.iter().cloned().map(Input::Variable);
        let wholes = [
            (used.environment, Input::Environment),
            (used.everything, Input::Everything),
            (used.all_but_sources, Input::AllButSources),
        ];
        let wholes = wholes.into_iter().filter_map(|(is_used, input)| is_used.then_some(input));
        set.extend(variables.chain(wholes).filter_map(|input| self.position(input)));
        set
    }

    fn load(&mut self, file: &Path, has_own_effects: bool) -> Option<u32> {
        if self.now.parts(file).has_functions() {
            let contents = self.position(Input::Contents(file.into()));
            self.record.outlined.extend(contents);
        }
        if has_own_effects && self.now.parts(file).effects.is_some() {
            let effects = self.position(Input::Effects(file.into()));
            self.record.shared.extend(effects);
        }
        self.position(Input::Outline(file.into()))
    }

    /// A function's name holds only while its file's outline does. A line in no function stands for the file.
    fn functions_at(&mut self, file: &Path, line: u32) -> Vec<u32> {
        let file = self.absolute(file);
        let function = |name: &String| Input::Function(file.clone(), name.clone());
        let mut inputs: Vec<Input> = self.now.parts(&file).at(line).map(function).collect();
        if inputs.is_empty() {
            inputs.push(Input::Contents(file.clone()));
        }
        let outline = self.load(&file, false);
        inputs.into_iter().filter_map(|input| self.position(input)).chain(outline).collect()
    }

    fn positions_of(&mut self, paths: &[PathBuf], input: fn(PathBuf) -> Input) -> Set {
        paths.iter().filter_map(|path| self.position(input(self.absolute(path)))).collect()
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        // Only the system knows where `..` leads after a link.
        self.root.join(path).components().collect()
    }

    /// Enters an input that was used with its digest as it now is.
    fn position(&mut self, input: Input) -> Option<u32> {
        if let Some(&known) = self.seen.get(&input) {
            return known;
        }
        let is_exact = |text: &str| !text.contains(char::REPLACEMENT_CHARACTER);
        let is_nameable = input.path().is_none_or(|path| path.to_str().is_some_and(is_exact));
        let position = match is_nameable {
            false => self.position(Input::Everything),
            true if !self.positions.contains_key(&input) && self.now.is_transient(&input) => None,
            true => {
                let (inputs, digest) =
                    (&mut self.record.inputs, self.now.settled_digest(&input, self.before));
                let at = *self.positions.entry(input.clone()).or_insert_with(|| {
                    inputs.push((input.clone(), digest));
                    inputs.len() as u32 - 1
                });
                inputs[at as usize].1 = digest;
                Some(at)
            }
        };
        self.seen.insert(input, position);
        position
    }
}
