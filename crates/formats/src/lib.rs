//! Streaming decoders of other test tools' output.
//!
//! Text is cut into clean lines (`lines`), each line is offered to the formats (`log`), and the
//! one that claims it reports to a `sink`. A format is one module and one row of `FORMATS`.

mod clojure;
mod console;
mod dart;
pub mod failure;
mod go;
mod js;
mod json;
mod ledger;
mod lines;
mod log;
mod pytest;
mod rust;
mod scan;
mod sink;
mod tap;
mod text;
mod xml;

use anyhow::{Result, bail};
use console::Console;
pub use console::ctest::{ResultLine as CtestResult, result as ctest_result};
pub use console::gtest;
pub use go::{Event as GoEvent, failure as go_failure};
pub use lines::{Lines, Piece};
use log::{Format, Log};
use protocol::Body;
pub use rust::failure as rust_failure;
use sink::Detail;
pub use text::read_text;

/// Turns the text of one log into events.
///
/// A decoder emits results, counts, plans, notes and suite errors. It emits neither `output`
/// nor the events that open and close a run or a source: those are its caller's.
pub trait Decoder: Send {
    /// Takes the next piece of the log, which may end anywhere.
    fn feed(&mut self, text: &str, out: &mut Vec<Body>);

    /// Ends the log. One that was cut or not recognised gives a suite error.
    fn finish(&mut self, out: &mut Vec<Body>);

    /// Whether the log was a summary of failed tests, which some other log of the run must show.
    fn expects_failure(&self) -> bool {
        false
    }
}

/// How deep subtests and XML elements may be nested.
const DEEPEST: usize = 256;

const AUTO: &str = "auto";

/// A format's name, its aliases, and its reader.
type Row = (&'static str, &'static [&'static str], fn() -> Box<dyn Format>);

/// A name selects every row that has it: `go test -json` prints some results as text.
const FORMATS: &[Row] = &[
    ("kaocha", &[], new::<clojure::Kaocha>),
    ("clojure-test", &["clojure", "clojure.test", "cljs", "cljs.test", "lein"], new::<clojure::ClojureTest>),
    ("junit", &["xml", "junit-xml", "surefire"], new::<xml::Junit>),
    ("junit", &["xml", "junit-xml", "surefire"], new::<xml::Summary>),
    ("go-json", &["go", "test2json"], new::<go::Json>),
    ("go-text", &["go", "go-json"], new::<go::Text>),
    ("tap", &["prove"], new::<tap::Tap>),
    ("libtest", &["cargo", "rust"], new::<rust::Libtest>),
    ("nextest", &["cargo", "rust"], new::<rust::Nextest>),
    ("pytest", &[], new::<pytest::Pytest>),
    ("jest", &[], new::<js::Jest>),
    ("vitest", &[], new::<js::Vitest>),
    ("ctrf", &[], new::<json::Ctrf>),
    ("trx", &["xml", "dotnet"], new::<xml::Trx>),
    ("nunit", &["xml", "dotnet"], new::<xml::Nunit>),
    ("xunit", &["xml", "dotnet"], new::<xml::Xunit>),
    ("mocha-json", &["mocha"], new::<json::Mocha>),
    ("rspec-json", &["rspec"], new::<json::Rspec>),
    ("dart", &["flutter"], new::<dart::Dart>),
    ("unittest", &["django"], new::<Console<console::unittest::Unittest>>),
    ("mocha", &[], new::<Console<console::mocha::Mocha>>),
    ("rspec", &[], new::<Console<console::rspec::Rspec>>),
    ("gtest", &["googletest"], new::<Console<console::gtest::Gtest>>),
    ("ctest", &[], new::<Console<console::ctest::Ctest>>),
    ("busted", &[], new::<Console<console::busted::Busted>>),
    ("maven", &["mvn"], new::<Console<console::maven::Maven>>),
    ("gradle", &[], new::<Console<console::gradle::Gradle>>),
];

fn new<F: Format + Default + 'static>() -> Box<dyn Format> {
    Box::<F>::default()
}

/// The names that [`decoder`] takes, apart from aliases.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = [AUTO].into_iter().chain(FORMATS.iter().map(|(name, ..)| *name)).collect();
    names.dedup();
    names
}

/// The decoder of the format with this name. `auto` recognises the format from the text.
pub fn decoder(name: &str) -> Result<Box<dyn Decoder>> {
    build(name, Detail::Tests)
}

/// A decoder for a tool that is still running: it also emits `test-start`, and holds back as
/// few results as it can.
pub fn live_decoder(name: &str) -> Result<Box<dyn Decoder>> {
    build(name, Detail::Live)
}

/// A decoder for when only the verdict is wanted: plain passes and skips come as `counts`.
pub fn counting_decoder(name: &str) -> Result<Box<dyn Decoder>> {
    build(name, Detail::Counts)
}

fn build(name: &str, detail: Detail) -> Result<Box<dyn Decoder>> {
    let wanted = name.to_ascii_lowercase();
    let is_wanted =
        |(name, aliases, _): &&Row| wanted == AUTO || wanted == *name || aliases.contains(&&*wanted);
    let formats: Vec<_> = FORMATS.iter().filter(is_wanted).map(|(.., new)| new()).collect();
    if formats.is_empty() {
        bail!("unknown format {name:?}; the formats are {}", names().join(", "));
    }
    let unrecognised = match wanted.as_str() {
        AUTO => "the output holds no test results in a recognised format".into(),
        _ => format!("the output was not recognised as {wanted}"),
    };
    Ok(Box::new(Log::new(formats, detail, unrecognised)))
}
