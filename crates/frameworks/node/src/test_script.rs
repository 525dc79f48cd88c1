//! A package's `test` script, and the parts of it that a run may need by themselves.

use crate::command::{self, words};
use crate::package::Package;
use crate::tool::Tool;
use crate::{detect, script, shell};
use engine::{Folder, Suite};

/// Succeeds once a probe has opened the channel. See `lead` in channel.cjs.
const HAS_PROBE_SPOKEN: &str = r#"[ -e "$VERDIKT_EVENTS-led" ]"#;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It names the tool.
    Run(Tool),
    /// It may start the tool: a script of the project's, say.
    Wrapper(Tool),
    Step,
    /// It runs tests that other suites run.
    LeftOut,
}

pub struct TestScript {
    tool: Tool,
    /// The script's name, if a package manager can run it as it stands.
    pub name: Option<&'static str>,
    commands: Vec<(String, Role)>,
}

impl TestScript {
    /// The script as far as it concerns the suite. Without one, that is the plain tool.
    pub fn of(tool: Tool, suite: &Suite) -> Self {
        let (folder, plain) = (Folder::read(&suite.root), (tool.command().into(), Role::Run(tool)));
        let package = Package::read(&folder);
        let commands = package.test_commands();
        if commands.is_empty() || !suite.config.command.is_empty() || shell::is_within_script(suite) {
            return Self { tool, name: None, commands: vec![plain] };
        }
        let tools = detect::tools_of(&folder, &package);
        let is_owner = tools.first().is_none_or(|first| *first == tool);
        let mut is_after_cd = false;
        let role = |text: &String| {
            is_after_cd = text != script::RETURN && (is_after_cd || words(text).next() == Some("cd"));
            let run = Tool::run_by(text).map(Role::Run);
            match run.or_else(|| Tool::wrapped_by(text, &suite.root).map(Role::Wrapper)) {
                Some(Role::Run(other) | Role::Wrapper(other)) if !is_owner && other != tool => Role::LeftOut,
                Some(run) => run,
                None if !command::delegates(text, is_after_cd) => Role::Step,
                // Only the script reaches those tests, though it runs the others a second time.
                None if !text.contains("verdikt") && detect::has_script_without_suite(&suite.root) => {
                    Role::Step
                }
                None => Role::LeftOut,
            }
        };
        let roles: Vec<Role> = commands.iter().map(role).collect();
        let mut script =
            Self { tool, name: package.test_name(), commands: commands.into_iter().zip(roles).collect() };
        let is_partial = !is_owner || script.commands.iter().any(|(_, role)| *role == Role::LeftOut);
        let has_run = script.runs().next().is_some();
        let may_test = |text: &str| !command::only_checks(text) && !command::only_prints(text);
        match script.commands.iter_mut().rfind(|(text, _)| may_test(text)) {
            _ if has_run => {}
            // The root of a workspace may have only steps of its own.
            Some(_) if tools.is_empty() && detect::has_suite(tool, &folder) => {}
            Some((_, role)) if !is_partial => *role = Role::Wrapper(tool),
            _ => {
                script.commands.retain(|(text, _)| is_owner && !command::only_prints(text));
                script.commands.push(plain);
                script.name = None;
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

    /// Whether it runs the tool once, and through nothing that does more.
    pub fn is_simple(&self) -> bool {
        self.runs().count() == 1 && self.runs().all(|(text, _)| Tool::is_all_of(text))
    }

    /// Whether anything but a check runs before the tool, and so may make what its tests load.
    pub fn prepares(&self) -> bool {
        let mut before = self.commands[..self.end_of_runs()].iter();
        before.any(|(text, role)| *role == Role::Step && !command::only_checks(text))
    }

    /// Whether a failed test may keep a check from being made, or its failure from showing.
    pub fn hides_checks(&self) -> bool {
        self.runs().next().is_some() && !self.is_simple()
    }

    pub fn has_wrapper(&self) -> bool {
        self.runs().any(|(text, _)| !Tool::is_all_of(text))
    }

    pub fn has_word_in_run(&self, wanted: &str) -> bool {
        self.runs().any(|(text, _)| words(text).any(|word| word == wanted))
    }

    /// Up to the last run of a tool, with `args` for each. Unless `stops`, a failed run stops no other.
    pub fn for_tests(&self, args: &Args, stops: bool) -> String {
        let end = self.end_of_runs();
        let part = |(at, (text, role)): (usize, &(String, Role))| match role {
            Role::Run(tool) | Role::Wrapper(tool) => {
                let run = args.add(*tool, text.trim_end_matches(';'));
                Some(if stops || at + 1 == end { run } else { format!("{{ {run} || true; }}") })
            }
            Role::Step if !command::only_checks(text) => Some(text.clone()),
            _ => None,
        };
        let parts: Vec<String> = self.commands[..end].iter().enumerate().filter_map(part).collect();
        self.or_plain_tool(script::join(&parts), args)
    }

    /// Follows the text with the plain tool, for the case that the script turns out not to run it.
    pub fn or_plain_tool(&self, text: String, args: &Args) -> String {
        if self.run_count() > 0 || self.runs().next().is_none() {
            return text;
        }
        format!("{text} && {{ {HAS_PROBE_SPOKEN} || {}; }}", args.add(self.tool, self.tool.command()))
    }

    pub fn steps_before(&self) -> Option<String> {
        self.steps(self.end_of_runs())
    }

    /// The earlier steps come along, as later ones may need their variables or servers.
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
