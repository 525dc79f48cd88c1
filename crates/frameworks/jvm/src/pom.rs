//! The modules of a build, as their POMs spell them out. Properties and profiles are not resolved.

use crate::suite::text_of;
use globset::{GlobBuilder, GlobMatcher};
use quick_xml::events::Event;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "pom.xml";
const DEFAULT_INCLUDES: &[&str] = &["Test*", "*Test", "*Tests", "*TestCase"];

#[derive(Clone)]
pub struct Module {
    pub folder: PathBuf,
    pub test_sources: PathBuf,
    /// Its POM has a use of its own for the property that adds to the tests' classpath.
    pub adds_to_classpath: bool,
    includes: Vec<GlobMatcher>,
    excludes: Vec<GlobMatcher>,
}

impl Module {
    /// Whether Surefire takes the top-level class for a test class.
    pub fn runs(&self, class: &str) -> bool {
        let path = class.replace('.', "/");
        let any = |patterns: &[GlobMatcher]| patterns.iter().any(|pattern| pattern.is_match(&path));
        any(&self.includes) && !any(&self.excludes)
    }
}

/// The module in `root`, and all that it lists, in turn and under any profile.
pub fn modules(root: &Path) -> Vec<Module> {
    let includes = DEFAULT_INCLUDES.iter().filter_map(|pattern| matcher(pattern)).collect();
    let top = Module {
        folder: root.into(),
        test_sources: PathBuf::new(),
        adds_to_classpath: false,
        includes,
        excludes: Vec::new(),
    };
    let (mut modules, mut pending) = (Vec::<Module>::new(), vec![top]);
    while let Some(mut module) = pending.pop() {
        if modules.iter().any(|known| known.folder == module.folder) {
            continue;
        }
        let pom = Element::read(&module.folder);
        let sources = pom.texts(&["build", "testSourceDirectory"]).pop().unwrap_or("src/test");
        module.test_sources = module
            .folder
            .join(sources.trim_start_matches("${project.basedir}/").trim_start_matches("${basedir}/"));
        module.adds_to_classpath = !pom.find(&["properties", "maven.test.additionalClasspath"]).is_empty();
        let plugins = [
            pom.find(&["build", "pluginManagement", "plugins", "plugin"]),
            pom.find(&["build", "plugins", "plugin"]),
        ];
        for surefire in plugins
            .iter()
            .flatten()
            .filter(|plugin| plugin.texts(&["artifactId"]) == ["maven-surefire-plugin"])
        {
            for (patterns, list, item) in
                [(&mut module.includes, "includes", "include"), (&mut module.excludes, "excludes", "exclude")]
            {
                let own = matchers(surefire, &["configuration", list, item]);
                if !own.is_empty() {
                    *patterns = own;
                }
            }
            let of_executions = ["executions", "execution", "configuration", "includes", "include"];
            module.includes.extend(matchers(surefire, &of_executions));
        }
        pending.extend(
            pom.modules(&module.folder).into_iter().rev().map(|folder| Module { folder, ..module.clone() }),
        );
        modules.push(module);
    }
    modules
}

/// Whether `inner` is a module of the build, or among a module's sources, as a template or a fixture.
pub fn holds(root: &Path, inner: &Path) -> bool {
    let is_on_the_way =
        |module: &PathBuf| module != root && module.starts_with(root) && inner.starts_with(module);
    inner == root
        || inner.starts_with(root.join("src"))
        || Element::read(root)
            .modules(root)
            .into_iter()
            .filter(is_on_the_way)
            .any(|module| holds(&module, inner))
        || modules(root).iter().any(|module| module.folder == inner)
}

/// The modules, the parents' POMs and the `.mvn` folders that lie outside `root`.
pub fn outside_inputs(root: &Path) -> Vec<PathBuf> {
    let mut inputs: Vec<PathBuf> = modules(root).into_iter().map(|module| module.folder).collect();
    inputs.extend(
        Element::read(root)
            .texts(&["parent", "relativePath"])
            .iter()
            .map(|path| folder_of(root, path).join(FILE_NAME)),
    );
    inputs.extend(root.ancestors().flat_map(|above| [above.join(FILE_NAME), above.join(".mvn")]));
    inputs.retain(|input| !input.starts_with(root) && input.exists());
    inputs
}

fn folder_of(from: &Path, path: &str) -> PathBuf {
    let path = path_clean::clean(from.join(path));
    if path.is_file() { path.with_file_name("") } else { path }
}

fn matchers(plugin: &Element, path: &[&str]) -> Vec<GlobMatcher> {
    plugin.texts(path).iter().flat_map(|text| text.split(',')).filter_map(matcher).collect()
}

/// From `**/*Test.java`, `com.shop.*` or `FooTest`. Patterns with `%regex` or `${…}` give nothing.
fn matcher(pattern: &str) -> Option<GlobMatcher> {
    let bare = pattern.trim().trim_end_matches(".java").trim_end_matches(".class").trim_start_matches("**/");
    let bare =
        if bare.contains('/') || bare.matches('.').count() == 1 { bare.trim_end_matches(".*") } else { bare };
    let glob =
        GlobBuilder::new(&format!("**/{}", bare.replace('.', "/"))).literal_separator(true).build().ok()?;
    (!pattern.contains(['%', '{'])).then(|| glob.compile_matcher())
}

#[derive(Default)]
struct Element {
    name: String,
    text: String,
    children: Vec<Element>,
}

impl Element {
    /// A malformed POM reads as empty, and Maven reports it.
    fn read(folder: &Path) -> Self {
        let text = text_of(&folder.join(FILE_NAME));
        let (mut reader, mut open) = (quick_xml::Reader::from_str(&text), Vec::<Self>::new());
        loop {
            match reader.read_event() {
                Ok(Event::Start(tag)) => open.push(Self { name: tag.name().0.into(), ..Self::default() }),
                Ok(Event::Text(text)) => {
                    open.last_mut().into_iter().for_each(|element| element.text.push_str(&text))
                }
                Ok(Event::End(_)) => match (open.pop().unwrap_or_default(), open.last_mut()) {
                    (element, Some(parent)) => parent.children.push(element),
                    (project, None) => return project,
                },
                Ok(Event::Eof) | Err(_) => return Self::default(),
                Ok(_) => {}
            }
        }
    }

    fn modules(&self, folder: &Path) -> Vec<PathBuf> {
        let listed =
            [self.texts(&["modules", "module"]), self.texts(&["profiles", "profile", "modules", "module"])];
        listed.iter().flatten().map(|name| folder_of(folder, name)).collect()
    }

    fn find(&self, path: &[&str]) -> Vec<&Self> {
        let Some((name, rest)) = path.split_first() else { return vec![self] };
        self.children.iter().filter(|child| child.name == *name).flat_map(|child| child.find(rest)).collect()
    }

    fn texts(&self, path: &[&str]) -> Vec<&str> {
        self.find(path).into_iter().map(|element| element.text.trim()).collect()
    }
}
