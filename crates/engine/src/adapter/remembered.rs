//! What a tool has said of a project, kept for later runs.

use super::Job;
use crate::stamp::{Environment, Input, Inputs, Memo, stable_environment};
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::Hash;

/// An answer that is slow to get, such as a build's settings. It holds while the suite's command, arguments
/// and variables are the same, and the files that it was made from.
pub struct Remembered {
    memo: Memo,
    environment: Environment,
}

impl Remembered {
    /// `key` is whatever else chooses the answer.
    pub fn new(job: &Job, key: impl Hash) -> Result<Self> {
        let (suite, args) = (job.suite, Vec::from_iter(job.args()));
        let key = (&suite.root, &suite.config.command, job.scope.modules, args, key);
        let own = suite.config.env.iter().map(|(name, value)| (name.into(), value.into()));
        let environment = stable_environment().into_iter().chain(own).collect();
        Ok(Self { memo: Memo::new(&suite.id.framework, key)?, environment })
    }

    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        let (inputs, answer): (Inputs, T) = self.memo.read()?;
        inputs.hold(&self.environment).then_some(answer)
    }

    /// The present state of these files. Take it before asking, so that a write meanwhile shows later.
    pub fn inputs(&self, files: impl IntoIterator<Item = Input>) -> Inputs {
        Inputs::now(files.into_iter().chain([Input::Environment]).collect(), &self.environment)
    }

    pub fn keep(&self, inputs: Inputs, answer: &impl Serialize) {
        self.memo.write(&(inputs, answer));
    }

    pub fn forget(&self) {
        _ = std::fs::remove_file(&self.memo.0);
    }
}
