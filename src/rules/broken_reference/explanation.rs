//! Why something is missing: the change took it away, or it never was there.

use std::cell::{OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Wanted;
use super::absence::{BUILD_FILES, listed_after};
use crate::evidence::Evidence;
use crate::packet::{Cause, Location, Side};
use crate::path::folder_of;
use crate::project;
use crate::python::{self, Expr, Facts, SymbolId, SymbolKind};
use crate::rules::support::bytes::bytes_at;
use crate::rules::support::causes::{Causes, did_you_mean, dotted};
use crate::rules::support::faults::FaultSearch;
use crate::rules::support::inherited::{Inherited, from_outside};
use crate::rules::support::removed::compared_files;
use crate::semantic::bodies::UnboundKind;
use crate::semantic::callees::Dispatch;
use crate::semantic::dynamic::redirects_imports;
use crate::semantic::exports::is_package;
use crate::semantic::inheritance::{has_attribute, written_bases};
use crate::semantic::origin::outside_base_names;
use crate::semantic::product::is_product;
use crate::semantic::{ClassId, FileId, Graph, Sym, Target, is_stdlib};

pub struct Explainer<'e, 'a> {
    evidence: &'e Evidence<'a>,
    causes: &'e Causes<'e, 'a>,
    lost: RefCell<FxHashMap<Wanted, Option<Cause>>>,
    missing: RefCell<FxHashMap<Wanted, Cause>>,
    /// Whether each deleted file can no longer be imported.
    gone: RefCell<FxHashMap<FileId, bool>>,
    reintroduced: OnceCell<FxHashSet<&'a str>>,
}

impl<'e, 'a> Explainer<'e, 'a> {
    pub fn new(search: &FaultSearch<'e, 'a>) -> Self {
        let (evidence, causes) = (search.evidence, search.causes);
        let (lost, missing, gone, reintroduced) = Default::default();
        Self { evidence, causes, lost, missing, gone, reintroduced }
    }

    /// Present if the base had what is wanted.
    pub fn lost(&self, wanted: &Wanted) -> Option<Cause> {
        let explain = |wanted: &Wanted| match wanted {
            Wanted::Module(file) => self.is_gone(*file).then(|| self.causes.deleted_module(*file)),
            Wanted::Name(file, name) | Wanted::Variable(file, name, UnboundKind::Undefined) => {
                self.lost_name(*file, name)
            }
            Wanted::Attribute(class, name, through) => self.lost_attribute(*class, name, *through),
            Wanted::GuessedAttribute(class, name) => {
                self.lost_attribute(*class, name, Dispatch::AnySubclass)
            }
            Wanted::Submodule(..) | Wanted::Variable(..) | Wanted::PrivateAttribute(..) => None,
        };
        self.lost.borrow_mut().entry(wanted.clone()).or_insert_with_key(explain).clone()
    }

    /// For what the base did not have either. `line` is that of a use.
    pub fn missing(&self, wanted: &Wanted, line: u32) -> Cause {
        let graph = &self.evidence.graph;
        let in_module = |file: FileId, name: &str, line, says| Cause {
            says,
            subject: format!("{}.{name}", graph.module_name(file)),
            at: Location::new(graph.path(file), line),
        };
        let explain = |wanted: &Wanted| match wanted {
            Wanted::Module(file) => self.causes.deleted_module(*file),
            Wanted::Submodule(package, name) => {
                let file = graph.file_of(*package).unwrap_or(FileId(0));
                let (package, hint) =
                    (graph.module_name(file), did_you_mean(name, modules_in(graph, file)));
                in_module(file, name, 1, format!("There is no module `{package}.{name}`{hint}"))
            }
            Wanted::Name(file, name) => {
                let hint =
                    did_you_mean(name, globals(graph.facts(*file)).chain(modules_in(graph, *file)));
                let says = format!("`{}` has no `{name}`{hint}", graph.module_name(*file));
                in_module(*file, name, 1, says)
            }
            Wanted::Variable(file, name, kind) => {
                let what = match kind {
                    UnboundKind::Undefined => {
                        format!("is not defined{}", did_you_mean(name, globals(graph.facts(*file))))
                    }
                    UnboundKind::TypeOnly => "is bound only under `TYPE_CHECKING`".to_owned(),
                    UnboundKind::EarlyGlobal | UnboundKind::EarlyLocal => {
                        "is read before it has a value".to_owned()
                    }
                };
                let binding = graph
                    .own_member(file.module(), name)
                    .filter(|_| *kind != UnboundKind::EarlyLocal);
                let line = binding.map_or(line, |it| graph.symbol(it).line);
                in_module(*file, name, line, format!("`{name}` {what}"))
            }
            Wanted::PrivateAttribute(class, name) => {
                let sym = graph.class(*class).sym;
                let what = format!("keeps `{name}` under another name outside its own body");
                let subject = format!("{}.{name}", dotted(graph, sym));
                Cause { subject, ..self.causes.altered(sym, &what) }
            }
            Wanted::Attribute(class, name, _) | Wanted::GuessedAttribute(class, name) => {
                let sym = graph.class(*class).sym;
                let members =
                    graph.ancestors(*class).flat_map(|it| &it.members).map(|it| graph.name(*it));
                let fields =
                    graph.facts(sym.file).fields().filter(|it| it.0 == sym.id).map(|it| it.1);
                let what = match wanted {
                    _ if self.has_new_bases(sym) => format!("has other bases now, and no `{name}`"),
                    Wanted::Attribute(_, _, Dispatch::Super) => format!("inherits no `{name}`"),
                    _ => format!("has no `{name}`{}", did_you_mean(name, members.chain(fields))),
                };
                Cause {
                    subject: format!("{}.{name}", dotted(graph, sym)),
                    ..self.causes.altered(sym, &what)
                }
            }
        };
        self.missing.borrow_mut().entry(wanted.clone()).or_insert_with_key(explain).clone()
    }

    fn is_gone(&self, file: FileId) -> bool {
        *self.gone.borrow_mut().entry(file).or_insert_with(|| is_gone(self.evidence, file))
    }

    fn lost_name(&self, file: FileId, name: &str) -> Option<Cause> {
        let graph = &self.evidence.graph;
        if !graph.file(file).exists && self.is_gone(file) {
            return Some(self.causes.deleted_module(file));
        }
        (graph.file(file).exists || is_package(graph, file)).then_some(())?;
        let base = self.evidence.base();
        let module = base.module_of(file);
        let file = base.file_of(module)?;
        let was_there = match base.member(module, name, &mut Vec::new()) {
            Target::Symbol(_) | Target::Module(_) | Target::Outside => true,
            Target::Lazy(_) => base.facts(file).names().any(|it| it == name),
            Target::Missing(_) | Target::TooFar | Target::Unknown => false,
        };
        was_there.then(|| self.causes.lost_name(file, name))
    }

    fn lost_attribute(&self, class: ClassId, name: &str, through: Dispatch) -> Option<Cause> {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let before = base.class_id(self.causes.earlier(graph.class(class).sym)?)?;
        let holders = match through {
            Dispatch::Super => &base.class(before).bases[..],
            Dispatch::Exact | Dispatch::AnySubclass => &[before],
        };
        let holder = *holders.iter().find(|it| has_attribute(base, **it, name))?;
        let inherited = from_outside(graph, class, name);
        // A new base of the project's own brings nothing unknown with it.
        let may_have_new_ancestor = || {
            graph.ancestors(class).any(|it| self.has_new_bases(it.sym))
                && (inherited > Inherited::Unlisted
                    || !outside_base_names(graph, class).eq(outside_base_names(base, before)))
        };
        let may_be_inherited = inherited != Inherited::No
            && (self.reintroduced.get_or_init(|| reintroduced(self.evidence)).contains(name)
                || may_have_new_ancestor()
                || base.definitions(holder, name).any(|it| was_override(base, it, inherited)));
        (!may_be_inherited).then(|| self.causes.lost_attribute(base.class(holder).sym, name))
    }

    fn has_new_bases(&self, class: Sym) -> bool {
        let names = |graph: &Graph<'a>, class: Sym| {
            let (facts, bases) = (graph.facts(class.file), written_bases(graph, class));
            bases.iter().map(|it| facts.last_name(it.value)).collect::<Vec<_>>()
        };
        let earlier = self.causes.earlier(class);
        earlier
            .is_some_and(|it| names(self.evidence.base(), it) != names(self.evidence.graph, class))
    }
}

/// Whether a member of the base shows that a class outside the project has one of its name.
fn was_override(base: &Graph<'_>, member: Sym, inherited: Inherited) -> bool {
    let (facts, symbol) = (base.facts(member.file), base.symbol(member));
    if symbol.kind != SymbolKind::Function {
        // A bare constant is how a subclass sets an option of its base.
        // So does a lone `environment: Sandbox` narrow the type of an attribute of its base.
        let annotated = |it: &&python::Symbol| {
            it.parent == symbol.parent
                && it.kind == SymbolKind::Variable
                && it.digests.annotations != 0
        };
        let narrows = symbol.traits.contains(python::Traits::TYPE_ONLY)
            && facts.symbols.iter().filter(annotated).count() == 1;
        let is_field = symbol.digests.annotations != 0 && !narrows
            || matches!(facts.expr(symbol.value), Expr::Call(..));
        return inherited > Inherited::Unlisted && !is_field;
    }
    let asks_super = |expr: &Expr| {
        matches!(*expr, Expr::Attribute(object, name) if name == symbol.name
            && (facts.expr(object) == Expr::Super(symbol.parent) || base.resolve(member.file, object) == Target::Outside))
    };
    let is_last = base
        .class_of(member)
        .is_some_and(|it| base.definitions(it, base.name(member)).count() == 1);
    is_last && (facts.has_decorator(member.id, "override") || facts.exprs.iter().any(asks_super))
}

/// The names that the change newly gives as keywords or as the other end of a relation. A
/// framework may make attributes of them.
fn reintroduced<'a>(evidence: &Evidence<'a>) -> FxHashSet<&'a str> {
    fn given(facts: &Facts) -> FxHashSet<&str> {
        let arguments = facts.calls().flat_map(|(.., arguments)| arguments);
        let name = |item: &python::Item| match facts.name(item.keyword) {
            keyword if keyword.starts_with("related") || keyword.starts_with("back") => {
                facts.string(item.value)
            }
            keyword => Some(keyword),
        };
        arguments.filter_map(name).collect()
    }
    let graph = &evidence.graph;
    let files = compared_files(evidence).filter(|(file, _)| is_product(graph, *file));
    files.flat_map(|(file, old)| &given(graph.facts(file)) - &given(old)).collect()
}

fn globals(facts: &Facts) -> impl Iterator<Item = &str> {
    facts.symbols.iter().filter(|it| it.parent == SymbolId::MODULE).map(|it| facts.name(it.name))
}

fn modules_in<'g>(graph: &'g Graph<'_>, package: FileId) -> impl Iterator<Item = &'g str> {
    let folder = folder_of(graph.path(package));
    let files = graph.files_under(folder).take_while(move |_| is_package(graph, package));
    let inside = files
        .filter(|it| graph.file(*it).exists)
        .filter_map(move |it| graph.path(it).relative_to(folder));
    inside.filter_map(|path| path.split(['/', '.']).next())
}

/// Whether nothing has taken the place of a deleted file.
fn is_gone(evidence: &Evidence<'_>, file: FileId) -> bool {
    let Evidence { graph, snapshot, .. } = evidence;
    let (path, name) = (graph.path(file), graph.module_name(file));
    let stem = path.trim_end_matches("/__init__.py").trim_end_matches(".py");
    // A namespace package may have taken its place, or a compiled module, which gets a stub.
    let is_new = |stub: FileId| !evidence.base().file(stub).exists;
    let has_new_stub = graph.file_at(&format!("{stem}.pyi")).is_some_and(is_new);
    let is_compiled = |rest: &str| {
        rest.starts_with('.')
            && [".pyx", ".so", ".pyd", ".c", ".py.in"].iter().any(|end| rest.ends_with(end))
    };
    let has_successor = has_new_stub
        || graph.files_under(stem).any(|it| graph.file(it).exists)
        || listed_after(snapshot, stem).any(is_compiled);
    let top = name.split('.').next().unwrap_or_default();
    let is_whole_package = graph.packages_above(file).all(|it| !graph.file(it).exists);
    path.ends_with(".py")
        && !has_successor
        && !(is_whole_package && (is_stdlib(top) || is_new_dependency(evidence, top)))
        && !graph.packages_above(file).any(|it| redirects_imports(graph.facts(it)))
        && evidence.base().file(file).exists
}

/// A vendored package may have been replaced by a dependency on it.
fn is_new_dependency(Evidence { snapshot, .. }: &Evidence<'_>, name: &str) -> bool {
    let mentions = |path, side| {
        let text = python::text(bytes_at(snapshot, path, side).unwrap_or_default());
        text.to_lowercase().replace('-', "_").matches(&name.to_lowercase()).count()
    };
    snapshot.selected.iter().map(|it| &it.path).any(|path| {
        (BUILD_FILES.contains(&path.file_name()) || project::is_requirements(path))
            && mentions(path, Side::Current) > mentions(path, Side::Base)
    })
}
