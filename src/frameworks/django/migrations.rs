//! Each app's migrations, and the models that they serve.

use std::collections::BTreeMap;

use super::models::index::{all_models, app_folder, app_label, file_in, label_of};
use super::models::shape::{OPTIONS, column, index_names, option_aspect, options, table};
use crate::frameworks::expressions::{called_name, value_under};
use crate::frameworks::origin::{elements, name_from, text, texts};
use crate::frameworks::schema::{Migration, Schema, SchemaStep, TablePart};
use crate::graph::{FileId, Graph, Sym};
use crate::path::folder_of;
use crate::python::{Expr, ExprId, Facts, Item, Traits};

pub fn schemas(graph: &Graph<'_>) -> Vec<Schema> {
    let mut by_app: BTreeMap<&str, Vec<FileId>> = BTreeMap::new();
    for file in
        graph.file_ids().filter(|it| graph.file(*it).exists && !graph.file(*it).is_test_code)
    {
        let (path, folder) = (graph.path(file), folder_of(graph.path(file)));
        if let Some(app) = folder.strip_suffix("/migrations") {
            let is_loaded = !path.file_name().starts_with(['_', '~']) && path.ends_with(".py");
            by_app.entry(app).or_default().extend(is_loaded.then_some(file));
        }
    }
    // A project that commits no migrations makes them where it is deployed.
    if !by_app.values().flatten().any(|it| graph.own_member(it.module(), "Migration").is_some()) {
        return Vec::new();
    }
    let models = all_models(graph).into_iter().filter_map(|model| {
        let file = graph.class(model).sym.file;
        let place = (app_folder(graph, file), label_of(graph, model)?);
        Some((place, table(graph, model).filter(|_| !graph.file(file).is_test_code)?))
    });
    let mut schemas: Vec<Schema> = Vec::new();
    let mut labels = Vec::new();
    for (app, files) in by_app {
        let label = app_label(graph, app);
        let migrations = files.iter().filter_map(|it| migration(graph, *it, label)).collect();
        if file_in(graph, app, "migrations/__init__.py").is_some() || !files.is_empty() {
            labels.push((app, label));
            schemas.push(Schema {
                folder: format!("{app}/migrations"),
                migrations,
                tables: Vec::new(),
                make: format!("makemigrations {label}"),
                merge: "makemigrations --merge",
            });
        }
    }
    for ((folder, label), table) in models {
        let is_relabelled = folder.is_none_or(|it| app_label(graph, it) != label);
        let serves = |it: &(&str, &str)| it.1 == label && (is_relabelled || folder == Some(it.0));
        if let Some(app) = labels.iter().position(serves) {
            schemas[app].tables.push(table);
        }
    }
    schemas
}

fn migration(graph: &Graph<'_>, file: FileId, label: &str) -> Option<Migration> {
    let is_broken = graph.facts(file).problem.is_some();
    let class = graph.own_member(file.module(), "Migration").or(is_broken.then(|| file.module()))?;
    let member = |name| graph.class_member(graph.class_id(class)?, name);
    let own_app = |name| member(name).map_or(Some(Vec::new()), |list| ids(graph, list, label));
    let runs_before_its_own = own_app("run_before").is_none_or(|ids| !ids.is_empty());
    let is_legible = !is_broken && !runs_before_its_own && graph.class_id(class).is_some();
    let steps = member("operations").map_or_else(Vec::new, |list| {
        let mut steps = operations(graph, list.file, graph.symbol(list).value, false);
        steps.extend(is_altered(graph, list).then_some(SchemaStep::Unknown));
        steps
    });
    Some(Migration {
        file,
        id: graph.path(file).file_name().trim_end_matches(".py").to_owned(),
        line: member("dependencies")
            .filter(|it| it.file == file)
            .map_or(graph.symbol(class).line, |it| graph.symbol(it).line),
        follows: own_app("dependencies").filter(|_| is_legible),
        replaces: own_app("replaces").unwrap_or_default(),
        starts_branch: false,
        steps,
    })
}

/// Whether the list is bound again, or added to.
fn is_altered(graph: &Graph<'_>, list: Sym) -> bool {
    graph.symbol(list).traits.contains(Traits::REBOUND)
        || graph.facts(list.file).exprs.contains(&Expr::Symbol(list.id))
}

/// The migrations of the app `label` in a list of pairs. Absent if one cannot be read.
fn ids(graph: &Graph<'_>, list: Sym, label: &str) -> Option<Vec<String>> {
    let mut ids = Vec::new();
    for (file, pair) in elements(graph, list.file, graph.symbol(list).value) {
        if called_name(graph.facts(file), pair) != Some("swappable_dependency") {
            let [app, id] = texts(graph, file, pair)?[..] else { return None };
            ids.extend((app == label && !id.starts_with("__")).then(|| id.to_owned()));
        }
    }
    (!is_altered(graph, list)).then_some(ids)
}

fn operations(graph: &Graph<'_>, file: FileId, list: ExprId, is_nested: bool) -> Vec<SchemaStep> {
    let steps = |(file, call)| {
        let facts = graph.facts(file);
        let (callee, arguments) = facts.uncalled(call);
        let name = name_from(graph, file, callee, "django");
        let steps = name.and_then(|name| {
            DjangoOperation { graph, file, facts, arguments, is_nested }.steps(&name)
        });
        steps.unwrap_or_else(|| vec![SchemaStep::Unknown])
    };
    elements(graph, file, list).into_iter().flat_map(steps).collect()
}

struct DjangoOperation<'g, 'a> {
    graph: &'g Graph<'a>,
    file: FileId,
    facts: &'a Facts,
    arguments: &'a [Item],
    /// It is an argument of another operation.
    is_nested: bool,
}

impl DjangoOperation<'_, '_> {
    fn steps(&self, operation: &str) -> Option<Vec<SchemaStep>> {
        let (graph, file) = (self.graph, self.file);
        let model = |keyword| Some(self.name(0, keyword)?.to_lowercase());
        let set = |table, aspect, value| SchemaStep::Set(table, OPTIONS.to_owned(), aspect, value);
        let option = |aspect, keyword| {
            let value = option_aspect(graph, file, aspect, self.argument(1, keyword)?);
            Some(set(model("name")?, aspect, value))
        };
        Some(match operation {
            "CreateModel" => self.create_model()?,
            "DeleteModel" => vec![SchemaStep::Drop(model("name")?)],
            "RenameModel" => {
                vec![SchemaStep::Rename(
                    model("old_name")?,
                    self.name(1, "new_name")?.to_lowercase(),
                )]
            }
            "AddField" | "AlterField" => {
                let part = column(graph, file, &self.name(1, "name")?, self.argument(2, "field")?);
                vec![SchemaStep::Put(model("model_name")?, part)]
            }
            "RemoveField" | "RemoveIndex" | "RemoveIndexConcurrently" | "RemoveConstraint" => {
                vec![SchemaStep::Remove(model("model_name")?, self.name(1, "name")?)]
            }
            "RenameField" => vec![
                SchemaStep::RenamePart(
                    model("model_name")?,
                    self.name(1, "old_name")?,
                    self.name(2, "new_name")?,
                ),
                // Django renames it there too.
                set(model("model_name")?, "unique_together", None),
            ],
            "RenameIndex" => {
                let old = self.name(2, "old_name").unwrap_or_default();
                vec![SchemaStep::RenamePart(model("model_name")?, old, self.name(1, "new_name")?)]
            }
            "AddIndex" | "AddIndexConcurrently" | "AddConstraint" | "AddConstraintNotValid" => {
                let index = self.argument(1, "index").or(self.argument(1, "constraint"))?;
                indexes(graph, file, &model("model_name")?, index)
            }
            "AlterModelTable" => vec![option("db_table", "table")?],
            "AlterUniqueTogether" => vec![option("unique_together", "unique_together")?],
            "SeparateDatabaseAndState" => self.state_operations(1),
            "RunSQL" => self.state_operations(2).into_iter().chain([SchemaStep::Sql]).collect(),
            _ => Vec::new(),
        })
    }

    fn create_model(&self) -> Option<Vec<SchemaStep>> {
        let (graph, file, facts) = (self.graph, self.file, self.facts);
        let table = self.name(0, "name")?.to_lowercase();
        let mut steps = vec![SchemaStep::Drop(table.clone()), SchemaStep::Create(table.clone())];
        for (file, pair) in elements(graph, file, self.argument(1, "fields")?) {
            let [(_, name), (file, call)] = elements(graph, file, pair)[..] else { return None };
            let mut part = column(graph, file, text(graph, file, name)?, call);
            // No model spells out its `id`, or the link to its parent.
            let facts = graph.facts(file);
            part.is_sure = facts.keyword(facts.uncalled(call).1, "auto_created").is_none();
            steps.push(SchemaStep::Put(table.clone(), part));
        }
        let dict = self.argument(2, "options").map(|it| facts.expr(it));
        if dict.is_some_and(|it| !matches!(it, Expr::Dict(_))) {
            return None;
        }
        let given = |name: &str| Some((file, value_under(facts, dict?, name)?));
        let aspects = options(graph, given);
        steps.push(SchemaStep::Put(
            table.clone(),
            TablePart { aspects, ..TablePart::possible(OPTIONS) },
        ));
        let lists = ["indexes", "constraints"].into_iter().filter_map(given);
        let listed = lists.flat_map(|(file, list)| elements(graph, file, list));
        steps.extend(listed.flat_map(|(file, index)| indexes(graph, file, &table, index)));
        Some(steps)
    }

    fn state_operations(&self, position: usize) -> Vec<SchemaStep> {
        match self.argument(position, "state_operations") {
            Some(_) if self.is_nested => vec![SchemaStep::Unknown],
            Some(list) => operations(self.graph, self.file, list, true),
            None => Vec::new(),
        }
    }

    fn argument(&self, position: usize, keyword: &str) -> Option<ExprId> {
        self.facts.argument(self.arguments, position, keyword)
    }

    fn name(&self, position: usize, keyword: &str) -> Option<String> {
        text(self.graph, self.file, self.argument(position, keyword)?).map(str::to_owned)
    }
}

fn indexes(graph: &Graph<'_>, file: FileId, table: &str, index: ExprId) -> Vec<SchemaStep> {
    let mut names = index_names(graph, file, index).into_iter();
    let named = names.next().map(TablePart::bare);
    let parts = named.into_iter().chain(names.map(TablePart::possible));
    let steps: Vec<SchemaStep> =
        parts.map(|part| SchemaStep::Put(table.to_owned(), part)).collect();
    if steps.is_empty() { vec![SchemaStep::Unknown] } else { steps }
}
