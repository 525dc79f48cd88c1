//! The probe's Java classes, compiled on first use.

use anyhow::Result;
use engine::{Job, install_probe};
use std::fs;
use std::path::{Path, PathBuf};

/// For the tests' classpath. They tell which test is under way, and the agent what it uses.
pub const LISTENERS: &[(&str, &str)] = engine::probe_files!(
    "agent/VerdiktAgent.java"
    "agent/VerdiktCall.java"
    "agent/VerdiktClassFile.java"
    "agent/VerdiktJUnit4Agent.java"
    "agent/VerdiktMethod.java"
    "agent/VerdiktUsage.java"
    "listeners/VerdiktEvents.java"
    "listeners/VerdiktGradleListener.java"
    "listeners/VerdiktJUnit4Listener.java"
    "listeners/VerdiktPlatformListener.java"
    "listeners/VerdiktTestNgListener.java"
    "listeners/META-INF/services/org.junit.platform.launcher.TestExecutionListener"
    "listeners/META-INF/services/org.testng.ITestNGListener"
);

/// As much of other libraries as compiling takes, one `CLASS: DECLARATION` a line.
const STUBS: &str = include_str!("../probe/stubs.txt");

/// Installs the files, with each class beside its source, and returns their folder. A source has one class.
pub fn compiled(job: &Job, files: &[(&str, &str)]) -> Result<PathBuf> {
    let stub = |line: &str| {
        let (class, declaration) = line.split_once(": ")?;
        let text = format!("package {}; {declaration}", class.rsplit_once('.')?.0);
        Some((format!("stubs/{}.java", class.replace('.', "/")), text))
    };
    let stubs: Vec<_> = STUBS.lines().filter_map(stub).collect();
    let stubs = stubs.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    let folder = install_probe(&stubs.chain(files.iter().copied()).collect::<Vec<_>>())?;
    let sources: Vec<&str> =
        files.iter().map(|(path, _)| *path).filter(|path| path.ends_with(".java")).collect();
    let class_file = |source: &str| folder.join(source).with_extension("class");
    if sources.iter().all(|source| class_file(source).exists()) {
        return Ok(folder);
    }
    let draft = tempfile::tempdir_in(&folder)?;
    let of_jdk = job.suite.variable("JAVA_HOME").map(|home| Path::new(&home).join("bin/javac"));
    let mut javac = job.suite.command(of_jdk.filter(|file| file.exists()).unwrap_or("javac".into()));
    javac.current_dir(&folder).args("-source 8 -target 8 -implicit:none -classpath stubs".split(' '));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-d"]).arg(draft.path()).args(&sources);
    job.read(javac)?;
    for file in sources.into_iter().map(class_file) {
        fs::rename(draft.path().join(file.file_name().unwrap_or_default()), file)?;
    }
    Ok(folder)
}
