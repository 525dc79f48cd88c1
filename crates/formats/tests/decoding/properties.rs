use crate::*;
use fastrand::Rng;
use protocol::Status;
use verdikt_formats::{counting_decoder, live_decoder, names};

const NOISE: &str = "\
Downloading dependencies: 10%\r100%
#8 [4/5] RUN make
ok, linking
Testing connection...
[(1, 'a'),
 (2, 'b')]
{\"level\":\"info\",\"results\":{\"rows\":3}}
{\"Action\":\"start\",\"Type\":\"container\"}
<html><body>
warning: unused variable: `x`
--- a/src/lib.rs
=== Summary ===
running 2 jobs
ok done
";

/// Runs `check` on every recorded log, and lists all that it finds wrong.
fn for_all(mut check: impl FnMut(&Recorded, &mut Rng) -> Option<String>) {
    let mut rng = Rng::with_seed(1);
    let wrong: Vec<_> = recorded()
        .iter()
        .filter_map(|log| Some(format!("{}: {}", log.name, check(log, &mut rng)?)))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn difference(expected: &Verdict, actual: &Verdict) -> Option<String> {
    (expected != actual).then(|| format!("\n  {expected:?} became\n  {actual:?}"))
}

fn position(text: &str, rng: &mut Rng) -> usize {
    text.floor_char_boundary(rng.usize(..=text.len()))
}

#[test]
fn chunk_boundaries_do_not_matter() {
    for_all(|log, rng| {
        let text = log.text.replace('\n', "\r\n");
        let whole = verdict(&text);
        [1, 7, 200].into_iter().find_map(|longest| {
            let mut rest = text.as_str();
            let pieces = std::iter::from_fn(|| {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(rng.usize(1..=longest)));
                Some(piece).filter(|piece| !piece.is_empty())
            });
            difference(&whole, &verdict_of(events(decoder("auto").unwrap(), pieces)))
        })
    });
}

#[test]
fn the_way_a_log_was_saved_changes_nothing() {
    let by_line = |text: &str, before: &str, after: &str| {
        text.lines().map(|line| [before, line, after].concat()).collect::<String>()
    };
    for_all(|Recorded { text, .. }, _| {
        let utf16: Vec<u8> =
            "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_be_bytes).collect();
        let variants = [
            by_line(text, "", "\r\n"),
            by_line(text, "", "  \n"),
            by_line(text, "\x1b[32m", "\x1b[0m\n"),
            by_line(text, "2026-03-01T10:00:00.1234567Z ", "\n"),
            text_of(format!("\u{feff}{text}").as_bytes()),
            text_of(&utf16[..]),
            text_of(&[b"\x80\xff bad bytes\n", text.as_bytes()].concat()[..]),
            text.trim_end_matches('\n').into(),
            format!("{NOISE}{text}"),
        ];
        let clean = verdict(text);
        variants
            .iter()
            .enumerate()
            .find_map(|(at, variant)| Some(format!("variant {at}{}", difference(&clean, &verdict(variant))?)))
    });
}

#[test]
fn noise_after_a_finished_run_changes_nothing() {
    for_all(|Recorded { text, .. }, _| {
        let clean = Some(verdict(text)).filter(|clean| clean.status != Status::Error)?;
        difference(&clean, &verdict(&format!("{text}\n{NOISE}")))
    });
}

#[test]
fn naming_the_format_or_only_counting_gives_the_same_verdict() {
    for_all(|log, _| {
        let format = log.name.split('/').next().unwrap();
        let decoders = [decoder(format), counting_decoder("auto")];
        decoders.into_iter().find_map(|other| {
            difference(&verdict(&log.text), &verdict_of(events(other.unwrap(), [&*log.text])))
        })
    });
}

/// A log that is cut after a summary, or between two binaries or packages, is a whole log. A
/// quiet pytest that is cut after its dots is a quieter one. So is TAP whose one test has come.
fn could_be_whole(head: &str) -> bool {
    let ends_part = |line: &str| {
        ["0 failures", "Tests: ", "test result: ok", "ok  \t", "PASS", "?  "]
            .iter()
            .any(|end| line.starts_with(end))
            || (line.contains("\"Action\":\"pass\"") && !line.contains("\"Test\""))
            || line.contains(" passed in ") && !line.starts_with('=')
            || line.contains(" examples, 0 failure")
            || matches!(line, "1..1" | "OK")
            || line.ends_with("[100%]") && line.starts_with('.')
    };
    let opens_part = |line: &str| {
        line.starts_with("running ") && line.contains(" test")
            || line.starts_with("=== RUN")
            || line.contains("\"Action\":\"start\"")
    };
    head.lines().rev().take_while(|line| !opens_part(line)).any(ends_part)
}

#[test]
fn a_cut_log_is_not_green() {
    for_all(|Recorded { text, .. }, rng| {
        let whole = verdict(text);
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).take(60).collect();
        let anywhere: Vec<_> = (0..20).map(|_| position(text, rng)).collect();
        line_ends.into_iter().chain(anywhere).map(|end| &text[..end]).find_map(|head| {
            let cut = verdict(head);
            let lost_nothing = whole.status == Status::Passed && whole.passed == cut.passed;
            (cut.status == Status::Passed && !lost_nothing && !could_be_whole(head))
                .then(|| format!("green at {:?}", head.lines().last()))
        })
    });
}

#[test]
fn no_failure_is_lost_among_several_tools() {
    let all = recorded();
    // clojure.test does not mark the start of a run, so what one printed could belong to the next.
    let finished: Vec<_> = all
        .iter()
        .map(|log| (log, verdict(&log.text)))
        .filter(|(log, it)| it.status != Status::Error && !log.name.contains("plain-lookalike-green"))
        .collect();
    // Nor does `pytest -qs`, and `pytest -qq` does not mark its end.
    let blend = |first: &str, next: &str| first.contains("double-quiet") && next.contains("quiet-uncaptured");
    for_all(|log, rng| {
        let own = verdict(&log.text);
        (0..12).find_map(|_| {
            let (other, before) = &finished[rng.usize(..finished.len())];
            (!blend(&other.name, &log.name)).then_some(())?;
            let both = verdict(&format!("{}\n$ make more\n{}", other.text, log.text));
            let is_sum =
                (both.passed, both.failed) == (before.passed + own.passed, before.failed + own.failed);
            let keeps_error = (own.status == Status::Error) == (both.status == Status::Error);
            (!is_sum || !keeps_error).then(|| format!("after {}: {both:?}", other.name))
        })
    });
}

#[test]
fn a_green_run_does_not_redeem_an_earlier_one() {
    let all = recorded();
    let green: Vec<_> = all.iter().filter(|log| verdict(&log.text).status == Status::Passed).collect();
    for_all(|log, _| {
        matches!(verdict(&log.text).status, Status::Failed | Status::Error).then_some(())?;
        let redeems =
            |other: &&&Recorded| verdict(&format!("{}\n{}", log.text, other.text)).status == Status::Passed;
        // Nor does anything tell its run that exited from the first namespace of the next.
        let is_told_apart =
            |other: &&&Recorded| !(log.name.contains("plain-exit") && other.name.starts_with("clojure-test"));
        green.iter().filter(is_told_apart).find(redeems).map(|other| format!("green before {}", other.name))
    });
}

#[test]
fn mutated_logs_cause_no_panic() {
    const SHARDS: &[&str] = &[
        "\n",
        " ",
        "é",
        "⎯",
        "4294967295",
        "0",
        "{",
        "}",
        "[",
        "]",
        "(",
        ")",
        "\"",
        "<",
        ">",
        "&",
        ":",
        "\\",
        "    ",
        "\x1b[",
        "#",
    ];
    let all = recorded();
    let rounds = std::env::var("VERDIKT_FUZZ_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    for_all(|log, rng| {
        for _ in 0..rounds {
            let mut text = log.text.clone();
            for _ in 0..rng.usize(1..12) {
                let start = position(&text, rng);
                let longest = rng.choice([0, 2, 20, 400]).unwrap();
                let end = text.ceil_char_boundary(start + rng.usize(..=longest));
                let donor = if rng.bool() { &log.text } else { &all[rng.usize(..all.len())].text };
                let borrowed =
                    donor[position(donor, rng)..].split_inclusive('\n').take(2).collect::<String>();
                text.replace_range(
                    start..end,
                    if rng.bool() { &borrowed } else { rng.choice(SHARDS).unwrap() },
                );
            }
            let new = rng.choice([decoder, counting_decoder, live_decoder]).unwrap();
            let format = if rng.bool() { "auto" } else { log.name.split('/').next().unwrap() };
            verdict_of(events(new(format).unwrap(), [&*text]));
        }
        let other = rng.choice(names()).unwrap();
        let misread = verdict_of(events(decoder(other).unwrap(), [&*log.text])).status == Status::Passed;
        (misread && verdict(&log.text).status != Status::Passed).then(|| format!("green as {other}"))
    });
}
