//! Import statements and `__all__`.

use super::{Extractor, MOST_TOKENS, Spot};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::lex::statements_within;
use crate::python::syntax::{NodeKind, SyntaxNode, SyntaxTree};

impl Extractor {
    pub(super) fn import_statement(&mut self, statement: SyntaxNode<'_>, spot: Spot) {
        // A mask moved the keyword of `lazy import` to the start; the text is still the real one.
        let lazy = statement.text().starts_with("lazy");
        let spot = if lazy { spot.with(Setting::DEFERRED) } else { spot };
        let mut clauses = statement.children();
        let source = statement.is(NodeKind::ImportFromStatement).then(|| clauses.next()).flatten();
        let level = source.and_then(|source| source.child(NodeKind::ImportPrefix));
        let level = level.map_or(0, |dots| dots.text().matches('.').count().min(255) as u8);
        let source = source.map(|source| self.dotted_name(source));
        for clause in clauses {
            let alias = clause
                .is(NodeKind::AliasedImport)
                .then(|| clause.child(NodeKind::Identifier))
                .flatten();
            let path = clause.child(NodeKind::DottedName).unwrap_or(clause);
            let (module, binds) = match (source, clause.kind()) {
                (Some(source), NodeKind::WildcardImport) => (source, Binds::Star),
                (Some(source), NodeKind::DottedName | NodeKind::AliasedImport) => {
                    (source, Binds::Member(self.dotted_name(path)))
                }
                (None, NodeKind::AliasedImport) => (self.dotted_name(path), Binds::Module),
                (None, NodeKind::DottedName) => (self.dotted_name(path), Binds::TopPackage),
                _ => continue,
            };
            let (owner, line, mut setting) = (spot.owner, clause.line(), spot.setting);
            if binds != Binds::Star && self.is_listed_as_lazy(level, module, spot) {
                setting |= Setting::DEFERRED;
            }
            let import = Import { owner, line, level, module, binds, setting };
            self.bind_import(import, alias.or(path.child(NodeKind::Identifier)), clause, spot);
        }
    }

    /// `__lazy_modules__` has whole names, and acts only where `lazy import` could stand.
    fn is_listed_as_lazy(&self, level: u8, module: Name, spot: Spot) -> bool {
        let facts = &self.out.facts;
        let is_module = |listed: &&str| match listed.strip_suffix(facts.name(module)) {
            Some(package) if level > 0 => package.ends_with('.'),
            package => package == Some(""),
        };
        self.scopes.is_empty()
            && spot.namespace == SymbolId::MODULE
            && !spot.setting.contains(Setting::GUARDED)
            && (self.out.global("__lazy_modules__"))
                .is_some_and(|list| facts.strings(list.value).iter().any(is_module))
    }

    /// Error recovery can swallow import statements, and they are what matters most.
    pub(super) fn recover_imports(&mut self, text: &str) {
        let mut found: Vec<u32> = self.out.facts.imports.iter().map(|import| import.line).collect();
        found.sort_unstable();
        let mut kept = String::new();
        let (mut keeping, mut in_brackets) = (false, false);
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            if !in_brackets {
                let is_import = line.starts_with("import ")
                    || line.starts_with("from ") && line.contains(" import ");
                let next = found.get(found.partition_point(|found| *found < number));
                let opens = is_import && line.contains('(') && !line.contains(')');
                keeping = is_import && next.is_none_or(|next| *next > number + u32::from(opens));
                in_brackets = opens;
            } else if line.contains(')') {
                in_brackets = false;
            }
            kept.push_str(if keeping { line } else { "" });
            kept.push('\n');
        }
        let tree = SyntaxTree::parse(statements_within(&kept, MOST_TOKENS));
        for statement in tree.root().children() {
            let is_whole = !statement.walk().any(|node| node.is(NodeKind::Error));
            if is_whole
                && matches!(
                    statement.kind(),
                    NodeKind::ImportStatement | NodeKind::ImportFromStatement
                )
            {
                self.import_statement(statement, Spot::default().with(Setting::CONDITIONAL));
            }
        }
    }

    /// Notes what is assigned or added to `__all__`.
    pub(super) fn export(&mut self, value: ExprId) {
        let facts = &mut self.out.facts;
        let mut exports = facts.exports.take().unwrap_or_default();
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match facts.expr(value) {
                Expr::Str(name) => exports.names.push(name),
                Expr::Sequence(span) | Expr::Join(span) => {
                    pending.extend(facts.items(span).iter().rev().map(|item| item.value));
                }
                _ => exports.open = true,
            }
        }
        facts.exports = Some(exports);
    }

    fn bind_import(
        &mut self,
        import: Import,
        name: Option<SyntaxNode<'_>>,
        clause: SyntaxNode<'_>,
        spot: Spot,
    ) {
        let facts = &self.out.facts;
        let digest =
            Digest::default().text(&facts.imported_name(&import)).text(facts.name(import.module));
        let value = self.out.expr(Expr::Import(ImportId(facts.imports.len() as u32)));
        self.out.facts.imports.push(import);
        let symbol = match name {
            Some(name) if !self.scopes.is_empty() => {
                let name = self.out.identifier(name.text());
                return self.bind_local(name, value, spot);
            }
            Some(name) => {
                let (symbol, rebound) = self.declare(name, SymbolKind::Import, clause, spot);
                self.give_value(symbol, value, rebound);
                symbol
            }
            // A star import may rebind any name, so it counts as the module's own code.
            None => SymbolId::MODULE,
        };
        // A sum, so that sorting imports changes nothing. Of two stars, though, the last wins.
        let body = &mut self.out.symbol(symbol).digests.body;
        *body = if name.is_some() { body.wrapping_add(digest.0) } else { digest.number(*body).0 };
    }

    fn dotted_name(&mut self, node: SyntaxNode<'_>) -> Name {
        let parts = node.walk().filter(|part| part.is(NodeKind::Identifier));
        self.out.identifier(&parts.map(SyntaxNode::text).collect::<Vec<_>>().join("."))
    }
}
