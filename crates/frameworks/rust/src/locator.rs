//! Where in the source a test is, from its name.

use crate::doctest::{Doctest, Examples};
use crate::items::{Items, Kind};
use crate::target::Target;
use engine::text_of;
use protocol::{Assertion, Cause, Frame, Test};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Ends a circle of `include!` that only an inactive `cfg` has.
const DEEPEST_INCLUDE: usize = 8;

pub struct Locator {
    target: Target,
    base: PathBuf,
    files: HashMap<PathBuf, Rc<Items>>,
    examples: Examples,
}

struct Place {
    file: PathBuf,
    lines: (u32, u32),
    /// It is the test's own function or macro call, and not only a module around it.
    is_exact: bool,
}

impl Locator {
    pub fn new(target: &Target, base: &Path) -> Self {
        Self {
            target: target.clone(),
            base: base.into(),
            files: HashMap::new(),
            examples: Examples::default(),
        }
    }

    pub fn test(&mut self, name: &str) -> Test {
        let (file, lines) = match Doctest::parse(name) {
            Some(Doctest { file, line, .. }) => {
                self.examples.find(path_clean::clean(self.base.join(file)), line)
            }
            None => {
                let parts: Vec<&str> = name.split("::").map(|part| part.trim_start_matches("r#")).collect();
                let place =
                    self.find(self.target.source.clone(), self.target.module_folder().into(), &parts, 0);
                (place.file, Some(place.lines))
            }
        };
        let (ns, var, (line, end_line)) = (self.target.ns(), Doctest::var(name), lines.unzip());
        Test { ns, var, file: Some(file.display().to_string()), line, end_line, ..Test::default() }
    }

    /// Follows the parts of `a::b::name` from the top of a file, as far as they are written out.
    /// `folder` is where that file's `mod` declarations lead.
    fn find(&mut self, file: PathBuf, mut folder: PathBuf, parts: &[&str], includes: usize) -> Place {
        let items =
            self.files.entry(file.clone()).or_insert_with(|| Items::of(&text_of(&file)).into()).clone();
        let mut place = Place { file: file.clone(), lines: (1, items.last_line), is_exact: false };
        for (at, part) in parts.iter().enumerate() {
            let Some(item) = items.item(&parts[..=at], at + 1 == parts.len()) else {
                let included = items.includes(&parts[..at]).filter(|_| includes < DEEPEST_INCLUDE);
                let files = included.map(|path| path_clean::clean(file.with_file_name(path)));
                let mut places =
                    files.map(|it| self.find(it.clone(), it.with_file_name(""), &parts[at..], includes + 1));
                return places.find(|place| place.is_exact).unwrap_or(place);
            };
            place.lines = item.lines;
            // A `#[path]` starts from the file's own folder, unless it is within an inline module.
            let from = if at == 0 { file.with_file_name("") } else { folder.clone() };
            let named = item.path.as_ref().map(|path| path_clean::clean(from.join(path)));
            folder = named.clone().unwrap_or_else(|| folder.join(part));
            match (item.kind, named) {
                (Kind::Function | Kind::MacroArgument | Kind::MacroDefinition, _) => {
                    return Place { is_exact: true, ..place };
                }
                (Kind::InlineModule, _) => {}
                (Kind::FileModule, Some(named)) => {
                    return self.find(named.clone(), named.with_file_name(""), &parts[at + 1..], includes);
                }
                (Kind::FileModule, None) => {
                    let own = Some(folder.with_extension("rs")).filter(|own| own.is_file());
                    return self.find(
                        own.unwrap_or(folder.join("mod.rs")),
                        folder,
                        &parts[at + 1..],
                        includes,
                    );
                }
            }
        }
        place
    }

    /// Makes a failure's files absolute. A panic without a backtrace still has the frame that it names.
    pub fn place(&self, failure: &mut Assertion, test: &str) {
        let file =
            failure.file.take().map(|file| self.base.join(file)).filter(|file| file.starts_with(&self.base));
        failure.file = file.map(|file| file.display().to_string());
        if failure.causes.is_empty() && failure.file.is_some() {
            let frame = Frame {
                name: test.into(),
                file: failure.file.clone(),
                line: failure.line,
                project: true,
                ..Frame::default()
            };
            let message = failure.message.clone().unwrap_or_default();
            failure.causes.push(Cause {
                class: "panic".into(),
                message,
                data: None,
                stacktrace: vec![frame],
            });
        }
        // A backtrace gives its files from the package's folder, where the test ran.
        let frames = failure.causes.iter_mut().flat_map(|cause| &mut cause.stacktrace);
        for file in frames.filter(|frame| frame.project).flat_map(|frame| &mut frame.file) {
            *file = self.target.folder.join(&file).display().to_string();
        }
    }
}
