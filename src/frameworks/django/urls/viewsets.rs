//! The routes that a router of Django REST framework makes for each viewset.

use rustc_hash::FxHashMap;

use super::serializers::allows;
use super::{Included, Route, UrlWalk};
use crate::frameworks::django::templates::model_name;
use crate::frameworks::http::RouteAddress;
use crate::frameworks::{Codebase, Effect, ExprRef, METHODS, Site};
use crate::python::Use;
use crate::python::expressions::method_calls;
use crate::semantic::origin::{outside_base_names, symbol_named};
use crate::semantic::{FileId, Key, Sym};

/// Each standard action with its method, its route's name, and the mixin that has it.
const ACTIONS: [(&str, &str, &str, &str); 6] = [
    ("list", "get", "list", "List"),
    ("create", "post", "list", "Create"),
    ("retrieve", "get", "detail", "Retrieve"),
    ("update", "put", "detail", "Update"),
    ("partial_update", "patch", "detail", "Update"),
    ("destroy", "delete", "detail", "Destroy"),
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
pub fn add(walk: &mut UrlWalk<'_, '_, '_>, router: ExprRef<'_, '_>, at: &Included) -> bool {
    let graph = walk.graph;
    let Some(router) = symbol_named(graph, router.file, router.id) else { return false };
    let value = ExprRef::value_of(graph, router);
    let classes =
        Vec::from_iter(value.facts().alternatives(value.id).into_iter().map(|it| value.at(it)));
    if !classes.iter().all(|it| it.origin().starts_with("rest_framework.routers.")) {
        return false;
    }
    let root = Route::new(at.address.clone(), Site::of_symbol(graph, router));
    walk.add(Route { method: Some("get"), name: Some(Key::of("api-root")), ..root }, at);
    let has_suffixes = at.has_suffixes || classes.iter().any(|it| it.name() == "DefaultRouter");
    let at = &Included { has_suffixes, ..at.clone() };
    let registered = walk.registrations.get(&router).cloned().unwrap_or_default();
    let slash = value.argument(0, "trailing_slash").and_then(ExprRef::flag);
    let mut add = |file, site| add_viewset(walk, file, site, at, slash != Some("False"));
    let unread = registered.into_iter().filter(|(file, site)| add(*file, site).is_none());
    unread.count() == 0 && !value.facts().may_mention("registry")
}

/// A piece of a path. It is a regular expression unless the router has `use_regex_path=False`.
fn address_of(text: &Key) -> RouteAddress {
    let is_regex = !text.raw().contains('<') || text.raw().contains("(?");
    let own = if is_regex { RouteAddress::of_regex(text, true) } else { RouteAddress::of(text) };
    own.then(&RouteAddress::root())
}

fn add_viewset(
    walk: &mut UrlWalk<'_, '_, '_>,
    file: FileId,
    site: &Use,
    at: &Included,
    has_slash: bool,
) -> Option<()> {
    let (graph, call) = (walk.graph, ExprRef::new(walk.graph, file, site.expr));
    let prefix = Some(call.argument(0, "prefix")?.key()).filter(Key::is_worked_out)?;
    let class = call.argument(1, "viewset")?.class()?;
    let (viewset, own) = (graph.class(class).sym, |name| graph.class_member(class, name));
    let basename = match call.argument(2, "basename") {
        Some(given) => given.key(),
        None => ExprRef::member(graph, class, "queryset").map_or_else(Key::unknown, model_name),
    };
    let list = at.address.then(&address_of(&prefix));
    let is_custom = own("lookup_value_regex").or(own("lookup_value_converter")).is_some();
    let detail = list.then(&address_of(&Key::of(if is_custom { "<path:pk>" } else { "<pk>" })));
    let mut add = |address: RouteAddress, method, name: &Key, action: Option<Sym>| {
        let address = if has_slash { address } else { address.without_slash() };
        let name = Some(basename.then(&Key::of("-")).then(name));
        let (handler, effects) = (action.or(Some(viewset)), vec![Effect::Value(viewset)]);
        walk.add(
            Route {
                address,
                method,
                site: Site::of_use(graph, file, site),
                name,
                handler,
                effects,
            },
            at,
        );
    };
    for (action, method, name, mixin) in ACTIONS {
        let has_action = |base| match base {
            "ViewSet" | "GenericViewSet" => false,
            "ReadOnlyModelViewSet" => method == "get",
            _ => base.ends_with("ViewSet") || base.starts_with(mixin),
        };
        let is_there = own(action).is_some() || outside_base_names(graph, class).any(has_action);
        if is_there && allows(graph, class, method) {
            let address = if name == "detail" { &detail } else { &list };
            add(address.clone(), Some(method), &Key::of(name), own(action));
        }
    }
    for &member in graph.ancestors(class).flat_map(|ancestor| &ancestor.members) {
        let (name, decorators) = (graph.name(member), graph.symbol(member).decorators);
        let decorators = graph.facts(member.file).items(decorators).iter();
        let decorators = decorators.map(|it| ExprRef::new(graph, member.file, it.value));
        for action in decorators.filter(|it| it.name() == "action") {
            let given = |at, keyword, usual: &str| {
                action.argument(at, keyword).map_or(Key::of(usual), ExprRef::key)
            };
            let is_detail = action.argument(1, "detail").and_then(ExprRef::flag) == Some("True");
            let path = address_of(&given(2, "url_path", name));
            let address = (if is_detail { &detail } else { &list }).then(&path);
            let listed = action.argument(0, "methods").map_or(Some(vec!["get"]), ExprRef::texts);
            // `@action.mapping` may add to the methods that it lists.
            let listed =
                listed.filter(|_| !graph.facts(member.file).names().any(|it| it == "mapping"));
            let known = |it: &str| METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(it));
            for method in listed.map_or(vec![None], |it| it.into_iter().map(known).collect()) {
                let name = given(3, "url_name", &name.replace('_', "-"));
                add(address.clone(), method, &name, Some(member));
            }
        }
    }
    Some(())
}
