//! What else the change did, which may explain why a test checks less.

use std::cell::OnceCell;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Assertion, CheckKey, Row, TestBody};
use super::functions::{TestFunction, functions};
use crate::evidence::Evidence;
use crate::packet::{Edit, Side, SymbolChange};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::python::SymbolKind;
use crate::rules::support::bytes::bytes_at;
use crate::rules::support::deprecation::Deprecations;
use crate::semantic::{Graph, Sym};
use crate::text::decode;

/// A shorter text may be found anywhere by chance.
const SHORTEST_TEXT: usize = 4;
const LONG_VALUE: usize = 20;
/// How many helpers deep assertions are looked for.
const HELPER_DEPTH: usize = 3;

pub struct RestOfChange<'a, 'e> {
    evidence: &'a Evidence<'e>,
    /// The helpers and fixtures of the edited test files by name, at the base and now.
    helpers: [FxHashMap<&'a str, &'a TestFunction<'a>>; 2],
    gained_checks: FxHashSet<CheckKey>,
    /// Digests of the expected values that are too long to be alike by chance.
    gained_values: FxHashSet<u64>,
    gained_rows: FxHashSet<u64>,
    /// Definitions and parameters that the product has lost, or has now deprecated.
    lost_names: FxHashSet<&'a str>,
    /// Of the edited files that are neither tests nor prose, the lines that are gone, and all that
    /// is there now.
    product: OnceCell<[String; 2]>,
}

impl<'a, 'e> RestOfChange<'a, 'e> {
    pub fn new(
        evidence: &'a Evidence<'e>,
        old: &'a [TestFunction<'a>],
        new: &'a [TestFunction<'a>],
    ) -> Self {
        let helpers = |all: &'a [TestFunction<'a>]| {
            all.iter().filter(|it| it.left_out.is_some()).map(|it| (&*it.name, it)).collect()
        };
        Self {
            evidence,
            helpers: [helpers(old), helpers(new)],
            gained_checks: gained(old, new, |it| {
                it.checks.iter().filter(|it| it.disabled_by.is_none()).map(Assertion::key).collect()
            }),
            gained_values: gained(old, new, |it| {
                let is_long = |it: &&Assertion| {
                    it.expected_text.as_ref().is_some_and(|it| it.len() >= LONG_VALUE)
                };
                it.checks
                    .iter()
                    .filter(|it| it.is_live() && it.expects_value && it.errors == 0)
                    .filter(is_long)
                    .map(|it| it.expected)
                    .collect()
            }),
            gained_rows: gained(old, new, |it| {
                it.rows.iter().flat_map(|it| [it.digest, it.input]).collect()
            }),
            lost_names: lost_names(evidence),
            product: OnceCell::new(),
        }
    }

    /// Whether the check now stands somewhere else.
    pub fn has_gained(&self, check: &Assertion) -> bool {
        self.gained_checks.contains(&check.key()) || self.gained_values.contains(&check.expected)
    }

    pub fn has_gained_row(&self, row: &Row) -> bool {
        [row.digest, row.input].iter().any(|it| self.gained_rows.contains(it))
    }

    pub fn has_lost(&self, name: &str) -> bool {
        self.lost_names.contains(name)
    }

    /// Whether the edited tests had a helper of this name, and have none now.
    pub fn was_renamed_helper(&self, name: &str) -> bool {
        self.helpers[0].contains_key(name) && !self.helpers[1].contains_key(name)
    }

    /// Whether any of a test's names or texts is one that the change took out of the product.
    pub fn names_what_is_gone(&self, mut words: impl Iterator<Item = impl AsRef<str>>) -> bool {
        let [old, new] = self.product.get_or_init(|| product(self.evidence));
        let is_gone =
            |text: &str| text.len() >= SHORTEST_TEXT && old.contains(text) && !new.contains(text);
        words.any(|word| {
            let word = word.as_ref();
            // A URL is put together from parts, and `len` is not the product's to lose.
            let is_quoted = |part: &str| {
                ['"', '\''].iter().any(|quote| is_gone(&format!("{quote}{part}{quote}")))
            };
            let is_name = word.chars().all(|c| c.is_alphanumeric() || c == '_');
            self.lost_names.contains(word)
                || (word.ends_with("Warning") && old.contains(word))
                || (is_about_deprecation(word) && is_about_deprecation(old))
                || if is_name { is_quoted(word) } else { is_gone(word) }
                || (word.contains('/')
                    && word.split(['/', '?', '"']).any(|part| {
                        part.len() >= SHORTEST_TEXT
                            && (is_gone(&format!("/{part}")) || is_gone(&format!("{part}/")))
                    }))
        })
    }

    /// Whether the product has a function `name` in a module or a class called `owner`.
    pub fn defines(&self, owner: &str, name: &str) -> bool {
        let graph = &self.evidence.graph;
        functions_named(graph, name, false).any(|it| match graph.facts(it.file).class_of(it.id) {
            // An instance is seldom named exactly as its class.
            Some(class) => {
                graph.name(it.file.sym(class)).to_lowercase().contains(&owner.to_lowercase())
            }
            None => graph.module_name(it.file).rsplit('.').next() == Some(owner),
        })
    }

    /// Whether a helper of the tests that is called `name` has an assertion.
    pub fn is_checking_helper(&self, name: &str) -> bool {
        self.in_unchanged_helper(name).is_some_and(|checks| checks > 0)
    }

    /// How many assertions are in the helpers and fixtures that the old and the new body use.
    pub fn checks_in_helpers(&self, old: &TestBody, new: &TestBody) -> [usize; 2] {
        [self.in_helpers(old, 0, HELPER_DEPTH), self.in_helpers(new, 1, HELPER_DEPTH)]
    }

    fn in_helpers(&self, body: &TestBody, side: usize, depth: usize) -> usize {
        let Some(deeper) = depth.checked_sub(1) else { return 0 };
        let of_name = |name: &String| match self.helpers[side].get(&**name) {
            Some(helper) => helper.body.checks.len() + self.in_helpers(&helper.body, side, deeper),
            None if body.calls.contains(name) => self.in_unchanged_helper(name).unwrap_or(0),
            None => 0,
        };
        body.names.iter().map(of_name).sum()
    }

    fn in_unchanged_helper(&self, name: &str) -> Option<usize> {
        let graph = self.evidence.graph;
        let path = graph.path(functions_named(graph, name, true).next()?.file);
        let all = functions(self.evidence, path, Side::Current, &Default::default())?;
        let body = all.into_iter().find(|it| it.name == name)?.body;
        // One that polls for a state gives up by a timeout.
        Some(body.checks.len().max(usize::from(name.trim_start_matches('_').starts_with("wait_"))))
    }
}

fn is_about_deprecation(text: &str) -> bool {
    text.contains("eprecat")
}

fn functions_named(graph: &Graph<'_>, name: &str, in_tests: bool) -> impl Iterator<Item = Sym> {
    let files = graph.file_ids().filter(move |it| graph.file(*it).is_test_code == in_tests);
    let files = files.filter(move |it| graph.facts(*it).may_mention(name));
    let all =
        files.flat_map(move |file| graph.facts(file).symbol_ids().map(move |it| file.sym(it)));
    all.filter(move |it| graph.symbol(*it).kind == SymbolKind::Function && graph.name(*it) == name)
}

/// What the new functions hold more often than the old ones did.
fn gained<T: Hash + Eq>(
    old: &[TestFunction<'_>],
    new: &[TestFunction<'_>],
    items: impl Fn(&TestBody) -> Vec<T>,
) -> FxHashSet<T> {
    // An item that moves is counted where it arrives, so each function is held to its old self.
    let before: FxHashMap<_, &TestFunction<'_>> =
        old.iter().map(|it| ((it.path, &it.id), it)).collect();
    let unchanged: FxHashSet<u64> = old.iter().map(|it| it.digest).collect();
    let arrived = |function: &TestFunction<'_>| {
        let had = before.get(&(function.path, &function.id)).map(|it| items(&it.body));
        let is_only_moved = had.is_none() && unchanged.contains(&function.digest);
        let had: FxHashSet<T> = had.into_iter().flatten().collect();
        items(&function.body).into_iter().filter(move |it| !is_only_moved && !had.contains(it))
    };
    new.iter().flat_map(arrived).collect()
}

fn lost_names<'a>(evidence: &'a Evidence<'_>) -> FxHashSet<&'a str> {
    let Evidence { graph, sources, changed, changes, .. } = evidence;
    let mut deprecations = Deprecations::new(evidence);
    let mut lost = FxHashSet::default();
    for diff in changed.symbols.iter().filter(|diff| !graph.file(diff.file).is_test_code) {
        let (Some(old), Some(id)) = (sources.old_facts(diff.file), diff.before) else { continue };
        let Some(now) = diff.sym() else {
            let is_gone =
                diff.change == SymbolChange::Removed && old.symbol(id).kind != SymbolKind::Import;
            lost.extend(is_gone.then(|| old.name(old.symbol(id).name)));
            continue;
        };
        if deprecations.now(now) && !deprecations.at_base(old, diff.file.sym(id), None) {
            lost.insert(graph.name(now));
        }
        let parameters = old.parameters_of(id).iter().map(|it| old.name(it.name));
        let fields = old.fields().map(|(_, name, _)| name).filter(|_| old.class_of(id).is_some());
        lost.extend(parameters.chain(fields).filter(|it| !graph.facts(diff.file).may_mention(it)));
    }
    let deleted = changes.iter().filter(|it| it.edit == Some(Edit::Deleted));
    let deleted = deleted.filter(|it| !graph.project.is_test_code(&it.path));
    lost.extend(deleted.filter_map(|it| it.module.as_ref()?.rsplit('.').next()));
    lost.remove("");
    lost
}

fn product(Evidence { snapshot, graph, changes, .. }: &Evidence<'_>) -> [String; 2] {
    let is_product =
        |it: &&RepoPath| !graph.project.is_test_code(it) && FileKind::of(it) != FileKind::Prose;
    let paths = changes.iter().map(|change| &change.path).filter(is_product);
    let [old, new]: [String; 2] = [Side::Base, Side::Current].map(|side| {
        paths.clone().filter_map(|it| bytes_at(snapshot, it, side)).map(decode).collect()
    });
    let kept: FxHashSet<&str> = new.lines().map(str::trim).collect();
    let gone = old.split_inclusive('\n').filter(|line| !kept.contains(line.trim())).collect();
    [gone, new]
}
