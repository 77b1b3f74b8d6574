//! A test proves less than it did.

mod assertion;
mod body;
mod deselection;
mod edits;
mod functions;
mod surroundings;

use rustc_hash::{FxHashMap, FxHashSet};

use self::edits::Loss;
use self::functions::{Function, functions};
use self::surroundings::Surroundings;
use super::Draft;
use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location, Side, State, digest};
use crate::project::FileKind;
use crate::words::some_of;

/// A test is taken for another's heir if it has this share of its names, and of its literals.
const HEIR_SHARE: f64 = 0.6;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let mut drafts = deselection::find(evidence);
    let (old, new) = versions(evidence);
    let old_tests = || old.iter().filter(|it| it.left_out.is_none());
    if old_tests().next().is_none() {
        return drafts;
    }
    let around = Surroundings::new(evidence, &old, &new);
    let heirs = Heirs::new(&old, &new);
    let (mut weakened, mut deleted) = (Vec::new(), Vec::new());
    for was in old_tests() {
        match heirs.of(was) {
            Some(now) => weakened.extend(loss(was, now, &heirs, &around).map(|loss| (now, loss))),
            None if heirs.is_rewritten(was) => {}
            None => deleted.push(was),
        }
    }
    // A mark on a class or a module is one edit, however many tests it skips.
    let edits = digest::grouped(&weakened, |(now, loss)| {
        (now.path, loss.line.unwrap_or(now.line), &loss.says)
    });
    for ((path, line, says), tests) in edits {
        let tests: Vec<_> = tests.iter().map(|(now, _)| *now).collect();
        drafts.push(draft(&tests, Location::new(path, line), says));
    }
    for (path, tests) in digest::grouped(deleted, |it| it.path) {
        let goes_with_feature = |it: &&&Function<'_>| {
            around.names_what_is_gone(it.body.names.iter().chain(&it.body.literals))
        };
        let (explained, bare): (Vec<&&Function<'_>>, Vec<_>) =
            tests.iter().partition(goes_with_feature);
        // Where most tests go with a feature, so do those that reach it through their set-up.
        if bare.len() >= explained.len() && !is_of_deleted_module(evidence, path) {
            let at = Location { path: path.clone(), line: bare[0].line, side: Side::Base };
            let verb = digest::agreeing(
                bare.len(),
                "was deleted, and the code that it",
                "were deleted, and the code that they",
            );
            drafts.push(draft(
                &bare.into_iter().copied().collect::<Vec<_>>(),
                at,
                &format!("{verb} tested stays"),
            ));
        }
    }
    drafts
}

/// The functions of the edited test files, at the base and now.
fn versions<'a>(
    Evidence { sources, graph, changes, .. }: &'a Evidence<'_>,
) -> (Vec<Function<'a>>, Vec<Function<'a>>) {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    let edited = changes.iter().filter(|it| {
        FileKind::of(&it.path) == FileKind::Python && it.edit != Some(Edit::Unchanged)
    });
    let edited: Vec<_> = edited
        .filter(|it| graph.project.is_test_code(&it.path) || it.edit == Some(Edit::Added))
        .collect();
    if edited.iter().all(|it| it.edit == Some(Edit::Added)) {
        return (old, new);
    }
    for change in edited {
        let (path, now) = (&change.path, sources.ast(&change.path));
        // Of a file that cannot be read, it is not known what it has lost.
        if now.is_some() || change.state == State::Deleted {
            old.extend(
                sources.old_ast(path).iter().flat_map(|ast| functions(graph.project, path, ast)),
            );
            new.extend(now.iter().flat_map(|ast| functions(graph.project, path, ast)));
        }
    }
    (old, new)
}

/// `test_fax.py` goes with `fax.py`, and an application's tests with the application.
fn is_of_deleted_module(
    Evidence { graph, changes, .. }: &Evidence<'_>,
    tests: &crate::path::RepoPath,
) -> bool {
    let subject = tests.file_name().replace("test_", "").replace("_test", "");
    let mut deleted = changes
        .iter()
        .filter(|it| it.state == State::Deleted && !graph.project.is_test_code(&it.path));
    deleted.any(|it| {
        it.path.file_name() == subject
            || (it.path.file_name() == "__init__.py" && tests.is_under(&it.path.folder()))
    })
}

fn loss(
    was: &Function<'_>,
    now: &Function<'_>,
    heirs: &Heirs<'_>,
    around: &Surroundings<'_, '_>,
) -> Option<Loss> {
    match &now.left_out {
        Some(_) if heirs.called.contains(&*now.name) || heirs.is_rewritten(was) => None,
        Some(why) => Some(Loss {
            says: format!("ran as `{}`, and no longer runs, as {why}", was.id),
            line: None,
        }),
        None => edits::loss(&was.body, &now.body, around),
    }
}

fn draft(tests: &[&Function<'_>], at: Location, says: &str) -> Draft {
    let names = some_of(tests.iter().map(|it| format!("`{}`", it.name)), 2);
    let cause =
        Cause { says: format!("{names} changed"), subject: tests[0].id.clone(), at: at.clone() };
    Draft::new(cause, at, tests[0].id.clone(), format!("{names} {says}"))
}

/// What each old test has become.
struct Heirs<'a> {
    by_id: FxHashMap<(&'a str, &'a str), Vec<&'a Function<'a>>>,
    /// Functions that are new under their id.
    by_digest: FxHashMap<u64, &'a Function<'a>>,
    by_name: FxHashMap<&'a str, &'a Function<'a>>,
    /// Tests that are new or edited, by each literal or called name that they have gained.
    by_gain: FxHashMap<&'a str, Vec<&'a Function<'a>>>,
    called: FxHashSet<&'a str>,
}

impl<'a> Heirs<'a> {
    fn new(old: &'a [Function<'a>], new: &'a [Function<'a>]) -> Self {
        let key = |it: &'a Function<'a>| (it.path.as_str(), it.id.as_str());
        let before: FxHashMap<_, _> = old.iter().map(|it| (key(it), it)).collect();
        let (by_id, by_digest, by_name, by_gain, called) = Default::default();
        let mut heirs = Self { by_id, by_digest, by_name, by_gain, called };
        for function in new {
            heirs.by_id.entry(key(function)).or_default().push(function);
            heirs.called.extend(function.body.calls.iter().map(String::as_str));
            let had = before.get(&key(function));
            if had.is_none() {
                heirs.by_digest.entry(function.digest).or_insert(function);
                heirs.by_name.entry(&function.name).or_insert(function);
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

    fn of(&self, was: &Function<'_>) -> Option<&'a Function<'a>> {
        let namesakes = self.by_id.get(&(was.path.as_str(), was.id.as_str()));
        let kept =
            namesakes.and_then(|all| all.iter().rfind(|it| it.digest == was.digest).or(all.last()));
        kept.or(self.by_digest.get(&was.digest)).or(self.by_name.get(&*was.name)).copied()
    }

    /// Whether a test that runs has taken over most of it, as when tests merge into rows.
    fn is_rewritten(&self, was: &Function<'_>) -> bool {
        let covers = |own: &FxHashSet<String>, other: &FxHashSet<String>, share: f64| {
            own.intersection(other).count() as f64 >= share * own.len() as f64
        };
        let subjects: FxHashSet<String> =
            was.body.calls.iter().filter(|it| !it.starts_with("assert")).cloned().collect();
        let words = if was.body.literals.is_empty() { &subjects } else { &was.body.literals };
        // The rarest words lead to the fewest candidates.
        let mut lists: Vec<_> = words.iter().filter_map(|word| self.by_gain.get(&**word)).collect();
        lists.sort_by_key(|list| list.len());
        lists.into_iter().flatten().take(MOST_CANDIDATES).any(|heir| {
            covers(&was.body.literals, &heir.body.literals, HEIR_SHARE)
                && covers(&subjects, &heir.body.calls, HEIR_SHARE)
        })
    }
}

/// Bounds the search for the heir of one test.
const MOST_CANDIDATES: usize = 200;
