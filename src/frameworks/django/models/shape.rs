//! What a model has stored. Migrations spell fields and options the same way.

use super::index::{field, field_class, is_abstract, is_model, option, option_symbol};
use crate::frameworks::ExprRef;
use crate::frameworks::schema::{Table, TablePart, UNSET, declared};
use crate::python::{SymbolKind, Traits};
use crate::semantic::origin::{outside_base_names, outside_bases};
use crate::semantic::{ClassId, Graph};

/// The part that holds a table's options.
pub const OPTIONS: &str = "Meta";

/// The options of a field, an index or a constraint that the database does not hold, and those that
/// hold a whole field.
const NOT_STORED: &str = "allow_files allow_folders allow_unicode auto_created auto_now auto_now_add
    base_field blank choices db_comment decoder default editable encoder error_messages height_field
    help_text limit_choices_to match name on_delete output_field parent_link path protocol recursive
    related_name related_query_name serialize size storage swappable symmetrical through
    through_fields to to_field unique_for_date unique_for_month unique_for_year unpack_ipv4 upload_to
    validators verbose_name violation_error_code violation_error_message width_field";

/// Absent for a model that has no table of Django's making.
pub fn table(graph: &Graph<'_>, model: ClassId) -> Option<Table> {
    let sym = graph.class(model).sym;
    let is = |name, usual| option(graph, model, name).is_none_or(|it| it.literal() == Some(usual));
    let has_table = !is_abstract(graph, model) && is("managed", "True") && is("proxy", "False");
    if !has_table || graph.symbol(sym).traits.contains(Traits::CONDITIONAL) {
        return None;
    }
    let decorators = graph.facts(sym.file).decorators(sym.id).map(|(name, _)| name);
    let mut table = Table {
        name: graph.name(sym).to_lowercase(),
        model: sym,
        parts: Vec::new(),
        unread: outside_base_names(graph, model).chain(decorators).map(str::to_owned).collect(),
    };
    add_fields(graph, model, &mut table);
    add_options(graph, model, &mut table);
    Some(table)
}

fn add_fields(graph: &Graph<'_>, model: ClassId, table: &mut Table) {
    let models = graph.class(model).mro.iter().copied().filter(|it| is_model(graph, *it));
    let (given, concrete): (Vec<_>, Vec<_>) =
        models.partition(|it| *it == model || is_abstract(graph, *it));
    // What a concrete parent inherits is in the parent's table.
    let is_taken = |base: &ClassId| concrete.iter().any(|it| graph.class(*it).mro.contains(base));
    let given = given.into_iter().filter(|it| !is_taken(it));
    for &member in given.flat_map(|it| &graph.class(it).members) {
        let (name, symbol) = (graph.name(member), graph.symbol(member));
        if symbol.kind != SymbolKind::Variable || graph.class_member(model, name) != Some(member) {
            continue;
        }
        let is_plain = !symbol.traits.intersects(Traits::CONDITIONAL | Traits::REBOUND);
        let part = match field(graph, member) {
            Some(it) if it.class.is_some() && is_plain && it.call.keyword("name").is_none() => {
                column(name, it.call)
            }
            _ if graph.facts(member.file).is_literal(symbol.value, "None") => continue,
            _ => TablePart::possible(name),
        };
        table.parts.push((part, member));
    }
}

fn add_options(graph: &Graph<'_>, model: ClassId, table: &mut Table) {
    for list in ["indexes", "constraints"].iter().filter_map(|it| option_symbol(graph, model, it)) {
        for item in ExprRef::value_of(graph, list).elements() {
            match index_parts(item).into_iter().next() {
                Some(part) => table.parts.push((part, list)),
                None => table.unread.push(graph.name(list).to_owned()),
            }
        }
    }
    let meta = graph.class_member(model, OPTIONS);
    let class = meta.and_then(|it| graph.class_id(it));
    if class.is_none_or(|it| outside_bases(graph, it).next().is_none()) {
        let part = options(|name| option(graph, model, name));
        table.parts.push((part, meta.unwrap_or(table.model)));
    } else {
        table.unread.push(OPTIONS.to_owned());
    }
}

/// The part [`OPTIONS`], from what `given` has for each name.
pub fn options<'g, 'a: 'g>(given: impl Fn(&str) -> Option<ExprRef<'g, 'a>>) -> TablePart {
    let read = |name: &str| {
        (name.to_owned(), given(name).map_or(Some(UNSET.to_owned()), |it| option_aspect(name, it)))
    };
    let aspects = ["db_table", "order_with_respect_to", "unique_together"].map(read).into();
    TablePart { aspects, ..TablePart::possible(OPTIONS) }
}

pub fn option_aspect(name: &str, value: ExprRef<'_, '_>) -> Option<String> {
    // `set()`, and `set([...])` as older migrations have it.
    let value = match (value.name(), value.positional().next()) {
        _ if name != "unique_together" => return value.literal().map(str::to_owned),
        ("set", Some(inner)) => inner,
        ("set", None) => return Some("None".to_owned()),
        _ => value,
    };
    let several = || value.elements().into_iter().map(ExprRef::texts).collect();
    let groups = value.texts().map(|one| vec![one]).or_else(several)?;
    let groups = groups.iter().filter(|it| !it.is_empty());
    let mut groups: Vec<String> = groups.map(|it| format!("({})", it.join(", "))).collect();
    groups.sort();
    Some(if groups.is_empty() { "None".to_owned() } else { groups.join(", ") })
}

/// An index or a constraint under its name. An index may also go by its fields, as Django names one
/// that has no name.
pub fn index_parts(index: ExprRef<'_, '_>) -> Vec<TablePart> {
    let index = index.constant();
    let name = match index.keyword("name").map(ExprRef::text) {
        Some(Some(name)) if !name.contains('%') => Some(name.to_owned()),
        Some(_) => return Vec::new(),
        None => None,
    };
    let fields = index.keyword("fields").and_then(ExprRef::texts);
    let mut names = name.into_iter().chain(fields.map(|it| format!("Index({})", it.join(", "))));
    let Some(first) = names.next() else { return Vec::new() };
    let mut part = TablePart::new(first, declared(index, NOT_STORED));
    part.is_open = index.has_spread() || !index.origin().starts_with("django.");
    // Django 5.1 renamed it.
    if let Some(condition) = part.aspects.remove("check") {
        part.set("condition", condition.as_deref());
    }
    let expressions: Option<Vec<_>> = index.positional().map(ExprRef::spelled).collect();
    if expressions.as_ref().is_none_or(|it| !it.is_empty()) {
        part.set("expressions", expressions.map(|it| it.join(", ")).as_deref());
    }
    [part].into_iter().chain(names.map(TablePart::possible)).collect()
}

/// `call` makes a field. Only Django's own classes are known to do as their arguments say.
pub fn column(name: &str, call: ExprRef<'_, '_>) -> TablePart {
    let Some(class) = field_class(call) else { return TablePart::bare(name).into_column() };
    let is_key = matches!(class.as_str(), "ForeignKey" | "OneToOneField");
    let length = match class.as_str() {
        "EmailField" => Some("254"),
        "URLField" => Some("200"),
        "FileField" | "ImageField" | "FilePathField" => Some("100"),
        "SlugField" => Some("50"),
        "UUIDField" | "GenericIPAddressField" | "TextField" => None,
        _ => Some(UNSET),
    };
    // An option that the class fixes or ignores has no default, and is not compared.
    let defaults = [
        ("null", Some("False").filter(|_| class != "NullBooleanField")),
        ("unique", Some("False").filter(|_| class != "OneToOneField")),
        ("db_index", Some(if is_key || class == "SlugField" { "True" } else { "False" })),
        ("db_constraint", Some("True")),
        ("max_length", length),
    ];
    let mut part = TablePart::new(name, declared(call, NOT_STORED)).into_column();
    part.is_open = call.has_spread();
    for (aspect, default) in defaults {
        if default.is_none() || part.aspect(aspect) == Some(UNSET) {
            part.set(aspect, default);
        }
    }
    if is_key || class == "ManyToManyField" {
        part.set("to", call.argument(0, "to").and_then(related_model).as_deref());
        // Python carries out all but `DB_CASCADE` and its like.
        let action = call.argument(1, "on_delete").map(ExprRef::name);
        part.set("on_delete", action.map(|it| if it.starts_with("DB_") { it } else { UNSET }));
    }
    part.set("type", Some(&class));
    part
}

/// The model's name in small letters, as migrations have it.
fn related_model(target: ExprRef<'_, '_>) -> Option<String> {
    let (graph, class) = (target.graph, target.class());
    // A proxy has the table of its parent.
    let class = class.filter(|it| option(graph, *it, "proxy").is_none());
    let name = class.map(|it| graph.name(graph.class(it).sym)).or(target.text())?;
    Some(name.rsplit('.').next()?.to_lowercase()).filter(|it| it != "self")
}
