//! Assets: files for a browser or a tool, which Python code reads only if it names them.

use super::Project;
use super::kinds;
use super::roles::{self, DOC_FOLDERS};
use super::tree::Tree;
use crate::path::RepoPath;

impl Project {
    /// Whether `path` is for a browser, a translator or another tool. Among tests anything may be
    /// data, but for what sets up their surroundings.
    pub fn is_asset(&self, tree: Tree<'_>, path: &RepoPath) -> bool {
        let is_front_end = path.ancestors().any(|folder| tree.is_front_end(folder));
        match self.is_test_code(path) {
            true => (is_front_end || kinds::is_container(path)) && !roles::is_test_data(path),
            false => is_front_end || tree.is_for_others(path),
        }
    }
}

impl Tree<'_> {
    fn is_for_others(&self, path: &RepoPath) -> bool {
        const EXTENSIONS: &str = "js mjs cjs jsx ts mts tsx vue svelte astro css scss sass less \
            map woff woff2 ttf otf eot ico po pot xlf xliff tf tfvars bicep nix";
        let name = path.file_name();
        let is_asset = |extension| EXTENSIONS.split(' ').any(|it| it == extension);
        let is_image = matches!(
            path.extension(),
            Some("png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" | "avif")
        );
        let is_of_a_tool = (path.starts_with('.') && !name.starts_with(".env"))
            || matches!(
                name,
                "package.json" | "package-lock.json" | "yarn.lock" | "pnpm-lock.yaml"
            )
            || name.starts_with("tsconfig")
            || kinds::is_container(path)
            || kinds::is_script(path)
            || kinds::is_project_file(path);
        let is_documentation = roles::in_folder(path, DOC_FOLDERS) && !roles::is_among_data(path);
        path.extension().is_some_and(is_asset)
            || (is_image && roles::in_folder(path, &["static", "assets", "public"]))
            || ((is_of_a_tool || is_documentation) && !self.is_in_package(path))
    }

    /// Whether some folder above `path` is a regular package.
    pub fn is_in_package(&self, path: &RepoPath) -> bool {
        path.ancestors().any(|folder| self.has_file(&format!("{folder}/__init__.py")))
    }

    /// A JavaScript project that is no home to a Python one.
    fn is_front_end(&self, folder: &str) -> bool {
        let has = |name: &&str| self.has_file(&format!("{folder}/{name}"));
        has(&"package.json")
            && !["__init__.py", "pyproject.toml", "setup.py", "manage.py", "requirements.txt"]
                .iter()
                .any(has)
    }
}
