//! The stage in a pipeline. Nothing that goes wrong with the store changes the verdict.

use crate::archive::Archive;
use crate::folder::Folder;
use crate::lost::LostRun;
use crate::results::RunResults;
use crate::store::{self, Revision, Store};
use crate::{commit, namespaces};
use anyhow::Result;
use host::stage::Link;
use protocol::stream::Writer;
use protocol::{Body, Event, Note, Problem, Stored, SuiteError};
use std::io;

/// Each process that opens the store reads all of its log. A long one is emptied while the next
/// run's tests are starting, and a huge one at once.
const LONG_LOG: u64 = 1 << 20;
const HUGE_LOG: u64 = 16 << 20;

struct Filter<'a> {
    folder: &'a Folder,
    store: Option<Store>,
    opened_at: Option<Revision>,
    output: Writer,
    /// The first failure to write. The run is still read to its end, and stored.
    written: io::Result<()>,
    results: RunResults,
    archive: Archive,
    /// Held back until the run is stored, which is when the input ends: errors may follow it.
    run_end: Option<Event>,
}

pub fn run(folder: &Folder, link: &Link) -> Result<()> {
    let (mut input, output) = link.open()?;
    // Whatever is wrong with the store will be met again, and reported, when the run is written.
    let store = Store::open(folder).ok().flatten();
    shorten_log(folder, store.as_ref(), LONG_LOG);
    let mut filter = Filter {
        folder,
        opened_at: store.as_ref().and_then(|store| store.revision().ok()),
        store,
        output,
        written: Ok(()),
        results: RunResults::new(),
        archive: Archive::default(),
        run_end: None,
    };
    let read = loop {
        match input.events() {
            Ok(Some(events)) => filter.pass(events),
            Ok(None) => break Ok(()),
            Err(error) => break Err(error.context("the cache could not read its input")),
        }
    };
    if let Err(error) = &read {
        filter.pass(vec![Event::new(0, SuiteError::new(Problem::Other, format!("{error:#}")))]);
    }
    let written = filter.finish();
    read.and(written)
}

fn shorten_log(folder: &Folder, store: Option<&Store>, limit: u64) {
    if let Some(store) = store.filter(|_| folder.log_bytes() >= limit) {
        // What is in the log is safe there, and a later run will try again.
        _ = store.checkpoint();
    }
}

impl Filter<'_> {
    fn pass(&mut self, events: Vec<Event>) {
        for mut event in events {
            match &mut event.body {
                // It is another store's number.
                Body::Stored(_) => continue,
                Body::Usage(_) => {
                    self.results.apply(event);
                    continue;
                }
                Body::RunEnd(_) => {
                    self.run_end.get_or_insert(event);
                    continue;
                }
                Body::RunStart(_) => self.run_end.take().into_iter().for_each(|end| self.take(end)),
                Body::TestEnd(end) => {
                    let db = self.store.as_ref().map(|store| &store.db);
                    (end.history, end.flaky_history) =
                        self.results.history(event.source, end, |session, scope| {
                            namespaces::records(db?, session, scope).ok()
                        });
                }
                _ => {}
            }
            self.take(event);
        }
        self.flush();
    }

    fn take(&mut self, mut event: Event) {
        self.send(&event);
        if let Body::RunStart(start) = &mut event.body {
            start.root = start.root.as_deref().map(|root| self.folder.portable(root));
        }
        self.archive.push(&mut event);
        self.results.apply(event);
    }

    fn finish(mut self) -> Result<()> {
        let run_end = self.run_end.take();
        let loss = self.archive.close(run_end.as_ref());
        run_end.iter().for_each(|end| self.results.apply(end.clone()));
        self.results.finish(run_end.is_some());
        let mut stored = None;
        if self.results.run.end.cancelled {
            // The next whole run would find these failures again.
            _ = self.store.as_ref().map(|store| commit::failures(store, &self.folder.project, &self.results));
        } else if !self.results.run.start.list && self.archive.bytes() > 0 {
            match self.save() {
                Ok(run) => stored = Some(run),
                Err(error) => {
                    self.note(format!("this run was not stored in {}: {error}", self.folder.path.display()))
                }
            }
            let lost = || LostRun::of(self.folder, self.results.session());
            match stored {
                None if self.results.run.exit_code() != 0 => lost().mark(),
                Some(_) if self.results.covers_whole_suites() => lost().clear(),
                _ => {}
            }
        }
        if let Some(run) = stored {
            loss.into_iter().for_each(|loss| self.note(loss));
            self.send(&Event::new(0, Stored { run: run as u64 }));
        }
        run_end.iter().for_each(|end| self.send(end));
        self.flush();
        shorten_log(self.folder, self.store.as_ref(), HUGE_LOG);
        // Freeing each test's names would only delay the exit.
        std::mem::forget(self.results);
        Ok(self.written?)
    }

    fn save(&mut self) -> Result<i64> {
        let identity = self.folder.identity();
        match self.commit() {
            Err(error) if store::is_damage(&error) => {
                (self.store, self.opened_at) = (None, None);
                if let Some(aside) = self.folder.set_aside(identity)? {
                    let aside = aside.display();
                    self.note(format!("the store was damaged, and has been set aside in {aside}"));
                }
                self.commit()
            }
            other => other,
        }
    }

    fn commit(&mut self) -> Result<i64> {
        let store = Store::for_writing(self.folder, self.store.take())?;
        commit::run(
            self.store.insert(store),
            &self.folder.project,
            self.opened_at,
            &mut self.results,
            &self.archive,
        )
    }

    fn note(&mut self, text: String) {
        self.send(&Event::new(0, Note::new(text)));
    }

    fn send(&mut self, event: &Event) {
        if self.written.is_ok() {
            self.written = self.output.send(event);
        }
    }

    fn flush(&mut self) {
        if self.written.is_ok() {
            self.written = self.output.flush();
        }
    }
}
