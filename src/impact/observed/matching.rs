//! Which of the tests that the code shows each recorded test is.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::impact::pytest::{Body, Collection, Test};
use crate::record::Record;

pub struct Matching {
    /// By recording, and by its tests: the collected tests that each is, or is among.
    pub collected: Vec<Vec<Vec<usize>>>,
    /// The collected tests that stand for others, whose names the code does not show.
    pub groups: FxHashSet<usize>,
}

impl Matching {
    pub fn new(tests: &Collection, record: &Record) -> Self {
        let named = tests
            .all
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some(((it.path.as_str(), own_name(it)?), at)));
        let named: FxHashMap<(&str, &str), usize> = named.collect();
        let split = |id| str::split_once(id, "::").unwrap_or((id, ""));
        let ids = record.recordings.iter().map(|it| it.tests.iter().map(|test| split(&test.id)));
        let mut collected: Vec<Vec<Vec<usize>>> = ids
            .clone()
            .map(|ids| ids.map(|id| Vec::from_iter(named.get(&id).copied())).collect())
            .collect();
        let matched: FxHashSet<usize> = collected.iter().flatten().flatten().copied().collect();
        let mut open: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (at, test) in
            tests.all.iter().enumerate().filter(|(at, it)| it.is_group && !matched.contains(at))
        {
            open.entry(&test.path).or_default().push(at);
        }
        let mut groups = FxHashSet::default();
        for ((path, name), found) in
            ids.flatten().zip(collected.iter_mut().flatten()).filter(|it| it.1.is_empty())
        {
            let holds = |group: &&usize| {
                let class = tests.all[**group].name.as_deref();
                class.is_none_or(|class| {
                    name.strip_prefix(class).is_some_and(|rest| rest.starts_with("::"))
                })
            };
            found.extend(open.get(path).into_iter().flatten().filter(holds));
            groups.extend(found.iter());
        }
        Self { collected, groups }
    }
}

/// What follows the path in the id that a runner would give it.
fn own_name(test: &Test) -> Option<&str> {
    match test.body {
        Body::Function { .. } if test.is_group => Some(test.known_as.as_ref()?.split_once("::")?.1),
        Body::Function { .. } => test.name.as_deref(),
        _ => None,
    }
}
