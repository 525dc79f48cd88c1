//! The formats. Each is a function of the finished run.

mod ctrf;
mod edn;
mod github;
mod html;
mod junit;
mod markdown;
mod pretty;
mod tap;

use crate::json;
use crate::page::Paint;
use crate::view::View;
use anyhow::Result;
use host::args::Format;
use protocol::Keep;
use protocol::report::Report;
use std::io::Write;

/// How much of a run the format shows.
pub fn needs(format: Format) -> Keep {
    use Format::*;
    match format {
        Pretty | Verdict | Edn | Events | Github | Markdown => Keep::Failures,
        Report | Junit | Tap | Ctrf | Html => Keep::Everything,
    }
}

pub fn write(format: Format, view: &View, paint: Paint, out: &mut impl Write) -> Result<()> {
    match format {
        // These were written as they arrived.
        Format::Events => {}
        Format::Verdict => json::write_line(&view.verdict(), out)?,
        Format::Report => json::write_line(&Report::of(view.run, view.cwd), out)?,
        Format::Edn => edn::write(&view.verdict(), out)?,
        Format::Pretty => pretty::write(view, paint, out)?,
        Format::Junit => junit::write(view, out)?,
        Format::Tap => tap::write(view, out)?,
        Format::Ctrf => ctrf::write(view, out)?,
        Format::Github => github::write(view, out)?,
        Format::Markdown => markdown::write(view, usize::MAX, out)?,
        Format::Html => html::write(view, out)?,
    }
    Ok(())
}
