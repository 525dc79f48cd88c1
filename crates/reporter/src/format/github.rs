//! GitHub Actions: an annotation for each failure, and the Markdown report as the job's summary.

use super::markdown;
use crate::page::Paint;
use crate::view::View;
use anyhow::{Context, Result};
use host::project;
use protocol::text;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

/// GitHub drops a summary that is over 1 MiB.
const SUMMARY_BYTES: usize = 900 << 10;

pub fn write(view: &View, out: &mut impl Write) -> Result<()> {
    // Neither is lost because the other cannot be written.
    let summary = path_in("GITHUB_STEP_SUMMARY").map(|path| {
        let file = fs::File::options().create(true).append(true).open(&path);
        file.and_then(|file| append_summary(view, file))
            .with_context(|| format!("the job summary {}", path.display()))
    });
    let annotations = annotate(view, out).and_then(|()| out.flush());
    summary.transpose()?;
    Ok(annotations?)
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn append_summary(view: &View, mut file: fs::File) -> io::Result<()> {
    let used = file.metadata()?.len() as usize;
    let mut summary = Vec::from(if used > 0 { "\n" } else { "" });
    markdown::write(view, SUMMARY_BYTES.saturating_sub(used), &mut summary)?;
    file.write_all(&summary)
}

fn annotate(view: &View, out: &mut impl Write) -> io::Result<()> {
    let workspace = path_in("GITHUB_WORKSPACE");
    let (entries, unlisted) = view.listed();
    let mut page = view.brief_page(Paint::Plain);
    for entry in &entries {
        let (failure, (word, _)) = (entry.failure(), entry.badge());
        let level = if entry.is_failure() { "error" } else { "warning" };
        write!(out, "::{level} title={}", property(&format!("{word} {}", entry.title())))?;
        if let Some(file) = failure.file.map(|file| view.path(&file)) {
            // GitHub counts from the top of the checkout, wherever the step runs.
            let from_top = workspace.as_ref().filter(|top| view.cwd.starts_with(top));
            let file = from_top.map(|top| project::relative(&view.cwd.join(&file), top)).unwrap_or(file);
            write!(out, ",file={}", property(&file))?;
            failure.line.iter().try_for_each(|line| write!(out, ",line={line}"))?;
        }
        view.put_details(entry, &mut page);
        let headline = text::plain_line(&failure.message);
        writeln!(out, "::{}", data(format!("{headline}\n{}", page.take()).trim_end()))?;
    }
    if unlisted > 0 {
        writeln!(out, "… and {unlisted} more")?;
    }
    writeln!(out, "{}", format!("{} {}", view.badge().0, view.summary()).trim_end())
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&text::terminal_line(text)).replace(':', "%3A").replace(',', "%2C")
}
