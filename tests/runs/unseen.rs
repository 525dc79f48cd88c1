//! Tests that no suite runs make a whole run an error.

use crate::support::{Project, assert_error, assert_verdict};

/// A green Lua plugin at the top of a repository.
fn repository() -> Project {
    let project = Project::copy_of("examples/greeter");
    project.shell("git init -q");
    project
}

/// A build file, a test file, and what makes that a test.
const PROJECTS: &[(&str, &str, &str)] = &[
    ("Gemfile", "spec/cart_spec.rb", "require 'minitest/autorun'\ndescribe Cart do"),
    ("Rakefile", "test/test_cart.rb", "  def test_adds"),
    ("Cart.Tests.csproj", "CartTests.cs", "    [Fact]"),
    ("composer.json", "tests/CartTest.php", "use PHPUnit\\Framework\\TestCase;"),
    ("mix.exs", "test/cart_test.exs", "  test \"adds\" do"),
    ("meson.build", "tests/cart_test.cc", "TEST(Cart, Adds) {}"),
    ("CMakeLists.txt", "tests/cart_test.cc", "TEST(Cart, Adds) {}"),
    ("bb.edn", "test/cart_test.clj", "(t/deftest adds)"),
    ("build.sbt", "src/test/scala/CartSpec.scala", "import org.scalatest._"),
    ("Package.swift", "Tests/CartTests.swift", "import XCTest"),
    ("pubspec.yaml", "test/cart_test.dart", "  test('adds', () {});"),
    ("deno.json", "cart_test.ts", "Deno.test('adds', () => {});"),
    ("package.json", "cart.test.js", "test.each([1])('adds', () => {});"),
    ("package.json", "e2e/cart.cy.js", "describe('cart', () => {});"),
    ("Cart.Tests.fsproj", "Tests.fs", "open Expecto"),
    ("cart.nimble", "tests/cart.nim", "import std/unittest"),
    ("Makefile.PL", "t/cart.t", "use Test::More;"),
    ("Makefile", "test/cart_test.sh", ". ./shunit2"),
];

#[test]
fn the_error_names_the_folder_and_its_advice_works() {
    for (build_file, test_file, text) in PROJECTS {
        let project = repository();
        project.write(&format!("my shop/{build_file}"), "");
        assert_eq!(project.verdict(&[])["status"], "passed", "a build file alone is no evidence");
        project.write(&format!("my shop/{test_file}"), text);
        let errors = project.verdikt(&["--format", "events"]).events("suite-error");
        let [error] = errors.as_slice() else { panic!("{test_file}: {errors:#?}") };
        let message = error["message"].as_str().unwrap();
        assert!(message.contains(&format!("such as my shop/{test_file}.")), "{message}");

        let lines: Vec<&str> = message.lines().collect();
        assert_eq!(project.write("verdikt.toml", lines[1]).verdict(&[])["status"], "passed", "{message}");
        let doctor = project.write("verdikt.toml", lines[3..].join("\n")).verdikt(&["doctor"]).stdout;
        assert!(doctor.contains("command in my shop") && !doctor.contains("no suite runs"), "{doctor}");
    }
}

#[test]
fn scenarios_count_where_their_steps_show_a_runner_of_their_own() {
    for (steps, text, status) in [
        ("step_definitions/cart.rb", "Given('a cart') {}", "error"),
        ("steps/cart.py", "from behave import given", "error"),
        ("steps/cart.py", "from pytest_bdd import given", "passed"),
    ] {
        let project = repository();
        project.write("features/shop/cart.feature", "Feature: Cart\n  Scenario: Adding\n");
        assert_eq!(
            project.write(&format!("features/{steps}"), text).verdict(&[])["status"],
            status,
            "{text}"
        );
    }
}

#[test]
fn only_a_whole_run_or_a_shard_of_one_is_spoiled() {
    let project = repository();
    project.write("spec/cart_spec.rb", "describe Cart do");
    let verdict = project.verdict(&[]);
    assert_error(&verdict, "no suite runs the Ruby tests in spec");
    assert!(verdict["passed"].as_u64() > Some(0), "{verdict:#}");
    assert_error(&project.verdict(&["--shard", "1/2"]), "no suite runs");
    assert_error(&project.verdict(&["."]), "no suite runs");
    assert_error(&project.verdict(&["--changed"]), "no suite runs");
    for selection in [&["tests"][..], &["-f", "greets"], &["--framework", "lua-plugin"]] {
        assert_eq!(project.verdict(selection)["status"], "passed");
    }
}

#[test]
fn what_git_tracks_counts_wherever_it_is_hidden() {
    for folder in [".github/checks", "ignored", "searchless"] {
        let project = repository();
        project.write(".gitignore", "ignored\n").write(".ignore", "searchless\n");
        project.write(&format!("{folder}/cart_spec.rb"), "describe Cart do");
        assert_eq!(project.verdict(&[])["status"], "passed");
        project.shell("git add --force .");
        assert_error(&project.verdict(&[]), folder);
    }
}

#[test]
fn data_dependencies_and_scripts_are_no_tests() {
    let project = repository();
    project.write("tests/fixtures/app/spec/cart_spec.rb", "describe Cart do");
    project.write("vendor/cart/test/cart_test.exs", "test \"adds\" do");
    project.write("scripts/test_connection.py", "connect()");
    project.write("docs/test.js", "pattern.test(text.split(' '))");
    project.write("web/main_test.cljs", "(ns main-test (:require [cljs.test :refer [deftest run-tests]]))");
    project.write("latest/contest.rb", "describe Cart do");
    project.shell("git add .");
    assert_eq!(project.verdict(&[])["status"], "passed");
}

#[test]
fn a_suite_covers_a_project_within_it_only_if_it_runs_some_of_that() {
    let project = Project::new();
    std::os::unix::fs::symlink(crate::support::tools().join("pytest"), project.path(".venv")).unwrap();
    project
        .write("pytest.ini", "[pytest]\ntestpaths = tests\n")
        .write("tests/test_a.py", "def test_a(): pass");
    project.write("slow/test_b.py", "def test_b(): assert False");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    project.write("tests/site/setup.py", "").write("tests/site/tests.py", "def test_c(): assert False");
    assert_error(&project.verdict(&[]), "no suite runs the Python tests in tests/site");
    project.write("tests/site/test_d.py", "def test_d(): pass");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
}

#[test]
fn one_ecosystems_command_does_not_cover_a_project_of_another() {
    let project = Project::new();
    project.write("api/mix.exs", "").write("api/test/cart_test.exs", "test \"adds\" do");
    for (program, is_covered) in [("bundle", false), ("mix", true), ("make", true), ("./check", true)] {
        project.write("verdikt.toml", format!("[[suite]]\nframework = 'command'\ncommand = ['{program}']"));
        let doctor = project.verdikt(&["doctor"]).stdout;
        assert_eq!(!doctor.contains("no suite runs the Elixir tests"), is_covered, "{doctor}");
    }
}
