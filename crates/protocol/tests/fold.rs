//! The rules by which events become a status.

use fastrand::Rng;
use verdikt_protocol::Outcome::*;
use verdikt_protocol::clip::{Capture, TEST_OUTPUT};
use verdikt_protocol::*;

fn test(var: &str, outcome: Outcome, attempt: u32) -> Body {
    TestEnd { attempt, ..TestEnd::new("ns", var, outcome) }.into()
}

fn stream(start: RunStart, bodies: impl IntoIterator<Item = Body>) -> Vec<Event> {
    let all = [start.into()].into_iter().chain(bodies).chain([RunEnd::default().into()]);
    all.map(|body| Event::new(0, body)).collect()
}

fn fold(bodies: impl IntoIterator<Item = Body>) -> Run {
    Run::fold(Keep::Failures, stream(RunStart::now(), bodies))
}

#[test]
fn each_status_has_its_exit_code() {
    let error = || Body::from(SuiteError::new(Problem::Load, "broken"));
    for (bodies, status, code) in [
        (vec![test("a", Passed, 0), test("b", Skipped, 0)], Status::Passed, 0),
        (vec![test("a", Passed, 0), test("b", Errored, 0)], Status::Failed, 1),
        (vec![test("a", Failed, 0), test("b", NotRun, 0)], Status::Failed, 1),
        (vec![test("a", Passed, 0), test("b", NotRun, 0)], Status::Error, 2),
        (vec![test("a", Failed, 0), error()], Status::Error, 2),
        (vec![Counts { passed: 3, failed: 1, ..Counts::default() }.into()], Status::Failed, 1),
        (vec![test("a", Skipped, 0)], Status::NoTests, 2),
        (vec![], Status::NoTests, 2),
    ] {
        let run = fold(bodies);
        assert_eq!((run.status(), run.exit_code()), (status, code));
    }
}

#[test]
fn only_a_retry_supersedes_a_failure() {
    let flaky = fold([test("a", Failed, 0), test("a", Errored, 1), test("a", Passed, 2)]);
    assert_eq!(flaky.totals, Totals { passed: 1, flaky: 1, ..Totals::default() });
    assert_eq!(flaky.tests[0].earlier.len(), 2);
    assert_eq!(fold([test("a", Failed, 0), test("a", Passed, 0)]).status(), Status::Failed);
    assert_eq!(fold([test("a", Failed, 0), test("a", Skipped, 1)]).status(), Status::Failed);
    assert_eq!(fold([test("a", Failed, 0), test("a", Failed, 0), test("a", Passed, 1)]).totals.failed, 1);
}

#[test]
fn a_green_run_has_a_short_raw_tail() {
    let tail = |outcome, text: &str| {
        fold([Output { text: text.into(), ..Output::default() }.into(), test("a", outcome, 0)]).raw_tail()
    };
    let numbers: String = (1..=100).map(|number| format!("{number}\n")).collect();
    assert_eq!(tail(Passed, &numbers), "98\n99\n100");
    assert_eq!(tail(Passed, &"é".repeat(1000)), "é".repeat(200));
    assert_eq!([Failed, Skipped].map(|outcome| tail(outcome, &numbers).lines().count()), [40, 40]);
}

#[test]
fn a_flaky_pass_fails_when_asked_to() {
    let strict = RunStart { flaky_fails: true, ..RunStart::now() };
    let run = Run::fold(Keep::Failures, stream(strict, [test("a", Failed, 0), test("a", Passed, 1)]));
    assert_eq!(run.totals, Totals { failed: 1, flaky: 1, ..Totals::default() });
}

#[test]
fn no_cut_stream_is_green_and_what_is_kept_changes_no_verdict() {
    let mut random = Rng::with_seed(3);
    for _ in 0..500 {
        let bodies: Vec<Body> = (0..random.usize(..8))
            .map(|_| {
                let outcome = random.choice([Passed, Passed, Passed, Failed, Errored, Skipped]).unwrap();
                test(random.choice(["a", "b", "c"]).unwrap(), outcome, random.choice([0, 0, 1, 2]).unwrap())
            })
            .collect();
        let events = stream(RunStart { flaky_fails: random.bool(), ..RunStart::now() }, bodies);
        let verdict = |keep| Verdict::of(&Run::fold(keep, events.clone()), 0, "/".as_ref());
        assert_eq!(verdict(Keep::Failures), verdict(Keep::Everything));
        assert_eq!(verdict(Keep::Failures).failures.len() as u64, verdict(Keep::Failures).failed);
        let cut = events[..random.usize(..events.len())].to_vec();
        assert_eq!(Run::fold(Keep::Failures, cut.clone()).status(), Status::Error);
        if !cut.is_empty() {
            assert_eq!(Run::fold(Keep::Failures, [cut, events].concat()).status(), Status::Error);
        }
    }
}

#[test]
fn a_verdict_says_how_many_failures_it_omits() {
    let verdict =
        Verdict::of(&fold((0..60).map(|at| test(&at.to_string(), Failed, 0))), DEFAULT_LIMIT, "/".as_ref());
    assert_eq!((verdict.failures.len(), verdict.omitted), (50, Some(10)));
}

#[test]
fn a_headline_shows_where_long_values_differ() {
    let value = |last| Some(format!("[{} {last}]", "é ".repeat(500)));
    let headline =
        Assertion { expected: value(":a"), actual: value(":b"), ..Assertion::default() }.headline();
    assert!(headline.contains(":a], got …") && headline.ends_with(":b]"), "{headline}");
}

#[test]
fn captured_output_keeps_both_ends_however_it_is_split() {
    let mut random = Rng::with_seed(4);
    for length in [1, TEST_OUTPUT / 2, TEST_OUTPUT, 3 * TEST_OUTPUT] {
        let text: String = (0..length).map(|_| random.choice(['a', 'é']).unwrap()).collect();
        let (mut capture, mut rest) = (Capture::default(), text.as_str());
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.ceil_char_boundary(random.usize(..20_000)));
            capture.push(piece);
        }
        let kept = capture.finish().unwrap();
        match kept.split_once("\n[… ") {
            Some((head, rest)) => {
                let (count, tail) = rest.split_once(" bytes omitted …]\n").unwrap();
                assert!(text.starts_with(head) && text.ends_with(tail));
                assert_eq!(head.len() + count.parse::<usize>().unwrap() + tail.len(), text.len());
            }
            None => assert!(kept == text && text.len() <= 2 * TEST_OUTPUT),
        }
    }
}
