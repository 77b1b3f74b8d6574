//! A snapshot with what is known of its project. A command opens it once, and asks it everything.

mod packet;

use std::sync::OnceLock;

pub use packet::Options;
use self_cell::self_cell;

use crate::before::Before;
use crate::capture::Snapshot;
use crate::evidence::Evidence;
use crate::impact::pytest::Collection;
use crate::impact::{self, Changed, Reach};
use crate::links::Links;
use crate::project::Project;
use crate::record::Opened;
use crate::semantic::Graph;
use crate::sources::Sources;
use crate::store::cache::Cache;

pub struct Analysis {
    resolved: Resolved,
    links: OnceLock<Links>,
    tests: OnceLock<Collection>,
}

self_cell!(
    struct Parsed {
        owner: Snapshot,
        #[covariant]
        dependent: Sources,
    }
);

self_cell!(
    struct Resolved {
        owner: Parsed,
        #[covariant]
        dependent: Graph,
    }
);

impl Analysis {
    /// The cache changes how long this takes, never what it gives.
    pub fn open(snapshot: Snapshot, cache: Cache) -> Self {
        let parsed = Parsed::new(snapshot, |snapshot| Sources::read(snapshot, cache));
        let resolved = Resolved::new(parsed, |parsed| parsed.borrow_dependent().graph());
        Self { resolved, links: OnceLock::new(), tests: OnceLock::new() }
    }

    pub fn snapshot(&self) -> &Snapshot {
        self.sources().snapshot
    }

    pub fn project(&self) -> &Project {
        &self.sources().project
    }

    pub fn sources(&self) -> &Sources<'_> {
        self.resolved.borrow_owner().borrow_dependent()
    }

    pub fn graph(&self) -> &Graph<'_> {
        self.resolved.borrow_dependent()
    }

    pub fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::of(self.graph(), self.snapshot()))
    }

    pub fn tests(&self) -> &Collection {
        self.tests.get_or_init(|| Collection::new(self.snapshot(), self.graph()))
    }

    /// What the selected change alters and reaches, with consumers up to `depth` import hops away.
    pub fn evidence(&self, depth: u32, record: Option<&Opened>) -> Evidence<'_> {
        let (snapshot, sources, graph) = (self.snapshot(), self.sources(), self.graph());
        let (links, (changed, tests)) =
            rayon::join(|| self.links(), || (Changed::of(sources, graph), self.tests()));
        let before = Before::new(sources);
        let (changes, reach) = rayon::join(
            || impact::changes(sources, graph, links, &changed, depth),
            || Reach::of(sources, graph, links, &changed, tests, &before, record),
        );
        Evidence { snapshot, sources, graph, links, changed, changes, reach, before }
    }
}
