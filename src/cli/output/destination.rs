//! The file that `-o` names, which must not hold anybody's work.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::capture::{Workspace, is_packet};
use crate::path::RepoPath;
use crate::project::{self, FileKind};

/// Enough of a file to tell whether caveat wrote it.
const START_BYTES: u64 = 1024;

/// Parses the value of `-o`, so that a mistake is refused before any work is done.
pub fn parser() -> impl clap::builder::TypedValueParser<Value = PathBuf> {
    use clap::builder::TypedValueParser;
    clap::builder::PathBufValueParser::new().try_map(|path| match objection(&path) {
        Some(what) => Err(format!("it is {what}, which would be lost; name another file")),
        None => Ok(path),
    })
}

fn objection(path: &Path) -> Option<&'static str> {
    let real = fs::canonicalize(path).ok().filter(|real| real.is_file())?;
    let mut start = Vec::new();
    File::open(&real).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).ok()?;
    let workspace = Workspace::discover().ok();
    let in_project = workspace.as_ref().and_then(|workspace| workspace.name_of(&real));
    let name =
        in_project.clone().or_else(|| RepoPath::new(&real.file_name()?.to_string_lossy()))?;
    let is_tracked = || {
        let index = workspace.as_ref()?.repository.as_ref()?.index().ok()?;
        Some(index.below(&RepoPath::root()).contains(in_project.as_ref()?))
    };
    if FileKind::of(&name) == FileKind::Python {
        Some("source code")
    } else if is_packet(&start) {
        None
    } else if real.parent()?.ends_with(".caveat/claims") {
        Some("a claim")
    } else if project::is_project_file(&name)
        || project::is_requirements(&name)
        || project::is_lock_file(&name)
        || project::is_codeowners(&name)
        || project::is_ci(&name)
        || name.file_name().starts_with(".env")
        || [".git/config", ".git/HEAD", ".git/index"].contains(&name.as_str())
    {
        Some("a file of settings")
    } else if project::is_template(&name) || project::is_script(&name) || start.starts_with(b"#!") {
        Some("source code")
    } else {
        (!start.is_empty() && is_tracked()?).then_some("a file that git tracks")
    }
}
