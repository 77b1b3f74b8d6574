//! The functions of the product that a change edits or adds, each with its old version.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ruff_python_ast::comparable::{ComparableExpr, ComparableStmt};
use ruff_python_ast::helpers::{any_over_body, is_docstring_stmt};
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;

use super::exemptions::Exemptions;
use super::statements::{self, Statement};
use crate::capture::{Snapshot, Workspace};
use crate::packet::{Change, DefinitionKind, State, SymbolChange};
use crate::path::RepoPath;
use crate::python::{Ast, bare_name};
use crate::sources::Sources;
use crate::text::{decode, words_in};

const MOST_LITERALS: usize = 8;
const LONGEST_LITERAL: usize = 30;

/// A Python file of the product that the change edits or adds.
pub struct ChangedFile<'a> {
    pub change: &'a Change,
    pub new: Ast,
    /// With the path that it had.
    pub old: Option<(RepoPath, Ast)>,
    pub statements: Vec<Statement>,
    pub exemptions: Exemptions,
}

impl<'a> ChangedFile<'a> {
    /// Those of the product's changes that are code that can run, and the paths that do not parse.
    pub fn read_all(
        workspace: &Workspace,
        sources: &Sources<'_>,
        product: &[&'a Change],
    ) -> (Vec<Self>, Vec<&'a RepoPath>) {
        let (mut files, mut unparsed) = (Vec::new(), Vec::new());
        let is_code =
            |it: &Change| it.state != State::NotPython && it.path.extension() != Some("pyi");
        for change in product
            .iter()
            .filter(|it| is_code(it) && sources.snapshot.inputs.contains_key(&it.path))
        {
            match Self::read(workspace, sources, change) {
                Some(file) => files.push(file),
                None => unparsed.push(&change.path),
            }
        }
        (files, unparsed)
    }

    fn read(workspace: &Workspace, sources: &Sources<'_>, change: &'a Change) -> Option<Self> {
        let new = sources.ast(&change.path)?;
        let old_paths = [Some(change.path.clone()), moved_from(change)].into_iter().flatten();
        let old =
            old_paths.into_iter().find_map(|path| Some((path.clone(), sources.old_ast(&path)?)));
        let exemptions = Exemptions::of(&workspace.root, &change.path, &new);
        let statements = statements::changed(old.as_ref().map(|it| &it.1), &new, &exemptions);
        Some(Self { change, new, old, statements, exemptions })
    }

    /// The changed statement that starts on `line`, unless the project exempts it from coverage.
    pub fn statement_at(&self, line: u32) -> Option<&Statement> {
        self.statements.iter().find(|it| it.line == line && !it.is_exempt)
    }
}

/// The file that a new file's code was in before.
fn moved_from(change: &Change) -> Option<RepoPath> {
    let mut origins = change.symbols.iter().filter_map(|it| it.from.as_ref()?.split_once("::"));
    RepoPath::new(origins.next()?.0)
}

pub struct Function<'a> {
    /// Its place among the changed files.
    pub file: usize,
    /// Dotted within its module.
    pub name: String,
    pub node: &'a StmtFunctionDef,
    /// Absent if it is new. A new method has the one that it overrides, if its file has that.
    pub old: Option<&'a StmtFunctionDef>,
    /// Its first changed line, or else that of its `def`.
    pub line: u32,
    /// One of these lines runs whenever it is called.
    pub entry: RangeInclusive<u32>,
    pub is_public: bool,
    /// As Python source: those of its changed lines, on either side.
    pub literals: Vec<String>,
}

impl Function<'_> {
    /// The name that its callers use.
    pub fn called(&self) -> &str {
        self.name.trim_end_matches(".__init__").rsplit('.').next().unwrap_or_default()
    }

    /// The attributes that it names on either side, without their underscores.
    pub fn attributes(&self) -> Vec<String> {
        let names = RefCell::new(BTreeSet::new());
        for function in self.old.into_iter().chain([self.node]) {
            any_over_body(&function.body, |it: &Expr| {
                names.borrow_mut().extend(
                    it.as_attribute_expr().map(|it| it.attr.trim_start_matches('_').to_owned()),
                );
                false
            });
        }
        Vec::from_iter(names.into_inner())
    }

    /// The named parameters that it has on both sides, less a method's receiver.
    pub fn parameters(&self) -> Vec<String> {
        let names = self.node.parameters.iter_non_variadic_params().map(|it| it.name().as_str());
        let is_kept = |name: &&str| self.old.is_some_and(|old| old.parameters.includes(name));
        names
            .filter(|name| !matches!(*name, "self" | "cls"))
            .filter(is_kept)
            .map(str::to_owned)
            .collect()
    }

    /// Whether it is called in another way, or says that it gives another type.
    pub fn has_new_signature(&self) -> bool {
        let names = |it: &StmtFunctionDef| {
            Vec::from_iter(it.parameters.iter().map(|it| it.name().to_string()))
        };
        self.has_new_result_type() || self.old.is_some_and(|old| names(old) != names(self.node))
    }

    pub fn has_new_result_type(&self) -> bool {
        let [old, new] =
            [self.old, Some(self.node)].map(|it| it?.returns.as_deref().map(ComparableExpr::from));
        old.is_some() && old != new
    }
}

pub fn changed<'a>(files: &'a [ChangedFile<'a>], snapshot: &Snapshot) -> Vec<Function<'a>> {
    let mut functions = Vec::new();
    for (number, file) in files.iter().enumerate() {
        let mut olds = file.old.as_ref().map(|(_, ast)| definitions(ast)).unwrap_or_default();
        let is_module_private =
            file.change.path.split('/').any(|it| it.starts_with('_') && !it.starts_with("__"));
        let (mut edited, mut unedited) = (Vec::new(), Vec::new());
        for new in definitions(&file.new) {
            let renamed = file
                .change
                .symbols
                .iter()
                .find(|it| it.name == new.name)
                .and_then(|it| it.from.as_deref());
            let former =
                renamed.map_or(&*new.name, |from| from.rsplit("::").next().unwrap_or(from));
            let old = olds.iter().position(|old| old.name == former).map(|at| olds.remove(at));
            match old {
                Some(old)
                    if is_same(old.node, new.node) && !reads_changed_constant(file, new.node) =>
                {
                    unedited.push(old)
                }
                old => edited.push((new, old)),
            }
        }
        for (new, old) in edited {
            let is_overridden = |old: &Definition<'_>| {
                old.node.name.as_str() == new.node.name.as_str()
                    && old.name.rsplit('.').nth(1).is_some_and(|class| new.bases.contains(&class))
            };
            let old = old
                .or_else(|| Some(unedited.swap_remove(unedited.iter().position(is_overridden)?)));
            let Some(first) =
                body(new.node).iter().find(|it| !matches!(it, Stmt::Global(_) | Stmt::Nonlocal(_)))
            else {
                continue;
            };
            let (own_line, last) = (file.new.line(&new.node.name), file.new.last_line(new.node));
            let changed = file.statements.iter().flat_map(|it| &it.changed);
            let is_private = |name: &str| name.starts_with('_') && !name.ends_with("__");
            let top = new.name.split('.').next().unwrap_or_default();
            functions.push(Function {
                file: number,
                line: changed
                    .copied()
                    .find(|line| (own_line + 1..=last).contains(line))
                    .unwrap_or(own_line),
                entry: statements::first_to_run(&file.new, first),
                is_public: !new.is_local
                    && !new.name.split('.').any(is_private)
                    && (!is_module_private || is_exported(snapshot, top)),
                literals: literals(file, new.node, old.as_ref().map(|it| it.node)),
                node: new.node,
                old: old.map(|it| it.node),
                name: new.name,
            });
        }
    }
    functions
}

/// Whether some package may pass on `name` from a private module.
fn is_exported(snapshot: &Snapshot, name: &str) -> bool {
    let mut packages = snapshot.inputs.iter().filter(|(path, _)| path.file_name() == "__init__.py");
    packages.any(|(_, input)| words_in(&decode(&input.bytes)).any(|word| word == name))
}

struct Definition<'a> {
    name: String,
    node: &'a StmtFunctionDef,
    is_local: bool,
    /// Of the class that it stands in.
    bases: Vec<&'a str>,
}

fn definitions(ast: &Ast) -> Vec<Definition<'_>> {
    #[derive(Default)]
    struct Finder<'a> {
        around: Vec<&'a Stmt>,
        found: Vec<Definition<'a>>,
    }
    impl<'a> StatementVisitor<'a> for Finder<'a> {
        fn visit_stmt(&mut self, stmt: &'a Stmt) {
            let name = |it: &&'a Stmt| match it {
                Stmt::FunctionDef(function) => Some(function.name.as_str()),
                Stmt::ClassDef(class) => Some(class.name.as_str()),
                _ => None,
            };
            // An overload is no function at run time.
            if let Stmt::FunctionDef(node) = stmt
                && !node.decorator_list.iter().any(|it| bare_name(&it.expression) == "overload")
            {
                let class = self.around.iter().rev().find_map(|it| it.as_class_def_stmt());
                self.found.push(Definition {
                    name: Vec::from_iter(self.around.iter().chain([&stmt]).filter_map(name))
                        .join("."),
                    node,
                    is_local: self.around.iter().any(|it| it.is_function_def_stmt()),
                    bases: class.iter().flat_map(|it| it.bases()).map(bare_name).collect(),
                });
            }
            self.around.push(stmt);
            walk_stmt(self, stmt);
            self.around.pop();
        }
    }
    let mut finder = Finder::default();
    finder.visit_body(ast.body());
    finder.found
}

/// Without its docstring.
pub fn body(function: &StmtFunctionDef) -> &[Stmt] {
    &function.body[usize::from(function.body.first().is_some_and(is_docstring_stmt))..]
}

/// Whether two versions differ at most in annotations, docstring, comments and layout.
fn is_same(old: &StmtFunctionDef, new: &StmtFunctionDef) -> bool {
    fn gist(it: &StmtFunctionDef) -> (Vec<ComparableStmt<'_>>, Vec<ComparableExpr<'_>>) {
        let defaults = it.parameters.iter_non_variadic_params().filter_map(|it| it.default());
        let decorators = it.decorator_list.iter().map(|it| &it.expression);
        (
            body(it).iter().map(Into::into).collect(),
            defaults.chain(decorators).map(Into::into).collect(),
        )
    }
    gist(old) == gist(new)
}

/// A pattern or a table at the top of a file is part of the functions that read it, and a field's
/// default is part of those that name its class.
fn reads_changed_constant(file: &ChangedFile<'_>, function: &StmtFunctionDef) -> bool {
    let constants = file.change.symbols.iter().filter(|it| {
        matches!(it.kind, DefinitionKind::Constant | DefinitionKind::Attribute)
            && it.change == SymbolChange::Body
    });
    let names = BTreeSet::from_iter(constants.flat_map(|it| it.name.split('.')));
    !names.is_empty()
        && file
            .new
            .tokens()
            .in_range(function.range())
            .iter()
            .any(|it| names.contains(file.new.source(it)))
}

fn literals(
    file: &ChangedFile<'_>,
    new: &StmtFunctionDef,
    old: Option<&StmtFunctionDef>,
) -> Vec<String> {
    let (Some(old), Some((_, old_ast))) = (old, &file.old) else { return Vec::new() };
    let mut literals: Vec<String> = Vec::new();
    for ((ast, node), other) in
        [((&file.new, new), old_ast.source(old)), ((old_ast, old), file.new.source(new))]
    {
        let (kept, lines) =
            (BTreeSet::from_iter(other.lines().map(str::trim)), Vec::from_iter(ast.text().lines()));
        for token in ast.tokens().in_range(node.range()) {
            let text = ast.source(token);
            if matches!(token.kind(), TokenKind::String | TokenKind::Int | TokenKind::Float)
                && text.len() <= LONGEST_LITERAL
                && lines
                    .get(ast.line(token) as usize - 1)
                    .is_some_and(|line| !kept.contains(line.trim()))
                && !literals.iter().any(|it| it == text)
            {
                literals.push(text.to_owned());
            }
        }
    }
    literals.truncate(MOST_LITERALS);
    literals
}
