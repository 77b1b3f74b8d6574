//! What a model has stored. Migrations spell fields and options the same way.

use super::index::{field, field_class, is_abstract, is_model, option, option_value};
use crate::frameworks::expressions::has_spread;
use crate::frameworks::origin::{
    constant, elements, literal, outside_base_names, outside_bases, text, texts,
};
use crate::frameworks::schema::{Aspects, Table, TablePart};
use crate::graph::{ClassId, FileId, Graph, Sym};
use crate::python::{ExprId, SymbolKind, Traits};

/// The part that holds a table's options.
pub const OPTIONS: &str = "Meta";

/// Absent for a model that has no table of Django's making.
pub fn table(graph: &Graph<'_>, model: ClassId) -> Option<Table> {
    let sym = graph.class(model).sym;
    let is = |name, usual| {
        option(graph, model, name).is_none_or(|it| option_value(graph, it) == Some(usual))
    };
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
    let models = graph.class(model).lineage.iter().copied().filter(|it| is_model(graph, *it));
    let (given, concrete): (Vec<_>, Vec<_>) =
        models.partition(|it| *it == model || is_abstract(graph, *it));
    // What a concrete parent inherits is in the parent's table.
    let is_taken =
        |base: &ClassId| concrete.iter().any(|it| graph.class(*it).lineage.contains(base));
    let given = given.into_iter().filter(|it| !is_taken(it));
    for &member in given.flat_map(|it| &graph.class(it).members) {
        let (name, symbol) = (graph.name(member), graph.symbol(member));
        if symbol.kind != SymbolKind::Variable || graph.class_member(model, name) != Some(member) {
            continue;
        }
        let is_plain = !symbol.traits.intersects(Traits::CONDITIONAL | Traits::REBOUND);
        let is_renamed = |arguments| graph.facts(member.file).keyword(arguments, "name").is_some();
        let part = match field(graph, member) {
            Some(it) if it.class.is_some() && is_plain && !is_renamed(it.arguments) => {
                column(graph, member.file, name, symbol.value)
            }
            _ if graph.facts(member.file).is_literal(symbol.value, "None") => continue,
            _ => TablePart::possible(name),
        };
        table.parts.push((part, member));
    }
}

fn add_options(graph: &Graph<'_>, model: ClassId, table: &mut Table) {
    let value = |option: Sym| (option.file, graph.symbol(option).value);
    for list in ["indexes", "constraints"].iter().filter_map(|it| option(graph, model, it)) {
        for (file, item) in elements(graph, list.file, value(list).1) {
            match index_names(graph, file, item).into_iter().next() {
                Some(name) => table.parts.push((TablePart::bare(name), list)),
                None => table.unread.push(graph.name(list).to_owned()),
            }
        }
    }
    let meta = graph.class_member(model, OPTIONS);
    let is_whole = meta
        .and_then(|it| graph.class_id(it))
        .is_none_or(|it| outside_bases(graph, it).next().is_none());
    if is_whole {
        let aspects = options(graph, |name| option(graph, model, name).map(value));
        table.parts.push((
            TablePart { aspects, ..TablePart::possible(OPTIONS) },
            meta.unwrap_or(table.model),
        ));
    } else {
        table.unread.push(OPTIONS.to_owned());
    }
}

/// The aspects of [`OPTIONS`], from what `given` has for each name.
pub fn options(graph: &Graph<'_>, given: impl Fn(&str) -> Option<(FileId, ExprId)>) -> Aspects {
    let read = |name| match given(name) {
        Some((file, value)) => Some((name, option_aspect(graph, file, name, value)?)),
        None => Some((name, "None".to_owned())),
    };
    ["db_table", "unique_together"].into_iter().filter_map(read).collect()
}

pub fn option_aspect(graph: &Graph<'_>, file: FileId, name: &str, value: ExprId) -> Option<String> {
    if name == "db_table" {
        return literal(graph, file, value).map(str::to_owned);
    }
    let facts = graph.facts(file);
    // `set()`, and `set([...])` as older migrations have it.
    let value = match facts.uncalled(value) {
        (callee, [inner]) if facts.last_name(callee) == Some("set") => inner.value,
        (callee, []) if facts.last_name(callee) == Some("set") => return Some("None".to_owned()),
        _ => value,
    };
    let groups =
        || elements(graph, file, value).into_iter().map(|(file, it)| texts(graph, file, it));
    let groups = texts(graph, file, value).map(|one| vec![one]).or_else(|| groups().collect())?;
    let mut groups: Vec<String> = groups
        .iter()
        .filter(|it| !it.is_empty())
        .map(|it| format!("({})", it.join(", ")))
        .collect();
    groups.sort();
    Some(if groups.is_empty() { "None".to_owned() } else { groups.join(", ") })
}

/// What an index or a constraint goes by: its name, and an index also by its fields, as Django
/// names one that has no name.
pub fn index_names(graph: &Graph<'_>, file: FileId, index: ExprId) -> Vec<String> {
    let (file, index) = constant(graph, file, index);
    let facts = graph.facts(file);
    let arguments = facts.uncalled(index).1;
    let name = match facts.keyword(arguments, "name").map(|it| text(graph, file, it)) {
        Some(Some(name)) if !name.contains('%') => Some(name.to_owned()),
        Some(_) => return Vec::new(),
        None => None,
    };
    let fields = facts.keyword(arguments, "fields").and_then(|it| texts(graph, file, it));
    name.into_iter().chain(fields.map(|it| format!("Index({})", it.join(", ")))).collect()
}

/// `call` makes a field. Only Django's own classes are known to do as their arguments say.
pub fn column(graph: &Graph<'_>, file: FileId, name: &str, call: ExprId) -> TablePart {
    let facts = graph.facts(file);
    let (callee, arguments) = facts.uncalled(call);
    let Some(class) = field_class(graph, file, callee) else {
        return TablePart::bare(name);
    };
    let may_have_more = has_spread(facts, arguments);
    let is_key = matches!(class.as_str(), "ForeignKey" | "OneToOneField");
    let usual_length = match class.as_str() {
        "EmailField" => "254",
        "URLField" => "200",
        "FileField" | "ImageField" | "FilePathField" => "100",
        "SlugField" => "50",
        _ => "None",
    };
    let stored = [
        ("null", Some("False").filter(|_| class != "NullBooleanField")),
        ("unique", Some("False").filter(|_| class != "OneToOneField")),
        ("primary_key", Some("False")),
        ("db_index", Some(if is_key || class == "SlugField" { "True" } else { "False" })),
        ("db_column", Some("None")),
        (
            "max_length",
            Some(usual_length)
                .filter(|_| !matches!(class.as_str(), "UUIDField" | "GenericIPAddressField")),
        ),
        ("max_digits", Some("None")),
        ("decimal_places", Some("None")),
    ];
    let read = |(aspect, usual): (&'static str, Option<&str>)| {
        let value = match facts.keyword(arguments, aspect) {
            Some(value) => usual.and(literal(graph, file, value)),
            None => usual.filter(|_| !may_have_more),
        };
        Some((aspect, value?.to_owned()))
    };
    let mut aspects: Aspects = stored.into_iter().filter_map(read).collect();
    aspects.insert("type", class);
    TablePart::new(name, aspects)
}
