//! One file or folder per rule, and in `support` what they share.
//!
//! A false alarm costs more than a missed hint, so a rule speaks only where the code leaves no
//! doubt. Each first asks of the changed files alone whether it can have anything to say: most
//! changes need neither a search of the project nor the graph of the base.

mod broken_call;
mod broken_reference;
mod conflicting_migrations;
mod forbidden_import;
mod http_contract;
mod missing_await;
mod missing_migration;
mod new_cycle;
mod public_export_changed;
mod silenced_check;
mod stub_left;
mod support;
mod syntax_error;
mod test_special_cased;
mod undeclared_dependency;
mod unsafe_migration;
mod untested_change;
mod weakened_test;

use std::cell::LazyCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustc_hash::FxHashMap;

pub use self::untested_change::tested_functions;

use self::support::causes::Causes;
use self::support::faults::FaultSearch;
use self::support::schemas::Schemas;
use crate::capture::Snapshot;
use crate::error::BECAUSE_OF_A_BUG;
use crate::evidence::Evidence;
use crate::hash::ContentHash;
use crate::packet::{Cause, EditedExpectation, Finding, Gap, GapKind, Location, Rule};
use crate::path::RepoPath;
use crate::settings::Settings;

#[derive(Default)]
pub struct Findings {
    /// Most serious first.
    pub standing: Vec<Finding>,
    pub dismissed: Vec<Finding>,
    pub expectations: Vec<EditedExpectation>,
    /// One for each rule that could not run.
    pub gaps: Vec<Gap>,
}

pub fn find(evidence: &Evidence<'_>) -> Findings {
    let _stage = tracing::info_span!("findings").entered();
    if evidence.snapshot.base.is_none() {
        return Findings::default();
    }
    let causes = Causes::new(evidence);
    let search = FaultSearch::new(&causes);
    let schemas = Schemas::new(evidence);
    let tests = LazyCell::new(|| weakened_test::versions(evidence));
    let rules: [(Rule, &dyn Fn() -> Vec<Draft>); _] = [
        (Rule::SyntaxError, &|| syntax_error::find(&search)),
        (Rule::BrokenReference, &|| broken_reference::find(&search)),
        (Rule::BrokenCall, &|| broken_call::find(&search)),
        (Rule::MissingAwait, &|| missing_await::find(&search)),
        (Rule::MissingMigration, &|| missing_migration::find(&schemas)),
        (Rule::ConflictingMigrations, &|| conflicting_migrations::find(evidence)),
        (Rule::UndeclaredDependency, &|| undeclared_dependency::find(evidence)),
        (Rule::UnsafeMigration, &|| unsafe_migration::find(&schemas)),
        (Rule::HttpContractChanged, &|| http_contract::find(evidence)),
        (Rule::NewCycle, &|| new_cycle::find(&causes)),
        (Rule::ForbiddenImport, &|| forbidden_import::find(evidence)),
        (Rule::PublicExportChanged, &|| public_export_changed::find(&search)),
        (Rule::TestSpecialCased, &|| test_special_cased::find(evidence)),
        (Rule::WeakenedTest, &|| weakened_test::find(evidence, &tests)),
        (Rule::SilencedCheck, &|| silenced_check::find(evidence)),
        (Rule::StubLeft, &|| stub_left::find(evidence)),
        (Rule::UntestedChange, &|| untested_change::find(evidence)),
    ];
    // A change does not set its own terms: a rule that it turns off still runs for it.
    let is_on = |rule: &Rule| terms(evidence.snapshot).any(|it| !it.disabled_rules.contains(rule));
    let (mut findings, mut gaps) = (Vec::new(), Vec::new());
    let paths = || evidence.changes.iter().map(|change| &change.path);
    for (rule, find) in rules.into_iter().filter(|(rule, _)| is_on(rule)) {
        match guarded(rule, find, paths()) {
            Ok(drafts) => findings.extend(identified(rule, drafts)),
            Err(gap) => gaps.push(gap),
        }
    }
    if is_on(&Rule::MissingMigration) && gaps.is_empty() {
        gaps = missing_migration::gaps(&schemas);
    }
    let expectations = || weakened_test::edited_expectations(evidence, &tests);
    let expectations =
        guarded(Rule::WeakenedTest, expectations, paths()).map_err(|it| gaps.push(it));
    let (standing, dismissed) = support::dismissal::divide(evidence.snapshot, findings);
    Findings { standing, dismissed, expectations: expectations.unwrap_or_default(), gaps }
}

/// A fault in one rule costs its findings, and not the report.
fn guarded<'p, T>(
    rule: Rule,
    find: impl FnOnce() -> Vec<T>,
    changes: impl Iterator<Item = &'p RepoPath>,
) -> Result<Vec<T>, Gap> {
    catch_unwind(AssertUnwindSafe(find)).map_err(|_| {
        let changes: Vec<_> = changes.cloned().collect();
        let reason = format!("was not checked for `{rule}` {BECAUSE_OF_A_BUG}");
        let first = changes.first().cloned().unwrap_or_default();
        Gap::standing(GapKind::InternalError, &first, reason).bearing_on(changes)
    })
}

/// The settings that judge a change: its own, and those at the base.
fn terms(snapshot: &Snapshot) -> impl Iterator<Item = &Settings> + Clone {
    std::iter::once(&snapshot.settings).chain(&snapshot.terms.base_settings)
}

/// A finding without its rule and its id.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Draft {
    cause: Cause,
    at: Location,
    /// Tells the place from others in its file without a line number: the enclosing definition.
    within: String,
    message: String,
    chain: Vec<Location>,
}

impl Draft {
    fn new(cause: Cause, at: Location, within: String, message: String) -> Self {
        Self { cause, at, within, message, chain: Vec::new() }
    }

    /// A finding that stands where its cause does.
    fn at_cause(cause: Cause, within: String, message: String) -> Self {
        let at = cause.at.clone();
        Self::new(cause, at, within, message)
    }
}

fn identified(rule: Rule, mut drafts: Vec<Draft>) -> Vec<Finding> {
    drafts.sort();
    drafts.dedup_by(|a, b| (&a.cause, &a.at) == (&b.cause, &b.at));
    let mut seen: FxHashMap<String, u32> = FxHashMap::default();
    let finding = |Draft { cause, at, within, message, chain }| {
        let place = format!("{rule}\0{}\0{within}\0{}", at.path, cause.subject);
        let repeat = seen.entry(place.clone()).or_default();
        *repeat += 1;
        let id = format!("{:.12}", ContentHash::of(format!("{place}\0{repeat}").as_bytes()));
        Finding { id, rule, path: at.path, line: at.line, side: at.side, message, cause, chain }
    };
    drafts.into_iter().map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_rule_is_a_gap_in_the_change() {
        let paths = ["a.py", "b.py"].map(|it| RepoPath::new(it).unwrap());
        let gap = guarded::<Draft>(Rule::NewCycle, || panic!("a bug"), paths.iter()).err().unwrap();
        assert_eq!((gap.kind, gap.changes), (GapKind::InternalError, paths.to_vec()));
        assert!(gap.reason.starts_with("was not checked for `new-cycle` because of a bug"));
    }
}
