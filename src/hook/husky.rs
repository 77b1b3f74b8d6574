//! husky rewrites the folder that git runs hooks from, so caveat's lines go in the user's own hook.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::files::{holds, with_unix_lines, write_script};

const LINES: &str = include_str!("../../hooks/husky");
const MARKER: &str = "# caveat pre-push note";

/// The script that husky runs at a push, if git's hooks `folder` is husky's.
pub fn users_hook(folder: &Path) -> Option<PathBuf> {
    let parent = folder.parent().filter(|_| folder.ends_with("_"))?;
    let hook = parent.join("pre-push");
    (parent.ends_with(".husky") || folder.join("h").is_file())
        .then(|| hook.canonicalize().unwrap_or(hook))
}

/// Gives a sentence on what was done.
pub fn add_lines(hook: &Path) -> io::Result<String> {
    if holds(hook, MARKER) || holds(hook, "caveat hook pre-push") {
        return Ok(format!("{} runs caveat already", hook.display()));
    }
    let mut script = match fs::read(hook) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        script => script?,
    };
    // They come first, as an `exit` or a reader of git's lines may follow.
    let after_shebang = memchr::memchr(b'\n', &script).filter(|_| script.starts_with(b"#!"));
    let start = after_shebang.map_or(0, |end| end + 1);
    script.splice(start..start, with_unix_lines(LINES).into_bytes());
    rewrite(hook, &script)?;
    Ok(format!("added caveat's lines to {}, which husky runs", hook.display()))
}

/// Gives a sentence on what was done, if caveat's lines were there.
pub fn remove_lines(hook: &Path) -> io::Result<Option<String>> {
    if !holds(hook, MARKER) {
        return Ok(None);
    }
    let (mut script, lines) = (fs::read(hook)?, with_unix_lines(LINES));
    let Some(start) = memchr::memmem::find(&script, lines.as_bytes()) else {
        return Err(io::Error::other("caveat's lines were edited, so delete them by hand"));
    };
    script.drain(start..start + lines.len());
    if script.is_empty() { fs::remove_file(hook) } else { rewrite(hook, &script) }?;
    Ok(Some(format!("removed caveat's lines from {}", hook.display())))
}

fn rewrite(hook: &Path, script: &[u8]) -> io::Result<()> {
    write_script(hook, script, hook.metadata().ok().map(|old| old.permissions()))
}
