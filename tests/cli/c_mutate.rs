//! `failfirst c mutate`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::c_support::BUILD;
use crate::support::{Project, Ran, installed, wait_until};

const SIGN: &str = "#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    if (atoi(words[count > 1]) < 0)
        puts(\"minus\");
    return EXIT_SUCCESS;
}
";

/// One field of each mutant.
fn each(output: &Value, field: &str) -> BTreeMap<String, Value> {
    let details = output["details"].as_array().unwrap().iter();
    details.map(|mutant| (mutant["id"].as_str().unwrap().into(), mutant[field].clone())).collect()
}

#[test]
fn kills_survivors_and_scores_are_reported() {
    let project = Project::with_c(SIGN, "./a -1\n./a 5\n");
    let before = project.write("suite.txt", "./a 5").files();
    let output = project.c_json("mutate --suite suite.txt --stryker ../report.json", BUILD);
    assert_eq!(project.files(), before);
    let killers = each(&output, "killed_by");
    let expected = [
        ("4:32:<=", json!([])),
        ("4:32:>", json!([0, 1])),
        ("4:34:-1", json!([0])),
        ("4:9:negate", json!([0, 1])),
        ("5:9:delete", json!([0])),
    ];
    for (mutant, tests) in expected {
        assert_eq!(killers[&format!("a.c:{mutant}")], tests, "{mutant}");
    }
    assert_eq!([&output["mutants"], &output["killed"], &output["survived"]], [17, 11, 6]);
    assert_eq!(each(&output, "reached_by")["a.c:5:9:delete"], 1);
    assert_eq!(
        (&output["minimal_mutants"], &output["suites"][0]["minimal_score"]),
        (&json!(2), &json!(0.5))
    );
    assert!(project.matrix("kills")["./a -1"].contains("a.c:5:9:delete"));
    let diff = "@@ -4,1 +4,1 @@ a.c:4:32:<=\n-    if (atoi(words[count > 1]) < 0)\n+    if (atoi(words[count > 1]) <= 0)\n";
    assert!(project.read("../out/survivors.diff").contains(diff));
    let report = project.json("inspect ../report.json");
    assert_eq!([&report["mutants"], &report["killed"]], [17, 11]);
    assert_eq!(
        each(&project.c_json("mutate --score-only", BUILD), "verdict"),
        each(&output, "verdict")
    );
}

#[test]
fn constants_outside_expressions_are_mutated_too() {
    let source = "#define SIZE 2\n#define LEVEL 1\nstatic const int table[] = {7};
int main(void) {\n    char room[SIZE];\n#if LEVEL\n    return sizeof room + table[LEVEL - LEVEL] != 9;\n#endif\n}\n";
    let output = Project::with_c(source, "./a").c_json("mutate --operators constant", BUILD);
    let (verdicts, built) = (each(&output, "verdict"), each(&output, "built_singly"));
    let expected = [
        ("1:14:3", "killed", true),
        ("1:14:-1", "invalid", true),
        ("2:15:0", "survived", true),
        ("3:29:8", "killed", false),
    ];
    for (mutant, verdict, is_built) in
        expected.map(|(mutant, verdict, is_built)| (format!("a.c:{mutant}"), verdict, is_built))
    {
        assert_eq!(
            (&verdicts[&mutant], &built[&mutant]),
            (&json!(verdict), &json!(is_built)),
            "{mutant}"
        );
    }
}

#[test]
fn a_mutant_that_runs_wild_is_stopped_and_harms_no_other() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>
int main(int count, char **words) {
    if (!words) for (;;);
    if (!words) for (;;) puts(\"again\");
    if (!words) return !malloc(1ul << 30);
    if (!words) return fork() ? pause() : system(\"echo $PPID >$LOG; sleep 60\");
    if (!words) return system(\"rm -r data; mkdir new; touch $TMPDIR/left\");
    if (!words) return system(\"echo changed >data/kept\");
    if (!words) return 0;
    if (!words) return ftruncate(fileno(tmpfile()), 1 << 30);
    return 0;
}\n";
    let project = Project::with_c(
        source,
        "./a\ngrep -q kept data/kept && ! test -e new -o -e $TMPDIR/left && ./a",
    );
    project.write("data/kept", "kept");
    let output = project.c_json(
        "mutate --operators negation --memory-limit 500 --timeout-factor 4 --jobs 1",
        BUILD,
    );
    let symptoms = each(&output, "symptom");
    let symptoms: Vec<&Value> =
        (5..=12).map(|line| &symptoms[&format!("a.c:{line}:9:negate")]).collect();
    assert_eq!(
        json!(symptoms),
        json!(["time-out", "output", "status", "time-out", null, null, null, "crash"])
    );
    wait_until(|| {
        project.shell(&format!("ps -o stat= -p {} | grep -qv Z", project.log()[0])).code != 0
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_is_limited_from_its_start_and_keeps_a_lower_limit_of_its_test() {
    let source = "#include <stdlib.h>\n#include <sys/resource.h>
int main(int count, char **words) {
    struct rlimit files;
    if (getrlimit(RLIMIT_FSIZE, &files)) return 1;
    return files.rlim_cur != atol(words[1]);\n}\n";
    let project = Project::with_c(source, "./a 2097152\nulimit -S -f 8; ./a 4096");
    let output = project.c_json("mutate --operators negation --output-limit 2", BUILD);
    assert_eq!(output["killed"], 1);
}

#[test]
#[cfg(target_os = "linux")]
fn work_where_no_rounds_are_counted_is_limited_sooner_than_waiting() {
    let source = "int spin(void), usleep(unsigned);\nint main(int count, char **words) {
    if (!words) return spin();
    if (!words) return usleep(900000);
    return 0;\n}\n";
    let project = Project::with_c(source, "./a");
    let spin =
        "#include <time.h>\nint spin(void) { while (clock() < 1.5 * CLOCKS_PER_SEC); return 0; }";
    project.write("spin.c", spin);
    let output = project.c_json("mutate --source a.c --operators negation", "cc -o a a.c spin.c");
    let symptoms = each(&output, "symptom");
    assert_eq!(
        json!([symptoms["a.c:3:9:negate"], symptoms["a.c:4:9:negate"]]),
        json!(["time-out", null])
    );
}

#[test]
fn mutants_run_in_shared_libraries_and_threads() {
    let library = "int odd(int n) {\n    int count = 0;\n    while (n--) count += n & 1;\n    return count;\n}\n";
    let main = "#include <pthread.h>\nint odd(int);\nvoid *work(void *bad) { return odd(50000) == 25000 ? 0 : bad; }
        int main(void) { pthread_t all[40]; void *bad = 0;
        for (int i = 0; i < 40; i++) pthread_create(all + i, 0, work, all);
        for (int i = 0; i < 40 && !bad; i++) pthread_join(all[i], &bad);
        return bad != 0; }";
    let project = Project::with_c(library, "./a");
    let build =
        "cc -shared -fPIC -o liba.so a.c && cc -o a main.c -pthread -L. -la -Wl,-rpath,$PWD";
    let verdicts = each(
        &project.write("main.c", main).c_json("mutate --source a.c --operators constant", build),
        "verdict",
    );
    assert_eq!(
        [&verdicts["a.c:2:17:1"], &verdicts["a.c:3:30:0"], &verdicts["a.c:3:30:2"]],
        ["killed"; 3]
    );
    let verdicts = each(
        &project
            .write("a.c", library.replace("n--", "n-- > 0"))
            .c_json("mutate --source a.c --operators operator", build),
        "verdict",
    );
    assert_eq!(verdicts["a.c:3:16:!="], "survived");
}

#[test]
fn a_failing_or_unstable_baseline_is_an_error() {
    let project = Project::with_c(SIGN, "./a 1\n./a 1; echo broken; false");
    project.c("mutate", BUILD).exits(2).says("`./a 1; echo broken; false` exits with 1\n  broken");
    project
        .write("tests.txt", "./a 1 && mkdir $LOG")
        .c("mutate", BUILD)
        .exits(2)
        .says("passes once");
    project
        .write("tests.txt", "./a 1; echo $$")
        .c("mutate", BUILD)
        .exits(2)
        .says("prints something else each time");
    assert_eq!(project.c_json("mutate --ignore-output", BUILD)["killed"], 0);
    project
        .write("tests.txt", "./a -1; pwd\n./a 1; pwd")
        .c("mutate --operators deletion", BUILD)
        .exits(0);
}

#[test]
fn an_interrupted_run_goes_on_where_it_stopped() {
    let project = Project::with_c(SIGN, "echo >>$LOG; [ $(wc -l <$LOG) != 9 ] || sleep 60; ./a -1");
    let child = project.c_command("mutate --jobs 1", BUILD).spawn().unwrap();
    wait_until(|| project.log().len() >= 9);
    project.shell(&format!("kill -INT {}", child.id()));
    Ran::of(child).exits(130);
    std::fs::write(project.outside("log"), "\n".repeat(9)).unwrap();
    project.c("mutate", BUILD).exits(0).says("5 verdicts taken from");
    assert_eq!(project.log().len(), 9 + 3 + 12);
    let resumed = project.matrix("kills");
    project.write("notes.txt", "any change").c("mutate", BUILD).exits(0).never_says("taken from");
    assert_eq!(project.matrix("kills"), resumed);
}

#[test]
#[ignore = "needs git"]
fn only_changed_lines_or_a_sample_are_mutated() {
    let project = Project::with_c(SIGN, "./a -1");
    project.git("init -q");
    project.commit();
    project.write("a.c", SIGN.replace("minus", "below"));
    assert!(
        each(&project.c_json("mutate --base HEAD", BUILD), "verdict").keys().eq(["a.c:5:9:delete"])
    );
    let sample = |seed: u32| {
        each(&project.c_json(&format!("mutate --sample 4 --seed {seed}"), BUILD), "verdict")
    };
    assert!(sample(1).len() == 4 && sample(1) == sample(1) && sample(1) != sample(2));
}

#[track_caller]
fn agrees_with_separate_builds(project: &Project, arguments: &str, build: &str) {
    let [switched, built] =
        ["", "--build-each"].map(|way| project.c_json(&format!("mutate {arguments} {way}"), build));
    assert_eq!(each(&switched, "verdict"), each(&built, "verdict"));
    assert!(switched["killed"] != 0 && switched["survived"] != 0);
}

#[test]
fn switched_mutants_do_what_edited_ones_do() {
    agrees_with_separate_builds(
        &Project::of_c("tests/c/awkward"),
        "--sample 60",
        "cc -o driver *.c",
    );
}

#[test]
#[ignore = "needs gcc, clang and public C libraries"]
fn so_do_those_of_public_libraries() {
    let all = [
        ("zlib", "deflate.c inflate.c", "gcc"),
        ("lz4", "lz4.c", "clang"),
        ("bzip2", "bzlib.c compress.c", "clang"),
        ("lua", "lparser.c llex.c", "gcc"),
    ];
    for (name, sources, compiler) in all {
        let project = Project::of_c(installed(&format!("c/{name}")));
        agrees_with_separate_builds(
            &project,
            &format!("--source {sources} --sample 30"),
            &format!("make -j2 CC={compiler}"),
        );
    }
    agrees_with_separate_builds(
        &Project::of_c("tests/c/awkward"),
        "--sample 100 --seed 1",
        "make CC=clang",
    );
}

#[test]
fn the_commands_of_the_manual_work() {
    let (project, manual) = (Project::of_c("examples/c"), include_str!("../../docs/c.md"));
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_failfirst")).parent().unwrap().display();
    let commands: Vec<&str> = manual
        .lines()
        .filter_map(|line| line.strip_prefix("$ "))
        .filter(|line| line.starts_with("failfirst"))
        .collect();
    let outputs: Vec<String> = commands
        .iter()
        .map(|line| project.shell(&format!("PATH={folder}:$PATH; {line}")).exits(0).out)
        .collect();
    let shown = manual
        .split("```text\n")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().lines());
    let printed = outputs.concat();
    for line in shown {
        assert!(printed.contains(line), "`{line}` is not in:\n{printed}");
    }
    for (command, output) in
        commands.iter().zip(&outputs).filter(|(command, _)| command.contains(" rank "))
    {
        assert_eq!(output.lines().count(), 36, "{command}");
    }
}
