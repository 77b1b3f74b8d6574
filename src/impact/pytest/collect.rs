//! Finding tests as pytest and unittest do.

use std::ops::Range;

use globset::Glob;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::fixture_name;
use crate::capture::Snapshot;
use crate::graph::{ClassId, FileId, Foreign, Graph, Sym, Target};
use crate::packet::{Gap, GapKind};
use crate::path::{RepoPath, folder_of};
use crate::project::Suite;
use crate::python::{Expr, Role, Setting, SymbolKind, Traits};

pub struct Collection {
    /// Sorted by path, then as they stand in the file.
    pub all: Vec<Test>,
    /// pytest hooks that make tests which are not among them.
    pub hooks: Vec<Sym>,
}

pub struct Test {
    pub path: RepoPath,
    /// `TestCart::test_total`. If pytest may not know the test by its name, this is its class, or
    /// is absent, and stands for all that is in the class or the file.
    pub name: Option<String>,
    pub body: Body,
    /// Its id stands for other tests as well.
    pub is_group: bool,
}

pub enum Body {
    /// With the classes that it is collected in, outermost first.
    Function {
        function: Sym,
        classes: Vec<ClassId>,
    },
    /// Whatever tests a metaclass, a decorator or an outside base gives this class.
    Class(ClassId),
    /// Whatever tests the module's own code makes.
    Module,
    Doctests,
}

impl Collection {
    pub fn new(snapshot: &Snapshot, graph: &Graph<'_>) -> Self {
        let mut all: Vec<Test> =
            graph.map_files(|file| tests_in(graph, file)).into_iter().flatten().collect();
        let doctested = snapshot.inputs.par_iter().filter(|(path, input)| {
            graph.project.runs_doctests(path)
                && memchr::memmem::find(&input.bytes, b">>> ").is_some()
        });
        all.par_extend(doctested.map(|(path, _)| Test {
            path: path.clone(),
            name: None,
            body: Body::Doctests,
            is_group: true,
        }));
        all.sort_by(|a, b| a.path.cmp(&b.path));
        let conftests =
            graph.file_ids().filter(|file| graph.path(*file).file_name() == "conftest.py");
        let hooks = conftests.flat_map(|file| {
            let names =
                ["pytest_collect_file", "pytest_pycollect_makeitem", "pytest_pycollect_makemodule"];
            names.into_iter().filter_map(move |name| graph.own_member(file.module(), name))
        });
        Self { all, hooks: hooks.collect() }
    }

    pub fn in_file(&self, path: &RepoPath) -> Range<usize> {
        self.all.partition_point(|test| test.path < *path)
            ..self.all.partition_point(|test| test.path <= *path)
    }

    pub fn hook_gap(graph: &Graph<'_>, hook: Sym) -> Gap {
        let reason = format!("makes tests of its own in `{}`", graph.name(hook));
        Gap::standing(GapKind::CollectionHook, graph.path(hook.file), reason)
            .at(graph.symbol(hook).line)
    }
}

impl Test {
    /// Whether selecting this test runs `other` too.
    pub fn covers(&self, other: &Self) -> bool {
        let rest = |name: &String| other.name.as_ref()?.strip_prefix(name.as_str());
        self.path == other.path
            && self.name.as_ref().is_none_or(|name| {
                rest(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
            })
    }

    /// From the repository's root.
    pub fn id(&self) -> String {
        self.name
            .as_ref()
            .map_or_else(|| self.path.to_string(), |name| format!("{}::{name}", self.path))
    }
}

/// Called at a module's top level, these may add tests to it.
const MAKERS: [&str; 3] = ["globals", "setattr", "scenarios"];

fn tests_in(graph: &Graph<'_>, file: FileId) -> Vec<Test> {
    let (path, facts) = (graph.path(file), graph.facts(file));
    if !graph.file(file).exists
        || !(graph.project.is_test_file(path) || is_for_unittest(graph, file))
        || is_ignored(graph, file)
        || opts_out(graph, file.module())
    {
        return Vec::new();
    }
    // pytest knows no id in a module that skips itself or fails to import.
    let mut at_import = facts.uses.iter().filter(|site| !site.setting.contains(Setting::DEFERRED));
    let skips = at_import.any(|site| {
        let Expr::Call(callee, _) = facts.expr(site.expr) else { return false };
        matches!(facts.last_name(callee), Some("skip" | "importorskip" | "SkipTest"))
            && site.role != Role::Decorator
            && !facts.dotted(callee).is_some_and(|name| name.contains(".mark."))
    });
    let mut collector =
        Collector { graph, path, suite: graph.project.suite_of(path), found: Vec::new() };
    let mut seen = FxHashSet::default();
    let sources = std::iter::once(file).chain(graph.star_sources(file).map(|(source, _)| source));
    for source in sources {
        let facts = graph.facts(source);
        for binding in
            facts.symbol_ids().filter(|id| facts.class_of(*id).is_none()).map(|id| source.sym(id))
        {
            let name = graph.name(binding);
            if (source == file || graph.star_exports(source, name)) && seen.insert(name) {
                collector.binding(
                    binding,
                    &Scope {
                        prefix: String::new(),
                        classes: Vec::new(),
                        is_sure: !skips && facts.problem.is_none(),
                    },
                );
            }
        }
    }
    let makes_tests = facts.problem.is_some()
        || facts.may_mention_any(&MAKERS)
            && facts.calls().any(|(site, callee, _)| {
                facts.symbol(site.owner).kind != SymbolKind::Function
                    && facts.last_name(callee).is_some_and(|name| MAKERS.contains(&name))
            });
    if makes_tests {
        collector.found.push(Test {
            path: path.clone(),
            name: None,
            body: Body::Module,
            is_group: true,
        });
    }
    collector.found
}

struct Collector<'g, 'a> {
    graph: &'g Graph<'a>,
    path: &'g RepoPath,
    suite: &'g Suite,
    found: Vec<Test>,
}

/// The classes around a test.
struct Scope {
    prefix: String,
    classes: Vec<ClassId>,
    /// Whether pytest is sure to know the tests here by their names.
    is_sure: bool,
}

impl Scope {
    fn id(&self) -> Option<String> {
        self.prefix.strip_suffix("::").filter(|_| self.is_sure).map(str::to_owned)
    }
}

impl Collector<'_, '_> {
    fn binding(&mut self, binding: Sym, scope: &Scope) {
        let (graph, name) = (self.graph, self.graph.name(binding));
        let Target::Symbol(sym) = graph.resolve_symbol(binding) else { return };
        let is_unittest = scope
            .classes
            .last()
            .is_some_and(|class| graph.class(*class).foreign == Foreign::TestCase);
        let is_named_so = if is_unittest {
            name.starts_with("test") || name == "runTest"
        } else {
            self.suite.is_test_function(name)
        };
        if !is_named_so && graph.symbol(sym).kind != SymbolKind::Class {
            return;
        }
        let (facts, symbol, traits) =
            (graph.facts(sym.file), graph.symbol(sym), graph.symbol(binding).traits);
        if name.is_empty()
            || traits.intersects(Traits::TYPE_ONLY)
            || (traits.contains(Traits::DELETED) && !traits.contains(Traits::CONDITIONAL))
        {
            return;
        }
        let renames = facts.decorators(sym.id).any(|(name, _)| renames_tests(name));
        let is_sure = scope.is_sure && !traits.contains(Traits::CONDITIONAL) && !renames;
        let test = |is_sure: bool| Test {
            path: self.path.clone(),
            name: if is_sure { Some(format!("{}{name}", scope.prefix)) } else { scope.id() },
            is_group: !is_sure,
            body: Body::Function { function: sym, classes: scope.classes.clone() },
        };
        match (symbol.kind, graph.class_id(sym)) {
            (_, Some(class))
                if !is_unittest && !scope.classes.contains(&class) && scope.classes.len() < 8 =>
            {
                let classes = [&scope.classes[..], &[class]].concat();
                self.class(
                    class,
                    name,
                    Scope { prefix: format!("{}{name}::", scope.prefix), classes, is_sure },
                );
            }
            (SymbolKind::Function, _)
                if is_named_so
                    && fixture_name(facts, sym.id).is_none()
                    && !facts.is_property(sym.id) =>
            {
                self.found.push(test(is_sure && name != "runTest"));
            }
            // `test_other = make_test(...)`, or the same test under a second name.
            (SymbolKind::Variable, _) if is_named_so && may_be_function(graph, sym) => {
                self.found.push(test(false))
            }
            _ => {}
        }
    }

    fn class(&mut self, id: ClassId, name: &str, mut scope: Scope) {
        let (graph, class) = (self.graph, self.graph.class(id));
        let is_unittest = class.foreign == Foreign::TestCase;
        let has_constructor =
            ["__init__", "__new__"].iter().any(|name| graph.class_member(id, name).is_some());
        let is_named_so = self.suite.is_test_class(name) && !has_constructor;
        // An outside base may be a `TestCase` under another name.
        let may_be_unittest =
            class.foreign == Foreign::Framework && graph.file(class.sym.file).is_test_code;
        let is_abstract = || {
            graph
                .ancestors(id)
                .filter(|ancestor| graph.facts(ancestor.sym.file).may_mention("abstractmethod"))
                .flat_map(|ancestor| &ancestor.members)
                .any(|member| {
                    graph.facts(member.file).has_decorator(member.id, "abstractmethod")
                        && graph.class_member(id, graph.name(*member)) == Some(*member)
                })
        };
        if !(is_unittest || is_named_so || may_be_unittest) || opts_out(graph, class.sym) {
            return;
        }
        scope.is_sure &= (is_unittest || is_named_so) && !is_abstract();
        let before = self.found.len();
        let mut seen = FxHashSet::default();
        for member in graph
            .ancestors(id)
            .flat_map(|ancestor| &ancestor.members)
            .filter(|member| seen.insert(graph.name(**member)))
        {
            self.binding(*member, &scope);
        }
        let has_settings =
            class.members.iter().any(|member| graph.symbol(*member).kind == SymbolKind::Variable);
        let may_be_given_tests =
            class.has_metaclass || (class.foreign == Foreign::Framework && is_named_so);
        if self.found.len() == before && may_be_given_tests && has_settings {
            self.found.push(Test {
                path: self.path.clone(),
                name: scope.id(),
                body: Body::Class(id),
                is_group: true,
            });
        }
    }
}

/// Without pytest's settings, unittest may be run with any pattern, such as `*_tests.py`.
fn is_for_unittest(graph: &Graph<'_>, file: FileId) -> bool {
    let (path, facts) = (graph.path(file), graph.facts(file));
    let is_test_method = |sym: Sym| {
        graph.name(sym).starts_with("test")
            && graph
                .class_of(sym)
                .is_some_and(|class| graph.class(class).foreign == Foreign::TestCase)
    };
    graph.file(file).is_test_code
        && path.file_name().contains("test")
        && graph.project.suite_of(path).config.is_none()
        && facts.symbol_ids().any(|id| is_test_method(file.sym(id)))
}

/// Decorators of `parameterized`, `ddt` and the like, which replace a test with numbered copies.
fn renames_tests(decorator: &str) -> bool {
    matches!(
        decorator,
        "expand"
            | "parameterized"
            | "parameterized_class"
            | "ddt"
            | "idata"
            | "file_data"
            | "named_parameters"
            | "parameters"
            | "nottest"
    )
}

fn may_be_function(graph: &Graph<'_>, variable: Sym) -> bool {
    let (facts, value) = (graph.facts(variable.file), graph.symbol(variable).value);
    let (callee, _) = facts.uncalled(value);
    let is_plain_function = |sym: Sym| graph.symbol(sym).kind == SymbolKind::Function;
    match graph.resolve(variable.file, callee) {
        Target::Symbol(sym) => is_plain_function(sym),
        _ => {
            facts.expr(value) == Expr::Unknown
                || matches!(facts.expr(callee), Expr::Call(..))
                || facts.last_name(callee).is_some_and(|name| name.starts_with("partial"))
        }
    }
}

/// `__test__ = False`
fn opts_out(graph: &Graph<'_>, scope: Sym) -> bool {
    let flag = graph.class_id(scope).map_or_else(
        || graph.own_member(scope, "__test__"),
        |class| graph.class_member(class, "__test__"),
    );
    flag.is_some_and(|flag| graph.facts(flag.file).is_literal(graph.symbol(flag).value, "False"))
}

/// A conftest's `collect_ignore` and `collect_ignore_glob`, where they do not depend on a condition.
fn is_ignored(graph: &Graph<'_>, file: FileId) -> bool {
    graph.conftests_above(file).any(|conftest| {
        let facts = graph.facts(conftest);
        let inside = RepoPath::new(
            graph.path(file).relative_to(folder_of(graph.path(conftest))).unwrap_or_default(),
        )
        .unwrap_or_default();
        let listed = |name| {
            let list = graph.own_member(conftest.module(), name).map(|list| graph.symbol(list));
            let list =
                list.filter(|list| !list.traits.intersects(Traits::CONDITIONAL | Traits::REBOUND));
            list.into_iter().flat_map(|list| facts.strings(list.value))
        };
        listed("collect_ignore").any(|path| inside.is_under(path.trim_end_matches('/')))
            || listed("collect_ignore_glob")
                .filter_map(|glob| Glob::new(glob).ok())
                .any(|glob| glob.compile_matcher().is_match(&*inside))
    })
}
