//! From chains to the packet's list of tests.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{EdgeId, Flow, Marks, Node};
use super::propagate::Chain;
use super::pytest::{Body, Collection, Test};
use super::rank;
use super::reasons::Reasons;
use super::seeds::Seed;
use crate::packet::{
    Basis, Escalation, RecordUse, SelectedTest, Side, Status, Step, TestProject, Tests,
};
use crate::path::RepoPath;
use crate::semantic::Graph;

const NOTE: &str = "Focused tests do not replace the project's own gate.";

/// How many of the nearest tests are named where the list itself has only their files.
const MOST_NEAREST: usize = 5;

/// The tests that are to be listed, and why.
pub struct Picks {
    /// Likeliest to fail first.
    pub chains: Vec<Chain>,
    pub escalations: Vec<Escalation>,
    /// The tests that ran the change when they were recorded.
    pub observed: FxHashSet<usize>,
    /// More of those, which the code does not show: by id, the edges and the seed of a reason.
    pub unknown: BTreeMap<String, (Vec<EdgeId>, usize)>,
    pub record: Option<RecordUse>,
}

impl Picks {
    pub fn new(chains: Vec<Chain>, escalations: Vec<Escalation>) -> Self {
        let (observed, unknown) = Default::default();
        Self { chains, escalations, observed, unknown, record: None }
    }
}

/// The status and the edited tests are for the caller to fill in.
pub fn select(
    graph: &Graph<'_>,
    flow: &Flow<'_>,
    tests: &Collection,
    seeds: &[Seed],
    Picks { chains, escalations, observed, unknown, record }: Picks,
    importers: &FxHashSet<&RepoPath>,
) -> Tests {
    let chains = &chains;
    let mut reasons = Reasons::new(graph, flow, tests);
    let project_of = |path: &RepoPath| graph.project.suite_of(path).root.clone();
    let is_guess = |chain: &Chain| {
        chain.edges.iter().any(|id| flow.edges[*id as usize].marks.contains(Marks::GUESS))
    };
    let escalated = |path: &RepoPath| {
        escalations.iter().find(|escalation| path.is_under(&scope_of(graph, &escalation.path)))
    };

    // A file stands for its tests when they have no reason of their own. So it does when importing
    // it is sure to meet the change, for then it may fail to be collected and have no ids at all.
    let mut is_whole: FxHashMap<&RepoPath, (bool, bool)> = FxHashMap::default();
    for chain in chains {
        let first =
            chain.edges.first().map(|id| flow.nodes.node(graph, flow.edges[*id as usize].to));
        let is_shared = matches!(first, Some(Node::Setup(_)));
        let path = &tests.all[chain.test].path;
        let (all_shared, may_not_import) =
            is_whole.entry(path).or_insert_with(|| (true, importers.contains(path)));
        *all_shared &= is_shared;
        *may_not_import |= tests.all[chain.test].name.is_none() || (is_shared && !is_guess(chain));
    }
    let is_whole = |path: &RepoPath| {
        is_whole
            .get(path)
            .is_some_and(|(all_shared, may_not_import)| *all_shared || *may_not_import)
            || escalated(path).is_some()
    };
    let groups = chains.iter().map(|chain| &tests.all[chain.test]).filter(|test| test.is_group);
    let mut group_of: Vec<Option<&Test>> = vec![None; tests.all.len()];
    for group in groups.filter(|group| !is_whole(&group.path)) {
        for member in tests.in_file(&group.path).filter(|member| group.covers(&tests.all[*member]))
        {
            group_of[member] = group_of[member].filter(|wider| wider.covers(group)).or(Some(group));
        }
    }

    let mut selected = Vec::new();
    let mut listed: FxHashSet<String> = FxHashSet::default();
    let mut is_selected: Vec<bool> = tests
        .all
        .iter()
        .zip(&group_of)
        .map(|(test, group)| group.is_some() || is_whole(&test.path))
        .collect();
    for chain in chains {
        let test = group_of[chain.test].unwrap_or(&tests.all[chain.test]);
        let id = if is_whole(&test.path) { test.path.to_string() } else { test.id() };
        let is_part = std::mem::replace(&mut is_selected[chain.test], true);
        if !is_part || listed.insert(id.clone()) {
            selected.push(SelectedTest {
                id,
                basis: match is_guess(chain) {
                    _ if observed.contains(&chain.test) => Basis::Observed,
                    true => Basis::Possible,
                    false => Basis::Witnessed,
                },
                reason: reasons.tell(&chain.edges, &seeds[chain.seed]),
                project: project_of(&test.path),
            });
        }
    }
    let mut strangers = Vec::new();
    for (id, (edges, seed)) in unknown {
        let Some(path) = RepoPath::new(id.split("::").next().unwrap_or(&id)) else { continue };
        let is_within = |(at, _): (usize, &str)| listed.contains(&id[..at]);
        if !is_whole(&path) && !id.match_indices("::").any(is_within) {
            let (reason, project) = (reasons.tell(&edges, &seeds[seed]), project_of(&path));
            strangers.push(project.clone());
            selected.push(SelectedTest { id, basis: Basis::Observed, reason, project });
        }
    }
    for path in tests.all.iter().map(|test| &test.path) {
        if let Some(Escalation { path: cause, reason }) =
            escalated(path).filter(|_| listed.insert(path.to_string()))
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
    let first = chains.iter().take(MOST_NEAREST).map(|chain| &tests.all[chain.test]);
    let nearest = first.filter(|it| !escalations.is_empty() && it.name.is_some()).map(Test::id);
    let nearest = nearest.collect();
    rank::keep_together(&mut selected);
    let mut list = counted(graph, tests, &is_selected);
    let record = record.map(|it| RecordUse { observed: it.observed + strangers.len(), ..it });
    strangers.into_iter().for_each(|project| count_in(&mut list, project));
    Tests { escalations, record, nearest, selected, steps: reasons.steps, ..list }
}

/// Every file that the runner would collect, whether or not its tests are known.
pub fn everything(graph: &Graph<'_>, tests: &Collection, cause: Escalation) -> Tests {
    let files = graph.file_ids().filter(|it| graph.file(*it).exists).map(|it| graph.path(it));
    let files = files.filter(|it| graph.project.is_test_file(it));
    let files = BTreeSet::from_iter(files.chain(tests.all.iter().map(|it| &it.path)));
    let (says, path) = (format!("{} {}", cause.path, cause.reason), cause.path.clone());
    let step = Step { id: 1, says, path, line: None, side: Side::Current, next: None };
    let selected = files.into_iter().map(|path| SelectedTest {
        id: path.to_string(),
        basis: Basis::Possible,
        reason: step.id,
        project: graph.project.suite_of(path).root.clone(),
    });
    let (selected, all) = (selected.collect(), counted(graph, tests, &vec![true; tests.all.len()]));
    Tests { escalations: vec![cause], selected, steps: vec![step], ..all }
}

/// Counts a selected test that only a record knows.
fn count_in(list: &mut Tests, root: RepoPath) {
    let at = list.projects.binary_search_by(|it| it.root.cmp(&root)).unwrap_or_else(|at| {
        list.projects.insert(at, TestProject { root, total: 0, count: 0, separate: false });
        at
    });
    let project = &mut list.projects[at];
    for count in [&mut list.total, &mut list.count, &mut project.total, &mut project.count] {
        *count += 1;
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
            separate: !scope_of(graph, &test.path).is_empty()
                && !graph.project.is_collected_from_above(&test.path),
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
        record: None,
        projects: projects.into_values().collect(),
        edited: Vec::new(),
        functions: Vec::new(),
        nearest: Vec::new(),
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
