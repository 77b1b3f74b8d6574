//! What a name means where it stands, and binding one.

use rustc_hash::FxHashMap;

use super::{Extractor, Spot};
use crate::python::digest::Digest;
use crate::python::facts::*;
use crate::python::syntax::{NodeKind, SyntaxNode};

/// The functions, lambdas, comprehensions and local classes around a node, innermost last.
#[derive(Default)]
pub struct LocalScopes(Vec<LocalScope>);

#[derive(Default)]
pub struct LocalScope {
    locals: FxHashMap<Name, Local>,
    globals: Vec<Name>,
    /// Its names are invisible to the functions in it.
    is_class: bool,
}

#[derive(Default)]
struct Local {
    value: Option<ExprId>,
    /// Bindings further down.
    pending: u32,
}

impl LocalScopes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn enter_inline(&mut self) {
        self.0.push(LocalScope::default());
    }

    pub fn enter_class(&mut self) {
        self.0.push(LocalScope { is_class: true, ..LocalScope::default() });
    }

    /// Gives what is known of a class's attributes.
    pub fn leave(&mut self) -> Vec<(Name, ExprId)> {
        let locals =
            self.0.pop().filter(|scope| scope.is_class).into_iter().flat_map(|scope| scope.locals);
        let mut known: Vec<_> =
            locals.filter_map(|(name, local)| Some((name, local.value?))).collect();
        known.retain(|(_, value)| *value != ExprId::UNKNOWN);
        known.sort_unstable();
        known
    }
}

impl Extractor {
    /// A name that a function binds anywhere is local everywhere in it.
    pub(super) fn enter_function(&mut self, body: SyntaxNode<'_>) {
        let mut scope = LocalScope::default();
        let mut outer = Vec::new();
        let mut walk = body.walk();
        while let Some(node) = walk.next() {
            let mut names = Vec::new();
            match node.kind() {
                NodeKind::Assignment
                | NodeKind::AugmentedAssignment
                | NodeKind::ForStatement
                | NodeKind::NamedExpression => {
                    bound_names(node.first(), &mut names);
                }
                NodeKind::AsPattern => bound_names(node.children().last(), &mut names),
                NodeKind::FunctionDefinition | NodeKind::ClassDefinition => {
                    names.extend(node.child(NodeKind::Identifier));
                    walk.skip_below(node);
                }
                NodeKind::Lambda => walk.skip_below(node),
                NodeKind::GlobalStatement => {
                    scope
                        .globals
                        .extend(node.children().map(|name| self.out.identifier(name.text())));
                }
                NodeKind::NonlocalStatement => {
                    outer.extend(node.children().map(|name| self.out.identifier(name.text())));
                }
                _ => {}
            }
            for name in names {
                scope.locals.entry(self.out.identifier(name.text())).or_default().pending += 1;
            }
        }
        for name in scope.globals.iter().chain(&outer) {
            scope.locals.remove(name);
        }
        self.scopes.0.push(scope);
    }

    /// What `name` stands for, and whether that is the value of a local variable.
    pub(super) fn look_up(&mut self, name: Name, spot: Spot) -> (ExprId, bool) {
        for (distance, scope) in self.scopes.0.iter().rev().enumerate() {
            if scope.globals.contains(&name) {
                break;
            }
            let Some(local) = scope.locals.get(&name).filter(|_| !scope.is_class || distance == 0)
            else {
                continue;
            };
            let value = self.out.bounded(local.value.unwrap_or_default());
            let may_change = local.pending > 0 && (spot.repeats || distance > 0);
            return (
                if may_change { self.out.either(value, ExprId::UNKNOWN) } else { value },
                true,
            );
        }
        let in_class = spot.namespace != SymbolId::MODULE;
        let member = in_class.then(|| self.out.member(spot.namespace, name)).flatten();
        // In `name = name`, the right side is the module's.
        let member = member.filter(|member| {
            *member != spot.owner || self.out.facts.symbol(*member).traits.contains(Traits::REBOUND)
        });
        if member.is_none()
            && !spot.setting.contains(Setting::DEFERRED)
            && spot.role != Role::Annotation
        {
            self.out.note_read_at_import(name);
        }
        (self.out.expr(member.map_or(Expr::Free(name), Expr::Symbol)), false)
    }

    pub(super) fn bind_parameter(&mut self, name: Name, value: ExprId) {
        if let Some(scope) = self.scopes.0.last_mut() {
            scope.locals.entry(name).or_default().value = Some(value);
        }
    }

    pub(super) fn bind_local(&mut self, name: Name, value: ExprId, spot: Spot) {
        let Some(scope) = self.scopes.0.last_mut() else { return };
        if scope.globals.contains(&name) {
            return self.bind_global(name, value, spot);
        }
        let local = scope.locals.entry(name).or_default();
        local.pending = local.pending.saturating_sub(1);
        local.value = Some(match local.value {
            Some(before) if spot.setting.contains(Setting::CONDITIONAL) => {
                self.out.either(before, value)
            }
            _ => value,
        });
    }

    fn bind_global(&mut self, name: Name, value: ExprId, spot: Spot) {
        let symbol = self.out.member(SymbolId::MODULE, name).unwrap_or_else(|| {
            let line = self.out.facts.symbol(spot.owner).line;
            let (kind, lines) = (SymbolKind::Variable, (0, 0));
            self.out.add_symbol(Symbol { name, kind, line, lines, ..Symbol::default() })
        });
        let before = self.out.facts.symbol(symbol).value;
        self.out.symbol(symbol).value = self.out.either(before, value);
        let target = self.out.expr(Expr::Symbol(symbol));
        self.out.facts.stores.push(Store { owner: spot.owner, target, value });
    }

    /// Binds `name` in the module or class, and says whether it was bound there before.
    pub(super) fn declare(
        &mut self,
        name: SyntaxNode<'_>,
        kind: SymbolKind,
        statement: SyntaxNode<'_>,
        spot: Spot,
    ) -> (SymbolId, bool) {
        let mut traits = Traits::empty();
        traits.set(Traits::CONDITIONAL, spot.setting.contains(Setting::CONDITIONAL));
        traits.set(Traits::TYPE_ONLY, spot.setting.contains(Setting::TYPE_ONLY));
        let (line, lines) = (name.line(), (statement.line(), statement.last_line()));
        let name = self.out.identifier(name.text());
        let known = self.out.member(spot.namespace, name);
        let id = known.unwrap_or_else(|| {
            let parent = spot.namespace;
            let symbol = Symbol { name, parent, kind, traits, line, lines, ..Symbol::default() };
            self.out.add_symbol(symbol)
        });
        let symbol = self.out.symbol(id);
        if known.is_some() {
            if kind > symbol.kind || (kind == symbol.kind && kind >= SymbolKind::Function) {
                let first = if kind == symbol.kind { symbol.lines.0 } else { lines.0 };
                (symbol.kind, symbol.line, symbol.lines) = (kind, line, (first, lines.1));
            }
            symbol
                .traits
                .set(Traits::TYPE_ONLY, (symbol.traits & traits).contains(Traits::TYPE_ONLY));
            symbol.traits |= Traits::REBOUND;
        }
        // The same binding means something else under another condition.
        if spot.branch != 0 {
            symbol.digests.body = Digest(symbol.digests.body).number(spot.branch).0;
        }
        (id, known.is_some())
    }

    /// Adds `value` to what the symbol may hold.
    pub(super) fn give_value(&mut self, symbol: SymbolId, value: ExprId, rebound: bool) {
        let before = self.out.facts.symbol(symbol).value;
        self.out.symbol(symbol).value =
            if rebound { self.out.either(before, value) } else { value };
    }
}

/// The identifiers that assigning to `target` binds.
pub fn bound_names<'a>(target: Option<SyntaxNode<'a>>, names: &mut Vec<SyntaxNode<'a>>) {
    let Some(mut walk) = target.map(SyntaxNode::walk) else { return };
    while let Some(node) = walk.next() {
        match node.kind() {
            NodeKind::Identifier => names.push(node),
            NodeKind::Tuple | NodeKind::List | NodeKind::ListSplat => {}
            _ => walk.skip_below(node),
        }
    }
}
