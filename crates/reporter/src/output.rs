//! One format on its way to one destination.

use crate::destination::Destination;
use crate::page::Paint;
use crate::view::View;
use crate::{format, json};
use anyhow::{Context, Result};
use host::args::Format;
use host::stage;
use protocol::{Body, Event, Keep};
use std::io::{self, Write};
use std::path::PathBuf;

pub struct Output {
    format: Format,
    /// `None` is stdout.
    path: Option<PathBuf>,
    /// Opened when there is something to write, so that a killed run seldom leaves a draft behind.
    opened: Option<io::Result<Destination>>,
}

impl Output {
    /// Files come first: whoever reads stdout may be slow, or may act on what it says.
    pub fn all(files: &[(Format, PathBuf)], stdout: Option<Format>) -> Vec<Self> {
        let files = files.iter().map(|(format, path)| (*format, Some(path.clone())));
        files
            .chain(stdout.map(|format| (format, None)))
            .map(|(format, path)| Self { format, path, opened: None })
            .collect()
    }

    pub fn needs_every_test(&self) -> bool {
        format::needs(self.format) == Keep::Everything
    }

    /// Passes events on as they arrive, if that is the format.
    pub fn follow(&mut self, events: &[Event]) {
        if self.format == Format::Events {
            let written = self.open().and_then(|mut destination| {
                events.iter().try_for_each(|event| match event.body {
                    Body::Unknown(_) => event.write_json_line(&mut destination.out),
                    _ => json::write_line(event, &mut destination.out),
                })?;
                destination.out.flush().map(|()| destination)
            });
            self.opened = Some(written);
        }
    }

    /// A reader that has left is no error.
    pub fn finish(mut self, view: &View) -> Result<()> {
        if view.run.end.cancelled && self.path.is_none() {
            return Ok(());
        }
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
        let paint = if self.path.is_none() { Paint::for_stdout() } else { Paint::Plain };
        format::write(self.format, view, paint, &mut destination.out)?;
        Ok(destination.commit()?)
    }

    fn open(&mut self) -> io::Result<Destination> {
        let fresh = || self.path.as_deref().map_or_else(|| Ok(Destination::stdout()), Destination::file);
        self.opened.take().unwrap_or_else(fresh)
    }
}
