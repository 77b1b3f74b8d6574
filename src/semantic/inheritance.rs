//! What a class has from its bases, and what its subclasses may add.

use super::builtins::standard_names;
use super::{ClassId, Foreign, Graph, Sym, Target, origin};
use crate::python::Item;

/// Whether no base outside the project adds anything to the class.
pub fn is_self_contained(graph: &Graph<'_>, class: ClassId) -> bool {
    outside_bases(graph, class)
        .all(|base| matches!(base, OutsideBase::Named(it) if standard_names(&it) == Some("")))
}

/// Calling an enum, or indexing it, looks a member up.
pub fn is_enum(graph: &Graph<'_>, class: ClassId) -> bool {
    let mut bases = origin::outside_base_names(graph, class);
    bases.any(|base| ["Enum", "Flag", "Choices"].iter().any(|it| base.ends_with(it)))
}

/// What stands in the brackets of a `class` statement, keywords too.
pub fn written_bases<'a>(graph: &Graph<'a>, class: Sym) -> &'a [Item] {
    graph.facts(class.file).items(graph.symbol(class).bases)
}

/// A base that is no class of the project.
pub enum OutsideBase {
    /// `class Order(models.Model)`, by its dotted name.
    Named(String),
    /// `Base = declarative_base()`, by the dotted name of the function.
    MadeBy(String),
    Computed,
}

pub fn outside_bases(graph: &Graph<'_>, class: ClassId) -> impl Iterator<Item = OutsideBase> {
    let name = move |file, expr| {
        graph.facts(file).dotted(expr).filter(|_| graph.resolve(file, expr) == Target::Outside)
    };
    origin::outside_bases(graph, class).map(move |(Sym { file, .. }, base)| {
        let found = match graph.resolve(file, base) {
            Target::Symbol(it) => {
                let (maker, _) = graph.facts(it.file).uncalled(graph.symbol(it).value);
                name(it.file, maker).map(OutsideBase::MadeBy)
            }
            _ => name(file, base).map(OutsideBase::Named),
        };
        found.unwrap_or(OutsideBase::Computed)
    })
}

/// Those outside the project too.
pub fn count_bases(graph: &Graph<'_>, class: ClassId) -> usize {
    written_bases(graph, graph.class(class).sym).len()
}

/// A class with more subclasses than this may be anything.
const MAX_SUBCLASSES: usize = 512;

/// Every subclass, direct or not, unless there are too many to go through.
pub fn few_subclasses(graph: &Graph<'_>, class: ClassId) -> Option<Vec<ClassId>> {
    let is_few = graph.class(class).subclasses.len() <= MAX_SUBCLASSES;
    is_few.then(|| graph.descendants(class, MAX_SUBCLASSES))?
}

/// Whether the class, or an instance of it, has `name` by a statement in the project.
pub fn has_attribute(graph: &Graph<'_>, class: ClassId, name: &str) -> bool {
    let in_slots =
        |slots: Sym| graph.facts(slots.file).strings(graph.symbol(slots).value).contains(&name);
    graph.class_member(class, name).is_some()
        || graph.has_field(class, name)
        || graph.definitions(class, "__slots__").any(in_slots)
}

/// Whether another class that extends one of its bases has `name`.
pub fn a_relative_has(graph: &Graph<'_>, class: ClassId, name: &str) -> bool {
    let bases = graph.class(class).mro.iter().skip(1);
    let mut relatives = bases.flat_map(|base| few_subclasses(graph, *base)).flatten();
    relatives.any(|it| has_attribute(graph, it, name))
}

/// Whether a base outside the project may come before `member` in the class's lookup order.
pub fn is_shadowed(graph: &Graph<'_>, class: ClassId, member: Sym) -> bool {
    let mut nearer =
        graph.ancestors(class).take_while(|it| graph.class_id(it.sym) != graph.class_of(member));
    graph.class(class).foreign > Foreign::Inert
        && nearer.any(|it| written_bases(graph, it.sym).len() > 1)
}
