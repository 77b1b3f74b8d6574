//! Assignments, and statements that are there for their effect.

use super::scopes::bound_names;
use super::{Extractor, MAX_DEPTH, Place};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{Kind, Node};

/// `a = b: annotation = value`, taken apart.
struct Assignment<'a> {
    whole: Node<'a>,
    targets: Vec<Node<'a>>,
    annotation: Option<Node<'a>>,
    value: Option<Node<'a>>,
}

impl<'a> Assignment<'a> {
    fn of(whole: Node<'a>) -> Self {
        let mut assignment =
            Self { whole, targets: Vec::new(), annotation: None, value: Some(whole) };
        while let Some(node) = assignment.value.filter(|node| is_assignment(*node)) {
            assignment.targets.extend(node.first());
            assignment.annotation = assignment.annotation.or(node.child(Kind::Type));
            assignment.value = node.children().skip(1).filter(|part| !part.is(Kind::Type)).last();
        }
        assignment
    }
}

impl Extractor {
    /// What an expression statement holds.
    pub(super) fn simple(&mut self, node: Node<'_>, place: Place) {
        match (is_assignment(node), self.scopes.is_empty()) {
            (true, true) => self.static_assignment(&Assignment::of(node), place),
            (true, false) => self.local_assignment(&Assignment::of(node), place),
            (false, true) if node.is(Kind::Literal) => {}
            (false, true) if node.text().starts_with("__all__.") => {
                let added = node.child(Kind::ArgumentList).and_then(Node::first);
                let added = self.optional(added, Place { labels: true, ..place });
                self.export(added);
                if let Some(all) = node.walk().find(|name| name.is(Kind::Identifier)) {
                    let (symbol, _) = self.declare(all, SymbolKind::Variable, node, place);
                    self.add_to_body(symbol, node);
                }
            }
            (false, true) => {
                let place = self.effect(node, place);
                let value = self.expression(node, place);
                self.note_effect(value, place);
            }
            (false, false) => drop(self.expression(node, place)),
        }
    }

    pub(super) fn type_alias(&mut self, node: Node<'_>, place: Place) {
        // The grammar also reads `type(x).name = value` as an alias.
        let name = node.first().filter(|left| !left.text().starts_with('('));
        match name.and_then(|left| left.walk().find(|name| name.is(Kind::Identifier))) {
            Some(name) if self.scopes.is_empty() => {
                let (symbol, _) = self.declare(name, SymbolKind::Variable, node, place);
                self.add_to_body(symbol, node);
                let place =
                    place.owned_by(symbol).as_role(Role::Annotation).with(Setting::DEFERRED);
                self.optional(node.children().nth(1), place);
            }
            _ => {
                self.digest_own_code(node, place);
                self.each(node, place);
            }
        }
    }

    /// Binds the target of a loop, of `as` or of `:=`.
    pub(super) fn assign_from(
        &mut self,
        target: Option<Node<'_>>,
        value: ExprId,
        whole: Node<'_>,
        place: Place,
    ) {
        let Some(target) = target else { return };
        match target.kind() {
            _ if target.depth() > MAX_DEPTH => self.read_flat(target, place),
            Kind::Identifier if self.scopes.is_empty() => {
                let (symbol, rebound) = self.declare(target, SymbolKind::Variable, target, place);
                self.give_value(symbol, value, rebound);
                // The statement's own uses belong to the module; this ties the variable to them.
                let mut source = value;
                while let Expr::Element(inner) | Expr::Either(inner, _) =
                    self.out.facts.expr(source)
                {
                    source = inner;
                }
                self.record(source, whole.line(), place.owned_by(symbol).with(Setting::GUARDED));
            }
            Kind::Identifier => {
                let name = self.out.identifier(target.text());
                self.bind_local(name, value, place);
            }
            Kind::Tuple | Kind::List | Kind::ListSplat => {
                let count = target.children().count();
                for (position, part) in target.children().enumerate() {
                    let part_value = self.part_of(value, position, count);
                    self.assign_from(Some(part), part_value, whole, place);
                }
            }
            _ => {
                let target = self.expression(target, place.as_role(Role::Target));
                self.out.facts.stores.push(Store { owner: place.owner, target, value });
                self.note_effect(target, place);
            }
        }
    }

    fn local_assignment(&mut self, assignment: &Assignment<'_>, place: Place) {
        self.optional(assignment.annotation, place.as_role(Role::Annotation));
        let Some(value) = assignment.value else { return };
        let mut value = self.expression(value, place);
        if let (Kind::AugmentedAssignment, [target]) =
            (assignment.whole.kind(), &assignment.targets[..])
        {
            let before = self.expression(*target, place);
            value = match assignment.whole.token() {
                "+=" => self.join(&[before, value], target.line(), Place { labels: true, ..place }),
                _ => ExprId::UNKNOWN,
            };
        }
        for target in &assignment.targets {
            self.assign_from(Some(*target), value, assignment.whole, place);
        }
    }

    /// In a module or a class body, the uses on the right belong to the names on the left.
    fn static_assignment(&mut self, assignment: &Assignment<'_>, place: Place) {
        let Assignment { whole, ref targets, annotation, value } = *assignment;
        let mut names = Vec::new();
        targets.iter().for_each(|target| bound_names(Some(*target), &mut names));
        let declared: Vec<_> = names
            .iter()
            .map(|name| self.declare(*name, SymbolKind::Variable, whole, place))
            .collect();
        let Some(&(first, _)) = declared.first() else {
            let place = self.effect(whole, place);
            return self.local_assignment(assignment, place);
        };
        let is_all = place.namespace == SymbolId::MODULE && names[0].text() == "__all__";
        let inside = Place { labels: is_all, ..place.owned_by(first) };
        if let Some(annotation) = annotation {
            let annotated = self.expression(annotation, inside.as_role(Role::Annotation));
            let symbol = self.out.symbol(first);
            symbol.annotation = annotated;
            symbol.digests.annotations = Digest(symbol.digests.annotations).code(annotation).0;
            if value.is_none() && !declared[0].1 {
                symbol.traits |= Traits::TYPE_ONLY;
            }
        }
        let Some(value_node) = value else { return };
        let value = self.expression(value_node, inside);
        if is_all {
            self.export(value);
        }
        let digest = Digest::default().text(whole.token()).code(value_node);
        let unpacks = targets.iter().any(|target| !target.is(Kind::Identifier));
        for (position, &(symbol, rebound)) in declared.iter().enumerate() {
            let part = if unpacks { self.part_of(value, position, declared.len()) } else { value };
            self.give_value(symbol, part, rebound);
            let body = &mut self.out.symbol(symbol).digests.body;
            *body = Digest(*body).number(digest.0).number(position as u64).0;
            if symbol != first {
                let sibling = self.out.expr(Expr::Symbol(first));
                self.record(sibling, whole.line(), place.owned_by(symbol));
            }
        }
        for target in targets
            .iter()
            .filter(|target| matches!(target.kind(), Kind::Attribute | Kind::Subscript))
        {
            self.assign_from(Some(*target), value, whole, inside);
        }
    }

    /// What unpacking `value` into `count` targets gives the one at `position`.
    fn part_of(&mut self, value: ExprId, position: usize, count: usize) -> ExprId {
        match self.out.facts.expr(value) {
            Expr::Sequence(span) if span.len as usize == count && count > 1 => {
                self.out.facts.items(span)[position].value
            }
            _ => self.out.expr(Expr::Element(value)),
        }
    }

    /// Gives a statement that runs at import a symbol of its own, unless it is in the main block.
    fn effect(&mut self, node: Node<'_>, place: Place) -> Place {
        match self.out.facts.symbol(place.owner).kind {
            SymbolKind::Main => place,
            _ => place.owned_by(self.anonymous(SymbolKind::Statement, node, place)),
        }
    }

    fn note_effect(&mut self, value: ExprId, place: Place) {
        let symbol = self.out.symbol(place.owner);
        if symbol.kind == SymbolKind::Statement {
            symbol.value = value;
        }
    }

    fn add_to_body(&mut self, symbol: SymbolId, node: Node<'_>) {
        let body = &mut self.out.symbol(symbol).digests.body;
        *body = Digest(*body).code(node).0;
    }
}

fn is_assignment(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Assignment | Kind::AugmentedAssignment)
}
