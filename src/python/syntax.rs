//! tree-sitter's tree, copied once into a flat one without comments and punctuation.

mod copy;
mod kinds;

use std::cell::RefCell;

use copy::Copier;
pub use kinds::NodeKind;
use tree_sitter::{Language, Parser};

use super::mask;
use crate::text::Lines;

pub struct SyntaxTree<'a> {
    text: &'a str,
    /// tree-sitter's own line numbers are those of the masked text.
    lines: Lines,
    /// In pre-order.
    entries: Vec<StoredNode>,
    /// Where the first syntax error is.
    error: Option<usize>,
}

#[derive(Debug, PartialEq)]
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
        let error = first_error(parsed.walk());
        let mut copier = Copier::new(text, masked, error.is_none());
        copier.copy(parsed.walk());
        let Copier { entries, empty_block, .. } = copier;
        Self { text, lines: Lines::of(text), entries, error: error.or(empty_block) }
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
    pub fn walk(self) -> Descendants<'a> {
        Descendants { tree: self.tree, next: self.at, end: self.entry().after }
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

pub struct Descendants<'a> {
    tree: &'a SyntaxTree<'a>,
    next: u32,
    end: u32,
}

impl<'a> Descendants<'a> {
    /// Passes over what is below `node`.
    pub fn skip_below(&mut self, node: SyntaxNode<'a>) {
        self.next = node.entry().after;
    }
}

impl<'a> Iterator for Descendants<'a> {
    type Item = SyntaxNode<'a>;

    fn next(&mut self) -> Option<SyntaxNode<'a>> {
        let node =
            (self.next < self.end).then_some(SyntaxNode { tree: self.tree, at: self.next })?;
        self.next += 1;
        Some(node)
    }
}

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
