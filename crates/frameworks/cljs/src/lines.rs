//! Where a file's tests are. A var's metadata has no last line, and that of a `defspec` no line at all.

use clojure_tools::syntax::{Form, Reader};
use std::collections::BTreeMap;

/// The first and last line of each definition, by its name. One within another form ends with that form.
pub fn of_definitions(text: &str) -> BTreeMap<&str, [usize; 2]> {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| 1 + breaks.partition_point(|&at| at < offset);
    let (mut reader, mut found) = (Reader::new(text, ":cljs"), BTreeMap::new());
    while let Some(form) = reader.next() {
        if matches!(form.call(), Some(("comment", _))) {
            continue;
        }
        form.walk(&mut |form| {
            if let Some((head, [Form::Symbol(name), ..])) = form.call()
                && head.rsplit('/').next().is_some_and(|head| head.starts_with("def"))
            {
                let start = head.as_ptr().addr() - text.as_ptr().addr();
                found.insert(*name, [line_at(start), line_at(reader.offset())]);
            }
        });
    }
    found
}
