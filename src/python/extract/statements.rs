//! Statements: control flow, and the circumstances that it puts code in.

use super::nested::bare_string;
use super::{Extractor, MAX_DEPTH, Returned, Spot};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{NodeKind, SyntaxNode};
use crate::text::is_among;

impl Extractor {
    pub(super) fn statement(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        if node.depth() > MAX_DEPTH {
            self.digest_own_code(node, spot);
            return self.read_flat(node, spot);
        }
        // Whatever follows an early return may not run.
        let after_return = self.result.is_some_and(|result| !result.yields);
        let spot = if after_return { spot.with(Setting::CONDITIONAL) } else { spot };
        match node.kind() {
            NodeKind::Block | NodeKind::Error => {
                node.children().for_each(|child| self.statement(child, spot))
            }
            NodeKind::ImportStatement | NodeKind::ImportFromStatement => {
                self.import_statement(node, spot)
            }
            NodeKind::FunctionDefinition
            | NodeKind::ClassDefinition
            | NodeKind::DecoratedDefinition => {
                self.definition(node, spot);
            }
            NodeKind::ExpressionStatement if bare_string(node).is_some() => {}
            NodeKind::ExpressionStatement => {
                node.children().for_each(|child| self.simple(child, spot))
            }
            NodeKind::TypeAliasStatement => self.type_alias(node, spot),
            NodeKind::IfStatement => self.if_statement(node, spot),
            NodeKind::TryStatement => self.try_statement(node, spot),
            NodeKind::ForStatement => {
                let source = node.children().nth(1);
                node.children().take(2).for_each(|part| self.digest_own_code(part, spot));
                let source = self.optional(source, spot);
                let element = self.out.expr(Expr::Element(source));
                self.assign_from(node.first(), element, node, spot);
                self.branches(node.children().skip(2), Spot { repeats: true, ..spot });
            }
            NodeKind::WhileStatement => {
                self.branches(node.children(), Spot { repeats: true, ..spot })
            }
            NodeKind::WithStatement => {
                let expects_failure = node.first().is_some_and(|items| {
                    let mut names = items
                        .walk()
                        .filter(|name| name.is(NodeKind::Identifier))
                        .map(SyntaxNode::text);
                    names.any(|name| {
                        matches!(name, "suppress" | "raises") || name.starts_with("assertRaises")
                    })
                });
                node.first().into_iter().for_each(|items| self.header(items, spot));
                let spot = if expects_failure { spot.with(Setting::GUARDED) } else { spot };
                node.children().skip(1).for_each(|block| self.statement(block, spot));
            }
            NodeKind::MatchStatement | NodeKind::ElifClause | NodeKind::ElseClause => {
                self.branches(node.children(), spot)
            }
            NodeKind::CaseClause => {
                for part in node.children() {
                    if part.is(NodeKind::Block) {
                        self.statement(part, spot);
                    } else {
                        self.pattern(part, spot);
                    }
                }
            }
            NodeKind::ReturnStatement => {
                let value = match node.first() {
                    Some(value) => self.expression(value, spot),
                    None => {
                        let none = self.out.name("None");
                        self.out.expr(Expr::Literal(none))
                    }
                };
                self.give_result(Returned { value, yields: false });
            }
            NodeKind::DeleteStatement => self.delete(node, spot),
            NodeKind::PassStatement | NodeKind::GlobalStatement | NodeKind::NonlocalStatement => {}
            // The only future that is left puts off the evaluation of annotations.
            NodeKind::FutureImportStatement => {
                self.defers_annotations |= node.text().contains("annotations");
                self.digest_own_code(node, spot);
            }
            _ => self.header(node, spot),
        }
    }

    /// Counts `node` as code of the module or class itself, if it is outside every function.
    pub(super) fn digest_own_code(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        if self.scopes.is_empty() {
            let body = &mut self.out.symbol(spot.owner).digests.body;
            *body = Digest(*body).number(spot.branch).code(node).0;
        }
    }

    /// An expression that steers a statement.
    fn header(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        self.digest_own_code(node, spot);
        self.expression(node, spot);
    }

    /// Conditions, and blocks that may not run.
    fn branches<'a>(&mut self, parts: impl Iterator<Item = SyntaxNode<'a>>, mut spot: Spot) {
        for part in parts {
            match part.kind() {
                NodeKind::Block | NodeKind::ElifClause | NodeKind::ElseClause => {
                    if self.scopes.is_empty() {
                        spot.branch = Digest(spot.branch).number(part.kind() as u64).0;
                    }
                    self.statement(part, spot.with(Setting::CONDITIONAL));
                }
                _ => {
                    self.header(part, spot);
                    spot = spot.with(guard_of(Some(part)));
                }
            }
        }
    }

    fn if_statement(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        let condition = node.first().map_or("", SyntaxNode::text);
        let is_static = self.scopes.is_empty();
        let block_spot =
            if condition.rsplit('.').next() == Some("TYPE_CHECKING") && !condition.contains(' ') {
                self.type_checking_flag(node.first(), spot);
                Spot { branch: 1, ..spot.with(Setting::TYPE_ONLY) }
            } else if is_static && is_main_guard(condition) {
                let main = self.anonymous(SymbolKind::Main, node, spot);
                spot.owned_by(main)
            } else {
                return self.branches(node.children(), spot);
            };
        if let Some(block) = node.child(NodeKind::Block) {
            self.statement(block, block_spot);
        }
        self.branches(node.children().skip(2), spot);
    }

    /// The flag must be bound, but nothing rests on its value: like an annotation that is evaluated.
    fn type_checking_flag(&mut self, flag: Option<SyntaxNode<'_>>, spot: Spot) {
        let defers = std::mem::take(&mut self.defers_annotations);
        self.optional(flag, spot.as_role(Role::Annotation));
        self.defers_annotations = defers;
    }

    fn try_statement(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        const LOOKUP_ERRORS: &str =
            "ImportError ModuleNotFoundError AttributeError TypeError Exception BaseException";
        let handles_lookup = |clause: SyntaxNode<'_>| {
            let mut caught = clause.children().filter(|part| !part.is(NodeKind::Block)).peekable();
            caught.peek().is_none()
                || caught
                    .flat_map(SyntaxNode::walk)
                    .any(|name| is_among(LOOKUP_ERRORS, name.text()))
        };
        let guarded =
            node.children().filter(|part| part.is(NodeKind::ExceptClause)).any(handles_lookup);
        for (position, part) in node.children().enumerate() {
            let branch = Spot { branch: Digest(spot.branch).number(position as u64).0, ..spot };
            match part.kind() {
                NodeKind::Block if guarded => self.statement(part, branch.with(Setting::GUARDED)),
                NodeKind::Block => self.statement(part, branch),
                _ => {
                    let branch = branch.with(Setting::CONDITIONAL);
                    for child in part.children() {
                        if child.is(NodeKind::Block) {
                            self.statement(child, branch);
                        } else {
                            self.header(child, branch.as_role(Role::Check));
                        }
                    }
                }
            }
        }
    }

    /// A `case` pattern or its guard. A bare name in a pattern captures; a dotted one is a use.
    fn pattern(&mut self, top: SyntaxNode<'_>, spot: Spot) {
        if top.token() == "if" {
            return self.header(top, spot);
        }
        self.digest_own_code(top, spot);
        let mut walk = top.walk();
        let mut names_class = false;
        while let Some(node) = walk.next() {
            if node.is(NodeKind::DottedName) {
                walk.skip_below(node);
                if names_class || node.children().count() > 1 {
                    let role = if names_class { Role::Check } else { Role::Value };
                    self.expression(node, spot.as_role(role));
                } else {
                    self.assign_from(node.first(), ExprId::UNKNOWN, top, spot);
                }
            } else if let Some(keyword) = node.first().filter(|_| node.is(NodeKind::KeywordPattern))
            {
                let name = self.out.identifier(keyword.text());
                let attribute = self.out.expr(Expr::Attribute(ExprId::UNKNOWN, name));
                self.record(attribute, node.line(), spot);
            }
            names_class = node.is(NodeKind::ClassPattern);
        }
    }

    fn delete(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        self.digest_own_code(node, spot);
        if !self.scopes.is_empty() {
            return drop(self.each(node, spot.as_role(Role::Target)));
        }
        let mut names = Vec::new();
        super::scopes::bound_names(node.first(), &mut names);
        if names.is_empty() {
            self.each(node, spot.as_role(Role::Target));
        }
        for name in names {
            let name = self.out.identifier(name.text());
            if let Some(symbol) = self.out.member(spot.namespace, name) {
                self.out.symbol(symbol).traits |= Traits::DELETED;
            }
        }
    }

    /// Adds a symbol that has no name, for code that runs in a module or a class body.
    pub(super) fn anonymous(
        &mut self,
        kind: SymbolKind,
        node: SyntaxNode<'_>,
        spot: Spot,
    ) -> SymbolId {
        self.out.add_symbol(Symbol {
            parent: spot.namespace,
            kind,
            line: node.line(),
            lines: (node.line(), node.last_line()),
            digests: Digests { body: Digest(spot.branch).code(node).0, ..Digests::default() },
            ..Symbol::default()
        })
    }
}

/// Code under `if hasattr(...)` or a version check expects that a name may be missing.
pub fn guard_of(condition: Option<SyntaxNode<'_>>) -> Setting {
    let mut names = condition.into_iter().flat_map(|node| node.walk().take(64));
    let is_probe = |node: SyntaxNode<'_>| {
        node.is(NodeKind::Identifier)
            && matches!(node.text(), "hasattr" | "find_spec" | "version_info")
    };
    if names.any(is_probe) { Setting::GUARDED } else { Setting::empty() }
}

fn is_main_guard(condition: &str) -> bool {
    let mut sides = condition.split("==").map(|side| side.trim().trim_matches(['"', '\'']));
    matches!(
        (sides.next(), sides.next(), sides.next()),
        (Some("__name__"), Some("__main__"), None) | (Some("__main__"), Some("__name__"), None)
    )
}
