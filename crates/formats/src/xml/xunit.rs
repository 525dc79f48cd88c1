//! xUnit.net's own XML.

use super::dotnet::{conclude, fail_outside_tests, outcome};
use super::records::{Record, Schema};
use crate::scan::{filled, millis, unqualified};
use crate::sink::Sink;
use protocol::TestEnd;

#[derive(Default)]
pub struct Xunit;

impl Schema for Xunit {
    const NAME: &str = "xUnit.net report";
    const ROOTS: &[&str] = &["assemblies", "assembly"];
    const RECORDS: &[&str] = &["test", "error"];
    const FIELDS: &[&str] = &["message", "stack-trace", "reason", "output"];

    fn take(&mut self, record: &mut Record, out: &mut Sink) {
        let name = record.attribute("name");
        let has_failed = record.count("failed") > 0 || record.count("errors") > 0;
        match record.name() {
            "test" => {
                let class = record.attribute("type");
                let var = unqualified(&name, &class).unwrap_or(&name);
                let mut test = TestEnd {
                    ms: millis(&record.attribute("time")),
                    file: filled(&record.attribute("source-file")),
                    line: record.attribute("source-line").parse().ok(),
                    output: filled(&record.text("output")),
                    ..TestEnd::new(&class, var, outcome(&record.attribute("result")))
                };
                let message = record.text("message") + &record.text("reason");
                conclude(&mut test, &message, &record.text("stack-trace"), record);
                out.end_or_count(test);
            }
            "error" => fail_outside_tests(&name, record, out),
            _ if has_failed && !record.has_failure => fail_outside_tests(&name, record, out),
            _ if record.count("total") > record.tests => out.unlisted(Self::NAME),
            // Maven and Windows have assemblies too, but theirs have no such attribute.
            _ if !name.is_empty() => out.ran(),
            _ => {}
        }
    }
}
