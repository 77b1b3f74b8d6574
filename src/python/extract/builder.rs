//! The tables that facts are written into.

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::python::digest::Digest;
use crate::python::facts::*;

pub struct Builder {
    pub facts: Facts,
    names: FxHashMap<Box<str>, Name>,
    exprs: FxHashMap<Expr, ExprId>,
    /// By expression.
    extents: Vec<ExprSize>,
    members: FxHashMap<(SymbolId, Name), SymbolId>,
    /// Names that were read at import when the module had not bound them yet.
    read_early: Vec<Name>,
}

/// The size of an expression, were it written out in full.
#[derive(Clone, Copy, Default)]
struct ExprSize {
    depth: u32,
    nodes: u32,
}

/// Whatever reads facts may recurse into an expression, so a deeper one becomes unknown.
const MAX_EXPR_DEPTH: u32 = 128;

impl Builder {
    pub fn new() -> Self {
        Self {
            facts: Facts::empty(),
            names: [("".into(), Name::default())].into_iter().collect(),
            exprs: [(Expr::Unknown, ExprId::UNKNOWN)].into_iter().collect(),
            extents: vec![ExprSize::default()],
            members: FxHashMap::default(),
            read_early: Vec::new(),
        }
    }

    /// A function may name what the module binds further down, so free names are settled last.
    pub fn finish(mut self) -> Facts {
        // Swapping two statements changes neither, but may now read a name before it is bound.
        let too_early =
            self.read_early.iter().filter(|name| self.member(SymbolId::MODULE, **name).is_some());
        let body = Digest(self.facts.symbols[0].digests.body);
        self.facts.symbols[0].digests.body =
            too_early.fold(body, |body, name| body.text(self.facts.name(*name))).0;
        for expr in &mut self.facts.exprs {
            if let Expr::Free(name) = *expr
                && let Some(symbol) = self.members.get(&(SymbolId::MODULE, name))
            {
                *expr = Expr::Symbol(*symbol);
            }
        }
        self.facts.tag_uses();
        self.facts
    }

    pub fn name(&mut self, text: &str) -> Name {
        if let Some(name) = self.names.get(text) {
            return *name;
        }
        let name = Name(self.facts.name_ends.len() as u32);
        self.facts.name_text.push_str(text);
        self.facts.name_ends.push(self.facts.name_text.len() as u32);
        self.names.insert(text.into(), name);
        name
    }

    /// Python reads `ﬁle` as `file`.
    pub fn identifier(&mut self, text: &str) -> Name {
        if text.is_ascii() { self.name(text) } else { self.name(&text.nfkc().collect::<String>()) }
    }

    pub fn expr(&mut self, expr: Expr) -> ExprId {
        if let Some(id) = self.exprs.get(&expr) {
            return *id;
        }
        let extent = self.extent(expr);
        if extent.depth > MAX_EXPR_DEPTH {
            return ExprId::UNKNOWN;
        }
        let id = ExprId(self.facts.exprs.len() as u32);
        self.facts.exprs.push(expr);
        self.extents.push(extent);
        self.exprs.insert(expr, id);
        id
    }

    pub fn either(&mut self, a: ExprId, b: ExprId) -> ExprId {
        if a == b { a } else { self.expr(Expr::Either(a, b)) }
    }

    /// A built-in value whose content is not kept.
    pub fn opaque(&mut self) -> ExprId {
        self.expr(Expr::Literal(Name::default()))
    }

    /// `x = x + x`, repeated, doubles an expression each time. This keeps it small.
    pub fn bounded(&self, id: ExprId) -> ExprId {
        if self.extents[id.index()].nodes > 512 { ExprId::UNKNOWN } else { id }
    }

    pub fn items(&mut self, items: &[Item]) -> Span {
        if items.is_empty() {
            return Span::default();
        }
        let start = self.facts.items.len() as u32;
        self.facts.items.extend(items);
        Span { start, len: items.len() as u32 }
    }

    pub fn values(&mut self, values: &[ExprId]) -> Span {
        let item = |value: &ExprId| Item { keyword: Name::default(), value: *value };
        self.items(&values.iter().map(item).collect::<Vec<_>>())
    }

    pub fn note_read_at_import(&mut self, name: Name) {
        if self.member(SymbolId::MODULE, name).is_none() {
            self.read_early.push(name);
        }
    }

    pub fn member(&self, namespace: SymbolId, name: Name) -> Option<SymbolId> {
        self.members.get(&(namespace, name)).copied()
    }

    /// What the module has bound under `name` so far.
    pub fn global(&self, name: &str) -> Option<&Symbol> {
        Some(self.facts.symbol(self.member(SymbolId::MODULE, *self.names.get(name)?)?))
    }

    /// Adds a symbol. One that has a name can be found through [`Self::member`].
    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        let id = SymbolId(self.facts.symbols.len() as u32);
        if symbol.name != Name::default() {
            self.members.insert((symbol.parent, symbol.name), id);
        }
        self.facts.symbols.push(symbol);
        id
    }

    pub fn symbol(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.facts.symbols[id.index()]
    }

    fn extent(&self, expr: Expr) -> ExprSize {
        let none = ExprId::UNKNOWN;
        let (parts, span) = match expr {
            Expr::Attribute(a, _) | Expr::Element(a) | Expr::Spread(a) => {
                ([a, none], Span::default())
            }
            Expr::Index(a, b) | Expr::Either(a, b) => ([a, b], Span::default()),
            Expr::Call(callee, span) => ([callee, none], span),
            Expr::Sequence(span) | Expr::Dict(span) | Expr::Join(span) => ([none, none], span),
            _ => return ExprSize { depth: 1, nodes: 1 },
        };
        let parts = parts.into_iter().chain(self.facts.items(span).iter().map(|item| item.value));
        parts.map(|part| self.extents[part.index()]).fold(
            ExprSize { depth: 1, nodes: 1 },
            |sum, part| ExprSize {
                depth: sum.depth.max(part.depth + 1),
                nodes: sum.nodes.saturating_add(part.nodes),
            },
        )
    }
}
