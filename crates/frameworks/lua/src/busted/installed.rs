//! What the project's own `busted` command says about its Lua. It is read, and never run.

use engine::{Suite, text_of};
use std::path::{Path, PathBuf};

/// Where LuaRocks and hererocks install for one project.
const PROJECT_TREES: &[&str] = &[".luarocks", "lua_modules"];

pub struct Installed {
    /// The interpreter and its options.
    pub lua: Option<Vec<String>>,
    /// The LuaRocks trees to search, in rising priority.
    pub trees: Vec<PathBuf>,
}

impl Installed {
    pub fn find(suite: &Suite) -> Self {
        let mut trees: Vec<PathBuf> =
            PROJECT_TREES.iter().map(|name| suite.root.join(name)).filter(|tree| tree.is_dir()).collect();
        let search_path = suite.variable("PATH");
        let users = std::env::home_dir().map(|home| home.join(".luarocks/bin/busted"));
        let own = trees.iter().rev().map(|tree| tree.join("bin/busted")).find(|script| script.is_file());
        let script = own
            .or_else(|| which::which_in("busted", search_path, &suite.root).ok())
            .or(users.filter(|script| script.is_file()));
        // Every interpreter already searches the system's own tree.
        let real = script.as_ref().and_then(|script| script.canonicalize().ok());
        let tree = real.as_ref().and_then(|script| script.ancestors().nth(2));
        trees.splice(..0, tree.filter(|tree| *tree != Path::new("/usr")).map(PathBuf::from));
        Self { lua: script.and_then(|script| interpreter_of(&text_of(&script))), trees }
    }
}

/// The Lua in a script's `#!` line, or the one that the shell wrapper of LuaRocks runs.
fn interpreter_of(script: &str) -> Option<Vec<String>> {
    let is_lua = |word: &String| {
        let name = word.rsplit('/').next().unwrap_or(word);
        name.starts_with("lua") && !name.starts_with("luarocks")
    };
    let commands = script.lines().filter_map(|line| line.strip_prefix("#!").or(line.split("exec ").nth(1)));
    commands.filter_map(|command| shell_words::split(command).ok()).find_map(|words| {
        let start = words.iter().take(2).position(is_lua)?;
        let options = words[start + 1..].chunks_exact(2).take_while(|pair| pair[0] == "-e").count();
        Some(words[start..=start + 2 * options].to_vec())
    })
}
