//! Edges for what frameworks say: entries, invocations and ambient loads.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edge, EdgeTemplate, Edges, Marks, Node, NodeId, Verb, code_of, escape, linked};
use crate::frameworks::{Effect, Fallback, Matcher, Site, Tables, Trigger};
use crate::semantic::Key;

pub fn add(tables: &Tables, out: &mut Edges<'_, '_>) {
    let events = &out.nodes.junctions.events;
    for (event, junction) in events {
        if let Some(earlier) = event.after {
            out.add(out.edge_from(Node::Junction(*junction)), Node::Junction(events[earlier]));
        }
    }
    for load in &tables.ambient {
        let Some(edge) = edge_from(&load.when, &load.site, Verb::Loads, out) else { continue };
        let edge = guarded(edge, load.and.as_ref(), out);
        add_effect(edge.guess_if(load.is_guess), &load.effect, out);
    }
    for (entry, index) in tables.entries.iter().zip(0..) {
        let edge = placed(out.edge_from(Node::Junction(index)), &entry.site, Verb::Runs);
        let edge = guarded(edge, entry.needs.as_ref(), out);
        entry.effects.iter().for_each(|effect| add_effect(edge, effect, out));
    }
    let keys = &out.nodes.junctions.keys;
    for asked in &tables.invocations {
        if let Some(edge) = edge_from(&Trigger::Site, &asked.site, Verb::Requests, out) {
            let key = keys[&(asked.kind, asked.key.clone(), asked.is_tolerant)];
            out.add(edge, Node::Junction(key));
        }
    }
    add_matches(tables, out);
}

/// Drops the edges by which registering a handler would lead to it, where only its key does.
pub fn close_exclusive(tables: &Tables, out: &Edges<'_, '_>, edges: &mut Vec<Edge>) {
    let mut declarers: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for entry in tables.entries.iter().filter(|entry| entry.is_exclusive) {
        for effect in &entry.effects {
            let Effect::Value(sym) = effect else { continue };
            let declarer = entry.site.owner.map(|owner| out.id(code_of(owner)));
            declarers.entry(out.id(out.value_of(*sym))).or_default().extend(declarer);
        }
    }
    let is_registration = |edge: &Edge| match edge.verb {
        Verb::Holds | Verb::Has => edge.guard == edge.from && declarers.contains_key(&edge.to),
        Verb::Uses if !edge.marks.contains(Marks::DIRECT) => {
            declarers.get(&edge.to).is_some_and(|it| it.contains(&edge.from))
        }
        _ => false,
    };
    if !declarers.is_empty() {
        edges.retain(|edge| !is_registration(edge));
    }
}

/// Lets whoever gets into a program in a way that is not understood reach any of its entries.
pub fn open_programs(tables: &Tables, out: &Edges<'_, '_>, edges: &mut Vec<Edge>) {
    for program in &tables.programs {
        let any = out.nodes.junctions.keys[&(program.kind, program.key.clone(), true)];
        let parts: FxHashSet<NodeId> =
            program.parts.iter().map(|it| out.id(out.value_of(*it))).collect();
        let known: FxHashSet<NodeId> =
            program.understood.iter().map(|it| out.id(code_of(*it))).collect();
        let enters = |edge: &&Edge| {
            let is_entry =
                |node| matches!(node, Node::Junction(it) if (it as usize) < tables.entries.len());
            let is_accounted = || {
                parts.contains(&edge.from)
                    || known.contains(&edge.from)
                    || edge.verb == Verb::Holds
                    || edge.marks.contains(Marks::DECORATES)
                    || is_entry(out.nodes.node(out.graph, edge.from))
            };
            parts.contains(&edge.to) && !is_accounted()
        };
        let to = out.id(Node::Junction(any));
        let opened =
            |edge: &Edge| Edge { to, marks: (edge.marks - Marks::DIRECT) | Marks::GUESS, ..*edge };
        let more: Vec<Edge> = edges.iter().filter(enters).map(opened).collect();
        edges.extend(more);
        for (site, method) in &program.dispatches {
            let call =
                (site.owner.map(|it| out.id(code_of(it))), site.at.line, out.nodes.name(method));
            edges.retain(|edge| (Some(edge.from), edge.line, Some(edge.to)) != call);
        }
    }
}

fn add_matches(tables: &Tables, out: &mut Edges<'_, '_>) {
    let (matcher, keys) = (Matcher::new(tables), &out.nodes.junctions.keys);
    let mut asked: Vec<_> = keys.iter().collect();
    asked.sort_unstable_by_key(|(_, junction)| **junction);
    let reached: Vec<_> =
        asked.par_iter().map(|((kind, key, _), _)| matcher.reach(*kind, key)).collect();
    for (((kind, key, is_tolerant), junction), reached) in asked.into_iter().zip(reached) {
        let edge = out.edge_from(Node::Junction(*junction));
        for index in reached.matches {
            let is_sure = key.is_worked_out() && tables.entries[index].key.is_worked_out();
            let edge = if is_sure && !is_tolerant { edge } else { edge.guess() };
            out.add(edge, Node::Junction(index as u32));
        }
        let others = match reached.fallback {
            _ if *is_tolerant => Vec::new(),
            Fallback::Entries(entries) => entries.into_iter().map(|it| it as u32).collect(),
            Fallback::All => vec![keys[&(*kind, Key::unknown(), false)]],
        };
        others.into_iter().for_each(|it| out.add(edge.guess(), Node::Junction(it)));
    }
}

fn add_effect(edge: EdgeTemplate, effect: &Effect, out: &mut Edges<'_, '_>) {
    match effect {
        Effect::Value(sym) => out.add_value(edge, *sym),
        Effect::HandedOver(sym) => {
            out.add_value(edge, *sym);
            if let Some(class) = out.graph.class_id(*sym) {
                escape::add_any_member(edge, class, out);
            }
        }
        Effect::Import(file) => out.add(edge, Node::Run(file.module())),
        Effect::Whole(file) => out.add(edge, Node::Whole(*file)),
        Effect::Script(file) => linked::add_script(edge, *file, out),
        Effect::Named(named) => out.add_escaping(edge, named),
        Effect::Asks(name) => out.add_name(edge, name),
        Effect::Reads(path) => out.nodes.text(path).into_iter().for_each(|it| out.add_id(edge, it)),
        Effect::Event(event) => out.add(edge, Node::Junction(out.nodes.junctions.events[event])),
    }
}

fn edge_from(
    trigger: &Trigger,
    site: &Site,
    verb: Verb,
    out: &Edges<'_, '_>,
) -> Option<EdgeTemplate> {
    Some(match (trigger, site.owner) {
        (Trigger::Site, Some(owner)) => out.edge_at(owner, site.at.line, site.setting, verb),
        (Trigger::Site, None) => {
            EdgeTemplate { verb, ..EdgeTemplate::silent(out.nodes.text(&site.at.path)?) }
        }
        // The line that asks for the name tells of this step.
        (Trigger::Asked(name), _) => EdgeTemplate::silent(out.nodes.name(name)?),
        _ => placed(EdgeTemplate::silent(node_of(trigger, out)?), site, verb),
    })
}

fn placed(edge: EdgeTemplate, site: &Site, verb: Verb) -> EdgeTemplate {
    site.owner.map_or(edge, |owner| edge.at(owner.file, site.at.line, verb))
}

fn guarded(edge: EdgeTemplate, guard: Option<&Trigger>, out: &Edges<'_, '_>) -> EdgeTemplate {
    guard.and_then(|guard| node_of(guard, out)).map_or(edge, |guard| edge.guarded_by(guard))
}

fn node_of(trigger: &Trigger, out: &Edges<'_, '_>) -> Option<NodeId> {
    Some(out.id(match trigger {
        Trigger::Site => return None,
        Trigger::Asked(name) => return out.nodes.name(name),
        Trigger::Runs(sym) => Node::Run(*sym),
        Trigger::Instance(class) => Node::Family(*class),
        Trigger::TestIn(file) => Node::Setup(*file),
        Trigger::Event(event) => Node::Junction(out.nodes.junctions.events[event]),
    }))
}
