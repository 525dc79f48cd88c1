//! The package of a Java file, and the bodies of its methods and constructors.

use engine::Function;
use engine::tokens::Tokens;
use std::sync::LazyLock;

static TOKENS: LazyLock<Tokens> =
    LazyLock::new(|| Tokens::new(r#""""(?:[^\\]|\\[\s\S])*?"""|[0-9A-Za-z_$.\x{80}-\x{10FFFF}]+|[(){};=]"#));

/// Each token but the comments, after its offset.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let placed = TOKENS.of(text).map(|(_, token)| (token.as_ptr().addr() - text.as_ptr().addr(), token));
    placed.filter(|(_, token)| !token.starts_with('/'))
}

/// As the JVM writes it before a class's name: `shop/cart/`.
pub fn package(text: &str) -> String {
    let statement = tokens(text).map(|(_, token)| token).take_while(|token| !matches!(*token, ";" | "{"));
    let name: String = statement.skip_while(|token| *token != "package").skip(1).collect();
    name.split_terminator('.').flat_map(|part| [part, "/"]).collect()
}

/// Those of members. A class within a body is a part of that body.
pub fn functions(text: &str) -> Vec<Function> {
    let (mut functions, mut tokens) = (Vec::new(), tokens(text));
    // The declaration so far, without what is in parentheses.
    let mut header: Vec<(usize, &str)> = Vec::new();
    while let Some((at, token)) = tokens.next() {
        let mut end_of = |open: &str, close: &str| {
            let mut depth = 1;
            let closing = tokens.find(|(_, token)| {
                depth += i32::from(*token == open) - i32::from(*token == close);
                depth == 0
            });
            closing.map(|(at, _)| at)
        };
        let has = |word: &str| header.iter().any(|(_, token)| *token == word);
        match token {
            "{" if declares_type(&header) => header.clear(),
            "{" => {
                let is_default_value = header.last().is_some_and(|(_, token)| *token == "default");
                let end = end_of("{", "}").filter(|_| has("(") && !has("=") && !is_default_value);
                functions.extend(end.map(|end| Function { start: header[0].0, body: at + 1..end }));
                // An initialiser goes on to its semicolon.
                if !has("=") {
                    header.clear();
                }
            }
            ";" | "}" => header.clear(),
            "(" => header.extend(end_of("(", ")").map(|_| (at, token))),
            _ => header.push((at, token)),
        }
    }
    functions
}

fn declares_type(header: &[(usize, &str)]) -> bool {
    let is_keyword = |word| matches!(word, "class" | "interface" | "enum" | "record");
    header.windows(2).any(|pair| is_keyword(pair[0].1) && pair[1].1 != "(")
        && header.iter().all(|(_, token)| *token != "=")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = include_str!("../../fixtures/Outlined.java");

    /// The fixture marks each body with `/* body */`, and each thing that must be in none with `OUTSIDE`.
    #[test]
    fn only_what_a_call_runs_is_a_body() {
        let bodies: Vec<&str> =
            functions(SOURCE).into_iter().map(|function| &SOURCE[function.body]).collect();
        assert_eq!(bodies.len(), SOURCE.matches("/* body */").count(), "{bodies:#?}");
        assert!(
            bodies.iter().all(|body| body.contains("/* body */") && !body.contains("OUTSIDE")),
            "{bodies:#?}"
        );
    }

    #[test]
    fn a_cut_file_has_no_body_that_the_whole_one_lacks() {
        let whole = functions(SOURCE);
        for (end, _) in SOURCE.match_indices([';', '(']) {
            assert!(functions(&SOURCE[..end]).iter().all(|function| whole.contains(function)), "{end}");
        }
    }

    #[test]
    fn the_package_is_a_folder() {
        assert_eq!([SOURCE, "import a.b; class C {}"].map(package), ["shop/cart/", ""]);
    }
}
