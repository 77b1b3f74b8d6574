//! Django's dotted settings and `include()`.

use rustc_hash::FxHashSet;

use super::{Link, Links};
use crate::graph::{FileId, Graph};
use crate::packet::Relation;
use crate::python::{Expr, ExprId, Facts, SymbolKind};

const TELLING_SETTINGS: [&str; 5] =
    ["INSTALLED_APPS", "MIDDLEWARE", "ROOT_URLCONF", "DATABASES", "AUTHENTICATION_BACKENDS"];

pub fn find(graph: &Graph<'_>, out: &mut Links) {
    out.django_settings = settings_modules(graph);
    for file in out.django_settings.clone() {
        dotted_settings(graph, file, out);
    }
    out.extend(graph.map_files(|file| includes(graph, file)));
}

/// Whether Django would take `name` for a setting.
pub fn is_setting(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Those that are named as such or look like one, and those that share a star import with one.
fn settings_modules(graph: &Graph<'_>) -> Vec<FileId> {
    let named = graph.project.suites.iter().filter_map(|suite| suite.django_settings.as_ref());
    let named = named.filter_map(|(module, at)| Some(graph.named_from(&at.path, module)?.file));
    let looks_like = |file: &FileId| {
        let own = TELLING_SETTINGS.iter().filter_map(|name| graph.own_member(file.module(), name));
        let count = own.filter(|sym| graph.symbol(*sym).kind == SymbolKind::Variable).count();
        count >= if graph.path(*file).contains("settings") { 1 } else { 2 }
    };
    let mut found: FxHashSet<FileId> = named.chain(graph.file_ids().filter(looks_like)).collect();
    for file in graph.file_ids().filter(|_| !found.is_empty()).collect::<Vec<_>>() {
        let sources: Vec<FileId> = graph.star_sources(file).map(|(source, _)| source).collect();
        if found.contains(&file) || sources.iter().any(|source| found.contains(source)) {
            found.extend(sources.into_iter().chain([file]));
        }
    }
    let mut found: Vec<FileId> = found.into_iter().collect();
    found.sort_unstable();
    found
}

fn dotted_settings(graph: &Graph<'_>, file: FileId, out: &mut Links) {
    let facts = graph.facts(file);
    let keys = dictionary_keys(facts);
    for site in &facts.uses {
        let owner = facts.symbol(site.owner);
        let name = facts.name(owner.name);
        let Expr::Str(text) = facts.expr(site.expr) else { continue };
        let text = facts.name(text);
        // A key such as a logger's name, or a lone word, only looks like a module.
        let could_load = text.contains('.') || name.ends_with("APPS") || name == "ROOT_URLCONF";
        if could_load
            && !keys.contains(&site.expr)
            && (is_setting(name) || owner.kind == SymbolKind::Statement)
        {
            let named = graph.named(file, text);
            out.links.extend(
                named.map(|to| Link::at_use(graph, file, site, Relation::DjangoSetting, to)),
            );
        }
    }
}

fn dictionary_keys(facts: &Facts) -> FxHashSet<ExprId> {
    let pairs = facts
        .exprs
        .iter()
        .filter_map(|expr| if let Expr::Dict(pairs) = expr { Some(*pairs) } else { None });
    pairs.flat_map(|pairs| facts.items(pairs).iter().step_by(2).map(|key| key.value)).collect()
}

fn includes(graph: &Graph<'_>, file: FileId) -> Links {
    let facts = graph.facts(file);
    let mut out = Links::default();
    if !facts.imports.iter().any(|import| facts.name(import.module).ends_with("urls")) {
        return out;
    }
    for (site, _, arguments) in
        facts.calls().filter(|(_, callee, _)| facts.is_named(*callee, "urls.include"))
    {
        // Also `include(("blog.urls", "blog"))`.
        let module =
            arguments.first().and_then(|first| facts.strings(first.value).first().copied());
        let named = module.and_then(|module| graph.named(file, module));
        out.links.extend(named.map(|to| Link::at_use(graph, file, site, Relation::UrlInclude, to)));
    }
    out
}
