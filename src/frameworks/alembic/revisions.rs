//! Alembic's revisions, and the tables that they serve.

use std::collections::BTreeMap;

use crate::frameworks::expressions::{called_name, positional};
use crate::frameworks::origin::{elements, is_from, literal, text, texts};
use crate::frameworks::schema::{Migration, Schema, SchemaStep, TablePart};
use crate::frameworks::sqlalchemy::column::{
    boolean, column, column_arguments, given_name, index_name, spelled, type_aspects,
};
use crate::frameworks::sqlalchemy::shape;
use crate::graph::{FileId, Graph, Target};
use crate::python::{Expr, ExprId, Facts, Item, SymbolId, SymbolKind};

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
    for tables in shape::tables(graph).into_values() {
        let serves = |at: &usize| tables.iter().any(|it| made[*at].contains_key(&it.name));
        if let [only] = (0..made.len()).filter(serves).collect::<Vec<_>>()[..] {
            schemas[only].tables.extend(tables);
        }
    }
    schemas
}

fn revision(graph: &Graph<'_>, file: FileId) -> Migration {
    let symbol = |name| graph.own_member(file.module(), name).map(|it| graph.symbol(it));
    let given = |name| {
        symbol(name).map(|it| it.value).filter(|it| literal(graph, file, *it) != Some("None"))
    };
    let id = given("revision").and_then(|it| text(graph, file, it));
    let follows = given("down_revision").map_or(Some(Vec::new()), |it| texts(graph, file, it));
    let follows = follows.filter(|_| id.is_some() && graph.facts(file).problem.is_none());
    let starts_branch =
        given("branch_labels").is_some_and(|it| !elements(graph, file, it).is_empty());
    Migration {
        file,
        id: id.unwrap_or_default().to_owned(),
        line: symbol("down_revision").map_or(1, |it| it.line),
        follows: follows.map(|ids| ids.into_iter().map(str::to_owned).collect()),
        replaces: Vec::new(),
        starts_branch,
        steps: steps(graph, file),
    }
}

/// What `upgrade` does, with the functions of its file that it calls.
fn steps(graph: &Graph<'_>, file: FileId) -> Vec<SchemaStep> {
    let facts = graph.facts(file);
    let mut steps = Vec::new();
    let mut seen = Vec::new();
    let goes_up = |id: &SymbolId| facts.name(facts.symbol(*id).name).starts_with("upgrade");
    facts
        .symbol_ids()
        .filter(goes_up)
        .for_each(|it| add_steps(graph, file, it, &mut seen, &mut steps));
    steps
}

fn add_steps(
    graph: &Graph<'_>,
    file: FileId,
    function: SymbolId,
    seen: &mut Vec<SymbolId>,
    steps: &mut Vec<SchemaStep>,
) {
    let facts = graph.facts(file);
    if seen.contains(&function) {
        return;
    }
    seen.push(function);
    for (_, callee, arguments) in facts.calls().filter(|(site, ..)| site.owner == function) {
        let name = facts.last_name(callee).unwrap_or_default();
        let batch = batch_table(graph, file, callee);
        let is_operation = batch.is_some() || is_from(graph, file, callee, "alembic.op.");
        match graph.resolve(file, callee) {
            _ if is_operation => {
                let read =
                    AlembicOperation { graph, file, facts, arguments, batch: batch.flatten() }
                        .steps(name);
                steps.extend(
                    read.filter(|_| batch != Some(None))
                        .unwrap_or_else(|| vec![SchemaStep::Unknown]),
                );
            }
            Target::Symbol(helper) if graph.symbol(helper).kind == SymbolKind::Function => {
                if helper.file == file {
                    add_steps(graph, file, helper.id, seen, steps);
                } else if graph
                    .facts(helper.file)
                    .may_mention_any(&["alembic", "execute", "_column", "_table"])
                {
                    steps.push(SchemaStep::Unknown);
                }
            }
            _ => match name {
                "execute" | "exec_driver_sql" => steps.push(SchemaStep::Sql),
                "create_all" | "drop_all" | "create" | "drop" if !is_of_type(facts, callee) => {
                    steps.push(SchemaStep::Unknown)
                }
                _ if ["_column", "_table", "_index", "_constraint"]
                    .iter()
                    .any(|it| name.ends_with(it))
                    && !name.starts_with("has_") =>
                {
                    steps.push(SchemaStep::Unknown)
                }
                _ => {}
            },
        }
    }
}

/// `sa.Enum(...).create(bind)` makes no table.
fn is_of_type(facts: &Facts, method: ExprId) -> bool {
    let Expr::Attribute(object, _) = facts.expr(method) else { return false };
    matches!(called_name(facts, facts.through_constant(object)), Some("Enum" | "ENUM"))
}

/// Present for a method of `op.batch_alter_table(...)`, with the table if that can be read.
fn batch_table<'a>(graph: &Graph<'a>, file: FileId, method: ExprId) -> Option<Option<&'a str>> {
    let facts = graph.facts(file);
    let Expr::Attribute(object, _) = facts.expr(method) else { return None };
    // The variable is mostly reused, and its latest value comes last.
    let mut values = facts.alternatives(object).into_iter().rev().map(|it| facts.uncalled(it));
    let (_, arguments) =
        values.find(|(callee, _)| facts.last_name(*callee) == Some("batch_alter_table"))?;
    Some(facts.argument(arguments, 0, "table_name").and_then(|it| text(graph, file, it)))
}

struct AlembicOperation<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
    facts: &'a Facts,
    arguments: &'a [Item],
    /// In a batch, operations lack the argument that names the table.
    batch: Option<&'a str>,
}

impl AlembicOperation<'_, '_> {
    fn steps(&self, operation: &str) -> Option<Vec<SchemaStep>> {
        let (graph, file, facts) = (self.graph, self.file, self.facts);
        Some(match operation {
            "create_table" => self.create_table()?,
            "drop_table" => vec![SchemaStep::Drop(self.table(0)?)],
            "rename_table" => {
                vec![SchemaStep::Rename(
                    self.name(0, "old_table_name")?,
                    self.name(1, "new_table_name")?,
                )]
            }
            "add_column" => {
                let arguments = column_arguments(facts, self.after_table(1, "column")?)?;
                vec![SchemaStep::Put(
                    self.table(0)?,
                    column(graph, file, arguments, None, Some(true))?,
                )]
            }
            "drop_column" => vec![SchemaStep::Remove(self.table(0)?, self.column_name()?)],
            "alter_column" => self.alter_column()?,
            "create_index" | "create_unique_constraint" => {
                let (table, name) = (self.table(1)?, self.index_name());
                let columns = self.after_table(2, "columns").and_then(|it| texts(graph, file, it));
                let mut steps = indexed(&table, &columns.unwrap_or_default());
                steps.extend(name.map(|it| SchemaStep::Put(table, TablePart::bare(it))));
                steps
            }
            "drop_index" | "drop_constraint" => {
                vec![SchemaStep::Remove(self.table(1)?, self.index_name()?)]
            }
            "execute" => vec![SchemaStep::Sql],
            _ => Vec::new(),
        })
    }

    fn create_table(&self) -> Option<Vec<SchemaStep>> {
        let (graph, file, facts, table) = (self.graph, self.file, self.facts, self.table(0)?);
        let mut steps = vec![SchemaStep::Create(table.clone())];
        for item in positional(facts, self.arguments).skip(1) {
            let (callee, arguments) = facts.uncalled(item);
            let maker = facts.last_name(callee).unwrap_or_default();
            if matches!(maker, "Index" | "UniqueConstraint") {
                let columns: Vec<_> =
                    positional(facts, arguments).filter_map(|it| text(graph, file, it)).collect();
                steps.extend(indexed(&table, &columns));
                let part = index_name(graph, file, item).map(TablePart::bare);
                steps.extend(part.map(|part| SchemaStep::Put(table.clone(), part)));
            } else if !maker.ends_with("Constraint") {
                let part = column_arguments(facts, item)
                    .and_then(|it| column(graph, file, it, None, Some(true)));
                steps.push(
                    part.map_or(SchemaStep::Unknown, |part| SchemaStep::Put(table.clone(), part)),
                );
            }
        }
        Some(steps)
    }

    fn alter_column(&self) -> Option<Vec<SchemaStep>> {
        let (graph, file, table, name) =
            (self.graph, self.file, self.table(0)?, self.column_name()?);
        let given = |keyword| self.facts.keyword(self.arguments, keyword);
        let set = |aspect, value| SchemaStep::Set(table.clone(), name.clone(), aspect, value);
        let nullable =
            given("nullable").map(|it| set("nullable", boolean(graph, file, it).map(spelled)));
        let mut steps = Vec::from_iter(nullable);
        if let Some(mut aspects) = given("type_").map(|it| type_aspects(graph, file, it)) {
            steps.extend(["type", "length"].map(|aspect| set(aspect, aspects.remove(aspect))));
        }
        if let Some(new) = given("new_column_name") {
            steps.push(SchemaStep::RenamePart(
                table.clone(),
                name.clone(),
                text(graph, file, new)?.to_owned(),
            ));
        }
        Some(steps)
    }

    fn table(&self, position: usize) -> Option<String> {
        self.batch.map(str::to_owned).or_else(|| self.name(position, "table_name"))
    }

    fn after_table(&self, position: usize, keyword: &str) -> Option<ExprId> {
        self.facts.argument(self.arguments, position - usize::from(self.batch.is_some()), keyword)
    }

    fn column_name(&self) -> Option<String> {
        text(self.graph, self.file, self.after_table(1, "column_name")?).map(str::to_owned)
    }

    fn index_name(&self) -> Option<String> {
        self.name(0, "index_name").or_else(|| self.name(0, "constraint_name"))
    }

    fn name(&self, position: usize, keyword: &str) -> Option<String> {
        let name = self.facts.argument(self.arguments, position, keyword)?;
        given_name(self.graph, self.file, name).map(str::to_owned)
    }
}

/// From here on, an index may serve these columns.
fn indexed(table: &str, columns: &[&str]) -> Vec<SchemaStep> {
    let forget = |column: &&str| {
        ["index", "unique"]
            .map(|aspect| SchemaStep::Set(table.to_owned(), (*column).to_owned(), aspect, None))
    };
    columns.iter().flat_map(forget).collect()
}
