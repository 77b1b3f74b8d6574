//! Everything that is known about a change, for the parts that judge it.

use crate::before::Before;
use crate::capture::Snapshot;
use crate::frameworks::{ROUTE, Tables};
use crate::impact::{Changed, Reach, SymbolDiff};
use crate::links::Links;
use crate::packet::{Change, Edit, SymbolChange};
use crate::python::SymbolKind;
use crate::semantic::Graph;
use crate::sources::Sources;

pub struct Evidence<'a> {
    pub snapshot: &'a Snapshot,
    pub sources: &'a Sources<'a>,
    pub graph: &'a Graph<'a>,
    pub links: &'a Links,
    pub changed: Changed<'a>,
    /// One per selected path, with its consumers.
    pub changes: Vec<Change>,
    pub reach: Reach,
    pub before: Before<'a>,
}

impl<'a> Evidence<'a> {
    /// The graph before the change. It is built when first asked for, which takes a while.
    pub fn base(&self) -> &Graph<'a> {
        self.before.graph()
    }

    /// What `links.frameworks` was before the change. Like [`Self::base`], it takes a while.
    pub fn base_frameworks(&self) -> &Tables {
        self.before.frameworks()
    }

    /// Whether the change can have altered an entry of a framework's that is in use.
    pub fn may_alter_entries(&self) -> bool {
        let tables = &self.links.frameworks;
        // A handler's body says nothing of its own entry, unless it reads a request.
        let declares = |sym| {
            let mut own = tables.entries.iter().filter(|entry| entry.site.owner == Some(sym));
            own.any(|entry| entry.handler != Some(sym) || entry.kind == ROUTE)
        };
        let may_declare = |diff: &SymbolDiff| match (diff.change, diff.sym()) {
            (SymbolChange::Docstring, _) => false,
            (SymbolChange::Body | SymbolChange::Added, Some(sym)) => {
                self.graph.symbol(sym).kind != SymbolKind::Function || declares(sym)
            }
            _ => true,
        };
        tables.is_in_use()
            && (self.changed.symbols.iter().any(may_declare)
                || self.changes.iter().any(|change| change.edit == Some(Edit::Deleted)))
    }
}
