//! A model's stored shape differs from what the migrations make, and did not before the change.

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use super::support::causes::{at_base, dotted};
use super::support::schemas::Schemas;
use crate::evidence::Evidence;
use crate::frameworks::schema::{Migrated, Migration, Schema, Step, Table, UNSET};
use crate::packet::{Cause, Gap, GapKind, SymbolChange};
use crate::python::SymbolKind;
use crate::semantic::{Graph, Sym};
use crate::text::{is_among, words_in};

/// One way in which a model and the migrations disagree.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Drift<'s> {
    table: &'s str,
    /// Absent if it is about the whole table.
    part: Option<&'s str>,
    kind: DriftKind<'s>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum DriftKind<'s> {
    NotMade,
    NotRemoved,
    Differs { aspect: &'s str, model: &'s str, migrated: &'s str },
}

pub fn find(schemas: &Schemas<'_, '_>) -> Vec<Draft> {
    if !may_alter_a_schema(schemas.evidence) {
        return Vec::new();
    }
    let in_schema = |now: &Schema| {
        let ordered = now.ordered()?;
        // An edit to a migration reaches no database that has run it.
        let deployed = schemas.is_edited(now).then(|| schemas.deployed(now)).flatten();
        let as_run = |it| as_deployed(deployed, it);
        let migrated = &Migrated::by(ordered.into_iter().map(as_run));
        (!drifts(now, migrated).is_empty()).then_some(())?;
        let (evidence, old) = (schemas.evidence, schemas.at_base(now));
        SchemaComparison { evidence, schemas, now, migrated, old, deployed }.drafts()
    };
    schemas.now().iter().filter_map(in_schema).flatten().collect()
}

fn as_deployed<'s>(deployed: Option<&'s Schema>, migration: &'s Migration) -> &'s Migration {
    deployed.and_then(|it| it.migration(&migration.id)).unwrap_or(migration)
}

/// One for each chain whose models may have changed, and which cannot be replayed.
pub fn gaps(schemas: &Schemas<'_, '_>) -> Vec<Gap> {
    let Evidence { graph, changed, .. } = schemas.evidence;
    let gap = |schema: &Schema| {
        // Alembic's tables are known only by what its revisions make.
        let has_models = |file| match schema.tables.is_empty() {
            true => graph.facts(file).may_mention_any(&["sqlalchemy", "sqlmodel", "Column"]),
            false => schema.tables.iter().any(|it| it.model.file == file),
        };
        let is_concerned = changed.substantial.iter().copied().any(has_models);
        (is_concerned && schema.ordered().is_none()).then_some(())?;
        let unread = schema.migrations.iter().find(|it| it.follows.is_none());
        let Migration { file, line, .. } = unread.or(schema.migrations.last())?;
        let reason =
            "has migrations whose order cannot be read, so `missing-migration` did not run";
        Some(Gap::standing(GapKind::RuleNotRun, graph.path(*file), reason).at(*line))
    };
    let all = may_alter_a_schema(schemas.evidence).then(|| schemas.now());
    all.into_iter().flatten().filter_map(gap).collect()
}

/// Whether more changed than the bodies of functions, in code that is no test.
pub fn may_alter_a_schema(Evidence { graph, changed, sources, .. }: &Evidence<'_>) -> bool {
    changed.symbols.iter().filter(|diff| !graph.file(diff.file).is_test_code).any(|diff| {
        let new = graph.facts(diff.file);
        let (facts, id) = diff.latest(sources.old_facts(diff.file).unwrap_or(new), new);
        match facts.symbol(id).kind {
            SymbolKind::Class | SymbolKind::Variable | SymbolKind::Statement => true,
            // A decorated method may return a column.
            SymbolKind::Function => {
                facts.class_of(id).is_some() && facts.decorators(id).next().is_some()
            }
            SymbolKind::Module | SymbolKind::Main | SymbolKind::Import => false,
        }
    })
}

/// Each with the model or the attribute that it is about, if that is still there.
fn drifts<'s>(schema: &'s Schema, migrated: &'s Migrated) -> BTreeMap<Drift<'s>, Option<Sym>> {
    let mut found = BTreeMap::new();
    let modelled: BTreeMap<&str, &Table> = schema.tables.iter().map(|it| (&*it.name, it)).collect();
    for table in migrated.0.keys().filter(|it| !modelled.contains_key(it.as_str())) {
        found.insert(Drift { table, part: None, kind: DriftKind::NotRemoved }, None);
    }
    for (table, model) in modelled {
        let mut add = |part, kind, sym| found.insert(Drift { table, part, kind }, Some(sym));
        let made = migrated.0.get(table);
        if made.is_none() {
            add(None, DriftKind::NotMade, model.model);
        }
        for (part, sym) in &model.parts {
            let Some(made) = made.and_then(|it| it.get(&part.name)) else {
                part.is_sure.then(|| add(Some(&part.name), DriftKind::NotMade, *sym));
                continue;
            };
            for aspect in BTreeSet::from_iter(part.aspects.keys().chain(made.aspects.keys())) {
                if let Some((model, migrated)) = part.aspect(aspect).zip(made.aspect(aspect))
                    && !is_same(aspect, model, migrated)
                {
                    add(Some(&part.name), DriftKind::Differs { aspect, model, migrated }, *sym);
                }
            }
        }
        for made in made.iter().flat_map(|it| it.values()).filter(|it| it.is_sure) {
            if model.parts.iter().all(|(part, _)| part.name != made.name) {
                add(Some(&made.name), DriftKind::NotRemoved, model.model);
            }
        }
    }
    found
}

/// `1_000`, `1000` and `0x3e8` are one value, and so are `1` and `True`.
fn is_same(aspect: &str, a: &str, b: &str) -> bool {
    let number = |text: &str| {
        let text = text.replace('_', "").to_lowercase();
        match text.split_at_checked(2) {
            Some(("0x", digits)) => u64::from_str_radix(digits, 16).ok(),
            Some(("0o", digits)) => u64::from_str_radix(digits, 8).ok(),
            Some(("0b", digits)) => u64::from_str_radix(digits, 2).ok(),
            _ => text.parse().ok().or(text.parse::<bool>().ok().map(u64::from)),
        }
    };
    let is_off = |it| it == UNSET || it == "False" && !aspect.ends_with("default");
    a == b
        || aspect == "type" && a.eq_ignore_ascii_case(b)
        || is_off(a) && is_off(b)
        || number(a).is_some() && number(a) == number(b)
}

struct SchemaComparison<'c, 'a> {
    evidence: &'c Evidence<'a>,
    schemas: &'c Schemas<'c, 'a>,
    now: &'c Schema,
    migrated: &'c Migrated,
    /// Absent if the change starts the migrations.
    old: Option<&'c Schema>,
    /// The base's migrations, if the change edits or adds any and keeps them all.
    deployed: Option<&'c Schema>,
}

impl SchemaComparison<'_, '_> {
    fn drafts(&self) -> Option<Vec<Draft>> {
        let old_migrated = self.old.map_or(Some(Migrated::default()), Schema::migrated)?;
        let known = self.old.map(|old| drifts(old, &old_migrated)).unwrap_or_default();
        let mut new = drifts(self.now, self.migrated);
        new.retain(|drift, _| !known.contains_key(drift) && !self.follows_a_table(drift));
        // One finding for a table that is wrong as a whole, and else one for each part.
        let mut last: Option<&Drift<'_>> = None;
        let mut drafts = Vec::new();
        for (drift, sym) in &new {
            let part = last.filter(|it| it.table == drift.table).map(|it| it.part);
            if part.is_some_and(|it| it.is_none() || it == drift.part) {
                continue;
            }
            last = Some(drift);
            if !self.now.migrations.iter().any(|it| self.may_cover(it, drift)) {
                let earlier = known.keys().find(|it| it.place() == drift.place());
                drafts.extend(self.draft(drift, earlier, *sym));
            }
        }
        Some(drafts)
    }

    /// Whether a key only follows the table that it refers to, which a migration renames.
    fn follows_a_table(&self, drift: &Drift<'_>) -> bool {
        let DriftKind::Differs { aspect: "to" | "references", migrated, .. } = drift.kind else {
            return false;
        };
        let migrations = self.schemas.now().iter().flat_map(|it| &it.migrations);
        let mut steps = migrations.flat_map(|it| &it.steps);
        steps.any(|it| matches!(it, Step::Rename(old, _) if old == migrated))
    }

    /// A new migration that works on it is trusted, and so is one that cannot be read and names it.
    fn may_cover(&self, migration: &Migration, drift: &Drift<'_>) -> bool {
        let Evidence { snapshot, graph, changed, .. } = self.evidence;
        let is_new = changed.files.binary_search(&migration.file).is_ok()
            && self.deployed.is_none_or(|it| it.migration(&migration.id).is_none());
        let (table, part, aspect) = drift.place();
        // An enum is altered under its own name, in one of many ways.
        let works_on_it = |it: &Step| it.touches(table, part, aspect);
        if is_new && (aspect == Some("values") || migration.steps.iter().any(works_on_it)) {
            return true;
        }
        let has = |is_it: fn(&Step) -> bool| migration.steps.iter().any(is_it);
        let (has_sql, has_unknown) =
            (has(|it| matches!(it, Step::Sql)), has(|it| matches!(it, Step::Unknown)));
        let may_matter = (has_sql || has_unknown) && (is_new || drift.kind == DriftKind::NotMade);
        let Some(input) = snapshot.inputs.get(graph.path(migration.file)).filter(|_| may_matter)
        else {
            return false;
        };
        let text = String::from_utf8_lossy(&input.bytes).to_lowercase();
        let words: Vec<&str> = words_in(&text).filter(|it| !it.is_empty()).collect();
        let defines = |pair: &[&str]| {
            matches!(pair[0], "alter" | "create" | "drop" | "rename")
                && is_among("table index unique view materialized", pair[1])
        };
        // A relation's column has `_id` added.
        let names = |part: String| {
            words.iter().any(|it| *it == part || it.strip_suffix("_id") == Some(&part))
        };
        (has_unknown || words.windows(2).any(defines))
            && text.contains(&drift.table.to_lowercase())
            && drift.part.map(str::to_lowercase).is_none_or(names)
    }

    /// `earlier` is how the same thing differed at the base.
    fn draft(
        &self,
        drift: &Drift<'_>,
        earlier: Option<&Drift<'_>>,
        sym: Option<Sym>,
    ) -> Option<Draft> {
        let graph = &self.evidence.graph;
        let (table, old) = (table_in(self.now, drift), self.old.and_then(|it| table_in(it, drift)));
        let name = |graph: &Graph<'_>, table: &Table| {
            let model = match graph.symbol(table.model).kind {
                SymbolKind::Class => graph.name(table.model),
                _ => &table.name,
            };
            drift.part.map_or(model.to_owned(), |part| format!("{model}.{part}"))
        };
        let (what, needed) = match drift.kind {
            DriftKind::NotMade => ("has no migration".to_owned(), "adds it"),
            DriftKind::NotRemoved => ("was removed with no migration".to_owned(), "removes it"),
            DriftKind::Differs { aspect, model, migrated } => match earlier.map(|it| &it.kind) {
                // The migrations spell it in another way, or set it with SQL.
                Some(DriftKind::Differs { model: was, .. }) => {
                    (*was != model).then_some(())?;
                    (format!("had `{aspect}={was}`, and now has `{aspect}={model}`"), "alters it")
                }
                _ => (
                    format!("has `{aspect}={model}`, and its migrations `{aspect}={migrated}`"),
                    "alters it",
                ),
            },
        };
        let (name, subject, at) = match (table.zip(sym), old) {
            (Some((table, sym)), _)
                if drift.kind != DriftKind::NotRemoved || is_lost(drift, table, old?) =>
            {
                (name(graph, table), dotted(graph, table.model), graph.location(sym))
            }
            (None, Some(old)) if self.is_removed(old.model) => {
                let base = self.evidence.base();
                let at = at_base(base, old.model.file, base.symbol(old.model).line);
                (name(base, old), dotted(base, old.model), at)
            }
            _ => return None,
        };
        let subject = drift.part.map_or(subject.clone(), |part| format!("{subject}.{part}"));
        let cause = Cause { says: format!("`{name}` {what}"), subject, at };
        let (Schema { folder, make, .. }, (table, part, aspect)) = (self.now, drift.place());
        let is_edited_for_it = |it: &&Migration| {
            self.evidence.changed.substantial.binary_search(&it.file).is_ok()
                && it.steps.iter().any(|step| step.touches(table, part, aspect))
        };
        let message = match self.now.migrations.iter().find(is_edited_for_it) {
            Some(it) => format!(
                "the edit to {} reaches no database that has run it; run `{make}`",
                graph.path(it.file).file_name()
            ),
            None => format!("nothing in {folder} {needed}; run `{make}`"),
        };
        Some(Draft::at_cause(cause, name, message))
    }

    /// Whether the symbol of the base is gone, as opposed to moved or no longer managed.
    fn is_removed(&self, model: Sym) -> bool {
        let diffs = self.evidence.changed.in_file(model.file);
        diffs.iter().any(|it| it.before == Some(model.id) && it.change == SymbolChange::Removed)
    }
}

impl<'s> Drift<'s> {
    /// The table, the part and the aspect.
    fn place(&self) -> (&'s str, Option<&'s str>, Option<&'s str>) {
        let aspect = match self.kind {
            DriftKind::Differs { aspect, .. } => Some(aspect),
            DriftKind::NotMade | DriftKind::NotRemoved => None,
        };
        (self.table, self.part, aspect)
    }
}

fn table_in<'s>(schema: &'s Schema, drift: &Drift<'_>) -> Option<&'s Table> {
    schema.tables.iter().find(|it| it.name == drift.table)
}

/// The model had the part, and has gained nothing that could supply it.
fn is_lost(drift: &Drift<'_>, now: &Table, old: &Table) -> bool {
    old.parts.iter().any(|(part, _)| part.is_sure && Some(part.name.as_str()) == drift.part)
        && now.unread.iter().all(|it| old.unread.contains(it))
}
