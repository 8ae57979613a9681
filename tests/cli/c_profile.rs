//! `failfirst c profile`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::c_support::BUILD;
use crate::support::{Project, installed};

const LOOP: &str = "#include <stdlib.h>
int main(int count, char **words) {
    int left = atoi(words[1]), sum = 0;
    while (left > 0)
        sum += left--;
    return sum < 0;
}
";

fn row(project: &Project, criterion: &str, test: &str) -> String {
    project.matrix(criterion)[test]
        .iter()
        .map(|name| name.trim_start_matches("a.c:"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_loop_is_profiled_by_each_criterion() {
    let project = Project::with_c(LOOP, "./a 0\n./a 1\n./a 50000\n");
    let before = project.files();
    project.c("profile", BUILD).exits(0).says("3 tests on 1 function");
    assert_eq!(project.files(), before);
    assert_eq!(row(&project, "lines", "./a 0"), "2 3 4 6");
    assert_eq!(row(&project, "blocks", "./a 0"), "2:5 4:12 6:5");
    assert_eq!(row(&project, "edges", "./a 1"), "2:5>4:12 4:12>5:9 4:12>6:5 5:9>4:12");
    assert_eq!(row(&project, "edge-pairs", "./a 1"), "2:5>4:12>5:9 4:12>5:9>4:12 5:9>4:12>6:5");
    assert_eq!(row(&project, "prime-paths", "./a 0"), "2:5>4:12>6:5");
    assert_eq!(
        row(&project, "prime-paths", "./a 50000"),
        "2:5>4:12>5:9 4:12>5:9>4:12 5:9>4:12>5:9 5:9>4:12>6:5"
    );
    assert_eq!(row(&project, "def-use", "./a 0"), "3:21:words<2:28 4:12:left<3:9 6:12:sum<3:32");
    assert_eq!(project.elements("def-use").len(), 9);
    assert_eq!(project.read("../out/uncovered.txt"), "");
}

#[test]
fn what_a_test_ran_before_it_crashed_or_left_counts() {
    let project = Project::of_c("tests/c/awkward");
    project.write("tests.txt", "./driver e 1\n./driver e 2\n./driver e 3\nenv -i ./driver g 1\n");
    project.c("profile", "cc -o driver *.c").exits(0).says("`./driver e 3` crashes with SIGSEGV");
    let lines = project.matrix("lines");
    let has = |test: &str, line: u32| lines[test].contains(&format!("main.c:{line}"));
    assert!(has("./driver e 1", 76) && !has("./driver e 1", 77));
    assert!(has("./driver e 2", 89) && !has("./driver e 2", 87));
    assert!(has("./driver e 3", 80) && !has("./driver e 3", 81));
    assert!(!project.matrix("edges")["./driver e 2"].contains("main.c:86:9>89:9"));
    let pairs = &project.matrix("def-use")["env -i ./driver g 1"];
    for pair in
        ["other.c:11:12:total<outside", "other.c:11:12:total<11:12", "main.c:131:30:calls<outside"]
    {
        assert!(pairs.contains(pair), "{pair} {pairs:?}");
    }
}

#[test]
fn what_cannot_be_instrumented_is_reported_and_still_runs() {
    let source = "int odd(int n) { if (n & 1) n++; if (n & 2) n++; if (n & 4) n++; return n; }
int outer(int n) { __asm__ goto (\"\" :::: out); n++; out: return n; }
int main(void) { return odd(1) + outer(1) != 5; }\n";
    let project = Project::with_c(source, "./a");
    let ran = project.c("profile --max-paths 7", BUILD).exits(0).never_says("exits with");
    ran.says("a.c:1:5: the prime paths of `odd` are left out")
        .says("a.c:2:5: `outer` is left as it is");
    assert_eq!(row(&project, "lines", "./a"), "1 3");
    assert_eq!(row(&project, "prime-paths", "./a"), "3:5");
}

#[test]
fn mistakes_are_named() {
    let project = Project::with_c("int main(void) {\n  return missing;\n}\n", "./a");
    project.c("profile", BUILD).exits(2).says("the build exits with 1").says("a.c:2:");
    project.write("a.c", LOOP);
    project.c("profile", "true").exits(2).says("compiled none of the sources");
    project.c("profile", "cc -o b a.c").exits(2).says("`./a` exits with 127");
    project.c("profile --source b.c", BUILD).exits(2).says("cannot find b.c");
    project
        .write("tests.txt", "true\n")
        .c("profile", BUILD)
        .exits(2)
        .says("no test runs a program");
    project.write("tests.txt", "./a\n\n./a\n").c("profile", BUILD).exits(2).says("listed twice");
}

#[test]
fn files_as_people_save_them_give_the_same_profile() {
    let project = Project::with_c(LOOP, "./a 0\n./a 2\n");
    project.c("profile", BUILD).exits(0);
    let clean = project.matrix("prime-paths");
    let source = [
        b"\xef\xbb\xbf",
        LOOP.replace('\n', "\r\n").as_bytes(),
        b"char *text = \"\xe9\"; /* \xff */",
    ]
    .concat();
    project.write("a.c", source).write("tests.txt", "\u{feff}# tests\r\n./a 0 \r\n\r\n./a \\\r\n2");
    project.write(
        "build/compile_commands.json",
        json!([{ "directory": project.root(), "file": "a.c" }]).to_string(),
    );
    let compiler = project.shell("command -v cc").out;
    let build = format!(
        "{} -std=c89 -pedantic -Werror -MD -c {}/a.c && test -s a.d && cc -o a a.o",
        compiler.trim(),
        project.root().display()
    );
    project.c("profile --source build/compile_commands.json", &build).exits(0);
    assert_eq!(project.matrix("prime-paths"), clean);
    assert!(!project.root().join("a.o").exists());
}

/// A statement of a program that prints the place of each statement as it runs.
fn random_statement(random: &mut ChaCha8Rng, depth: u32, in_loop: bool) -> String {
    let inner = |random: &mut ChaCha8Rng, in_loop| random_statement(random, depth - 1, in_loop);
    let test = [
        "coin()",
        "coin() && coin()",
        "coin() || !coin()",
        "pair(coin() ? 1 : coin(), coin() && coin())",
    ][random.random_range(0..4)];
    match random.random_range(if depth == 0 { 0..3 } else { 2..10 }) {
        0 if in_loop => ["break;", "continue;"][random.random_range(0..2)].into(),
        1 => "if (coin()) goto out;".into(),
        0 | 2 => "\nSEEN;\n".into(),
        3 => format!("if ({test}) {{ {} }}", inner(random, in_loop)),
        4 => {
            format!("if ({test}) {{ {} }} else {}", inner(random, in_loop), inner(random, in_loop))
        }
        5 => format!("while ({test}) {}", inner(random, true)),
        6 => format!("do {{ {} }} while ({test});", inner(random, true)),
        7 => format!("for (coin(); {test}; coin()) {}", inner(random, true)),
        8 => format!(
            "switch (coin() + coin()) {{ case 0: {} case 1: {} }}",
            inner(random, in_loop),
            inner(random, in_loop)
        ),
        _ => format!("{{ {} {} }}", inner(random, in_loop), inner(random, in_loop)),
    }
}

fn steps(path: &str) -> Vec<&str> {
    path.trim_start_matches("a.c:").split('>').collect()
}

#[test]
fn random_programs_cover_the_lines_that_they_print_along_unbroken_paths() {
    let (mut random, mut source, mut tests) =
        (ChaCha8Rng::seed_from_u64(1), String::new(), String::new());
    source += "int printf(const char *, ...), coin(void), pair(int, int);\n#define SEEN printf(\"a.c:%d\\n\", __LINE__)\n";
    for function in 0..40 {
        writeln!(
            source,
            "void f{function}(void) {{ {} out:\nSEEN;\n}}",
            random_statement(&mut random, 3, false)
        )
        .unwrap();
        (0..3).for_each(|seed| {
            writeln!(tests, "./a {function} {seed} | sort -u >$LOG.{function}.{seed}").unwrap();
        });
    }
    writeln!(
        source,
        "void (*all[])(void) = {{ {} }};",
        (0..40).map(|function| format!("f{function}")).collect::<Vec<_>>().join(", ")
    )
    .unwrap();
    let main = "#include <stdlib.h>\nextern void (*all[])(void);\nint coin(void) { return rand() % 5 < 2; }
        int pair(int a, int b) { return a != b; }\nint main(int n, char **w) { srand(atoi(w[1]) * 3 + atoi(w[2])); all[atoi(w[1])](); }";
    let project = Project::with_c(&source, &tests);
    project.write("main.c", main).c("profile --source a.c", "cc -o a a.c main.c").exits(0);
    let printing: BTreeSet<String> = (1..)
        .zip(source.lines())
        .filter(|(_, line)| *line == "SEEN;")
        .map(|(line, _)| format!("a.c:{line}"))
        .collect();
    let [blocks, edges, pairs, primes] =
        ["blocks", "edges", "edge-pairs", "prime-paths"].map(|name| project.matrix(name));
    for (test, lines) in project.matrix("lines") {
        let printed = project.read(&format!("../log{}", test.rsplit_once("$LOG").unwrap().1));
        assert!(
            printed.lines().collect::<BTreeSet<_>>().into_iter().eq(lines.intersection(&printing)),
            "{test}"
        );
        // One call ran, so each block but the first was entered, and each but the last was left.
        let taken: BTreeSet<Vec<&str>> = edges[&test].iter().map(|edge| steps(edge)).collect();
        for end in [0, 1] {
            assert_eq!(
                taken.iter().map(|edge| edge[end]).collect::<BTreeSet<_>>().len() + 1,
                blocks[&test].len(),
                "{test}"
            );
        }
        assert!(
            pairs[&test]
                .iter()
                .chain(&primes[&test])
                .all(|path| steps(path).windows(2).all(|edge| taken.contains(edge))),
            "{test}"
        );
    }
}

/// The public libraries, and our own collection of hard cases.
fn programs() -> impl Iterator<Item = (&'static str, Project)> {
    let folder = |name| {
        if name == "awkward" { "tests/c/awkward".into() } else { installed(&format!("c/{name}")) }
    };
    ["awkward", "zlib", "lz4", "bzip2", "lua"]
        .into_iter()
        .map(move |name| (name, Project::of_c(folder(name))))
}

#[test]
#[ignore = "needs gcc, clang and public C libraries"]
fn instrumented_programs_print_what_plain_ones_do() {
    for (name, project) in programs() {
        let tests = project.read("tests.txt");
        for compiler in ["gcc", "clang"] {
            let make = format!("make -B -j2 CC={compiler} CFLAGS=-O1");
            project.shell(&make).exits(0);
            let compare = |(number, test): (usize, &str)| {
                project.write(&format!("{number}.out"), project.shell(test).exits(0).out);
                format!("{test} | cmp - {number}.out")
            };
            project.write(
                "tests.txt",
                tests.lines().enumerate().map(compare).collect::<Vec<_>>().join("\n"),
            );
            let profile = project.c_json("profile", &make);
            assert_eq!(profile["failed_tests"], json!([]), "{name} {compiler}");
            assert!(
                !profile["left_out"].to_string().contains("left as it is"),
                "{name}: {}",
                profile["left_out"]
            );
        }
    }
}

#[test]
#[ignore = "needs gcc and public C libraries"]
fn covered_lines_agree_with_gcov() {
    // gcov sees code after inlining has folded it, and Lua's tables depend on addresses.
    for (name, project) in programs().filter(|(name, _)| *name != "lua") {
        let make =
            |flags: &str| format!("make -j2 CC=gcc CFLAGS='-DLZ4_FORCE_INLINE=static {flags}'");
        project.c("profile", &make("")).exits(0);
        project.shell(&make("--coverage")).exits(0);
        let known = project.elements("lines");
        let labels =
            project.shell(r"grep -nE '^\s*\w+:\s*$' *.c | grep -v default | cut -d: -f1,2");
        let labels: BTreeSet<String> = labels.out.lines().map(String::from).collect();
        for (test, covered) in project.matrix("lines") {
            let mut lines = BTreeMap::<String, bool>::new();
            for report in
                project.shell(&format!("rm -f *.gcda; {test} >/dev/null; gcov -t -j *.o")).lines()
            {
                for file in
                    serde_json::from_str::<Value>(report).unwrap()["files"].as_array().unwrap()
                {
                    for line in file["lines"].as_array().unwrap() {
                        *lines
                            .entry(format!(
                                "{}:{}",
                                file["file"].as_str().unwrap(),
                                line["line_number"]
                            ))
                            .or_default() |= line["count"] != 0;
                    }
                }
            }
            // To us, a label for `goto` is no code.
            lines.retain(|line, _| !labels.contains(line));
            let shared: Vec<_> = lines.iter().filter(|(line, _)| known.contains(*line)).collect();
            let differing: Vec<_> = shared
                .iter()
                .filter(|(line, is_run)| covered.contains(*line) != **is_run)
                .collect();
            assert!(differing.is_empty(), "{name}, {test}: {differing:?}");
            assert!(
                shared.len() * 100 >= lines.len() * 98,
                "{name}: {} of {}",
                shared.len(),
                lines.len()
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus's oracle and public C libraries"]
fn prime_paths_agree_with_the_oracle() {
    let oracle =
        format!("{}/../oracles/prime_paths.py", std::env::var("FAILFIRST_CORPUS").unwrap());
    for (name, project) in programs() {
        project.c("profile", "make -j2").exits(0);
        let listed: Value = serde_json::from_str(
            &project.bare(&format!("python3 {oracle} --list ../out/graphs.txt")).exits(0).out,
        )
        .unwrap();
        let path = |path: &Value| {
            let nodes: Vec<_> = path
                .as_array()
                .unwrap()
                .iter()
                .map(|node| node.as_str().unwrap().split_once(':').unwrap())
                .collect();
            format!(
                "{}:{}",
                nodes[0].0.trim_end_matches('\''),
                nodes.iter().map(|node| node.1).collect::<Vec<_>>().join(">")
            )
        };
        assert!(
            project.elements("prime-paths")
                == listed["paths"].as_array().unwrap().iter().map(path).collect(),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs CMake"]
fn a_configured_cmake_build_is_moved_into_the_copy() {
    let project = Project::with_c(LOOP, "");
    let tests = "add_test(NAME none COMMAND a 0)\nadd_test(NAME some COMMAND a 3)\nadd_test(NAME crash COMMAND a)
        add_test(NAME after COMMAND a 0)\nset_tests_properties(after PROPERTIES DEPENDS some)\nset_tests_properties(crash PROPERTIES DISABLED ON)";
    project.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.20)\nproject(a C)\nenable_testing()\nadd_executable(a a.c)\n{tests}"));
    project
        .shell("cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build build")
        .exits(0);
    let before = project.files();
    project
        .c("profile --source build/compile_commands.json --ctest build", "cmake --build build")
        .exits(0)
        .says("3 tests");
    assert_eq!(
        ["none", "some", "after"].map(|test| row(&project, "lines", test)),
        ["2 3 4 6", "2 3 4 5 6", "2 3 4 5 6"]
    );
    let mutants = project.c_json(
        "mutate --source a.c --ctest build --operators negation --build-each",
        "cmake --build build",
    );
    assert_eq!((&mutants["mutants"], project.files()), (&json!(1), before));
}
