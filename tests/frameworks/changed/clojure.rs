use super::*;

#[test]
fn a_namespace_runs_for_what_it_loaded_looked_up_called_or_read() {
    let project = Project::copy_of("tests/fixtures/changed/clojure");
    jvm::configure(&project, "clojure", "1.12.0", &["src", "test"]);
    assert_eq!(changed(&project), ["cart", "child", "notice", "shape", "till"]);
    // Only the first of the two has looked it up, and a delay has kept the result.
    assert_eq!(after_touching(&project, "src/shop/rates.clj"), ["cart", "child", "till"]);
    // No function of the project was on the stack when this was looked up and kept.
    assert_eq!(after_touching(&project, "src/shop/shipping.clj"), ["cart", "child", "till"]);
    assert_eq!(after_touching(&project, "src/shop/square.clj"), ["cart", "child", "shape"]);
    assert_eq!(after_touching(&project, "src/shop/notice.clj"), ["child", "notice"]);
    assert!(changed(&project).is_empty());
    project.write("src/shop/money.clj", project.read("src/shop/money.clj") + "(derive ::coin ::money)");
    assert_eq!(changed(&project).len(), 5);
}
