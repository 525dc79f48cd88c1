//! The decoders on recorded logs, on altered copies of them, and on cases written by hand.

mod cases;
mod dialects;
mod limits;
mod properties;

use protocol::{Body, Event, Keep, Run, RunEnd, RunStart, Verdict};
use std::path::Path;
use verdikt_formats::{Decoder, decoder, read_text};

struct Recorded {
    /// `FORMAT/FILE`
    name: String,
    text: String,
}

fn recorded() -> Vec<Recorded> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/logs");
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = entries(&root).flat_map(|folder| entries(&folder).collect::<Vec<_>>()).collect();
    paths.retain(|path| !path.to_str().unwrap().ends_with(".expect.json"));
    paths.sort();
    assert!(paths.len() > 100);
    let read = |path: &Path| Recorded {
        name: path.strip_prefix(&root).unwrap().to_str().unwrap().into(),
        text: text_of(&std::fs::read(path).unwrap()[..]),
    };
    paths.iter().map(|path| read(path)).collect()
}

fn log(name: &str) -> String {
    recorded().into_iter().find(|log| log.name == name).unwrap().text
}

fn text_of(bytes: impl std::io::Read) -> String {
    let mut text = String::new();
    read_text(bytes, |piece| {
        text += piece;
        Ok(())
    })
    .unwrap();
    text
}

fn events<'a>(mut decoder: Box<dyn Decoder>, pieces: impl IntoIterator<Item = &'a str>) -> Vec<Body> {
    let mut events = Vec::new();
    pieces.into_iter().for_each(|piece| decoder.feed(piece, &mut events));
    decoder.finish(&mut events);
    events
}

fn fold(events: Vec<Body>) -> Run {
    let all = [RunStart::now().into()].into_iter().chain(events).chain([RunEnd::default().into()]);
    Run::fold(Keep::Everything, all.map(|body: Body| Event::new(0, body)))
}

fn verdict_of(events: Vec<Body>) -> Verdict {
    Verdict::of(&fold(events), 0, Path::new("/nowhere"))
}

fn verdict(text: &str) -> Verdict {
    verdict_of(events(decoder("auto").unwrap(), [text]))
}

/// The status, and the counts of passed, failed and skipped tests: `failed 2/1/0`.
fn outline(text: &str) -> String {
    let verdict = verdict(text);
    format!("{} {}/{}/{}", verdict.status.name(), verdict.passed, verdict.failed, verdict.skipped)
}
