//! Pieces of the code that is sent to a REPL.

use std::fmt::Write;

/// The JVM has no room in a class for a longer string.
const LONGEST_LITERAL: usize = 20_000;

/// An expression for this text, in either Clojure or ClojureScript. It is all ASCII, as nbb's server
/// miscounts other characters.
pub fn string(text: &str) -> String {
    let units: Vec<u16> = text.encode_utf16().collect();
    let literals = units.chunks(LONGEST_LITERAL).map(|chunk| {
        let mut literal = String::from('"');
        for &unit in chunk {
            _ = match u8::try_from(unit) {
                Ok(byte @ (b'"' | b'\\')) => write!(literal, "\\{}", byte as char),
                Ok(byte @ b' '..=b'~') => write!(literal, "{}", byte as char),
                _ => write!(literal, "\\u{unit:04x}"),
            };
        }
        literal + "\""
    });
    match Vec::from_iter(literals).as_mut_slice() {
        [only] => std::mem::take(only),
        all => format!("(clojure.core/str {})", all.join(" ")),
    }
}

/// The same form, for the JVM to interpret. Clojure takes 2 ms to compile a class for any list that it
/// evaluates, unless the first name in it starts with `def`. Here that is a map, which returns its default.
pub fn interpreted(form: &str) -> String {
    format!("(clojure.core/default-data-readers nil {form})")
}

/// A ClojureScript form after which `*1`, `*2` and `*3` go back to what they were. There, all sessions
/// share them.
pub fn keeping_history(form: &str) -> String {
    format!("(do {} {form})", include_str!("history.cljc"))
}

/// The same, but they go back only after the next such form. Whatever is evaluated until then leaves no trace.
pub fn holding_history(form: &str) -> String {
    keeping_history(&format!(r#"(js/clearTimeout (js/Reflect.get js/globalThis "verdiktTimer")) {form}"#))
}

#[test]
fn any_text_stays_text() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let pick = |_| rng.choice(['"', '\\', '\n', '\0', ')', 'u', 'é', '😀']).unwrap();
        let text = String::from_iter((0..8).map(pick));
        assert!(string(&text).is_ascii());
        // JSON has the same escapes.
        assert_eq!(serde_json::from_str::<String>(&string(&text)).unwrap(), text);
    }
}
