//! Tables of module strings that feed a loader, and the calls that use their keys.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::loaders::{self, Load, whole_of};
use super::{BlindSpot, Link, Links};
use crate::packet::{GapKind, Location, Relation};
use crate::path::RepoPath;
use crate::python::expressions::{pairs_of, parameter_name};
use crate::python::{Expr, ExprId, SymbolKind, Use};
use crate::semantic::{FileId, Graph, Key, Lookup, Named, StringEvaluator, Sym, Target, Value};
use crate::settings;

/// A load whose name comes out of a table.
struct TableLoad<'a> {
    load: Load<'a>,
    table: Sym,
    /// Absent if the table is iterated.
    key: Option<ExprId>,
    /// What the loader puts before and after the table's string.
    around: (Key, Key),
}

struct TableRow<'a> {
    keys: Vec<&'a str>,
    at: Location,
    to: Named,
}

/// A function that loads the entry whose key it is given.
struct Loader<'a> {
    table: Sym,
    parameter: &'a str,
}

/// Gives `load` back if no table feeds it.
fn feeding<'a>(graph: &Graph<'a>, load: Load<'a>) -> Result<TableLoad<'a>, Load<'a>> {
    let facts = graph.facts(load.file);
    let parts: Vec<ExprId> = match facts.expr(load.name) {
        Expr::Join(parts) => facts.items(parts).iter().map(|part| part.value).collect(),
        _ => vec![load.name],
    };
    let behind = |(at, part): (usize, &ExprId)| Some((at, table_behind(graph, load.file, *part)?));
    let Some((at, (table, key))) = parts.iter().enumerate().find_map(behind) else {
        return Err(load);
    };
    let text = |parts: &[ExprId]| {
        let mut texts =
            StringEvaluator::joined(parts.iter().map(|part| graph.patterns(load.file, *part)));
        texts.pop().filter(|_| texts.is_empty()).unwrap_or_else(Key::unknown)
    };
    let around = (text(&parts[..at]), text(&parts[at + 1..]));
    let is_known = around.0.literal().is_some() && around.1.literal().is_some();
    let has_strings =
        rows_of(graph, table).iter().any(|(key, values)| key.is_some() || !values.is_empty());
    if is_known && has_strings { Ok(TableLoad { load, table, key, around }) } else { Err(load) }
}

pub fn find<'a>(
    graph: &Graph<'a>,
    computed: Vec<Load<'a>>,
    declared: &[settings::Registry],
    out: &mut Links,
) {
    let fed = |load| feeding(graph, load).map_err(|load| loaders::link(graph, &load, out)).ok();
    let loads: Vec<TableLoad<'a>> = computed.into_iter().filter_map(fed).collect();
    let mut tables: BTreeMap<Sym, Vec<TableRow<'a>>> = BTreeMap::new();
    let mut loaders: FxHashMap<Sym, Loader<'a>> = FxHashMap::default();
    for TableLoad { load, table, key, around: (before, after) } in loads {
        let name = |text: &str| {
            load.absolute(&before.then(&Key::of(text)).then(&after)).start().to_owned()
        };
        let entries = tables.entry(table).or_insert_with(|| entries(graph, table, name));
        let facts = graph.facts(load.file);
        if let Some(Expr::Parameter(parameter)) = key.map(|key| facts.expr(key)) {
            let parameter = parameter_name(facts, parameter);
            loaders.insert(load.file.sym(load.site.owner), Loader { table, parameter });
            continue;
        }
        let key = key.and_then(|key| facts.string(key));
        let chosen = entries.iter().filter(|entry| key.is_none_or(|key| entry.keys.contains(&key)));
        out.links.extend(chosen.map(|entry| entry.used_at(graph, load.file, load.site)));
    }
    for registry in declared {
        let symbol = |name: &str| match graph.named_from(&RepoPath::root(), name)?.target {
            Target::Symbol(sym) => Some(sym),
            _ => None,
        };
        let Some(table) = symbol(&registry.table) else { continue };
        tables.entry(table).or_insert_with(|| entries(graph, table, str::to_owned));
        let loader = registry.loader.as_deref().and_then(symbol);
        loaders.extend(loader.and_then(|loader| {
            Some((loader, Loader { table, parameter: first_parameter(graph, loader)? }))
        }));
    }

    let called = key_uses(graph, &tables, &loaders, out);
    lazy_uses(graph, &tables, &loaders, out);
    for (table, entries) in &tables {
        // With no call to read a key from, whatever reads the table may get any entry.
        let is_keyed = loaders.iter().any(|(function, loader)| {
            loader.table == *table
                && (called.contains(function) || graph.name(*function) == "__getattr__")
        });
        out.links.extend(entries.iter().map(|entry| Link {
            runner: (!is_keyed).then_some(*table),
            ..Link::declared(Relation::RegistryEntry, entry.at.clone(), entry.to.clone())
        }));
    }
    out.tables.extend(tables.into_keys());
}

impl TableRow<'_> {
    fn used(&self, link: Link) -> Link {
        Link { through: Some(self.at.clone()), ..link }
    }

    fn used_at(&self, graph: &Graph<'_>, file: FileId, site: &Use) -> Link {
        self.used(Link::at_use(graph, file, site, Relation::RegistryUse, self.to.clone()))
    }
}

/// Gives the loaders that are called.
fn key_uses(
    graph: &Graph<'_>,
    tables: &BTreeMap<Sym, Vec<TableRow<'_>>>,
    loaders: &FxHashMap<Sym, Loader<'_>>,
    out: &mut Links,
) -> FxHashSet<Sym> {
    let mut called = FxHashSet::default();
    for call in graph.calls_of(&loaders.keys().copied().collect()) {
        let Loader { table, parameter } = loaders[&call.function];
        let keys = graph.patterns(call.file, call.argument(graph, parameter).unwrap_or_default());
        for key in keys {
            let entries =
                tables[&table].iter().filter(|entry| entry.keys.iter().any(|it| key.matches(it)));
            if key.literal().is_some() {
                out.links.extend(entries.map(|entry| entry.used_at(graph, call.file, call.site)));
            } else {
                let reason = format!("asks `{}` for a computed key", graph.name(table));
                let spot = BlindSpot::new(GapKind::ComputedKey, call.file, call.site, reason);
                let candidates = Some(entries.map(|entry| entry.to.clone()).collect());
                out.blind_spots.push(BlindSpot { candidates, ..spot });
            }
        }
        called.insert(call.function);
    }
    called
}

/// `from package import name` uses a key when the package's `__getattr__` is the loader.
fn lazy_uses(
    graph: &Graph<'_>,
    tables: &BTreeMap<Sym, Vec<TableRow<'_>>>,
    loaders: &FxHashMap<Sym, Loader<'_>>,
    out: &mut Links,
) {
    let mut offered: FxHashMap<(Sym, &str), &TableRow<'_>> = FxHashMap::default();
    for (function, loader) in
        loaders.iter().filter(|(function, _)| graph.name(**function) == "__getattr__")
    {
        for entry in &tables[&loader.table] {
            offered.extend(entry.keys.iter().map(|key| ((*function, *key), entry)));
        }
    }
    if offered.is_empty() {
        return;
    }
    let named = |key: &str, entry: &TableRow<'_>| with_member(graph, entry.to.clone(), key);
    let uses = graph.map_files(|file| {
        let link = |lookup: Lookup<'_>| {
            let (Target::Lazy(function), key) = (lookup.target, lookup.hops.last()?.name) else {
                return None;
            };
            let entry = offered.get(&(function, key))?;
            let at = Location::new(graph.path(file), lookup.line);
            let link = Link::declared(Relation::RegistryUse, at, named(key, entry));
            Some(entry.used(Link { setting: lookup.setting, ..link }))
        };
        graph.lookups(file).into_iter().filter_map(link).collect::<Vec<_>>()
    });
    out.links.extend(uses.into_iter().flatten());
    out.lazy_names = offered
        .iter()
        .map(|((function, key), entry)| ((*function, key.to_string()), named(key, entry)))
        .collect();
}

/// The table that `expr` is taken from, and the key that it is taken by.
fn table_behind(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<(Sym, Option<ExprId>)> {
    let facts = graph.facts(file);
    let mut key = None;
    // A loop at the top of a module makes its variable a symbol.
    let looped = Some(facts.through_constant(expr))
        .filter(|value| matches!(facts.expr(*value), Expr::Element(_)));
    let mut part = whole_of(facts, looped.unwrap_or(expr));
    let mut is_inside = false;
    loop {
        if let Some(table) = table_named(graph, file, part).filter(|_| is_inside) {
            return Some((table, key));
        }
        (part, key) = match facts.expr(part) {
            Expr::Index(object, index) => (object, Some(index)),
            Expr::Element(object) | Expr::Attribute(object, _) => (object, None),
            Expr::Call(method, arguments) => match (facts.expr(method), facts.last_name(method)) {
                (Expr::Attribute(object, _), Some("get")) if facts.items(arguments).len() == 1 => {
                    (object, Some(facts.items(arguments)[0].value))
                }
                (Expr::Attribute(object, _), Some("items" | "values" | "keys")) => (object, None),
                _ => return None,
            },
            _ => return None,
        };
        is_inside = true;
    }
}

fn table_named(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Sym> {
    let facts = graph.facts(file);
    let sym = match (graph.resolve(file, expr), facts.expr(expr)) {
        (Target::Symbol(sym), _) => sym,
        (_, Expr::Attribute(object, name)) => match graph.value(file, object) {
            Value::Instance { class, .. } | Value::Class { class, .. } => {
                graph.class_member(class, facts.name(name))?
            }
            _ => return None,
        },
        _ => return None,
    };
    (graph.symbol(sym).kind == SymbolKind::Variable).then_some(sym)
}

/// Each row's key, and the strings in its value.
fn rows_of<'a>(graph: &Graph<'a>, table: Sym) -> Vec<(Option<&'a str>, Vec<&'a str>)> {
    let facts = graph.facts(table.file);
    let strings = |value| match facts.expr(value) {
        Expr::Call(_, arguments) => {
            facts.items(arguments).iter().flat_map(|it| facts.strings(it.value)).collect()
        }
        _ => facts.strings(value),
    };
    let mut rows = Vec::new();
    for value in facts.alternatives(graph.symbol(table).value) {
        // `MappingProxyType({...})` and `dict(key=...)`.
        let (_, arguments) = facts.uncalled(value);
        let keywords = arguments.iter().filter(|it| !facts.name(it.keyword).is_empty());
        rows.extend(keywords.map(|it| (Some(facts.name(it.keyword)), strings(it.value))));
        match facts.expr(facts.argument(arguments, 0, "").unwrap_or(value)) {
            dict @ Expr::Dict(_) => {
                rows.extend(pairs_of(facts, dict).map(|(key, it)| (facts.string(key), strings(it))))
            }
            Expr::Sequence(items) => {
                rows.extend(facts.items(items).iter().map(|item| (None, strings(item.value))))
            }
            _ => {}
        }
    }
    for store in &facts.stores {
        if let Expr::Index(object, key) = facts.expr(store.target)
            && facts.expr(object) == Expr::Symbol(table.id)
        {
            rows.push((facts.string(key), strings(store.value)));
        }
    }
    rows
}

/// `module_name` makes one of the table's strings into what the loader is given.
fn entries<'a>(
    graph: &Graph<'a>,
    table: Sym,
    module_name: impl Fn(&str) -> String,
) -> Vec<TableRow<'a>> {
    let facts = graph.facts(table.file);
    // One module may be named in several rows, so each line is handed out once, in order.
    let mut lines: FxHashMap<&str, Vec<u32>> = FxHashMap::default();
    for site in facts.uses.iter().rev().filter(|site| site.line >= graph.symbol(table).line) {
        if let Expr::Str(text) = facts.expr(site.expr) {
            lines.entry(facts.name(text)).or_default().push(site.line);
        }
    }
    let entry = |(key, values): (Option<&'a str>, Vec<&'a str>)| {
        let named = |text: &&'a str| Some((*text, graph.named(table.file, &module_name(text))?));
        let (text, to, keys) = match values.iter().find_map(named) {
            Some((text, to)) => {
                let attribute =
                    values.iter().skip_while(|value| **value != text).nth(1).copied().or(key);
                let to = attribute
                    .into_iter()
                    .fold(to, |to, attribute| with_member(graph, to, attribute));
                (text, to, vec![key.unwrap_or(values[0])])
            }
            // From a module to the names that it gives.
            None => key.iter().find_map(named).map(|(text, to)| (text, to, values))?,
        };
        let line = lines.get_mut(text).and_then(Vec::pop).unwrap_or(graph.symbol(table).line);
        Some(TableRow { keys, at: Location::new(graph.path(table.file), line), to })
    };
    rows_of(graph, table).into_iter().filter_map(entry).collect()
}

/// A loader mostly goes on to take from the module the member that is called like the key.
fn with_member(graph: &Graph<'_>, module: Named, name: &str) -> Named {
    let member = graph.named_in(module.file, std::iter::once(name));
    match (module.target, member.target) {
        (Target::Module(_), Target::Symbol(_)) => member,
        // Kept, so that a member that has been removed is noticed.
        (Target::Module(_), Target::Missing(_)) => Named { hops: member.hops, ..module },
        _ => module,
    }
}

fn first_parameter<'a>(graph: &Graph<'a>, function: Sym) -> Option<&'a str> {
    let facts = graph.facts(function.file);
    let mut names =
        facts.parameters_of(function.id).iter().map(|parameter| facts.name(parameter.name));
    names.find(|name| !matches!(*name, "self" | "cls"))
}
