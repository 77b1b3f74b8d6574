//! Routes, commands and tasks, by the names that a person knows them by.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Extent, Mark, SurfaceKind};
use crate::frameworks::{Entry, Tables};
use crate::graph::{FileId, Graph, Sym};
use crate::packet::Location;
use crate::words::some_of;

/// A handler with more names than this is told by the first few.
const MOST_NAMES: usize = 2;

pub struct EntryNames<'t, 'a> {
    graph: &'t Graph<'a>,
    by_handler: FxHashMap<Sym, Vec<&'t Entry>>,
    by_line: FxHashMap<(FileId, u32), Vec<&'t Entry>>,
}

impl<'t, 'a> EntryNames<'t, 'a> {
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

    /// Calls a mark in `file` by the entries that it stands for, if it has any.
    pub fn named(&self, file: FileId, mark: &Mark) -> Mark {
        let kind =
            if mark.kind == SurfaceKind::Webhooks { SurfaceKind::HttpRoutes } else { mark.kind };
        let entries = match mark.extent {
            Extent::Whole => self.handled_by(file.sym(mark.owner)).map(|(_, entries)| entries),
            Extent::Handler(_) => self.by_line.get(&(file, mark.line)).map(Vec::as_slice),
            Extent::Part | Extent::Check => None,
        };
        let thing = entries.filter(|it| surface_of(it[0]) == Some(kind)).map(|it| self.told(it));
        Mark { thing: thing.unwrap_or_else(|| mark.thing.clone()), ..mark.clone() }
    }

    /// The entries that `code` handles, or is part of the handler of.
    pub fn served_by(&self, code: Sym) -> Option<(SurfaceKind, String, Location)> {
        let (handler, entries) = self.handled_by(code)?;
        Some((surface_of(entries[0])?, self.told(entries), self.graph.location(handler)))
    }

    /// Whether a route is known to be declared on this line.
    pub fn is_declared_at(&self, file: FileId, line: u32) -> bool {
        self.by_line.contains_key(&(file, line))
    }

    /// "route `POST /api/v1/refunds`"
    fn told(&self, entries: &[&Entry]) -> String {
        let name = |entry: &&Entry| {
            // A task that is given no name has its function's dotted one.
            let own =
                entry.handler.map(|it| (self.graph.module_name(it.file), self.graph.name(it)));
            let short = own.filter(|own| entry.name.rsplit_once('.') == Some(*own));
            format!("`{}`", short.map_or(entry.name.as_str(), |(_, name)| name))
        };
        let names: BTreeSet<String> = entries.iter().map(name).collect();
        let plural = if names.len() > 1 { "s" } else { "" };
        format!("{}{plural} {}", entries[0].kind.noun, some_of(names, MOST_NAMES))
    }

    fn handled_by(&self, code: Sym) -> Option<(Sym, &[&'t Entry])> {
        let class = self.graph.facts(code.file).class_of(code.id).map(|id| code.file.sym(id));
        let mut handlers = [code].into_iter().chain(class);
        handlers.find_map(|it| Some((it, self.by_handler.get(&it)?.as_slice())))
    }
}

fn surface_of(entry: &Entry) -> Option<SurfaceKind> {
    match entry.kind.noun {
        "route" => Some(SurfaceKind::HttpRoutes),
        "command" => Some(SurfaceKind::CliOptions),
        "task" => Some(SurfaceKind::Jobs),
        _ => None,
    }
}
