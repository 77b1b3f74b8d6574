//! The routes that a router of Django REST framework makes for each viewset.

use rustc_hash::FxHashMap;

use super::templates::model_of;
use super::urls::{Included, UrlWalk};
use crate::frameworks::expressions::{method_calls, unsubscripted};
use crate::frameworks::http::{RouteAddress, route};
use crate::frameworks::origin::symbol_named;
use crate::frameworks::{Codebase, Entry, Key, Site, Speller};
use crate::graph::{ClassId, FileId, Graph, Sym, Target};
use crate::python::{ExprId, Use};

/// Each standard action with its method, whether it is for one object, and the mixin that has it.
const ACTIONS: [(&str, &str, bool, &str); 6] = [
    ("list", "get", false, "List"),
    ("create", "post", false, "Create"),
    ("retrieve", "get", true, "Retrieve"),
    ("update", "put", true, "Update"),
    ("partial_update", "patch", true, "Update"),
    ("destroy", "delete", true, "Destroy"),
];

pub fn registrations<'a>(codebase: &Codebase<'_, 'a>) -> FxHashMap<Sym, Vec<(FileId, &'a Use)>> {
    let graph = codebase.graph;
    let mut found: FxHashMap<_, Vec<_>> = FxHashMap::default();
    if !codebase.uses(&["rest_framework"]) {
        return found;
    }
    for file in codebase.mentioning(&["register"]) {
        for (site, router, _) in method_calls(graph.facts(file), "register") {
            if let Some(router) = symbol_named(graph, file, router) {
                found.entry(router).or_default().push((file, site));
            }
        }
    }
    found
}

/// For `router.urls`. Says whether all its routes are known.
pub fn add(walk: &mut UrlWalk<'_, '_, '_>, file: FileId, router: ExprId, at: &Included) -> bool {
    let graph = walk.graph;
    let Target::Symbol(router) = graph.resolve(file, router) else { return false };
    let facts = graph.facts(router.file);
    let is_stock = |made: ExprId| {
        let class = facts.dotted(facts.uncalled(made).0).unwrap_or_default();
        class.starts_with("rest_framework.routers.")
    };
    if !facts.alternatives(graph.symbol(router).value).into_iter().all(is_stock) {
        return false;
    }
    let root = route(&at.address, Some("get"), Site::of_symbol(graph, router));
    walk.add(root, &at.address, Some(&Key::of("api-root")), at);
    let registered = walk.registrations.get(&router).cloned().unwrap_or_default();
    let unread =
        registered.into_iter().filter(|(file, site)| add_viewset(walk, *file, site, at).is_none());
    unread.count() == 0 && !facts.may_mention("registry")
}

fn add_viewset(
    walk: &mut UrlWalk<'_, '_, '_>,
    file: FileId,
    site: &Use,
    at: &Included,
) -> Option<()> {
    let (graph, facts) = (walk.graph, walk.graph.facts(file));
    let (arguments, speller) = (facts.uncalled(site.expr).1, Speller::new(graph, file));
    let prefix = speller.literal(facts.argument(arguments, 0, "prefix")?)?;
    let viewset = symbol_named(graph, file, facts.argument(arguments, 1, "viewset")?)?;
    let class = graph.class_id(viewset)?;
    let basename = match facts.argument(arguments, 2, "basename") {
        Some(given) => speller.literal(given),
        None => model_of(graph, class).map(str::to_lowercase),
    };
    let basename = basename.map_or_else(Key::unknown, |name| Key::of(&name));
    let list = at
        .address
        .then(&RouteAddress::of_regex(&Key::of(&prefix), true))
        .then(&RouteAddress::root());
    let is_custom = graph.class_member(class, "lookup_value_regex").is_some();
    let detail =
        list.then(&RouteAddress::of(&Key::of(if is_custom { "<path:pk>/" } else { "<pk>/" })));
    let mut add = |address: &RouteAddress, method, name: &str, action: Option<Sym>| {
        let entry = route(address, method, Site::of_use(graph, file, site)).handled_by(viewset);
        let name = basename.then(&Key::of(&format!("-{name}")));
        let entry = Entry { handler: action.or(entry.handler), is_exclusive: true, ..entry };
        walk.add(entry, address, Some(&name), at);
    };
    for (action, method, is_detail, mixin) in ACTIONS {
        if graph.class_member(class, action).is_some() || inherits(graph, class, mixin, method) {
            let (address, name) = if is_detail { (&detail, "detail") } else { (&list, "list") };
            add(address, Some(method), name, graph.class_member(class, action));
        }
    }
    for member in graph.ancestors(class).flat_map(|ancestor| &ancestor.members) {
        let facts = graph.facts(member.file);
        for (_, arguments) in facts.decorators(member.id).filter(|(name, _)| *name == "action") {
            let given = |keyword| {
                Speller::new(graph, member.file).literal(facts.keyword(arguments, keyword)?)
            };
            let is_detail = facts
                .argument(arguments, 1, "detail")
                .is_some_and(|it| facts.is_literal(it, "True"));
            let path = given("url_path").unwrap_or_else(|| graph.name(*member).to_owned());
            let address = (if is_detail { &detail } else { &list })
                .then(&RouteAddress::of_regex(&Key::of(&format!("{path}/")), true));
            let name = given("url_name").unwrap_or_else(|| graph.name(*member).replace('_', "-"));
            // `@action.mapping` may add to the methods that it lists.
            add(&address, None, &name, Some(*member));
        }
    }
    Some(())
}

/// Whether a base outside the project may have the action.
fn inherits(graph: &Graph<'_>, class: ClassId, mixin: &str, method: &str) -> bool {
    graph.ancestors(class).any(|ancestor| {
        let (file, facts) = (ancestor.sym.file, graph.facts(ancestor.sym.file));
        facts.items(graph.symbol(ancestor.sym).bases).iter().any(|base| {
            let named = unsubscripted(facts, base.value);
            match facts.last_name(named).unwrap_or_default() {
                _ if matches!(graph.resolve(file, named), Target::Symbol(_)) => false,
                "ViewSet" | "GenericViewSet" => false,
                "ReadOnlyModelViewSet" => method == "get",
                name => name.ends_with("ViewSet") || name.starts_with(mixin),
            }
        })
    })
}
