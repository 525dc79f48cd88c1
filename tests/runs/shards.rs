use crate::*;

fn shard_files(project: &Project, count: u32, flags: &str) {
    project.shell(&format!("parallel --will-cite verdikt --shard {{}}/{count} {flags} --out events=out/{{}}.jsonl ::: $(seq {count})"));
}

#[test]
fn shards_cover_each_test_exactly_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..6 {
        let project = plugin(&[("first", "")]);
        for file in 0..random.usize(..4) {
            let names: Vec<String> = (0..random.usize(..6)).map(|at| format!("t{file}-{at}")).collect();
            let tests: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
            project.write(&format!("tests/f{file}_test.lua"), test_file(&tests));
        }
        let mut all = run(&project, &["--out", "events=times.jsonl"]);
        let (count, timed) = (random.u32(1..6), random.bool());
        let mut covered = Vec::new();
        for index in 1..=count {
            let shard = format!("{index}/{count}");
            let args = ["--format", "events", "--shard", &shard, "--timings", "times.jsonl"];
            let ran = project.verdikt(&args[..if timed { 6 } else { 4 }]);
            assert_eq!(ran.code, 0, "{ran:#?}");
            covered.extend(names(&ran));
        }
        all.sort();
        covered.sort();
        assert_eq!(covered, all);
    }
}

#[test]
fn timings_put_the_slow_test_on_a_shard_of_its_own() {
    let project = shop();
    let mut tests = project.verdikt(&["list", "--format", "json"]).json();
    for test in tests.as_array_mut().unwrap() {
        test["ms"] = if test["var"].as_str().unwrap().ends_with(" counts") { 900 } else { 10 }.into();
    }
    project.write("times.json", tests.to_string());
    assert_eq!(run(&project, &["--shard", "1/2", "--timings", "times.json"]), ["counts"]);
}

#[test]
fn auto_reads_each_ci_systems_variables() {
    for variables in [
        "CI_NODE_INDEX=2 CI_NODE_TOTAL=3",
        "CIRCLE_NODE_INDEX=1 CIRCLE_NODE_TOTAL=3",
        "BUILDKITE_PARALLEL_JOB=1 BUILDKITE_PARALLEL_JOB_COUNT=3",
        "JOB_COMPLETION_INDEX=1 VERDIKT_SHARD_COUNT=3",
        "TEST_SHARD_INDEX=1 TEST_TOTAL_SHARDS=3 TEST_SHARD_STATUS_FILE=status",
    ] {
        let project = shop();
        let ran = project.shell(&format!("{variables} verdikt --shard auto --format events"));
        assert_eq!(
            ran.events("run-start")[0]["shard"],
            serde_json::json!({"index": 2, "count": 3}),
            "{variables}"
        );
        assert_eq!(project.path("status").exists(), variables.contains("status"));
    }
    for (script, cause) in [
        ("verdikt --shard auto", "none of"),
        ("verdikt --shard 0/2", "count from 1"),
        ("JOB_COMPLETION_INDEX=0 verdikt --shard auto", "VERDIKT_SHARD_COUNT"),
    ] {
        let ran = shop().shell(script);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:#?}");
    }
}

#[test]
fn a_merged_run_from_other_machines_can_be_retested_here() {
    let (ci, laptop) = (shop(), shop());
    shard_files(&ci, 7, "");
    let merge = format!("verdikt merge --save --format verdict '{}'/*.jsonl", ci.path("out").display());
    let verdict = laptop.shell(&merge).verdict();
    assert_verdict(&verdict, "failed", [3, 1, 1]);
    assert_eq!(verdict["failures"][0]["file"], "tests/cart_test.lua");
    assert_eq!(run(&laptop, &["retest"]), ["refunds"]);
}

#[test]
fn a_merge_is_an_error_if_a_shard_is_missing_doubled_cut_or_from_another_plan() {
    let project = green_shop();
    shard_files(&project, 2, "");
    project.shell("head -n -1 out/2.jsonl >cut; : >empty; verdikt --shard 2/3 --format events >third; verdikt --shard 2/2 -f s --format events >filtered");
    project
        .write("tests/new_test.lua", test_file(&[("new", "")]))
        .shell("verdikt --shard 2/2 --format events >later");
    let merge = |others: &[&str]| project.verdict(&[&["merge", "out/1.jsonl"], others].concat());
    assert_verdict(&merge(&["out/2.jsonl"]), "passed", [4, 0, 1]);
    assert_error(&merge(&[]), "shard 2/2 is missing");
    assert_error(&merge(&["out/2.jsonl", "out/1.jsonl"]), "shard 1/2 is doubled");
    assert_error(&merge(&["cut"]), "cut was cut");
    assert_error(&merge(&["empty"]), "empty");
    assert_error(&merge(&["absent"]), "absent");
    for other in ["third", "filtered", "later"] {
        assert_error(&merge(&[other]), "another plan");
    }
}

#[test]
fn the_ci_examples_commands_run() {
    for (system, variables) in [
        ("github", "SHARD=$i SHARDS=4"),
        ("gitlab", "CI_NODE_INDEX=$i CI_NODE_TOTAL=4"),
        ("kubernetes", "JOB_COMPLETION_INDEX=$((i - 1)) VERDIKT_SHARD_COUNT=4"),
    ] {
        let text = std::fs::read_to_string(checkout().join(format!("examples/ci/{system}.yml"))).unwrap();
        let project = green_shop();
        let is_yaml = "import sys, yaml; assert isinstance(yaml.safe_load(sys.stdin), dict)";
        assert_eq!(
            project.pipe(&text, tools().join("schemas/bin/python").to_str().unwrap(), &["-c", is_yaml]).code,
            0
        );
        let text = text.replace("/results/", "");
        let command = |start: &str| text[text.find(start).unwrap()..].split(['\n', '`']).next().unwrap();
        let (shard, merge) = (command("verdikt --shard"), command("verdikt merge"));
        let ran = project
            .shell(&format!("set -e; for i in 1 2 3 4; do export {variables}; {shard}; done; {merge}"));
        assert_eq!(ran.code, 0, "{ran:#?}");
    }
}

#[test]
fn a_shard_clears_nothing_of_a_suite_that_falls_to_another() {
    let project = command_suite("exit 3");
    project.verdict(&[]);
    for shard in ["1/2", "2/2"] {
        project.verdict(&["--shard", shard]);
        assert_eq!(project.verdikt(&["retest"]).code, 2);
    }
}

#[test]
fn shards_that_are_all_empty_do_not_merge_into_a_success() {
    let project = command_suite("echo 1..0");
    shard_files(&project, 2, "");
    assert_eq!(project.verdikt(&["merge", "out/1.jsonl", "out/2.jsonl"]).code, 2);
}

#[test]
fn merge_refuses_shards_of_different_sources_but_not_of_different_folders() {
    let (here, there) = (green_shop(), green_shop());
    let shard =
        |project: &Project, part: &str| project.verdikt(&["--shard", part, "--format", "events"]).stdout;
    here.write("1.jsonl", shard(&here, "1/2")).write("2.jsonl", shard(&there, "2/2"));
    assert_verdict(&here.verdict(&["merge", "1.jsonl", "2.jsonl"]), "passed", [4, 0, 1]);
    there.write("init.lua", there.read("init.lua") + "-- edited\n");
    here.write("2.jsonl", shard(&there, "2/2"));
    assert_error(
        &here.verdict(&["merge", "1.jsonl", "2.jsonl"]),
        "2.jsonl ran on other sources than 1.jsonl",
    );
}
