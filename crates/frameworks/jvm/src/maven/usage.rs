//! For `--changed`: the methods that each test class has used, as an agent in the test JVM tells them.
//!
//! Anything else may matter to any test, as the compiler copies constants and picks among overloads.

use super::pom;
use crate::names::outermost;
use crate::source::{self, outline};
use anyhow::Result;
use engine::{Message, Outline, Used, text_of};
use host::project;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// With these in its sources or its POMs, a build may run the project's code where the agent is not.
const RUN_BY_THE_BUILD: &[&str] = &[
    "javax.annotation.processing.Abstract",
    "javax.annotation.processing.Process",
    "javax.annotation.processing.*",
    "org.apache.maven.plugin.",
    "exec-maven-plugin",
    "gmavenplus",
];

pub fn outline(root: &Path, file: &Path, text: &str) -> Option<Outline> {
    // The compiler also ends a line at a lone carriage return.
    let has_plain_lines = text.matches('\r').count() == text.matches("\r\n").count();
    (is_compiled(root, file) && has_plain_lines)
        .then(|| Outline { functions: outline::functions(text), effects: None })
}

/// A Java file anywhere else may be a test's data.
fn is_compiled(root: &Path, file: &Path) -> bool {
    let is_sources = |folder: &&Path| folder.ends_with("src/main/java") || folder.ends_with("src/test/java");
    let module = file.ancestors().find(is_sources).and_then(|folder| folder.ancestors().nth(3));
    let is_module = |module: &Path| {
        module.strip_prefix(root).is_ok_and(|path| path.iter().all(|name| name != "src"))
            && module.join(pom::FILE_NAME).exists()
    };
    file.extension().is_some_and(|own| own == "java") && module.is_some_and(is_module)
}

pub struct Recording {
    /// By the name that the agent knows them by: `shop/Cart.java`.
    sources: HashMap<String, Vec<Source>>,
    /// The agent would not see all that runs.
    is_blind: bool,
}

struct Source {
    file: PathBuf,
    bodies: Vec<RangeInclusive<u32>>,
}

impl Recording {
    /// The extension starts the agent if `folder` has the list of the project's packages.
    pub fn start(root: &Path, folder: &Path) -> Result<Self> {
        let (mut sources, mut packages, mut is_blind) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new(), false);
        let files = project::files(root, None, Vec::new());
        for file in files.filter(|file| source::is_source(file) || file.ends_with(pom::FILE_NAME)) {
            let text = text_of(&file);
            is_blind |= RUN_BY_THE_BUILD.iter().any(|mark| text.contains(mark));
            // Other languages have caches and inline functions that the agent does not know.
            is_blind |= file.extension().is_some_and(|own| own != "java" && own != "xml");
            let Some(Outline { functions, .. }) = outline(root, &file, &text) else { continue };
            let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
            let line = |at: usize| ends.partition_point(|&end| end < at) as u32 + 1;
            let bodies =
                functions.iter().map(|function| line(function.start)..=line(function.body.end)).collect();
            let package = outline::package(&text);
            let name = format!("{package}{}", file.file_name().unwrap_or_default().display());
            sources.entry(name).or_default().push(Source { file, bodies });
            packages.insert(package + "\n");
        }
        if !is_blind {
            std::fs::write(folder.join("packages"), String::from_iter(packages))?;
        }
        Ok(Self { sources, is_blind })
    }

    /// Reads what the agents have written. A nested class shares the set-up of those around it, and so their record.
    pub fn finish(&self, folder: &Path) -> Vec<Message> {
        let files = engine::Folder::read(folder).names.into_iter().filter(|name| name.starts_with("used"));
        let text: String = files.map(|name| text_of(&folder.join(name))).collect();
        let (mut classes, mut places) =
            (BTreeSet::from([""]), BTreeMap::<&str, BTreeSet<(&str, u32)>>::new());
        for line in text.lines() {
            let Some((class, (source, line))) =
                line.split_once('\t').and_then(|(class, rest)| Some((class, rest.rsplit_once('\t')?)))
            else {
                continue;
            };
            classes.insert(class);
            places.entry(outermost(class)).or_default().insert((source, line.parse().unwrap_or(0)));
        }
        let used = |class: &str| {
            let ns = (!class.is_empty()).then(|| class.to_owned());
            let mut used =
                Used { all_but_bodies: ns.is_none(), everything: self.is_blind, ns, ..Used::default() };
            places
                .get(outermost(class))
                .into_iter()
                .flatten()
                .for_each(|&(name, line)| self.add(name, line, &mut used));
            Message::Used(used.into())
        };
        classes.into_iter().map(used).collect()
    }

    fn add(&self, name: &str, line: u32, used: &mut Used) {
        used.everything |= name == "*";
        used.files.extend(name.starts_with('/').then(|| name.into()));
        for Source { file, bodies } in self.sources.get(name).into_iter().flatten() {
            if line == 0 {
                used.files.push(file.clone());
            } else if bodies.iter().any(|body| body.contains(&line)) {
                used.functions.entry(file.clone()).or_default().push(line);
            }
        }
    }
}
