//! The order of migrations, and what they add up to.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Migration, Schema, SchemaStep, TablePart};

/// The tables after the last migration, each with its parts.
#[derive(Default)]
pub struct Migrated(pub BTreeMap<String, BTreeMap<String, TablePart>>);

/// Migrations that no squashed one stands for, each after its parents.
struct Lineage<'s> {
    ordered: Vec<&'s Migration>,
    /// By position in `ordered`.
    parents: Vec<Vec<usize>>,
}

impl Schema {
    /// Absent if the order of the migrations cannot be told.
    pub fn migrated(&self) -> Option<Migrated> {
        let mut migrated = Migrated::default();
        let steps = self.lineage()?.ordered.into_iter().flat_map(|it| &it.steps);
        steps.for_each(|step| migrated.apply(step));
        Some(migrated)
    }

    /// The migrations that nothing follows, grouped by the branch that they end.
    pub fn newest(&self) -> Option<Vec<Vec<&Migration>>> {
        let Lineage { ordered, parents } = self.lineage()?;
        let followed: FxHashSet<usize> = parents.iter().flatten().copied().collect();
        let mut branches: Vec<Option<usize>> = Vec::new();
        let mut newest: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (at, migration) in ordered.into_iter().enumerate() {
            let inherited = parents[at].iter().filter_map(|parent| branches[*parent]).max();
            branches.push(if migration.starts_branch { Some(at) } else { inherited });
            if !followed.contains(&at) {
                newest.entry(branches[at]).or_default().push(migration);
            }
        }
        Some(newest.into_values().collect())
    }

    fn lineage(&self) -> Option<Lineage<'_>> {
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
        let position: FxHashMap<usize, usize> = order.iter().copied().zip(0..).collect();
        let parents_of = |it: &usize| follows[*it].iter().map(|parent| position[parent]).collect();
        Some(Lineage {
            ordered: order.iter().map(|it| kept[*it]).collect(),
            parents: order.iter().map(parents_of).collect(),
        })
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
    fn apply(&mut self, step: &SchemaStep) {
        match step {
            SchemaStep::Create(table) => _ = self.parts(table),
            SchemaStep::Drop(table) => drop(self.0.remove(table)),
            SchemaStep::Rename(old, new) => {
                let parts = self.0.remove(old).unwrap_or_default();
                self.parts(new).extend(parts);
            }
            SchemaStep::Put(table, part) => {
                drop(self.parts(table).insert(part.name.clone(), part.clone()))
            }
            SchemaStep::Set(table, part, aspect, value) => {
                let Some(part) = self.0.get_mut(table).and_then(|it| it.get_mut(part)) else {
                    return;
                };
                match value {
                    Some(value) => part.aspects.insert(aspect, value.clone()),
                    None => part.aspects.remove(aspect),
                };
            }
            SchemaStep::Remove(table, part) => {
                drop(self.0.get_mut(table).map(|it| it.remove(part)))
            }
            SchemaStep::RenamePart(table, old, new) => {
                let parts = self.parts(table);
                let part = parts.remove(old).unwrap_or_else(|| TablePart::possible(old));
                parts.insert(new.clone(), TablePart { name: new.clone(), ..part });
            }
            SchemaStep::Sql | SchemaStep::Unknown => {}
        }
    }

    fn parts(&mut self, table: &str) -> &mut BTreeMap<String, TablePart> {
        self.0.entry(table.to_owned()).or_default()
    }
}
