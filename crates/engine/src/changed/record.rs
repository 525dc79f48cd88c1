//! What a suite's tests used when they passed, and which of them are out of date.

use super::input::{Input, State, UNKNOWN};
use protocol::Target;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Positions in [`Record::inputs`].
pub type Set = BTreeSet<u32>;

/// All of it is about one state of the project: what goes out of date is taken out.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// A hash of the suite's place, configuration and arguments.
    pub settings: u64,
    pub inputs: Vec<(Input, u64)>,
    /// What every test depends on.
    pub shared: Set,
    /// What decides which namespaces there are. `None` unless they are all here.
    pub discovery: Option<Set>,
    /// The whole contents of the files whose functions are told apart.
    pub outlined: Set,
    pub namespaces: BTreeMap<String, Namespace>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Namespace {
    pub inputs: Set,
    /// Those that have passed.
    pub tests: BTreeMap<String, Set>,
    /// It has no other tests.
    pub is_complete: bool,
}

/// Why a namespace runs. The likeliest to fail sort first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    pub cause: Cause,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Failed,
    /// Something that it used itself has changed.
    Own,
    /// It has entered functions of a file that has changed for all.
    Near,
    Shared,
    Unfinished,
}

/// What was taken out of a record, and why.
#[derive(Default)]
pub struct Outdated {
    pub namespaces: HashMap<String, Reason>,
    /// Why all of it was.
    pub suite: Option<String>,
}

impl Outdated {
    fn note(&mut self, ns: &str, cause: Cause, text: impl FnOnce() -> String) {
        if self.namespaces.get(ns).is_none_or(|known| cause < known.cause) {
            self.namespaces.insert(ns.into(), Reason { cause, text: text() });
        }
    }
}

impl Record {
    /// One that is damaged, or from another release, holds nothing.
    pub fn parse(text: &str) -> Option<Self> {
        let mut record: Self = serde_json::from_str(text).ok()?;
        let count = record.inputs.len() as u32;
        let is_sound = record.sets().all(|set| set.last().is_none_or(|&last| last < count));
        is_sound.then_some(record)
    }

    /// Leaves out the inputs that nothing refers to.
    pub fn into_text(mut self) -> String {
        let (old, mut inputs, mut moved) = (std::mem::take(&mut self.inputs), Vec::new(), HashMap::new());
        for set in self.sets() {
            let keep = |&at: &u32| {
                *moved.entry(at).or_insert_with(|| {
                    inputs.push(old[at as usize].clone());
                    inputs.len() as u32 - 1
                })
            };
            *set = set.iter().map(keep).collect();
        }
        serde_json::to_string(&Self { inputs, ..self }).unwrap_or_default()
    }

    /// Takes out whatever no longer holds.
    pub fn prune<'a>(&mut self, now: &mut State, outstanding: impl Iterator<Item = &'a Target>) -> Outdated {
        let is_stale = |(input, digest): &(Input, u64)| *digest == UNKNOWN || now.digest(input) != *digest;
        let stale: Vec<bool> = self.inputs.iter().map(is_stale).collect();
        let inputs = self.inputs.clone();
        let changed = |set: &Set| {
            set.iter().filter(|&&at| stale[at as usize]).map(|&at| &inputs[at as usize].0).collect::<Vec<_>>()
        };
        let mut outdated = Outdated::default();
        let shared = changed(&self.shared);
        outdated.suite = shared.iter().min().map(|input| now.describe(input));
        outstanding.for_each(|target| self.forget(target, &mut outdated));

        let mut unloaded = changed(&self.outlined);
        for (ns, namespace) in &mut self.namespaces {
            let mut is_current = |set: &Set| {
                let own = changed(set);
                unloaded.retain(|file| own.iter().all(|input| input.path() != file.path()));
                own.iter()
                    .min()
                    .inspect(|input| outdated.note(ns, Cause::Own, || now.describe(input)))
                    .is_none()
            };
            let count = namespace.tests.len();
            let is_near =
                shared.iter().any(|input| namespace.sets().any(|set| has_file(&inputs, set, input)));
            namespace.tests.retain(|_, set| is_current(set));
            namespace.is_complete &= namespace.tests.len() == count;
            if !is_current(&namespace.inputs) {
                *namespace = Namespace::default();
            }
            if let Some(text) = &outdated.suite.clone() {
                outdated.note(ns, if is_near { Cause::Near } else { Cause::Shared }, || text.clone());
            }
        }
        if outdated.suite.is_some() {
            *self = Self::default();
            return outdated;
        }
        for file in unloaded {
            if let Some(ns) = self.forget_a_loader_of(file) {
                outdated.note(&ns, Cause::Near, || format!("{}, and must still load", now.describe(file)));
            }
        }
        for (ns, _) in self.namespaces.iter().filter(|(_, namespace)| !namespace.is_complete) {
            outdated.note(ns, Cause::Unfinished, || "not all of its tests have passed".into());
        }
        self.discovery.take_if(|set| !changed(set).is_empty());
        outdated
    }

    fn forget(&mut self, target: &Target, outdated: &mut Outdated) {
        const TEXT: &str = "it has failed, or was kept from running";
        let Some(ns) = &target.ns else { return outdated.suite = Some(TEXT.into()) };
        outdated.note(ns, Cause::Failed, || TEXT.into());
        if let Some(namespace) = self.namespaces.get_mut(ns) {
            namespace.tests.retain(|var, _| target.var.as_ref().is_some_and(|failed| failed != var));
            namespace.is_complete = false;
        }
    }

    /// An edit of a function that no test enters may still break its file, so one test that loads it runs.
    fn forget_a_loader_of(&mut self, file: &Input) -> Option<String> {
        let outline = self
            .inputs
            .iter()
            .position(|(input, _)| Some(input) == file.path().cloned().map(Input::Outline).as_ref());
        let loads = |set: &Set| outline.is_some_and(|at| set.contains(&(at as u32)));
        let namespaces = self.namespaces.iter().filter(|(_, namespace)| !namespace.tests.is_empty());
        let mut loaders: Vec<(String, String)> = Vec::new();
        for (ns, namespace) in namespaces.clone() {
            let tests = namespace.tests.iter().filter(|(_, set)| loads(set) || loads(&namespace.inputs));
            loaders.extend(tests.map(|(var, _)| (ns.clone(), var.clone())).take(1));
        }
        // What is loaded for all of them is loaded for any.
        let any = namespaces.flat_map(|(ns, all)| all.tests.keys().map(move |var| (ns.clone(), var.clone())));
        let (ns, var) = loaders.into_iter().chain(any.filter(|_| loads(&self.shared))).next()?;
        let namespace = self.namespaces.get_mut(&ns)?;
        namespace.tests.remove(&var);
        namespace.is_complete = false;
        Some(ns)
    }

    fn sets(&mut self) -> impl Iterator<Item = &mut Set> {
        let own =
            self.namespaces.values_mut().flat_map(|one| one.tests.values_mut().chain([&mut one.inputs]));
        own.chain([&mut self.shared, &mut self.outlined]).chain(&mut self.discovery)
    }
}

impl Namespace {
    fn sets(&self) -> impl Iterator<Item = &Set> {
        self.tests.values().chain([&self.inputs])
    }
}

/// Whether the set has an input of the same file.
fn has_file(inputs: &[(Input, u64)], set: &Set, of: &Input) -> bool {
    let is_same =
        |path: &std::path::PathBuf| of.path().is_some_and(|own| own.as_os_str() == path.as_os_str());
    set.iter().any(|&at| inputs[at as usize].0.path().is_some_and(is_same))
}
