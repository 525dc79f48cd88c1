//! Answers one question about the past.

use crate::folder::Folder;
use crate::lost::LostRun;
use crate::store::Store;
use crate::{PROGRAM, latest, namespaces, outstanding, passed, runs};
use anyhow::{Context, Result};
use protocol::store::{Answer, Question};
use protocol::{Status, Timing};
use rusqlite::Connection;
use std::io::{self, Write};

pub fn run(folder: &Folder) -> Result<()> {
    let text = io::read_to_string(io::stdin())?;
    let question =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("stdin is not a question")?;
    // Knowing nothing is safe: a retest is then an error, and `--changed` runs everything.
    let answer = Store::read(folder, |db| answer(db, folder, &question));
    let answer =
        answer.inspect_err(|error| eprintln!("{PROGRAM}: {error:#}")).ok().flatten().unwrap_or_default();
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?)
}

fn answer(db: &Connection, folder: &Folder, question: &Question) -> Result<Answer> {
    let session = runs::visible(db, question.session.as_deref().unwrap_or_default())?;
    let last = runs::latest(db, session)?;
    let mut answer = Answer { last_status: last.map(|run| run.1), ..Answer::default() };
    if question.outstanding {
        answer.outstanding = outstanding::load(db, &folder.project, session)?;
        if let Some((run, _)) = last.filter(|(_, status)| *status != Status::Passed) {
            answer.failed_command = latest::start(db, folder, run)?.filter(|start| !start.command.is_empty());
        }
    }
    answer.has_lost_run = LostRun::of(folder, question.session.as_deref().unwrap_or_default()).is_marked();
    if question.passed && !answer.has_lost_run {
        answer.passed = passed::load(db, session)?;
    }
    if question.usage && !answer.has_lost_run {
        answer.usage = passed::usage(db, session)?;
    }
    if question.timings {
        let timing = |row: namespaces::Row| Some(Timing { ms: row.ms?, ns: row.name, var: None });
        answer.timings = namespaces::all(db, session)?.into_iter().filter_map(timing).collect();
    }
    if let Some(id) = &question.test {
        let found = latest::find(db, folder, session, id)?;
        (answer.test, answer.first_try, answer.error) = (found.test, found.first_try, found.error);
    }
    Ok(answer)
}
