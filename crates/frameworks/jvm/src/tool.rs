//! What Maven and Gradle have in common as commands.

use engine::{Job, Message, WHOLE_SUITE};
use protocol::{Assertion, Outcome, Problem, SuiteError, TestEnd};
use std::process::Command;

/// The configured command, the project's wrapper, or the program. `options` is the variable for its JVM's options.
pub fn launcher(job: &Job, wrapper: &str, program: &str, options: &str) -> Command {
    let suite = job.suite;
    let wrapper = suite.root.ancestors().map(|folder| folder.join(wrapper)).find(|file| file.is_file());
    let mut command = match (job.launcher(), wrapper) {
        (Some(configured), _) => configured,
        (None, Some(wrapper)) if which::which(&wrapper).is_ok() => suite.command(wrapper),
        (None, Some(wrapper)) => {
            let mut shell = suite.command("sh");
            shell.arg(wrapper);
            shell
        }
        (None, None) => suite.command(program),
    };
    // That JVM lives too briefly to repay the optimising compiler. Tests get their own.
    if suite.variable(options).is_none() {
        command.env(options, "-XX:TieredStopAtLevel=1");
    }
    command
}

/// A failed check of a whole run, which no retry can make good.
pub fn failed_check(name: &str, message: &str) -> Message {
    let assertions = vec![Assertion::fault(message)];
    TestEnd { assertions, ..TestEnd::new(WHOLE_SUITE, name, Outcome::Failed) }.into()
}

pub fn compile_error(file: &str, line: &str, message: &str) -> SuiteError {
    let error = SuiteError::new(Problem::Load, format!("the build did not compile: {message}"));
    SuiteError { file: Some(file.into()), line: line.parse().ok(), ..error }
}
