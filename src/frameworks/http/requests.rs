//! The requests that tests make, whichever client they use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::clients::{
    HttpRequest, is_helper, is_no_client, loose_urls, path_of, path_rewriters, reaches_any_route,
    request_at, sets_base_path,
};
use super::{REQUESTED, ROUTE, key};
use crate::frameworks::codebase::in_order;
use crate::frameworks::{Codebase, Effect, Site, Tables, Trigger};
use crate::python::expressions::called_name;
use crate::python::{Expr, ExprId, Facts, Item, Role, Use};
use crate::semantic::strings::{Builtin, Caller};
use crate::semantic::{FileId, Foreign, Graph, Key, StringEvaluator, Sym, Value};

const REVERSERS: [&str; 5] = ["reverse", "reverse_lazy", "resolve_url", "url_for", "url_path_for"];
/// How many helpers may pass a URL on, one to the next.
const MOST_HELPERS: u8 = 3;

struct RequestFinder<'f, 'a> {
    graph: &'f Graph<'a>,
    reverse: &'f Builtin<'f>,
    /// Some client puts a path of its own before each URL.
    has_base_path: bool,
    /// The uses of each name in test code.
    uses: FxHashMap<&'a str, Vec<(FileId, &'a Use)>>,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if out.entries_of(ROUTE).next().is_none() {
        return;
    }
    let paths = std::mem::take(&mut out.paths_by_name);
    let reverse = |evaluator: &StringEvaluator<'_, '_>, callee, arguments: &[Item]| {
        REVERSERS.contains(&evaluator.facts().last_name(callee)?).then(|| {
            let names = evaluator.keys(arguments.first().map_or(ExprId::UNKNOWN, |it| it.value));
            let of_name = |name: &Key| {
                let namespace = || name.start().split_inclusive(':').next();
                let known =
                    name.literal().and_then(|it| paths.get(it)).or_else(|| paths.get(namespace()?));
                known.cloned().unwrap_or_else(|| vec![Key::unknown()])
            };
            names.iter().flat_map(of_name).collect()
        })
    };
    let tests = codebase.test_files();
    let finder = RequestFinder {
        graph,
        reverse: &reverse,
        has_base_path: tests.iter().any(|file| sets_base_path(graph, *file)),
        uses: uses_of_helpers(graph, &tests),
    };
    let files = in_order([tests, codebase.mentioning(&["lient", "RedirectResponse"])].concat());
    codebase.scan(&files, out, |file, out| finder.in_file(file, out));
    codebase.scan(&codebase.mentioning(&["scope", "PATH_INFO", "path_info"]), out, |file, out| {
        for rewriter in path_rewriters(graph.facts(file)) {
            out.invoke(ROUTE, Key::unknown(), Site::of_symbol(graph, file.sym(rewriter)));
        }
    });
}

impl<'f, 'a> RequestFinder<'f, 'a> {
    fn in_file(&self, file: FileId, out: &mut Tables) {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        let is_test = graph.file(file).is_test_code;
        let evaluator = graph.strings(file).knowing(self.reverse);
        for site in facts.uses.iter().filter(|site| site.role == Role::Value) {
            let at = || Site::of_use(graph, file, site);
            if is_test && reaches_any_route(facts, site) {
                out.invoke(ROUTE, Key::unknown(), at());
            } else if let Some(request) = request_at(graph, file, site) {
                self.follow(
                    &evaluator,
                    site,
                    request,
                    &|it| it.keys(request.url),
                    MOST_HELPERS,
                    out,
                );
            } else if is_test {
                for key in loose_urls(&evaluator, site) {
                    out.invoke_tolerantly(ROUTE, key, at());
                }
            }
        }
        if is_test {
            let browsers =
                facts.parameters.iter().filter(|it| facts.name(it.name) == "live_server");
            for user in browsers.map(|it| file.sym(it.function)) {
                out.invoke(ROUTE, Key::unknown(), Site::of_symbol(graph, user));
            }
        }
    }

    /// Adds the request that `site` makes. If its URL rests on a parameter of a helper, it is made
    /// by those that call the helper.
    fn follow(
        &self,
        evaluator: &StringEvaluator<'_, 'a>,
        site: &Use,
        request: HttpRequest<'_>,
        urls: &dyn Fn(&StringEvaluator<'_, 'a>) -> Vec<Key>,
        helpers: u8,
        out: &mut Tables,
    ) {
        let (graph, function) = (self.graph, evaluator.file.sym(site.owner));
        let own = urls(evaluator);
        let given = evaluator.facts().uncalled(site.expr).1;
        let is_passed_on = helpers > 0
            && is_helper(graph, function)
            && !own.iter().all(Key::is_worked_out)
            && given.iter().any(|it| has_parameter(evaluator.facts(), it.value));
        let named = self.uses.get(graph.name(function)).filter(|_| is_passed_on);
        let users: Vec<_> = named
            .into_iter()
            .flatten()
            .filter(|(file, it)| may_use(graph, *file, it, function))
            .collect();
        if users.is_empty() {
            return self.add(own, request, Site::of_use(graph, evaluator.file, site), out);
        }
        for &(file, user) in users {
            let (callee, arguments) = graph.facts(file).uncalled(user.expr);
            if callee == user.expr {
                self.add(own.clone(), request, Site::of_use(graph, file, user), out);
                continue;
            }
            let passed = |calling: &StringEvaluator<'_, 'a>| {
                urls(&StringEvaluator::inside(&Caller { evaluator: *calling, function, arguments }))
            };
            let calling = graph.strings(file).knowing(self.reverse);
            self.follow(&calling, user, request, &passed, helpers - 1, out);
        }
    }

    fn add(&self, urls: Vec<Key>, request: HttpRequest<'_>, site: Site, out: &mut Tables) {
        let is_test = site.owner.is_some_and(|owner| self.graph.file(owner.file).is_test_code);
        for path in urls.iter().filter_map(|url| path_of(url, request.is_sure)) {
            let is_plain = path.start().starts_with('/');
            let path = if self.has_base_path { Key::unknown().then(&path) } else { path };
            let key = if path.is_unknown() { path } else { key(&path, request.method) };
            if is_test && is_plain {
                out.load(Trigger::Site, Effect::Event(REQUESTED), site.clone());
            }
            if is_test || request.is_sure {
                out.invoke(ROUTE, key, site.clone());
            } else if !key.is_unknown() {
                out.invoke_tolerantly(ROUTE, key, site.clone());
            }
        }
    }
}

/// Whether a use of the helper's name may be of the helper.
fn may_use(graph: &Graph<'_>, file: FileId, site: &Use, helper: Sym) -> bool {
    let facts = graph.facts(file);
    let named = facts.uncalled(site.expr).0;
    match (graph.value(file, named), graph.class_of(helper), facts.expr(named)) {
        (Value::Function(it), ..) if it == helper => true,
        // One may override the other.
        (Value::Function(it), Some(class), _) => graph.class_of(it).is_some_and(|other| {
            graph.class(class).mro.contains(&other) || graph.class(other).mro.contains(&class)
        }),
        (Value::Function(_), None, _) => false,
        // A mixin may call what another base defines.
        (_, Some(class), Expr::Attribute(object, name)) => {
            let is_test_case = graph.is_named_as_test(graph.class(class).sym)
                || graph.class(class).foreign == Foreign::TestCase;
            matches!(
                facts.expr(object),
                Expr::Receiver(_) | Expr::ReceiverClass(_) | Expr::Super(_)
            ) || !is_test_case && !is_no_client(graph, file, object, facts.name(name))
        }
        (_, class, _) => class.is_none(),
    }
}

fn has_parameter(facts: &Facts, expr: ExprId) -> bool {
    let in_items = |span| facts.items(span).iter().any(|it| has_parameter(facts, it.value));
    match facts.expr(expr) {
        Expr::Parameter(_) => true,
        Expr::Join(parts) => in_items(parts),
        Expr::Call(callee, arguments) => has_parameter(facts, callee) || in_items(arguments),
        Expr::Either(a, b) => has_parameter(facts, a) || has_parameter(facts, b),
        Expr::Attribute(object, _) => has_parameter(facts, object),
        _ => false,
    }
}

fn uses_of_helpers<'a>(
    graph: &Graph<'a>,
    tests: &[FileId],
) -> FxHashMap<&'a str, Vec<(FileId, &'a Use)>> {
    let symbols =
        tests.iter().flat_map(|file| graph.facts(*file).symbol_ids().map(|id| file.sym(id)));
    let names: FxHashSet<&str> =
        symbols.filter(|sym| is_helper(graph, *sym)).map(|sym| graph.name(sym)).collect();
    let found = graph.map_files(|file| {
        let facts = graph.facts(file);
        let named = |site: &'a Use| {
            let name = called_name(facts, site.expr).filter(|it| names.contains(it))?;
            Some((name, file, site))
        };
        let sites = if graph.file(file).is_test_code { &facts.uses[..] } else { &[] };
        sites.iter().filter_map(named).collect::<Vec<_>>()
    });
    let mut uses: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (name, file, site) in found.into_iter().flatten() {
        uses.entry(name).or_default().push((file, site));
    }
    uses
}
