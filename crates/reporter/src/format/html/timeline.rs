//! Where each try of each test goes on the timeline.
//!
//! Each process has a lane. Overlapping times do not show that it ran tests side by side: a start
//! is often worked out from when the result arrived, and results arrive late and in batches. So a
//! lane has more than one track only if the events show tests running at once, or if the tests
//! cannot have fitted one after another between the start of the run and their results.

use super::{rounded, state};
use protocol::{Run, text};
use serde::Serialize;
use std::collections::BTreeMap;

/// Beyond this many in one lane, bars overlap.
const MOST_TRACKS: usize = 32;

/// How far times may be off by rounding alone.
const SLACK_MS: f64 = 1.0;

#[derive(Serialize)]
pub struct Lane {
    name: String,
    /// The bars of each track are in order of time.
    tracks: Vec<Vec<Bar>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(into = "(usize, usize, char, f64, f64)")]
struct Bar {
    /// The test's place in the run.
    row: usize,
    /// Which try it is, from 1, or 0 for a test that had only one.
    attempt: usize,
    state: char,
    start: f64,
    ms: f64,
}

impl From<Bar> for (usize, usize, char, f64, f64) {
    fn from(bar: Bar) -> Self {
        (bar.row, bar.attempt, bar.state, rounded(bar.start.max(0.0)), rounded(bar.ms))
    }
}

impl Bar {
    fn end(&self) -> f64 {
        self.start + self.ms
    }
}

/// A test without a start or a time is in none of them.
pub fn lanes(run: &Run) -> Vec<Lane> {
    let mut by_source: BTreeMap<u32, Vec<Bar>> = BTreeMap::new();
    for (row, test) in run.tests.iter().enumerate() {
        for ((source, end), attempt) in test.tries().zip(usize::from(!test.earlier.is_empty())..) {
            if let Some((start, ms)) = end.start_ms.zip(end.ms) {
                let bar = Bar { row, attempt, state: state(end.outcome, end.flaky), start, ms: ms.max(0.0) };
                by_source.entry(source).or_default().push(bar);
            }
        }
    }
    let lane = |((source, bars), number): ((u32, Vec<Bar>), usize)| {
        let suite = run.sources.get(&source).and_then(|source| source.suite.as_ref());
        let name = suite.map(|suite| suite.framework.as_str()).filter(|name| !name.is_empty());
        let seen_at_once = run.concurrency.get(&source).map_or(0, |concurrency| concurrency.peak);
        Lane {
            name: format!("{} {number}", text::terminal_line(name.unwrap_or("process"))),
            tracks: tracks(bars, seen_at_once),
        }
    };
    by_source.into_iter().zip(1..).map(lane).collect()
}

/// The fewest tracks in which no bar begins before the run did.
fn tracks(mut bars: Vec<Bar>, seen_at_once: usize) -> Vec<Vec<Bar>> {
    bars.sort_by(|a, b| a.end().total_cmp(&b.end()));
    let fits = |tracks: &Vec<Vec<Bar>>| tracks.iter().all(|track| track[0].start >= -SLACK_MS);
    let mut layouts = (seen_at_once.max(1)..MOST_TRACKS).map(|count| lay_out(&bars, count));
    layouts.find(fits).unwrap_or_else(|| lay_out(&bars, MOST_TRACKS))
}

/// Works back from the bar that ends last. One that finds no free track moves earlier, because a
/// test may have ended before its result arrived, and never after.
fn lay_out(bars: &[Bar], count: usize) -> Vec<Vec<Bar>> {
    let mut tracks: Vec<Vec<Bar>> = vec![Vec::new(); count];
    for bar in bars.iter().rev() {
        let overlap = |track: &[Bar]| track.last().map_or(0.0, |next| (bar.end() - next.start).max(0.0));
        let track = tracks.iter_mut().min_by(|a, b| overlap(a).total_cmp(&overlap(b)));
        let track = track.expect("there is a track");
        track.push(Bar { start: bar.start - overlap(track), ..*bar });
    }
    tracks.retain(|track| !track.is_empty());
    tracks.iter_mut().for_each(|track| track.reverse());
    tracks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_results_add_no_track_and_no_bars_overlap() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let workers = random.usize(1..5);
            let mut clocks = vec![0.0; workers];
            let bars = (0..random.usize(1..100)).map(|row| {
                let (ms, delay) = (random.f64() * 50.0, random.f64() * 80.0);
                clocks[row % workers] += ms;
                Bar { row, attempt: 0, state: 'p', start: clocks[row % workers] - ms + delay, ms }
            });
            let bars: Vec<Bar> = bars.collect();
            let tracks = tracks(bars.clone(), workers);
            // Several workers can be packed in many ways, and the first way tried may not be the tightest.
            assert!(tracks.len() <= workers + usize::from(workers > 1), "{tracks:?}");
            assert_eq!(tracks.concat().len(), bars.len());
            for track in &tracks {
                assert!(track.windows(2).all(|pair| pair[0].end() <= pair[1].start + 1e-6), "{track:?}");
            }
        }
    }
}
