//! The places in code that ask for a name which may be missing.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::Wanted;
use super::guesses::ClassGuesses;
use crate::python::{
    Binds, Expr, ExprId, Facts, ImportId, Item, Role, Setting, SymbolId, SymbolKind, Traits, Use,
};
use crate::rules::support::faults::{Fault, FaultSite, attributes_of};
use crate::rules::support::focus::Focus;
use crate::rules::support::version::TreeVersion;
use crate::semantic::bodies::{Evaluated, Raises, Unbound, UnboundKind};
use crate::semantic::builtins::is_builtin;
use crate::semantic::callees::{Dispatch, receiver};
use crate::semantic::dynamic::is_open_module;
use crate::semantic::exports::listed_names;
use crate::semantic::inheritance::{a_relative_has, has_attribute};
use crate::semantic::mapped::related_class;
use crate::semantic::{
    FileId, Foreign, Graph, ModuleId, Named, Sym, Target, Value, Values, is_stdlib,
};
use crate::text::is_among;

pub struct Reference {
    pub wanted: Wanted,
    /// "imports"
    pub verb: &'static str,
}

/// The gist of each is the name as it is written.
pub fn in_file(
    version: &TreeVersion<'_, '_>,
    file: FileId,
    focus: &Focus<'_>,
    guesses: &ClassGuesses<'_>,
) -> Vec<Fault<Reference>> {
    let (graph, facts) = (version.graph, version.graph.facts(file));
    let is_changed = focus.changed.contains(&file);
    let is_whole = is_changed || focus.subclasses.may_be_in(facts);
    let (values, found) = (is_whole.then(|| graph.values(file)), Vec::new());
    let mut reader = ReferenceReader { graph, file, facts, focus, guesses, values, found };
    reader.imports();
    reader.exports();
    reader.uses();
    let is_lost =
        |expr: &Expr| matches!(*expr, Expr::Free(name) if focus.removed.contains(facts.name(name)));
    if is_changed || facts.exprs.iter().any(is_lost) {
        reader.variables(version);
    }
    let ambiguous = LazyCell::new(|| ambiguous(graph, file));
    for fault in &mut reader.found {
        fault.is_sure &= match fault.detail.wanted {
            Wanted::Name(module, _) => !ambiguous.contains(&graph.module_of(module)),
            Wanted::Submodule(module, _) => !ambiguous.contains(&module),
            _ => true,
        };
    }
    reader.found
}

/// The modules beside `file` that an import seems to name, though it may mean an installed one.
fn ambiguous(graph: &Graph<'_>, file: FileId) -> FxHashSet<ModuleId> {
    let facts = graph.facts(file);
    let runs_alone =
        graph.file(file).is_test_code || facts.symbols.iter().any(|it| it.kind == SymbolKind::Main);
    let (mut doubtful, mut entered) = (FxHashSet::default(), FxHashSet::default());
    for (import, id) in facts.imports.iter().zip((0..).map(ImportId)).filter(|it| it.0.level == 0) {
        let top = facts.name(import.module).split('.').next().unwrap_or_default();
        let found = graph.find_module(file, 0, top);
        let Some((module, source)) = found.module.and_then(|it| Some((it, graph.file_of(it)?)))
        else {
            continue;
        };
        let is_rooted = graph.module_name(source) == top;
        if found.is_guess
            || !found.rivals.is_empty()
            || is_stdlib(top)
            || !(is_rooted || runs_alone)
        {
            doubtful.insert(module);
        }
        if graph.imported(file, id).module != Some(module) {
            entered.insert(module);
        }
    }
    &doubtful - &entered
}

struct ReferenceReader<'r, 'a> {
    graph: &'r Graph<'a>,
    file: FileId,
    facts: &'a Facts,
    focus: &'r Focus<'r>,
    guesses: &'r ClassGuesses<'r>,
    /// Present if all of the file is checked, and not only the names in focus.
    values: Option<Values>,
    found: Vec<Fault<Reference>>,
}

impl<'a> ReferenceReader<'_, 'a> {
    fn covers(&self, name: &str) -> bool {
        self.values.is_some()
            || self.focus.removed.contains(name)
            || self.focus.imports.contains(name)
    }

    fn imports(&mut self) {
        let (graph, facts, file) = (self.graph, self.facts, self.file);
        for (import, id) in facts.imports.iter().zip((0..).map(ImportId)) {
            let found = graph.imported(file, id);
            let is_sure = !found.is_guess && found.rivals.is_empty();
            let Some(module) = found.module.filter(|_| is_sure) else { continue };
            let dotted = facts.name(import.module);
            let (wanted, name) = match import.binds {
                _ if found.unmatched > 0 => {
                    let name =
                        dotted.rsplit('.').nth(found.unmatched as usize - 1).unwrap_or(dotted);
                    let wanted = Wanted::Submodule(module, name.to_owned());
                    (Some(wanted).filter(|_| self.focus.changed.contains(&file)), dotted)
                }
                Binds::Member(name) => {
                    let name = facts.name(name);
                    let wanted = match graph.bound(file, id) {
                        // `from . import tax` in the package itself.
                        Target::Module(inner) if graph.file_of(module) == Some(file) => {
                            deleted(graph, inner)
                        }
                        Target::TooFar if graph.file_of(module) == Some(file) => {
                            Some(Wanted::Submodule(module, name.to_owned()))
                        }
                        _ => self.asked_of(module, name, import.setting),
                    };
                    (wanted, name)
                }
                _ => (deleted(graph, module), dotted),
            };
            let site = FaultSite::new(file, import.owner, import.line);
            self.note(wanted, site, Raises::IMPORT, "imports", name);
        }
    }

    fn exports(&mut self) {
        let (graph, file) = (self.graph, self.file);
        let Some(all) = graph.own_member(file.module(), "__all__") else { return };
        // An import that fails is reported where it is.
        let is_bound = |name: &&str| graph.own_member(file.module(), name).is_some();
        for name in listed_names(graph, file).into_iter().filter(|name| !is_bound(name)) {
            let site = FaultSite::new(file, all.id, graph.symbol(all).line);
            let wanted = self.asked_of(graph.module_of(file), name, Setting::TYPE_ONLY);
            self.note(wanted, site, Raises::ATTRIBUTE, "lists", name);
        }
    }

    fn variables(&mut self, version: &TreeVersion<'_, '_>) {
        let (graph, file) = (self.graph, self.file);
        let owners = version.owners(file);
        let defers_annotations = LazyCell::new(|| version.defers_annotations(file));
        // A host program may run such a file with its own globals.
        let is_hosted =
            self.facts.imports.is_empty() && graph.packages_above(file).next().is_none();
        for Unbound { name, line, kind, need, at_import } in
            version.reading(file).iter().flat_map(|it| &it.unbound)
        {
            let is_local = *kind == UnboundKind::EarlyLocal;
            if !self.covers(name) || (!is_local && (is_builtin(name) || self.comes_by_star(name))) {
                continue;
            }
            let runs = *need == Evaluated::Always
                || (*need == Evaluated::Annotation && !*defers_annotations);
            if !runs && (*kind != UnboundKind::Undefined || !self.focus.removed.contains(name)) {
                continue;
            }
            self.found.push(Fault {
                site: FaultSite { file, owner: owners(*line), line: *line, at_import: *at_import },
                failure: Raises::NAME,
                gist: name.clone(),
                is_sure: runs && !(is_hosted && *at_import),
                detail: Reference {
                    wanted: Wanted::Variable(file, name.clone(), *kind),
                    verb: "uses",
                },
            });
        }
    }

    fn comes_by_star(&self, name: &str) -> bool {
        let graph = self.graph;
        graph.star_sources(self.file).any(|(source, _)| {
            graph.star_exports(source, name)
                && !matches!(
                    graph.member(graph.module_of(source), name, &mut Vec::new()),
                    Target::Missing(_)
                )
        })
    }

    fn uses(&mut self) {
        let (graph, facts, file) = (self.graph, self.facts, self.file);
        let suppressed = self.suppressed();
        let imported = self.found.iter().filter_map(|it| match it.detail.wanted {
            Wanted::Module(file) | Wanted::Name(file, _) => Some(file),
            _ => None,
        });
        let imported: FxHashSet<FileId> = imported.filter(|it| !graph.file(*it).exists).collect();
        for site in &facts.uses {
            let (callee, arguments) = facts.uncalled(site.expr);
            self.patch(site, callee, arguments);
            let is_set = site.role == Role::Target && callee == site.expr;
            for (object, name) in attributes_of(facts, callee).skip(usize::from(is_set)) {
                let is_suppressed = |suppression| suppressed.contains(&(site.owner, suppression));
                // A property may have the name of a module, which it hides in its class.
                let is_accessor =
                    site.role == Role::Decorator && is_among("setter getter deleter", name);
                if !self.covers(name)
                    || is_accessor
                    || is_suppressed(Suppression::Name(name))
                    || is_suppressed(Suppression::Object(object))
                {
                    continue;
                }
                // The import of a deleted module stands for all its uses in the file.
                let wanted = self.attribute(site, object, name).filter(|wanted| {
                    !matches!(wanted, Wanted::Module(it) | Wanted::Name(it, _) if imported.contains(it))
                });
                self.note(wanted, FaultSite::of(file, site), Raises::ATTRIBUTE, "uses", name);
            }
        }
    }

    /// A patch of a class's attribute. Patches of a module's names are links.
    fn patch(&mut self, site: &Use, callee: ExprId, arguments: &[Item]) {
        let (graph, facts) = (self.graph, self.facts);
        let is_patch = match (facts.expr(callee), facts.last_name(callee)) {
            (_, Some("patch")) => {
                arguments.first().is_some_and(|it| facts.string(it.value).is_some())
            }
            (Expr::Attribute(..), Some("setattr" | "delattr")) => true,
            (Expr::Attribute(object, _), Some("object")) => {
                facts.last_name(object) == Some("patch")
            }
            _ => false,
        };
        let is_tolerant = || {
            arguments.len() > 3
                || ["create", "raising"].iter().any(|it| facts.keyword(arguments, it).is_some())
        };
        let Some(first) = arguments.first().filter(|_| is_patch && !is_tolerant()) else { return };
        let (wanted, name) = match facts.string(first.value).and_then(|it| it.rsplit_once('.')) {
            Some((class, name)) => {
                let named = graph.named(self.file, class);
                (named.and_then(|named| member_of(graph, &named, class, name)), name)
            }
            None => {
                let name = facts.argument(arguments, 1, "attribute");
                let Some(name) = name.and_then(|it| facts.string(it)) else { return };
                let wanted = self.attribute(site, first.value, name);
                (wanted.filter(|it| matches!(it, Wanted::Attribute(..))), name)
            }
        };
        let wanted = wanted.filter(|_| self.covers(name));
        self.note(wanted, FaultSite::of(self.file, site), Raises::ATTRIBUTE, "patches", name);
    }

    /// What each function probes for or sets, as with `hasattr(x, "name")`, and so may be missing.
    fn suppressed(&self) -> FxHashSet<(SymbolId, Suppression<'a>)> {
        let facts = self.facts;
        let probed = facts.calls().filter_map(|(site, callee, arguments)| {
            let suppression = match (facts.last_name(callee), arguments) {
                (Some("hasattr" | "getattr"), [_, name, ..]) => {
                    Suppression::Name(facts.string(name.value)?)
                }
                (Some("isinstance" | "issubclass" | "assertIsInstance"), [object, _]) => {
                    Suppression::Object(object.value)
                }
                _ => return None,
            };
            Some((site.owner, suppression))
        });
        let set = facts.stores.iter().filter_map(|store| match facts.expr(store.target) {
            Expr::Attribute(_, name) => Some((store.owner, Suppression::Name(facts.name(name)))),
            _ => None,
        });
        probed.chain(set).collect()
    }

    fn attribute(&self, site: &Use, object: ExprId, name: &str) -> Option<Wanted> {
        let graph = self.graph;
        let value =
            self.values.as_ref().map_or_else(|| graph.value(self.file, object), |it| it.of(object));
        let (class, through) = match value {
            Value::Module(module) => {
                let is_annotation = site.role == Role::Annotation;
                let setting = if is_annotation { Setting::TYPE_ONLY } else { site.setting };
                return self.asked_of(module, name, setting);
            }
            Value::Unknown if let Some(class) = related_class(graph, self.file, object) => {
                let wanted = || Wanted::Attribute(class, name.to_owned(), Dispatch::AnySubclass);
                return (!has_attribute(graph, class, name)).then(wanted);
            }
            Value::Unknown => {
                let class = self.guesses.class_for(graph, self.facts, object, name)?;
                return Some(Wanted::GuessedAttribute(class, name.to_owned()));
            }
            _ => receiver(graph, self.facts, site.owner, object, value)?,
        };
        // `get_model() -> Model` may well give a `KeyModel`, which only shares a base with it.
        let is_declared = through == Dispatch::AnySubclass
            && !matches!(self.facts.expr(object), Expr::Receiver(_) | Expr::ReceiverClass(_));
        let is_there = through != Dispatch::Super && has_attribute(graph, class, name);
        let is_outside = self.facts.class_of(site.owner).is_none()
            && self.facts.symbol(site.owner).kind != SymbolKind::Class;
        if is_there && is_outside && name.starts_with("__") && !name.ends_with("__") {
            return Some(Wanted::PrivateAttribute(class, name.to_owned()));
        }
        let is_open = || {
            !self.focus.removed.contains(name)
                && (graph.class(class).foreign >= Foreign::Framework
                    || is_declared && a_relative_has(graph, class, name))
        };
        (!is_there && !is_open()).then(|| Wanted::Attribute(class, name.to_owned(), through))
    }

    fn asked_of(&self, module: ModuleId, name: &str, setting: Setting) -> Option<Wanted> {
        let (graph, mut hops) = (self.graph, Vec::new());
        match graph.member(module, name, &mut hops) {
            Target::Missing(file) | Target::Lazy(Sym { file, .. }) => {
                let last = hops.last()?.name;
                // A re-export that fails is reported where it is, unless this change broke it.
                let is_suspect = self.focus.removed.contains(last) || !graph.file(file).exists;
                (is_suspect || (hops.len() == 1 && self.covers(last)))
                    .then(|| Wanted::Name(file, last.to_owned()))
            }
            Target::Module(inner) if deleted(graph, inner).is_some() => deleted(graph, inner)
                .filter(|_| !graph.file_of(module).is_some_and(|it| is_open_module(graph, it))),
            _ if setting.contains(Setting::TYPE_ONLY) || !self.covers(name) => None,
            _ => {
                let file = graph.file_of(module).filter(|it| !is_open_module(graph, *it))?;
                let own = graph.own_member(file.module(), name)?;
                let symbol = graph.symbol(own);
                let is_type_only = symbol.traits.contains(Traits::TYPE_ONLY)
                    && symbol.kind != SymbolKind::Variable
                    && graph.submodule(module, name).is_none();
                is_type_only
                    .then(|| Wanted::Variable(own.file, name.to_owned(), UnboundKind::TypeOnly))
            }
        }
    }

    fn note(
        &mut self,
        wanted: Option<Wanted>,
        site: FaultSite,
        failure: Raises,
        verb: &'static str,
        name: &str,
    ) {
        let Some(wanted) = wanted else { return };
        let detail = Reference { wanted, verb };
        self.found.push(Fault { site, failure, gist: name.to_owned(), is_sure: true, detail });
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Suppression<'a> {
    Name(&'a str),
    /// It may be of another class than it was declared with.
    Object(ExprId),
}

pub fn deleted(graph: &Graph<'_>, module: ModuleId) -> Option<Wanted> {
    graph.file_of(module).filter(|file| !graph.file(*file).exists).map(Wanted::Module)
}

/// `name` in the class that the string `path` leads to, if all of the string was followed.
pub fn member_of(graph: &Graph<'_>, named: &Named, path: &str, name: &str) -> Option<Wanted> {
    let Target::Symbol(sym) = named.target else { return None };
    let class = graph.class_id(sym).filter(|_| path.rsplit('.').next() == Some(graph.name(sym)))?;
    Some(Wanted::Attribute(class, name.to_owned(), Dispatch::Exact))
}
