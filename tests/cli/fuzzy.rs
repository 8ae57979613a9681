//! Fuzzy inference: its values, its settings and their fitting.

use serde_json::json;

use crate::support::Project;

const SHEET: &str = "Test,Time,Failure rate,Updated,Business value\na,20,65,,1\nb,5,60,,9\nc,10,5,,5\nd,10,5,yes,5\ne,5,100,yes,\n";

fn priorities(project: &Project) -> Vec<String> {
    let ranked = project.json("rank --by fuzzy --tests plan.csv");
    ranked["tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| {
            format!("{} {:.2}", test["id"].as_str().unwrap(), test["score"].as_f64().unwrap())
        })
        .collect()
}

#[test]
fn the_published_priorities_come_out_and_an_update_adds_a_level() {
    assert_eq!(
        priorities(Project::new().write("plan.csv", SHEET)),
        ["e 100.00", "a 77.98", "b 75.00", "d 50.00", "c 25.00"]
    );
}

#[test]
fn explain_shows_the_memberships_and_the_rules_that_fired() {
    let project = Project::new();
    let explained = project.write("plan.csv", SHEET).json("explain a --by fuzzy --tests plan.csv");
    assert_eq!(
        explained["memberships"]["rate"],
        json!({ "value": 65.0, "sets": { "high": 0.5, "very high": 0.5 } })
    );
    assert_eq!(explained["rules"].as_array().unwrap().len(), 2);
    let text = project.cli("explain a --by fuzzy --tests plan.csv").out;
    assert!(
        text.contains("rate 65% is high (0.50) and very high (0.50)")
            && text.contains(
                "0.50  if time is short or medium and rate is high then priority is high"
            ),
        "{text}"
    );
}

#[test]
#[ignore = "needs git"]
fn without_a_sheet_the_store_and_the_change_give_the_inputs() {
    let project = Project::new();
    project.git("init -q");
    project.write("cart.py", "").commit();
    project.suspect("test_tax.py::a", &["test_other.py::a", "test_cart.py::a"]);
    let ranked = project.write("cart.py", "edited").json("rank --by fuzzy");
    assert_eq!(ranked["tests"][0]["reasons"][1], "rate 33.33% is medium (0.83) and high (0.17)");
    assert_eq!(
        (&ranked["tests"][1]["id"], &ranked["tests"][1]["score"]),
        (&json!("test_cart.py::a"), &json!(50.0))
    );
}

const OWN: &str = "[fuzzy]\nrules = ['IF business value IS small THEN later', 'if business-value is large then priority is now']\nupdated = 1\n\
    [fuzzy.inputs.business-value]\nsmall = [1, 1, 9]\nlarge = [1, 9, 9]\n[fuzzy.priority]\nlater = [0, 0, 2, 2]\nnow = [8, 8, 10, 10]\n";

#[test]
fn variables_sets_and_rules_can_be_replaced() {
    let project = Project::new();
    project.write("plan.csv", SHEET).write("failfirst.toml", OWN);
    let expected = ["b 9.00", "d 6.00", "e 6.00", "c 5.00", "a 1.00"];
    assert_eq!(priorities(&project), expected);
    assert_eq!(priorities(project.write("failfirst.toml", project.cli("fuzzy").out)), expected);
    project
        .write("plan.csv", "Test,Time\na,1\n")
        .cli("rank --by fuzzy --tests plan.csv")
        .exits(2)
        .says("rules on `business value`");
}

#[test]
fn gaps_and_slips_in_the_settings_are_named() {
    for (settings, cause) in [
        (
            OWN.replace("[1, 1, 9]", "[1, 1, 4]").replace("[1, 9, 9]", "[6, 9, 9]"),
            "the sets of business value have a gap: 5 is in none",
        ),
        (OWN.replace("is large", "is small"), "none holds if business value is large"),
        (OWN.replace("is large", "is big"), "`big` is no set of business value"),
        (OWN.replace("[1, 9, 9]", "[9, 1, 9]"), "line 6: the corners of a set must ascend"),
        (OWN.replace("10, 10]", "inf, inf]"), "must end"),
        (OWN.replace("updated", "update"), "did you mean `updated`?"),
        ("[fuzzy.inputs.risk]\nany = [0, 0, 1, 1]".into(), "no rule uses risk"),
        (
            "[fuzzy]\nrules = ['if time is short and rate is low then high']".into(),
            "none holds if time is short and rate is very low",
        ),
    ] {
        Project::new().write("failfirst.toml", settings).cli("fuzzy").exits(2).says(cause);
    }
}

#[test]
fn sets_are_fitted_to_the_share_of_votes() {
    let votes = [
        (5, "short short"),
        (10, "short short"),
        (20, "short medium"),
        (30, "medium medium"),
        (60, "high high"),
        (90, "high high"),
        (120, "very-high very-high"),
    ];
    let rows = votes.iter().flat_map(|(value, terms)| {
        terms.split(' ').map(move |term| format!("Time,{value},{term}"))
    });
    let project = Project::new();
    project.write(
        "ratings.csv",
        format!("variable,value,term\n{}", rows.collect::<Vec<_>>().join("\n")),
    );
    let fitted = project.cli("fuzzy --ratings ratings.csv").exits(0).out;
    assert!(fitted.contains("short = [0, 0, 10, 30]\nmedium = [10, 30, 30, 60]\nhigh = [30, 60, 90, 120]\nvery-high = [90, 120, inf, inf]"), "{fitted}");
    project
        .write("ratings.csv", "variable,value,term\ntime,5,short\n")
        .cli("fuzzy --ratings ratings.csv")
        .exits(2)
        .says("no value of time is rated `medium`");
}

#[test]
fn sets_fitted_to_the_history_tell_quick_tests_apart() {
    let project = Project::new();
    project.write("h.csv", "run,test,outcome,duration\n1,slow,pass,0.9\n1,mid,pass,0.1\n1,quick,pass,0.01\n1,quickest,pass,0.001\n").cli("record h.csv").exits(0);
    assert_eq!(project.cli("rank --by fuzzy").lines()[0], "slow");
    project.write("failfirst.toml", project.cli("fuzzy --fit").exits(0).out);
    assert_eq!(project.cli("rank --by fuzzy").lines(), ["quick", "quickest", "slow", "mid"]);
}
