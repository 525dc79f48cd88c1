//! What a JVM needs to tell `--changed` which code its tests have used.

use crate::effects::acts_as_it_loads;
use crate::probe;
use anyhow::Result;
use clojure_tools::jvm::Jvm;
use clojure_tools::source::{Declaration, is_clojure};
use clojure_tools::syntax::Reader;
use engine::stamp::{Memo, digest};
use engine::{Job, text_of};
use host::project;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Sources that are read before the probe can see it, in the suite's root or in a folder of the classpath.
const READ_EARLY: &[&str] =
    &["data_readers.clj", "data_readers.cljc", "profiles.clj", "project.clj", "user.clj"];

/// What counts for every test.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shared {
    /// These namespaces, if they are loaded.
    acting: Vec<String>,
    files: Vec<PathBuf>,
}

impl Shared {
    pub fn of(jvm: &Jvm) -> Self {
        let own = jvm.folders().filter(|folder| !folder.iter().any(|part| part == ".gitlibs"));
        let folders: BTreeSet<PathBuf> =
            own.map(|folder| jvm.root.join(folder)).chain([jvm.root.clone()]).collect();
        let sources = folders.iter().flat_map(|folder| project::files(folder, None, Vec::new()));
        let sources: BTreeSet<PathBuf> = sources.filter(|file| is_clojure(file)).collect();
        let texts = sources.iter().map(|file| text_of(file)).filter(|text| acts_as_it_loads(text));
        let acting = texts.filter_map(|text| Some(Declaration::find(&mut Reader::new(&text, ":clj"))?.name));
        // A checkout or a module of Leiningen has its project.clj above its sources.
        let places: BTreeSet<_> = folders.iter().flat_map(|folder| folder.ancestors().take(4)).collect();
        let early = places.iter().flat_map(|place| READ_EARLY.iter().map(|name| place.join(name)));
        let files = early.filter(|file| file.exists()).chain(jvm.jars().cloned()).chain([jvm.java.clone()]);
        Self { acting: acting.collect(), files: files.collect() }
    }
}

/// The options that give the agent to a JVM whose probe is not compiled. Its jar is made once for all projects.
pub fn agent_options(job: &Job, jvm: &Jvm) -> Result<Vec<String>> {
    let jar = Memo::folder()?.join(format!("agent-{}.jar", digest(probe::FILES)));
    if !jar.is_file() {
        let draft = tempfile::NamedTempFile::new_in(Memo::folder()?)?;
        let (plain, jars) = (Jvm { options: Vec::new(), ..jvm.clone() }, Vec::from_iter(jvm.jars().cloned()));
        let mut command = probe::command(&plain, &plain.flags_for_a_short_run(), &jars)?;
        command.arg("pack-agent").arg(draft.path());
        anyhow::ensure!(job.ask(command)?.end.succeeded(), "the JVM failed");
        draft.persist(&jar)?;
    }
    Ok(["-Xbootclasspath/a:", "-javaagent:"].map(|option| format!("{option}{}", jar.display())).into())
}
