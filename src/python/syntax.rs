//! tree-sitter's tree, copied once into a flat one without comments and punctuation.

use std::cell::RefCell;
use std::sync::LazyLock;

use strum::EnumString;
use tree_sitter::{Language, Parser};

use super::mask;

/// The grammar's node kinds that extraction tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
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

pub struct Tree<'a> {
    text: &'a str,
    lines: Lines,
    /// In pre-order.
    entries: Vec<Entry>,
    /// Where the first syntax error is.
    error: Option<usize>,
}

struct Entry {
    kind: Kind,
    grammar_id: u16,
    depth: u32,
    start: u32,
    end: u32,
    line: u32,
    /// The first entry that is not a descendant.
    after: u32,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    at: u32,
}

impl<'a> Tree<'a> {
    pub fn parse(text: &'a str) -> Self {
        let plain = Self::parse_as(text, text.as_bytes());
        if plain.error.is_none() {
            return plain;
        }
        let mut masked = mask::mask(text);
        let mut best = Self::parse_as(text, &masked);
        // The grammar also trips on rare f-strings. Go on for as long as blanking them helps.
        for _ in 0..8 {
            let Some(error) = best.error else { break };
            let before = masked.clone();
            mask::blank_strings_near(text, error, &mut masked);
            match (masked != before).then(|| Self::parse_as(text, &masked)) {
                Some(next) if next.error.is_none_or(|later| later > error) => best = next,
                _ => break,
            }
        }
        best
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { tree: self, at: 0 }
    }

    pub fn error_line(&self) -> Option<u32> {
        self.error.map(|offset| self.lines.at(offset.min(self.text.len().saturating_sub(1))))
    }

    fn parse_as(text: &'a str, masked: &[u8]) -> Self {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::new(new_parser()));
        let parsed = PARSER.with_borrow_mut(|parser| parser.parse(masked, None));
        let parsed = parsed.expect("the parser has a language and no deadline");
        let mut tree = Self { text, lines: Lines::of(text), entries: Vec::new(), error: None };
        tree.copy(parsed.walk());
        tree.error = first_error(parsed.walk()).or(tree.error);
        tree
    }

    fn copy(&mut self, mut cursor: tree_sitter::TreeCursor<'_>) {
        // The entries that are still being filled, each with its depth in the cursor's tree.
        let mut open: Vec<(usize, u32)> = Vec::new();
        let (mut depth, mut line) = (0, 0);
        loop {
            let node = cursor.node();
            let kind = KINDS.get(usize::from(node.kind_id())).copied().unwrap_or(Kind::Error);
            if self.keeps(kind, open.last().map(|(parent, _)| *parent)) {
                let start = node.start_byte() as u32;
                while self.lines.starts.get(line).is_some_and(|next| *next <= start) {
                    line += 1;
                }
                self.entries.push(Entry {
                    kind,
                    grammar_id: node.kind_id(),
                    depth: open.len() as u32,
                    start,
                    end: node.end_byte() as u32,
                    line: line as u32,
                    after: 0,
                });
                open.push((self.entries.len() - 1, depth));
            }
            if !kind.is_leaf() && cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            loop {
                if let Some((entry, _)) = open.pop_if(|(_, opened_at)| *opened_at == depth) {
                    self.close(entry);
                }
                if cursor.goto_next_sibling() {
                    break;
                }
                if !cursor.goto_parent() {
                    return;
                }
                depth -= 1;
            }
        }
    }

    fn keeps(&self, kind: Kind, parent: Option<usize>) -> bool {
        let Some(parent) = parent else { return true };
        let parent_kind = self.entries[parent].kind;
        match kind {
            Kind::Layout | Kind::Transparent => false,
            Kind::String => parent_kind != Kind::String,
            // `x[a:]` is not `x[:a]`, and `x[a,]` is not `x[a]`.
            Kind::Colon => parent_kind == Kind::Slice,
            Kind::Comma => parent_kind == Kind::Subscript && self.entries.len() == parent + 3,
            _ => true,
        }
    }

    fn close(&mut self, at: usize) {
        let after = self.entries.len();
        let entry = &mut self.entries[at];
        entry.after = after as u32;
        // The grammar accepts a header with no block under it. Python does not.
        if entry.kind == Kind::Block && after == at + 1 {
            self.error.get_or_insert(entry.start as usize);
        }
    }
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn is(self, kind: Kind) -> bool {
        self.kind() == kind
    }

    pub fn text(self) -> &'a str {
        self.tree
            .text
            .get(self.entry().start as usize..self.entry().end as usize)
            .unwrap_or_default()
    }

    pub fn line(self) -> u32 {
        self.entry().line
    }

    /// Comments that trail a block are not part of it.
    pub fn last_line(self) -> u32 {
        let last = &self.tree.entries[self.entry().after as usize - 1];
        let has_blocks = matches!(
            self.kind(),
            Kind::FunctionDefinition | Kind::ClassDefinition | Kind::DecoratedDefinition
        );
        let end = if has_blocks { last.end } else { self.entry().end };
        self.tree.lines.at((end as usize).saturating_sub(1)).max(self.line())
    }

    pub fn depth(self) -> u32 {
        self.entry().depth
    }

    /// Tells apart the kinds that [`Kind::Other`] stands for.
    pub fn grammar_id(self) -> u16 {
        self.entry().grammar_id
    }

    /// Children that are more than a keyword or an operator.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> + Clone {
        self.parts().filter(|part| !matches!(part.kind(), Kind::Token | Kind::Comma | Kind::Colon))
    }

    pub fn first(self) -> Option<Node<'a>> {
        self.children().next()
    }

    pub fn child(self, kind: Kind) -> Option<Node<'a>> {
        self.parts().find(|part| part.is(kind))
    }

    /// The first keyword or operator.
    pub fn token(self) -> &'a str {
        self.child(Kind::Token).map_or("", Node::text)
    }

    /// This node and everything below it, in source order.
    pub fn walk(self) -> Walk<'a> {
        Walk { tree: self.tree, next: self.at, end: self.entry().after }
    }

    fn parts(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let end = self.entry().after;
        let node = move |at: u32| (at < end).then_some(Node { tree: self.tree, at });
        std::iter::successors(node(self.at + 1), move |part| node(part.entry().after))
    }

    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.at as usize]
    }
}

pub struct Walk<'a> {
    tree: &'a Tree<'a>,
    next: u32,
    end: u32,
}

impl<'a> Walk<'a> {
    /// Passes over what is below `node`.
    pub fn skip_below(&mut self, node: Node<'a>) {
        self.next = node.entry().after;
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        let node = (self.next < self.end).then_some(Node { tree: self.tree, at: self.next })?;
        self.next += 1;
        Some(node)
    }
}

/// Turns offsets into line numbers. tree-sitter's own are those of the masked text.
pub struct Lines {
    starts: Vec<u32>,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1);
        Self { starts: std::iter::once(0).chain(later).collect() }
    }

    pub fn at(&self, offset: usize) -> u32 {
        self.starts.partition_point(|start| *start as usize <= offset) as u32
    }
}

impl Kind {
    fn is_leaf(self) -> bool {
        use Kind::*;
        matches!(self, Identifier | Literal | StringContent | Token | Layout | Comma | Colon)
    }
}

/// By the grammar's own ids.
static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let language = Language::new(tree_sitter_python::LANGUAGE);
    let kind = |id| match language.node_kind_for_id(id).unwrap_or_default() {
        name if language.node_kind_is_named(id) => name.parse().unwrap_or(Kind::Other),
        "(" | ")" | "[" | "]" | "{" | "}" | ";" | "." | "->" => Kind::Layout,
        "," => Kind::Comma,
        ":" => Kind::Colon,
        _ => Kind::Token,
    };
    (0..language.node_kind_count() as u16).map(kind).collect()
});

fn new_parser() -> Parser {
    let mut parser = Parser::new();
    let language = Language::new(tree_sitter_python::LANGUAGE);
    parser.set_language(&language).expect("the grammar was built for this tree-sitter");
    parser
}

/// The innermost start of the first error.
fn first_error(mut cursor: tree_sitter::TreeCursor<'_>) -> Option<usize> {
    let mut error = None;
    while cursor.node().has_error() {
        error = Some(cursor.node().start_byte());
        if !cursor.goto_first_child() {
            break;
        }
        while !cursor.node().has_error() && cursor.goto_next_sibling() {}
    }
    error
}
