//! Django's dotted settings and `include()`.

use rustc_hash::FxHashSet;

use super::{Link, Links};
use crate::graph::{FileId, Graph};
use crate::packet::Relation;
use crate::python::{Expr, Item, Setting, SymbolKind, Use};

/// What Django does with the modules that a setting names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It imports some of their submodules.
    Apps,
    /// It uses them for requests only.
    Requests,
    Other,
}

const TELLING_SETTINGS: [&str; 5] =
    ["INSTALLED_APPS", "MIDDLEWARE", "ROOT_URLCONF", "DATABASES", "AUTHENTICATION_BACKENDS"];

pub fn find(graph: &Graph<'_>, out: &mut Links) {
    let modules = settings_modules(graph);
    out.extend(graph.map_files(|file| {
        let mut out = Links::default();
        if modules.contains(&file) {
            module_settings(graph, file, &mut out);
        }
        calls(graph, file, &mut out);
        out
    }));
    out.django_settings = modules.into_iter().collect();
    out.django_settings.sort_unstable();
}

impl Purpose {
    /// Absent if Django would not take `name` for a setting.
    pub fn of(name: &str) -> Option<Self> {
        match name {
            _ if !name.starts_with(char::is_uppercase) || name.contains(char::is_lowercase) => None,
            "ROOT_URLCONF" | "MIDDLEWARE" | "WSGI_APPLICATION" | "ASGI_APPLICATION" => {
                Some(Self::Requests)
            }
            _ if name.ends_with("APPS") => Some(Self::Apps),
            _ => Some(Self::Other),
        }
    }
}

/// Those that are named as such or look like one, and those that share a star import with one.
fn settings_modules(graph: &Graph<'_>) -> FxHashSet<FileId> {
    let named = graph.project.suites.iter().filter_map(|suite| suite.django_settings.as_ref());
    let named = named.filter_map(|(module, at)| Some(graph.named_from(&at.path, module)?.file));
    let looks_like = |file: &FileId| {
        let own = TELLING_SETTINGS.iter().filter_map(|name| graph.own_member(file.module(), name));
        let count = own.filter(|sym| graph.symbol(*sym).kind == SymbolKind::Variable).count();
        count >= if graph.path(*file).contains("settings") { 1 } else { 2 }
    };
    let mut pending: Vec<FileId> = named.chain(graph.file_ids().filter(looks_like)).collect();
    let mut found = FxHashSet::default();
    while let Some(file) = pending.pop() {
        if found.insert(file) {
            pending.extend(graph.star_sources(file).map(|(source, _)| source));
            pending.extend(graph.star_importers(file));
        }
    }
    found
}

fn module_settings(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    for site in &facts.uses {
        let mut owner = facts.symbol(site.owner);
        // `MIDDLEWARE.append(...)` and `CACHES["default"] = ...`
        let mut changed = owner.value;
        while owner.kind == SymbolKind::Statement {
            match facts.expr(changed) {
                Expr::Call(inner, _) | Expr::Attribute(inner, _) | Expr::Index(inner, _) => {
                    changed = inner
                }
                Expr::Symbol(setting) => owner = facts.symbol(setting),
                _ => break,
            }
        }
        let name = facts.last_name(changed).filter(|_| owner.kind == SymbolKind::Statement);
        if let Some(purpose) = Purpose::of(name.unwrap_or(facts.name(owner.name))) {
            dotted_setting(graph, file, site, purpose, out);
        }
    }
}

/// `include("blog.urls")`, and settings that are given as keyword arguments.
fn calls(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    if !facts.may_mention_any(&["include", "configure", "settings"]) {
        return;
    }
    for (position, site) in facts.uses.iter().enumerate() {
        let Expr::Call(callee, arguments) = facts.expr(site.expr) else { continue };
        // The uses in a call's arguments come just before its own.
        let use_of = |text: &str| {
            facts.uses[..position].iter().rev().find(
                |site| matches!(facts.expr(site.expr), Expr::Str(it) if facts.name(it) == text),
            )
        };
        match facts.last_name(callee) {
            Some("include") if facts.is_named(callee, "urls.include") => {
                // Also `include(("blog.urls", "blog"))`.
                let module = facts
                    .items(arguments)
                    .first()
                    .and_then(|first| facts.strings(first.value).first().copied());
                let named = module.and_then(|module| graph.named(file, module));
                out.links.extend(
                    named.map(|to| Link::at_use(graph, file, site, Relation::UrlInclude, to)),
                );
            }
            Some("configure" | "override_settings" | "modify_settings" | "settings") => {
                for Item { keyword, value } in facts.items(arguments) {
                    let Some(purpose) = Purpose::of(facts.name(*keyword)) else { continue };
                    for string in facts
                        .strings(*value)
                        .into_iter()
                        .filter_map(use_of)
                        .filter(|it| it.owner == site.owner)
                    {
                        dotted_setting(graph, file, string, purpose, out);
                    }
                }
            }
            _ => {}
        }
    }
}

fn dotted_setting(graph: &Graph<'_>, file: FileId, site: &Use, purpose: Purpose, out: &mut Links) {
    let facts = graph.facts(file);
    let Expr::Str(text) = facts.expr(site.expr) else { return };
    let text = facts.name(text);
    // A key such as a logger's name, or a lone word, only looks like a module.
    let could_load =
        !site.setting.contains(Setting::KEY) && (text.contains('.') || purpose != Purpose::Other);
    if let Some(to) = graph.named(file, text) {
        out.accounted.insert((file.sym(site.owner), site.expr));
        let link = Link::at_use(graph, file, site, Relation::DjangoSetting, to);
        out.links.extend(could_load.then_some(Link { purpose, ..link }));
    }
}
