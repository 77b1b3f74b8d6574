//! Each app's migrations, and the models that they serve.

use std::collections::BTreeMap;

use super::models::index::{all_models, app_folder, app_label, file_in, label_of};
use super::models::shape::{OPTIONS, column, index_parts, option_aspect, options, table};
use crate::frameworks::ExprRef;
use crate::frameworks::schema::{Migration, Schema, Step, TablePart};
use crate::path::folder_of;
use crate::python::{Expr, Traits};
use crate::semantic::{FileId, Graph, Sym};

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
    by_app.retain(|app, it| {
        !it.is_empty() || file_in(graph, app, "migrations/__init__.py").is_some()
    });
    let apps: Vec<_> = by_app.keys().map(|app| (*app, app_label(graph, app))).collect();
    let schema = |(&(app, label), files): (&(&str, &str), &Vec<FileId>)| Schema {
        folder: format!("{app}/migrations"),
        migrations: migrations(graph, files, label),
        tables: Vec::new(),
        make: format!("makemigrations {label}"),
        merge: "makemigrations --merge",
    };
    let mut schemas: Vec<Schema> = apps.iter().zip(by_app.values()).map(schema).collect();
    for model in all_models(graph) {
        let (file, label) = (graph.class(model).sym.file, label_of(graph, model));
        // With an `app_label` of its own, a model belongs to another app than its folder's.
        let folder = app_folder(graph, file).filter(|it| Some(app_label(graph, it)) == label);
        let serves =
            |it: &(&str, &str)| Some(it.1) == label && folder.is_none_or(|own| own == it.0);
        if let Some(app) = apps.iter().position(serves).filter(|_| !graph.file(file).is_test_code) {
            schemas[app].tables.extend(table(graph, model));
        }
    }
    schemas
}

/// One whose dependencies are all computed is taken to follow the file before it.
fn migrations(graph: &Graph<'_>, files: &[FileId], label: &str) -> Vec<Migration> {
    let mut all: Vec<Migration> = Vec::new();
    for mut migration in files.iter().filter_map(|it| migration(graph, *it, label)) {
        if let Some(follows) = migration.follows.as_mut().filter(|it| it.is_empty()) {
            follows
                .extend(all.last().filter(|_| migration.is_order_guessed).map(|it| it.id.clone()));
        }
        all.push(migration);
    }
    all
}

fn migration(graph: &Graph<'_>, file: FileId, label: &str) -> Option<Migration> {
    let is_broken = graph.facts(file).problem.is_some();
    let class = graph.own_member(file.module(), "Migration").or(is_broken.then(|| file.module()))?;
    let member = |name| graph.class_member(graph.class_id(class)?, name);
    let own_app = |name| member(name).map_or((Vec::new(), true), |list| ids(graph, list, label));
    let ((follows, is_whole), precedes) = (own_app("dependencies"), own_app("run_before"));
    let is_legible = !is_broken && precedes.0.is_empty() && graph.class_id(class).is_some();
    let steps = member("operations").map_or_else(Vec::new, |list| {
        let mut steps = operations(ExprRef::value_of(graph, list), false);
        steps.extend(is_altered(graph, list).then_some(Step::Unknown));
        steps
    });
    Some(Migration {
        file,
        id: graph.path(file).file_name().trim_end_matches(".py").to_owned(),
        line: member("dependencies")
            .filter(|it| it.file == file)
            .map_or(graph.symbol(class).line, |it| graph.symbol(it).line),
        follows: is_legible.then_some(follows),
        is_order_guessed: !is_whole || !precedes.1,
        replaces: own_app("replaces").0,
        starts_branch: false,
        steps,
    })
}

/// Whether the list is bound again, or added to.
fn is_altered(graph: &Graph<'_>, list: Sym) -> bool {
    graph.symbol(list).traits.contains(Traits::REBOUND)
        || graph.facts(list.file).exprs.contains(&Expr::Symbol(list.id))
}

/// The migrations of the app `label` in a list of pairs, and whether all of the list could be read.
fn ids(graph: &Graph<'_>, list: Sym, label: &str) -> (Vec<String>, bool) {
    let (mut ids, mut is_whole) = (Vec::new(), !is_altered(graph, list));
    for pair in ExprRef::value_of(graph, list).elements() {
        match pair.texts().as_deref() {
            Some(&[app, id]) => {
                ids.extend((app == label && !id.starts_with("__")).then(|| id.to_owned()))
            }
            _ => is_whole &= pair.name() == "swappable_dependency",
        }
    }
    (ids, is_whole)
}

/// `is_nested` if the list is an argument of another operation.
fn operations(list: ExprRef<'_, '_>, is_nested: bool) -> Vec<Step> {
    let steps = |call| operation(call, is_nested).unwrap_or(vec![Step::Unknown]);
    list.elements().into_iter().flat_map(steps).collect()
}

/// Absent if it is not Django's own, or cannot be read.
fn operation(call: ExprRef<'_, '_>, is_nested: bool) -> Option<Vec<Step>> {
    let name = |position, keyword| Some(call.argument(position, keyword)?.text()?.to_owned());
    let model = |position, keyword| Some(name(position, keyword)?.to_lowercase());
    let table = || model(0, "model_name");
    let set = |table, aspect, value| Step::Set(table, OPTIONS.to_owned(), aspect, value);
    let option = |aspect, keyword| {
        Some(set(model(0, "name")?, aspect, option_aspect(aspect, call.argument(1, keyword)?)))
    };
    let nested = |position| match call.argument(position, "state_operations") {
        Some(_) if is_nested => vec![Step::Unknown],
        Some(list) => operations(list, true).into_iter().chain([Step::StateOnly]).collect(),
        None => Vec::new(),
    };
    Some(match call.origin().strip_prefix("django.")?.rsplit('.').next()? {
        "CreateModel" => create_model(call, &model(0, "name")?)?,
        "DeleteModel" => vec![Step::Drop(model(0, "name")?)],
        "RenameModel" => vec![Step::Rename(model(0, "old_name")?, model(1, "new_name")?)],
        "AddField" | "AlterField" => {
            vec![Step::Put(table()?, column(&name(1, "name")?, call.argument(2, "field")?))]
        }
        "RemoveField" | "RemoveIndex" | "RemoveIndexConcurrently" | "RemoveConstraint" => {
            vec![Step::Remove(table()?, name(1, "name")?)]
        }
        "RenameField" => vec![
            Step::RenamePart(table()?, name(1, "old_name")?, name(2, "new_name")?),
            // Django renames it there too.
            set(table()?, "unique_together", None),
            set(table()?, "order_with_respect_to", None),
        ],
        "RenameIndex" => {
            let old = name(2, "old_name").unwrap_or_default();
            vec![Step::RenamePart(table()?, old, name(1, "new_name")?)]
        }
        "AddIndex" | "AddIndexConcurrently" | "AddConstraint" | "AddConstraintNotValid" => {
            indexes(&table()?, call.argument(1, "index").or(call.argument(1, "constraint"))?)
        }
        "AlterModelTable" => vec![option("db_table", "table")?],
        "AlterUniqueTogether" => vec![option("unique_together", "unique_together")?],
        "AlterOrderWithRespectTo" => {
            vec![option("order_with_respect_to", "order_with_respect_to")?]
        }
        "SeparateDatabaseAndState" => nested(1),
        "RunSQL" => nested(2).into_iter().chain([Step::Sql]).collect(),
        _ => Vec::new(),
    })
}

fn create_model(call: ExprRef<'_, '_>, table: &str) -> Option<Vec<Step>> {
    let put = |part| Step::Put(table.to_owned(), part);
    let mut steps = vec![Step::Drop(table.to_owned()), Step::Create(table.to_owned())];
    for pair in call.argument(1, "fields")?.elements() {
        let [name, field] = pair.elements()[..] else { return None };
        // No model spells out its `id`, or the link to its parent.
        let is_sure = field.keyword("auto_created").is_none();
        steps.push(put(TablePart { is_sure, ..column(name.text()?, field) }));
    }
    let dict = call.argument(2, "options");
    if dict.is_some_and(|it| !matches!(it.expr(), Expr::Dict(_))) {
        return None;
    }
    let given = |name: &str| dict?.get(name);
    steps.push(put(options(given)));
    let lists = ["indexes", "constraints"].into_iter().filter_map(given);
    steps.extend(lists.flat_map(ExprRef::elements).flat_map(|index| indexes(table, index)));
    Some(steps)
}

fn indexes(table: &str, index: ExprRef<'_, '_>) -> Vec<Step> {
    match index_parts(index) {
        parts if parts.is_empty() => vec![Step::Unknown],
        parts => parts.into_iter().map(|part| Step::Put(table.to_owned(), part)).collect(),
    }
}
