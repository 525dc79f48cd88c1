//! A Polylith workspace. Its bricks use each other without saying so in their own deps.edn, so their
//! tests need the classpath of the development project at its root.

use anyhow::Result;
use clojure_tools::project::{Project, WORKSPACE_ALIASES, WORKSPACE_FILE};
use clojure_tools::syntax::{Form, Reader};
use engine::{Job, Suite, text_of};
use std::path::{Path, PathBuf};

const KINDS: &[&str] = &["bases", "components", "projects"];

/// The workspace that has a brick or a project in this folder.
pub fn workspace_of(member: &Path) -> Option<&Path> {
    let kind = member.parent().filter(|folder| KINDS.iter().any(|kind| folder.ends_with(kind)))?;
    kind.parent().filter(|root| root.join(WORKSPACE_FILE).is_file())
}

/// Whether the development project has all that the member's tests need. If not, as for another
/// implementation of an interface, the member is a suite of its own.
pub fn runs(workspace: &Path, member: &Path) -> bool {
    if workspace_of(member) != Some(workspace) {
        return false;
    }
    let (outer, own) = (text_of(&workspace.join("deps.edn")), text_of(&member.join("deps.edn")));
    let mut words = Vec::new();
    for deps in Reader::new(&outer, ":clj") {
        let aliases =
            WORKSPACE_ALIASES.iter().filter_map(|name| deps.get(":aliases")?.get(&format!(":{name}")));
        for form in aliases.chain(deps.get(":deps")).chain(deps.get(":paths")) {
            form.walk(&mut |part| words.extend(part.word()));
        }
    }
    let is_member =
        |word: &&str| [member.into(), member.join("src")].contains(&path_clean::clean(workspace.join(word)));
    let libraries = test_alias(&own, ":extra-deps").unwrap_or_default();
    test_folders(member).is_empty()
        || words.iter().any(is_member) && libraries.iter().all(|name| words.contains(name))
}

/// Adds a workspace's bricks to its tests, or a workspace's classpath to that of its member.
pub fn complete(project: &mut Project, job: &Job) -> Result<()> {
    let root = &job.suite.root;
    if let Some(workspace) = workspace_of(root) {
        let suite = Suite { root: workspace.into(), config: Default::default(), ..job.suite.clone() };
        let mut shared = Project::for_tests_of(job, &suite)?.classpath;
        shared.retain(|entry| !project.classpath.contains(entry));
        project.classpath.extend(shared);
    } else if root.join(WORKSPACE_FILE).is_file() {
        let is_own = |folder: &PathBuf| {
            let path = folder
                .strip_prefix(root)
                .ok()
                .filter(|path| !KINDS.iter().any(|kind| path.starts_with(kind)));
            path.is_some_and(|path| path.iter().any(|name| name == "test"))
        };
        let own: Vec<_> = project.folders().into_iter().filter(is_own).collect();
        let members = KINDS.iter().flat_map(|kind| std::fs::read_dir(root.join(kind))).flatten().flatten();
        // A brick without a deps.edn cannot be a suite of its own.
        let members =
            members.map(|entry| entry.path()).filter(|one| runs(root, one) || !one.join("deps.edn").exists());
        project.test_paths.extend(members.flat_map(|member| test_folders(&member)).chain(own));
    }
    Ok(())
}

fn test_folders(member: &Path) -> Vec<PathBuf> {
    let text = text_of(&member.join("deps.edn"));
    let names = test_alias(&text, ":extra-paths").unwrap_or(vec!["test"]);
    names.iter().map(|name| path_clean::clean(member.join(name))).filter(|folder| folder.is_dir()).collect()
}

/// The words under a key of the `:test` alias: paths, or the names of libraries.
fn test_alias<'a>(deps: &'a str, key: &str) -> Option<Vec<&'a str>> {
    let deps = Reader::new(deps, ":clj").next()?;
    Some(deps.get(":aliases")?.get(":test")?.get(key)?.items().iter().filter_map(Form::word).collect())
}
