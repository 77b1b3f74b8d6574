//! Paths inside the repository.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Relative to the repository root, slash-separated, never containing `.` or `..`.
/// The root itself is the empty path.
#[derive(
    Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
#[schemars(inline, description = "A path relative to the repository root.")]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    /// Normalises `path`. Gives `None` if it is absolute or leaves the root.
    pub fn new(path: &str) -> Option<Self> {
        if path.starts_with('/') {
            return None;
        }
        if is_normal(path) {
            return Some(Self(path.into()));
        }
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        Some(Self(parts.join("/").into()))
    }

    pub fn root() -> Self {
        Self::default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn join(&self, relative: &str) -> Option<Self> {
        if self.is_empty() || relative.starts_with('/') {
            return Self::new(relative);
        }
        let joined = [self, "/", relative].concat();
        if is_normal(relative) { Some(Self(joined.into())) } else { Self::new(&joined) }
    }

    /// The folder that holds this path; the root is its own.
    pub fn folder(&self) -> Self {
        Self(folder_of(self).into())
    }

    pub fn file_name(&self) -> &str {
        &self[self.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
    }

    pub fn extension(&self) -> Option<&str> {
        let (stem, extension) = self.file_name().rsplit_once('.')?;
        (!stem.is_empty()).then_some(extension)
    }

    /// The rest of this path, if it is `folder` or lies below it.
    pub fn relative_to(&self, folder: &str) -> Option<&str> {
        match self.strip_prefix(folder)? {
            rest if folder.is_empty() || rest.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    pub fn is_under(&self, folder: &str) -> bool {
        self.relative_to(folder).is_some()
    }

    /// The folders above this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |path| {
            (!path.is_empty()).then(|| folder_of(path))
        })
        .skip(1)
    }
}

fn is_normal(path: &str) -> bool {
    !path.as_bytes().split(|byte| *byte == b'/').any(|part| matches!(part, b"" | b"." | b".."))
}

pub fn folder_of(path: &str) -> &str {
    // Never `""`: it points nowhere, and comparing with that takes a slow path in the processor.
    &path[..path.bytes().rposition(|byte| byte == b'/').unwrap_or(0)]
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        Self::new(&path).ok_or_else(|| format!("`{path}` is not a path inside the repository"))
    }
}

impl Deref for RepoPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalised_and_stay_inside() {
        assert_eq!(RepoPath::new("./a//b/../c.py").as_deref(), Some("a/c.py"));
        assert_eq!(RepoPath::new("a/../../c.py"), None);
        assert_eq!(RepoPath::new("/etc/passwd"), None);
    }

    #[test]
    fn a_shared_prefix_is_not_a_folder() {
        let path = RepoPath::new("src/shop2/tax.py").unwrap();
        assert_eq!(path.relative_to("src/shop"), None);
        assert_eq!(path.relative_to("src"), Some("shop2/tax.py"));
        assert_eq!(path.ancestors().collect::<Vec<_>>(), ["src/shop2", "src", ""]);
    }
}
