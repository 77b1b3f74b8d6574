//! Celery's tasks by their names, and the modules that it imports to find them.

use rustc_hash::FxHashSet;

use super::decorators::{self, Registration};
use super::{Codebase, Effect, Entry, Event, Kind, Site, Tables, Trigger};
use crate::python::expressions::{
    called_name, has_spread, object_of, parameter_name, positional, value_under,
};
use crate::python::{Expr, ExprId, Facts, Item, Setting, SymbolKind, Use};
use crate::semantic::origin::{
    constant, definition_named, elements, is_from, listed_bases, symbol_named, text, texts,
};
use crate::semantic::{FileId, Graph, Key, StringEvaluator, Sym, Target};

pub const TASK: Kind = Kind { noun: "task", must_exist: true };

/// Only beat, or code that looks at the schedule, reads the setting that holds it.
pub const SCHEDULE: Event = Event { noun: "Celery's schedule", after: None };

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    if !codebase.uses(&["celery"]) {
        return;
    }
    out.outside.push((TASK, Key::starting("celery.")));
    let is_ours = |file, callee| declares_task(graph, file, callee);
    let names = ["task", "shared_task", "periodic_task"];
    for it in decorators::find(graph, &codebase.files(), &names, is_ours) {
        if is_ours(it.callee.0, it.callee.1) {
            add_function(graph, &it, out);
        }
    }
    graph.classes().iter().for_each(|class| add_class(graph, class.sym, out));
    let names: FxHashSet<String> = out.entries_of(TASK).map(|it| it.name.clone()).collect();
    codebase.scan(&codebase.files(), out, |file, out| {
        let facts = graph.facts(file);
        let may_schedule = facts.may_mention("beat");
        for site in &facts.uses {
            if may_schedule && reads_schedule(facts, site) {
                out.load(Trigger::Site, Effect::Event(SCHEDULE), Site::of_use(graph, file, site));
            }
            match facts.expr(site.expr) {
                // It may be on its way to `send_task`.
                Expr::Str(text) => {
                    let name = facts.name(text);
                    if names.contains(name) && !is_declaration(facts, site) {
                        out.invoke_tolerantly(TASK, Key::of(name), Site::of_use(graph, file, site));
                    }
                }
                _ => add_use(graph, file, site, out),
            }
        }
        if facts.may_mention("schedule") {
            add_schedules(graph, file, out);
        }
    });
}

/// `app.conf.beat_schedule`, `"beat_schedule"`, or anything from `celery.beat`.
fn reads_schedule(facts: &Facts, site: &Use) -> bool {
    let named = facts.uncalled(site.expr).0;
    let mut chain = std::iter::successors(Some(named), |it| {
        Some(object_of(facts, *it)).filter(|object| object != it)
    });
    chain.any(|it| {
        facts
            .string(it)
            .or(facts.last_name(it))
            .is_some_and(|name| name == "beat" || name == "beat_schedule")
    }) || facts.dotted(named).is_some_and(|it| it.contains(".beat.") || it.contains("celery_beat."))
}

/// Whether the string stands in a decorator of its owner.
fn is_declaration(facts: &Facts, site: &Use) -> bool {
    let symbol = facts.symbol(site.owner);
    symbol.kind == SymbolKind::Function && site.line < symbol.line
}

/// An application, or what is named like one.
fn is_app(graph: &Graph<'_>, file: FileId, expr: ExprId) -> bool {
    let (made_in, value) = constant(graph, file, expr);
    let maker = called_name(graph.facts(made_in), value);
    let facts = graph.facts(file);
    let name = match facts.expr(expr) {
        Expr::Parameter(it) => Some(parameter_name(facts, it)),
        _ => facts.last_name(expr),
    };
    let names = [maker, name];
    !matches!(graph.resolve(file, expr), Target::Module(_))
        && (names.iter().flatten().any(|it| it.to_lowercase().contains("celery"))
            || name.is_some_and(|it| it == "app" || it.ends_with("_app"))
            || is_from(graph, file, expr, "celery."))
}

fn declares_task(graph: &Graph<'_>, file: FileId, decorator: ExprId) -> bool {
    let facts = graph.facts(file);
    match (facts.last_name(decorator), facts.expr(decorator)) {
        (Some("task"), Expr::Attribute(app, _)) if is_app(graph, file, app) => true,
        (Some("shared_task" | "periodic_task" | "task"), _) => {
            is_from(graph, file, decorator, "celery.")
        }
        _ => false,
    }
}

fn add_function(graph: &Graph<'_>, task: &Registration<'_>, out: &mut Tables) {
    let facts = graph.facts(task.file);
    let keys = match (facts.keyword(task.arguments, "name"), task.function) {
        (Some(name), _) => graph.strings(task.file).keys(name),
        (None, Some(it)) => {
            vec![Key::of(&format!("{}.{}", graph.module_name(it.file), graph.name(it)))]
        }
        (None, None) => vec![Key::starting(&format!("{}.", graph.module_name(task.file)))],
    };
    if !task.is_direct || has_spread(facts, task.arguments) {
        out.open.push((TASK, Key::unknown()));
    }
    let Some(function) = task.function else {
        return out.open.extend(keys.into_iter().map(|key| (TASK, key)));
    };
    // Another decorator may schedule it, and the result of a call may be kept.
    let decorators = graph.facts(function.file).items(graph.symbol(function).decorators);
    let is_exclusive = task.is_direct && task.site.owner == Some(function) && decorators.len() == 1;
    add_task(graph, function, keys, is_exclusive, out);
}

fn add_class(graph: &Graph<'_>, sym: Sym, out: &mut Tables) {
    let is_task = |(by, base): (Sym, _)| {
        let facts = graph.facts(by.file);
        facts.last_name(base) == Some("Task") && is_app(graph, by.file, object_of(facts, base))
    };
    let class = graph.class_id(sym).filter(|it| listed_bases(graph, *it).any(is_task));
    if let Some(name) = class.and_then(|it| graph.class_member(it, "name")) {
        add_task(graph, sym, StringEvaluator::keys_in(graph, name), false, out);
    }
}

fn add_task(graph: &Graph<'_>, sym: Sym, keys: Vec<Key>, is_exclusive: bool, out: &mut Tables) {
    for key in keys {
        let mut entry = Entry::new(TASK, key, Site::of_symbol(graph, sym)).handled_by(sym);
        entry.effects.push(Effect::Import(sym.file));
        out.entries.push(Entry { is_exclusive, ..entry });
    }
}

fn add_use(graph: &Graph<'_>, file: FileId, site: &Use, out: &mut Tables) {
    let facts = graph.facts(file);
    let (named, arguments) = facts.uncalled(site.expr);
    let object = object_of(facts, named);
    let at = || Site::of_use(graph, file, site);
    let mut ask = |name: Option<ExprId>| {
        let keys = graph.strings(file).keys(name.unwrap_or_default());
        keys.into_iter().for_each(|key| out.invoke(TASK, key, at()));
    };
    let is_registry = |expr| {
        facts.last_name(expr) == Some("tasks")
            && matches!(facts.expr(expr), Expr::Attribute(app, _) if is_app(graph, file, app))
    };
    match facts.last_name(named).unwrap_or_default() {
        "send_task" if named != site.expr => ask(facts.argument(arguments, 0, "name")),
        "signature" | "subtask" | "Signature"
            if named != site.expr && is_app(graph, file, object) =>
        {
            let name = facts.argument(arguments, 0, "task");
            let given = name.and_then(|it| symbol_named(graph, file, it));
            if name.is_some()
                && given.is_none_or(|it| graph.symbol(it).kind != SymbolKind::Function)
            {
                ask(name);
            }
        }
        "tasks" if is_registry(named) => {
            let mut keys = facts.exprs.iter().filter_map(|it| match it {
                Expr::Index(registry, key) if *registry == named => Some(*key),
                _ => None,
            });
            let is_here =
                |key: &ExprId| facts.uses.iter().any(|it| (it.expr, it.line) == (*key, site.line));
            ask(keys.find(is_here));
        }
        _ if is_registry(object) => ask(None),
        // `app.task(function)`, for a function that is not known.
        "task" | "shared_task" if declares_task(graph, file, named) => {
            let applied =
                facts.calls().filter(|(_, callee, _)| *callee == site.expr && named != site.expr);
            let mut given =
                applied.map(|it| it.2).chain([arguments]).flat_map(|it| positional(facts, it));
            if given.any(|it| definition_named(graph, file, it).is_none()) {
                out.open.push((TASK, Key::unknown()));
            }
        }
        "autodiscover_tasks" => {
            for module in discovered(graph, file, arguments) {
                out.load(Trigger::Site, Effect::Import(module), at());
            }
        }
        "config_from_object" => {
            let named =
                arguments.first().and_then(|it| graph.named(file, text(graph, file, it.value)?));
            named.into_iter().for_each(|it| out.load(Trigger::Site, Effect::Named(it), at()));
        }
        "Celery" => {
            let included = facts
                .keyword(arguments, "include")
                .into_iter()
                .flat_map(|it| elements(graph, file, it));
            for named in included.filter_map(|(file, it)| graph.named(file, text(graph, file, it)?))
            {
                out.load(Trigger::Site, Effect::Import(named.file), at());
            }
        }
        _ => {}
    }
}

/// The modules that `autodiscover_tasks` imports. Packages that are not spelled out may be any.
fn discovered(graph: &Graph<'_>, file: FileId, arguments: &[Item]) -> Vec<FileId> {
    let facts = graph.facts(file);
    let packages = facts.argument(arguments, 0, "packages").and_then(|it| texts(graph, file, it));
    let name = facts
        .argument(arguments, 1, "related_name")
        .map_or(Some("tasks"), |it| text(graph, file, it));
    let is_found = |module: &FileId| {
        let module = graph.module_name(*module);
        let package =
            name.map_or(Some(module), |name| module.strip_suffix(name)?.strip_suffix('.'));
        package.is_some_and(|it| packages.as_ref().map_or(name.is_some(), |all| all.contains(&it)))
    };
    graph.file_ids().filter(is_found).collect()
}

/// `{"task": "shop.tasks.settle", "schedule": 60}`
fn add_schedules(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for &expr in &facts.exprs {
        let value = |key| value_under(facts, expr, key);
        let Some(name) = value("schedule").and(value("task")) else { continue };
        let Some(text) = text(graph, file, name) else { continue };
        let sites = facts.uses.iter().filter(|it| {
            it.expr == name && !it.setting.intersects(Setting::KEY | Setting::COMPARED)
        });
        for site in sites.filter(|it| !is_declaration(facts, it)) {
            out.invoke(TASK, Key::of(text), Site::of_use(graph, file, site));
        }
    }
}
