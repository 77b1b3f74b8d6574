//! A partial clone has some objects only on demand. gix cannot fetch them, so git is asked to.

use std::io::{Seek, Write};
use std::process::Stdio;

use gix::ObjectId;

use super::{EntryKind, Repository, TreeEntry};

/// What git runs itself for an object that it lacks.
const FETCH: &str = "-c fetch.negotiationAlgorithm=noop fetch --quiet --no-tags --no-auto-gc \
    --no-write-fetch-head --recurse-submodules=no --filter=blob:none --stdin --";

impl Repository {
    /// Gets the files that a partial clone lacks, in one request. Those that cannot be had stay
    /// missing, for the reader to report.
    pub fn fetch_missing<'a>(&self, entries: impl IntoIterator<Item = &'a TreeEntry>) {
        let files = entries.into_iter().filter(|entry| entry.kind != EntryKind::Submodule);
        self.fetch_objects(files.map(|entry| entry.id));
    }

    pub(super) fn fetch_objects(&self, ids: impl IntoIterator<Item = ObjectId>) {
        let mut promisors = self.promisors.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if promisors.is_empty() {
            return;
        }
        let gix = self.gix();
        let missing = ids.into_iter().filter(|id| !gix.has_object(id));
        let missing: String = missing.map(|id| format!("{id}\n")).collect();
        // A remote that fails is not asked again, as each try may wait for the network.
        while !missing.is_empty()
            && let Some(remote) = promisors.first()
            && self.fetch_from(remote, &missing) != Some(true)
        {
            promisors.remove(0);
        }
    }

    fn fetch_from(&self, remote: &str, ids: &str) -> Option<bool> {
        let _stage = tracing::info_span!("fetch", objects = ids.lines().count()).entered();
        let mut list = tempfile::tempfile().ok()?;
        list.write_all(ids.as_bytes()).and_then(|()| list.rewind()).ok()?;
        let mut git = self.git().ok()?;
        git.args(FETCH.split_whitespace()).arg(remote).env("GIT_TERMINAL_PROMPT", "0");
        let status = git.stdin(list).stdout(Stdio::null()).stderr(Stdio::null()).status().ok()?;
        tracing::info!(%status);
        Some(status.success())
    }
}

/// The remotes that have promised what this clone lacks, unless git is told not to ask them.
pub(super) fn promisors(gix: &gix::Repository) -> Vec<String> {
    let is_off = |value| gix::config::Boolean::try_from(value).is_ok_and(bool::from);
    if std::env::var_os("GIT_NO_LAZY_FETCH").is_some_and(is_off) {
        return Vec::new();
    }
    let config = gix.config_snapshot();
    let marked = gix.remote_names().into_iter().map(|name| name.to_string());
    let marked =
        marked.filter(|name| config.boolean(&format!("remote.{name}.promisor")) == Some(true));
    marked.chain(config.string("extensions.partialClone").map(|name| name.to_string())).collect()
}
