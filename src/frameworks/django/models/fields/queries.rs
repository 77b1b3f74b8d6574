//! The fields that queries name.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ModelFields;
use crate::frameworks::bases::among;
use crate::frameworks::django::models::registry::Models;
use crate::frameworks::{ExprRef, Site, Tables};
use crate::python::expressions::pairs_of;
use crate::python::{Expr, Facts, Item};
use crate::semantic::origin::{is_from, outside_bases};
use crate::semantic::{Class, ClassId, FileId, Graph, Value};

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
    may_be_annotated: bool,
}

pub fn annotated<'a>(graph: &Graph<'a>) -> FxHashSet<&'a str> {
    let in_file = |file| {
        let facts: &'a Facts = graph.facts(file);
        let calls = facts.calls_to(&["annotate", "alias", "extra"]);
        calls.flat_map(|it| it.2).flat_map(|item| {
            let table = if let Expr::Spread(it) = facts.expr(item.value) { it } else { item.value };
            let keys = pairs_of(facts, facts.expr(table)).filter_map(|(key, _)| facts.string(key));
            keys.chain([facts.name(item.keyword)])
        })
    };
    graph.file_ids().flat_map(in_file).collect()
}

pub fn managers(models: &Models<'_, '_>) -> Managed {
    let mut managed = Managed::default();
    for model in models.concrete() {
        for field in models.fields(model).filter(|it| it.class.is_none()) {
            for class in classes_in(field.call) {
                let only = managed.entry(class).or_insert(Some(model));
                *only = only.filter(|it| *it == model);
            }
        }
    }
    managed
}

/// Those in `Orders()`, `OrderQuerySet.as_manager()` and `Manager.from_queryset(OrderQuerySet)()`.
fn classes_in(expr: ExprRef<'_, '_>) -> Vec<ClassId> {
    match (expr.class(), expr.expr()) {
        (Some(class), _) => vec![class],
        (_, Expr::Attribute(inner, _) | Expr::Call(inner, _)) => {
            let parts = expr.arguments().iter().map(|it| it.value).chain([inner]);
            parts.flat_map(|it| classes_in(expr.at(it))).collect()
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
    let reader = QueryReader { fields, managed };
    for (site, _, arguments) in facts.calls() {
        let call = ExprRef::new(graph, file, site.expr);
        let name = call.name();
        let (query, method, arguments) = match arguments {
            _ if !may_ask(facts, name, arguments) => continue,
            [first, rest @ ..] if name.ends_with("_or_404") => {
                let first = call.at(first.value);
                let of_model = || reader.managed_by(reader.model(first)?, "objects");
                (reader.query(first).or_else(of_model), "filter", rest)
            }
            _ if ASKERS.contains(name) => {
                (call.object().and_then(|it| reader.query(it)), name, arguments)
            }
            _ => (reader.model(call.callee()).map(|it| Query::new(it, false)), "create", arguments),
        };
        if let Some(query) = query.and_then(|it| it.after(call)) {
            let site = Site::of_use(graph, file, site);
            for item in arguments {
                reader.ask(
                    &query,
                    method,
                    facts.name(item.keyword),
                    call.at(item.value),
                    &site,
                    out,
                );
            }
        }
    }
}

impl<'a> Query<'a> {
    pub fn new(model: ClassId, may_be_annotated: bool) -> Self {
        Self { model, annotations: Vec::new(), may_be_annotated }
    }

    /// With what the call annotates. Absent if that cannot be read.
    fn after(mut self, call: ExprRef<'_, 'a>) -> Option<Self> {
        if among("annotate alias aggregate values values_list", call.name()) {
            (!call.has_spread()).then_some(())?;
            self.annotations
                .extend(call.arguments().iter().map(|it| call.facts().name(it.keyword)));
        }
        Some(self)
    }

    pub fn look_up(&self, fields: &ModelFields<'_, 'a>, path: &str, site: &Site, out: &mut Tables) {
        let path = path.trim_start_matches('-');
        let mut starts = path.match_indices("__").map(|(at, _)| &path[..at]).chain([path]);
        let is_annotation = |name| {
            self.annotations.contains(&name)
                || self.may_be_annotated && fields.annotated.contains(name)
        };
        if !starts.any(is_annotation) {
            fields.look_up(self.model, path, site, out);
        }
    }
}

struct QueryReader<'r, 'a> {
    fields: &'r ModelFields<'r, 'a>,
    managed: &'r Managed,
}

impl<'a> QueryReader<'_, 'a> {
    /// The model that `expr` is sure to be.
    fn model(&self, expr: ExprRef<'_, 'a>) -> Option<ClassId> {
        let graph = self.fields.graph;
        let Value::Class { class, exact } = graph.value(expr.file, expr.id) else { return None };
        let is_sure = exact || graph.class(class).subclasses.is_empty();
        (is_sure && self.fields.names.contains_key(&class)).then_some(class)
    }

    fn query(&self, expr: ExprRef<'_, 'a>) -> Option<Query<'a>> {
        let graph = self.fields.graph;
        match expr.expr() {
            Expr::Receiver(class) | Expr::Super(class) => {
                let id = graph.class_id(expr.file.sym(class))?;
                let model =
                    (*self.managed.get(&id)?).filter(|_| graph.class(id).subclasses.is_empty())?;
                let is_direct =
                    expr.expr() == Expr::Receiver(class) || graph.class(id).bases.is_empty();
                (is_direct && is_plain(graph, id)).then_some(Query::new(model, true))
            }
            Expr::Attribute(object, name) => {
                let name = expr.facts().name(name);
                let Value::Instance { class, .. } = graph.value(expr.file, object) else {
                    return self.managed_by(self.model(expr.at(object))?, name);
                };
                let accessor = self.fields.all_names(class).find_map(|it| it.accessors.get(name));
                let named = accessor.or_else(|| self.fields.field(class, name))?;
                let maker = named.sym.and_then(|it| super::field(graph, it)?.class)?;
                let is_many =
                    maker == "ManyToManyField" || maker == "ForeignKey" && accessor.is_some();
                self.managed_by(named.leads_to.filter(|_| is_many)?, "objects")
            }
            Expr::Either(a, b) => {
                let (mut a, b) = (self.query(expr.at(a))?, self.query(expr.at(b))?);
                a.annotations.extend(b.annotations);
                a.may_be_annotated |= b.may_be_annotated;
                (a.model == b.model).then_some(a)
            }
            Expr::Call(..) if among(CHAINING, expr.name()) => {
                self.query(expr.object()?)?.after(expr)
            }
            _ => None,
        }
    }

    /// `Order.objects`. Absent unless its methods take what Django's do.
    fn managed_by(&self, model: ClassId, manager: &str) -> Option<Query<'a>> {
        let graph = self.fields.graph;
        let Some(value) = ExprRef::member(graph, model, manager) else {
            return (manager == "objects").then(|| Query::new(model, false));
        };
        let (classes, maker) = (classes_in(value), value.origin());
        let is_known =
            !classes.is_empty() || maker.starts_with("django.") && maker.ends_with("Manager");
        let may_be_annotated =
            classes.iter().any(|it| graph.class_member(*it, "get_queryset").is_some());
        (is_known && classes.iter().all(|it| is_plain(graph, *it)))
            .then(|| Query::new(model, may_be_annotated))
    }

    /// For one argument of `method`.
    fn ask(
        &self,
        query: &Query<'a>,
        method: &str,
        keyword: &str,
        value: ExprRef<'_, 'a>,
        site: &Site,
        out: &mut Tables,
    ) {
        let (fields, graph) = (self.fields, self.fields.graph);
        match (keyword, value.text()) {
            ("defaults" | "create_defaults", _) => {}
            ("", Some(path)) if among(BY_STRING, method) => query.look_up(fields, path, site, out),
            // An earlier `Prefetch` may have made the attribute.
            ("", Some(path))
                if method == "prefetch_related" && !value.facts().may_mention("to_attr") =>
            {
                fields.read(query.model, path.split("__").next().unwrap_or(path), site, out)
            }
            ("", _) => self.ask_within(query, value, site, out),
            _ if matches!(method, "create" | "acreate") => {
                // A constructor of the project's own may take any keyword.
                let mut constructors = graph.definitions(query.model, "__init__");
                if constructors.all(|it| graph.qualified_name(it) == "Model.__init__") {
                    fields.read(query.model, keyword, site, out);
                }
            }
            _ => {
                if among(BY_KEYWORD, method) {
                    query.look_up(fields, keyword, site, out);
                }
                self.ask_within(query, value, site, out);
            }
        }
    }

    /// `Q(distance=1) | Q(...)`, `F("distance")`, `Sum("distance")`
    fn ask_within(&self, query: &Query<'a>, expr: ExprRef<'_, 'a>, site: &Site, out: &mut Tables) {
        let calls = expr.facts().alternatives(expr.id).into_iter().map(|it| expr.at(it));
        for call in calls.filter(|it| it.origin().starts_with("django.db.models.")) {
            if call.name() == "Q" {
                call.arguments().iter().for_each(|it| match expr.facts().name(it.keyword) {
                    "" => self.ask_within(query, call.at(it.value), site, out),
                    "_connector" | "_negated" => {}
                    path => query.look_up(self.fields, path, site, out),
                });
            } else if among(OF_ONE_FIELD, call.name())
                && let Some(path) = call.positional().next().and_then(ExprRef::text)
            {
                query.look_up(self.fields, path, site, out);
            }
        }
    }
}

/// A manager or a queryset that leaves Django's methods as they are.
fn is_plain(graph: &Graph<'_>, class: ClassId) -> bool {
    let is_djangos = |it: &Class| graph.module_name(it.sym.file).starts_with("django.db.");
    let own = graph.ancestors(class).filter(|it| !is_djangos(it)).flat_map(|it| &it.members);
    let takes_fields = |name| {
        [BY_KEYWORD, BY_STRING, "create _filter_or_exclude"].iter().any(|it| among(it, name))
    };
    outside_bases(graph, class).all(|(by, base)| is_from(graph, by.file, base, "django."))
        && !own.map(|it| graph.name(*it)).any(takes_fields)
}
