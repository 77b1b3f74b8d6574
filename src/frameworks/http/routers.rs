//! Applications and routers: objects that routes are added to, and that are mounted in each other.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::{METHODS, ROUTE, ROUTE_DECORATORS, RouteAddress, key, route};
use crate::frameworks::decorators::{self, Registration};
use crate::frameworks::{Codebase, ContractReader, Effect, Entry, Tables};
use crate::python::expressions::{has_spread, object_of, parameter_name};
use crate::python::{Expr, ExprId, Item, SymbolKind};
use crate::semantic::origin::{definition_named, elements, is_from, listed_bases};
use crate::semantic::{FileId, Graph, Key, StringEvaluator, Sym, Target, Value};
use crate::text::is_among;

/// Deeper nesting than this is a circle.
const DEEPEST: u8 = 8;
/// A router that is served in more places than this is taken to be served anywhere.
const MOST_MOUNTS: usize = 64;
/// What a function that is given the application calls it.
const APPLICATION_NAMES: [&str; 4] = ["app", "application", "current_app", "server"];

/// The words of one framework.
pub struct Style {
    pub packages: &'static [&'static str],
    pub applications: &'static [&'static str],
    pub routers: &'static [&'static str],
    /// The keyword for a prefix, when a router is made and when it is mounted.
    pub prefix: &'static str,
    /// The method that mounts a router.
    pub include: &'static str,
    /// Whether the prefix of a mount takes the place of the router's own.
    pub replaces_prefix: bool,
    /// Methods that add a route, each with the position and the keyword of the handler.
    pub adders: &'static [(&'static str, usize, &'static str)],
    /// Whether every route also answers OPTIONS, and HEAD if it answers GET.
    pub implies_methods: bool,
    /// Whether a request with a slash too many is redirected.
    pub ignores_slash: bool,
    pub contract: Option<ContractReader>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Router {
    /// By the call that makes it, and the variable that holds it.
    Made {
        file: FileId,
        call: ExprId,
        variable: Option<Sym>,
        is_application: bool,
    },
    /// The application, by a name that says so.
    Given,
    Unknown,
}

/// A route as it is written, before any prefix.
struct Declared<'a> {
    router: Router,
    paths: Vec<Key>,
    by: Registration<'a>,
}

pub struct Mount {
    pub parent: Router,
    pub prefixes: Option<Vec<Key>>,
    pub name: Option<String>,
    pub is_in_tests: bool,
    pub dependencies: Option<(FileId, ExprId)>,
}

/// One place where a router's routes are served.
#[derive(Clone)]
pub struct Mounted {
    pub prefix: Key,
    /// The names of the routers on the way, each with a dot after it.
    pub names: Key,
    pub is_in_tests: bool,
    /// See [`Entry::dependencies`].
    dependencies: Vec<(FileId, ExprId)>,
}

impl Mounted {
    fn at(prefix: Key, is_in_tests: bool) -> Self {
        Self { names: prefix.clone(), prefix, is_in_tests, dependencies: Vec::new() }
    }
}

pub struct Routers<'g, 'a> {
    pub graph: &'g Graph<'a>,
    style: &'g Style,
    declared: Vec<Declared<'a>>,
    pub mounts: FxHashMap<Router, Vec<Mount>>,
    /// What [`Self::mounted`] has found.
    places: Mutex<FxHashMap<Router, Vec<Mounted>>>,
    /// Prefixes that are stripped from a request's path before it is routed.
    pub root_paths: Vec<Key>,
    /// Every router that is mounted is known, and the path of every route that a helper adds.
    pub is_whole: bool,
}

impl<'g, 'a> Routers<'g, 'a> {
    pub fn read(codebase: &Codebase<'g, 'a>, style: &'g Style) -> Self {
        let (graph, (declared, mounts, places, root_paths)) = (codebase.graph, Default::default());
        let mut this = Self { graph, style, declared, mounts, places, root_paths, is_whole: true };
        let router_of =
            |this: &Self, file, callee| this.router(file, object_of(graph.facts(file), callee));
        let is_sure = |file, callee| router_of(&this, file, callee) != Router::Unknown;
        for it in decorators::find(graph, &codebase.files(), &ROUTE_DECORATORS, is_sure) {
            // `app.get(Service)` asks a container.
            if it.arguments.first().is_none_or(|path| this.handler(it.file, path.value).is_none()) {
                this.declare(router_of(&this, it.callee.0, it.callee.1), &Key::default(), it);
            }
        }
        let adders = style.adders.iter().map(|(name, ..)| *name);
        let names: Vec<_> = adders.chain([style.include, "mount"]).collect();
        for file in graph.file_ids() {
            let facts = graph.facts(file);
            for (site, callee, arguments) in facts.calls_to(&names) {
                let Expr::Attribute(object, name) = facts.expr(callee) else { continue };
                let (router, name) = (this.router(file, object), facts.name(name));
                if let Some((_, position, keyword)) = style.adders.iter().find(|it| it.0 == name) {
                    let handler = facts.argument(arguments, *position, keyword);
                    let handler = handler.and_then(|it| this.handler(file, it));
                    let by = Registration::new(graph, file, site, handler);
                    this.declare(router, &Key::default(), by);
                } else {
                    this.read_mount(file, router, name, arguments);
                }
            }
        }
        this
    }

    fn known_places(&self) -> MutexGuard<'_, FxHashMap<Router, Vec<Mounted>>> {
        self.places.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `prefix` is that of the lists of routes around it.
    pub fn declare(&mut self, router: Router, prefix: &Key, by: Registration<'a>) {
        let facts = self.graph.facts(by.file);
        let path = facts.argument(by.arguments, 0, "path").or(facts.keyword(by.arguments, "rule"));
        let own = self.graph.strings(by.file).keys(path.unwrap_or_default());
        if router != Router::Unknown || own.iter().all(|it| it.start().starts_with('/')) {
            self.is_whole &= by.function.is_some() || !own.iter().any(Key::is_unknown);
            let paths = own.iter().map(|path| prefix.then(path)).collect();
            self.declared.push(Declared { router, paths, by });
        }
    }

    /// Adds the routes, and calls `each` with every address that one is served at.
    pub fn add_to(
        &self,
        out: &mut Tables,
        mut each: impl FnMut(&Registration<'a>, &Mounted, &RouteAddress, &mut Tables),
    ) {
        out.in_use.push(ROUTE);
        if !self.is_whole {
            out.open.push((ROUTE, Key::unknown()));
        }
        let (implies_methods, contract) = (self.style.implies_methods, self.style.contract);
        let graph = self.graph;
        let ignores_slash = self.style.ignores_slash
            || graph.file_ids().any(|it| graph.facts(it).may_mention("strict_slashes"));
        for Declared { router, paths, by } in &self.declared {
            let methods = self.methods(by);
            let adds_head = methods.iter().flatten().any(|it| it.eq_ignore_ascii_case("get"))
                && (implies_methods || is_among("Route route add_route", by.name));
            let implied = [adds_head.then_some("head"), implies_methods.then_some("options")];
            for mounted in self.mounted(*router, DEEPEST) {
                for path in paths {
                    let address = RouteAddress::of(&mounted.prefix).then(&RouteAddress::of(path));
                    for method in &methods {
                        let entry = route(&address, *method, by.site.clone()).once_imported();
                        let Mounted { is_in_tests, dependencies, .. } = mounted.clone();
                        let entry =
                            Entry { is_in_tests, ignores_slash, dependencies, contract, ..entry };
                        out.entries.push(self.leading_to_handler(entry, *router, by));
                    }
                    let implied =
                        implied.iter().filter(|it| it.is_some() && address.key.is_worked_out());
                    out.outside.extend(implied.map(|method| (ROUTE, key(&address.key, *method))));
                    each(by, &mounted, &address, out);
                }
            }
        }
    }

    /// `None` stands for any.
    fn methods(&self, route: &Registration<'a>) -> Vec<Option<&'a str>> {
        let facts = self.graph.facts(route.file);
        let listed = facts.keyword(route.arguments, "methods");
        let is_function = |it: Sym| self.graph.symbol(it).kind == SymbolKind::Function;
        match listed.map(|it| facts.strings(facts.through_constant(it))) {
            Some(listed) if !listed.is_empty() => listed.into_iter().map(Some).collect(),
            None if METHODS.contains(&route.name) => vec![Some(route.name)],
            None if route.is_direct
                && !has_spread(facts, route.arguments)
                && (is_among("route api_route", route.name)
                    || route.name == "Route" && route.function.is_some_and(is_function)) =>
            {
                vec![Some("get")]
            }
            _ => vec![None],
        }
    }

    pub fn router(&self, file: FileId, expr: ExprId) -> Router {
        self.router_in(file, expr, None)
    }

    /// For the value of `variable`.
    pub fn router_in(&self, file: FileId, expr: ExprId, variable: Option<Sym>) -> Router {
        self.router_within(file, expr, variable, DEEPEST)
    }

    /// The function or the class that a route is given.
    pub fn handler(&self, file: FileId, expr: ExprId) -> Option<Sym> {
        let facts = self.graph.facts(file);
        let named = match facts.expr(facts.uncalled(expr).0) {
            Expr::Attribute(class, name) if facts.name(name) == "as_view" => class,
            _ => expr,
        };
        definition_named(self.graph, file, named)
    }

    fn leading_to_handler(&self, entry: Entry, router: Router, by: &Registration<'_>) -> Entry {
        let graph = self.graph;
        let Some(handler) = by.function else { return entry };
        let mut entry = entry.handled_by(handler);
        // A controller is made for the request.
        entry.effects.extend(graph.class_of(handler).map(|it| Effect::Value(graph.class(it).sym)));
        let facts = graph.facts(handler.file);
        let has_other_use = facts.items(graph.symbol(handler).decorators).iter().any(|decorator| {
            matches!(facts.expr(facts.uncalled(decorator.value).0), Expr::Attribute(object, name)
                if !ROUTE_DECORATORS.contains(&facts.name(name))
                    && self.router(handler.file, object) != Router::Unknown)
        });
        // `view = app.get("/")(index)` may be called by its name.
        let is_kept = by.site.owner.is_some_and(|it| graph.symbol(it).kind == SymbolKind::Variable)
            && ROUTE_DECORATORS.contains(&by.name);
        let is_known = router != Router::Unknown && by.is_direct;
        Entry { is_exclusive: is_known && !is_kept && !has_other_use, ..entry }
    }

    fn read_mount(&mut self, file: FileId, parent: Router, method: &str, arguments: &[Item]) {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        let (child, prefix) = match method {
            "mount" => (facts.argument(arguments, 1, "app"), facts.argument(arguments, 0, "path")),
            _ => {
                (arguments.first().map(|it| it.value), facts.keyword(arguments, self.style.prefix))
            }
        };
        let child = child.unwrap_or_default();
        let children = match facts.expr(facts.through_constant(child)) {
            Expr::Element(list) => elements(graph, file, list),
            _ => facts.alternatives(child).into_iter().map(|it| (file, it)).collect(),
        };
        let prefix = prefix.or(has_spread(facts, arguments).then_some(ExprId::UNKNOWN));
        let evaluator = graph.strings(file);
        for (within, child) in children {
            let router = self.router(within, child);
            let is_outside = graph.resolve(within, graph.facts(within).uncalled(child).0)
                == Target::Outside
                || matches!(graph.value(within, child), Value::Instance { .. });
            if router == Router::Unknown && (method != "mount" || !is_outside && parent != router) {
                self.is_whole = false;
            }
            self.mounts.entry(router).or_default().push(Mount {
                parent,
                prefixes: prefix.map(|it| evaluator.keys(it)),
                name: facts.keyword(arguments, "name").and_then(|it| evaluator.literal(it)),
                is_in_tests: graph.file(file).is_test_code,
                dependencies: facts.keyword(arguments, "dependencies").map(|it| (file, it)),
            });
        }
    }

    /// Empty for a router that is sure to be mounted nowhere.
    fn mounted(&self, router: Router, depth: u8) -> Vec<Mounted> {
        if let Some(known) = self.known_places().get(&router) {
            return known.clone();
        }
        // This is what routers that include each other find when they come back here.
        let anywhere = vec![Mounted::at(Key::unknown(), false)];
        self.known_places().insert(router, anywhere.clone());
        let found = Some(self.find_mounted(router, depth)).filter(|it| it.len() <= MOST_MOUNTS);
        let found = found.unwrap_or(anywhere);
        self.known_places().insert(router, found.clone());
        found
    }

    fn find_mounted(&self, router: Router, depth: u8) -> Vec<Mounted> {
        let at = Mounted::at;
        let (file, call, is_application, depth) = match (router, depth.checked_sub(1)) {
            (Router::Made { file, call, is_application, .. }, Some(depth)) => {
                (file, call, is_application, depth)
            }
            (Router::Given, _) => return vec![at(Key::default(), false)],
            _ => return vec![at(Key::unknown(), false)],
        };
        let (facts, is_in_tests) = (self.graph.facts(file), self.graph.file(file).is_test_code);
        let own_prefixes = self.own_prefixes(file, call);
        let name = facts.argument(facts.uncalled(call).1, 0, "name");
        let own_name = name.and_then(|it| self.graph.strings(file).literal(it));
        let (prefixes, name, dependencies) = Default::default();
        let unseen = [Mount { parent: Router::Unknown, prefixes, name, is_in_tests, dependencies }];
        let mut mounts: Vec<&Mount> = self.mounts.get(&router).into_iter().flatten().collect();
        let mut found = Vec::new();
        // Two local variables that are made by equal calls cannot be told apart.
        let is_twin = |mount: &Mount| is_application && mount.parent == router;
        if is_application && mounts.iter().all(|mount| mount.is_in_tests || is_twin(mount)) {
            found.push(at(Key::default(), is_in_tests));
            found.extend(self.root_paths.iter().map(|it| at(it.clone(), true)));
        } else if mounts.is_empty() && !self.is_whole {
            mounts.extend(&unseen);
        }
        for mount in mounts {
            let own =
                (mount.prefixes.is_none() || !self.style.replaces_prefix).then_some(&own_prefixes);
            let prefixes = StringEvaluator::joined(mount.prefixes.iter().chain(own).cloned());
            let name = mount.name.as_ref().or(own_name.as_ref());
            let name = name.map_or(Key::unknown(), |name| Key::of(&format!("{name}.")));
            for above in
                self.mounted(if is_twin(mount) { Router::Given } else { mount.parent }, depth)
            {
                // An application that is mounted in another has none of that one's dependencies.
                let inherited = above.dependencies.iter().filter(|_| !is_application);
                found.extend(prefixes.iter().map(|prefix| Mounted {
                    dependencies: inherited.clone().chain(&mount.dependencies).copied().collect(),
                    prefix: above.prefix.then(&Key::of(prefix.raw().trim_end_matches('/'))),
                    names: above.names.then(&name),
                    is_in_tests: above.is_in_tests || mount.is_in_tests,
                }));
            }
        }
        let own = facts.keyword(facts.uncalled(call).1, "dependencies").map(|it| (file, it));
        found.iter_mut().for_each(|it| it.dependencies.extend(own));
        found
    }

    fn own_prefixes(&self, file: FileId, call: ExprId) -> Vec<Key> {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        let (callee, arguments) = facts.uncalled(call);
        let makes_its_own = |init: Sym| {
            let facts = graph.facts(init.file);
            let calls = facts.calls().filter(|(site, ..)| site.owner == init.id);
            let mut given = calls.filter_map(|(.., it)| facts.keyword(it, self.style.prefix));
            given.any(|prefix| !matches!(facts.expr(prefix), Expr::Parameter(_)))
        };
        if let Value::Class { class, .. } = graph.value(file, callee)
            && graph.definitions(class, "__init__").any(makes_its_own)
        {
            return vec![Key::unknown()];
        }
        let given = facts.keyword(arguments, self.style.prefix);
        given.map_or(vec![Key::default()], |it| graph.strings(file).keys(it))
    }

    fn router_within(
        &self,
        file: FileId,
        expr: ExprId,
        variable: Option<Sym>,
        depth: u8,
    ) -> Router {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        let Some(depth) = depth.checked_sub(1) else { return Router::Unknown };
        let named = |name: &str| {
            if APPLICATION_NAMES.contains(&name) { Router::Given } else { Router::Unknown }
        };
        match (graph.resolve(file, expr), facts.expr(expr)) {
            (Target::Symbol(sym), _) => {
                self.router_within(sym.file, graph.symbol(sym).value, Some(sym), depth)
            }
            (Target::Outside, _) if facts.last_name(expr) == Some("current_app") => Router::Given,
            (_, Expr::Parameter(id)) => named(parameter_name(facts, id)),
            (_, Expr::Either(first, _)) => self.router_within(file, first, variable, depth),
            (_, Expr::Call(callee, _)) => {
                match (graph.value(file, callee), self.class_name(file, callee)) {
                    (Value::Function(factory), _)
                        if graph.facts(factory.file).parameters_of(factory.id).is_empty()
                            || self.is_application_factory(factory, depth) =>
                    {
                        self.router_within(factory.file, graph.symbol(factory).result, None, depth)
                    }
                    (_, Some(name)) => {
                        let is_application = self.style.applications.contains(&name);
                        Router::Made { file, call: expr, variable, is_application }
                    }
                    _ => Router::Unknown,
                }
            }
            _ => Router::Unknown,
        }
    }

    /// A router that is made from arguments may be a different one for each caller.
    fn is_application_factory(&self, factory: Sym, depth: u8) -> bool {
        let made = self.router_within(factory.file, self.graph.symbol(factory).result, None, depth);
        matches!(made, Router::Made { is_application: true, .. })
    }

    /// The framework's class that `callee` is or extends.
    fn class_name(&self, file: FileId, callee: ExprId) -> Option<&'a str> {
        let (graph, style) = (self.graph, self.style);
        let of = |file, expr| {
            let name = graph.facts(file).last_name(expr)?;
            let is_ours = |package: &&str| is_from(graph, file, expr, package);
            let is_known = style.applications.contains(&name) || style.routers.contains(&name);
            (is_known && style.packages.iter().any(is_ours)).then_some(name)
        };
        let Value::Class { class, .. } = graph.value(file, callee) else { return of(file, callee) };
        listed_bases(graph, class).find_map(|(by, base)| of(by.file, base))
    }
}
