//! The ways in which a project keeps files and tests from being collected.

use globset::Glob;
use rustc_hash::FxHashSet;

use super::Collection;
use super::made::helper_calls;
use crate::path::{RepoPath, folder_of};
use crate::python::{Expr, ExprId, Facts, Role, Setting, SymbolKind, Traits, Use};
use crate::semantic::{FileId, Graph, Sym, Value, is_stdlib};
use crate::text::words_in;

const HOOK: &str = "pytest_ignore_collect";
const SKIPS: [&str; 3] = ["skip", "importorskip", "SkipTest"];
const LATER: Setting = Setting::DEFERRED.union(Setting::TYPE_ONLY);

/// The files whose import may end in a skip: by a call, through any helpers, or by what they import.
/// pytest then knows no id in them.
pub fn skipping_files(graph: &Graph<'_>) -> FxHashSet<FileId> {
    let (mut files, mut helpers) = (FxHashSet::default(), FxHashSet::default());
    let mut names = SKIPS.to_vec();
    while !names.is_empty() {
        let callers = graph.map_files(|file| {
            let facts = graph.facts(file);
            let uses = if facts.may_mention_any(&names) { &facts.uses[..] } else { &[] };
            // A variable may be another name for a helper.
            let may_skip = |site: &&Use| {
                let callee = facts.uncalled(site.expr).0;
                facts.through_constant(callee) != callee
                    || facts.last_name(callee).is_some_and(|it| names.contains(&it))
            };
            let skipping =
                uses.iter().filter(may_skip).filter(|it| skips(graph, file, it, &helpers));
            Vec::from_iter(skipping.map(|site| (file.sym(site.owner), site.setting)))
        });
        names.clear();
        for (caller, setting) in callers.into_iter().flatten() {
            if !setting.contains(Setting::DEFERRED) {
                files.insert(caller.file);
            } else if !graph.is_named_as_test(caller) && helpers.insert(caller) {
                names.push(graph.name(caller));
            }
        }
    }
    let mut known = 0;
    while std::mem::replace(&mut known, files.len()) < files.len() {
        let importers = graph.map_files(|file| {
            let is_eager = |import| !graph.facts(file).import(import).setting.intersects(LATER);
            let imported = graph.imports_in(file).filter(|it| is_eager(it.0)).map(|it| it.1);
            imported.chain(graph.packages_above(file)).any(|it| files.contains(&it)).then_some(file)
        });
        files.extend(importers.into_iter().flatten());
    }
    files
}

/// Whether `site` calls one of [`SKIPS`] or of `helpers`.
fn skips(graph: &Graph<'_>, file: FileId, site: &Use, helpers: &FxHashSet<Sym>) -> bool {
    let facts = graph.facts(file);
    let (callee, is_decorator) = (facts.uncalled(site.expr).0, site.role == Role::Decorator);
    if callee == site.expr && !is_decorator {
        return false;
    }
    if let Value::Function(helper) = graph.value(file, callee) {
        return helpers.contains(&helper);
    }
    // Many a parser has a `skip` of its own, and unittest's makes a decorator.
    let is_runners = |name: &str| name.contains("pytest.") || !name.ends_with("skip");
    !is_decorator
        && facts.last_name(callee).is_some_and(|name| SKIPS.contains(&name))
        && facts.dotted(callee).is_some_and(|name| is_runners(&name) && !name.contains(".mark."))
}

/// Whether a decorator of the project's may make a fixture of a test, or leave no function at all.
pub fn may_unmake(graph: &Graph<'_>, file: FileId, decorator: ExprId) -> bool {
    let callee = graph.facts(file).uncalled(decorator).0;
    helper_calls(graph, file, callee, &["fixture"]).is_some()
        || matches!(graph.value(file, callee), Value::Function(helper)
            if helper.file == file && graph.symbol(helper).result == ExprId::UNKNOWN)
}

/// What `__test__` is set to in a module or a class, if that is a plain `True` or `False`.
pub fn test_flag(graph: &Graph<'_>, holder: Sym) -> Option<bool> {
    let flag = graph.class_id(holder).map_or_else(
        || graph.own_member(holder, "__test__"),
        |class| graph.class_member(class, "__test__"),
    )?;
    let is = |text| graph.facts(flag.file).is_literal(graph.symbol(flag).value, text);
    (is("True") || is("False")).then(|| is("True"))
}

/// A conftest's `collect_ignore` and `collect_ignore_glob`, where they do not depend on a condition.
pub fn is_ignored(graph: &Graph<'_>, file: FileId) -> bool {
    let path = graph.path(file);
    let is_listed = |name: &str, matches: &dyn Fn(&str, &str) -> bool| {
        let lists =
            graph.conftests_above(file).filter_map(|it| graph.own_member(it.module(), name));
        // pytest asks only the nearest list about a file, and about each folder on the way to it.
        let mut entry = path.as_str();
        lists.into_iter().any(|list| {
            let (folder, symbol) = (folder_of(graph.path(list.file)), graph.symbol(list));
            let inside = RepoPath::new(entry).unwrap_or_default();
            let inside = inside.relative_to(folder).unwrap_or_default();
            entry = folder;
            !symbol.traits.intersects(Traits::CONDITIONAL | Traits::REBOUND)
                && graph.facts(list.file).strings(symbol.value).iter().any(|it| matches(it, inside))
        })
    };
    is_listed("collect_ignore", &names_path) || is_listed("collect_ignore_glob", &matches_path)
}

/// Whether `entry` is `path` or a folder above it.
fn names_path(entry: &str, path: &str) -> bool {
    let entry = RepoPath::new(entry).filter(|entry| !entry.is_empty());
    entry.zip(RepoPath::new(path)).is_some_and(|(entry, path)| path.is_under(&entry))
}

fn matches_path(glob: &str, path: &str) -> bool {
    Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

/// What a list of tests must mind in a conftest.
impl Collection {
    /// Whether it may have pytest pass over `path`, which is given from the conftest's folder.
    pub fn may_ignore(conftest: &Facts, path: &str) -> bool {
        let named = |name| conftest.symbols.iter().find(|it| conftest.name(it.name) == name);
        let lists = ["collect_ignore", "collect_ignore_glob"].map(named);
        let has_hook = named(HOOK).is_some();
        if !(has_hook || lists.iter().any(Option::is_some)) || probes_only_stdlib(conftest) {
            return false;
        }
        let is_spelled_out = |list| {
            matches!(conftest.expr(list), Expr::Sequence(items)
                if conftest.items(items).iter().all(|item| conftest.string(item.value).is_some()))
        };
        let mut values = lists.iter().flatten().flat_map(|list| conftest.alternatives(list.value));
        let is_computed = has_hook || !values.all(is_spelled_out);
        let deciding = conftest.uses.iter().filter(|site| {
            let owner = conftest.symbol(site.owner);
            owner.kind != SymbolKind::Function || conftest.name(owner.name) == HOOK
        });
        let strings = Vec::from_iter(deciding.flat_map(|site| conftest.strings(site.expr)));
        (is_computed && strings.is_empty())
            || strings.iter().any(|text| {
                names_path(text, path)
                    || path.ends_with(&format!("/{text}"))
                    || (text.contains('*') && matches_path(text, path))
                    || (is_computed && hints_at(text, path))
            })
    }
}

/// Whether what the conftest tries to import is there in every Python that caveat runs.
fn probes_only_stdlib(conftest: &Facts) -> bool {
    let tried = conftest.imports.iter().filter(|it| it.setting.contains(Setting::GUARDED));
    let mut tried = tried.map(|import| conftest.name(import.module)).peekable();
    tried.peek().is_some() && tried.all(|module| module.split('.').next().is_some_and(is_stdlib))
}

/// Whether `text`, which may be a pattern, starts with a part of `path` that not every test has.
fn hints_at(text: &str, path: &str) -> bool {
    let mut words = words_in(text);
    let word = words.find(|word| !"tests/test_.py".contains(word));
    word.is_some_and(|word| word.len() > 2 && path.contains(word))
}
