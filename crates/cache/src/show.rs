//! A stored run, as the events that the stage passed on.

use crate::folder::Folder;
use crate::store::Store;
use crate::{archive, runs};
use anyhow::{Result, anyhow};
use host::stage::Link;
use protocol::stream::Writer;
use protocol::{Body, Event, RunStart, Stored, SuiteError};
use rusqlite::Connection;

pub fn run(folder: &Folder, number: Option<i64>, session: &str, link: &Link) -> Result<()> {
    let (_, mut output) = link.open()?;
    // All of it is fetched first, so that a slow reader does not keep the store open.
    let found = Store::read(folder, |db| find(db, number, session)).and_then(|found| {
        found.flatten().ok_or_else(|| match number {
            Some(run) => anyhow!("there is no stored run {run}: `verdikt history` lists those that are kept"),
            None => anyhow!("there is no stored run in {}", folder.project.display()),
        })
    });
    match found {
        Ok((run, chunks)) => replay(folder, run, &chunks, &mut output)?,
        Err(error) => output.send_all(&protocol::failed_run(error))?,
    }
    Ok(output.flush()?)
}

fn find(db: &Connection, number: Option<i64>, session: &str) -> Result<Option<(i64, Vec<Vec<u8>>)>> {
    let latest = runs::latest(db, runs::visible(db, session)?)?.map(|(run, _)| run);
    match number.or(latest) {
        Some(run) if runs::exists(db, run)? => Ok(Some((run, archive::chunks(db, run)?))),
        _ => Ok(None),
    }
}

fn replay(folder: &Folder, run: i64, chunks: &[Vec<u8>], output: &mut Writer) -> Result<()> {
    let mut run_end = None;
    for chunk in chunks {
        let events = match archive::events(run, chunk, |_| true) {
            Ok(events) => events,
            Err(error) => return Ok(output.send(&Event::new(0, SuiteError::from(error)))?),
        };
        for mut event in events {
            run_end.take().iter().try_for_each(|end| output.send(end))?;
            if let Body::RunStart(RunStart { root: Some(root), .. }) = &mut event.body {
                *root = folder.resolve(root).to_string_lossy().into();
            }
            if matches!(event.body, Body::RunEnd(_)) { run_end = Some(event) } else { output.send(&event)? }
        }
    }
    output.send(&Event::new(0, Stored { run: run as u64 }))?;
    Ok(run_end.iter().try_for_each(|end| output.send(end))?)
}
