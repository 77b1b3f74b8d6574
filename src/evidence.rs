//! Everything that is known about a change, for the parts that judge it.

use std::sync::OnceLock;

use crate::before::Before;
use crate::capture::Snapshot;
use crate::frameworks::{ROUTE, Tables};
use crate::impact::pytest::Collection;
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
    pub tests: &'a Collection,
    pub changed: Changed<'a>,
    /// One per selected path, with its consumers.
    pub changes: Vec<Change>,
    pub reach: Reach,
    pub before: Before<'a>,
    pub tests_before: OnceLock<Collection>,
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

    /// What `tests` were before the change, doctests aside. Like [`Self::base`], it takes a while.
    pub fn base_tests(&self) -> &Collection {
        self.tests_before.get_or_init(|| Collection::new(self.snapshot, self.base()))
    }

    /// A graph in which each class of the base has the bases that it had there. Most changes leave
    /// them alone, and so need no second graph.
    pub fn base_classes(&self) -> &Graph<'a> {
        let keeps_bases = |diff: &SymbolDiff| {
            diff.before.is_none()
                || diff.sym().is_some_and(|it| self.graph.symbol(it).kind == SymbolKind::Function)
        };
        let is_same =
            self.changed.renamed.is_empty() && self.changed.symbols.iter().all(keeps_bases);
        if is_same { self.graph } else { self.base() }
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
