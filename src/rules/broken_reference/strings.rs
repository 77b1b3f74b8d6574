//! The strings that name something which is missing: entry points, registries, patch targets.

use super::Wanted;
use super::absence::{Absence, absences};
use super::explanation::Explainer;
use super::references::{deleted, member_of};
use crate::graph::{Graph, Target};
use crate::links::Link;
use crate::packet::{Location, Relation};
use crate::python::{self, Setting};
use crate::rules::Draft;
use crate::rules::certainty::is_builtin;
use crate::rules::faults::Inquiry;
use crate::rules::faults::reading::Symptom;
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

pub fn find(inquiry: &Inquiry<'_, '_>, explainer: &Explainer<'_, '_>) -> Vec<Draft> {
    let (graph, lost) = (inquiry.now.graph, inquiry.focus.lost);
    let certain = inquiry.evidence.links.links.iter().filter(|link| {
        !link.uncertain && link.through.is_none() && !link.setting.contains(Setting::GUARDED)
    });
    let mut mentions: Vec<Mention> = certain.filter_map(|link| in_link(inquiry, link)).collect();
    mentions.extend(methods_in_entry_points(graph));
    mentions.retain(|it| it.is_new || it.wanted.name().is_none_or(|name| lost.contains(name)));
    let absences = absences(&inquiry.now, mentions.iter().map(|it| &it.wanted), lost);
    let draft = |Mention { wanted, at, within, what, name, is_new }| {
        let is_sure = *absences.get(&wanted)? == Absence::Sure && is_new;
        let file = graph.file_at(&at.path);
        let reading = file.and_then(|file| inquiry.now.reading(file));
        if reading.is_some_and(|it| it.guards.expects(at.line, Symptom::IMPORT)) {
            return None;
        }
        let (cause, names) = match explainer.lost(&wanted) {
            Some(cause) => (cause, "still names"),
            None if !is_sure || file.is_some_and(|it| inquiry.now.is_specimen(it)) => return None,
            None => (explainer.missing(&wanted, at.line), "names"),
        };
        Some(Draft::new(cause, at, within, format!("{what} {names} `{name}`")))
    };
    mentions.into_iter().filter_map(draft).collect()
}

fn in_link(inquiry: &Inquiry<'_, '_>, link: &Link) -> Option<Mention> {
    let graph = inquiry.now.graph;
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
        must_exist && wanted.name().is_some_and(|name| is_newly_written(inquiry, &link.at, name));
    let within = link.runner.map(|it| graph.qualified_name(it)).unwrap_or_default();
    Some(Mention { wanted, at: link.at.clone(), within, what, name, is_new })
}

/// Whether `at` is in a changed file that did not have the word `name` at the base.
fn is_newly_written(inquiry: &Inquiry<'_, '_>, at: &Location, name: &str) -> bool {
    let snapshot = inquiry.evidence.snapshot;
    let is_selected = snapshot.selected.binary_search_by(|it| it.path.cmp(&at.path)).is_ok();
    let old = snapshot.base.as_ref().and_then(|base| base.get(&at.path));
    let earlier = || {
        let file = inquiry.causes.other_name(inquiry.now.graph.file_at(&at.path)?)?;
        snapshot.base.as_ref()?.get(inquiry.now.graph.path(file))
    };
    let has_word = |text: &str| words_in(text).any(|word| word == name);
    is_selected && !old.or_else(earlier).is_some_and(|it| has_word(&python::text(&it.bytes)))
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
