//! Files that are built to exhaust the machine are refused.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{Project, Ran};

/// With 400 MB of address space, where the system can limit that.
fn capped(project: &Project, file: &str) -> Ran {
    if !cfg!(target_os = "linux") {
        return project.cli(&format!("inspect {file}"));
    }
    let mut command = project.program("sh", "-c");
    command
        .arg(format!("ulimit -v 400000; exec \"$0\" inspect {file}"))
        .arg(env!("CARGO_BIN_EXE_failfirst"));
    Ran::of(command.spawn().unwrap())
}

/// Gzip of `start` and then 4 GB of `filler`.
fn bomb(start: &str, filler: &str) -> Vec<u8> {
    let packed = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    [packed(start), packed(&filler.repeat((1 << 20) / filler.len())).repeat(4096)].concat()
}

#[test]
fn gzip_bombs_are_refused_in_every_kind_of_file() {
    let project = Project::new();
    for (start, filler) in [
        ("<testsuite>", " "),
        ("<testsuite><testcase name='", "a"),
        ("TN:", "a"),
        ("{\"results\": {\"tests\": [{\"name\": \"", "a"),
        ("run,test,outcome\n", "\n"),
        ("name,time\n", "a"),
        ("test\t", "1"),
        ("SQLite format 3\0", "\0"),
        ("PK\u{3}\u{4}", "\0"),
    ] {
        capped(project.write("bomb.gz", bomb(start, filler)), "bomb.gz")
            .exits(2)
            .says("--no-limits");
    }
}

#[test]
fn a_workbook_that_unpacks_too_far_is_refused() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("content.xml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&vec![b' '; 60 << 20]).unwrap();
    capped(Project::new().write("plan.ods", archive.finish().unwrap().into_inner()), "plan.ods")
        .exits(2)
        .says("unpacks to over 200 times");
}

#[test]
fn deep_nesting_is_refused_unless_the_limits_are_lifted() {
    let project = Project::new();
    let nested = |depth: usize| {
        format!(
            "{}<testcase name='a'/>{}",
            "<testsuite>".repeat(depth),
            "</testsuite>".repeat(depth)
        )
    };
    capped(project.write("deep.xml", nested(1_000_000)), "deep.xml")
        .exits(2)
        .says("nested over 500")
        .says("--no-limits");
    assert_eq!(
        project.write("deep.xml", nested(600)).json("inspect --no-limits deep.xml")["cases"],
        1
    );
    capped(
        project.write(
            "deep.json",
            format!("{{\"thresholds\": 1, \"files\": {}", "[".repeat(1_000_000)),
        ),
        "deep.json",
    )
    .exits(2);
    capped(
        project.write("deep.json", format!("{{\"config\": {}", "[".repeat(1_000_000))),
        "deep.json",
    )
    .exits(2);
}

#[test]
fn no_entity_is_expanded_and_no_dtd_is_loaded() {
    let project = Project::new();
    project.write("outside.dtd", "<!ENTITY name 'loaded'>");
    let body = "<testsuite><testcase name='&name;'/></testsuite>";
    for declared in
        ["<!ENTITY a 'ha'><!ENTITY name '&a;&a;&a;'>", "<!ENTITY name SYSTEM 'outside.dtd'>"]
    {
        capped(project.write("r.xml", format!("<!DOCTYPE testsuite [{declared}]>{body}")), "r.xml")
            .exits(2)
            .says("declares entities");
    }
    project.write("r.xml", format!("<!DOCTYPE testsuite SYSTEM 'outside.dtd'>{body}"));
    assert_eq!(project.cli("rank --tests r.xml").lines(), ["&name;"]);
}

#[test]
fn captured_output_is_never_held() {
    let (project, output) = (Project::new(), "x]".repeat(35 << 20));
    project.write("r.xml", format!("<testsuite><testcase name='a'><system-out>{output}<![CDATA[<{output}]]></system-out><failure/></testcase></testsuite>"));
    assert!(capped(&project, "r.xml").exits(0).out.contains("1 failed"));
}
