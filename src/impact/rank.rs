//! Putting the tests that are likeliest to fail first.

use rustc_hash::FxHashMap;

use super::flow::{Edge, EdgeId, Flow, Marks};
use super::propagate::Chain;
use super::pytest::{Collection, Test};
use super::seeds::Seed;
use crate::links::data_files::last_part;
use crate::packet::SelectedTest;

// A test's cost is a sum of these, and the cheapest comes first. Only their ratios matter.

/// For each line of code on the way to the change: the unit.
const STEP: i32 = 6;
/// More, for a step that the code does not show, and that may never be taken.
const GUESS: i32 = 8;
/// More, for a step under a condition.
const CONDITION: i32 = 4;
/// Less, if the test is named after the changed symbol, and again after its class and module. A
/// test that is about the change beats one that is five steps nearer by chance.
const NAMESAKE: usize = 5 * STEP as usize;
/// More, for each earlier test of the file that sets out the same way.
const SIBLING: i32 = STEP;
/// Beyond this many, one more sibling says nothing new.
const MOST_SIBLINGS: i32 = 8;

/// Short, sure chains come first, and tests that are named after what changed. Tests that share
/// most of a chain tend to fail or pass together, so each pushes its siblings back a little.
pub fn order(chains: &mut [Chain], flow: &Flow<'_>, tests: &Collection, seeds: &[Seed]) {
    let mut subjects: FxHashMap<usize, SeedWords> = FxHashMap::default();
    let mut costs = vec![0; tests.all.len()];
    for chain in &*chains {
        let subject =
            subjects.entry(chain.seed).or_insert_with(|| SeedWords::of(&seeds[chain.seed]));
        costs[chain.test] = length(chain, flow) - subject.affinity(&tests.all[chain.test]);
    }
    chains.sort_by_key(|chain| (costs[chain.test], chain.test));
    let mut siblings: FxHashMap<(&str, Option<u32>), i32> = FxHashMap::default();
    for chain in &*chains {
        let first_use =
            chain.edges.iter().map(|id| &flow.edges[*id as usize]).find(|edge| edge.line > 0);
        let before = siblings
            .entry((&tests.all[chain.test].path, first_use.map(|edge| edge.to.0)))
            .or_default();
        costs[chain.test] += (*before).min(MOST_SIBLINGS) * SIBLING;
        *before += 1;
    }
    chains.sort_by_key(|chain| (costs[chain.test], chain.test));
}

/// Moves the tests of each file, and of each class, up to the first of them. A runner would
/// otherwise set up and tear down what they share each time it came back.
pub fn keep_together(selected: &mut Vec<SelectedTest>) {
    let mut firsts: FxHashMap<&str, usize> = FxHashMap::default();
    let places = selected.iter().enumerate().map(|(at, SelectedTest { id, .. })| {
        let around = id.match_indices("::").map(|(end, _)| &id[..end]).chain([id.as_str()]);
        Vec::from_iter(around.map(|part| *firsts.entry(part).or_insert(at)))
    });
    let places = Vec::from_iter(places);
    let mut placed = Vec::from_iter(places.into_iter().zip(selected.drain(..)));
    placed.sort_by(|a, b| a.0.cmp(&b.0));
    selected.extend(placed.into_iter().map(|(_, test)| test));
}

fn length(chain: &Chain, flow: &Flow<'_>) -> i32 {
    let cost = |id: &EdgeId| {
        let Edge { line, marks, .. } = flow.edges[*id as usize];
        STEP * i32::from(line > 0)
            + GUESS * i32::from(marks.contains(Marks::GUESS))
            + CONDITION * i32::from(marks.contains(Marks::CONDITIONAL))
    };
    chain.edges.iter().map(cost).sum()
}

/// The words that a changed symbol goes by.
struct SeedWords {
    own: Vec<String>,
    around: Vec<String>,
}

impl SeedWords {
    fn of(seed: &Seed) -> Self {
        let (class, name) = seed.name.rsplit_once('.').unwrap_or(("", &seed.name));
        let module = last_part(seed.path.trim_end_matches(".py").trim_end_matches("/__init__"));
        Self { own: words(name), around: [words(class), words(module)].concat() }
    }

    fn affinity(&self, test: &Test) -> i32 {
        let text =
            format!("{} {}", test.path.file_name(), test.name.as_deref().unwrap_or_default())
                .to_lowercase();
        let share = |words: &[String]| {
            (words.iter().filter(|word| text.contains(word.as_str())).count() * NAMESAKE)
                .checked_div(words.len())
                .unwrap_or(0) as i32
        };
        share(&self.own) + share(&self.around)
    }
}

/// `HTTPBasicAuth` and `http_basic_auth` give much the same. Plurals lose their `s`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut chars = name.chars().peekable();
    let mut after_lower = false;
    while let Some(c) = chars.next() {
        if c.is_uppercase() && (after_lower || chars.peek().is_some_and(|next| next.is_lowercase()))
        {
            spaced.push('_');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let words = spaced
        .split(['_', '.'])
        .map(|word| word.trim_end_matches('s'))
        .filter(|word| word.len() > 2 && !matches!(*word, "get" | "set"));
    words.map(str::to_owned).collect()
}
