//! Tests compiled for Node by ClojureScript's own compiler.

use super::session::{Session, claim};
use super::sources::{self, Source};
use crate::adapters::clojure::jvm::Jvm;
use crate::adapters::clojure::project::{Project, Tool};
use crate::adapters::clojure::stamp::{Memo, digest, stamp, touch};
use crate::engine::{Job, Step};
use anyhow::{Result, ensure};
use host::{project};
use protocol::{Problem, SuiteError};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What marks an alias or a profile as one that brings the compiler.
const SIGNS: &[&str] = &["org.clojure/clojurescript", "cljs-test-runner.main", "cljs.main"];

/// What an output folder was last compiled from.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Built {
    /// The stamp of each .cljs file.
    sources: BTreeMap<PathBuf, Option<[i64; 4]>>,
    /// A digest of the macros, and of whatever those may read: all other files, and the environment.
    others: String,
    /// The tests, if all of them compiled.
    tests: Vec<PathBuf>,
}

pub fn run(session: &Session) -> Result<()> {
    let job = session.job;
    if session.wanted.is_empty() {
        return Ok(());
    }
    let Some(mut project) = with_compiler(job)? else { return Ok(()) };
    // lein-cljsbuild keeps its folders off the classpath.
    let is_needed =
        |source: &&Source| source.has_tests || source.file.starts_with(job.suite.root.join("src"));
    for folder in sources::folders(session.sources.0.iter().filter(is_needed)) {
        if !project.classpath.contains(&folder) {
            project.classpath.push(folder);
        }
    }
    let jvm = Jvm::new(job.suite, &project)?;
    let jars: Vec<_> = jvm.classpath.iter().map(|entry| (entry, stamp(entry))).collect();
    let options: Vec<_> = job.args().map(|given| (given, stamp(&jvm.root.join(given)))).collect();
    let key = digest((&jvm.root, jars, options, &jvm.options));
    let output = Memo::folder()?.join(format!("cljs-{key}"));
    if job.query.dry_run {
        return job.run(Step::plain(command(session, &jvm, &output)));
    }
    let _claim = claim(&output)?;
    touch(&output);
    let compiled = compile(session, &jvm, &project.folders(), &output)?;
    session.run(compiled, || Ok(session.node("cljs.main", &output)))
}

/// The project with its aliases for tests, and with one that brings the compiler if those do not.
fn with_compiler(job: &Job) -> Result<Option<Project>> {
    let (suite, config) = (job.suite, &job.suite.config);
    ensure!(config.command.is_empty(), "the `command` of a cljs suite must run nbb or shadow-cljs");
    let has_compiler = |project: &Project| {
        let is_compiler = |entry: &PathBuf| entry.to_string_lossy().contains("/clojurescript-");
        !config.classpath.is_empty() || project.classpath.iter().any(is_compiler)
    };
    let mut found = Project::for_tests(job)?;
    if config.aliases.is_none() && !found.as_ref().is_none_or(has_compiler) {
        let tool = Tool::of(suite)?;
        if let Some(alias) = SIGNS.iter().find_map(|sign| tool.alias_with(suite, sign)) {
            found = Project::resolve(job, tool, &[tool.test_aliases(suite), vec![alias]].concat())?;
        }
    }
    ensure!(
        found.as_ref().is_none_or(has_compiler),
        "there are ClojureScript tests, but org.clojure/clojurescript is not on the classpath: \
         add it, or name the `aliases` that bring it in verdikt.toml"
    );
    Ok(found)
}

fn command(session: &Session, jvm: &Jvm, output: &Path) -> Command {
    let flags = [jvm.flags_for_a_short_run(), vec!["-Dfile.encoding=UTF-8".into()]].concat();
    let mut command = jvm.command(&flags, &jvm.classpath);
    command.arg("clojure.main").arg(session.probe.join("compile.clj"));
    command.arg(output).arg(project::relative(output, &jvm.root));
    command.args(session.tests.iter().map(|test| &test.file)).arg("--").args(session.job.args());
    command
}

/// Compiles all the tests, so that no JVM starts again until a file changes. Returns those to run.
fn compile<'a>(
    session: &Session<'a>,
    jvm: &Jvm,
    folders: &[PathBuf],
    output: &Path,
) -> Result<Vec<&'a Source>> {
    let files = || folders.iter().flat_map(|folder| files_below(folder).map(move |file| (folder, file)));
    let is_cljs = |file: &Path| file.extension().is_some_and(|end| end == "cljs");
    let stamped = files().map(|(_, file)| (file.clone(), stamp(&file)));
    let (sources, others): (BTreeMap<_, _>, _) = stamped.partition(|(file, _)| is_cljs(file));
    let tests = session.tests.iter().map(|test| test.file.clone()).collect();
    let now = Built { sources, others: digest((others, &jvm.environment)), tests };
    let memo = Memo(output.join("built.json"));
    let last: Built = memo.read().unwrap_or_default();
    if last == now {
        return Ok(session.wanted.clone());
    }
    // The compiler goes by a file's own time alone, and would keep what an old macro expanded to.
    let is_stale = |file: &Path| last.others != now.others || last.sources.get(file) != now.sources.get(file);
    for (folder, file) in files() {
        if (is_cljs(&file) || file.extension().is_some_and(|end| end == "cljc")) && is_stale(&file) {
            _ = std::fs::remove_file(output.join(file.strip_prefix(folder)?).with_extension("js"));
        }
    }
    memo.write(&Built { sources: now.sources.clone(), others: now.others.clone(), tests: Vec::new() });
    let reply = session.job.ask(command(session, jvm, output))?;
    let (errors, printed): (Vec<&str>, Vec<&str>) =
        reply.stdout.split_inclusive('\n').partition(|line| line.starts_with("verdikt-error\t"));
    session.show(&(printed.concat() + &reply.stderr));
    ensure!(
        reply.end.succeeded() || !errors.is_empty(),
        "the ClojureScript compiler {}",
        host::os::describe(&reply.end)
    );
    if errors.is_empty() {
        memo.write(&now);
    }
    let mut compiled = session.wanted.clone();
    for error in errors.into_iter().map(|line| compile_error(line, &session.tests)) {
        let was_wanted = compiled.extract_if(.., |test| error.ns.as_ref() == Some(&test.name)).count() > 0;
        if was_wanted || !reply.end.succeeded() {
            session.job.emit(error);
        }
    }
    Ok(if reply.end.succeeded() { compiled } else { Vec::new() })
}

/// Reads a line from compile.clj.
fn compile_error(line: &str, tests: &[&Source]) -> SuiteError {
    let mut fields = line.trim_end().splitn(4, '\t').skip(1);
    let [file, line, cause] = [(); 3].map(|()| fields.next().unwrap_or(""));
    let test = tests.iter().find(|test| test.file == Path::new(file));
    let (ns, line) = (test.map(|test| test.name.clone()), line.parse().ok().or(test.map(|test| test.line)));
    let message = format!("{} did not compile: {cause}", ns.as_deref().unwrap_or("the suite"));
    let file = (!file.is_empty()).then(|| file.into());
    SuiteError { ns, file, line, ..SuiteError::new(Problem::Load, message) }
}

/// Whatever git ignores too: the compiler sees those.
fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != "node_modules");
    walk.build().flatten().map(ignore::DirEntry::into_path)
}
