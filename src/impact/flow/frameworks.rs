//! Edges for what frameworks say: entries, invocations and ambient loads.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edge, Edges, Lead, Marks, Node, NodeId, Verb, code_of, handover, linked};
use crate::frameworks::{Effect, Entry, Event, Key, Kind, Matcher, Served, Site, Tables, Trigger};
use crate::path::RepoPath;

/// The nodes that frameworks add: one for each entry, each key that is asked for, and each event.
#[derive(Default)]
pub struct Junctions {
    /// As a reason names each. Those of the entries come first, in their order.
    pub nouns: Vec<String>,
    /// With whether asking for it is tolerant.
    keys: FxHashMap<(Kind, Key, bool), u32>,
    events: BTreeMap<Event, u32>,
    /// The names that frameworks answer to, which need not be those of symbols.
    pub names: FxHashMap<String, u32>,
}

impl Junctions {
    pub fn new(tables: &Tables) -> Self {
        let nouns = tables.entries.iter().map(|it| format!("the {} `{}`", it.kind.noun, it.name));
        let mut this = Self { nouns: nouns.collect(), ..Self::default() };
        let nouns = &mut this.nouns;
        let mut add = |noun: String| {
            nouns.push(noun);
            nouns.len() as u32 - 1
        };
        let invoked = tables.invocations.iter().map(|it| (it.kind, &it.key, it.is_tolerant));
        for (kind, key, is_tolerant) in
            invoked.chain(tables.programs.iter().map(|it| (it.kind, &it.key, true)))
        {
            let noun = kind.noun;
            this.keys
                .entry((kind, Key::unknown(), false))
                .or_insert_with(|| add(format!("any {noun}")));
            let known = this.keys.entry((kind, key.clone(), is_tolerant));
            known.or_insert_with(|| add(format!("the {noun} `{key}`")));
        }
        for trigger in triggers(tables) {
            if let Trigger::Asked(name) = trigger {
                this.names.entry(name.clone()).or_insert_with(|| add(format!(".{name}")));
            }
        }
        let triggered = triggers(tables).filter_map(|it| match it {
            Trigger::Event(event) => Some(*event),
            _ => None,
        });
        let caused = effects(tables).filter_map(|it| match it {
            Effect::Event(event) => Some(*event),
            _ => None,
        });
        let with_earlier =
            |event| std::iter::successors(Some(event), |it: &Event| it.after.copied());
        for event in triggered.chain(caused).flat_map(with_earlier) {
            this.events.entry(event).or_insert_with(|| add(event.noun.to_owned()));
        }
        this
    }
}

/// The files other than Python that do something when they are read.
pub fn texts(tables: &Tables) -> impl Iterator<Item = &RepoPath> {
    let loads = tables.ambient.iter().filter(|it| it.when == Trigger::Site).map(|it| &it.site);
    let sites = loads.chain(tables.invocations.iter().map(|it| &it.site));
    let read = effects(tables).filter_map(|it| match it {
        Effect::Reads(path) => Some(path),
        _ => None,
    });
    sites.filter(|site| site.owner.is_none()).map(|site| &site.at.path).chain(read)
}

pub fn add(tables: &Tables, out: &mut Edges<'_, '_>) {
    let events = &out.nodes.junctions.events;
    for (event, junction) in events {
        if let Some(earlier) = event.after {
            out.add(out.lead_from(Node::Junction(*junction)), Node::Junction(events[earlier]));
        }
    }
    for load in &tables.ambient {
        let Some(lead) = lead_from(&load.when, &load.site, Verb::Loads, out) else { continue };
        let lead = guarded(lead, load.and.as_ref(), out);
        add_effect(if load.is_guess { lead.guess() } else { lead }, &load.effect, out);
    }
    for (entry, index) in tables.entries.iter().zip(0..) {
        let lead = placed(out.lead_from(Node::Junction(index)), &entry.site, Verb::Runs);
        let lead = guarded(lead, entry.needs.as_ref(), out);
        entry.effects.iter().for_each(|effect| add_effect(lead, effect, out));
    }
    let keys = &out.nodes.junctions.keys;
    for asked in &tables.invocations {
        if let Some(lead) = lead_from(&Trigger::Site, &asked.site, Verb::Requests, out) {
            let key = keys[&(asked.kind, asked.key.clone(), asked.is_tolerant)];
            out.add(lead, Node::Junction(key));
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
    }
}

fn add_matches(tables: &Tables, out: &mut Edges<'_, '_>) {
    let (matcher, keys) = (Matcher::new(tables), &out.nodes.junctions.keys);
    let worked_out = tables.entries.iter().filter(|entry| entry.key.is_worked_out());
    let worked_out: FxHashSet<_> = worked_out.map(|entry| (entry.kind, &entry.site.at)).collect();
    let mut asked: Vec<_> = keys.iter().collect();
    asked.sort_unstable_by_key(|(_, junction)| **junction);
    let matches: Vec<_> =
        asked.par_iter().map(|((kind, key, _), _)| matcher.matches(*kind, key)).collect();
    for (((kind, key, is_tolerant), junction), matches) in asked.into_iter().zip(matches) {
        let lead = out.lead_from(Node::Junction(*junction));
        let answer = matcher.answer(*kind, key, &matches);
        // An entry that may also have an unknown prefix would fit far too many keys with it.
        let is_spare = |entry: &Entry| {
            matches!(answer, Served::Found(_))
                && !entry.key.is_worked_out()
                && worked_out.contains(&(entry.kind, &entry.site.at))
        };
        for index in matches.into_iter().filter(|index| !is_spare(&tables.entries[*index])) {
            let is_sure = key.is_worked_out() && tables.entries[index].key.is_worked_out();
            let lead = if is_sure && !is_tolerant { lead } else { lead.guess() };
            out.add(lead, Node::Junction(index as u32));
        }
        // Its entry may have been misread, or be the one that the change renamed.
        if !is_tolerant && matches!(answer, Served::Open | Served::Missing) {
            out.add(lead.guess(), Node::Junction(keys[&(*kind, Key::unknown(), false)]));
        }
    }
}

fn add_effect(lead: Lead, effect: &Effect, out: &mut Edges<'_, '_>) {
    match effect {
        Effect::Value(sym) => out.add_value(lead, *sym),
        Effect::HandedOver(sym) => {
            out.add_value(lead, *sym);
            if let Some(class) = out.graph.class_id(*sym) {
                handover::add_any_member(lead, class, out);
            }
        }
        Effect::Import(file) => out.add(lead, Node::Run(file.module())),
        Effect::Whole(file) => out.add(lead, Node::Whole(*file)),
        Effect::Script(file) => linked::add_script(lead, *file, out),
        Effect::Named(named) => out.add_handed_over(lead, named),
        Effect::Asks(name) => out.add_name(lead, name),
        Effect::Reads(path) => out.nodes.text(path).into_iter().for_each(|it| out.add_id(lead, it)),
        Effect::Event(event) => out.add(lead, Node::Junction(out.nodes.junctions.events[event])),
    }
}

fn lead_from(trigger: &Trigger, site: &Site, verb: Verb, out: &Edges<'_, '_>) -> Option<Lead> {
    Some(match (trigger, site.owner) {
        (Trigger::Site, Some(owner)) => out.lead(owner, site.at.line, site.setting, verb),
        (Trigger::Site, None) => Lead { verb, ..Lead::silent(out.nodes.text(&site.at.path)?) },
        // The line that asks for the name tells of this step.
        (Trigger::Asked(name), _) => Lead::silent(out.nodes.name(name)?),
        _ => placed(Lead::silent(node_of(trigger, out)?), site, verb),
    })
}

fn placed(lead: Lead, site: &Site, verb: Verb) -> Lead {
    site.owner.map_or(lead, |owner| lead.at(owner.file, site.at.line, verb))
}

fn guarded(lead: Lead, guard: Option<&Trigger>, out: &Edges<'_, '_>) -> Lead {
    guard.and_then(|guard| node_of(guard, out)).map_or(lead, |guard| lead.guarded_by(guard))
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

fn triggers(tables: &Tables) -> impl Iterator<Item = &Trigger> {
    let loads = tables.ambient.iter().flat_map(|load| load.and.iter().chain([&load.when]));
    loads.chain(tables.entries.iter().flat_map(|entry| &entry.needs))
}

fn effects(tables: &Tables) -> impl Iterator<Item = &Effect> {
    let loaded = tables.ambient.iter().map(|load| &load.effect);
    loaded.chain(tables.entries.iter().flat_map(|entry| &entry.effects))
}
