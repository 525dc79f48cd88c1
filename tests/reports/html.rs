//! `--format html`, in Chromium.

use crate::*;

/// What the browser shows in light, in dark, and after a search.
pub fn browse(project: &Project, events: &str, search: &str) -> Value {
    project.write("report.html", render(project, events, "html").stdout);
    let seen = read_with(project, "node", "browse.cjs", &["report.html".into(), search.into()]).remove(0);
    assert_eq!(seen["troubles"], json!([]), "errors, or requests for anything but the page");
    assert_eq!((&seen["light"]["foreign"], &seen["light"]["overflows"]), (&json!(0), &json!(false)));
    seen
}

#[test]
fn shows_failures_first_in_light_and_dark() {
    let project = shop();
    let seen = browse(&project, &project.read("run.jsonl"), "ORDER refunding");
    let ids = |vars: &[&str]| vars.iter().map(|var| format!("cart-test/{var}")).collect::<Value>();
    for view in [&seen["light"], &seen["dark"]] {
        assert_eq!((&view["status"], &view["timeline"]), (&json!("FAILED"), &json!(true)));
        assert_eq!(view["cards"], ids(&["refund", "summary", "checkout!", "gateway"]));
        assert_eq!(view["slowest"], ids(&["summary", "gateway", "total", "checkout!", "refund"]));
        assert_eq!(view["marked"], json!(["gold", "basic", "900", "950"]));
        assert_eq!(view["history"], json!([2, 4, 0, 0]));
    }
    assert_ne!(seen["light"]["background"], seen["dark"]["background"]);
    assert_eq!(seen["searched"]["cards"], ids(&["refund"]));
}

#[test]
fn fifty_thousand_tests_are_paged_and_all_searched() {
    let outcome = |n| if n % 100 == 0 { "failed" } else { "passed" };
    let tests = (0..50_000).map(|n| with(test(&format!("t{n}"), outcome(n)), json!({"ms": n % 7})));
    let seen = browse(&shop(), &run_of(tests), "t49900");
    let count = |key: &str| seen["light"][key].as_array().unwrap().len();
    assert_eq!((count("cards"), count("rows"), &seen["light"]["found"]), (100, 100, &json!("50000")));
    assert_eq!([&seen["searched"]["cards"], &seen["searched"]["rows"]], [&json!(["ns/t49900"]); 2]);
}
