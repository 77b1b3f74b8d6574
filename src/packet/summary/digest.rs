//! Groupings and phrases that the summary and the views share, so that they say the same thing.

use std::collections::{BTreeMap, BTreeSet};

use crate::packet::{
    Cause, Change, ChangedSymbol, DefinitionKind, Edit, Finding, Gap, GapScope, Impact, Location,
    Relationship, Rule, Run, RunClass, Section, SelectionSource, State, Surface, SymbolChange,
    Tests, WrongVersion,
};
use crate::words::{count, without_parameters};

/// One link for each file that the change reaches: its most telling one, most telling first.
pub fn consumers<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<&'a Relationship> {
    let mut links: Vec<_> = changes.into_iter().flat_map(Change::reach).collect();
    links.sort_by_key(|link| {
        (link.uses_changed.is_empty(), link.section == Section::Tests, link.depth, &link.consumer)
    });
    let mut seen = BTreeSet::new();
    links.retain(|link| seen.insert(&link.consumer));
    links
}

/// The packages of `links`, each with its links, largest first.
pub fn by_package<'a>(links: &[&'a Relationship]) -> Vec<(&'a str, Vec<&'a Relationship>)> {
    let mut packages = grouped(links.iter().copied(), |link| match link.package.as_str() {
        "" => ".",
        name => name,
    });
    packages.sort_by_key(|(name, links)| (std::cmp::Reverse(links.len()), *name));
    packages
}

/// Findings with one cause together, in the order of their most serious one.
pub fn by_cause(findings: &[Finding]) -> Vec<(&Cause, Vec<&Finding>)> {
    grouped(findings, |finding| &finding.cause)
}

/// Runs by class, those most in need of attention first.
pub fn by_class(runs: &[Run]) -> Vec<(RunClass, Vec<&Run>)> {
    let mut classes = grouped(runs, |run| run.class);
    classes.sort_by_key(|(class, _)| *class);
    classes
}

pub fn tests_that_ran(runs: &[Run]) -> Vec<&Run> {
    let ran = |run: &&Run| match run.class {
        RunClass::Skipped | RunClass::HarnessError => false,
        RunClass::Environment => {
            !run.detail.as_ref().is_some_and(|it| it.starts_with("not reached"))
        }
        _ => true,
    };
    runs.iter().filter(ran).collect()
}

/// Groups items by key, in the order in which the keys first appear.
pub fn grouped<T, K: Ord + Copy>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut places = BTreeMap::new();
    let mut groups = Vec::new();
    for item in items {
        let key = key(&item);
        let place = *places.entry(key).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

pub fn gaps(impact: &Impact, scope: GapScope) -> Vec<&Gap> {
    impact.gaps.iter().filter(|gap| gap.scope == scope).collect()
}

/// The changed symbols with their files: the product's first, and the likeliest to break a consumer.
pub fn changed_symbols(impact: &Impact) -> Vec<(&Change, &ChangedSymbol)> {
    let mut symbols: Vec<_> = (impact.changes.iter())
        .flat_map(|change| change.symbols.iter().map(move |symbol| (change, symbol)))
        .collect();
    // Imports come and go with the edits that need them, which say more.
    if symbols.iter().any(|(_, symbol)| symbol.kind != DefinitionKind::Import) {
        symbols.retain(|(_, symbol)| symbol.kind != DefinitionKind::Import);
    }
    let tests = test_code(impact);
    symbols.sort_by_key(|(change, symbol)| (tests.contains(change.path.as_str()), symbol.change));
    symbols
}

/// The changed Python files that hold tests or support them.
pub fn test_code(impact: &Impact) -> BTreeSet<&str> {
    let whole =
        impact.review.surfaces.iter().filter(|it| is_test_file(it) && it.says.ends_with(".py`"));
    let edited = impact.tests.edited.iter().filter_map(|it| it.id.split("::").next());
    whole.map(|surface| surface.at.path.as_str()).chain(edited).collect()
}

/// Whether it stands for a whole file among the tests, of code or of data, and not for a setting.
pub fn is_test_file(surface: &Surface) -> bool {
    surface.name == "tests-and-checkers" && surface.says.starts_with('`')
}

/// Whether there is a diff, and not only a list of paths.
pub fn has_base(impact: &Impact) -> bool {
    impact.capture.selection.base.is_some()
}

/// Whether "none was found" may be said of this path's consumers.
pub fn was_searched(change: &Change) -> bool {
    match change.state {
        State::Scanned | State::Deleted | State::Unparsed => true,
        State::Missing | State::OutsideRoots | State::NotPython | State::Prose => false,
    }
}

/// What became of a path, in words that follow it.
pub fn path_says(change: &Change) -> &'static str {
    match (change.state, change.edit) {
        (State::Missing, _) => "does not exist, so it was not scanned",
        (State::OutsideRoots, _) => "is outside the scanned roots",
        (State::Deleted, _) | (_, Some(Edit::Deleted)) => "was deleted",
        (_, Some(Edit::Unchanged)) => "is the same as at the base",
        (State::Unparsed, _) => "could not be wholly parsed",
        (State::NotPython, _) if change.path.is_under(".caveat/claims") => "is a claim",
        (State::NotPython, None) => "is not Python, so it was not scanned",
        (State::NotPython, Some(Edit::Added)) => "was added",
        (State::NotPython, Some(Edit::Modified)) => "was edited",
        (State::Prose, _) if change.counts.files > 0 => "is a document that code reads",
        (State::Prose, _) => "is prose",
        (State::Scanned, None) => "counts as changed throughout, as there is no base",
        (State::Scanned, Some(Edit::Added)) => "was added",
        (State::Scanned, Some(Edit::Modified)) if change.symbols.is_empty() => {
            "changed in comments or layout only"
        }
        (State::Scanned, Some(Edit::Modified)) => "was edited",
    }
}

/// "`Rate.apply` gained a required parameter `year`".
pub fn symbol_says(symbol: &ChangedSymbol) -> String {
    let from = symbol.from.as_ref().map(|from| format!(" from `{from}`")).unwrap_or_default();
    let happened = symbol.detail.clone().unwrap_or_else(|| match symbol.change {
        SymbolChange::Removed => "was removed".into(),
        SymbolChange::Renamed => format!("was renamed{from}"),
        SymbolChange::Moved => format!("was moved{from}"),
        SymbolChange::Signature => "has a new signature".into(),
        SymbolChange::Body => "was edited".into(),
        SymbolChange::Added => "was added".into(),
        SymbolChange::Order => "changed in its order only".into(),
        SymbolChange::Annotation => "changed in annotations only".into(),
        SymbolChange::Docstring => "changed in its docstring only".into(),
    });
    match symbol.name.as_str() {
        "<module>" => format!("module-level code {happened}"),
        name => format!("`{name}` {happened}"),
    }
}

/// "2 tests failed now, but not at the base".
pub fn class_says(class: RunClass, runs: &[&Run]) -> String {
    format!("{} {}", tests_counted(runs.iter().copied()), class_means(class))
}

pub fn class_means(class: RunClass) -> &'static str {
    match class {
        RunClass::Regression => "failed now, but not at the base",
        RunClass::Unclassified => "failed, with no result at the base to compare with",
        RunClass::HarnessError => "could not be started by the runner",
        RunClass::Environment => "timed out or lacked something in the environment",
        RunClass::Nondeterministic => "gave different results on the same code",
        RunClass::ExistingFailure => "failed now and at the base too",
        RunClass::Skipped => "ended as skipped",
        RunClass::Passed => "ran without failing",
    }
}

/// "2 tests", or "7 cases of 2 tests": a test is a function, as in the selection.
pub fn tests_counted<'r>(runs: impl IntoIterator<Item = &'r Run>) -> String {
    let functions = Vec::from_iter(runs.into_iter().map(|run| without_parameters(&run.id)));
    match BTreeSet::from_iter(&functions).len() {
        tests if tests == functions.len() => count(tests, "test"),
        tests => format!("{} of {}", count(functions.len(), "case"), count(tests, "test")),
    }
}

/// "the tests ran on `pluggy` 1.6.0, where the change requires `>=2`".
pub fn version_says(WrongVersion { package, required, installed }: &WrongVersion) -> String {
    match installed {
        Some(installed) => format!(
            "the tests ran on the installed `{package}` {installed}, and the change requires `{required}`"
        ),
        None => format!(
            "the tests ran without `{package}`, which the change requires and is not installed"
        ),
    }
}

pub fn symbol_place(change: &Change, symbol: &ChangedSymbol) -> Location {
    Location { path: change.path.clone(), line: symbol.line, side: symbol.side }
}

/// The message, after its cause unless it names what the cause is about.
pub fn finding_says(finding: &Finding) -> String {
    let Finding { cause, message, rule, .. } = finding;
    // These name a use, and leave it to the cause to say what is wrong with it.
    let needs_cause = matches!(rule, Rule::BrokenReference | Rule::BrokenCall | Rule::MissingAwait);
    let subject = cause.says.split('`').nth(1).unwrap_or(&cause.says).trim_end_matches(".__init__");
    match message.contains(subject) && !needs_cause && finding_place(finding) == cause.at {
        true => message.clone(),
        false => format!("{}: {message}", cause.says),
    }
}

pub fn finding_place(finding: &Finding) -> Location {
    Location { path: finding.path.clone(), line: finding.line, side: finding.side }
}

/// The line of the consumer that uses the change, or else the one that shows the link.
pub fn link_place(link: &Relationship) -> String {
    if let Some(first) = &link.first_use {
        return format!("{}:{}", link.consumer, first.line);
    }
    match link.witnesses.first() {
        Some(witness) if witness.path == link.consumer => {
            format!("{}:{}", witness.path, witness.line)
        }
        Some(_) | None => link.consumer.to_string(),
    }
}

pub fn gap_place(gap: &Gap) -> String {
    let path = if gap.path.is_empty() { "." } else { gap.path.as_str() };
    gap.line.map_or_else(|| path.to_owned(), |line| format!("{path}:{line}"))
}

/// The first digits of a state id or a commit id.
pub fn short_id(id: &str) -> &str {
    let digits = id.strip_prefix("sha256:").unwrap_or(id);
    digits.get(..8).unwrap_or(digits)
}

pub fn test_files(tests: &Tests) -> usize {
    tests.selected.iter().map(|test| test.file()).collect::<BTreeSet<_>>().len()
}

/// Whether the advice is to run every test.
pub fn is_whole_suite(tests: &Tests) -> bool {
    tests.is_most_of_the_suite() || (!tests.escalations.is_empty() && tests.count == tests.total)
}

/// The command that runs the selected tests, from the repository's root.
pub fn verify_command(impact: &Impact) -> String {
    let quoted = |word: &str| shlex::try_quote(word).map_or_else(|_| word.into(), String::from);
    let selection = &impact.capture.selection;
    // A push moves the branch's own remote name, which then no longer means the base.
    let moves_with_push = |name: &str| {
        let branch = impact.capture.branch.as_deref();
        selection.source == SelectionSource::PrePush
            && name.split_once('/').map(|(_, it)| it) == branch
    };
    let name = selection.base_name.as_deref().filter(|name| !moves_with_push(name));
    let base = name.or(selection.base.as_deref().map(short_id));
    let is_listed = match selection.source {
        SelectionSource::Arguments | SelectionSource::PathsFrom => true,
        SelectionSource::Since | SelectionSource::PrePush | SelectionSource::GithubEvent => false,
    };
    if let Some(base) = base.filter(|_| !is_listed) {
        return format!("caveat verify --since {}", quoted(base));
    }
    let argument = |change: &Change| match change.path.starts_with('-') {
        true => quoted(&format!("./{}", change.path)),
        false => quoted(&change.path),
    };
    let paths = match impact.changes.len() {
        1..=3 => impact.changes.iter().map(argument).collect::<Vec<_>>().join(" "),
        _ => "PATH...".to_owned(),
    };
    let base = base.map(|base| format!(" --base {}", quoted(base))).unwrap_or_default();
    format!("caveat verify {paths}{base}")
}

/// `singular` after one thing, and `plural` after any other number.
pub fn agreeing<'a>(things: usize, singular: &'a str, plural: &'a str) -> &'a str {
    if things == 1 { singular } else { plural }
}
