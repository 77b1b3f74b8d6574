//! tree-sitter's tree, copied once into a flat one without comments and punctuation.

use std::cell::RefCell;
use std::sync::LazyLock;

use strum::EnumString;
use tree_sitter::{Language, Parser};

use super::mask;
use crate::text::Lines;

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

pub struct SyntaxTree<'a> {
    text: &'a str,
    /// tree-sitter's own line numbers are those of the masked text.
    lines: Lines,
    /// In pre-order.
    entries: Vec<StoredNode>,
    /// Where the first syntax error is.
    error: Option<usize>,
}

struct StoredNode {
    kind: NodeKind,
    grammar_id: u16,
    depth: u32,
    start: u32,
    end: u32,
    line: u32,
    /// The first entry that is not a descendant.
    after: u32,
}

#[derive(Clone, Copy)]
pub struct SyntaxNode<'a> {
    tree: &'a SyntaxTree<'a>,
    at: u32,
}

impl<'a> SyntaxTree<'a> {
    pub fn parse(text: &'a str) -> Self {
        let plain = Self::parse_as(text, &mask::without_comment_runs(text));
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

    pub fn root(&'a self) -> SyntaxNode<'a> {
        SyntaxNode { tree: self, at: 0 }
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
        let (mut depth, mut line) = (0, 1);
        let mut line_ends = memchr::memchr_iter(b'\n', self.text.as_bytes()).peekable();
        loop {
            let node = cursor.node();
            let kind = KINDS.get(usize::from(node.kind_id())).copied().unwrap_or(NodeKind::Error);
            if self.keeps(kind, open.last().map(|(parent, _)| *parent)) {
                let start = node.start_byte() as u32;
                while line_ends.next_if(|end| *end < start as usize).is_some() {
                    line += 1;
                }
                self.entries.push(StoredNode {
                    kind,
                    grammar_id: node.kind_id(),
                    depth: open.len() as u32,
                    start,
                    end: node.end_byte() as u32,
                    line,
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

    fn keeps(&self, kind: NodeKind, parent: Option<usize>) -> bool {
        let Some(parent) = parent else { return true };
        let parent_kind = self.entries[parent].kind;
        match kind {
            NodeKind::Layout | NodeKind::Transparent => false,
            NodeKind::String => parent_kind != NodeKind::String,
            // `x[a:]` is not `x[:a]`, and `x[a,]` is not `x[a]`.
            NodeKind::Colon => parent_kind == NodeKind::Slice,
            NodeKind::Comma => {
                parent_kind == NodeKind::Subscript && self.entries.len() == parent + 3
            }
            _ => true,
        }
    }

    fn close(&mut self, at: usize) {
        let after = self.entries.len();
        let entry = &mut self.entries[at];
        entry.after = after as u32;
        // The grammar accepts a header with no block under it. Python does not.
        if entry.kind == NodeKind::Block && after == at + 1 {
            self.error.get_or_insert(entry.start as usize);
        }
    }
}

impl<'a> SyntaxNode<'a> {
    pub fn kind(self) -> NodeKind {
        self.entry().kind
    }

    pub fn is(self, kind: NodeKind) -> bool {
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
            NodeKind::FunctionDefinition
                | NodeKind::ClassDefinition
                | NodeKind::DecoratedDefinition
        );
        let end = if has_blocks { last.end } else { self.entry().end };
        self.tree.lines.at((end as usize).saturating_sub(1)).max(self.line())
    }

    pub fn depth(self) -> u32 {
        self.entry().depth
    }

    /// Tells apart the kinds that [`NodeKind::Other`] stands for.
    pub fn grammar_id(self) -> u16 {
        self.entry().grammar_id
    }

    /// Children that are more than a keyword or an operator.
    pub fn children(self) -> impl Iterator<Item = SyntaxNode<'a>> + Clone {
        self.parts().filter(|part| {
            !matches!(part.kind(), NodeKind::Token | NodeKind::Comma | NodeKind::Colon)
        })
    }

    pub fn first(self) -> Option<SyntaxNode<'a>> {
        self.children().next()
    }

    pub fn child(self, kind: NodeKind) -> Option<SyntaxNode<'a>> {
        self.parts().find(|part| part.is(kind))
    }

    /// The first keyword or operator.
    pub fn token(self) -> &'a str {
        self.child(NodeKind::Token).map_or("", SyntaxNode::text)
    }

    /// This node and everything below it, in source order.
    pub fn walk(self) -> Walk<'a> {
        Walk { tree: self.tree, next: self.at, end: self.entry().after }
    }

    fn parts(self) -> impl Iterator<Item = SyntaxNode<'a>> + Clone {
        let end = self.entry().after;
        let node = move |at: u32| (at < end).then_some(SyntaxNode { tree: self.tree, at });
        std::iter::successors(node(self.at + 1), move |part| node(part.entry().after))
    }

    fn entry(self) -> &'a StoredNode {
        &self.tree.entries[self.at as usize]
    }
}

pub struct Walk<'a> {
    tree: &'a SyntaxTree<'a>,
    next: u32,
    end: u32,
}

impl<'a> Walk<'a> {
    /// Passes over what is below `node`.
    pub fn skip_below(&mut self, node: SyntaxNode<'a>) {
        self.next = node.entry().after;
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = SyntaxNode<'a>;

    fn next(&mut self) -> Option<SyntaxNode<'a>> {
        let node =
            (self.next < self.end).then_some(SyntaxNode { tree: self.tree, at: self.next })?;
        self.next += 1;
        Some(node)
    }
}

impl NodeKind {
    fn is_leaf(self) -> bool {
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
