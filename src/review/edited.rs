//! A selected file that differs from its base, or has none.

use std::borrow::Cow;

use crate::capture::{Presence, Snapshot};
use crate::packet::{Change, Edit, Location, Side, State, SymbolChange};
use crate::path::RepoPath;
use crate::project::FileKind;
use crate::python;
use crate::text::decode;

pub struct Edited<'a> {
    pub change: &'a Change,
    pub path: &'a RepoPath,
    /// Its path at the base.
    pub old_path: &'a RepoPath,
    /// `None` without a base, and for an added file.
    pub old: Option<&'a [u8]>,
    /// `None` for a deleted file, and for one that could not be read.
    pub new: Option<&'a [u8]>,
    /// Whether it is known what the file was before.
    pub has_base: bool,
}

impl<'a> Edited<'a> {
    pub fn of(change: &'a Change, snapshot: &'a Snapshot) -> Option<Self> {
        let path = &change.path;
        let at = snapshot.selected.binary_search_by(|it| it.path.cmp(path)).ok()?;
        let presence = snapshot.selected[at].presence;
        let base = snapshot.base.as_ref().filter(|_| presence != Presence::BaseUnknown);
        let [old, new] = snapshot.versions(path);
        let old = base.and(old);
        let is_unchanged = change.edit == Some(Edit::Unchanged) || (old.is_some() && old == new);
        let has_base = base.is_some();
        (!is_unchanged).then_some(Self { change, path, old_path: path, old, new, has_base })
    }

    /// An added file, as an edit of the one that it succeeds.
    pub fn renamed_from(self, old_path: &'a RepoPath, snapshot: &'a Snapshot) -> Self {
        Self { old_path, old: snapshot.versions(old_path)[0], ..self }
    }

    /// Whether the file could not be looked into, so that nothing can be ruled out.
    pub fn is_opaque(&self) -> bool {
        matches!(self.change.state, State::Missing | State::OutsideRoots | State::Unparsed)
    }

    /// Whether Python code differs by more than comments, layout and docstrings.
    pub fn changes_code(&self) -> bool {
        let is_whole = self.old.is_none() || self.new.is_none() || self.is_opaque();
        is_whole || self.change.symbols.iter().any(|it| it.change != SymbolChange::Docstring)
    }

    /// The new bytes, or the old ones if there are none.
    pub fn latest(&self) -> Option<&'a [u8]> {
        self.new.or(self.old)
    }

    /// The file's name as a report gives it.
    pub fn quoted_name(&self) -> String {
        format!("`{}`", self.path.file_name())
    }

    /// The old and the new text, each empty if there is none.
    pub fn texts(&self) -> [Cow<'a, str>; 2] {
        [self.old, self.new].map(Option::unwrap_or_default).map(|bytes| {
            match FileKind::of(self.path) {
                FileKind::Python => python::text(bytes).into(),
                FileKind::Prose | FileKind::Other => decode(bytes),
            }
        })
    }

    /// A line of the file, or of its base if it is gone.
    pub fn at(&self, line: u32) -> Location {
        let side =
            if self.new.is_none() && self.old.is_some() { Side::Base } else { Side::Current };
        Location { path: self.path.clone(), line, side }
    }

    pub fn at_base(&self, line: u32) -> Location {
        Location { path: self.old_path.clone(), line, side: Side::Base }
    }

    /// The first changed symbol, or else the first line that differs.
    pub fn start(&self) -> Location {
        let symbols = self.change.symbols.iter().filter(|it| it.change != SymbolChange::Docstring);
        if let Some(symbol) = symbols.min_by_key(|it| (it.change, it.line)) {
            return Location { path: self.path.clone(), line: symbol.line, side: symbol.side };
        }
        let [old, new] = [self.old, self.new].map(|bytes| decode(bytes.unwrap_or_default()));
        let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
        self.at((same + 1).min(new.lines().count()).max(1) as u32)
    }
}
