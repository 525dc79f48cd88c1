//! Carries one stage's output to the next, and adds an error if the stage breaks the stream.

use crate::stage::{Role, Stage};
use protocol::stream::{Batch, Reader, Writer};
use protocol::{Body, Event, Problem, RunEnd, RunStart, SuiteError};
use std::sync::atomic::Ordering::Relaxed;

pub type Tap<'a> = &'a mut (dyn FnMut(Event) + Send);

/// Where a stream goes: to the next stage, to the fold, to both or to neither.
pub struct Outlet<'a> {
    /// Several only if they are reporters.
    pub next: Vec<(&'a Stage, Writer)>,
    pub tap: Option<Tap<'a>>,
}

impl Outlet<'_> {
    pub fn send(&mut self, batch: Batch) -> anyhow::Result<()> {
        if let Some(tap) = &mut self.tap {
            batch.clone().into_events()?.into_iter().for_each(tap);
        }
        let mut copies = std::iter::repeat_n(batch, self.next.len());
        let has_stopped_reading = |(next, input): &mut (&Stage, Writer)| {
            next.is_due.store(true, Relaxed);
            let is_refused = copies.next().is_some_and(|batch| input.send_batch(batch).is_err());
            next.is_due.store(false, Relaxed);
            next.activity.fetch_add(1, Relaxed);
            is_refused
        };
        // A stage that has stopped reading is for its own relay to judge.
        self.next.extract_if(.., has_stopped_reading).for_each(close_input);
        Ok(())
    }

    pub fn close(&mut self) {
        self.next.drain(..).for_each(close_input);
    }
}

fn close_input((stage, input): (&Stage, Writer)) {
    drop(input);
    stage.close_input();
    stage.is_due.store(true, Relaxed);
}

/// Runs until the stage has ended. `on_fault` is called as soon as it is known to have failed.
pub fn run(stage: &Stage, mut output: Reader, mut outlet: Outlet, on_fault: impl FnOnce()) {
    let (mut has_spoken, mut has_closed) = (false, false);
    let carried = (|| {
        while let Some(batch) = output.batch()? {
            has_spoken = true;
            if let Batch::Events(events) = &batch {
                has_closed |= events.iter().any(|event| matches!(event.body, Body::RunEnd(_)));
                stage.is_due.fetch_or(has_closed, Relaxed);
            }
            stage.is_held_up.store(true, Relaxed);
            outlet.send(batch)?;
            stage.is_held_up.store(false, Relaxed);
            stage.activity.fetch_add(1, Relaxed);
        }
        anyhow::Ok(())
    })();
    stage.is_due.fetch_or(stage.role != Role::Reporter, Relaxed);
    match carried {
        // One of ours that ends with input unread resets the socket; its exit says more.
        Err(error) if !host::stage::is_closed_pipe(&error) => {
            stage.condemn(format!("cannot be understood: {error:#}"))
        }
        _ => {}
    }
    let exit = stage.exit.wait();
    stage.is_over.store(true, Relaxed);
    if stage.role != Role::Reporter && !exit.succeeded() {
        stage.condemn(host::os::describe(exit));
    } else if stage.is_swapped() && !has_closed {
        stage.condemn("ended without run-end".into());
    }
    if let Some(fault) = stage.fault.get() {
        on_fault();
        let start = (!has_spoken).then(|| RunStart::now().into());
        let end = (!has_closed).then(|| RunEnd::default().into());
        let bodies: [Option<Body>; 3] = [start, Some(SuiteError::new(Problem::Other, fault).into()), end];
        _ = outlet
            .send(Batch::Events(bodies.into_iter().flatten().map(|body| Event::new(0, body)).collect()));
    }
    outlet.close();
}
