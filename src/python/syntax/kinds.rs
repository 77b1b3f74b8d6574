//! What a node is.

use std::sync::LazyLock;

use strum::EnumString;
use tree_sitter::Language;

/// The grammar's node kinds that extraction tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum NodeKind {
    AliasedImport,
    ArgumentList,
    AsPattern,
    Assignment,
    #[strum(serialize = "attribute", serialize = "member_type")]
    Attribute,
    AugmentedAssignment,
    Await,
    #[strum(serialize = "binary_operator", serialize = "union_type")]
    BinaryOperator,
    Block,
    BooleanOperator,
    Call,
    CaseClause,
    ClassDefinition,
    ClassPattern,
    ComparisonOperator,
    ConditionalExpression,
    DecoratedDefinition,
    Decorator,
    #[strum(serialize = "default_parameter", serialize = "typed_default_parameter")]
    DefaultParameter,
    DeleteStatement,
    Dictionary,
    DictionaryComprehension,
    #[strum(serialize = "dictionary_splat", serialize = "dictionary_splat_pattern")]
    DictionarySplat,
    DottedName,
    ElifClause,
    ElseClause,
    ExceptClause,
    ExpressionStatement,
    ForInClause,
    ForStatement,
    FormatSpecifier,
    FunctionDefinition,
    FutureImportStatement,
    GeneratorExpression,
    GlobalStatement,
    Identifier,
    IfStatement,
    ImportFromStatement,
    ImportPrefix,
    ImportStatement,
    #[strum(serialize = "interpolation", serialize = "format_expression")]
    Interpolation,
    KeywordArgument,
    KeywordPattern,
    KeywordSeparator,
    Lambda,
    #[strum(serialize = "list", serialize = "list_pattern")]
    List,
    ListComprehension,
    #[strum(serialize = "list_splat", serialize = "list_splat_pattern", serialize = "splat_type")]
    ListSplat,
    #[strum(
        serialize = "integer",
        serialize = "float",
        serialize = "true",
        serialize = "false",
        serialize = "none",
        serialize = "ellipsis"
    )]
    Literal,
    MatchStatement,
    NamedExpression,
    NonlocalStatement,
    Pair,
    #[strum(serialize = "parameters", serialize = "lambda_parameters")]
    Parameters,
    PassStatement,
    PositionalSeparator,
    RelativeImport,
    ReturnStatement,
    Set,
    SetComprehension,
    Slice,
    /// Adjacent literals are one string.
    #[strum(serialize = "string", serialize = "concatenated_string")]
    String,
    StringContent,
    StringStart,
    #[strum(serialize = "subscript", serialize = "generic_type")]
    Subscript,
    TryStatement,
    #[strum(
        serialize = "tuple",
        serialize = "expression_list",
        serialize = "pattern_list",
        serialize = "tuple_pattern"
    )]
    Tuple,
    /// An annotation.
    Type,
    TypeAliasStatement,
    TypeParameter,
    TypedParameter,
    WhileStatement,
    WildcardImport,
    WithStatement,
    Yield,
    #[strum(serialize = "ERROR")]
    Error,
    /// Left out, with its children in its place.
    #[strum(serialize = "parenthesized_expression", serialize = "as_pattern_target")]
    Transparent,
    /// Left out.
    #[strum(serialize = "comment", serialize = "line_continuation", serialize = "string_end")]
    Layout,
    Comma,
    Colon,
    /// A keyword or an operator.
    Token,
    Other,
}

impl NodeKind {
    pub(super) fn of(grammar_id: u16) -> Self {
        KINDS.get(usize::from(grammar_id)).copied().unwrap_or(Self::Error)
    }

    pub(super) fn is_leaf(self) -> bool {
        use NodeKind::*;
        matches!(self, Identifier | Literal | StringContent | Token | Layout | Comma | Colon)
    }
}

/// By the grammar's own ids.
static KINDS: LazyLock<Vec<NodeKind>> = LazyLock::new(|| {
    let language = Language::new(tree_sitter_python::LANGUAGE);
    let kind = |id| match language.node_kind_for_id(id).unwrap_or_default() {
        name if language.node_kind_is_named(id) => name.parse().unwrap_or(NodeKind::Other),
        "(" | ")" | "[" | "]" | "{" | "}" | ";" | "." | "->" => NodeKind::Layout,
        "," => NodeKind::Comma,
        ":" => NodeKind::Colon,
        _ => NodeKind::Token,
    };
    (0..language.node_kind_count() as u16).map(kind).collect()
});

/// The ids of two nodes that share their kind with others.
pub(super) struct GrammarIds {
    pub string: u16,
    pub attribute: u16,
}

pub(super) static IDS: LazyLock<GrammarIds> = LazyLock::new(|| {
    let id = |name| Language::new(tree_sitter_python::LANGUAGE).id_for_node_kind(name, true);
    GrammarIds { string: id("string"), attribute: id("attribute") }
});
