//! The events to report, up to the end of the input. What cannot be read becomes a suite error.

use protocol::stream::Reader;
use protocol::{Event, SuiteError};

pub struct Input {
    reader: Option<Reader>,
    is_framed: bool,
    has_failed: bool,
}

impl Input {
    pub fn new(reader: Reader, is_framed: bool) -> Self {
        Self { reader: Some(reader), is_framed, has_failed: false }
    }
}

impl Iterator for Input {
    type Item = Vec<Event>;

    fn next(&mut self) -> Option<Vec<Event>> {
        loop {
            let error = match self.reader.as_mut()?.events() {
                Ok(events) => return events,
                Err(error) => error,
            };
            // The lines after a bad one can still be read. The frames after a bad one cannot.
            if self.is_framed || error.is::<std::io::Error>() {
                self.reader = None;
            }
            // One error says it all, even if the input is a million lines of something else.
            if !std::mem::replace(&mut self.has_failed, true) {
                let error = SuiteError::from(error.context("the reporter cannot read its input"));
                return Some(vec![Event::new(0, error)]);
            }
        }
    }
}
