//! What is being pushed, as git or a hook manager tells it.

use crate::error::{Failure, Result};
use crate::git::Repository;

pub struct Push {
    /// A remote's name, or a URL.
    pub remote: String,
    pub updates: Vec<Update>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    /// A full reference name, or whatever expression was typed.
    pub local_ref: String,
    /// The revision to push, which may be a tag. There is none for a deletion.
    pub new: Option<String>,
    pub remote_ref: String,
    /// What the remote has now, which need not be in this clone. There is none for a new ref.
    pub old: Option<String>,
}

impl Push {
    /// pre-commit and prek keep git's lines and arguments, and describe one ref in variables.
    pub fn from_pre_commit(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let local_ref = variable("PRE_COMMIT_LOCAL_BRANCH")?;
        let update = Update {
            // Neither end is given for a push that includes the root commit.
            new: variable("PRE_COMMIT_TO_REF").or_else(|| Some(local_ref.clone())),
            old: variable("PRE_COMMIT_FROM_REF"),
            remote_ref: variable("PRE_COMMIT_REMOTE_BRANCH")?,
            local_ref,
        };
        Some(Self { remote: variable("PRE_COMMIT_REMOTE_NAME")?, updates: vec![update] })
    }

    /// What `git push REMOTE BRANCH` would send, going by the last fetch.
    pub fn of_branch(repository: &Repository, remote: String, branch: &str) -> Self {
        let name = format!("refs/heads/{branch}");
        let old =
            repository.find(&format!("refs/remotes/{remote}/{branch}")).map(|id| id.to_string());
        let update =
            Update { local_ref: name.clone(), new: Some(name.clone()), remote_ref: name, old };
        Self { remote, updates: vec![update] }
    }
}

impl Update {
    /// The name on the remote, without `refs/heads/` or `refs/tags/`.
    pub fn name(&self) -> &str {
        self.remote_branch().or_else(|| self.tag()).unwrap_or(&self.remote_ref)
    }

    pub fn remote_branch(&self) -> Option<&str> {
        self.remote_ref.strip_prefix("refs/heads/")
    }

    pub fn tag(&self) -> Option<&str> {
        self.remote_ref.strip_prefix("refs/tags/")
    }
}

/// Reads git's lines: `<local ref> <local id> <remote ref> <remote id>`.
pub fn parse_ref_lines(lines: &[u8]) -> Result<Vec<Update>> {
    let lines = String::from_utf8_lossy(lines);
    let lines = lines.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
    let malformed = |line: &str| {
        Failure::input(format!("`{line:.60}` is not one of git's pre-push lines"))
            .hint("give caveat the hook's stdin unchanged")
    };
    lines.map(|line| parse_line(line).ok_or_else(|| malformed(line))).collect()
}

fn parse_line(line: &str) -> Option<Update> {
    // Only the first field can hold spaces, as in `HEAD@{1 day ago}`.
    let mut fields = line.rsplitn(4, ' ');
    let (old, remote_ref) = (object_id(fields.next()?)?, fields.next()?.to_owned());
    let (new, local_ref) = (object_id(fields.next()?)?, fields.next()?.to_owned());
    Some(Update { local_ref, new, remote_ref, old })
}

/// All zeros stand for no object.
fn object_id(field: &str) -> Option<Option<String>> {
    let is_id =
        matches!(field.len(), 40 | 64) && field.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| field.bytes().any(|digit| digit != b'0').then(|| field.to_owned()))
}

#[cfg(test)]
mod tests {
    use proptest::option::of;
    use proptest::prelude::*;

    use super::*;

    const ID: &str = "[1-9a-f][0-9a-f]{39}([0-9a-f]{24})?";

    fn update() -> impl Strategy<Value = Update> {
        ("[a-zé(]([a-z0-9 @{}~/]{0,20}[a-z})])?", of(ID), "refs/[a-zé/\u{a0}]{1,20}", of(ID))
            .prop_map(|(local_ref, new, remote_ref, old)| Update {
                local_ref,
                new,
                remote_ref,
                old,
            })
    }

    fn line(Update { local_ref, new, remote_ref, old }: &Update) -> String {
        let id = |id: &Option<String>| id.clone().unwrap_or_else(|| "0".repeat(40));
        format!("{local_ref} {} {remote_ref} {}", id(new), id(old))
    }

    proptest! {
        #![proptest_config(crate::capture::seeded())]

        #[test]
        fn lines_are_read_back(updates in prop::collection::vec(update(), 0..4), end in "\r?\n\n?") {
            let lines: String = updates.iter().map(|update| line(update) + &end).collect();
            prop_assert_eq!(parse_ref_lines(lines.as_bytes()).unwrap(), updates);
        }

        #[test]
        fn a_line_that_was_cut_short_is_refused(update in update(), cut in 1..24usize) {
            let line = line(&update);
            prop_assert!(parse_ref_lines(&line.as_bytes()[..line.len() - cut]).is_err());
        }
    }
}
