//! Keeping answers small, since all of one goes into the agent's context.

use protocol::{Run, Verdict, clip};
use serde::Serialize;
use std::path::Path;

/// The most failures that a verdict lists, and the most bytes of JSON that they take.
const FAILURES: usize = 20;
const FAILURE_BYTES: usize = 8000;

/// The longest id that is shown whole. Parametrised tests can have whole documents in theirs.
const ID_BYTES: usize = 2000;

/// As many items as fit in `bytes` of JSON, and always the first.
pub fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>, bytes: usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        let is_first = used == 0;
        used += serde_json::to_vec(item).map_or(0, |json| json.len());
        is_first || used <= bytes
    };
    items.into_iter().take_while(fits).collect()
}

pub fn short_id(id: String) -> String {
    if id.len() > ID_BYTES { clip::one_line(&id, ID_BYTES) } else { id }
}

pub fn verdict(run: &Run, cwd: &Path) -> Verdict {
    let mut verdict = Verdict::of(run, FAILURES, cwd);
    let all = verdict.failures.len() as u64 + verdict.omitted.unwrap_or(0);
    verdict.failures.iter_mut().for_each(|failure| failure.var = failure.var.take().map(short_id));
    verdict.failures = fitting(verdict.failures, FAILURE_BYTES);
    verdict.omitted = Some(all - verdict.failures.len() as u64).filter(|&omitted| omitted > 0);
    if let Some(omitted) = verdict.omitted {
        let advice =
            format!("{omitted} more failures are left out: fix these and retest, or select fewer tests");
        verdict.note = Some(verdict.note.map_or(advice.clone(), |note| format!("{note}; {advice}")));
    }
    verdict
}
