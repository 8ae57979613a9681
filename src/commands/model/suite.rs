//! The tests of a model as JSON.

use failfirst_model::{Model, Step, Test, Tests};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

/// Each step is written once, however many tests take it.
pub(super) struct Steps(Vec<Box<RawValue>>);

#[derive(Serialize)]
pub(super) struct Written<'a> {
    id: &'a str,
    start: Option<&'a RawValue>,
    steps: Vec<&'a RawValue>,
}

/// A number, a truth, or the name of a constant.
pub(super) fn values(step: &Step) -> Map<String, Value> {
    let value = |(name, number, words): &(String, i32, String)| {
        let value = words.parse::<bool>().map_or_else(
            |_| if *words == number.to_string() { json!(number) } else { json!(words) },
            Value::from,
        );
        (name.clone(), value)
    };
    step.values.iter().map(value).collect()
}

impl Steps {
    pub(super) fn new(model: &Model, suite: &Tests) -> serde_json::Result<Self> {
        let step = |step: &Step| {
            let Step { from, label, to, input, outputs, active, .. } = step;
            let mut fields = json!({ "from": from, "label": label, "to": to, "input": input, "outputs": outputs });
            if matches!(model, Model::Chart(_)) {
                let transitions: Vec<String> =
                    step.transitions.iter().filter_map(|&number| model.describe(number)).collect();
                (fields["values"], fields["active"], fields["transitions"]) =
                    (values(step).into(), json!(active), transitions.into());
            }
            to_raw_value(&fields)
        };
        suite.steps.iter().map(step).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn tests<'a>(
        &'a self,
        tests: impl IntoIterator<Item = &'a Test>,
    ) -> Vec<Written<'a>> {
        let written = |Test { id, start, steps }: &'a Test| Written {
            id,
            start: start.map(|start| &*self.0[start]),
            steps: steps.iter().map(|&step| &*self.0[step]).collect(),
        };
        tests.into_iter().map(written).collect()
    }
}
