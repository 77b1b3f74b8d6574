//! Import statements and `__all__`.

use super::{Extractor, MOST_TOKENS, Place};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::lex::statements_within;
use crate::python::syntax::{Kind, Node, Tree};

impl Extractor {
    pub(super) fn import_statement(&mut self, statement: Node<'_>, place: Place) {
        // A mask moved the keyword of `lazy import` to the start; the text is still the real one.
        let lazy = statement.text().starts_with("lazy");
        let place = if lazy { place.with(Setting::DEFERRED) } else { place };
        let mut clauses = statement.children();
        let source = statement.is(Kind::ImportFromStatement).then(|| clauses.next()).flatten();
        let level = source.and_then(|source| source.child(Kind::ImportPrefix));
        let level = level.map_or(0, |dots| dots.text().matches('.').count().min(255) as u8);
        let source = source.map(|source| self.dotted_name(source));
        for clause in clauses {
            let alias =
                clause.is(Kind::AliasedImport).then(|| clause.child(Kind::Identifier)).flatten();
            let path = clause.child(Kind::DottedName).unwrap_or(clause);
            let (module, binds) = match (source, clause.kind()) {
                (Some(source), Kind::WildcardImport) => (source, Binds::Star),
                (Some(source), Kind::DottedName | Kind::AliasedImport) => {
                    (source, Binds::Member(self.dotted_name(path)))
                }
                (None, Kind::AliasedImport) => (self.dotted_name(path), Binds::Module),
                (None, Kind::DottedName) => (self.dotted_name(path), Binds::TopPackage),
                _ => continue,
            };
            let (owner, line, setting) = (place.owner, clause.line(), place.setting);
            let import = Import { owner, line, level, module, binds, setting };
            self.bind_import(import, alias.or(path.child(Kind::Identifier)), clause, place);
        }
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
        let tree = Tree::parse(statements_within(&kept, MOST_TOKENS));
        for statement in tree.root().children() {
            let is_whole = !statement.walk().any(|node| node.is(Kind::Error));
            if is_whole
                && matches!(statement.kind(), Kind::ImportStatement | Kind::ImportFromStatement)
            {
                self.import_statement(statement, Place::default().with(Setting::CONDITIONAL));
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
        name: Option<Node<'_>>,
        clause: Node<'_>,
        place: Place,
    ) {
        let facts = &self.out.facts;
        let digest =
            Digest::default().text(&facts.imported_name(&import)).text(facts.name(import.module));
        let value = self.out.expr(Expr::Import(ImportId(facts.imports.len() as u32)));
        self.out.facts.imports.push(import);
        let symbol = match name {
            Some(name) if !self.scopes.is_empty() => {
                let name = self.out.identifier(name.text());
                return self.bind_local(name, value, place);
            }
            Some(name) => {
                let (symbol, rebound) = self.declare(name, SymbolKind::Import, clause, place);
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

    fn dotted_name(&mut self, node: Node<'_>) -> Name {
        let parts = node.walk().filter(|part| part.is(Kind::Identifier));
        self.out.identifier(&parts.map(Node::text).collect::<Vec<_>>().join("."))
    }
}
