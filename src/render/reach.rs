//! Consumers in words: the few to look at first, and all of them by package.

use std::collections::BTreeSet;

use super::outline::{OutlineSection, Row, Tone};
use super::{edits, users};
use crate::packet::{
    self, Change, EntryPoint, Impact, Qualifier, Relation, Relationship, State, digest,
};
use crate::words::{code, count, some_names};

/// More entry points than this are not counted.
const MOST_NAMED: usize = 8;
const NAMES_IN_A_LINE: usize = 4;

/// Without a base there is no diff, and who uses the files is the question. So it is for one who
/// asks for consumers that are further away.
pub fn reaches(impact: &Impact) -> OutlineSection {
    let users = consumers(impact);
    if digest::has_base(impact) && users.iter().all(|link| link.depth == 1) {
        let rows =
            Vec::from_iter(users::left_behind(impact).into_iter().chain(above(impact, true)));
        let rows = if rows.is_empty() { Vec::from_iter(users::first(impact)) } else { rows };
        return OutlineSection::sample("Reaches", "", 2, rows).minor_if(true);
    }
    let names_subject = impact.changes.iter().filter(|it| it.counts.files > 0).count() > 1;
    let users = match users.as_slice() {
        [] => nothing(impact).map(Row::says),
        [only] => Some(link(only, names_subject)),
        all => {
            let says = format!("{} outside the tests", count(all.len(), "file"));
            Some(Row::says(says).over(all.iter().map(|it| link(it, names_subject))))
        }
    };
    OutlineSection::sample("Reaches", "", 7, above(impact, true).into_iter().chain(users).collect())
}

/// "reaches route `POST /refunds` (shop/api.py:12)", for a report of one line.
pub fn in_short(impact: &Impact) -> Option<String> {
    let above = above(impact, edits::names(impact).len() > 1);
    let above = above.map(|row| format!("reaches {} ({})", row.says, row.place));
    let placed = |row: Row| format!("{} ({})", row.says, row.place);
    match (users::left_behind(impact).map(placed), above) {
        (Some(left), Some(above)) => Some(format!("{left}; {above}")),
        (left, above) => left.or(above).or_else(|| users::first(impact).map(placed)),
    }
}

/// What users can call above the change.
fn above(impact: &Impact, names_symbols: bool) -> Option<Row> {
    let all = Vec::from_iter(&impact.review.entry_points);
    let (nearest, mut says) = (all.first()?, entry_points(&all));
    if names_symbols {
        let symbols = digest::grouped(&all, |it| &it.reaches).into_iter().map(|it| it.0);
        says += &format!(", through {}", some_names(symbols, 2));
    }
    Some(Row::says(says).at(&nearest.at))
}

/// "public `shop.parse_date`; routes `GET /a`, `GET /b` and 3 more".
fn entry_points(all: &[&EntryPoint]) -> String {
    let kinds = digest::grouped(all, |it| &it.kind);
    let most = (NAMES_IN_A_LINE / kinds.len().max(1)).max(1);
    let kinds = kinds.into_iter().map(|(kind, all)| {
        let plural = if all.len() > 1 && kind != "public" { "s" } else { "" };
        match all.len() {
            ..=MOST_NAMED => {
                format!("{kind}{plural} {}", some_names(all.iter().map(|it| &it.name), most))
            }
            // The further ones hang on what each call is given, so their number says little.
            _ => {
                let nearest = all.iter().take(most.min(2)).map(|it| code(&it.name));
                format!("{kind}{plural} {} and many more", Vec::from_iter(nearest).join(", "))
            }
        }
    });
    Vec::from_iter(kinds).join("; ")
}

pub fn entry_point(it: &EntryPoint) -> Row {
    Row::says(format!("{} `{}` reaches `{}`", it.kind, it.name, it.reaches)).at(&it.at)
}

/// The files outside the tests that use what changed, and not just its module.
fn consumers(impact: &Impact) -> Vec<&Relationship> {
    let is_whole = !digest::has_base(impact);
    let links = impact.changes.iter().flat_map(Change::reach).filter(|link| match link.relation {
        // A literal that only names a folder says little about one file in it.
        Relation::DataFile => is_whole && link.qualifiers.is_empty(),
        _ => is_whole || link.depth > 1 || link.first_use.is_some(),
    });
    let mut seen = BTreeSet::new();
    links
        .filter(|link| link.section != packet::Section::Tests && seen.insert(&link.consumer))
        .collect()
}

/// "no consumer found in 16 Python files", if there is none and something was searched.
fn nothing(impact: &Impact) -> Option<String> {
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

/// A selected path with all that changed in it and every link to it.
pub fn in_full(impact: &Impact, change: &Change) -> Row {
    let mut rows: Vec<Row> = (change.symbols.iter())
        .map(|symbol| Row::named(digest::symbol_place(change, symbol), digest::symbol_says(symbol)))
        .collect();
    let (users, others): (Vec<_>, Vec<_>) =
        change.reach().partition(|link| !link.uses_changed.is_empty() || link.first_use.is_some());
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
    if let Some(it) = &link.first_use {
        let says = format!("{} uses `{}`", users::name(&it.by), it.of);
        return Row::named(digest::link_place(link), says);
    }
    let names = |names: &[String]| some_names(names, 3);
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
