//! What Gradle's error messages mean.

use protocol::{Problem, SuiteError};
use regex::Regex;
use std::sync::LazyLock;

/// Starts the account of what went wrong, at the end of a build.
pub const SUMMARY: &str = "FAILURE: Build ";

pub enum Failure {
    /// The results account for it.
    Tests,
    Coverage(String),
    TestJvm(SuiteError),
    Compilation(SuiteError),
    Other(SuiteError),
}

/// A failure in a build script has a place.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?:\* Where:\n[^'\n]*'(.+)' line: (\d+)\n\n)?\* What went wrong:\n((?s).*?)\n(?:\* Try:|\z)";
    Regex::new(pattern).expect("a valid pattern")
});

/// As javac, kotlinc, groovyc and scalac give it.
static COMPILE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(?:(/.+\.java):(\d+): error: |e: (?:file://)?(/.+\.kt):(?: \()?(\d+)(?::\d+|, \d+\):) |(/.+\.groovy): (\d+): |\[Error\] (/.+\.scala):(\d+):(?:\d+:)? )(.*)";
    Regex::new(pattern).expect("a valid pattern")
});

/// The task and the exit status of a test JVM.
static EXIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)for task '(.+?)'.* non-zero exit value (-?\d+)").expect("a valid pattern")
});

pub fn early_exit(task: &str, status: &str) -> SuiteError {
    let message =
        format!("a test JVM of {task} exited early with status {status}, as after System.exit or a crash");
    SuiteError::new(Problem::Other, message)
}

pub fn failures(summary: &str) -> impl Iterator<Item = Failure> {
    FAILURE.captures_iter(summary).map(|found| {
        let message = found[3].trim();
        let says = |texts: &[&str]| texts.iter().any(|text| message.contains(text));
        let error = |problem| SuiteError {
            file: found.get(1).map(|file| file.as_str().into()),
            line: found.get(2).and_then(|line| line.as_str().parse().ok()),
            ..SuiteError::new(problem, message)
        };
        match () {
            () if says(&["\n> There were failing tests."]) => Failure::Tests,
            () if says(&["> Rule violated for "]) => Failure::Coverage(message.into()),
            () if says(&["Process 'Gradle Test Executor "]) => {
                let exit = EXIT.captures(message).map(|found| early_exit(&found[1], &found[2]));
                Failure::TestJvm(exit.unwrap_or_else(|| error(Problem::Other)))
            }
            () if says(&["> Compilation failed", "> Compilation error"]) => {
                Failure::Compilation(error(Problem::Load))
            }
            () => Failure::Other(error(Problem::Load)),
        }
    })
}

/// The first failure in the output of a Gradle that failed.
pub fn summary(output: &str) -> &str {
    FAILURE.captures(output).and_then(|found| found.get(3)).map_or(output, |text| text.as_str()).trim()
}

pub fn compile_error(line: &str) -> Option<SuiteError> {
    let line = Some(line).filter(|line| line.starts_with(['/', 'e', '[']) && line.contains(':'))?;
    let (_, [file, line, message]) = COMPILE_ERROR.captures(line)?.extract();
    // Kotlin gives a URL.
    let file = percent_encoding::percent_decode_str(file).decode_utf8_lossy();
    Some(crate::tool::compile_error(&file, line, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compiler_gives_a_place() {
        for (line, file) in [
            ("/my shop/Cart.java:12: error: no such name", "/my shop/Cart.java"),
            ("e: file:///my%20shop/Cart.kt:12:5 no such name", "/my shop/Cart.kt"),
            ("e: /my shop/Cart.kt: (12, 5): no such name", "/my shop/Cart.kt"),
            ("/my shop/Cart.groovy: 12: no such name", "/my shop/Cart.groovy"),
            ("[Error] /my shop/Cart.scala:12:5: no such name", "/my shop/Cart.scala"),
        ] {
            let error = compile_error(line).expect(line);
            assert_eq!((error.file.as_deref(), error.line), (Some(file), Some(12)));
            assert_eq!(error.message, "the build did not compile: no such name");
        }
        assert!(compile_error("/my shop/Cart.java:12: warning: unchecked").is_none());
    }
}
