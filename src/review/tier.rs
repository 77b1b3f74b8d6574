//! The lowest tier that the evidence fits, and the evidence.

use super::touch::Touch;
use crate::packet::{Change, Driver, Finding, Location, Rule, Section, Tier};
use crate::project::Project;
use crate::settings::Settings;
use crate::words::count;

/// This many files that use what changed, tests aside, make the reach wide.
const WIDE_REACH: usize = 25;

/// Of drivers that say the same, the first is cited.
pub fn tier(mut drivers: Vec<Driver>) -> Tier {
    drivers.sort_by_key(|driver| std::cmp::Reverse(driver.tier));
    let mut said = std::collections::BTreeSet::new();
    drivers.retain(|driver| said.insert(driver.says.clone()));
    if drivers.is_empty() {
        drivers.push(Driver {
            tier: 0,
            says: "no change in behaviour was found".to_owned(),
            at: None,
        });
    }
    Tier { suggested: drivers[0].tier, declared: None, drivers }
}

pub fn of_touch(touch: &Touch) -> Driver {
    Driver { tier: touch.tier, says: touch.driver.clone(), at: Some(touch.surface.at.clone()) }
}

pub fn of_finding(finding: &Finding, settings: &Settings) -> Option<Driver> {
    let place = Location { path: finding.path.clone(), line: finding.line, side: finding.side };
    let (tier, says, at) = match finding.rule {
        Rule::PublicExportChanged if settings.declares_public(&finding.cause.subject) => {
            (3, "a contract that the settings declare public changed", finding.cause.at.clone())
        }
        Rule::PublicExportChanged => (2, "public API changed", finding.cause.at.clone()),
        Rule::HttpContractChanged => (2, "an HTTP contract changed", place),
        Rule::SyntaxError => (2, "a file no longer parses", place),
        Rule::BrokenReference => (2, "something that does not exist is used", place),
        Rule::MissingAwait => (2, "a coroutine is not awaited", place),
        Rule::MissingMigration => (2, "a model changed without a migration", place),
        Rule::ConflictingMigrations => (2, "migrations conflict", place),
        Rule::WeakenedTest => (1, "a test was weakened", place),
        Rule::SilencedCheck => (1, "a check was silenced", place),
        Rule::StubLeft => (1, "a stub was left", place),
        Rule::BrokenCall => (2, "a call no longer fits", place),
        Rule::NewCycle | Rule::ForbiddenImport | Rule::UntestedChange => return None,
    };
    Some(Driver { tier, says: says.to_owned(), at: Some(at) })
}

/// `changes` are those whose code differs, each with where.
pub fn of_reach(changes: &[(&Change, Location)], project: &Project) -> Option<Driver> {
    let mut users = rustc_hash::FxHashSet::default();
    let mut widest: Option<(usize, &Location)> = None;
    for (change, at) in changes {
        // With no symbols to go by, all of the file counts as changed.
        let links = change.reach().filter(|link| {
            link.depth == 1
                && link.section != Section::Tests
                && (change.symbols.is_empty() || !link.uses_changed.is_empty())
        });
        let consumers: Vec<_> =
            links.map(|link| &link.consumer).filter(|it| !project.is_test_code(it)).collect();
        if widest.is_none_or(|(most, _)| consumers.len() > most) {
            widest = Some((consumers.len(), at));
        }
        users.extend(consumers);
    }
    (users.len() >= WIDE_REACH).then(|| Driver {
        tier: 2,
        says: format!("wide reach ({} outside tests)", count(users.len(), "file")),
        at: widest.map(|(_, at)| at.clone()),
    })
}
