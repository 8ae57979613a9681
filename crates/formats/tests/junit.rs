//! The dialects of JUnit XML, by the ids and results that they give.

use std::io::{Cursor, Write};

use failfirst_formats::Input;
use failfirst_formats::results::{self, Report};

fn read(bytes: impl Into<Vec<u8>>) -> Report {
    results::read(Input::new("report.xml", Cursor::new(bytes.into())).unwrap()).unwrap()
}

/// Each test as `id outcome`, with `+n` for retries.
fn tests(report: &Report) -> Vec<String> {
    let describe = |result: &failfirst_core::TestResult| {
        let retries =
            if result.retries > 0 { format!(" +{}", result.retries) } else { String::new() };
        format!("{} {:?}{retries}", report.catalog.id(result.test), result.outcome)
    };
    report.results.iter().map(describe).collect()
}

fn in_suite(cases: &str) -> Vec<String> {
    tests(&read(format!("<testsuite name='s'>{cases}</testsuite>")))
}

const PASS: &str = "<testcase classname='A' name='t'/>";
const FAIL: &str = "<testcase classname='A' name='t'><failure/></testcase>";

#[test]
fn a_repeat_after_a_failure_is_a_retry_and_any_other_is_another_test() {
    assert_eq!(in_suite(&[FAIL, FAIL, PASS].concat()), ["A::t Passed +2"]);
    assert_eq!(in_suite(&[PASS, FAIL].concat()), ["A::t Passed", "A::t #2 Failed"]);
    assert_eq!(
        in_suite(&[FAIL, PASS, PASS].concat()),
        ["A::t Failed", "A::t #2 Passed", "A::t #3 Passed"]
    );
    assert_eq!(in_suite(&[PASS, PASS, "<testcase classname='A' name='t #2'/>"].concat()).len(), 3);
}

#[test]
fn a_javascript_runner_never_repeats_a_test_so_no_failure_is_lost() {
    let report = read(format!(
        "<testsuites name='jest tests'><testsuite name='a.test.js'>{FAIL}{PASS}</testsuite></testsuites>"
    ));
    assert_eq!(tests(&report), ["A::t Failed", "A::t #2 Passed"]);
    assert_eq!(report.catalog.name(report.results[0].test).home(), "a.test.js");
}

#[test]
fn one_name_in_two_suites_or_browsers_is_two_tests() {
    let report = read(format!(
        "<testsuites><testsuite name='x'>{FAIL}</testsuite><testsuite name='y'>{PASS}</testsuite></testsuites>"
    ));
    assert_eq!(tests(&report), ["A::t [x] Failed", "A::t [y] Passed"]);
    let report = read(format!(
        "<testsuites id='' name=''><testsuite name='A' hostname='webkit'>{PASS}</testsuite></testsuites>"
    ));
    assert_eq!(tests(&report), ["A::t [webkit] Passed"]);
}

#[test]
fn nested_retries_are_attempts_of_one_test() {
    assert_eq!(
        in_suite("<testcase name='t'><flakyFailure><failure/></flakyFailure></testcase>"),
        ["s::t Passed +1"]
    );
    assert_eq!(
        in_suite("<testcase name='t'><error/><rerunError/><rerunError/></testcase>"),
        ["s::t Failed +2"]
    );
}

#[test]
fn a_failure_outranks_a_skip_and_a_status_can_stand_alone() {
    let cases = "<testcase name='a'><failure/><skipped/></testcase><testcase name='b' status='notrun'/><testcase name='c' status='fail'/>";
    assert_eq!(in_suite(cases), ["s::a Failed", "s::b Skipped", "s::c Failed"]);
}

#[test]
fn what_fails_outside_any_test_is_counted_but_is_no_test() {
    let report = read(
        "<testsuite name='pytest'><testcase classname='' name='tests.test_a'><error/></testcase><error/></testsuite>",
    );
    assert_eq!((report.results.len(), report.load_errors), (0, 2));
}

#[test]
fn pytests_ids_are_rebuilt_even_for_an_inherited_test() {
    let case = "<testcase classname='Tests.test_a.TestK' name='test_b[x.y]' file='Tests/base.py'/>";
    assert_eq!(
        tests(&read(format!("<testsuite name='pytest'>{case}</testsuite>"))),
        ["Tests/test_a.py::TestK::test_b[x.y] Passed"]
    );
}

#[test]
fn a_missing_or_senseless_time_is_unknown() {
    let cases = ["1,024.12", "", "-1", "NaN", "2,000"]
        .map(|time| format!("<testcase name='t{time}' time='{time}'/>"));
    let report = read(format!("<testsuite>{}</testsuite>", cases.concat()));
    let seconds: Vec<_> = report.results.iter().map(failfirst_core::TestResult::seconds).collect();
    assert_eq!(seconds, [Some(1024.12), None, None, None, Some(2000.0)]);
}

#[test]
fn every_encoding_and_gzip_give_the_same_tests() {
    let xml = |encoding: &str| {
        format!(
            "<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='é&#10;&amp;'>R&D \x1b[0m</testcase></testsuite>"
        )
    };
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(xml("UTF-8").as_bytes()).unwrap();
    for bytes in [
        format!("\u{feff}\n{}", xml("UTF-8")).into_bytes(),
        xml("UTF-16").into_bytes(),
        format!("\u{feff}{}", xml("UTF-16")).encode_utf16().flat_map(u16::to_be_bytes).collect(),
        xml("ISO-8859-1").chars().map(|letter| letter as u8).collect(),
        gzip.finish().unwrap(),
    ] {
        assert_eq!(tests(&read(bytes)), ["é\\n& Passed"]);
    }
}

#[test]
fn a_report_cut_off_anywhere_is_an_error() {
    let whole = format!(
        "<?xml version='1.0'?>\n<testsuites><testsuite>{FAIL}<system-out><![CDATA[<a>]]></system-out></testsuite></testsuites>"
    );
    for length in 0..whole.len() {
        let input = Input::new("report.xml", Cursor::new(whole[..length].to_owned())).unwrap();
        assert!(results::read(input).is_err(), "{}", &whole[..length]);
    }
}
