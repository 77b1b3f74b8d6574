//! Attributes that code sets on modules and classes from outside them: `tax.RATE = 1`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dynamic::{assignments, setattrs};
use super::name_set::NameSet;
use super::{FileId, Graph, Sym, Value};
use crate::python::{Expr, Facts, Store, SymbolId};

/// For some names, all over the project.
#[derive(Default)]
pub struct Monkeypatches<'a> {
    /// Each name that is assigned to something, with whether only tests do it.
    pub assigned: FxHashMap<(Holder, &'a str), bool>,
    /// The modules and classes that are given attributes by a computed name.
    pub opened: FxHashSet<Sym>,
    /// The names that some class defines.
    pub members: FxHashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Module(FileId),
    Builtins,
    /// An object other than `self`.
    Object,
}

impl<'a> Monkeypatches<'a> {
    pub fn with(graph: &Graph<'a>, names: &NameSet<'_>) -> Self {
        let mut all = Self::default();
        for part in graph.map_files(|file| Self::in_file(graph, file, names)) {
            for (key, by_tests) in part.assigned {
                *all.assigned.entry(key).or_insert(true) &= by_tests;
            }
            all.opened.extend(part.opened);
            all.members.extend(part.members);
        }
        all
    }

    fn in_file(graph: &Graph<'a>, file: FileId, names: &NameSet<'_>) -> Self {
        let facts = graph.facts(file);
        let mut found = Self { opened: opened(graph, file).collect(), ..Self::default() };
        if !names.may_be_in(facts) {
            return found;
        }
        let set = assignments(facts).filter(|(_, name)| names.contains(name));
        let mut held: Vec<_> = set
            .filter_map(|(object, name)| match graph.value(file, object) {
                Value::Module(module) => Some((Holder::Module(graph.file_of(module)?), name)),
                _ if matches!(facts.expr(object), Expr::Receiver(_)) => None,
                _ => Some((Holder::Object, name)),
            })
            .collect();
        let by_tests = graph.file(file).is_test_code;
        if adds_builtins(facts) {
            held.extend(
                facts.names().filter(|it| names.contains(it)).map(|it| (Holder::Builtins, it)),
            );
        }
        found.assigned = held.into_iter().map(|key| (key, by_tests)).collect();
        let members = facts.symbols.iter().filter(|symbol| symbol.parent != SymbolId::MODULE);
        let members =
            members.map(|symbol| facts.name(symbol.name)).chain(facts.fields().map(|it| it.1));
        found.members = members.filter(|name| names.contains(name)).collect();
        found
    }
}

fn opened<'g>(graph: &'g Graph<'_>, file: FileId) -> impl Iterator<Item = Sym> + 'g {
    let facts = Some(graph.facts(file))
        .filter(|it| it.may_mention("setattr") || it.may_mention("__dict__"));
    let objects = facts.into_iter().flat_map(|facts| {
        let computed = setattrs(facts).filter(|(_, name)| facts.string(*name).is_none());
        let dictionaries = facts.exprs.iter().filter_map(|expr| match *expr {
            Expr::Attribute(object, name) if facts.name(name) == "__dict__" => Some(object),
            _ => None,
        });
        computed.map(|(object, _)| object).chain(dictionaries)
    });
    objects.filter_map(move |object| match graph.value(file, object) {
        Value::Module(module) => graph.file_of(module).map(FileId::module),
        Value::Class { class, .. } | Value::Instance { class, .. } => Some(graph.class(class).sym),
        _ => None,
    })
}

/// Whether the file writes to `builtins`, or has `gettext` do it.
fn adds_builtins(facts: &Facts) -> bool {
    let is_builtins = |mut expr| {
        if let Expr::Attribute(object, _) = facts.expr(expr) {
            expr = object;
        }
        matches!(facts.last_name(expr), Some("builtins" | "__builtins__"))
    };
    let is_written = |store: &Store| match facts.expr(store.target) {
        Expr::Attribute(object, _) | Expr::Index(object, _) => is_builtins(object),
        _ => false,
    };
    let installs = |(_, callee, _)| match (facts.last_name(callee), facts.expr(callee)) {
        (Some("install"), _) => facts.may_mention("gettext"),
        (Some("update" | "setdefault"), Expr::Attribute(object, _)) => is_builtins(object),
        _ => false,
    };
    facts.stores.iter().any(is_written)
        || setattrs(facts).any(|(object, _)| is_builtins(object))
        || facts.calls().any(installs)
}
