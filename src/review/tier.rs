//! The lowest tier that the evidence fits, and the evidence.

use rustc_hash::{FxHashMap, FxHashSet};

use super::touch::Touch;
use crate::links::Dependent;
use crate::packet::{Driver, Finding, Location, Rule, Tier};
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Graph, Sym};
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
        let says = "no change in behaviour was found".to_owned();
        drivers.push(Driver { tier: 0, says, at: None });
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
        Rule::UndeclaredDependency => (2, "an import has no dependency", place),
        Rule::UnsafeMigration => (2, "a migration is unsafe to roll out", place),
        Rule::TestSpecialCased => (2, "code is fitted to its tests", place),
        Rule::WeakenedTest => (1, "a test was weakened", place),
        Rule::SilencedCheck => (1, "a check was silenced", place),
        Rule::StubLeft => (1, "a stub was left", place),
        Rule::BrokenCall => (2, "a call no longer fits", place),
        Rule::NewCycle | Rule::ForbiddenImport | Rule::UntestedChange => return None,
    };
    Some(Driver { tier, says: says.to_owned(), at: Some(at) })
}

/// A file that only names a class in annotations is no dependent of its code.
pub fn of_reach(graph: &Graph<'_>, dependents: &[Dependent]) -> Option<Driver> {
    let mut users: FxHashMap<Sym, FxHashSet<FileId>> = FxHashMap::default();
    for user in dependents.iter().filter(|it| it.distance == 1 && it.sym.file != it.changed.file) {
        if is_product(graph, user.sym.file) && user.changed != user.changed.file.module() {
            users.entry(user.changed).or_default().insert(user.sym.file);
        }
    }
    let files = users.values().flatten().collect::<FxHashSet<_>>().len();
    let widest = users.iter().max_by_key(|(changed, files)| (files.len(), **changed));
    (files >= WIDE_REACH).then(|| Driver {
        tier: 2,
        says: format!("wide reach ({} outside tests)", count(files, "file")),
        at: widest.map(|(changed, _)| graph.location(*changed)),
    })
}
