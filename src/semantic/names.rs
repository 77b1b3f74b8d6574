//! What a dotted name refers to, through imports and re-exports.

use rustc_hash::FxHashMap;

use super::{FileId, Graph, ModuleId, Sym, reads};
use crate::python::{Binds, Expr, ExprId, ImportId, SymbolKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Module(ModuleId),
    /// A definition. An import is followed to what it binds, unless the name has other bindings.
    Symbol(Sym),
    /// Whatever this module-level `__getattr__` gives.
    Lazy(Sym),
    /// A name that this module does not have.
    Missing(FileId),
    /// A builtin, or something from another distribution.
    Outside,
    /// It is passed on more than [`MAX_HOPS`] times, or in a circle.
    TooFar,
    Unknown,
}

/// A module that was asked for a name on the way to a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop<'a> {
    pub file: FileId,
    pub name: &'a str,
    /// Where the module binds the name, or imports it with a star. 0 if it does neither.
    pub line: u32,
}

pub const MAX_HOPS: usize = 64;

/// The hops so far. The last entry for a name that was found is its definition.
type Trail<'a> = Vec<Hop<'a>>;

impl<'a> Graph<'a> {
    /// What an import binds.
    pub fn bound(&self, file: FileId, import: ImportId) -> Target {
        reads::note(file);
        self.bound[file.index()][import.index()]
    }

    /// What a dotted name in `file` refers to. Anything but a dotted name is unknown.
    pub fn resolve(&self, file: FileId, expr: ExprId) -> Target {
        let facts = self.facts(file);
        match facts.expr(expr) {
            Expr::Import(_) | Expr::Either(..) => {
                self.import_in(file, expr).map_or(Target::Unknown, |it| self.bound(file, it))
            }
            Expr::Symbol(id) => self.resolve_symbol(file.sym(id)),
            Expr::Attribute(object, name) => {
                self.attribute(self.resolve(file, object), facts.name(name), &mut Vec::new())
            }
            Expr::Free(name) => self.free(file, facts.name(name), &mut Vec::new()),
            _ => Target::Unknown,
        }
    }

    /// The symbol itself, or what it imports.
    pub fn resolve_symbol(&self, sym: Sym) -> Target {
        self.import_behind(sym).map_or(Target::Symbol(sym), |import| self.bound(sym.file, import))
    }

    fn import_behind(&self, sym: Sym) -> Option<ImportId> {
        let symbol = Some(self.symbol(sym)).filter(|it| it.kind == SymbolKind::Import)?;
        self.import_in(sym.file, symbol.value)
    }

    /// The import that `expr` is. `import shop.tax` and `import shop.cart` bind one and the same.
    fn import_in(&self, file: FileId, expr: ExprId) -> Option<ImportId> {
        let facts = self.facts(file);
        match facts.expr(expr) {
            Expr::Import(import) => Some(import),
            Expr::Either(a, b) => {
                let (a, b) = (self.import_in(file, a)?, self.import_in(file, b)?);
                let package = |id| {
                    let import =
                        Some(facts.import(id)).filter(|it| it.binds == Binds::TopPackage)?;
                    facts.name(import.module).split('.').next()
                };
                // Of a namespace package, only some parts may be in the project.
                let known = if self.imported(file, a).module.is_some() { a } else { b };
                (package(a)? == package(b)?).then_some(known)
            }
            _ => None,
        }
    }

    /// Like [`Self::resolve`], and notes each module on the way, `file` included.
    pub fn trace(&self, file: FileId, expr: ExprId, trail: &mut Trail<'a>) -> Target {
        let facts = self.facts(file);
        match facts.expr(expr) {
            Expr::Import(_) | Expr::Either(..) => self
                .import_in(file, expr)
                .map_or(Target::Unknown, |import| self.trace_import(file, import, trail)),
            Expr::Symbol(id) => self.follow(file.sym(id), trail),
            Expr::Attribute(object, name) => {
                let object = self.trace(file, object, trail);
                self.attribute(object, facts.name(name), trail)
            }
            Expr::Free(name) => {
                let (name, before) = (facts.name(name), trail.len());
                let target = self.free(file, name, trail);
                if trail.len() == before {
                    trail.push(Hop { file, name, line: 0 });
                }
                target
            }
            _ => Target::Unknown,
        }
    }

    pub fn trace_import(&self, file: FileId, id: ImportId, trail: &mut Trail<'a>) -> Target {
        let (facts, found) = (self.facts(file), self.imported(file, id));
        let import = facts.import(id);
        let Some(module) = found.module else { return Target::Outside };
        match import.binds {
            Binds::TopPackage => {
                let below =
                    facts.name(import.module).matches('.').count() - found.unmatched as usize;
                let mut packages =
                    std::iter::successors(Some(module), |id| self.modules.get(*id).parent);
                packages.nth(below).map_or(Target::Unknown, Target::Module)
            }
            _ if found.unmatched > 0 => Target::Unknown,
            Binds::Module | Binds::Star => Target::Module(module),
            Binds::Member(name) => match self.submodule(module, facts.name(name)) {
                // `from . import tax` in the package itself means the submodule, not that binding.
                Some(submodule) if self.file_of(module) == Some(file) => Target::Module(submodule),
                _ => self.member(module, facts.name(name), trail),
            },
        }
    }

    /// `object.name`, where `object` is a module or a class.
    pub fn attribute(&self, object: Target, name: &'a str, trail: &mut Trail<'a>) -> Target {
        match object {
            Target::Module(module) => self.member(module, name, trail),
            Target::Symbol(sym) => {
                let member = self.class_id(sym).and_then(|class| self.class_member(class, name));
                member
                    .or_else(|| self.own_member(sym, name))
                    .map_or(Target::Unknown, Target::Symbol)
            }
            Target::Outside => Target::Outside,
            Target::Lazy(_) | Target::Missing(_) | Target::TooFar | Target::Unknown => {
                Target::Unknown
            }
        }
    }

    /// `module.name`
    pub fn member(&self, module: ModuleId, name: &'a str, trail: &mut Trail<'a>) -> Target {
        let submodule = || self.submodule(module, name).map(Target::Module);
        let Some(file) = self.file_of(module) else {
            return submodule().unwrap_or(Target::Unknown);
        };
        let before = trail.len();
        if let Some(own) = self.own_member(file.module(), name) {
            let target = self.follow(own, trail);
            // `from .cli import cli` hides the submodule, which a circle must therefore mean.
            return if target == Target::TooFar { submodule().unwrap_or(target) } else { target };
        }
        match (self.through_stars(file, name, trail, &mut Vec::new()), submodule()) {
            // A star import is not meant to bring along a module that hides the package's own.
            // A circle of them must mean that one too.
            (None | Some(Target::Module(_) | Target::TooFar), Some(submodule)) => {
                trail.truncate(before);
                return submodule;
            }
            (Some(target), _) => return target,
            (None, None) => {}
        }
        trail.truncate(before);
        trail.push(Hop { file, name, line: 0 });
        match self.own_member(file.module(), "__getattr__") {
            Some(fallback) => Target::Lazy(fallback),
            None if name.starts_with("__") && name.ends_with("__") && name != "__version__" => {
                Target::Outside
            }
            None => Target::Missing(file),
        }
    }

    /// Whether `from file import *` gives `name`, if the module has it.
    pub fn star_exports(&self, file: FileId, name: &str) -> bool {
        let facts = self.facts(file);
        // `@export` adds its function to `__all__`.
        let adds_itself = |sym: Sym| {
            facts.decorators(sym.id).any(|(name, _)| name.contains("export") || name == "public")
        };
        self.is_listed(file, name)
            || match &facts.exports {
                Some(exports) if !exports.open => {
                    self.own_member(file.module(), name).is_some_and(adds_itself)
                }
                // `__all__ += other.__all__` may pass on a private name.
                Some(_) => {
                    let is_imported = |sym| self.symbol(sym).kind == SymbolKind::Import;
                    !name.starts_with('_')
                        || self.own_member(file.module(), name).is_none_or(is_imported)
                }
                None => !name.starts_with('_'),
            }
    }

    /// Whether the module's `__all__` is seen to hold `name`.
    pub fn is_listed(&self, file: FileId, name: &str) -> bool {
        self.file(file).listed.contains(name)
    }

    /// The project files that `file` imports with a star, each with its line, last first.
    pub fn star_sources(&self, file: FileId) -> impl Iterator<Item = (FileId, u32)> {
        self.file(file).stars.iter().rev().filter_map(move |star| {
            let source = self.file_of(self.imported(file, *star).whole()?)?;
            Some((source, self.facts(file).import(*star).line))
        })
    }

    pub fn star_importers(&self, file: FileId) -> &[FileId] {
        reads::note(file);
        self.star_importers.get(&file).map_or(&[], Vec::as_slice)
    }

    pub(super) fn find_star_importers(&self) -> FxHashMap<FileId, Vec<FileId>> {
        let mut importers: FxHashMap<FileId, Vec<FileId>> = FxHashMap::default();
        for file in self.file_ids() {
            self.star_sources(file)
                .for_each(|(source, _)| importers.entry(source).or_default().push(file));
        }
        importers
    }

    pub(super) fn bind_imports(&self, file: FileId) -> Vec<Target> {
        let mut trail = Vec::new();
        let bind = |import| {
            trail.clear();
            self.trace_import(file, import, &mut trail)
        };
        self.facts(file).import_ids().map(bind).collect()
    }

    fn free(&self, file: FileId, name: &'a str, trail: &mut Trail<'a>) -> Target {
        self.through_stars(file, name, trail, &mut Vec::new()).unwrap_or(Target::Outside)
    }

    fn follow(&self, sym: Sym, trail: &mut Trail<'a>) -> Target {
        let symbol = self.symbol(sym);
        if trail.len() >= MAX_HOPS {
            return Target::TooFar;
        }
        if self.facts(sym.file).class_of(sym.id).is_none() {
            trail.push(Hop { file: sym.file, name: self.name(sym), line: symbol.line });
        }
        self.import_behind(sym)
            .map_or(Target::Symbol(sym), |import| self.trace_import(sym.file, import, trail))
    }

    /// Whether `sym` only imports its name from a module that is being asked for it, as a package's
    /// module may once an earlier star has brought the name in.
    fn leads_back(&self, sym: Sym, trail: &Trail<'a>) -> bool {
        self.import_behind(sym).is_some_and(|import| {
            let facts = self.facts(sym.file);
            let Binds::Member(name) = facts.import(import).binds else { return false };
            let (name, from) = (facts.name(name), self.imported(sym.file, import).whole());
            let from = from.filter(|it| self.submodule(*it, name).is_none());
            let from = from.and_then(|it| self.file_of(it));
            trail.iter().any(|hop| Some(hop.file) == from && hop.name == name)
        })
    }

    fn through_stars(
        &self,
        file: FileId,
        name: &'a str,
        trail: &mut Trail<'a>,
        seen: &mut Vec<FileId>,
    ) -> Option<Target> {
        if self.file(file).stars.is_empty() || seen.contains(&file) {
            return None;
        }
        if trail.len() >= MAX_HOPS {
            return Some(Target::TooFar);
        }
        seen.push(file);
        for (source, line) in
            self.star_sources(file).filter(|(source, _)| self.star_exports(*source, name))
        {
            trail.push(Hop { file, name, line });
            let listed_submodule = || {
                let submodule = self.submodule(self.module_of(source), name);
                submodule.filter(|_| self.facts(source).exports.is_some()).map(Target::Module)
            };
            let found = match self.own_member(source.module(), name) {
                Some(own) if self.leads_back(own, trail) => None,
                Some(own) => Some(self.follow(own, trail)),
                None => self.through_stars(source, name, trail, seen).or_else(listed_submodule),
            };
            if found.is_some() {
                return found;
            }
            trail.pop();
        }
        None
    }
}
