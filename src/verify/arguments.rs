//! The selected tests as arguments for a runner. One that pytest refuses makes it run nothing, so
//! in doubt an argument names a folder.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::capture::Input;
use crate::impact::pytest::Collection;
use crate::packet::SelectedTest;
use crate::path::{RepoPath, folder_of};
use crate::project::is_conftest;
use crate::runtime::around;
use crate::semantic::{FileId, Graph};
use crate::words::{nameable, split_id, without_parameters};

/// One line of the list, and the first test that it stands for.
pub struct Argument<'a> {
    pub text: String,
    pub test: &'a SelectedTest,
}

/// Ids, files and folders as seen from `here`, which the tests lie below.
pub fn for_pytest<'a>(
    analysis: &Analysis,
    tests: &[&'a SelectedTest],
    here: &RepoPath,
) -> Vec<Argument<'a>> {
    let (snapshot, project) = (analysis.snapshot(), analysis.project());
    let (graph, suite) = (analysis.graph(), analysis.tests());
    let plugins = Vec::from_iter(graph.file_ids().filter(|file| {
        let path = graph.path(*file);
        path.contains("plug")
            && !is_conftest(path)
            && graph.own_member(file.module(), "pytest_ignore_collect").is_some()
    }));
    let mut folders: FxHashMap<&str, Option<String>> = FxHashMap::default();
    let widened = tests.iter().map(|test| {
        let file = split_id(&test.id).0;
        let folder = folders.entry(file).or_insert_with(|| {
            let path = RepoPath::new(file)?;
            let folder = folder_to_name(graph, suite, &plugins, &path)?;
            // A folder that is named is collected whole, whatever `testpaths` leaves out.
            let start = project.suite_of(&path).start_of(&path);
            [folder, start, here].into_iter().max_by_key(|it| it.len()).map(str::to_owned)
        });
        // The parameters that a record saw may be gone.
        let id = folder.as_deref().unwrap_or_else(|| without_parameters(&test.id));
        let id = id.strip_prefix(here.as_str()).unwrap_or(id).trim_start_matches('/');
        Argument { text: id.to_owned(), test }
    });
    let mut arguments = distinct(widened.collect(), |id| around(id).collect());
    // pytest knows an option only if a conftest of one of its arguments has added it.
    for (path, _) in
        snapshot.inputs.iter().filter(|(path, it)| is_conftest(path) && has(it, "addoption"))
    {
        let Some((first, inside)) = tests.first().zip(path.relative_to(here)) else { continue };
        let is_below = |it: &Argument<'_>| around(&it.text).any(|group| group == folder_of(inside));
        let adds = |flag: &String| has(&snapshot.inputs[path], flag);
        if !arguments.iter().any(is_below) && project.suite_of(here).flags.iter().any(adds) {
            arguments.push(Argument { text: inside.to_owned(), test: first });
        }
    }
    arguments.iter_mut().filter(|it| it.text.is_empty()).for_each(|it| it.text = ".".into());
    arguments
}

/// Dotted names, which unittest and Django's runner take.
pub fn labels<'a>(
    analysis: &Analysis,
    tests: &[&'a SelectedTest],
    here: &RepoPath,
) -> Vec<Argument<'a>> {
    let roots = &analysis.project().roots;
    let labelled = tests.iter().filter_map(|test| {
        let (file, name) = split_id(without_parameters(&test.id));
        let path = RepoPath::new(file)?;
        let roots = roots.iter().filter(|root| root.package.is_empty()).map(|root| &root.folder);
        let root = roots.chain([here]).filter(|it| path.is_under(it)).max_by_key(|it| it.len())?;
        let module = path.relative_to(root)?.strip_suffix(".py")?.trim_end_matches("/__init__");
        // Only pytest can run a test that is in no class, but its module may hold others.
        let name =
            if name.matches("::").count() == 1 && name.starts_with("::test") { "" } else { name };
        Some(Argument { text: module.replace('/', ".") + &name.replace("::", "."), test })
    });
    distinct(labelled.collect(), |label| {
        label.rmatch_indices('.').map(|(end, _)| &label[..end]).chain([label]).collect()
    })
}

/// Drops the arguments that another one holds. `holders` gives those that would.
fn distinct<'a>(all: Vec<Argument<'a>>, holders: fn(&str) -> Vec<&str>) -> Vec<Argument<'a>> {
    let named: FxHashSet<String> = all.iter().map(|it| it.text.clone()).collect();
    let mut seen = FxHashSet::default();
    let widest = all.into_iter().filter_map(|it| {
        let holders = holders(&it.text).into_iter().filter(|holder| named.contains(*holder));
        let text = holders.min_by_key(|holder| holder.len()).unwrap_or(&it.text).to_owned();
        seen.insert(text.clone()).then_some(Argument { text, ..it })
    });
    widest.collect()
}

fn has(input: &Input, text: &str) -> bool {
    memchr::memmem::find(&input.bytes, text.as_bytes()).is_some()
}

/// The folder to name in the place of a file that must not be named.
fn folder_to_name<'p>(
    graph: &Graph<'_>,
    suite: &Collection,
    plugins: &[FileId],
    path: &'p RepoPath,
) -> Option<&'p str> {
    let for_conftests = path.ancestors().filter_map(|folder| {
        let conftest = graph.file_at(format!("{folder}/conftest.py").trim_start_matches('/'));
        // pytest loads the conftests of its arguments at the start, where a skip is an error. So it
        // does those of the `test*` folders directly in an argument.
        if conftest.is_some_and(|it| suite.skipping.contains(&it)) {
            let is_preloaded = folder.rsplit('/').next().is_some_and(|it| it.starts_with("test"));
            return Some(folder_of(if is_preloaded { folder_of(folder) } else { folder }));
        }
        // It collects a file that is named even if a conftest would ignore it.
        let mut hooks = conftest.iter().chain(plugins.iter().filter(|_| folder.is_empty()));
        let inside = path.relative_to(folder)?;
        hooks.any(|it| Collection::may_ignore(graph.facts(*it), inside)).then_some(folder)
    });
    let for_spelling = Some(nameable(path)).filter(|it| it.len() < path.len());
    for_conftests.chain(for_spelling).min_by_key(|folder| folder.len())
}
