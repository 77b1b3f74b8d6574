//! What a view of Django REST framework takes and gives, as its serializer lists it.

use crate::frameworks::expressions::is_given_as;
use crate::frameworks::origin::symbol_named;
use crate::frameworks::{Contract, ContractField, Entry};
use crate::graph::{ClassId, Graph, Sym};
use crate::python::{Expr, Item};

/// With one of these, a view or a serializer may not keep to the list.
const OVERRIDES: [&str; 6] = [
    "get_serializer_class",
    "get_serializer",
    "get_fields",
    "get_field_names",
    "to_representation",
    "to_internal_value",
];

pub fn contract(graph: &Graph<'_>, entry: &Entry) -> Option<Contract> {
    let is_plain =
        |it: &ClassId| OVERRIDES.iter().all(|name| graph.class_member(*it, name).is_none());
    // A handler that is a method is the project's own, and may do anything.
    let view = graph.class_id(entry.handler?).filter(is_plain)?;
    let named = graph.class_member(view, "serializer_class")?;
    let serializer = symbol_named(graph, named.file, graph.symbol(named).value)?;
    let serializer = graph.class_id(serializer).filter(is_plain)?;
    let (reads, writes) = match entry.name.split_once(' ') {
        Some((method, _)) => (method != "DELETE", matches!(method, "POST" | "PUT")),
        None => {
            (true, has_base_with(graph, view, "Create") || has_base_with(graph, view, "Update"))
        }
    };
    let mut contract = Contract::default();
    contract.described.extend(reads.then(String::new));
    for (name, listed_by) in names(graph, serializer)? {
        let declared = graph.class_member(serializer, name);
        let (kind, options) = declared.and_then(|it| declaration(graph, it)).unwrap_or_default();
        let source = declared.unwrap_or(listed_by);
        let facts = graph.facts(source.file);
        let is_set = |option, value| is_given_as(facts, options, option, value);
        let field = || ContractField { name: name.to_owned(), at: graph.location(source) };
        if reads && !is_set("write_only", "True") {
            contract.given.push(field());
        }
        let is_optional = is_set("read_only", "True")
            || is_set("required", "False")
            || facts.keyword(options, "default").is_some()
            || ["Method", "ReadOnly", "Hidden", "Identity", "StringRelated", "Boolean"]
                .iter()
                .any(|it| kind.contains(it));
        match declared {
            Some(_) if writes && !is_optional => contract.required.push(field()),
            Some(_) => {}
            // The model decides.
            None => contract.undecided.push(name.to_owned()),
        }
    }
    Some(contract)
}

/// Each with the symbol that lists or declares it. Absent if they are not all in the code.
fn names<'a>(graph: &Graph<'a>, serializer: ClassId) -> Option<Vec<(&'a str, Sym)>> {
    let Some(meta) = graph.class_member(serializer, "Meta") else {
        let members = graph.ancestors(serializer).flat_map(|class| &class.members);
        let declared = members.filter(|it| declaration(graph, **it).is_some());
        return Some(declared.map(|it| (graph.name(*it), *it)).collect());
    };
    let list = graph.class_member(graph.class_id(meta)?, "fields")?;
    let facts = graph.facts(list.file);
    let Expr::Sequence(items) = facts.expr(graph.symbol(list).value) else { return None };
    facts.items(items).iter().map(|item| Some((facts.string(item.value)?, list))).collect()
}

/// The class and the arguments of `total = IntegerField(...)`.
fn declaration<'a>(graph: &Graph<'a>, member: Sym) -> Option<(&'a str, &'a [Item])> {
    let facts = graph.facts(member.file);
    let Expr::Call(class, arguments) = facts.expr(graph.symbol(member).value) else { return None };
    let name =
        facts.last_name(class).filter(|it| it.ends_with("Field") || it.ends_with("Serializer"))?;
    Some((name, facts.items(arguments)))
}

fn has_base_with(graph: &Graph<'_>, view: ClassId, word: &str) -> bool {
    graph.ancestors(view).any(|ancestor| {
        let facts = graph.facts(ancestor.sym.file);
        let mut bases = facts.items(graph.symbol(ancestor.sym).bases).iter();
        bases.any(|base| facts.last_name(base.value).is_some_and(|name| name.contains(word)))
    })
}
