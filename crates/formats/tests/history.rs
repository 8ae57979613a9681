//! Histories as people and spreadsheets save them.

use std::io::Cursor;

use failfirst_formats::{FormatError, Input, read_history};

/// Each result as `run test outcome seconds`.
fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<String>, FormatError> {
    let history = read_history(Input::new("h.csv", Cursor::new(bytes.into()))?)?;
    let rows = history.runs.iter().flat_map(|run| {
        run.results.iter().map(move |result| (run.info.name.as_deref().unwrap(), result))
    });
    Ok(rows
        .map(|(run, result)| {
            format!(
                "{run} {} {:?} {:?}",
                history.catalog.id(result.test),
                result.outcome,
                result.seconds()
            )
        })
        .collect())
}

const CLEAN: &str =
    "run,test,outcome,duration\n2,prüfe größe,pass,1.5\n2,b,fail,\n10,b,skip,1200.25\n";

#[test]
fn every_usual_form_gives_the_same_history() {
    let expected =
        ["2 prüfe größe Passed Some(1.5)", "2 b Failed None", "10 b Skipped Some(1200.25)"];
    for bytes in [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        CLEAN.chars().map(|letter| letter as u8).collect(),
        "Nightly results\n\nDuration; Outcome ;Test;Run;Note\n1.200,25;SKIPPED;b;10\n;;;\n1,5;Passed; prüfe größe;2;x\nN/A;error;b;2\n".into(),
        "run,test,outcome,duration\n2,prüfe größe,ok,1500 ms\n2,b,fail\nrun,test,outcome,duration\n10,b,skip,\"1,200.25\"".into(),
    ] {
        assert_eq!(read(bytes).unwrap(), expected);
    }
}

#[test]
fn what_cannot_be_told_is_an_error_with_its_line() {
    for (row, problem) in [
        ("1,b,pass,\"1,234\"", "decimals or thousands"),
        ("1,b,pass,1,5", "the row has 5 cells"),
        ("1,b,pass,soon", "`soon` is not a duration"),
        ("1,b", "the row has no outcome"),
    ] {
        let error = read(format!("run,test,outcome,duration\n1,a,pass,2\n{row}\n")).unwrap_err();
        assert!(
            error.line == Some(3) && error.problem.contains(problem) && error.help.is_some(),
            "{error}"
        );
    }
}

#[test]
fn details_that_are_cut_short_are_refused_and_other_peoples_are_passed_over() {
    let history = |cell: &str| {
        read(format!("run\ttest\toutcome\tretries\tRun Details\n1\ta\tpass\t0.0\t{cell}\n"))
    };
    assert!(history(r#"{"changed":["a.p"#).unwrap_err().to_string().contains("line 2"));
    for cell in [r#"{"os":"linux"}"#, "nightly"] {
        assert_eq!(history(cell).unwrap(), ["1 a Passed None"]);
    }
}
