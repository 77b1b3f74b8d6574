//! The installed apps, and what Django loads from each.

use rustc_hash::FxHashSet;

use super::{DjangoProject, SET_UP};
use crate::frameworks::{Codebase, Effect, ExprRef, Site, Tables, Trigger};
use crate::packet::Relation;
use crate::path::RepoPath;
use crate::python::{Expr, Facts, Setting, SymbolId, SymbolKind, Use};
use crate::semantic::{FileId, Graph, Named, Sym, Target};

/// Calls that find an app's name at run time.
const FINDERS: [&str; 7] =
    ["listdir", "iterdir", "scandir", "glob", "rglob", "iter_modules", "find_packages"];

pub struct App {
    pub folder: RepoPath,
    /// The string that installs it.
    pub site: Site,
}

/// Whatever `INSTALLED_APPS` is made from may name an app. If that cannot be read off the code,
/// every package with an `apps.py` or a `models.py` counts. Also says whether there may be
/// apps from other distributions than Django.
pub fn installed(
    codebase: &Codebase<'_, '_>,
    settings: &[FileId],
    configurers: &[Sym],
) -> (Vec<App>, bool) {
    let graph = codebase.graph;
    let mut apps = Vec::new();
    // Settings that never name it get it from a file of data or another package.
    let is_unnamed = settings.iter().all(|it| !graph.facts(*it).may_mention("INSTALLED_APPS"));
    let silent = settings.first().filter(|_| is_unnamed && configurers.is_empty());
    let mut computed = silent.map(|it| Site::of_symbol(graph, it.module()));
    let mut has_outside = false;
    for (file, site) in uses_behind_apps(codebase, settings, configurers) {
        let facts = graph.facts(file);
        let at = || Site::of_use(graph, file, site);
        match facts.expr(site.expr) {
            Expr::Str(_) | Expr::Join(_) if !site.setting.contains(Setting::KEY) => {
                for key in ExprRef::new(graph, file, site.expr).keys() {
                    match key.literal().map(|text| (text, folder_of_app(graph, file, text))) {
                        Some((_, Some(folder))) => apps.push(App { folder, site: at() }),
                        Some((text, None)) => has_outside |= !text.starts_with("django."),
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
        let marks_app =
            |file: &FileId| matches!(graph.path(*file).file_name(), "apps.py" | "models.py");
        let folders = graph.file_ids().filter(marks_app).map(|file| graph.path(file).folder());
        apps.extend(folders.map(|folder| App { folder, site: site.clone() }));
    }
    let mut seen = FxHashSet::default();
    apps.retain(|app| seen.insert(app.folder.clone()));
    (apps, has_outside)
}

pub fn find(codebase: &Codebase<'_, '_>, project: &DjangoProject, out: &mut Tables) {
    let graph = codebase.graph;
    for app in &project.apps {
        for effect in effects(graph, &app.folder) {
            out.load(Trigger::Event(SET_UP), effect, app.site.clone());
        }
    }
    let migrations = codebase.files_where(|it| graph.path(it).contains("/migrations/"));
    codebase.scan(&migrations, out, |file, out| account_for_operations(graph, file, out));
    codebase.scan(&codebase.mentioning(&["autodiscover_modules"]), out, |file, out| {
        for (site, ..) in graph.facts(file).calls_to(&["autodiscover_modules"]) {
            let is_later = site.setting.contains(Setting::DEFERRED);
            let when = if is_later { Trigger::Site } else { Trigger::Runs(file.module()) };
            for name in ExprRef::new(graph, file, site.expr).positional().map(ExprRef::key) {
                let name = name.raw().replace('.', "/");
                let paths = project.apps.iter().flat_map(|app| {
                    [".py", "/__init__.py"].map(|end| app.folder.join(&format!("{name}{end}")))
                });
                for module in paths.filter_map(|path| graph.file_at(&path?)) {
                    out.load(when.clone(), Effect::Import(module), Site::of_use(graph, file, site));
                }
            }
        }
    });
}

/// In `AddField("ping", "kind", ...)`, `ping` is a table, and no method for `getattr` to find.
/// That holds unless the operations call code of the project's, which may be handed the string.
fn account_for_operations(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let Some(list) = graph.symbol_named(file, "Migration.operations") else { return };
    let facts = graph.facts(file);
    let uses = || facts.uses.iter().filter(|it| it.owner == list.id);
    let is_outside = |call: ExprRef<'_, '_>| {
        call.arguments().is_empty()
            || call.name() != "partial" && graph.resolve(file, call.callee().id) == Target::Outside
    };
    if uses().all(|it| is_outside(ExprRef::new(graph, file, it.expr))) {
        let is_word = |it: &&Use| facts.string(it.expr).is_some_and(|it| !it.contains(['.', '/']));
        out.accounted.extend(uses().filter(is_word).map(|it| (list, it.expr)));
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

/// The name that code at the top of a module assigns or alters: `MIDDLEWARE` for
/// `MIDDLEWARE.append(...)`, and `CACHES` for `CACHES["default"] = ...`.
pub fn altered_by(facts: &Facts, owner: SymbolId) -> &str {
    let symbol = facts.symbol(owner);
    if symbol.kind != SymbolKind::Statement {
        return facts.name(symbol.name);
    }
    let mut changed = symbol.value;
    while let Expr::Call(inner, _) | Expr::Attribute(inner, _) | Expr::Index(inner, _) =
        facts.expr(changed)
    {
        changed = inner;
    }
    facts.last_name(changed).unwrap_or_default()
}

/// The uses in the code that makes `INSTALLED_APPS`, and in the constants and functions behind it.
fn uses_behind_apps<'a>(
    codebase: &Codebase<'_, 'a>,
    settings: &[FileId],
    configurers: &[Sym],
) -> Vec<(FileId, &'a Use)> {
    let graph = codebase.graph;
    let mut pending = Vec::from_iter(settings.iter().map(|file| (*file, "INSTALLED_APPS")));
    if settings.is_empty() {
        pending.extend(
            configurers.iter().map(|it| (it.file, altered_by(graph.facts(it.file), it.id))),
        );
    }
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

fn folder_of_app(graph: &Graph<'_>, file: FileId, text: &str) -> Option<RepoPath> {
    let Some(named) = graph.named(file, text) else {
        // A package with no `__init__.py` is known by its modules.
        let mut modules = ["apps", "models", "views", "urls"].iter();
        let module =
            modules.find_map(|it| graph.find_module(file, 0, &format!("{text}.{it}")).whole())?;
        return Some(graph.path(graph.file_of(module)?).folder());
    };
    let is_app = match named.target {
        Target::Symbol(config) => graph.class_id(config).is_some(),
        Target::Module(_) => graph.path(named.file).file_name() == "__init__.py",
        _ => false,
    };
    is_app.then(|| folder_named(graph, &named))
}

/// An `AppConfig` says which package it is for.
fn folder_named(graph: &Graph<'_>, named: &Named) -> RepoPath {
    let configured = || {
        let Target::Symbol(config) = named.target else { return None };
        let package = ExprRef::member(graph, graph.class_id(config)?, "name")?.text()?;
        Some(graph.named(config.file, package)?.file)
    };
    graph.path(configured().unwrap_or(named.file)).folder()
}
