//! Text from tests, made harmless to a terminal, an XML parser and a CI system's log.

use crate::clip;
use std::borrow::Cow;

/// The text on one line, with each character that a terminal would obey spelled out.
pub fn terminal_line(text: &str) -> Cow<'_, str> {
    defuse(spell_out(text, &[]), "\\[")
}

/// The same for a message, which loses its colours.
pub fn plain_line(text: &str) -> String {
    terminal_line(&clip::plain(text)).into()
}

/// The text without its colours, and with every other control but line breaks and tabs spelled out.
pub fn lines(text: &str) -> String {
    let text = clip::plain(text).replace("\r\n", "\n");
    spell_out(&text, &['\n', '\t']).into_owned()
}

/// Also the characters that reorder what follows them, and the two that XML forbids.
pub fn is_control(one: char) -> bool {
    one.is_control()
        || matches!(one, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

pub fn spell_out<'a>(text: &'a str, allowed: &[char]) -> Cow<'a, str> {
    let is_unsafe = |one: char| is_control(one) && !allowed.contains(&one);
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for one in text.chars() {
        if is_unsafe(one) { safe.extend(one.escape_default()) } else { safe.push(one) }
    }
    safe.into()
}

/// Respells the bracket of `##[`, `##vso[` and `##teamcity[`, which CI systems obey anywhere in a line.
pub fn defuse<'a>(text: Cow<'a, str>, bracket: &str) -> Cow<'a, str> {
    if !text.contains("##") {
        return text;
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for piece in text.split_inclusive('[') {
        let is_command =
            |before: &&str| ["##", "##vso", "##teamcity"].iter().any(|end| before.ends_with(end));
        match piece.strip_suffix('[').filter(is_command) {
            Some(before) => safe.extend([before, bracket]),
            None => safe.push_str(piece),
        }
    }
    safe.into()
}
