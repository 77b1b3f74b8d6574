//! Code or a template asks a framework for a key that nothing serves: a URL name, a setting, a
//! template, a tag, a task.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::frameworks::{Entry, Invocation, Kind, Matcher, Served, Tables};
use crate::graph::Sym;
use crate::impact::Changed;
use crate::packet::{Cause, Edit, Location, Side};
use crate::python::Setting;
use crate::rules::Draft;
use crate::rules::causes::did_you_mean;
use crate::rules::faults::reading::Symptom;
use crate::rules::faults::{FaultSite, Inquiry};

pub fn find(inquiry: &Inquiry<'_, '_>) -> Vec<Draft> {
    let evidence = inquiry.evidence;
    let tables = &evidence.links.frameworks;
    let now = Matcher::new(tables);
    let mut unserved = unserved(tables, &now);
    unserved.retain(|(it, _)| !it.site.setting.contains(Setting::GUARDED));
    let is_in_doubt = |(it, _): &(&Invocation, _)| may_be_new(inquiry, it);
    if unserved.is_empty() || !evidence.may_alter_entries() && !unserved.iter().any(is_in_doubt) {
        return Vec::new();
    }
    let old_tables = evidence.base_frameworks();
    let before = Matcher::new(old_tables);
    let asked_before: FxHashSet<_> =
        old_tables.invocations.iter().filter_map(|it| Some((it.kind, it.key.literal()?))).collect();
    let is_new = |entry: &&Entry| {
        entry.kind.must_exist && !matches!(before.look_up(entry.kind, &entry.key), Served::Found(_))
    };
    let newcomers = Newcomers::of(tables.entries.iter().filter(is_new));
    let mut causes: FxHashMap<(Kind, &str), Option<(Cause, bool)>> = FxHashMap::default();
    let draft = |(invocation, key): (&Invocation, _)| {
        let kind = invocation.kind;
        let explain = || match before.look_up(kind, &invocation.key) {
            Served::Found(entry) => Some((gone(entry, key, &newcomers), true)),
            _ if asked_before.contains(&(kind, key)) => None,
            _ => Some((never_there(tables, invocation, key)?, false)),
        };
        let (cause, was_there) = causes.entry((kind, key)).or_insert_with(explain).clone()?;
        (was_there || may_be_new(inquiry, invocation)).then_some(())?;
        let reading = invocation.site.owner.and_then(|it| inquiry.now.reading(it.file));
        (!reading.is_some_and(|it| it.guards.expects(invocation.site.at.line, Symptom::KEY)))
            .then_some(())?;
        let asks = if was_there { "still asks" } else { "asks" };
        let says = format!("{asks} for the {} `{key}`", kind.noun);
        let at = invocation.site.at.clone();
        Some(match invocation.site.owner {
            Some(owner) => {
                inquiry.draft(FaultSite::new(owner.file, owner.id, at.line), cause, &says)
            }
            None => Draft::new(cause, at, String::new(), format!("the file {says}")),
        })
    };
    unserved.into_iter().filter_map(draft).collect()
}

/// The invocations that fail, each with its key.
fn unserved<'t>(tables: &'t Tables, matcher: &Matcher<'_>) -> Vec<(&'t Invocation, &'t str)> {
    let mut missing: FxHashMap<(Kind, &str), bool> = FxHashMap::default();
    let strict = tables.invocations.iter().filter(|it| it.kind.must_exist && !it.is_tolerant);
    let literal = strict.filter_map(|it| Some((it, it.key.literal()?)));
    literal
        .filter(|(it, key)| {
            let is_missing = || matches!(matcher.look_up(it.kind, &it.key), Served::Missing);
            *missing.entry((it.kind, key)).or_insert_with(is_missing)
        })
        .collect()
}

/// Whether the change may have written it, in code that runs with the project's own settings.
fn may_be_new(inquiry: &Inquiry<'_, '_>, invocation: &Invocation) -> bool {
    let (Evidence { snapshot, graph, .. }, at) = (inquiry.evidence, &invocation.site.at);
    let is_meant = |owner: Sym| {
        inquiry.now.is_specimen(owner.file)
            || inquiry.now.reading(owner.file).is_none_or(|it| it.guards.is_waived(at.line))
    };
    matches!(Changed::edit(snapshot, &at.path), Some(Edit::Added | Edit::Modified))
        && !graph.project.is_test_code(&at.path)
        && !invocation.site.owner.is_some_and(is_meant)
}

/// The entries that the base did not have.
struct Newcomers<'t> {
    all: Vec<&'t Entry>,
    by_place: FxHashMap<(Kind, &'t Location), &'t Entry>,
}

impl<'t> Newcomers<'t> {
    fn of(entries: impl Iterator<Item = &'t Entry>) -> Self {
        let all: Vec<&Entry> = entries.collect();
        Self { by_place: all.iter().map(|it| ((it.kind, &it.site.at), *it)).collect(), all }
    }
}

fn gone(entry: &Entry, key: &str, newcomers: &Newcomers<'_>) -> Cause {
    let (noun, subject) = (entry.kind.noun, key.to_owned());
    let place = Location { side: Side::Current, ..entry.site.at.clone() };
    match newcomers.by_place.get(&(entry.kind, &place)) {
        Some(heir) => {
            let says = format!("The {noun} `{key}` gave way to `{}`", heir.key);
            Cause { says, subject, at: heir.site.at.clone() }
        }
        None => {
            let alike = newcomers.all.iter().filter(|it| it.kind == entry.kind);
            let hint = did_you_mean(key, alike.filter_map(|it| it.key.literal()));
            let at = Location { side: Side::Base, ..place };
            Cause { says: format!("The {noun} `{key}` was removed{hint}"), subject, at }
        }
    }
}

/// Absent if the project has no key with the same prefix: another program may serve it.
fn never_there(tables: &Tables, invocation: &Invocation, key: &str) -> Option<Cause> {
    fn prefix(key: &str) -> &str {
        let separator = ['/', ':'].into_iter().find(|it| key.contains(*it)).unwrap_or('.');
        key.rsplit_once(separator).map_or("", |(prefix, _)| prefix)
    }
    let keys = || tables.entries_of(invocation.kind).filter_map(|it| it.key.literal());
    let siblings = || keys().filter(|it| prefix(it) == prefix(key));
    siblings().next()?;
    let says =
        format!("There is no {} `{key}`{}", invocation.kind.noun, did_you_mean(key, siblings()));
    Some(Cause { says, subject: key.to_owned(), at: invocation.site.at.clone() })
}
