//! Settings modules, and the code that settings name.

use rustc_hash::FxHashSet;

use super::apps::{self, altered_by};
use super::{DjangoProject, REQUEST, SET_UP, URLS};
use crate::frameworks::http::REQUESTED;
use crate::frameworks::{Ambient, Codebase, Effect, Event, Site, Tables, Trigger};
use crate::packet::Relation;
use crate::python::expressions::pairs_of;
use crate::python::{Expr, ExprId, Facts, Item, Setting, SymbolKind, Use};
use crate::semantic::{FileId, Graph, Named, Sym, Target};

const TYPICAL_SETTINGS: [&str; 5] =
    ["INSTALLED_APPS", "MIDDLEWARE", "ROOT_URLCONF", "DATABASES", "AUTHENTICATION_BACKENDS"];

/// Those that are named as such or look like one, and those that share a star import with one.
pub fn modules(graph: &Graph<'_>) -> Vec<FileId> {
    let named = graph.project.suites.iter().filter_map(|suite| suite.django_settings.as_ref());
    let named = named.filter_map(|(module, at)| Some(graph.named_from(&at.path, module)?.file));
    let looks_like = |file: &FileId| {
        // Settings may also be the attributes and properties of a class.
        let is_set = |sym: Sym| {
            graph.symbol(sym).kind == SymbolKind::Variable || graph.facts(*file).is_property(sym.id)
        };
        let symbols = graph.symbols_in(*file).filter(|it| is_set(*it)).map(|it| graph.name(it));
        let count = FxHashSet::from_iter(symbols.filter(|it| TYPICAL_SETTINGS.contains(it))).len();
        count >= 2 || count == 1 && graph.path(*file).contains("settings")
    };
    let candidates =
        graph.file_ids().filter(|it| graph.facts(*it).may_mention_any(&TYPICAL_SETTINGS));
    let mut pending: Vec<FileId> = named.chain(candidates.filter(looks_like)).collect();
    let mut found = FxHashSet::default();
    while let Some(file) = pending.pop() {
        if found.insert(file) {
            pending.extend(graph.star_sources(file).map(|(source, _)| source));
            pending.extend(graph.star_importers(file));
        }
    }
    let mut found = Vec::from_iter(found);
    found.sort_unstable();
    found
}

/// See [`DjangoProject::configurers`]. What a test configures for itself does not count.
pub fn configurers(codebase: &Codebase<'_, '_>) -> Vec<Sym> {
    let graph = codebase.graph;
    let in_file = |file: FileId| {
        let facts = graph.facts(file);
        let calls = facts.calls_to(&["configure"]).filter(|(_, callee, arguments)| {
            !arguments.is_empty() && facts.is_named(*callee, "django.conf.settings.configure")
        });
        calls.map(move |(site, ..)| file.sym(site.owner))
    };
    let owners = codebase.importers(&["django"]).into_iter().flat_map(in_file);
    owners.filter(|it| !graph.is_named_as_test(*it)).collect()
}

pub fn find(codebase: &Codebase<'_, '_>, project: &DjangoProject, out: &mut Tables) {
    let graph = codebase.graph;
    project.settings.iter().for_each(|file| in_module(graph, *file, out));
    project.configurers.iter().for_each(|code| in_configurer(graph, *code, out));
    let files = codebase.mentioning(&["include", "configure", "settings"]);
    codebase.scan(&files, out, |file, out| in_calls(graph, file, out));
}

/// Whatever a file may set, with the value: `NAME=value`, `{"NAME": value}` or `it.NAME = value`.
pub fn given_in(facts: &Facts) -> impl Iterator<Item = (&str, ExprId)> {
    let keywords = facts.calls().flat_map(|it| it.2).map(|it| (facts.name(it.keyword), it.value));
    let pairs = facts.exprs.iter().flat_map(|it| pairs_of(facts, *it));
    let pairs = pairs.filter_map(|(key, value)| Some((facts.string(key)?, value)));
    let stores = facts.stores.iter().filter_map(|it| Some((facts.last_name(it.target)?, it.value)));
    keywords.chain(pairs).chain(stores)
}

pub fn is_setting(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// When Django first reads a setting.
fn stage_of(name: &str) -> Event {
    match name {
        "ROOT_URLCONF" => URLS,
        "MIDDLEWARE" | "WSGI_APPLICATION" | "ASGI_APPLICATION" => REQUEST,
        "CELERY_BEAT_SCHEDULE" | "CELERYBEAT_SCHEDULE" => crate::frameworks::celery::SCHEDULE,
        _ => SET_UP,
    }
}

fn in_module(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    let top = Site::of_symbol(graph, file.module());
    out.load(Trigger::Event(SET_UP), Effect::Import(file), top.clone());
    out.load(Trigger::Event(REQUESTED), Effect::Event(REQUEST), top.clone());
    for sym in facts.symbol_ids().map(|id| file.sym(id)).filter(|it| is_setting(graph.name(*it))) {
        let (name, site) = (graph.name(sym), Site::of_symbol(graph, sym));
        out.load(Trigger::Event(stage_of(name)), Effect::Value(sym), site.clone());
        // `settings.NAME`
        out.load(Trigger::Asked(name.to_owned()), Effect::Value(sym), site);
    }
    // A removed setting brings back Django's default, also for code that never names it.
    let is_gone = |name| is_setting(name) && graph.own_member(file.module(), name).is_none();
    if graph.former_names(file).any(is_gone) {
        out.load(Trigger::Event(SET_UP), Effect::Whole(file), top);
    }
    for site in &facts.uses {
        string_in(graph, file, site, altered_by(facts, site.owner), out);
    }
}

/// No test calls this code, but each runs with the settings that it makes.
fn in_configurer(graph: &Graph<'_>, code: Sym, out: &mut Tables) {
    let (file, facts, at) = (code.file, graph.facts(code.file), Site::of_symbol(graph, code));
    let is_script = facts.symbols.iter().any(|it| it.kind == SymbolKind::Main);
    let start = if is_script { Effect::Script(file) } else { Effect::Import(file) };
    out.load(Trigger::Event(SET_UP), start, at.clone());
    out.load(Trigger::Event(SET_UP), Effect::Value(code), at.clone());
    out.load(Trigger::Event(REQUESTED), Effect::Event(REQUEST), at);
    for (name, value) in given_in(facts).filter(|(name, _)| is_setting(name)) {
        let strings = facts.strings(facts.through_constant(value));
        let is_given = |it: &&Use| facts.string(it.expr).is_some_and(|it| strings.contains(&it));
        facts.uses.iter().filter(is_given).for_each(|site| string_in(graph, file, site, name, out));
    }
}

/// `include("blog.urls")`, and settings that are given as keyword arguments.
fn in_calls(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for (position, site) in facts.uses.iter().enumerate() {
        let Expr::Call(callee, arguments) = facts.expr(site.expr) else { continue };
        // The uses in a call's arguments come just before its own.
        let use_of = |text: &str| {
            let mut before =
                facts.uses[..position].iter().rev().take_while(|it| it.owner == site.owner);
            before.find(|it| matches!(facts.expr(it.expr), Expr::Str(it) if facts.name(it) == text))
        };
        match facts.last_name(callee) {
            Some("include") if facts.is_named(callee, "urls.include") => {
                // Also `include(("blog.urls", "blog"))`.
                let first = facts.items(arguments).first();
                let module = first.and_then(|first| facts.strings(first.value).first().copied());
                if let Some(named) = module.and_then(|module| graph.named(file, module)) {
                    let site = Site::of_use(graph, file, site);
                    load_named(graph, named, None, Relation::UrlInclude, &site, out);
                }
            }
            Some("configure" | "override_settings" | "modify_settings" | "settings") => {
                for Item { keyword, value } in facts.items(arguments) {
                    let name = facts.name(*keyword);
                    for string in facts.strings(*value).into_iter().filter_map(use_of) {
                        string_in(graph, file, string, name, out);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Follows a string in the value of `setting`, if it names code.
fn string_in(graph: &Graph<'_>, file: FileId, site: &Use, setting: &str, out: &mut Tables) {
    let facts = graph.facts(file);
    let (Expr::Str(text), true) = (facts.expr(site.expr), is_setting(setting)) else { return };
    let Some(named) = graph.named(file, facts.name(text)) else { return };
    out.accounted.insert((file.sym(site.owner), site.expr));
    let stage = Some(stage_of(setting)).filter(|stage| *stage != SET_UP);
    // A key such as a logger's name, or a lone word, only looks like a module.
    let is_dotted = facts.name(text).contains('.');
    if site.setting.contains(Setting::KEY)
        || !(is_dotted || stage.is_some() || setting.ends_with("APPS"))
    {
        return;
    }
    let site = Site::of_use(graph, file, site);
    if setting.ends_with("APPS") {
        apps::load(graph, named, &site, out);
    } else {
        load_named(graph, named, stage, Relation::DjangoSetting, &site, out);
    }
}

fn load_named(
    graph: &Graph<'_>,
    named: Named,
    stage: Option<Event>,
    relation: Relation,
    site: &Site,
    out: &mut Tables,
) {
    let load = |effect| Ambient {
        and: stage.map(Trigger::Event),
        is_guess: false,
        ..Ambient::new(Trigger::Site, effect, site.clone())
    };
    let taken = taken_from_url_module(graph, named.file);
    if taken.is_empty() || !matches!(named.target, Target::Module(_)) {
        return out.ambient.push(load(Effect::Named(named)).named_as(relation));
    }
    out.ambient.extend(taken.into_iter().map(|sym| load(Effect::Value(sym))));
    out.ambient.push(load(Effect::Import(named.file)).named_as(relation));
}

/// Empty for any other module.
pub fn taken_from_url_module(graph: &Graph<'_>, file: FileId) -> Vec<Sym> {
    let Some(routes) = graph.own_member(file.module(), "urlpatterns") else { return Vec::new() };
    let others = ["app_name", "handler400", "handler403", "handler404", "handler500"];
    others.iter().filter_map(|name| graph.own_member(file.module(), name)).chain([routes]).collect()
}
