//! Alembic's revisions, and the tables that they serve.

use std::collections::BTreeMap;

use crate::frameworks::ExprRef;
use crate::frameworks::schema::{EVERY_PART, Migration, Schema, Step, Table, TablePart};
use crate::frameworks::sqlalchemy::column::{
    KEY_ASPECTS, check, given_name, index, key_aspects, named_check, named_index, server_default,
    unmapped_column,
};
use crate::frameworks::sqlalchemy::shape;
use crate::frameworks::sqlalchemy::types::{TYPE_ASPECTS, type_aspects};
use crate::python::{SymbolId, SymbolKind};
use crate::semantic::{FileId, Graph, Sym, Target};

/// The revisions, by the folder that has their `env.py`.
pub fn environments<'a>(graph: &Graph<'a>) -> BTreeMap<&'a str, Vec<FileId>> {
    let mut found: BTreeMap<&str, Vec<FileId>> = BTreeMap::new();
    let defines = |file: FileId, name| graph.own_member(file.module(), name).is_some();
    for file in
        graph.file_ids().filter(|it| defines(*it, "down_revision") && defines(*it, "revision"))
    {
        let path = graph.path(file);
        let has_env = |folder: &&str| graph.file_at(&format!("{folder}/env.py")).is_some();
        let folder = path.ancestors().find(has_env).unwrap_or(crate::path::folder_of(path));
        found.entry(folder).or_default().push(file);
    }
    found
}

pub fn schemas(graph: &Graph<'_>) -> Vec<Schema> {
    let environments =
        environments(graph).into_iter().filter(|(_, it)| !graph.file(it[0]).is_test_code);
    let schema = |(folder, files): (&str, Vec<FileId>)| Schema {
        folder: folder.to_owned(),
        migrations: files.into_iter().map(|file| revision(graph, file)).collect(),
        tables: Vec::new(),
        make: "alembic revision --autogenerate".to_owned(),
        merge: "alembic merge heads",
    };
    let mut schemas: Vec<Schema> = environments.map(schema).collect();
    if schemas.is_empty() {
        return schemas;
    }
    // `env.py` may get at its metadata in any way. The tables that it has made tell which it is.
    let made: Vec<_> = schemas.iter().map(|it| it.migrated().unwrap_or_default().0).collect();
    let declared = shape::index_names(graph);
    for mut tables in shape::tables(graph).into_values() {
        let serves = |at: &usize| tables.iter().any(|it| made[*at].contains_key(&it.name));
        if let [only] = (0..made.len()).filter(serves).collect::<Vec<_>>()[..] {
            for table in &mut tables {
                let parts = made[only].get(&table.name).into_iter().flat_map(|it| it.values());
                match_indexes(table, &Vec::from_iter(parts), &declared);
            }
            schemas[only].tables.extend(tables);
        }
    }
    schemas
}

/// One side may name an index that the other makes by `index=True`, by `unique=True`, or outside
/// the class. Naming conventions put the column in the name: `ix_plots_holder`.
fn match_indexes(table: &mut Table, made: &[&TablePart], declared: &[&str]) {
    let makes = |column: &TablePart, index: &TablePart| {
        let is_on = |flag: &&str| column.aspect(flag) == Some("True");
        !index.is_column
            && index.name.contains(&column.name)
            && ["index", "unique"].iter().any(is_on)
    };
    for (part, _) in &mut table.parts {
        part.is_sure &= !made.iter().any(|column| makes(column, part));
        if part.is_column && declared.iter().any(|it| it.contains(&part.name)) {
            part.set("index", part.aspect("index").filter(|it| *it == "True").and(Some("True")));
        }
    }
    for index in made {
        if declared.contains(&index.name.as_str())
            || table.parts.iter().any(|(column, _)| makes(column, index))
        {
            table.parts.push((TablePart::possible(&index.name), table.model));
        }
    }
}

fn revision(graph: &Graph<'_>, file: FileId) -> Migration {
    let (facts, own) = (graph.facts(file), |name| graph.own_member(file.module(), name));
    let given =
        |name| Some(ExprRef::value_of(graph, own(name)?)).filter(|it| it.literal() != Some("None"));
    let id = given("revision").and_then(ExprRef::text);
    let follows = given("down_revision").map_or(Some(Vec::new()), ExprRef::texts);
    let follows = follows.filter(|_| id.is_some() && facts.problem.is_none());
    let (mut seen, mut steps) = (Vec::new(), Vec::new());
    let functions = facts.symbol_ids().map(|it| file.sym(it));
    for upgrade in functions.filter(|it| graph.name(*it).starts_with("upgrade")) {
        add_steps(graph, upgrade, &mut seen, &mut steps);
    }
    Migration {
        file,
        id: id.unwrap_or_default().to_owned(),
        line: own("down_revision").map_or(1, |it| graph.symbol(it).line),
        follows: follows.map(|ids| ids.into_iter().map(str::to_owned).collect()),
        is_order_guessed: false,
        replaces: Vec::new(),
        starts_branch: given("branch_labels").is_some_and(|it| !it.elements().is_empty()),
        steps,
    }
}

/// What `function` does, with the functions of its file that it calls.
fn add_steps(graph: &Graph<'_>, function: Sym, seen: &mut Vec<SymbolId>, steps: &mut Vec<Step>) {
    let (file, facts) = (function.file, graph.facts(function.file));
    if seen.contains(&function.id) {
        return;
    }
    seen.push(function.id);
    for (site, callee, _) in facts.calls().filter(|(site, ..)| site.owner == function.id) {
        let call = ExprRef::new(graph, file, site.expr);
        let (name, batch) = (call.name(), batch_of(call));
        let alters = |it: &&str| name.ends_with(it) && !name.starts_with("has_");
        // `sa.Enum(...).create(bind)` makes no table.
        let receiver = call.object().map(|it| it.at(facts.through_constant(it.id)).name());
        match graph.resolve(file, callee) {
            _ if batch.is_some() || call.origin().starts_with("alembic.op.") => {
                steps.extend(operation(call, batch).unwrap_or(vec![Step::Unknown]));
            }
            Target::Symbol(helper) if graph.symbol(helper).kind == SymbolKind::Function => {
                let words = ["alembic", "execute", "_column", "_table"];
                if helper.file == file {
                    add_steps(graph, helper, seen, steps);
                } else if graph.facts(helper.file).may_mention_any(&words) {
                    steps.push(Step::Unknown);
                }
            }
            _ if matches!(name, "execute" | "exec_driver_sql") => steps.push(Step::Sql),
            _ if matches!(receiver, Some("Enum" | "ENUM")) => {}
            _ if matches!(name, "create_all" | "drop_all" | "create" | "drop")
                || ["_column", "_table", "_index", "_constraint"].iter().any(alters) =>
            {
                steps.push(Step::Unknown)
            }
            _ => {}
        }
    }
}

/// The call of `op.batch_alter_table`, for a method of what it gives.
fn batch_of<'g, 'a>(call: ExprRef<'g, 'a>) -> Option<ExprRef<'g, 'a>> {
    // The variable is mostly reused, and its latest value comes last.
    let values = call.facts().alternatives(call.object()?.id);
    values.into_iter().map(|it| call.at(it)).rfind(|it| it.name() == "batch_alter_table")
}

/// Absent if it cannot be read.
fn operation<'g, 'a>(call: ExprRef<'g, 'a>, batch: Option<ExprRef<'g, 'a>>) -> Option<Vec<Step>> {
    let name = |position, keyword| Some(given_name(call.argument(position, keyword)?)?.to_owned());
    // In a batch, operations lack the argument that names the table.
    let table = |position| match batch {
        Some(batch) => Some(batch.argument(0, "table_name")?.text()?.to_owned()),
        None => name(position, "table_name"),
    };
    let after_table =
        |at: usize, keyword| call.argument(at - usize::from(batch.is_some()), keyword);
    let column = || after_table(1, "column_name")?.text();
    let columns = || after_table(2, "columns").and_then(ExprRef::texts);
    let own_name = || name(0, "index_name").or_else(|| name(0, "constraint_name"));
    Some(match call.name() {
        "create_table" => create_table(call, &table(0)?),
        "drop_table" => vec![Step::Drop(table(0)?)],
        "rename_table" => {
            vec![Step::Rename(name(0, "old_table_name")?, name(1, "new_table_name")?)]
        }
        "add_column" => vec![Step::Put(table(0)?, unmapped_column(after_table(1, "column")?)?)],
        "drop_column" => vec![Step::Remove(table(0)?, column()?.to_owned())],
        "alter_column" => alter_column(call, &table(0)?, column()?)?,
        "create_index" | "create_unique_constraint" => {
            let part = own_name().map(|it| index(&it, columns()));
            indexed(&table(1)?, &columns().unwrap_or_default(), part)
        }
        "create_primary_key" => primary_key(&table(1)?, &columns().unwrap_or_default()),
        "create_check_constraint" => {
            let table = table(1)?;
            let part = check(&table, &own_name()?, after_table(2, "condition"));
            vec![Step::Put(table, part)]
        }
        "create_foreign_key" => {
            let table = table(1).or_else(|| name(1, "source_table"))?;
            let target = after_table(2, "referent_table")?.text().map(|it| format!("{it}."));
            foreign_key(&table, &after_table(3, "local_cols")?.texts()?, target.as_deref(), call)
        }
        "drop_index" => {
            let (table, name) = (table(1)?, own_name()?);
            let column = name.strip_prefix(&format!("ix_{table}_")).unwrap_or(EVERY_PART);
            let steps = set(&table, &[column], "index", None).into_iter();
            steps.chain([Step::Remove(table, name)]).collect()
        }
        // Its name need not tell which column it is on.
        "drop_constraint" => {
            let (table, name) = (table(1)?, own_name());
            let aspects = KEY_ASPECTS.into_iter().chain(["primary_key"]);
            let mut steps =
                Vec::from_iter(aspects.flat_map(|it| set(&table, &[EVERY_PART], it, None)));
            let name = check(&table, &name?, None).name;
            steps.push(Step::Remove(table, name));
            steps
        }
        "execute" => vec![Step::Sql],
        _ => Vec::new(),
    })
}

fn create_table(call: ExprRef<'_, '_>, table: &str) -> Vec<Step> {
    let (mut steps, mut constraints) = (vec![Step::Create(table.to_owned())], Vec::new());
    for item in call.positional().skip(1) {
        let columns: Vec<_> = item.positional().filter_map(ExprRef::text).collect();
        match item.name() {
            "Index" | "UniqueConstraint" => {
                constraints.extend(indexed(table, &columns, named_index(item)))
            }
            "PrimaryKeyConstraint" => constraints.extend(primary_key(table, &columns)),
            "CheckConstraint" => constraints
                .extend(named_check(table, item).map(|it| Step::Put(table.to_owned(), it))),
            "ForeignKeyConstraint" => {
                let list = |at, keyword| item.argument(at, keyword).and_then(ExprRef::texts);
                let target = list(1, "refcolumns").and_then(|it| it.first().copied());
                let columns = list(0, "columns").unwrap_or(vec![EVERY_PART]);
                constraints.extend(foreign_key(table, &columns, target, item));
            }
            other if other.ends_with("Constraint") => {}
            _ => steps.push(
                unmapped_column(item).map_or(Step::Unknown, |it| Step::Put(table.to_owned(), it)),
            ),
        }
    }
    steps.extend(constraints);
    steps
}

fn alter_column(call: ExprRef<'_, '_>, table: &str, name: &str) -> Option<Vec<Step>> {
    let set = |aspect, value| Step::Set(table.to_owned(), name.to_owned(), aspect, value);
    let nullable = call.keyword("nullable").map(|it| set("nullable", it.flag().map(str::to_owned)));
    let mut steps = Vec::from_iter(nullable);
    steps
        .extend(call.keyword("server_default").map(|it| set("server_default", server_default(it))));
    if let Some(mut aspects) = call.keyword("type_").map(type_aspects) {
        steps.extend(TYPE_ASPECTS.map(|aspect| set(aspect, aspects.remove(aspect).flatten())));
    }
    if let Some(new) = call.keyword("new_column_name") {
        steps.push(Step::RenamePart(table.to_owned(), name.to_owned(), new.text()?.to_owned()));
    }
    Some(steps)
}

/// Adds an index, which may stand for `index=True` or `unique=True` on these columns. It surely does
/// if it has the name that SQLAlchemy gives such a one.
fn indexed(table: &str, columns: &[&str], index: Option<TablePart>) -> Vec<Step> {
    let usual = format!("ix_{table}_{}", columns.join(" "));
    let is_on = index.as_ref().filter(|it| it.name == usual).map(|_| "True");
    let mut steps = set(table, columns, "index", is_on);
    steps.extend(set(table, columns, "unique", None));
    steps.extend(index.map(|it| Step::Put(table.to_owned(), it)));
    steps
}

/// A model need not say that a key is not null.
fn primary_key(table: &str, columns: &[&str]) -> Vec<Step> {
    let steps = set(table, columns, "nullable", None).into_iter();
    steps.chain(set(table, columns, "primary_key", Some("True"))).collect()
}

fn foreign_key(
    table: &str,
    columns: &[&str],
    target: Option<&str>,
    call: ExprRef<'_, '_>,
) -> Vec<Step> {
    let aspects = KEY_ASPECTS.into_iter().zip(key_aspects(target, call));
    aspects.flat_map(|(aspect, value)| set(table, columns, aspect, value.as_deref())).collect()
}

/// With no `value`, it keeps the aspect of these columns from being compared.
fn set(table: &str, columns: &[&str], aspect: &'static str, value: Option<&str>) -> Vec<Step> {
    let step = |it: &&str| Step::Set(table.into(), (*it).into(), aspect, value.map(str::to_owned));
    columns.iter().map(step).collect()
}
