//! Coverage and mutation reports, as the matrices that they make.

use std::io::Cursor;
use std::path::Path;

use failfirst_core::{Matrix, Role};
use failfirst_formats::{Input, Matrices, Sources};

fn matrix_in(root: &Path, test: Option<&str>, role: Role, text: impl Into<Vec<u8>>) -> Matrix {
    let mut matrices = Matrices::new(test.map(String::from));
    matrices.add(Input::new("report", Cursor::new(text.into())).unwrap(), role).unwrap();
    matrices.finish(&Sources::new(root)).unwrap().0.remove(0).matrix
}

fn rows(matrix: &Matrix) -> Vec<String> {
    let row = |test| {
        matrix.row(test).map(|element| matrix.elements.name(element)).collect::<Vec<_>>().join(" ")
    };
    matrix.tests.tests().map(|test| format!("{}: {}", matrix.tests.id(test), row(test))).collect()
}

fn project(files: &[&str]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for file in files.iter().map(|file| root.path().join(file)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    root
}

fn covered(text: impl Into<Vec<u8>>) -> Matrix {
    matrix_in(project(&[]).path(), None, Role::Coverage, text)
}

#[test]
fn lcov_has_lines_branches_and_functions_for_each_test() {
    let lcov = "TN:one\r\nSF:a.c\r\nFNDA:1,f<int, char>\r\nFNDA:0,g\nBRDA:2,0,1,3\nBRDA:2,0,0,-\nDA:2,7,hash\nDA:3,0\nDA:4,-1\nend_of_record\n\
        TN:two\nSF:a.c\nFNA:0,2,g\nDA:3,1e20\nend_of_record\nSF:b.c\nDA:1,1\nDA:1,1\nend_of_record\nTN:\nSF:c.c\nDA:1,1\nend_of_record\n";
    let matrix = covered(lcov);
    assert_eq!(
        rows(&matrix),
        ["one: a.c:2 a.c:f<int, char>() a.c:2,0,1", "two: a.c:3 a.c:g() b.c:1"]
    );
    assert!(!matrix.partial && covered(&lcov[..lcov.len() - 10]).partial);
}

#[test]
fn lines_are_read_alike_wherever_the_buffer_ends() {
    let lines: Vec<String> = (1..=60_000).map(|line| format!("DA:{line},{}", line % 2)).collect();
    assert_eq!(
        covered(format!("TN:t\nSF:a.c\n{}\nend_of_record", lines.join("\r\n"))).elements.len(),
        30_000
    );
}

#[test]
fn every_format_without_names_gives_the_same_lines_relative_to_the_project() {
    let root = project(&["app/src/shop/cart.x", "lib/other/cart.x"]);
    for report in [
        r#"<!DOCTYPE coverage SYSTEM "absent.dtd"><coverage line-rate="1"><sources><source>C:\ci\app\src</source></sources><class filename="shop\cart.x"><methods><method><lines><line number="9" hits="1"/></lines></method></methods>
            <lines><line number="2" hits="1"/><line number="3" hits="4"/><line number="4" hits="0"/></lines></class></coverage>"#,
        r#"<report><group><package name="shop"><sourcefile name="cart.x"><line nr="2" ci="1"/><line nr="3" mi="1" ci="2"/><line nr="4" ci="0"/></sourcefile></package></group></report>"#,
        r#"{"/ci/app/src/shop/cart.x": {"statementMap": {"0": {"start": {"line": 2}}, "1": {"start": {"line": 3}}, "2": {"start": {"line": 4}}}, "s": {"0": 1, "1": 2, "2": 0}}}"#,
        r#"{"data": [{"files": [{"filename": "/ci/app/src/shop/cart.x", "segments": [[2, 1, 1, true, true, false], [3, 9, 0, true, true, false], [4, 2, 0, false, false, false]]}]}]}"#,
        r#"{"gcc_version": "12", "files": [], "current_working_directory": "/"} {"files": [{"file": "../app/src/shop/cart.x", "lines": [{"line_number": 2, "count": 1}, {"line_number": 3, "count": 1}, {"line_number": 4, "count": 0}]}], "current_working_directory": "/ci/build"}"#,
        "mode: set\nexample.com/me/app/src/shop/cart.x:2.1,3.9 1 1\nexample.com/me/app/src/shop/cart.x:3.9,4.2 1 0\n",
    ] {
        assert_eq!(
            rows(&matrix_in(root.path(), Some("t"), Role::Coverage, report)),
            ["t: app/src/shop/cart.x:2 app/src/shop/cart.x:3"],
            "{report}"
        );
    }
}

#[test]
fn a_library_file_is_not_taken_for_its_namesake() {
    let root = project(&["util.h", "main.c", "a/same.c", "b/same.c"]);
    let paths = ["/ci/main.c", "/ci/util.h", "/usr/include/util.h", "same.c", "./a/../b/same.c"];
    assert_eq!(
        Sources::new(root.path()).resolve(&paths),
        ["main.c", "util.h", "/usr/include/util.h", "same.c", "b/same.c"]
    );
}

#[test]
fn contexts_lose_their_phase_and_the_empty_one_is_no_test() {
    let json = |contexts: &str| {
        covered(format!(
            r#"{{"files": {{"a.py": {{"executed_lines": [1], "contexts": {{{contexts}}}}}}}}}"#
        ))
    };
    let matrix = json(
        r#""0": ["t.py::a|run"], "1": [""], "2": ["t.py::a[x|run]|setup", "py312|t.py::b|run"]"#,
    );
    assert_eq!(
        (rows(&matrix), matrix.partial),
        (vec!["t.py::a[x|run]: a.py:2".into(), "t.py::b: a.py:2".into()], false)
    );
    assert!(
        json(r#""1": ["a"], "2": ["b"], "3": ["c"], "4": ["d"], "5": ["e"]"#).partial,
        "only first tests are credited"
    );
}

#[test]
fn opencover_finds_tests_that_a_later_module_lists() {
    let xml = r#"<CoverageSession><Module><File uid="1" fullPath="Cart.cs"/><Method><FileRef uid="1"/><SequencePoint vc="1" sl="7"><TrackedMethodRefs><TrackedMethodRef uid="4"/></TrackedMethodRefs></SequencePoint>
        <SequencePoint vc="1" sl="8"/></Method></Module><Module><TrackedMethod uid="4" name="System.Void Shop.Tests/Inner::Adds(System.Int32)"/></Module></CoverageSession>"#;
    assert_eq!(rows(&covered(xml)), ["Shop.Tests+Inner.Adds: Cart.cs:7"]);
}

fn killed(text: &str) -> Matrix {
    matrix_in(Path::new(""), None, Role::Faults, text)
}

#[test]
fn pit_names_tests_as_surefire_does() {
    let pit = |tests: &str| {
        killed(&format!(
            "<mutations><mutation status='KILLED'><sourceFile>C.java</sourceFile><mutatedClass>p.C$D</mutatedClass><lineNumber>5</lineNumber>{tests}</mutation></mutations>"
        ))
    };
    let junit5 = "p.T.[engine:junit-jupiter]/[class:p.T]";
    let full = pit(&format!(
        "<killingTests>{junit5}/[nested-class:In]/[method:adds()]|p.Old.odd[a|b|c](p.Old)|{junit5}/[test-template:all(java.lang.String, int)]/[test-template-invocation:#2]</killingTests>
        <succeedingTests><![CDATA[p.Old.idle(p.Old)]]></succeedingTests>"
    ));
    assert_eq!(
        rows(&full),
        [
            "p.T$In::adds: p/C.java:5#1",
            "p.Old::odd[a|b|c]: p/C.java:5#1",
            "p.T::all(String, int)[2]: p/C.java:5#1",
            "p.Old::idle: "
        ]
    );
    assert!(!full.partial && pit("<killingTest>p.Old.works(p.Old)</killingTest>").partial);
}

#[test]
fn stryker_is_partial_unless_it_ran_every_test() {
    let stryker = |killers: &str, config: &str| {
        killed(&format!(
            r#"{{"files": {{"a.js": {{"mutants": [{{"status": "Killed", "coveredBy": ["1", "0"], "killedBy": [{killers}]}}]}}}},
            "testFiles": {{"x.js": {{"tests": [{{"id": "0", "name": "adds"}}, {{"id": "2", "name": "only"}}]}}, "y.js": {{"tests": [{{"id": "1", "name": "adds"}}]}}}}, "config": {{{config}}}}}"#
        ))
    };
    assert_eq!(rows(&stryker("1, \"1\"", "")), ["x.js::adds: ", "only: ", "y.js::adds: a.js:0#1"]);
    let partial = [
        ("1", ""),
        ("1", r#""disableBail": true"#),
        ("0, 1", ""),
        ("0, 1", r#""disableBail": false"#),
    ];
    assert_eq!(
        partial.map(|(killers, config)| stryker(killers, config).partial),
        [true, false, false, true]
    );
}

#[test]
fn cargo_mutants_killers_come_from_the_logs() {
    let read = |baseline: &str, log: &str| {
        let root = project(&["log/baseline.log"]);
        let outcomes = r#"{"outcomes": [{"scenario": "Baseline", "summary": "Success", "log_path": "log/baseline.log"},
            {"scenario": {"Mutant": {"file": "src/lib.rs", "span": {"start": {"line": 2}}}}, "summary": "CaughtMutant", "log_path": "log/m.log"}]}"#;
        for (file, content) in
            [("outcomes.json", outcomes), ("log/baseline.log", baseline), ("log/m.log", log)]
        {
            std::fs::write(root.path().join(file), content).unwrap();
        }
        let mut matrices = Matrices::default();
        matrices.add_path(root.path(), Role::Faults).unwrap();
        let matrix = matrices.finish(&Sources::new(root.path())).unwrap().0.remove(0).matrix;
        (rows(&matrix).join("; "), matrix.partial)
    };
    let unit = "\u{1b}[1m     Running\u{1b}[0m unittests src/lib.rs (target/debug/deps/shop-0a1b)\ntest t::a ... ok\n";
    let both = format!(
        "{unit}     Running `/x/target/debug/deps/cart-2c3d`\ntest b - should panic ... ok\n"
    );
    assert_eq!(
        read(&both, &unit.replace("ok", "FAILED")),
        ("shop::t::a: src/lib.rs:2#1; cart::b: ".into(), true)
    );
    assert_eq!(
        read(&both, &both.replace("ok", "FAILED")),
        ("shop::t::a: src/lib.rs:2#1; cart::b: src/lib.rs:2#1".into(), false)
    );
    for program in [
        "tests/cart.rs (target/debug/build/shop/2c3d/out/cart-2c3d)",
        "`'/a-1 b/target/debug/build/shop/2c3d/out/cart-2c3d' --test-threads 1`",
        "`qemu-arm /x/target/debug/build/shop/2c3d/out/cart-2c3d`",
        r"tests\cart.rs (target\debug\build\shop\2c3d\out\cart-2c3d.exe)",
    ] {
        let log = format!("     Running {program}\ntest b ... FAILED\n");
        assert_eq!(read("", &log).0, "cart::b: src/lib.rs:2#1", "{program}");
    }
    assert_eq!(
        read("", "        FAIL [   0.004s] (1/1) shop::cart b\n    test b ... FAILED\n"),
        ("shop::cart::b: src/lib.rs:2#1".into(), false)
    );
}
