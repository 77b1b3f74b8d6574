//! Revisions, references and history.

use std::collections::BTreeSet;
use std::fmt;

use super::{GitContext, Repository};
use crate::error::{Failure, Result};

/// Names a commit, which need not be in this clone. Displayed in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitId(pub(super) gix::ObjectId);

impl CommitId {
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(8).to_string()
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Repository {
    /// The commit that a revision names, if it is in this clone. Tags are peeled.
    pub fn find(&self, revision: &str) -> Option<CommitId> {
        let gix = self.gix();
        let id = match gix::ObjectId::from_hex(revision.as_bytes()) {
            Ok(id) if id.kind() == gix.object_hash() => id,
            _ if self.has_reftable => {
                let id = self.ask_git(&["rev-parse", "--verify", "--end-of-options", revision])?;
                gix::ObjectId::from_hex(id.as_bytes()).ok()?
            }
            _ => gix.rev_parse_single(revision).ok()?.detach(),
        };
        Some(CommitId(gix.find_object(id).ok()?.peel_to_commit().ok()?.id))
    }

    /// Like [`Self::find`], for a revision that the user gave.
    pub fn resolve(&self, revision: &str) -> Result<CommitId> {
        self.find(revision).ok_or_else(|| {
            let hint = if self.has_reftable && self.ask_git(&["--version"]).is_none() {
                "references in a reftable are read by git: put it on the PATH, or give a full id"
            } else if self.head().is_none() {
                "this branch has no commits yet, so name the paths and leave the base out"
            } else if revision.contains("..") {
                "give one revision, not a range: the other side is always the working tree"
            } else if self.is_shallow() {
                "this clone is shallow: fetch that revision, or run `git fetch --unshallow`"
            } else if revision == "main" && self.find("master").is_some() {
                "its main branch may be `master`"
            } else {
                "check the spelling, or fetch it first"
            };
            Failure::input(format!("`{revision}` is not a commit in this repository")).hint(hint)
        })
    }

    /// The commit that is checked out. There is none before the first.
    pub fn head(&self) -> Option<CommitId> {
        self.find("HEAD")
    }

    /// The commits that an unfinished merge is bringing into the working tree.
    pub fn merging(&self) -> Vec<CommitId> {
        // This is a plain file even beside a reftable, and an octopus merge gives it many lines.
        let ids = std::fs::read_to_string(self.shared.git_dir().join("MERGE_HEAD"));
        ids.unwrap_or_default().lines().filter_map(|id| self.find(id)).collect()
    }

    /// The branch that is checked out, without `refs/heads/`.
    pub fn branch(&self) -> Option<String> {
        Some(self.symbolic_target("HEAD")?.strip_prefix("refs/heads/")?.to_owned())
    }

    /// The full name that a symbolic reference, such as `refs/remotes/origin/HEAD`, points at.
    pub fn symbolic_target(&self, name: &str) -> Option<String> {
        if self.has_reftable {
            return self.ask_git(&["symbolic-ref", "--end-of-options", name]);
        }
        let gix = self.gix();
        let reference = gix.try_find_reference(name).ok()??;
        Some(reference.target().try_name()?.as_bstr().to_string())
    }

    /// The best common ancestor, if this clone has one.
    pub fn merge_base(&self, one: CommitId, other: CommitId) -> Result<Option<CommitId>> {
        let gix = self.gix();
        let base = gix.merge_base(one.0, other.0).reading("cannot find the merge base")?;
        Ok(base.map(|id| CommitId(id.detach())))
    }

    /// The newest ancestor of `commit`, or itself, that one of `others` also has.
    pub fn nearest_shared(
        &self,
        commit: CommitId,
        others: &[CommitId],
    ) -> Result<Option<CommitId>> {
        if others.is_empty() {
            return Ok(None);
        }
        let (gix, others) = (self.gix(), Vec::from_iter(others.iter().map(|other| other.0)));
        let bases =
            gix.merge_bases_many(commit.0, &others).reading("cannot find the merge base")?;
        Ok(bases.first().map(|id| CommitId(id.detach())))
    }

    /// The commits in the history of `tips` that are not in that of `known`, in one walk.
    pub fn beyond(&self, tips: &[CommitId], known: &[CommitId]) -> Result<BTreeSet<CommitId>> {
        let (gix, doing) = (self.gix(), "cannot read git's history");
        let walk = gix.rev_walk(tips.iter().map(|tip| tip.0));
        let walk = walk.with_hidden(known.iter().map(|known| known.0)).all().reading(doing)?;
        walk.map(|commit| Ok(CommitId(commit.reading(doing)?.id))).collect()
    }

    /// Where the branches of `remote` stood when they were last fetched. A URL has none.
    pub fn remote_tips(&self, remote: &str) -> Result<Vec<CommitId>> {
        let prefix = format!("refs/remotes/{remote}/");
        if self.has_reftable {
            let ids = self.ask_git(&["for-each-ref", "--format=%(objectname)", &prefix]);
            return Ok(ids.unwrap_or_default().lines().filter_map(|id| self.find(id)).collect());
        }
        let gix = self.gix();
        let references = gix.references().reading("cannot read git's references")?;
        let Ok(references) = references.prefixed(prefix.as_str()) else { return Ok(Vec::new()) };
        let ids = references.flatten().filter_map(|reference| Some(reference.try_id()?.detach()));
        Ok(ids.filter(|id| gix.has_object(id)).map(CommitId).collect())
    }

    /// The parents that the commit itself records, even where a shallow clone lacks them.
    pub fn parents(&self, commit: CommitId) -> Result<Vec<CommitId>> {
        let gix = self.gix();
        let found = gix.find_commit(commit.0).reading(format_args!("cannot read {commit}"))?;
        Ok(found.parent_ids().map(|id| CommitId(id.detach())).collect())
    }

    pub fn is_shallow(&self) -> bool {
        self.gix().is_shallow().unwrap_or(false)
    }

    /// What git prints, if it succeeds. gix cannot read references that are kept in a reftable.
    fn ask_git(&self, args: &[&str]) -> Option<String> {
        let output = self.git().ok()?.args(args).output().ok()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        output.status.success().then(|| printed.trim_end().to_owned())
    }
}
