//! What the name of a file says about it.

use std::path::Path;

/// Languages that compile to Lua, or resemble it, by the extension of their files.
const OTHER_LANGUAGES: &[(&str, &str)] = &[("fnl", "Fennel"), ("luau", "Luau"), ("moon", "MoonScript")];

pub fn other_language(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    OTHER_LANGUAGES.iter().find(|(known, _)| extension == *known).map(|(_, language)| *language)
}

/// Whether the file is in Lua, or in a language that must be refused.
pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lua") || other_language(path).is_some()
}

/// Whether busted would run the file by default.
pub fn is_spec(file: &Path) -> bool {
    is_source(file) && file.file_name().is_some_and(|name| name.to_string_lossy().contains("_spec"))
}

/// Whether the file is named as a plugin's tests are.
pub fn is_test(file: &Path) -> bool {
    is_source(file) && file.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"_test"))
}
