//! Random sequences of awkward edits. After each, a spare and the caches must give what a plain JVM
//! gives. `SEED` picks another sequence, `EDITS` its length, and `ONLY` the edits with that in their name.

use crate::{Warm, explained, jvm};
use serde_json::{Value, json};

const CORE: &str = "src/app/core.clj";
const MODEL: &str = "src/app/model.clj";
const TEST: &str = "test/app/core_test.clj";

struct Edit {
    name: &'static str,
    make: fn(&mut Warm),
}

const EDITS: &[Edit] = &[
    Edit { name: "a source file changes", make: |warm| replace(warm, CORE, "answer 1", "answer 2") },
    Edit { name: "project: a macro changes", make: |warm| replace(warm, MODEL, "[:expanded", "[:changed") },
    Edit {
        name: "project: what a macro calls changes",
        make: |warm| replace(warm, MODEL, ":helped", ":other"),
    },
    Edit {
        name: "project: what a macro remembers changes",
        make: |warm| replace(warm, MODEL, ":recalled", ":new"),
    },
    Edit { name: "project: a constant changes", make: |warm| replace(warm, MODEL, r#""Aa""#, r#""BB""#) },
    Edit {
        name: "project: a map that a macro reads has another order",
        make: |warm| replace(warm, MODEL, ":first 1 :second 2", ":second 2 :first 1"),
    },
    Edit {
        name: "project: Java that a macro calls by way of other Java changes",
        make: |warm| {
            let compile = |name: &str, body: &str| {
                let source =
                    format!("public class {name} {{ public static int get() {{ return {body}; }} }}");
                write(warm, &format!("../{name}.java"), &source);
                let compiled = warm.project.shell(&format!("javac -cp src -d src ../{name}.java"));
                assert_eq!(compiled.code, 0, "{compiled:#?}");
            };
            compile("Inner", "1");
            compile("Outer", "Inner.get()");
            add_to_core(warm, "(import Outer) (defmacro java [] (Outer/get)) (def answer (java))");
            answer(warm, "", "");
            warm.settle();
            compile("Inner", "2");
        },
    },
    Edit { name: "project: an inline changes", make: |warm| replace(warm, MODEL, "`(inc ~x)", "`(dec ~x)") },
    Edit {
        name: "project: a primitive hint goes",
        make: |warm| replace(warm, MODEL, "^long [^long n]", "[n]"),
    },
    Edit {
        name: "project: a var becomes dynamic",
        make: |warm| replace(warm, MODEL, "(def level", "(def ^:dynamic level"),
    },
    Edit {
        name: "project: a function becomes a macro",
        make: |warm| replace(warm, MODEL, "(defn shown", "(defmacro shown"),
    },
    Edit {
        name: "project: a function becomes private",
        make: |warm| replace(warm, MODEL, "(defn shown", "(defn- shown"),
    },
    Edit {
        name: "project: a definition goes",
        make: |warm| replace(warm, MODEL, "(defn shown", "#_(defn shown"),
    },
    Edit {
        name: "project: a record gains a field",
        make: |warm| replace(warm, MODEL, "Box [size]", "Box [size lid]"),
    },
    Edit {
        name: "project: a protocol loses a method",
        make: |warm| replace(warm, MODEL, " (label [x])", ""),
    },
    Edit {
        name: "project: a protocol gains a method",
        make: |warm| replace(warm, MODEL, "(label [x])", "(label [x]) (more [x])"),
    },
    Edit { name: "project: lines move", make: |warm| replace(warm, TEST, "(deftest", "\r\n\n(deftest") },
    Edit {
        name: "project: a name of core is taken",
        make: |warm| replace(warm, CORE, ";; before", "(defn inc [_] :mine)"),
    },
    Edit { name: "project: a form is not closed", make: |warm| add_to_core(warm, "(defn f [") },
    Edit { name: "project: a def throws", make: |warm| write(warm, "resources/divisor.txt", "0") },
    Edit {
        name: "project: a file that a macro reads changes",
        make: |warm| write(warm, "resources/inlined.txt", "new"),
    },
    Edit { name: "project: a listed folder gains a file", make: |warm| write(warm, "resources/new.txt", "") },
    Edit {
        name: "a require for its effect goes",
        make: |warm| replace(warm, TEST, "  lib.extension\n", "\n"),
    },
    Edit { name: "a require that is used goes", make: |warm| replace(warm, TEST, "  lib.reads\n", "\n") },
    Edit {
        name: "a require that a library leans on goes",
        make: |warm| replace(warm, TEST, "  clojure.set\n", "\n"),
    },
    Edit {
        name: "a namespace that a library looks for comes",
        make: |warm| {
            write(warm, "src/app/optional.clj", "(ns app.optional)");
            add_to_core(warm, "(require 'app.optional)");
        },
    },
    Edit {
        name: "a method that a macro calls is added first",
        make: |warm| add_to_core(warm, "(defmethod shapes/dressed :plain [_] :mine)"),
    },
    Edit {
        name: "a link on the classpath leads elsewhere",
        make: |warm| {
            warm.project.shell("rm -rf ../a ../b && cp -R src ../b && mv src ../a && ln -s ../a src");
            answer(warm, "", "");
            warm.settle();
            warm.project.shell("ln -sfn ../b src");
            replace(warm, CORE, "answer 1", "answer 3");
        },
    },
    Edit {
        name: "a library is used too early",
        make: |warm| add_to_core(warm, "(defn f [] lib.reads/seen)"),
    },
    Edit {
        name: "its class is used too early",
        make: |warm| add_to_core(warm, "(defn f [] (lib.extension.Circle. 1))"),
    },
    Edit {
        name: "its assertion is used too early",
        make: |warm| add_to_core(warm, "(require 'clojure.test) (defn f [] (clojure.test/is (fine? 1)))"),
    },
    Edit {
        name: "a property is set first",
        make: |warm| add_to_core(warm, r#"(System/setProperty "mode" "x")"#),
    },
    Edit {
        name: "a property is set in metadata",
        make: |warm| add_to_core(warm, r#"(def ^{:k (System/setProperty "mode" "x")} a 1)"#),
    },
    Edit { name: "assertions are turned off first", make: |warm| add_to_core(warm, "(set! *assert* false)") },
    Edit {
        name: "a library is configured first",
        make: |warm| add_to_core(warm, "(reset! shapes/style :fancy)"),
    },
    Edit {
        name: "a protocol is extended first",
        make: |warm| add_to_core(warm, "(extend-protocol shapes/Named String (title [_] :mine))"),
    },
    Edit {
        name: "a library is reloaded",
        make: |warm| add_to_core(warm, "(reset! shapes/style :fancy) (require 'lib.shapes :reload)"),
    },
    Edit {
        name: "user.clj appears",
        make: |warm| write(warm, "src/user.clj", r#"(System/setProperty "mode" "user")"#),
    },
    Edit { name: "a resource changes", make: |warm| write(warm, "resources/settings.txt", "second") },
    Edit {
        name: "a resource hides a jar's",
        make: |warm| write(warm, "resources/shadowed.txt", "the project"),
    },
    Edit {
        name: "a source hides a jar's",
        make: |warm| write(warm, "src/lib/reads.clj", "(ns lib.reads) (def seen 0)"),
    },
    Edit {
        name: "a file outside changes",
        make: |warm| write(warm, "../outside.txt", &fastrand::u32(..).to_string()),
    },
    Edit {
        name: "a variable changes",
        make: |warm| warm.variables = format!("FLAVOUR={}", fastrand::u32(..)),
    },
    Edit {
        name: "an option is given",
        make: |warm| warm.variables = "JDK_JAVA_OPTIONS=-Dmode=option".into(),
    },
    Edit {
        name: "a jar changes, but not its time",
        make: |warm| {
            replace(warm, "../library/lib/property.clj", "(def seen [", "(def seen [0 ");
            pack_library(warm);
        },
    },
    Edit {
        name: "libraries with effects come",
        make: |warm| {
            replace(warm, TEST, ";; more", "lib.registry lib.clock lib.writer lib.plugin");
            let is_fresh = "(< (.lastModified (io/file \"../before\")) lib.clock/started)";
            let seen = format!("@lib.registry/names lib.plugin/seen (slurp \"../loads.txt\") {is_fresh}");
            replace(warm, TEST, "#_more", &seen);
        },
    },
];

fn replace(warm: &Warm, file: &str, from: &str, to: &str) {
    warm.project.replace(file, from, to);
}

fn write(warm: &Warm, file: &str, text: &str) {
    warm.project.write(file, text);
}

fn add_to_core(warm: &Warm, form: &str) {
    replace(warm, CORE, ";; more", form);
}

fn pack_library(warm: &Warm) {
    let packed = warm
        .project
        .shell("cd ../library && jar cfM ../library.jar . && touch -t 202001010000 ../library.jar");
    assert_eq!(packed.code, 0, "{packed:#?}");
}

/// What a run found, and how it started.
fn answer(warm: &Warm, variables: &str, args: &str) -> (Value, Value) {
    warm.project.write("../loads.txt", "").write("../before", "");
    let verdict = warm.run(variables, args);
    (json!([verdict["status"], verdict["passed"], verdict["failures"]]), verdict["startup"].clone())
}

#[test]
fn no_edit_tells_warm_from_cold() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let only = std::env::var("ONLY").unwrap_or_default();
    let mut edits: Vec<&Edit> = EDITS.iter().filter(|edit| edit.name.contains(&only)).collect();
    fastrand::Rng::with_seed(number("SEED", 1)).shuffle(&mut edits);

    let mut warm = Warm::new();
    warm.project.copy("tests/fixtures/spare/project", ".").copy("tests/fixtures/spare/library", "../library");
    pack_library(&warm);
    jvm::configure(&warm.project, "clojure", "1.11.1", &["src", "test", "resources", "../library.jar"]);
    answer(&warm, "", "");
    warm.settle();
    let cached = explained(&warm.run("", "--cold --explain"), "cache");
    assert!(!cached[0].contains(" 0 from"), "{cached:?}");

    let mut spares_used = 0;
    for edit in edits.into_iter().take(number("EDITS", 4) as usize) {
        (edit.make)(&mut warm);
        // The first run meets what was made before the edit, and the second what was made after it.
        let (first, startup) = answer(&warm, "", "");
        warm.settle();
        let (second, _) = answer(&warm, "", "--cold");
        let (plain, _) = answer(&warm, "VERDIKT_PRECOMPILE=off", "--cold");
        println!("{}: {startup} {}", edit.name, plain[2][0]["message"]);
        assert_eq!([&first, &second], [&plain, &plain], "{}", edit.name);
        spares_used += usize::from(startup == "spare");

        // What lies outside the project stays as it is, so edits pile up there.
        warm.project.shell("rm -rf src test resources");
        warm.project.copy("tests/fixtures/spare/project", ".");
        answer(&warm, "", "");
        warm.settle();
    }
    assert!(spares_used > 0);
}
