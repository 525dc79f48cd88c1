//! The insta crate prints its diff before it panics, and panics within its own source.

use crate::failure::place;
use protocol::Assertion;

/// Gives a failed snapshot assertion its place and both sides of its diff, from what came before the panic.
pub fn add_diff(failure: &mut Assertion, output: &str) {
    let is_insta = failure.message.as_ref().is_some_and(|text| text.starts_with("snapshot assertion "));
    let Some((_, summary)) = output.rsplit_once("━ Snapshot Summary ━").filter(|_| is_insta) else {
        return;
    };
    if let Some((file, line)) = summary.lines().find_map(|line| place(line.strip_prefix("Source: ")?)) {
        (failure.file, failure.line) = (Some(file.into()), Some(line));
    }
    // A row is `    2       │-old`, between the table's two borders.
    let table = summary.lines().skip_while(|line| !line.starts_with("────────────┬"));
    let rows = table.take_while(|line| !line.starts_with("────────────┴"));
    let rows: Vec<&str> = rows.filter_map(|row| Some(row.split_once(" │")?.1)).collect();
    let side = |other_mark: char| {
        let kept = rows.iter().filter(|row| !row.starts_with(other_mark));
        let lines: Vec<&str> = kept.map(|row| row.get(1..).unwrap_or_default()).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    };
    (failure.expected, failure.actual) = (side('+'), side('-'));
}
