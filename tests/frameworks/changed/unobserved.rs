//! Frameworks that do not tell what their tests use.

use super::*;

/// A suite in `app` with one test, which passes if the script does. A plain run has seen it pass.
fn passing(script: &str, setup: &str) -> Project {
    let project = Project::new();
    let suite = "[[suite]]\nframework = 'command'\nroot = 'app'\ncommand = ['sh', 'test.sh']\nfrom = 'tap'";
    project.write("verdikt.toml", suite).write(".gitignore", ".env\ndist\nnode_modules\n*.log");
    project.write("app/test.sh", format!("echo 1..1\nif {script}\nthen echo ok\nelse echo not ok\nfi"));
    project.shell(&format!("git init -q; {setup}"));
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    project
}

#[test]
fn ignored_files_libraries_modes_variables_and_programs_count() {
    let script = r#"! grep -rq bad .env dist ../node_modules ../other && ../tool && [ -z "$BAD" ] && ! command -v rival"#;
    let files = [".env", "dist/a.js", "../node_modules/lib/a.js", "../other/a.go"];
    let setup = format!(
        "mkdir -p app/dist node_modules/lib other ../bin; echo : >tool; chmod +x tool; (cd app; touch {})",
        files.join(" ")
    );
    let project = passing(script, &setup);
    assert!(changed(&project).is_empty());
    for file in files {
        assert_seen(&project, &format!("echo bad >app/{file}"), &format!(": >app/{file}"));
    }
    assert_seen(&project, "chmod -x tool", "chmod +x tool");
    let with_bin = "PATH=$PATH:$PWD/../bin";
    assert_seen(&project, "export BAD=1", with_bin);
    assert_seen(&project, &format!("{with_bin}; cp tool ../bin/rival"), "true");
}

#[test]
fn what_runs_write_is_no_change_but_an_edit_of_it_is() {
    let writes = "echo $$ >>run.log; echo $$ >out.txt; mkdir -p reports; mktemp reports/XXXXXX >/dev/null";
    let project = passing(&format!("! grep -qs bad out.txt && {{ {writes}; }}"), "true");
    assert!((0..3).any(|_| changed(&project).is_empty()));
    project.verdict(&[]);
    assert!(changed(&project).is_empty());
    assert_seen(&project, "echo bad >app/out.txt", "rm app/out.txt");
}

#[test]
fn new_files_stay_outputs_whatever_their_names_after_a_run_that_wrote_nothing() {
    let project = passing("touch reports/$(cat ../../name)", "mkdir app/reports; echo a1 >../name");
    assert_eq!(changed(project.write("../name", "b2")).len(), 1);
    assert!(changed(&project).is_empty());
    project.write("../name", "plain").verdict(&[]);
    assert!(changed(&project).is_empty());
}

#[test]
fn after_an_edit_of_data_go_runs_only_the_package_that_read_it() {
    let project = Project::new();
    let test =
        |body| format!("package p\nimport (\"os\"; \"testing\")\nfunc TestIt(t *testing.T) {{ {body} }}");
    project.write("go.mod", "module app").write("other/p_test.go", test("os.Getpid()"));
    project.write(
        "reader/p_test.go",
        test(r#"if text, _ := os.ReadFile("rate"); string(text) != "1" { t.Fail() }"#),
    );
    assert_verdict(&project.write("reader/rate", "1").verdict(&["--changed"]), "passed", [2, 0, 0]);
    let ran = project.write("reader/rate", "22").verdikt(&["--changed", "--format", "events"]);
    let cached = Vec::from_iter(ran.events("cached").into_iter().map(|event| event["ns"].clone()));
    assert_eq!((ran.code, cached), (1, vec!["app/other".into()]));
}

#[test]
fn a_go_test_that_starts_a_program_is_not_answered_from_gos_cache() {
    let project = Project::new();
    project.write("go.mod", "module app").write("cli/main.go", "package main\nfunc main() { print(1) }");
    let run = r#"func Cli() string { out, _ := exec.Command("go", "run", "../cli").CombinedOutput(); return string(out) }"#;
    project.write("helper/run.go", format!("package helper\nimport \"os/exec\"\n{run}"));
    let test = |import, body| {
        format!("package p\nimport (\"{import}\"; \"testing\")\nfunc TestIt(t *testing.T) {{ {body} }}")
    };
    project.write("e2e/p_test.go", test("app/helper", r#"if helper.Cli() != "1" { t.Fail() }"#));
    assert_verdict(
        &project.write("other/p_test.go", test("os", "os.Getpid()")).verdict(&[]),
        "passed",
        [2, 0, 0],
    );
    let ran = project.replace("cli/main.go", "1", "22").verdikt(&["--changed", "--format", "events"]);
    let cached = Vec::from_iter(ran.events("cached").into_iter().map(|event| event["ns"].clone()));
    assert_eq!((ran.code, cached), (1, vec!["app/other".into()]));
    assert_verdict(&project.replace("cli/main.go", "22", "1").verdict(&["retest"]), "passed", [1, 0, 0]);
    assert_eq!(project.replace("cli/main.go", "1", "333").verdikt(&["--changed"]).code, 1);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn a_go_test_runs_for_a_source_file_that_it_reads_or_that_ignored_code_imports() {
    let project = Project::new();
    let test = |imports, condition| {
        let function = format!("func TestIt(t *testing.T) {{ if {condition} {{ t.Fail() }} }}");
        format!("package p\nimport (\"testing\"; {imports})\n{function}")
    };
    project.write("go.mod", "module app").write(".gitignore", "*.pb.go");
    project.write("rate/rate.go", "package p\nconst V = 1").write("rate/p_test.go", test("", "V == 0"));
    project.write("pure/p_test.go", test(r#""fmt""#, r#"fmt.Sprint() != """#));
    project.write("p_test.go", test(r#""os""#, r#"text, _ := os.ReadFile("rate/rate.go"); len(text) != 21"#));
    project.write("made/a.pb.go", "package p\nimport rate \"app/rate\"\nconst V = rate.V");
    assert_verdict(&project.write("made/p_test.go", test("", "V != 1")).verdict(&[]), "passed", [4, 0, 0]);
    let verdict = project.replace("rate/rate.go", "1", "22").verdict(&["--changed"]);
    assert_verdict(&verdict, "failed", [1, 2, 0]);
    assert_eq!(verdict["left-out"], 1);
}

#[test]
fn generated_go_code_and_tests_behind_a_build_tag_count() {
    let project = Project::new();
    let test =
        |name, body| format!("package app\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ {body} }}");
    project
        .write("go.mod", "module app")
        .write(".gitignore", "*.pb.go")
        .write("a.pb.go", "package app\nconst V = 1");
    project.write("a_test.go", test("A", "if V != 1 { t.Fail() }"));
    project.write("b_test.go", format!("//go:build slow\n\n{}", test("B", "t.Fail()")));
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_verdict(
        &aside(&project, || project.verdict(&["--changed", "--include", "slow"])),
        "failed",
        [0, 1, 0],
    );
    assert_verdict(&project.replace("a.pb.go", "1", "2").verdict(&["--changed"]), "failed", [0, 1, 0]);
}
