//! The installed apps, and what Django loads from each.

use rustc_hash::FxHashSet;

use super::settings::altered_by;
use super::{DjangoProject, SET_UP};
use crate::frameworks::{Codebase, Effect, Site, Tables, Trigger};
use crate::graph::{FileId, Graph, Named, Sym, Target};
use crate::packet::Relation;
use crate::path::RepoPath;
use crate::python::{Expr, Setting, SymbolKind, Use};

/// Calls that find an app's name at run time.
const FINDERS: [&str; 7] =
    ["listdir", "iterdir", "scandir", "glob", "rglob", "iter_modules", "find_packages"];

pub struct App {
    pub folder: RepoPath,
    /// As in `"shop.Order"`.
    pub label: String,
    /// The string that installs it.
    pub site: Site,
}

/// Whatever `INSTALLED_APPS` is made from may name an app. If that cannot be read off the code,
/// every package with an `apps.py` or a `models.py` counts. Also says whether there may be
/// apps from other distributions than Django.
pub fn installed(codebase: &Codebase<'_, '_>, settings: &[FileId]) -> (Vec<App>, bool) {
    let graph = codebase.graph;
    let mut apps = Vec::new();
    let (mut computed, mut has_outside) = (None, false);
    for (file, site) in ingredients(codebase, settings) {
        let facts = graph.facts(file);
        let at = || Site::of_use(graph, file, site);
        match facts.expr(site.expr) {
            Expr::Str(_) | Expr::Join(_) if !site.setting.contains(Setting::KEY) => {
                for pattern in graph.patterns(file, site.expr) {
                    match pattern.exact() {
                        Some(text) => match app_named(graph, file, text, at()) {
                            Some(app) => apps.push(app),
                            None => has_outside |= !text.starts_with("django."),
                        },
                        None => computed = computed.or_else(|| Some(at())),
                    }
                }
            }
            Expr::Call(callee, _)
                if facts.last_name(callee).is_some_and(|it| FINDERS.contains(&it)) =>
            {
                computed = computed.or_else(|| Some(at()));
            }
            _ => {}
        }
    }
    has_outside |= computed.is_some() || settings.iter().all(|it| graph.file(*it).is_test_code);
    if let Some(site) = computed {
        let is_telling =
            |file: &FileId| matches!(graph.path(*file).file_name(), "apps.py" | "models.py");
        let folders = graph.file_ids().filter(is_telling).map(|file| graph.path(file).folder());
        apps.extend(folders.map(|folder| app_in(graph, folder, None, site.clone())));
    }
    let mut seen = FxHashSet::default();
    apps.retain(|app| seen.insert(app.folder.clone()));
    (apps, has_outside)
}

pub fn find(graph: &Graph<'_>, project: &DjangoProject, out: &mut Tables) {
    for app in &project.apps {
        for effect in effects(graph, &app.folder) {
            out.load(Trigger::Event(SET_UP), effect, app.site.clone());
        }
    }
}

/// For a string that names an app or its configuration, also in settings that one test overrides.
pub fn load(graph: &Graph<'_>, named: Named, site: &Site, out: &mut Tables) {
    for effect in effects(graph, &folder_named(graph, &named)) {
        out.load(Trigger::Site, effect, site.clone());
    }
    let is_module = matches!(named.target, Target::Module(_));
    let effect = if is_module { Effect::Import(named.file) } else { Effect::Named(named) };
    out.load_as(Relation::DjangoSetting, effect, site.clone());
}

/// Django imports an app's models, admin and configuration, and runs its migrations.
fn effects(graph: &Graph<'_>, folder: &str) -> Vec<Effect> {
    let mut effects = Vec::new();
    for file in graph.files_under(folder) {
        match graph.path(file).relative_to(folder).unwrap_or_default() {
            inside if inside == "apps.py" || inside.starts_with("migrations/") => {
                effects.extend([Effect::Import(file), Effect::Whole(file)]);
            }
            "__init__.py" | "models.py" | "models/__init__.py" | "admin.py"
            | "admin/__init__.py" => effects.push(Effect::Import(file)),
            _ => {}
        }
    }
    effects
}

/// The uses in the code that makes `INSTALLED_APPS`, and in the constants and functions behind it.
fn ingredients<'a>(codebase: &Codebase<'_, 'a>, settings: &[FileId]) -> Vec<(FileId, &'a Use)> {
    let graph = codebase.graph;
    // Settings may also be the attributes of a class.
    let in_classes = if codebase.uses(&["configurations", "cbs"]) {
        codebase.mentioning(&["INSTALLED_APPS"])
    } else {
        Vec::new()
    };
    let mut pending: Vec<(FileId, &str)> =
        settings.iter().chain(&in_classes).map(|file| (*file, "INSTALLED_APPS")).collect();
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    let mut found = Vec::new();
    while let Some((file, name)) = pending.pop() {
        let facts = graph.facts(file);
        let mut behind = Vec::from_iter(
            graph.own_member(file.module(), name).map(|it| graph.resolve_symbol(it)),
        );
        for site in facts.uses.iter().filter(|site| altered_by(facts, site.owner) == name) {
            found.push((file, site));
            behind.push(graph.resolve(file, facts.uncalled(site.expr).0));
        }
        for target in behind {
            if let Target::Symbol(sym) = target
                && seen.insert((sym.file, graph.name(sym)))
            {
                pending.push((sym.file, graph.name(sym)));
            }
        }
    }
    found
}

fn app_named(graph: &Graph<'_>, file: FileId, text: &str, site: Site) -> Option<App> {
    let Some(named) = graph.named(file, text) else {
        // A package with no `__init__.py` is known by its modules.
        let mut modules = ["apps", "models", "views", "urls"].iter();
        let module =
            modules.find_map(|it| graph.find_module(file, 0, &format!("{text}.{it}")).whole())?;
        return Some(app_in(graph, graph.path(graph.file_of(module)?).folder(), None, site));
    };
    let config = match named.target {
        Target::Symbol(sym) if graph.symbol(sym).kind == SymbolKind::Class => Some(sym),
        Target::Module(_) if graph.path(named.file).file_name() == "__init__.py" => None,
        _ => return None,
    };
    Some(app_in(graph, folder_named(graph, &named), config, site))
}

/// A configuration says which package it is for.
fn folder_named(graph: &Graph<'_>, named: &Named) -> RepoPath {
    let configured = match named.target {
        Target::Symbol(config) => attribute(graph, config, "name")
            .and_then(|package| graph.named(config.file, package))
            .map(|package| package.file),
        _ => None,
    };
    graph.path(configured.unwrap_or(named.file)).folder()
}

fn app_in(graph: &Graph<'_>, folder: RepoPath, config: Option<Sym>, site: Site) -> App {
    let config = config.or_else(|| {
        let file = graph.file_at(&folder.join("apps.py")?)?;
        let mut symbols = graph.facts(file).symbol_ids().map(|id| file.sym(id));
        symbols.find(|sym| attribute(graph, *sym, "name").is_some())
    });
    let label = config.and_then(|config| attribute(graph, config, "label"));
    App { label: label.unwrap_or(folder.file_name()).to_owned(), folder, site }
}

fn attribute<'a>(graph: &Graph<'a>, class: Sym, name: &str) -> Option<&'a str> {
    let member = graph.class_member(graph.class_id(class)?, name)?;
    graph.facts(member.file).string(graph.symbol(member).value)
}
