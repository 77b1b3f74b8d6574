//! What a view takes and gives: its methods, and what its REST framework serializer lists.

use crate::frameworks::contract::{Contract, Field};
use crate::frameworks::{Entry, ExprRef, METHODS};
use crate::python::Expr;
use crate::semantic::origin::outside_base_names;
use crate::semantic::{ClassId, Graph, Sym};

/// With one of these, a view or a serializer may not keep to the list.
#[rustfmt::skip]
const OVERRIDES: [&str; 6] = [
    "get_serializer_class", "get_serializer", "get_fields", "get_field_names", "to_representation",
    "to_internal_value",
];
/// Parts of the names of field classes that a request may leave out.
const OPTIONAL: [&str; 5] = ["Method", "ReadOnly", "Hidden", "Identity", "StringRelated"];

pub fn contract(graph: &Graph<'_>, entry: &Entry) -> Option<Contract> {
    let mut contract = serialized(graph, entry).unwrap_or_default();
    let view = entry.handler.filter(|_| !entry.name.contains(' '));
    // HEAD and OPTIONS are answered for any view.
    for method in METHODS.into_iter().filter(|it| !matches!(*it, "head" | "options")) {
        match view.and_then(|it| takes(graph, it, method)) {
            Some(true) => contract.methods.push(method),
            Some(false) => contract.refused_methods.push(method),
            None => {}
        }
    }
    Some(contract)
}

/// Whether `http_method_names` lets the class take the method.
pub fn allows(graph: &Graph<'_>, view: ClassId, method: &str) -> bool {
    let methods = ExprRef::member(graph, view, "http_method_names").and_then(ExprRef::texts);
    methods.is_none_or(|all| all.iter().any(|it| it.eq_ignore_ascii_case(method)))
}

/// Absent if the code does not show it.
fn takes(graph: &Graph<'_>, view: Sym, method: &str) -> Option<bool> {
    let Some(class) = graph.class_id(view) else {
        let decorators = graph.facts(view.file).items(graph.symbol(view).decorators).iter();
        return decorators.map(|it| ExprRef::new(graph, view.file, it.value)).find_map(|it| {
            let listed = match it.name() {
                "require_GET" | "require_safe" => vec!["get"],
                "require_POST" => vec!["post"],
                "api_view" | "require_http_methods" => it.positional().next()?.texts()?,
                _ => return None,
            };
            Some(listed.iter().any(|it| it.eq_ignore_ascii_case(method)))
        });
    };
    let is_own = graph.class_member(class, method).is_some();
    let is_bare = graph.class_member(class, "dispatch").is_none()
        && outside_base_names(graph, class).all(|it| matches!(it, "View" | "APIView"));
    let is_allowed = allows(graph, class, method);
    (is_own || is_bare || !is_allowed).then_some(is_own && is_allowed)
}

fn serialized(graph: &Graph<'_>, entry: &Entry) -> Option<Contract> {
    let is_plain =
        |it: &ClassId| OVERRIDES.iter().all(|name| graph.class_member(*it, name).is_none());
    // A handler that is a method is the project's own, and may do anything.
    let view = graph.class_id(entry.handler?).filter(is_plain)?;
    let serializer = ExprRef::member(graph, view, "serializer_class")?.class().filter(is_plain)?;
    let allows = |method: &str| allows(graph, view, method);
    let serves = |method, mixin: &str| {
        allows(method) && outside_base_names(graph, view).any(|it| it.contains(mixin))
    };
    let (reads, writes) = match entry.name.split_once(' ') {
        Some((method, _)) if !allows(method) => return None,
        Some((method, _)) => (method != "DELETE", matches!(method, "POST" | "PUT")),
        None => (true, serves("POST", "Create") || serves("PUT", "Update")),
    };
    let mut contract = Contract::default();
    contract.request.described.push(String::new());
    contract.response.described.extend(reads.then(String::new));
    for (name, listed_by) in names(graph, serializer)? {
        let declared = graph.class_member(serializer, name);
        let call = declared.and_then(|it| declaration(graph, it));
        let given = |option| call?.keyword(option);
        let is_set = |option, value| given(option).and_then(ExprRef::flag) == Some(value);
        let at = graph.location(declared.unwrap_or(listed_by));
        let field = |is_required| Field::new(name, at.clone(), is_required);
        contract
            .response
            .fields
            .extend((reads && !is_set("write_only", "True")).then(|| field(None)));
        let is_optional = is_set("read_only", "True")
            || is_set("required", "False")
            || given("default").is_some()
            || call.is_some_and(|call| OPTIONAL.iter().any(|it| call.name().contains(it)));
        // The model decides for a field that is not declared.
        contract.request.fields.push(field((declared.is_some() && writes).then_some(!is_optional)));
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
    let names = ExprRef::value_of(graph, list).texts().filter(|it| it != &["__all__"])?;
    Some(names.into_iter().map(|it| (it, list)).collect())
}

/// The call in `total = IntegerField(...)`.
fn declaration<'g, 'a>(graph: &'g Graph<'a>, member: Sym) -> Option<ExprRef<'g, 'a>> {
    let call = ExprRef::value_of(graph, member);
    let is_field = call.name().ends_with("Field") || call.name().ends_with("Serializer");
    (is_field && matches!(call.expr(), Expr::Call(..))).then_some(call)
}
