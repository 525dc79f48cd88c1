//! Keeping answers small, since all of one goes into the agent's context.

use protocol::{Explanation, Run, Verdict, clip};
use serde::Serialize;
use std::collections::HashMap;
use std::path::Path;

/// The most failures that a verdict lists, and the most bytes of JSON that they take.
const FAILURES: usize = 20;
const FAILURE_BYTES: usize = 8000;

/// The most bytes of JSON for each topic of `explain`, and of text for one of its lines.
const TOPIC_BYTES: usize = 4000;
const EXPLANATION_BYTES: usize = 1000;

/// The longest id that is shown whole. Parametrised tests can have whole documents in theirs.
const ID_BYTES: usize = 2000;

/// As many items as fit in `bytes` of JSON, and always the first.
pub fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>, bytes: usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        let is_first = used == 0;
        used += json_bytes(item);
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
    verdict.explain = short_explanation(verdict.explain);
    verdict
}

/// Each topic has room of its own, so that a line for every namespace does not crowd out the times.
fn short_explanation(lines: Vec<Explanation>) -> Vec<Explanation> {
    let (all, mut used, mut kept) = (lines.len(), HashMap::new(), Vec::new());
    for line in lines {
        let line = Explanation { text: clip::one_line(&line.text, EXPLANATION_BYTES), ..line };
        let used = used.entry(line.topic.clone()).or_insert(0);
        *used += json_bytes(&line);
        kept.extend((*used <= TOPIC_BYTES).then_some(line));
    }
    if kept.len() < all {
        kept.push(Explanation::new("omitted", format!("{} more lines", all - kept.len())));
    }
    kept
}

fn json_bytes(item: &impl Serialize) -> usize {
    serde_json::to_vec(item).map_or(0, |json| json.len())
}
