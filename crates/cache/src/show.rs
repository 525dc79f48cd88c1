//! A stored run, as the events that the stage passed on.

use crate::folder::Folder;
use crate::store::Store;
use crate::{archive, runs};
use anyhow::{Context, Result, ensure};
use protocol::stage::{self, Link};
use protocol::stream::Writer;
use protocol::{Body, Event, Stored};

pub fn run(folder: &Folder, number: Option<u64>, session: &str, link: &Link) -> Result<()> {
    let (_, mut output) = link.open()?;
    match replay(folder, number, session, &mut output) {
        Err(error) if !stage::is_closed_pipe(&error) => output.send_all(&protocol::failed_run(error))?,
        other => other?,
    }
    Ok(output.flush()?)
}

fn replay(folder: &Folder, number: Option<u64>, session: &str, output: &mut Writer) -> Result<()> {
    let nothing = || format!("there is no stored run in {}", folder.project.display());
    let mut store = Store::open(folder)?.with_context(nothing)?;
    let db = store.db.transaction()?;
    let run = match number {
        Some(number) => i64::try_from(number).unwrap_or(i64::MAX),
        None => runs::latest(&db, runs::visible(&db, session)?)?.with_context(nothing)?.0,
    };
    ensure!(
        runs::exists(&db, run)?,
        "there is no stored run {run}: `verdikt history` lists those that are kept"
    );
    // Damage is found before anything is sent, so that it is all that is reported.
    archive::read(&db, run, |_| Ok(()))?;
    let mut run_end = None;
    archive::read(&db, run, |lines| {
        lines.lines().try_for_each(|line| {
            run_end.take().iter().try_for_each(|end| output.send(end))?;
            let mut event = Event::from_json(line)?;
            match &mut event.body {
                Body::RunStart(start) => {
                    start.root =
                        start.root.as_deref().map(|root| folder.resolve(root).to_string_lossy().into());
                }
                Body::RunEnd(_) => {
                    run_end = Some(event);
                    return Ok(());
                }
                _ => {}
            }
            Ok(output.send(&event)?)
        })
    })?;
    output.send(&Event::new(0, Stored { run: run as u64 }))?;
    Ok(run_end.iter().try_for_each(|end| output.send(end))?)
}
