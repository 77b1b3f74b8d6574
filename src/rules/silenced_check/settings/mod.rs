//! Linters, type checkers, coverage and pytest that are set up to ask for less than they did.
//!
//! Settings are compared by their effect: all that a tool is told in a folder is taken together,
//! with defaults filled in, `strict` spelled out, and one name for each key and rule.

mod config;
mod reader;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

use self::config::{Setting, ToolConfig};
pub use self::reader::commands;
use self::reader::{Configs, Reader, is_settings};
use self::tools::{Effect, covers};
use super::comments::is_usual_exclusion;
use super::{Versions, draft};
use crate::capture::Snapshot;
use crate::packet::{Location, Side, digest};
use crate::path::RepoPath;
use crate::project::{is_ci, is_script};
use crate::rules::Draft;
use crate::rules::support::bytes::bytes_at;
use crate::text::is_among;
use crate::words::some_names;

pub fn find(snapshot: &Snapshot, edited: &[Versions<'_>]) -> Vec<Draft> {
    let folder = |it: &Versions<'_>| match is_settings(it.path) {
        true => Some(it.path.folder()),
        false => is_job(it.path).then(RepoPath::root),
    };
    let mut folders: BTreeSet<RepoPath> = edited.iter().filter_map(folder).collect();
    // A project that is deleted takes its settings along.
    folders.retain(|folder| snapshot.listing.iter().any(|it| it.is_under(folder)));
    if folders.is_empty() {
        return Vec::new();
    }
    let [old, new] = [Side::Base, Side::Current].map(|side| read(snapshot, side, &folders));
    let mut drafts = Vec::new();
    for folder in &folders {
        for (tool, now) in &new[folder] {
            let was = old[folder].get(tool).cloned();
            drafts.extend(compare(&was.unwrap_or_else(|| ToolConfig::new(tool, Side::Base)), now));
        }
        for (tool, was) in old[folder].iter().filter(|(tool, _)| !new[folder].contains_key(*tool)) {
            // The settings may have moved to another folder.
            let moved = new.values().find_map(|configs| configs.get(tool));
            if moved.is_some() || !is_replaced(tool, &old[folder], &new[folder]) {
                drafts.extend(compare(was, moved.unwrap_or(&ToolConfig::new(tool, Side::Current))));
            }
        }
    }
    drafts
}

fn is_job(path: &RepoPath) -> bool {
    is_ci(path) || is_script(path)
}

/// The settings in each of `folders` and in the root, with the options that jobs give.
fn read(
    snapshot: &Snapshot,
    side: Side,
    folders: &BTreeSet<RepoPath>,
) -> BTreeMap<RepoPath, Configs> {
    let paths = snapshot.inputs.keys().chain(snapshot.base.iter().flatten().map(|it| it.0));
    let paths: BTreeSet<_> = paths.filter(|it| is_settings(it) || is_job(it)).collect();
    let mut from_jobs = Configs::new();
    for path in paths.iter().filter(|it| is_job(it)) {
        let [own, now] = [side, Side::Current]
            .map(|it| commands(path, bytes_at(snapshot, path, it).unwrap_or_default()));
        // A command that has left its file may now be where it cannot be read, as in a noxfile.
        for (tool, words) in own.iter().filter(|(tool, _)| now.iter().any(|it| it.0 == *tool)) {
            let mut given = Configs::new();
            Reader { configs: &mut given, path, side }.command(tool, words);
            tighten(&mut from_jobs, &given, side);
        }
    }
    let in_folder = |folder: &RepoPath| {
        let own = paths.iter().filter(|it| is_settings(it) && it.folder() == *folder);
        let files: Vec<_> =
            own.filter_map(|it| Some((*it, bytes_at(snapshot, it, side)?))).collect();
        let mut configs = reader::read_folder(&files, side);
        if folder.is_empty() || side == Side::Current {
            tighten(&mut configs, &from_jobs, side);
        }
        (folder.clone(), configs.into_iter().map(|(tool, it)| (tool, it.expanded())).collect())
    };
    folders.iter().chain([&RepoPath::root()]).map(in_folder).collect()
}

fn tighten(configs: &mut Configs, given: &Configs, side: Side) {
    for (tool, options) in given {
        for ((_, key), setting) in &options.settings {
            configs
                .entry(tool)
                .or_insert_with(|| ToolConfig::new(tool, side))
                .tighten(key, setting);
        }
    }
    configs.retain(|_, it| it.is_partial || !it.settings.is_empty());
}

/// Whether the change sets up another tool of the same kind, or alters its settings.
fn is_replaced(tool: &str, old: &Configs, new: &Configs) -> bool {
    fn words(config: &ToolConfig) -> Vec<&[String]> {
        config.settings.values().map(|it| &it.words[..]).collect()
    }
    let rivals = tools::TOOLS.iter().filter(|it| is_among(it, tool)).flat_map(|it| it.split(' '));
    rivals
        .filter_map(|it| new.get(it))
        .any(|now| old.get(now.tool).is_none_or(|was| words(was) != words(now)))
}

struct Loosening<'c> {
    key: &'c str,
    scope: &'c str,
    at: &'c Location,
    /// Words that follow the key.
    says: String,
}

fn compare(old: &ToolConfig, new: &ToolConfig) -> Vec<Draft> {
    let scopes =
        |it: &ToolConfig| it.settings.keys().map(|key| key.0.clone()).collect::<BTreeSet<_>>();
    let (had, has) = (scopes(old), scopes(new));
    let keys: BTreeSet<_> = old.settings.keys().chain(new.settings.keys()).collect();
    let found = keys.into_iter().filter_map(|(scope, key)| {
        let is_unknown = |it: &ToolConfig| it.is_partial && it.get(scope, key).is_none();
        let is_new_tool = old.settings.is_empty() && key != "ignore_errors";
        let is_dropped_scope = !scope.is_empty() && new.own(scope, key).is_none();
        // `strict` counts through what it implies.
        if key == "strict" || is_new_tool || is_dropped_scope || is_unknown(old) || is_unknown(new)
        {
            return None;
        }
        // A new scope may be the new name of one that is gone.
        let mut renamed =
            had.difference(&has).filter(|_| !scope.is_empty() && !had.contains(scope));
        let found = loosening([old, new], [scope, scope], key)?;
        renamed.all(|was| loosening([old, new], [was, scope], key).is_some()).then_some(found)
    });
    // One key that is loosened for many files is one finding.
    let merged = |(key, same): (&str, Vec<Loosening<'_>>)| {
        let Loosening { scope, at, says, .. } = same.first()?;
        let scope = if scope.is_empty() { String::new() } else { format!(" for `{scope}`") };
        let mut message = format!("{}'s `{key}`{scope} {says}", new.tool);
        let others = same.iter().map(|it| it.scope).collect::<BTreeSet<_>>().len() - 1;
        message.extend((others > 0).then(|| format!(", and likewise for {others} more")));
        Some(draft((*at).clone(), key, message))
    };
    digest::grouped(found, |it| it.key).into_iter().filter_map(merged).collect()
}

fn loosening<'c>(
    [old, new]: [&'c ToolConfig; 2],
    [old_scope, scope]: [&'c str; 2],
    key: &'c str,
) -> Option<Loosening<'c>> {
    let effect = tools::effect(new.tool, scope, key)?;
    let (was, now) = (old.get(old_scope, key), new.get(scope, key));
    let (had, has) = (old.words(old_scope, key), new.words(scope, key));
    let is_in = |list: &[&str], entry: &str| list.iter().any(|it| covers(key, it, entry));
    // `C0114` and `missing-module-docstring` may be one rule.
    let names = |list: &[&str]| list.iter().filter(|it| it.contains(char::is_lowercase)).count();
    let (name_gain, code_gain) =
        (names(&has).cmp(&names(&had)), (has.len() - names(&has)).cmp(&(had.len() - names(&had))));
    if is_among("select ignore enable disable", key)
        && name_gain.is_ne()
        && name_gain == code_gain.reverse()
    {
        return None;
    }
    let (verb, entries): (_, BTreeSet<&str>) = match effect {
        Effect::Selection => {
            let ignored = old.words("", "ignore");
            (
                "lost",
                had.into_iter().filter(|it| !is_in(&has, it) && !is_in(&ignored, it)).collect(),
            )
        }
        Effect::Exemptions(selection) => {
            let exempt: Vec<_> = had.into_iter().chain(old.default(key)).collect();
            let [selected, now_selected] = [old, new].map(|it| it.words("", selection));
            // A rule that was not selected loses nothing. Not all of a default selection is known.
            let is_listed =
                selection == "select" && old.own("", selection).is_some_and(|it| !it.extends);
            let own = now?.words.iter().map(String::as_str);
            let was_checked = |rule: &str| {
                selected.iter().any(|it| covers(key, it, rule) || covers(key, rule, it))
                    || !(is_listed || is_in(&now_selected, rule))
            };
            let is_usual =
                |pattern: &str| key.starts_with("exclude_") && is_usual_exclusion(pattern);
            let gained = own.filter(|it| !is_in(&exempt, it) && was_checked(it) && !is_usual(it));
            ("gained", gained.collect())
        }
        _ => {
            (effect.strictness(has.first()?)? < effect.strictness(had.first()?)?).then_some(())?;
            // What only followed from `strict` is told as a change to that.
            let implying = was.filter(|it| it.is_implied && now.is_none());
            let key = implying.map_or(key, |it| &it.source);
            let (was, now) = (old.get(old_scope, key), new.get(scope, key));
            let shown = |it: Option<&Setting>| {
                it.and_then(|it| it.words.first())
                    .map_or("unset".to_owned(), |it| format!("`{it}`"))
            };
            let says = format!("was {}, and is now {}", shown(was), shown(now));
            return Some(Loosening { key, scope, at: &now.or(was)?.at, says });
        }
    };
    let Setting { source: key, at, .. } = now.or(was)?;
    let says = format!("{verb} {}", some_names(&entries, 4));
    (!entries.is_empty()).then_some(Loosening { key, scope, at, says })
}
