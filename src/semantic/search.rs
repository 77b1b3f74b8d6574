//! Finding a module by its name, as Python would from a given file.

use super::modules::{ModuleId, Offer};
use super::{FileId, Graph, is_stdlib};
use crate::path::{RepoPath, folder_of};
use crate::project::ImportRoot;
use crate::python::{ImportId, SymbolKind};

/// Where a dotted module name leads.
#[derive(Clone, Debug, Default, Hash)]
pub struct Found {
    /// The longest part of the name that is in the project. Absent for an outside module.
    pub module: Option<ModuleId>,
    /// How many names after that part lead nowhere.
    pub unmatched: u32,
    /// What other import roots offer under the same name.
    pub rivals: Box<[ModuleId]>,
    /// No known root offers it: something must extend `sys.path` at run time.
    pub is_guess: bool,
}

impl Found {
    pub fn whole(&self) -> Option<ModuleId> {
        self.module.filter(|_| self.unmatched == 0)
    }
}

/// How surely a folder is on an importer's path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    Guess,
    OtherProject,
    Own,
}

impl Graph<'_> {
    /// The module that an import statement names: `a.b` for `from a.b import c`.
    pub fn imported(&self, file: FileId, import: ImportId) -> &Found {
        super::reads::note(file);
        &self.imported[file.index()][import.index()]
    }

    /// Resolves `dotted`, with `level` leading dots, as `importer` would.
    pub fn find_module(&self, importer: FileId, level: u8, dotted: &str) -> Found {
        let path = self.path(importer);
        if level == 0 {
            return self.search(dotted, |offer| self.nearness(offer, importer));
        }
        let package = path.ancestors().nth(usize::from(level) - 1);
        package
            .and_then(|package| self.modules.at(package))
            .map_or_else(Found::default, |package| self.descend(package, dotted))
    }

    /// Resolves `dotted` for a file that is not Python, such as a project file at `path`.
    pub fn find_module_from(&self, path: &RepoPath, dotted: &str) -> Found {
        self.search(dotted, |offer| self.root_nearness(offer, path))
    }

    /// Resolves `dotted` as if every folder that is not a package were an import root.
    pub fn find_module_anywhere(&self, dotted: &str) -> Found {
        self.search(dotted, |_| Some(Nearness::Guess))
    }

    pub(super) fn find_imports(&self, file: FileId) -> Vec<Found> {
        let facts = self.facts(file);
        let mut found: Vec<Found> = Vec::with_capacity(facts.imports.len());
        for (at, import) in facts.imports.iter().enumerate() {
            let before = at.checked_sub(1).map(|before| &facts.imports[before]);
            found.push(match before {
                Some(before) if (before.level, before.module) == (import.level, import.module) => {
                    found[at - 1].clone()
                }
                _ => self.find_module(file, import.level, facts.name(import.module)),
            });
        }
        found
    }

    fn search(&self, dotted: &str, nearness: impl Fn(&Offer<'_>) -> Option<Nearness>) -> Found {
        let top = dotted.split('.').next().unwrap_or_default();
        let candidates = self.modules.offers(top).iter().filter_map(|offer| {
            let rest = dotted.strip_prefix(offer.name)?;
            let rest = rest.strip_prefix('.').or(rest.is_empty().then_some(rest))?;
            let nearness = nearness(offer)?;
            let found = self.descend(offer.module, rest);
            let module = self.modules.get(offer.module);
            let is_bare_folder = module.file.is_none() && !module.is_compiled;
            // A bare folder loses to any installed package, and may be one part of an outside one.
            let is_doubtful = is_bare_folder || nearness == Nearness::Guess;
            if is_doubtful
                && (is_stdlib(top)
                    || found.module == Some(offer.module) && found.unmatched > 0 && is_bare_folder)
            {
                return None;
            }
            let exists = found
                .module
                .and_then(|module| self.file_of(module))
                .is_none_or(|file| self.file(file).exists);
            let rank = (
                nearness > Nearness::Guess,
                std::cmp::Reverse(found.unmatched),
                !is_bare_folder,
                exists,
                nearness,
            );
            Some((rank, Found { is_guess: nearness == Nearness::Guess, ..found }))
        });
        let mut candidates: Vec<_> = candidates.collect();
        let Some(best) = candidates.iter().map(|(rank, _)| *rank).max() else {
            return Found::default();
        };
        candidates.retain(|(rank, _)| *rank == best);
        let first = candidates.remove(0).1;
        let is_rival =
            |module: &ModuleId| Some(*module) != first.module && self.file_of(*module).is_some();
        let rivals =
            candidates.iter().filter_map(|(_, found)| found.whole()).filter(is_rival).collect();
        Found { rivals, ..first }
    }

    fn descend(&self, mut module: ModuleId, dotted: &str) -> Found {
        let mut parts = dotted.split('.').filter(|part| !part.is_empty()).peekable();
        while let Some(child) = parts.peek().and_then(|part| self.submodule(module, part)) {
            module = child;
            parts.next();
        }
        Found { module: Some(module), unmatched: parts.count() as u32, ..Found::default() }
    }

    fn nearness(&self, offer: &Offer<'_>, importer: FileId) -> Option<Nearness> {
        let file = self.file(importer);
        let by_root = self.root_nearness(offer, file.path);
        if by_root == Some(Nearness::Own) {
            return by_root;
        }
        let offered = self.file_of(offer.module);
        if offered == Some(importer) && !self.modules.get(offer.module).has_init {
            return by_root;
        }
        if self.is_on_own_path(offer, importer) {
            return Some(Nearness::Own);
        }
        let among_tests =
            file.is_test_code && offered.is_some_and(|offered| self.file(offered).is_test_code);
        let is_plausible = offered.is_some() && (among_tests || self.extends_path(importer));
        by_root.or(is_plausible.then_some(Nearness::Guess))
    }

    fn root_nearness(&self, offer: &Offer<'_>, importer: &RepoPath) -> Option<Nearness> {
        if self
            .project
            .suite_of(importer)
            .pythonpath
            .iter()
            .any(|path| path.as_str() == offer.folder)
        {
            return Some(Nearness::Own);
        }
        let root = offer.root?;
        if !importer.is_under(&root.project) {
            return (!root.isolated).then_some(Nearness::OtherProject);
        }
        let is_nearer = |other: &ImportRoot| {
            other.project.len() > root.project.len() && importer.is_under(&other.project)
        };
        Some(if self.project.roots.iter().any(is_nearer) {
            Nearness::OtherProject
        } else {
            Nearness::Own
        })
    }

    /// Python puts a script's folder on the path, and pytest the folder above a test's or a
    /// conftest's outermost package.
    fn is_on_own_path(&self, offer: &Offer<'_>, importer: FileId) -> bool {
        let (folder, file) = (offer.folder, self.file(importer));
        if !file.path.is_under(folder) {
            return false;
        }
        let is_package =
            |folder: &str| self.modules.at(folder).is_some_and(|id| self.modules.get(id).has_init);
        let is_base_of =
            |path: &RepoPath| path.ancestors().find(|above| !is_package(above)) == Some(folder);
        if file.is_test_code {
            return is_base_of(file.path)
                || self.conftests_above(importer).any(|conftest| is_base_of(self.path(conftest)));
        }
        let is_script = file.facts.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Main);
        let stem = file.path.file_name().split('.').next().unwrap_or_default();
        // Without a guard it may as well be a module of a namespace package.
        let is_loose = !file.path.ancestors().any(is_package) && !is_stdlib(stem);
        // So may the folder above its package be, where a `json` hides nothing.
        let is_packaged = is_package(folder_of(file.path)) && !is_stdlib(offer.name);
        (is_script && folder_of(file.path) == folder)
            || (is_base_of(file.path) && (is_loose || is_packaged))
    }

    /// Whether the file, or a conftest that runs before it, adds to `sys.path`.
    fn extends_path(&self, importer: FileId) -> bool {
        std::iter::once(importer).chain(self.conftests_above(importer)).any(|file| {
            let facts = self.facts(file);
            facts.imports.iter().any(|import| facts.name(import.module) == "sys")
                && facts.calls().any(|(_, callee, _)| {
                    ["sys.path.insert", "sys.path.append"]
                        .iter()
                        .any(|name| facts.is_named(callee, name))
                })
        })
    }

    /// Nearest first. A conftest is among its own.
    pub fn conftests_above(&self, file: FileId) -> impl Iterator<Item = FileId> {
        let conftest = |folder| self.file_of(self.submodule(self.modules.at(folder)?, "conftest")?);
        let is_above =
            move |conftest: &FileId| self.path(file).is_under(folder_of(self.path(*conftest)));
        self.path(file).ancestors().filter_map(conftest).filter(is_above)
    }
}
