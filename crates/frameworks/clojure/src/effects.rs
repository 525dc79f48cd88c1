//! The top-level forms that do more than define a file's own vars. A test sees what they do, whoever has
//! required the file, and an edit may add one where no run has seen any.

use clojure_tools::syntax::{Form, Reader};
use engine::Outline;

/// Any other macro may register what it defines, whatever its name.
const HARMLESS: &str = "comment declare def definline definterface defmacro defmulti defn defn- defonce defprotocol \
    defrecord defschema defspec defstruct deftest deftest- deftype import ns require set! use-fixtures";
/// The probe finds the functions that these have added, and who can call them.
const EXTENSIONS: &[&str] = &["defmethod", "extend-protocol", "extend-type"];

pub fn outline(text: &str) -> Outline {
    let (mut reader, mut effects, mut start) = (Reader::new(text, ":clj"), Vec::new(), 0);
    let mut own = Vec::new();
    while let Some(form) = reader.next() {
        let range = std::mem::replace(&mut start, reader.offset())..start;
        let Some((head, arguments)) = form.call() else { continue };
        let subject = arguments.first().and_then(Form::word);
        match head {
            "defmulti" | "defprotocol" => own.push(subject),
            "defmethod" | "extend-protocol" if own.contains(&subject) => {}
            _ => effects.extend((acts(head) || EXTENSIONS.contains(&head)).then_some(range)),
        }
    }
    Outline { functions: Vec::new(), effects: Some(effects) }
}

/// Whether a file acts in a way that the probe cannot trace, as when it registers a spec.
pub fn acts_as_it_loads(text: &str) -> bool {
    Reader::new(text, ":clj").any(|form| form.call().is_some_and(|(head, _)| acts(head)))
}

fn acts(head: &str) -> bool {
    match head.rsplit('/').next().unwrap_or(head) {
        "def" => head != "def",
        name => HARMLESS.split(' ').all(|one| one != name) && !EXTENSIONS.contains(&name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effect_is_a_form_that_reaches_beyond_its_file() {
        let own =
            "(ns a) (def x 1) (t/deftest y) (defmulti area :kind) (defmethod area :a [_]) (comment (run))";
        for form in [
            " (s/def :user/id int?)",
            " (defmethod init-key :db [_ _])",
            " (swap! b/all conj 1)",
            " (defhandler :add [x] x)",
            " (extend String b/Sized methods)",
        ] {
            let text = [own, form, " (def z)"].concat();
            let effects = outline(&text).effects.unwrap();
            assert_eq!(Vec::from_iter(effects.into_iter().map(|range| &text[range])), [form]);
            assert_eq!(acts_as_it_loads(&text), !form.contains("defmethod"));
        }
    }
}
