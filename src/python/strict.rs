//! A whole syntax tree, from a parser that refuses what CPython refuses. Facts serve every file;
//! this is for the few that changed.

use ruff_python_ast::helpers::map_callable;
use ruff_python_ast::token::{Token, TokenKind, Tokens};
use ruff_python_ast::{Expr, ExprCall, ModModule, PySourceType, PythonVersion, Stmt, StringFlags};
use ruff_python_parser::{
    Mode, ParseOptions, Parsed, lexer, parse_unchecked, parse_unchecked_source,
};
use ruff_text_size::{Ranged, TextRange};

use super::{MOST_TOKENS, Problem, TreeHashes, decode, semantics};
use crate::text::Lines;

/// A module that is shallow enough for any visitor to recurse through.
pub struct Ast {
    /// Decoded, with every line ended by `\n`. All ranges refer to it.
    text: String,
    parsed: Parsed<ModModule>,
    lines: Lines,
}

#[derive(Clone, Debug)]
pub enum Unparsed {
    /// CPython would refuse it.
    Invalid(Problem),
    /// It may be valid, but is too long or too deep to hold.
    TooLarge,
}

impl Ast {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unparsed> {
        let decoded = decode::decode(bytes);
        if let Some(problem) = decoded.refusal(bytes) {
            return Err(Unparsed::Invalid(problem));
        }
        let ast = Self::of(decoded.text.into_owned())?;
        let mut errors = ast.parsed.errors().iter().map(|it| (it.location, it.error.to_string()));
        let errors = errors.find(|(range, cause)| !ast.is_newer_syntax(*range, cause));
        let Some((range, cause)) = errors.or_else(|| semantics::first_error(&ast.text, ast.body()))
        else {
            return Ok(ast);
        };
        let line = ast.line(range).min(ast.lines.at(ast.text.trim_end().len()));
        Err(Unparsed::Invalid(Problem { line, reason: format!("has a syntax error: {cause}") }))
    }

    /// As much as can be made of a file that may be broken.
    pub fn recovered(bytes: &[u8]) -> Result<Self, Unparsed> {
        Self::of(super::text(bytes))
    }

    fn of(text: String) -> Result<Self, Unparsed> {
        if !is_within_limits(&text) {
            return Err(Unparsed::TooLarge);
        }
        let parsed = parse_unchecked_source(&text, PySourceType::Python);
        Ok(Self { lines: Lines::of(&text), text, parsed })
    }

    /// Whether an error is about what Python 3.15 allows. The parser builds the right tree for these.
    fn is_newer_syntax(&self, range: TextRange, cause: &str) -> bool {
        use TokenKind::*;
        let (all, is_code) = (self.tokens(), |it: &TokenKind| !it.is_trivia());
        let [start, end] =
            [range.start(), range.end()].map(|at| all.partition_point(|it| it.start() < at));
        let mut before = all[..start].iter().rev().map(Token::kind).filter(is_code);
        let is_unpacked = matches!(
            [before.next(), before.next()],
            [Some(DoubleStar), _] | [Some(Star), Some(Lpar)]
        );
        let is_element =
            matches!(all[end..].iter().map(Token::kind).find(is_code), Some(For | Async));
        // `case +1:`, and `{**a if a else b for a in rows}`
        cause.starts_with("Unary '+' is not allowed")
            || (cause.ends_with("expression cannot be used here") && is_unpacked && is_element)
    }

    /// The first thing that Python 3.`minor` does not have yet.
    pub fn newer_than(&self, minor: u8) -> Option<Problem> {
        let options = ParseOptions::from(Mode::Module);
        let version = PythonVersion { major: 3, minor };
        let parsed = parse_unchecked(&self.text, options.with_target_version(version));
        let error = parsed.unsupported_syntax_errors().first()?;
        let reason = format!("has syntax that the project's oldest Python refuses: {error}");
        Some(Problem { line: self.line(error.range), reason })
    }

    pub fn into_hashes(self) -> TreeHashes {
        TreeHashes::of(self.parsed.into_suite())
    }

    pub fn body(&self) -> &[Stmt] {
        self.parsed.suite()
    }

    /// Comments are among them.
    pub fn tokens(&self) -> &Tokens {
        self.parsed.tokens()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of a node or a token.
    pub fn source(&self, node: impl Ranged) -> &str {
        &self.text[node.range()]
    }

    /// What stands between the quotes of a string, as written. Any other token is given whole.
    pub fn string_content(&self, token: &Token) -> &str {
        match token.string_flags().filter(|_| token.kind() == TokenKind::String) {
            Some(flags) => {
                self.source(token.range().add_start(flags.opener_len()).sub_end(flags.closer_len()))
            }
            None => self.source(token),
        }
    }

    /// The line that a node or a token starts on, counted from 1.
    pub fn line(&self, node: impl Ranged) -> u32 {
        self.lines.at(node.start().to_usize())
    }

    pub fn last_line(&self, node: impl Ranged) -> u32 {
        self.lines.at(node.end().to_usize().saturating_sub(1).max(node.start().to_usize()))
    }
}

/// The last name of what is called.
pub fn callee_name(call: &ExprCall) -> &str {
    bare_name(&call.func)
}

/// `c` for `a.b.c`. Empty for a call, and for all else that is no dotted name.
pub fn bare_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(attribute) => attribute.attr.as_str(),
        _ => "",
    }
}

/// `skip` for `pytest.mark.skip`, called or not; empty for what has no name.
pub fn last_name(expr: &Expr) -> &str {
    bare_name(map_callable(expr))
}

/// Whether a condition is written so that it never holds.
pub fn is_never(ast: &Ast, test: &Expr) -> bool {
    matches!(ast.source(test), "False" | "0")
}

/// Visiting or dropping a tree recurses, and a worker thread has 2 MiB of stack.
const MOST_DEPTH: usize = 500;
/// CPython's own limit.
const MOST_BRACKETS: usize = 200;

/// An upper bound on the depth of what stands between two brackets.
#[derive(Default)]
struct Nest {
    /// Since the last comma. Each may add a level.
    operators: usize,
    /// These nest across the commas between their parameters.
    lambdas: usize,
    /// Of the brackets since the last comma.
    deepest_inside: usize,
    deepest: usize,
}

fn is_within_limits(text: &str) -> bool {
    use TokenKind::*;
    let mut lexer = lexer::lex(text, Mode::Module);
    let (mut nest, mut around, mut blocks) = (Nest::default(), Vec::new(), 0_usize);
    for _ in 0..MOST_TOKENS {
        match lexer.next_token() {
            EndOfFile => return true,
            Indent => blocks += 1,
            Dedent => blocks = blocks.saturating_sub(1),
            Newline | Semi if around.is_empty() => nest = Nest::default(),
            Comma => (nest.operators, nest.deepest_inside) = (0, 0),
            Lambda => nest.lambdas += 1,
            Lpar | Lsqb | Lbrace => around.push(std::mem::take(&mut nest)),
            Rpar | Rsqb | Rbrace => {
                let inside = std::mem::replace(&mut nest, around.pop().unwrap_or_default());
                nest.operators += 1;
                nest.deepest_inside = nest.deepest_inside.max(inside.deepest);
            }
            kind if kind.is_operator() || kind.is_non_soft_keyword() => nest.operators += 1,
            _ => {}
        }
        nest.deepest = nest.deepest.max(nest.operators + nest.lambdas + nest.deepest_inside);
        if around.len() > MOST_BRACKETS || blocks + around.len() + nest.deepest > MOST_DEPTH {
            return false;
        }
    }
    false
}
