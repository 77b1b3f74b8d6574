//! URL modules: each route with its prefixes, and the names that reverse it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::templates::{implied_by, provided_to_outside};
use super::{ADMIN, serializers, viewsets};
use crate::frameworks::expressions::positional;
use crate::frameworks::http::{ROUTE, RouteAddress, route};
use crate::frameworks::{Codebase, Effect, Entry, Hole, Key, Kind, Site, Speller, Tables, Trigger};
use crate::graph::{FileId, Graph, Pattern, Sym, Target, Value};
use crate::python::{Expr, ExprId, Item, SymbolKind, Use};

pub const URL_NAME: Kind = Kind { noun: "URL name", must_exist: true };

const DEEPEST: u8 = 24;
/// Lists that include each other many times over have exponentially many routes.
const MOST_PATTERNS: usize = 100_000;

/// Where a list of patterns is included.
#[derive(Clone)]
pub struct Included {
    pub address: RouteAddress,
    /// Each spelling of its namespaces, with a colon at the end.
    namespaces: Vec<Key>,
    is_in_tests: bool,
    depth: u8,
}

pub struct UrlWalk<'w, 'g, 'a> {
    codebase: &'w Codebase<'g, 'a>,
    pub graph: &'g Graph<'a>,
    out: &'w mut Tables,
    visited: FxHashSet<FileId>,
    /// The lists that are being gone through, outermost first.
    within: Vec<Sym>,
    patterns_left: usize,
    /// Every pattern so far could be read.
    is_whole: bool,
    uses: FxHashMap<FileId, FxHashMap<ExprId, &'a Use>>,
    /// Calls of `register`, by the router that they are made on.
    pub registrations: FxHashMap<Sym, Vec<(FileId, &'a Use)>>,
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
        let facts = graph.facts(file);
        let mut values = Vec::new();
        if facts.may_mention("ROOT_URLCONF") {
            let named = facts.symbols.iter().filter(|it| facts.name(it.name) == "ROOT_URLCONF");
            values.extend(named.filter(|it| it.kind == SymbolKind::Variable).map(|it| it.value));
        }
        if facts.may_mention("ROOT_URLCONF")
            || facts.may_mention("urlconf")
            || graph.file(file).is_test_code
        {
            let is_root = |name| matches!(name, Some("ROOT_URLCONF" | "urlconf"));
            let stored = facts.stores.iter().filter(|it| is_root(facts.last_name(it.target)));
            values.extend(stored.map(|it| it.value));
            values.extend(facts.calls().filter_map(|(_, callee, arguments)| {
                match facts.last_name(callee) {
                    Some("urls") => arguments.first().map(|it| it.value),
                    _ => facts.keyword(arguments, "ROOT_URLCONF"),
                }
            }));
        }
        let patterns = values.into_iter().flat_map(|value| graph.patterns(file, value));
        let modules = patterns.filter_map(|it| Some(graph.named(file, it.exact()?)?.file));
        roots.extend(modules.map(|root| (root, graph.file(file).is_test_code)));
    }
    roots.sort_unstable();
    roots.dedup_by_key(|(root, _)| *root);
    roots
}

impl<'a> UrlWalk<'_, '_, 'a> {
    /// Adds a route, and the name that it has, if any.
    pub fn add(
        &mut self,
        mut entry: Entry,
        address: &RouteAddress,
        name: Option<&Key>,
        at: &Included,
    ) {
        entry.needs = entry.site.owner.map(|owner| Trigger::Runs(owner.file.module()));
        entry.is_in_tests = at.is_in_tests;
        entry.contract = Some(serializers::contract);
        for key in at.namespaces.iter().filter_map(|namespace| Some(namespace.then(name?))) {
            if let Some(name) = key.literal() {
                self.out.name_path(name, &address.key);
            }
            let named = Entry::new(URL_NAME, key, entry.site.clone());
            self.out.entries.push(Entry {
                handler: entry.handler,
                is_in_tests: at.is_in_tests,
                ..named
            });
        }
        self.out.entries.push(entry);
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
            (Expr::Call(callee, arguments), _) => {
                self.call(holder, expr, callee, facts.items(arguments), at)
            }
            (Expr::Attribute(router, _), _) => {
                self.is_whole &= viewsets::add(self, file, router, at)
            }
            _ => self.is_whole = false,
        }
    }

    fn call(
        &mut self,
        holder: Sym,
        call: ExprId,
        callee: ExprId,
        arguments: &[Item],
        at: &Included,
    ) {
        let (graph, file, facts) = (self.graph, holder.file, self.graph.facts(holder.file));
        match (facts.last_name(callee).unwrap_or_default(), graph.value(file, callee)) {
            (_, Value::Function(function)) if arguments.is_empty() && at.depth > 0 => {
                let at = Included { depth: at.depth - 1, ..at.clone() };
                self.patterns(function, graph.symbol(function).result, &at);
                // What it appends to a local list is not in its result.
                self.is_whole = false;
            }
            (name @ ("path" | "re_path" | "url"), _) => {
                self.pattern(holder, call, name != "path", arguments, at)
            }
            ("i18n_patterns", _) => {
                let address = at.address.then(&RouteAddress::of(&Key::of("<language>/")));
                for at in [at, &Included { address, ..at.clone() }] {
                    positional(facts, arguments).for_each(|it| self.patterns(holder, it, at));
                }
            }
            ("format_suffix_patterns", _) => {
                positional(facts, arguments).for_each(|it| self.patterns(holder, it, at))
            }
            ("static" | "staticfiles_urlpatterns" | "debug_toolbar_urls", _) => {
                self.out.outside.push((URL_NAME, Key::starting("djdt:")));
            }
            _ => self.is_whole = false,
        }
    }

    fn pattern(
        &mut self,
        holder: Sym,
        call: ExprId,
        is_regex: bool,
        arguments: &[Item],
        at: &Included,
    ) {
        let (graph, file, facts) = (self.graph, holder.file, self.graph.facts(holder.file));
        let uses = self
            .uses
            .entry(file)
            .or_insert_with(|| facts.uses.iter().map(|it| (it.expr, it)).collect());
        let site = uses
            .get(&call)
            .map_or_else(|| Site::of_symbol(graph, holder), |it| Site::of_use(graph, file, it));
        let speller = Speller::new(graph, file);
        let view = facts.argument(arguments, 1, "view").unwrap_or_default();
        let (callee, included) = facts.uncalled(view);
        let is_include = facts.last_name(callee) == Some("include");
        let is_list =
            facts.last_name(view) == Some("urls") || matches!(facts.expr(view), Expr::Sequence(_));
        let names = facts.argument(arguments, 3, "name").map_or(Vec::new(), |it| speller.keys(it));
        let mut written = facts.argument(arguments, 0, "route").unwrap_or_default();
        // A translated path is as written for a test.
        if let (translate, [text]) = facts.uncalled(written)
            && facts.last_name(translate).is_some_and(|it| it == "_" || it.starts_with("gettext"))
        {
            written = text.value;
        }
        for text in speller.keys(written) {
            let own = if is_regex {
                RouteAddress::of_regex(&text, is_include || is_list)
            } else {
                RouteAddress::of(&text)
            };
            let inner = Included { address: at.address.then(&own), ..at.clone() };
            if is_include || is_list {
                let target = if is_include {
                    facts.argument(included, 0, "arg").unwrap_or_default()
                } else {
                    view
                };
                let namespace = facts.argument(included, 1, "namespace");
                self.include(holder, target, namespace, &site, &inner);
                continue;
            }
            let mut entry = route(&inner.address, None, site.clone());
            let mut named = Vec::new();
            definitions_in(graph, file, view, &mut named);
            entry.handler = named.first().copied();
            entry.effects.extend(named.iter().copied().map(Effect::Value));
            entry.effects.extend(implied_by(self.codebase, file, view));
            entry.is_exclusive = true;
            let name = if names.len() > 1 { Some(&Key::unknown()) } else { names.first() };
            self.add(entry, &inner.address, name, at);
        }
    }

    fn include(
        &mut self,
        holder: Sym,
        mut target: ExprId,
        namespace: Option<ExprId>,
        site: &Site,
        at: &Included,
    ) {
        let (graph, file, facts) = (self.graph, holder.file, self.graph.facts(holder.file));
        let speller = Speller::new(graph, file);
        let mut names = namespace.map_or(Vec::new(), |it| speller.keys(it));
        // `include((patterns, "blog"))`
        if let Expr::Sequence(items) = facts.expr(target)
            && let [patterns, application, ..] = facts.items(items)
            && facts.string(application.value).is_some()
        {
            names.extend(speller.keys(application.value));
            target = patterns.value;
        }
        let dotted = speller.literal(target);
        let module = match (&dotted, graph.resolve(file, target)) {
            (Some(dotted), _) => graph.named(file, dotted).map(|it| it.file),
            (_, Target::Module(module)) => graph.file_of(module),
            _ => None,
        };
        if let Some(name) = module.and_then(|it| graph.own_member(it.module(), "app_name")) {
            names.extend(Speller::keys_in(graph, name));
        }
        let is_admin = matches!(facts.expr(target), Expr::Attribute(object, _)
            if facts.last_name(object).is_some_and(|it| it.ends_with("site")));
        names.extend(is_admin.then(|| Key::of("admin")));
        names.dedup();
        let namespaces = match names.is_empty() {
            true => at.namespaces.clone(),
            false => Speller::joined([at.namespaces.clone(), names.clone(), vec![Key::of(":")]]),
        };
        let at = &Included { namespaces, ..at.clone() };
        match module {
            Some(module) => self.module(module, at),
            None if is_admin
                || dotted.is_some()
                || graph.resolve(file, target) == Target::Outside =>
            {
                self.outside(is_admin, !names.is_empty(), site, at);
            }
            None => {
                let computed =
                    graph.patterns(file, target).into_iter().filter(|it| *it != Pattern::unknown());
                for module in computed.flat_map(|it| graph.modules_matching(&it)) {
                    self.out.load(Trigger::Site, Effect::Import(module), site.clone());
                }
                self.patterns(holder, target, at);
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
        let mut entry = route(&below, None, site.clone());
        entry.effects.extend(provided_to_outside(self.codebase, is_admin));
        entry.effects.extend(is_admin.then_some(Effect::Event(ADMIN)));
        for namespace in &at.namespaces {
            let names = (URL_NAME, namespace.then(&Key::hole(Hole::Rest)));
            if has_namespace {
                self.out.outside.push(names);
                self.out.paths_by_name.insert(namespace.raw().to_owned(), vec![below.key.clone()]);
            } else {
                self.out.open.push(names);
            }
        }
        self.add(entry, &below, None, at);
    }
}

/// The project's functions and classes in a view such as `login_required(Orders.as_view())`, the
/// innermost first.
fn definitions_in(graph: &Graph<'_>, file: FileId, expr: ExprId, found: &mut Vec<Sym>) {
    let facts = graph.facts(file);
    match (graph.resolve(file, expr), facts.expr(expr)) {
        (Target::Symbol(sym), _) if graph.name(sym) != "as_view" => found.push(sym),
        (_, Expr::Attribute(object, _)) => definitions_in(graph, file, object, found),
        (_, Expr::Call(callee, arguments)) if facts.last_name(callee) != Some("as_view") => {
            facts
                .items(arguments)
                .iter()
                .for_each(|it| definitions_in(graph, file, it.value, found));
        }
        (_, Expr::Call(callee, _)) => definitions_in(graph, file, callee, found),
        _ => {}
    }
}
