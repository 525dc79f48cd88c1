//! Reading source text in a language whose comments and literals are those of C.

use regex::Regex;
use std::collections::BTreeMap;

const COMMENTS: &str = r"//[^\n]*|/\*[\s\S]*?\*/";
const LITERALS: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;

/// Each comment and literal is one token, so that what it holds is passed over.
pub struct Tokens(Regex);

impl Tokens {
    /// `own` matches the language's other literals, and whatever else is of interest.
    pub fn new(own: &str) -> Self {
        Self(Regex::new(&format!("{COMMENTS}|{own}|{LITERALS}")).expect("a valid pattern"))
    }

    /// Each token, after the line on which it starts.
    pub fn of<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
        let (mut line, mut counted) = (1, 0);
        self.0.find_iter(text).map(move |token| {
            line += text[counted..token.start()].matches('\n').count() as u32;
            counted = token.start();
            (line, token.as_str())
        })
    }

    /// For each line on which a bracket opens, the line on which the last of those closes.
    pub fn ends(&self, text: &str, opener: &str, closer: &str) -> BTreeMap<u32, u32> {
        let (mut open, mut ends) = (Vec::new(), BTreeMap::new());
        for (line, token) in self.of(text) {
            if token == opener {
                open.push(line);
            } else if token == closer {
                ends.extend(open.pop().map(|first| (first, line)));
            }
        }
        ends
    }
}
