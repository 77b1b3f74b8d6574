//! Bytes to facts, which depend on those bytes alone. The only user of the two parsers:
//! tree-sitter, which is lenient and reads every file, and ruff's, which is strict.

mod decode;
mod digest;
pub mod embedded;
pub mod expressions;
mod extract;
mod facts;
mod hashes;
mod lex;
mod mask;
mod notebook;
mod query;
mod semantics;
mod sieve;
mod strict;
mod syntax;
mod template;

pub use facts::*;
pub use hashes::TreeHashes;
pub use sieve::Sieve;
pub use strict::{Ast, Unparsed, bare_name, callee_name, is_never, last_name};
pub use template::{TemplateReference, template_file, template_references};

/// The grammar's version, for the packet. A test holds it to `Cargo.lock`.
pub const PARSER: &str = "tree-sitter-python 0.25.0";

/// Parsing takes some 350 bytes a token, and a table of 8 MiB can have eight million.
const MOST_TOKENS: usize = 1_000_000;

/// Never fails: a broken file yields what can be recovered, and [`Facts::problem`].
pub fn facts(bytes: &[u8]) -> Facts {
    let source = decode::decode(bytes);
    if source.text.contains('\0') {
        return Facts::unreadable("holds binary data");
    }
    let mut facts = extract::extract(&source.text);
    facts.problem = source.problem().or(facts.problem);
    notebook::clamp_lines(&mut facts, &source.text, bytes);
    facts
}

/// The file as Python reads it, with every line ended by `\n`.
pub fn text(bytes: &[u8]) -> String {
    decode::decode(bytes).text.into_owned()
}

/// Each comment in `text` with its line. Text in strings is not mistaken for one.
pub fn comments(text: &str) -> Vec<(u32, &str)> {
    let lines = crate::text::Lines::of(text);
    lex::tokens(text)
        .filter(|token| token.kind == lex::TokenKind::Comment)
        .map(|token| (lines.at(token.range.start), &text[token.range]))
        .collect()
}

#[cfg(test)]
mod tests;
