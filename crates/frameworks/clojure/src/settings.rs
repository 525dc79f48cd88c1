//! What the probe is told first: one line of EDN.

use serde::Serialize;

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    /// To load, in this order.
    pub namespaces: Vec<String>,
    /// Those among them that the user named.
    pub named: Vec<String>,
    pub fail_fast: bool,
    pub prelude: String,
    pub selector: Option<String>,
    /// The project's own, which is what its tests should see in `java.class.path`.
    pub classpath: Option<String>,
    /// The arguments with which to run Kaocha, in place of the namespaces.
    pub kaocha: Option<Vec<String>>,
    /// Namespaces that Kaocha is not to load.
    pub skipped: Vec<String>,
    /// If given, Kaocha runs the tests of no other namespace.
    pub only: Option<Vec<String>>,
    /// A file for the list of those that it did load.
    pub journal: Option<std::path::PathBuf>,
}

impl Settings {
    /// A string, a boolean or a list of strings in JSON is the same in EDN.
    pub fn line(&self) -> String {
        let json = serde_json::to_value(self).unwrap_or_default();
        let given = json.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        format!("{{{}}}", given.map(|(key, value)| format!(":{key} {value} ")).collect::<String>())
    }
}
