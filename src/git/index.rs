//! Which files git tracks, and which of the others it ignores.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::ignore::Source;
use gix::worktree::stack::{State, state};

use super::{GitContext, Repository, name_on_disk, name_to_text};
use crate::error::Result;
use crate::path::RepoPath;

pub struct Index(pub(super) gix::index::State);

impl Repository {
    /// Reads the index afresh.
    pub fn index(&self) -> Result<Index> {
        let gix = self.gix();
        if !gix.index_path().exists() {
            return Ok(Index::empty());
        }
        let file = gix.open_index().reading("cannot read git's index");
        Ok(Index(file.map_err(|failure| failure.hint("see what `git status` says"))?.into()))
    }

    pub fn ignores(&self, index: &Index) -> Result<Ignores> {
        let gix = self.gix();
        let stack = gix.excludes(&index.0, None, Source::WorktreeThenIdMappingIfNotSkipped);
        let stack = stack.reading("cannot read git's ignore rules")?.detach();
        Ok(Ignores { stack, objects: Box::new(gix.objects) })
    }
}

impl Index {
    pub fn empty() -> Self {
        Self(gix::index::State::new(gix::hash::Kind::Sha1))
    }

    /// The part of the index below `folder`, in which files are quicker to find.
    pub fn below(&self, folder: &RepoPath) -> Tracked<'_> {
        let all = Tracked { index: &self.0, entries: self.0.entries() };
        if folder.is_empty() { all } else { all.below(folder) }
    }

    /// Whether `path` is, or lies in, a tracked file, link or submodule.
    pub fn tracks_place_around(&self, path: &RepoPath) -> bool {
        let all = self.below(&RepoPath::root());
        all.contains(path) || path.ancestors().any(|place| all.contains(place))
    }

    pub fn submodules(&self) -> impl Iterator<Item = RepoPath> {
        self.paths_where(|entry| entry.mode.is_submodule())
    }

    /// The files, or whole folders, that a sparse checkout may have left out.
    pub fn skipped(&self) -> impl Iterator<Item = RepoPath> {
        self.paths_where(|entry| entry.flags.contains(Flags::SKIP_WORKTREE))
    }

    fn paths_where(&self, keep: fn(&gix::index::Entry) -> bool) -> impl Iterator<Item = RepoPath> {
        let kept = self.0.entries().iter().filter(move |entry| keep(entry));
        kept.filter_map(|entry| RepoPath::new(&name_to_text(entry.path(&self.0))))
    }
}

pub struct Tracked<'a> {
    index: &'a gix::index::State,
    entries: &'a [gix::index::Entry],
}

impl Tracked<'_> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn below(&self, folder: &RepoPath) -> Self {
        let prefix = [name_on_disk(folder).as_os_str().as_bytes(), b"/"].concat();
        let rest = &self.entries[self.position(&prefix)..];
        let length = rest.partition_point(|entry| entry.path(self.index).starts_with(&prefix));
        Self { index: self.index, entries: &rest[..length] }
    }

    pub fn contains(&self, path: &str) -> bool {
        let name = name_on_disk(path);
        let name = name.as_os_str().as_bytes();
        self.entries.get(self.position(name)).is_some_and(|entry| entry.path(self.index) == name)
    }

    fn position(&self, name: &[u8]) -> usize {
        self.entries.partition_point(|entry| **entry.path(self.index) < *name)
    }
}

/// git's ignore rules. They are quickest when asked in the order of paths.
pub struct Ignores {
    stack: gix::worktree::Stack,
    objects: Box<dyn gix::objs::Find>,
}

impl Ignores {
    /// The `.gitignore` files of a tree that is not a repository, such as an unpacked archive.
    pub fn without_repository(root: &Path) -> Self {
        let (none, source) = (gix::ignore::Search::default, Source::default());
        let rules = state::Ignore::new(none(), none(), None, source, Default::default());
        let (state, case) = (State::IgnoreStack(rules), gix::glob::pattern::Case::Sensitive);
        let stack = gix::worktree::Stack::new(root, state, case, Vec::new(), Vec::new());
        Self { stack, objects: Box::new(gix::objs::find::Never) }
    }

    /// Rules that cannot be read ignore nothing, as in git.
    pub fn matches(&mut self, path: &RepoPath, is_folder: bool) -> bool {
        let mode = if is_folder { Mode::DIR } else { Mode::FILE };
        let rules = self.stack.at_path(&*name_on_disk(path), Some(mode), &*self.objects);
        rules.is_ok_and(|rules| rules.is_excluded())
    }
}
