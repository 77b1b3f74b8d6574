//! Code that looks for plugins: it loads whatever a package or an entry-point group holds.

use super::{BlindSpot, Links};
use crate::packet::GapKind;
use crate::project::is_script_group;
use crate::python::{Expr, ExprId, Item, Role, Setting, Use};
use crate::semantic::{FileId, Graph, Key, Target, Value};

const SCANNERS: [&str; 5] = [
    "iter_modules",
    "walk_packages",
    "entry_points",
    "iter_entry_points",
    "load_setuptools_entrypoints",
];

/// Calls that run a module which was found as a file.
const FILE_LOADERS: [&str; 6] = [
    "exec_module",
    "load_module",
    "load_source",
    "run_path",
    "load_module_from_file",
    "load_module_from_name",
];
/// Those of stevedore, which load entry points.
const MANAGERS: [&str; 5] = [
    "DriverManager",
    "EnabledExtensionManager",
    "ExtensionManager",
    "HookManager",
    "NamedExtensionManager",
];

pub fn find(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    // `for found in distribution.entry_points`
    if facts.may_mention("distribution") && facts.may_mention("entry_points") {
        let is_list = |site: &&Use| {
            matches!(facts.expr(site.expr), Expr::Attribute(_, name) if facts.name(name) == "entry_points")
                && site.role == Role::Value
        };
        let site = facts.uses.iter().find(is_list);
        out.blind_spots.extend(site.map(|site| entry_point_scan(graph, file, site, &[])));
    }
    let is_outside =
        |callee| !matches!(graph.value(file, callee), Value::Function(_) | Value::Class { .. });
    for (site, ..) in facts.calls_to(&FILE_LOADERS).filter(|it| is_outside(it.1)) {
        let mut texts = facts
            .uses
            .iter()
            .filter(|it| it.owner == site.owner)
            .filter_map(|it| facts.string(it.expr));
        let names_file = texts
            .any(|it| it.strip_suffix(".py").is_some_and(|it| it.ends_with(char::is_alphanumeric)));
        let spot = || BlindSpot::new(GapKind::ComputedImport, file, site, "loads a computed file");
        out.blind_spots.extend((!names_file).then(spot));
    }
    for (site, _, arguments) in facts.calls_to(&MANAGERS).filter(|it| is_outside(it.1)) {
        out.blind_spots.push(entry_point_scan(graph, file, site, arguments));
    }
    for (site, callee, arguments) in facts.calls_to(&SCANNERS) {
        if facts.last_name(callee).is_some_and(|name| name.contains("entry")) {
            if !matches!(graph.resolve(file, callee), Target::Symbol(_)) {
                out.blind_spots.push(entry_point_scan(graph, file, site, arguments));
            }
        } else if facts.dotted(callee).is_some_and(|name| name.starts_with("pkgutil.")) {
            out.blind_spots.push(package_scan(graph, file, site, arguments));
        }
    }
}

fn package_scan(graph: &Graph<'_>, file: FileId, site: &Use, arguments: &[Item]) -> BlindSpot {
    let path = graph.facts(file).argument(arguments, 0, "path");
    let spot = |reason| BlindSpot::new(GapKind::PluginScan, file, site, reason);
    match path.and_then(|path| package_in(graph, file, path)) {
        Some(package) => {
            let below = Key::starting(&format!("{package}."));
            spot(format!("scans {package} for modules"))
                .among(graph, graph.modules_matching(&below))
        }
        None => spot("scans a computed path for modules".to_owned()),
    }
}

/// The package whose `__path__` or `__file__` the expression is built from.
fn package_in<'g>(graph: &'g Graph<'_>, file: FileId, expr: ExprId) -> Option<&'g str> {
    let facts = graph.facts(file);
    let among = |items: &[Item]| items.iter().find_map(|item| package_in(graph, file, item.value));
    match (facts.expr(facts.through_constant(expr)), facts.last_name(expr)) {
        (Expr::Free(_), Some("__path__" | "__file__")) => {
            Some(graph.package_name(file)).filter(|name| !name.is_empty())
        }
        (Expr::Attribute(object, _), Some("__path__" | "__file__")) => {
            match graph.resolve(file, object) {
                Target::Module(module) => Some(graph.package_name(graph.file_of(module)?)),
                _ => None,
            }
        }
        // A constant could be defined by itself.
        _ if facts.through_constant(expr) != expr => None,
        (Expr::Attribute(object, _), _) => package_in(graph, file, object),
        (Expr::Sequence(items), _) => among(facts.items(items)),
        (Expr::Call(callee, items), _) => {
            among(facts.items(items)).or_else(|| package_in(graph, file, callee))
        }
        _ => None,
    }
}

fn entry_point_scan(graph: &Graph<'_>, file: FileId, site: &Use, arguments: &[Item]) -> BlindSpot {
    let facts = graph.facts(file);
    let group = facts.argument(arguments, 0, "group").or(facts.keyword(arguments, "namespace"));
    let groups = graph.patterns(file, group.unwrap_or_default());
    let in_group = |group: &str| match &groups[..] {
        [any] if any.is_unknown() => !is_script_group(group),
        _ => groups.iter().any(|pattern| pattern.matches(group)),
    };
    let entries = graph.project.entry_points.iter().filter(|entry| in_group(&entry.group));
    let reason = match groups[0].literal() {
        Some(group) => format!("loads the entry points of {group}"),
        None => "loads entry points".to_owned(),
    };
    let compares_names = facts.uses.iter().any(|site| {
        site.setting.contains(Setting::COMPARED)
            && matches!(facts.expr(site.expr), Expr::Attribute(_, name) if facts.name(name) == "name")
    });
    BlindSpot {
        candidates: Some(entries.filter_map(|entry| graph.entry_target(entry)).collect()),
        picks_by_name: compares_names || facts.keyword(arguments, "name").is_some(),
        ..BlindSpot::new(GapKind::PluginScan, file, site, reason)
    }
}
