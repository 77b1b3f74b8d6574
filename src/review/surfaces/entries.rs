//! The routes, commands and tasks that frameworks know, by the names that a person knows them by.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Declaration, Extent, Kind};
use crate::frameworks::commands::COMMAND;
use crate::frameworks::{Entry, ROUTE, TASK, Tables};
use crate::packet::Location;
use crate::python::{Facts, SymbolKind};
use crate::semantic::{FileId, Graph, Sym};
use crate::words::some_of;

/// A handler with more names than this is shown by the first few.
const MOST_NAMES: usize = 2;

pub struct Entries<'t, 'a> {
    graph: &'t Graph<'a>,
    by_handler: FxHashMap<Sym, Vec<&'t Entry>>,
    by_line: FxHashMap<(FileId, u32), Vec<&'t Entry>>,
}

impl<'t, 'a> Entries<'t, 'a> {
    pub fn new(graph: &'t Graph<'a>, tables: &'t Tables) -> Self {
        let mut this =
            Self { graph, by_handler: FxHashMap::default(), by_line: FxHashMap::default() };
        let is_known =
            |it: &&Entry| surface_of(it).is_some() && !it.is_in_tests && it.key.is_worked_out();
        for entry in tables.entries.iter().filter(is_known) {
            if let Some(handler) = entry.handler {
                this.by_handler.entry(handler).or_default().push(entry);
            }
            if let Some(owner) = entry.site.owner {
                this.by_line.entry((owner.file, entry.site.at.line)).or_default().push(entry);
            }
        }
        this
    }

    /// Declares on both sides each function that only its entry shows to be a handler, as when its
    /// decorator is kept in a variable.
    pub fn add_handlers(
        &self,
        file: FileId,
        old: Option<&Facts>,
        [before, after]: [&mut Vec<Declaration>; 2],
    ) {
        let new = self.graph.facts(file);
        for id in new.symbol_ids().filter(|id| new.symbol(*id).kind == SymbolKind::Function) {
            let Some(entries) = self.by_handler.get(&file.sym(id)) else { continue };
            let (Some(kind), name) = (surface_of(entries[0]), new.qualified_name(id)) else {
                continue;
            };
            let declares = |it: &Declaration, owner| {
                (it.kind, it.extent, it.owner) == (kind, Extent::Whole, owner)
            };
            if after.iter().any(|it| declares(it, id)) {
                continue;
            }
            let was = old.and_then(|old| Some((old, old.symbol_named(&name)?)));
            let former = before.extract_if(.., |it| was.is_some_and(|(_, was)| declares(it, was)));
            if former.count() > 0 || entries[0].site.owner == Some(file.sym(id)) {
                let whole =
                    |(facts, id)| Declaration::whole(kind, self.describe(entries), facts, id);
                before.extend(was.map(whole));
                after.push(whole((new, id)));
            }
        }
    }

    /// Calls a declaration in `file` by the entries that it stands for, if it has any.
    pub fn named(&self, file: FileId, item: &Declaration) -> Declaration {
        let kind = if item.kind == Kind::Webhooks { Kind::HttpRoutes } else { item.kind };
        let entries = match item.extent {
            Extent::Whole => self.handled_by(file.sym(item.owner)).map(|(_, entries)| entries),
            Extent::Handler(_) => self.by_line.get(&(file, item.line)).map(Vec::as_slice),
            Extent::Part | Extent::Check => None,
        };
        let thing =
            entries.filter(|it| surface_of(it[0]) == Some(kind)).map(|it| self.describe(it));
        Declaration { thing: thing.unwrap_or_else(|| item.thing.clone()), ..item.clone() }
    }

    /// The entries that `code` handles, or is part of the handler of.
    pub fn served_by(&self, code: Sym) -> Option<(Kind, String, Location)> {
        let (handler, entries) = self.handled_by(code)?;
        Some((surface_of(entries[0])?, self.describe(entries), self.graph.location(handler)))
    }

    /// Whether a route is known to be declared on this line.
    pub fn is_declared_at(&self, file: FileId, line: u32) -> bool {
        self.by_line.contains_key(&(file, line))
    }

    /// "route `POST /api/v1/refunds`"
    pub fn describe(&self, entries: &[&'t Entry]) -> String {
        let name = |entry: &&'t Entry| format!("`{}`", self.name_of(entry));
        let names: BTreeSet<String> = self.distinct(entries).iter().map(name).collect();
        let plural = if names.len() > 1 { "s" } else { "" };
        format!("{}{plural} {}", entries[0].kind.noun, some_of(names, MOST_NAMES))
    }

    /// Less `/{language}/cart` where `/cart` is among them.
    pub fn distinct(&self, entries: &[&'t Entry]) -> Vec<&'t Entry> {
        let is_variant = |entry: &&Entry| {
            let Some((method, rest)) = entry.name.split_once("/{") else { return false };
            let rest = rest.split_once("}/").filter(|_| !method.contains('/'));
            rest.is_some_and(|(_, rest)| {
                entries.iter().any(|it| it.name == format!("{method}/{rest}"))
            })
        };
        entries.iter().copied().filter(|it| !is_variant(it)).collect()
    }

    /// A task's name is mostly dotted, and starts with its module's. That is left out.
    pub fn name_of(&self, entry: &'t Entry) -> &'t str {
        let module = entry.handler.map(|it| self.graph.module_name(it.file));
        let short = entry.name.rsplit_once('.').filter(|it| Some(it.0) == module);
        short.map_or(entry.name.as_str(), |(_, name)| name)
    }

    /// The handler that `code` is or is a member of, with its entries.
    pub fn handled_by(&self, code: Sym) -> Option<(Sym, &[&'t Entry])> {
        let class = self.graph.facts(code.file).class_of(code.id).map(|id| code.file.sym(id));
        let mut handlers = [code].into_iter().chain(class);
        handlers.find_map(|it| Some((it, self.by_handler.get(&it)?.as_slice())))
    }
}

fn surface_of(entry: &Entry) -> Option<Kind> {
    match entry.kind {
        ROUTE => Some(Kind::HttpRoutes),
        COMMAND => Some(Kind::CliOptions),
        TASK => Some(Kind::Jobs),
        _ => None,
    }
}
