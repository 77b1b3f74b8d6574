//! A test proves less than it did.

mod assertion;
mod body;
mod deselection;
mod edits;
mod expectations;
pub mod functions;
mod reader;
mod renames;
mod shared;
mod skips;
mod surroundings;
mod tables;

pub use self::expectations::edited_expectations;

use rustc_hash::FxHashSet;

use self::assertion::Strength;
use self::body::Quote;
use self::edits::Weakening;
use self::functions::{TestFunction, functions};
use self::renames::RenamedTests;
use self::skips::NamedSkips;
use self::surroundings::RestOfChange;
use super::Draft;
use super::support::requirements;
use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location, Side, State, digest};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::words::some_names;

pub fn find(evidence: &Evidence<'_>, [old, new]: &Versions<'_>) -> Vec<Draft> {
    let mut drafts = deselection::find(evidence);
    let old_tests = || old.iter().filter(|it| it.left_out.is_none());
    let around = RestOfChange::new(evidence, old, new);
    drafts.extend(shared::replaced(evidence, old, new, &around));
    drafts.extend(tables::find(evidence, &around));
    let renamed = RenamedTests::new(evidence, old, new);
    let replaced = renamed.replaced_in_place();
    let (mut weakened, mut deleted) = (Vec::new(), Vec::new());
    for was in old_tests() {
        match renamed.of(was) {
            Some(now) => {
                weakened.extend(weakening(was, now, &renamed, &around).map(|it| (now, it)))
            }
            None if renamed.is_rewritten(was) || renamed.is_renamed(was) => {}
            None if replaced.contains(&(was.path, &*was.id)) => {}
            None if was.body.is_skipped()
                || was.body.calls.is_empty() && was.body.checks.is_empty() => {}
            None => deleted.push(was),
        }
    }
    weakened.extend(shared::weakened_helpers(evidence, old, &renamed, &around));
    let kept: FxHashSet<_> =
        old.iter().filter_map(|it| renamed.of(it)).map(|it| (it.path, &it.id)).collect();
    let added = new.iter().filter(|it| it.left_out.is_none() && !kept.contains(&(it.path, &it.id)));
    weakened.extend(added.filter_map(|it| Some((it, cannot_fail(it, &around)?))));
    // The same edit to many tests of a file is one finding, as is a mark on their class.
    for ((path, says), tests) in digest::grouped(&weakened, |(now, it)| (now.path, &it.1)) {
        let at = Location::new(path, tests[0].1.0.unwrap_or(tests[0].0.line));
        drafts.push(draft(&tests.iter().map(|(now, _)| *now).collect::<Vec<_>>(), at, says));
    }
    let drops_a_python = !deleted.is_empty() && requirements::drops_a_python(evidence);
    for (path, tests) in digest::grouped(deleted, |it| it.path) {
        let goes_with_feature = |it: &&TestFunction<'_>| {
            around
                .names_what_is_gone(it.body.names.iter().chain(&it.body.literals).chain([&it.name]))
                || drops_a_python && it.body.skips.iter().any(|it| asks_for_python(&it.quote.text))
        };
        let (explained, bare): (Vec<_>, Vec<_>) = tests.into_iter().partition(goes_with_feature);
        // Where most tests go with a feature, so do those that reach it through their set-up.
        if bare.len() >= explained.len()
            && !renamed.are_now_rows(&bare)
            && !is_of_deleted_module(evidence, path)
        {
            let at = Location { path: path.clone(), line: bare[0].line, side: Side::Base };
            let (was, it) = if bare.len() == 1 { ("was", "it") } else { ("were", "they") };
            drafts.push(draft(
                &bare,
                at,
                &format!("{was} deleted, though nothing that {it} named was removed"),
            ));
        }
    }
    drafts
}

/// The functions of the edited test files, at the base and now.
type Versions<'a> = [Vec<TestFunction<'a>>; 2];

pub fn versions<'a>(evidence: &'a Evidence<'_>) -> Versions<'a> {
    let Evidence { graph, changes, .. } = evidence;
    let (mut old, mut new) = (Vec::new(), Vec::new());
    let edited = changes.iter().filter(|it| {
        FileKind::of(&it.path) == FileKind::Python && it.edit != Some(Edit::Unchanged)
    });
    let edited: Vec<_> = edited
        .filter(|it| graph.project.is_test_code(&it.path) || it.edit == Some(Edit::Added))
        .collect();
    if !edited.iter().any(|it| graph.project.is_test_code(&it.path)) {
        return [old, new];
    }
    let skips = NamedSkips::of(evidence);
    for change in edited {
        let read = |side| functions(evidence, &change.path, side, &skips);
        let now = read(Side::Current);
        // Of a file that cannot be read, it is not known what it has lost.
        if now.is_some() || change.state == State::Deleted {
            old.extend(read(Side::Base).unwrap_or_default());
            new.extend(now.unwrap_or_default());
        }
    }
    [old, new]
}

/// `skipif(sys.version_info >= (3, 9))`, or `skipUnless(PY38)`.
fn asks_for_python(skip: &str) -> bool {
    ["version_info", "py3", "python"].iter().any(|it| skip.to_lowercase().contains(it))
}

/// `test_fax.py` goes with `fax.py`, and an application's tests with the application.
fn is_of_deleted_module(Evidence { graph, changes, .. }: &Evidence<'_>, tests: &RepoPath) -> bool {
    let subject = tests.file_name().replace("test_", "").replace("_test", "");
    let mut deleted = changes
        .iter()
        .filter(|it| it.state == State::Deleted && !graph.project.is_test_code(&it.path));
    deleted.any(|it| {
        it.path.file_name() == subject
            || (it.path.file_name() == "__init__.py" && tests.is_under(&it.path.folder()))
    })
}

fn weakening(
    was: &TestFunction<'_>,
    now: &TestFunction<'_>,
    renamed: &RenamedTests<'_>,
    around: &RestOfChange<'_, '_>,
) -> Option<Weakening> {
    match &now.left_out {
        Some(_) if renamed.called.contains(&*now.name) || renamed.is_rewritten(was) => None,
        Some(why) if was.name == now.name => Some((None, format!("stopped running, as {why}"))),
        Some(why) => Some((None, format!("ran as `{}`, and no longer runs, as {why}", was.id))),
        None => edits::weakening(&was.body, &now.body, around),
    }
}

/// For a new test. One with no assertion at all may be meant to show that nothing is raised.
fn cannot_fail(test: &TestFunction<'_>, around: &RestOfChange<'_, '_>) -> Option<Weakening> {
    let checks = &test.body.checks;
    // `a == a` is a fair test of `__eq__`, and `a.key is a.key` one of a property's cache.
    let topics = ["eq", "reflex", "compar", "ident", "cach", "memo", "consistent"];
    let is_about_equality = topics.iter().any(|it| test.id.to_lowercase().contains(it));
    let is_empty = checks.iter().all(|it| it.strength == Strength::Nothing)
        && around.checks_in_helpers(&test.body, &test.body)[1] == 0;
    let Quote { text, line } = &checks.first().filter(|_| is_empty && !is_about_equality)?.quote;
    Some((Some(*line), format!("cannot fail, with no check but {text}")))
}

fn draft(tests: &[&TestFunction<'_>], at: Location, says: &str) -> Draft {
    let names = some_names(tests.iter().map(|it| &it.name), 2);
    let cause = Cause { says: format!("{names} changed"), subject: tests[0].id.clone(), at };
    Draft::at_cause(cause, tests[0].id.clone(), format!("{names} {says}"))
}
