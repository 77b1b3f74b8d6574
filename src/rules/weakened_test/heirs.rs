//! What each old test has become: it may have moved, been renamed, or merged into another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::TestFunction;

/// A test is taken for another's heir if it has this share of its names, and of its literals.
const HEIR_SHARE: f64 = 0.6;
/// Bounds the search for the heir of one test.
const MOST_CANDIDATES: usize = 200;

#[derive(Default)]
pub struct Heirs<'a> {
    by_id: FxHashMap<(&'a str, &'a str), Vec<&'a TestFunction<'a>>>,
    /// Functions that are new under their id.
    by_digest: FxHashMap<u64, &'a TestFunction<'a>>,
    by_name: FxHashMap<&'a str, &'a TestFunction<'a>>,
    /// Tests that are new or edited, by each literal or called name that they have gained.
    by_gain: FxHashMap<&'a str, Vec<&'a TestFunction<'a>>>,
    /// The tests that are new, by their file.
    added: FxHashMap<&'a str, Vec<&'a TestFunction<'a>>>,
    pub called: FxHashSet<&'a str>,
}

impl<'a> Heirs<'a> {
    pub fn new(old: &'a [TestFunction<'a>], new: &'a [TestFunction<'a>]) -> Self {
        let key = |it: &'a TestFunction<'a>| (it.path.as_str(), it.id.as_str());
        let before: FxHashMap<_, _> = old.iter().map(|it| (key(it), it)).collect();
        let mut heirs = Self::default();
        for function in new {
            heirs.by_id.entry(key(function)).or_default().push(function);
            heirs.called.extend(function.body.calls.iter().map(String::as_str));
            let had = before.get(&key(function));
            if had.is_none() {
                heirs.by_digest.entry(function.digest).or_insert(function);
                heirs.by_name.entry(&function.name).or_insert(function);
                heirs
                    .added
                    .entry(function.path.as_str())
                    .or_default()
                    .extend(function.left_out.is_none().then_some(function));
            }
            let is_gain = |word: &&String| {
                had.is_none_or(|it| {
                    !it.body.literals.contains(*word) && !it.body.calls.contains(*word)
                })
            };
            let words = function.body.literals.iter().chain(&function.body.calls);
            for word in words.filter(is_gain).filter(|_| function.left_out.is_none()) {
                heirs.by_gain.entry(word).or_default().push(function);
            }
        }
        heirs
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
        added.any(|now| {
            let shared =
                now.name.split('_').skip(1).zip(&words).take_while(|(a, b)| a == *b).count();
            let is_named = |word: &&str| now.name.split('_').any(|it| it == *word);
            let has_all = words.iter().any(is_named)
                && words.iter().all(|word| is_named(word) || now.body.calls.contains(*word));
            shared >= 2 && shared as f64 >= HEIR_SHARE * words.len() as f64
                || words.len() >= 2 && has_all
        })
    }

    /// Whether a test that runs has taken over most of it, as when tests merge into rows.
    pub fn is_rewritten(&self, was: &TestFunction<'_>) -> bool {
        let covers = |own: &FxHashSet<String>, other: &FxHashSet<String>| {
            own.intersection(other).count() as f64 >= HEIR_SHARE * own.len() as f64
        };
        let subjects: FxHashSet<String> =
            was.body.calls.iter().filter(|it| !it.starts_with("assert")).cloned().collect();
        let words = if was.body.literals.is_empty() { &subjects } else { &was.body.literals };
        // The rarest words lead to the fewest candidates.
        let mut lists: Vec<_> = words.iter().filter_map(|word| self.by_gain.get(&**word)).collect();
        lists.sort_by_key(|list| list.len());
        lists.into_iter().flatten().take(MOST_CANDIDATES).any(|heir| {
            covers(&was.body.literals, &heir.body.literals) && covers(&subjects, &heir.body.calls)
        })
    }
}
