//! A command as `cargo -vv` prints it: `NAME='VALUE'… PROGRAM 'ARG'…`.

use std::path::Path;

pub struct PrintedCommand {
    pub env: Vec<(String, String)>,
    pub words: Vec<String>,
}

impl PrintedCommand {
    /// `None` if the text stops within quotes.
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut env = Vec::new();
        while let Some((name, rest)) = text.split_once('=').filter(|(name, _)| !name.contains([' ', '/'])) {
            let (end, mut value) =
                ends(rest).find_map(|end| Some((end, shell_words::split(&rest[..end]).ok()?)))?;
            env.push((name.into(), value.pop().unwrap_or_default()));
            text = rest[end..].trim_start();
        }
        // The program alone is not quoted.
        let end = ends(text).find(|&end| !text.starts_with('/') || Path::new(&text[..end]).is_file())?;
        let words = [text[..end].into()].into_iter().chain(shell_words::split(&text[end..]).ok()?).collect();
        Some(Self { env, words })
    }
}

/// The places where a word may end.
fn ends(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices(' ').map(|(at, _)| at).chain([text.len()])
}
