//! The fields that queries name.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ModelFields;
use crate::frameworks::bases::among;
use crate::frameworks::django::models::registry::Models;
use crate::frameworks::expressions::has_spread;
use crate::frameworks::origin::{class_named, name_from, outside_bases, text};
use crate::frameworks::{Site, Tables};
use crate::graph::{Class, ClassId, FileId, Graph, Value};
use crate::python::{Expr, ExprId, Facts, Item};

/// Methods that give a query for the same model.
const CHAINING: &str = "all filter exclude order_by reverse distinct values values_list only defer using \
    select_related prefetch_related select_for_update annotate alias none get_queryset db_manager";
const BY_KEYWORD: &str = "filter exclude get aget update aupdate get_or_create aget_or_create \
    update_or_create aupdate_or_create";
const BY_STRING: &str =
    "order_by values values_list only defer distinct select_related earliest latest";
const OF_ONE_FIELD: &str = "F Count Sum Avg Min Max";
static ASKERS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let others = "annotate alias aggregate create acreate prefetch_related get_object_or_404 \
        get_list_or_404";
    [BY_KEYWORD, BY_STRING, others].into_iter().flat_map(str::split_whitespace).collect()
});

/// By the class of a manager or a queryset: its model, if there is only one.
pub type Managed = FxHashMap<ClassId, Option<ClassId>>;

pub struct Query<'a> {
    model: ClassId,
    annotations: Vec<&'a str>,
    /// It has passed through code that may have annotated it.
    is_foreign: bool,
}

pub fn annotated<'a>(graph: &Graph<'a>) -> FxHashSet<&'a str> {
    let in_file = |file| {
        let facts: &'a Facts = graph.facts(file);
        let calls = facts.calls_to(&["annotate", "alias", "extra"]);
        calls.flat_map(|it| it.2).flat_map(|item| {
            let table =
                if let Expr::Spread(table) = facts.expr(item.value) { table } else { item.value };
            let keys =
                if let Expr::Dict(pairs) = facts.expr(table) { facts.items(pairs) } else { &[] };
            keys.iter().filter_map(|it| facts.string(it.value)).chain([facts.name(item.keyword)])
        })
    };
    graph.file_ids().flat_map(in_file).collect()
}

pub fn managers(models: &Models<'_, '_>) -> Managed {
    let mut managed = Managed::default();
    for model in models.concrete() {
        for field in models.fields(model).filter(|it| it.class.is_none()) {
            let classes =
                classes_in(models.graph, field.sym.file, models.graph.symbol(field.sym).value);
            for class in classes {
                managed
                    .entry(class)
                    .and_modify(|it| *it = it.filter(|it| *it == model))
                    .or_insert(Some(model));
            }
        }
    }
    managed
}

/// Those in `Orders()`, `OrderQuerySet.as_manager()` and `Manager.from_queryset(OrderQuerySet)()`.
fn classes_in(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Vec<ClassId> {
    let facts = graph.facts(file);
    match (class_named(graph, file, expr), facts.expr(expr)) {
        (Some(class), _) => vec![class],
        (_, Expr::Attribute(object, _)) => classes_in(graph, file, object),
        (_, Expr::Call(callee, arguments)) => {
            let parts = facts.items(arguments).iter().map(|it| it.value).chain([callee]);
            parts.flat_map(|it| classes_in(graph, file, it)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a call of `name` may be a query, or make an instance of a model.
pub fn may_ask(facts: &Facts, name: &str, arguments: &[Item]) -> bool {
    match name.starts_with(char::is_uppercase) {
        true => arguments.iter().any(|it| {
            !facts.name(it.keyword).is_empty() || matches!(facts.expr(it.value), Expr::Call(..))
        }),
        false => !arguments.is_empty() && ASKERS.contains(name),
    }
}

pub fn find(fields: &ModelFields<'_, '_>, managed: &Managed, file: FileId, out: &mut Tables) {
    let (graph, facts) = (fields.graph, fields.graph.facts(file));
    let reader = QueryReader { fields, managed, file, facts };
    for (site, callee, arguments) in facts.calls() {
        let (name, site) =
            (facts.last_name(callee).unwrap_or_default(), || Site::of_use(graph, file, site));
        if !may_ask(facts, name, arguments) {
            continue;
        }
        match facts.expr(callee) {
            _ if matches!(name, "get_object_or_404" | "get_list_or_404") => {
                let of_model = || reader.managed_by(reader.model(arguments[0].value)?, "objects");
                if let Some(query) = reader.query(arguments[0].value).or_else(of_model) {
                    reader.ask(query, "filter", &arguments[1..], &site(), out);
                }
            }
            Expr::Attribute(object, _) if ASKERS.contains(name) => {
                if let Some(query) = reader.query(object) {
                    reader.ask(query, name, arguments, &site(), out);
                }
            }
            _ if name.starts_with(char::is_uppercase) => {
                if let Some(model) = reader.model(callee) {
                    reader.ask(Query::new(model, false), "create", arguments, &site(), out);
                }
            }
            _ => {}
        }
    }
}

impl<'a> Query<'a> {
    pub fn new(model: ClassId, is_foreign: bool) -> Self {
        Self { model, annotations: Vec::new(), is_foreign }
    }

    pub fn look_up(&self, fields: &ModelFields<'_, 'a>, path: &str, site: &Site, out: &mut Tables) {
        let path = path.trim_start_matches('-');
        let mut starts = path.match_indices("__").map(|(at, _)| &path[..at]).chain([path]);
        let is_annotation = |name| {
            self.annotations.contains(&name) || self.is_foreign && fields.annotated.contains(name)
        };
        if !starts.any(is_annotation) {
            fields.look_up(self.model, path, site, out);
        }
    }
}

struct QueryReader<'r, 'a> {
    fields: &'r ModelFields<'r, 'a>,
    managed: &'r Managed,
    file: FileId,
    facts: &'a Facts,
}

impl<'a> QueryReader<'_, 'a> {
    /// The model that `expr` is sure to be.
    fn model(&self, expr: ExprId) -> Option<ClassId> {
        let graph = self.fields.graph;
        let Value::Class { class, exact } = graph.value(self.file, expr) else { return None };
        (self.fields.names.contains_key(&class)
            && (exact || graph.class(class).subclasses.is_empty()))
        .then_some(class)
    }

    fn query(&self, expr: ExprId) -> Option<Query<'a>> {
        let (graph, facts) = (self.fields.graph, self.facts);
        match facts.expr(expr) {
            Expr::Receiver(class) | Expr::Super(class) => {
                let class = graph.class_id(self.file.sym(class))?;
                let model = (*self.managed.get(&class)?)
                    .filter(|_| graph.class(class).subclasses.is_empty())?;
                let is_plain = is_plain(graph, class)
                    && !matches!(facts.expr(expr), Expr::Super(_) if !graph.class(class).bases.is_empty());
                is_plain.then_some(Query::new(model, true))
            }
            Expr::Attribute(object, name) => match graph.value(self.file, object) {
                Value::Instance { class, .. } => {
                    let names = self.fields.names.get(&class)?;
                    let named = names
                        .accessors
                        .get(facts.name(name))
                        .or(names.fields.get(facts.name(name)))?;
                    let maker = named.sym.and_then(|it| super::field(graph, it)?.class)?;
                    let is_many = maker == "ManyToManyField"
                        || maker == "ForeignKey" && names.accessors.contains_key(facts.name(name));
                    self.managed_by(named.leads_to.filter(|_| is_many)?, "objects")
                }
                _ => self.managed_by(self.model(object)?, facts.name(name)),
            },
            Expr::Either(a, b) => {
                let (mut a, b) = (self.query(a)?, self.query(b)?);
                a.annotations.extend(b.annotations);
                (a.model == b.model)
                    .then_some(Query { is_foreign: a.is_foreign || b.is_foreign, ..a })
            }
            Expr::Call(callee, arguments) => {
                let Expr::Attribute(object, method) = facts.expr(callee) else { return None };
                among(CHAINING, facts.name(method)).then_some(())?;
                self.extended(self.query(object)?, facts.name(method), facts.items(arguments))
            }
            _ => None,
        }
    }

    /// `Order.objects`. Absent unless its methods take what Django's do.
    fn managed_by(&self, model: ClassId, manager: &str) -> Option<Query<'a>> {
        let graph = self.fields.graph;
        let is_foreign = match graph.class_member(model, manager) {
            None if manager == "objects" => false,
            None => return None,
            Some(member) => {
                let value = graph.symbol(member).value;
                let classes = classes_in(graph, member.file, value);
                let callee = graph.facts(member.file).uncalled(value).0;
                let maker = name_from(graph, member.file, callee, "django");
                let is_known =
                    !classes.is_empty() || maker.is_some_and(|it| it.ends_with("Manager"));
                (is_known && classes.iter().all(|it| is_plain(graph, *it))).then_some(())?;
                classes.iter().any(|it| graph.class_member(*it, "get_queryset").is_some())
            }
        };
        Some(Query::new(model, is_foreign))
    }

    /// With what the call annotates. Absent if that cannot be read.
    fn extended(
        &self,
        mut query: Query<'a>,
        method: &str,
        arguments: &'a [Item],
    ) -> Option<Query<'a>> {
        if among("annotate alias aggregate values values_list", method) {
            if has_spread(self.facts, arguments) {
                return None;
            }
            query.annotations.extend(arguments.iter().map(|it| self.facts.name(it.keyword)));
        }
        Some(query)
    }

    fn ask(
        &self,
        query: Query<'a>,
        method: &str,
        arguments: &'a [Item],
        site: &Site,
        out: &mut Tables,
    ) {
        let (fields, graph, facts) = (self.fields, self.fields.graph, self.facts);
        let Some(query) = self.extended(query, method, arguments) else { return };
        let has_constructor = || {
            graph.definitions(query.model, "__init__").any(|it| {
                graph.name(graph.class_of(it).map_or(it, |it| graph.class(it).sym)) != "Model"
            })
        };
        for item in arguments {
            match (facts.name(item.keyword), text(graph, self.file, item.value)) {
                ("defaults" | "create_defaults", _) => {}
                ("", Some(path)) if among(BY_STRING, method) => {
                    query.look_up(fields, path, site, out)
                }
                ("", Some(path)) if method == "prefetch_related" => {
                    let first = path.split("__").next().unwrap_or_default();
                    // An earlier `Prefetch` may have made the attribute.
                    if !facts.may_mention("to_attr") {
                        fields.read(query.model, first, site, out);
                    }
                }
                ("", _) => self.ask_within(&query, item.value, site, out),
                (name, _) if method.ends_with("create") && !method.contains("_or_") => {
                    if !has_constructor() {
                        fields.read(query.model, name, site, out);
                    }
                }
                (path, _) => {
                    if among(BY_KEYWORD, method) {
                        query.look_up(fields, path, site, out);
                    }
                    self.ask_within(&query, item.value, site, out);
                }
            }
        }
    }

    /// `Q(distance=1) | Q(...)`, `F("distance")`, `Sum("distance")`
    fn ask_within(&self, query: &Query<'a>, expr: ExprId, site: &Site, out: &mut Tables) {
        let (graph, facts) = (self.fields.graph, self.facts);
        for (callee, arguments) in facts.alternatives(expr).into_iter().map(|it| facts.uncalled(it))
        {
            match name_from(graph, self.file, callee, "django.db.models").as_deref() {
                Some("Q") => arguments.iter().for_each(|it| match facts.name(it.keyword) {
                    "" => self.ask_within(query, it.value, site, out),
                    "_connector" | "_negated" => {}
                    path => query.look_up(self.fields, path, site, out),
                }),
                Some(name) if among(OF_ONE_FIELD, name) => {
                    let path = arguments.first().and_then(|it| facts.string(it.value));
                    path.into_iter().for_each(|path| query.look_up(self.fields, path, site, out));
                }
                _ => {}
            }
        }
    }
}

/// A manager or a queryset that leaves Django's methods as they are.
fn is_plain(graph: &Graph<'_>, class: ClassId) -> bool {
    let is_djangos = |it: &Class| graph.module_name(it.sym.file).starts_with("django.db.");
    let own = graph.ancestors(class).filter(|it| !is_djangos(it)).flat_map(|it| &it.members);
    let mut names = own.map(|it| graph.name(*it));
    outside_bases(graph, class)
        .all(|(by, base)| name_from(graph, by.file, base, "django").is_some())
        && !names.any(|it| {
            among(BY_KEYWORD, it)
                || among(BY_STRING, it)
                || it == "create"
                || it == "_filter_or_exclude"
        })
}
