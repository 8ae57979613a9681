//! `model`, and `rank --model`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::corpus::corpus;
use crate::support::Project;

fn with_login() -> Project {
    let project = Project::new();
    project.write("login.dot", include_str!("../../examples/models/login.dot"));
    project
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub(crate) fn ids(output: &Value) -> BTreeSet<&str> {
    list(&output["tests"]).iter().map(|test| test["id"].as_str().unwrap()).collect()
}

#[track_caller]
fn replays(project: &Project, file: &str, test: &Value) {
    let mut command = project.command("--json model simulate");
    let steps = list(&test["steps"]);
    command
        .arg(file)
        .args(steps.iter().map(|step| format!("--events={}", step["label"].as_str().unwrap())));
    let simulated: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    assert_eq!(list(&simulated["steps"]).len(), steps.len() + 1);
    for (step, seen) in steps.iter().zip(&list(&simulated["steps"])[1..]) {
        assert!(
            list(&seen["active"]).contains(&step["to"]) && seen["ignored"] == false,
            "{file}: {step} {seen}"
        );
    }
}

#[test]
fn the_tests_of_each_criterion_replay() {
    let project = with_login();
    for (criterion, requirements) in
        [("states", 5), ("edges", 11), ("edge-pairs", 23), ("prime-paths", 0), ("paths", 0)]
    {
        let suite =
            project.json(&format!("model tests login.dot --cover {criterion} --max-steps 7"));
        assert!(
            requirements == 0 || suite["requirements"] == requirements,
            "{criterion}: {}",
            suite["requirements"]
        );
        assert!(suite["covered"].as_u64() > Some(0));
        for test in list(&suite["tests"]).iter().take(20) {
            assert!(list(&test["steps"]).len() <= 7);
            replays(&project, "login.dot", test);
        }
    }
    project
        .cli("model tests login.dot --max-steps 2")
        .exits(0)
        .says("too far for --max-steps: warned --cancel--> out")
        .says("4 of 11");
    project.cli("model simulate login.dot --events opne").exits(2).says("no event `opne`");
    assert_eq!(
        project.cli("model simulate login.dot --events open,open").lines(),
        ["start -> out", "open / form -> asking", "open -> asking (ignored there)"]
    );
}

#[test]
fn one_model_gives_the_same_tests_in_each_format_however_it_is_written() {
    let files = [
        "digraph { 0 -> 1 [label=\"a, b\"]; 1 -> 0 [label=c]; 1 -> 2 [label=c] }",
        "\u{feff}# made by hand\r\nstrict DiGraph \"x\" {\r\n rankdir=LR /* wide */ node [shape=circle]\r\n subgraph s { edge [label=c] 1:n -> {0 2} }\r\n\
         \"\" [shape=none]; \"\" -> 0; 0 -> 1 [color=red, label=\"a\" + \", b\"]; 2 -> 0 [style=invis] }",
        "// old\rdigraph { 0 -> 1 [label=<<b>a</b>, b>] 1 -> 0, 2 [label=c] }",
        "des (0, 3, 3)\n(0, \"a, b\", 1)\n(1,c,0)\n\n(1,\"c\",2)\n",
        "x 0\ry 1\rz 2\r#\rx y a, b\ry\tx\tc\ry z c\r",
    ];
    let project = Project::new();
    let suites = files.map(|file| project.write("model", file).json("model tests model"));
    assert!(suites.iter().all(|suite| *suite == suites[0] && suite["steps"] == 4), "{suites:#?}");
    replays(&project, "model", &suites[0]["tests"][0]);
    let facts = project.json("inspect model");
    assert_eq!(
        [&facts["states"], &facts["transitions"], &facts["conflicting"]],
        [&json!(3), &json!(3), &json!(["1 --c--> 2"])]
    );
}

#[test]
fn a_malformed_model_is_refused_with_its_line_and_cause() {
    let deep = format!("digraph {}", "{".repeat(100_000));
    let files = [
        ("digraph {\n a -> b [label=\"x]\n}", "2", "a quote opens here"),
        ("digraph {\n a -> b\n c -- d }", "3", "`--` stands where a name should"),
        ("digraph {\n a -> b", "2", "the file ends"),
        ("graph { a -- b }", "1", "no directions"),
        ("digraph {\n __start -> a\n __start -> b }", "3", "a second arrow"),
        (&deep, "1", "nested"),
        ("des (0,2,2)\n(0,a,1)\n", "1", "promises 2 transitions, and there are 1"),
        ("des (0,1,2)\n(0,a,2)\n", "2", "no state 2"),
        ("des (0,0,99999999999)\n", "1", "--no-limits"),
        ("1\n2\n#\n1 2\n2 3\n", "5", "no state has the id `3`"),
        ("a list\n", "1", "no model"),
    ];
    let project = Project::new();
    for (file, line, cause) in files {
        project
            .write("model", file)
            .cli("model tests model")
            .exits(2)
            .says(&format!("model, line {line}:"))
            .says(cause);
    }
}

#[test]
fn too_many_paths_are_refused_but_can_be_counted() {
    let project = Project::new();
    project
        .write("model", format!("digraph {{ {} }}", "a -> b -> c -> d -> e -> f -> g;".repeat(20)));
    assert_eq!(project.cli("model tests model --cover prime-paths --count").out, "64000000\n");
    assert_eq!(project.json("model tests model --cover prime-paths --by-nodes")["requirements"], 1);
    for criterion in ["prime-paths", "paths"] {
        project
            .cli(&format!("model tests model --cover {criterion}"))
            .exits(2)
            .says("over 10 million steps");
    }
}

#[test]
fn labels_stay_text_in_every_style() {
    let project = Project::new();
    project.write("m.dot", r#"digraph { a -> b [label="=SUM(1,2) / say \"hi\""] }"#);
    assert!(
        project
            .cli("model tests m.dot --format csv")
            .out
            .ends_with(",1,a,\"'=SUM(1,2)\",\"say \"\"hi\"\"\",b\n")
    );
    let scenario = project.cli("model tests m.dot --format gherkin").out;
    assert!(
        scenario.starts_with("Feature: m\n")
            && scenario.ends_with("    And the output is \"say \\\"hi\\\"\"\n"),
        "{scenario}"
    );
}

#[test]
fn every_technique_orders_a_models_tests_and_results_attach_to_them_across_edits() {
    let project = with_login();
    let (flags, suite) = (
        "--cover paths --loops 1 --max-steps 4",
        project.json("model tests login.dot --cover paths --loops 1 --max-steps 4"),
    );
    for technique in failfirst_rank::TECHNIQUES
        .iter()
        .filter(|technique| technique.needs() != Some(failfirst_core::Role::Faults))
    {
        assert_eq!(
            ids(&project.json(&format!("rank --model login.dot {flags} --by {}", technique.name))),
            ids(&suite),
            "{}",
            technique.name
        );
    }
    let last = project.json(&format!("rank --model login.dot {flags}"))["tests"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["id"]
        .clone();
    let others: Vec<&str> = ids(&suite).into_iter().filter(|id| last != *id).collect();
    project.suspect(last.as_str().unwrap(), &others);
    project.write(
        "login.dot",
        project.read("login.dot").replace("  start -> out", "  start -> out -> help"),
    );
    assert_eq!(project.json(&format!("rank --model login.dot {flags}"))["tests"][0]["id"], last);
    project.cli("rank --by hybrid").exits(2).says("--model");
}

#[test]
fn weights_follow_the_degrees_and_a_repeated_transition_counts_each_time() {
    let project = Project::new();
    project.write("m.dot", "digraph { a -> b; b -> b; b -> c; a -> d }");
    let scores = |technique: &str| {
        let ranked = project.json(&format!("rank --model m.dot --cover paths --by {technique}"));
        list(&ranked["tests"])
            .iter()
            .map(|test| test["score"].as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(scores("fixed-weights"), [21.0, 15.0, 9.0, 4.0]);
    assert_eq!(scores("stoop"), [3.0, 8.0 / 3.0, 2.5, 1.0]);
}

#[test]
fn a_random_model_has_the_parts_that_were_asked_for() {
    let project = Project::new();
    let model = |seed| {
        project
            .cli(&format!("model random --depth 5 --branches 3 --joins 2 --loops 4 --seed {seed}"))
            .exits(0)
            .out
    };
    assert!(model(1) == model(1) && model(1) != model(2));
    let facts = project.write("m.dot", model(1)).json("inspect m.dot");
    assert_eq!(
        [&facts["states"], &facts["transitions"], &facts["initial"], &facts["unreachable"]],
        [&json!(14), &json!(19), &json!("s0"), &Value::Null]
    );
}

#[test]
#[ignore = "needs the corpus"]
fn public_graphs_load_with_their_counts_and_get_the_shortest_suites() {
    let (project, notes) =
        (Project::new(), std::fs::read_to_string(corpus("models").join("README.md")).unwrap());
    let (mut loaded, mut toured) = (0, 0);
    for file in ["dot", "aut", "tgf"]
        .iter()
        .flat_map(|folder| std::fs::read_dir(corpus("models").join(folder)).unwrap())
    {
        let file = file.unwrap();
        project.write("model", std::fs::read(file.path()).unwrap());
        let (facts, name) =
            (project.json("inspect model"), format!("{} |", file.file_name().display()));
        let counts =
            format!("| states {}, transitions {} |", facts["states"], facts["transitions"]);
        assert!(
            notes
                .lines()
                .any(|line| line.starts_with(&format!("| {name}")) && line.ends_with(&counts)),
            "{name} {counts}"
        );
        let suite = project.json("model tests model");
        assert_eq!(
            [&suite["requirements"], &suite["covered"]],
            [&facts["transitions"]; 2],
            "{name}"
        );
        if let Some(least) =
            notes.lines().find(|line| line.contains(&format!("/{name} {} |", facts["transitions"])))
        {
            assert!(
                least.ends_with(&format!("| {} |", suite["steps"])),
                "{name} {}",
                suite["steps"]
            );
            toured += 1;
        }
        replays(&project, "model", &project.json("model tests model --max-steps 200")["tests"][0]);
        loaded += 1;
    }
    assert_eq!((loaded, toured), (19, 4));
}

#[test]
#[ignore = "needs the corpus"]
fn prime_paths_are_counted_as_the_oracle_counts_them() {
    let (project, oracles) = (Project::new(), corpus("models").join("../../oracles"));
    let expected = std::fs::read_to_string(oracles.join("prime_paths_expected.tsv")).unwrap();
    for row in expected.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let edges = std::fs::read_to_string(oracles.join("graphs").join(row[0])).unwrap();
        let edge = |line: &str| {
            line.split_whitespace()
                .take(2)
                .map(|node| format!("\"{node}\""))
                .collect::<Vec<_>>()
                .join(" -> ")
        };
        let edges: Vec<String> =
            edges.lines().filter(|line| !line.starts_with('#')).map(edge).collect();
        project.write("model", format!("digraph {{ {} }}", edges.join("\n")));
        for (flags, column) in
            [("edge-pairs", 3), ("prime-paths", 4), ("prime-paths --by-nodes", 7)]
        {
            assert_eq!(
                project.cli(&format!("model tests model --count --cover {flags}")).out.trim(),
                row[column],
                "{} {flags}",
                row[0]
            );
        }
    }
}

#[test]
fn a_tangled_graph_within_the_limit_is_drawn() {
    // Its arrows make more paths than could ever be gone through.
    let arrows = (0..100).flat_map(|at| {
        [1, 2, 37].map(|by| format!("s{at} -> s{} [label=e{by}]\n", (at + by) % 100))
    });
    let project = Project::new();
    project.write("g.dot", format!("digraph {{\n{}}}", arrows.collect::<String>()));
    assert_eq!(project.cli("model draw g.dot").exits(0).out.matches(">e37<").count(), 100);
}
