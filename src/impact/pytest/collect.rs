//! Finding tests as pytest and unittest do.

mod explanation;
mod left_out;
mod made;

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::fixture_name;
use crate::capture::Snapshot;
use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;
use crate::project::{Suite, is_conftest, is_notebook};
use crate::python::{Expr, SymbolKind, Traits};
use crate::semantic::{ClassId, FileId, Foreign, Graph, Sym, Target};
pub use explanation::CollectedFunctions;
use left_out::{is_ignored, may_unmake, skipping_files, test_flag};
use made::{makes_tests, sets_test_flags, state_machine};

#[derive(Default)]
pub struct Collection {
    /// Sorted by path, then as they stand in the file.
    pub all: Vec<Test>,
    /// pytest hooks that make tests which are not among them.
    pub hooks: Vec<Sym>,
    /// The files whose import may end in a skip.
    pub skipping: FxHashSet<FileId>,
}

pub struct Test {
    pub path: RepoPath,
    /// `TestCart::test_total`. If pytest may not know the test by its name, this is its class, or
    /// is absent, and stands for all that is in the class or the file.
    pub name: Option<String>,
    pub body: Body,
    /// Its id stands for other tests as well.
    pub is_group: bool,
    /// The id under which a runner that collects it is sure to mean this body, from the
    /// repository's root. A file's doctests go by its path.
    pub known_as: Option<String>,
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
        let flagging = graph.map_files(|file| {
            (graph.file(file).is_test_code && sets_test_flags(graph.facts(file))).then_some(file)
        });
        let skipping = skipping_files(graph);
        let flagging = flagging.into_iter().flatten().collect();
        let all =
            graph.map_files(|file| tests_in(graph, file, &flagging, skipping.contains(&file)));
        let mut all: Vec<Test> = all.into_iter().flatten().collect();
        let doctested = snapshot.inputs.par_iter().filter(|(path, input)| {
            graph.project.runs_doctests(path)
                && memchr::memmem::find(&input.bytes, b">>> ").is_some()
        });
        all.par_extend(doctested.map(|(path, _)| Test {
            known_as: Some(path.to_string()),
            ..Test::group(path, None, Body::Doctests)
        }));
        all.sort_by(|a, b| a.path.cmp(&b.path));
        let conftests = graph.file_ids().filter(|file| is_conftest(graph.path(*file)));
        let hooks = conftests.flat_map(|file| {
            let names =
                ["pytest_collect_file", "pytest_pycollect_makeitem", "pytest_pycollect_makemodule"];
            names.into_iter().filter_map(move |name| graph.own_member(file.module(), name))
        });
        Self { all, hooks: hooks.collect(), skipping }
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
    fn group(path: &RepoPath, name: Option<String>, body: Body) -> Self {
        Self { path: path.clone(), name, body, is_group: true, known_as: None }
    }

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

/// pytest may know none of the ids in a file that may skip itself, or that is or imports one of
/// `flagging`, which set `__test__`.
fn tests_in(
    graph: &Graph<'_>,
    file: FileId,
    flagging: &FxHashSet<FileId>,
    may_skip: bool,
) -> Vec<Test> {
    let (path, facts) = (graph.path(file), graph.facts(file));
    if !graph.file(file).exists
        || !(graph.project.is_test_file(path) || is_for_unittest(graph, file))
        || is_ignored(graph, file)
        || test_flag(graph, file.module()) == Some(false)
    {
        return Vec::new();
    }
    if is_notebook(path) {
        return vec![Test::group(path, None, Body::Module)];
    }
    let imported = facts.import_ids().filter_map(|import| match graph.bound(file, import) {
        Target::Symbol(sym) => Some(sym.file),
        Target::Module(module) => graph.file_of(module),
        _ => None,
    });
    let mut loaded = imported.chain(graph.packages_above(file)).chain([file]);
    let renames_any = |conftest: FileId| {
        graph.own_member(conftest.module(), "pytest_pycollect_makeitem").is_some()
    };
    let is_sure = facts.problem.is_none()
        && !may_skip
        && (flagging.is_empty() || !loaded.any(|it| flagging.contains(&it)))
        && !graph.conftests_above(file).any(renames_any);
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
                    &OuterClasses { prefix: String::new(), classes: Vec::new(), is_sure },
                );
            }
        }
    }
    if makes_tests(graph, file, collector.suite) {
        collector.found.push(Test::group(path, None, Body::Module));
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
struct OuterClasses {
    prefix: String,
    classes: Vec<ClassId>,
    /// Whether pytest is sure to know the tests here by their names.
    is_sure: bool,
}

impl OuterClasses {
    fn id(&self) -> Option<String> {
        self.prefix.strip_suffix("::").filter(|_| self.is_sure).map(str::to_owned)
    }
}

impl Collector<'_, '_> {
    fn binding(&mut self, binding: Sym, nesting: &OuterClasses) {
        let (graph, name) = (self.graph, self.graph.name(binding));
        let Target::Symbol(sym) = graph.resolve_symbol(binding) else { return };
        let bound = graph.symbol(sym);
        let bases = graph.facts(sym.file).items(bound.bases).iter().map(|base| base.value);
        let mut machines = bases.chain([bound.value]).filter(|_| nesting.classes.is_empty());
        if let Some(machine) = machines.find_map(|it| state_machine(graph, sym.file, it)) {
            self.found.push(Test::group(
                self.path,
                nesting.is_sure.then(|| name.to_owned()),
                Body::Class(machine),
            ));
        }
        let is_unittest = nesting
            .classes
            .last()
            .is_some_and(|class| graph.class(*class).foreign == Foreign::TestCase);
        let is_named_so = is_test_name(self.suite, is_unittest, name);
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
        let is_unmade =
            facts.items(symbol.decorators).iter().any(|it| may_unmake(graph, sym.file, it.value));
        let is_sure = nesting.is_sure
            && !traits.intersects(Traits::CONDITIONAL | Traits::REBOUND)
            && !(renames || is_unmade)
            && (sym == binding || self.suite.collects_imported);
        let is_plain = symbol.kind == SymbolKind::Function
            && facts.problem.is_none()
            && !traits.contains(Traits::REBOUND);
        let test = |is_sure: bool| Test {
            path: self.path.clone(),
            name: if is_sure { Some(format!("{}{name}", nesting.prefix)) } else { nesting.id() },
            is_group: !is_sure,
            known_as: is_plain.then(|| format!("{}::{}{name}", self.path, nesting.prefix)),
            body: Body::Function { function: sym, classes: nesting.classes.clone() },
        };
        match (symbol.kind, graph.class_id(sym)) {
            (_, Some(class))
                if !is_unittest
                    && !nesting.classes.contains(&class)
                    && nesting.classes.len() < 8 =>
            {
                let classes = [&nesting.classes[..], &[class]].concat();
                self.class(
                    class,
                    name,
                    OuterClasses {
                        prefix: format!("{}{name}::", nesting.prefix),
                        classes,
                        is_sure,
                    },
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

    fn class(&mut self, id: ClassId, name: &str, mut nesting: OuterClasses) {
        let (graph, class) = (self.graph, self.graph.class(id));
        let is_unittest = class.foreign == Foreign::TestCase;
        let flag = test_flag(graph, class.sym);
        let is_named_so = (self.suite.is_test_class(name) || flag == Some(true))
            && constructor(graph, id).is_none();
        // A decorator such as `dataclass`, or an outside base, may give it a constructor.
        let may_have_constructor = class.foreign != Foreign::Inert
            || graph.ancestors(id).any(|it| {
                graph
                    .facts(it.sym.file)
                    .decorators(it.sym.id)
                    .any(|(name, _)| adds_constructor(name))
            });
        // An outside base may be a `TestCase` under another name.
        let may_be_unittest =
            class.foreign == Foreign::Framework && graph.file(class.sym.file).is_test_code;
        let is_abstract = || {
            graph.ancestors(id).flat_map(|ancestor| &ancestor.members).any(|member| {
                graph.facts(member.file).has_decorator(member.id, "abstractmethod")
                    && graph.class_member(id, graph.name(*member)) == Some(*member)
            })
        };
        if !(is_unittest || is_named_so || may_be_unittest) || flag == Some(false) {
            return;
        }
        nesting.is_sure &=
            (is_unittest || (is_named_so && !may_have_constructor)) && !is_abstract();
        let before = self.found.len();
        let mut seen = FxHashSet::default();
        for &member in graph.ancestors(id).flat_map(|ancestor| &ancestor.members) {
            let name = graph.name(member);
            if (!is_unittest || is_unittest_method(name)) && seen.insert(name) {
                self.binding(member, &nesting);
            }
        }
        let has_settings =
            class.members.iter().any(|member| graph.symbol(*member).kind == SymbolKind::Variable);
        let may_be_given_tests =
            class.has_metaclass || (class.foreign == Foreign::Framework && is_named_so);
        if self.found.len() == before && may_be_given_tests && has_settings {
            self.found.push(Test::group(self.path, nesting.id(), Body::Class(id)));
        }
    }
}

/// unittest takes a method that starts with `test`, whatever pytest's settings say.
fn is_test_name(suite: &Suite, is_unittest: bool, name: &str) -> bool {
    if is_unittest { is_unittest_method(name) } else { suite.is_test_function(name) }
}

/// pytest passes over a plain class that has one.
fn constructor(graph: &Graph<'_>, class: ClassId) -> Option<&'static str> {
    ["__init__", "__new__"].into_iter().find(|name| graph.class_member(class, name).is_some())
}

fn is_unittest_method(name: &str) -> bool {
    name.starts_with("test") || name == "runTest"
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

fn adds_constructor(decorator: &str) -> bool {
    matches!(decorator, "dataclass" | "define" | "frozen" | "mutable" | "attrs" | "s")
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
