//! Modules and classes whose names cannot be read off their statements.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::is_dunder;
use super::exports::star_closure;
use super::{Class, ClassId, FileId, Graph, MAX_HOPS, Target, is_stdlib};
use crate::python::{
    Binds, Expr, ExprId, Facts, Import, ImportId, Item, Role, Setting, SymbolId, Traits, Use,
};
use crate::text::is_among;

/// Whether the module may have names that no statement in the project binds.
pub fn is_open_module(graph: &Graph<'_>, file: FileId) -> bool {
    graph.own_member(file.module(), "__getattr__").is_some()
        || DynamicNames::new(graph).in_module(file)
}

/// Whether the file's own statements bind names that cannot be read off them.
fn hides_bindings(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    let is_unseen_star = |(import, id): (&Import, u32)| {
        let module = graph.imported(file, ImportId(id)).whole();
        import.binds == Binds::Star && module.and_then(|it| graph.file_of(it)).is_none()
    };
    facts.problem.is_some()
        || graph.path(file).ends_with(".pyi")
        || facts.imports.iter().zip(0..).any(is_unseen_star)
        || writes_own_namespace(facts)
        || lends_its_globals(graph, file)
}

/// Whether its import calls a function that reaches into its caller:
///
///     def install(): sys._getframe(1).f_globals["__getattr__"] = load
fn lends_its_globals(graph: &Graph<'_>, file: FileId) -> bool {
    let at_import =
        graph.facts(file).calls().filter(|it| !it.0.setting.contains(Setting::DEFERRED));
    at_import.map(|(_, callee, _)| graph.resolve(file, callee)).any(|callee| {
        let Target::Symbol(function) = callee else { return false };
        let facts = graph.facts(function.file);
        facts.may_mention("f_globals")
            && facts.calls_to(&["_getframe", "currentframe"]).any(|it| it.0.owner == function.id)
    })
}

/// Whether the file may make a module importable that has no file.
pub fn redirects_imports(facts: &Facts) -> bool {
    facts.problem.is_some()
        || (0..facts.exprs.len() as u32).map(ExprId).any(|expr| {
            facts.is_named(expr, "sys.modules") || facts.is_named(expr, "sys.meta_path")
        })
        || (sets_own_path(facts) && !facts.may_mention("extend_path"))
}

/// Whether a package looks for its modules in other folders too.
pub fn sets_own_path(facts: &Facts) -> bool {
    let is_path = |expr| facts.last_name(expr) == Some("__path__");
    let is_edit = |expr: &Expr| matches!(*expr, Expr::Attribute(object, _) | Expr::Index(object, _) if is_path(object));
    facts.may_mention("declare_namespace")
        || facts.symbols.iter().any(|symbol| facts.name(symbol.name) == "__path__")
        || facts.exprs.iter().any(is_edit)
}

/// Whether classes and modules may get names at run time, as by `setattr` or `globals()`. Memoized.
pub struct DynamicNames<'g, 'a> {
    graph: &'g Graph<'a>,
    /// By file: the lines that set attributes by a computed name, sorted.
    lines: RefCell<FxHashMap<FileId, Vec<u32>>>,
    hiding: RefCell<FxHashMap<FileId, bool>>,
}

impl<'g, 'a> DynamicNames<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        Self { graph, lines: RefCell::default(), hiding: RefCell::default() }
    }

    /// A module's `__getattr__` does not count, as it gives the module's own code nothing.
    pub fn in_module(&self, file: FileId) -> bool {
        let (sources, mut hiding) = (star_closure(self.graph, file), self.hiding.borrow_mut());
        let mut hides =
            |file| *hiding.entry(file).or_insert_with(|| hides_bindings(self.graph, file));
        sources.len() >= MAX_HOPS || sources.into_iter().any(&mut hides)
    }

    pub fn in_class(&self, class: ClassId) -> bool {
        let graph = self.graph;
        let is_dynamic = |ancestor: &Class| {
            let (facts, symbol) = (graph.facts(ancestor.sym.file), graph.symbol(ancestor.sym));
            let mut by_file = self.lines.borrow_mut();
            let lines = by_file.entry(ancestor.sym.file).or_insert_with(|| dynamic_lines(facts));
            let first = lines.get(lines.partition_point(|line| *line < symbol.lines.0));
            facts.problem.is_some()
                || graph.path(ancestor.sym.file).ends_with(".pyi")
                || graph
                    .own_member(ancestor.sym, "__init_subclass__")
                    .is_some_and(|it| hands_on_class(facts, it.id))
                || !keeps_members(facts, ancestor.sym.id)
                || symbol.traits.contains(Traits::REBOUND)
                || first.is_some_and(|line| *line <= symbol.lines.1)
        };
        let has = |name: &&str| graph.class_member(class, name).is_some();
        graph.class(class).has_metaclass
            || ["__getattr__", "__getattribute__"].iter().any(has)
            || graph.ancestors(class).any(is_dynamic)
    }
}

/// `def __init_subclass__(cls): add_methods(cls)`
fn hands_on_class(facts: &Facts, hook: SymbolId) -> bool {
    let is_class =
        |it: &Item| matches!(facts.expr(it.value), Expr::ReceiverClass(_) | Expr::Receiver(_));
    let mut own = facts.calls().filter(|(site, ..)| site.owner == hook);
    own.any(|(_, callee, arguments)| {
        arguments.iter().any(is_class)
            && !facts
                .last_name(callee)
                .is_some_and(|it| is_among("super append add getattr hasattr issubclass", it))
    })
}

fn dynamic_lines(facts: &Facts) -> Vec<u32> {
    // `self`, `cls`, and what is made of them: `type(self)`, `object.__new__(cls)`.
    fn is_own(facts: &Facts, expr: ExprId) -> bool {
        match facts.expr(expr) {
            Expr::Receiver(_) | Expr::ReceiverClass(_) | Expr::Super(_) | Expr::Symbol(_) => true,
            Expr::Attribute(object, name) => is_dunder(facts.name(name)) && is_own(facts, object),
            Expr::Call(callee, items) => {
                is_own(facts, callee)
                    || facts.items(items).first().is_some_and(|it| is_own(facts, it.value))
            }
            _ => false,
        }
    }
    let sets_by_name = |site: &&Use| {
        let (mut expr, arguments) = facts.uncalled(site.expr);
        if let Expr::Attribute(object, _) = facts.expr(expr)
            && facts.last_name(object) == Some("__dict__")
        {
            expr = object;
        }
        match facts.last_name(expr).unwrap_or_default() {
            "setattr" | "vars" => arguments.first().is_none_or(|it| is_own(facts, it.value)),
            "locals" | "exec" => !site.setting.contains(Setting::DEFERRED),
            "__dict__" => is_own(facts, expr),
            "__class__" => site.role == Role::Target,
            name => name == "__setattr__",
        }
    };
    let mut lines: Vec<u32> =
        facts.uses.iter().filter(sets_by_name).map(|site| site.line).collect();
    lines.sort_unstable();
    lines
}

/// Whether a class's decorators add no attributes but special ones.
fn keeps_members(facts: &Facts, class: SymbolId) -> bool {
    all_decorators(facts, class, |dotted| {
        is_plain_decorator(dotted)
            || ["attr.", "attrs.", "pytest.mark."].iter().any(|it| dotted.starts_with(it))
    })
}

/// Whether each decorator is known to leave parameters and members as they are written.
pub fn has_plain_decorators(facts: &Facts, id: SymbolId) -> bool {
    all_decorators(facts, id, is_plain_decorator)
}

/// Whether `accepts` holds for each decorator's dotted name. One that this file defines has none.
pub fn all_decorators(facts: &Facts, id: SymbolId, accepts: impl Fn(&str) -> bool) -> bool {
    let mut decorators = facts.items(facts.symbol(id).decorators).iter();
    decorators.all(|it| facts.dotted(facts.uncalled(it.value).0).is_some_and(|it| accepts(&it)))
}

fn is_plain_decorator(dotted: &str) -> bool {
    let (module, name) = dotted.rsplit_once('.').unwrap_or(("builtins", dotted));
    (is_stdlib(module) || module == "typing_extensions") && is_among(PLAIN_DECORATORS, name)
}

/// Each `object.name = ...` and `setattr(object, "name", ...)`.
pub fn assignments(facts: &Facts) -> impl Iterator<Item = (ExprId, &str)> {
    let stored = facts.stores.iter().filter_map(|store| match facts.expr(store.target) {
        Expr::Attribute(object, name) => Some((object, facts.name(name))),
        _ => None,
    });
    stored.chain(setattrs(facts).filter_map(|(object, name)| Some((object, facts.string(name)?))))
}

/// The object and the name of each call.
pub fn setattrs(facts: &Facts) -> impl Iterator<Item = (ExprId, ExprId)> {
    facts.calls_to(&["setattr", "__setattr__"]).filter_map(|(.., arguments)| match arguments {
        [object, name, _, ..] => Some((object.value, name.value)),
        _ => None,
    })
}

fn writes_own_namespace(facts: &Facts) -> bool {
    let opens = |(site, callee, arguments): (&Use, _, &[_])| {
        let at_import = !site.setting.contains(Setting::DEFERRED);
        match facts.last_name(callee) {
            Some("globals") => may_be_written(facts, site.expr),
            Some("locals" | "vars") => {
                at_import && arguments.is_empty() && may_be_written(facts, site.expr)
            }
            Some("exec" | "_convert_") => at_import,
            _ => false,
        }
    };
    let mut seen = FxHashSet::default();
    let mut calls =
        facts.calls().filter(|(site, ..)| seen.insert((site.expr, site.setting.bits())));
    let is_own_module = |expr: &Expr| {
        matches!(*expr, Expr::Index(table, key)
            if facts.is_named(table, "sys.modules") && facts.last_name(key) == Some("__name__"))
    };
    calls.any(opens) || facts.exprs.iter().any(is_own_module) || facts.may_mention("global_enum")
}

/// Whether a dictionary is changed, kept or handed to something that may change it.
fn may_be_written(facts: &Facts, table: ExprId) -> bool {
    let is_item = |expr| matches!(facts.expr(expr), Expr::Index(it, _) if it == table);
    let writes = |(_, callee, arguments): (_, ExprId, &[Item])| {
        let name = facts.last_name(callee).unwrap_or_default();
        let is_method = matches!(facts.expr(callee), Expr::Attribute(it, _) if it == table);
        (is_method || arguments.iter().any(|it| it.value == table)) && !is_among(READERS, name)
    };
    facts.stores.iter().any(|store| is_item(store.target) || store.value == table)
        || facts.symbols.iter().any(|symbol| symbol.value == table || symbol.result == table)
        || facts.calls().any(writes)
}

const READERS: &str = "__import__ copy dict eval get items keys len list set sorted tuple values";

/// Whether the module's `__getattr__` only compares the name with others, which are not `name`.
pub fn refuses(facts: &Facts, getter: SymbolId, name: &str) -> bool {
    fn holds(facts: &Facts, expr: ExprId) -> bool {
        match facts.expr(expr) {
            Expr::Parameter(_) => true,
            Expr::Attribute(inner, _) | Expr::Call(inner, _) => holds(facts, inner),
            Expr::Join(parts) => facts.items(parts).iter().any(|it| holds(facts, it.value)),
            _ => false,
        }
    }
    let calls = || facts.calls().filter(|(site, ..)| site.owner == getter);
    let complains = |callee| matches!(facts.last_name(callee), Some("AttributeError" | "warn"));
    let passes_on = |(_, callee, arguments): (_, _, &[Item])| {
        !complains(callee)
            && (holds(facts, callee) || arguments.iter().any(|it| holds(facts, it.value)))
    };
    let looks_up = |expr: &Expr| {
        matches!(*expr, Expr::Index(_, key)
            if matches!(facts.expr(key), Expr::Parameter(it) if facts.parameters[it.index()].function == getter))
    };
    let is_string = |expr: &Expr| matches!(*expr, Expr::Str(text) if facts.name(text) == name);
    calls().any(|(_, callee, _)| complains(callee))
        && !calls().any(passes_on)
        && !facts.exprs.iter().any(|expr| looks_up(expr) || is_string(expr))
}

const PLAIN_DECORATORS: &str = "abstractmethod asynccontextmanager cache classmethod contextmanager
    dataclass deprecated final lru_cache no_type_check override runtime_checkable staticmethod
    total_ordering unique";
