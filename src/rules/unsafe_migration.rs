//! A new migration that the code at the base cannot run on, or that an old migration fails without.

use super::Draft;
use super::missing_migration::may_alter_a_schema;
use super::support::schemas::Schemas;
use crate::evidence::Evidence;
use crate::frameworks::schema::{Migrated, Migration, Schema, Step, Table, TablePart, UNSET};
use crate::packet::{Cause, Location};
use crate::python::{Expr, Setting, Use};
use crate::semantic::origin::symbol_named;
use crate::semantic::{Graph, Sym};
use crate::text::decode;
use crate::words::some_of;

/// Queries that do not read every column.
const PARTIAL_QUERIES: [&str; 8] =
    ["values", "values_list", "only", "defer", "load_only", "update", "count", "exists"];

pub fn find(schemas: &Schemas<'_, '_>) -> Vec<Draft> {
    let all = may_alter_a_schema(schemas.evidence).then(|| schemas.now());
    let edited = all.into_iter().flatten().filter(|it| schemas.is_edited(it));
    let in_schema = |now| in_schema(schemas.evidence, schemas.deployed(now)?, now);
    edited.filter_map(in_schema).flatten().collect()
}

fn in_schema(evidence: &Evidence<'_>, old: &Schema, now: &Schema) -> Option<Vec<Draft>> {
    let (before, ordered) = (old.migrated()?, now.ordered()?);
    let is_new = |it: &&Migration| old.migration(&it.id).is_none() && it.replaces.is_empty();
    let (new, earlier): (Vec<&Migration>, Vec<_>) = ordered.into_iter().partition(is_new);
    let mut state = before.clone();
    // By migration: what the old code would meet once it has run.
    let mut met: Vec<Vec<String>> = Vec::new();
    for migration in &new {
        state.run(migration);
        met.push(hazards(evidence.base(), old, &before, &state));
    }
    let (mut drafts, mut left) = (Vec::new(), met.last()?.clone());
    for (migration, met) in new.iter().zip(&met) {
        let own = Vec::from_iter(left.extract_if(.., |it| met.contains(it)));
        if !own.is_empty() && !may_be_careful(evidence, migration) {
            let says =
                format!("the code at the base fails once it has run: it {}", some_of(own, 2));
            drafts.push(draft(evidence.graph, migration, migration.line, &says));
        }
    }
    let live = |at| live_model(evidence.graph, now, &earlier[at..], &before, &state);
    drafts.extend((0..earlier.len()).filter_map(live));
    Some(drafts)
}

/// How `after` no longer fits the models at the base, as words that follow "it".
fn hazards(base: &Graph<'_>, old: &Schema, before: &Migrated, after: &Migrated) -> Vec<String> {
    let mut found = Vec::new();
    for table in old.tables.iter().filter(|it| before.0.contains_key(&it.name)) {
        let (model, stored) = (base.name(table.model), table_name(before, &table.name));
        let Some(name) = after.0.keys().find(|it| table_name(after, it) == stored) else {
            found.push(format!("drops or renames the table of `{model}`"));
            continue;
        };
        let [had, has] = [&before.0[&table.name], &after.0[name]]
            .map(|parts| Vec::from_iter(parts.values().filter(|it| it.is_column)));
        // A column that the old models no longer have is safe to drop, or to require if they fill it.
        let used = |name: &str| table.parts.iter().map(|it| &it.0).find(|it| it.name == name);
        for &was in &had {
            let (Some(used), name) = (used(&was.name), &was.name) else { continue };
            match has.iter().find(|it| is_same_column(was, it)) {
                None => found.push(format!("drops or renames `{model}.{name}`")),
                Some(now)
                    if [was, used].iter().all(|it| it.allows_null() == Some(true))
                        && now.allows_null() == Some(false) =>
                {
                    found.push(format!("forbids null in `{model}.{name}`"))
                }
                Some(_) => {}
            }
        }
        // A renamed column has been told of.
        let is_renamed = |now: &TablePart| {
            let mut gone = had.iter().filter(|was| !has.iter().any(|it| is_same_column(was, it)));
            gone.any(|was| was.aspects == now.aspects)
        };
        let added = has.iter().filter(|now| !had.iter().any(|it| is_same_column(it, now)));
        for now in added.filter(|it| it.is_required() && !is_renamed(it)) {
            if used(&now.name).is_none() {
                found.push(format!(
                    "adds `{model}.{}`, required and with no database default, which breaks inserts",
                    now.name
                ));
            }
        }
    }
    found
}

fn table_name<'m>(migrated: &'m Migrated, table: &'m str) -> &'m str {
    let mut given =
        migrated.0[table].values().filter_map(|it| it.aspects.get("db_table")?.as_deref());
    given.find(|it| *it != UNSET).unwrap_or(table)
}

/// A field of another package may name its column in any way, and is taken to keep it.
fn is_same_column(was: &TablePart, now: &TablePart) -> bool {
    let is_unknown = [was, now].iter().any(|it| it.aspect("db_column").is_none());
    column_name(was) == column_name(now) || is_unknown && was.name == now.name
}

fn column_name(column: &TablePart) -> String {
    let is_key = matches!(column.aspect("type"), Some("ForeignKey" | "OneToOneField"));
    match column.aspect("db_column").filter(|it| *it != UNSET) {
        Some(given) => given.to_owned(),
        None if is_key => format!("{}_id", column.name),
        None => column.name.clone(),
    }
}

/// Whether it may keep the old code working in a way that is not replayed.
fn may_be_careful(Evidence { snapshot, graph, .. }: &Evidence<'_>, migration: &Migration) -> bool {
    let [_, bytes] = snapshot.versions(graph.path(migration.file));
    let text = decode(bytes.unwrap_or_default()).to_lowercase();
    migration.steps.iter().any(|it| matches!(it, Step::StateOnly | Step::Unknown))
        || ["set default", "create trigger", "create view"].iter().any(|it| text.contains(it))
}

/// The first of `from` is an old migration. It may query today's model, whose new column a fresh
/// database does not have yet at that point.
///
///     from shop.models import Order
///     def fill(apps, editor): Order.objects.create()
fn live_model(
    graph: &Graph<'_>,
    now: &Schema,
    from: &[&Migration],
    before: &Migrated,
    after: &Migrated,
) -> Option<Draft> {
    let (migration, later) = from.split_first()?;
    let (file, facts) = (migration.file, graph.facts(migration.file));
    let queried = |site: &Use| -> Option<Sym> {
        let callee = facts.uncalled(site.expr).0;
        let mut chain = std::iter::successors(Some(callee), |it| match facts.expr(*it) {
            Expr::Attribute(object, _) => Some(object),
            _ => None,
        });
        let manager = chain.find_map(|it| match facts.expr(it) {
            Expr::Attribute(model, name) if facts.name(name) == "objects" => Some(model),
            _ => None,
        });
        symbol_named(graph, file, manager.unwrap_or(callee))
    };
    let new_column = |table: &Table| {
        let had = before.0.get(&table.name)?;
        // If an earlier column did no harm, neither does this one.
        let adds = |it: &Step| matches!(it, Step::Put(on, it) if *on == table.name && it.is_column);
        (!later.iter().flat_map(|it| &it.steps).any(adds)).then_some(())?;
        let mut columns =
            after.0.get(&table.name)?.values().filter(|it| it.allows_null().is_some());
        columns.find(|it| !had.contains_key(&it.name)).map(|it| it.name.clone())
    };
    let is_partial =
        |site: &Use| facts.calls_to(&PARTIAL_QUERIES).any(|it| it.0.owner == site.owner);
    let mut uses = facts.uses.iter().filter(|it| it.setting.contains(Setting::DEFERRED));
    uses.find_map(|site| {
        let model = queried(site).filter(|it| it.file != file && !is_partial(site))?;
        let column = new_column(now.tables.iter().find(|it| it.model == model)?)?;
        let model = graph.name(model);
        let says = format!(
            "a fresh database fails here: it uses today's `{model}`, whose `{column}` a later \
             migration adds"
        );
        Some(draft(graph, migration, site.line, &says))
    })
}

fn draft(graph: &Graph<'_>, migration: &Migration, line: u32, message: &str) -> Draft {
    let path = graph.path(migration.file);
    let says = format!("`{}` is unsafe", path.file_name());
    let cause = Cause { says, subject: path.to_string(), at: Location::new(path, line) };
    Draft::at_cause(cause, String::new(), message.to_owned())
}
