//! A frame as V8 prints it: `at NAME (PLACE:LINE:COLUMN)`, or without the name and the parentheses.

use super::place::is_library;
use percent_encoding::percent_decode_str;
use protocol::Frame;

/// Only a place with an unmistakable start is read, as both names and paths may hold ` (`.
pub fn frame(line: &str) -> Option<Frame> {
    let is_place = |text: &str| ["/", "file:///", "node:"].iter().any(|start| text.starts_with(start));
    // Node prints an error's own properties after its last frame.
    let text = line.trim().strip_prefix("at ")?.trim_start_matches("async ").trim_end_matches(" {");
    let (name, place) = match text.strip_suffix(')') {
        Some(named) => {
            let mut splits = named.match_indices(" (").map(|(at, _)| (&named[..at], &named[at + 2..]));
            splits.find(|(name, place)| is_place(place) && !name.contains("(eval at "))?
        }
        None => ("", Some(text).filter(|text| is_place(text))?),
    };
    let mut parts = place.rsplitn(3, ':');
    let mut number = || parts.next()?.parse::<u32>().ok();
    let (_column, line) = (number()?, number()?);
    let source = parts.next()?;
    let file = match source.strip_prefix("file://") {
        Some(url) => percent_decode_str(url.split(['?', '#']).next()?).decode_utf8_lossy().into(),
        None => source.to_owned(),
    };
    let project = !is_library(&file);
    Some(Frame { name: name.into(), file: Some(file), line: Some(line), project, ..Frame::default() })
}

#[cfg(test)]
mod tests {
    #[test]
    fn awkward_frames_give_their_name_file_and_line() {
        for (text, name, file) in [
            (
                "at async Cart.add [as put] (/my app (old)/a.js:7:3)",
                "Cart.add [as put]",
                "/my app (old)/a.js",
            ),
            ("at async /my app (/old)/a.js:7:3 {", "", "/my app (/old)/a.js"),
            ("at adds (twice) (file:///na%C3%AFve%20%25/a.mjs?v=1:7:3)", "adds (twice)", "/naïve %/a.mjs"),
            ("at new Cart (/100%20/bin/cart:7:3)", "new Cart", "/100%20/bin/cart"),
            (
                "at Test.run (node:internal/test_runner/test:7:3)",
                "Test.run",
                "node:internal/test_runner/test",
            ),
        ] {
            let frames =
                crate::failure::frames(&format!("Error: no\n    {text}\n    at async Promise.all (index 0)"));
            let found: Vec<_> =
                frames.iter().map(|one| (&*one.name, one.file.as_deref(), one.line)).collect();
            assert_eq!(found, [(name, Some(file), Some(7))], "{text}");
        }
    }
}
