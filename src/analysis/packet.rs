//! The one way from an analysis to a packet.

use super::Analysis;
use crate::evidence::Evidence;
use crate::links::{self, gaps};
use crate::packet::{self, Capture, Document, Gap, GapKind, GapScope, Impact, Status, Tests};
use crate::project::is_notebook;
use crate::record::Opened;
use crate::{claims, impact, python, review, rules};

#[derive(Clone, Debug)]
pub struct Options {
    /// How many import hops to list consumers for.
    pub depth: u32,
    pub objective: Option<String>,
    pub tier: Option<u8>,
}

impl Default for Options {
    fn default() -> Self {
        Self { depth: 1, objective: None, tier: None }
    }
}

const LIMITS: [&str; 5] = [
    "Consumers outside this repository.",
    "Code that is run through exec or eval, or from an extension module.",
    "Attributes whose whole name is computed and is in no string, on objects of unknown class.",
    "Coupling through data: databases, queues, files, HTTP and environment variables.",
    "State that one test leaves behind for another.",
];

impl Analysis {
    /// With a record, tests are also selected by what they really ran.
    pub fn packet(&self, options: &Options, record: Option<&Opened>) -> Document {
        let _stage = tracing::info_span!("analyse").entered();
        let (snapshot, evidence) = (self.snapshot(), self.evidence(options.depth, record));
        // What a failed stage left out would look like faults of the change.
        let findings: rules::Findings =
            if self.failed.get().is_some() { Default::default() } else { rules::find(&evidence) };
        let (claim_links, claim_gaps) =
            tracing::info_span!("claims").in_scope(|| claims::cited(&evidence));
        let mut review = review::review(&evidence, &findings.standing);
        review.tier.declared = options.tier;
        review.expectations = findings.expectations;
        let mentions = links::mentions::find(
            snapshot,
            evidence.graph,
            &evidence.changes,
            &evidence.reach.dependents,
        );
        let declared_links = [claim_links, links::declared::find(snapshot)].concat();
        let gaps = gaps::merged([all_gaps(&evidence), claim_gaps, findings.gaps].concat());
        let capture = capture(&evidence);
        let functions = rules::tested_functions(&evidence);

        let Evidence { mut changes, reach, graph, .. } = evidence;
        impact::mark_first_uses(graph, &reach.dependents, &mut changes);
        changes
            .iter_mut()
            .zip(mentions)
            .for_each(|(change, mentions)| change.relationships.extend(mentions));
        let mut tests = Tests { functions, ..reach.tests };
        if gaps.iter().any(|gap| gap.scope == GapScope::Change) {
            tests.status = Status::Incomplete;
        }
        Document::new(Impact {
            schema: packet::SCHEMA,
            objective: options.objective.clone(),
            changes,
            tests,
            findings: findings.standing,
            dismissed_findings: findings.dismissed,
            review,
            declared_links,
            gaps,
            limits: LIMITS.map(str::to_owned).into(),
            capture,
        })
    }
}

fn all_gaps(evidence: &Evidence<'_>) -> Vec<Gap> {
    let Evidence { snapshot, sources, graph, links, changed, changes, reach, .. } = evidence;
    let mut found =
        gaps::find(graph, links, snapshot, &changed.substantial.iter().copied().collect());
    // Nothing imports a notebook, so one that is no test hides no way to a test.
    for gap in
        found.iter_mut().filter(|it| is_notebook(&it.path) && !graph.project.is_test_file(&it.path))
    {
        (gap.scope, gap.changes) = (GapScope::Standing, Vec::new());
    }
    found.extend(impact::not_python_gaps(sources, changes));
    // A mistyped root in the settings leaves code or tests out of every answer.
    found.extend(sources.project.gaps.iter().cloned().map(|gap| match gap.kind {
        GapKind::NotScanned if !changes.is_empty() => {
            gap.bearing_on(changes.iter().map(|change| change.path.clone()))
        }
        _ => gap,
    }));
    found.extend(snapshot.lost_bytes());
    found.extend(snapshot.gaps.iter().chain(&changed.gaps).chain(&reach.gaps).cloned());
    found
}

fn capture(Evidence { snapshot, graph, .. }: &Evidence<'_>) -> Capture {
    let pythonpath = graph.project.suites.iter().flat_map(|suite| &suite.pythonpath);
    let mut roots: Vec<_> =
        graph.project.roots.iter().map(|root| &root.folder).chain(pythonpath).cloned().collect();
    roots.sort();
    roots.dedup();
    Capture {
        producer: format!("caveat {}, {}", env!("CARGO_PKG_VERSION"), python::PARSER),
        roots,
        python_files: graph.file_ids().filter(|file| graph.file(*file).hash.is_some()).count(),
        ..snapshot.record.clone()
    }
}
