//! Which of the calls that tests made are worth making again with other arguments.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::Pair;
use super::value::{is_literal, written};
use crate::runtime::{Call, Kind, Seed, Value};
use crate::verify::functions::Function;

const MOST_OF_A_FUNCTION: usize = 8;
const MOST: usize = 24;
const MOST_IN_A_POOL: usize = 10;
const LONGEST_IN_A_POOL: usize = 200;

pub struct Seeded<'c> {
    /// For the old code, and for the new.
    pub seeds: [Seed; 2],
    pub pair: Pair<'c>,
}

/// `pairs` come with their tests, the likeliest first. Calls that differ in kind are taken first, and functions in turn.
pub fn choose<'c>(pairs: &[(&String, Pair<'c>)], functions: &[Function<'_>]) -> Vec<Seeded<'c>> {
    let mut ranked = Vec::new();
    for (number, function) in functions.iter().enumerate().filter(|(_, it)| it.is_public) {
        let own = Vec::from_iter(
            pairs.iter().filter(|(_, [_, new])| new.function == number && new.route.is_none()),
        );
        let pool = pool(own.iter().map(|(_, [_, new])| *new));
        let mut distinct = BTreeSet::new();
        let own = own.iter().filter(|(_, [_, new])| {
            distinct.insert(Vec::from_iter(new.arguments.iter().map(|it| written(&it.1))))
        });
        let mut own = by_variety(own, |(_, [old, new])| (kinds(new), &old.result.class));
        own.truncate(MOST_OF_A_FUNCTION);
        ranked.extend(own.into_iter().enumerate().map(|(rank, (test, pair))| {
            let seeds = pair.map(|call| Seed {
                id: 0,
                test: (*test).clone(),
                function: number,
                number: call.number,
                parameters: function.parameters(),
                reads: function.attributes(),
                literals: function.literals.clone(),
                pool: pool.clone(),
                only: None,
            });
            (rank, Seeded { seeds, pair: *pair })
        }));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let numbered =
        ranked.into_iter().take(MOST).enumerate().map(|(id, (_, Seeded { seeds, pair }))| Seeded {
            seeds: seeds.map(|seed| Seed { id, ..seed }),
            pair,
        });
    numbered.collect()
}

fn kinds(call: &Call) -> Vec<(&str, &str)> {
    call.arguments.iter().map(|(name, it)| (name.as_str(), it.class.as_str())).collect()
}

/// For each parameter, what the tests gave it.
fn pool<'c>(calls: impl Iterator<Item = &'c Call>) -> BTreeMap<String, Vec<String>> {
    let mut seen: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for (name, value) in calls.flat_map(|call| &call.arguments).filter(|it| is_literal(&it.1)) {
        seen.entry(name).or_default().push(value);
    }
    let sources = |values: Vec<&Value>| {
        let mut distinct = BTreeSet::new();
        let values = values.into_iter().filter(|it| distinct.insert(written(it)));
        let values =
            by_variety(values, |it| (&it.class, it.kind == Kind::Text && it.text.is_ascii()));
        values
            .into_iter()
            .map(written)
            .filter(|it| it.len() <= LONGEST_IN_A_POOL)
            .take(MOST_IN_A_POOL)
            .collect()
    };
    seen.into_iter().map(|(name, values)| (name.to_owned(), sources(values))).collect()
}

/// The first of each kind, then the second of each, and so on.
pub fn by_variety<T, K: Ord>(items: impl Iterator<Item = T>, kind: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen: BTreeMap<K, usize> = BTreeMap::new();
    let mut turns = Vec::from_iter(
        items.map(|item| (*seen.entry(kind(&item)).and_modify(|it| *it += 1).or_default(), item)),
    );
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, item)| item).collect()
}
