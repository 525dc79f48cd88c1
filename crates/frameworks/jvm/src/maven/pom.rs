//! The folders of a build, as its POMs spell them out. This is for finding suites, where Maven cannot be asked.

use engine::text_of;
use quick_xml::events::Event;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "pom.xml";

/// `root`, and the folders of the modules that it lists, in turn and under any profile.
pub fn modules(root: &Path) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        if !found.contains(&folder) {
            pending.extend(Element::read(&folder).modules(&folder).into_iter().rev());
            found.push(folder);
        }
    }
    found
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
        || modules(root).iter().any(|module| module == inner)
}

/// The modules, the parents' POMs and the `.mvn` folders that lie outside `root`.
pub fn outside_inputs(root: &Path) -> Vec<PathBuf> {
    let mut inputs = modules(root);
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
                Ok(Event::Text(text)) if let Some(element) = open.last_mut() => element.text.push_str(&text),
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
