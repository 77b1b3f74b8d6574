//! What a class may have from its bases outside the project.

use super::certainty::{is_among, is_builtin, is_dunder};
use crate::frameworks::outside_base_provides;
use crate::graph::{ClassId, FileId, Graph, Sym, Target, Value, is_stdlib};
use crate::python::{Expr, ExprId, Item, Name};

/// From the least to the most likely.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inherited {
    /// All that the bases have is known.
    No,
    /// They are a framework's, and are not known to have it. Their instances may gain anything.
    Unlisted,
    /// Nothing is known of a base but its name.
    Unfamiliar,
    /// A base is computed, and may be any class of the project.
    Obscure,
    Yes,
}

pub fn from_outside(graph: &Graph<'_>, class: ClassId, name: &str) -> Inherited {
    if is_dunder(name) || is_among(TYPE_NAMES, name) {
        let is_own = is_among(PROTOCOL_NAMES, name) && is_self_contained(graph, class);
        return if is_own { Inherited::No } else { Inherited::Yes };
    }
    let from = |base: Option<String>| {
        let unless_common = |doubt| if is_common(name) { Inherited::Yes } else { doubt };
        let Some(base) = base else { return unless_common(Inherited::Obscure) };
        match (standard_names(&base), outside_base_provides(&base, name)) {
            (Some(""), _) => Inherited::No,
            (Some(names), _) if name.starts_with('_') || is_among(names, name) => Inherited::Yes,
            (Some(_), _) => Inherited::No,
            (None, Some(true)) => Inherited::Yes,
            (None, Some(false)) => Inherited::Unlisted,
            (None, None)
                if base.ends_with("TestCase")
                    && outside_base_provides("unittest.TestCase", name) == Some(true) =>
            {
                Inherited::Yes
            }
            (None, None) => unless_common(Inherited::Unfamiliar),
        }
    };
    outside_bases(graph, class).map(from).max().unwrap_or(Inherited::No)
}

/// Whether no base outside the project adds anything to the class.
pub fn is_self_contained(graph: &Graph<'_>, class: ClassId) -> bool {
    outside_bases(graph, class).all(|base| base.is_some_and(|it| standard_names(&it) == Some("")))
}

/// Calling an enum, or indexing it, looks a member up.
pub fn is_enum(graph: &Graph<'_>, class: ClassId) -> bool {
    let is_enum = |base: String| ["Enum", "Flag", "Choices"].iter().any(|it| base.ends_with(it));
    outside_bases(graph, class).flatten().any(is_enum)
}

/// Whether many classes outside the project have an attribute of this name.
pub fn is_common(name: &str) -> bool {
    is_among(COMMON_NAMES, name)
        || is_among(CONTAINER_NAMES, name)
        || ["on_", "do_", "handle_", "visit_", "process_"].iter().any(|it| name.starts_with(it))
}

/// What stands in the brackets of a `class` statement, keywords too.
pub fn written_bases<'a>(graph: &Graph<'a>, class: Sym) -> &'a [Item] {
    graph.facts(class.file).items(graph.symbol(class).bases)
}

/// The dotted name of each, unless it is computed.
fn outside_bases<'g>(
    graph: &'g Graph<'_>,
    class: ClassId,
) -> impl Iterator<Item = Option<String>> + 'g {
    graph.ancestors(class).flat_map(move |ancestor| {
        let (file, facts) = (ancestor.sym.file, graph.facts(ancestor.sym.file));
        let bases = written_bases(graph, ancestor.sym).iter();
        bases.filter(|it| it.keyword == Name::default()).filter_map(move |base| {
            let expr = match facts.expr(base.value) {
                Expr::Index(generic, _) => generic,
                _ => base.value,
            };
            match graph.value(file, expr) {
                Value::Class { class, .. } if ancestor.bases.contains(&class) => None,
                _ => Some(outside_name(graph, file, expr)),
            }
        })
    })
}

/// A base that an outside function has made goes by the name of that function.
fn outside_name(graph: &Graph<'_>, file: FileId, base: ExprId) -> Option<String> {
    let target = graph.resolve(file, base);
    let (file, expr) = match target {
        Target::Symbol(it) => (it.file, graph.facts(it.file).uncalled(graph.symbol(it).value).0),
        _ => (file, base),
    };
    let name =
        graph.facts(file).dotted(expr).filter(|_| graph.resolve(file, expr) == Target::Outside)?;
    (target == Target::Outside || outside_base_provides(&name, "").is_some()).then_some(name)
}

/// The public attributes of a class of the standard library, if they are known.
fn standard_names(dotted: &str) -> Option<&'static str> {
    let (module, name) = dotted.rsplit_once('.').unwrap_or(("builtins", dotted));
    let is_standard = match module {
        "builtins" => is_builtin(name),
        _ => module == "typing_extensions" || is_stdlib(module.split('.').next()?),
    };
    match name {
        _ if !is_standard => None,
        "Protocol" => module.starts_with("typing").then_some(""),
        "object" | "ABC" | "Generic" => Some(""),
        "Enum" | "Flag" => Some("name value"),
        "IntEnum" | "IntFlag" | "StrEnum" | "int" | "float" | "str" => Some(SCALAR_NAMES),
        "dict" | "list" | "set" | "frozenset" | "tuple" | "Dict" | "List" | "NamedTuple"
        | "TypedDict" | "OrderedDict" | "defaultdict" | "UserDict" | "UserList" | "Mapping"
        | "MutableMapping" | "Sequence" | "MutableSequence" => Some(CONTAINER_NAMES),
        _ if module == "builtins"
            && ["Error", "Exception", "Warning"].iter().any(|it| name.ends_with(it)) =>
        {
            Some(EXCEPTION_NAMES)
        }
        _ => None,
    }
}

const TYPE_NAMES: &str = "mro register";

/// The special methods that `object` lacks and that code calls by name.
const PROTOCOL_NAMES: &str = "__aenter__ __aexit__ __call__ __contains__ __enter__ __exit__
    __getitem__ __iter__ __len__ __next__ __setitem__";

const EXCEPTION_NAMES: &str = "add_note args characters_written encoding end end_lineno end_offset
    errno filename filename2 lineno msg name obj object offset path print_file_and_line reason start
    strerror text value winerror with_traceback";

const CONTAINER_NAMES: &str = "add append clear copy count data default_factory difference
    difference_update discard extend fromkeys get index insert intersection intersection_update
    isdisjoint issubset issuperset items keys move_to_end pop popitem remove reverse setdefault sort
    symmetric_difference symmetric_difference_update union update values";

const SCALAR_NAMES: &str = "as_integer_ratio bit_count bit_length capitalize casefold center
    conjugate count denominator encode endswith expandtabs find format format_map from_bytes fromhex
    hex imag index is_integer isalnum isalpha isascii isdecimal isdigit isidentifier islower
    isnumeric isprintable isspace istitle isupper join ljust lower lstrip maketrans name numerator
    partition real removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip
    split splitlines startswith strip swapcase title to_bytes translate upper value zfill";

const COMMON_NAMES: &str = "accept acquire all apply args bind body build call cancel check clean
    clone close commit compile config configure connect content context convert create debug decode
    default delete description deserialize disconnect dispatch dump dumps emit encode end error
    execute exists exit fetch fileno filter find finish first fit flush format forward handle head
    headers help id info initialize invoke is_valid join json key kill label list load loads log
    main match message method name next open options params parse patch path post predict prepare
    print process put query read readline readlines receive refresh release reload render request
    reset resolve result rollback run save search seek send serialize session setup show shutdown
    size start state status stop submit teardown tell text timeout title to_dict to_json transform
    type url user validate value visit wait write";
