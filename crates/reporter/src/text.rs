//! Text from tests, made harmless.

use protocol::clip;
use std::borrow::Cow;

/// The text on one line, with each character that a terminal would obey spelled out.
pub fn terminal_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_control)
}

/// The lines of a text, without colours and with other controls spelled out. Tabs are kept.
#[allow(dead_code)]
pub fn visible(text: &str) -> String {
    let text = clip::plain(text).replace("\r\n", "\n");
    spell_out(&text, |one| is_control(one) && !matches!(one, '\n' | '\t')).into_owned()
}

/// Also the characters that reorder what follows them, and the two that XML forbids.
fn is_control(one: char) -> bool {
    one.is_control()
        || matches!(one, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn spell_out(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for one in text.chars() {
        if is_unsafe(one) { safe.extend(one.escape_default()) } else { safe.push(one) }
    }
    safe.into()
}
