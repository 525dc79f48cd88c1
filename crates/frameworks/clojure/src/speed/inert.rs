//! Whether evaluating a top-level form can have any effect on a library that is loaded after it.
//! Only what is on the lists here cannot.

use clojure_tools::syntax::Form;

/// They define something new, and run none of the code in it.
const DEFINERS: &[&str] = &[
    "comment",
    "declare",
    "definterface",
    "defn",
    "defn-",
    "defprotocol",
    "defrecord",
    "deftest",
    "deftest-",
    "deftype",
    "defspec",
];

/// They change nothing outside the namespace, and call no function that they are given.
const HARMLESS: &str = "* + - / = and assoc atom boolean comp concat cond conj cons constantly count dec def \
    defmulti defonce juxt partial \
    defschema dissoc do first gensym get hash-map hash-set if if-let inc into keys keyword let list list* map? merge meta \
    name next nil? not nth or range re-pattern ref rest second seq seq? set sorted-map sorted-set str string? symbol \
    symbol? use-fixtures vals vec vector vector? volatile! when when-let when-not with-meta zipmap";

/// Tells the macros and functions of libraries from the project's own.
pub struct Judge<'a> {
    /// The names that the project has defined so far.
    pub defined: &'a dyn Fn(&str) -> bool,
}

impl Judge<'_> {
    pub fn is_inert(&self, form: &Form) -> bool {
        match self.call(form) {
            // A map of attributes before the parameters is evaluated.
            Some(("defn" | "defn-", parts)) => parts
                .iter()
                .take_while(|part| !matches!(part, Form::Vector(_)))
                .all(|part| !matches!(part, Form::Map(_)) || self.is_pure(part)),
            Some((name, _)) if DEFINERS.contains(&name) => true,
            // Its body runs wherever it is used.
            Some(("defmacro", parts)) => parts.iter().all(|part| match part {
                Form::List(arity) if matches!(arity.first(), Some(Form::Vector(_))) => self.are_pure(arity),
                _ => self.is_pure(part),
            }),
            Some(("set!", [Form::Symbol("*warn-on-reflection*" | "*unchecked-math*"), _])) => true,
            _ => self.is_pure(form),
        }
    }

    fn is_pure(&self, form: &Form) -> bool {
        match form {
            Form::List(items) => match self.call(form) {
                Some(("fn" | "delay" | "quote", _)) => true,
                Some((name, arguments)) => {
                    let is_harmless =
                        name.starts_with(':') || HARMLESS.split_whitespace().any(|one| one == name);
                    is_harmless && self.are_pure(arguments)
                }
                None => items.is_empty(),
            },
            Form::Marked("'" | "#'" | "#" | "inst" | "uuid", _) => true,
            Form::Marked("`", template) => {
                let mut is_pure = true;
                template.walk(&mut |part| {
                    if let Form::Marked("~" | "~@", unquoted) = part {
                        is_pure &= self.is_pure(unquoted);
                    }
                });
                is_pure
            }
            Form::Marked(..) => false,
            _ => self.are_pure(form.items()),
        }
    }

    pub fn are_pure(&self, forms: &[Form]) -> bool {
        forms.iter().all(|form| self.is_pure(form))
    }

    /// A library's `s/defn` is taken for a `defn`, but nothing that the project defines is.
    fn call<'f, 'a>(&self, form: &'f Form<'a>) -> Option<(&'a str, &'f [Form<'a>])> {
        let (name, arguments) = form.call()?;
        let bare = name.split_once('/').map_or(name, |(_, bare)| bare);
        let is_definer = DEFINERS.contains(&bare) || ["defschema", "use-fixtures"].contains(&bare);
        (!(self.defined)(bare)).then_some((if is_definer { bare } else { name }, arguments))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clojure_tools::syntax::Reader;

    fn is_inert(text: &str) -> bool {
        let judge = Judge { defined: &|name| name == "deftest-" };
        Reader::new(text, ":clj").all(|form| judge.is_inert(&form))
    }

    #[test]
    fn definitions_are_inert() {
        assert!(is_inert(
            "(s/defn f [] (spit 1)) (def a (atom {:k #(spit %)})) (defmacro m [x] `(spit ~(str x)))"
        ));
    }

    #[test]
    fn anything_else_is_not() {
        let forms = [
            "(System/setProperty \"a\" \"b\")",
            "(def a {:k (set-up)})",
            "(defn f {:k (set-up)} [])",
            "(defmacro m [] `(do ~(set-up)))",
            "(defmacro m ([] (set-up)))",
            "(set! *assert* false)",
            "(defmethod print-method A [_ _])",
            "(def a @lib/setting)",
            "(def a #=(set-up))",
            "((fn [] (set-up)))",
            "(deftest- the-projects-own-macro)",
        ];
        forms.iter().for_each(|form| assert!(!is_inert(form), "{form}"));
    }
}
