//! Small steps of reading a line.

use protocol::clip::Capture;

/// The number that the text starts with, and what follows it.
pub fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// What lies between the first `open` and the next `close`.
pub fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

/// The name without its namespace, if it starts with that as Kaocha's and .NET's names do.
pub fn unqualified<'a>(name: &'a str, ns: &str) -> Option<&'a str> {
    let rest = name.strip_prefix(ns).filter(|_| !ns.is_empty())?;
    ["/", ".", "::", "#"].iter().find_map(|mark| rest.strip_prefix(mark)).filter(|rest| !rest.is_empty())
}

pub fn indent(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

/// The sum of the counts with these labels in a summary such as `3 passed, 1 failed`.
pub fn counted(summary: &str, labels: &[&str]) -> u32 {
    let words = summary.split([' ', ',', ';', '(', ')']).map(|word| word.trim_end_matches('.'));
    let pairs = words.clone().zip(words.skip(1)).filter(|(_, label)| labels.contains(label));
    pairs.filter_map(|(count, _)| count.parse().ok()).fold(0, u32::saturating_add)
}

/// Milliseconds, from a number of seconds.
pub fn millis(seconds: &str) -> Option<f64> {
    seconds.trim().parse::<f64>().ok().filter(|seconds| seconds.is_finite()).map(|seconds| seconds * 1000.0)
}

/// The trimmed text, unless that is nothing.
pub fn filled(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(String::from)
}

/// Lines gathered within the bounds of one test's output. Boxed, as most stay empty.
#[derive(Default)]
pub struct Block(Option<Box<Capture>>);

impl Block {
    pub fn line(&mut self, line: &str) {
        self.push(line);
        self.push("\n");
    }

    pub fn push(&mut self, text: &str) {
        self.0.get_or_insert_default().push(text);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Empties the block.
    pub fn take(&mut self) -> String {
        self.0.take().and_then(|capture| capture.finish()).unwrap_or_default()
    }
}

/// The title in a rule such as `=== title ===`.
pub fn ruled(line: &str, mark: char) -> Option<&str> {
    line.strip_prefix(mark)?.strip_suffix(mark)?.trim_matches(mark).strip_prefix(' ')?.strip_suffix(' ')
}

/// The lines without the indentation that they share.
pub fn dedented(lines: &[&str]) -> String {
    let shared =
        lines.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min().unwrap_or(0);
    lines.iter().map(|line| line.get(shared..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}

/// The text without the terminal codes that a document held in escaped form.
pub fn plain(text: String) -> String {
    if text.contains('\x1b') { protocol::clip::plain(&text).into() } else { text }
}
