//! What changed, in a few names.

use std::collections::{BTreeMap, BTreeSet};

use crate::packet::{
    Change, ChangedSymbol, DefinitionKind, Edit, GapKind, Impact, State, Surface, SymbolChange,
    digest,
};
use crate::path::RepoPath;
use crate::project::{is_compiled, is_shipped};
use crate::words::{count, some_names, some_of};

/// With fewer files than this that need no reading, a reviewer finds the others at once.
const LEAST_WORTH_COUNTING: usize = 4;

/// "`rate`, `Cart.total` and 2 more".
pub fn in_short(impact: &Impact) -> Option<String> {
    Some(names(impact)).filter(|it| !it.is_empty()).map(|it| some_names(it, 3))
}

/// What can act comes first. Tests, documents and data count only if there is nothing else.
pub fn names(impact: &Impact) -> Vec<&str> {
    let code = code(impact);
    let choices: [Vec<&str>; 3] = [
        code.iter().filter(|it| !is_inert(it)).flat_map(|it| names_in(it, acts)).collect(),
        code.iter().flat_map(|it| inert_names(it)).collect(),
        impact.changes.iter().map(|change| change.path.as_str()).collect(),
    ];
    let mut names = choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    names.sort_by_key(|name| name.contains('/'));
    digest::grouped(names, |name| *name).into_iter().map(|it| it.0).collect()
}

/// "annotations changed", if a reviewer need look for nothing else.
pub fn only(impact: &Impact) -> Option<String> {
    let (tests, code) = (digest::test_code(impact), code(impact));
    let is_words = |it: &Change| matches!(it.state, State::Scanned | State::Prose);
    let is_words = impact.changes.iter().all(|it| is_words(it) && it.edit != Some(Edit::Unchanged));
    let is_test = |it: &Change| tests.contains(it.path.as_str());
    if !digest::has_base(impact) || !impact.dismissed_findings.is_empty() {
        None
    } else if is_words && impact.review.tier.suggested == 0 {
        Some(format!("{} changed", kinds_of_words(impact)))
    } else if let Some(kinds) = beside_tests(impact).filter(|_| !tests.is_empty()) {
        Some(format!("tests{kinds} changed, with no test found weakened"))
    } else {
        let besides = if tests.is_empty() { "" } else { " outside the tests" };
        let is_inert = code.iter().all(|it| is_inert(it))
            && impact.changes.iter().all(|it| is_test(it) || it.state != State::NotPython);
        inert_kinds(&code).filter(|_| is_inert).map(|it| format!("{it} changed{besides}"))
    }
}

/// " and prose", if nothing else changed but the tests and what runs or checks the code.
fn beside_tests(impact: &Impact) -> Option<String> {
    let tests = digest::test_code(impact);
    let kind = |change: &Change| {
        let mut own =
            impact.review.surfaces.iter().filter(|it| it.at.path == change.path).peekable();
        let is_tooling = change.state == State::NotPython
            && own.peek().is_some()
            && own.all(|it| {
                it.name == "ci" || it.name == "tests-and-checkers" && !digest::is_test_file(it)
            });
        if change.state == State::Prose { Some("prose") } else { is_tooling.then_some("tooling") }
    };
    let others = impact.changes.iter().filter(|it| !tests.contains(it.path.as_str()));
    let kinds: BTreeSet<&str> = others.map(kind).collect::<Option<_>>()?;
    Some(match Vec::from_iter(kinds)[..] {
        [] => String::new(),
        [only] => format!(" and {only}"),
        _ => ", tooling and prose".to_owned(),
    })
}

/// "the version and prose", for a change in which no code differs.
fn kinds_of_words(impact: &Impact) -> String {
    let kinds = BTreeSet::from_iter(impact.changes.iter().map(|change| match change.state {
        State::Prose => "prose",
        _ if change.symbols.iter().any(acts) => "the version",
        _ if change.symbols.is_empty() => "comments or layout",
        _ => "docstrings",
    }));
    Vec::from_iter(kinds).join(" and ")
}

/// "no code but annotations changed in 30 more files": in a large diff, where not to look.
pub fn rest_of_the_files(impact: &Impact) -> Option<String> {
    let (inert, others): (Vec<_>, Vec<_>) = code(impact).into_iter().partition(|it| is_inert(it));
    (!others.is_empty() && inert.len() >= LEAST_WORTH_COUNTING.max(others.len())).then(|| {
        let kinds = inert_kinds(&inert).map(|it| format!(" but {it}")).unwrap_or_default();
        format!("no code{kinds} changed in {}", count(inert.len(), "more file"))
    })
}

/// "edits route `POST /refunds`": the diff shows a handler, and seldom its address. The tier has
/// named one that is `cited`.
pub fn entry_points(impact: &Impact, cited: Option<&Surface>) -> Option<String> {
    let edited = digest::changed_symbols(impact).into_iter();
    let edited =
        edited.filter(|(_, it)| matches!(it.change, SymbolChange::Signature | SymbolChange::Body));
    let edited = edited.map(|(change, it)| (digest::symbol_place(change, it), &it.name));
    let handlers = BTreeMap::from_iter(edited);
    let entries = impact.review.surfaces.iter().filter(|it| {
        // The function `refund` is evidently the command `shop refund`.
        let is_evident = |handler: &&String| {
            !it.says.starts_with("route")
                && it.says.replace('-', "_").ends_with(&format!("{handler}`"))
        };
        handlers.get(&it.at).is_some_and(|handler| !is_evident(handler))
            && cited.is_none_or(|cited| cited.says != it.says)
            && ["route", "command", "task"].iter().any(|noun| it.says.starts_with(noun))
    });
    let names = some_of(digest::grouped(entries, |it| &it.says).into_iter().map(|it| it.0), 2);
    (!names.is_empty()).then(|| format!("edits {names}"))
}

/// The changed sources of extension modules, of which nothing is known.
pub fn compiled(impact: &Impact) -> Vec<&RepoPath> {
    let gaps = impact.gaps.iter().filter(|it| it.kind == GapKind::NotPython);
    gaps.map(|it| &it.path).filter(|it| is_compiled(it)).collect()
}

/// How many functions and methods outside the tests are edited or added.
pub fn functions(impact: &Impact) -> usize {
    let changes = [SymbolChange::Signature, SymbolChange::Body, SymbolChange::Added];
    let symbols = code(impact).into_iter().flat_map(|it| &it.symbols);
    symbols
        .filter(|it| {
            it.kind <= DefinitionKind::Method && changes.contains(&it.change) && !it.respelled
        })
        .count()
}

/// The changed Python files outside the tests.
fn code(impact: &Impact) -> Vec<&Change> {
    let tests = digest::test_code(impact);
    let is_code = |change: &&Change| {
        matches!(change.state, State::Scanned | State::Deleted | State::Unparsed)
            && !tests.contains(change.path.as_str())
            && change.edit != Some(Edit::Unchanged)
    };
    impact.changes.iter().filter(is_code).collect()
}

fn acts(symbol: &ChangedSymbol) -> bool {
    symbol.change <= SymbolChange::Added && !symbol.respelled
}

/// An import that comes or goes with annotations or new spellings is taken to be for them.
fn is_inert(change: &Change) -> bool {
    let is_typed =
        change.symbols.iter().any(|it| it.change == SymbolChange::Annotation || it.respelled);
    let is_for_types = |it: &ChangedSymbol| {
        is_typed
            && it.kind == DefinitionKind::Import
            && matches!(it.change, SymbolChange::Added | SymbolChange::Removed)
    };
    (change.state, change.edit) == (State::Scanned, Some(Edit::Modified))
        && change.symbols.iter().all(|it| !acts(it) || is_for_types(it))
}

/// Absent if nothing but words changed in them.
fn inert_kinds(changes: &[&Change]) -> Option<String> {
    let symbols = changes.iter().flat_map(|it| &it.symbols);
    let kinds = BTreeSet::from_iter(symbols.filter_map(|it| match it.change {
        _ if it.kind == DefinitionKind::Import => Some("imports"),
        _ if it.respelled => Some("names or help texts"),
        SymbolChange::Annotation => Some("annotations"),
        SymbolChange::Order => Some("the order of definitions or imports"),
        _ => None,
    }));
    (!kinds.is_empty()).then(|| Vec::from_iter(kinds).join(" and "))
}

/// A file in which only comments or layout changed has no symbol to go by.
fn inert_names(change: &Change) -> Vec<&str> {
    Some(names_in(change, |_| true))
        .filter(|it| !it.is_empty())
        .unwrap_or(vec![change.path.as_str()])
}

/// A file goes by its path if it came or went whole, or is a tool, an example or a migration.
/// Imports come and go with the edits that need them.
fn names_in(change: &Change, counts: fn(&ChangedSymbol) -> bool) -> Vec<&str> {
    let is_whole =
        matches!(change.edit, Some(Edit::Added | Edit::Deleted)) || !is_shipped(&change.path, None);
    let symbols = change.symbols.iter().filter(|it| counts(it));
    let named = symbols.clone().filter(|it| {
        !is_whole && !matches!(it.kind, DefinitionKind::Import | DefinitionKind::ModuleCode)
    });
    let mut names = Vec::from_iter(named.map(|symbol| symbol.name.as_str()));
    let has_more = change.edit != Some(Edit::Modified) || symbols.clone().count() > 0;
    let has_statements = symbols.clone().any(|it| it.kind == DefinitionKind::ModuleCode);
    names.extend((names.is_empty() && has_more || has_statements).then_some(change.path.as_str()));
    names
}
