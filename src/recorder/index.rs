//! The source as it is when a recording begins: its memoizers, and the function around each line.

use rayon::prelude::*;
use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{self, SideEffect};
use super::log::CodeKind;
use super::memoizers::{self, Memoizer};
use crate::path::RepoPath;
use crate::python::{Ast, Facts, SymbolId, SymbolKind, Use};
use crate::record::{CodePart, Item};
use crate::semantic::{Graph, Sym, Value};
use crate::sources::Sources;

pub struct SourceIndex<'a> {
    pub files: FxHashMap<&'a RepoPath, IndexedFile<'a>>,
}

pub struct IndexedFile<'a> {
    pub facts: &'a Facts,
    pub memoizers: Vec<Memoizer>,
    /// The first lines of the methods that a subclass could override.
    pub inherited: Vec<u32>,
    /// Those that are in no other function, in order. Facts merge the bindings of one name.
    functions: Vec<Definition>,
    effects: Vec<SideEffect>,
}

struct Definition {
    first_line: u32,
    last_line: u32,
    name: String,
}

impl<'a> SourceIndex<'a> {
    pub fn of(sources: &Sources<'_>, graph: &Graph<'a>) -> Self {
        let bases = FxHashSet::from_iter(graph.classes().iter().flat_map(|it| &it.bases));
        let index = |file| {
            let (path, facts) = (graph.path(file), graph.facts(file));
            let effects = effects::find(graph, file);
            let Some(ast) = sources.ast(path) else {
                let (memoizers, inherited, functions, set_ups) = Default::default();
                return (
                    (path, IndexedFile { facts, memoizers, inherited, functions, effects }),
                    set_ups,
                );
            };
            let mut lister = Lister { ast: &ast, prefix: String::new(), found: Vec::new() };
            lister.visit_body(ast.body());
            // A test that only assigns to a shared object caches nothing.
            let is_test = |it: &&Definition| {
                graph.is_test_name(file, it.name.rsplit('.').next().unwrap_or_default())
            };
            let tests =
                FxHashSet::from_iter(lister.found.iter().filter(is_test).map(|it| it.first_line));
            let (mut memoizers, once) = memoizers::find(&ast);
            memoizers.retain(|memoizer| !memoizer.is_bypassed || !tests.contains(&memoizer.line));
            let calls =
                facts.calls().filter(|it| once.iter().any(|lines| lines.contains(&it.0.line)));
            let set_ups = calls.filter_map(|(_, callee, _)| match graph.value(file, callee) {
                Value::Function(function) => Some(function),
                _ => None,
            });
            let is_inherited = |it: &&Definition| {
                let method = graph.symbol_named(file, &it.name);
                let class = method.filter(|it| !facts.has_decorator(it.id, "staticmethod"));
                class.and_then(|it| graph.class_of(it)).is_some_and(|it| bases.contains(&it))
            };
            let inherited =
                lister.found.iter().filter(is_inherited).map(|it| it.first_line).collect();
            let indexed =
                IndexedFile { facts, memoizers, inherited, functions: lister.found, effects };
            ((path, indexed), Vec::from_iter(set_ups))
        };
        let files = Vec::from_iter(graph.file_ids().filter(|file| graph.file(*file).exists));
        let (mut files, set_ups): (FxHashMap<_, _>, Vec<Vec<Sym>>) =
            files.into_par_iter().map(index).unzip();
        for function in set_ups.into_iter().flatten() {
            if let Some(file) = files.get_mut(graph.path(function.file)) {
                file.memoizers.push(Memoizer::global(graph.symbol(function).lines.0));
            }
        }
        Self { files }
    }
}

impl IndexedFile<'_> {
    /// What the code that begins on `line` belongs to. The body of a class, or a comprehension
    /// outside any function, is only part of its module's import.
    pub fn item(&self, path: &RepoPath, line: u32, kind: CodeKind) -> Option<Item> {
        let code = |name, part| Some(Item::Code(path.clone(), name, part));
        if let Some(id) = self.definition_at(line, kind) {
            return code(self.facts.qualified_name(id), CodePart::Definition);
        }
        if matches!(kind, CodeKind::Module | CodeKind::Statement) {
            return code(self.facts.qualified_name(SymbolId::MODULE), CodePart::Own);
        }
        if let Some(around) = self.function_at(line) {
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

    /// Whether running that code may alter what is not its own.
    pub fn has_side_effect(&self, line: u32, kind: CodeKind) -> bool {
        let (first, last) = match (kind, self.function_at(line)) {
            (CodeKind::Module, _) => return true,
            (CodeKind::Statement, _) => {
                self.facts.symbol(self.definition_at(line, kind).unwrap_or_default()).lines
            }
            (_, Some(function)) => (function.first_line, function.last_line),
            (_, None) => (line, line),
        };
        let mut within = self.effects.iter().filter(|it| (first..=last).contains(&it.line));
        within.any(|it| kind != CodeKind::Statement || !it.is_deferred)
    }

    /// Whether the file has a class of this qualified name.
    pub fn has_class(&self, name: &str) -> bool {
        let is_class = |id: &SymbolId| self.facts.symbol(*id).kind == SymbolKind::Class;
        self.facts.symbol_ids().filter(is_class).any(|id| self.facts.qualified_name(id) == name)
    }

    fn function_at(&self, line: u32) -> Option<&Definition> {
        let before = self.functions.partition_point(|it| it.first_line <= line).checked_sub(1)?;
        self.functions.get(before).filter(|it| line <= it.last_line)
    }

    /// The one variable, function or class that a top-level statement defines.
    fn definition_at(&self, line: u32, kind: CodeKind) -> Option<SymbolId> {
        let ids = self.facts.symbol_ids().skip(1).take_while(|_| kind == CodeKind::Statement);
        let around = ids.filter(|id| {
            let symbol = self.facts.symbol(*id);
            symbol.parent == SymbolId::MODULE && (symbol.lines.0..=symbol.lines.1).contains(&line)
        });
        let [id] = Vec::from_iter(around)[..] else { return None };
        // The lines of a name that is bound twice include all that lies between.
        let is_elsewhere = |site: &Use| site.line == line && site.owner == SymbolId::MODULE;
        (self.facts.symbol(id).kind > SymbolKind::Import
            && !self.facts.uses.iter().any(is_elsewhere))
        .then_some(id)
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
