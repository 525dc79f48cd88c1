//! `go test -json`: one event a line, with the packages interleaved.

use super::event::Event;
use super::output::build_error;
use super::package::Package;
use super::preamble::Preamble;
use super::reruns::Reruns;
use crate::log::{Claim, Format};
use crate::scan::Block;
use crate::sink::{Detail, Sink};
use indexmap::IndexMap;
use protocol::{Outcome, Problem};

#[derive(Default)]
pub struct Json {
    running: IndexMap<String, Package>,
    /// The compiler's output, by import path.
    builds: IndexMap<String, Build>,
    /// Before Go 1.24, build errors are plain text among the events.
    preamble: Preamble,
    reruns: Reruns,
    /// A line starts like an event and is not one.
    torn: bool,
}

#[derive(Default)]
struct Build {
    output: Block,
    /// It failed, and no package has yet said so.
    is_unreported: bool,
}

impl Format for Json {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let is_object = line.starts_with('{');
        match Event::parse(line) {
            // Other programs' JSON has actions too.
            Some(event) if self.running.is_empty() && !event.is_from_go() => return Claim::No,
            Some(event) => self.event(&event, out),
            None if is_object && line.contains("\"Action\":") && line.contains("\"Package\":") => {
                self.torn = true;
            }
            None if self.running.is_empty() => return Claim::No,
            None => _ = self.preamble.line(line, out),
        }
        if self.running.is_empty() { Claim::Line } else { Claim::Run }
    }

    fn finish(&mut self, out: &mut Sink) {
        if !self.running.is_empty() {
            out.cut("go test", "the result of every package");
        } else if self.torn {
            out.error(Problem::Other, "an event of go test -json is cut or malformed");
        }
        while let Some((name, _)) = self.running.first() {
            self.close(&name.clone(), true, out);
        }
        for (path, mut build) in self.builds.drain(..).filter(|(_, build)| build.is_unreported) {
            out.push(build_error(package_of(&path), &build.output.take()));
        }
    }
}

impl Json {
    fn event(&mut self, event: &Event, out: &mut Sink) {
        let (name, test) = (&*event.package, &*event.test);
        let outcome = match event.action {
            "pass" | "bench" => Outcome::Passed,
            "fail" => Outcome::Failed,
            "skip" => Outcome::Skipped,
            "output" if event.framing().is_some() => return,
            "output" => return self.output(event),
            "build-output" | "build-fail" => return self.build(event),
            "start" => {
                // An earlier run of it was cut.
                self.close(name, false, out);
                self.package(name);
                return;
            }
            "run" => {
                self.package(name).start(test);
                self.report(name, out);
                return out.start(name, test, false);
            }
            "pause" | "cont" => {
                self.package(name).pause(test, event.action == "pause");
                return out.start(name, test, event.action == "pause");
            }
            _ => return,
        };
        if !test.is_empty() {
            self.package(name).end(test, outcome, event.elapsed.map(|seconds| seconds * 1000.0), out);
            self.report(name, out);
        } else if let Some(path) = &event.failed_build {
            self.running.swap_remove(name);
            out.push(build_error(name, &self.builds.swap_remove(path).unwrap_or_default().output.take()));
        } else {
            self.package(name);
            self.close(name, outcome != Outcome::Failed, out);
        }
    }

    fn output(&mut self, event: &Event) {
        let (text, package) = (event.text(), self.package(&event.package));
        package.benchmarks.line(&text);
        if !package.is_open(&event.test) && matches!(text.trim_end(), "PASS" | "FAIL") {
            package.concluded = true;
        } else if !(event.test.is_empty() && text.starts_with("FAIL\t")) {
            package.output_of(&event.test).push(&text);
        }
    }

    fn build(&mut self, event: &Event) {
        let build = self.builds.entry(event.import_path.clone().unwrap_or_default()).or_default();
        build.output.push(&event.text());
        build.is_unreported |= event.action == "build-fail";
    }

    fn package(&mut self, name: &str) -> &mut Package {
        let begin = |all: &mut IndexMap<_, _>| all.insert_full(name.into(), self.reruns.begin(name)).0;
        let at = self.running.get_index_of(name).unwrap_or_else(|| begin(&mut self.running));
        &mut self.running[at]
    }

    fn report(&mut self, name: &str, out: &mut Sink) {
        let Some(package) = self.running.get_mut(name) else { return };
        if out.detail == Detail::Live {
            package.report(name, out);
        } else if package.passed_parents.is_none() {
            self.reruns.remember(name, &package.results);
            package.report(name, out);
        }
    }

    fn close(&mut self, name: &str, passed: bool, out: &mut Sink) {
        let Some(mut package) = self.running.swap_remove(name) else { return };
        package.close(name, passed, out);
        if out.detail != Detail::Live {
            self.reruns.mark(name, &mut package);
            self.reruns.remember(name, &package.results);
        }
        package.report(name, out);
        out.ran();
    }
}

/// `example.com/app` from `example.com/app [example.com/app.test]`.
fn package_of(import_path: &str) -> &str {
    import_path.split(' ').next().unwrap_or_default()
}
