//! Joins the results of running tests to the analysis of the same state.

use super::{Driver, Impact, Location, Run, RunClass, Verification};

const BEHAVIOUR_CHANGED: &str = "behaviour changed in a way that no test expects";

impl Impact {
    /// A difference that no test expects, in a public function or a route, is a reason for tier 2.
    pub fn with_results(mut self, runs: Vec<Run>, verification: Verification) -> Self {
        let differences =
            verification.differences.iter().flatten().filter(|_| verification.matches_state);
        let tier = &mut self.review.tier;
        if let Some(first) = differences.into_iter().find(|it| it.is_news() && it.public)
            && tier.drivers.iter().all(|it| it.says != BEHAVIOUR_CHANGED)
        {
            let at = Some(Location::new(&first.path, first.line));
            tier.drivers.retain(|it| it.tier > 0);
            let place = tier.drivers.partition_point(|it| it.tier >= 2);
            tier.drivers.insert(place, Driver { tier: 2, says: BEHAVIOUR_CHANGED.into(), at });
            tier.suggested = tier.suggested.max(2);
        }
        self.tests.runs = runs;
        self.tests.verification = Some(verification);
        self
    }

    /// The test results, or none if the tree changed while the tests ran.
    pub fn valid_runs(&self) -> &[Run] {
        let is_valid = self.tests.verification.as_ref().is_none_or(|ran| ran.matches_state);
        if is_valid { &self.tests.runs } else { &[] }
    }

    /// The ids of the tests that regressed in this state.
    pub fn regressions(&self) -> impl Iterator<Item = &str> {
        let regressed = self.valid_runs().iter().filter(|run| run.class == RunClass::Regression);
        regressed.map(|run| run.id.as_str())
    }
}
