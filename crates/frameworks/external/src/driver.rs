//! One run of a suite through an adapter's `list` and `launch`.

use crate::calls::{self, LaunchReply, ListReply, Request, SuiteSettings};
use crate::program::Program;
use anyhow::{Result, ensure};
use engine::{
    Certainty, Discovery, Driver, Job, Launch, Listing, Listings, Namespace, Output, Part, Reports, Work,
};
use formats::Decoder;
use host::project;
use indexmap::IndexSet;
use protocol::{Body, SuiteError, Test, TestEnd, TestStart};
use std::path::PathBuf;

pub struct ExternalDriver<'a> {
    job: &'a Job<'a>,
    program: &'a Program,
    settings: SuiteSettings,
    discovery: Discovery,
    listings: Listings,
}

impl<'a> ExternalDriver<'a> {
    pub fn open(job: &'a Job<'a>, program: &'a Program) -> Result<Self> {
        let (root, config) = (&job.suite.root, &job.suite.config);
        let settings = SuiteSettings {
            root: root.clone(),
            command: config.command.clone(),
            args: job.args().cloned().collect(),
            env: config.env.clone(),
        };
        let request = Request::List { suite: &settings, files: test_files(job)? };
        let ListReply { tests, namespaces } = program.call(&request)?;
        let discovery = match (&tests, &namespaces) {
            (Some(_), _) => Discovery::Tests,
            (None, Some(_)) => Discovery::Namespaces,
            (None, None) => return Err(program.error("answered `list` without `tests` or `namespaces`")),
        };
        let mut listings = Listings::default();
        let local = |ns: &str| match program.description.file_namespaces {
            true => project::relative(&root.join(ns), root),
            false => ns.into(),
        };
        for test in tests.into_iter().flatten() {
            ensure!(
                !test.ns.is_empty() && !test.var.is_empty(),
                program.error("listed a test without `ns` or `var`")
            );
            listings.entry(&local(&test.ns)).tests.push(test);
        }
        for ns in namespaces.iter().flatten() {
            let listing = listings.entry(&local(ns));
            if listing.tests.is_empty() {
                listing.certainty = Certainty::Unreadable;
            }
        }
        Ok(Self { job, program, settings, discovery, listings })
    }

    /// Whether each test needs a process of its own, because `--timeout` could not otherwise see it start.
    fn runs_tests_alone(&self) -> bool {
        self.job.timeout.is_some() && !self.program.description.reports_starts
    }

    fn part<'p>(&self, part: &'p Part) -> calls::Part<'p> {
        let listed = self.listings.get(&part.ns).map_or(0, |listing| listing.tests.len());
        calls::Part { ns: &part.ns, tests: part.tests.as_deref().filter(|tests| tests.len() < listed) }
    }

    fn decoder(&self, reply: &LaunchReply, work: &Work) -> Result<Box<dyn Decoder>> {
        let format = reply.format.as_deref().unwrap_or("auto");
        let mut decoder = formats::live_decoder(format)?;
        if !reply.reports.is_empty() {
            decoder = Box::new(Reports::watch(&self.job.suite.root, &reply.reports, format)?);
        }
        Ok(match &work.parts[..] {
            [only] => Box::new(InNamespace { ns: only.ns.clone(), decoder }),
            _ => decoder,
        })
    }
}

impl Driver for ExternalDriver<'_> {
    fn discovery(&self) -> Discovery {
        self.discovery
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.listings.namespaces())
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        Ok(self.listings.of(namespaces))
    }

    fn split(&self, work: Work) -> Vec<Work> {
        if self.program.description.batches && !self.runs_tests_alone() {
            return vec![work];
        }
        let pieces = |part: &Part| match &part.tests {
            Some(tests) if self.runs_tests_alone() => {
                let alone = |test: &Test| Part { tests: Some(vec![test.clone()]), ..Part::whole(&part.ns) };
                tests.iter().map(alone).collect()
            }
            _ => vec![part.clone()],
        };
        work.parts.iter().flat_map(pieces).map(|part| work.only(vec![part])).collect()
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let parts = work.parts.iter().map(|part| self.part(part)).collect();
        let request = Request::Launch { suite: &self.settings, parts, seed: self.job.seed };
        let reply: LaunchReply = self.program.call(&request)?;
        let Some((name, args)) = reply.command.split_first() else {
            return Err(self.program.error("answered `launch` with an empty `command`"));
        };
        let mut command = self.job.suite.command(name);
        command.args(args).envs(&reply.env);
        let unusable =
            |error| self.program.error(format!("gave a launch that cannot be followed: {error:#}"));
        let output = match reply.probe {
            true => Output::Shown,
            false => Output::Format(self.decoder(&reply, work).map_err(unusable)?),
        };
        let first_test = work.parts.iter().flat_map(|part| part.tests.iter().flatten()).next();
        Ok(Some(Launch {
            has_probe: reply.probe,
            lacks_fail_fast: true,
            only_test: first_test.filter(|_| self.runs_tests_alone()).cloned(),
            ..Launch::new(command, output)
        }))
    }
}

/// The suite's files that have one of the adapter's extensions, within the path arguments if there are any.
fn test_files(job: &Job) -> Result<Vec<String>> {
    let (suite, description) = (job.suite, job.suite.description());
    let mut tops: Vec<PathBuf> = suite.config.test_paths.iter().map(|path| suite.root.join(path)).collect();
    if let Some(missing) = tops.iter().find(|top| !top.exists()) {
        anyhow::bail!("the test path {} does not exist", missing.display());
    }
    if !job.scope.paths.is_empty() {
        tops = job.scope.paths.iter().map(PathBuf::from).collect();
    } else if tops.is_empty() {
        tops.push(suite.root.clone());
    }
    if description.extensions.is_empty() {
        return Ok(Vec::new());
    }
    // A folder with a `.git` of its own is a submodule: often the tool itself, or a helper library.
    let found = tops.iter().flat_map(|top| engine::files::own_files(top, &[".git"]));
    let is_own = |file: &PathBuf| {
        description.is_in_language(file) && !job.scope.inner_roots.iter().any(|root| file.starts_with(root))
    };
    let files = found.chain(job.scope.named_files.iter().cloned()).filter(is_own);
    Ok(files.map(|file| project::relative(&file, &suite.root)).collect::<IndexSet<_>>().into_iter().collect())
}

/// Files all the results of a process under the one namespace that it runs. TAP, for one, names none.
struct InNamespace {
    ns: String,
    decoder: Box<dyn Decoder>,
}

impl InNamespace {
    fn rename(&self, events: &mut [Body]) {
        for event in events {
            match event {
                Body::TestStart(TestStart { ns, .. }) | Body::TestEnd(TestEnd { ns, .. }) => {
                    ns.clone_from(&self.ns)
                }
                Body::SuiteError(SuiteError { ns, .. }) => *ns = Some(self.ns.clone()),
                _ => {}
            }
        }
    }
}

impl Decoder for InNamespace {
    fn feed(&mut self, text: &str, out: &mut Vec<Body>) {
        self.decoder.feed(text, out);
        self.rename(out);
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        self.decoder.finish(out);
        self.rename(out);
    }
}
