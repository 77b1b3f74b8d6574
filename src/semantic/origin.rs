//! Where a name comes from, however the project passes it on.

use super::classes::MAX_ALIASES;
use super::{ClassId, FileId, Graph, Sym, Target};
use crate::python::expressions::{called_name, positional, unsubscripted};
use crate::python::{Binds, Expr, ExprId, Item, SymbolKind, Traits};

/// The name that `expr` has in its own distribution: `django.db.models.Model`, also if a module of
/// the project imports that first. After a star import it is a guess.
pub fn origin(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<String> {
    let facts = graph.facts(file);
    if graph.resolve(file, expr) != Target::Outside {
        return facts.dotted(expr);
    }
    let mut hops = Vec::new();
    graph.trace(file, expr, &mut hops);
    match (facts.expr(expr), hops.last()) {
        (Expr::Attribute(object, name), _) if graph.resolve(file, object) == Target::Outside => {
            Some(format!("{}.{}", origin(graph, file, object)?, facts.name(name)))
        }
        (_, Some(hop)) => {
            let facts = graph.facts(hop.file);
            if let Some(binding) = graph.own_member(hop.file.module(), hop.name) {
                return facts.dotted(graph.symbol(binding).value);
            }
            let star = facts.imports.iter().rfind(|it| it.binds == Binds::Star && it.level == 0)?;
            Some(format!("{}.{}", facts.name(star.module), hop.name))
        }
        (_, None) => facts.dotted(expr),
    }
}

/// Whether the [`origin`] of `expr` begins with `start`.
pub fn is_from(graph: &Graph<'_>, file: FileId, expr: ExprId, start: &str) -> bool {
    origin(graph, file, expr).is_some_and(|it| it.starts_with(start))
}

/// Every base that the class or one of its ancestors lists, each with the class that does.
pub fn listed_bases(graph: &Graph<'_>, class: ClassId) -> impl Iterator<Item = (Sym, ExprId)> {
    graph.ancestors(class).flat_map(move |ancestor| {
        let facts = graph.facts(ancestor.sym.file);
        let listed = positional(facts, facts.items(graph.symbol(ancestor.sym).bases));
        listed.map(|base| (ancestor.sym, unsubscripted(facts, base)))
    })
}

/// Those of [`listed_bases`] that are no classes of the project.
pub fn outside_bases(graph: &Graph<'_>, class: ClassId) -> impl Iterator<Item = (Sym, ExprId)> {
    graph.ancestors(class).flat_map(|it| it.outside_bases.iter().map(|(base, _)| (it.sym, *base)))
}

/// The last name of each of [`outside_bases`]. It is empty for one that has none.
pub fn outside_base_names<'a>(graph: &Graph<'a>, class: ClassId) -> impl Iterator<Item = &'a str> {
    outside_bases(graph, class)
        .map(|(by, base)| graph.facts(by.file).last_name(base).unwrap_or_default())
}

/// Whether one of [`listed_bases`] has this last name.
pub fn extends(graph: &Graph<'_>, class: ClassId, name: &str) -> bool {
    listed_bases(graph, class).any(|(by, base)| graph.facts(by.file).last_name(base) == Some(name))
}

pub fn symbol_named(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Sym> {
    if let Target::Symbol(sym) = graph.resolve(file, expr) { Some(sym) } else { None }
}

/// The function or the class that `expr` names.
pub fn definition_named(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Sym> {
    symbol_named(graph, file, expr).filter(|it| graph.symbol(*it).kind >= SymbolKind::Function)
}

pub fn class_named(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<ClassId> {
    let (file, expr) = constant(graph, file, expr);
    graph.class_id(symbol_named(graph, file, expr)?)
}

/// `Signal` for `paid = dispatch.Signal()`.
pub fn maker_of<'a>(graph: &Graph<'a>, variable: Sym) -> Option<&'a str> {
    called_name(graph.facts(variable.file), graph.symbol(variable).value)
}

/// What `expr` stands for, if it names a variable that is bound once. Otherwise `expr`.
pub fn constant(graph: &Graph<'_>, mut file: FileId, mut expr: ExprId) -> (FileId, ExprId) {
    for _ in 0..MAX_ALIASES {
        let Target::Symbol(sym) = graph.resolve(file, expr) else { break };
        let symbol = graph.symbol(sym);
        if symbol.kind != SymbolKind::Variable || symbol.traits.contains(Traits::REBOUND) {
            break;
        }
        (file, expr) = (sym.file, symbol.value);
    }
    (file, expr)
}

/// The string that `expr` is, or names.
pub fn text<'a>(graph: &Graph<'a>, file: FileId, expr: ExprId) -> Option<&'a str> {
    let (file, expr) = constant(graph, file, expr);
    let facts = graph.facts(file);
    if let Expr::Str(text) = facts.expr(expr) { Some(facts.name(text)) } else { None }
}

/// Like [`text`], and also `None`, `True` or `42`.
pub fn literal<'a>(graph: &Graph<'a>, file: FileId, expr: ExprId) -> Option<&'a str> {
    let (file, expr) = constant(graph, file, expr);
    let facts = graph.facts(file);
    let (Expr::Str(text) | Expr::Literal(text)) = facts.expr(expr) else { return None };
    Some(facts.name(text)).filter(|text| !text.is_empty())
}

/// The items of the list, tuple or set that `expr` is, names or adds up. A part that cannot be read
/// stands as one item.
pub fn elements(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Vec<(FileId, ExprId)> {
    fn gather(graph: &Graph<'_>, at: (FileId, ExprId), fuel: usize) -> Vec<(FileId, ExprId)> {
        let (file, expr) = if fuel == 0 { at } else { constant(graph, at.0, at.1) };
        let facts = graph.facts(file);
        let inner = |part| gather(graph, (file, part), fuel - usize::from((file, expr) != at));
        let item = |it: &Item| match facts.expr(it.value) {
            Expr::Spread(list) => inner(list),
            _ => vec![(file, it.value)],
        };
        match facts.expr(expr) {
            Expr::Sequence(items) => facts.items(items).iter().flat_map(item).collect(),
            Expr::Join(parts) => facts.items(parts).iter().flat_map(|it| inner(it.value)).collect(),
            _ => vec![(file, expr)],
        }
    }
    gather(graph, (file, expr), MAX_ALIASES)
}

/// The strings among [`elements`], if there is nothing else.
pub fn texts<'a>(graph: &Graph<'a>, file: FileId, expr: ExprId) -> Option<Vec<&'a str>> {
    elements(graph, file, expr).into_iter().map(|(file, it)| text(graph, file, it)).collect()
}
