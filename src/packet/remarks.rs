//! What a verification showed, as sentences for the short views.

use super::{DifferenceOrigin, Location, Verification};

/// A sentence and its place.
pub type Remark = (String, Location);

impl Verification {
    /// The differences that are news, or with `is_news` false the others.
    pub fn remarks_on_differences(&self, is_news: bool) -> Vec<Remark> {
        let differences = self.differences.iter().flatten().filter(|it| it.is_news() == is_news);
        differences.map(|it| (it.says(), Location::new(&it.path, it.line))).collect()
    }

    /// Less those where a variation shows already what no test checks.
    pub fn remarks_on_lines(&self) -> Vec<Remark> {
        let varied =
            self.differences.iter().flatten().filter(|it| it.origin == DifferenceOrigin::Variation);
        self.lines_not_checked
            .iter()
            .flatten()
            .filter(|line| !varied.clone().any(|it| (&it.path, it.line) == (&line.path, line.line)))
            .map(|it| (it.says(), Location::new(&it.path, it.line)))
            .collect()
    }

    pub fn remarks_on_branches(&self) -> Vec<Remark> {
        self.branches_not_taken
            .iter()
            .flatten()
            .map(|it| (it.says(), Location::new(&it.path, it.line)))
            .collect()
    }

    /// Every remark that a reviewer could act on, a list for each kind, with the field that it is from.
    pub fn remarks(&self) -> [(&'static str, Vec<Remark>); 3] {
        [
            ("differences", self.remarks_on_differences(true)),
            ("lines_not_checked", self.remarks_on_lines()),
            ("branches_not_taken", self.remarks_on_branches()),
        ]
    }

    /// The new tests that fail on the old code for more than a name.
    pub fn new_tests_telling_sides_apart(&self) -> Vec<&String> {
        self.new_tests_failing_at_base
            .iter()
            .filter(|id| !self.new_tests_needing_new_names.contains(id))
            .collect()
    }
}
