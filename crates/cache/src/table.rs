//! The history as tables for a terminal.

use crate::history::History;
use console::{Alignment, measure_text_width, pad_str, style};
use protocol::text::terminal_line;

pub fn of(history: &History) -> String {
    if history.runs.is_empty() {
        return "No runs are stored.".into();
    }
    let runs = history.runs.iter().map(|run| {
        let [id, passed, failed, skipped, flaky] =
            [run.run, run.passed, run.failed, run.skipped, run.flaky].map(|count| count.to_string());
        let time = run.ms.map(duration).unwrap_or_default();
        [id, run.started.clone(), passed, failed, skipped, flaky, time, status(&run.status)]
    });
    let flakiest = history.flakiest.iter().map(|test| {
        let [runs, flaky, flips, failed] =
            [test.runs, test.flaky, test.flips, test.failed].map(|count| count.to_string());
        [runs, flaky, flips, failed, terminal_line(&test.var).into()]
    });
    let slowest = history.slowest.iter().map(|test| [duration(test.ms), terminal_line(&test.var).into()]);
    let tables = [
        table(
            "Recent runs",
            ["run", "started", "passed", "failed", "skipped", "flaky", "time", "status"],
            runs,
        ),
        table("Flakiest tests", ["runs", "flaky", "flips", "failed", "test"], flakiest),
        table("Slowest tests", ["time", "test"], slowest),
    ];
    tables.join("\n\n")
}

/// Every column but the last is aligned to the right.
fn table<const N: usize>(title: &str, heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [heads.map(|head| style(head).dim().to_string())].into_iter().chain(rows).collect();
    let mut text = style(title).bold().to_string();
    if rows.len() == 1 {
        return text + "\n  none";
    }
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..N - 1).map(width).chain([0]).collect();
    for row in &rows {
        text.push('\n');
        for (cell, &width) in row.iter().zip(&widths) {
            text = text + "  " + &pad_str(cell, width, Alignment::Right, None);
        }
    }
    text
}

fn status(name: &str) -> String {
    let styled = style(terminal_line(name));
    if name == "passed" { styled.green() } else { styled.red() }.to_string()
}

fn duration(ms: f64) -> String {
    if ms < 1000.0 { format!("{ms:.1} ms") } else { format!("{:.2} s", ms / 1000.0) }
}
