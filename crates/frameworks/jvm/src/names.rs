//! The names of results, which reports spell in several ways.

use protocol::TestEnd;

/// The namespace that stands for a module's test classes that have no sources among its own.
pub const OTHER_CLASSES: &str = "(other classes)";

/// The name of a result that belongs to no one method, such as a failed `@BeforeAll`.
pub const WHOLE_CLASS: &str = "(class)";

/// What reports call such a result.
const CLASS_RESULTS: &[&str] = &["", "initializationError", "executionError", "classMethod"];

/// `adds` from `adds[2]`.
pub fn method_of(var: &str) -> &str {
    var.split('[').next().unwrap_or(var)
}

/// `shop.CartTest` from `shop.CartTest(suffix)`, as a report may be set to write it.
pub fn class_of(name: &str) -> &str {
    name.split_once('(').filter(|(class, _)| !class.ends_with(' ')).map_or(name, |(class, _)| class)
}

/// `Empty` from `shop.CartTest$Empty`.
pub fn simple(name: &str) -> &str {
    name.rsplit(['.', '$', '@']).next().unwrap_or(name)
}

/// `shop.CartTest` from `shop.CartTest$Empty`.
pub fn outermost(class: &str) -> &str {
    class.split('$').next().unwrap_or(class)
}

/// Gives a result the name that its test is listed by: `adds[2]` for `adds(int)[2]`.
pub fn normalise(test: &mut TestEnd) {
    if test.ns.is_empty() {
        test.ns = std::mem::take(&mut test.var);
    }
    test.ns.truncate(class_of(&test.ns).len());
    let method = method_of(&test.var);
    if let Some(from) = method.find(['(', '{']).filter(|&at| !method[..at].ends_with(' '))
        && let Some(length) = test.var[from..].find([')', '}'])
    {
        test.var.replace_range(from..=from + length, "");
    }
    if CLASS_RESULTS.contains(&test.var.as_str()) {
        test.var = WHOLE_CLASS.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_listed_name() {
        for (ns, var, expected) in [
            ("a.B", "adds(int[], String)[2]", "a.B/adds[2]"),
            ("a.B", "adds{int}[2]", "a.B/adds[2]"),
            ("a.B", "fits[size(1)]", "a.B/fits[size(1)]"),
            ("a.B", "adds up(int)[1]", "a.B/adds up[1]"),
            ("a.B", "adds (twice)", "a.B/adds (twice)"),
            ("a.B(java8)", "adds", "a.B/adds"),
            ("", "a.B", "a.B/(class)"),
            ("a.B", "", "a.B/(class)"),
            ("a.B", "initializationError", "a.B/(class)"),
            ("a.B", "executionError", "a.B/(class)"),
        ] {
            let mut test = TestEnd::new(ns, var, protocol::Outcome::Errored);
            normalise(&mut test);
            assert_eq!(test.id(), expected);
        }
    }
}
