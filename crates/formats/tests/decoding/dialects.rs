//! Versions and rare paths of the report and console formats, which the recorded logs do not show.

use crate::*;
use protocol::Outcome;

/// The verdict of a recorded log with one change.
fn altered(name: &str, from: &str, to: &str) -> String {
    let text = log(name);
    assert!(text.contains(from), "{name} has no {from}");
    outline(&text.replace(from, to))
}

#[test]
fn a_report_whose_summary_disagrees_is_an_error() {
    for (name, from, to) in [
        ("trx/green.trx", "total=\"1\"", "total=\"2\""),
        ("trx/green.trx", "outcome=\"Completed\"", "outcome=\"Aborted\""),
        ("trx/green.trx", "outcome=\"Passed\"", "outcome=\"InProgress\""),
        ("trx/green.trx", "</Results>", ""),
        ("nunit/version-3.xml", "total=\"5\"", "total=\"6\""),
        ("xunit/mixed.xml", "total=\"3\"", "total=\"4\""),
        ("mocha-json/green.json", "\"failures\": 0", "\"failures\": 1"),
        ("rspec-json/green.json", "\"failure_count\":0", "\"failure_count\":1"),
        ("rspec-json/green.json", "\"status\":\"passed\"", "\"status\":3"),
        ("dart/green.jsonl", "\"success\":true", "\"success\":null"),
    ] {
        assert!(altered(name, from, to).starts_with("error"), "{name} with {to}");
    }
}

#[test]
fn a_build_that_fails_after_its_tests_is_an_error() {
    assert_eq!(altered("maven/green.txt", "BUILD SUCCESS", "BUILD FAILURE"), "error 1/0/1");
    assert_eq!(altered("maven/green.txt", "BUILD SUCCESS", "Building the next module"), "error 1/0/1");
    assert_eq!(altered("gradle/green-logged.txt", "BUILD SUCCESSFUL", "BUILD FAILED"), "error 1/0/1");
}

#[test]
fn json_reports_that_are_joined_without_a_newline_add_up() {
    assert_eq!(outline(&(log("rspec-json/green.json") + &log("rspec-json/mixed.json"))), "failed 2/2/1");
    assert_eq!(outline(&(log("mocha-json/green.json") + &log("mocha-json/mixed.json"))), "failed 4/3/2");
}

#[test]
fn a_json_report_may_be_reformatted_with_its_keys_sorted() {
    for name in ["mocha-json/mixed.json", "rspec-json/mixed.json", "ctrf/jest-mixed.json"] {
        let mut report: serde_json::Value = serde_json::from_str(&log(name)).unwrap();
        report.sort_all_objects();
        for text in [format!("{report}"), format!("{report:#}")] {
            assert_eq!(outline(&text), outline(&log(name)), "{name}");
        }
    }
}

#[test]
fn documents_of_other_programs_are_noise() {
    for noise in [
        "{\"stats\":{\"rows\":3},\"tests\":[{\"id\":1}]}",
        "{\n  \"examples\": [\n    {\"a\": 1}\n  ]\n}",
        "<assembly xmlns='urn:maven'>\n<id>dist</id>\n</assembly>",
        "Failures:\n\nnone\n\n\n  1) a step\n  - another\nFinished in 3 seconds",
    ] {
        assert_eq!(outline(&format!("{noise}\n1..1\nok 1\n")), "passed 1/0/0", "{noise}");
        assert_eq!(outline(noise), "error 0/0/0", "{noise}");
    }
}

#[test]
fn surefire_2_names_its_failures_otherwise() {
    let text = "\
 T E S T S
Running shop.CartTest
Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.05 sec <<< FAILURE! - in shop.CartTest
TITLE  Time elapsed: 0.01 sec  <<< FAILURE!
java.lang.AssertionError: expected:<200> but was:<101>
\tat shop.CartTest.totals(CartTest.java:6)

Results :

Tests run: 2, Failures: 1, Errors: 0, Skipped: 0
";
    for title in ["totals(shop.CartTest)", "totals", "shop.CartTest.totals(shop.CartTest)"] {
        let verdict = verdict(&text.replace("TITLE", title));
        let failures: Vec<_> = verdict.failures.iter().map(|it| (it.var.as_deref(), it.line)).collect();
        assert_eq!((verdict.passed, &failures[..]), (1, &[(Some("shop.CartTest/totals"), Some(6))][..]));
    }
}

#[test]
fn parallel_gradle_tasks_are_counted_apart() {
    let text = "\
> Task :cart:test
CartTest > totals() FAILED
> Task :db:test
DbTest > opens() PASSED
> Task :cart:test FAILED
3 tests completed, 1 failed
BUILD FAILED in 1s
";
    assert_eq!(outline(text), "failed 3/1/0");
}

#[test]
fn brief_googletest_programs_add_up() {
    let run = "[==========] 2 tests from 1 test suite ran. (0 ms total)\n[  PASSED  ] 2 tests.\n";
    assert_eq!(outline(&run.repeat(2)), "passed 4/0/0");
}

#[test]
fn a_measurement_that_a_go_test_prints_is_no_benchmark() {
    let text = "=== RUN   TestA\nBenchmarkB-2 \t 1\t 5 ns/op\n--- PASS: TestA (0.00s)\nPASS\n";
    assert_eq!(outline(text), "passed 1/0/0");
}

#[test]
fn a_test_that_passes_on_a_retry_is_flaky() {
    let error = "{\"testID\":3,\"error\":\"no\",\"type\":\"error\"}\n{\"testID\":3,\"result\"";
    for text in [
        log("ctest/retry-green.txt"),
        log("maven/reruns.txt"),
        log("mocha-json/green.json").replace("\"currentRetry\": 0", "\"currentRetry\": 1"),
        log("dart/green.jsonl").replace("{\"testID\":3,\"result\"", error),
    ] {
        assert_eq!(verdict(&text).flaky, Some(1), "{text}");
    }
}

#[test]
fn values_are_taken_from_each_format() {
    for name in [
        "trx/mixed.trx",
        "nunit/version-2.xml",
        "xunit/mixed.xml",
        "mocha-json/mixed.json",
        "rspec-json/mixed.json",
        "unittest/mixed.txt",
        "mocha/mixed.txt",
        "rspec/mixed.txt",
        "gtest/mixed.txt",
        "busted/mixed.txt",
        "maven/mixed.txt",
        "gradle/logged.txt",
    ] {
        let run = fold(events(decoder("auto").unwrap(), [&*log(name)]));
        let mut failures = run.failures().flat_map(|test| test.end.failures());
        let values = (Some("200"), Some("101"));
        assert!(failures.any(|it| (it.expected.as_deref(), it.actual.as_deref()) == values), "{name}");
    }
}

#[test]
fn passes_and_skips_are_named() {
    for (name, id, outcome, reason) in [
        ("trx/green.trx", "Shop.CartTests/Adds", Outcome::Passed, None),
        ("nunit/version-3.xml", "Shop.CartTests/Saves", Outcome::Skipped, Some("no database")),
        ("xunit/mixed.xml", "Shop.CartTests/Saves", Outcome::Skipped, Some("no database")),
        ("dart/mixed.jsonl", "test/cart_test.dart/cart saves", Outcome::Skipped, Some("no database")),
        ("unittest/verbose.txt", "test_cart.CartTest/test_adds", Outcome::Passed, None),
        ("unittest/verbose.txt", "test_cart.CartTest/test_saves", Outcome::Skipped, Some("no database")),
        ("mocha/mixed.txt", "cart totals is slow", Outcome::Passed, None),
        ("gtest/green.txt", "Cart/Saves", Outcome::Skipped, Some("no database")),
        ("ctest/mixed.txt", "adds twice", Outcome::Passed, None),
        ("gradle/logged.txt", "CartTest/adds()", Outcome::Passed, None),
        ("go-text/benchmarks-only.txt", "example.com/app/BenchmarkA/y", Outcome::Passed, None),
    ] {
        let run = fold(events(decoder("auto").unwrap(), [&*log(name)]));
        let test = &run.tests.iter().find(|test| test.end.id() == id).expect(id).end;
        assert_eq!((test.outcome, test.reason.as_deref()), (outcome, reason), "{name}");
    }
}
