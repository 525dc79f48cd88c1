//! What a suite's sources name outside it, as `include_str!("../../web/schema.json")` does.

use crate::adapter::{Suite, text_of};
use std::path::{Path, PathBuf};

/// The places outside the suite that a quoted relative path in this file of it may mean. It may start
/// from the file's folder, from the suite's, or from that of a package between them.
pub fn outside(suite: &Suite, file: &Path) -> Vec<PathBuf> {
    if !suite.description().is_in_language(file) || !file.starts_with(&suite.root) {
        return Vec::new();
    }
    let text = text_of(file);
    let paths =
        text.split(['"', '\'', '`']).filter(|part| part.starts_with("../") || part.starts_with("/../"));
    let starts = || file.ancestors().skip(1).take_while(|folder| folder.starts_with(&suite.root));
    paths
        .flat_map(|path| starts().map(|start| path_clean::clean(start.join(path.trim_start_matches('/')))))
        .filter(|place| !place.starts_with(&suite.root) && !suite.root.starts_with(place))
        .collect()
}
