//! Consumers in words: the few to look at first, and all of them by package.

use std::collections::BTreeSet;

use super::outline::{OutlineSection, Row, Tone};
use crate::packet::{
    self, Change, Contact, Edit, Impact, Qualifier, Relation, Relationship, State, SymbolChange,
    digest,
};
use crate::words::{count, some_names, some_of};

/// The files that have to do with what changed, and not just with its module.
pub fn users(impact: &Impact) -> Vec<&Relationship> {
    let links = impact.changes.iter().flat_map(|change| {
        let is_whole = change.symbols.is_empty() && change.edit.is_none()
            || matches!(
                change.state,
                State::NotPython | State::Prose | State::Deleted | State::Unparsed
            );
        change
            .reach()
            .filter(move |link| is_whole || link.depth > 1 || !link.uses_changed.is_empty())
    });
    // A literal that only names a folder says little about one file in it.
    let links = links.filter(|it| it.relation != Relation::DataFile || it.qualifiers.is_empty());
    let mut seen = BTreeSet::new();
    links
        .filter(|link| link.section != packet::Section::Tests && seen.insert(&link.consumer))
        .collect()
}

/// "no consumer found in 16 Python files", if there is none and something was searched.
pub fn nothing(impact: &Impact) -> Option<String> {
    let searched = impact.changes.iter().filter(|change| digest::was_searched(change)).count();
    let of = match searched {
        0 => return None,
        all if all == impact.changes.len() => String::new(),
        some => format!(" of the {}", count(some, "scanned path")),
    };
    let is_unused = impact.changes.iter().all(|change| change.counts.files == 0);
    let is_about_tests = !impact.tests.edited.is_empty() || !impact.tests.selected.is_empty();
    (is_unused && !is_about_tests).then(|| {
        format!("no consumer{of} found in {}", count(impact.capture.python_files, "Python file"))
    })
}

pub fn reaches(impact: &Impact) -> OutlineSection {
    let mut section = OutlineSection::sample("Reaches", "", 7, Vec::new());
    let reached =
        impact.review.surfaces.iter().filter(|it| it.contact == Contact::Reached && !it.guess);
    for (name, surfaces) in digest::grouped(reached, |surface| &surface.name) {
        let says = format!("{} ({name})", some_of(surfaces.iter().map(|it| &it.says), 2));
        section.rows.push(Row::says(says).at(&surfaces[0].at));
    }
    let mut users = users(impact);
    let told: BTreeSet<_> = section
        .rows
        .iter()
        .filter_map(|row| Some(row.place.rsplit_once(':')?.0.to_owned()))
        .collect();
    users.retain(|link| !told.contains(link.consumer.as_str()));
    let names_subject = impact.changes.iter().filter(|it| it.counts.files > 0).count() > 1;
    match users.as_slice() {
        [] if section.rows.is_empty() => section.rows.extend(nothing(impact).map(Row::says)),
        [] => {}
        [only] => section.rows.push(link(only, names_subject)),
        _ => {
            let says = format!("{} outside the tests", count(users.len(), "file"));
            section.rows.push(Row::says(says).over(users.iter().map(|it| link(it, names_subject))));
        }
    }
    let mentions = outdated_mentions(impact);
    if !mentions.is_empty() {
        let places = some_names(mentions, 2);
        section.pinned.push(Row::says(format!("still named in {places}")).tone(Tone::Aside));
    }
    section
}

/// Text that the change leaves alone, though it names something that is gone or takes other
/// arguments.
fn outdated_mentions(impact: &Impact) -> BTreeSet<String> {
    let edited: BTreeSet<_> = impact.changes.iter().map(|change| &change.path).collect();
    let of_change = |change: &Change| {
        let reshaped = change.symbols.iter().filter(|it| it.change <= SymbolChange::Signature);
        let reshaped: BTreeSet<&String> =
            reshaped.flat_map(|it| it.from.iter().chain([&it.name])).collect();
        let is_outdated = |link: &&Relationship| {
            link.relation == Relation::Mention
                && !edited.contains(&link.consumer)
                && (change.edit == Some(Edit::Deleted)
                    || link.symbols.iter().any(|it| reshaped.contains(it)))
        };
        change.relationships.iter().filter(is_outdated).map(digest::link_place).collect::<Vec<_>>()
    };
    impact.changes.iter().flat_map(of_change).collect()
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
    let row = link(relationship, false);
    let steps = relationship.witnesses.iter().filter(|step| step.path != relationship.consumer);
    let steps: Vec<_> = steps.map(|step| format!("`{}:{}`", step.path, step.line)).collect();
    match steps.is_empty() {
        true => row,
        false => Row { says: format!("{}; through {}", row.says, steps.join(", ")), ..row },
    }
}

/// The subject of a link that is more than one import away is always named.
fn link(link: &Relationship, names_subject: bool) -> Row {
    let names = |names: &[String]| some_names(names, 3);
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
            format!("uses {}", names(&link.uses_changed))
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
