//! Which calls send a request.
//!
//! A request is recognised by its shape, `client.get(url)`, as the class of a client is rarely known.
//! In test code, one whose URL cannot be worked out reaches every route.

use super::{METHODS, key};
use crate::frameworks::bases::among;
use crate::python::expressions::{is_given_as, object_of, pairs_of, parameter_name, value_under};
use crate::python::{Expr, ExprId, Facts, Item, SymbolId, SymbolKind, Use};
use crate::semantic::strings::names_an_id;
use crate::semantic::{FileId, Foreign, Graph, Key, StringEvaluator, Sym, Target, Value};

/// Methods that take the HTTP method first, and the URL second.
const WITH_METHOD: [&str; 4] = ["request", "generic", "stream", "build_request"];
const OTHER_SENDERS: &str =
    "open trace websocket_connect ws_connect post_json put_json patch_json fetch";
/// Names by which a test gets at routes without naming a URL.
#[rustfmt::skip]
const ANY_ROUTE: [&str; 16] = [
    "routes", "openapi", "url_map", "view_functions", "wsgi_app", "dispatch_request",
    "full_dispatch_request", "get_resolver", "urlpatterns", "url_patterns", "live_server_url",
    "from_asgi", "from_wsgi", "follow", "maybe_follow", "submit",
];
/// Objects whose `get` is no request.
const NOT_CLIENTS: &str = "objects cache environ headers cookies json data context kwargs params \
    config query loads mock mocker responses respx factory rf RequestFactory APIRequestFactory \
    request_factory *_set";

/// A call that may send a request.
#[derive(Clone, Copy)]
pub struct HttpRequest<'a> {
    pub url: ExprId,
    /// Absent if it may be any.
    pub method: Option<&'a str>,
    /// Its receiver is known to be a client.
    pub is_sure: bool,
}

pub fn request_at<'a>(graph: &Graph<'a>, file: FileId, site: &Use) -> Option<HttpRequest<'a>> {
    let facts = graph.facts(file);
    let Expr::Call(callee, arguments) = facts.expr(site.expr) else { return None };
    let (name, arguments) = (facts.last_name(callee)?, facts.items(arguments));
    let url_at = |position| {
        let spread = arguments.iter().find(|it| matches!(facts.expr(it.value), Expr::Spread(_)));
        let given = facts.argument(arguments, position, "url").or(facts.keyword(arguments, "path"));
        given.or(spread.map(|it| it.value))
    };
    let sure = |url| Some(HttpRequest { url, method: None, is_sure: true });
    let is_off = |keyword| is_given_as(facts, arguments, keyword, "False");
    match name {
        // Starlette's client follows redirects by default.
        "RedirectResponse" => return sure(url_at(0)?),
        "assertRedirects" if !is_off("fetch_redirect_response") => {
            return sure(facts.argument(arguments, 1, "expected_url")?);
        }
        "resolve" if facts.is_named(callee, "urls.resolve") => return sure(url_at(0)?),
        _ => {}
    }
    let Expr::Attribute(object, _) = facts.expr(callee) else { return None };
    let is_test = graph.file(file).is_test_code;
    let (url, method) = match name {
        _ if METHODS.contains(&name) => (url_at(0)?, Some(name)),
        _ if WITH_METHOD.contains(&name) => (url_at(1)?, None),
        _ if is_client(facts, object) && among(OTHER_SENDERS, name) => (url_at(0)?, None),
        _ => return None,
    };
    let is_client = is_client(facts, object);
    if !is_client
        && (!is_test || is_no_client(graph, file, object, name) || names_an_id(facts, url))
    {
        return None;
    }
    // A helper of the project's own has the request in it.
    if let Value::Function(function) = graph.value(file, callee)
        && is_helper(graph, function)
        && graph.class_of(function).is_none_or(|it| graph.class(it).foreign != Foreign::Framework)
    {
        return None;
    }
    let follows = ["follow", "follow_redirects"]
        .iter()
        .any(|keyword| facts.keyword(arguments, keyword).is_some() && !is_off(keyword));
    let is_sure = is_client && (is_test || facts.may_mention_any(&["TestClient", "test_client"]));
    let url = if follows && is_sure { ExprId::UNKNOWN } else { url };
    Some(HttpRequest {
        url,
        method: method.filter(|it| !matches!(*it, "head" | "options")),
        is_sure,
    })
}

/// The last name in `self.client`, `Client()` or a parameter.
fn receiver_name(facts: &Facts, object: ExprId) -> &str {
    match facts.expr(object) {
        Expr::Parameter(id) => parameter_name(facts, id),
        Expr::Call(inner, _) | Expr::Either(inner, _) => receiver_name(facts, inner),
        Expr::Index(inner, key) => facts.string(key).unwrap_or_else(|| receiver_name(facts, inner)),
        _ => facts.last_name(object).unwrap_or_default(),
    }
}

fn is_client(facts: &Facts, object: ExprId) -> bool {
    let name = receiver_name(facts, object);
    name.ends_with("client") || name.ends_with("Client") || name.starts_with("client")
}

pub fn is_no_client(graph: &Graph<'_>, file: FileId, object: ExprId, method: &str) -> bool {
    let facts = graph.facts(file);
    let name = receiver_name(facts, object);
    among(NOT_CLIENTS, name)
        || match graph.value(file, object) {
            Value::Builtin | Value::Nothing | Value::Module(_) | Value::Class { .. } => true,
            Value::Instance { class, .. } => {
                graph
                    .class_member(class, method)
                    .is_some_and(|it| !graph.file(it.file).is_test_code)
                    && method == "get"
            }
            _ => false,
        }
}

pub fn reaches_any_route(facts: &Facts, site: &Use) -> bool {
    let (callee, arguments) = facts.uncalled(site.expr);
    let name = facts.last_name(callee).unwrap_or_default();
    match facts.expr(callee) {
        // `partial(client.get, ...)`, or `getattr(client, method)`.
        Expr::Attribute(object, _) if METHODS.contains(&name) => {
            callee == site.expr && is_client(facts, object)
        }
        Expr::Free(_) if name == "getattr" => {
            arguments.first().is_some_and(|it| is_client(facts, it.value))
        }
        // `routes.orders` is a module of the tests.
        Expr::Attribute(object, _) if !ANY_ROUTE.contains(&name) => {
            matches!(facts.expr(object), Expr::Attribute(_, inner)
                if facts.name(inner) != "routes" && ANY_ROUTE.contains(&facts.name(inner)))
        }
        Expr::Attribute(..) => true,
        Expr::Call(..) | Expr::Str(_) | Expr::Join(_) => false,
        _ => callee != site.expr && ANY_ROUTE.contains(&name),
    }
}

/// Paths that are given to another distribution, which may request them.
pub fn loose_urls(evaluator: &StringEvaluator<'_, '_>, site: &Use) -> Vec<Key> {
    let (graph, facts) = (evaluator.graph, evaluator.facts());
    let (callee, arguments) = facts.uncalled(site.expr);
    let is_path = |item: &&Item| {
        facts
            .strings(item.value)
            .first()
            .is_some_and(|text| text.len() > 1 && text.starts_with('/'))
    };
    let mut paths = arguments.iter().filter(is_path).peekable();
    if paths.peek().is_none()
        || facts.last_name(callee).is_some_and(|name| name.starts_with("assert"))
        || graph.value(evaluator.file, callee) != Value::Unknown
        || matches!(graph.resolve(evaluator.file, callee), Target::Symbol(_))
    {
        return Vec::new();
    }
    let urls = paths.flat_map(|item| evaluator.keys(item.value)).filter(|url| !url.is_unknown());
    urls.filter_map(|url| path_of(&url, false)).map(|path| key(&path, None)).collect()
}

/// The path in a URL. Absent if it is plainly none.
pub fn path_of(url: &Key, is_sure: bool) -> Option<Key> {
    let text = url.raw().split(['?', '#']).next().unwrap_or_default().replace(' ', "%20");
    let path = match text.split_once("://") {
        Some((_, rest)) => match rest.find('/') {
            Some(slash) if Key::of(&rest[..slash]).is_worked_out() => Key::of(&rest[slash..]),
            _ => Key::of(&rest[Key::of(rest).start().len()..]),
        },
        None if text.starts_with('/') || Key::of(&text).starts_unknown() => Key::of(&text),
        None if is_sure || text.contains('/') => Key::unknown().then(&Key::of(&text)),
        None => return None,
    };
    Some(path)
}

/// A function of the tests that pytest does not call itself.
pub fn is_helper(graph: &Graph<'_>, sym: Sym) -> bool {
    let facts = graph.facts(sym.file);
    graph.file(sym.file).is_test_code
        && graph.symbol(sym).kind == SymbolKind::Function
        && facts.parameters_of(sym.id).len() > usize::from(facts.class_of(sym.id).is_some())
        && !graph.is_named_as_test(sym)
        && !facts.has_decorator(sym.id, "fixture")
        && !graph.name(sym).starts_with("__")
}

pub fn sets_base_path(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    if !facts.may_mention("base_url") {
        return false;
    }
    let clients = facts.calls().filter(|(site, ..)| is_client(facts, site.expr));
    let mut bases = clients.filter_map(|(.., arguments)| facts.keyword(arguments, "base_url"));
    bases.any(|base| {
        let paths = graph.strings(file).keys(base);
        paths.iter().filter_map(|url| path_of(url, true)).any(|path| path.raw().len() > 1)
    })
}

/// The code that gives a request another path before it is routed, as middleware may.
pub fn path_rewriters(facts: &Facts) -> Vec<SymbolId> {
    const KEYS: [&str; 2] = ["path", "PATH_INFO"];
    let is_request = |expr| among("scope environ META", receiver_name(facts, expr));
    // `scope["path"] = ...`
    let stored = facts.stores.iter().filter(|it| match facts.expr(it.target) {
        Expr::Index(object, key) => {
            is_request(object) && facts.string(key).is_some_and(|it| KEYS.contains(&it))
        }
        _ => facts.last_name(it.target) == Some("path_info"),
    });
    // `dict(scope, path=...)`
    let called = facts.calls_to(&["dict", "update"]).filter(|(_, callee, arguments)| {
        KEYS.iter().any(|key| facts.keyword(arguments, key).is_some())
            && (is_request(object_of(facts, *callee)) || is_request(arguments[0].value))
    });
    // `{**scope, "path": ...}`
    let dicts = facts
        .exprs
        .iter()
        .filter(|it| KEYS.iter().any(|key| value_under(facts, **it, key).is_some()));
    let spread =
        dicts.flat_map(|it| pairs_of(facts, *it)).filter_map(|(_, it)| match facts.expr(it) {
            Expr::Spread(it)
                if let Expr::Parameter(id) = facts.expr(it)
                    && is_request(it) =>
            {
                Some(facts.parameters[id.index()].function)
            }
            _ => None,
        });
    stored.map(|it| it.owner).chain(called.map(|(site, ..)| site.owner)).chain(spread).collect()
}
