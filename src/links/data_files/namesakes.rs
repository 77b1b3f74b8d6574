//! Files of one name in several packages, each opened from beside it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Candidates, Naming, Place, tails};
use crate::path::{RepoPath, folder_of};
use crate::project::Tree;
use crate::semantic::Graph;

pub struct Namesakes<'n> {
    data: &'n [&'n RepoPath],
    /// By each tail of their paths: the files, changed or not, that are called like a changed one.
    by_tail: FxHashMap<&'n str, Vec<&'n str>>,
}

impl<'n> Namesakes<'n> {
    pub fn new(tree: Tree<'n>, data: &'n [&'n RepoPath]) -> Self {
        let names: FxHashSet<&str> = data.iter().map(|path| path.file_name()).collect();
        let listed = tree.0.iter().filter(|path| names.contains(path.file_name()));
        let mut paths: Vec<&str> =
            listed.chain(data.iter().copied()).map(|it| it.as_str()).collect();
        paths.sort_unstable();
        paths.dedup();
        let mut by_tail: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for path in paths {
            tails(path).for_each(|tail| by_tail.entry(tail).or_default().push(path));
        }
        Self { data, by_tail }
    }

    /// Code that has such a file in or below its own folder does not mean one that other code has,
    /// or one that is not for Python at all.
    pub(super) fn divide<'p>(
        &self,
        graph: &Graph<'_>,
        group: Candidates<'p>,
    ) -> Vec<Candidates<'p>> {
        let all = self.by_tail.get(group.text).filter(|_| group.group_key.by == Naming::File);
        let Some(all) = all.filter(|all| all.len() > 1) else { return vec![group] };
        let has_one = |folder: &str| {
            let prefix = format!("{folder}/");
            all.get(all.partition_point(|it| **it < *prefix))
                .is_some_and(|it| it.starts_with(&prefix))
        };
        let part = |files, literals| Candidates { files, literals, ..group };
        let (mut homes, mut homeless) = (BTreeMap::<&str, Candidates<'p>>::new(), Vec::new());
        for literal in &group.literals {
            match folder_of(graph.path(literal.owner.file)) {
                folder if has_one(folder) => {
                    homes.entry(folder).or_insert(part(vec![], vec![])).literals.push(*literal)
                }
                _ => homeless.push(*literal),
            }
        }
        let (mut owned, mut unowned) = (Vec::new(), Vec::new());
        for &file in &group.files {
            let mut is_owned = false;
            for folder in self.data[file].ancestors() {
                is_owned |= homes.get_mut(folder).map(|home| home.files.push(file)).is_some();
            }
            if is_owned { &mut owned } else { &mut unowned }.push(file);
        }
        let anyone = if group.group_key.home == Place::Asset { &homeless } else { &group.literals };
        let rest = [part(unowned, anyone.clone()), part(owned, homeless)];
        homes.into_values().chain(rest).collect()
    }
}
