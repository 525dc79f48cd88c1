//! A test task's settings, and what they mean for a selection.

use crate::catalog::{Catalog, Execution};
use crate::names::{OTHER_CLASSES, outermost};
use crate::source::{self, Class};
use crate::tags::has_tags;
use engine::Part;
use globset::GlobBuilder;
use protocol::Test;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    path: String,
    build_file: PathBuf,
    sources: Vec<PathBuf>,
    /// It runs classes that are generated, or that come from elsewhere.
    has_other_classes: bool,
    included_files: Vec<String>,
    excluded_files: Vec<String>,
    included_tags: Vec<String>,
    excluded_tags: Vec<String>,
    /// Those of the build and those of `--tests`. A test must match both.
    included_tests: [Vec<String>; 2],
    excluded_tests: Vec<String>,
}

impl Execution for Arc<Task> {
    const FILTERS: &str = "the filters of Gradle's test task";

    fn takes(&self, test: &Test) -> bool {
        let is_tagged = |expressions: &[String]| expressions.iter().any(|one| has_tags(one, &test.tags));
        let is_named = |patterns: &[String]| patterns.iter().any(|pattern| names(pattern, test));
        (self.included_tags.is_empty() || is_tagged(&self.included_tags))
            && !is_tagged(&self.excluded_tags)
            && self.included_tests.iter().all(|patterns| patterns.is_empty() || is_named(patterns))
            && !is_named(&self.excluded_tests)
    }
}

/// Whether a pattern of Gradle's test filter, such as `shop.*` or `CartTest.add*`, names the test.
fn names(pattern: &str, test: &Test) -> bool {
    let is_simple = pattern.starts_with(char::is_uppercase);
    let class = test.ns.rsplit_once('.').filter(|_| is_simple).map_or(&*test.ns, |(_, simple)| simple);
    let parts: Vec<String> = pattern.split('*').map(globset::escape).collect();
    let glob = GlobBuilder::new(&parts.join("*")).backslash_escape(false).build();
    let candidates = [class, outermost(class), &format!("{class}.{}", test.var)];
    glob.map(|glob| glob.compile_matcher())
        .is_ok_and(|glob| candidates.iter().any(|name| glob.is_match(name)))
}

/// Tells whether a class file, or a folder that holds it, matches one of these Ant patterns.
fn file_filter(patterns: &[String]) -> impl Fn(&Path) -> bool + use<> {
    let glob =
        |pattern: &String| GlobBuilder::new(pattern.trim_matches('/')).literal_separator(true).build().ok();
    let globs: Vec<_> = patterns.iter().filter_map(glob).map(|glob| glob.compile_matcher()).collect();
    move |file| file.ancestors().any(|path| globs.iter().any(|glob| glob.is_match(path)))
}

/// The classes that the tasks run.
pub fn catalog(tasks: &[Arc<Task>]) -> Catalog<Arc<Task>> {
    // A class may inherit tests from another project.
    let all = source::classes(&Vec::from_iter(tasks.iter().flat_map(|task| task.sources.clone())));
    let mut catalog = Catalog::default();
    for task in tasks {
        let [is_included, is_excluded] =
            [&task.included_files, &task.excluded_files].map(|all| file_filter(all));
        let runs = |class: &&Class| {
            let file = PathBuf::from(class.entry.replace('.', "/") + ".class");
            task.sources.iter().any(|folder| class.file.starts_with(folder))
                && (class.has_hidden_tests || !class.tests.is_empty())
                && (task.included_files.is_empty() || is_included(&file))
                && !is_excluded(&file)
        };
        let others = task.has_other_classes.then(|| Class::others(task.build_file.clone()));
        for class in all.iter().filter(runs).chain(&others) {
            catalog.add(class, task.build_file.parent().unwrap_or(&task.build_file), vec![task.clone()]);
        }
    }
    catalog
}

/// What the init script is to leave of one task.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection<'a> {
    /// Outermost classes: those to run, or with `excludes_classes` those not to.
    classes: BTreeSet<&'a str>,
    excludes_classes: bool,
    excluded_tests: Vec<String>,
}

/// By the path of each task that has something to run.
pub fn select<'a>(catalog: &'a Catalog<Arc<Task>>, parts: &[Part]) -> BTreeMap<&'a str, Selection<'a>> {
    let parts: HashMap<&str, &Part> = parts.iter().map(|part| (&*part.ns, part)).collect();
    let mut classes = BTreeMap::<&str, Vec<&Class>>::new();
    for one in catalog.values().flatten() {
        one.executions.iter().for_each(|task| classes.entry(&task.path).or_default().push(&one.class));
    }
    let selection = |classes: Vec<&'a Class>| {
        let all = classes.iter().map(|class| class.name.as_str());
        let wanted: BTreeSet<&str> =
            all.clone().filter(|name| parts.contains_key(name)).map(outermost).collect();
        let reached = classes.iter().copied().filter(|class| wanted.contains(outermost(&class.name)));
        let excluded_tests = exclusions(reached, &parts);
        let excludes_classes = wanted.contains(OTHER_CLASSES);
        let classes = all.map(outermost).filter(|name| wanted.contains(name) != excludes_classes).collect();
        (!wanted.is_empty()).then_some(Selection { classes, excludes_classes, excluded_tests })
    };
    classes.into_iter().filter_map(|(task, classes)| Some((task, selection(classes)?))).collect()
}

/// The patterns that leave out the methods of these classes that are not to run.
fn exclusions<'a>(classes: impl Iterator<Item = &'a Class>, parts: &HashMap<&str, &Part>) -> Vec<String> {
    let (mut left_out, mut kept) = (BTreeSet::new(), BTreeSet::new());
    for class in classes {
        let all = class.tests.iter().map(|test| &*test.var);
        let vars = parts.get(&*class.name).map_or(all.clone().collect(), |part| class.left_out(part));
        kept.extend(all.filter(|var| !vars.contains(var)).map(|var| (&*class.name, var)));
        // Gradle runs a nested class's method unless its name is also excluded from each class around it.
        let around = class.name.match_indices('$').map(|(at, _)| &class.name[..at]);
        left_out
            .extend(around.chain([&*class.name]).flat_map(|name| vars.iter().map(move |&var| (name, var))));
    }
    // A wildcard could leave out another test too. JUnit 4 calls a method's cases `name[0]`.
    let methods = left_out.difference(&kept).filter(|(_, var)| !var.contains('*'));
    methods.flat_map(|(class, var)| [format!("{class}.{var}"), format!("{class}.{var}[*")]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_names_a_class_or_a_method_by_its_full_or_simple_name() {
        let test = Test { ns: "shop.CartTest$Empty".into(), var: "adds [up]".into(), ..Test::default() };
        for pattern in
            ["shop.*", "*Cart*", "CartTest", "shop.CartTest$Empty", "*.adds [up]", "CartTest$Empty.a*"]
        {
            assert!(names(pattern, &test), "{pattern}");
        }
        for pattern in ["shop", "Cart", "cartTest", "*.adds", "shop.CartTest.*", "*.adds ?up?"] {
            assert!(!names(pattern, &test), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_of_files_may_name_a_folder() {
        let matches = |pattern: &&str| file_filter(&[pattern.to_string()])("shop/db/CartIT.class".as_ref());
        assert!(["**/*IT.class", "**/*IT*", "shop/**", "shop/db/", "**/db"].iter().all(matches));
        assert!(!["*IT.class", "**/*Test*", "db/**", "**/CartIT"].iter().any(matches));
    }
}
