//! The tree as it is when a recording begins: what the tracer must be told, and what gives its
//! lines their names.

use rayon::prelude::*;
use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use super::keepers::{self, Keeper};
use super::log::CodeKind;
use crate::graph::Graph;
use crate::path::RepoPath;
use crate::python::{Ast, Facts, SymbolId, SymbolKind};
use crate::record::{CodePart, Usable};
use crate::sources::Sources;

pub struct Survey<'a> {
    pub files: FxHashMap<&'a RepoPath, Surveyed<'a>>,
}

pub struct Surveyed<'a> {
    pub facts: &'a Facts,
    pub keepers: Vec<Keeper>,
    /// Those that are in no other function, in order. Facts merge the bindings of one name.
    functions: Vec<Definition>,
}

struct Definition {
    first_line: u32,
    last_line: u32,
    name: String,
}

impl<'a> Survey<'a> {
    pub fn of(sources: &Sources<'_>, graph: &Graph<'a>) -> Self {
        let survey = |file| {
            let (path, facts) = (graph.path(file), graph.facts(file));
            let Some(ast) = sources.ast(path) else {
                return (path, Surveyed { facts, keepers: Vec::new(), functions: Vec::new() });
            };
            let mut lister = Lister { ast: &ast, prefix: String::new(), found: Vec::new() };
            lister.visit_body(ast.body());
            // A test that only assigns to a shared object keeps no result.
            let is_test = |it: &&Definition| {
                graph.is_test_name(file, it.name.rsplit('.').next().unwrap_or_default())
            };
            let tests =
                FxHashSet::from_iter(lister.found.iter().filter(is_test).map(|it| it.first_line));
            let mut keepers = keepers::find(&ast);
            keepers.retain(|keeper| !keeper.is_bypassed || !tests.contains(&keeper.line));
            (path, Surveyed { facts, keepers, functions: lister.found })
        };
        let files = Vec::from_iter(graph.file_ids().filter(|file| graph.file(*file).exists));
        Self { files: files.into_par_iter().map(survey).collect() }
    }
}

impl Surveyed<'_> {
    /// What the code that begins on `line` belongs to. The body of a class, or a comprehension
    /// outside any function, is only part of its module's import.
    pub fn item(&self, path: &RepoPath, line: u32, kind: CodeKind) -> Option<Usable> {
        let code = |name, part| Some(Usable::Code(path.clone(), name, part));
        if kind == CodeKind::Module {
            return code(self.facts.qualified_name(SymbolId::MODULE), CodePart::Own);
        }
        let before = self.functions.partition_point(|it| it.first_line <= line).checked_sub(1);
        if let Some(around) = before.map(|at| &self.functions[at]).filter(|it| line <= it.last_line)
        {
            let part = if line == around.first_line { CodePart::Own } else { CodePart::Nested };
            return code(around.name.clone(), part);
        }
        let symbol = self.facts.symbol_at(line);
        match (kind, self.facts.symbol(symbol).kind) {
            (CodeKind::Lambda, _) => code(self.facts.qualified_name(symbol), CodePart::Nested),
            (_, SymbolKind::Function) => code(self.facts.qualified_name(symbol), CodePart::Own),
            _ => None,
        }
    }
}

struct Lister<'a> {
    ast: &'a Ast,
    /// The classes around: `Order.Meta.`
    prefix: String,
    found: Vec<Definition>,
}

impl<'a> StatementVisitor<'a> for Lister<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.found.push(Definition {
                first_line: self.ast.line(function),
                last_line: self.ast.last_line(function),
                name: format!("{}{}", self.prefix, function.name),
            }),
            Stmt::ClassDef(class) => {
                let inner = format!("{}{}.", self.prefix, class.name);
                let outer = std::mem::replace(&mut self.prefix, inner);
                self.visit_body(&class.body);
                self.prefix = outer;
            }
            _ => walk_stmt(self, statement),
        }
    }
}
