//! Asking GoogleTest programs for their cases.

use crate::listing::{Declared, Kind, read_json};
use anyhow::Result;
use engine::tokens::Tokens;
use engine::{Job, text_of};
use protocol::Test;
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

/// A program that links GoogleTest holds one of these, even if it is stripped.
const MARKS: &[&str] = &["MakeAndRegisterTestInfo", "GTEST_SHARD_STATUS_FILE"];
/// With these, a test's result is not that of its cases.
const OWN_VERDICT: &[&str] = &["WILL_FAIL", "PASS_REGULAR_EXPRESSION"];
/// With these, a program does not print one result for each case.
const OTHER_OUTPUT: &[&str] = &["--gtest_brief", "--gtest_repeat", "--gtest_list_tests"];
const FILTER: &str = "--gtest_filter=";

#[derive(Deserialize)]
struct Report {
    testsuites: Vec<Suite>,
}

#[derive(Deserialize)]
struct Suite {
    name: String,
    testsuite: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    file: Option<String>,
    line: Option<u32>,
}

pub struct Programs<'a> {
    job: &'a Job<'a>,
    has_mark: HashMap<String, bool>,
    /// The cases of each command that CTest runs case by case, by name.
    cases: HashMap<Vec<String>, BTreeMap<String, Test>>,
}

impl<'a> Programs<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, has_mark: HashMap::new(), cases: HashMap::new() }
    }

    /// `None` if the test is not GoogleTest's, or cannot be followed case by case.
    pub fn cases_of(&mut self, test: &Declared) -> Result<Option<(Kind, Vec<Test>)>> {
        let words = &test.command;
        if OWN_VERDICT.iter().any(|name| test.property(name).is_some())
            || words.iter().any(|word| OTHER_OUTPUT.iter().any(|flag| word.starts_with(flag)))
        {
            return Ok(None);
        }
        let filter = words.iter().position(|word| word.starts_with(FILTER));
        if let Some(at) =
            filter.filter(|&at| at > 0 && !words[at][FILTER.len()..].contains(['*', '?', ':', '-']))
        {
            let program: Vec<String> =
                words.iter().filter(|word| !word.starts_with("--gtest_")).cloned().collect();
            if !self.cases.contains_key(&program) {
                let ns = words[..at].iter().rfind(|word| !word.starts_with('-') && word.contains('/'));
                let ns = ns.and_then(|word| word.rsplit('/').next()).unwrap_or(&test.name);
                let cases = self.list(test, &program, ns)?.into_iter().map(|case| (case.var.clone(), case));
                self.cases.insert(program.clone(), cases.collect());
            }
            let case = self.cases[&program].get(&words[at][FILTER.len()..]);
            return Ok(case.map(|case| (Kind::Case, vec![case.clone()])));
        }
        // Any other program would take the request for a list as a request to run.
        let is_gtest = filter.is_some() || words.first().is_some_and(|program| self.has_mark(program));
        let cases = if is_gtest { self.list(test, words, &test.name)? } else { Vec::new() };
        Ok((!cases.is_empty()).then_some((Kind::Program, cases)))
    }

    fn has_mark(&mut self, program: &str) -> bool {
        *self.has_mark.entry(program.into()).or_insert_with(|| {
            let bytes = std::fs::read(program).unwrap_or_default();
            !bytes.starts_with(b"#!")
                && MARKS.iter().any(|mark| memchr::memmem::find(&bytes, mark.as_bytes()).is_some())
        })
    }

    /// Nothing if the program gives no list, as when it needs a fixture. CTest then says how it went.
    fn list(&self, test: &Declared, words: &[String], ns: &str) -> Result<Vec<Test>> {
        let file = tempfile::NamedTempFile::new()?;
        let mut command = self.job.suite.command(&words[0]);
        command
            .args(&words[1..])
            .arg("--gtest_list_tests")
            .arg(format!("--gtest_output=json:{}", file.path().display()));
        command.envs(test.list("ENVIRONMENT").filter_map(|pair| pair.split_once('=')));
        let folder = test.property("WORKING_DIRECTORY").and_then(|value| value.as_str());
        folder.into_iter().for_each(|folder| _ = command.current_dir(folder));
        let has_listed = self.job.ask(command).is_ok_and(|reply| reply.end.succeeded());
        let suites = read_json::<Report>(file.path())
            .into_iter()
            .filter(|_| has_listed)
            .flat_map(|all| all.testsuites);
        let mut tests = Vec::new();
        for Suite { name: suite, testsuite } in suites {
            for Case { name, file, line } in testsuite {
                let (var, file) =
                    (from_escaped_bytes(format!("{suite}.{name}")), file.map(from_escaped_bytes));
                tests.push(Test { ns: ns.into(), var, file, line, ..Test::default() });
            }
        }
        self.job.scope.files_with_lines.iter().for_each(|file| add_last_lines(&mut tests, file));
        Ok(tests)
    }
}

/// Where `char` is signed, GoogleTest's JSON has each byte of a UTF-8 sequence as a character of its own.
fn from_escaped_bytes(text: String) -> String {
    let bytes: Option<Vec<u8>> = text.chars().map(|c| u8::try_from(c).ok()).collect();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text)
}

/// A case ends at the brace that closes its body.
fn add_last_lines(tests: &mut [Test], file: &Path) {
    let ends = Tokens::new(r#"R"\w*\([\s\S]*?\)\w*"|\d[\w']*|[{}]"#).ends(&text_of(file), "{", "}");
    for test in tests.iter_mut().filter(|test| test.file.as_ref().is_some_and(|own| file == own)) {
        test.end_line = ends.range(test.line.unwrap_or(0)..).next().map(|(_, &end)| end);
    }
}
