//! The captured tree.

use std::collections::BTreeMap;
use std::path::Path;

use super::bytes::Bytes;
use crate::git::name_on_disk;
use crate::hash::ContentHash;
use crate::packet::{Capture, Gap, GapKind, Location, Source};
use crate::path::RepoPath;
use crate::settings::Settings;

pub struct Snapshot {
    /// The settings that the analysis obeys.
    pub settings: Settings,
    pub terms: Terms,
    /// Every file in the tree, read or not, sorted. Excluded files are left out.
    pub listing: Vec<RepoPath>,
    /// The files that were read: those that a producer uses, and the selected ones.
    pub inputs: BTreeMap<RepoPath, Input>,
    /// Files that should be inputs, each with why it could not be read.
    pub unreadable: BTreeMap<RepoPath, String>,
    /// Sorted and distinct. Folders have been replaced by their files.
    pub selected: Vec<Selected>,
    /// The selected files as they were before the change, if there is a base.
    /// A file that did not exist then has no entry.
    pub base: Option<BTreeMap<RepoPath, Input>>,
    /// What capture itself could not see, such as submodules and selected paths that are missing.
    pub gaps: Vec<Gap>,
    /// For the packet. Analysis adds the roots, the file count and the producer.
    pub record: Capture,
}

/// What judges the change, read at the base whichever paths are selected.
pub struct Terms {
    /// Absent if there is no base, or if its settings do not load.
    pub base_settings: Option<Settings>,
    pub settings_change: Option<SettingsChange>,
    /// The bytes of CODEOWNERS. As on GitHub, the base's count; without a base, the tree's.
    pub code_owners: Option<Vec<u8>>,
}

/// The tree's settings differ from the base's by more than comments and layout.
pub struct SettingsChange {
    pub at: Location,
    /// Absent if they do not load.
    pub new: Option<Settings>,
    /// Whether [`Snapshot::settings`] are the base's, as in CI.
    pub obeys_base: bool,
}

#[derive(Clone)]
pub struct Input {
    pub bytes: Bytes,
    pub hash: ContentHash,
}

impl Snapshot {
    /// Frees the bytes of files in the working tree at `root` that are not selected and that
    /// `is_spare` accepts. Only for a command that runs none of the project's code, which may edit them.
    pub fn drop_bytes(&mut self, root: &Path, is_spare: impl Fn(&RepoPath, &Input) -> bool) {
        let Self { inputs, selected, record, .. } = self;
        for (path, input) in inputs.iter_mut().filter(|_| record.source == Source::Worktree) {
            if selected.binary_search_by(|it| it.path.cmp(path)).is_err() && is_spare(path, input) {
                input.bytes.drop_for(root.join(name_on_disk(path)), input.hash);
            }
        }
    }

    /// One for each file whose dropped bytes were needed, and were no longer there.
    pub fn lost_bytes(&self) -> impl Iterator<Item = Gap> {
        self.inputs.iter().filter(|(_, input)| input.bytes.are_lost()).map(|(path, _)| {
            let gap = Gap::standing(GapKind::Unreadable, path, "changed during the analysis");
            gap.bearing_on(self.selected.iter().map(|it| it.path.clone()))
        })
    }

    /// The bytes of a file at the base and now, where it has any.
    pub fn versions(&self, path: &RepoPath) -> [Option<&[u8]>; 2] {
        [self.base.as_ref(), Some(&self.inputs)].map(|files| Some(&files?.get(path)?.bytes[..]))
    }
}

impl Input {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { hash: ContentHash::of(&bytes), bytes: bytes.into() }
    }
}

pub struct Selected {
    pub path: RepoPath,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// In the tree, and so in `inputs` or in `unreadable`.
    Present,
    /// In the tree, but its old bytes could not be read, so all of it counts as changed.
    BaseUnknown,
    /// At the base only.
    Deleted,
    Missing,
    /// Excluded by the settings, or in a submodule or a nested repository.
    Outside,
}
