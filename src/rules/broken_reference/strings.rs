//! The strings that name something which is missing: entry points, registries, patch targets.

use super::Wanted;
use super::absence::{Absence, absences};
use super::explanation::Explainer;
use super::references::{deleted, member_of};
use crate::evidence::Evidence;
use crate::links::Link;
use crate::packet::{Location, Relation, Side};
use crate::python::{self, Setting};
use crate::rules::Draft;
use crate::rules::support::bytes::{bytes_at, is_compared};
use crate::rules::support::faults::FaultSearch;
use crate::semantic::bodies::Raises;
use crate::semantic::builtins::is_builtin;
use crate::semantic::{Graph, Target};
use crate::text::words_in;

struct Mention {
    wanted: Wanted,
    at: Location,
    within: String,
    /// "a patch target"
    what: &'static str,
    name: String,
    /// It must exist, and the change wrote it.
    is_new: bool,
}

pub fn find(search: &FaultSearch<'_, '_>, explainer: &Explainer<'_, '_>) -> Vec<Draft> {
    let (graph, lost) = (search.now.graph, &search.focus.removed);
    let certain = search.evidence.links.links.iter().filter(|link| {
        !link.uncertain && link.through.is_none() && !link.setting.contains(Setting::GUARDED)
    });
    let mut mentions: Vec<Mention> = certain.filter_map(|link| in_link(search, link)).collect();
    mentions.extend(methods_in_entry_points(graph));
    mentions.retain(|it| it.is_new || it.wanted.name().is_none_or(|name| lost.contains(name)));
    let absences = absences(&search.now, mentions.iter().map(|it| &it.wanted), lost);
    let draft = |Mention { wanted, at, within, what, name, is_new }| {
        let is_sure = *absences.get(&wanted)? == Absence::Sure && is_new;
        let file = graph.file_at(&at.path);
        let reading = file.and_then(|file| search.now.reading(file));
        if reading.is_some_and(|it| it.guards.expects(at.line, Raises::IMPORT)) {
            return None;
        }
        let (cause, names) = match explainer.lost(&wanted) {
            Some(cause) => (cause, "still names"),
            None if !is_sure || file.is_some_and(|it| search.now.is_sample_code(it)) => {
                return None;
            }
            None => (explainer.missing(&wanted, at.line), "names"),
        };
        Some(Draft::new(cause, at, within, format!("{what} {names} `{name}`")))
    };
    mentions.into_iter().filter_map(draft).collect()
}

fn in_link(search: &FaultSearch<'_, '_>, link: &Link) -> Option<Mention> {
    let graph = search.now.graph;
    let (wanted, name) = match link.to.target {
        Target::Module(module) => {
            (deleted(graph, module)?, graph.module_name(graph.file_of(module)?).to_owned())
        }
        Target::Missing(file) => {
            let name = &link.to.hops.last()?.1;
            // `patch` makes a builtin in the module for the occasion.
            (link.relation != Relation::PatchTarget || !is_builtin(name)).then_some(())?;
            (Wanted::Name(file, name.clone()), format!("{}.{name}", graph.module_name(file)))
        }
        _ => return None,
    };
    let (what, must_exist) = match link.relation {
        Relation::PatchTarget => ("a patch target", true),
        Relation::EntryPoint => ("an entry point", true),
        Relation::RegistryEntry => ("a registry entry", false),
        Relation::DjangoSetting => ("a setting", false),
        Relation::Subprocess => ("a subprocess", false),
        _ => ("a string", false),
    };
    let is_new =
        must_exist && wanted.name().is_some_and(|name| is_newly_written(search, &link.at, name));
    let within = link.runner.map(|it| graph.qualified_name(it)).unwrap_or_default();
    Some(Mention { wanted, at: link.at.clone(), within, what, name, is_new })
}

/// Whether `at` is in a changed file that did not have the word `name` at the base.
fn is_newly_written(search: &FaultSearch<'_, '_>, at: &Location, name: &str) -> bool {
    let Evidence { snapshot, graph, .. } = search.evidence;
    let old = |path| bytes_at(snapshot, path, Side::Base);
    let before_rename = || old(graph.path(search.causes.other_name(graph.file_at(&at.path)?)?));
    let has_word = |bytes| words_in(&python::text(bytes)).any(|word| word == name);
    is_compared(snapshot, &at.path) && !old(&at.path).or_else(before_rename).is_some_and(has_word)
}

fn methods_in_entry_points<'g>(graph: &'g Graph<'_>) -> impl Iterator<Item = Mention> + 'g {
    graph.project.entry_points.iter().filter_map(|entry| {
        let (class, name) = entry.attribute.rsplit_once('.')?;
        let named = graph.named_from(&entry.at.path, &format!("{}:{class}", entry.module))?;
        Some(Mention {
            wanted: member_of(graph, &named, class, name)?,
            at: entry.at.clone(),
            within: entry.name.clone(),
            what: "an entry point",
            name: entry.attribute.clone(),
            is_new: false,
        })
    })
}
