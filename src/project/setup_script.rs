//! The literal arguments of `setup()` in a `setup.py`, which is never run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::config::{Node, Value};
use super::tokens::{self, Token, TokenKind, bracketed, keyword};

/// Arguments and variables that only describe the project.
const DESCRIPTIVE: &[&str] = &[
    "version",
    "description",
    "long_description",
    "long_description_content_type",
    "author",
    "author_email",
    "maintainer",
    "maintainer_email",
    "url",
    "download_url",
    "project_urls",
    "license",
    "classifiers",
    "keywords",
    "platforms",
];

/// How many values are read at most, as names can refer to each other without end.
const BUDGET: usize = 20_000;
const DEEPEST: usize = 12;

/// The keyword arguments as a table, which is absent if this is no packaging script.
pub fn arguments(text: &str) -> Node {
    if !["setuptools", "distutils", "skbuild"].iter().any(|tool| text.contains(tool)) {
        return Node::default();
    }
    let tokens = tokens::code(text);
    let is_call = |at: &usize| {
        tokens[*at - 1].is("setup") && tokens[*at].is("(") && !tokens[*at - 2].is("def")
    };
    let Some(call) = (2..tokens.len()).rfind(is_call) else { return Node::default() };
    let variables = statements(&tokens[..call]).filter_map(keyword).collect();
    let mut reader = Reader { variables, budget: BUDGET };
    Node { line: tokens[call].line, value: reader.keywords(&tokens[call..], 0) }
}

/// The script's code without what only describes the project, such as its version.
pub fn essence(text: &str) -> Vec<&str> {
    let tokens = tokens::code(text);
    let (mut kept, mut at) = (Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        kept.push(token.text);
        let is_descriptive =
            |name: &str| DESCRIPTIVE.contains(&&*name.trim_matches('_').to_lowercase());
        at += match keyword(&tokens[at..]) {
            Some((name, value)) if is_descriptive(name) => 2 + expression(value).len(),
            _ => 1,
        };
    }
    kept
}

struct Reader<'t, 'a> {
    variables: FxHashMap<&'a str, &'t [Token<'a>]>,
    budget: usize,
}

impl Reader<'_, '_> {
    fn value(&mut self, tokens: &[Token], depth: usize) -> Node {
        if depth > DEEPEST || self.budget == 0 {
            return Node::default();
        }
        self.budget -= 1;
        let value = match tokens {
            [] => Value::Absent,
            _ if tokens.iter().all(|token| token.kind == TokenKind::String) => {
                Value::Text(tokens.iter().map(|token| token.text).collect())
            }
            [name] => {
                let value = self.variables.get(name.text).copied().unwrap_or_default();
                return self.value(value, depth + 1);
            }
            [open, ..] if open.is("[") || open.is("(") => {
                Value::List(bracketed(tokens).iter().map(|it| self.value(it, depth + 1)).collect())
            }
            [open, ..] if open.is("{") => {
                let entries = bracketed(tokens).into_iter().filter_map(|entry| match entry {
                    [key, colon, value @ ..] if colon.is(":") => {
                        Some((key.text.to_owned(), self.value(value, depth + 1)))
                    }
                    _ => None,
                });
                Value::Table(entries.collect())
            }
            [name, open, ..] if open.is("(") && name.is("dict") => {
                self.keywords(&tokens[1..], depth)
            }
            [name, open, ..] if open.is("(") && name.text.starts_with("find_") => {
                // `find_packages("src")` says what `find = {where = "src"}` says in TOML.
                let folder = bracketed(&tokens[1..]).into_iter().find_map(|it| match keyword(it) {
                    Some((name, value)) => (name == "where").then_some(value),
                    None => Some(it),
                });
                let folder = self.value(folder.unwrap_or_default(), depth + 1);
                Value::Table([("where".to_owned(), folder)].into())
            }
            [_, dot, rest @ ..] if dot.is(".") && rest.len() > 1 => {
                return self.value(rest, depth + 1);
            }
            _ => Value::Absent,
        };
        Node { line: tokens.first().map_or(0, |token| token.line), value }
    }

    fn keywords(&mut self, call: &[Token], depth: usize) -> Value {
        let mut table = BTreeMap::new();
        for argument in bracketed(call) {
            if let Some((name, value)) = keyword(argument) {
                table.insert(name.to_owned(), self.value(value, depth + 1));
            } else if let [star, _, spread @ ..] = argument
                && star.is("*")
                && let Value::Table(more) = self.value(spread, depth + 1).value
            {
                table.extend(more);
            }
        }
        Value::Table(table)
    }
}

fn statements<'t, 'a>(mut tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    std::iter::from_fn(move || {
        let statement;
        (statement, tokens) = tokens.split_at_checked(expression(tokens).len().max(1))?;
        Some(statement)
    })
}

/// The tokens up to the next comma, closing bracket or line outside brackets.
fn expression<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        let is_new_line = at > 0 && token.line > tokens[at - 1].line;
        if depth == 0 && (is_new_line || token.is(",") || token.nesting() < 0) {
            return &tokens[..at];
        }
        depth += token.nesting();
    }
    tokens
}
