//! What users of the project can call that leads to a change: routes, commands, tasks and a
//! library's public names.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::is_private;
use super::surfaces::Entries;
use crate::frameworks::METHODS;
use crate::links::Dependent;
use crate::packet::{EntryPoint, Location};
use crate::python::{SymbolId, SymbolKind};
use crate::semantic::builtins::is_dunder;
use crate::semantic::exports::{is_package, public_names};
use crate::semantic::origin::outside_base_names;
use crate::semantic::product::{is_product, is_program, is_public_module};
use crate::semantic::{FileId, Graph, Sym, Target};
use crate::text::is_among;

/// Further from a program's main function, that it leads there goes without saying.
const MOST_STEPS_TO_MAIN: u32 = 2;

/// Nearest first. What only calls another entry point is left out, and so is one that changed itself.
pub fn above<'d>(
    graph: &Graph<'_>,
    dependents: impl Iterator<Item = &'d Dependent>,
    entries: &Entries<'_, '_>,
) -> Vec<EntryPoint> {
    let mut api =
        PublicApi { graph, offered: FxHashMap::default(), is_for_others: FxHashMap::default() };
    let (mut found, mut named) = (Vec::new(), FxHashSet::default());
    let (mut below_public, mut is_application) = (FxHashSet::default(), false);
    let (mut handlers, mut above_entry) = (FxHashSet::default(), FxHashSet::default());
    let scripts = graph.project.scripts();
    let scripts =
        Vec::from_iter(scripts.filter_map(|it| Some((graph.entry_target(it)?.target, &it.name))));
    for user in dependents.filter(|it| graph.symbol(it.changed).kind >= SymbolKind::Variable) {
        if graph.symbol(user.sym).kind < SymbolKind::Variable || !is_product(graph, user.sym.file) {
            continue;
        }
        let mut names = match entries.handled_by(user.sym) {
            Some((_, all)) => entries
                .distinct(all)
                .iter()
                .map(|it| (it.kind.noun, entries.name_of(it).to_owned()))
                .collect(),
            None => Vec::from_iter(command_class(graph, user.sym).map(|name| ("command", name))),
        };
        is_application |= !names.is_empty();
        // A helper may name every command, as to check a file of settings, and runs none.
        if above_entry.contains(&user.via) {
            names.clear();
        }
        if !names.is_empty() {
            handlers.insert(user.sym);
        } else if handlers.contains(&user.via) || above_entry.contains(&user.via) {
            above_entry.insert(user.sym);
        }
        let is_covered = below_public.contains(&user.via);
        if names.is_empty() && !is_covered {
            // What a program runs outside its subcommands, any of them may meet.
            let script = scripts.iter().find(|it| it.0 == Target::Symbol(user.sym));
            names.extend(match script {
                Some((_, name)) => {
                    (user.distance <= MOST_STEPS_TO_MAIN).then(|| ("command", (*name).clone()))
                }
                // `FileLock = UnixFileLock` runs none of the methods that the class leads to.
                None if graph.symbol(user.sym).kind == SymbolKind::Variable
                    && user.distance > 1 =>
                {
                    None
                }
                None => api.name_for(user).map(|name| ("public", name)),
            });
        }
        if is_covered || !names.is_empty() {
            below_public.insert(user.sym);
        }
        // The diff shows a changed method's class.
        let is_helper = |(handler, _)| is_helper_of(graph, user.sym, handler);
        let is_evident = user.distance == 0 && !entries.handled_by(user.sym).is_some_and(is_helper)
            || is_dunder(graph.name(user.sym))
                && graph
                    .class_of(user.sym)
                    .is_some_and(|it| graph.class_of(user.changed) == Some(it));
        names.retain(|name| named.insert(name.clone()) && !is_evident);
        found.extend(names.into_iter().map(|(kind, name)| EntryPoint {
            kind: kind.to_owned(),
            name,
            reaches: graph.qualified_name(user.changed),
            at: Location::new(graph.path(user.sym.file), user.line),
        }));
    }
    // An application that can be installed is no library: its modules are not for others.
    if is_application {
        found.retain(|it| it.kind != "public");
    }
    found
}

/// The diff of such a member of a view or a command does not show what it serves.
fn is_helper_of(graph: &Graph<'_>, member: Sym, handler: Sym) -> bool {
    let name = graph.name(member);
    member != handler && !METHODS.contains(&name) && !is_among("handle add_arguments help", name)
}

/// The name of the command that `method` runs, where a program has a class for each:
///
/// ```python
/// class AddCommand(BaseCommand):
///     name = "add"
///     def handle(self, options): ...
/// ```
fn command_class(graph: &Graph<'_>, method: Sym) -> Option<String> {
    is_among("handle run execute take_action __call__", graph.name(method)).then_some(())?;
    let id = graph.class_of(method)?;
    let (class, facts) = (graph.class(id), graph.facts(method.file));
    let ancestors = graph.ancestors(id).skip(1).map(|it| graph.name(it.sym));
    let mut ancestors = ancestors.chain(outside_base_names(graph, id));
    (class.subclasses.is_empty() && ancestors.any(|it| it.ends_with("Command"))).then_some(())?;
    let declared = graph.own_member(class.sym, "name");
    let declared = declared.and_then(|it| facts.string(graph.symbol(it).value));
    // Elsewhere such a class may stand for a command that the program runs.
    let mut path = graph.path(method.file).split(['/', '_', '.']);
    (declared.is_some() || path.any(|it| is_among("commands cmds cli", it))).then_some(())?;
    Some(match (declared, graph.name(class.sym).trim_end_matches("Command")) {
        (Some(name), _) => name.to_owned(),
        (None, "") => graph.module_name(method.file).rsplit('.').next()?.to_owned(),
        (None, name) => name.to_lowercase(),
    })
}

struct PublicApi<'g, 'a> {
    graph: &'g Graph<'a>,
    offered: FxHashMap<FileId, BTreeSet<&'a str>>,
    is_for_others: FxHashMap<FileId, bool>,
}

impl PublicApi<'_, '_> {
    /// An inherited method goes by the class that it meets the change in.
    fn name_for(&mut self, user: &Dependent) -> Option<String> {
        let (graph, own) = (self.graph, self.name_of(user.sym)?);
        let heir =
            user.receiver.filter(|it| graph.class_of(user.sym).is_some_and(|own| own != *it));
        let heir =
            heir.filter(|it| graph.class_member(*it, graph.name(user.sym)) == Some(user.sym));
        Some(match heir.and_then(|it| self.name_of(graph.class(it).sym)) {
            Some(class) if is_dunder(graph.name(user.sym)) => class,
            Some(class) => format!("{class}.{}", graph.name(user.sym)),
            None => own,
        })
    }

    /// Its shortest public name. A special method goes by its class's.
    fn name_of(&mut self, sym: Sym) -> Option<String> {
        let (graph, qualified) = (self.graph, self.graph.qualified_name(sym));
        // `old_name = new_name` adds no way to it.
        let is_alias = graph.symbol(sym).kind == SymbolKind::Variable
            && matches!(graph.resolve(sym.file, graph.symbol(sym).value), Target::Symbol(_));
        let is_for_others = *self.is_for_others.entry(sym.file).or_insert_with(|| {
            graph.project.is_library(graph.path(sym.file)) && !is_program(graph, sym.file)
        });
        if !is_for_others || is_private(&qualified) || is_alias {
            return None;
        }
        let mut top = sym;
        while graph.symbol(top).parent != SymbolId::MODULE {
            top = sym.file.sym(graph.symbol(top).parent);
        }
        let name = graph.name(top);
        let mut modules = Vec::from_iter(graph.packages_above(sym.file).chain([sym.file]));
        modules.sort_by_key(|file| graph.module_name(*file).len());
        let module = modules.into_iter().find(|file| {
            // A plain module offers its variables only by listing them.
            let may_offer = graph.symbol(top).kind > SymbolKind::Variable
                || is_package(graph, *file)
                || graph.is_listed(*file, name);
            may_offer
                && is_public_module(graph, *file)
                && self
                    .offered
                    .entry(*file)
                    .or_insert_with(|| public_names(graph, *file))
                    .contains(name)
                && graph.member(graph.module_of(*file), name, &mut Vec::new())
                    == Target::Symbol(top)
        })?;
        let own = qualified.split(".__").next().unwrap_or(&qualified);
        Some(format!("{}.{own}", graph.module_name(module)))
    }
}
