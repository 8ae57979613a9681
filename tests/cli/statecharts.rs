//! What a statechart means, and the tests that it gives.

use serde_json::{Value, json};

use crate::models::{ids, list};
use crate::support::Project;

pub(crate) fn with_examples() -> Project {
    let project = Project::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/models"))
        .unwrap()
        .map(Result::unwrap)
    {
        project.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    project
}

/// Lines of PlantUML, with ` | ` between.
pub(crate) fn with_chart(lines: &str) -> Project {
    let project = Project::new();
    project.write("m", format!("@startuml\n{}\n@enduml\n", lines.replace(" | ", "\n")));
    project
}

pub(crate) fn simulated(
    project: &Project,
    files: &str,
    events: impl IntoIterator<Item = impl AsRef<str>>,
) -> Value {
    let mut command = project.command(&format!("--json model simulate {files}"));
    let output = command
        .args(events.into_iter().map(|event| format!("--events={}", event.as_ref())))
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// The simulator gives each test the states and the outputs that it expects.
#[track_caller]
pub(crate) fn replay(project: &Project, files: &str, tests: &[Value]) {
    for test in tests {
        let steps = list(&test["steps"]);
        let seen =
            simulated(project, files, steps.iter().map(|step| step["label"].as_str().unwrap()));
        assert_eq!(list(&seen["steps"]).len(), steps.len() + 1, "{files}");
        for (step, seen) in steps.iter().zip(&list(&seen["steps"])[1..]) {
            if step["active"].is_null() {
                assert!(list(&seen["active"]).contains(&step["to"]), "{files}: {step} {seen}");
            } else {
                assert_eq!(
                    [&step["active"], &step["outputs"], &json!(true)],
                    [&seen["active"], &seen["outputs"], &seen["at_rest"]],
                    "{files}"
                );
            }
        }
    }
}

/// Each step as its outputs and then its states.
#[track_caller]
pub(crate) fn goes(project: &Project, events: &str, expected: &str) {
    let words = |step: &Value| {
        list(&step["outputs"])
            .iter()
            .chain(list(&step["active"]))
            .map(|word| word.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        list(&simulated(project, "m", [events])["steps"])
            .iter()
            .map(words)
            .collect::<Vec<_>>()
            .join(" | "),
        expected
    );
}

#[test]
fn states_are_left_from_within_and_entered_from_without_and_the_innermost_has_priority() {
    let project = with_chart(
        "[*] --> A | state A { | [*] --> B | B --> C : go / t() | } | A --> D : go / u() | D --> A[H] : back \
         | A : entry / a() | A : exit / xa() | B : exit / xb() | C : entry / c() | C : poke / p()",
    );
    goes(&project, "go,poke,go,back", "a() B | xb() t() c() C | p() C | xa() u() D | a() c() C");
}

#[test]
fn regions_take_an_event_together_and_raised_ones_come_before_the_next() {
    let project = with_chart(
        "[*] --> P | state P { | [*] --> A | A --> B : go / raise next | B --> [*] : stop | -- | [*] --> C | C --> D : go \
         | D --> E : next [in(B)] / e() | E --> [*] : stop | } | P --> Done",
    );
    goes(&project, "go,stop", "A C | e() B E | Done");
    assert_eq!(project.json("inspect m")["events"], json!(["go", "stop"]));
}

#[test]
fn two_states_may_each_start_in_one_of_the_same_name() {
    goes(
        &with_chart(
            "State A { | [*] --> Idle | } | state B { | [*] --> Idle | } | [*] --> A | A --> B : go",
        ),
        "go",
        "A.Idle | B.Idle",
    );
}

#[test]
fn a_choice_sees_the_actions_before_it_and_a_junction_does_not() {
    for (kind, expected) in [("choice", "A | x = 1 One"), ("junction", "A | x = 1 Zero")] {
        let project = with_chart(&format!(
            "state c <<{kind}>> | [*] --> A | A --> c : go / x = 1 | c --> Zero | c --> One : [x == 1]"
        ));
        goes(&project, "go", expected);
    }
    goes(
        &with_chart("state j <<junction>> | [*] --> A | A --> j : go / t() | j --> B : [ok]"),
        "go,go {ok = true}",
        "A | A | t() B",
    );
}

#[test]
fn branches_drawn_side_by_side_run_in_parallel_until_they_join() {
    let project = with_chart(
        "state f <<fork>> | state j <<join>> | [*] --> S | S --> f : go | f --> A | f --> B | A --> A2 : a | A2 --> j | B --> j : b | j --> T",
    );
    goes(&project, "go,b,a", "S | A B | A (at j) | T");
}

#[test]
fn time_events_come_in_order_and_entering_a_state_starts_its_clock_again() {
    let project = with_chart(
        "[*] --> On | state On { | [*] --> A | A --> A : after 400 ms / tick() | } | On --> Off : after(1.2s) | On --> On : again",
    );
    goes(
        &project,
        "wait 1s,again,wait 1199ms,wait 1 ms",
        "A | tick() tick() A | A | tick() tick() A | tick() Off",
    );
}

#[test]
fn expressions_follow_c_and_wrap_round() {
    let project = with_chart(
        "'@ enum Gear {Park, Drive = 5}; const K = 2 * 3 | [*] --> A \
         | A : go / a = -7 / 2; b = -7 % 2; c = 1 + K * 2 << 1; d = 2147483647 + 1; e = a < b ? max(a, 9) : 0; g = Gear::Drive; h = 5 / 0; i = !(a or b)",
    );
    goes(
        &project,
        "go",
        "A | a = -3 b = -1 c = 26 d = -2147483648 e = 9 g = Drive h = 0 i = false A",
    );
}

#[test]
fn a_hard_guard_is_solved_with_numbers_that_do_not_wrap() {
    let project = with_chart(
        "[*] --> A | A --> B : go [a * 3 + b == 740213 && a > b && b > 1000] | B --> C : keep / k = c | C --> D : go [k * k == 1522756]",
    );
    let suite = project.json("model tests m");
    let [first, second] = [0, 1].map(|step| &suite["tests"][0]["steps"][step]["values"]);
    let [a, b, c] = [&first["a"], &first["b"], &second["c"]].map(|value| value.as_i64().unwrap());
    assert_eq!((&suite["covered"], a * 3 + b, c), (&json!(4), 740_213, 1234));
    replay(&project, "m", list(&suite["tests"]));
}

#[test]
fn what_cannot_be_reached_is_proved_so_and_what_is_far_is_reached() {
    let project = with_chart(
        "'@ int n = 0, laps = 0 | [*] --> A | A --> A : up [n < 300] / n++ | A : lap / laps++ | A --> B : top [n == 300] | A --> C : over [n > 300 && laps > 0] \
         | B --> A : x [v > 1] | B --> B : x [v < 5] | B --> D : y [v > 1] | B --> B : y [v <= 1]",
    );
    let (suite, facts) = (project.json("model tests m"), project.json("inspect m"));
    assert_eq!(
        suite["unmet"],
        json!([{ "requirement": "A --over [n > 300 && laps > 0]--> C", "reason": "cannot be reached" }])
    );
    assert_eq!(
        [&facts["unreachable"], &facts["conflicting"]],
        [&json!(["C"]), &json!(["B --x [v > 1]--> A and B --x [v < 5]--> B"])]
    );
    project.cli("model tests m --max-steps 20").exits(0).says("too far for --max-steps: A --top");
}

#[test]
fn a_machine_that_never_rests_is_said_to_and_no_test_goes_there() {
    let project = with_chart(
        "'@ int n = 0 | [*] --> A | A --> B : go | A --> A : stay | B --> B : [n == 0] / beep()",
    );
    assert!(project.cli("model simulate m --events go").out.contains("never comes to rest"));
    assert_eq!(project.json("model tests m")["covered"], 2);
}

#[test]
fn what_is_not_understood_is_an_input_or_an_output_and_is_named_with_its_line() {
    let project = with_chart("[*] --> A | A --> B : go [t > 0.5 && n == 2] / log[3] = 1; m = 4");
    project
        .cli("model tests m")
        .says("m, line 3: `t > 0.5` is not interpreted, and is taken as an input")
        .says("`log[3] = 1` is not interpreted");
    goes(&project, "go {t > 0.5 = true, n = 2}", "A | log[3] = 1 m = 4 B");
    project.cli("model simulate m --events=go{nn=1}").exits(2).says("no input `nn`");
    project.cli("model simulate m --events=og").exits(0).says("no event `og`");
}

#[test]
fn the_examples_give_tests_for_each_criterion_that_replay() {
    let project = with_examples();
    for file in ["power-window.puml", "order.puml", "lamp.mmd", "triangle.puml"] {
        for criterion in
            ["states", "edges", "edge-pairs", "prime-paths", "paths --loops 1 --max-steps 8"]
        {
            let suite = project.json(&format!("model tests {file} --cover {criterion}"));
            assert!(
                suite["covered"].as_u64() > Some(0)
                    && (criterion.contains('p') || suite["covered"] == suite["requirements"]),
                "{file} {criterion}"
            );
            replay(&project, file, &list(&suite["tests"])[..list(&suite["tests"]).len().min(5)]);
        }
    }
}

#[test]
fn a_pair_is_two_moves_of_one_region_and_one_that_guards_rule_out_is_listed() {
    let project = with_chart(
        "'@ bool x = false | [*] --> A | A --> B : set / x = true | A --> B : clear / x = false | B --> C : go [x]",
    );
    let suite = project.json("model tests m --cover edge-pairs");
    assert_eq!([&suite["requirements"], &suite["covered"]], [4, 3]);
    assert_eq!(suite["unmet"][0]["requirement"], "A --clear / x = false--> B --go [x]--> C");
}

#[test]
fn a_test_covers_the_def_use_pairs_that_it_goes_through() {
    let project = with_chart(
        "[*] --> A | A --> B : one / x = 1 | A --> B : two / x = 2 | B --> C : go [x > 0] / show(x) | A --> C : skip",
    );
    let flags = "--model m --cover paths";
    let ranked = project.json(&format!("rank {flags} --elements def-use --by total"));
    assert_eq!(
        list(&ranked["tests"])
            .iter()
            .map(|test| test["score"].as_f64().unwrap())
            .collect::<Vec<_>>(),
        [1.0, 1.0, 0.0]
    );
    assert_eq!(ids(&project.json(&format!("minimize {flags} --elements def-use"))).len(), 2);
    assert_eq!(ids(&project.json(&format!("minimize {flags} --elements all"))).len(), 3);
}

#[test]
fn forks_and_joins_weigh_three() {
    let project = with_chart(
        "state f <<fork>> | state j <<join>> | [*] --> S | S --> f : go | f --> A | f --> B | A --> j | B --> j | j --> T",
    );
    // The states: 1 + 1 + 3 + 1 + 1 + 3 + 3 + 1. The transitions: 1 + 2 + 1 + 1 + 1 + 1 + 2.
    assert_eq!(project.json("rank --model m --by fixed-weights")["tests"][0]["score"], 23.0);
}

#[test]
fn a_picture_marks_a_test_or_what_is_uncovered_and_keeps_text_as_text() {
    let project = with_chart(
        "[*] --> A | A --> B : <script>&go | A --> C : no [false] | state B { | [*] --> D | }",
    );
    let id = project.json("model tests m")["tests"][0]["id"].as_str().unwrap().to_owned();
    let [plain, test, lacking] = ["", &format!("--test {id}"), "--uncovered"]
        .map(|flags| project.cli(&format!("model draw m {flags}")).exits(0).out);
    assert!(
        plain.starts_with("<svg ")
            && plain.contains("&lt;script&gt;&amp;go")
            && !plain.contains("<script")
            && !plain.contains("label marked")
    );
    assert!(
        test.contains(r#"label marked">1. &lt;script"#) && test.contains(r#"label">no [false]"#),
        "{test}"
    );
    assert!(
        lacking.contains(r#"label marked">no [false]"#)
            && lacking.matches(r#"class="state marked""#).count() == 1,
        "{lacking}"
    );
    project.cli("model draw m --test t-0").exits(2).says("no test `t-0`");
    project
        .write("big", project.cli("model random --depth 600").out)
        .cli("model draw big")
        .exits(2)
        .says("over 500 states and arrows");
}
