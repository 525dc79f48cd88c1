//! The `java` command that starts a project's JVM.

use crate::java::{environment, find_java};
use crate::project::Project;
use anyhow::Result;
use engine::Suite;
use engine::stamp::{Environment, Memo, digest, stamp};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// The JVM takes options from these too.
const OPTION_VARIABLES: &[&str] = &["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

/// What tells a `java` that is only a shim which JDK to start.
const VERSION_FILES: &[&str] = &[
    ".java-version",
    ".tool-versions",
    ".jenv/version",
    "mise.toml",
    ".mise.toml",
    ".config/mise/config.toml",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Jvm {
    pub java: PathBuf,
    pub root: PathBuf,
    /// The project's own.
    pub options: Vec<String>,
    pub classpath: Vec<PathBuf>,
    #[serde(skip)]
    pub environment: Environment,
}

impl Jvm {
    pub fn new(suite: &Suite, project: &Project) -> Result<Self> {
        Ok(Self {
            java: find_java(suite, project.java.as_deref())?,
            root: suite.root.clone(),
            options: project.options.clone(),
            classpath: project.classpath.clone(),
            environment: environment(suite),
        })
    }

    /// `java` as far as its main class. The project's options come after `flags`, and so win.
    pub fn command(&self, flags: &[String], classpath: &[PathBuf]) -> Command {
        let mut command = Command::new(&self.java);
        command.current_dir(&self.root).env_clear().envs(&self.environment);
        command.args(flags).args(&self.options).arg("-classpath").arg(joined(classpath));
        command
    }

    pub fn jars(&self) -> impl Iterator<Item = &PathBuf> {
        self.classpath.iter().filter(|entry| entry.is_file())
    }

    /// The entries of the classpath that are not jars. They need not exist.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.classpath.iter().filter(|entry| !entry.is_file())
    }

    /// The `user.clj` that Clojure loads as it starts.
    pub fn user_file(&self) -> Option<PathBuf> {
        self.folders().map(|folder| folder.join("user.clj")).find(|file| file.exists())
    }

    /// Whether the project's own code runs as Clojure starts, with no way to put it off.
    pub fn has_own_clojure(&self) -> bool {
        let parts = "core core/specs/alpha java/io main spec/alpha stacktrace string template test walk";
        let files = || parts.split(' ').map(|part| format!("clojure/{part}.clj"));
        self.folders().any(|folder| files().any(|file| folder.join(file).exists()))
            || self.user_file().is_some() && self.has_clojure(&["7", "8", "9", "10.0"])
    }

    /// Whether the release of Clojure is 1.x for one of these.
    pub fn has_clojure(&self, versions: &[&str]) -> bool {
        let mut names =
            self.classpath.iter().filter_map(|jar| jar.file_name()?.to_str()?.strip_prefix("clojure-1."));
        names.any(|name| versions.iter().any(|version| name.starts_with(version)))
    }

    /// The project's options, and those in the environment.
    pub fn all_options(&self) -> impl Iterator<Item = &str> {
        let given =
            OPTION_VARIABLES.iter().filter_map(|name| self.environment.get(OsStr::new(name))?.to_str());
        given.flat_map(str::split_whitespace).chain(self.options.iter().map(String::as_str))
    }

    /// The quick compiler alone, and the simplest collector.
    pub fn flags_for_a_short_run(&self) -> Vec<String> {
        self.flags(&["-XX:TieredStopAtLevel=1"], Some("-XX:+UseSerialGC"))
    }

    /// The optimising compiler waits for code that is really hot, which the loading of Clojure is not.
    pub fn flags_for_any_run(&self) -> Vec<String> {
        let patience = [
            "-XX:Tier4InvocationThreshold=100000",
            "-XX:Tier4MinInvocationThreshold=12000",
            "-XX:Tier4CompileThreshold=150000",
        ];
        self.flags(&patience, None)
    }

    /// The flags on each topic that the project has not settled for itself.
    fn flags(&self, compiler: &[&str], collector: Option<&str>) -> Vec<String> {
        let is_free = |topics: &[&str]| {
            !self.all_options().any(|one| {
                one.starts_with('@')
                    || one.starts_with("-X") && topics.iter().any(|topic| one.contains(topic))
            })
        };
        let compiler =
            compiler.iter().copied().filter(|_| is_free(&["Tier", "Compil", "JVMCI", "File", "Flags"]));
        let collector =
            collector.filter(|_| is_free(&["GC", "G1", "Shenandoah", "Aggressive", "File", "Flags"]));
        // Loading many classes would otherwise cause collections of the whole heap.
        let classes = Some("-XX:MetaspaceSize=256m").filter(|_| is_free(&["Metaspace", "File", "Flags"]));
        // A page fault for every 4 KiB of the heap is a tenth of a short run, and the exit has to free each page.
        let pages = Some("-XX:+UseTransparentHugePages")
            .filter(|_| gives_huge_pages_on_request() && is_free(&["Pages", "File", "Flags"]));
        compiler.chain(collector).chain(classes).chain(pages).map(String::from).collect()
    }

    /// A digest of all that decides what this JVM does as it starts, short of its environment.
    pub fn identity(&self) -> String {
        let java = self.java.canonicalize().unwrap_or_default();
        let modules = stamp(&java.with_file_name("../lib/modules"));
        let home = self.environment.get(OsStr::new("HOME")).map(std::path::Path::new);
        let above = self.root.ancestors().chain(home).filter(|_| modules.is_none());
        let choices = above.flat_map(|folder| VERSION_FILES.iter().map(|name| stamp(&folder.join(name))));
        let jdk = (
            stamp(&java),
            &java,
            modules,
            choices.collect::<Vec<_>>(),
            self.environment.get(OsStr::new("JAVA_HOME")),
        );
        let entry = |entry: &PathBuf| match entry.is_file() {
            true => [stamp(entry), None],
            false => ["data_readers.clj", "data_readers.cljc"].map(|name| stamp(&entry.join(name))),
        };
        let entries: Vec<_> = self.classpath.iter().map(|one| (one, entry(one))).collect();
        digest((jdk, &self.root, self.all_options().collect::<Vec<_>>(), entries))
    }

    /// A digest of the JDK, the options and the jars, which is the same on another machine.
    pub fn contents(&self) -> Result<String> {
        let identity = self.identity();
        let memo = Memo::new("jars", &identity)?;
        Ok(memo.read().unwrap_or_else(|| {
            // Which JDK a shim starts is known only on this machine.
            let release = fs::read(self.java.canonicalize().unwrap_or_default().with_file_name("../release"));
            let jdk = release.map_or(identity, digest);
            let root = self.root.to_string_lossy();
            let options = self.all_options().filter(|option| !option.starts_with("-Dclojure.basis="));
            let options: Vec<_> = options.map(|option| option.replace(&*root, ".")).collect();
            let jars: Vec<_> = self.jars().map(|jar| digest(fs::read(jar).ok())).collect();
            let contents = digest((jdk, options, jars));
            memo.write(&contents);
            contents
        }))
    }
}

fn gives_huge_pages_on_request() -> bool {
    fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled")
        .is_ok_and(|mode| mode.contains("[madvise]"))
}

pub fn joined(classpath: &[PathBuf]) -> OsString {
    classpath.iter().map(|entry| entry.as_os_str()).collect::<Vec<_>>().join(":".as_ref())
}
