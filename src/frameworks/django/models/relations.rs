//! Relations between models. Only one side declares a relation, but either may follow it.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::index::{field, is_abstract};
use super::outside_migrations;
use super::registry::{ModelRelation, Models};
use crate::frameworks::{Ambient, Codebase, Effect, Site, Tables, Trigger};
use crate::python::{Expr, SymbolKind, Use};
use crate::semantic::{ClassId, FileId, Graph};

/// Calls whose keywords or strings may follow a relation backwards.
#[rustfmt::skip]
const QUERIES: [&str; 14] = [
    "filter", "exclude", "get", "Q", "F", "Count", "Prefetch", "select_related", "prefetch_related",
    "order_by", "values", "values_list", "FilteredRelation", "get_object_or_404",
];

pub fn find(codebase: &Codebase<'_, '_>, models: &Models<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let mut names = FxHashSet::default();
    let concrete = Vec::from_iter(models.concrete());
    let relations = concrete.par_iter().map(|model| Vec::from_iter(models.relations(*model)));
    for (&model, relations) in concrete.iter().zip(relations.collect::<Vec<_>>()) {
        let sym = graph.class(model).sym;
        let (site, name) = (Site::of_symbol(graph, sym), graph.name(sym).to_lowercase());
        // Also if the change removed the relation.
        out.load(Trigger::Asked(format!("{name}_set")), Effect::Value(sym), site.clone());
        // `place.restaurant`, where one extends the other.
        for parent in &graph.class(model).bases {
            if models.contains(*parent) && !is_abstract(graph, *parent) {
                let load =
                    Ambient::new(Trigger::Asked(name.clone()), Effect::Value(sym), site.clone());
                out.ambient.push(load.and(instance(graph, *parent)));
            }
        }
        for relation in relations {
            add(models, &relation, out);
            names.extend(relation.accessor.into_iter().chain(relation.query_name));
        }
    }
    codebase.scan(&outside_migrations(codebase), out, |file, out| {
        add_lookups(graph, &names, file, out)
    });
}

fn instance(graph: &Graph<'_>, model: ClassId) -> Trigger {
    Trigger::Instance(graph.class(model).sym)
}

fn add(models: &Models<'_, '_>, relation: &ModelRelation<'_, '_>, out: &mut Tables) {
    let ModelRelation { field, model, targets, accessor, query_name } = relation;
    let (graph, file) = (models.graph, field.sym.file);
    let (site, value) =
        (Site::of_symbol(graph, field.sym), |it| Effect::Value(graph.class(it).sym));
    let through = models.targets(*model, field.call.keyword("through"));
    let lost = field.call.argument(0, "to").filter(|_| targets.is_empty()).and_then(|it| it.text());
    let renamed = lost.map_or_else(Vec::new, |name| models.meant(models.label(*model), name));
    for &other in targets.iter().chain(&through).chain(&renamed) {
        out.load(instance(graph, *model), value(other), site.clone());
    }
    // The field names the other's accessor, and says what deleting the other does.
    for &target in targets {
        out.load(instance(graph, target), Effect::Value(field.sym), site.clone());
    }
    if targets.is_empty()
        && graph.facts(file).may_mention_any(&["AUTH_USER_MODEL", "get_user_model"])
    {
        out.load(Trigger::Event(super::named::USER_MODEL), Effect::Value(field.sym), site.clone());
    }
    let deleting = "delete".to_owned();
    let ways_back =
        accessor.iter().chain(query_name.iter().filter(|it| Some(*it) != accessor.as_ref()));
    for name in ways_back.chain(targets.first().map(|_| &deleting)) {
        let load = Ambient::new(Trigger::Asked(name.clone()), value(*model), site.clone());
        let and = (targets.len() == 1).then(|| instance(graph, targets[0]));
        out.ambient.push(Ambient { and, ..load });
    }
}

/// `filter(players__isnull=True)` asks for `players`, as `team.players` does.
fn add_lookups(graph: &Graph<'_>, names: &FxHashSet<String>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    // The options of a form, a serializer or the admin.
    let is_option = |site: &Use| {
        facts.symbol(site.owner).kind == SymbolKind::Variable
            && facts.class_of(site.owner).is_some()
    };
    let mut ask = |site: &Use, path: &str| {
        let is_field = || {
            is_option(site)
                && field(graph, file.sym(site.owner)).is_some_and(|it| it.class.is_some())
        };
        let steps = path.trim_start_matches('-').split("__").flat_map(|it| it.split('.'));
        for step in steps.filter(|it| names.contains(*it) && !is_field()) {
            out.load(Trigger::Site, Effect::Asks(step.to_owned()), Site::of_use(graph, file, site));
        }
    };
    for site in &facts.uses {
        if let Expr::Str(text) = facts.expr(site.expr)
            && (is_option(site) || facts.name(text).contains("__"))
        {
            ask(site, facts.name(text));
        }
    }
    for (site, callee, arguments) in facts.calls_to(&QUERIES) {
        let takes_strings = facts.last_name(callee) != Some("get");
        for argument in arguments {
            ask(site, facts.name(argument.keyword));
            if takes_strings && let Some(path) = facts.string(argument.value) {
                ask(site, path);
            }
        }
    }
}
