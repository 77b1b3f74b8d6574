//! The places that ask for a name which may be missing.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Through;
use crate::graph::{ClassId, FileId, Graph, ModuleId, Named, Target, Value};
use crate::links::Links;
use crate::packet::{Location, Relation};
use crate::python::{Binds, Expr, ExprId, Facts, ImportId, Item, Role, Setting, SymbolId, Use};
use crate::rules::certainty::{is_builtin, is_open_module};
use crate::rules::losses::Words;
use crate::rules::product::listed_names;

pub struct Reference {
    pub wanted: Wanted,
    pub at: Location,
    pub within: String,
    pub message: String,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Wanted {
    /// A file that does not exist.
    Module(FileId),
    /// A name that this module does not bind.
    Name(FileId, String),
    Attribute {
        class: ClassId,
        name: String,
        through: Through,
    },
}

pub fn in_code(graph: &Graph<'_>, files: &[FileId], names: &Words<'_>) -> Vec<Reference> {
    let in_file = |&file: &FileId| {
        let mut reader = Reader { graph, file, facts: graph.facts(file), names, found: Vec::new() };
        reader.imports();
        reader.exports();
        reader.uses();
        reader.found
    };
    files.par_iter().flat_map_iter(in_file).collect()
}

/// Entry points, registries, settings, patch targets and the like.
pub fn in_links(graph: &Graph<'_>, links: &Links, names: &Words<'_>) -> Vec<Reference> {
    let certain = links.links.iter().filter(|link| {
        !link.uncertain && link.through.is_none() && !link.setting.contains(Setting::GUARDED)
    });
    let linked = certain.filter_map(|link| {
        let wanted = wanted_by(graph, &link.to)?;
        let name = match &wanted {
            Wanted::Module(file) => graph.module_name(*file).to_owned(),
            Wanted::Name(file, name) => {
                // `patch` makes a builtin in the module for the occasion.
                let is_made = link.relation == Relation::PatchTarget && is_builtin(name);
                (names.contains(name) && !is_made).then_some(())?;
                format!("{}.{name}", graph.module_name(*file))
            }
            Wanted::Attribute { .. } => return None,
        };
        let what = match link.relation {
            Relation::PatchTarget => "a patch target",
            Relation::EntryPoint => "an entry point",
            Relation::RegistryEntry => "a registry entry",
            Relation::DjangoSetting => "a setting",
            Relation::Subprocess => "a subprocess",
            _ => "a string",
        };
        let within = link.runner.map(|it| graph.qualified_name(it)).unwrap_or_default();
        let message = format!("{what} still names `{name}`");
        Some(Reference { wanted, at: link.at.clone(), within, message })
    });
    let methods = graph.project.entry_points.iter().filter_map(|entry| {
        let (class, name) = entry.attribute.rsplit_once('.').filter(|it| names.contains(it.1))?;
        let named = graph.named_from(&entry.at.path, &format!("{}:{class}", entry.module))?;
        Some(Reference {
            wanted: member_of(graph, &named, class, name)?,
            at: entry.at.clone(),
            within: entry.name.clone(),
            message: format!("an entry point still names `{}`", entry.attribute),
        })
    });
    linked.chain(methods).collect()
}

/// Each `object.name = ...` and `setattr(object, "name", ...)`.
pub fn assignments(facts: &Facts) -> impl Iterator<Item = (ExprId, &str)> {
    let stored = facts.stores.iter().filter_map(|store| match facts.expr(store.target) {
        Expr::Attribute(object, name) => Some((object, facts.name(name))),
        _ => None,
    });
    let set = facts.calls().filter_map(|(_, callee, arguments)| match arguments {
        [object, name, _] if facts.dotted(callee).as_deref() == Some("setattr") => {
            Some((object.value, facts.string(name.value)?))
        }
        _ => None,
    });
    stored.chain(set)
}

struct Reader<'r, 'a> {
    graph: &'r Graph<'a>,
    file: FileId,
    facts: &'a Facts,
    names: &'r Words<'r>,
    found: Vec<Reference>,
}

impl<'a> Reader<'_, 'a> {
    fn imports(&mut self) {
        let (graph, facts, file) = (self.graph, self.facts, self.file);
        for (import, id) in facts.imports.iter().zip((0..).map(ImportId)) {
            let found = graph.imported(file, id);
            let is_sure = !found.is_guess && found.rivals.is_empty();
            let Some(module) = found.whole().filter(|_| is_sure) else { continue };
            let (wanted, name) = match import.binds {
                _ if import.setting.contains(Setting::GUARDED) => continue,
                Binds::Member(name) => match graph.bound(file, id) {
                    // `from . import tax` in the package itself.
                    Target::Module(inner) if graph.file_of(module) == Some(file) => {
                        (deleted(graph, inner), facts.name(name))
                    }
                    _ => (self.asked_of(module, facts.name(name)), facts.name(name)),
                },
                _ => (deleted(graph, module), facts.name(import.module)),
            };
            self.note(wanted, import.owner, import.line, || format!("still imports `{name}`"));
        }
    }

    fn exports(&mut self) {
        let Some(all) = self.graph.own_member(self.file.module(), "__all__") else { return };
        for name in listed_names(self.graph, self.file) {
            // An import that fails is reported where it is.
            if self.graph.own_member(self.file.module(), name).is_none() {
                let wanted = self.asked_of(self.graph.module_of(self.file), name);
                let line = self.graph.symbol(all).line;
                self.note(wanted, all.id, line, || format!("still lists `{name}`"));
            }
        }
    }

    fn uses(&mut self) {
        let (graph, facts, file) = (self.graph, self.facts, self.file);
        let excused = self.excused();
        let set_here: FxHashSet<_> = assignments(facts).collect();
        let imported = self.found.iter().filter_map(|it| match it.wanted {
            Wanted::Module(file) => Some(file),
            Wanted::Name(file, _) => Some(file).filter(|file| !graph.file(*file).exists),
            Wanted::Attribute { .. } => None,
        });
        let imported: FxHashSet<FileId> = imported.collect();
        let is_open = std::cell::LazyCell::new(|| is_open_module(graph, file));
        for site in facts.uses.iter().filter(|site| !site.setting.contains(Setting::GUARDED)) {
            let (callee, arguments) = facts.uncalled(site.expr);
            self.patch(site, callee, arguments);
            let is_set = site.role == Role::Target && callee == site.expr;
            for (expr, object, name) in links_of(facts, callee) {
                if !self.names.contains(name)
                    || (is_set && expr == callee)
                    || excused.contains(&(site.owner, Excuse::Name(name)))
                {
                    continue;
                }
                let wanted = match object {
                    None if is_builtin(name) || *is_open => None,
                    None => self.asked_of(graph.module_of(file), name),
                    Some(it) if excused.contains(&(site.owner, Excuse::Object(it))) => None,
                    Some(it)
                        if set_here.contains(&(it, name))
                            && !matches!(facts.expr(it), Expr::Receiver(_)) =>
                    {
                        None
                    }
                    Some(it) => self.attribute(it, name),
                };
                // The import of a deleted module stands for all its uses in the file.
                let wanted = wanted.filter(|wanted| {
                    !matches!(wanted, Wanted::Module(it) | Wanted::Name(it, _) if imported.contains(it))
                });
                self.note(wanted, site.owner, site.line, || format!("still uses `{name}`"));
            }
        }
    }

    /// A patch of a class's attribute. Patches of a module's names are links.
    fn patch(&mut self, site: &Use, callee: ExprId, arguments: &[Item]) {
        let (graph, facts) = (self.graph, self.facts);
        let is_patch = match (facts.expr(callee), facts.last_name(callee)) {
            (_, Some("patch")) | (Expr::Attribute(..), Some("setattr" | "delattr")) => true,
            (Expr::Attribute(object, _), Some("object")) => {
                facts.last_name(object) == Some("patch")
            }
            _ => false,
        };
        let is_tolerant =
            ["create", "raising"].iter().any(|it| facts.keyword(arguments, it).is_some());
        let Some(first) = arguments.first().filter(|_| is_patch && !is_tolerant) else { return };
        let (wanted, name) = match facts.string(first.value).and_then(|it| it.rsplit_once('.')) {
            Some((class, name)) => {
                let named = graph.named(self.file, class);
                (named.and_then(|named| member_of(graph, &named, class, name)), name)
            }
            None => {
                let name = facts.argument(arguments, 1, "attribute");
                let name = name.and_then(|it| facts.string(it)).unwrap_or_default();
                let wanted = self.attribute(first.value, name);
                (wanted.filter(|it| matches!(it, Wanted::Attribute { .. })), name)
            }
        };
        let wanted = wanted.filter(|_| self.names.contains(name));
        self.note(wanted, site.owner, site.line, || format!("still patches `{name}`"));
    }

    /// What each function shows to be in doubt, by probing for it anywhere in its body.
    fn excused(&self) -> FxHashSet<(SymbolId, Excuse<'a>)> {
        let facts = self.facts;
        let mut found = FxHashSet::default();
        for site in &facts.uses {
            let (callee, arguments) = facts.uncalled(site.expr);
            if site.setting.contains(Setting::GUARDED) {
                found.extend(links_of(facts, callee).map(|it| (site.owner, Excuse::Name(it.2))));
            }
            let excuse = match (facts.last_name(callee), arguments) {
                (Some("hasattr" | "getattr"), [_, name, ..]) => {
                    facts.string(name.value).map(Excuse::Name)
                }
                (Some("isinstance"), [object, _]) => Some(Excuse::Object(object.value)),
                _ => None,
            };
            found.extend(excuse.map(|excuse| (site.owner, excuse)));
        }
        found
    }

    fn attribute(&self, object: ExprId, name: &str) -> Option<Wanted> {
        let (class, through) = match self.graph.value(self.file, object) {
            Value::Module(module) => return self.asked_of(module, name),
            Value::Class { class, exact } | Value::Instance { class, exact } => {
                (class, if exact { Through::Exact } else { Through::AnySubclass })
            }
            Value::Super(class) => (class, Through::Super),
            Value::Unknown | Value::Nothing | Value::Builtin | Value::Function(_) => return None,
        };
        Some(Wanted::Attribute { class, name: name.to_owned(), through })
    }

    fn asked_of(&self, module: ModuleId, name: &str) -> Option<Wanted> {
        let (graph, mut hops) = (self.graph, Vec::new());
        match graph.member(module, name, &mut hops) {
            Target::Missing(file) => {
                let name = hops.last()?.name;
                let is_suspect = self.names.contains(name) || !graph.file(file).exists;
                is_suspect.then(|| Wanted::Name(file, name.to_owned()))
            }
            Target::Module(inner) => deleted(graph, inner)
                .filter(|_| !graph.file_of(module).is_some_and(|it| is_open_module(graph, it))),
            _ => None,
        }
    }

    fn note(
        &mut self,
        wanted: Option<Wanted>,
        owner: SymbolId,
        line: u32,
        says: impl Fn() -> String,
    ) {
        let Some(wanted) = wanted else { return };
        let within = self.facts.qualified_name(owner);
        let who =
            if within == "<module>" { "the module".to_owned() } else { format!("`{within}`") };
        let at = Location::new(self.graph.path(self.file), line);
        self.found.push(Reference { wanted, at, within, message: format!("{who} {}", says()) });
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Excuse<'a> {
    Name(&'a str),
    /// It may be of another class than it was declared with.
    Object(ExprId),
}

/// The names of `a.b.c`, last first: each as an expression, with its object and its text.
fn links_of(facts: &Facts, expr: ExprId) -> impl Iterator<Item = (ExprId, Option<ExprId>, &str)> {
    let link = |expr| match facts.expr(expr) {
        Expr::Attribute(object, name) => Some((expr, Some(object), facts.name(name))),
        Expr::Free(name) => Some((expr, None, facts.name(name))),
        _ => None,
    };
    std::iter::successors(link(expr), move |(_, object, _)| link((*object)?))
}

fn deleted(graph: &Graph<'_>, module: ModuleId) -> Option<Wanted> {
    graph.file_of(module).filter(|file| !graph.file(*file).exists).map(Wanted::Module)
}

fn wanted_by(graph: &Graph<'_>, named: &Named) -> Option<Wanted> {
    match named.target {
        Target::Missing(file) => Some(Wanted::Name(file, named.hops.last()?.1.clone())),
        Target::Module(module) => deleted(graph, module),
        _ => None,
    }
}

/// `name` in the class that the string `path` leads to, if all of the string was followed.
fn member_of(graph: &Graph<'_>, named: &Named, path: &str, name: &str) -> Option<Wanted> {
    let Target::Symbol(sym) = named.target else { return None };
    let class = graph.class_id(sym).filter(|_| path.rsplit('.').next() == Some(graph.name(sym)))?;
    Some(Wanted::Attribute { class, name: name.to_owned(), through: Through::Exact })
}
