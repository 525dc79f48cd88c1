//! A package's `test` script, and the parts of it that a run may need by themselves.

use crate::command::{self, words};
use crate::package::Package;
use crate::tool::Tool;
use crate::{detect, script, shell};
use engine::{Folder, Suite};
use std::path::Path;

/// Succeeds once a probe has opened the channel. See `lead` in channel.cjs.
const HAS_TOOL_RUN: &str = r#"[ -e "$VERDIKT_EVENTS-led" ]"#;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It starts the tool by name.
    Run(Tool),
    /// It may start the tool, as a script file of the project's does.
    Wrapper(Tool),
    /// It builds, lints or uploads, for example.
    Step,
    /// It runs tests that belong to other suites.
    LeftOut,
}

pub struct TestScript {
    tool: Tool,
    /// The script's name, if a package manager can run it as it stands.
    pub name: Option<&'static str>,
    commands: Vec<(String, Role)>,
}

impl TestScript {
    /// The part of the script that belongs to this tool's suite. Without a script, that is the plain tool.
    pub fn of(tool: Tool, suite: &Suite) -> Self {
        let (folder, plain) = (Folder::read(&suite.root), (tool.command().into(), Role::Run(tool)));
        let package = Package::read(&folder);
        let commands = package.test_commands();
        if commands.is_empty() || !suite.config.command.is_empty() || shell::is_within_script(suite) {
            return Self { tool, name: None, commands: vec![plain] };
        }
        let tools = detect::tools_of(&folder, &package);
        // A package with several suites gives its script to the first.
        let is_owner = tools.first().is_none_or(|first| *first == tool);
        let roles = roles(&commands, tool, is_owner, &suite.root);
        let mut script =
            Self { tool, name: package.test_name(), commands: commands.into_iter().zip(roles).collect() };
        let is_partial = !is_owner || script.commands.iter().any(|(_, role)| *role == Role::LeftOut);
        if script.runs().next().is_none() {
            let may_test = |text: &str| !command::is_linter(text) && !command::only_prints(text);
            match script.commands.iter_mut().rfind(|(text, _)| may_test(text)) {
                // The root of a workspace may have only steps of its own.
                Some(_) if tools.is_empty() && detect::has_suite(tool, &folder) => {}
                Some((_, role)) if !is_partial => *role = Role::Wrapper(tool),
                _ => {
                    script.commands.retain(|(text, _)| is_owner && !command::only_prints(text));
                    script.commands.push(plain);
                    script.name = None;
                }
            }
        }
        if !is_owner {
            script.commands.truncate(script.end_of_runs());
        }
        // Node's watch mode cannot be turned off from within.
        let watches =
            |(text, role): &(String, Role)| *role == Role::Run(Tool::Node) && text.contains(" --watch");
        script.name = script.name.filter(|_| !is_partial && !script.commands.iter().any(watches));
        script
    }

    /// The tools whose probes are needed.
    pub fn tools(&self) -> impl Iterator<Item = Tool> {
        let runs = |tool| self.runs().any(|(_, role)| [Role::Run(tool), Role::Wrapper(tool)].contains(role));
        Tool::ALL.into_iter().filter(move |tool| runs(*tool))
    }

    /// How often it is sure to run a tool.
    pub fn run_count(&self) -> usize {
        self.runs().filter(|(_, role)| matches!(role, Role::Run(_))).count()
    }

    /// Whether it runs the tool once, without a wrapper.
    pub fn is_simple(&self) -> bool {
        self.runs().count() == 1 && self.runs().all(|(text, _)| Tool::is_run_directly(text))
    }

    /// Whether anything but a linter runs before the tool, and so may make what its tests load.
    pub fn builds_first(&self) -> bool {
        let mut before = self.commands[..self.end_of_runs()].iter();
        before.any(|(text, role)| *role == Role::Step && !command::is_linter(text))
    }

    /// Whether a failed test may hide another failure: that of a wrapper, or of a later run of a tool.
    pub fn may_hide_failures(&self) -> bool {
        self.runs().next().is_some() && !self.is_simple()
    }

    pub fn has_wrapper(&self) -> bool {
        self.runs().any(|(text, _)| !Tool::is_run_directly(text))
    }

    pub fn has_word_in_run(&self, wanted: &str) -> bool {
        self.runs().any(|(text, _)| words(text).any(|word| word == wanted))
    }

    /// The script up to its last run of a tool, without linters, and with `args` for each run.
    pub fn for_tests(&self, args: &Args, fail_fast: bool) -> String {
        let end = self.end_of_runs();
        let part = |(at, (text, role)): (usize, &(String, Role))| match role {
            Role::Run(tool) | Role::Wrapper(tool) => {
                let run = args.add(*tool, text.trim_end_matches(';'));
                Some(if fail_fast || at + 1 == end { run } else { format!("{{ {run} || true; }}") })
            }
            Role::Step if !command::is_linter(text) => Some(text.clone()),
            _ => None,
        };
        let parts: Vec<String> = self.commands[..end].iter().enumerate().filter_map(part).collect();
        self.or_plain_tool(script::join(&parts), args)
    }

    /// Adds the plain tool after the text, in case the script turns out not to run it.
    pub fn or_plain_tool(&self, text: String, args: &Args) -> String {
        if self.run_count() > 0 || self.runs().next().is_none() {
            return text;
        }
        format!("{text} && {{ {HAS_TOOL_RUN} || {}; }}", args.add(self.tool, self.tool.command()))
    }

    pub fn steps_before(&self) -> Option<String> {
        self.steps(self.end_of_runs())
    }

    /// All steps, if any follow the tool. The later ones may need the variables or servers of the earlier.
    pub fn steps_around(&self) -> Option<String> {
        let has_later = self.commands[self.end_of_runs()..].iter().any(|(_, role)| *role == Role::Step);
        self.steps(self.commands.len()).filter(|_| has_later)
    }

    pub fn in_full(&self) -> String {
        let kept = self.commands.iter().filter(|(_, role)| *role != Role::LeftOut);
        script::join(&kept.map(|(text, _)| text.replace(" --watch ", " ")).collect::<Vec<_>>())
    }

    fn steps(&self, end: usize) -> Option<String> {
        let steps = self.commands[..end].iter().filter(|(_, role)| *role == Role::Step);
        Some(script::join(&steps.map(|(text, _)| text.clone()).collect::<Vec<_>>()))
            .filter(|text| !text.is_empty())
    }

    fn runs(&self) -> impl Iterator<Item = &(String, Role)> {
        self.commands.iter().filter(|(_, role)| matches!(role, Role::Run(_) | Role::Wrapper(_)))
    }

    /// The position after the last command that runs a tool, or else that runs other suites' tests.
    fn end_of_runs(&self) -> usize {
        let last = |wanted: fn(&Role) -> bool| self.commands.iter().rposition(|(_, role)| wanted(role));
        let run = last(|role| matches!(role, Role::Run(_) | Role::Wrapper(_)));
        run.or_else(|| last(|role| *role == Role::LeftOut)).map_or(0, |at| at + 1)
    }
}

/// The role of each command in the suite of `tool`. The script's owner also runs its other tools.
fn roles(commands: &[String], tool: Tool, is_owner: bool, root: &Path) -> Vec<Role> {
    let mut is_after_cd = false;
    let role = |text: &String| {
        is_after_cd = text != script::CD_BACK && (is_after_cd || words(text).next() == Some("cd"));
        let run = Tool::run_by(text).map(Role::Run);
        match run.or_else(|| Tool::wrapped_by(text, root).map(Role::Wrapper)) {
            Some(Role::Run(other) | Role::Wrapper(other)) if !is_owner && other != tool => Role::LeftOut,
            Some(run) => run,
            None if !command::delegates(text, is_after_cd) => Role::Step,
            // Some member's tests have no suite, so this must run, even though it repeats the others.
            None if !text.contains("verdikt") && detect::has_script_without_suite(root) => Role::Step,
            None => Role::LeftOut,
        }
    };
    commands.iter().map(role).collect()
}

/// What the user adds to a run of the tool, as shell text.
pub struct Args {
    pub flags: String,
    pub paths: String,
}

impl Args {
    fn add(&self, tool: Tool, run: &str) -> String {
        let is_node = tool == Tool::Node;
        let run = if is_node { format!("{run} ").replace(" --watch ", " ") } else { run.into() };
        // Node takes no flags after the first file.
        let end_of_flags =
            run.find(" --test ").filter(|_| is_node).map_or(run.len(), |at| at + " --test".len());
        let (before, after) = run.split_at(end_of_flags);
        let parts = [before, &self.flags, after, &self.paths].map(str::trim);
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
