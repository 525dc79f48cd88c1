//! Surefire's notations for classes and for groups.

use crate::names::simple;
use regex::Regex;

/// Tells whether a class's name matches the patterns of `includes` or `excludes`.
pub fn classes(patterns: &[&str]) -> impl Fn(&str) -> bool + use<> {
    let (negated, plain): (Vec<&str>, Vec<&str>) = patterns.iter().partition(|one| one.starts_with('!'));
    let [negated, plain] =
        [negated, plain].map(|patterns| Vec::from_iter(patterns.into_iter().filter_map(regex)));
    move |class| {
        let file = format!("{}.class", class.replace('.', "/"));
        let any = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(&file));
        (any(&plain) || plain.is_empty() && !negated.is_empty()) && !any(&negated)
    }
}

/// For the path of a class file, from `**/*Test.java`, `shop.*Test` or `%regex[.*Test.class]`.
fn regex(pattern: &str) -> Option<Regex> {
    let pattern = pattern.trim_start_matches('!');
    if let Some(own) = pattern.strip_prefix("%regex[") {
        return Regex::new(&format!("^(?:{})$", own.strip_suffix(']')?)).ok();
    }
    let bare = [".java", ".class", ".kt", ".*"].iter().find_map(|ending| pattern.strip_suffix(ending));
    let glob = regex::escape(&bare.unwrap_or(pattern).replace('.', "/"));
    let wildcards = [(r"\*\*/", "(.*/)?"), (r"\*\*", ".*"), (r"\*", "[^/]*"), (r"\?", "[^/]")];
    let path = wildcards.iter().fold(glob, |text, (wildcard, regex)| text.replace(wildcard, regex));
    Regex::new(&format!(r"(^|/){path}\.class$")).ok()
}

/// Whether a test with these tags meets an expression such as `fast, db & !(slow | shop.Flaky)`.
pub fn has_groups(expression: &str, tags: &[String]) -> bool {
    let spellings = [(" OR ", "|"), ("||", "|"), (",", "|"), (" AND ", "&"), ("&&", "&"), ("NOT ", "!")];
    holds(
        &spellings.iter().fold(expression.into(), |text: String, (word, sign)| text.replace(word, sign)),
        tags,
    )
}

fn holds(expression: &str, tags: &[String]) -> bool {
    let text = expression.trim();
    if let Some((left, right)) = split_outside_parentheses(text, '|') {
        return holds(left, tags) || holds(right, tags);
    }
    if let Some((left, right)) = split_outside_parentheses(text, '&') {
        return holds(left, tags) && holds(right, tags);
    }
    match text {
        "any()" => !tags.is_empty(),
        "none()" => tags.is_empty(),
        _ if text.starts_with('!') => !holds(&text[1..], tags),
        _ if text.starts_with('(') && text.ends_with(')') => holds(&text[1..text.len() - 1], tags),
        // A category is given by its full name.
        _ => tags.iter().any(|tag| tag == text || tag == simple(text) && tag.starts_with(char::is_uppercase)),
    }
}

fn split_outside_parentheses(text: &str, operator: char) -> Option<(&str, &str)> {
    let mut depth = 0;
    text.split_once(|sign| {
        depth += i32::from(sign == '(') - i32::from(sign == ')');
        depth == 0 && sign == operator
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_matched_in_each_notation() {
        for (pattern, expected) in [
            ("**/*Test.java", true),
            ("CartTest", true),
            ("Test*", false),
            ("shop.*.Cart*", true),
            ("**/cart/**", true),
            ("shop/*.java", false),
            ("**/Cart????.*", true),
            ("%regex[.*(Cart|Till)Test.*]", true),
            ("%regex[Cart.*]", false),
            ("*Check, *Test", true),
            ("*Test, !Cart*", false),
            ("!Till*", true),
        ] {
            assert_eq!(
                classes(&Vec::from_iter(pattern.split(", ")))("shop.cart.CartTest"),
                expected,
                "{pattern}"
            );
        }
    }

    #[test]
    fn groups_are_expressions() {
        for (expression, expected) in [
            ("", false),
            ("slow, db", true),
            ("shop.Flaky", true),
            ("db & !Flaky", false),
            ("(slow | db) & (Flaky | fast)", true),
            ("slow & db | Flaky", true),
            ("db AND NOT slow", true),
            ("none()", false),
        ] {
            assert_eq!(has_groups(expression, &["db".into(), "Flaky".into()]), expected, "{expression}");
        }
    }
}
