//! The fields that a class's options name: a model's own, a form's, a serializer's, an admin's.

use super::ModelFields;
use super::queries::Query;
use crate::frameworks::expressions::value_under;
use crate::frameworks::origin::{class_named, constant, elements, origin, outside_bases};
use crate::frameworks::{Site, Tables};
use crate::graph::{ClassId, FileId, Graph, Sym};
use crate::python::{Expr, ExprId, Role};

const ADMIN_BASES: [&str; 2] = ["django.contrib.admin.", "django.contrib.auth.admin."];
const VIEW_BASES: [&str; 2] = ["django.views.", "django.contrib.auth.mixins."];

/// Options that hold lookups.
const ADMIN_LOOKUPS: [&str; 9] = [
    "list_filter",
    "search_fields",
    "ordering",
    "date_hierarchy",
    "raw_id_fields",
    "list_editable",
    "filter_horizontal",
    "filter_vertical",
    "autocomplete_fields",
];

pub fn find(fields: &ModelFields<'_, '_>, file: FileId, out: &mut Tables) {
    let (graph, facts) = (fields.graph, fields.graph.facts(file));
    for class in facts.symbol_ids().filter_map(|id| graph.class_id(file.sym(id))) {
        let sym = graph.class(class).sym;
        let meta = graph.own_member(sym, "Meta").and_then(|it| graph.class_id(it));
        let model_of = |holder: ClassId| {
            let model = graph.class_member(holder, "model")?;
            class_named(graph, model.file, graph.symbol(model).value)
        };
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

/// Whether the class has outside bases, and the name of each has one of these in it.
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
        if is_known
            && graph.class(class).subclasses.is_empty()
            && graph.class_member(class, "get_fields").is_none()
        {
            for (name, site) in self.strings(&["fields"]) {
                if graph.class_member(class, name).is_none() && !(is_serializer && name == "url") {
                    self.fields.read(self.model, name, &site, out);
                }
            }
        }
    }

    fn of_view(&self, out: &mut Tables) {
        if self.fields.graph.class(self.class).subclasses.is_empty() {
            self.look_up(&["fields", "ordering"], out);
        }
    }

    fn of_admin(&self, out: &mut Tables) {
        let (graph, class) = (self.fields.graph, self.class);
        self.look_up(&ADMIN_LOOKUPS, out);
        let has_form = ["form", "get_form", "get_formset"]
            .iter()
            .any(|it| graph.class_member(class, it).is_some());
        let mut shown = vec!["list_display", "readonly_fields"];
        if !has_form {
            shown.extend(["fields", "fieldsets"]);
        }
        let is_dynamic = graph.class_member(class, "__getattr__").is_some();
        for (name, site) in self.strings(&shown) {
            if !is_dynamic
                && graph.class_member(class, name).is_none()
                && !graph.has_field(class, name)
                && name != "action_checkbox"
            {
                self.fields.read(self.model, name, &site, out);
            }
        }
    }

    fn look_up(&self, options: &[&str], out: &mut Tables) {
        let defines = |class, name| self.fields.graph.class_member(class, name).is_some();
        let is_foreign = self.class != self.model && defines(self.class, "get_queryset")
            || defines(self.model, "objects");
        let query = Query::new(self.model, is_foreign);
        for (path, site) in self.strings(options) {
            query.look_up(self.fields, path.trim_start_matches(['^', '=', '@']), &site, out);
        }
    }

    /// The names in these options, each with where it stands.
    fn strings(&self, options: &[&str]) -> Vec<(&'a str, Site)> {
        let graph = self.fields.graph;
        let mut found = Vec::new();
        for option in options.iter().filter_map(|it| graph.class_member(self.holder, it)) {
            let mut names = Vec::new();
            let is_fieldsets = graph.name(option) == "fieldsets";
            let value = (option.file, graph.symbol(option).value);
            gather(graph, value, !is_fieldsets, MOST_NESTING, &mut names);
            found.extend(names.into_iter().map(|name| (name, site_of(graph, option, name))));
        }
        found
    }
}

/// Lists within lists, as in an admin's `fieldsets`.
const MOST_NESTING: usize = 6;

/// Takes the strings of nested lists if `takes`, and those under `fields` in any case.
fn gather<'a>(
    graph: &Graph<'a>,
    (file, expr): (FileId, ExprId),
    takes: bool,
    depth: usize,
    found: &mut Vec<&'a str>,
) {
    let Some(depth) = depth.checked_sub(1) else { return };
    let (file, expr) = constant(graph, file, expr);
    let facts = graph.facts(file);
    let fields = match facts.expr(expr) {
        Expr::Str(name) => return found.extend(takes.then(|| facts.name(name))),
        Expr::Sequence(_) | Expr::Join(_) => {
            // The parts of an f-string are no names.
            let is_text = matches!(facts.expr(expr), Expr::Join(parts) if facts.items(parts).iter().any(|it| facts.string(it.value).is_some()));
            let items = elements(graph, file, expr).into_iter().filter(|_| !is_text);
            return items.for_each(|it| gather(graph, it, takes, depth, found));
        }
        Expr::Call(_, arguments) => facts.keyword(facts.items(arguments), "fields"),
        other => value_under(facts, other, "fields"),
    };
    fields.into_iter().for_each(|it| gather(graph, (file, it), true, depth, found));
}

fn site_of(graph: &Graph<'_>, option: Sym, name: &str) -> Site {
    let facts = graph.facts(option.file);
    let spelled =
        facts.uses.iter().find(|it| it.owner == option.id && facts.string(it.expr) == Some(name));
    spelled
        .map_or_else(|| Site::of_symbol(graph, option), |it| Site::of_use(graph, option.file, it))
}
