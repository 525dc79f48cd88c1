//! Markdown, for a pull request or a job summary. Text from tests is only ever inside code.

use crate::page::{Ink, Paint};
use crate::view::View;
use protocol::text;
use std::io::{self, Write};

/// Lists fewer failures if they would take more than `budget` bytes.
pub fn write(view: &View, mut budget: usize, out: &mut impl Write) -> io::Result<()> {
    let (word, ink) = view.badge();
    writeln!(out, "{}", format!("## {} {word} {}", sign(ink), view.summary()).trim_end())?;
    let mut page = view.brief_page(Paint::Plain);
    let facts = view.facts();
    if !facts.is_empty() {
        writeln!(out, "\n{}", code(&facts.join(" · ")))?;
    }
    view.run.notes.iter().for_each(|note| page.block("note", Ink::Plain, note));
    page.block("warning", Ink::Warn, &view.run.warning().unwrap_or_default());
    write!(out, "{}", fenced(&page.take()))?;

    let (entries, mut unlisted) = view.listed();
    for entry in entries {
        let (word, ink) = entry.badge();
        let remarks: String = view.remarks(&entry).iter().flat_map(|(_, remark)| [" · ", remark]).collect();
        view.put_details(&entry, &mut page);
        let section = format!(
            "\n#### {} {word} {}{remarks}\n{}",
            sign(ink),
            code(&entry.title()),
            fenced(&page.take())
        );
        if section.len() > budget {
            unlisted += 1;
        } else {
            budget -= section.len();
            out.write_all(section.as_bytes())?;
        }
    }
    if unlisted > 0 { writeln!(out, "\n… and {unlisted} more.") } else { Ok(()) }
}

fn sign(ink: Ink) -> &'static str {
    match ink {
        Ink::Good => "✅",
        Ink::Bad => "❌",
        _ => "⚠️",
    }
}

/// No row of a page begins with a backtick, so none can close the fence.
fn fenced(rows: &str) -> String {
    if rows.is_empty() { String::new() } else { format!("\n```text\n{rows}```\n") }
}

/// Inside a code span there is no markup, and no mention, link or emoji either.
fn code(text: &str) -> String {
    let longest_run = text.split(|one| one != '`').map(str::len).max().unwrap_or(0);
    let (ticks, gap) =
        ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{ticks}{gap}{}{gap}{ticks}", text::terminal_line(text))
}
