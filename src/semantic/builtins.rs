//! The names that Python itself provides.

use super::is_stdlib;
use crate::text::is_among;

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

/// The public attributes of a class of the standard library, if they are known.
pub fn standard_names(dotted: &str) -> Option<&'static str> {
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

/// Whether many classes outside the project have an attribute of this name.
pub fn is_common(name: &str) -> bool {
    is_among(COMMON_NAMES, name)
        || is_among(CONTAINER_NAMES, name)
        || ["on_", "do_", "handle_", "visit_", "process_"].iter().any(|it| name.starts_with(it))
}

const BUILTINS: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable
    chr classmethod compile complex copyright credits delattr dict dir divmod enumerate eval exec
    exit filter float format frozenset getattr globals hasattr hash help hex id input int isinstance
    issubclass iter len license list locals map max memoryview min next object oct open ord pow
    print property quit range repr reversed round set setattr slice sorted staticmethod str sum
    super tuple type vars zip _ BaseException BaseExceptionGroup Ellipsis Exception ExceptionGroup
    GeneratorExit KeyboardInterrupt NotImplemented StopAsyncIteration StopIteration SystemExit
    Warning ImportCycleError frozendict sentinel";

const BUILTIN_ERRORS: &str = "Arithmetic Assertion Attribute BlockingIO BrokenPipe Buffer Bytes
    ChildProcess Connection ConnectionAborted ConnectionRefused ConnectionReset Deprecation EOF
    Encoding Environment FileExists FileNotFound FloatingPoint Future IO Import Indentation Index
    Interrupted IsADirectory Key Lookup Memory ModuleNotFound Name NotADirectory NotImplemented OS
    Overflow PendingDeprecation Permission ProcessLookup PythonFinalization Recursion Reference
    Resource Runtime Syntax System Tab Timeout Type UnboundLocal Unicode UnicodeDecode UnicodeEncode
    UnicodeTranslate User Value Windows ZeroDivision";

const EXCEPTION_NAMES: &str = "add_note args characters_written encoding end end_lineno end_offset
    errno filename filename2 lineno msg name name_from obj object offset path print_file_and_line
    reason start strerror text value winerror with_traceback";

const CONTAINER_NAMES: &str = "add append clear copy count data default_factory difference
    difference_update discard extend fromkeys get index insert intersection intersection_update
    isdisjoint issubset issuperset items keys move_to_end pop popitem remove reverse setdefault sort
    symmetric_difference symmetric_difference_update union update values";

const SCALAR_NAMES: &str = "as_integer_ratio bit_count bit_length capitalize casefold center
    conjugate count denominator encode endswith expandtabs find format format_map from_bytes
    from_number fromhex hex imag index is_integer isalnum isalpha isascii isdecimal isdigit
    isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip
    maketrans name numerator partition real removeprefix removesuffix replace rfind rindex rjust
    rpartition rsplit rstrip split splitlines startswith strip swapcase title to_bytes translate
    upper value zfill";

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
