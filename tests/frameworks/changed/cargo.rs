use super::*;

#[test]
fn a_binary_runs_if_it_is_built_anew_or_may_have_read_the_edit() {
    let project = Project::copy_of("tests/fixtures/changed/cargo");
    assert_eq!(changed(&project), ["money", "tax", "child", "tidy"]);
    assert!(changed(&project).is_empty());
    assert_eq!(after_touching(&project, "money/src/lib.rs"), ["money", "child", "tidy"]);
    assert_eq!(after_touching(&project, "tests/child.rs"), ["child"]);
    assert_seen(&project, "echo 21 >tax.txt", "echo 20 >tax.txt");
    assert_seen(&project, "echo '}' >>src/lib.rs", "sed -i '$d' src/lib.rs");
}
