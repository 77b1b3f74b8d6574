//! The folders that hold project files, and what each is to the repository.

use std::collections::BTreeMap;

use memchr::memmem;

use super::config::{self, ConfigNode};
use super::kinds::is_project_file;
use crate::packet::{Gap, GapKind};
use crate::path::RepoPath;

#[derive(Default)]
pub struct Folder {
    pub path: RepoPath,
    /// Whether it has a Django `manage.py` or a list of requirements, as an application does.
    pub is_application: bool,
    pub gaps: Vec<Gap>,
    files: ConfigNode,
}

impl Folder {
    /// Sorted by path, and so starting with the root, which is always there.
    pub fn all(files: &BTreeMap<&RepoPath, &[u8]>) -> Vec<Self> {
        let mut folders = BTreeMap::from([(RepoPath::root(), Self::default())]);
        for (path, bytes) in files {
            let name = path.file_name();
            let is_application = matches!(name, "requirements.txt" | "Pipfile")
                || (name == "manage.py" && memmem::find(bytes, b"django").is_some());
            if !(is_application || name == "setup.py" || is_project_file(path)) {
                continue;
            }
            let folder = folders.entry(path.folder()).or_default();
            folder.is_application |= is_application;
            if !is_application {
                folder.read(path, bytes);
            }
        }
        folders.into_iter().map(|(path, folder)| Self { path, ..folder }).collect()
    }

    /// The content of the file with this name, which is absent if there is none.
    pub fn file(&self, name: &str) -> &ConfigNode {
        self.files.get(name)
    }

    fn read(&mut self, path: &RepoPath, bytes: &[u8]) {
        let node = config::parse(path, bytes).unwrap_or_else(|unparsed| {
            let reason = format!(
                "could not be parsed ({}), so import roots, entry points or test settings may be missed",
                unparsed.cause
            );
            self.gaps.push(Gap::standing(GapKind::ParseFailure, path, reason).at(unparsed.line));
            unparsed.recovered
        });
        self.files.insert(path.file_name(), node);
    }
}
