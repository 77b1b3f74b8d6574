//! Statements: control flow, and the circumstances that it puts code in.

use super::definitions::bare_string;
use super::{Extractor, MAX_DEPTH, Place, Returned};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{Kind, Node};

impl Extractor {
    pub(super) fn statement(&mut self, node: Node<'_>, place: Place) {
        if node.depth() > MAX_DEPTH {
            self.digest_own_code(node, place);
            return self.read_flat(node, place);
        }
        // Whatever follows an early return may not run.
        let after_return = self.result.is_some_and(|result| !result.yields);
        let place = if after_return { place.with(Setting::CONDITIONAL) } else { place };
        match node.kind() {
            Kind::Block | Kind::Error => {
                node.children().for_each(|child| self.statement(child, place))
            }
            Kind::ImportStatement | Kind::ImportFromStatement => self.import_statement(node, place),
            Kind::FunctionDefinition | Kind::ClassDefinition | Kind::DecoratedDefinition => {
                self.definition(node, place);
            }
            Kind::ExpressionStatement if bare_string(node).is_some() => {}
            Kind::ExpressionStatement => {
                node.children().for_each(|child| self.simple(child, place))
            }
            Kind::TypeAliasStatement => self.type_alias(node, place),
            Kind::IfStatement => self.if_statement(node, place),
            Kind::TryStatement => self.try_statement(node, place),
            Kind::ForStatement => {
                let source = node.children().nth(1);
                node.children().take(2).for_each(|part| self.digest_own_code(part, place));
                let source = self.optional(source, place);
                let element = self.out.expr(Expr::Element(source));
                self.assign_from(node.first(), element, node, place);
                self.branches(node.children().skip(2), Place { repeats: true, ..place });
            }
            Kind::WhileStatement => {
                self.branches(node.children(), Place { repeats: true, ..place })
            }
            Kind::WithStatement => {
                let expects_failure = node.first().is_some_and(|items| {
                    let mut names =
                        items.walk().filter(|name| name.is(Kind::Identifier)).map(Node::text);
                    names.any(|name| {
                        matches!(name, "suppress" | "raises") || name.starts_with("assertRaises")
                    })
                });
                node.first().into_iter().for_each(|items| self.header(items, place));
                let place = if expects_failure { place.with(Setting::GUARDED) } else { place };
                node.children().skip(1).for_each(|block| self.statement(block, place));
            }
            Kind::MatchStatement | Kind::ElifClause | Kind::ElseClause => {
                self.branches(node.children(), place)
            }
            Kind::CaseClause => {
                for part in node.children() {
                    if part.is(Kind::Block) {
                        self.statement(part, place);
                    } else {
                        self.pattern(part, place);
                    }
                }
            }
            Kind::ReturnStatement => {
                let value = match node.first() {
                    Some(value) => self.expression(value, place),
                    None => {
                        let none = self.out.name("None");
                        self.out.expr(Expr::Literal(none))
                    }
                };
                self.give_result(Returned { value, yields: false });
            }
            Kind::DeleteStatement => self.delete(node, place),
            Kind::PassStatement | Kind::GlobalStatement | Kind::NonlocalStatement => {}
            // The only future that is left puts off the evaluation of annotations.
            Kind::FutureImportStatement => {
                self.defers_annotations |= node.text().contains("annotations");
                self.digest_own_code(node, place);
            }
            _ => self.header(node, place),
        }
    }

    /// Counts `node` as code of the module or class itself, if it is outside every function.
    pub(super) fn digest_own_code(&mut self, node: Node<'_>, place: Place) {
        if self.scopes.is_empty() {
            let body = &mut self.out.symbol(place.owner).digests.body;
            *body = Digest(*body).number(place.branch).code(node).0;
        }
    }

    /// An expression that steers a statement.
    fn header(&mut self, node: Node<'_>, place: Place) {
        self.digest_own_code(node, place);
        self.expression(node, place);
    }

    /// Conditions, and blocks that may not run.
    fn branches<'a>(&mut self, parts: impl Iterator<Item = Node<'a>>, mut place: Place) {
        for part in parts {
            match part.kind() {
                Kind::Block | Kind::ElifClause | Kind::ElseClause => {
                    if self.scopes.is_empty() {
                        place.branch = Digest(place.branch).number(part.kind() as u64).0;
                    }
                    self.statement(part, place.with(Setting::CONDITIONAL));
                }
                _ => {
                    self.header(part, place);
                    place = place.with(guard_of(Some(part)));
                }
            }
        }
    }

    fn if_statement(&mut self, node: Node<'_>, place: Place) {
        let condition = node.first().map_or("", Node::text);
        let is_static = self.scopes.is_empty();
        let block_place =
            if condition.rsplit('.').next() == Some("TYPE_CHECKING") && !condition.contains(' ') {
                self.type_checking_flag(node.first(), place);
                Place { branch: 1, ..place.with(Setting::TYPE_ONLY) }
            } else if is_static && is_main_guard(condition) {
                let main = self.anonymous(SymbolKind::Main, node, place);
                place.owned_by(main)
            } else {
                return self.branches(node.children(), place);
            };
        if let Some(block) = node.child(Kind::Block) {
            self.statement(block, block_place);
        }
        self.branches(node.children().skip(2), place);
    }

    /// The flag must be bound, but nothing rests on its value: like an annotation that is evaluated.
    fn type_checking_flag(&mut self, flag: Option<Node<'_>>, place: Place) {
        let defers = std::mem::take(&mut self.defers_annotations);
        self.optional(flag, place.as_role(Role::Annotation));
        self.defers_annotations = defers;
    }

    fn try_statement(&mut self, node: Node<'_>, place: Place) {
        const LOOKUP_ERRORS: [&str; 6] = [
            "ImportError",
            "ModuleNotFoundError",
            "AttributeError",
            "TypeError",
            "Exception",
            "BaseException",
        ];
        let handles_lookup = |clause: Node<'_>| {
            let mut caught = clause.children().filter(|part| !part.is(Kind::Block)).peekable();
            caught.peek().is_none()
                || caught.flat_map(Node::walk).any(|name| LOOKUP_ERRORS.contains(&name.text()))
        };
        let guarded =
            node.children().filter(|part| part.is(Kind::ExceptClause)).any(handles_lookup);
        for (position, part) in node.children().enumerate() {
            let branch = Place { branch: Digest(place.branch).number(position as u64).0, ..place };
            match part.kind() {
                Kind::Block if guarded => self.statement(part, branch.with(Setting::GUARDED)),
                Kind::Block => self.statement(part, branch),
                _ => {
                    let branch = branch.with(Setting::CONDITIONAL);
                    for child in part.children() {
                        if child.is(Kind::Block) {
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
    fn pattern(&mut self, top: Node<'_>, place: Place) {
        if top.token() == "if" {
            return self.header(top, place);
        }
        self.digest_own_code(top, place);
        let mut walk = top.walk();
        let mut names_class = false;
        while let Some(node) = walk.next() {
            if node.is(Kind::DottedName) {
                walk.skip_below(node);
                if names_class || node.children().count() > 1 {
                    self.expression(
                        node,
                        place.as_role(if names_class { Role::Check } else { Role::Value }),
                    );
                } else {
                    self.assign_from(node.first(), ExprId::UNKNOWN, top, place);
                }
            } else if let Some(keyword) = node.first().filter(|_| node.is(Kind::KeywordPattern)) {
                let name = self.out.identifier(keyword.text());
                let attribute = self.out.expr(Expr::Attribute(ExprId::UNKNOWN, name));
                self.record(attribute, node.line(), place);
            }
            names_class = node.is(Kind::ClassPattern);
        }
    }

    fn delete(&mut self, node: Node<'_>, place: Place) {
        self.digest_own_code(node, place);
        if !self.scopes.is_empty() {
            return drop(self.each(node, place.as_role(Role::Target)));
        }
        let mut names = Vec::new();
        super::scopes::bound_names(node.first(), &mut names);
        if names.is_empty() {
            self.each(node, place.as_role(Role::Target));
        }
        for name in names {
            let name = self.out.identifier(name.text());
            if let Some(symbol) = self.out.member(place.namespace, name) {
                self.out.symbol(symbol).traits |= Traits::DELETED;
            }
        }
    }

    /// Adds a symbol that has no name, for code that runs in a module or a class body.
    pub(super) fn anonymous(&mut self, kind: SymbolKind, node: Node<'_>, place: Place) -> SymbolId {
        self.out.add_symbol(Symbol {
            parent: place.namespace,
            kind,
            line: node.line(),
            lines: (node.line(), node.last_line()),
            digests: Digests { body: Digest(place.branch).code(node).0, ..Digests::default() },
            ..Symbol::default()
        })
    }
}

/// Code under `if hasattr(...)` or a version check expects that a name may be missing.
pub fn guard_of(condition: Option<Node<'_>>) -> Setting {
    let mut names = condition.into_iter().flat_map(|node| node.walk().take(64));
    let is_probe = |node: Node<'_>| {
        node.is(Kind::Identifier) && matches!(node.text(), "hasattr" | "find_spec" | "version_info")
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
