//! The tree of modules, as the folders and files lie on disk.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::{FileId, Graph, SourceFile};
use crate::path::{RepoPath, folder_of};
use crate::project::{ImportRoot, Project};

/// A module or a package, with or without a file of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(u32);

pub(super) struct Modules<'a> {
    modules: Vec<Module<'a>>,
    by_path: FxHashMap<&'a str, ModuleId>,
    children: FxHashMap<(ModuleId, &'a str), ModuleId>,
    /// By file.
    of_file: Vec<ModuleId>,
    /// By top-level name: everything that could be imported under it.
    offers: FxHashMap<&'a str, Vec<Offer<'a>>>,
}

#[derive(Hash)]
pub(super) struct Module<'a> {
    /// Without `.py` or `/__init__.py`.
    pub path: &'a str,
    pub parent: Option<ModuleId>,
    pub file: Option<FileId>,
    pub has_init: bool,
    pub is_compiled: bool,
    /// Other folders of the same namespace package.
    portions: Vec<ModuleId>,
    /// The dotted name, from the nearest import root.
    name: String,
}

/// A module that is importable if `folder` is on the importer's path.
pub(super) struct Offer<'a> {
    pub module: ModuleId,
    pub folder: &'a str,
    /// The dotted name that it is offered under.
    pub name: &'a str,
    /// Absent if only pytest, or running a script, would put the folder on the path.
    pub root: Option<&'a ImportRoot>,
}

/// The rest follows from the modules and the project's roots.
impl Hash for Modules<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.modules.hash(state);
    }
}

impl<'a> Modules<'a> {
    pub fn new(files: &[SourceFile<'a>], listing: &'a [RepoPath], project: &'a Project) -> Self {
        let mut this = Self {
            modules: Vec::new(),
            by_path: FxHashMap::default(),
            children: FxHashMap::default(),
            of_file: Vec::new(),
            offers: FxHashMap::default(),
        };
        this.add("");
        // Source beats a stub even when deleted, as Python imports no stub. Then a file that exists
        // beats one that does not, and a package a module.
        let rank =
            |file: &SourceFile<'_>| (file.path.ends_with(".py"), file.exists, is_init(file.path));
        for (file, id) in files.iter().zip(0..) {
            // A notebook keeps its extension, so that no import finds it.
            let stem = file.path.strip_suffix(".py").or(file.path.strip_suffix(".pyi"));
            let stem = stem.unwrap_or(file.path);
            let module = this.add(if is_init(file.path) { folder_of(stem) } else { stem });
            this.of_file.push(module);
            let module = &mut this.modules[module.0 as usize];
            if module.file.is_none_or(|other| rank(file) > rank(&files[other.index()])) {
                (module.file, module.has_init) = (Some(FileId(id)), is_init(file.path));
            }
        }
        for path in listing
            .iter()
            .filter(|path| [".pyx", ".so", ".pyd"].iter().any(|end| path.ends_with(end)))
        {
            let extensions =
                path.file_name().find('.').map_or(0, |dot| path.file_name().len() - dot);
            let module = this.add(&path[..path.len() - extensions]);
            this.modules[module.0 as usize].is_compiled = true;
        }
        this.name_and_offer(project);
        this.join_namespaces(files);
        this
    }

    pub fn get(&self, id: ModuleId) -> &Module<'a> {
        &self.modules[id.0 as usize]
    }

    pub fn at(&self, path: &str) -> Option<ModuleId> {
        self.by_path.get(path).copied()
    }

    pub fn offers(&self, name: &str) -> &[Offer<'a>] {
        self.offers.get(name).map_or(&[], Vec::as_slice)
    }

    /// Adds the module at `path` and the folders above it.
    fn add(&mut self, path: &'a str) -> ModuleId {
        if let Some(id) = self.at(path) {
            return id;
        }
        let parent = (!path.is_empty()).then(|| self.add(folder_of(path)));
        let id = ModuleId(self.modules.len() as u32);
        self.modules.push(Module {
            path,
            parent,
            file: None,
            has_init: false,
            is_compiled: false,
            portions: Vec::new(),
            name: String::new(),
        });
        self.by_path.insert(path, id);
        self.children.extend(parent.map(|parent| ((parent, last_part(path)), id)));
        id
    }

    fn name_and_offer(&mut self, project: &'a Project) {
        let mut roots: FxHashMap<&str, Vec<&ImportRoot>> = FxHashMap::default();
        project.roots.iter().for_each(|root| roots.entry(&root.folder).or_default().push(root));
        let on_pythonpath = |folder: &str| {
            project
                .suites
                .iter()
                .flat_map(|suite| &suite.pythonpath)
                .any(|path| path.as_str() == folder)
        };
        let roots_at = |folder: &str| roots.get(folder).into_iter().flatten().copied();
        for index in 0..self.modules.len() {
            let (module, path) = (ModuleId(index as u32), self.modules[index].path);
            let mut name = String::new();
            if let Some(parent) = self.modules[index].parent.map(|parent| self.get(parent)) {
                let (folder, part) = (parent.path, last_part(path));
                let root = roots_at(folder).find(|root| root.package.is_empty());
                let is_package =
                    parent.has_init || roots_at(folder).any(|root| !root.package.is_empty());
                let is_top = !is_package && (root.is_some() || on_pythonpath(folder));
                name = if is_top || parent.name.is_empty() {
                    part.to_owned()
                } else {
                    format!("{}.{part}", parent.name)
                };
                if root.is_some() || !parent.has_init || on_pythonpath(folder) {
                    self.offers.entry(part).or_default().push(Offer {
                        module,
                        folder,
                        name: part,
                        root,
                    });
                }
            }
            for root in roots_at(path).filter(|root| !root.package.is_empty()) {
                let top = root.package.split('.').next().unwrap_or_default();
                let offer = Offer { module, folder: path, name: &root.package, root: Some(root) };
                self.offers.entry(top).or_default().push(offer);
                name.clone_from(&root.package);
            }
            self.modules[index].name = name;
        }
    }

    fn join_namespaces(&mut self, files: &[SourceFile<'_>]) {
        let is_namespace = |module: &Module<'_>| {
            module.file.is_none_or(|file| {
                let facts = files[file.index()].facts;
                module.has_init && facts.may_mention_any(&["extend_path", "declare_namespace"])
            })
        };
        let mut by_name: FxHashMap<&str, Vec<ModuleId>> = FxHashMap::default();
        for (module, id) in self.modules.iter().zip(0..).filter(|(module, _)| is_namespace(module))
        {
            by_name.entry(&module.name).or_default().push(ModuleId(id));
        }
        let groups: Vec<Vec<ModuleId>> =
            by_name.into_values().filter(|group| group.len() > 1).collect();
        for group in groups {
            group.iter().for_each(|id| self.modules[id.0 as usize].portions.clone_from(&group));
        }
    }
}

impl<'a> Graph<'a> {
    pub fn module_of(&self, file: FileId) -> ModuleId {
        self.modules.of_file[file.index()]
    }

    /// Absent for a namespace package and for a compiled module.
    pub fn file_of(&self, module: ModuleId) -> Option<FileId> {
        self.modules.get(module).file
    }

    /// `shop.tax`
    pub fn module_name(&self, file: FileId) -> &str {
        &self.modules.get(self.module_of(file)).name
    }

    /// The package that relative imports in `file` start from. Empty at the top level.
    pub fn package_name(&self, file: FileId) -> &str {
        let name = self.module_name(file);
        if is_init(self.path(file)) {
            name
        } else {
            name.rsplit_once('.').map_or("", |(package, _)| package)
        }
    }

    pub fn submodule(&self, package: ModuleId, name: &str) -> Option<ModuleId> {
        let child = |package: &ModuleId| self.modules.children.get(&(*package, name)).copied();
        child(&package).or_else(|| self.modules.get(package).portions.iter().find_map(child))
    }

    /// The `__init__.py` files that run before `file` does, nearest first.
    pub fn packages_above(&self, file: FileId) -> impl Iterator<Item = FileId> {
        let parents =
            std::iter::successors(Some(self.module_of(file)), |id| self.modules.get(*id).parent);
        let packages = parents.skip(1).take(self.module_name(file).matches('.').count());
        packages
            .map(|id| self.modules.get(id))
            .filter(|module| module.has_init)
            .filter_map(|module| module.file)
    }
}

pub(super) fn is_init(path: &RepoPath) -> bool {
    matches!(path.file_name(), "__init__.py" | "__init__.pyi")
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
