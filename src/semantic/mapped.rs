//! SQLAlchemy's mapped classes, whose relationships lead from one to another and add attributes.

use super::origin::{class_named, origin, symbol_named, text};
use super::{ClassId, FileId, Foreign, Graph, Sym, Value};
use crate::python::expressions::{called_name, is_given_as};
use crate::python::{Expr, ExprId, Item};

/// The class of `parcel.driver`, where `driver` is a relationship to one object.
pub fn related_class(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<ClassId> {
    let Expr::Attribute(object, name) = graph.facts(file).expr(expr) else { return None };
    let owner = match graph.value(file, object) {
        Value::Instance { class, .. } => class,
        _ => related_class(graph, file, object)?,
    };
    let name = graph.facts(file).name(name);
    let member = graph.class_member(owner, name)?;
    let (facts, value) = (graph.facts(member.file), graph.symbol(member).value);
    let arguments = facts.uncalled(value).1;
    // Any other may be a list.
    let is_scalar = is_given_as(facts, arguments, "uselist", "False")
        || (graph.class_member(owner, &format!("{name}_id")).is_some()
            && ["uselist", "secondary"].iter().all(|it| facts.keyword(arguments, it).is_none()));
    (called_name(facts, value) == Some("relationship") && is_scalar).then_some(())?;
    let wanted = target_name(graph, member.file, arguments)?;
    // A name means the class with the same declarative base; migrations often have a copy.
    let base = |class| declarative_base(graph, class);
    let named = graph.classes().iter().filter(|it| graph.name(it.sym) == wanted);
    let mut targets =
        named.filter_map(|it| graph.class_id(it.sym)).filter(|it| base(*it) == base(owner));
    // A relationship of a class to itself may be a list all the same.
    targets
        .next()
        .filter(|it| targets.next().is_none() && *it != owner && is_declarative(graph, *it))
}

/// Whether the class has only what its statements, its declarative base and backrefs give it.
pub fn is_declarative(graph: &Graph<'_>, class: ClassId) -> bool {
    // A reflected table has more columns.
    declarative_base(graph, class).is_some()
        && graph.class_member(class, "__table__").is_none()
        && !graph.ancestors(class).any(|it| graph.facts(it.sym.file).may_mention("autoload"))
}

/// `class Base(DeclarativeBase)` or `Base = declarative_base()`, if no other base adds anything.
fn declarative_base(graph: &Graph<'_>, class: ClassId) -> Option<Sym> {
    let bases =
        graph.ancestors(class).flat_map(|it| it.outside_bases.iter().map(|base| (it.sym, *base)));
    let mut bases = bases.filter(|(_, (_, kind))| *kind != Foreign::Inert);
    let (by, (base, _)) = bases.next().filter(|_| bases.next().is_none())?;
    let is_own = |file, expr, name| {
        origin(graph, file, expr)
            .is_some_and(|it| it.starts_with("sqlalchemy.") && it.ends_with(name))
    };
    let Some(made) = symbol_named(graph, by.file, base) else {
        return is_own(by.file, base, ".DeclarativeBase").then_some(by);
    };
    let facts = graph.facts(made.file);
    let (maker, arguments) = facts.uncalled(graph.symbol(made).value);
    let adds_more = ["cls", "metaclass"].iter().any(|it| facts.keyword(arguments, it).is_some());
    (is_own(made.file, maker, ".declarative_base") && !adds_more).then_some(made)
}

/// The name of the class that each relationship with the backref `name` gives it to, if that is known.
pub fn backref_targets<'a>(graph: &Graph<'a>, name: &str) -> Vec<Option<&'a str>> {
    let in_file = |file| {
        let facts = graph.facts(file);
        let targets = facts.calls_to(&["relationship"]).filter_map(|(.., arguments)| {
            let backref = facts.keyword(arguments, "backref")?;
            let given = facts.argument(facts.uncalled(backref).1, 0, "name").unwrap_or(backref);
            let may_be_it = graph.patterns(file, given).iter().any(|it| it.matches(name));
            may_be_it.then(|| target_name(graph, file, arguments))
        });
        Vec::from_iter(targets)
    };
    graph.map_files(in_file).concat()
}

/// `Driver` in `relationship(Driver)` and in `relationship("models.Driver")`.
fn target_name<'a>(graph: &Graph<'a>, file: FileId, arguments: &[Item]) -> Option<&'a str> {
    let first = graph.facts(file).argument(arguments, 0, "argument")?;
    let class = class_named(graph, file, first).map(|it| graph.name(graph.class(it).sym));
    class.or_else(|| text(graph, file, first)?.rsplit('.').next())
}
