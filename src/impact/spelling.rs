//! Definitions whose code is the same but for how names are spelled, or help texts worded.
//!
//!     def wait(it):                        def wait(it):
//!         dealy = it.delay                     delay = it.delay
//!         sleep(dealy)                         time.sleep(delay)

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::diff::SymbolDiff;
use crate::packet::SymbolChange;
use crate::python::{Ast, Expr as Value, Facts, SymbolId, SymbolKind, Traits};
use crate::semantic::Graph;
use crate::sources::Sources;

/// Sets [`SymbolDiff::is_respelled`] in `diffs`, which are those of one file.
pub fn mark(sources: &Sources<'_>, graph: &Graph<'_>, old: &Facts, diffs: &mut [SymbolDiff]) {
    let is_edit =
        |it: &SymbolDiff| matches!(it.change, SymbolChange::Body | SymbolChange::Signature);
    let Some(file) = diffs.iter().find(|it| is_edit(it)).map(|it| it.file) else { return };
    let (path, new) = (graph.path(file), graph.facts(file));
    let Some((was, now)) = sources.old_ast(path).zip(sources.ast(path)) else { return };
    let [before, after] = [(old, &was), (new, &now)].map(|(facts, ast)| Speller::new(facts, ast));
    for diff in diffs.iter_mut().filter(|it| is_edit(it)) {
        let words = diff.before.and_then(|it| before.words(it));
        diff.is_respelled = words.is_some() && words == diff.now.and_then(|it| after.words(it));
    }
}

struct Speller<'a> {
    facts: &'a Facts,
    ast: &'a Ast,
    /// By the name that it is bound to, what an import means.
    imported: FxHashMap<&'a str, String>,
    /// The module's functions, those of its classes, and its other statements, by their last lines.
    statements: FxHashMap<u32, &'a Stmt>,
}

#[derive(PartialEq)]
enum Word<'a> {
    Text(TokenKind, &'a str),
    /// A local variable, by its order.
    Local(usize),
}

impl<'a> Speller<'a> {
    fn new(facts: &'a Facts, ast: &'a Ast) -> Self {
        let imports = facts.symbols.iter().filter(|it| it.parent == SymbolId::MODULE);
        let imported = imports.filter_map(|it| match facts.expr(it.value) {
            Value::Import(import) if it.kind == SymbolKind::Import => {
                Some((facts.name(it.name), facts.imported_name(facts.import(import))))
            }
            _ => None,
        });
        let members = |it: &'a Stmt| {
            it.as_class_def_stmt().map_or(std::slice::from_ref(it), |it| &it.body[..])
        };
        let statements = ast.body().iter().flat_map(members).map(|it| (ast.last_line(it), it));
        Self { facts, ast, imported: imported.collect(), statements: statements.collect() }
    }

    /// Absent unless the symbol is one function or one assignment.
    fn words(&self, id: SymbolId) -> Option<Vec<Word<'_>>> {
        let symbol = self.facts.symbol(id);
        let statement = *self.statements.get(&symbol.lines.1)?;
        let is_whole = matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable)
            && !symbol.traits.intersects(Traits::REBOUND | Traits::SETTABLE | Traits::CONDITIONAL)
            && self.ast.line(statement) == symbol.lines.0;
        is_whole.then_some(())?;
        let mut names = Names::default();
        names.visit_stmt(statement);
        let (mut words, mut order) = (Vec::new(), Vec::new());
        for token in self.ast.tokens().in_range(statement.range()) {
            let text = self.ast.source(token);
            let is_variable = names.starts.contains(&token.start());
            match token.kind() {
                TokenKind::Comment | TokenKind::NonLogicalNewline => {}
                TokenKind::String if names.help.iter().any(|it| it.contains(token.start())) => {}
                kind @ (TokenKind::Newline | TokenKind::Indent | TokenKind::Dedent) => {
                    words.push(Word::Text(kind, ""))
                }
                _ if is_variable && names.is_local(text) && symbol.kind == SymbolKind::Function => {
                    order.extend((!order.contains(&text)).then_some(text));
                    words.extend(order.iter().position(|it| *it == text).map(Word::Local));
                }
                _ if let Some(dotted) = self
                    .imported
                    .get(text)
                    .filter(|_| is_variable && !names.fixed.contains(text)) =>
                {
                    let parts = dotted.split('.').flat_map(|it| {
                        [Word::Text(TokenKind::Dot, "."), Word::Text(TokenKind::Name, it)]
                    });
                    words.extend(parts.skip(1));
                }
                kind => words.push(Word::Text(kind, text)),
            }
        }
        Some(words)
    }
}

#[derive(Default)]
struct Names<'a> {
    /// Where each variable stands, unlike an attribute or a keyword.
    starts: FxHashSet<TextSize>,
    stored: FxHashSet<&'a str>,
    /// Those whose spelling other code can see.
    fixed: FxHashSet<&'a str>,
    /// The arguments that are help texts.
    help: Vec<TextRange>,
    /// There is a class, whose variables are attributes, or a call of `locals()`.
    shows_all: bool,
}

impl Names<'_> {
    fn is_local(&self, name: &str) -> bool {
        !self.shows_all && self.stored.contains(name) && !self.fixed.contains(name)
    }
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Global(it) => self.fixed.extend(it.names.iter().map(|it| it.as_str())),
            Stmt::FunctionDef(it) => {
                self.fixed.extend(it.parameters.iter().map(|it| it.name().as_str()))
            }
            Stmt::ClassDef(_) => self.shows_all = true,
            _ => {}
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) => {
                self.starts.insert(name.start());
                self.stored.extend(name.ctx.is_store().then_some(name.id.as_str()));
                self.shows_all |= matches!(name.id.as_str(), "locals" | "vars" | "eval" | "exec");
            }
            Expr::Call(call) => {
                let texts = ["help", "help_text"].map(|it| call.arguments.find_keyword(it));
                self.help.extend(texts.into_iter().flatten().map(|it| it.value.range()));
            }
            Expr::Lambda(it) => self
                .fixed
                .extend(it.parameters.iter().flat_map(|it| it.iter()).map(|it| it.name().as_str())),
            _ => {}
        }
        walk_expr(self, expr);
    }
}
