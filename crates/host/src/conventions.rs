//! What the frameworks tell every binary about their projects.

use std::sync::OnceLock;

/// Plain data, so that a stage can know it without containing the framework's adapter.
pub struct Conventions {
    /// Files that mark the top of a project.
    pub markers: &'static [&'static str],
    /// Folders that its tools write to as they run, whether or not an ignore file says so.
    pub generated: &'static [&'static str],
    /// The same, for a name so common that it counts only beside one of the markers.
    pub build_folder: Option<&'static str>,
    /// Folders of installed libraries. They are no sources either, but tests depend on them.
    pub installed: &'static [&'static str],
    /// Text in the command line of a daemon that its tools start and share. The end of a run leaves those running.
    pub daemons: &'static [&'static str],
    /// Keys that it adds to a `[[suite]]`. Each takes a list of strings.
    pub settings: &'static [&'static str],
    /// Flags that it adds to the command line.
    pub flags: &'static [Flag],
    /// Arguments of its tools that start a debugger. As an `--arg`, each implies `--interactive`.
    pub debugger_flags: &'static [&'static str],
}

/// A flag that takes one value.
pub struct Flag {
    pub name: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
}

impl Conventions {
    pub const NONE: Self = Self {
        markers: &[],
        generated: &[],
        build_folder: None,
        installed: &[],
        daemons: &[],
        settings: &[],
        flags: &[],
        debugger_flags: &[],
    };
}

static REGISTERED: OnceLock<&[Conventions]> = OnceLock::new();

/// Each `main` calls this first, with the conventions of the built-in frameworks.
pub fn register(conventions: &'static [Conventions]) {
    REGISTERED.get_or_init(|| conventions);
}

pub(crate) fn all() -> impl Iterator<Item = &'static Conventions> {
    REGISTERED.get().copied().unwrap_or_default().iter()
}

/// Whether an argument is one of the flags, with or without `=VALUE`.
pub fn is_among(argument: &str, flags: &[&str]) -> bool {
    flags.contains(&argument.split_once('=').map_or(argument, |(flag, _)| flag))
}
