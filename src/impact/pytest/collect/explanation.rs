//! Which functions of a file run as tests, and why another does not.

use rustc_hash::FxHashSet;

use super::left_out::test_flag;
use super::{Body, Collection, constructor, is_test_name};
use crate::impact::pytest::fixture_name;
use crate::python::{Expr, Traits};
use crate::semantic::{ClassId, FileId, Foreign, Graph, Sym};

pub struct CollectedFunctions<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
    /// With those that are collected in another file, as from a mixin.
    collected: FxHashSet<Sym>,
}

impl<'g, 'a> CollectedFunctions<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, tests: &Collection, file: FileId) -> Self {
        let collected = tests.all.iter().filter_map(|test| match test.body {
            Body::Function { function, .. } if function.file == file => Some(function),
            _ => None,
        });
        Self { graph, file, collected: collected.collect() }
    }

    /// Why the function of this qualified name is no test, in words that follow "as". One that is
    /// not collected for any plain reason may still be, by code that runs at import.
    pub fn why_not(&self, name: &str) -> Option<String> {
        let (graph, path) = (self.graph, self.graph.path(self.file));
        let function =
            graph.symbol_named(self.file, name).filter(|it| !self.collected.contains(it))?;
        let (name, class) = (graph.name(function), graph.class_of(function));
        let is_unittest = class.is_some_and(|it| graph.class(it).foreign == Foreign::TestCase);
        let mut holders =
            class.map(|it| graph.class(it).sym).into_iter().chain([self.file.module()]);
        if fixture_name(graph.facts(self.file), function.id).is_some() {
            Some("it is a fixture".to_owned())
        } else if !is_test_name(graph.project.suite_of(path), is_unittest, name) {
            Some(format!("`{name}` is not named as a test"))
        } else if holders.any(|it| test_flag(graph, it) == Some(false)) {
            Some("`__test__` is false".to_owned())
        } else if graph.symbol(function).traits.contains(Traits::DELETED) {
            Some("a `del` removes it".to_owned())
        } else if !graph.project.is_test_file(path) {
            Some(format!("`{}` is no test file", path.file_name()))
        } else {
            self.why_not_class(class?)
        }
    }

    fn why_not_class(&self, id: ClassId) -> Option<String> {
        let (graph, class) = (self.graph, self.graph.class(id));
        let name = graph.name(class.sym);
        if class.foreign >= Foreign::Framework {
            return None;
        }
        if let Some(constructor) = constructor(graph, id) {
            return Some(format!("`{name}` has an `{constructor}`"));
        }
        // `TestSqlite = type("TestSqlite", (Checks,), {})`
        let is_used = graph.facts(self.file).exprs.contains(&Expr::Symbol(class.sym.id));
        match graph.project.suite_of(graph.path(self.file)).is_test_class(name) || is_used {
            true => self.why_not_class(graph.class_of(class.sym)?),
            false => Some(format!("`{name}` is not named as a class of tests")),
        }
    }
}
