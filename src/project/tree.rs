//! Questions about the sorted list of a tree's files.

use globset::GlobBuilder;

use crate::path::RepoPath;

#[derive(Clone, Copy)]
pub struct Tree<'a>(pub &'a [RepoPath]);

impl<'a> Tree<'a> {
    pub fn has_file(&self, path: &str) -> bool {
        self.0.binary_search_by(|file| file.as_str().cmp(path)).is_ok()
    }

    /// The files in `folder`, at any depth.
    pub fn below(&self, folder: &str) -> &'a [RepoPath] {
        if folder.is_empty() {
            return self.0;
        }
        let prefix = format!("{folder}/");
        let rest = &self.0[self.0.partition_point(|file| file.as_str() < prefix.as_str())..];
        &rest[..rest.partition_point(|file| file.starts_with(&prefix))]
    }

    pub fn has_python(&self, folder: &str) -> bool {
        self.below(folder).iter().any(|file| matches!(file.extension(), Some("py" | "pyi")))
    }

    pub fn is_package(&self, folder: &RepoPath) -> bool {
        folder.join("__init__.py").is_some_and(|file| self.has_file(&file))
    }

    /// The modules and regular packages that lie directly in `folder`.
    pub fn top_level_names(&self, folder: &RepoPath) -> impl Iterator<Item = &'a str> {
        self.below(folder).iter().filter_map(move |file| {
            let rest = file.relative_to(folder)?;
            let name = rest.strip_suffix("/__init__.py").or(rest.strip_suffix(".py"))?;
            (!name.contains('/')).then_some(name)
        })
    }

    /// The files and folders that `pattern` names.
    pub fn expand(&self, pattern: &RepoPath) -> Vec<RepoPath> {
        let Some(wildcard) = pattern.find(['*', '?', '[']) else {
            let exists = self.has_file(pattern) || !self.below(pattern).is_empty();
            return exists.then(|| pattern.clone()).into_iter().collect();
        };
        let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() else {
            return Vec::new();
        };
        let glob = glob.compile_matcher();
        let files = self.below(crate::path::folder_of(&pattern[..wildcard])).iter();
        let mut names: Vec<&str> = files
            .filter(|file| file.ends_with(".py"))
            .flat_map(|file| file.ancestors().chain([file.as_str()]))
            .collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().filter(|name| glob.is_match(name)).filter_map(RepoPath::new).collect()
    }
}
