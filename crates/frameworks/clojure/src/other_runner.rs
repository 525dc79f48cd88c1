//! A test runner that the probe does not follow. It may check more than clojure.test does, so its own
//! command has the last word on a whole run.

use clojure_tools::project::Tool;
use clojure_tools::syntax::{Form, Reader};
use engine::{Suite, text_of};
use std::process::Command;

/// `None` also if verdikt.toml says how the tests run, or if the command would never end.
pub fn command(suite: &Suite) -> Option<Command> {
    let has_settings = suite.setting("aliases").or(suite.setting("classpath")).is_some();
    if has_settings || !suite.config.command.is_empty() || !suite.config.test_paths.is_empty() {
        return None;
    }
    let (program, argument) = match Tool::of(suite).ok()? {
        Tool::Deps => ("clojure", deps_argument(&text_of(&suite.root.join("deps.edn")))?),
        Tool::Lein => ("lein", lein_argument(&text_of(&suite.root.join("project.clj")))?),
    };
    let mut command = suite.command(program);
    command.arg(argument);
    Some(command)
}

fn deps_argument(text: &str) -> Option<&'static str> {
    let deps = Reader::new(text, ":clj").next()?;
    let alias = deps.get(":aliases")?.get(":test")?;
    let keys = [":exec-fn", ":exec-args", ":ns-default", ":main-opts"];
    let words: Vec<&str> = keys.iter().filter_map(|key| alias.get(key)).flat_map(words).collect();
    let is_followed = words.iter().any(|word| word.starts_with("cognitect.test-runner"));
    let argument = alias.get(":exec-fn").map(|_| "-X:test").or(alias.get(":main-opts").map(|_| "-M:test"));
    argument.filter(|_| !is_followed && !never_ends(&words))
}

fn lein_argument(text: &str) -> Option<&'static str> {
    let aliases = Reader::new(text, ":clj").find_map(|form| form.get(":aliases").cloned())?;
    let alias = aliases.items().chunks_exact(2).find(|pair| pair[0] == Form::Text("test"))?;
    let words = words(&alias[1]);
    // A colon separates sets of profiles, of which the probe runs only the first.
    let is_followed =
        matches!(words[..], ["with-profile" | "with-profiles", set, "test"] if !set.contains(':'));
    (!is_followed && !never_ends(&words)).then_some("test")
}

fn words<'a>(form: &Form<'a>) -> Vec<&'a str> {
    let mut words = Vec::new();
    form.walk(&mut |part| words.extend(part.word()));
    words
}

fn never_ends(words: &[&str]) -> bool {
    let mut parts = words.iter().flat_map(|word| word.split(|c: char| !c.is_alphabetic()));
    parts.any(|part| ["auto", "autotest", "nrepl", "refresh", "repl", "watch"].contains(&part))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_the_probe_cannot_follow_is_run() {
        let deps = |alias| super::deps_argument(&format!("{{:aliases {{:test {{{alias}}}}}}}"));
        assert_eq!(deps(r#":main-opts ["-m" "replay.runner"]"#), Some("-M:test"));
        assert_eq!(deps(":exec-fn my/run"), Some("-X:test"));
        assert_eq!(deps(":exec-fn cognitect.test-runner.api/test"), None);
        assert_eq!(deps(r#":main-opts ["-m" "runner" "--watch"]"#), None);
        assert_eq!(deps(r#":extra-paths ["test"]"#), None);

        let lein =
            |alias| super::lein_argument(&format!(r#"(defproject a "1" :aliases {{"test" [{alias}]}})"#));
        assert_eq!(lein(r#""with-profile" "+old:+new" "test""#), Some("test"));
        assert_eq!(lein(r#""do" ["check"] ["test"]"#), Some("test"));
        assert_eq!(lein(r#""with-profile" "+more" "test""#), None);
    }
}
