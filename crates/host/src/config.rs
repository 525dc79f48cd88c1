//! `verdikt.toml`.

use crate::conventions;
use anyhow::{Context, Result, anyhow};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

pub const FILE_NAME: &str = "verdikt.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "suite")]
    pub suites: Vec<SuiteConfig>,
    pub stages: Stages,
    pub exclude: Globs,
}

/// Folders and files, relative to the file. `*` stays within a name, and `**` crosses folders.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(GlobSet);

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let glob = |pattern: &String| {
            let pattern = path_clean::clean(pattern.trim_start_matches('/'));
            GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build()
        };
        GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?).map(Self)
    }
}

impl Globs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one matches the relative path, or a folder that it is in.
    pub fn matches(&self, path: &Path) -> bool {
        !self.0.is_empty() && path.ancestors().chain([Path::new(".")]).any(|place| self.0.is_match(place))
    }
}

/// Paths are relative to `root`, and `root` to the file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct SuiteConfig {
    /// Detected if absent.
    pub framework: Option<String>,
    pub root: Option<String>,
    pub test_paths: Vec<String>,
    /// Another launcher. `%s` stands for `--module`.
    pub command: Vec<String>,
    /// A program that is the suite's adapter.
    pub adapter: Vec<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// For a `command` suite: the format of its output, and globs of the reports that it writes.
    pub from: Option<String>,
    pub reports: Vec<String>,
    /// The keys that frameworks add through their conventions.
    #[serde(skip)]
    pub settings: BTreeMap<String, Vec<String>>,
}

/// Programs that take the place of stages, each as its words.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Stages {
    pub runner: Option<Vec<String>>,
    pub parser: Option<Vec<String>>,
    pub filters: Vec<Vec<String>>,
    pub cache: Option<Vec<String>>,
    pub reporter: Option<Vec<String>>,
    /// Seconds for which such a program may keep the run waiting.
    pub stall_timeout: Option<u32>,
}

impl Config {
    /// The configuration in `folder`, which is empty if there is no file.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        Self::parse(&text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            anyhow!("{}, line {line}: {}", path.display(), error.message())
        })
    }

    /// The frameworks' keys are taken out first, so that any other unknown key is refused at its line.
    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut document = DeTable::parse(text)?;
        let mut settings = Vec::new();
        if let Some(DeValue::Array(suites)) = document.get_mut().get_mut("suite").map(|all| all.get_mut()) {
            for suite in suites.iter_mut() {
                settings.push(take_settings(suite.get_mut())?);
            }
        }
        let mut config = Self::deserialize(Deserializer::from(document))?;
        config.suites.iter_mut().zip(settings).for_each(|(suite, settings)| suite.settings = settings);
        Ok(config)
    }
}

fn take_settings(suite: &mut DeValue) -> Result<BTreeMap<String, Vec<String>>, toml::de::Error> {
    let DeValue::Table(suite) = suite else { return Ok(BTreeMap::new()) };
    let keys = conventions::all().flat_map(|framework| framework.settings);
    let given = keys.filter_map(|&key| Some((key, suite.remove(key)?)));
    given.map(|(key, value)| Ok((key.into(), Vec::deserialize(ValueDeserializer::from(value))?))).collect()
}
