//! vitest's spare: Node with vitest and Vite loaded. It waits before the configuration, which is the
//! project's code and is built by native code whose effects Node does not show.

use crate::shell;
use anyhow::Result;
use engine::Suite;
use engine::spare::{Setting, Spare, Spares, Warmup, is_script};
use engine::stamp::{digest, stamp};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::process::Command;

/// Package managers write one of these in `node_modules` whenever they install.
const INSTALL_MARKERS: [&str; 5] =
    [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin/vitest"];

/// One launch of vitest. It is the same for any selection, as the probe picks the tests.
#[derive(Serialize, Deserialize)]
pub struct Invocation {
    setting: Setting,
    text: String,
    pub warmup: Warmup,
}

impl Invocation {
    /// `None` unless the command's shell text starts the project's vitest, and nothing runs before that.
    pub fn of(suite: &Suite, command: &Command, text: &str, node_options: &str) -> Option<Self> {
        let plain =
            || Regex::new(r"(?-u)^vitest( (run|watch|dev|'?-)[\w=./:,@' -]*)?$").expect("a valid pattern");
        let loads_nothing = |option: &str| option.starts_with("--max-") || option.starts_with("--no-");
        let is_plain = text.starts_with("vitest")
            && plain().is_match(text.trim_end())
            && node_options.split_whitespace().all(loads_nothing)
            && !shell::has_plug_n_play(&suite.root)
            && node_tools::installed_program(&suite.root, "vitest").is_some();
        let setting = is_plain.then(|| Setting::of(command))?;
        // Another runtime under that name might not load the probe, and would run the tests unasked.
        let node = setting.program("node")?.canonicalize().ok()?;
        if !node.file_name()?.to_str()?.starts_with("node") || is_script(&node) {
            return None;
        }
        let receipts = node_tools::node_modules(&suite.root)
            .flat_map(|folder| INSTALL_MARKERS.map(|name| stamp(&folder.join(name))));
        let key = digest((text, stamp(&node), Vec::from_iter(receipts)));
        Some(Self { setting, text: text.into(), warmup: Warmup { key, steps: Vec::new() } })
    }

    pub fn provide(self, spares: &mut Spares) -> Result<()> {
        let command = self.setting.command(&[("VERDIKT_SPARE", "1".as_ref())], ["sh", "-c", &self.text]);
        spares.provide(&[Spare { command, warmup: self.warmup, one_pipe: false }])
    }
}
