//! Members that Python, pytest or a framework uses without any code of the project asking for them.

use crate::frameworks::passive;
use crate::impact::flow::{is_registering, is_special};
use crate::python::{Expr, Facts, SymbolId, SymbolKind};
use crate::semantic::{Class, ClassId, Foreign, Graph, Sym, Value};
use crate::text::is_among;

/// What the standard library calls on any file-like or mapping-like object.
const DUCK_METHODS: &str =
    "read readline readlines readinto write writelines isatty flush close seek tell fileno keys";

/// What code outside the project calls on a `dict` or a `list`.
const CONTAINER_METHODS: &str =
    "get items values update copy pop setdefault append extend insert add discard clear";

/// Whether an instance of `class` is enough for `member`, its own or inherited, to be used.
pub fn is_used_implicitly(graph: &Graph<'_>, class: &Class, member: Sym) -> bool {
    let names_itself = |held| graph.class_member(held, "__set_name__").is_some();
    !graph.is_named_as_test(member)
        && (was_used_implicitly(graph, class, graph.facts(member.file), member.id)
            || is_marked(graph, member)
            || held_class(graph, member).is_some_and(names_itself))
}

/// As much of [`is_used_implicitly`] as can be said of a member in `facts`, which may be the base's.
pub fn was_used_implicitly(
    graph: &Graph<'_>,
    class: &Class,
    facts: &Facts,
    member: SymbolId,
) -> bool {
    let name = facts.name(facts.symbol(member).name);
    if is_special(name) || is_set_up(name) || class.holds_options {
        return true;
    }
    if facts.symbol(member).kind != SymbolKind::Function {
        let is_decorated = graph.facts(class.sym.file).decorators(class.sym.id).next().is_some();
        return class.foreign > Foreign::Inert
            || class.has_metaclass
            || is_decorated
            || name == "pytestmark";
    }
    let is_hooked = facts
        .decorators(member)
        .any(|(name, _)| is_registering(name) || (class.has_metaclass && !is_wrapper(name)));
    match class.foreign {
        Foreign::Framework if passive::is_passive(graph, class) => {
            passive::is_hook(name) || facts.decorators(member).any(|(name, _)| !is_wrapper(name))
        }
        Foreign::Framework => !facts.has_decorator(member, "fixture"),
        Foreign::Container => {
            is_hooked || is_among(DUCK_METHODS, name) || is_among(CONTAINER_METHODS, name)
        }
        Foreign::TestCase => {
            is_hooked || matches!(name, "run" | "debug" | "get_app" | "create_app")
        }
        Foreign::Inert | Foreign::Declarative => is_hooked || is_among(DUCK_METHODS, name),
    }
}

/// Whether this is a decorator of the standard library's that keeps nothing for later.
pub fn is_wrapper(decorator: &str) -> bool {
    const WRAPPERS: &str = "staticmethod classmethod abstractmethod property cached_property cache \
        lru_cache wraps overload override contextmanager asynccontextmanager dataclass final \
        deprecated total_ordering";
    is_among(WRAPPERS, decorator)
}

/// The class of the object that a class attribute is made to hold: `name = Field()`.
pub fn held_class(graph: &Graph<'_>, member: Sym) -> Option<ClassId> {
    let symbol = Some(graph.symbol(member)).filter(|it| it.kind == SymbolKind::Variable)?;
    let Expr::Call(..) = graph.facts(member.file).expr(symbol.value) else { return None };
    match graph.value(member.file, symbol.value) {
        Value::Instance { class, .. } => Some(class),
        _ => None,
    }
}

/// A decorator that sets an attribute on its function does so for other code to find it by.
fn is_marked(graph: &Graph<'_>, method: Sym) -> bool {
    const COPIED: &str = "__doc__ __name__ __module__ __qualname__ __wrapped__";
    let facts = graph.facts(method.file);
    facts.items(graph.symbol(method).decorators).iter().any(|decorator| {
        let Value::Function(marker) = graph.value(method.file, facts.uncalled(decorator.value).0)
        else {
            return false;
        };
        let facts = graph.facts(marker.file);
        let mut stores = facts.stores.iter().filter(|store| store.owner == marker.id);
        stores.any(|store| match facts.expr(store.target) {
            Expr::Attribute(object, name) => {
                matches!(facts.expr(object), Expr::Parameter(_) | Expr::Unknown)
                    && !is_among(COPIED, facts.name(name))
            }
            _ => false,
        })
    })
}

fn is_set_up(name: &str) -> bool {
    const STARTS: [&str; 5] = ["setUp", "tearDown", "asyncSetUp", "asyncTearDown", "pytest_"];
    const NAMES: &str = "setup_method teardown_method setup_class teardown_class _pre_setup \
        _post_teardown _missing_";
    STARTS.iter().any(|start| name.starts_with(start)) || is_among(NAMES, name)
}
