//! A report obeys the base's settings, so it has to say when the change edits them.

use toml::{Table, Value};

use crate::capture::Request;
use crate::error::Result;
use crate::git::{CommitId, Repository};
use crate::packet::{Driver, Location, Question, Review, Side};
use crate::path::RepoPath;
use crate::settings::Settings;
use crate::text::decode;

/// High enough for a comment to be started.
const TIER: u8 = 1;

pub fn report_settings_change(
    repository: &Repository,
    request: &Request,
    review: &mut Review,
) -> Result<()> {
    let (Some(base), Some(head)) = (&request.base, request.commit.or_else(|| repository.head()))
    else {
        return Ok(());
    };
    let at = match (written(repository, base.commit)?, written(repository, head)?) {
        (Some(old), Some(new)) if old.values == new.values => return Ok(()),
        (None, None) => return Ok(()),
        (_, Some(new)) => new.at,
        (Some(old), None) => Location { side: Side::Base, ..old.at },
    };
    let asks = match Settings::load(|name| repository.file_at(head, &RepoPath::new(name)?).ok()?) {
        Ok(_) => "Do caveat's new settings hide anything? This report obeys the old ones.",
        Err(_) => "Can caveat's new settings be mended? They do not load, and would stop reports.",
    };
    review.questions.insert(0, Question { asks: asks.into(), owners: Vec::new(), at: at.clone() });
    let tier = &mut review.tier;
    let place = tier.drivers.partition_point(|driver| driver.tier > TIER);
    let says = "caveat's own settings changed".into();
    tier.drivers.insert(place, Driver { tier: TIER, says, at: Some(at) });
    tier.suggested = tier.suggested.max(TIER);
    Ok(())
}

struct Written {
    /// Without comments and layout, or the whole text if it is not TOML.
    values: Value,
    at: Location,
}

fn written(repository: &Repository, commit: CommitId) -> Result<Option<Written>> {
    let places = [("caveat.toml", &[][..], ""), ("pyproject.toml", &["tool", "caveat"], "caveat")];
    for (name, keys, word) in places {
        let Some(path) = RepoPath::new(name) else { continue };
        let Some(bytes) = repository.file_at(commit, &path)? else { continue };
        let text = decode(&bytes);
        let lines = || text.lines().zip(1..);
        let header = lines().find(|(line, _)| line.contains("tool.caveat"));
        let line = header.or_else(|| lines().find(|(line, _)| line.contains(word)));
        let values = match text.parse::<Table>().map(Value::Table) {
            Ok(all) => keys.iter().try_fold(&all, |table, key| table.get(key)).cloned(),
            Err(_) => (keys.is_empty() || header.is_some()).then(|| text.to_string().into()),
        };
        let at = Location::new(&path, line.map_or(1, |(_, number)| number));
        return Ok(values.map(|values| Written { values, at }));
    }
    Ok(None)
}
