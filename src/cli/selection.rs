//! The flags that say which paths a command is about.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::output::tell;
use crate::analysis::Analysis;
use crate::capture::{self, Base, Paths, Request, Snapshot, Workspace};
use crate::error::{Context, Failure, Result};
use crate::packet::SelectionSource;
use crate::project::Project;
use crate::store::cache::Cache;

/// Room for far more paths than can be selected, and an end to a list that has none.
const MOST_LIST_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct SelectionArgs {
    /// Changed files or folders, relative to the current directory
    #[arg(value_name = "PATH", conflicts_with_all = ["paths_from", "since"])]
    paths: Vec<PathBuf>,
    /// Read the paths from FILE (`-` for stdin): relative to the root, between newlines or NULs
    #[arg(long, value_name = "FILE", conflicts_with = "since")]
    paths_from: Option<PathBuf>,
    /// Select what differs between the working tree and its merge base with REV
    #[arg(long, value_name = "REV", conflicts_with = "base")]
    since: Option<String>,
    /// The state before the change; without it, whole files count as changed
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Parse every file again, and leave the cache as it is
    #[arg(long)]
    no_cache: bool,
}

impl SelectionArgs {
    /// Captures the project with these paths selected. `output` is never an input.
    pub fn open(&self, workspace: &Workspace, output: Option<&Path>) -> Result<Analysis> {
        let (snapshot, cache) = self.capture(workspace, output)?;
        Ok(Analysis::open(snapshot, cache))
    }

    /// Like [`Self::open`], in less memory. It is only for making a packet.
    pub fn open_lean(&self, workspace: &Workspace, output: Option<&Path>) -> Result<Analysis> {
        let (mut snapshot, cache) = self.capture(workspace, output)?;
        snapshot
            .drop_bytes(&workspace.root, |path, it| !Project::reads(path) && cache.has(&it.hash));
        Ok(Analysis::open(snapshot, cache))
    }

    fn capture(&self, workspace: &Workspace, output: Option<&Path>) -> Result<(Snapshot, Cache)> {
        let request = Request { output: output.map(Path::to_owned), ..self.request(workspace)? };
        let snapshot = capture::capture(workspace, &request)?;
        Ok((snapshot, if self.no_cache { Cache::disabled() } else { open_cache(workspace) }))
    }

    fn request(&self, workspace: &Workspace) -> Result<Request> {
        if let Some(revision) = &self.since {
            return since(workspace, revision);
        }
        let (paths, source) = match &self.paths_from {
            Some(list) => {
                (workspace.locate_entries(&read_list(list)?)?, SelectionSource::PathsFrom)
            }
            None if self.paths.is_empty() => return Err(nothing_selected()),
            None => (workspace.locate_arguments(&self.paths)?, SelectionSource::Arguments),
        };
        let base = match self.base.clone() {
            Some(name) => {
                Some(Base { commit: workspace.require_repository()?.resolve(&name)?, name })
            }
            None => None,
        };
        Ok(Request { paths: Paths::Listed(paths), base, source, ..Request::default() })
    }
}

/// For a question about the whole project, with no change selected.
pub fn open_whole(workspace: &Workspace) -> Result<Analysis> {
    Ok(Analysis::open(capture::capture(workspace, &Request::default())?, open_cache(workspace)))
}

/// Opens the project's cache. One that may not be used costs a warning and time.
pub fn open_cache(workspace: &Workspace) -> Cache {
    match crate::store::cache_dir(workspace) {
        Ok(folder) => folder.map_or_else(Cache::disabled, |folder| Cache::open(&folder)),
        Err(failure) => {
            tell(failure);
            Cache::disabled()
        }
    }
}

fn since(workspace: &Workspace, revision: &str) -> Result<Request> {
    let repository = workspace.require_repository()?;
    let (other, head) = (repository.resolve(revision)?, repository.resolve("HEAD")?);
    // An unfinished merge counts as it will once it is committed.
    let heads = [vec![head], repository.merging()].concat();
    let Some(commit) = repository.nearest_shared(other, &heads)? else {
        let hint = match repository.is_shallow() {
            true => "this clone is shallow: run `git fetch --unshallow` first",
            false => "name the paths, and give that revision as --base",
        };
        return Err(Failure::input(format!("HEAD shares no history with `{revision}`")).hint(hint));
    };
    Ok(Request::since(Base { commit, name: revision.to_owned() }))
}

pub fn read_list(list: &Path) -> Result<Vec<String>> {
    let doing = format!("cannot read the path list `{}`", list.display());
    let source: Box<dyn Read> = match list.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(list).context(&doing)?),
    };
    let mut bytes = Vec::new();
    source.take(MOST_LIST_BYTES + 1).read_to_end(&mut bytes).context(&doing)?;
    if bytes.len() as u64 > MOST_LIST_BYTES {
        let limit = MOST_LIST_BYTES >> 20;
        return Err(Failure::input(format!("the path list is over the limit of {limit} MiB"))
            .hint("list folders instead of their files"));
    }
    Ok(capture::parse_path_list(&bytes))
}

fn nothing_selected() -> Failure {
    Failure::input("no paths are selected").hint(
        "add one of these\n\
         PATH... [--base REV]              files or folders\n\
         --paths-from FILE|- [--base REV]  a list, such as `git diff --name-only` prints\n\
         --since REV                       what differs from the merge base with REV",
    )
}
