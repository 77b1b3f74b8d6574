//! What each old test has become: it may have moved, been renamed, or merged into another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Assertion;
use super::functions::TestFunction;
use crate::evidence::Evidence;
use crate::impact::SymbolDiff;
use crate::packet::{SymbolChange, digest};
use crate::path::RepoPath;

/// A test is taken for another's successor if it has this share of its names, and of its literals.
const LEAST_OVERLAP: f64 = 0.6;
/// Fewer tests than this are followed into a table one by one.
const FEWEST_FOR_A_TABLE: usize = 4;
/// Bounds the search for the successor of one test.
const MOST_CANDIDATES: usize = 200;

#[derive(Default)]
pub struct RenamedTests<'a> {
    by_id: FxHashMap<(&'a str, &'a str), Vec<&'a TestFunction<'a>>>,
    /// Functions that are new under their id.
    by_digest: FxHashMap<u64, &'a TestFunction<'a>>,
    by_name: FxHashMap<&'a str, &'a TestFunction<'a>>,
    /// The names of tests that are gone, which tell that a test went on but not as which: several
    /// had them, or a kept test of another edited file has.
    merged: FxHashSet<&'a str>,
    /// Tests that are new or edited, by each literal or called name that they have gained.
    by_gain: FxHashMap<&'a str, Vec<&'a TestFunction<'a>>>,
    /// The tests that are new, by their file.
    added: FxHashMap<&'a str, Vec<&'a TestFunction<'a>>>,
    /// By file and the last kept test above: the tests that are gone from there, and the new ones.
    by_place: FxHashMap<(&'a str, &'a str), [Vec<&'a TestFunction<'a>>; 2]>,
    /// The new name of each definition that the change renamed.
    new_names: FxHashMap<&'a str, &'a str>,
    pub called: FxHashSet<&'a str>,
}

impl<'a> RenamedTests<'a> {
    pub fn new(
        evidence: &'a Evidence<'_>,
        old: &'a [TestFunction<'a>],
        new: &'a [TestFunction<'a>],
    ) -> Self {
        let key = |it: &'a TestFunction<'a>| (it.path.as_str(), it.id.as_str());
        let before: FxHashMap<_, _> = old.iter().map(|it| (key(it), it)).collect();
        let mut renamed = Self::default();
        for function in new {
            renamed.by_id.entry(key(function)).or_default().push(function);
            renamed.called.extend(function.body.calls.iter().map(String::as_str));
            let had = before.get(&key(function));
            if had.is_none() {
                renamed.by_digest.entry(function.digest).or_insert(function);
                renamed.by_name.entry(&function.name).or_insert(function);
                let added = renamed.added.entry(function.path.as_str()).or_default();
                added.extend(function.left_out.is_none().then_some(function));
            }
            let is_gain = |word: &&String| {
                had.is_none_or(|it| {
                    !it.body.literals.contains(*word) && !it.body.calls.contains(*word)
                })
            };
            let words = function.body.literals.iter().chain(&function.body.calls);
            for word in words.filter(is_gain).filter(|_| function.left_out.is_none()) {
                renamed.by_gain.entry(word).or_default().push(function);
            }
        }
        let gone = old.iter().filter(|it| !renamed.by_id.contains_key(&key(it)));
        for (name, namesakes) in digest::grouped(gone, |it| it.name.as_str()) {
            let is_beside = |now: &TestFunction<'_>| {
                let is_near = |was: &&TestFunction<'_>| {
                    was.path != now.path && was.path.folder() == now.path.folder()
                };
                now.name == name && now.left_out.is_none() && namesakes.iter().any(is_near)
            };
            let goes_on = match renamed.by_name.contains_key(name) {
                true => namesakes.len() > 1 && renamed.by_name.remove(name).is_some(),
                false => new.iter().any(is_beside),
            };
            renamed.merged.extend(goes_on.then_some(name));
        }
        for (side, all) in [old, new].into_iter().enumerate() {
            let mut above = ("", "");
            for test in all.iter().filter(|it| it.left_out.is_none()) {
                if before.contains_key(&key(test)) && renamed.by_id.contains_key(&key(test)) {
                    above = key(test);
                } else {
                    let place = if above.0 == test.path.as_str() {
                        above
                    } else {
                        (test.path.as_str(), "")
                    };
                    renamed.by_place.entry(place).or_default()[side].push(test);
                }
            }
        }
        let new_name = |diff: &SymbolDiff| {
            let old = evidence.sources.old_facts(diff.file)?;
            Some((old.name(old.symbol(diff.before?).name), evidence.graph.name(diff.sym()?)))
        };
        renamed.new_names = evidence
            .changed
            .symbols
            .iter()
            .filter(|it| it.change == SymbolChange::Renamed)
            .filter_map(new_name)
            .collect();
        renamed
    }

    /// The tests that a new one replaces where they stood, and calls with the same input.
    pub fn replaced_in_place(&self) -> FxHashSet<(&'a RepoPath, &'a str)> {
        let places = self.by_place.values().filter(|[gone, new]| gone.len() <= new.len());
        let pairs = places.flat_map(|[gone, new]| gone.iter().zip(new));
        let alike = pairs.filter(|(was, now)| {
            now.body.checks.iter().any(Assertion::is_live)
                && !was.body.literals.is_disjoint(&now.body.literals)
                && self.subjects(was).iter().any(|it| now.body.calls.contains(it))
        });
        alike.map(|(was, _)| (was.path, was.id.as_str())).collect()
    }

    /// What a test calls, by the names that those have now.
    fn subjects(&self, was: &TestFunction<'_>) -> FxHashSet<String> {
        let calls = was.body.calls.iter().filter(|it| !it.starts_with("assert"));
        calls
            .map(|it| self.new_names.get(&**it).map_or(it.clone(), |it| (*it).to_owned()))
            .collect()
    }

    pub fn of(&self, was: &TestFunction<'_>) -> Option<&'a TestFunction<'a>> {
        let namesakes = self.by_id.get(&(was.path.as_str(), was.id.as_str()));
        let kept =
            namesakes.and_then(|all| all.iter().rfind(|it| it.digest == was.digest).or(all.last()));
        kept.or(self.by_digest.get(&was.digest)).or(self.by_name.get(&*was.name)).copied()
    }

    /// Whether a new test beside it starts with most of its name, as `test_x_raises` does that of
    /// `test_x_is_none`, or has all of its words in its own name and its calls.
    pub fn is_renamed(&self, was: &TestFunction<'_>) -> bool {
        let words: Vec<&str> = was.name.split('_').skip(1).collect();
        let mut added =
            self.added.get(was.path.as_str()).into_iter().flatten().take(MOST_CANDIDATES);
        self.merged.contains(&*was.name)
            || added.any(|now| {
                let shared =
                    now.name.split('_').skip(1).zip(&words).take_while(|(a, b)| a == *b).count();
                let is_named = |word: &&str| now.name.split('_').any(|it| it == *word);
                let has_all = words.iter().any(is_named)
                    && words.iter().all(|word| is_named(word) || now.body.calls.contains(*word));
                shared >= 2 && shared as f64 >= LEAST_OVERLAP * words.len() as f64
                    || words.len() >= 2 && has_all
            })
    }

    /// Whether several tests of a file have given way to new ones that call the same, with about as
    /// many rows.
    pub fn are_now_rows(&self, gone: &[&TestFunction<'_>]) -> bool {
        let subjects: FxHashSet<String> = gone.iter().flat_map(|it| self.subjects(it)).collect();
        let added = gone.first().and_then(|it| self.added.get(it.path.as_str()));
        let alike = added.into_iter().flatten().filter(|it| !it.body.calls.is_disjoint(&subjects));
        let rows: usize = alike.map(|it| it.body.rows.len()).sum();
        gone.len() >= FEWEST_FOR_A_TABLE && rows as f64 >= LEAST_OVERLAP * gone.len() as f64
    }

    /// Whether a test that runs has taken over most of it, as when tests merge into rows.
    pub fn is_rewritten(&self, was: &TestFunction<'_>) -> bool {
        let covers = |own: &FxHashSet<String>, other: &FxHashSet<String>| {
            own.intersection(other).count() as f64 >= LEAST_OVERLAP * own.len() as f64
        };
        let subjects = self.subjects(was);
        let words = if was.body.literals.is_empty() { &subjects } else { &was.body.literals };
        // The rarest words lead to the fewest candidates.
        let mut lists: Vec<_> = words.iter().filter_map(|word| self.by_gain.get(&**word)).collect();
        lists.sort_by_key(|list| list.len());
        lists.into_iter().flatten().take(MOST_CANDIDATES).any(|successor| {
            covers(&was.body.literals, &successor.body.literals)
                && covers(&subjects, &successor.body.calls)
        })
    }
}
