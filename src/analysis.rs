//! A snapshot with what is known of its project. A command opens it once, and asks it everything.

mod packet;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

pub use packet::Options;
use self_cell::self_cell;

use crate::before::Before;
use crate::capture::{Selected, Snapshot};
use crate::evidence::Evidence;
use crate::impact::pytest::Collection;
use crate::impact::{self, Changed, Reach};
use crate::links::Links;
use crate::project::{FileKind, Project, is_template};
use crate::record::Opened;
use crate::semantic::Graph;
use crate::sources::Sources;
use crate::store::cache::Cache;

pub struct Analysis {
    resolved: Resolved,
    links: OnceLock<Links>,
    /// The links without the frameworks' tables, which a change to documents does not need.
    own_links: OnceLock<Links>,
    tests: OnceLock<Collection>,
    /// What was being worked out when caveat panicked, as in "the frameworks' tables".
    failed: OnceLock<&'static str>,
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
        let (links, own_links, tests, failed) = Default::default();
        let resolved = Resolved::new(parsed, |parsed| {
            let sources = parsed.borrow_dependent();
            guarded(&failed, "the graph", || sources.graph())
                .unwrap_or_else(|| sources.bare_graph())
        });
        Self { resolved, links, own_links, tests, failed }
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
        let links = || Links::of(self.graph(), self.snapshot());
        self.links.get_or_init(|| guarded(&self.failed, "the links", links).unwrap_or_default())
    }

    pub fn tests(&self) -> &Collection {
        let tests = || Collection::new(self.snapshot(), self.graph());
        self.tests.get_or_init(|| guarded(&self.failed, "the tests", tests).unwrap_or_default())
    }

    /// What the selected change alters and reaches, with consumers up to `depth` import hops away.
    pub fn evidence(&self, depth: u32, record: Option<&Opened>) -> Evidence<'_> {
        let (snapshot, sources, graph) = (self.snapshot(), self.sources(), self.graph());
        let is_prose =
            |it: &Selected| FileKind::of(&it.path) == FileKind::Prose && !is_template(&it.path);
        let may_be_prose = record.is_none() && snapshot.selected.iter().all(is_prose);
        let (_, (changed, tests)) = rayon::join(
            || (!may_be_prose).then(|| self.links()),
            || (guarded(&self.failed, "the change", || Changed::of(sources, graph)), self.tests()),
        );
        let changed = changed.unwrap_or_default();
        let links = match may_be_prose && !changed.can_matter(tests) {
            true => self.own_links.get_or_init(|| {
                let links = || Links::find(graph, &snapshot.settings);
                guarded(&self.failed, "the links", links).unwrap_or_default()
            }),
            false => self.links(),
        };
        let before = Before::new(sources);
        let reach = || Reach::of(sources, graph, links, &changed, tests, &before, record);
        let (changes, reach) = rayon::join(
            || impact::changes(sources, graph, links, &changed, depth),
            || self.failed.get().is_none().then(|| guarded(&self.failed, "the reach", reach))?,
        );
        let reach = reach.unwrap_or_else(|| {
            Reach::everything(snapshot, graph, tests, self.failed.get().unwrap_or(&""))
        });
        let tests_before = OnceLock::new();
        Evidence {
            snapshot,
            sources,
            graph,
            links,
            tests,
            changed,
            changes,
            reach,
            before,
            tests_before,
        }
    }
}

/// A bug in one stage costs the narrowing of the tests, and not the report.
fn guarded<T>(
    failed: &OnceLock<&'static str>,
    what: &'static str,
    work: impl FnOnce() -> T,
) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| failed.set(what)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packet::{GapKind, Status};

    #[test]
    fn a_panic_in_a_stage_is_a_gap_that_selects_every_test() {
        let case = "#- both tax.py\nRATE = «1→2»\n#- both test_other.py\ndef test_it(): pass\n";
        let analysis = Analysis::open(crate::fuzz::snapshot_of(case.as_bytes()), Cache::disabled());
        assert!(analysis.packet(&Options::default(), None).impact.tests.selected.is_empty());
        assert!(guarded(&analysis.failed, "the links", || panic!("a bug")).is_none());
        let impact = analysis.packet(&Options::default(), None).impact;
        assert_eq!((&*impact.tests.selected[0].id, impact.tests.count), ("test_other.py", 1));
        assert_eq!(
            (impact.tests.status, impact.gaps[0].kind),
            (Status::Incomplete, GapKind::InternalError)
        );
    }
}
