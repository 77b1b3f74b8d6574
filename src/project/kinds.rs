//! What a file is, going by its path.

use crate::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// `.py` and `.pyi`.
    Python,
    /// Documentation: a README, a changelog, a licence.
    Prose,
    Other,
}

impl FileKind {
    pub fn of(path: &RepoPath) -> Self {
        match path.extension() {
            Some("py" | "pyi") => Self::Python,
            Some("md" | "rst") => Self::Prose,
            _ => Self::Other,
        }
    }
}
