//! URL modules: each route with its prefixes, and the names that reverse it.

mod serializers;
mod viewsets;

use rustc_hash::{FxHashMap, FxHashSet};

use super::settings::given_in;
use super::templates::{implied_by, provided_to_outside};
use super::{ADMIN, URL_NAME};
use crate::frameworks::http::{ROUTE, RouteAddress, route};
use crate::frameworks::{Codebase, Effect, Entry, ExprRef, Site, Tables, Trigger};
use crate::python::{Expr, ExprId, SymbolKind, Use};
use crate::semantic::{FileId, Graph, Hole, Key, StringEvaluator, Sym, Target, Value};

const DEEPEST: u8 = 24;
/// Lists that include each other many times over have exponentially many routes.
const MOST_PATTERNS: usize = 100_000;

/// Where a list of patterns is included.
#[derive(Clone)]
pub struct Included {
    address: RouteAddress,
    /// Each spelling of its namespaces, with a colon at the end.
    namespaces: Vec<Key>,
    is_in_tests: bool,
    /// Each route is also served with a format at its end, as `/orders.json`.
    has_suffixes: bool,
    depth: u8,
}

struct Route {
    address: RouteAddress,
    method: Option<&'static str>,
    site: Site,
    name: Option<Key>,
    handler: Option<Sym>,
    effects: Vec<Effect>,
}

impl Route {
    fn new(address: RouteAddress, site: Site) -> Self {
        Self { address, method: None, site, name: None, handler: None, effects: Vec::new() }
    }
}

pub struct UrlWalk<'w, 'g, 'a> {
    codebase: &'w Codebase<'g, 'a>,
    graph: &'g Graph<'a>,
    out: &'w mut Tables,
    visited: FxHashSet<FileId>,
    /// The lists that are being gone through, outermost first.
    within: Vec<Sym>,
    patterns_left: usize,
    /// Every pattern so far could be read.
    is_whole: bool,
    uses: FxHashMap<FileId, FxHashMap<ExprId, &'a Use>>,
    /// Calls of `register`, by the router that they are made on.
    registrations: FxHashMap<Sym, Vec<(FileId, &'a Use)>>,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    out.in_use.push(ROUTE);
    let (visited, within, uses) = Default::default();
    let registrations = viewsets::registrations(codebase);
    let mut walk = UrlWalk {
        codebase,
        graph,
        out,
        visited,
        within,
        patterns_left: MOST_PATTERNS,
        is_whole: true,
        uses,
        registrations,
    };
    let top = |address, is_in_tests| Included {
        address,
        namespaces: vec![Key::default()],
        is_in_tests,
        has_suffixes: false,
        depth: DEEPEST,
    };
    let roots = roots(codebase);
    for &(root, is_in_tests) in &roots {
        walk.module(root, &top(RouteAddress::root(), is_in_tests));
    }
    if walk.is_whole && roots.iter().any(|(_, is_in_tests)| !is_in_tests) {
        return;
    }
    walk.out.open.extend([(ROUTE, Key::unknown()), (URL_NAME, Key::unknown())]);
    for file in graph.file_ids().filter(|it| graph.own_member(it.module(), "urlpatterns").is_some())
    {
        if !walk.visited.contains(&file) {
            let anywhere = top(RouteAddress::of(&Key::unknown()), graph.file(file).is_test_code);
            walk.module(file, &Included { namespaces: vec![Key::unknown()], ..anywhere });
        }
    }
}

/// The modules that `ROOT_URLCONF` is set to, each with whether only tests do that.
fn roots(codebase: &Codebase<'_, '_>) -> Vec<(FileId, bool)> {
    let graph = codebase.graph;
    let mut roots = Vec::new();
    for file in codebase.mentioning(&["ROOT_URLCONF", "urlconf", "urls"]) {
        let (facts, is_test) = (graph.facts(file), graph.file(file).is_test_code);
        let mut values = Vec::new();
        if facts.may_mention_any(&["ROOT_URLCONF", "urlconf"]) {
            let variables = facts.symbols.iter().filter(|it| it.kind == SymbolKind::Variable);
            let given = variables.map(|it| (facts.name(it.name), it.value)).chain(given_in(facts));
            values.extend(given.filter(|it| it.0 == "ROOT_URLCONF").map(|it| it.1));
            let stored =
                facts.stores.iter().filter(|it| facts.last_name(it.target) == Some("urlconf"));
            values.extend(stored.map(|it| it.value));
        }
        // `pytest.mark.urls("shop.urls")`
        let marks = facts.calls_to(&["urls"]).filter(|_| is_test);
        values.extend(marks.filter_map(|(.., arguments)| Some(arguments.first()?.value)));
        let names = values.into_iter().flat_map(|value| ExprRef::new(graph, file, value).keys());
        let modules = names.filter_map(|it| Some(graph.named(file, it.literal()?)?.file));
        roots.extend(modules.map(|root| (root, is_test || graph.file(root).is_test_code)));
    }
    roots.sort_unstable();
    roots.dedup_by_key(|(root, _)| *root);
    roots
}

impl<'a> UrlWalk<'_, '_, 'a> {
    fn add(&mut self, it: Route, at: &Included) {
        let (handler, is_in_tests) = (it.handler, at.is_in_tests);
        for key in
            at.namespaces.iter().filter_map(|namespace| Some(namespace.then(it.name.as_ref()?)))
        {
            if let Some(name) = key.literal() {
                self.out.name_path(name, &it.address.key);
            }
            self.out.entries.push(Entry {
                handler,
                is_in_tests,
                ..Entry::new(URL_NAME, key, it.site.clone())
            });
        }
        let entry = || Entry {
            handler,
            effects: it.effects.clone(),
            needs: it.site.owner.map(|owner| Trigger::Runs(owner.file.module())),
            is_exclusive: true,
            is_in_tests,
            contract: Some(serializers::contract),
            ..route(&it.address, it.method, it.site.clone())
        };
        if at.has_suffixes {
            // It has the plain route's name, so that reports tell of that one alone.
            let path = it.address.key.raw();
            let path = if it.address == at.address { path } else { path.trim_end_matches('/') };
            let address = RouteAddress::of(&Key::of(&format!("{path}.<format>")));
            self.out
                .entries
                .push(Entry { key: route(&address, it.method, it.site.clone()).key, ..entry() });
        }
        self.out.entries.push(entry());
    }

    fn module(&mut self, file: FileId, at: &Included) {
        self.visited.insert(file);
        match self.graph.named_in(file, std::iter::once("urlpatterns")).target {
            Target::Symbol(patterns) => self.variable(patterns, at),
            _ => self.is_whole = false,
        }
    }

    /// Its value, and what statements append to it.
    fn variable(&mut self, sym: Sym, at: &Included) {
        // A list that includes itself has routes without end.
        let Some(depth) = at.depth.checked_sub(1).filter(|_| !self.within.contains(&sym)) else {
            self.is_whole = false;
            return;
        };
        self.within.push(sym);
        let (graph, facts, at) =
            (self.graph, self.graph.facts(sym.file), &Included { depth, ..at.clone() });
        self.visited.insert(sym.file);
        self.patterns(sym, graph.symbol(sym).value, at);
        for (_, callee, arguments) in facts.calls() {
            if matches!(facts.last_name(callee), Some("append" | "extend" | "insert"))
                && matches!(facts.expr(callee), Expr::Attribute(list, _) if facts.expr(list) == Expr::Symbol(sym.id))
            {
                self.patterns(sym, arguments.last().map_or(ExprId::UNKNOWN, |it| it.value), at);
            }
        }
        self.within.pop();
    }

    /// A pattern or a list of them, in the code of `holder`.
    fn patterns(&mut self, holder: Sym, expr: ExprId, at: &Included) {
        let Some(left) = self.patterns_left.checked_sub(1) else {
            self.is_whole = false;
            return;
        };
        self.patterns_left = left;
        let (graph, file, facts) = (self.graph, holder.file, self.graph.facts(holder.file));
        match (facts.expr(expr), graph.resolve(file, expr)) {
            // `urlpatterns = [...] + urlpatterns`
            (_, Target::Symbol(sym)) if sym == holder => {}
            (_, Target::Symbol(sym)) => self.variable(sym, at),
            (_, Target::Module(module)) => {
                graph.file_of(module).into_iter().for_each(|it| self.module(it, at))
            }
            (Expr::Sequence(items) | Expr::Join(items), _) => {
                facts.items(items).iter().for_each(|item| self.patterns(holder, item.value, at));
            }
            (Expr::Either(a, b), _) => {
                [a, b].into_iter().for_each(|it| self.patterns(holder, it, at))
            }
            (Expr::Spread(inner), _) => self.patterns(holder, inner, at),
            (Expr::Call(..), _) => self.call(holder, ExprRef::new(graph, file, expr), at),
            (Expr::Attribute(router, _), _) => {
                self.is_whole &= viewsets::add(self, ExprRef::new(graph, file, router), at)
            }
            _ => self.is_whole = false,
        }
    }

    fn call(&mut self, holder: Sym, call: ExprRef<'_, 'a>, at: &Included) {
        let graph = self.graph;
        let mut add_each = |at| call.positional().for_each(|it| self.patterns(holder, it.id, &at));
        match (call.name(), graph.value(call.file, call.callee().id)) {
            (_, Value::Function(function)) if call.arguments().is_empty() && at.depth > 0 => {
                let at = Included { depth: at.depth - 1, ..at.clone() };
                self.patterns(function, graph.symbol(function).result, &at);
                // What it appends to a local list is not in its result.
                self.is_whole = false;
            }
            ("path" | "re_path" | "url", _) => self.pattern(holder, call, at),
            ("i18n_patterns", _) => {
                let address = at.address.then(&RouteAddress::of(&Key::of("<language>/")));
                [at.clone(), Included { address, ..at.clone() }].into_iter().for_each(add_each);
            }
            ("format_suffix_patterns", _) => {
                add_each(Included { has_suffixes: true, ..at.clone() })
            }
            ("static" | "staticfiles_urlpatterns" | "debug_toolbar_urls", _) => {
                self.out.outside.push((URL_NAME, Key::starting("djdt:")));
            }
            _ => self.is_whole = false,
        }
    }

    fn pattern(&mut self, holder: Sym, call: ExprRef<'_, 'a>, at: &Included) {
        let (graph, file) = (self.graph, holder.file);
        let by_expression = || call.facts().uses.iter().map(|it| (it.expr, it)).collect();
        let site = self.uses.entry(file).or_insert_with(by_expression).get(&call.id);
        let site = site.map_or(Site::of_symbol(graph, holder), |it| Site::of_use(graph, file, it));
        let argument = |at, keyword| call.argument(at, keyword).unwrap_or(call.at(ExprId::UNKNOWN));
        let (written, view) = (argument(0, "route"), argument(1, "view"));
        let is_prefix =
            matches!(view.name(), "include" | "urls") || matches!(view.expr(), Expr::Sequence(_));
        // A translated path is as written for a test.
        let is_translated = written.name() == "_" || written.name().starts_with("gettext");
        for text in written.positional().next().filter(|_| is_translated).unwrap_or(written).keys()
        {
            let address = at.address.then(&match call.name() {
                "path" => RouteAddress::of(&text),
                _ => RouteAddress::of_regex(&text, is_prefix),
            });
            if is_prefix {
                self.include(holder, view, &site, &Included { address, ..at.clone() });
                continue;
            }
            let (code, mut route) = (definitions_in(view), Route::new(address, site.clone()));
            route.name = call.argument(3, "name").map(ExprRef::key);
            route.handler = code.first().copied();
            route.effects.extend(code.into_iter().map(Effect::Value));
            route.effects.extend(implied_by(self.codebase, view));
            self.add(route, at);
        }
    }

    /// `view` is a call of `include`, or what one takes.
    fn include(&mut self, holder: Sym, view: ExprRef<'_, 'a>, site: &Site, at: &Included) {
        let (graph, file) = (self.graph, holder.file);
        let mut target =
            view.argument(0, "arg").filter(|_| view.name() == "include").unwrap_or(view);
        let mut names = view.argument(1, "namespace").map_or(Vec::new(), ExprRef::keys);
        // `include((patterns, "blog"))`
        if let Expr::Sequence(items) = target.expr()
            && let [patterns, application, ..] = view.facts().items(items)
            && let Some(application) = view.at(application.value).text()
        {
            names.push(Key::of(application));
            target = view.at(patterns.value);
        }
        let (dotted, resolved) = (target.key(), graph.resolve(file, target.id));
        let module = match (dotted.literal(), resolved) {
            (Some(dotted), _) => graph.named(file, dotted).map(|it| it.file),
            (_, Target::Module(module)) => graph.file_of(module),
            _ => None,
        };
        if let Some(name) = module.and_then(|it| graph.own_member(it.module(), "app_name")) {
            names.extend(StringEvaluator::keys_in(graph, name));
        }
        let is_admin = target.object().is_some_and(|it| it.name().ends_with("site"));
        names.extend(is_admin.then(|| Key::of("admin")));
        names.dedup();
        let namespaces = match names.is_empty() {
            true => at.namespaces.clone(),
            false => {
                StringEvaluator::joined([at.namespaces.clone(), names.clone(), vec![Key::of(":")]])
            }
        };
        let at = &Included { namespaces, ..at.clone() };
        match module {
            Some(module) => self.module(module, at),
            None if is_admin || dotted.literal().is_some() || resolved == Target::Outside => {
                self.outside(is_admin, !names.is_empty(), site, at);
            }
            None => {
                let computed =
                    graph.patterns(file, target.id).into_iter().filter(|it| !it.is_unknown());
                for module in computed.flat_map(|it| graph.modules_matching(&it)) {
                    self.out.load(Trigger::Site, Effect::Import(module), site.clone());
                }
                self.patterns(holder, target.id, at);
            }
        }
    }

    /// Routes of another distribution, which render those of its templates that the project has.
    fn outside(&mut self, is_admin: bool, has_namespace: bool, site: &Site, at: &Included) {
        let mut below = at.address.and_below();
        // At the root they are not taken to serve whatever no other route does.
        if at.address.key.raw().trim_matches('/').is_empty() {
            below.key = Key::unknown();
        }
        let mut effects = provided_to_outside(self.codebase, is_admin);
        effects.extend(is_admin.then_some(Effect::Event(ADMIN)));
        for namespace in &at.namespaces {
            let names = (URL_NAME, namespace.then(&Key::hole(Hole::Rest)));
            if has_namespace {
                self.out.outside.push(names);
                self.out.paths_by_name.insert(namespace.raw().to_owned(), vec![below.key.clone()]);
            } else {
                self.out.unlisted.push(names);
            }
        }
        self.add(Route { effects, ..Route::new(below, site.clone()) }, at);
    }
}

/// The project's functions and classes in a view such as `login_required(Orders.as_view())`, the
/// innermost first.
fn definitions_in(view: ExprRef<'_, '_>) -> Vec<Sym> {
    match (view.graph.resolve(view.file, view.id), view.object()) {
        (Target::Symbol(sym), _) if view.name() != "as_view" => vec![sym],
        _ if matches!(view.expr(), Expr::Call(..)) && view.name() != "as_view" => {
            view.arguments().iter().flat_map(|it| definitions_in(view.at(it.value))).collect()
        }
        (_, object) => object.map_or(Vec::new(), definitions_in),
    }
}
