use crate::*;

fn note(text: &str) -> String {
    verdict(text).note.unwrap()
}

#[test]
fn the_rest_of_a_very_long_line_is_not_read_as_another_line() {
    let long = format!("# {}not ok 9", "x".repeat((1 << 20) - 2));
    assert_eq!(outline(&format!("1..1\n{long}\nok 1\n")), "passed 1/0/0");
}

#[test]
fn documents_may_be_one_line_of_any_length() {
    let cases = "<testcase name=\"é &amp; b\"><system-out>a &lt; b</system-out></testcase>".repeat(20_000);
    let xml = format!("<testsuite>{cases}<testcase name=\"z\"><failure/></testcase></testsuite>");
    let tests = r#"{"name":"a \"}\" é","status":"passed","extra":{"tests":[]}},"#.repeat(20_000);
    let json = format!(
        r#"{{"reportFormat":"CTRF","results":{{"summary":{{}},"tests":[{tests}{{"name":"z","status":"failed"}}]}}}}"#
    );
    for text in [xml, json] {
        assert!(text.len() > 1 << 20);
        assert_eq!(outline(&text), "failed 20000/1/0");
    }
}

#[test]
fn a_tests_output_is_kept_at_both_ends() {
    let printed = "<testcase/> ]] line\n".repeat(20_000);
    let xml = format!(
        "<testsuite><testcase name='a'><system-out><![CDATA[first {printed}last]]></system-out></testcase></testsuite>"
    );
    let run = fold(events(decoder("junit").unwrap(), [&*xml]));
    let output = run.tests[0].end.output.as_deref().unwrap();
    assert!(output.starts_with("first ") && output.ends_with("last") && output.contains("bytes omitted"));
    assert!(output.len() < 70_000 && run.tests.len() == 1);
}

#[test]
fn deep_nesting_is_refused() {
    assert!(note(&"<testsuite>".repeat(300)).contains("nested more than 256 deep"));
    assert!(note(&format!("1..1\n{}ok 1\nok 1\n", "    ".repeat(300))).contains("nested more than 256 deep"));
}

#[test]
fn an_endless_tag_is_refused() {
    assert!(
        note(&format!("<testsuite><testcase name='{}", "x".repeat(17 << 20))).contains("longer than 16 MiB")
    );
}
