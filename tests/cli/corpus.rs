//! Public reports and histories, from the folder that `FAILFIRST_CORPUS` names.

use std::path::PathBuf;

use crate::support::Project;

pub(crate) fn corpus(folder: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FAILFIRST_CORPUS").expect("FAILFIRST_CORPUS names the corpus"))
        .join(folder)
}

#[test]
#[ignore = "needs the corpus"]
fn every_report_gives_its_expected_row() {
    let project = Project::new();
    for (kind, files) in [("results", 72), ("coverage", 28), ("mutation", 11)] {
        let folder = corpus("formats").join(kind);
        let expected = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
        let rows: Vec<Vec<&str>> = expected.lines().map(|row| row.split('\t').collect()).collect();
        assert!(rows.len() > files, "only {} {kind} rows", rows.len());
        for row in &rows[1..] {
            let file = folder.join(row[0]).display().to_string();
            if row.contains(&"malformed") {
                project.cli(&format!("inspect {file}")).exits(2).says(row[0]);
                continue;
            }
            let read = project.json(&format!("inspect {file}"));
            assert_eq!(read["kind"], kind, "{file}");
            for (&field, expected) in rows[0].iter().zip(row).skip(1) {
                let value = match field {
                    "check" => continue,
                    "seconds" => format!("{:.3}", read[field].as_f64().unwrap()),
                    _ => read[field].to_string().replace('"', ""),
                };
                assert_eq!(value, expected.trim_end_matches("-full-matrix"), "{field} of {file}");
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn reports_of_one_suite_from_different_tools_name_the_same_tests() {
    let formats = corpus("formats").display().to_string();
    for (first, others) in [
        (
            "results/pytest-demo-xunit2.xml",
            "coverage/coveragepy-demo-arcs.sqlite coverage/coveragepy-demo-contexts.json coverage/coveragepy-demo-test-function.sqlite",
        ),
        ("results/mocha-demo.xml", "results/mocha-demo.tap mutation/stryker-js-demo-full.json"),
        ("results/gotestsum-demo.xml", "results/gotest-demo.jsonl"),
    ] {
        let tests = |files: &[&str]| {
            let project = Project::new();
            files
                .iter()
                .for_each(|file| _ = project.cli(&format!("record {formats}/{file}")).exits(0));
            let ranked = project.cli("rank --by original");
            ranked.lines().into_iter().map(String::from).collect::<std::collections::BTreeSet<_>>()
        };
        for other in others.split(' ') {
            assert_eq!(tests(&[first, other]), tests(&[first]), "{other} after {first}");
            assert_eq!(tests(&[other, first]), tests(&[first]), "{other} before {first}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn fuzzy_priorities_match_the_reference_grid() {
    let (project, grid) =
        (Project::new(), std::fs::read_to_string(corpus("sheets/fuzzy-grid.csv")).unwrap());
    let rows: Vec<String> = grid.lines().skip(1).map(|row| format!("\"{row}\",{row}")).collect();
    project.write("grid.csv", format!("name,seconds,failure rate,expected\n{}", rows.join("\n")));
    let ranked = project.json("rank --by fuzzy --tests grid.csv");
    assert_eq!(ranked["executions"], 90);
    for test in ranked["tests"].as_array().unwrap() {
        let expected: f64 =
            test["id"].as_str().unwrap().rsplit(',').next().unwrap().parse().unwrap();
        assert!((test["score"].as_f64().unwrap() - expected).abs() < 0.006, "{test}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_papers_sheet_takes_its_stated_executions_and_time() {
    let (project, shop) =
        (Project::new(), std::fs::read_to_string(corpus("sheets/shop.csv")).unwrap());
    project
        .write("shop.csv", &shop)
        .write("used.csv", shop.replace("50,6,17", "50,6,17!").replace("90,37,17", "90,37,17!"));
    for by in ["fuzzy", "auto", "slowest", "random", "original"] {
        for (file, executions, seconds) in [("shop.csv", 20, 495.0), ("used.csv", 21, 575.0)] {
            let plan = project.json(&format!("rank --by {by} --tests {file}"));
            assert_eq!(
                (plan["executions"].as_u64(), plan["seconds"].as_f64()),
                (Some(executions), Some(seconds)),
                "{by}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn both_families_of_pytest_report_give_the_ids_that_pytest_accepts() {
    let folder = corpus("formats/results");
    for family in ["xunit1", "xunit2"] {
        let project = Project::new();
        project.cli(&format!("record {}/pytest-demo-{family}.xml", folder.display())).exits(0);
        assert_eq!(
            project.cli("rank --by original").out,
            std::fs::read_to_string(folder.join("pytest-demo-nodeids.txt")).unwrap()
        );
        assert_eq!(
            [
                &project.json("explain test_flaky")["flaky_runs"],
                &project.json("explain test_always_fails")["failures"]
            ],
            [1, 1]
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn auto_beats_the_other_techniques_on_histories_that_it_was_not_fitted_on() {
    for (name, floor) in [("angel", 0.90), ("okhttp", 0.79)] {
        let replayed =
            Project::new().json(&format!("replay {}/{name}.csv.gz", corpus("history").display()));
        let means: Vec<f64> = replayed["techniques"]
            .as_array()
            .unwrap()
            .iter()
            .map(|technique| technique["mean"].as_f64().unwrap())
            .collect();
        assert!(
            means[0] > floor && means[1..].iter().all(|&other| other < means[0]),
            "{name}: {means:?}"
        );
    }
}

/// The coverage subjects, each with its line or else branch coverage.
fn subjects() -> Vec<(String, String)> {
    let folders = std::fs::read_dir(corpus("coverage")).unwrap().map(|entry| entry.unwrap().path());
    let subject = |folder: PathBuf| {
        let coverage = ["line", "branch"]
            .map(|kind| folder.join(format!("{kind}.txt.gz")))
            .into_iter()
            .find(|file| file.exists())?;
        Some((folder.display().to_string(), coverage.display().to_string()))
    };
    folders.filter_map(subject).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn on_real_coverage_auto_keeps_its_apfd_and_minimize_proves_the_optimum() {
    let (project, subjects) = (Project::new(), subjects());
    let (mut apfd, mut kept) = (0.0, 0.0);
    for (folder, coverage) in &subjects {
        let text =
            Some(format!("{folder}/text.txt.gz")).filter(|text| PathBuf::from(text).exists());
        let text = text.map_or_default(|text| format!("--text {text}"));
        project.write(
            "order.txt",
            project.cli(&format!("rank --coverage {coverage} {text}")).exits(0).out,
        );
        apfd += project.json(&format!("score order.txt --faults {folder}/faults.txt.gz"))["apfd"]
            .as_f64()
            .unwrap();
        let cover = project.json(&format!("minimize --coverage {coverage}"));
        assert_eq!(cover["optimal"], true, "{folder}");
        kept += cover["cost"].as_f64().unwrap();
    }
    assert!(apfd / subjects.len() as f64 >= 0.875, "{apfd}");
    assert_eq!((subjects.len(), kept), (39, 5472.0), "the sum of the optima that HiGHS proves");
}
