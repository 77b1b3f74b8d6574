//! A test proves less than it did.

mod assertion;
mod body;
mod deselection;
mod edits;
mod functions;
mod heirs;
mod surroundings;

use self::edits::Loss;
use self::functions::{TestFunction, functions};
use self::heirs::Heirs;
use self::surroundings::RestOfChange;
use super::Draft;
use crate::evidence::Evidence;
use crate::packet::{Cause, Edit, Location, Side, State, digest};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::words::some_names;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let mut drafts = deselection::find(evidence);
    let (old, new) = versions(evidence);
    let old_tests = || old.iter().filter(|it| it.left_out.is_none());
    if old_tests().next().is_none() {
        return drafts;
    }
    let around = RestOfChange::new(evidence, &old, &new);
    let heirs = Heirs::new(&old, &new);
    let (mut weakened, mut deleted) = (Vec::new(), Vec::new());
    for was in old_tests() {
        match heirs.of(was) {
            Some(now) => weakened.extend(loss(was, now, &heirs, &around).map(|loss| (now, loss))),
            None if heirs.is_rewritten(was) || heirs.is_renamed(was) => {}
            None => deleted.push(was),
        }
    }
    // The same edit to many tests of a file is one finding, as is a mark on their class.
    for ((path, says), tests) in digest::grouped(&weakened, |(now, loss)| (now.path, &loss.says)) {
        let at = Location::new(path, tests[0].1.line.unwrap_or(tests[0].0.line));
        drafts.push(draft(&tests.iter().map(|(now, _)| *now).collect::<Vec<_>>(), at, says));
    }
    for (path, tests) in digest::grouped(deleted, |it| it.path) {
        let goes_with_feature = |it: &&TestFunction<'_>| {
            around.names_what_is_gone(it.body.names.iter().chain(&it.body.literals))
        };
        let (explained, bare): (Vec<_>, Vec<_>) = tests.into_iter().partition(goes_with_feature);
        // Where most tests go with a feature, so do those that reach it through their set-up.
        if bare.len() >= explained.len() && !is_of_deleted_module(evidence, path) {
            let at = Location { path: path.clone(), line: bare[0].line, side: Side::Base };
            let verb = digest::agreeing(
                bare.len(),
                "was deleted, and the code that it",
                "were deleted, and the code that they",
            );
            drafts.push(draft(&bare, at, &format!("{verb} tested stays")));
        }
    }
    drafts
}

/// The functions of the edited test files, at the base and now.
fn versions<'a>(
    Evidence { sources, graph, changes, .. }: &'a Evidence<'_>,
) -> (Vec<TestFunction<'a>>, Vec<TestFunction<'a>>) {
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

fn loss(
    was: &TestFunction<'_>,
    now: &TestFunction<'_>,
    heirs: &Heirs<'_>,
    around: &RestOfChange<'_, '_>,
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

fn draft(tests: &[&TestFunction<'_>], at: Location, says: &str) -> Draft {
    let names = some_names(tests.iter().map(|it| &it.name), 2);
    let cause = Cause { says: format!("{names} changed"), subject: tests[0].id.clone(), at };
    Draft::at_cause(cause, tests[0].id.clone(), format!("{names} {says}"))
}
