use super::{assert_first_failure_at, assert_shop_report};
use crate::support::{Project, assert_error, assert_verdict, tools};

fn shop() -> Project {
    let project = Project::named("my prøject").with_env("TOOLS", tools());
    project.copy("tests/fixtures/cljs", ".");
    project
}

#[test]
fn the_compiler_builds_what_it_can_and_nothing_stale_is_run() {
    let project = shop().with_env("JAVA_CMD", "./java");
    project.write("java", "#!/bin/sh\nexec java \"$@\"").shell("chmod +x java");
    let jars = std::fs::read_to_string(tools().join("cljs/classpath")).unwrap();
    let classpath: Vec<&str> = jars.trim().split(':').collect();
    project
        .write("verdikt.toml", format!("[[suite]]\nframework = 'cljs'\nclasspath = {classpath:?}"))
        .write("test/shop/broken_test.cljs", "(ns shop.broken-test)\n\n(let [x])");
    let verdict = project.verdict(&[]);
    assert_error(&verdict, "shop.broken-test did not compile");
    assert_first_failure_at(&verdict, "test/shop/broken_test.cljs", 3);
    assert_shop_report(&project);

    // Only a macro changes, which the compiler would not notice.
    std::fs::remove_file(project.path("test/shop/broken_test.cljs")).unwrap();
    project.replace("src/shop/limits.clj", "3", "4");
    let adds = ["--var", "shop.cart-test/adds"];
    assert_verdict(&project.verdict(&adds), "failed", [0, 1, 0]);
    // Nor would it notice an edit that keeps the file's time.
    project.shell("cp -p test/shop/cart_test.cljs before");
    project.replace("test/shop/cart_test.cljs", "(deftest adds", "(deftest sums");
    project.shell("touch -r before test/shop/cart_test.cljs");
    let sums = ["--var", "shop.cart-test/sums"];
    assert_verdict(&project.verdict(&sums), "failed", [0, 1, 0]);
    // Now that nothing has changed, no JVM is needed.
    assert_verdict(&project.write("java", "#!/bin/false").verdict(&sums), "failed", [0, 1, 0]);
}

#[test]
fn shadow_cljs_builds_each_set_of_tests_once() {
    let project = shop();
    project
        .copy("tests/fixtures/cljs-shadow", ".")
        .copy("tests/fixtures/cljs-shadow/stand-in", "node_modules/.bin");
    assert_verdict(&project.verdict(&[]), "failed", [3, 8, 0]);
    assert_shop_report(&project);
    let calls = project.read("calls");
    assert!(calls.starts_with("compile test --config-merge {") && calls.lines().count() == 1, "{calls}");

    let verdict = project.write("failure", project.read("stand-in/compile-error.txt")).verdict(&[]);
    assert_error(&verdict, "the build :test did not compile: Syntax error macroexpanding");
    assert_verdict(&verdict, "error", [0, 0, 0]);
    assert_first_failure_at(&verdict, "test/shop/broken_test.cljs", 3);
}
