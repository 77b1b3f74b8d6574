//! What caveat keeps under git's directory.

pub mod cache;
pub mod pack;
pub mod packets;
pub mod results;

use std::path::PathBuf;

use crate::capture::Workspace;
use crate::error::{Context, Failure, Result};

/// The folder to keep the cache in, if there is one.
pub fn cache_dir(workspace: &Workspace) -> Result<Option<PathBuf>> {
    let Some(named) = std::env::var_os("CAVEAT_CACHE_DIR").filter(|named| !named.is_empty()) else {
        return Ok(workspace.repository.as_ref().map(|repository| repository.store_dir()));
    };
    let named = std::path::absolute(named).context("cannot find CAVEAT_CACHE_DIR")?;
    let Some(repository) = &workspace.repository else { return Ok(Some(named)) };
    // Whoever can commit to the cache can make up facts, and so silence a report.
    let real = named.canonicalize().ok();
    for folder in [Some(&named), real.as_ref()].into_iter().flatten() {
        let Some(folder) = workspace.name_of(folder) else { continue };
        let index = repository.index()?;
        if !index.below(&folder).is_empty() || index.tracks_place_around(&folder) {
            return Err(Failure::input(
                "CAVEAT_CACHE_DIR holds tracked files, so no cache is used",
            )
            .hint("name a folder outside the working tree"));
        }
    }
    Ok(Some(named))
}
