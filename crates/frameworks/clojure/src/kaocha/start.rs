//! How a project starts its Kaocha.

use anyhow::Result;
use clojure_tools::project::{Project, Tool};
use clojure_tools::syntax::{Form, Reader};
use engine::{Folder, Job, Suite, text_of};

/// The JVM in which the project runs Kaocha, and the arguments that it always gives.
#[derive(Default)]
pub struct Start {
    pub project: Project,
    pub arguments: Vec<String>,
    /// The aliases whose `:exec-args` are merged into tests.edn.
    pub exec_aliases: Vec<String>,
}

const MAIN: &str = "kaocha.runner";
const EXEC_FN: &str = "kaocha.runner/exec-fn";

/// Whether the project's usual command for tests is Kaocha, which needs no tests.edn.
pub fn is_usual_runner(folder: &Folder) -> bool {
    let mut is_named = false;
    let deps = folder.text("deps.edn").filter(|text| text.contains(MAIN)).unwrap_or_default();
    for file in Reader::new(&deps, ":clj") {
        if let Some(alias) = file.get(":aliases").and_then(|aliases| aliases.get(":test")) {
            alias.walk(&mut |form| is_named |= matches!(form.word(), Some(MAIN | EXEC_FN)));
        }
    }
    let has_project = folder.has("deps.edn") || folder.has("project.clj");
    is_named || has_project && folder.has("bin") && folder.path.join("bin/kaocha").is_file()
}

/// `None` if a launcher or a script must be left to start it.
pub fn find(job: &Job) -> Result<Option<Start>> {
    let suite = job.suite;
    if job.launcher().is_some() {
        return Ok(None);
    }
    if suite.setting("classpath").is_some_and(|entries| !entries.is_empty()) {
        return Ok(Some(Start { project: Project::configured(suite)?, ..Start::default() }));
    }
    let (script, has_aliases) = (suite.root.join("bin/kaocha"), suite.setting("aliases").is_some());
    let script = (!has_aliases && script.exists()).then(|| text_of(&script));
    let (tool, aliases) = if let Some(script) = &script {
        let Some(plain) = plain_script(script, suite) else { return Ok(None) };
        plain
    } else {
        let tool = Tool::of(suite)?;
        let mut aliases = tool.test_aliases(suite);
        let with_kaocha = tool.alias_with(suite, "lambdaisland/kaocha").filter(|_| !has_aliases);
        aliases.extend(with_kaocha.filter(|alias| !aliases.contains(alias)));
        (tool, aliases)
    };
    let project = Project::resolve(job, tool, &aliases)?;
    // An alias may serve both `-M` and `-X`. Only a script tells which the project uses.
    let uses_exec = script.map(|script| script.contains(" -X"));
    let arguments = project.main_options.iter().skip_while(|word| *word != MAIN).skip(1);
    let arguments = arguments.filter(|word| *word != "--watch" && uses_exec != Some(true)).cloned().collect();
    let is_exec = project.exec_fn.as_deref() == Some(EXEC_FN) && uses_exec != Some(false);
    let exec_aliases =
        if is_exec && !project.exec_args.is_empty() { project.aliases.clone() } else { Vec::new() };
    Ok(Some(Start { project, arguments, exec_aliases }))
}

/// The tool and its aliases, if a script does nothing but run Kaocha through the Clojure CLI or
/// through Leiningen's usual alias.
fn plain_script(script: &str, suite: &Suite) -> Option<(Tool, Vec<String>)> {
    let is_command = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("set -");
    let [line] = script.lines().map(str::trim).filter(is_command).collect::<Vec<_>>()[..] else {
        return None;
    };
    let line = line.trim_start_matches("exec ").strip_suffix(" \"$@\"")?;
    if line == "lein kaocha" {
        let text = text_of(&suite.root.join("project.clj"));
        let alias = Reader::new(&text, ":clj").find_map(|form| {
            let aliases = form.get(":aliases")?.items();
            aliases.chunks_exact(2).find(|pair| pair[0].word() == Some("kaocha")).map(|pair| pair[1].clone())
        })?;
        return match alias.items().iter().map(Form::word).collect::<Option<Vec<_>>>()?[..] {
            ["run", "-m", "kaocha.runner"] => Some((Tool::Lein, Vec::new())),
            ["with-profile", profiles, "run", "-m", "kaocha.runner"] => {
                let added = profiles.split(',').map(|name| name.strip_prefix('+').map(String::from));
                Some((Tool::Lein, added.collect::<Option<_>>()?))
            }
            _ => None,
        };
    }
    let mut aliases = Vec::new();
    for word in line.trim_end_matches(" -m kaocha.runner").strip_prefix("clojure ")?.split_whitespace() {
        let names = ["-M", "-A", "-X"].iter().find_map(|flag| word.strip_prefix(flag))?;
        names.chars().all(|c| c.is_alphanumeric() || ":/-_.".contains(c)).then_some(())?;
        aliases.extend(names.split(':').filter(|name| !name.is_empty()).map(String::from));
    }
    Some((Tool::Deps, aliases))
}
