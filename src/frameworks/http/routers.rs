//! Applications and routers: objects that routes are added to, and that are mounted in each other.

use rustc_hash::FxHashMap;

use super::{METHODS, ROUTE, RouteAddress, route};
use crate::frameworks::expressions::{has_spread, parameter_name};
use crate::frameworks::origin::definition_named;
use crate::frameworks::{
    Codebase, ContractReader, Effect, Entry, Key, Site, Speller, Tables, Trigger,
};
use crate::graph::{FileId, Graph, Sym, Target, Value};
use crate::python::{Expr, ExprId, Item, Role, Setting, Use};

/// Deeper nesting than this is a circle.
const DEEPEST: u8 = 8;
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
pub struct Declared<'a> {
    pub router: Router,
    pub site: Site,
    pub paths: Vec<Key>,
    /// Empty for any.
    pub methods: Vec<&'a str>,
    pub handler: Option<Sym>,
    /// Those of the call that declares it, in the site's file.
    pub arguments: &'a [Item],
}

pub struct Mount {
    pub parent: Router,
    pub prefixes: Option<Vec<Key>>,
    pub name: Option<String>,
    pub is_in_tests: bool,
}

/// One place where a router's routes are served.
#[derive(Clone)]
pub struct Mounted {
    pub prefix: Key,
    /// The names of the routers on the way, each with a dot after it.
    pub names: Key,
    pub is_in_tests: bool,
}

pub struct Routers<'g, 'a> {
    pub graph: &'g Graph<'a>,
    style: &'g Style,
    pub declared: Vec<Declared<'a>>,
    pub mounts: FxHashMap<Router, Vec<Mount>>,
    /// Every router that is mounted could be told.
    pub is_whole: bool,
}

impl<'g, 'a> Routers<'g, 'a> {
    pub fn read(codebase: &Codebase<'g, 'a>, style: &'g Style) -> Self {
        let (graph, (declared, mounts)) = (codebase.graph, Default::default());
        let mut this = Self { graph, style, declared, mounts, is_whole: true };
        let calls = graph.map_files(|file| {
            let facts = graph.facts(file);
            let is_ours = |site: &Use, method: &str| {
                site.role == Role::Decorator && is_route_decorator(method)
                    || method == style.include
                    || method == "mount"
                    || style.adders.iter().any(|(adder, ..)| *adder == method)
            };
            let method_call = |(site, callee, arguments)| match facts.expr(callee) {
                Expr::Attribute(object, name) if is_ours(site, facts.name(name)) => {
                    Some((file, site, this.router(file, object), facts.name(name), arguments))
                }
                _ => None,
            };
            facts.calls().filter_map(method_call).collect::<Vec<_>>()
        });
        for (file, site, router, method, arguments) in calls.into_iter().flatten() {
            if method == style.include || method == "mount" {
                this.read_mount(file, router, method, arguments);
            } else {
                this.read_route(file, site, router, method, arguments);
            }
        }
        this
    }

    /// Adds the routes, and calls `each` with every address that one is served at.
    pub fn add_to(
        &self,
        out: &mut Tables,
        mut each: impl FnMut(&Declared<'a>, &Mounted, &RouteAddress, &mut Tables),
    ) {
        out.in_use.push(ROUTE);
        if !self.is_whole {
            out.open.push((ROUTE, Key::unknown()));
        }
        for declared in &self.declared {
            for mounted in self.mounted(declared.router, DEEPEST) {
                for path in &declared.paths {
                    let address = RouteAddress::of(&mounted.prefix).then(&RouteAddress::of(path));
                    let any = declared.methods.is_empty().then_some(None);
                    for method in declared.methods.iter().copied().map(Some).chain(any) {
                        let entry = route(&address, method, declared.site.clone());
                        let entry = Entry {
                            is_in_tests: mounted.is_in_tests,
                            contract: self.style.contract,
                            ..entry
                        };
                        out.entries.push(self.leading_to_handler(entry, declared));
                    }
                    each(declared, &mounted, &address, out);
                }
            }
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

    fn leading_to_handler(&self, entry: Entry, declared: &Declared<'_>) -> Entry {
        let graph = self.graph;
        let needs = declared.site.owner.map(|owner| Trigger::Runs(owner.file.module()));
        let Some(handler) = declared.handler else { return Entry { needs, ..entry } };
        let mut entry = entry.handled_by(handler);
        // A controller is made for the request.
        entry.effects.extend(graph.class_of(handler).map(|it| Effect::Value(graph.class(it).sym)));
        let facts = graph.facts(handler.file);
        let has_other_use = facts.items(graph.symbol(handler).decorators).iter().any(|decorator| {
            matches!(facts.expr(facts.uncalled(decorator.value).0), Expr::Attribute(object, name)
                if !is_route_decorator(facts.name(name))
                    && self.router(handler.file, object) != Router::Unknown)
        });
        Entry { needs, is_exclusive: declared.router != Router::Unknown && !has_other_use, ..entry }
    }

    fn read_route(
        &mut self,
        file: FileId,
        site: &Use,
        router: Router,
        method: &'a str,
        arguments: &'a [Item],
    ) {
        let (graph, facts) = (self.graph, self.graph.facts(file));
        let path = facts.argument(arguments, 0, "path").or(facts.keyword(arguments, "rule"));
        let paths = Speller::new(graph, file).keys(path.unwrap_or_default());
        if router == Router::Unknown && !paths.iter().all(|path| path.start().starts_with('/')) {
            return;
        }
        let handler = match self.style.adders.iter().find(|(adder, ..)| *adder == method) {
            Some((_, position, keyword)) => {
                facts.argument(arguments, *position, keyword).and_then(|it| self.handler(file, it))
            }
            // What is defined inside a function is part of that function.
            None => {
                Some(file.sym(site.owner)).filter(|_| !site.setting.contains(Setting::DEFERRED))
            }
        };
        let methods = match facts.keyword(arguments, "methods") {
            Some(listed) => facts.strings(facts.through_constant(listed)),
            None if METHODS.contains(&method) => vec![method],
            None if matches!(method, "route" | "api_route") => vec!["get"],
            None => Vec::new(),
        };
        let site = Site::of_use(graph, file, site);
        self.declared.push(Declared { router, site, paths, methods, handler, arguments });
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
            Expr::Element(list)
                if let Expr::Sequence(items) = facts.expr(facts.through_constant(list)) =>
            {
                facts.items(items).iter().map(|item| item.value).collect()
            }
            _ => facts.alternatives(child),
        };
        let prefix = prefix.or(has_spread(facts, arguments).then_some(ExprId::UNKNOWN));
        let speller = Speller::new(graph, file);
        for child in children {
            let router = self.router(file, child);
            let is_outside = graph.resolve(file, facts.uncalled(child).0) == Target::Outside
                || matches!(graph.value(file, child), Value::Instance { .. });
            if router == Router::Unknown && (method != "mount" || !is_outside && parent != router) {
                self.is_whole = false;
            }
            self.mounts.entry(router).or_default().push(Mount {
                parent,
                prefixes: prefix.map(|it| speller.keys(it)),
                name: facts.keyword(arguments, "name").and_then(|it| speller.literal(it)),
                is_in_tests: graph.file(file).is_test_code,
            });
        }
    }

    /// Empty for a router that is sure to be mounted nowhere.
    fn mounted(&self, router: Router, depth: u8) -> Vec<Mounted> {
        let at = |prefix: Key, is_in_tests| Mounted { names: prefix.clone(), prefix, is_in_tests };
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
        let own_name = name.and_then(|it| Speller::new(self.graph, file).literal(it));
        let unseen = [Mount { parent: Router::Unknown, prefixes: None, name: None, is_in_tests }];
        let mut mounts: Vec<&Mount> = self.mounts.get(&router).into_iter().flatten().collect();
        let mut found = Vec::new();
        // Two local variables that are made by equal calls cannot be told apart.
        let is_twin = |mount: &Mount| is_application && mount.parent == router;
        if is_application && mounts.iter().all(|mount| mount.is_in_tests || is_twin(mount)) {
            found.push(at(Key::default(), is_in_tests));
        } else if mounts.is_empty() && !self.is_whole {
            mounts.extend(&unseen);
        }
        for mount in mounts {
            let own =
                (mount.prefixes.is_none() || !self.style.replaces_prefix).then_some(&own_prefixes);
            let prefixes = Speller::joined(mount.prefixes.iter().chain(own).cloned());
            let name = mount.name.as_ref().or(own_name.as_ref());
            let name = name.map_or(Key::unknown(), |name| Key::of(&format!("{name}.")));
            for above in
                self.mounted(if is_twin(mount) { Router::Given } else { mount.parent }, depth)
            {
                found.extend(prefixes.iter().map(|prefix| Mounted {
                    prefix: above.prefix.then(&Key::of(prefix.raw().trim_end_matches('/'))),
                    names: above.names.then(&name),
                    is_in_tests: above.is_in_tests || mount.is_in_tests,
                }));
            }
        }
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
        given.map_or(vec![Key::default()], |it| Speller::new(graph, file).keys(it))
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
            let facts = graph.facts(file);
            let name = facts.last_name(expr)?;
            let is_ours = || {
                let dotted = facts.dotted(expr).unwrap_or_default();
                style.packages.iter().any(|package| dotted.starts_with(package))
            };
            let is_known = style.applications.contains(&name) || style.routers.contains(&name);
            (is_known && is_ours()).then_some(name)
        };
        let Value::Class { class, .. } = graph.value(file, callee) else { return of(file, callee) };
        graph.ancestors(class).find_map(|ancestor| {
            let (file, bases) = (ancestor.sym.file, graph.symbol(ancestor.sym).bases);
            graph.facts(file).items(bases).iter().find_map(|base| of(file, base.value))
        })
    }
}

fn is_route_decorator(method: &str) -> bool {
    METHODS.contains(&method)
        || matches!(method, "route" | "api_route" | "websocket" | "websocket_route")
}
