//! What `run` promises whatever the runner: its own trouble never changes the build's colour.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::durability::SPOILERS;
use crate::support::Project;

/// A project with a program of this name that runs `script`.
fn with_program(name: &str, script: &str) -> Project {
    let project = Project::new();
    // Written by a child, so that no other test's fork can hold it open for writing.
    let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\"";
    assert!(project.program("sh", "-c").args([write, name, script]).status().unwrap().success());
    fs::set_permissions(project.root().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    project
}

#[test]
fn an_unknown_command_runs_as_given_with_its_own_exit_code() {
    let project = with_program("check", "echo \"$@\"; exit 7");
    let ran = project
        .cli("run --summary s.json -- ./check -x --quiet")
        .exits(7)
        .says("running the command as given");
    assert_eq!(ran.out, "-x --quiet\n");
    assert!(project.read("s.json").contains("\"first_failure_seconds\": null"));
    project.cli("run -- ./missing").exits(127).says("`./missing` cannot be started");
}

#[test]
fn with_an_unusable_store_it_says_so_once_and_runs_the_command_untouched() {
    for (spoil, message) in SPOILERS {
        let project = with_program("pytest", "echo \"[$PYTEST_PLUGINS]\"; exit $1");
        project.suspect("a", &["b"]);
        spoil(&project);
        let spoilt = fs::read(project.database()).unwrap();
        for code in [0, 1] {
            let ran = project.cli(&format!("run -- ./pytest {code}")).exits(code).says(message);
            assert_eq!((ran.out.as_str(), ran.err.matches("failfirst:").count()), ("[]\n", 1));
        }
        assert_eq!(fs::read(project.database()).unwrap(), spoilt);
    }
}

#[test]
fn a_locked_store_does_not_hold_up_the_build() {
    let project = with_program("pytest", "exit 0");
    project.suspect("a", &["b"]);
    let holder = rusqlite::Connection::open(project.database()).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    project.cli("run -- ./pytest").exits(0).says("is locked");
}

#[test]
fn in_ci_an_empty_store_is_pointed_out() {
    let project = with_program("pytest", "exit 0");
    project.cli("run -- ./pytest").says("did not load").never_says("the store is empty");
    project.cli_with(&[("CI", "true")], "run -- ./pytest").exits(0).says("the store is empty");
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_ends_descendants_that_ignore_it_or_left_the_group() {
    let script = "(setsid sh -c 'trap \"\" INT TERM; echo \"pid $$\" >> $LOG; exec sleep 600' &); exec sleep 600";
    let project = with_program("check", script);
    project.interrupt("run -- ./check", "pid ").exits(130);
    let status = format!("/proc/{}/stat", project.log()[0].trim_start_matches("pid "));
    crate::support::wait_until(|| {
        fs::read_to_string(&status).map_or(true, |status| status.contains(") Z "))
    });
}
