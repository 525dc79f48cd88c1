//! What test files look like in each common ecosystem, whether or not an adapter runs it.

use std::path::Path;

pub struct Ecosystem {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// A test file holds one of these, and not as the end of a longer name. Scripts and data often have a test's name too.
    pub marks: &'static [&'static str],
    /// The build files that mark a project, each with the usual command for its tests. A name that
    /// starts with a dot is an ending. The last command serves a folder without any.
    pub projects: &'static [(&'static str, &'static str)],
}

const CMAKE_LISTS: &str = "CMakeLists.txt";

const ECOSYSTEMS: &[Ecosystem] = &[
    Ecosystem {
        name: "JavaScript",
        extensions: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts", "coffee"],
        marks: &[
            "describe(",
            "describe '",
            "describe \"",
            "it(",
            "test(",
            "suite(",
            "test.serial(",
            "Deno.test(",
            "QUnit.",
            "t.end(",
            "t.plan(",
            "test.each",
            "it.each",
            "describe.each",
            "test.describe",
            "test.concurrent",
            "test.only",
            "it.only",
            "tap.test(",
            "assert(",
            "assert.",
            "expect(",
        ],
        projects: &[("deno.json", "deno test --reporter=tap"), ("package.json", "npm test")],
    },
    Ecosystem {
        name: "Python",
        extensions: &["py"],
        marks: &["def test"],
        projects: &[
            ("manage.py", "python manage.py test"),
            ("setup.py", "python -m unittest"),
            ("pyproject.toml", "python -m unittest"),
        ],
    },
    Ecosystem {
        name: "JVM",
        extensions: &["java", "kt", "groovy", "scala"],
        marks: &[
            "@Test",
            "@ParameterizedTest",
            "extends TestCase",
            "spock.lang",
            "org.scalatest",
            "munit",
            "org.specs2",
            "io.kotest",
            "org.junit",
            "org.testng",
            "kotlin.test",
            "zio.test",
            "utest.",
            "weaver.",
        ],
        projects: &[("build.sbt", "sbt test"), ("pom.xml", "mvn test")],
    },
    Ecosystem {
        name: "Ruby",
        extensions: &["rb"],
        marks: &[
            "describe ",
            "describe(",
            "RSpec.",
            "def test",
            "test \"",
            "test '",
            "< Minitest::",
            "< Test::Unit",
        ],
        projects: &[
            (".rspec", "bundle exec rspec"),
            (".gemspec", "bundle exec rake"),
            ("Gemfile", "bundle exec rake"),
        ],
    },
    Ecosystem {
        name: ".NET",
        extensions: &["cs", "fs", "vb"],
        marks: &[
            "[Fact",
            "[Theory",
            "[Test",
            "[<Fact",
            "[<Test",
            "<Fact",
            "<Test",
            "[DataTest",
            "Expecto",
            "NUnit.",
            "Xunit",
        ],
        projects: &[(".fsproj", "dotnet test"), (".vbproj", "dotnet test"), (".csproj", "dotnet test")],
    },
    Ecosystem {
        name: "PHP",
        extensions: &["php"],
        marks: &["PHPUnit", "function test", "#[Test]", "@test", "TestCase", "it(", "test("],
        projects: &[("phpunit.xml", "vendor/bin/phpunit"), ("composer.json", "vendor/bin/phpunit")],
    },
    Ecosystem {
        name: "C and C++",
        extensions: &["c", "cc", "cpp", "cxx"],
        marks: &[
            "TEST(",
            "TEST_F(",
            "TEST_P(",
            "TEST_CASE(",
            "RUN_TEST(",
            "cmocka_",
            "SCENARIO(",
            "QTEST_",
            "CPPUNIT_",
            "TEST_CASE_METHOD(",
            "main(",
        ],
        projects: &[
            ("meson.build", "meson test -C build"),
            ("Makefile", "make test"),
            (CMAKE_LISTS, "ctest --test-dir build"),
        ],
    },
    Ecosystem {
        name: "Elixir",
        extensions: &["exs"],
        marks: &["test \"", "doctest ", "ExUnit.Case"],
        projects: &[("mix.exs", "mix test")],
    },
    Ecosystem {
        name: "Erlang",
        extensions: &["erl"],
        marks: &["eunit", "common_test"],
        projects: &[("rebar.config", "rebar3 eunit")],
    },
    Ecosystem {
        name: "Gleam",
        extensions: &["gleam"],
        marks: &["_test("],
        projects: &[("gleam.toml", "gleam test")],
    },
    Ecosystem {
        name: "Go",
        extensions: &["go"],
        marks: &["*testing.T"],
        projects: &[("go.mod", "go test -json ./...")],
    },
    Ecosystem {
        name: "Rust",
        extensions: &["rs"],
        marks: &["#[test]", "::test]", "::test(", "#[rstest"],
        projects: &[("Cargo.toml", "cargo test")],
    },
    Ecosystem {
        name: "Clojure",
        extensions: &["clj", "cljc", "cljs"],
        // Calls only: a namespace that just starts the tests often refers to `deftest` too.
        marks: &["(deftest", "/deftest", "-deftest", "(defspec", "/defspec", "(fact ", "(facts "],
        projects: &[("bb.edn", "bb test"), ("project.clj", "lein test"), ("deps.edn", "clojure -X:test")],
    },
    Ecosystem {
        name: "Lua",
        extensions: &["lua", "luau", "fnl", "moon"],
        marks: &["describe(", "describe \"", "luaunit", "lunatest", "MiniTest", "describe '", "it("],
        projects: &[(".rockspec", "luarocks test")],
    },
    Ecosystem {
        name: "Swift",
        extensions: &["swift", "m", "mm"],
        marks: &["XCTest", "@Test"],
        projects: &[("Package.swift", "swift test")],
    },
    Ecosystem {
        name: "Dart",
        extensions: &["dart"],
        marks: &["test(", "testWidgets("],
        projects: &[("pubspec.yaml", "dart test --reporter=json")],
    },
    Ecosystem {
        name: "Haskell",
        extensions: &["hs"],
        marks: &["Test.", "hspec"],
        projects: &[("stack.yaml", "stack test"), (".cabal", "cabal test")],
    },
    Ecosystem {
        name: "OCaml",
        extensions: &["ml"],
        marks: &["Alcotest", "OUnit", "let%"],
        projects: &[("dune-project", "dune test")],
    },
    Ecosystem {
        name: "Crystal",
        extensions: &["cr"],
        marks: &["describe "],
        projects: &[("shard.yml", "crystal spec --tap")],
    },
    Ecosystem {
        name: "Zig",
        extensions: &["zig"],
        marks: &["test \""],
        projects: &[("build.zig", "zig build test")],
    },
    Ecosystem {
        name: "Julia",
        extensions: &["jl"],
        marks: &["@test"],
        projects: &[("Project.toml", "julia --project test/runtests.jl")],
    },
    Ecosystem {
        name: "R",
        extensions: &["R", "r"],
        marks: &["test_that("],
        projects: &[("DESCRIPTION", "Rscript -e devtools::test()")],
    },
    Ecosystem {
        name: "Perl",
        extensions: &["t"],
        marks: &["Test::", "Test2::", "1.."],
        projects: &[("Makefile.PL", "prove -l")],
    },
    Ecosystem {
        name: "PowerShell",
        extensions: &["ps1"],
        marks: &["Describe "],
        projects: &[("", "pwsh -Command Invoke-Pester -CI")],
    },
    Ecosystem {
        name: "Nim",
        extensions: &["nim"],
        marks: &["unittest", "doAssert"],
        projects: &[(".nimble", "nimble test")],
    },
    Ecosystem {
        name: "Elm",
        extensions: &["elm"],
        marks: &["import Test"],
        projects: &[("elm.json", "elm-test --report junit")],
    },
    Ecosystem {
        name: "Emacs Lisp",
        extensions: &["el"],
        marks: &["ert-deftest", "buttercup"],
        projects: &[("Eldev", "eldev test")],
    },
    Ecosystem {
        name: "Solidity",
        extensions: &["sol"],
        marks: &["forge-std/Test"],
        projects: &[("foundry.toml", "forge test --junit")],
    },
    Ecosystem {
        name: "Robot Framework",
        extensions: &["robot"],
        marks: &["*** Test Case"],
        projects: &[("", "robot --xunit junit.xml .")],
    },
    Ecosystem {
        name: "Bats",
        extensions: &["bats"],
        marks: &["@test "],
        projects: &[("", "bats --tap --recursive .")],
    },
    Ecosystem {
        name: "shUnit2",
        extensions: &["sh"],
        marks: &["shunit2"],
        projects: &[("Makefile", "make test")],
    },
    Ecosystem {
        name: "Gherkin",
        extensions: &["feature"],
        marks: &["Scenario"],
        projects: &[("Gemfile", "bundle exec cucumber"), ("", "behave")],
    },
];

impl Ecosystem {
    /// The ecosystem of a file that is named or placed as tests are. `file` is relative to the project.
    pub fn of_test_file(file: &Path) -> Option<&'static Self> {
        let extension = file.extension()?.to_str()?;
        let ecosystem = ECOSYSTEMS.iter().find(|one| one.extensions.contains(&extension))?;
        let is_only_for_tests = matches!(extension, "t" | "bats" | "feature");
        let mut names = file.parent()?.iter().chain(file.file_stem()).filter_map(|name| name.to_str());
        (is_only_for_tests || names.any(is_test_name)).then_some(ecosystem)
    }

    /// Whether the program is the test tool of other ecosystems only. `make` and its like may run anything.
    pub fn is_foreign_tool(&self, program: &str) -> bool {
        let name = |path: &str| Path::new(path).file_name().map(ToOwned::to_owned);
        let uses = |one: &Self| {
            one.projects.iter().any(|(_, command)| command.split(' ').next().and_then(name) == name(program))
        };
        !["bb", "make", "npm", "python"].contains(&program) && !uses(self) && ECOSYSTEMS.iter().any(uses)
    }

    /// Whether CMake may be what builds its tests.
    pub fn uses_cmake(&self) -> bool {
        self.projects.iter().any(|(marker, _)| *marker == CMAKE_LISTS)
    }

    /// The command for a folder with these names in it, if it is a project.
    pub fn command_for(&self, names: &[String]) -> Option<&'static str> {
        let has = |marker: &str| {
            names.iter().any(|name| name == marker || marker.starts_with('.') && name.ends_with(marker))
        };
        self.projects.iter().find(|(marker, _)| has(marker)).map(|(_, command)| *command)
    }
}

/// A sentence that says what would let a built-in adapter run the project in this folder.
pub fn missing_step(folder: &Path) -> Option<&'static str> {
    let step = "For CMake, configure a build folder with its tests turned on: `cmake -B build`.";
    folder.join(CMAKE_LISTS).exists().then_some(step)
}

/// `tests`, `__tests__`, `test_cart`, `cart.spec`, `CartTest` and `Cart.Tests`, but not `latest`.
pub fn is_test_name(name: &str) -> bool {
    const WORDS: &[&str] = &["test", "tests", "spec", "specs", "unittest", "unittests"];
    name.split(['_', '-', '.']).any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
        || ["Test", "Tests", "Spec", "Suite", "_SUITE", ".cy"].iter().any(|ending| name.ends_with(ending))
}
