//! `package.json`.

use crate::script;
use engine::Folder;
use serde_json::Value;

/// Empty where there is no file, or one that does not parse: the tool will then say so.
pub struct Package(pub Value);

impl Package {
    pub fn read(folder: &Folder) -> Self {
        Self(
            folder.text("package.json").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default(),
        )
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|kind| self.0[kind].get(name).is_some())
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    pub fn script_names(&self) -> impl Iterator<Item = &str> {
        self.0["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).map(String::as_str)
    }

    pub fn test_name(&self) -> Option<&'static str> {
        ["test", "test:unit"].into_iter().find(|name| self.script(name).is_some())
    }

    /// The commands that `npm test` would run, in order.
    pub fn test_commands(&self) -> Vec<String> {
        self.test_name().map_or_else(Vec::new, |name| script::commands(self, name))
    }

    /// What npm tells a script of its package.
    pub fn variables(&self) -> Vec<(String, String)> {
        fn flatten(name: String, value: &Value) -> Vec<(String, String)> {
            match value {
                Value::Object(keys) => {
                    keys.iter().flat_map(|(key, inner)| flatten(format!("{name}_{key}"), inner)).collect()
                }
                Value::Null => Vec::new(),
                Value::String(text) => vec![(name, text.clone())],
                other => vec![(name, other.to_string())],
            }
        }
        let keys = ["name", "version", "config", "engines"].into_iter();
        keys.flat_map(|key| flatten(format!("npm_package_{key}"), &self.0[key])).collect()
    }
}
