//! Expressions of tags, as JUnit and Surefire write them.

use crate::names::simple;

/// Whether a test with these tags meets an expression such as `fast, db & !(slow | shop.Flaky)`.
pub fn has_tags(expression: &str, tags: &[String]) -> bool {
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
    fn tags_are_expressions() {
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
            assert_eq!(has_tags(expression, &["db".into(), "Flaky".into()]), expected, "{expression}");
        }
    }
}
