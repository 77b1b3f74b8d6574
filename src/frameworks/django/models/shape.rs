//! What a model has stored. Migrations spell fields and options the same way.

use super::index::{field, field_class, is_abstract, is_model, option, option_symbol};
use crate::frameworks::ExprRef;
use crate::frameworks::schema::{Aspects, Table, TablePart};
use crate::python::{SymbolKind, Traits};
use crate::semantic::origin::{outside_base_names, outside_bases};
use crate::semantic::{ClassId, Graph};

/// The part that holds a table's options.
pub const OPTIONS: &str = "Meta";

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
            match index_names(item).into_iter().next() {
                Some(name) => table.parts.push((TablePart::bare(name), list)),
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
    let read = |name: &'static str| {
        Some((name, given(name).map_or(Some("None".to_owned()), |it| option_aspect(name, it))?))
    };
    let aspects = ["db_table", "unique_together"].into_iter().filter_map(read).collect();
    TablePart { aspects, ..TablePart::possible(OPTIONS) }
}

pub fn option_aspect(name: &str, value: ExprRef<'_, '_>) -> Option<String> {
    // `set()`, and `set([...])` as older migrations have it.
    let value = match (value.name(), value.positional().next()) {
        _ if name == "db_table" => return value.literal().map(str::to_owned),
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

/// What an index or a constraint goes by: its name, and an index also by its fields, as Django
/// names one that has no name.
pub fn index_names(index: ExprRef<'_, '_>) -> Vec<String> {
    let index = index.constant();
    let name = match index.keyword("name").map(ExprRef::text) {
        Some(Some(name)) if !name.contains('%') => Some(name.to_owned()),
        Some(_) => return Vec::new(),
        None => None,
    };
    let fields = index.keyword("fields").and_then(ExprRef::texts);
    name.into_iter().chain(fields.map(|it| format!("Index({})", it.join(", ")))).collect()
}

/// `call` makes a field. Only Django's own classes are known to do as their arguments say.
pub fn column(name: &str, call: ExprRef<'_, '_>) -> TablePart {
    let Some(class) = field_class(call) else { return TablePart::bare(name) };
    let is_key = matches!(class.as_str(), "ForeignKey" | "OneToOneField");
    let length = match class.as_str() {
        "EmailField" => Some("254"),
        "URLField" => Some("200"),
        "FileField" | "ImageField" | "FilePathField" => Some("100"),
        "SlugField" => Some("50"),
        "UUIDField" | "GenericIPAddressField" => None,
        _ => Some("None"),
    };
    // Each option with its default. One that the class fixes has none, and is not compared.
    let stored = [
        ("null", Some("False").filter(|_| class != "NullBooleanField")),
        ("unique", Some("False").filter(|_| class != "OneToOneField")),
        ("primary_key", Some("False")),
        ("db_index", Some(if is_key || class == "SlugField" { "True" } else { "False" })),
        ("db_column", Some("None")),
        ("max_length", length),
        ("max_digits", Some("None")),
        ("decimal_places", Some("None")),
    ];
    let read = |(aspect, default): (&'static str, Option<&str>)| {
        let default = Some(default?).filter(|_| !call.has_spread());
        Some((aspect, call.keyword(aspect).map_or(default, |it| it.literal())?.to_owned()))
    };
    let mut aspects: Aspects = stored.into_iter().filter_map(read).collect();
    aspects.insert("type", class);
    TablePart::new(name, aspects)
}
