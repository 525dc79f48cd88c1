//! The events to report, up to the end of the input. What cannot be read becomes a suite error.

use crossbeam_channel::Receiver;
use protocol::stream::Reader;
use protocol::{Event, SuiteError};

const BATCHES_AHEAD: usize = 4;

/// Reads on a thread of its own, so that progress is drawn while nothing arrives.
pub fn read(mut reader: Reader, is_framed: bool) -> Receiver<Vec<Event>> {
    let (sender, receiver) = crossbeam_channel::bounded(BATCHES_AHEAD);
    std::thread::spawn(move || {
        let mut has_failed = false;
        while let Some(read) = reader.events().transpose() {
            // The lines after a bad one can still be read. The frames after a bad one cannot.
            let is_over = read.as_ref().is_err_and(|error| is_framed || error.is::<std::io::Error>());
            let events = read.unwrap_or_else(|error| {
                // One error says it all, even if the input is a million lines of something else.
                let is_first = !std::mem::replace(&mut has_failed, true);
                let error = error.context("the reporter cannot read its input");
                Vec::from_iter(is_first.then(|| Event::new(0, SuiteError::from(error))))
            });
            if sender.send(events).is_err() || is_over {
                break;
            }
        }
    });
    receiver
}
