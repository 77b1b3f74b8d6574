//! The order of migrations, and what they add up to.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{EVERY_PART, Migration, Schema, Step, TablePart};

/// The tables after the last migration, each with its parts.
#[derive(Clone, Default)]
pub struct Migrated(pub BTreeMap<String, BTreeMap<String, TablePart>>);

impl Schema {
    /// Absent if the order of the migrations cannot be told.
    pub fn migrated(&self) -> Option<Migrated> {
        Some(Migrated::by(self.ordered()?))
    }

    /// Each after those that it follows. Absent if that cannot be told.
    pub fn ordered(&self) -> Option<Vec<&Migration>> {
        Some(self.in_order()?.into_iter().map(|(it, _)| it).collect())
    }

    pub fn migration(&self, id: &str) -> Option<&Migration> {
        self.migrations.iter().find(|it| it.id == id)
    }

    /// The migrations that nothing follows, grouped by the branch that they end.
    pub fn newest(&self) -> Option<Vec<Vec<&Migration>>> {
        let ordered = self.in_order().filter(|it| it.iter().all(|(it, _)| !it.is_order_guessed))?;
        let followed: FxHashSet<&str> = ordered.iter().flat_map(|it| &it.1).copied().collect();
        // By migration: the position of the one that starts its branch.
        let mut branches: FxHashMap<&str, Option<usize>> = FxHashMap::default();
        let mut newest: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (at, (migration, parents)) in ordered.into_iter().enumerate() {
            let inherited = parents.iter().filter_map(|parent| *branches.get(parent)?).max();
            let branch = if migration.starts_branch { Some(at) } else { inherited };
            branches.insert(&migration.id, branch);
            if !followed.contains(migration.id.as_str()) {
                newest.entry(branch).or_default().push(migration);
            }
        }
        Some(newest.into_values().collect())
    }

    /// The migrations that no squashed one replaces, each after its parents and with their ids.
    fn in_order(&self) -> Option<Vec<(&Migration, Vec<&str>)>> {
        let stand_ins: FxHashMap<&str, &str> = (self.migrations.iter())
            .flat_map(|it| it.replaces.iter().map(|old| (old.as_str(), it.id.as_str())))
            .collect();
        let kept: Vec<&Migration> =
            self.migrations.iter().filter(|it| !stand_ins.contains_key(it.id.as_str())).collect();
        let index: FxHashMap<&str, usize> = kept.iter().map(|it| it.id.as_str()).zip(0..).collect();
        // A squashed migration may have been squashed again.
        let find = |id: &String| {
            let names = std::iter::successors(Some(id.as_str()), |id| stand_ins.get(id).copied());
            names.take(stand_ins.len() + 1).find_map(|id| index.get(id).copied())
        };
        let follows = |it: &&Migration| it.follows.as_ref()?.iter().map(find).collect();
        let follows: Vec<Vec<usize>> = kept.iter().map(follows).collect::<Option<_>>()?;
        let order = parents_first(&follows).filter(|_| index.len() == kept.len())?;
        let parents = |at: usize| follows[at].iter().map(|it| kept[*it].id.as_str()).collect();
        Some(order.into_iter().map(|at| (kept[at], parents(at))).collect())
    }
}

/// Absent if there is a circle.
fn parents_first(parents: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut children = vec![Vec::new(); parents.len()];
    for (child, parents) in parents.iter().enumerate() {
        parents.iter().for_each(|parent| children[*parent].push(child));
    }
    let mut waiting: Vec<usize> = parents.iter().map(Vec::len).collect();
    let mut ready: Vec<usize> = (0..parents.len()).filter(|it| waiting[*it] == 0).collect();
    let mut order = Vec::new();
    while let Some(next) = ready.pop() {
        order.push(next);
        for &child in &children[next] {
            waiting[child] -= 1;
            ready.extend((waiting[child] == 0).then_some(child));
        }
    }
    (order.len() == parents.len()).then_some(order)
}

impl Migrated {
    pub fn by<'m>(migrations: impl IntoIterator<Item = &'m Migration>) -> Self {
        let mut migrated = Self::default();
        migrations.into_iter().for_each(|it| migrated.run(it));
        migrated
    }

    pub fn run(&mut self, migration: &Migration) {
        migration.steps.iter().for_each(|step| self.apply(step));
    }

    fn apply(&mut self, step: &Step) {
        match step {
            Step::Create(table) => _ = self.parts(table),
            Step::Drop(table) => drop(self.0.remove(table)),
            Step::Rename(old, new) => {
                let parts = self.0.remove(old).unwrap_or_default();
                self.parts(new).extend(parts);
            }
            Step::Put(table, part) => _ = self.parts(table).insert(part.name.clone(), part.clone()),
            Step::Set(table, part, aspect, value) => {
                let parts = self.0.get_mut(table).into_iter().flat_map(|it| it.values_mut());
                let named = parts.filter(|it| it.name == *part || part == EVERY_PART);
                named.for_each(|it| it.set(aspect, value.as_deref()));
            }
            Step::Remove(table, part) => drop(self.0.get_mut(table).map(|it| it.remove(part))),
            Step::RenamePart(table, old, new) => {
                let parts = self.parts(table);
                let part = parts.remove(old).unwrap_or_else(|| TablePart::possible(old));
                parts.insert(new.clone(), TablePart { name: new.clone(), ..part });
            }
            Step::Sql | Step::StateOnly | Step::Unknown => {}
        }
    }

    fn parts(&mut self, table: &str) -> &mut BTreeMap<String, TablePart> {
        self.0.entry(table.to_owned()).or_default()
    }
}
