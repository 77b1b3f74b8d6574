//! Assignments, and statements that are there for their effect.

use rustc_hash::FxHashSet;

use super::scopes::bound_names;
use super::{Extractor, MAX_DEPTH, Spot};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{NodeKind, SyntaxNode};

/// `a = b: annotation = value`, taken apart.
struct Assignment<'a> {
    whole: SyntaxNode<'a>,
    targets: Vec<SyntaxNode<'a>>,
    annotation: Option<SyntaxNode<'a>>,
    value: Option<SyntaxNode<'a>>,
}

impl<'a> Assignment<'a> {
    fn of(whole: SyntaxNode<'a>) -> Self {
        let mut assignment =
            Self { whole, targets: Vec::new(), annotation: None, value: Some(whole) };
        while let Some(node) = assignment.value.filter(|node| is_assignment(*node)) {
            assignment.targets.extend(node.first());
            assignment.annotation = assignment.annotation.or(node.child(NodeKind::Type));
            assignment.value =
                node.children().skip(1).filter(|part| !part.is(NodeKind::Type)).last();
        }
        assignment
    }
}

impl Extractor {
    /// What an expression statement holds.
    pub(super) fn simple(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        match (is_assignment(node), self.scopes.is_empty()) {
            (true, true) => self.static_assignment(&Assignment::of(node), spot),
            (true, false) => self.local_assignment(&Assignment::of(node), spot),
            (false, true) if node.is(NodeKind::Literal) => {}
            (false, true) if node.text().starts_with("__all__.") => {
                let added = node.child(NodeKind::ArgumentList).and_then(SyntaxNode::first);
                let added = self.optional(added, Spot { labels: true, ..spot });
                self.export(added);
                if let Some(all) = node.walk().find(|name| name.is(NodeKind::Identifier)) {
                    let (symbol, _) = self.declare(all, SymbolKind::Variable, node, spot);
                    self.add_to_body(symbol, node);
                }
            }
            (false, true) => {
                let spot = self.effect(node, spot);
                let value = self.expression(node, spot);
                self.note_effect(value, spot);
            }
            (false, false) => drop(self.expression(node, spot)),
        }
    }

    pub(super) fn type_alias(&mut self, node: SyntaxNode<'_>, spot: Spot) {
        // The grammar also reads `type(x).name = value` as an alias.
        let name = node.first().filter(|left| !left.text().starts_with('('));
        match name.and_then(|left| left.walk().find(|name| name.is(NodeKind::Identifier))) {
            Some(name) if self.scopes.is_empty() => {
                let (symbol, _) = self.declare(name, SymbolKind::Variable, node, spot);
                self.add_to_body(symbol, node);
                let spot = spot.owned_by(symbol).as_role(Role::Annotation).with(Setting::DEFERRED);
                self.optional(node.children().nth(1), spot);
            }
            _ => {
                self.digest_own_code(node, spot);
                self.each(node, spot);
            }
        }
    }

    /// Binds the target of a loop, of `as` or of `:=`.
    pub(super) fn assign_from(
        &mut self,
        target: Option<SyntaxNode<'_>>,
        value: ExprId,
        whole: SyntaxNode<'_>,
        spot: Spot,
    ) {
        let Some(target) = target else { return };
        match target.kind() {
            _ if target.depth() > MAX_DEPTH => self.read_flat(target, spot),
            NodeKind::Identifier if self.scopes.is_empty() => {
                let (symbol, rebound) = self.declare(target, SymbolKind::Variable, target, spot);
                self.give_value(symbol, value, rebound);
                // The statement's own uses belong to the module; this ties the variable to them.
                self.record_parts(
                    value,
                    whole.line(),
                    spot.owned_by(symbol).with(Setting::GUARDED),
                );
            }
            NodeKind::Identifier => {
                let name = self.out.identifier(target.text());
                self.bind_local(name, value, spot);
            }
            NodeKind::Tuple | NodeKind::List | NodeKind::ListSplat => {
                let count = target.children().count();
                for (position, part) in target.children().enumerate() {
                    let part_value = self.part_of(value, position, count);
                    self.assign_from(Some(part), part_value, whole, spot);
                }
            }
            _ => {
                let target = self.expression(target, spot.as_role(Role::Target));
                self.out.facts.stores.push(Store { owner: spot.owner, target, value });
                self.note_effect(target, spot);
            }
        }
    }

    /// Records `value`, or the names in it if it is a collection or a call: `[a, b]`, `zip(a, b)`.
    fn record_parts(&mut self, value: ExprId, line: u32, spot: Spot) {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(part) = pending.pop() {
            let facts = &self.out.facts;
            let items = |span| facts.items(span).iter().map(|item| item.value);
            match facts.expr(part) {
                _ if !seen.insert(part) => {}
                Expr::Element(inner) | Expr::Spread(inner) | Expr::Index(inner, _) => {
                    pending.push(inner)
                }
                Expr::Either(a, b) => pending.extend([a, b]),
                Expr::Sequence(span) | Expr::Dict(span) => pending.extend(items(span)),
                Expr::Call(_, span) => {
                    pending.extend(items(span));
                    self.record(part, line, spot);
                }
                Expr::Str(_) | Expr::Literal(_) | Expr::Unknown => {}
                _ => self.record(part, line, spot),
            }
        }
    }

    fn local_assignment(&mut self, assignment: &Assignment<'_>, spot: Spot) {
        self.optional(assignment.annotation, spot.as_role(Role::Annotation));
        let Some(value) = assignment.value else { return };
        let mut value = self.expression(value, spot);
        if let (NodeKind::AugmentedAssignment, [target]) =
            (assignment.whole.kind(), &assignment.targets[..])
        {
            let before = self.expression(*target, spot);
            value = match assignment.whole.token() {
                "+=" => self.join(&[before, value], target.line(), Spot { labels: true, ..spot }),
                _ => ExprId::UNKNOWN,
            };
        }
        for target in &assignment.targets {
            self.assign_from(Some(*target), value, assignment.whole, spot);
        }
    }

    /// In a module or a class body, the uses on the right belong to the names on the left.
    fn static_assignment(&mut self, assignment: &Assignment<'_>, spot: Spot) {
        let Assignment { whole, ref targets, annotation, value } = *assignment;
        let mut names = Vec::new();
        targets.iter().for_each(|target| bound_names(Some(*target), &mut names));
        let declared: Vec<_> = names
            .iter()
            .map(|name| self.declare(*name, SymbolKind::Variable, whole, spot))
            .collect();
        let Some(&(first, _)) = declared.first() else {
            let spot = self.effect(whole, spot);
            return self.local_assignment(assignment, spot);
        };
        let is_all = spot.namespace == SymbolId::MODULE && names[0].text() == "__all__";
        let inside = Spot { labels: is_all, ..spot.owned_by(first) };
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
        let unpacks = targets.iter().any(|target| !target.is(NodeKind::Identifier));
        for (position, &(symbol, rebound)) in declared.iter().enumerate() {
            let part = if unpacks { self.part_of(value, position, declared.len()) } else { value };
            self.give_value(symbol, part, rebound);
            let body = &mut self.out.symbol(symbol).digests.body;
            *body = Digest(*body).number(digest.0).number(position as u64).0;
            if symbol != first {
                let sibling = self.out.expr(Expr::Symbol(first));
                self.record(sibling, whole.line(), spot.owned_by(symbol));
            }
        }
        for target in targets
            .iter()
            .filter(|target| matches!(target.kind(), NodeKind::Attribute | NodeKind::Subscript))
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
    fn effect(&mut self, node: SyntaxNode<'_>, spot: Spot) -> Spot {
        match self.out.facts.symbol(spot.owner).kind {
            SymbolKind::Main => spot,
            _ => spot.owned_by(self.anonymous(SymbolKind::Statement, node, spot)),
        }
    }

    fn note_effect(&mut self, value: ExprId, spot: Spot) {
        let symbol = self.out.symbol(spot.owner);
        if symbol.kind == SymbolKind::Statement {
            symbol.value = value;
        }
    }

    fn add_to_body(&mut self, symbol: SymbolId, node: SyntaxNode<'_>) {
        let body = &mut self.out.symbol(symbol).digests.body;
        *body = Digest(*body).code(node).0;
    }
}

fn is_assignment(node: SyntaxNode<'_>) -> bool {
    matches!(node.kind(), NodeKind::Assignment | NodeKind::AugmentedAssignment)
}
