//! The tests that the change itself adds, edits, removes or skips.

use super::fixture_name;
use crate::impact::SymbolDiff;
use crate::packet::{EditedTest, Side, SymbolChange, TestChange};
use crate::project::Suite;
use crate::python::{Facts, Role, Setting, SymbolId, SymbolKind};
use crate::semantic::Graph;
use crate::sources::Sources;

/// The marks and calls by which a test is skipped, or expected to fail.
pub const SKIPS: [&str; 9] = [
    "skip",
    "skipif",
    "skipIf",
    "skipUnless",
    "skipTest",
    "SkipTest",
    "importorskip",
    "xfail",
    "expectedFailure",
];

pub fn edited_tests(
    sources: &Sources<'_>,
    graph: &Graph<'_>,
    diffs: &[SymbolDiff],
) -> Vec<EditedTest> {
    let mut edited = Vec::new();
    for diff in diffs.iter().filter(|diff| graph.project.is_test_file(graph.path(diff.file))) {
        let (path, new) = (graph.path(diff.file), graph.facts(diff.file));
        let (suite, old) =
            (graph.project.suite_of(path), sources.old_facts(diff.file).unwrap_or(new));
        let (facts, id) = diff.latest(old, new);
        let is_newly_skipped = diff.now.is_some_and(|now| {
            skips(new, now) > diff.before.map_or(0, |before| skips(old, before))
        });
        let is_whole = diff.now.is_none() || diff.before.is_none();
        let change = match diff.change {
            _ if is_newly_skipped
                && (diff.before.is_some() || facts.symbol(id).kind < SymbolKind::Function) =>
            {
                TestChange::Skipped
            }
            SymbolChange::Annotation | SymbolChange::Docstring => continue,
            SymbolChange::Moved => TestChange::Edited,
            _ if diff.now.is_none() => TestChange::Removed,
            _ if diff.before.is_none() => TestChange::Added,
            _ => TestChange::Edited,
        };
        let side = if diff.now.is_some() { Side::Current } else { Side::Base };
        let entry = |named: SymbolId, line| EditedTest {
            id: match named {
                SymbolId::MODULE => path.to_string(),
                _ => format!("{path}::{}", facts.qualified_name(named).replace('.', "::")),
            },
            change,
            line,
            side,
        };
        let symbol = facts.symbol(id);
        match symbol.kind {
            SymbolKind::Function if is_test(suite, facts, id) => {
                edited.push(entry(id, symbol.line))
            }
            SymbolKind::Class if is_whole => {
                let members = facts.symbol_ids().filter(|member| {
                    facts.symbol(*member).parent == id && is_test(suite, facts, *member)
                });
                edited.extend(members.map(|member| entry(member, facts.symbol(member).line)));
            }
            SymbolKind::Class if change == TestChange::Skipped => {
                edited.push(entry(id, symbol.line))
            }
            SymbolKind::Variable | SymbolKind::Statement if change == TestChange::Skipped => {
                edited.push(entry(symbol.parent, symbol.line))
            }
            _ => {}
        }
    }
    edited.sort_by_key(|test| test.change);
    edited
}

fn is_test(suite: &Suite, facts: &Facts, id: SymbolId) -> bool {
    let symbol = facts.symbol(id);
    symbol.kind == SymbolKind::Function
        && suite.is_test_function(facts.name(symbol.name))
        && fixture_name(facts, id).is_none()
}

/// How many times the symbol is marked, or asks, to be skipped or to fail.
fn skips(facts: &Facts, id: SymbolId) -> usize {
    let symbol = facts.symbol(id);
    let applies = symbol.kind != SymbolKind::Variable || facts.name(symbol.name) == "pytestmark";
    let sites = facts.uses.iter().filter(|site| {
        applies
            && site.owner == id
            && site.role != Role::Check
            && !site.setting.contains(Setting::GUARDED)
    });
    let names = sites.filter_map(|site| facts.last_name(facts.uncalled(site.expr).0));
    names.filter(|name| SKIPS.contains(name)).count()
}
