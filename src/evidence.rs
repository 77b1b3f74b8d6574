//! Everything that is known about a change, for the parts that judge it.

use std::cell::OnceCell;

use crate::capture::Snapshot;
use crate::graph::Graph;
use crate::impact::{self, Changed, Reach};
use crate::links::Links;
use crate::packet::Change;
use crate::sources::Sources;

pub struct Evidence<'a> {
    pub snapshot: &'a Snapshot,
    pub sources: &'a Sources<'a>,
    pub graph: Graph<'a>,
    pub links: Links,
    pub changed: Changed<'a>,
    /// One per selected path, with its consumers.
    pub changes: Vec<Change>,
    pub reach: Reach,
    base: OnceCell<Graph<'a>>,
}

impl<'a> Evidence<'a> {
    /// Consumers are listed up to `depth` import hops away.
    pub fn gather(sources: &'a Sources<'a>, depth: u32) -> Self {
        let (snapshot, graph) = (sources.snapshot, sources.graph());
        let links = Links::find(&graph, &snapshot.settings);
        let changed = Changed::of(sources, &graph);
        let (changes, reach) = rayon::join(
            || impact::changes(sources, &graph, &links, &changed, depth),
            || Reach::of(sources, &graph, &links, &changed),
        );
        Self { snapshot, sources, graph, links, changed, changes, reach, base: OnceCell::new() }
    }

    /// The graph before the change. It is built when first asked for, which takes a while.
    pub fn base(&self) -> &Graph<'a> {
        self.base.get_or_init(|| self.sources.base_graph())
    }
}
