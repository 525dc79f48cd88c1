//! The listeners that tell which test is under way, compiled on first use.

use crate::engine::{Job, install_probe};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

/// For the tests' classpath, and for Maven's own.
const LISTENERS: &str = "listeners";
const EXTENSION: &str = "extension";

/// Each class, with the folder that it belongs in.
const CLASSES: [(&str, &str, &str); 4] = [
    (LISTENERS, "VerdiktEvents", include_str!("probe/VerdiktEvents.java")),
    (LISTENERS, "VerdiktPlatformListener", include_str!("probe/VerdiktPlatformListener.java")),
    (LISTENERS, "VerdiktJUnit4Listener", include_str!("probe/VerdiktJUnit4Listener.java")),
    (EXTENSION, "VerdiktExtension", include_str!("probe/VerdiktExtension.java")),
];

/// As much of JUnit and Maven as compiling them takes, one `CLASS: DECLARATION` a line.
const STUBS: &str = include_str!("probe/stubs.txt");

/// Maven's arguments for loading the listeners. The one that loads creates the file `listening`.
pub fn arguments(job: &Job, listening: &Path) -> Result<Vec<String>> {
    let folder = compiled(job)?;
    let mut arguments = vec![
        format!("-Dmaven.test.additionalClasspath={}", folder.join(LISTENERS).display()),
        format!("-Dverdikt.listening={}", listening.display()),
    ];
    // Reaching into the build is worth its risk only where single tests must be timed.
    arguments.extend(
        job.query.timeout.map(|_| format!("-Dmaven.ext.class.path={}", folder.join(EXTENSION).display())),
    );
    Ok(arguments)
}

fn compiled(job: &Job) -> Result<PathBuf> {
    let files = files();
    let folder =
        install_probe(&files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>())?;
    let class_files = CLASSES.map(|(place, name, _)| folder.join(place).join(format!("{name}.class")));
    if job.query.dry_run || class_files.iter().all(|file| file.exists()) {
        return Ok(folder);
    }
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
    javac.args(CLASSES.map(|(_, name, _)| format!("{name}.java")));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-d"]).arg(draft.path());
    job.read(javac)?;
    for file in class_files {
        fs::rename(draft.path().join(file.file_name().unwrap_or_default()), file)?;
    }
    Ok(folder)
}

fn files() -> Vec<(String, String)> {
    let stub = |line: &str| {
        let (class, declaration) = line.split_once(": ")?;
        let text = format!("package {}; {declaration}", class.rsplit_once('.')?.0);
        Some((format!("stubs/{}.java", class.replace('.', "/")), text))
    };
    let service = "org.junit.platform.launcher.TestExecutionListener";
    let registrations = [
        (format!("{LISTENERS}/META-INF/services/{service}"), "VerdiktPlatformListener\n".into()),
        (format!("{EXTENSION}/META-INF/plexus/components.xml"), include_str!("probe/components.xml").into()),
    ];
    let sources = CLASSES.map(|(_, name, text)| (format!("{name}.java"), text.into()));
    STUBS.lines().filter_map(stub).chain(registrations).chain(sources).collect()
}
