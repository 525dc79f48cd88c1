//! The expected and actual values in a failure's message.

use crate::scan::between;

/// Expected, then actual.
type Values = (String, String);

// Where a comparison has only sides, custom puts the actual value on the left.
const EXPECTED: &[&str] = &["expected", "expected value", "want", "wanted", "right"];
const ACTUAL: &[&str] = &["actual", "received", "received value", "got", "left", "but was"];

/// The message without the lines that only show values, and the values.
pub fn split(lines: &[&str]) -> (String, Option<Values>) {
    if let Some((at, values)) = diffed(lines) {
        return (lines[..at].join("\n"), Some(values));
    }
    if let Some((at, values)) = gomega(lines) {
        return (lines[..at].join("\n"), Some(values));
    }
    // `assert_ne!` shows its sides, but neither was expected.
    if lines.first().is_some_and(|line| line.contains("left != right")) {
        return (lines.join("\n"), None);
    }
    let find = |labels| lines.iter().enumerate().find_map(|(at, line)| Some((at, labelled(line, labels)?)));
    match (find(EXPECTED), find(ACTUAL)) {
        (Some((one, expected)), Some((other, actual))) => {
            let rest = lines.iter().enumerate().filter(|(at, _)| *at != one && *at != other);
            let message = rest.map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
            (message, Some((expected.into(), actual.into())))
        }
        _ => {
            let message = lines.join("\n");
            let spanning =
                || junit(&message).filter(|_| lines.first().is_some_and(|it| it.contains("expected:")));
            let values = lines.first().and_then(|line| worded(line)).or_else(spanning);
            let values = values.map(|(expected, actual)| (expected.into(), actual.into()));
            (message, values)
        }
    }
}

fn labelled<'a>(line: &'a str, labels: &[&str]) -> Option<&'a str> {
    let (label, value) = line.split_once(": ")?;
    let label = label.trim();
    labels.iter().any(|known| known.eq_ignore_ascii_case(label)).then_some(value.trim())
}

/// Both sides of a diff as Jest and Vitest print it, and the line where it starts.
fn diffed(lines: &[&str]) -> Option<(usize, Values)> {
    let is_header = |pair: &[&str]| pair[0].starts_with("- Expected") && pair[1].starts_with("+ Received");
    let at = lines.windows(2).position(is_header)?;
    Some((at, diff_sides(&lines[at + 2..], 2)))
}

/// Both sides of Gomega's `Expected`, `<int>: 4`, `to equal`, `<int>: 5`, and the line where they start.
fn gomega(lines: &[&str]) -> Option<(usize, Values)> {
    const RELATIONS: &[&str] = &["to equal", "to be equivalent to", "to be identical to"];
    let at = lines.iter().position(|line| line.trim() == "Expected")?;
    let middle = at + lines[at..].iter().position(|line| RELATIONS.contains(&line.trim()))?;
    let margin = lines[at + 1].len() - lines[at + 1].trim_start_matches(' ').len();
    let [expected, actual] = [&lines[middle + 1..], &lines[at + 1..middle]].map(|side| {
        Vec::from_iter(side.iter().map(|line| line.get(margin..).unwrap_or_default())).join("\n")
    });
    let values = match (expected.split_once(">: ")?, actual.split_once(">: ")?) {
        // The types matter only if they differ.
        ((one, expected), (other, actual)) if one == other => (expected.into(), actual.into()),
        _ => (expected, actual),
    };
    Some((at, values))
}

/// The `-` side and the `+` side of a diff, whose marks take `margin` columns.
pub fn diff_sides(lines: &[&str], margin: usize) -> (String, String) {
    let side = |other_mark: char| {
        let kept = lines.iter().filter(|line| !line.starts_with([other_mark, '@']));
        kept.map(|line| line.get(margin..).unwrap_or_default())
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    };
    (side('+'), side('-'))
}

/// Values within a sentence, in the customary words of JUnit, MSTest, TestNG, pytest and Go.
fn worded(line: &str) -> Option<(&str, &str)> {
    let testng =
        || Some((between(line, "expected [", "] but")?, line.split_once("found [")?.1.strip_suffix(']')?));
    let pytest = || {
        let (actual, expected) = line.split_once("assert ")?.1.split_once(" == ")?;
        (!expected.contains(" == ")).then_some((expected, actual))
    };
    let go = || {
        let (before, expected) = line.rsplit_once(", want ").or_else(|| line.rsplit_once("; want "))?;
        Some((expected, before.split_once("got ").or_else(|| before.split_once(" = "))?.1))
    };
    let mstest = || Some((between(line, "Expected:<", ">. Actual:<")?, between(line, ">. Actual:<", ">.")?));
    junit(line).or_else(mstest).or_else(testng).or_else(pytest).or_else(go)
}

/// `expected: <1> but was: <2>`, where a value may have several lines.
fn junit(text: &str) -> Option<(&str, &str)> {
    let (before, after) = text.split_once("> but was:")?;
    let expected = before.split_once("expected:")?.1.trim_start().strip_prefix('<')?;
    Some((expected, after.trim().strip_prefix('<')?.strip_suffix('>')?))
}
