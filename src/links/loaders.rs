//! Calls that import a module by its name: `import_module` and its relatives.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlindSpot, Link, Links};
use crate::frameworks::expressions::parameter_name;
use crate::graph::{FileId, Graph, Pattern, Sym};
use crate::packet::{GapKind, Relation};
use crate::python::{Expr, ExprId, Facts, Use};

/// One call, and the expression that gives it the name.
pub struct Load<'a> {
    pub file: FileId,
    pub site: &'a Use,
    pub name: ExprId,
    /// The package that a name with leading dots is relative to.
    pub package: Option<String>,
}

const LOADERS: [&str; 7] = [
    "importlib.import_module",
    "__import__",
    "import_string",
    "pkgutil.resolve_name",
    "pydoc.locate",
    "pytest.importorskip",
    "runpy.run_module",
];

/// Links the loads of a literal name. It gives back the others, as a table may feed them.
pub fn find<'a>(graph: &Graph<'a>, out: &mut Links) -> Vec<Load<'a>> {
    let mut loads: Vec<Load<'a>> =
        graph.map_files(|file| direct_loads(graph, file)).into_iter().flatten().collect();
    loads.extend(loads_through_wrappers(graph, &loads));
    let is_literal = |load: &mut Load<'a>| graph.facts(load.file).string(load.name).is_some();
    loads.extract_if(.., is_literal).for_each(|load| link(graph, &load, out));
    loads
}

impl Load<'_> {
    /// Makes `.tax` into `shop.tax`.
    pub fn absolute(&self, name: &Pattern) -> Pattern {
        let rest = name.prefix.trim_start_matches('.');
        let Some(levels_up) = (name.prefix.len() - rest.len()).checked_sub(1) else {
            return name.clone();
        };
        let package = self
            .package
            .as_ref()
            .and_then(|package| package.rsplitn(levels_up + 1, '.').nth(levels_up));
        let start = package.map_or_else(Pattern::unknown, Pattern::of);
        let dot = if rest.is_empty() && name.exact().is_some() { "" } else { "." };
        start.then(&Pattern { prefix: format!("{dot}{rest}"), suffix: name.suffix.clone() })
    }
}

fn direct_loads<'a>(graph: &Graph<'a>, file: FileId) -> Vec<Load<'a>> {
    let facts = graph.facts(file);
    let load = |(site, callee, arguments): (&'a Use, _, _)| {
        LOADERS.iter().find(|loader| facts.is_named(callee, loader))?;
        let package =
            facts.argument(arguments, 1, "package").map(|package| graph.patterns(file, package));
        let package = package.and_then(|patterns| patterns[0].exact().map(str::to_owned));
        Some(Load { file, site, name: facts.argument(arguments, 0, "name")?, package })
    };
    facts.calls_to(&LOADERS).filter_map(load).collect()
}

/// A function that hands its own parameter to a loader is a loader too.
fn loads_through_wrappers<'a>(graph: &Graph<'a>, loads: &[Load<'a>]) -> Vec<Load<'a>> {
    let wrapper = |load: &Load<'a>| {
        let facts = graph.facts(load.file);
        let Expr::Parameter(parameter) = facts.expr(whole_of(facts, load.name)) else {
            return None;
        };
        let name = parameter_name(facts, parameter);
        Some((load.file.sym(load.site.owner), (name, load.package.clone())))
    };
    let wrappers: FxHashMap<Sym, _> = loads.iter().filter_map(wrapper).collect();
    let seen: FxHashSet<_> = loads.iter().map(|load| (load.file, load.site.expr)).collect();
    let calls = graph.calls_of(&wrappers.keys().copied().collect());
    let calls = calls.into_iter().filter(|call| !seen.contains(&(call.file, call.site.expr)));
    let loads = calls.filter_map(|call| {
        let (parameter, package) = &wrappers[&call.function];
        let name = call.argument(graph, parameter)?;
        Some(Load { file: call.file, site: call.site, name, package: package.clone() })
    });
    loads.collect()
}

/// The string that `part` was cut from: `path` for `path.rsplit(".", 1)[0]`.
pub fn whole_of(facts: &Facts, mut part: ExprId) -> ExprId {
    loop {
        let (Expr::Element(pieces) | Expr::Index(pieces, _)) = facts.expr(part) else {
            return part;
        };
        let (method, _) = facts.uncalled(pieces);
        match (facts.expr(method), facts.last_name(method)) {
            (Expr::Attribute(whole, _), Some("split" | "rsplit" | "partition" | "rpartition")) => {
                part = whole
            }
            _ => return part,
        }
    }
}

pub fn link(graph: &Graph<'_>, load: &Load<'_>, out: &mut Links) {
    let Load { file, site, .. } = *load;
    let owner = file.sym(site.owner);
    for pattern in graph.patterns(file, whole_of(graph.facts(file), load.name)) {
        let pattern = load.absolute(&pattern);
        if let Some(name) = pattern.exact() {
            let named = graph.named(file, name);
            out.links.extend(
                named.map(|to| Link::at_use(graph, file, site, Relation::DynamicImport, to)),
            );
            continue;
        }
        // `package.submodule` is resolved as an attribute, whatever loads it.
        if graph.name(owner) == "__getattr__"
            && pattern.prefix == format!("{}.", graph.module_name(file))
        {
            continue;
        }
        let suffix = pattern.suffix.as_deref().unwrap_or_default();
        let spot = |reason| BlindSpot::new(GapKind::ComputedImport, file, site, reason);
        if pattern.prefix.is_empty() && suffix.len() < 2 {
            out.blind_spots.push(spot("imports a computed name".to_owned()));
        } else {
            let spot = spot(format!("imports a computed name, {}*{suffix}", pattern.prefix));
            out.blind_spots.push(spot.among(graph, modules_matching(graph, &pattern)));
        }
    }
}

/// The pattern may end in an attribute, as in `shop.backends.*.Backend`.
fn modules_matching(graph: &Graph<'_>, pattern: &Pattern) -> Vec<FileId> {
    let modules = graph.modules_matching(pattern);
    let without_attribute =
        pattern.suffix.as_ref().and_then(|suffix| suffix.rsplit_once(['.', ':']));
    match without_attribute {
        Some((suffix, _)) if modules.is_empty() && pattern.prefix.len() + suffix.len() > 0 => graph
            .modules_matching(&Pattern {
                prefix: pattern.prefix.clone(),
                suffix: Some(suffix.to_owned()),
            }),
        _ => modules,
    }
}
