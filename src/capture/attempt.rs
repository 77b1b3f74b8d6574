//! One reading of a tree, which becomes a snapshot if a second agrees with it.

use std::collections::{BTreeMap, BTreeSet};

use super::commit::CommitTree;
use super::select::Selector;
use super::tree::{Content, Contents, Listing, ReadableTree, Unread};
use super::worktree::Worktree;
use super::{Paths, Presence, Request, Selected, Snapshot, Terms, Workspace};
use super::{base, gaps, state_id, terms};
use crate::error::{Failure, Result};
use crate::git::TreeEntry;
use crate::packet::{Capture, SelectionRecord, Source};
use crate::path::RepoPath;
use crate::project::{FileKind, is_input};
use crate::settings::{Limits, Settings};

pub struct Attempt<'a> {
    workspace: &'a Workspace,
    request: &'a Request,
    settings: Settings,
    /// Each place where settings were looked for in this tree.
    settings_files: Contents,
    terms: Terms,
    listing: Listing,
    contents: Contents,
    selected: BTreeMap<RepoPath, Presence>,
    /// What the base holds at the selected paths.
    old: BTreeMap<RepoPath, TreeEntry>,
}

impl<'a> Attempt<'a> {
    pub fn read(
        workspace: &'a Workspace,
        tree: &dyn ReadableTree,
        request: &'a Request,
    ) -> Result<Self> {
        let base = match &request.base {
            Some(base) => Some(CommitTree::open(workspace.require_repository()?, base.commit)),
            None => None,
        };
        let (own, at_base) =
            (terms::find_settings(tree), base.as_ref().map(|base| terms::find_settings(base)));
        let obeys_base = request.settings_from_base;
        let settings_change =
            at_base.as_ref().and_then(|old| terms::settings_change(old, &own, obeys_base));
        let (settings, settings_files) = match &at_base {
            Some(at_base) if obeys_base => (at_base.settings.clone()?, Contents::new()),
            _ => (own.settings?, own.files),
        };
        let terms = Terms {
            base_settings: at_base.and_then(|found| found.settings.ok()),
            settings_change,
            code_owners: terms::code_owners(base.as_ref().map_or(tree, |base| base)),
        };
        let limit = settings.limits.source_bytes;
        let listing = tree.list(&settings)?;
        let inputs: Vec<RepoPath> =
            listing.files.iter().filter(|path| is_input(path)).cloned().collect();
        let contents = tree.read(&inputs, limit)?;
        let mut contents: Contents = inputs.into_iter().zip(contents).collect();

        let mut paths = match (&request.paths, &request.base) {
            (Paths::Listed(paths), _) => paths.clone(),
            (Paths::ChangedSinceBase, Some(base)) => {
                tree.changed_since(base.commit, &listing, &contents)?
            }
            (Paths::ChangedSinceBase, None) => vec![RepoPath::root()],
        };
        paths.sort_unstable();
        paths.dedup();
        let old = base.map(|base| base.entries(&paths)).transpose()?.unwrap_or_default();
        let selector = Selector { tree, listing: &listing, settings: &settings, old: &old };
        let mut selected = selector.select(&paths);
        check_selection_size(selected.len(), &settings)?;

        let present = selected.iter().filter(|(_, presence)| **presence == Presence::Present);
        let others = present.map(|(path, _)| path).filter(|path| !contents.contains_key(*path));
        let others: Vec<RepoPath> = others.cloned().collect();
        let more = tree.read(&others, limit)?;
        contents.extend(others.into_iter().zip(more));

        let is_listed = matches!(request.paths, Paths::Listed(_));
        selected.retain(|path, presence| {
            if !contents.get(path).is_some_and(|content| is_own_output(path, content)) {
                return true;
            }
            *presence = Presence::Outside;
            is_listed && paths.binary_search(path).is_ok()
        });
        Ok(Self {
            workspace,
            request,
            settings,
            settings_files,
            terms,
            listing,
            contents,
            selected,
            old,
        })
    }

    /// Lists and reads everything again, and gives the paths that came, went or changed.
    pub fn moved_since(&self, tree: &Worktree<'_>) -> Result<Vec<RepoPath>> {
        let (now, changed) = rayon::join(
            || tree.list(&self.settings),
            || tree.moved(&self.contents, self.settings.limits.source_bytes),
        );
        let (then, now) = (&self.listing, now?);
        let mut moved = BTreeSet::from_iter(changed);
        moved.extend(tree.moved(&self.settings_files, Limits::default().source_bytes));
        let vanished = self.contents.iter().filter(|(_, read)| matches!(read, Err(Unread::Absent)));
        moved.extend(vanished.map(|(path, _)| path.clone()));
        for (one, other) in [(then, &now), (&now, then)] {
            if one.files != other.files {
                moved.extend(one.files.iter().filter(|path| !other.contains(path)).cloned());
            }
            let places = one.unscanned.keys().filter(|place| !other.unscanned.contains_key(*place));
            moved.extend(places.cloned());
        }
        Ok(moved.into_iter().collect())
    }

    pub fn into_snapshot(mut self) -> Result<Snapshot> {
        let mut gaps = self.gaps();
        let base = self.read_base()?.map(|old| {
            let readable = old.into_iter().filter_map(|(path, content)| match content {
                Ok(input) => Some((path, input)),
                Err(reason) => {
                    if let Some(presence @ Presence::Present) = self.selected.get_mut(&path) {
                        *presence = Presence::BaseUnknown;
                    }
                    // A file that cannot be read now either has a gap that says so.
                    if !matches!(self.contents.get(&path), Some(Err(_))) {
                        gaps.push(gaps::old_bytes(&path, &reason));
                    }
                    None
                }
            });
            readable.collect()
        });
        gaps.sort();
        let mut record = self.record()?;

        let Self { settings, settings_files, terms, listing, mut contents, selected, .. } = self;
        contents.extend(settings_files.into_iter().filter(|(_, content)| content.is_ok()));
        let mut listing = listing.files;
        let (mut inputs, mut unreadable) = (Vec::new(), BTreeMap::new());
        for (path, content) in contents {
            // Ignored files are read only when they are selected, or are the settings.
            match (listing.binary_search(&path), is_own_output(&path, &content)) {
                (Ok(at), true) => _ = listing.remove(at),
                (Err(at), false) => listing.insert(at, path.clone()),
                (Ok(_), false) | (Err(_), true) => {}
            }
            let is_needed = FileKind::of(&path) == FileKind::Python || selected.contains_key(&path);
            match content {
                _ if is_own_output(&path, &content) => {}
                Ok(input) if is_needed || !is_binary(&input.bytes) => inputs.push((path, input)),
                Ok(_) => {}
                Err(Unread::TooLarge(_)) if !is_needed => {}
                Err(reason) => _ = unreadable.insert(path, reason.to_string()),
            }
        }
        record.roster = inputs.iter().map(|(path, input)| (path.clone(), input.hash)).collect();
        record.state_id = state_id(&record.roster);
        let inputs = inputs.into_iter().collect();
        let selected = selected.into_iter().map(|(path, presence)| Selected { path, presence });
        let selected = selected.collect();
        Ok(Snapshot { settings, terms, listing, inputs, unreadable, selected, base, gaps, record })
    }

    fn gaps(&self) -> Vec<crate::packet::Gap> {
        let Self { selected, listing, settings, .. } = self;
        let outside = selected.iter().filter(|(_, presence)| **presence == Presence::Outside);
        let outside = outside.map(|(path, _)| gaps::outside(path, listing, settings));
        outside
            .chain(gaps::missing(selected, listing, self.request.base.is_some()))
            .chain(gaps::unscanned(selected, listing, settings))
            .collect()
    }

    fn read_base(&self) -> Result<Option<Contents>> {
        let Some(base) = &self.request.base else { return Ok(None) };
        let (repository, limit) =
            (self.workspace.require_repository()?, self.settings.limits.source_bytes);
        base::read(repository, base.commit, &self.old, &self.selected, &self.contents, limit)
            .map(Some)
    }

    /// All but the roster and its id.
    fn record(&self) -> Result<Capture> {
        let request = self.request;
        let checkout = self.workspace.repository.as_ref().filter(|_| request.commit.is_none());
        let mut differs_from_commit = Vec::new();
        if let (Some(pushed), None) = (request.pushed, request.commit) {
            let tree = Worktree::open(self.workspace, None)?;
            differs_from_commit =
                tree.inputs_differing_from(pushed, &self.listing, &self.contents, &self.settings)?;
            differs_from_commit.retain(|path| {
                !self.contents.get(path).is_some_and(|content| is_own_output(path, content))
            });
        }
        Ok(Capture {
            roster_rule: crate::project::ROSTER_RULE,
            state_id: String::new(),
            source: if request.commit.is_some() { Source::Commit } else { Source::Worktree },
            commit: request.commit.or_else(|| checkout?.head()).map(|id| id.to_string()),
            branch: request.branch.clone().or_else(|| checkout?.branch()),
            differs_from_commit,
            producer: String::new(),
            roots: Vec::new(),
            python_files: 0,
            selection: SelectionRecord {
                source: request.source,
                base: request.base.as_ref().map(|base| base.commit.to_string()),
                base_name: request.base.as_ref().map(|base| base.name.clone()),
                how: request.how.clone(),
            },
            roster: BTreeMap::new(),
        })
    }
}

fn check_selection_size(size: usize, settings: &Settings) -> Result<()> {
    let limit = settings.limits.selected_paths;
    if size <= limit {
        return Ok(());
    }
    Err(Failure::input(format!("{size} paths are selected, and the limit is {limit}"))
        .hint("select fewer, or raise the setting `limits.selected-paths`"))
}

/// This command's output, or a packet from an earlier one, in any format.
fn is_own_output(path: &RepoPath, content: &Content) -> bool {
    let bytes = match content {
        Ok(input) => &input.bytes,
        Err(reason) => return *reason == Unread::Output,
    };
    FileKind::of(path) != FileKind::Python && is_packet(bytes)
}

/// Whether caveat wrote the file that starts with these bytes.
pub fn is_packet(bytes: &[u8]) -> bool {
    let start = |text: &str| bytes.starts_with(text.as_bytes());
    let opens_with = |words: &str| {
        memchr::memmem::find(&bytes[..bytes.len().min(400)], words.as_bytes()).is_some()
    };
    let in_json = bytes.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    in_json.is_some_and(|rest| rest.starts_with(b"\"verification_packet\":"))
        || start("verification_packet:")
        || start("<!-- caveat")
        || (start("caveat: ") && opens_with(" tier "))
        || (in_json.is_some() && opens_with("sarif") && opens_with("\"name\": \"caveat\""))
}

/// git's test, except that UTF-16 is text.
fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
        && encoding_rs::Encoding::for_bom(bytes).is_none()
}
