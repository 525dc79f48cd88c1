//! Surefire's notations for classes.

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
}
