//! Code or a template asks a framework for a key that nothing serves: a URL name, a setting, a
//! template, a tag, a task, a model's field.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::frameworks::{
    Codebase, Entry, Invocation, Kind, Matcher, Served, Tables, touches_fields,
};
use crate::impact::{Changed, SymbolDiff};
use crate::packet::{Cause, Edit, Location, Side, SymbolChange};
use crate::python::{Setting, SymbolKind};
use crate::rules::Draft;
use crate::rules::support::causes::did_you_mean;
use crate::rules::support::faults::{FaultSearch, FaultSite};
use crate::semantic::Sym;
use crate::semantic::bodies::Raises;

struct Comparison<'c, 'e, 'a> {
    search: &'c FaultSearch<'e, 'a>,
    now: &'c Tables,
    before: &'c Tables,
    /// The tables are those of [`Tables::of_fields`], whose keys are `module.Model.field`.
    are_fields: bool,
}

pub fn find(search: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let evidence = search.evidence;
    let Evidence { graph, snapshot, changed, links, .. } = evidence;
    let (mut drafts, now) = (Vec::new(), &links.frameworks);
    let failing = unserved(now, false);
    let is_in_doubt = |(it, _): &(&Invocation, _)| may_be_new(search, it);
    if !failing.is_empty() && (evidence.may_alter_entries() || failing.iter().any(is_in_doubt)) {
        let before = evidence.base_frameworks();
        drafts.extend(Comparison { search, now, before, are_fields: false }.drafts(failing));
    }
    if changed.symbols.iter().any(|diff| bears_on_fields(evidence, diff)) {
        let now = &Tables::of_fields(&Codebase::new(graph, snapshot, Side::Current), &[]);
        let failing = unserved(now, true);
        if !failing.is_empty() {
            let base = Codebase::new(evidence.base(), snapshot, Side::Base);
            let before = &Tables::of_fields(&base, &now.invocations);
            drafts.extend(Comparison { search, now, before, are_fields: true }.drafts(failing));
        }
    }
    drafts
}

/// The invocations that fail, each with its key. Those of fields are all known to.
fn unserved(tables: &Tables, are_fields: bool) -> Vec<(&Invocation, &str)> {
    let (matcher, mut missing) = (Matcher::new(tables), FxHashMap::default());
    let mut fails = |it: &Invocation, key: &str| {
        let is_missing = || match matcher.look_up(it.kind, &it.key) {
            Served::Missing => true,
            // Another distribution may have a `login` too, but not the project's `clubs:list`.
            Served::Unlisted => key.contains(':'),
            Served::Found(_) | Served::Outside | Served::Open => false,
        };
        it.kind.must_exist
            && !it.is_tolerant
            && *missing.entry((it.kind, key.to_owned())).or_insert_with(is_missing)
    };
    let unguarded =
        tables.invocations.iter().filter(|it| !it.site.setting.contains(Setting::GUARDED));
    let literal = unguarded.filter_map(|it| Some((it, it.key.literal()?)));
    literal.filter(|&(it, key)| are_fields || fails(it, key)).collect()
}

/// Whether the change may have written it, in code that runs with the project's own settings.
fn may_be_new(search: &FaultSearch<'_, '_>, invocation: &Invocation) -> bool {
    let (Evidence { snapshot, graph, .. }, at) = (search.evidence, &invocation.site.at);
    let is_meant = |owner: Sym| {
        search.now.is_sample_code(owner.file)
            || search.now.reading(owner.file).is_none_or(|it| it.guards.is_waived(at.line))
    };
    matches!(Changed::edit(snapshot, &at.path), Some(Edit::Added | Edit::Modified))
        && !graph.project.is_test_code(&at.path)
        // A document may only show a tag.
        && !matches!(at.path.extension(), Some("md" | "rst"))
        && !invocation.site.owner.is_some_and(is_meant)
}

/// Most edits to a function's body have nothing to do with fields.
fn bears_on_fields(Evidence { graph, sources, .. }: &Evidence<'_>, diff: &SymbolDiff) -> bool {
    let sides =
        [sources.old_facts(diff.file).zip(diff.before), Some(graph.facts(diff.file)).zip(diff.now)];
    match diff.change {
        SymbolChange::Docstring => false,
        SymbolChange::Body => sides.into_iter().flatten().any(|(facts, id)| {
            facts.symbol(id).kind != SymbolKind::Function || touches_fields(facts, id)
        }),
        _ => true,
    }
}

impl Comparison<'_, '_, '_> {
    fn drafts(&self, failing: Vec<(&Invocation, &str)>) -> Vec<Draft> {
        let (search, before) = (self.search, Matcher::new(self.before));
        // What failed at the base too is supplied in some way that cannot be seen.
        let asked_before: FxHashSet<_> =
            self.before.invocations.iter().map(|it| (it.kind, &it.key)).collect();
        let is_new = |it: &&Entry| {
            it.kind.must_exist && !matches!(before.look_up(it.kind, &it.key), Served::Found(_))
        };
        let added: Vec<&Entry> = self.now.entries.iter().filter(is_new).collect();
        let mut causes: FxHashMap<(Kind, &str), Option<(Cause, bool)>> = FxHashMap::default();
        let draft = |(asked, key): (&Invocation, _)| {
            let (kind, at) = (asked.kind, asked.site.at.clone());
            let is_unlisted =
                self.now.unlisted.iter().any(|it| it.0 == kind && it.1.meets(&asked.key));
            let explain = || match before.look_up(kind, &asked.key) {
                _ if is_unlisted && self.now.unlisted.len() > self.before.unlisted.len() => None,
                Served::Found(entry) => Some((self.removed(entry, key, &added), true)),
                _ if is_unlisted => None,
                _ if asked.is_tolerant || asked_before.contains(&(kind, &asked.key)) => None,
                _ => Some((self.never_there(asked, key)?, false)),
            };
            let (cause, was_there) = causes.entry((kind, key)).or_insert_with(explain).clone()?;
            // A model may lose a field with its base class, which is no entry. But a test may ask
            // for what is not there, to see it refused.
            let is_lost = self.are_fields && !search.evidence.graph.project.is_test_code(&at.path);
            (was_there || is_lost || may_be_new(search, asked)).then_some(())?;
            let asks = if was_there { "still asks" } else { "asks" };
            let says = format!("{asks} for the {} `{}`", kind.noun, self.shown(key));
            let Some(owner) = asked.site.owner else {
                return Some(Draft::new(cause, at, String::new(), format!("the file {says}")));
            };
            // A handler around a query is for `DoesNotExist`, which a missing field does not raise.
            let reading = search.now.reading(owner.file).filter(|_| !self.are_fields);
            (!reading.is_some_and(|it| it.guards.expects(at.line, Raises::KEY)))
                .then(|| search.draft(FaultSite::new(owner.file, owner.id, at.line), cause, &says))
        };
        failing.into_iter().filter_map(draft).collect()
    }

    /// An added entry replaces `old` if it has the same definition, or else the same place.
    fn removed(&self, old: &Entry, key: &str, added: &[&Entry]) -> Cause {
        let (graph, base) = (&self.search.evidence.graph, self.search.evidence.base());
        let is_same_definition = |(new, old): (Sym, Sym)| {
            self.are_fields && graph.symbol(new).digests.body == base.symbol(old).digests.body
                || new.file == old.file && graph.qualified_name(new) == base.qualified_name(old)
        };
        let place = Location { side: Side::Current, ..old.site.at.clone() };
        let is_sibling = |it: &Entry| prefix(it.key.raw()) == prefix(key);
        let alike = || {
            added.iter().filter(|it| it.kind == old.kind && (!self.are_fields || is_sibling(it)))
        };
        let renamed = alike().find(|it| {
            is_sibling(it) && it.handler.zip(old.handler).is_some_and(is_same_definition)
        });
        let (what, at) = match renamed.or_else(|| alike().rfind(|it| it.site.at == place)) {
            Some(new) => (format!("gave way to `{}`", new.name), new.site.at.clone()),
            None => {
                let hint = did_you_mean(self.shown(key), alike().map(|it| it.name.as_str()));
                (format!("was removed{hint}"), Location { side: Side::Base, ..place })
            }
        };
        let says = format!("The {} `{}` {what}", old.kind.noun, self.shown(key));
        Cause { says, subject: key.to_owned(), at }
    }

    /// Absent if another program may serve it, as a theme does templates: the project has no key
    /// with the same prefix, or has long asked for one that it lacks.
    fn never_there(&self, asked: &Invocation, key: &str) -> Option<Cause> {
        let is_alike = |(it, other): &(&Invocation, &str)| {
            it.kind == asked.kind && prefix(other) == prefix(key)
        };
        let is_supplied = unserved(self.before, false).iter().any(is_alike);
        (self.are_fields || !is_supplied || prefix(key).is_empty()).then_some(())?;
        let keys = self.now.entries_of(asked.kind).filter_map(|it| it.key.literal());
        let mut siblings = keys.filter(|it| prefix(it) == prefix(key)).peekable();
        (self.are_fields || siblings.peek().is_some()).then_some(())?;
        let hint = did_you_mean(self.shown(key), siblings.map(|it| self.shown(it)));
        let says = format!("There is no {} `{}`{hint}", asked.kind.noun, self.shown(key));
        Some(Cause { says, subject: key.to_owned(), at: asked.site.at.clone() })
    }

    /// A field goes without its module.
    fn shown<'k>(&self, key: &'k str) -> &'k str {
        let dot = key.rmatch_indices('.').nth(1).filter(|_| self.are_fields);
        dot.map_or(key, |(at, _)| &key[at + 1..])
    }
}

fn prefix(key: &str) -> &str {
    let separator = ['/', ':'].into_iter().find(|it| key.contains(*it)).unwrap_or('.');
    key.rsplit_once(separator).map_or("", |(prefix, _)| prefix)
}
