//! Puts the probe into the packages that run Ginkgo, and reads what it prints.

use crate::source::{self, Declaration};
use crate::subtests::Index;
use crate::tool::Tool;
use anyhow::{Context, Result};
use engine::files::own_files;
use engine::{install_probe, text_of};
use formats::GoEvent;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

const SOURCE: &str = include_str!("../../probe/ginkgo_test.go");
const LIBRARY: &str = "github.com/onsi/ginkgo/v2";
/// Earlier releases of Ginkgo 2 may lack what the probe uses.
const OLDEST_MINOR: u32 = 5;
const MARKER: &str = "#verdikt ";

/// By package, the tests that call `RunSpecs`.
pub type Hosts = BTreeMap<String, Vec<Declaration>>;

/// This needs no `go list`, which a whole run does without.
pub fn hosts(tool: &Tool) -> Hosts {
    let module = &tool.module;
    // Another launcher may run `go` where it cannot read the probe.
    if tool.job.launcher().is_some() || !has_library(&text_of(&module.root.join("go.mod"))) {
        return Hosts::new();
    }
    let mut folders: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
    for file in own_files(&tool.job.suite.root, &["go.mod"]) {
        if let Some(folder) = file.parent().filter(|_| file.to_string_lossy().ends_with("_test.go")) {
            folders.entry(folder.into()).or_default().push((text_of(&file), file));
        }
    }
    let hosts_in = |(folder, files): (PathBuf, Vec<(String, PathBuf)>)| {
        files.iter().find(|(text, _)| text.contains(&format!("{LIBRARY}\"")))?;
        let files = files.iter().filter(|(text, _)| text.contains("func Test") || text.contains("RunSpecs"));
        let code = Vec::from_iter(files.flat_map(|(text, file)| source::declarations(file, text)));
        let (index, count) = (Index::of(&code), source::tests(&code).count());
        let calls = |test| index.usage(test).all.iter().any(|one| one.text.contains("RunSpecs"));
        // A lone test may leave the call to another package.
        let hosts = Vec::from_iter(source::tests(&code).filter(|test| count == 1 || calls(test)).cloned());
        let path = Path::new(&module.path).join(folder.strip_prefix(&module.root).ok()?);
        (!hosts.is_empty()).then(|| (path.to_string_lossy().trim_end_matches('/').into(), hosts))
    };
    folders.into_iter().filter_map(hosts_in).collect()
}

fn has_library(go_mod: &str) -> bool {
    let minor = |rest: &str| rest.trim_start().strip_prefix("v2.")?.split('.').next()?.parse().ok();
    go_mod.split(LIBRARY).skip(1).filter_map(minor).min() >= Some(OLDEST_MINOR)
}

/// The file for `-overlay`, with the entries of the user's own.
pub fn overlay(tool: &Tool, hosts: &Hosts) -> Result<PathBuf> {
    let root = &tool.job.suite.root;
    let own = tool.flag("overlay")?.map_or("{}".into(), |file| text_of(&root.join(file)));
    let mut overlay: BTreeMap<String, BTreeMap<String, Value>> =
        serde_json::from_str(&own).context("cannot read the file of `-overlay`")?;
    for (ns, tests) in hosts {
        for file in tests.iter().filter_map(|test| test.place.file.as_deref()).map(Path::new) {
            // The copy takes the file's package and its build constraints, which its name may hold too.
            let text = text_of(file);
            let line = |start| text.lines().find(|line| line.starts_with(start)).unwrap_or_default();
            let source = SOURCE.replace("package PACKAGE", line("package ")).replace("IMPORT_PATH", ns);
            let name = format!("verdikt_{}", file.file_name().unwrap_or_default().display());
            let copy =
                install_probe(&[(&name, &format!("{}\n\n{source}", line("//go:build ")))])?.join(&name);
            let place = host::project::relative(&file.with_file_name(name), root);
            overlay.entry("Replace".into()).or_default().insert(place, json!(copy));
        }
    }
    install_json(&json!(overlay))
}

/// The path depends on the contents alone, so Go's cache of results stays right and useful.
pub fn install_json(value: &Value) -> Result<PathBuf> {
    Ok(install_probe(&[("ginkgo.json", &value.to_string())])?.join("ginkgo.json"))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Said {
    Start(Spec),
    /// Of a spec, or of a failed node such as `BeforeSuite`.
    End(Spec),
    /// A dry run has found this spec.
    Found(Spec),
    Done {
        has_stopped: bool,
        /// The code focuses some specs, as with `FIt`.
        is_focused: bool,
    },
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// The description that `RunSpecs` was given.
    pub suite: String,
    /// Those of its containers, and its own.
    pub texts: Vec<String>,
    pub node: String,
    pub state: String,
    pub file: String,
    pub line: u32,
    pub blocks: Vec<u32>,
    pub labels: Vec<String>,
    pub is_ordered: bool,
    pub is_retried: bool,
    pub ms: f64,
    pub output: String,
    pub failure: Option<Failure>,
}

#[derive(Clone, Deserialize)]
pub struct Failure {
    pub message: String,
    pub panic: String,
    pub node: String,
    pub file: String,
    pub line: u32,
    pub stack: String,
}

impl Spec {
    pub fn var(&self, host: &str) -> String {
        format!("{host}/{}", self.texts.join(" > ")).replace('\n', "\\n").replace('\t', "\\t")
    }
}

/// Picks the probe's lines out of one package's events.
#[derive(Default)]
pub struct Reader {
    /// The test that is running the specs.
    pub host: String,
    /// Go cuts a long line into several events.
    partial: String,
}

pub enum Line {
    /// Any other event, with the text that it prints.
    Other(String),
    Partial,
    Probe(serde_json::Result<Box<Said>>),
}

impl Reader {
    pub fn read(&mut self, event: &GoEvent, hosts: &[Declaration]) -> Line {
        if event.action == "run" && hosts.iter().any(|host| host.name() == event.test) {
            self.host = event.test.to_string();
        }
        let text = event.text();
        if event.action != "output" || self.partial.is_empty() && !text.starts_with(MARKER) {
            return Line::Other(text);
        }
        self.partial.push_str(&text);
        if !text.ends_with('\n') {
            return Line::Partial;
        }
        Line::Probe(serde_json::from_str(&std::mem::take(&mut self.partial)[MARKER.len()..]))
    }
}

/// By package, the specs of a dry run that got to its end, and the test that ran them.
pub fn found_in(output: &str, hosts: &Hosts) -> HashMap<String, (String, Vec<Spec>)> {
    let (mut readers, mut found) = (HashMap::<_, (Reader, Vec<_>)>::new(), HashMap::new());
    for event in output.lines().filter_map(GoEvent::parse) {
        let Some((ns, hosts)) = hosts.get_key_value(&*event.package) else { continue };
        let (reader, specs) = readers.entry(ns).or_default();
        let Line::Probe(Ok(said)) = reader.read(&event, hosts) else { continue };
        match *said {
            Said::Found(spec) => specs.push(spec),
            Said::Done { .. } => _ = found.insert(ns.clone(), (reader.host.clone(), std::mem::take(specs))),
            Said::Start(_) | Said::End(_) => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_release_gets_no_probe() {
        let has = |version| has_library(&format!("require github.com/onsi/ginkgo{version}"));
        assert_eq!(
            [" v1.16.5", "/v2 v2.4.0", "/v2 v2.5.0", "/v2 v2.28.1"].map(has),
            [false, false, true, true]
        );
    }
}
