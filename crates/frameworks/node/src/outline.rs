//! Finds the functions of a JavaScript or TypeScript file, for `--changed`.

use engine::{Function, Outline};
use std::path::Path;
use tree_sitter::{Node, Parser};
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

const FUNCTIONS: [&str; 6] = [
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
];

/// Calls that a transform may lift to the top of the file, from wherever they stand.
const HOISTED: [&str; 4] = [".hoisted(", ".mock(", ".unmock(", "import.meta.glob"];

/// `None` if the text does not parse.
pub fn of(file: &Path, text: &str, checks_types: bool) -> Option<Outline> {
    let extension = file.extension()?.to_str()?;
    let language = if extension.ends_with("ts") { LANGUAGE_TYPESCRIPT } else { LANGUAGE_TSX };
    let mut parser = Parser::new();
    parser.set_language(&language.into()).ok()?;
    let tree = parser.parse(text, None).filter(|tree| !tree.root_node().has_error())?;
    let infers_types = checks_types && extension.contains("ts");

    // A compiler makes functions of enums and fields. This empty one takes their lines, which would
    // otherwise stand for the whole file.
    let last = text.char_indices().next_back()?.0;
    let mut functions = vec![Function { start: 0, body: last..last }];
    let mut cursor = tree.walk();
    loop {
        let is_inert = |one: &Function| !HOISTED.iter().any(|call| text[one.body.clone()].contains(call));
        functions.extend(function(cursor.node(), text, infers_types).filter(is_inert));
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(Outline { functions, effects: None });
            }
        }
    }
}

fn function(node: Node, text: &str, infers_types: bool) -> Option<Function> {
    let body = FUNCTIONS.contains(&node.kind()).then(|| node.child_by_field_name("body"))??;
    // Its body then decides its type, which can fail a file that never calls it.
    if infers_types && node.child_by_field_name("return_type").is_none() && !is_void(node, text) {
        return None;
    }
    Some(Function { start: node.start_byte(), body: body.byte_range() })
}

/// Whether TypeScript infers nothing from the body. A function expression that only throws would be `never`,
/// and a constructor gives its type to a field that has none.
fn is_void(function: Node, text: &str) -> bool {
    let is_untyped = |member: Node| {
        member.kind() == "public_field_definition"
            && ["type", "value"].iter().all(|part| member.child_by_field_name(part).is_none())
    };
    let is_declared = match function.parent().filter(|parent| parent.kind() == "class_body") {
        Some(class) => {
            let name = function.child_by_field_name("name").map_or("", |name| &text[name.byte_range()]);
            !name.contains("constructor") || !class.children(&mut class.walk()).any(is_untyped)
        }
        None => function.kind() == "function_declaration",
    };
    is_declared && !gives_value(function)
}

fn gives_value(node: Node) -> bool {
    node.children(&mut node.walk()).any(|child| match child.kind() {
        "return_statement" => child.named_child_count() > 0,
        "yield_expression" => true,
        kind => !FUNCTIONS.contains(&kind) && gives_value(child),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bodies<'a>(file: &str, text: &'a str, checks_types: bool) -> Vec<&'a str> {
        let outline = of(file.as_ref(), text, checks_types).unwrap();
        outline.functions.into_iter().skip(1).map(|one| &text[one.body]).collect()
    }

    #[test]
    fn only_the_bodies_of_functions_are_cut_out() {
        let text = "type Make = () => { é: 1 };
            class Cart extends mixin(Base) { size = 0; get total(): number { return <number>1 } }
            const half = (n = 2) => n / 2, brace = /}/;
            function* later() { vi.mock('./cart') }";
        assert_eq!(bodies("a.ts", text, false), ["{ return <number>1 }", "n / 2"]);
        assert_eq!(bodies("a.ts", text, true), ["{ return <number>1 }"]);
        assert_eq!(bodies("a.js", "<p on={() => go()}>It's (net) {total}</p>;", true), ["go()"]);
    }

    #[test]
    fn a_body_that_decides_a_type_is_not_cut_out() {
        let text = "function log() { all.map(it => { return it }); return; }
            function one() { if (a) { return 1 } }
            const fail = () => { throw 2 }, tools = { stop() { throw 3 } };
            class Cart { size = 0; constructor() { 4 } clear() { 5 } *items() { yield 6 } }
            class Till { sum; constructor() { this.sum = 7 } }";
        assert_eq!(
            bodies("a.ts", text, true),
            ["{ all.map(it => { return it }); return; }", "{ 4 }", "{ 5 }"]
        );
    }

    #[test]
    fn a_file_that_does_not_parse_has_no_outline() {
        assert_eq!(of("a.js".as_ref(), "function f() { return ( }", false), None);
    }
}
