//! What coverage says of the change, for the commands that start no runner.

use failfirst_core::Impact;
use failfirst_impact::Cause;

use super::{Inputs, Wanted};
use crate::project::Project;
use crate::tracking::{Surroundings, Survey, environment};

#[derive(Default)]
pub(crate) struct Reached {
    pub(crate) impact: Option<Impact>,
    /// Why each test is affected, if that was asked.
    pub(crate) causes: Option<Vec<Option<Cause>>>,
}

impl Reached {
    pub(super) fn new(
        survey: &Survey<'_>,
        inputs: &Inputs,
        wanted: Wanted<'_>,
        project: &Project,
    ) -> Self {
        let rows = survey.rows(inputs.names());
        let causes = wanted.affected.then(|| {
            let environment =
                environment(&survey.tracked.map, &project.settings, Surroundings::default());
            survey.causes(&inputs.suite(), &rows, &environment, false)
        });
        Self {
            impact: wanted.impact.then(|| survey.impact(&rows, &inputs.checkout)).flatten(),
            causes,
        }
    }
}
