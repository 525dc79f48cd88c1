//! The report as a message, with each failure placed where an editor can use it.

use crate::connection::Task;
use crate::marks::Marks;
use crate::shown::Place;
use protocol::report::{AssertionResult, Report};
use protocol::{AssertionKind, Run, test_id};
use repl::bencode::{self, write_dict, write_list};
use serde_json::json;
use std::path::Path;

pub fn send(task: &Task, run: &Run, last_ns: &Option<String>) {
    let project = Path::new(&task.query.project);
    let report = Report::of(run, project);
    task.shown.lock().unwrap().add_report(&task.query.session, run, &report);
    let mut message = json!({
        "results": null,
        "summary": report.summary,
        "elapsed-time": report.elapsed_time,
        "gen-input": report.gen_input,
        "testing-ns": last_ns,
    });
    if !report.ns_elapsed_time.is_empty() {
        message["ns-elapsed-time"] = json!(report.ns_elapsed_time);
    }
    if !report.var_elapsed_time.is_empty() {
        message["var-elapsed-time"] = json!(null);
    }
    let marks = task.is_emacs.then(|| Marks::new(project));
    let mut fitter = Fitter { task, run, project, marks };
    task.reply.send_with(message, |wire, key, value| match key {
        "results" => write_dict(wire, &report.results, |wire, _, vars| {
            write_dict(wire, vars, |wire, _, results| {
                write_list(wire, results.iter(), |wire, result| bencode::write(wire, &fitter.fit(result)))
            })
        }),
        "var-elapsed-time" => write_dict(wire, &report.var_elapsed_time, |wire, _, vars| {
            write_dict(wire, vars, |wire, _, time| bencode::write(wire, &json!(time)))
        }),
        _ => bencode::write(wire, value),
    });
}

/// Fits results to what editors assume of them.
struct Fitter<'a> {
    task: &'a Task<'a>,
    run: &'a Run,
    project: &'a Path,
    marks: Option<Marks<'a>>,
}

impl Fitter<'_> {
    fn fit(&mut self, mut result: AssertionResult) -> serde_json::Value {
        match result.kind {
            AssertionKind::Pass => return json!(result),
            AssertionKind::Error => result.error = result.error.or(result.message),
            AssertionKind::Fail => {}
        }
        let place = self.task.shown.lock().unwrap().place(result.ns, result.var);
        self.move_to_test(&mut result, place.unwrap_or_default());
        // Calva drops the whole report if a failure has no location.
        if result.kind == AssertionKind::Fail {
            result.file.get_or_insert_with(|| result.ns.into());
            result.line.get_or_insert(1);
        }
        if self.marks.as_mut().is_some_and(|marks| marks.would_fail(&result)) {
            self.task.shown.lock().unwrap().unmarkable.insert(test_id(result.ns, result.var));
        }
        json!(result)
    }

    /// Editors look for `line` in the test's own file, whatever `file` says.
    fn move_to_test(&self, result: &mut AssertionResult, test: Place) {
        let file = test.file.map(|file| self.run.display_path(&file, self.project));
        if file.is_some() && file != result.file && test.line.is_some() {
            (result.file, result.line) = (file, test.line);
        }
    }
}
