//! Where code is too dynamic for its text to tell what it has.

use crate::graph::{Class, ClassId, FileId, Foreign, Graph, MAX_HOPS, Sym, is_stdlib};
use crate::python::{Binds, Expr, Facts, ImportId, SymbolId};

/// A class with more subclasses than this may be anything.
pub const MAX_SUBCLASSES: usize = 512;

/// Whether the module may have names that no statement in the project binds.
pub fn is_open_module(graph: &Graph<'_>, file: FileId) -> bool {
    let sources = star_closure(graph, file);
    sources.len() >= MAX_HOPS
        || graph.own_member(file.module(), "__getattr__").is_some()
        || sources.into_iter().any(|source| {
            let facts = graph.facts(source);
            let is_unseen_star = |(import, id): (&crate::python::Import, u32)| {
                let module = graph.imported(source, ImportId(id)).whole();
                import.binds == Binds::Star && module.and_then(|it| graph.file_of(it)).is_none()
            };
            facts.problem.is_some()
                || graph.path(source).ends_with(".pyi")
                || facts.imports.iter().zip(0..).any(is_unseen_star)
                || writes_own_namespace(facts)
        })
}

/// Whether the file may make a module importable that has no file.
pub fn redirects_imports(facts: &Facts) -> bool {
    facts.problem.is_some()
        || (0..facts.exprs.len() as u32).map(crate::python::ExprId).any(|expr| {
            facts.is_named(expr, "sys.modules") || facts.is_named(expr, "sys.meta_path")
        })
        || facts.names().any(|name| name == "__path__")
}

/// The file, and the files that its star imports lead to, up to a bound.
pub fn star_closure(graph: &Graph<'_>, file: FileId) -> Vec<FileId> {
    let mut found = vec![file];
    let mut next = 0;
    while let Some(importer) = found.get(next).copied().filter(|_| next < MAX_HOPS) {
        for (source, _) in graph.star_sources(importer) {
            if !found.contains(&source) {
                found.push(source);
            }
        }
        next += 1;
    }
    found
}

/// Whether the class, or an instance of it, has `name` by a statement in the project.
pub fn has_attribute(graph: &Graph<'_>, class: ClassId, name: &str) -> bool {
    let in_slots =
        |slots: Sym| graph.facts(slots.file).strings(graph.symbol(slots).value).contains(&name);
    graph.class_member(class, name).is_some()
        || !graph.field_values(class, name).is_empty()
        || graph.definitions(class, "__slots__").any(in_slots)
}

/// Whether the class may have `name` though no statement gives it.
pub fn may_conjure(graph: &Graph<'_>, id: ClassId, name: &str) -> bool {
    let class = graph.class(id);
    let may_inherit = match class.foreign {
        Foreign::Inert => is_among(OBJECT_NAMES, name),
        Foreign::Declarative => name.starts_with('_') || is_among(DECLARATIVE_NAMES, name),
        Foreign::Container | Foreign::Framework | Foreign::TestCase => true,
    };
    let is_dynamic = |ancestor: &Class| {
        let (facts, lines) = (graph.facts(ancestor.sym.file), graph.symbol(ancestor.sym).lines);
        let mut inside = facts.uses.iter().filter(|site| (lines.0..=lines.1).contains(&site.line));
        facts.problem.is_some()
            || !has_plain_decorators(facts, ancestor.sym.id)
            || graph.symbol(ancestor.sym).traits.contains(crate::python::Traits::REBOUND)
            || inside.any(|site| {
                let mut expr = facts.uncalled(site.expr).0;
                if let Expr::Attribute(object, _) = facts.expr(expr)
                    && facts.last_name(object) == Some("__dict__")
                {
                    expr = object;
                }
                let name = facts.last_name(expr).unwrap_or_default();
                matches!(name, "setattr" | "__setattr__" | "__dict__" | "vars" | "locals")
            })
    };
    may_inherit
        || class.has_metaclass
        || ["__getattr__", "__getattribute__"].iter().any(|it| graph.class_member(id, it).is_some())
        || graph.ancestors(id).any(is_dynamic)
}

/// Whether each decorator is known to leave parameters and members as they are written.
pub fn has_plain_decorators(facts: &Facts, id: SymbolId) -> bool {
    facts.items(facts.symbol(id).decorators).iter().all(|decorator| {
        facts.dotted(facts.uncalled(decorator.value).0).is_some_and(|dotted| {
            let (module, name) = dotted.rsplit_once('.').unwrap_or(("builtins", &dotted));
            (is_stdlib(module) || module == "typing_extensions") && is_among(PLAIN_DECORATORS, name)
        })
    })
}

pub fn is_builtin(name: &str) -> bool {
    is_among(BUILTINS, name)
        || is_dunder(name)
        || ["Error", "Warning"].iter().any(|ending| {
            name.strip_suffix(ending).is_some_and(|stem| is_among(BUILTIN_ERRORS, stem))
        })
}

pub fn is_dunder(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}

fn writes_own_namespace(facts: &Facts) -> bool {
    let opens = |(site, callee, arguments): (&crate::python::Use, _, &[_])| {
        let at_import = !site.setting.contains(crate::python::Setting::DEFERRED);
        match facts.last_name(callee) {
            Some("globals") => true,
            Some("locals" | "vars") => at_import && arguments.is_empty(),
            Some("exec" | "_convert_") => at_import,
            _ => false,
        }
    };
    let is_own_module = |expr: &Expr| {
        matches!(*expr, Expr::Index(table, key)
            if facts.is_named(table, "sys.modules") && facts.last_name(key) == Some("__name__"))
    };
    facts.calls().any(opens)
        || facts.exprs.iter().any(is_own_module)
        || facts.may_mention("global_enum")
}

fn is_among(words: &str, name: &str) -> bool {
    words.split_ascii_whitespace().any(|word| word == name)
}

const PLAIN_DECORATORS: &str = "abstractmethod asynccontextmanager cache classmethod contextmanager
    dataclass deprecated final lru_cache no_type_check override runtime_checkable staticmethod
    total_ordering unique";

const OBJECT_NAMES: &str = "__class__ __class_getitem__ __delattr__ __dict__ __dir__ __doc__ __eq__
    __format__ __ge__ __getattribute__ __getstate__ __gt__ __hash__ __init__ __init_subclass__
    __le__ __lt__ __module__ __name__ __ne__ __new__ __qualname__ __reduce__ __reduce_ex__ __repr__
    __setattr__ __sizeof__ __str__ __subclasshook__ mro register";

/// What exceptions, enums and named tuples come with.
const DECLARATIVE_NAMES: &str = "add_note args count errno filename filename2 index msg name obj
    path strerror value with_traceback";

const BUILTINS: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable
    chr classmethod compile complex copyright credits delattr dict dir divmod enumerate eval exec
    exit filter float format frozenset getattr globals hasattr hash help hex id input int isinstance
    issubclass iter len license list locals map max memoryview min next object oct open ord pow
    print property quit range repr reversed round set setattr slice sorted staticmethod str sum
    super tuple type vars zip _ BaseException BaseExceptionGroup Ellipsis Exception ExceptionGroup
    GeneratorExit KeyboardInterrupt NotImplemented StopAsyncIteration StopIteration SystemExit
    Warning";

const BUILTIN_ERRORS: &str = "Arithmetic Assertion Attribute BlockingIO BrokenPipe Buffer Bytes
    ChildProcess Connection ConnectionAborted ConnectionRefused ConnectionReset Deprecation EOF
    Encoding Environment FileExists FileNotFound FloatingPoint Future IO Import Indentation Index
    Interrupted IsADirectory Key Lookup Memory ModuleNotFound Name NotADirectory NotImplemented OS
    Overflow PendingDeprecation Permission ProcessLookup PythonFinalization Recursion Reference
    Resource Runtime Syntax System Tab Timeout Type UnboundLocal Unicode UnicodeDecode UnicodeEncode
    UnicodeTranslate User Value Windows ZeroDivision";
