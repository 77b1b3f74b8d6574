//! Changes to hook files. Each happens in one step, so a hook is whole whenever caveat is killed.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// A link counts even when it leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn holds(path: &Path, text: &str) -> bool {
    fs::read(path).is_ok_and(|script| memchr::memmem::find(&script, text.as_bytes()).is_some())
}

pub fn are_alike(one: &Path, other: &Path) -> bool {
    fs::read(one).ok() == fs::read(other).ok()
}

/// A checkout may have converted the line endings, which no shell can run.
pub fn with_unix_lines(script: &str) -> String {
    script.replace("\r\n", "\n")
}

pub fn write_script(
    path: &Path,
    script: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(script)?;
    draft.as_file().set_permissions(permissions.unwrap_or(Permissions::from_mode(0o755)))?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Gives a file or a link a second name, which must be free.
pub fn duplicate(original: &Path, copy: &Path) -> io::Result<()> {
    if let Ok(target) = original.read_link() {
        return symlink(target, copy);
    }
    match fs::hard_link(original, copy) {
        // Not every file system has hard links.
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            write_script(copy, &fs::read(original)?, Some(original.metadata()?.permissions()))
        }
        linked => linked,
    }
}

/// Keeps a copy beside `hook`, under a name that git does not run and no earlier copy has.
pub fn keep_copy(hook: &Path) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let copy = hook.with_file_name(format!("pre-push.kept-{number}"));
        match duplicate(hook, &copy) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            done => return done.map(|()| copy),
        }
    }
}
