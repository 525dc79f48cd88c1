//! Follows Maven's console: which classes run, when reports are due, and what else goes wrong.

use super::results::{Certainty, Results, WHOLE_CLASS};
use crate::adapters::command::LineDecoder;
use protocol::{Body, NsEnd, NsStart, Problem, SourceEnd, SuiteError, TestEnd, TestStart};
use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Looking for new reports takes a look at each old one.
const BETWEEN_READS: Duration = Duration::from_millis(500);
const FORK_FAULTS: &[&str] =
    &["The forked VM terminated without", "There was an error in the forked process", "There was a timeout"];

/// What one run of Maven got through.
#[derive(Default)]
pub struct Seen {
    /// The namespace and name of each result.
    pub results: HashSet<(String, String)>,
    pub finished_classes: HashSet<String>,
    /// A test JVM died. Held back, as the test at fault may be known.
    pub crash: Option<SuiteError>,
}

pub struct Console {
    pub results: Results,
    pub seen: Arc<Mutex<Seen>>,
    /// Whether a result is news to the user.
    pub is_wanted: Box<dyn Fn(&TestEnd) -> bool + Send>,
    /// Exists once the listener has loaded. Without that, a class is the smallest thing seen to start.
    pub listening: PathBuf,
    pub fails_fast: bool,
    pub state: State,
}

#[derive(Default)]
pub struct State {
    running: Vec<String>,
    last_read: Option<Instant>,
    /// Whether there were tests and whether any failed: by the console, and by the reports.
    printed: (bool, bool),
    read: (bool, bool),
    has_stopped: bool,
    /// Maven has said how the build ended.
    has_verdict: bool,
    compile_error: Option<SuiteError>,
    /// Held back, as failed tests or a dead JVM may be all that it means.
    surefire_error: Option<SuiteError>,
    /// What Maven complained of before any test ran.
    early_errors: String,
    has_reported_error: bool,
}

impl Console {
    fn begin_class(&mut self, class: &str, out: &mut Vec<Body>) {
        out.push(NsStart { ns: class.into() }.into());
        // TestNG reports all classes as one.
        out.extend((!self.listening.exists() && class != "TestSuite").then(|| time_class(class, false)));
        self.state.running.push(class.into());
    }

    /// `Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in shop.CartTest`
    fn summary(&mut self, text: &str, out: &mut Vec<Body>) {
        let has_failures = !text.contains("Failures: 0, Errors: 0");
        let Some((_, time)) = text.split_once("Time elapsed: ") else {
            self.state.printed.0 |= !text.starts_with("0,");
            self.state.printed.1 |= has_failures;
            return self.read(Certainty::ModuleOver, out);
        };
        let named = time.split_once("- in ").map(|(_, class)| class.trim());
        let at = self.state.running.iter().rposition(|class| named.is_none_or(|named| named == class));
        let Some(ns) = at.map(|at| self.state.running.remove(at)) else { return };
        let seconds = time.split(' ').next().and_then(|number| number.replace(',', "").parse::<f64>().ok());
        self.seen.lock().unwrap().finished_classes.insert(ns.clone());
        out.push(time_class(&ns, true));
        if has_failures && self.fails_fast {
            self.read(Certainty::ModuleOver, out);
        } else if self.state.last_read.is_none_or(|last| last.elapsed() > BETWEEN_READS) {
            self.read(Certainty::Running, out);
        }
        out.push(NsEnd { ns, ms: seconds.map(|seconds| seconds * 1000.0) }.into());
    }

    fn error(&mut self, text: &str, out: &mut Vec<Body>) {
        let state = &mut self.state;
        if !state.read.0 && state.running.is_empty() {
            state.early_errors.extend([text, "\n"]);
        }
        if let Some(fault) = FORK_FAULTS.iter().find_map(|fault| text.find(fault)) {
            self.seen.lock().unwrap().crash.get_or_insert(SuiteError::new(Problem::Other, &text[fault..]));
        } else if let Some(error) = compile_error(text) {
            state.compile_error.get_or_insert(error);
        } else if text.starts_with("Failed to execute goal") && text.contains("maven-surefire-plugin") {
            state.surefire_error.get_or_insert(SuiteError::new(Problem::Other, text));
        } else if text.starts_with("Failed to execute goal") {
            let compile_error = state.compile_error.take().filter(|_| text.contains("Compilation failure"));
            out.push(compile_error.unwrap_or_else(|| SuiteError::new(Problem::Load, text)).into());
            state.has_reported_error = true;
        }
    }

    fn read(&mut self, certainty: Certainty, out: &mut Vec<Body>) {
        let (state, mut seen) = (&mut self.state, self.seen.lock().unwrap());
        for file in self.results.take(certainty) {
            for body in file.into_iter().filter(|_| !state.has_stopped) {
                let Body::TestEnd(test) = &body else {
                    out.push(body);
                    continue;
                };
                state.read = (true, state.read.1 || test.outcome.is_failure());
                seen.results.insert((test.ns.clone(), test.var.clone()));
                out.extend((self.is_wanted)(test).then_some(body));
            }
            state.has_stopped = self.fails_fast && state.read.1;
        }
        state.last_read = Some(Instant::now());
    }
}

impl LineDecoder for Console {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<Cow<'a, str>> {
        // Before Surefire 2.20 its lines had no level.
        let (level, text) =
            line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or(("", line));
        let is_class = |name: &&str| {
            !name.contains(' ')
                && name.rsplit('.').next().is_some_and(|it| it.starts_with(char::is_uppercase))
        };
        if let Some(class) = text
            .strip_prefix("Running ")
            .filter(is_class)
            .filter(|class| level == "INFO" || level.is_empty() && class.contains("Test"))
        {
            self.begin_class(class, out);
        } else if let Some(summary) = text.strip_prefix("Tests run: ") {
            self.summary(summary, out);
        } else if level == "INFO" && text.starts_with("BUILD ") {
            self.state.has_verdict = true;
        } else if level == "ERROR" {
            self.error(text, out);
        }
        Some(line.into())
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        self.read(Certainty::Over, out);
        let State {
            running,
            has_verdict,
            printed,
            read,
            surefire_error,
            early_errors,
            has_reported_error,
            ..
        } = std::mem::take(&mut self.state);
        let has_crashed = self.seen.lock().unwrap().crash.is_some();
        // What seems to be running at the end of a sound build was a line that a test printed.
        out.extend(
            running.iter().filter(|_| has_verdict && !has_crashed).map(|class| time_class(class, true)),
        );
        if has_crashed {
            out.push(SourceEnd { explained: true, ..SourceEnd::default() }.into());
        } else if printed.0 && !read.0 || printed.1 && !read.1 {
            let message = "Surefire's XML reports are not in target/surefire-reports; give their place as `reports` in verdikt.toml";
            out.push(SuiteError::new(Problem::Other, message).into());
        } else if let Some(error) = surefire_error.filter(|_| !read.1) {
            out.push(error.into());
        } else if !early_errors.is_empty() && !read.0 && !has_reported_error {
            out.push(pom_error(&early_errors).into());
        }
        // The listener cannot say this itself, as there may be any number of JVMs, or none.
        out.push(Body::Unknown(r#"{"event":"done"}"#.into()));
    }
}

fn time_class(class: &str, paused: bool) -> Body {
    TestStart { ns: class.into(), var: WHOLE_CLASS.into(), paused }.into()
}

/// `/app/src/Cart.java:[12,5] cannot find symbol`
fn compile_error(text: &str) -> Option<SuiteError> {
    let (file, rest) = text.split_once(":[").filter(|(file, _)| file.starts_with('/'))?;
    let (place, message) = rest.split_once("] ")?;
    let (file, line) = (Some(file.into()), place.split(',').next()?.parse().ok());
    Some(SuiteError {
        file,
        line,
        ..SuiteError::new(Problem::Load, format!("the build did not compile: {message}"))
    })
}

/// `The project (/app/pom.xml) has 1 error`, and then `… @ line 7, column 3`
fn pom_error(said: &str) -> SuiteError {
    let file = said
        .split_once(" (/")
        .and_then(|(_, rest)| rest.split_once(") has"))
        .map(|(file, _)| format!("/{file}"));
    let line = said.split_once(" line ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    let gist: Vec<&str> = said.lines().take_while(|line| !line.starts_with("To see the full")).collect();
    SuiteError { file, line, ..SuiteError::new(Problem::Load, gist.join("\n").trim()) }
}
