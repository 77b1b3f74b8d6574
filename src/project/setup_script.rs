//! The literal arguments of `setup()` in a `setup.py`, which is never run.

use std::collections::BTreeMap;

use memchr::memmem;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprCall, Keyword, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use super::node::{ConfigNode, ConfigValue};
use crate::python::{Ast, callee_name};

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
pub fn arguments(bytes: &[u8]) -> ConfigNode {
    let names = |tool: &&str| memmem::find(bytes, tool.as_bytes()).is_some();
    if !["setuptools", "distutils", "skbuild"].iter().any(names) {
        return ConfigNode::default();
    }
    let Ok(ast) = Ast::recovered(bytes) else { return ConfigNode::default() };
    let Script { variables, setup: Some(call), .. } = Script::of(&ast) else {
        return ConfigNode::default();
    };
    let mut reader = LiteralReader { ast: &ast, variables, budget: BUDGET };
    ConfigNode { line: ast.line(call), value: reader.keywords(call, 0) }
}

/// The script's tokens without what only describes the project, such as its version. Absent if it
/// does not parse.
pub fn essence(bytes: &[u8]) -> Option<Vec<String>> {
    let ast = Ast::parse(bytes).ok()?;
    let mut descriptions = Script::of(&ast).descriptions;
    descriptions.sort_by_key(|range| range.start());
    let is_description = |range: TextRange| {
        let after = descriptions.partition_point(|it| it.start() <= range.start());
        descriptions[..after].last().is_some_and(|it| it.contains_range(range))
    };
    let tokens = ast.tokens().iter().filter(|it| !it.kind().is_trivia());
    let kept = tokens.filter(|token| !is_description(token.range()));
    Some(kept.map(|token| ast.source(token).trim().to_owned()).collect())
}

#[derive(Default)]
struct Script<'a> {
    variables: FxHashMap<&'a str, &'a Expr>,
    setup: Option<&'a ExprCall>,
    descriptions: Vec<TextRange>,
}

impl<'a> Script<'a> {
    fn of(ast: &'a Ast) -> Self {
        let mut script = Self::default();
        script.visit_body(ast.body());
        script
    }

    fn note(&mut self, name: &str, value: &Expr) {
        if DESCRIPTIVE.contains(&&*name.trim_matches('_').to_lowercase()) {
            self.descriptions.push(value.range());
        }
    }
}

impl<'a> Visitor<'a> for Script<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let assigned = match statement {
            Stmt::Assign(it) => it.targets.first().zip(Some(&*it.value)),
            Stmt::AnnAssign(it) => Some(&*it.target).zip(it.value.as_deref()),
            _ => None,
        };
        if let Some((Expr::Name(name), value)) = assigned {
            self.variables.insert(name.id.as_str(), value);
            self.note(name.id.as_str(), value);
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.setup = expr.as_call_expr().filter(|call| callee_name(call) == "setup").or(self.setup);
        walk_expr(self, expr);
    }

    fn visit_keyword(&mut self, keyword: &'a Keyword) {
        self.note(keyword.arg.as_ref().map_or("", |name| name.as_str()), &keyword.value);
        self.visit_expr(&keyword.value);
    }
}

struct LiteralReader<'a> {
    ast: &'a Ast,
    variables: FxHashMap<&'a str, &'a Expr>,
    budget: usize,
}

impl LiteralReader<'_> {
    fn value(&mut self, expr: &Expr, depth: usize) -> ConfigNode {
        if depth > DEEPEST || self.budget == 0 {
            return ConfigNode::default();
        }
        self.budget -= 1;
        let value = match expr {
            Expr::StringLiteral(text) => ConfigValue::Text(text.value.to_str().to_owned()),
            Expr::Name(name) => {
                let value = self.variables.get(name.id.as_str()).copied();
                return value.map(|value| self.value(value, depth + 1)).unwrap_or_default();
            }
            Expr::List(list) => self.list(&list.elts, depth),
            Expr::Tuple(tuple) => self.list(&tuple.elts, depth),
            // `["a"] + more`
            Expr::BinOp(sum) => return self.value(&sum.left, depth + 1),
            Expr::Dict(dict) => {
                let entries = dict.items.iter().filter_map(|item| {
                    let key = self.value(item.key.as_ref()?, depth + 1).as_str()?.to_owned();
                    Some((key, self.value(&item.value, depth + 1)))
                });
                ConfigValue::Table(entries.collect())
            }
            Expr::Call(call) if callee_name(call) == "dict" => self.keywords(call, depth),
            // `find_packages("src")` says what `find = {where = "src"}` says in TOML.
            Expr::Call(call) if callee_name(call).starts_with("find_") => {
                let folder = call.arguments.find_argument_value("where", 0);
                let folder = folder.map(|it| self.value(it, depth + 1)).unwrap_or_default();
                ConfigValue::Table([("where".to_owned(), folder)].into())
            }
            _ => ConfigValue::Absent,
        };
        ConfigNode { line: self.ast.line(expr), value }
    }

    fn list(&mut self, items: &[Expr], depth: usize) -> ConfigValue {
        ConfigValue::List(items.iter().map(|item| self.value(item, depth + 1)).collect())
    }

    fn keywords(&mut self, call: &ExprCall, depth: usize) -> ConfigValue {
        let mut table = BTreeMap::new();
        for keyword in call.arguments.keywords.iter() {
            match (&keyword.arg, self.value(&keyword.value, depth + 1)) {
                (Some(name), node) => drop(table.insert(name.to_string(), node)),
                (None, ConfigNode { value: ConfigValue::Table(more), .. }) => table.extend(more),
                (None, _) => {}
            }
        }
        ConfigValue::Table(table)
    }
}
