//! Source files, and what their `ns` forms say.

use crate::syntax::{Form, Reader};
use std::path::{Path, PathBuf};

pub fn is_clojure(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "clj" || extension == "cljc")
}

/// `a.b-c` as `a/b_c`.
pub fn resource_name(ns: &str) -> String {
    ns.replace('-', "_").replace('.', "/")
}

/// The folder from which `require` would find the namespace in this file.
pub fn source_root<'a>(file: &'a Path, ns: &str) -> Option<&'a Path> {
    let name = resource_name(ns);
    file.ancestors().nth(name.split('/').count()).filter(|_| file.with_extension("").ends_with(&name))
}

/// The file that `require` would load from these folders.
pub fn locate(ns: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let names = ["clj", "cljc"].map(|extension| format!("{}.{extension}", resource_name(ns)));
    names
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)))
        .find(|file| file.is_file())
}

#[derive(Debug, Default, PartialEq)]
pub struct Declaration {
    pub name: String,
    /// In the order in which they are loaded.
    pub requires: Vec<String>,
    /// Whole class names.
    pub imports: Vec<String>,
    /// It loads more than `requires` tells, or loads something again.
    pub is_irregular: bool,
}

impl Declaration {
    /// Reads as far as the first `ns` form.
    pub fn find(reader: &mut Reader) -> Option<Self> {
        reader.find_map(|form| Self::of(&form))
    }

    /// What an `ns` form declares.
    pub fn of(form: &Form) -> Option<Self> {
        let ("ns", [Form::Symbol(name), clauses @ ..]) = form.call()? else { return None };
        let mut declared = Self { name: (*name).into(), ..Self::default() };
        for (head, specs) in clauses.iter().filter_map(|clause| clause.items().split_first()) {
            declared.add(head.word().unwrap_or("").trim_start_matches(':'), specs);
        }
        Some(declared)
    }

    /// Adds a clause of the form, or a call of the function with that name.
    pub fn add(&mut self, clause: &str, specs: &[Form]) {
        for spec in specs {
            let spec = if let Form::Marked("'", quoted) = spec { quoted } else { spec };
            match (clause, spec) {
                ("require" | "use" | "require-macros", _) => self.add_libraries("", spec),
                ("import", Form::Symbol(class)) => self.imports.push((*class).into()),
                ("import", _) => {
                    let mut words = spec.items().iter().filter_map(Form::word);
                    let package = words.next().unwrap_or("");
                    self.imports.extend(words.map(|class| format!("{package}.{class}")));
                }
                _ => self.is_irregular |= clause == "load",
            }
        }
    }

    fn add_libraries(&mut self, prefix: &str, spec: &Form) {
        match (spec, spec.items()) {
            (Form::Symbol(name), _) => self.requires.push(format!("{prefix}{name}")),
            (_, [Form::Symbol(_), Form::Keyword(":as-alias"), _]) => {}
            (_, [name @ Form::Symbol(_)] | [name @ Form::Symbol(_), Form::Keyword(_), ..]) => {
                self.is_irregular |= spec.get(":reload").or(spec.get(":reload-all")).is_some();
                self.add_libraries(prefix, name);
            }
            (_, [Form::Symbol(prefix), specs @ ..]) => {
                specs.iter().for_each(|spec| self.add_libraries(&format!("{prefix}."), spec));
            }
            _ => self.is_irregular = true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_way_to_require() {
        let text = "(set! *x* 1) (ns ^:slow a.b \"doc\" {:k 1} (:refer-clojure :exclude [x])
            (:use c) (:require [d :as d] (e f [g :refer [h]]) [i :as-alias i] #?(:clj [j] :cljs [k]))
            (:import l.M (n O P)))";
        let declared = Declaration::find(&mut Reader::new(text, ":clj")).unwrap();
        assert_eq!((declared.name.as_str(), declared.is_irregular), ("a.b", false));
        assert_eq!(declared.requires, ["c", "d", "e.f", "e.g", "j"]);
        assert_eq!(declared.imports, ["l.M", "n.O", "n.P"]);
    }
}
