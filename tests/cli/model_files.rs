//! Models as their tools save them.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::corpus::corpus;
use crate::models::list;
use crate::statecharts::{goes, replay, simulated, with_chart};
use crate::support::Project;

fn with_file(content: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project.write("m", content);
    project
}

fn xmi(content: &str) -> String {
    let spaces = r#"xmlns:xmi="http://www.omg.org/spec/XMI/20131001" xmlns:uml="http://www.eclipse.org/uml2/5.0.0/UML""#;
    format!(
        "<uml:Model xmi:version='2.5' {spaces}>\n{}\n</uml:Model>",
        content.replace(" t='", " xmi:type='uml:").replace(" i=", " xmi:id=")
    )
}

fn labels(suite: &Value) -> Vec<String> {
    let label = |step: &Value| step["label"].as_str().unwrap().to_owned();
    let mut tests: Vec<_> = list(&suite["tests"])
        .iter()
        .map(|test| list(&test["steps"]).iter().map(label).collect::<Vec<_>>().join(" | "))
        .collect();
    tests.sort();
    tests
}

#[test]
fn one_chart_behaves_alike_in_every_format() {
    let papyrus = xmi(
        "<packagedElement t='SignalEvent' i='e' name='SignalEvent1' signal='g'/><packagedElement t='Signal' i='g' name='go'/>
         <packagedElement t='StateMachine' i='m'><region i='r'><subvertex t='Pseudostate' i='0'/><subvertex t='State' i='a' name='A'/>
         <subvertex t='State' i='b' name='B'/><transition i='t' source='0' target='a'/><transition i='u' source='a' target='b' guard='c'>
         <ownedRule i='c'><specification t='OpaqueExpression'><body>n &gt; 2</body></specification></ownedRule>
         <effect t='OpaqueBehavior'><body>beep();</body></effect><trigger event='e'/></transition></region></packagedElement>",
    );
    let other = xmi(
        "<nestedClassifier t='Trigger' i='e' name='go'/><ownedBehavior t='StateMachine' i='m'><region><subvertex t='Pseudostate' kind='initial' i='0'/>
         <subvertex t='State' i='a' name='A'/><subvertex t='State' i='b' name='B'/><transition source='0' target='a'/>
         <transition source='a' target='b'><trigger xmi:idref='e'/><guard><specification body='n&gt;2'/></guard>
         <effect t='Activity' name='beep()'/></transition></region></ownedBehavior>",
    );
    let files = [
        "\u{feff}' a title\r\n@startuml\r\nskinparam state {\r\n Color red\r\n}\r\nstate \"Long name\" as A #red\r\n/' gone\r\nA --> Z '/\r\n[*]\u{a0}-> A\r\n\
         note left of A\r\n A --> Y\r\nend note\r\nB <-[#blue]up- A:go[n>2]\\n--\\nbeep()\r\n@enduml",
        "# Notes\n```mermaid\nstateDiagram-v2\n  direction LR\n  %% why\n  [*]-->A:::hot\n  A --> B: go [n #gt; 2] / beep()\n```\nA --> C",
        "<scxml xmlns='http://www.w3.org/2005/07/scxml'><state id='A'><transition event='go' cond='n > 2' target='B'><script>beep()</script></transition></state><state id='B'/></scxml>",
        r#"{"models": [{"vertices": [{"id": "a", "name": "A"}, {"id": "b", "name": "B"}], "startElementId": "a",
            "edges": [{"id": "e", "name": "go", "guard": "n > 2", "actions": ["beep();"], "sourceVertexId": "a", "targetVertexId": "b"}]}]}"#,
        "<graphml><key id='l' attr.name='label'/><graph><node id='s'><data key='l'>Start</data></node><node id='A'/><node id='B'/><edge source='s' target='A'/>\
         <edge source='A' target='B'><data key='l'>go[n>2]/beep();\nREQTAG=7</data></edge></graph></graphml>",
        &papyrus,
        &other,
    ];
    for file in files {
        let project = with_file(file);
        goes(&project, "go, go {n = 3}", "A | A | beep() B");
        assert_eq!(labels(&project.json("model tests m")), ["go {n = 3}"], "{file}");
    }
}

#[test]
fn scxml_matches_events_by_their_start_and_can_cancel_what_it_sends_itself() {
    let project = with_file(
        "<scxml><datamodel><data id='n' expr='0'/></datamodel><state id='A'><onentry><send event='late' delay='2s' id='t'/></onentry>
         <transition event='key' target='B'><cancel sendid='t'/></transition><transition event='late' target='C'/></state>
         <state id='B'><transition event='late' target='C'/><transition event='done.state.B' target='D'/>
         <state id='B1'><transition event='*' target='end'/></state><final id='end'/></state><state id='C'/>
         <state id='D'><onentry><if cond='n'><raise event='no'/><elseif cond='n == 0'/><send event='yes' target='#_parent'/><else/></if></onentry></state></scxml>",
    );
    goes(&project, "wait 3s", "late A | C");
    goes(&project, "key.up,wait 3s,other", "late A | B1 | B1 | yes D");
}

#[test]
fn a_submachine_is_copied_in_and_the_user_can_choose_a_machine() {
    let project = with_file(xmi(
        "<packagedElement t='StateMachine' i='o' name='Outer'><ownedAttribute name='left'><type href='x#Integer'/><defaultValue t='LiteralInteger' value='2'/></ownedAttribute>
         <region><subvertex t='Pseudostate' i='0'/><subvertex t='State' i='b' name='B'/>
         <subvertex t='State' i='a' name='A' submachine='n'><connection t='ConnectionPointReference' i='r' exit='x'/></subvertex>
         <transition source='0' target='a'/><transition source='r' target='b'><effect name='show(left)'/></transition></region></packagedElement>
         <packagedElement t='StateMachine' i='n' name='Inner'><connectionPoint t='Pseudostate' i='x' kind='exitPoint' name='out'/>
         <region><subvertex t='State' i='c' name='C'/><transition source='c' target='x'><trigger event='e'/></transition></region></packagedElement>
         <packagedElement t='TimeEvent' i='e'><when><expr t='LiteralString' value='5 s'/></when></packagedElement>",
    ));
    goes(&project, "wait 5s", "C | show(2) B");
    project.cli("model tests m").says("this is Outer; --machine chooses another: Inner");
    assert_eq!(labels(&project.json("model tests m --machine Inner")), ["wait 5 s"]);
    project.cli("model tests m --machine Other").exits(2).says("it has Outer, Inner");
}

#[test]
fn an_activity_gives_the_same_paths_in_both_of_plantumls_syntaxes() {
    let new = "start | :Ask; | if (Known?) then (yes) | :Greet | them; | else (no) | :Register; | endif | stop";
    let old = r#"(*) --> "Ask" | if "Known?" then | -->[yes] "Greet them" | --> (*) | else | -->[no] Register | --> (*) | endif"#;
    for lines in [new, old] {
        let project = with_chart(lines);
        goes(&project, "to Known?,yes", "Ask | Known? | Greet them");
        assert_eq!(list(&project.json("model tests m --cover paths")["tests"]).len(), 2);
    }
    let counting = with_chart(
        "start | :n = 0; | while (n < 2) | :n++; | endwhile | switch (Kind) | case (a) | :A; | case (b) | :B; | endswitch | stop",
    );
    assert_eq!(
        labels(&counting.json("model tests m"))[0],
        "to n < 2 | yes | to n < 2 | yes | to n < 2 | no | a | to end"
    );
}

#[test]
fn sequence_diagrams_share_their_beginning_and_make_no_path_that_none_has() {
    let project = with_chart(
        "actor U | U -> S ++ : log in | alt known | return ok | else | U <-- S : no | end",
    );
    project.write("n", "@startuml\nU -> S : log in\nloop again\nS ->> S : wait\nend\n@enduml");
    assert_eq!(
        labels(&project.json("model tests m n --cover paths --loops 1")),
        [
            "U -> S: log in | [again] | S -> S: wait | [again]",
            "U -> S: log in | [again] | S -> S: wait | [not again]",
            "U -> S: log in | [else] | S -> U: no",
            "U -> S: log in | [known] | S -> U: ok",
            "U -> S: log in | [not again]",
        ]
    );
    assert_eq!(
        project.cli("rank --model m --model n --cover paths --loops 1 --by stoop").lines().len(),
        5
    );
}

#[test]
fn a_malformed_chart_is_refused_with_its_line_and_cause() {
    let (deep, dangling) = (
        format!("<scxml>{}", "<state>".repeat(100_000)),
        xmi("<a t='StateMachine'><region>\n<transition source='no'/></region></a>"),
    );
    let files = [
        ("@startuml\n[*] --> A\nA ==> B\n@enduml", "3", "`A ==> B` is no line of a state diagram"),
        ("@startuml\nstate A {\n[*] --> B\n@enduml", "2", "the `{` of `A` is never closed"),
        ("@startuml\n[*] --> A\n}\n@enduml", "3", "closes no state"),
        ("\n@startuml\n[*] --> A", "2", "no `@enduml`"),
        ("@startuml\nstart\nif (a) then\n:b;\n@enduml", "3", "this `if` is never ended"),
        ("@startuml\nstart\nendwhile\n@enduml", "3", "no `while` is open"),
        ("@startuml\nstart\n:b\n@enduml", "3", "no `;`"),
        ("@startuml\nalt x\na -> b\n@enduml", "2", "this `alt` has no `end`"),
        ("@startuml\nclass A\n@enduml", "1", "no state machine, activity or sequence diagram"),
        ("stateDiagram\n[*] --> A\nA -> -> B", "3", "no line of a state diagram"),
        (
            "<scxml>\n<state id='a'>\n<transition target='b'/></state></scxml>",
            "3",
            "no state has the id `b`",
        ),
        ("<scxml>\n<state id='a'/>\n<state id='a'/></scxml>", "3", "two states have the id `a`"),
        (
            "<scxml><state id='a'/>\n<state id='b'><transition target='a b'/></state></scxml>",
            "2",
            "cannot be active together",
        ),
        ("<scxml>\n<state></final></scxml>", "2", "the XML is broken"),
        (&deep, "1", "nested"),
        (&dangling, "3", "the source of this transition is not in the file"),
        ("<XMI xmi.version='1.1'/>", "1", "XMI 2.1 or later"),
        (
            "{\"models\": [{\"vertices\": [{\"id\": \"a\"}], \"edges\": [\n{\"targetVertexId\": \"b\"}]}]}",
            "2",
            "no vertex has the id `b`",
        ),
        ("{\"models\": [{\"vertices\": [\n{\"id\": 5}]}]}", "2", "expected a string"),
    ];
    for (file, line, cause) in files {
        with_file(file).cli("model tests m").exits(2).says(&format!("m, line {line}:")).says(cause);
    }
}

/// Each file that the corpus's notes list as no plain graph, with their counts.
fn public_models() -> Vec<(String, BTreeMap<String, u64>)> {
    let (notes, mut folder, mut models) =
        (fs::read_to_string(corpus("models").join("README.md")).unwrap(), "", Vec::new());
    for line in notes.lines() {
        folder = line.strip_prefix("## ").unwrap_or(folder);
        if let ["", file, _, _, _, counts, ""] =
            line.split('|').map(str::trim).collect::<Vec<_>>()[..]
        {
            let counts = counts
                .split([',', ';'])
                .filter_map(|count| count.trim().rsplit_once(' '))
                .filter_map(|(name, count)| Some((name.to_owned(), count.parse().ok()?)));
            let is_wanted = file.contains('.')
                && !file.contains(".sbs")
                && !["dot", "aut", "tgf"].contains(&folder);
            models.extend(is_wanted.then(|| {
                (corpus("models").join(folder).join(file).display().to_string(), counts.collect())
            }));
        }
    }
    models
}

#[test]
#[ignore = "needs the corpus"]
fn public_models_load_with_their_counts() {
    let (project, mut differences) = (Project::new(), Vec::new());
    for (file, mut listed) in public_models() {
        let facts = project.json(&format!("inspect {file}"));
        let machines =
            facts["machines"].as_array().map_or(std::slice::from_ref(&facts), Vec::as_slice);
        let sum = |diagram: &str, key: &str| {
            machines
                .iter()
                .filter(|machine| machine["diagram"] == diagram)
                .map(|machine| machine[key].as_u64().unwrap_or(1))
                .sum::<u64>()
        };
        for (part, whole) in [("parallel", "state"), ("object flows", "control flows")] {
            listed
                .remove(part)
                .into_iter()
                .for_each(|count| *listed.get_mut(whole).unwrap() += count);
        }
        for (name, count) in listed {
            let ours = match &*name {
                "machines" | "models" => sum(facts["diagram"].as_str().unwrap(), "name"),
                "states" | "state" | "vertices" | "node elements" => {
                    facts["states"].as_u64().unwrap()
                }
                "arrows" if facts["diagram"] == "sequence" => sum("sequence", "messages"),
                "transitions" | "transition" | "edges" | "arrows" => {
                    facts["transitions"].as_u64().unwrap()
                }
                "guarded" | "guards" | "cond" => facts["guarded"].as_u64().unwrap(),
                "shared-state vertices" | "SHARED nodes" => sum("graph", "shared_states"),
                "final" => sum("state-machine", "final_states"),
                "pseudostates" | "with effect" => sum("state-machine", &name.replace(' ', "_")),
                "activity nodes" => sum("activity", "states"),
                "control flows" => sum("activity", "transitions"),
                "lifelines" | "messages" => sum("sequence", &name),
                "combined fragments" | "alt/opt/loop/par/break" => sum("sequence", "fragments"),
                _ => continue,
            };
            differences
                .extend((ours != count).then(|| {
                    format!("{} {name} {ours} {count}", file.rsplit('/').next().unwrap())
                }));
        }
    }
    // The notes count empty guards, and leave out internal transitions.
    assert_eq!(
        differences,
        ["visualparadigm_oven.xmi guarded 1 10", "state_device.puml arrows 18 14"]
    );
}

#[test]
#[ignore = "needs the corpus"]
fn public_models_give_suites_that_replay() {
    let (project, models) = (Project::new(), public_models());
    for (file, _) in &models {
        let suite = project.json(&format!("model tests {file}"));
        let is_decided = list(&suite["unmet"])
            .iter()
            .all(|unmet| unmet["reason"] == "cannot be reached" && !file.contains("graphwalker"));
        assert!(
            suite["steps"].as_u64() > Some(0) && (is_decided || file.contains("bolero")),
            "{file}: {}",
            suite["unmet"]
        );
        assert!(!file.contains("SuperLarge") || suite["steps"] == 1819);
        replay(&project, file, list(&suite["tests"]));
        project.cli(&format!("model draw {file}")).exits(if file.contains("SuperLarge") {
            2
        } else {
            0
        });
    }
    assert_eq!(models.len(), 60);
    let parts: Vec<&str> =
        models.iter().map(|(file, _)| &**file).filter(|file| file.contains("/Model_")).collect();
    let joined = project.json(&format!("model tests {}", parts.join(" ")));
    assert_eq!([&joined["requirements"], &joined["covered"]], [17, 17]);
    replay(&project, &parts.join(" "), list(&joined["tests"]));
}

#[test]
#[ignore = "needs the corpus"]
fn public_scxml_follows_its_traces() {
    let (project, mut followed) = (Project::new(), 0);
    let sorted = |states: &Value| {
        json!(
            list(states)
                .iter()
                .map(|state| state.as_str().unwrap())
                .collect::<std::collections::BTreeSet<_>>()
        )
    };
    for (file, _) in public_models().iter().filter(|(file, _)| file.contains("/scxml/")) {
        let Ok(trace) = fs::read(std::path::Path::new(file).with_extension("json")) else {
            continue;
        };
        let trace: Value = serde_json::from_slice(&trace).unwrap();
        let seen = simulated(
            &project,
            file,
            list(&trace["events"]).iter().map(|event| event["event"]["name"].as_str().unwrap()),
        );
        let expected = [&trace["initialConfiguration"]]
            .into_iter()
            .chain(list(&trace["events"]).iter().map(|event| &event["nextConfiguration"]));
        assert_eq!(
            list(&seen["steps"]).iter().map(|step| sorted(&step["active"])).collect::<Vec<_>>(),
            expected.map(sorted).collect::<Vec<_>>(),
            "{file}"
        );
        followed += 1;
    }
    assert_eq!(followed, 9);
}
