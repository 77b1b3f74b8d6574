//! A reading list for a change, within a budget of lines.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::edits::{Edits, OldLine, source};
use super::{place, write_gaps};
use crate::capture::Snapshot;
use crate::claims;
use crate::evidence::Evidence;
use crate::links::{Dependent, gaps};
use crate::packet::{Basis, DeclaredLink, Gap, GapScope, SelectedTest, Side, SymbolChange, digest};
use crate::path::RepoPath;
use crate::python::{SymbolId, SymbolKind};
use crate::semantic::{FileId, Sym};
use crate::words::{count, printable, some_of};

/// The headline, and all that can follow the excerpts: what was left out, and the gaps.
const FRAME_LINES: usize = 10;
pub const LEAST_BUDGET: u32 = 20;
/// A definition that is longer is shown around the line that matters.
const WINDOW: u32 = 30;
/// A changed definition of up to this many lines is shown whole.
const SHORT: usize = 8;
/// An excerpt also takes a blank line and a heading.
const HEADING_LINES: usize = 2;
/// A change is not cut to fewer lines than this.
const SHORTEST_CUT: usize = 3;

#[derive(Serialize)]
pub struct ReadingList {
    budget: usize,
    /// People's words on the changed code: weak evidence, never proof.
    claims: Vec<DeclaredLink>,
    excerpts: Vec<Excerpt>,
    /// Sorted by role.
    left_out: Vec<Passage>,
    gaps: Vec<Gap>,
}

#[derive(Serialize)]
struct Excerpt {
    #[serde(flatten)]
    passage: Passage,
    text: String,
    /// The lines that the change took out of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    old_lines: Vec<OldLine>,
}

#[derive(Clone, Serialize)]
struct Passage {
    role: ContextRole,
    path: RepoPath,
    name: String,
    first_line: u32,
    last_line: u32,
    #[serde(skip_serializing_if = "Side::is_current")]
    side: Side,
    /// Why it is on the list, in words that follow the name.
    says: String,
    /// The line to keep in view if it has to be cut.
    #[serde(skip)]
    focus: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum ContextRole {
    Claim,
    Change,
    Caller,
    Test,
}

pub fn list(evidence: &Evidence<'_>, budget: usize) -> ReadingList {
    let (mut claims, claim_gaps) = claims::cited(evidence);
    let mut room = budget.saturating_sub(FRAME_LINES);
    let unshown = claims.split_off(claims.len().min(room / 4));
    room -= claims.len();
    let mut shelf = Shelf::new(evidence, room);
    shelf.left_out.extend(unshown.into_iter().map(|link| {
        let lines = (link.origin.line, link.origin.line);
        let says = format!("is on {}", link.subject);
        Passage::new(ContextRole::Claim, &link.origin.path, link.target, lines, says)
    }));
    let (changes, callers, tests) = (changes(evidence), callers(evidence), tests(evidence));
    // The changed lines come before all else.
    let unshown: Vec<Passage> = changes.into_iter().flat_map(|it| shelf.add(it)).collect();
    let turns = (0..callers.len().max(tests.len())).flat_map(|at| [callers.get(at), tests.get(at)]);
    for passage in turns.flatten().cloned().chain(unshown) {
        let rest = shelf.add(passage);
        shelf.left_out.extend(rest);
    }
    let Shelf { mut excerpts, mut left_out, .. } = shelf;
    excerpts.sort_by_key(|excerpt| excerpt.passage.role);
    left_out.sort_by_key(|passage| passage.role);

    let Evidence { graph, links, snapshot, changed, reach, .. } = evidence;
    let found = gaps::find(graph, links, snapshot, &changed.substantial.iter().copied().collect());
    let not_python = crate::impact::not_python_gaps(evidence.sources, &evidence.changes).collect();
    let mut gaps = gaps::merged(
        [found, not_python, claim_gaps, snapshot.gaps.clone(), reach.gaps.clone()].concat(),
    );
    gaps.retain(|gap| gap.scope == GapScope::Change);
    ReadingList { budget, claims, excerpts, left_out, gaps }
}

impl Passage {
    fn new(
        role: ContextRole,
        path: &RepoPath,
        name: String,
        lines: (u32, u32),
        says: String,
    ) -> Self {
        let (first_line, last_line) = (lines.0.max(1), lines.1.max(1));
        Self {
            role,
            path: path.clone(),
            name,
            first_line,
            last_line,
            side: Side::Current,
            says,
            focus: first_line,
        }
    }

    /// The definition of `sym`, or as much of it as lies around `focus`.
    fn around(
        evidence: &Evidence<'_>,
        role: ContextRole,
        sym: Sym,
        focus: u32,
        says: String,
    ) -> Self {
        let graph = &evidence.graph;
        let (first, last) = match graph.symbol(sym).lines {
            (first, last) if (first..=last).contains(&focus) => (first, last),
            _ => (focus, focus),
        };
        let first =
            focus.saturating_sub(WINDOW / 2).min((last + 1).saturating_sub(WINDOW)).max(first);
        let lines = (first, last.min(first + WINDOW - 1));
        Self {
            focus,
            ..Self::new(role, graph.path(sym.file), graph.qualified_name(sym), lines, says)
        }
    }

    /// A long definition as the edits in it.
    fn narrowed(self, edits: &[(u32, u32)]) -> Vec<Self> {
        let from = edits.partition_point(|(_, last)| *last < self.first_line);
        let within = edits[from..].iter().take_while(|(first, _)| *first <= self.last_line);
        let part = |(first, last): &(u32, u32)| {
            let (first_line, last_line) = (self.first_line.max(*first), self.last_line.min(*last));
            Self {
                first_line,
                last_line: last_line.max(first_line),
                focus: first_line,
                ..self.clone()
            }
        };
        let parts: Vec<Self> = within.map(part).collect();
        let is_whole = self.len() <= SHORT || !self.side.is_current() || parts.is_empty();
        if is_whole { vec![self] } else { parts }
    }

    fn len(&self) -> usize {
        (self.last_line + 1 - self.first_line) as usize
    }

    fn place(&self) -> String {
        let side = if self.side.is_current() { "" } else { " (base)" };
        format!("{}-{}{side}", place(&self.path, Some(self.first_line)), self.last_line)
    }
}

/// Takes excerpts until the room is used up, and never the same line twice.
struct Shelf<'s> {
    snapshot: &'s Snapshot,
    room: usize,
    excerpts: Vec<Excerpt>,
    left_out: Vec<Passage>,
    shown: FxHashSet<(RepoPath, Side, u32)>,
    texts: FxHashMap<(RepoPath, Side), String>,
    edits: FxHashMap<RepoPath, Edits>,
}

impl<'s> Shelf<'s> {
    fn new(evidence: &Evidence<'s>, room: usize) -> Self {
        let (excerpts, left_out, shown, texts, edits) = Default::default();
        Self { snapshot: evidence.snapshot, room, excerpts, left_out, shown, texts, edits }
    }

    /// Gives back what did not fit. Only a change is cut to fit.
    fn add(&mut self, mut passage: Passage) -> Option<Passage> {
        let key = |line| (passage.path.clone(), passage.side, line);
        if self.shown.contains(&key(passage.focus)) {
            return None;
        }
        let fits = self.room.saturating_sub(HEADING_LINES);
        let mut rest = None;
        if passage.len() > fits {
            if passage.role != ContextRole::Change || fits < SHORTEST_CUT {
                return Some(passage);
            }
            let cut = passage.first_line + fits as u32;
            rest = Some(Passage {
                first_line: cut,
                focus: cut,
                says: "goes on".to_owned(),
                ..passage.clone()
            });
            passage.last_line = cut - 1;
        }
        let Passage { ref path, side, first_line, last_line, .. } = passage;
        let text = self
            .texts
            .entry((path.clone(), side))
            .or_insert_with(|| source(self.snapshot, path, side));
        let lines = text.lines().skip(first_line as usize - 1).take(passage.len());
        let text = lines.flat_map(|line| [line, "\n"]).collect();
        self.shown.extend((first_line..=last_line).map(|line| (path.clone(), side, line)));
        self.room -= passage.len() + HEADING_LINES;
        let mut old_lines = Vec::new();
        if passage.role == ContextRole::Change && side.is_current() {
            let edits =
                self.edits.entry(path.clone()).or_insert_with(|| Edits::of(self.snapshot, path));
            old_lines = edits.take_old_lines((first_line, last_line), self.room);
        }
        self.room -= old_lines.len();
        self.excerpts.push(Excerpt { passage, text, old_lines });
        rest
    }
}

/// The changed symbols: definitions before imports, the product's before the tests', the likeliest
/// to break first. A file that cannot be compared is one passage.
fn changes(evidence: &Evidence<'_>) -> Vec<Passage> {
    let Evidence { graph, sources, changed, snapshot, .. } = evidence;
    let mut diffs: Vec<_> = changed.symbols.iter().collect();
    let versions = |file| (sources.old_facts(file).unwrap_or(graph.facts(file)), graph.facts(file));
    diffs.sort_by_cached_key(|diff| {
        let (old, new) = versions(diff.file);
        let (facts, id) = diff.latest(old, new);
        let is_import = facts.symbol(id).kind == SymbolKind::Import;
        (is_import, graph.file(diff.file).is_test_code, diff.change)
    });
    let symbols = diffs.into_iter().map(|diff| {
        let ((old, new), described) = (versions(diff.file), diff.describe(sources, graph));
        let (facts, id) = diff.latest(old, new);
        let says = described.detail.unwrap_or_else(|| match diff.change {
            SymbolChange::Added | SymbolChange::Removed => format!("was {}", diff.change),
            change => format!("changed ({change})"),
        });
        let (first, last) = facts.symbol(id).lines;
        // The members of a class that was there before are listed by themselves.
        let is_head = facts.symbol(id).kind == SymbolKind::Class
            && diff.before.is_some()
            && diff.now.is_some();
        let lines = (first, if is_head { last.min(facts.symbol(id).line + 2) } else { last });
        Passage {
            side: described.side,
            ..Passage::new(ContextRole::Change, graph.path(diff.file), described.name, lines, says)
        }
    });
    let whole = |file: &FileId| {
        let length = source(snapshot, graph.path(*file), Side::Current).lines().count() as u32;
        let name = graph.module_name(*file).to_owned();
        let says = "counts as changed".to_owned();
        (length > 0)
            .then(|| Passage::new(ContextRole::Change, graph.path(*file), name, (1, length), says))
    };
    let uncompared = changed.substantial.iter().filter(|file| changed.in_file(**file).is_empty());
    let mut edits: FxHashMap<RepoPath, Vec<(u32, u32)>> = FxHashMap::default();
    let narrowed = |passage: Passage| {
        let edits = edits
            .entry(passage.path.clone())
            .or_insert_with(|| Edits::of(snapshot, &passage.path).runs);
        passage.narrowed(edits)
    };
    symbols.flat_map(narrowed).chain(uncompared.filter_map(whole)).collect()
}

/// The product code that uses a changed symbol directly.
fn callers(evidence: &Evidence<'_>) -> Vec<Passage> {
    let graph = &evidence.graph;
    let direct = evidence.reach.dependents.iter().filter(|it| {
        it.distance == 1
            && !graph.file(it.sym.file).is_test_code
            && graph.symbol(it.sym).kind > SymbolKind::Module
    });
    let passage = |it: &Dependent| {
        let changed = match it.changed == it.changed.file.module() {
            true => graph.module_name(it.changed.file).to_owned(),
            false => graph.qualified_name(it.changed),
        };
        Passage::around(evidence, ContextRole::Caller, it.sym, it.line, format!("uses {changed}"))
    };
    direct.map(passage).collect()
}

/// Likeliest to fail first.
fn tests(evidence: &Evidence<'_>) -> Vec<Passage> {
    let (graph, tests) = (&evidence.graph, &evidence.reach.tests);
    let passage = |test: &SelectedTest| {
        let file = graph.file_at(test.file())?;
        let step = tests.reason(test).next()?;
        let line = step.line.filter(|_| step.path == *graph.path(file));
        let named = test
            .id
            .split_once("::")
            .and_then(|(_, name)| graph.symbol_named(file, &name.replace("::", ".")));
        let facts = graph.facts(file);
        let is_function = |id: &SymbolId| facts.symbol(*id).kind == SymbolKind::Function;
        let is_test = |id: &SymbolId| {
            is_function(id) && graph.is_test_name(file, facts.name(facts.symbol(*id).name))
        };
        // One test stands for a file that is selected whole.
        let sample = || {
            line.map(|line| facts.symbol_at(line))
                .filter(is_function)
                .or_else(|| facts.symbol_ids().find(is_test))
        };
        let sym = named.unwrap_or_else(|| file.sym(sample().unwrap_or_default()));
        let (first, last) = graph.symbol(sym).lines;
        let focus = line.filter(|line| (first..=last).contains(line)).unwrap_or(first);
        let says = match named {
            Some(_) if test.basis == Basis::Observed => "ran this code when recorded",
            Some(_) => "can see the change",
            None => "can see the change, as can every test in its file",
        };
        Some(Passage::around(evidence, ContextRole::Test, sym, focus, says.to_owned()))
    };
    tests.selected.iter().filter_map(passage).collect()
}

impl fmt::Display for ReadingList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} within {} lines.", count(self.excerpts.len(), "excerpt"), self.budget)?;
        for link in &self.claims {
            let moved = link.successor().map(|successor| format!("moved to claim {successor}"));
            let text = link.claim.as_ref().and_then(|claim| claim.text.as_deref());
            let text = text.or(moved.as_deref()).unwrap_or("withdrawn");
            let claim =
                format!("Claim {} on {} ({}): {text}", link.target, link.subject, link.freshness);
            writeln!(f, "{}", printable(&claim))?;
        }
        for Excerpt { passage, text, old_lines } in &self.excerpts {
            let (name, says) = (printable(&passage.name), printable(&passage.says));
            writeln!(f, "\n## {} {}  {name} {says}", passage.role, passage.place())?;
            let old =
                old_lines.iter().map(|it| (it.before_line, "was".to_owned(), it.text.as_str()));
            let new =
                text.lines().zip(passage.first_line..).map(|(it, at)| (at, at.to_string(), it));
            let mut lines = Vec::from_iter(old.chain(new));
            lines.sort_by_key(|(at, ..)| *at);
            for (_, label, line) in lines {
                let parts: Vec<_> = line.split('\t').map(printable).collect();
                writeln!(f, "{}", format!("{label:>5}  {}", parts.join("\t")).trim_end())?;
            }
        }
        if !self.left_out.is_empty() {
            let roles = digest::grouped(&self.left_out, |passage| passage.role);
            let counts = roles.iter().map(|(role, all)| count(all.len(), &role.to_string()));
            let counts = some_of(counts, 4);
            writeln!(f, "\nLeft out: {counts}. Raise --budget, or see --format json.")?;
            writeln!(f, "Next: {}", some_of(self.left_out.iter().map(Passage::place), 4))?;
        }
        write_gaps(f, "", &self.gaps)
    }
}
