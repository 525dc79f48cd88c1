//! Maven selects the test classes that have entered an edited method.

use super::*;

const CART: &str = "src/main/java/shop/Cart.java";
const RATES: &str = "src/main/java/shop/Rates.java";

#[test]
fn an_edit_runs_the_classes_that_can_see_it() {
    let project = Project::copy_of("tests/fixtures/changed/maven");
    let after = |file: &str, from: &str, to: &str| {
        let mut vars = changed(project.replace(file, from, to));
        vars.sort();
        vars.join(" ")
    };
    let all = "adds bills holds labels[1] labels[2] rings spawns";
    assert_eq!(after(CART, "", ""), all);
    assert_eq!(after(CART, "", ""), "");
    // A nested class shares its outer class's set-up, and nobody sees what a child process uses.
    assert_eq!(after(CART, "count + more", "more + count"), "adds holds spawns");
    // One class has worked these out, and the other has found them kept.
    assert_eq!(after(RATES, "return 20", "return 10 + 10"), "bills rings spawns");
    assert_eq!(after(RATES, "return 3", "return 1 + 2"), "bills rings spawns");
    // Any test may read what a static initialiser has made, a constant, or a file.
    assert_eq!(after(CART, "return 1;", "return 2 - 1;"), all);
    assert_eq!(after(CART, "MOST = 9", "MOST = 8"), all);
    project.replace("labels.csv", "some", "many");
    assert_eq!(failed_ids(&project.verdict(&["--changed"])), ["shop.LabelTest/labels[2]"]);
}
