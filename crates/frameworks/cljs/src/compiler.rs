//! Tests compiled for Node by ClojureScript's own compiler.

use crate::session::{Session, lock_output};
use anyhow::{Result, ensure};
use clojure_tools::cljs_sources::{Source, folders};
use clojure_tools::jvm::Jvm;
use clojure_tools::project::{Project, Tool};
use engine::stamp::{Memo, digest, stamp, touch};
use engine::{Discovery, Driver, Job, Launch, Namespace, Work};
use host::project;
use protocol::{Problem, SuiteError};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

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

pub struct Compiler<'a> {
    session: Arc<Session<'a>>,
    /// Made for the first process, and shared by the others.
    output: Mutex<Option<Output>>,
}

struct Output {
    folder: PathBuf,
    _lock: File,
    /// Those of the namespaces that were left out of the build, or `None` if there is no build.
    errors: Option<Vec<SuiteError>>,
}

impl<'a> Compiler<'a> {
    pub fn new(session: Arc<Session<'a>>) -> Self {
        Self { session, output: Mutex::default() }
    }
}

impl Driver for Compiler<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Namespaces
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.session.namespaces())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (session, mut output) = (&self.session, self.output.lock().unwrap());
        let output = match &mut *output {
            Some(output) => output,
            none => none.insert(build(session)?),
        };
        let Some(errors) = &output.errors else { return Ok(None) };
        let mut load = Vec::new();
        for ns in work.namespaces() {
            match errors.iter().find(|error| error.ns.as_deref() == Some(ns)) {
                None => load.push(ns),
                Some(_) if work.is_restart => {}
                Some(error) => session.job.report(error.clone()),
            }
        }
        Ok((!load.is_empty()).then(|| session.launch(session.node("cljs.main", &output.folder), load)))
    }
}

fn build(session: &Session) -> Result<Output> {
    let job = session.job;
    let mut project = with_compiler(job)?;
    // lein-cljsbuild keeps its folders off the classpath.
    let is_needed =
        |source: &&Source| source.has_tests || source.file.starts_with(job.suite.root.join("src"));
    for folder in folders(session.sources.0.iter().filter(is_needed)) {
        if !project.classpath.contains(&folder) {
            project.classpath.push(folder);
        }
    }
    let jvm = Jvm::new(job.suite, &project)?;
    let jars: Vec<_> = jvm.classpath.iter().map(|entry| (entry, stamp(entry))).collect();
    let options: Vec<_> = job.args().map(|given| (given, stamp(&jvm.root.join(given)))).collect();
    let key = digest((&jvm.root, jars, options, &jvm.options));
    let folder = Memo::folder()?.join(format!("cljs-{key}"));
    let command = job.unless_dry(command(session, &jvm, &folder))?;
    let _lock = lock_output(&folder)?;
    touch(&folder);
    let errors = compile(session, command, &jvm, &folder)?;
    Ok(Output { folder, _lock, errors })
}

/// The project with its aliases for tests, and with one that brings the compiler if those do not.
fn with_compiler(job: &Job) -> Result<Project> {
    let suite = job.suite;
    ensure!(suite.config.command.is_empty(), "the `command` of a cljs suite must run nbb or shadow-cljs");
    let has_compiler = |project: &Project| {
        let is_compiler = |entry: &PathBuf| entry.to_string_lossy().contains("/clojurescript-");
        suite.setting("classpath").is_some_and(|given| !given.is_empty())
            || project.classpath.iter().any(is_compiler)
    };
    let mut found = Project::for_tests(job)?;
    if suite.setting("aliases").is_none() && !has_compiler(&found) {
        let tool = Tool::of(suite)?;
        if let Some(alias) = SIGNS.iter().find_map(|sign| tool.alias_with(suite, sign)) {
            found = Project::resolve(job, tool, &[tool.test_aliases(suite), vec![alias]].concat())?;
        }
    }
    ensure!(
        has_compiler(&found),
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
    command.args(session.tests().map(|test| &test.file)).arg("--").args(session.job.args());
    command
}

/// Compiles all the tests, so that no JVM starts again until a file changes.
/// Returns [`Output::errors`].
fn compile(session: &Session, command: Command, jvm: &Jvm, output: &Path) -> Result<Option<Vec<SuiteError>>> {
    let files = || jvm.folders().flat_map(|folder| files_below(folder).map(move |file| (folder, file)));
    let is_cljs = |file: &Path| file.extension().is_some_and(|end| end == "cljs");
    let stamped = files().map(|(_, file)| (file.clone(), stamp(&file)));
    let (sources, others): (BTreeMap<_, _>, _) = stamped.partition(|(file, _)| is_cljs(file));
    let tests = session.tests().map(|test| test.file.clone()).collect();
    let now = Built { sources, others: digest((others, &jvm.environment)), tests };
    let memo = Memo(output.join("built.json"));
    let last: Built = memo.read().unwrap_or_default();
    if last == now {
        return Ok(Some(Vec::new()));
    }
    // The compiler goes by a file's own time alone, and would keep what an old macro expanded to.
    let is_stale = |file: &Path| last.others != now.others || last.sources.get(file) != now.sources.get(file);
    for (folder, file) in files() {
        if (is_cljs(&file) || file.extension().is_some_and(|end| end == "cljc")) && is_stale(&file) {
            _ = std::fs::remove_file(output.join(file.strip_prefix(folder)?).with_extension("js"));
        }
    }
    memo.write(&Built { sources: now.sources.clone(), others: now.others.clone(), tests: Vec::new() });
    let reply = session.job.ask(command)?;
    let (errors, printed): (Vec<&str>, Vec<&str>) =
        reply.stdout.split_inclusive('\n').partition(|line| line.starts_with("verdikt-error\t"));
    session.job.show(&(printed.concat() + &reply.stderr));
    ensure!(
        reply.end.succeeded() || !errors.is_empty(),
        "the ClojureScript compiler {}",
        host::os::describe(&reply.end)
    );
    if errors.is_empty() {
        memo.write(&now);
    }
    let errors = errors.into_iter().map(|line| compile_error(line, session));
    if reply.end.succeeded() {
        return Ok(Some(errors.collect()));
    }
    errors.for_each(|error| session.job.report(error));
    Ok(None)
}

/// Reads a line from compile.clj.
fn compile_error(line: &str, session: &Session) -> SuiteError {
    let mut fields = line.trim_end().splitn(4, '\t').skip(1);
    let [file, line, cause] = [(); 3].map(|()| fields.next().unwrap_or(""));
    let test = session.tests().find(|test| test.file == Path::new(file));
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
