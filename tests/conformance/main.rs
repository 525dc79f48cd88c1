//! The same scenario against every framework, with the real tools. `row.rs` says what a row holds.

mod row;
#[path = "../support/mod.rs"]
mod support;

use row::{Check, Edit, Row, Span};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use support::{Project, assert_error, assert_verdict, failed_ids};

macro_rules! table {
    ($($framework:ident)*) => {
        const FRAMEWORKS: &[&str] = &[$(stringify!($framework)),*];
        $(#[test] fn $framework() { Scenario::of(&stringify!($framework).replace('_', "-")).play() })*
    };
}

table! { bats busted cargo cljs clojure command ctest django ginkgo go gradle jest kaocha lua_plugin maven mocha node pytest rspec unittest vitest }

#[test]
fn every_framework_is_in_the_table() {
    let refusal = Project::new().verdict(&["--framework", "none"]);
    let (_, known) = refusal["note"].as_str().unwrap().split_once("there are ").unwrap();
    // The rows of outside adapters, and of what runs within Go.
    let known: BTreeSet<String> =
        known.split(", ").chain(["bats", "ginkgo"]).map(|name| name.replace('-', "_")).collect();
    assert_eq!(known, FRAMEWORKS.iter().map(|name| name.to_string()).collect());
}

struct Scenario {
    framework: String,
    row: Row,
    project: Project,
}

impl Drop for Scenario {
    fn drop(&mut self) {
        self.row.teardown.iter().for_each(|script| _ = self.project.shell(script));
    }
}

impl Scenario {
    fn of(framework: &str) -> Self {
        let crates = std::fs::read_dir(support::checkout().join("crates/frameworks")).unwrap();
        let mut folders = crates.map(|entry| entry.unwrap().path().join("conformance").join(framework));
        let folder =
            folders.find(|folder| folder.exists()).expect("the framework has no row").display().to_string();
        let text = std::fs::read_to_string(support::checkout().join(&folder).join("row.json"));
        let row: Row = serde_json::from_str(&text.unwrap()).unwrap();
        let tools = support::tools().display().to_string();
        let mut project = Project::named("my prøject").with_env("TOOLS", &tools);
        for (name, value) in &row.env {
            let value = value.replace("$TOOLS", &tools).replace("$PATH", &std::env::var("PATH").unwrap());
            project = project.with_env(name, value);
        }
        project.copy(&format!("{folder}/project"), ".");
        let setup = project.shell(row.setup.as_deref().unwrap_or("true"));
        assert_eq!(setup.code, 0, "{setup:#?}");
        Self { framework: framework.into(), row, project }
    }

    fn play(&self) {
        self.run_everything();
        let checks = [
            (Check::Trace, Self::trace as fn(&Self)),
            (Check::List, Self::list),
            (Check::SelectById, Self::select_by_id),
            (Check::SelectById, Self::select_by_rerun_command),
            (Check::SelectByLine, Self::select_by_every_line),
            (Check::SelectByLine, Self::select_by_line),
            (Check::SelectByTag, Self::select_by_tag),
            (Check::Retest, Self::retest),
            (Check::FailFast, Self::fail_fast),
            (Check::Hang, Self::hang),
            (Check::Exit, Self::exit),
            (Check::Retries, Self::retries),
            (Check::Shards, Self::shards),
            (Check::Jobs, Self::jobs),
            (Check::Changed, Self::changed),
        ];
        for (check, make) in checks.into_iter().filter(|(check, _)| self.can(*check)) {
            println!("checking {check:?}");
            make(self);
        }
        self.load_error();
    }

    fn can(&self, check: Check) -> bool {
        !self.row.cannot.contains_key(&check)
    }

    fn passing(&self) -> u64 {
        (self.row.pass.len() + self.row.awkward.len()) as u64
    }

    /// Each test with its outcome, a test that errored being `failed` too.
    fn outcomes(&self) -> Vec<(&str, &str)> {
        let Row { pass, awkward, skip, fail, error, .. } = &self.row;
        let passed = pass.iter().chain(awkward).map(|id| (id.as_str(), "passed"));
        sorted(passed.chain([(skip.as_str(), "skipped"), (&fail.id, "failed"), (&error.id, "failed")]))
    }

    /// The results of the last run.
    fn results(&self) -> Vec<Value> {
        self.project.verdikt(&["report", "--format", "events"]).events("test-end")
    }

    fn result(&self, wanted: &str) -> Value {
        self.results().into_iter().find(|result| id(result) == wanted).expect(wanted)
    }

    fn ids_run(&self) -> Vec<String> {
        sorted(self.results().iter().map(id))
    }

    #[track_caller]
    fn assert_each_ran_once(&self, results: &[Value]) {
        let outcome = |result: &Value| result["outcome"].as_str().unwrap().replace("errored", "failed");
        let found = sorted(results.iter().map(|result| (id(result), outcome(result))));
        assert_eq!(json!(found), json!(self.outcomes()));
    }

    fn run_everything(&self) {
        let Row { fail, error, .. } = &self.row;
        let verdict = self.project.verdict(&["--explain"]);
        assert_verdict(&verdict, "failed", [self.passing(), 2, 1]);
        assert_explained(&verdict);
        self.assert_each_ran_once(&self.results());
        for (id, file, line) in [(&fail.id, &fail.file, fail.line), (&error.id, &error.file, error.line)] {
            let failure = failure(&verdict, id);
            assert_eq!((&failure["file"], &failure["line"]), (&json!(file), &json!(line)), "{verdict:#}");
        }

        let failed = self.result(&fail.id);
        let assertion = failed["assertions"].as_array().unwrap().iter().find(|one| one["type"] == "fail");
        let values = ["expected", "actual"].map(|key| assertion.unwrap()[key].as_str().map(str::trim));
        assert_eq!(values, [Some(&*fail.expected), Some(&*fail.actual)], "{failed:#}");
        assert!(
            failed["output"].to_string().contains("some output") || !self.can(Check::Output),
            "{failed:#}"
        );

        let sources = self.project.verdikt(&["report", "--format", "events"]).events("source-start");
        let detected: BTreeSet<_> =
            sources.iter().filter_map(|one| one["suite"]["framework"].as_str()).collect();
        assert_eq!(detected, [self.row.within.as_ref().unwrap_or(&self.framework).as_str()].into());
    }

    fn trace(&self) {
        let (error, result) = (&self.row.error, self.result(&self.row.error.id));
        let index = result["assertions"].as_array().unwrap().iter().position(|one| one["type"] != "pass");
        let (ns, var) = (result["ns"].as_str().unwrap(), result["var"].as_str().unwrap());
        let trace =
            self.project.verdikt(&["trace", ns, var, &index.unwrap().to_string(), "--format", "json"]);
        let trace = trace.json();
        assert_eq!(trace.as_array().unwrap().len(), error.causes.len(), "{trace:#}");
        for (at, message) in error.causes.iter().enumerate() {
            assert!(trace[at]["message"].as_str().unwrap().contains(message), "{trace:#}");
        }
        let frames = trace[0]["stacktrace"].as_array().unwrap();
        assert!(frames.iter().any(|frame| frame["line"] == error.line), "{trace:#}");
    }

    fn list(&self) {
        let listed = self.project.verdikt(&["list"]);
        let ids: Vec<&str> = self.outcomes().into_iter().map(|(id, _)| id).collect();
        assert_eq!((sorted(listed.stdout.lines()), listed.code), (ids, 0), "{listed:#?}");
    }

    fn select_by_id(&self) {
        let missing = format!("{}gone", self.row.pass[0]);
        let ids = self.row.awkward.iter().chain([&missing]);
        let verdict = self.project.verdict(&ids.flat_map(|id| ["--var", id]).collect::<Vec<_>>());
        assert_error(&verdict, &missing);
        assert_verdict(&verdict, "error", [self.row.awkward.len() as u64, 0, 0]);
        assert_eq!(self.ids_run(), sorted(self.row.awkward.clone()));
    }

    /// Only a failure prints its command, so a filter makes one of each awkward test.
    fn select_by_rerun_command(&self) {
        let filter = r#"filter=sed 's/"outcome":"passed"/"outcome":"failed"/'"#;
        let ids = self.row.awkward.iter().flat_map(|id| ["--var", id]);
        let report = self
            .project
            .verdikt(&Vec::from_iter(ids.chain(["--stage", filter, "--session", "rerun"])))
            .stdout;
        let commands: Vec<&str> =
            report.lines().filter_map(|line| line.trim_start().strip_prefix("rerun │ ")).collect();
        let run = |command: &&str| {
            assert_verdict(
                &self.project.shell(&format!("{command} --format verdict")).verdict(),
                "passed",
                [1, 0, 0],
            );
            self.ids_run()
        };
        assert_eq!(sorted(commands.iter().flat_map(run)), sorted(self.row.awkward.clone()), "{report}");
    }

    /// A line that selects nothing is an error, and one that selects another test shows in the list.
    fn select_by_every_line(&self) {
        assert!(!self.row.spans.is_empty());
        for Span { file, lines: [first, last], ids } in &self.row.spans {
            let places: Vec<String> = (*first..=*last).map(|line| format!("{file}:{line}")).collect();
            let listed = self
                .project
                .verdikt(&Vec::from_iter(["list"].into_iter().chain(places.iter().map(String::as_str))));
            assert_eq!(
                (sorted(listed.stdout.lines()), listed.code),
                (sorted(ids.iter().map(String::as_str)), 0),
                "{listed:#?}"
            );
        }
    }

    fn select_by_line(&self) {
        let fail = &self.row.fail;
        let ran = self.project.verdikt(&[&format!("{}:{}", fail.file, fail.line), "-s", "--format=verdict"]);
        assert_verdict(&ran.verdict(), "failed", [0, 1, 0]);
        assert!(!self.can(Check::Output) || ran.stderr.contains("some output"), "{ran:#?}");
        assert_eq!(self.ids_run(), [fail.id.as_str()]);
    }

    fn select_by_tag(&self) {
        let verdict = self.project.verdict(&["--include", self.row.tag.as_ref().expect("a tag")]);
        assert_verdict(&verdict, "passed", [1, 0, 0]);
        assert_eq!(self.ids_run(), self.row.pass[..1]);
    }

    fn retest(&self) {
        assert_verdict(&self.verdict_after(&self.row.fix, &["retest"]), "failed", [1, 1, 0]);
        assert_eq!(self.ids_run(), sorted([self.row.fail.id.as_str(), &self.row.error.id]));
    }

    fn fail_fast(&self) {
        let verdict = self.project.verdict(&["--fail-fast"]);
        assert_eq!((&verdict["status"], &verdict["failed"]), (&json!("failed"), &json!(1)), "{verdict:#}");
    }

    fn hang(&self) {
        let seconds = self.row.timeout.unwrap_or(1).to_string();
        let verdict = self.verdict_after(self.row.hang.as_ref().expect("a hang"), &["--timeout", &seconds]);
        self.assert_spoiled(&verdict);
        assert!(verdict["failures"].to_string().contains("timed out"), "{verdict:#}");
    }

    fn exit(&self) {
        self.assert_spoiled(&self.verdict_after(self.row.exit.as_ref().expect("an exit"), &[]));
    }

    fn retries(&self) {
        let verdict = self.verdict_after(self.row.flaky.as_ref().expect("a flake"), &["--retries", "1"]);
        self.project.shell("find . -name tried -prune -exec rm -r {} +");
        assert_verdict(&verdict, "failed", [self.passing(), 2, 1]);
        assert_eq!(verdict["flaky"], 1, "{verdict:#}");
    }

    fn shards(&self) {
        let mut results = Vec::new();
        for index in ["1", "2"] {
            let out = format!("events=../{index}.jsonl");
            results.extend(
                self.project
                    .verdikt(&["--shard", &format!("{index}/2"), "--out", &out, "--format", "events"])
                    .events("test-end"),
            );
        }
        self.assert_each_ran_once(&results);
        assert_verdict(
            &self.project.verdict(&["merge", "../1.jsonl", "../2.jsonl"]),
            "failed",
            [self.passing(), 2, 1],
        );
    }

    fn jobs(&self) {
        assert_verdict(&self.project.verdict(&["-j", "2"]), "failed", [self.passing(), 2, 1]);
        self.assert_each_ran_once(&self.results());
    }

    fn changed(&self) {
        // A filter has the store see a green run. It takes two to tell which files the tool writes.
        let filter = r#"filter=sed -E 's/"outcome":"(failed|errored)"/"outcome":"passed"/'"#;
        let run = || self.project.verdict(&["--changed", "--stage", filter]);
        let idle = std::iter::repeat_with(run)
            .take(3)
            .find(|verdict| verdict["left-out"].as_u64() >= Some(self.passing()));
        assert_eq!(idle.is_some(), self.can(Check::SelectById), "{idle:#?}");
        assert!(self.ids_run().contains(&self.row.skip), "a skipped test has not passed");
        let verdict = self.verdict_after(&self.row.fix, &["--changed"]);
        assert!(self.ids_run().contains(&self.row.fail.id), "{verdict:#}");
    }

    /// The first passing test has errored. Either the rest have run, or the run is an error.
    fn assert_spoiled(&self, verdict: &Value) {
        if self.can(Check::CarryOn) {
            assert_verdict(verdict, "failed", [self.passing() - 1, 3, 1]);
            assert!(failed_ids(verdict).contains(&self.row.pass[0].as_str()), "{verdict:#}");
        } else {
            assert_eq!(verdict["status"], "error", "{verdict:#}");
        }
    }

    fn load_error(&self) {
        let verdict = self.verdict_after(&self.row.load, &[]);
        assert_eq!(verdict["status"], "error", "{verdict:#}");
        if let Some(line) = self.row.load_line {
            let (first, file) = (&verdict["failures"][0], &self.row.load.file);
            assert_eq!((&first["file"], &first["line"]), (&json!(file), &json!(line)), "{verdict:#}");
        }
    }

    /// The verdict on the project with this edit, which is then undone.
    fn verdict_after(&self, edit: &Edit, args: &[&str]) -> Value {
        let original = self.project.read(&edit.file);
        let verdict = self.project.replace(&edit.file, &edit.from, &edit.to).verdict(args);
        self.project.write(&edit.file, original);
        verdict
    }
}

/// Each process has its command, and phases that add up to its time.
fn assert_explained(verdict: &Value) {
    let lines = verdict["explain"].as_array().unwrap();
    let about = |topic: &'static str| lines.iter().filter(move |line| line["topic"] == topic);
    let times: Vec<&Value> = about("time").collect();
    let processes: Vec<_> = times.split_inclusive(|line| line["text"] == "in all").collect();
    assert!(!processes.is_empty() && processes.len() == about("command").count(), "{verdict:#}");
    for (whole, phases) in processes.iter().filter_map(|lines| lines.split_last()) {
        let sum: f64 = phases.iter().map(|line| line["ms"].as_f64().unwrap()).sum();
        assert!(phases.is_empty() || (sum - whole["ms"].as_f64().unwrap()).abs() < 0.1, "{verdict:#}");
    }
}

fn id(result: &Value) -> String {
    protocol::test_id(result["ns"].as_str().unwrap(), result["var"].as_str().unwrap())
}

fn failure<'a>(verdict: &'a Value, id: &str) -> &'a Value {
    verdict["failures"].as_array().unwrap().iter().find(|failure| failure["var"] == id).expect(id)
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort();
    items
}
