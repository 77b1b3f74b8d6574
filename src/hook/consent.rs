//! Whether the user, and not a branch that they checked out, asked the hook to run tests.

use crate::git::{CommitId, Repository};
use crate::path::RepoPath;
use crate::settings::Settings;

/// Given that the working tree's settings turn `hook.verify` on: it counts if the base has it
/// too, or if it is not committed at all.
pub fn may_verify(repository: &Repository, base: Option<CommitId>) -> bool {
    let is_on_in = |commit| {
        let read = |name: &str| repository.file_at(commit, &RepoPath::new(name)?).ok()?;
        Settings::load(read).map(|settings| settings.hook.verify).ok()
    };
    base.and_then(is_on_in) == Some(true) || repository.head().and_then(is_on_in) == Some(false)
}
