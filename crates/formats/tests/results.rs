//! Results in the formats other than JUnit.

use std::io::Cursor;

use failfirst_core::identity::locate;
use failfirst_formats::Input;
use failfirst_formats::results::{self, Report};

fn read(text: &str) -> Report {
    results::read(Input::new("t/basic.tap", Cursor::new(text.to_owned())).unwrap()).unwrap()
}

/// Each result as `id outcome seconds`, with a `+` for each retry.
fn shown(report: &Report) -> Vec<String> {
    let line = |result: &failfirst_core::TestResult| {
        let seconds = result.seconds().map_or_default(|seconds| format!(" {seconds}"));
        format!(
            "{} {:?}{}{seconds}",
            report.catalog.id(result.test),
            result.outcome,
            "+".repeat(result.retries.into())
        )
    };
    report.results.iter().map(line).collect()
}

const TRX: &str = r#"<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testId="a" testName="Adds" outcome="Failed" duration="00:01:00"><InnerResults>
  <UnitTestResult testId="a" testName="Adds(1.5)" outcome="Timeout" duration="00:00:01.2500000"/>
</InnerResults></UnitTestResult>
<UnitTestResult testId="b" testName="Shop.Cart.Later" outcome="NotExecuted"/></Results><TestDefinitions>
<UnitTest id="a"><TestMethod className="Shop.Cart, Shop, Version=1.0.0.0" name="Adds"/></UnitTest>
<UnitTest id="b"><TestMethod className="Shop.Cart" name="Later"/></UnitTest></TestDefinitions></TestRun>"#;

#[test]
fn every_dotnet_format_gives_the_same_ids() {
    let nunit2 = r#"<test-results><test-suite><results><test-case name="Shop.Cart.Adds(1.5)" executed="True" success="False" time="1,250"/>
        <test-case name="Shop.Cart.Later" executed="False" result="Ignored"/></results></test-suite></test-results>"#;
    let nunit3 = r#"<test-run><test-case name="Adds(1.5)" fullname="Shop.Cart.Adds(1.5)" result="Failed" duration="1.25"/>
        <test-case name="Later" fullname="Shop.Cart.Later" result="Inconclusive"/></test-run>"#;
    let xunit = r#"<assemblies><assembly><collection><test name="Shop.Cart.Adds(1.5)" type="Shop.Cart" result="Fail" time="1.25"/>
        <test name="Later" type="Shop.Cart" result="Skip"/></collection></assembly></assemblies>"#;
    let junit =
        read(r#"<testsuite><testcase classname="Shop.Cart" name="Adds(1.5)"/></testsuite>"#);
    for report in [TRX, nunit2, nunit3, xunit].map(read) {
        assert_eq!(shown(&report), ["Shop.Cart.Adds(1.5) Failed 1.25", "Shop.Cart.Later Skipped"]);
        assert_eq!(report.catalog.name(report.results[0].test).home(), "Shop.Cart");
        assert_eq!(locate(&report.catalog, &junit.catalog), [Some(report.results[0].test)]);
    }
}

#[test]
fn a_failure_that_no_test_explains_is_not_a_green_run() {
    for text in [
        r#"<TestRun><Results><UnitTestResult testName="a" outcome="Passed"/></Results><ResultSummary outcome="Failed"/></TestRun>"#,
        r#"<test-run result="Failed"><test-case name="a" result="Passed"/></test-run>"#,
        r#"<assembly><errors><error/></errors><test name="a" result="Pass"/></assembly>"#,
        "1..2\nok 1 a\n",
        "ok 1 a\n",
        "1..1\nok 1 a\nBail out! no database\n",
        "    ok 1 a\nnot ok 1 group\n1..1\n",
        "{\"Action\":\"pass\",\"Package\":\"p\",\"Test\":\"TestA\"}\n{\"Action\":\"fail\",\"Package\":\"p\"}\n",
        "{\"Action\":\"pass\",\"Package\":\"p\",\"Test\":\"TestA\"}\n{\"Action\":\"pa",
    ] {
        let report = read(text);
        assert_eq!((report.results.len(), report.load_errors), (1, 1), "{text}");
    }
}

#[test]
fn tap_names_the_leaves_and_reads_past_yaml() {
    let tap = "> npm test\r\nTAP version 14\r\n    ok 1 - has \\# sign # time=5ms\n    not ok 2 - bad\n      ---\n      duration_ms: 250\n      error: |-\n        not ok 7\n        ...\n      ...\n    1..2\n\
        not ok 1 - outer\nok 2 - braced {\n    ok 1 - inner\n}\nnot ok 3 fix #12 # TODO\nok 4\nok 5 later # skip\n1..5\n";
    let report = read(tap);
    let expected = [
        "outer::has # sign Passed 0.005",
        "outer::bad Failed 0.25",
        "braced::inner Passed",
        "fix #12 Skipped",
        "basic::4 Passed",
        "later Skipped",
    ];
    assert_eq!((shown(&report), report.load_errors), (expected.map(String::from).into(), 0));
}

#[test]
fn the_times_that_bats_adds_are_no_part_of_a_name() {
    assert_eq!(
        shown(&read("1..2\nok 1 a in 5ms\nok 2 b # skip\n")),
        ["a Passed 0.005", "b Skipped"]
    );
    assert_eq!(
        shown(&read("1..2\nok 1 ends in 5ms\nok 2 b\n")),
        ["ends in 5ms Passed", "b Passed"]
    );
}

fn go(events: &str) -> Report {
    let event = |event: &str| {
        let [action, test, elapsed] =
            event.split(' ').chain(["", ""]).take(3).collect::<Vec<_>>()[..]
        else {
            panic!()
        };
        let elapsed = if elapsed.is_empty() { "null" } else { elapsed };
        let output = if action == "output" { r"ok  \tp\t(cached)\n" } else { "" };
        format!(
            r#"{{"Action":"{action}","Package":"p","Test":"{test}","Elapsed":{elapsed},"Output":"{output}"}}"#
        )
    };
    read(&format!(
        "go: downloading x\n{}\n",
        events.split(", ").map(event).collect::<Vec<_>>().join("\n")
    ))
}

#[test]
fn a_go_test_counts_once_with_its_subtests_and_reruns() {
    let first = "run TestA, run TestA/x, fail TestA/x 5, run TestA/y, fail TestA/y 5, fail TestA 10, run TestB, fail";
    assert_eq!(shown(&go(first)), ["p::TestA Failed 10", "p::TestB Failed"]);
    let one_rerun = format!(
        "{first}, run TestA, run TestA/x, pass TestA/x 5, pass TestA 5, run TestB, pass TestB 1, pass"
    );
    assert_eq!(shown(&go(&one_rerun)), ["p::TestA Failed+ 5", "p::TestB Passed+ 1"]);
    let junit = r#"<testsuite><testcase classname="p" name="TestA/x" time="5"/><testcase classname="p" name="TestA" time="10"/></testsuite>"#;
    assert_eq!(shown(&read(junit)), ["p::TestA Passed 10"]);
}

#[test]
fn results_from_the_go_cache_are_not_new() {
    let report = go("run TestA, pass TestA 1, output, pass");
    assert_eq!((report.results.len(), report.replayed, report.written.cases()), (0, 1, 1));
}

#[test]
fn ctrf_has_milliseconds_retries_and_each_runners_ids() {
    let ctrf = |tool: &str, test: &str| {
        shown(&read(&format!(
            r#"{{"results": {{"tests": [{{"status": "passed", "duration": 1500, {test}}}], "tool": {{"name": "{tool}"}}}}}}"#
        )))
    };
    assert_eq!(
        ctrf("other", r#""name": "adds", "suite": ["Shop", "Cart"], "retries": 2"#),
        ["Shop > Cart::adds Passed++ 1.5"]
    );
    assert_eq!(
        ctrf("jest", r#""name": "cart adds", "suite": "cart.test.js > cart", "flaky": true"#),
        ["cart adds Passed+ 1.5"]
    );
    assert_eq!(
        ctrf("playwright", r#""name": "adds", "suite": "webkit > a.spec.ts > cart""#),
        ["a.spec.ts::cart › adds [webkit] Passed 1.5"]
    );
}

#[test]
fn a_report_that_is_cut_off_anywhere_is_refused() {
    let ctrf = r#"{"results": {"tool": {}, "tests": [{"name": "a", "status": "passed"}]}}"#;
    for (whole, length) in [TRX, ctrf]
        .into_iter()
        .flat_map(|whole| (0..whole.len()).map(move |length| (whole, length)))
    {
        assert!(
            results::read(Input::new("r", Cursor::new(&whole[..length])).unwrap()).is_err(),
            "{}",
            &whole[..length]
        );
    }
}
