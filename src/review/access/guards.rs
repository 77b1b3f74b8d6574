//! Guards that code has lost, and routes that never had one.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::refusals::{REFUSALS, guards, is_refusal};
use super::{Access, Versions, names_requester};
use crate::frameworks::{Entry, ROUTE};
use crate::packet::{DefinitionKind, SymbolChange, digest};
use crate::python::expressions::{called_name, object_of, unsubscripted};
use crate::python::{Expr, Facts, SymbolId, SymbolKind, Use};
use crate::review::kind::{Happened, Kind};
use crate::review::surfaces::GUARDS;
use crate::review::touch::Touch;
use crate::semantic::builtins::is_dunder;
use crate::semantic::{FileId, Graph, Sym};
use crate::text::is_among;
use crate::words::count;

/// The hooks through which a framework runs a guard that is a class.
const HOOKS: &str = "dispatch filter_queryset";
/// A view that refuses in one of these shares its name with the methods of containers and models.
const COMMON_METHODS: &str = "create delete get list save update";
const MOST_SUBCLASSES: usize = 200;

/// Code that no longer names a guard which is still there.
pub fn dropped(access: &Access, Versions { file, id, old, new, edited }: &Versions) -> Vec<Touch> {
    let is_kept = |class: &str| access.graph.symbol_named(*id, class).is_some();
    let lost_options = file.change.symbols.iter().filter(|it| {
        (it.change, it.kind) == (SymbolChange::Removed, DefinitionKind::Attribute)
            && it.name.rsplit_once('.').is_some_and(|(class, _)| is_kept(class))
    });
    let owners: BTreeSet<&str> =
        lost_options.map(|it| &*it.name).chain(edited.iter().copied()).collect();
    let [mut dropped, now] = [old, new].map(|facts| {
        let names: Vec<_> = facts.symbol_ids().map(|id| facts.qualified_name(id)).collect();
        let named = facts.uses.iter().filter_map(|it| {
            let owner = *owners.get(&*names[it.owner.index()])?;
            Some((owner, called_name(facts, it.expr)?, it))
        });
        named.collect::<Vec<_>>()
    });
    let now: BTreeSet<_> = now.into_iter().map(|(owner, name, _)| (owner, name)).collect();
    dropped.retain(|(owner, name, _)| !now.contains(&(owner, name)));
    // A check that has moved to new code, which the function now uses, is not gone.
    let added: BTreeSet<&str> = (file.change.symbols.iter())
        .filter(|it| it.change == SymbolChange::Added)
        .filter_map(|it| it.name.rsplit('.').next())
        .collect();
    let uses_new = |owner| added.iter().any(|it| now.contains(&(owner, it)));
    dropped.retain(|(owner, name, site)| {
        // `Recipe.user` and `rows.update()` are no uses of guard methods of those names.
        let is_call = matches!(old.expr(site.expr), Expr::Call(callee, _)
            if !is_among(COMMON_METHODS, name) || matches!(old.expr(object_of(old, callee)), Expr::Receiver(_)));
        access.guard_names().get(name).is_some_and(|is_method| is_call || !is_method)
            && !uses_new(*owner)
    });
    let touch = |(owner, name, site): (&str, &str, &Use)| {
        let thing = format!("check `{name}` in `{owner}`");
        Touch::of(Kind::Authentication, &thing, file.at_base(site.line), Happened::Removed)
    };
    dropped.into_iter().map(touch).collect()
}

/// A new route with no guard, in a file where nearly every other has one.
pub fn lacking(access: &Access, Versions { file, id, new, .. }: &Versions) -> Vec<Touch> {
    let Access { graph, entries, .. } = access;
    let added = file.change.symbols.iter().filter(|it| it.change == SymbolChange::Added);
    let added: BTreeSet<&str> = added.map(|it| it.name.as_str()).collect();
    let handlers = graph.symbols_in(*id).filter(|_| !added.is_empty()).filter_map(|sym| {
        entries.handled_by(sym).filter(|(handler, all)| *handler == sym && all[0].kind == ROUTE)
    });
    let is_new = |sym: Sym| {
        let own = Some(sym.id).filter(|it| !new.extends_inherited(*it));
        let owners = [own, new.class_of(sym.id)].into_iter().flatten();
        owners.map(|it| new.qualified_name(it)).any(|it| added.contains(&*it))
    };
    let (fresh, peers): (Vec<_>, Vec<_>) = handlers.partition(|(sym, _)| is_new(*sym));
    if fresh.is_empty() || peers.len() < 2 {
        return Vec::new();
    }
    let guard_of = |(handler, all): &(Sym, &[&Entry])| {
        // `path("export/", login_required(views.export))`, or a router's `dependencies=[...]`.
        let declared = all.iter().filter_map(|it| Some((it.site.owner?.file, it.site.at.line)));
        let declared = declared.flat_map(|(file, line)| names_on(graph, file, (line, line)));
        let lists = all.iter().flat_map(|it| &it.dependencies);
        let inherited = lists.map(|_| "dependencies=");
        let mut names = names_around(graph, *handler).into_iter().chain(declared).chain(inherited);
        names.find(|name| access.may_guard(name))
    };
    let guarded = Vec::from_iter(peers.iter().filter_map(guard_of));
    let usual = digest::grouped(&guarded, |name| **name).into_iter().max_by_key(|it| it.1.len());
    let Some((usual, users)) = usual.filter(|_| guarded.len() * 5 >= peers.len() * 4) else {
        return Vec::new();
    };
    let touch = |(handler, all): &(Sym, &[_])| {
        let (route, others) = (entries.describe(all), count(users.len(), "other"));
        let (thing, at) =
            (format!("{route}, which has no guard"), file.at(graph.symbol(*handler).line));
        let is = if entries.distinct(all).len() > 1 { "Are" } else { "Is" };
        let question = format!(
            "{is} the new {route} meant to have no guard? `{usual}` guards {others} in its file."
        );
        let touch = Touch::changed(Kind::Authentication, &thing, at).at_tier(2).asking(question);
        Touch { driver: "a new route has no guard".to_owned(), ..touch }
    };
    fresh.iter().filter(|it| guard_of(it).is_none()).map(touch).collect()
}

/// What a handler names, with the options and bases of its class, its ancestors and its subclasses.
fn names_around<'a>(graph: &Graph<'a>, handler: Sym) -> Vec<&'a str> {
    let class = graph.class_id(handler).or(graph.class_of(handler));
    let heirs = class.and_then(|it| graph.descendants(it, MOST_SUBCLASSES)).into_iter().flatten();
    let classes = class.into_iter().flat_map(|it| graph.ancestors(it));
    let classes = classes.chain(heirs.map(|it| graph.class(it))).map(|it| it.sym);
    let names = |sym: Sym| {
        let members = graph.class_id(sym).into_iter().flat_map(|it| &graph.class(it).members);
        names_on(graph, sym.file, graph.symbol(sym).lines).chain(members.map(|it| graph.name(*it)))
    };
    std::iter::once(handler).chain(classes).flat_map(names).collect()
}

fn names_on<'a>(
    graph: &Graph<'a>,
    file: FileId,
    (first, last): (u32, u32),
) -> impl Iterator<Item = &'a str> + use<'a> {
    let facts = graph.facts(file);
    let sites = facts.uses.iter().filter(move |it| (first..=last).contains(&it.line));
    sites.filter_map(|it| called_name(facts, it.expr))
}

impl<'a> Access<'_, 'a> {
    /// Generous, as it only keeps a question from being asked of a route.
    fn may_guard(&self, name: &str) -> bool {
        let lower = name.to_lowercase().replace("author_", "");
        let words =
            ["authent", "authoriz", "auth_", "_auth", "permission", "required", "require_login"];
        let is_exemption = name.ends_with("_exempt") || name.starts_with("csrf_");
        (is_among(GUARDS, name) && !is_exemption)
            || words.iter().any(|it| lower.contains(it))
            || lower.replace('_', "").contains("currentuser")
            || name == "dependencies="
            || is_refusal(name)
            || self.guard_names().contains_key(name)
    }

    /// Not in parallel: a thread that waits for others may take on work that asks for this too.
    fn guard_names(&self) -> &FxHashMap<&'a str, bool> {
        self.guard_names.get_or_init(|| guard_names(self.graph))
    }
}

/// Functions that refuse, classes that do so when they are made or called, classes that filter rows
/// by user, and aliases such as `Admin = Annotated[User, Depends(require_admin)]`. With each,
/// whether only methods have that name.
fn guard_names<'a>(graph: &Graph<'a>) -> FxHashMap<&'a str, bool> {
    let files = Vec::from_iter(graph.file_ids().filter(|it| !graph.file(*it).is_test_code));
    let mut names = FxHashMap::default();
    for &file in &files {
        let facts = graph.facts(file);
        let refusing =
            if facts.may_mention_any(&REFUSALS) { guards(facts) } else { BTreeSet::new() };
        for sym in refusing.into_iter().chain(row_filters(facts)).map(|id| file.sym(id)) {
            let name = graph.name(sym);
            let Some(class) =
                graph.class_of(sym).filter(|_| is_dunder(name) || is_among(HOOKS, name))
            else {
                *names.entry(name).or_insert(true) &= graph.class_of(sym).is_some();
                continue;
            };
            // The subclasses of a mixin are views, and to stop naming a view opens nothing.
            let subclasses =
                graph.descendants(class, MOST_SUBCLASSES).filter(|_| name != "dispatch");
            let classes = subclasses
                .into_iter()
                .flatten()
                .chain([class])
                .map(|it| graph.name(graph.class(it).sym));
            names.extend(
                classes
                    .filter(|it| !it.ends_with("View") && !it.ends_with("ViewSet"))
                    .map(|it| (it, false)),
            );
        }
    }
    let files =
        files.iter().filter(|it| graph.facts(**it).may_mention_any(&["Depends", "Security"]));
    let aliases = files.flat_map(|file| graph.symbols_in(*file)).filter(|sym| {
        let (facts, symbol) = (graph.facts(sym.file), graph.symbol(*sym));
        let maker = called_name(facts, unsubscripted(facts, symbol.value));
        symbol.kind == SymbolKind::Variable
            && maker.is_some_and(|it| is_among("Annotated Depends Security", it))
            && names_on(graph, sym.file, symbol.lines).any(|it| names.contains_key(it))
    });
    let aliases = Vec::from_iter(aliases.map(|sym| (graph.name(sym), false)));
    names.extend(aliases);
    names
}

/// The `filter_queryset` methods that ask who the user is.
fn row_filters(facts: &Facts) -> Vec<SymbolId> {
    if !facts.may_mention("filter_queryset") {
        return Vec::new();
    }
    let asking = facts.uses.iter().filter(|it| {
        facts.name(facts.symbol(it.owner).name) == "filter_queryset"
            && facts.last_name(it.expr).is_some_and(names_requester)
    });
    asking.map(|it| it.owner).collect()
}
