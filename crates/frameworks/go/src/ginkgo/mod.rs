//! Ginkgo, whose specs take the place of the Go test that runs them: `TestShop/Cart > adds up`.

mod follower;
mod probe;

use crate::driver::GoTest;
use anyhow::Result;
use engine::tokens::Tokens;
use engine::{Certainty, Discovery, Driver, Launch, Listing, Namespace, Output, Part, Work, text_of};
use follower::Follower;
use probe::{Hosts, Spec};
use protocol::Test;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex};

/// Names the file with Ginkgo's flags for each package.
const FLAGS: &str = "VERDIKT_GINKGO";

static TOKENS: LazyLock<Tokens> = LazyLock::new(|| Tokens::new(r"`[^`]*`|[()]"));

struct Ginkgo<'a> {
    go: GoTest<'a>,
    hosts: Hosts,
    /// By package, what dry runs have found: the test that runs the specs, and those.
    found: Mutex<HashMap<String, (String, Vec<Spec>)>>,
}

/// The driver itself, unless the module uses Ginkgo.
pub fn around<'a>(mut go: GoTest<'a>) -> Result<Box<dyn Driver + 'a>> {
    let hosts = probe::hosts(&go.tool);
    if hosts.is_empty() {
        return Ok(Box::new(go));
    }
    go.tool.overlay = Some(probe::overlay(&go.tool, &hosts)?);
    Ok(Box::new(Ginkgo { go, hosts, found: Mutex::default() }))
}

impl Driver for Ginkgo<'_> {
    fn discovery(&self) -> Discovery {
        self.go.discovery()
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        self.go.namespaces()
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        self.dry_run(namespaces)?;
        let (mut listings, found) = (self.go.tests(namespaces)?, self.found.lock().unwrap());
        for listing in &mut listings {
            if let Some((host, specs)) = found.get(&listing.ns) {
                put_specs(listing, host, specs);
            } else if listing.tests.iter().any(|test| self.is_host(&test.ns, &test.var)) {
                // It does not build, or its test fails before the specs. A run will say which.
                listing.certainty = Certainty::Unreadable;
            }
        }
        Ok(listings)
    }

    fn may_have_subtest(&self, test: &Test, text: &str) -> bool {
        !self.is_spec(&test.ns, &test.var) && self.go.may_have_subtest(test, text)
    }

    /// `-skip` cannot leave out the specs that are done, so those that are left are named.
    fn split(&self, mut work: Work) -> Vec<Work> {
        for part in work.parts.iter_mut().filter(|part| self.hosts.contains_key(&part.ns)) {
            let ns = part.ns.clone();
            if part.tests.is_none() && !part.done.is_empty() {
                part.tests = self.tests(&[&ns]).ok().and_then(|mut all| Some(left(all.pop()?.tests, part)));
            }
            let is_host_over = part.done.iter().any(|var| self.is_host(&ns, var));
            let is_left = |test: &Test| !is_host_over || !self.is_spec(&ns, &test.var);
            part.tests.iter_mut().for_each(|tests| tests.retain(is_left));
            part.done.retain(|var| !self.is_spec(&ns, var));
        }
        self.go.split(work)
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (job, mut for_go, mut flags) = (self.go.tool.job, work.clone(), json!({}));
        for ns in self.hosts.keys() {
            job.seed.inspect(|&seed| flags[ns]["seed"] = json!((seed as i64).to_string()));
            if job.fail_fast {
                flags[ns]["fail-fast"] = json!("true");
            }
        }
        for part in &mut for_go.parts {
            let Some(tests) = &mut part.tests else { continue };
            if let Some(focus) = self.focus(&part.ns, tests, work.is_restart) {
                flags[&part.ns]["focus"] = json!(focus);
            }
            for test in tests.iter_mut().filter(|test| self.is_spec(&part.ns, &test.var)) {
                test.var.truncate(test.var.find('/').unwrap_or_default());
            }
        }
        let Some(mut launch) = self.go.launch(&for_go)? else { return Ok(None) };
        launch.command.env(FLAGS, probe::install_json(&flags)?);
        if let Output::Lines(events) = launch.output {
            let list = Box::new(|ns: &str| self.specs(ns));
            let follower = Follower::new(events, list, &self.hosts, work, job.timeout.is_some());
            launch.output = Output::Lines(Box::new(follower));
        }
        Ok(Some(launch))
    }
}

impl Ginkgo<'_> {
    fn is_host(&self, ns: &str, var: &str) -> bool {
        self.hosts.get(ns).is_some_and(|hosts| hosts.iter().any(|host| host.name() == var))
    }

    fn is_spec(&self, ns: &str, var: &str) -> bool {
        var.split_once('/').is_some_and(|(parent, _)| self.is_host(ns, parent))
    }

    /// Specs are made at run time, so only Ginkgo can list them.
    fn dry_run(&self, namespaces: &[&str]) -> Result<()> {
        let (tool, mut found) = (&self.go.tool, self.found.lock().unwrap());
        let is_new = |ns: &&String| namespaces.contains(&ns.as_str()) && !found.contains_key(*ns);
        let packages = Vec::from_iter(self.hosts.keys().filter(is_new).cloned());
        if packages.is_empty() {
            return Ok(());
        }
        let hosts = packages.iter().flat_map(|ns| &self.hosts[ns]).map(|host| format!("^{}$", host.name()));
        let flags = Value::from_iter(packages.iter().map(|ns| (ns, json!({"dry-run": "true"}))));
        let mut command = tool.test(packages.clone(), &Vec::from_iter(hosts), &[])?;
        command.env(FLAGS, probe::install_json(&flags)?);
        found.extend(probe::found_in(&tool.job.ask(command)?.stdout, &self.hosts));
        Ok(())
    }

    /// None if they cannot be listed, as when the run has been stopped.
    fn specs(&self, ns: &str) -> Vec<Spec> {
        _ = self.dry_run(&[ns]);
        self.found.lock().unwrap().get(ns).map(|(_, specs)| specs.clone()).unwrap_or_default()
    }

    /// The pattern that runs these of a package's specs, after those before them in an `Ordered` container.
    fn focus(&self, ns: &str, tests: &[Test], is_restart: bool) -> Option<String> {
        let found = self.found.lock().unwrap();
        let (host, specs) = found.get(ns)?;
        let wanted: HashSet<&String> = tests.iter().map(|test| &test.var).collect();
        // The first matches nothing, as an empty pattern would match all.
        let (mut patterns, mut begun) = (vec![r"\z.".to_owned()], HashSet::new());
        // One that the user's own filter skips stays skipped.
        for spec in specs.iter().rev().filter(|spec| spec.state != "skipped") {
            let container = (spec.is_ordered && !is_restart).then_some((&spec.file, spec.blocks.first()));
            if wanted.contains(&spec.var(host)) || container.is_some_and(|it| begun.contains(&it)) {
                let texts = Vec::from_iter(spec.texts.iter().map(String::as_str).filter(|it| !it.is_empty()));
                patterns.push(format!("^{}$", regex::escape(&format!("{} {}", spec.suite, texts.join(" ")))));
                begun.extend(container);
            }
        }
        Some(patterns.join("|"))
    }
}

/// Of several specs with one name, nobody knows which is done.
fn left(all: Vec<Test>, part: &Part) -> Vec<Test> {
    let (mut seen, mut done) = (HashSet::new(), HashSet::<&String>::from_iter(&part.done));
    all.iter().filter(|test| !seen.insert(&test.var)).for_each(|twin| _ = done.remove(&twin.var));
    all.iter().filter(|test| !done.contains(&test.var)).cloned().collect()
}

/// Replaces the host with its specs. Whatever code selected it then selects all of them.
fn put_specs(listing: &mut Listing, host: &str, specs: &[Spec]) {
    let Some(own) = listing.tests.extract_if(.., |test| test.var == host).next() else { return };
    let places = Vec::from_iter(listing.related.extract_if(.., |test| test.var == host).chain([own.clone()]));
    let (mut ends, mut specs) = (HashMap::new(), Vec::from_iter(specs));
    specs.sort_by_key(|spec| (&spec.file, spec.line));
    for spec in specs {
        let ends =
            ends.entry(&spec.file).or_insert_with(|| TOKENS.ends(&text_of(spec.file.as_ref()), "(", ")"));
        let (var, tags) = (spec.var(host), [&own.tags[..], &spec.labels].concat());
        let related =
            places.iter().map(|place| Test { var: var.clone(), tags: tags.clone(), ..place.clone() });
        listing.related.extend(related);
        let (file, line, end_line) =
            (Some(spec.file.clone()), Some(spec.line), ends.get(&spec.line).copied());
        listing.tests.push(Test {
            var,
            tags,
            file,
            line,
            end_line,
            blocks: spec.blocks.clone(),
            ..own.clone()
        });
    }
}
