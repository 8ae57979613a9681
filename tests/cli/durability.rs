//! A recording is all or nothing, and a store that cannot be used is left as it is.

use std::fs;
use std::time::{Duration, Instant};

use failfirst_core::{History, Timeline};
use failfirst_store::{Place, Store};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[cfg(unix)]
use crate::support::Ran;
use crate::support::{Project, report};

const TESTS: usize = 3000;

/// Writes a report of all the usual tests, and a failing one that names it.
fn write_report(project: &Project, number: usize) -> String {
    let names: Vec<String> = (1..TESTS)
        .map(|test| format!("Class{}.test{test}", test / 20))
        .chain([format!("Only.in{number}!")])
        .collect();
    let time = format!("2025-01-06T09:{:02}:{:02}Z", number / 60, number % 60);
    let file = format!("../report-{number}.xml");
    project.write(&file, report(&time, &names.iter().map(String::as_str).collect::<Vec<_>>()));
    format!("record {file}")
}

/// The numbers of the stored reports, having checked that each is whole and is in the summaries.
fn stored_reports(project: &Project) -> Vec<usize> {
    let store =
        Store::open(&Place::local(project.database()), Duration::from_secs(5)).unwrap().unwrap();
    let Timeline { catalog, runs } = store.timeline().unwrap();
    let mut history = History::default();
    for run in &runs {
        assert_eq!(run.results.len(), TESTS);
        history.fold(&catalog, run);
    }
    assert!(store.known().unwrap().history == history, "the summaries differ from the runs");
    assert_eq!(catalog.len(), TESTS - 1 + runs.len());
    let check: String = rusqlite::Connection::open(project.database())
        .unwrap()
        .query_row("PRAGMA integrity_check", [], |row| row.get(0))
        .unwrap();
    assert_eq!(check, "ok");
    runs.iter()
        .map(|run| {
            catalog.id(run.results[TESTS - 1].test).trim_start_matches("Only::in").parse().unwrap()
        })
        .collect()
}

#[test]
fn a_hundred_kills_lose_nothing_acknowledged_and_leave_no_partial_run() {
    let project = Project::new();
    let mut random = ChaCha8Rng::seed_from_u64(6);
    let (mut acknowledged, mut kills, mut lifetime) = (Vec::new(), 0, Duration::ZERO);
    for number in 0.. {
        let start = (write_report(&project, number), Instant::now());
        let mut child = project.command(&start.0).spawn().unwrap();
        // Every tenth is left alone, which also tells how long one takes.
        if number % 10 != 0 {
            std::thread::sleep(lifetime.mul_f64(random.random_range(0.0..1.1)));
            child.kill().unwrap();
        }
        if child.wait().unwrap().success() {
            acknowledged.push(number);
            lifetime = if number % 10 == 0 { start.1.elapsed() } else { lifetime };
        } else {
            assert_ne!(number % 10, 0, "a recording failed by itself");
            kills += 1;
        }
        if kills == 100 {
            break;
        }
    }
    let stored = stored_reports(&project);
    assert!(
        acknowledged.iter().all(|number| stored.contains(number)),
        "{acknowledged:?} but {stored:?}"
    );
}

#[test]
fn eight_writers_at_once_lose_nothing() {
    let project = Project::new();
    let commands: Vec<String> = (0..24).map(|number| write_report(&project, number)).collect();
    std::thread::scope(|scope| {
        for share in commands.chunks(3) {
            // All eight also offer the same first report.
            scope.spawn(|| {
                share
                    .iter()
                    .chain(&commands[..1])
                    .for_each(|command| _ = project.cli(command).exits(0));
            });
        }
    });
    assert_eq!(stored_reports(&project), (0..24).collect::<Vec<_>>());
}

#[test]
#[cfg(unix)]
fn a_full_disk_stores_nothing_and_keeps_the_rest() {
    let project = Project::new();
    project.cli(&write_report(&project, 0)).exits(0);
    let names: Vec<String> = (0..20_000).map(|test| format!("Other.test{test}")).collect();
    project.write("../big.xml", report("", &names.iter().map(String::as_str).collect::<Vec<_>>()));
    project.cli("record ../big.xml --store ../big").exits(0);
    // A limit on the size of files makes writes fail as a full disk does.
    let limited = |arguments: &str| {
        let blocks = fs::metadata(project.database()).unwrap().len() / 512 + 64;
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {arguments}");
        let mut shell = project.program("sh", "-c");
        Ran::of(shell.arg(script).arg(env!("CARGO_BIN_EXE_failfirst")).spawn().unwrap())
    };
    for command in ["record ../big.xml", "store merge ../big"] {
        limited(command).exits(3).says("cannot be read or written").says("free space");
    }
    limited("run --results out.xml -- ln ../big.xml out.xml").exits(0).says("were not recorded");
    assert_eq!(stored_reports(&project), [0]);
    #[cfg(target_os = "linux")]
    project.cli("store export /dev/full").exits(3).says("No space left");
}

#[test]
#[cfg(unix)]
fn a_read_only_folder_is_read_and_changes_no_exit_code_of_run() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    let project = Project::new();
    project.suspect("a", &["b"]);
    project.write("../r.xml", report("", &["A.one"]));
    project.write("../test.sh", "cp ../r.xml ../out/r.xml; exit $1");
    fs::create_dir(project.outside("out")).unwrap();
    // Another user may not reach the build folder.
    assert!(
        project
            .program("cp", "")
            .args([env!("CARGO_BIN_EXE_failfirst"), ".."])
            .status()
            .unwrap()
            .success()
    );
    ["chmod -R a+rwX ..", "chmod -R a-w ."].iter().for_each(|line| _ = project.bare(line).exits(0));
    let stored = fs::read(project.database()).unwrap();
    let as_a_user = |arguments: &str| {
        let mut command =
            project.program(project.outside("failfirst").to_str().unwrap(), arguments);
        // Root may write anywhere.
        if fs::metadata(project.root()).unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        Ran::of(command.spawn().unwrap())
    };
    assert_eq!(as_a_user("rank").exits(0).lines(), ["a", "b"]);
    as_a_user("store check").exits(0);
    for store in [".failfirst", "new"] {
        as_a_user(&format!("record ../r.xml --store {store}")).exits(3).says("permissions");
        for code in [0, 1] {
            let run = format!("run --store {store} --results ../out/r.xml -- sh ../test.sh {code}");
            as_a_user(&run).exits(code).says("the results were not recorded").says("permissions");
        }
    }
    assert_eq!(fs::read(project.database()).unwrap(), stored);
    project.bare("chmod -R u+w .").exits(0);
}

type Spoil = fn(&Project);

/// Ways to spoil a store, each with what the message then says.
pub(crate) const SPOILERS: [(Spoil, &str); 5] = [
    (
        |project| {
            fs::write(project.database(), "not a database, but long enough to have a header")
                .unwrap();
        },
        "is damaged",
    ),
    (
        |project| {
            fs::write(project.database(), &fs::read(project.database()).unwrap()[..5000]).unwrap();
        },
        "is damaged",
    ),
    (|project| sql(project, "UPDATE tests SET data = x'00' || data"), "is damaged"),
    (|project| sql(project, "PRAGMA user_version = 99"), "upgrade failfirst"),
    (|project| sql(project, "PRAGMA application_id = 1"), "another program"),
];

fn sql(project: &Project, sql: &str) {
    rusqlite::Connection::open(project.database()).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_damaged_or_newer_store_is_reported_and_never_overwritten() {
    for (spoil, message) in SPOILERS {
        let project = Project::new();
        project.suspect("a", &["b"]);
        spoil(&project);
        let spoilt = fs::read(project.database()).unwrap();
        project.write("a.xml", report("", &["A.one"]));
        for command in
            ["record a.xml", "rank", "replay", "store check", "store prune", "store export -"]
        {
            project.cli(command).exits(3).says("history.sqlite").says(message);
        }
        assert_eq!(fs::read(project.database()).unwrap(), spoilt);
    }
}

#[test]
fn summaries_of_another_version_are_rebuilt_from_the_runs() {
    let project = Project::new();
    project.suspect("a", &["b"]);
    let before = project.json("rank");
    sql(&project, "UPDATE folds SET version = 0, data = x''; UPDATE summaries SET data = x''");
    assert_eq!(project.json("rank"), before);
}
