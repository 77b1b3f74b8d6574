//! Modules and symbols that are named by strings.

use super::{FileId, Found, Graph, Hop, Key, Target};
use crate::path::RepoPath;
use crate::project::EntryPoint;

/// What a string such as `shop.tax.rate` or `shop.tax:rate` names.
#[derive(Clone, Debug, Hash)]
pub struct Named {
    /// The module that the string starts with.
    pub file: FileId,
    /// As far as the rest of the string can be followed.
    pub target: Target,
    /// The modules that were asked for a name: the file, the name and the line, as in [`Hop`].
    pub hops: Vec<(FileId, String, u32)>,
}

impl Graph<'_> {
    pub fn named(&self, from: FileId, text: &str) -> Option<Named> {
        self.named_by(text, |path| self.find_module(from, 0, path))
    }

    /// Like [`Self::named`], for a string in a project file at `path`.
    pub fn named_from(&self, path: &RepoPath, text: &str) -> Option<Named> {
        self.named_by(text, |module| self.find_module_from(path, module))
    }

    pub fn entry_target(&self, entry: &EntryPoint) -> Option<Named> {
        self.named_from(&entry.at.path, &format!("{}:{}", entry.module, entry.attribute))
    }

    /// Like [`Self::named`], with `find` to look for the module.
    fn named_by(&self, text: &str, find: impl Fn(&str) -> Found) -> Option<Named> {
        let (path, attributes) = text.split_once(':').unwrap_or((text, ""));
        let found = find(path);
        let module = found.module.filter(|_| !found.is_guess)?;
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let attributes = attributes.split('.').filter(|_| !attributes.is_empty());
        if !path.split('.').chain(attributes.clone()).all(is_name) {
            return None;
        }
        let matched = path.split('.').count() - found.unmatched as usize;
        let names = path.split('.').skip(matched).chain(attributes);
        Some(self.named_in(self.file_of(module)?, names))
    }

    /// Follows `names` from the module in `file`.
    pub fn named_in<'n>(&'n self, file: FileId, names: impl Iterator<Item = &'n str>) -> Named {
        let mut trail = Vec::new();
        let mut target = Target::Module(self.module_of(file));
        for name in names {
            match self.attribute(target, name, &mut trail) {
                // An attribute of an instance, for one.
                Target::Unknown => break,
                next => target = next,
            }
        }
        let owned = |Hop { file, name, line }: Hop<'_>| (file, name.to_owned(), line);
        Named { file, target, hops: trail.into_iter().map(owned).collect() }
    }

    /// The files whose module names match.
    pub fn modules_matching(&self, pattern: &Key) -> Vec<FileId> {
        let is_module = |file: &FileId| self.file_of(self.module_of(*file)) == Some(*file);
        self.file_ids()
            .filter(|file| pattern.matches(self.module_name(*file)))
            .filter(is_module)
            .collect()
    }
}
