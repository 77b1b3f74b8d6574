//! The fields that a class's options name: a model's own, a form's, a serializer's, an admin's.

use super::ModelFields;
use super::queries::Query;
use crate::frameworks::{ExprRef, Site, Tables};
use crate::python::expressions::pairs_of;
use crate::python::{Expr, Role};
use crate::semantic::origin::{class_named, origin, outside_bases};
use crate::semantic::{ClassId, FileId, Graph, Sym};

const ADMIN_BASES: [&str; 2] = ["django.contrib.admin.", "django.contrib.auth.admin."];
const VIEW_BASES: [&str; 2] = ["django.views.", "django.contrib.auth.mixins."];

/// Options that hold lookups.
#[rustfmt::skip]
const ADMIN_LOOKUPS: [&str; 9] = [
    "list_filter", "search_fields", "ordering", "date_hierarchy", "raw_id_fields", "list_editable",
    "filter_horizontal", "filter_vertical", "autocomplete_fields",
];
/// With one of these, a serializer may list names that its model lacks.
const FIELD_BUILDERS: [&str; 5] =
    ["get_fields", "get_field_names", "get_extra_kwargs", "build_field", "build_unknown_field"];

pub fn find(fields: &ModelFields<'_, '_>, file: FileId, out: &mut Tables) {
    let (graph, facts) = (fields.graph, fields.graph.facts(file));
    for class in facts.symbol_ids().filter_map(|id| graph.class_id(file.sym(id))) {
        let sym = graph.class(class).sym;
        let meta = graph.own_member(sym, "Meta").and_then(|it| graph.class_id(it));
        let model_of = |holder| ExprRef::member(graph, holder, "model")?.class();
        let options = |holder, model| ClassOptions { fields, class, holder, model };
        match (meta, meta.and_then(model_of), model_of(class)) {
            (Some(meta), ..) if fields.names.contains_key(&class) => {
                options(meta, class).of_model(out)
            }
            (Some(meta), Some(model), _) => options(meta, model).of_form(out),
            (.., Some(model)) if extends_only(graph, class, &["django.contrib.admin."]) => {
                options(class, model).of_admin(out)
            }
            (.., Some(model)) if extends_only(graph, class, &VIEW_BASES) => {
                options(class, model).of_view(out)
            }
            _ => {}
        }
    }
    for (site, _, arguments) in facts.calls_to(&["register"]) {
        let (admin, models) = match (site.role, arguments) {
            (Role::Decorator, models) => (graph.class_id(file.sym(site.owner)), models),
            (_, [models @ .., admin]) => (class_named(graph, file, admin.value), models),
            _ => continue,
        };
        let Some(class) = admin.filter(|it| extends_only(graph, *it, &ADMIN_BASES)) else {
            continue;
        };
        for model in models.iter().filter_map(|it| class_named(graph, file, it.value)) {
            ClassOptions { fields, class, holder: class, model }.of_admin(out);
        }
    }
}

/// Whether the class has bases outside the project, and they all come from these packages.
fn extends_only(graph: &Graph<'_>, class: ClassId, parts: &[&str]) -> bool {
    let mut bases = outside_bases(graph, class)
        .map(|(by, it)| origin(graph, by.file, it).unwrap_or_default())
        .filter(|it| it != "object")
        .peekable();
    bases.peek().is_some() && bases.all(|base| parts.iter().any(|it| base.contains(it)))
}

struct ClassOptions<'o, 'a> {
    fields: &'o ModelFields<'o, 'a>,
    class: ClassId,
    /// The class itself, or its `Meta`.
    holder: ClassId,
    model: ClassId,
}

impl<'a> ClassOptions<'_, 'a> {
    fn of_model(&self, out: &mut Tables) {
        let names = ["ordering", "unique_together", "get_latest_by", "indexes", "constraints"];
        self.look_up(&names, out);
    }

    fn of_form(&self, out: &mut Tables) {
        let (graph, class) = (self.fields.graph, self.class);
        let is_serializer = extends_only(graph, class, &["rest_framework.serializers."]);
        let is_known = is_serializer || extends_only(graph, class, &["django.forms."]);
        // A subclass may declare the field.
        if !is_known || !graph.class(class).subclasses.is_empty() || self.defines(&FIELD_BUILDERS) {
            return;
        }
        // `extra_kwargs = {"label": {"source": "name"}}`
        let extra = ExprRef::member(graph, self.holder, "extra_kwargs");
        let is_sourced = |name| extra.is_some_and(|it| may_hold(it, &[name, "source"]));
        for (name, site) in self.strings(&["fields"]) {
            if !self.defines(&[name]) && !(is_serializer && (name == "url" || is_sourced(name))) {
                self.fields.read(self.model, name, &site, out);
            }
        }
    }

    fn defines(&self, names: &[&str]) -> bool {
        names.iter().any(|it| self.fields.graph.class_member(self.class, it).is_some())
    }

    fn of_view(&self, out: &mut Tables) {
        if self.fields.graph.class(self.class).subclasses.is_empty() {
            self.look_up(&["fields", "ordering"], out);
        }
    }

    fn of_admin(&self, out: &mut Tables) {
        self.look_up(&ADMIN_LOOKUPS, out);
        let mut shown = vec!["list_display", "readonly_fields"];
        if !self.defines(&["form", "get_form", "get_formset"]) {
            shown.extend(["fields", "fieldsets"]);
        }
        for (name, site) in self.strings(&shown) {
            let is_assigned = self.fields.graph.has_field(self.class, name);
            if !self.defines(&["__getattr__", name]) && !is_assigned && name != "action_checkbox" {
                self.fields.read(self.model, name, &site, out);
            }
        }
    }

    fn look_up(&self, options: &[&str], out: &mut Tables) {
        let may_be_annotated = self.class != self.model
            && self.defines(&["get_queryset", "queryset"])
            || self.fields.graph.class_member(self.model, "objects").is_some();
        let query = Query::new(self.model, may_be_annotated);
        for (path, site) in self.strings(options) {
            query.look_up(self.fields, path.trim_start_matches(['^', '=', '@']), &site, out);
        }
    }

    /// The names in these options, each with where it stands.
    fn strings(&self, options: &[&str]) -> Vec<(&'a str, Site)> {
        let graph = self.fields.graph;
        let mut found = Vec::new();
        for option in options.iter().filter_map(|it| graph.class_member(self.holder, it)) {
            let is_fieldsets = graph.name(option) == "fieldsets";
            let names = names_in(ExprRef::value_of(graph, option), !is_fieldsets, MOST_NESTING);
            found.extend(names.into_iter().map(|name| (name, site_of(graph, option, name))));
        }
        found
    }
}

/// Lists within lists, as in an admin's `fieldsets`.
const MOST_NESTING: usize = 6;

/// The strings of nested lists if `takes_all`, and those under `fields` in any case.
fn names_in<'a>(expr: ExprRef<'_, 'a>, takes_all: bool, depth: usize) -> Vec<&'a str> {
    let (expr, Some(depth)) = (expr.constant(), depth.checked_sub(1)) else { return Vec::new() };
    let facts = expr.facts();
    match expr.expr() {
        Expr::Str(name) => Vec::from_iter(takes_all.then(|| facts.name(name))),
        // The parts of an f-string are no names.
        Expr::Join(parts)
            if facts.items(parts).iter().any(|it| facts.string(it.value).is_some()) =>
        {
            Vec::new()
        }
        Expr::Sequence(_) | Expr::Join(_) => {
            expr.elements().into_iter().flat_map(|it| names_in(it, takes_all, depth)).collect()
        }
        _ => expr
            .keyword("fields")
            .or(expr.get("fields"))
            .map_or(Vec::new(), |it| names_in(it, true, depth)),
    }
}

/// Whether nested dictionaries may have a value under these keys. One that is computed may.
fn may_hold(dict: ExprRef<'_, '_>, keys: &[&str]) -> bool {
    let dict = dict.constant();
    let (Expr::Dict(_), [first, rest @ ..]) = (dict.expr(), keys) else { return true };
    let fits = |key| dict.at(key).text().is_none_or(|it| it == *first);
    pairs_of(dict.facts(), dict.expr())
        .any(|(key, value)| fits(key) && may_hold(dict.at(value), rest))
}

fn site_of(graph: &Graph<'_>, option: Sym, name: &str) -> Site {
    let facts = graph.facts(option.file);
    let spelled =
        facts.uses.iter().find(|it| it.owner == option.id && facts.string(it.expr) == Some(name));
    spelled
        .map_or_else(|| Site::of_symbol(graph, option), |it| Site::of_use(graph, option.file, it))
}
