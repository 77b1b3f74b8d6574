//! The runs that the user asked for: the selected tests, and the gate.

use std::collections::BTreeSet;

use super::classify::Classes;
use super::judge::judge;
use super::session::Session;
use crate::error::Result;
use crate::packet::{CommandRun, Outcome, RunClass};
use crate::path::RepoPath;
use crate::runtime::{Ending, KnownSuite, TestCommand, Tests, Tree, Trial, Watch, around, file_of};

impl Session<'_> {
    /// Runs the selected tests, and those that are not `known`. With none selected, the latter
    /// still run around the `changed` files.
    pub fn run_focused(
        &mut self,
        changed: &[&RepoPath],
        known: &KnownSuite,
        watch: Watch<'_>,
    ) -> Result<Classes> {
        let tests = &self.impact.tests;
        let mut by_folder =
            self.runtime.by_folder(tests.selected.iter().map(|test| test.id.as_str()));
        if by_folder.is_empty() && tests.total > 0 {
            by_folder.extend(changed.iter().map(|path| (self.runtime.folder_of(path), Vec::new())));
        }
        let mut classes = Classes::new();
        for (folder, wanted) in &by_folder {
            classes.extend(self.run_selected(folder, Tests::Selected(wanted, known), watch)?);
        }

        // A nested project's tests may need its own settings, or be collected only in its folder.
        let selected: BTreeSet<&str> = tests.selected.iter().map(|it| it.id.as_str()).collect();
        let mut doubtful = BTreeSet::new();
        classes.retain(|id, classed| {
            let file = file_of(id);
            let Some(outer) = self.runtime.folder_around(&file) else { return true };
            let has_settings = self.project.suite_of(&file).root != *outer;
            let is_doubtful = match self.first.endings.get(id) {
                Some(Ending::Absent) => true,
                Some(Ending::Skipped(_)) => false,
                _ => has_settings && !classed.has_passed,
            };
            if is_doubtful && around(id).any(|id| selected.contains(id)) {
                doubtful.insert(id.clone());
            }
            !is_doubtful
        });
        self.runtime.apart = doubtful.iter().map(|id| file_of(id)).collect();
        self.first.endings.retain(|id, _| !doubtful.contains(id));
        for (folder, wanted) in &self.runtime.by_folder(doubtful.iter().map(String::as_str)) {
            classes.extend(self.run_selected(folder, Tests::Exactly(wanted), watch)?);
        }
        Ok(classes)
    }

    fn run_selected(
        &mut self,
        folder: &RepoPath,
        tests: Tests<'_>,
        watch: Watch<'_>,
    ) -> Result<Classes> {
        let trial = Trial::new("focused", Tree::Working, tests);
        let trial =
            Trial { says: Some("the selected tests"), folder: Some(folder), watch, ..trial };
        let mut results = self.runtime.run(&trial)?;
        // The runner was only asked whether it has more tests than caveat knows of.
        results.endings.remove("");
        if tests.named().is_empty() && results.endings.is_empty() {
            return Ok(Classes::new());
        }
        self.ran.focused.append(&mut results.commands);
        let classes = judge(self, &results, |_| true)?;
        self.first.merge(results);
        Ok(classes)
    }

    /// Runs the gate, and gives the tests that failed in it and that were not selected.
    pub fn run_gate(&mut self, focused: &Classes) -> Result<Classes> {
        let (root, lines) = (RepoPath::root(), self.options.settings.gate.as_slice());
        if !self.options.full {
            let not_run = |line: &String| CommandRun {
                command: line.clone(),
                outcome: Outcome::NotRun,
                log: None,
            };
            self.ran.gate = lines.iter().map(not_run).collect();
            return Ok(Classes::new());
        }
        let tests = &self.impact.tests;
        let gate: Vec<_> = match lines {
            [] => {
                let folders =
                    self.runtime.folders_of_suites(tests.projects.iter().map(|it| &it.root));
                folders.into_iter().map(|folder| (self.runtime.command().clone(), folder)).collect()
            }
            lines => lines.iter().map(|line| (TestCommand::shell(line), root.clone())).collect(),
        };
        let selected: BTreeSet<&str> = tests.selected.iter().map(|it| it.id.as_str()).collect();
        let seen: BTreeSet<&str> = focused.keys().flat_map(|id| around(id)).collect();
        let mut classes = Classes::new();
        for (command, folder) in &gate {
            let trial = Trial::new("gate", Tree::Working, Tests::All);
            let trial = Trial {
                says: Some("the gate"),
                folder: Some(folder),
                command: Some(command),
                ..trial
            };
            let mut results = self.runtime.run(&trial)?;
            self.ran.gate.append(&mut results.commands);
            let is_known =
                |id: &str| seen.contains(id) || around(id).any(|it| selected.contains(it));
            let is_news =
                |id: &str| results.endings[id].is_failure() && !is_known(id) && !id.is_empty();
            classes.extend(judge(self, &results, is_news)?);
        }
        for (id, classed) in &mut classes {
            // A test that was failing anyway is not one that the selection should have found.
            if !matches!(classed.class, RunClass::ExistingFailure | RunClass::Environment) {
                self.ran.missed.push(id.clone());
            }
            classed.detail =
                classed.detail.take().map(|detail| format!("in the gate only: {detail}"));
        }
        Ok(classes)
    }
}
