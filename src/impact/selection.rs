//! From chains to the packet's list of tests.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::flow::{Flow, Marks, Node};
use super::propagate::Chain;
use super::pytest::{Body, Collection};
use super::reasons::Reasons;
use super::seeds::Seed;
use crate::graph::Graph;
use crate::packet::{Basis, Escalation, SelectedTest, Side, Status, TestProject, Tests};
use crate::path::RepoPath;

const NOTE: &str = "Focused tests do not replace the project's own gate.";

/// The status and the edited tests are for the caller to fill in.
pub fn select(
    graph: &Graph<'_>,
    flow: &Flow<'_>,
    tests: &Collection,
    seeds: &[Seed],
    chains: &[Chain],
    escalations: &[Escalation],
) -> Tests {
    let mut reasons = Reasons::new(graph, flow, tests);
    let project_of = |path: &RepoPath| graph.project.suite_of(path).root.clone();
    let edges = |chain: &'_ Chain| {
        chain.edges.iter().map(|id| flow.edges[*id as usize]).collect::<Vec<_>>()
    };

    // A file stands for its tests when pytest may not know one's id, or when importing it is
    // what meets the change, for then it may not even be collected.
    let stands_for_file = |chain: &&Chain| {
        let through_import = chain.edges.first().is_some_and(|id| {
            matches!(flow.nodes.node(graph, flow.edges[*id as usize].to), Node::Setup(_))
        });
        tests.all[chain.test].name.is_none() || through_import
    };
    let mut whole_files: FxHashSet<&RepoPath> =
        chains.iter().filter(stands_for_file).map(|chain| &tests.all[chain.test].path).collect();
    let escalated = |path: &RepoPath| {
        escalations.iter().find(|escalation| path.is_under(&scope_of(graph, &escalation.path)))
    };
    whole_files
        .extend(tests.all.iter().map(|test| &test.path).filter(|path| escalated(path).is_some()));

    let mut selected = Vec::new();
    let mut listed = FxHashSet::default();
    let mut is_selected: Vec<bool> =
        tests.all.iter().map(|test| whole_files.contains(&test.path)).collect();
    for chain in chains {
        let test = &tests.all[chain.test];
        let is_whole = std::mem::replace(&mut is_selected[chain.test], true);
        if !is_whole || listed.insert(&test.path) {
            let is_guess = edges(chain).iter().any(|edge| edge.marks.contains(Marks::GUESS));
            selected.push(SelectedTest {
                id: if is_whole { test.path.to_string() } else { test.id() },
                basis: if is_guess { Basis::Possible } else { Basis::Witnessed },
                reason: reasons.tell(&chain.edges, &seeds[chain.seed]),
                project: project_of(&test.path),
            });
        }
    }
    for path in tests.all.iter().map(|test| &test.path) {
        if let Some(Escalation { path: cause, reason }) =
            escalated(path).filter(|_| listed.insert(path))
        {
            let reason = reasons.end(&format!("{cause} {reason}"), cause, None, Side::Current);
            selected.push(SelectedTest {
                id: path.to_string(),
                basis: Basis::Possible,
                reason,
                project: project_of(path),
            });
        }
    }
    Tests {
        escalations: escalations.to_vec(),
        selected,
        steps: reasons.steps,
        ..counted(graph, tests, &is_selected)
    }
}

/// The list with nothing in it but its counts.
pub fn counted(graph: &Graph<'_>, tests: &Collection, is_selected: &[bool]) -> Tests {
    let mut projects: BTreeMap<&RepoPath, TestProject> = BTreeMap::new();
    for (index, test) in
        tests.all.iter().enumerate().filter(|(_, test)| !matches!(test.body, Body::Module))
    {
        let root = &graph.project.suite_of(&test.path).root;
        let project = projects.entry(root).or_insert_with(|| TestProject {
            root: root.clone(),
            total: 0,
            count: 0,
        });
        project.total += 1;
        project.count += usize::from(is_selected.get(index) == Some(&true));
    }
    Tests {
        status: Status::Bounded,
        note: NOTE.to_owned(),
        total: projects.values().map(|project| project.total).sum(),
        count: projects.values().map(|project| project.count).sum(),
        escalations: Vec::new(),
        projects: projects.into_values().collect(),
        edited: Vec::new(),
        selected: Vec::new(),
        steps: Vec::new(),
        verification: None,
        runs: Vec::new(),
    }
}

/// The folder whose tests a file can matter to. Only an example or test data keeps to itself.
fn scope_of(graph: &Graph<'_>, path: &RepoPath) -> RepoPath {
    let around = graph.project.roots.iter().filter(|root| path.is_under(&root.project));
    let nearest = around.max_by_key(|root| root.project.len()).filter(|root| root.isolated);
    let has_own_tests = |project: &&RepoPath| graph.project.suite_of(path).root == **project;
    nearest.map(|root| &root.project).filter(has_own_tests).cloned().unwrap_or_default()
}
