//! Helpers, fixtures and conftests, through which an edit weakens tests that stay as they are.

use super::body::{Quote, TestBody};
use super::edits::{self, Weakening};
use super::functions::TestFunction;
use super::renames::RenamedTests;
use super::surroundings::RestOfChange;
use crate::evidence::Evidence;
use crate::packet::{Cause, Location};
use crate::path::RepoPath;
use crate::project::is_conftest;
use crate::python::Ast;
use crate::rules::Draft;
use crate::semantic::{FileId, Graph, Sym};

/// The helpers that tests call, and that now check less.
pub fn weakened_helpers<'a>(
    Evidence { graph, .. }: &Evidence<'_>,
    old: &[TestFunction<'_>],
    renamed: &RenamedTests<'a>,
    around: &RestOfChange<'_, '_>,
) -> Vec<(&'a TestFunction<'a>, Weakening)> {
    let weakened = |was: &TestFunction<'_>| {
        let now = renamed.of(was).filter(|it| it.left_out.is_some() && it.digest != was.digest)?;
        let found = edits::checks(&was.body, &now.body, around)?;
        // One that only loses some may have had them to guard its own set-up.
        (found.0.is_some() || now.body.checks.is_empty()).then_some(())?;
        callers(graph, &RepoPath::root(), &now.name).next().map(|_| (now, found))
    };
    old.iter().filter(|it| it.left_out.is_some()).filter_map(weakened).collect()
}

/// What tests call by name, and a conftest or an `autouse` fixture now replaces for all of them.
///
///     @pytest.fixture(autouse=True)
///     def steady(monkeypatch): monkeypatch.setattr("kiln.ramp.minutes", lambda *args: 60)
pub fn replaced(
    evidence: &Evidence<'_>,
    old: &[TestFunction<'_>],
    new: &[TestFunction<'_>],
    around: &RestOfChange<'_, '_>,
) -> Vec<Draft> {
    let Evidence { graph, sources, changed, .. } = evidence;
    let edited = changed.substantial.iter().filter(|it| graph.file(**it).is_test_code);
    let mocks = |all: &[TestFunction<'_>], ast: &dyn Fn(&RepoPath) -> Option<Ast>| {
        let of_file = |path: &RepoPath| {
            let fixtures =
                all.iter().filter(|it| it.path == path && it.is_autouse && it.id == it.name);
            let module = is_conftest(path).then(|| ast(path)).flatten();
            let at_import = module.into_iter().flat_map(|it| TestBody::of_module(&it).mocks);
            let mocks = fixtures.flat_map(|it| it.body.mocks.clone()).chain(at_import);
            Vec::from_iter(mocks.map(|it| (path.clone(), it)))
        };
        Vec::from_iter(edited.clone().flat_map(|it| of_file(graph.path(*it))))
    };
    let had = mocks(old, &|it| sources.old_ast(it));
    let is_old = |test: &Sym| {
        sources.old_facts(test.file).is_none()
            || graph.former_names(test.file).any(|it| it == graph.name(*test))
    };
    let draft = |(path, ([owner, name], mock)): (RepoPath, ([String; 2], Quote))| {
        let is_new = old
            .iter()
            .flat_map(|it| &it.body.mocks)
            .chain(had.iter().map(|it| &it.1))
            .all(|([_, it], _)| *it != name);
        (is_new && (around.defines(&owner, &name) || around.is_checking_helper(&name)))
            .then_some(())?;
        let scope = if is_conftest(&path) { path.folder() } else { path.clone() };
        let test =
            callers(graph, &scope, &name).find(|it| graph.is_named_as_test(*it) && is_old(it))?;
        let (file, test) = (path.file_name(), graph.name(test));
        let message =
            format!("`{file}` now replaces `{name}`, which `{test}` calls, with {}", mock.text);
        let says = format!("`{file}` changed");
        let cause = Cause { says, subject: name.clone(), at: Location::new(&path, mock.line) };
        Some(Draft::at_cause(cause, name, message))
    };
    mocks(new, &|it| sources.ast(it)).into_iter().filter_map(draft).collect()
}

/// The test code under `scope` that calls something of this name.
fn callers<'g>(graph: &'g Graph<'_>, scope: &RepoPath, name: &'g str) -> impl Iterator<Item = Sym> {
    let is_wanted =
        move |it: &FileId| graph.file(*it).is_test_code && graph.path(*it).is_under(scope);
    graph.file_ids().filter(is_wanted).flat_map(move |file| {
        Vec::from_iter(graph.facts(file).calls_to(&[name]).map(|(site, ..)| file.sym(site.owner)))
    })
}
