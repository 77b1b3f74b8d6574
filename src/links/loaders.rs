//! Calls that import a module by its name: `import_module` and its relatives.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlindSpot, Link, Links};
use crate::packet::{GapKind, Relation, digest};
use crate::python::expressions::parameter_name;
use crate::python::{Expr, ExprId, Facts, Setting, Use};
use crate::semantic::{FileId, Graph, Key, Sym};

/// One call, and the expression that gives it the name.
pub struct Load<'a> {
    pub file: FileId,
    pub site: &'a Use,
    pub name: ExprId,
    /// The package that a name with leading dots is relative to.
    pub package: Option<String>,
}

/// Fewer strings than this may be the names of modules by chance.
const FEWEST_LISTED: usize = 3;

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
    pub fn absolute(&self, name: &Key) -> Key {
        let rest = name.raw().trim_start_matches('.');
        let Some(levels_up) = (name.raw().len() - rest.len()).checked_sub(1) else {
            return name.clone();
        };
        let package = self
            .package
            .as_ref()
            .and_then(|package| package.rsplitn(levels_up + 1, '.').nth(levels_up));
        let start = package.map_or_else(Key::unknown, Key::of);
        let dot = if rest.is_empty() { "" } else { "." };
        start.then(&Key::of(&format!("{dot}{rest}")))
    }
}

fn direct_loads<'a>(graph: &Graph<'a>, file: FileId) -> Vec<Load<'a>> {
    let facts = graph.facts(file);
    let load = |(site, callee, arguments): (&'a Use, _, _)| {
        LOADERS.iter().find(|loader| facts.is_named(callee, loader))?;
        let package =
            facts.argument(arguments, 1, "package").map(|package| graph.patterns(file, package));
        let package = package.and_then(|patterns| patterns[0].literal().map(str::to_owned));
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
        if let Some(name) = pattern.literal() {
            let named = graph.named(file, name);
            let facts = graph.facts(file);
            let skips = facts.last_name(facts.uncalled(site.expr).0) == Some("importorskip");
            let setting = if skips { site.setting | Setting::GUARDED } else { site.setting };
            let link = |to| Link::at_use(graph, file, site, Relation::DynamicImport, to);
            out.links.extend(named.map(|to| Link { setting, ..link(to) }));
            continue;
        }
        // `package.submodule` is resolved as an attribute, whatever loads it.
        if graph.name(owner) == "__getattr__"
            && pattern.start() == format!("{}.", graph.module_name(file))
        {
            continue;
        }
        let spot = |reason| BlindSpot::new(GapKind::ComputedImport, file, site, reason);
        if pattern.start().is_empty() && pattern.end().len() < 2 {
            let spot = || spot("imports a computed name".to_owned());
            let listed = Some(modules_listed_in(graph, file)).filter(|it| !it.is_empty());
            out.blind_spots
                .extend(listed.map(|it| spot().among(graph, it)).into_iter().chain([spot()]));
        } else {
            let spot = spot(format!("imports a computed name, {pattern}"));
            out.blind_spots.push(spot.among(graph, modules_matching(graph, &pattern)));
        }
    }
}

/// The modules of one package that a file lists by their last names, for its loader to complete:
///
///     DIALECTS = {"ansi": "dialect_ansi", "mysql": "dialect_mysql", "tsql": "dialect_tsql"}
fn modules_listed_in(graph: &Graph<'_>, file: FileId) -> Vec<FileId> {
    let facts = graph.facts(file);
    let texts: FxHashSet<&str> = facts.uses.iter().filter_map(|it| facts.string(it.expr)).collect();
    let listed = graph.file_ids().filter_map(|it| {
        let (package, name) = graph.module_name(it).rsplit_once('.')?;
        (texts.contains(name) && !graph.file(it).is_test_code).then_some((package, it))
    });
    let packages = digest::grouped(listed, |it| it.0).into_iter().map(|it| it.1);
    packages.filter(|it| it.len() >= FEWEST_LISTED).flatten().map(|it| it.1).collect()
}

/// The pattern may end in an attribute, as in `shop.backends.*.Backend`.
fn modules_matching(graph: &Graph<'_>, pattern: &Key) -> Vec<FileId> {
    let modules = graph.modules_matching(pattern);
    let module = pattern.raw().rsplit_once(['.', ':']).map(|(module, _)| Key::of(module));
    match module.filter(|it| pattern.end().contains(['.', ':']) && !it.is_unknown()) {
        Some(module) if modules.is_empty() => graph.modules_matching(&module),
        _ => modules,
    }
}
