//! The nodes that stand for what frameworks do.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::frameworks::{Effect, Event, Kind, Tables, Trigger};
use crate::path::RepoPath;
use crate::semantic::Key;

/// The nodes that frameworks add: one for each entry, each key that is asked for, and each event.
#[derive(Default)]
pub struct Junctions {
    /// As a reason names each. Those of the entries come first, in their order.
    pub nouns: Vec<String>,
    /// With whether asking for it is tolerant.
    pub keys: FxHashMap<(Kind, Key, bool), u32>,
    pub events: BTreeMap<Event, u32>,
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

    /// The keys of this kind that are asked for, in the order of their junctions.
    pub fn keys_of(&self, kind: Kind) -> Vec<(&Key, u32)> {
        let keys = self.keys.iter().filter(|((of, ..), _)| *of == kind);
        let mut keys: Vec<_> = keys.map(|((_, key, _), junction)| (key, *junction)).collect();
        keys.sort_unstable_by_key(|(_, junction)| *junction);
        keys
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

fn triggers(tables: &Tables) -> impl Iterator<Item = &Trigger> {
    let loads = tables.ambient.iter().flat_map(|load| load.and.iter().chain([&load.when]));
    loads.chain(tables.entries.iter().flat_map(|entry| &entry.needs))
}

fn effects(tables: &Tables) -> impl Iterator<Item = &Effect> {
    let loaded = tables.ambient.iter().map(|load| &load.effect);
    loaded.chain(tables.entries.iter().flat_map(|entry| &entry.effects))
}
