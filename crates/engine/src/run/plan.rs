//! From a selection and a driver's listings to work.

use super::pass::Pass;
use crate::adapter::{
    Certainty, Discovery, Driver, Fit, Listing, Namespace, Part, Role, Share, Subtest, Unit, Work,
};
use crate::adapter::{is_within, stands_for_namespace};
use crate::select;
use anyhow::Result;
use protocol::{Note, Problem, SuiteError, Test};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// What the driver is to run, if anything. The tests that are known by now are planned.
pub fn selected_work(pass: &Pass, driver: &dyn Driver) -> Result<Option<Work>> {
    let (query, discovery) = (pass.query, driver.discovery());
    let is_whole = pass.selector.wants_everything() && !query.list;
    let everything =
        Work { is_open: true, is_whole, is_plain: is_whole && pass.is_plain(), ..Work::default() };
    let is_shared_out = pass.context.jobs() > 1 && !pass.suite.description().is_parallel;
    match discovery {
        Discovery::None => return Ok(runs_unselectable(pass).then_some(everything)),
        Discovery::TestsOnDemand if query.dry_run || is_whole && !is_shared_out => {
            return Ok(Some(everything));
        }
        _ => {}
    }
    let found = driver.namespaces()?;
    let mut parts = wanted_namespaces(pass, &found);
    if discovery == Discovery::Probe {
        // The tool may know of more tests than are listed, so only a narrow selection can spare it.
        let is_narrow = !pass.selector.wants_everything() && query.shard.is_none();
        let is_spared = is_narrow && parts.is_empty() && found.iter().any(|one| one.role == Role::Tests);
        return Ok((!is_spared).then_some(Work { parts, ..everything }));
    }
    if discovery.lists_tests() && needs_tests(pass, &found) && !parts.is_empty() {
        let names: Vec<&str> = parts.iter().map(|part| part.ns.as_str()).collect();
        parts = selected_tests(pass, driver, driver.tests(&names)?);
        parts.retain(|_| !query.list);
    }
    Ok((!parts.is_empty()).then_some(Work { parts, is_open: false, ..everything }))
}

/// Splits work among the processes that will run it, which `threads` of may do at once.
pub fn share_out(pass: &Pass, driver: &dyn Driver, work: Work, threads: usize) -> Vec<Work> {
    let mut works = driver.split(work);
    let is_divisible = |work: &mut Work| work.parts.iter().filter(|part| !part.is_only_possible).count() > 1;
    let Some(mut work) = works.pop_if(|only| threads > 1 && is_divisible(only)) else { return works };
    if !works.is_empty() {
        works.push(work);
        return works;
    }
    let parts = work.parts.extract_if(.., |part| !part.is_only_possible).collect();
    let groups = select::distribute(parts, threads, &pass.query.timings, pass.suite, |part| &part.ns);
    work.share = Some(Share { count: groups.len(), is_of_whole: work.is_whole });
    works.extend(groups.into_iter().map(|parts| work.only(parts)));
    // The first process takes whatever else the tool finds.
    works[0].is_open = work.is_open;
    works[0].parts.extend(work.parts);
    pass.selector.reserve(works[1..].iter().flat_map(Work::namespaces));
    works
}

pub fn wanted_namespaces(pass: &Pass, found: &[Namespace]) -> Vec<Part> {
    let selector = &pass.selector;
    let has_sure_ones = found.iter().any(|one| one.role == Role::Tests);
    let part = |Namespace { name, places, role }: &Namespace| {
        let is_named = selector.names_namespace(name, places);
        let is_wanted = match role {
            Role::OnlyIfNamed if !is_named => false,
            Role::Possible => selector.may_want_namespace(name, places),
            _ => selector.wants_namespace(name, places),
        };
        let is_only_possible = *role == Role::Possible && has_sure_ones;
        is_wanted.then(|| Part { is_named, is_only_possible, ..Part::whole(name) })
    };
    let mut parts: Vec<Part> = found.iter().filter_map(part).collect();
    parts.sort_by_key(|part| selector.rank(&part.ns));
    parts
}

/// Whether the tests must be listed, and not only their namespaces.
fn needs_tests(pass: &Pass, found: &[Namespace]) -> bool {
    let description = pass.suite.description();
    // A file is only a part of a namespace that is a folder.
    let is_place = |path: &Path| found.iter().flat_map(|one| &one.places).any(|place| place == path);
    let names_a_file = pass.selector.paths().any(|path| description.is_in_language(path) && !is_place(path));
    description.unit == Unit::Test
        || pass.query.list
        || names_a_file
        || !pass.selector.wants_whole_namespaces()
}

fn selected_tests(pass: &Pass, driver: &dyn Driver, mut listings: Vec<Listing>) -> Vec<Part> {
    for listing in &mut listings {
        pass.suite.localise(&mut listing.ns);
        listing.tests.iter_mut().chain(&mut listing.related).for_each(|test| test.ns.clone_from(&listing.ns));
    }
    // `FILE:LINE` needs all the tests of a file together, whatever their namespaces.
    let all: Vec<Test> =
        listings.iter().flat_map(|listing| listing.tests.iter().chain(&listing.related)).cloned().collect();
    let mut picks = pass.selector.pick(&all).into_iter();
    let part = |mut listing: Listing| {
        let listed: Vec<(Test, bool)> = listing.tests.drain(..).zip(&mut picks).collect();
        listing.related.retain(|_| picks.next() == Some(true));
        let related: HashSet<&String> = listing.related.iter().map(|test| &test.var).collect();
        // A listing may have the subtests of a named test in its place.
        let mut parents = pass.selector.named_in(&listing.ns).unwrap_or_default();
        let vars: HashSet<&String> = listed.iter().map(|(test, _)| &test.var).collect();
        parents.retain(|var| !vars.contains(var));
        let (mut picked, mut others) = (Vec::new(), Vec::new());
        for (test, is_picked) in listed {
            let is_picked = is_picked || parents.iter().any(|var| is_within(&test.var, var));
            if is_picked || related.contains(&test.var) { &mut picked } else { &mut others }.push(test);
        }
        selected_part(pass, driver, listing, picked, others)
    };
    listings.into_iter().filter_map(part).collect()
}

fn selected_part(
    pass: &Pass,
    driver: &dyn Driver,
    listing: Listing,
    picked: Vec<Test>,
    others: Vec<Test>,
) -> Option<Part> {
    let (selector, description) = (&pass.selector, pass.suite.description());
    let Listing { ns, related, certainty, unavailable, .. } = listing;
    pass.ledger().reached.insert(ns.clone());
    let listed: HashMap<&str, &Test> = picked.iter().chain(&others).map(|test| (&*test.var, test)).collect();
    let mut unlisted = selector.named_in(&ns).unwrap_or_default();
    unlisted.retain(|var| !listed.contains_key(var.as_str()));
    for (test, reason) in unavailable.into_iter().filter(|(test, _)| !listed.contains_key(&*test.var)) {
        // It is not gone, so a retest must not pass over it.
        if unlisted.iter().any(|var| *var == test.var || is_within(var, &test.var)) {
            let (ns, var, file, line) = (Some(test.ns), Some(test.var), test.file, test.line);
            pass.emit(SuiteError { ns, var, file, line, ..SuiteError::new(Problem::NotFound, reason) });
        }
    }
    let is_all_selected = selector.is_whole(&ns);
    let runs_unplanned = match certainty {
        Certainty::Unreadable => true,
        Certainty::Approximate => {
            // Such as `--exclude` alone, which takes a test of any name.
            let takes_any = || selector.pick(&[Test { ns: ns.clone(), ..Test::default() }])[0];
            is_all_selected || !picked.is_empty() || !unlisted.is_empty() || listed.is_empty() && takes_any()
        }
        Certainty::Exact if unlisted.iter().any(|var| stands_for_namespace(var)) => true,
        // Left to itself, the tool also runs what a listing from source text has missed.
        Certainty::Exact => is_all_selected && description.unit != Unit::Test,
    };
    if pass.query.list || !runs_unplanned {
        pass.plan(None, picked.clone());
    }
    if runs_unplanned {
        return Some(Part::whole(ns));
    }
    let parents = if description.has_subtests { &others[..] } else { &[] };
    let mut subtests =
        selector.subtests(parents, &unlisted, |test, text| driver.may_have_subtest(test, text));
    for Test { var: name, .. } in related {
        let parent = parents.iter().find(|parent| is_within(&name, &parent.var));
        subtests.extend(parent.map(|parent| Subtest { parent: parent.var.clone(), name, fit: Fit::Whole }));
    }
    (!picked.is_empty() || !subtests.is_empty()).then(|| Part {
        tests: Some(picked),
        subtests,
        ..Part::whole(ns)
    })
}

/// Whether to run a suite whose tests have no known names, files or tags. The user is told which.
fn runs_unselectable(pass: &Pass) -> bool {
    let (query, suite) = (pass.query, pass.suite);
    let note = |what: &str| pass.emit(Note::new(format!("`{}` {what}", suite.config.command.join(" "))));
    if query.list || !pass.selector.may_want_unlisted() {
        note("was left out, as its tests cannot be listed");
        return false;
    }
    if !pass.selector.wants_everything() || query.timeout.is_some() {
        note("ran whole, as its tests cannot be selected or timed");
    }
    true
}
