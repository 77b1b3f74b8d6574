//! The operations of Django and Alembic migrations, and SQL that destroys data.

use std::sync::LazyLock;

use regex::Regex;
use ruff_python_ast::Expr;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_text_size::{Ranged, TextRange};

use super::{Declaration, Kind, comes_from, digest_arguments, digest_of, imports_any, is_among};
use crate::python::{self, Ast, Facts, SymbolId, SymbolKind};

const DESTRUCTIVE: &str = "RemoveField DeleteModel drop_column drop_table";
/// Arguments that name what an operation works on.
const SUBJECTS: &str = "model_name table_name name column_name old_name";
/// Arguments that do nothing to a database on the way forward.
const INERT: &str = "bases managers reverse_code reverse_sql elidable";

pub fn is_migration(facts: &Facts) -> bool {
    let defines =
        |name, kind| facts.symbols.iter().any(|it| it.kind == kind && facts.name(it.name) == name);
    (defines("upgrade", SymbolKind::Function) && imports_any(facts, "alembic"))
        || (defines("Migration", SymbolKind::Class)
            && imports_any(facts, "django.db")
            && defines("operations", SymbolKind::Variable))
}

pub fn find(facts: &Facts, bytes: &[u8]) -> Vec<Declaration> {
    // Undoing an addition always drops something.
    let goes_forward = |owner| !facts.name(facts.symbol(owner).name).starts_with("downgrade");
    let mut found = Vec::new();
    for (site, callee, arguments) in facts.calls().filter(|(site, ..)| goes_forward(site.owner)) {
        let name = facts.last_name(callee).unwrap_or_default();
        let is_operation = comes_from(facts, callee, "django.db.migrations alembic.op");
        if !(is_operation || is_among(DESTRUCTIVE, name))
            || is_among("swappable_dependency f get_bind", name)
        {
            continue;
        }
        let subjects = arguments.iter().filter(|it| {
            facts.name(it.keyword).is_empty() || is_among(SUBJECTS, facts.name(it.keyword))
        });
        let subjects: Vec<_> = subjects
            .filter_map(|it| facts.string(it.value))
            .filter(|it| !it.contains(' '))
            .take(2)
            .collect();
        let mut thing = format!("`{name}`");
        if !subjects.is_empty() {
            thing += &format!(" of `{}`", subjects.join("."));
        }
        let is_one_way =
            name == "RunPython" && facts.argument(arguments, 1, "reverse_code").is_none();
        let acting = arguments.iter().filter(|it| !is_among(INERT, facts.name(it.keyword)));
        let digest = digest_arguments(facts, &Vec::from_iter(acting.cloned()));
        let item = |thing| Declaration::new(Kind::Migrations, thing, site.owner, site.line, digest);
        found.push(match (is_among(DESTRUCTIVE, name), is_one_way) {
            (true, _) => item(format!("destructive {thing}")).at_tier(3),
            (false, true) => item(format!("irreversible {thing}")).at_tier(3),
            (false, false) => item(thing),
        });
    }
    let functions = facts.symbol_ids().filter(|id| facts.symbol(*id).kind == SymbolKind::Function);
    let steps =
        functions.filter(|id| facts.name(facts.symbol(*id).name) != "upgrade" && goes_forward(*id));
    found.extend(steps.map(|id| {
        Declaration::whole(Kind::Migrations, format!("`{}`", facts.qualified_name(id)), facts, id)
    }));
    found.extend(raw_sql(bytes).into_iter().filter(|it| goes_forward(facts.symbol_at(it.line))));
    found
}

/// The statements in `sql` that destroy data, each with its line.
pub fn destructive_sql(sql: &str) -> Vec<(u32, String)> {
    // A comment matches too, so that nothing in it does. So does the body of a stored function.
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix) --.* | \bas\s+\$\w*\$ (?s:.*?) \$\w*\$ | (?:^|[\s;,])
            ( drop\s+(?:table|column|schema|database) | delete\s+from | truncate(?:\s+table)? )
            (?:\s+if\s+exists)? (?: \s+([^\s;,]+) | \s*$ )";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let (mut line, mut counted) = (1, 0);
    let statements = STATEMENT.captures_iter(sql).filter_map(|found| {
        let verb = found.get(1)?;
        line += sql[counted..verb.start()].matches('\n').count() as u32;
        counted = verb.start();
        let words = verb.as_str().split_whitespace().chain(found.get(2).map(|it| it.as_str()));
        Some((line, format!("destructive `{}`", Vec::from_iter(words).join(" ").replace('`', ""))))
    });
    statements.collect()
}

/// The arguments that hold the SQL which goes forward.
#[derive(Default)]
struct ForwardSql(Vec<TextRange>);

impl<'a> Visitor<'a> for ForwardSql {
    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::Call(call) = expr
            && is_among("RunSQL execute", python::callee_name(call))
        {
            self.0.extend(call.arguments.find_argument_value("sql", 0).map(Ranged::range));
        }
        walk_expr(self, expr);
    }
}

/// Facts keep no long strings, so the SQL is read from the text.
fn raw_sql(bytes: &[u8]) -> Vec<Declaration> {
    let Ok(ast) = Ast::parse(bytes) else { return Vec::new() };
    let mut forward = ForwardSql::default();
    forward.visit_body(ast.body());
    let tokens = forward.0.iter().flat_map(|range| ast.tokens().in_range(*range));
    let mut found = Vec::new();
    for token in
        tokens.filter(|it| matches!(it.kind(), TokenKind::String | TokenKind::FStringMiddle))
    {
        let (sql, first) = (ast.string_content(token), ast.line(token));
        let item = |line, thing| {
            Declaration::new(Kind::Migrations, thing, SymbolId::MODULE, line, digest_of(sql))
        };
        let destructive = destructive_sql(sql);
        if destructive.is_empty() && sql.contains('\n') {
            found.push(item(first, "raw SQL".to_owned()));
        }
        let destructive = destructive.into_iter();
        found.extend(destructive.map(|(line, thing)| item(first + line - 1, thing).at_tier(3)));
    }
    found
}
