//! A tolerant reader of Clojure and EDN text. It evaluates nothing, and borrows from the text.

/// Deeper nesting than this is taken for a syntax error, which keeps the stack small.
const DEEPEST: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Form<'a> {
    Symbol(&'a str),
    /// With its colon.
    Keyword(&'a str),
    /// A string or a regular expression, as written between its quotes.
    Text(&'a str),
    /// A number or a character.
    Literal,
    List(Vec<Form<'a>>),
    /// Also a set.
    Vector(Vec<Form<'a>>),
    /// Keys and values in turn.
    Map(Vec<Form<'a>>),
    /// After a mark such as `'`, `` ` ``, `~`, `#` (of a function) or a tag.
    Marked(&'a str, Box<Form<'a>>),
}

impl<'a> Form<'a> {
    /// The items of a collection.
    pub fn items(&self) -> &[Form<'a>] {
        match self {
            Self::List(items) | Self::Vector(items) | Self::Map(items) => items,
            _ => &[],
        }
    }

    /// The value of a key of a map, or of an option in a list.
    pub fn get(&self, key: &str) -> Option<&Form<'a>> {
        let step = if matches!(self, Self::Map(_)) { 2 } else { 1 };
        self.items().windows(2).step_by(step).find(|pair| pair[0] == Form::Keyword(key)).map(|pair| &pair[1])
    }

    /// The name of what a list calls, and its arguments.
    pub fn call(&self) -> Option<(&'a str, &[Form<'a>])> {
        match self {
            Self::List(items) => match items.split_first()? {
                (Self::Symbol(name) | Self::Keyword(name), arguments) => {
                    Some((name.strip_prefix("clojure.core/").unwrap_or(name), arguments))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// A string, a symbol or a keyword, as it is written.
    pub fn word(&self) -> Option<&'a str> {
        match self {
            Self::Symbol(word) | Self::Keyword(word) | Self::Text(word) => Some(word),
            _ => None,
        }
    }

    /// Calls `visit` on this form and on every form within it.
    pub fn walk(&self, visit: &mut impl FnMut(&Form<'a>)) {
        visit(self);
        match self {
            Self::Marked(_, form) => form.walk(visit),
            _ => self.items().iter().for_each(|item| item.walk(visit)),
        }
    }
}

/// Gives the top-level forms of a text, as far as its first syntax error.
pub struct Reader<'a> {
    text: &'a str,
    at: usize,
    /// `:clj` or `:cljs`, for reader conditionals.
    platform: &'static str,
    pub is_broken: bool,
    /// Every symbol and tag so far, even those in metadata.
    pub symbols: Vec<&'a str>,
}

impl<'a> Iterator for Reader<'a> {
    type Item = Form<'a>;

    fn next(&mut self) -> Option<Form<'a>> {
        let mut forms = Vec::with_capacity(1);
        while forms.is_empty() && !self.is_broken && self.skip_blanks().is_some() {
            self.is_broken = self.read_into(&mut forms, 0).is_none();
        }
        forms.pop()
    }
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, platform: &'static str) -> Self {
        Self { text, at: 0, platform, is_broken: false, symbols: Vec::new() }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Returns the next byte that matters.
    fn skip_blanks(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes()[self.at..] {
                [b';', ..] | [b'#', b'!', ..] => _ = self.take_while(|byte| byte != b'\n' && byte != b'\r'),
                [byte, ..] if byte <= b' ' || byte == b',' => self.at += 1,
                [byte, ..] => return Some(byte),
                [] => return None,
            }
        }
    }

    fn take_while(&mut self, holds: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.bytes().position(|byte| !holds(byte)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        self.at += bytes;
        &self.text[self.at - bytes..self.at]
    }

    fn token(&mut self) -> &'a str {
        self.take_while(is_in_token)
    }

    fn symbol(&mut self) -> &'a str {
        let symbol = self.token();
        self.symbols.push(symbol);
        symbol
    }

    fn string(&mut self) -> Option<Form<'a>> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let mut end = start;
        while *bytes.get(end)? != b'"' {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        self.at = end + 1;
        Some(Form::Text(&self.text[start..end]))
    }

    fn until(&mut self, close: u8, depth: usize) -> Option<Vec<Form<'a>>> {
        let mut items = Vec::new();
        while self.skip_blanks()? != close {
            self.read_into(&mut items, depth + 1)?;
        }
        self.at += 1;
        Some(items)
    }

    fn one(&mut self, depth: usize) -> Option<Form<'a>> {
        let mut forms = Vec::with_capacity(1);
        while forms.is_empty() {
            self.read_into(&mut forms, depth + 1)?;
        }
        forms.pop()
    }

    /// Reads what stands for any number of forms. `None` is a syntax error.
    fn read_into(&mut self, forms: &mut Vec<Form<'a>>, depth: usize) -> Option<()> {
        let first = self.skip_blanks().filter(|_| depth < DEEPEST)?;
        if is_in_token(first) && !matches!(first, b'#' | b'\'') {
            forms.push(match self.text.as_bytes()[self.at..] {
                [b':', ..] => Form::Keyword(self.token()),
                [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..] => (self.token(), Form::Literal).1,
                _ => Form::Symbol(self.symbol()),
            });
            return Some(());
        }
        let length = match self.text.as_bytes()[self.at..] {
            [b'#', b'?', b'@', ..] => 3,
            [b'~', b'@', ..] | [b'#', b'{' | b'"' | b'_' | b'?' | b'^' | b'\'' | b'=' | b'#' | b':', ..] => 2,
            _ => 1,
        };
        let form = match self.take(length) {
            "(" => Form::List(self.until(b')', depth)?),
            "[" => Form::Vector(self.until(b']', depth)?),
            "#{" => Form::Vector(self.until(b'}', depth)?),
            "{" => Form::Map(self.until(b'}', depth)?),
            ")" | "]" | "}" => return None,
            "\"" | "#\"" => self.string()?,
            "\\" => {
                self.at += self.text[self.at..].chars().next()?.len_utf8();
                (self.token(), Form::Literal).1
            }
            "##" => (self.token(), Form::Literal).1,
            "#:" => (self.token(), self.one(depth)?).1,
            "^" | "#^" => {
                self.one(depth)?;
                self.one(depth)?
            }
            "#_" => return self.one(depth).map(drop),
            mark @ ("#?" | "#?@") => {
                let branches = self.one(depth)?;
                let is_ours =
                    |pair: &&[Form]| [Some(self.platform), Some(":default")].contains(&pair[0].word());
                if let Some(pair) = branches.items().chunks_exact(2).find(is_ours) {
                    forms.extend_from_slice(if mark == "#?" { &pair[1..] } else { pair[1].items() });
                }
                return Some(());
            }
            "#" if !self.text[self.at..].starts_with('(') => {
                Form::Marked(self.symbol(), self.one(depth)?.into())
            }
            mark => Form::Marked(mark, self.one(depth)?.into()),
        };
        forms.push(form);
        Some(())
    }
}

pub fn is_in_token(byte: u8) -> bool {
    byte > b' '
        && !matches!(
            byte,
            b'"' | b';' | b'@' | b'^' | b'`' | b'~' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'\\' | b','
        )
}

#[cfg(test)]
mod tests {
    use super::{Form::*, *};

    fn read(text: &str) -> Vec<Form<'_>> {
        Reader::new(text, ":clj").collect()
    }

    #[test]
    fn drops_what_the_reader_drops() {
        let text =
            "; (x\r\n#_ #_ a b ^:replace ^{:doc \")\"} [\\) #?(:cljs x) #?@(:clj [c d]) #:n{:k ##Inf}]";
        let map = Map(vec![Keyword(":k"), Literal]);
        assert_eq!(read(text), [Vector(vec![Literal, Symbol("c"), Symbol("d"), map])]);
    }

    #[test]
    fn keeps_marks_and_tags() {
        let marked = |mark, form| Marked(mark, Box::new(form));
        let expected = [marked("kaocha/v1", Map(vec![])), marked("'", Symbol("a'")), Text("\\\"é")];
        assert_eq!(read("#kaocha/v1{} 'a' #\"\\\"é\""), expected);
    }

    #[test]
    fn survives_any_text() {
        let pieces: Vec<&str> = "( ) [ ] { } # _ ? @ ^ ' ` ~ \" \\ ; : é a 1 :clj \n".split(' ').collect();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..12)).map(|_| *random.choice(&pieces).unwrap()).collect();
            assert!(read(&text).len() <= text.len());
        }
        assert_eq!(read(&"(".repeat(100_000)), []);
    }
}
