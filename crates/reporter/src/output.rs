//! One format on its way to one destination.

use crate::destination::{Destination, Out};
use crate::edn;
use crate::view::View;
use anyhow::{Context, Result};
use protocol::args::{Format, Outputs};
use protocol::report::Report;
use protocol::{Event, stage};
use std::io::{self, Write};
use std::path::PathBuf;

pub struct Output {
    format: Format,
    /// `None` is stdout.
    path: Option<PathBuf>,
    /// Opened when there is something to write, so that a killed run leaves no draft behind.
    opened: Option<io::Result<Destination>>,
}

impl Output {
    /// Files come first: whoever reads stdout may be slow, or may act on what it says.
    pub fn all(wanted: &Outputs) -> Vec<Self> {
        let files = wanted.files.iter().map(|(format, path)| (*format, Some(path.clone())));
        files
            .chain([(wanted.format, None)])
            .map(|(format, path)| Self { format, path, opened: None })
            .collect()
    }

    pub fn needs_every_test(&self) -> bool {
        use Format::*;
        matches!(self.format, Report | Junit | Tap | Ctrf | Html)
    }

    /// Passes events on as they arrive, if that is the format.
    pub fn follow(&mut self, events: &[Event]) {
        if self.format == Format::Events {
            let written = self.open().and_then(|mut destination| {
                events.iter().try_for_each(|event| event.write_json_line(&mut destination.out))?;
                destination.out.flush().map(|()| destination)
            });
            self.opened = Some(written);
        }
    }

    /// A reader that has left is no error.
    pub fn finish(mut self, view: &View) -> Result<()> {
        match self.write(view) {
            Err(error) if stage::is_closed_pipe(&error) => Ok(()),
            written => written.with_context(|| {
                let place = self.path.map_or("stdout".into(), |path| path.display().to_string());
                format!("cannot write the {} report to {place}", self.format)
            }),
        }
    }

    fn write(&mut self, view: &View) -> Result<()> {
        let mut destination = self.open()?;
        let out = &mut destination.out;
        match self.format {
            Format::Events => {}
            Format::Report => json_line(&Report::of(view.run, view.cwd), out)?,
            Format::Edn => edn::write(&view.verdict(), out)?,
            _ => json_line(&view.verdict(), out)?,
        }
        Ok(destination.commit()?)
    }

    fn open(&mut self) -> io::Result<Destination> {
        let fresh = || self.path.as_deref().map_or_else(|| Ok(Destination::stdout()), Destination::file);
        self.opened.take().unwrap_or_else(fresh)
    }
}

fn json_line(value: &impl serde::Serialize, out: &mut Out) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
