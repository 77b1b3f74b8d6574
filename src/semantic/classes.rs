//! Inheritance.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{FileId, Graph, MemberName, Sym, Target, reads};
use crate::python::expressions::unsubscripted;
use crate::python::{Expr, ExprId, Name, SymbolKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(u32);

pub struct Class {
    pub sym: Sym,
    /// The class and its ancestors in the project, in the order that names are looked up.
    pub mro: Vec<ClassId>,
    pub bases: Vec<ClassId>,
    /// The bases in its own statement that are not the project's.
    pub outside_bases: Vec<(ExprId, Foreign)>,
    pub subclasses: Vec<ClassId>,
    /// The named symbols in its body.
    pub members: Vec<Sym>,
    /// The most demanding of its ancestors outside the project.
    pub foreign: Foreign,
    /// It or an ancestor names a metaclass other than `ABCMeta`.
    pub has_metaclass: bool,
    /// It is a `Protocol` or a Zope `Interface` itself, so anything may stand for it.
    pub is_protocol: bool,
    /// It is an inner class such as `Meta`, which is read by whatever makes the outer one.
    pub holds_options: bool,
}

/// A base class whose code is not in the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Foreign {
    /// None, or one that adds no names: `object`, `ABC`, `Generic`.
    Inert,
    /// It reads the class's attributes, but calls no methods of ours: an exception, an enum.
    Declarative,
    /// `dict`, `list` and the like, whose methods have well-known names.
    Container,
    /// It may call any method.
    Framework,
    TestCase,
}

#[derive(Default)]
pub(super) struct Classes {
    all: Vec<Class>,
    by_sym: FxHashMap<Sym, ClassId>,
}

/// A longer MRO is cut, and treated like one that leaves the project.
const MAX_MRO: usize = 128;

/// How many variables may stand between a name and its value.
pub(super) const MAX_ALIASES: usize = 4;

impl Classes {
    pub fn new(graph: &Graph<'_>) -> Self {
        let syms: Vec<Sym> = graph
            .map_files(|file| {
                let ids = graph.facts(file).symbol_ids().map(|id| file.sym(id));
                ids.filter(|sym| graph.symbol(*sym).kind == SymbolKind::Class).collect::<Vec<_>>()
            })
            .concat();
        let by_sym: FxHashMap<Sym, ClassId> =
            syms.iter().copied().zip((0..).map(ClassId)).collect();
        let mut all: Vec<Class> =
            syms.par_iter().map(|sym| declared(graph, *sym, &by_sym)).collect();
        let mros: Vec<_> = (0..all.len() as u32)
            .into_par_iter()
            .map(|id| {
                let mro = mro(&all, ClassId(id));
                let ancestors = || mro.iter().map(|ancestor| &all[ancestor.0 as usize]);
                let cut = (mro.len() >= MAX_MRO).then_some(Foreign::Framework);
                let foreign = ancestors().map(|class| class.foreign).chain(cut).max();
                (foreign, ancestors().any(|class| class.has_metaclass), mro)
            })
            .collect();
        for (index, (foreign, has_metaclass, mro)) in mros.into_iter().enumerate() {
            for base in all[index].bases.clone() {
                all[base.0 as usize].subclasses.push(ClassId(index as u32));
            }
            // An outer class comes before those in it, and so is done.
            let Sym { file, id } = all[index].sym;
            let outer = graph.facts(file).class_of(id).and_then(|it| by_sym.get(&file.sym(it)));
            all[index].holds_options = outer.map(|it| &all[it.0 as usize]).is_some_and(|outer| {
                outer.foreign == Foreign::Framework
                    || outer.has_metaclass
                    || matches!(graph.name(file.sym(id)), "Meta" | "Config")
            });
            let class = &mut all[index];
            (class.foreign, class.has_metaclass, class.mro) =
                (foreign.unwrap_or(class.foreign), has_metaclass, mro);
        }
        Self { all, by_sym }
    }
}

impl Graph<'_> {
    pub fn class_id(&self, sym: Sym) -> Option<ClassId> {
        reads::note(sym.file);
        self.classes.by_sym.get(&sym).copied()
    }

    pub fn class(&self, id: ClassId) -> &Class {
        let class = &self.classes.all[id.0 as usize];
        reads::note(class.sym.file);
        class
    }

    /// In the order of their symbols. This notes no read, so cached work may not use it.
    pub fn classes(&self) -> &[Class] {
        &self.classes.all
    }

    pub fn ancestors(&self, id: ClassId) -> impl Iterator<Item = &Class> {
        self.class(id).mro.iter().map(|ancestor| self.class(*ancestor))
    }

    /// The class that `member` is defined in.
    pub fn class_of(&self, member: Sym) -> Option<ClassId> {
        self.class_id(member.file.sym(self.facts(member.file).class_of(member.id)?))
    }

    /// `name`, as the class has it or inherits it.
    pub fn class_member(&self, class: ClassId, name: &str) -> Option<Sym> {
        self.definitions(class, name).next()
    }

    /// Each definition of `name` in the class's MRO; the first overrides the rest.
    pub fn definitions(&self, class: ClassId, name: &str) -> impl Iterator<Item = Sym> {
        let name = MemberName::new(name);
        self.ancestors(class).filter_map(move |ancestor| self.member_in(ancestor.sym, name))
    }

    /// What the methods of the class and its ancestors assign to `self.name`.
    pub fn field_values(&self, class: ClassId, name: &str) -> Vec<(FileId, ExprId)> {
        let mut found = Vec::new();
        for Sym { file, id } in self.ancestors(class).map(|ancestor| ancestor.sym) {
            let fields: &FxHashMap<(_, &str), Vec<ExprId>> = &self.file(file).fields;
            found.extend(fields.get(&(id, name)).into_iter().flatten().map(|value| (file, *value)));
        }
        found
    }

    /// Whether a method of the class or of an ancestor assigns to `self.name`.
    pub fn has_field(&self, class: ClassId, name: &str) -> bool {
        self.ancestors(class).any(|Class { sym, .. }| {
            let fields: &FxHashMap<(_, &str), Vec<ExprId>> = &self.file(sym.file).fields;
            fields.contains_key(&(sym.id, name))
        })
    }

    /// Every subclass, direct or not, unless there are more than `most`.
    pub fn descendants(&self, class: ClassId, most: usize) -> Option<Vec<ClassId>> {
        if self.class(class).subclasses.is_empty() {
            return Some(Vec::new());
        }
        let mut found = vec![class];
        let mut seen: rustc_hash::FxHashSet<ClassId> = found.iter().copied().collect();
        let mut next = 0;
        while let Some(parent) = found.get(next).copied() {
            found.extend(self.class(parent).subclasses.iter().filter(|child| seen.insert(**child)));
            (found.len() - 1 <= most).then(|| next += 1)?;
        }
        Some(found.split_off(1))
    }
}

/// The class as its own statement describes it.
fn declared(graph: &Graph<'_>, sym: Sym, ids: &FxHashMap<Sym, ClassId>) -> Class {
    let facts = graph.facts(sym.file);
    // A class's members follow it, up to the next symbol of the module.
    let later = facts.symbol_ids().skip(sym.id.index() + 1);
    let body = later.take_while(|id| facts.symbol(*id).lines.0 <= graph.symbol(sym).lines.1);
    let members = body.filter(|id| {
        facts.symbol(*id).parent == sym.id && facts.symbol(*id).name != Name::default()
    });
    let mut class = Class {
        sym,
        mro: Vec::new(),
        bases: Vec::new(),
        outside_bases: Vec::new(),
        subclasses: Vec::new(),
        members: members.map(|id| sym.file.sym(id)).collect(),
        foreign: Foreign::Inert,
        has_metaclass: false,
        is_protocol: false,
        holds_options: false,
    };
    for argument in facts.items(graph.symbol(sym).bases) {
        let base = match facts.expr(argument.value) {
            Expr::Index(generic, _) => generic,
            // `class Cart(Cart)` extends the one that was imported.
            Expr::Symbol(id) if id == sym.id => graph.symbol(sym).value,
            _ => argument.value,
        };
        let name = facts.last_name(base).unwrap_or_default();
        match facts.name(argument.keyword) {
            "" => match base_class(graph, sym.file, base).and_then(|base| ids.get(&base)) {
                Some(base) => class.bases.push(*base),
                None => {
                    let is_network = name == "Protocol" && is_beyond_typing(graph, sym.file, base);
                    class.is_protocol |= name == "Protocol" && !is_network
                        || facts.is_named(base, "zope.interface.Interface");
                    let foreign =
                        if is_network { Foreign::Framework } else { Foreign::named(name) };
                    class.outside_bases.push((base, foreign));
                    class.foreign = class.foreign.max(foreign);
                }
            },
            "metaclass" => class.has_metaclass |= name != "ABCMeta",
            _ => {}
        }
    }
    class
}

/// Whether `base` comes straight from an outside package that is not about types.
fn is_beyond_typing(graph: &Graph<'_>, file: FileId, base: ExprId) -> bool {
    graph.facts(file).dotted(base).is_some_and(|dotted| {
        dotted.split_once('.').is_some_and(|(top, _)| {
            !top.is_empty()
                && !dotted.contains("typing")
                && graph.find_module(file, 0, top).module.is_none()
        })
    })
}

/// Follows `Base = Other` and `Base = Other[int]`.
fn base_class(graph: &Graph<'_>, mut file: FileId, mut expr: ExprId) -> Option<Sym> {
    for _ in 0..MAX_ALIASES {
        let Target::Symbol(sym) = graph.resolve(file, expr) else { return None };
        if graph.symbol(sym).kind == SymbolKind::Class {
            return Some(sym);
        }
        (file, expr) = (sym.file, graph.symbol(sym).value);
        expr = unsubscripted(graph.facts(file), expr);
    }
    None
}

/// A class comes before its bases, and those from left to right, which is what Python's own
/// order amounts to for all but contrived hierarchies.
fn mro(classes: &[Class], class: ClassId) -> Vec<ClassId> {
    fn visit(classes: &[Class], class: ClassId, seen: &mut Vec<ClassId>, order: &mut Vec<ClassId>) {
        if seen.len() < MAX_MRO && !seen.contains(&class) {
            seen.push(class);
            classes[class.0 as usize]
                .bases
                .iter()
                .rev()
                .for_each(|base| visit(classes, *base, seen, order));
            order.push(class);
        }
    }
    let mut order = Vec::new();
    visit(classes, class, &mut Vec::new(), &mut order);
    order.reverse();
    order
}

impl Foreign {
    fn named(name: &str) -> Self {
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        match name {
            "object" | "ABC" | "Generic" | "Protocol" | "local" => Self::Inert,
            "NamedTuple" | "TypedDict" | "Flag" | "IntFlag" => Self::Declarative,
            "Exception" | "BaseException" | "Warning" | "ValueError" | "TypeError" | "KeyError"
            | "RuntimeError" | "AttributeError" | "LookupError" | "AssertionError"
            | "ImportError" | "OSError" => Self::Declarative,
            "dict" | "list" | "set" | "frozenset" | "tuple" | "str" | "bytes" | "int" | "float"
            | "deque" | "defaultdict" | "OrderedDict" | "UserDict" | "UserList" | "Mapping"
            | "MutableMapping" | "Sequence" | "MutableSequence" | "Set" | "MutableSet" | "Dict"
            | "List" => Self::Container,
            _ if ends(&["Enum", "DeprecationWarning"]) => Self::Declarative,
            _ if ends(&["TestCase"]) => Self::TestCase,
            _ => Self::Framework,
        }
    }
}
