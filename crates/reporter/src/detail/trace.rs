//! An exception and its causes.

use crate::page::{Ink, Page, Paint};
use protocol::{Assertion, Cause, Frame};

/// How many frames of one cause a brief page shows: in the project, or else anywhere.
const PROJECT_FRAMES: usize = 8;
const OTHER_FRAMES: usize = 5;

/// Every frame, cause by cause, with the project's own picked out if stdout is a terminal.
pub fn render_trace(causes: &[Cause]) -> String {
    let mut page = Page::new(Paint::for_stdout(), false);
    for (nth, cause) in causes.iter().enumerate() {
        put_heading(nth, cause, &mut page);
        cause.stacktrace.iter().for_each(|frame| put_frame(frame, str::to_string, &mut page));
    }
    page.take()
}

/// Each cause, with the frame that threw it and the project's frames that are not shown above.
pub fn put_short(failure: &Assertion, path: impl Fn(&str) -> String, page: &mut Page) {
    let causes = &failure.causes;
    let mut outer: &[Frame] = &[];
    for (nth, cause) in causes.iter().enumerate().take(page.room(PROJECT_FRAMES)) {
        put_heading(nth, cause, page);
        let frames = cause.stacktrace.as_slice();
        let shared = frames.iter().skip(1).rev().zip(outer.iter().rev()).take_while(|(a, b)| a == b).count();
        let own = &frames[..frames.len() - shared];
        let has_project = frames.iter().any(|frame| frame.project);
        // A failure that has a place is understood without a compiler's frames.
        let wants_others = failure.line.is_none() || page.room(0) > 0;
        let is_wanted = |at, frame: &Frame| if has_project { at == 0 || frame.project } else { wants_others };
        let wanted = own.iter().enumerate().filter(|&(at, frame)| is_wanted(at, frame));
        let mut shown: Vec<&Frame> = wanted.map(|(_, frame)| frame).collect();
        // Recursion repeats a frame, and so does the JVM's call of a Clojure function.
        shown.dedup_by(|a, b| a.file == b.file && (a.name == b.name || a.line.is_some() && a.line == b.line));
        // A trace of one frame says no more than the failure's own place.
        let is_the_place = |frame: &Frame| {
            frame.file.is_some() && (&frame.file, frame.line) == (&failure.file, failure.line)
        };
        if nth == 0 && matches!(shown[..], [only] if is_the_place(only)) {
            shown.clear();
        }
        let room = page.room(if has_project { PROJECT_FRAMES } else { OTHER_FRAMES });
        shown.iter().take(room).for_each(|frame| put_frame(frame, &path, page));
        page.omitted(shown.len().saturating_sub(room), "more frame");
        outer = frames;
    }
    page.omitted(causes.len().saturating_sub(page.room(PROJECT_FRAMES)), "more cause");
}

fn put_heading(nth: usize, cause: &Cause, page: &mut Page) {
    // In a language with no classes of error, the label has said it.
    let class = if cause.class == "error" && !cause.message.is_empty() { "" } else { &cause.class };
    let parts = [class, &cause.message].into_iter().filter(|part| !part.is_empty());
    page.block(if nth == 0 { "error" } else { "caused by" }, Ink::Bad, &parts.collect::<Vec<_>>().join(": "));
    page.block("data", Ink::Plain, cause.data.as_deref().filter(|&data| data != cause.message).unwrap_or(""));
}

fn put_frame(frame: &Frame, path: impl Fn(&str) -> String, page: &mut Page) {
    let (name_ink, place_ink) = if frame.project { (Ink::Plain, Ink::Place) } else { (Ink::Dim, Ink::Dim) };
    page.row("");
    if !frame.name.is_empty() {
        page.put(Ink::Plain, "  ").put(name_ink, &frame.name);
    }
    if let Some(file) = &frame.file {
        let file = if frame.project { path(file) } else { file.clone() };
        page.put(Ink::Plain, "  ").put(place_ink, &super::place(&file, frame.line));
    }
    page.end_line();
}
