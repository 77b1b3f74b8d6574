//! Consumers in words: the few to look at first, and all of them by package.

use std::collections::BTreeSet;

use super::outline::{Row, Section, Tone};
use crate::packet::digest::{self, agreeing};
use crate::packet::{self, Change, Impact, Qualifier, Relation, Relationship, State};
use crate::words::{count, some_of};

/// Up to this many files are named one by one; more are counted by package.
const FEW: usize = 9;

/// "6 files in 3 packages; 2 use what changed", or what was searched, if anything was.
pub fn extent(impact: &Impact, consumers: &[&Relationship]) -> Option<String> {
    if !consumers.is_empty() {
        let packages = count(digest::by_package(consumers).len(), "package");
        let users = match consumers.iter().filter(|link| !link.uses_changed.is_empty()).count() {
            0 => String::new(),
            users => format!("; {users} {} what changed", agreeing(users, "uses", "use")),
        };
        return Some(format!("{} in {packages}{users}", count(consumers.len(), "file")));
    }
    let searched = impact.changes.iter().filter(|change| digest::was_searched(change)).count();
    let of = match searched {
        0 => return None,
        all if all == impact.changes.len() => String::new(),
        some => format!(" of the {}", count(some, "scanned path")),
    };
    Some(format!("no consumer{of} found in {}", count(impact.capture.python_files, "Python file")))
}

pub fn reaches(impact: &Impact) -> Section {
    let consumers = digest::consumers(&impact.changes);
    let mut section = Section { is_sample: true, ..Section::new("Reaches", "", 10, vec![]) };
    let (users, others): (Vec<_>, Vec<_>) =
        consumers.iter().copied().partition(|link| !link.uses_changed.is_empty());
    if let Some(extent) = extent(impact, &consumers) {
        let names_subject = impact.changes.iter().filter(|it| it.counts.files > 0).count() > 1;
        if users.is_empty() {
            section.rows.push(Row::says(extent).over(sample(&others, names_subject)));
        } else {
            section.rows.push(Row::says(extent).over(users.iter().map(|it| link(it, false))));
        }
        // The others are counted, and leave the room to those that use what changed.
        if !users.is_empty() && !others.is_empty() {
            let says = format!("{} with no direct use of it", count(others.len(), "other file"));
            section.rows.push(Row::says(says).tone(Tone::Aside));
        }
    }
    let mentions: BTreeSet<_> = (impact.changes.iter().flat_map(|change| &change.relationships))
        .filter(|link| link.section == packet::Section::Mentions)
        .map(digest::link_place)
        .collect();
    if !mentions.is_empty() {
        let places = some_of(mentions.iter().map(|place| format!("`{place}`")), 2);
        section.pinned.push(Row::says(format!("named in {places}")).tone(Tone::Aside));
    }
    section
}

/// The files themselves if they are few, and otherwise their packages. Tests come last.
fn sample(links: &[&Relationship], names_subject: bool) -> Vec<Row> {
    if links.len() <= FEW {
        return links.iter().map(|it| link(it, names_subject)).collect();
    }
    let mut packages = digest::by_package(links);
    packages.sort_by_key(|(_, links)| links.iter().all(|it| it.section == packet::Section::Tests));
    let package = |(name, links): (&str, Vec<&Relationship>)| {
        let first = digest::link_place(links[0]);
        let such_as = agreeing(links.len(), "", ", such as");
        Row::named(name, format!("{}{such_as}:", count(links.len(), "file"))).at(first)
    };
    packages.into_iter().map(package).collect()
}

/// A selected path with all that changed in it and every link to it.
pub fn in_full(impact: &Impact, change: &Change) -> Row {
    let mut rows: Vec<Row> = (change.symbols.iter())
        .map(|symbol| Row::named(digest::symbol_place(change, symbol), digest::symbol_says(symbol)))
        .collect();
    let (users, others): (Vec<_>, Vec<_>) =
        change.reach().partition(|link| !link.uses_changed.is_empty());
    let is_split = !users.is_empty();
    for (links, says) in [(users, "using what changed"), (others, "with no direct use of it")] {
        let says = if is_split { format!(" {says}") } else { String::new() };
        for (package, links) in digest::by_package(&links) {
            let files = links.iter().map(|link| &link.consumer).collect::<BTreeSet<_>>().len();
            let title = format!("in `{package}`, {}{says}:", count(files, "file"));
            rows.push(Row::says(title).over(links.into_iter().map(with_chain)));
        }
    }
    let mentions = change.relationships.iter().filter(|it| it.section == packet::Section::Mentions);
    let mentions: Vec<Row> = mentions.map(with_chain).collect();
    if !mentions.is_empty() {
        rows.push(Row::says("mentions, which are not part of reach:").over(mentions));
    }
    let found = match change.counts.files {
        0 if digest::was_searched(change) => {
            format!("; no consumer found in {}", count(impact.capture.python_files, "Python file"))
        }
        0 => String::new(),
        files => {
            let packages = count(change.counts.packages, "package");
            format!("; reaches {} in {packages}", count(files, "file"))
        }
    };
    let tone = if change.state == State::Prose { Tone::Aside } else { Tone::Plain };
    Row::named(&change.path, format!("{}{found}", digest::path_says(change))).tone(tone).over(rows)
}

fn with_chain(relationship: &Relationship) -> Row {
    let row = link(relationship, relationship.depth > 1);
    let steps = relationship.witnesses.iter().filter(|step| step.path != relationship.consumer);
    let steps: Vec<_> = steps.map(|step| format!("`{}:{}`", step.path, step.line)).collect();
    match steps.is_empty() {
        true => row,
        false => Row { says: format!("{}; through {}", row.says, steps.join(", ")), ..row },
    }
}

fn link(link: &Relationship, names_subject: bool) -> Row {
    let names = |names: &[String]| some_of(names.iter().map(|name| format!("`{name}`")), 3);
    let is_import = matches!(link.relation, Relation::Import | Relation::Reexport);
    let it = match names_subject || link.depth > 1 {
        true => format!("`{}`", link.subject),
        false => "it".to_owned(),
    };
    let what = match link.symbols.as_slice() {
        [] => it,
        symbols if it == "it" => names(symbols),
        symbols => format!("{} from {it}", names(symbols)),
    };
    let mut says = match link.relation {
        _ if is_import && !link.uses_changed.is_empty() => {
            format!("imports it, and uses {}", names(&link.uses_changed))
        }
        Relation::Import => format!("imports {what}"),
        Relation::Reexport => format!("imports {what} through a re-export"),
        Relation::DynamicImport => format!("imports {what} by name"),
        Relation::RegistryEntry => format!("lists {what} in a registry"),
        Relation::RegistryUse => format!("asks a registry for {what}"),
        Relation::EntryPoint => format!("declares {what} as an entry point"),
        Relation::PytestPlugin => format!("loads {what} as a pytest plugin"),
        Relation::DjangoSetting => format!("names {what} in a Django setting"),
        Relation::UrlInclude => format!("includes {what} as URLs"),
        Relation::Subprocess => format!("runs {what} in a subprocess"),
        Relation::PatchTarget => format!("patches {what}"),
        Relation::DataFile => format!("names {what} as a data file"),
        Relation::Mention => format!("names {what}"),
        Relation::Command => format!("runs a command that leads to {what}"),
    };
    let mut asides: Vec<String> = link.qualifiers.iter().map(|it| qualifier(*it).into()).collect();
    if link.depth > 1 {
        asides.push(format!("{} imports away", link.depth));
    }
    if !asides.is_empty() {
        says = format!("{says} ({})", asides.join(", "));
    }
    Row::named(digest::link_place(link), says)
}

fn qualifier(qualifier: Qualifier) -> &'static str {
    match qualifier {
        Qualifier::TypeOnly => "for types only",
        Qualifier::Guarded => "guarded",
        Qualifier::Deferred => "deferred",
        Qualifier::Star => "star import",
        Qualifier::Uncertain => "uncertain",
    }
}
