//! A JUnit Platform listener, compiled on first use.

use crate::engine::{Job, install_probe};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

const CLASS: &str = "VerdiktListener.class";

/// The listener, its registration, and as much of JUnit as compiling it takes.
const FILES: &[(&str, &str)] = &[
    ("VerdiktListener.java", include_str!("probe/VerdiktListener.java")),
    ("classes/META-INF/services/org.junit.platform.launcher.TestExecutionListener", "VerdiktListener\n"),
    ("stubs/org/junit/platform/engine/TestSource.java", "package org.junit.platform.engine; public interface TestSource {}"),
    (
        "stubs/org/junit/platform/engine/TestExecutionResult.java",
        "package org.junit.platform.engine; public class TestExecutionResult {}",
    ),
    (
        "stubs/org/junit/platform/engine/support/descriptor/MethodSource.java",
        "package org.junit.platform.engine.support.descriptor;
         public abstract class MethodSource implements org.junit.platform.engine.TestSource {
             public abstract String getClassName();
             public abstract String getMethodName();
         }",
    ),
    (
        "stubs/org/junit/platform/launcher/TestIdentifier.java",
        "package org.junit.platform.launcher;
         public abstract class TestIdentifier {
             public abstract boolean isTest();
             public abstract java.util.Optional<org.junit.platform.engine.TestSource> getSource();
         }",
    ),
    (
        "stubs/org/junit/platform/launcher/TestExecutionListener.java",
        "package org.junit.platform.launcher;
         public interface TestExecutionListener {
             void executionStarted(TestIdentifier test);
             void executionFinished(TestIdentifier test, org.junit.platform.engine.TestExecutionResult result);
         }",
    ),
];

/// The folder to add to the tests' classpath.
pub fn classes(job: &Job) -> Result<PathBuf> {
    let folder = install_probe(FILES)?;
    let classes = folder.join("classes");
    if !classes.join(CLASS).exists() && !job.query.dry_run {
        let draft = tempfile::tempdir_in(&folder)?;
        let of_jdk = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/javac"));
        let mut javac = job.suite.command(of_jdk.filter(|file| file.exists()).unwrap_or("javac".into()));
        javac.current_dir(&folder).args([
            "-source",
            "8",
            "-target",
            "8",
            "-implicit:none",
            "-classpath",
            "stubs",
        ]);
        javac.args(["-J-XX:TieredStopAtLevel=1", "VerdiktListener.java", "-d"]).arg(draft.path());
        job.read(javac)?;
        fs::rename(draft.path().join(CLASS), classes.join(CLASS))?;
    }
    Ok(classes)
}
