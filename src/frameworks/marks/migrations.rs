//! The operations of Django and Alembic migrations, and SQL that destroys data.

use ruff_python_ast::Expr;
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_text_size::{Ranged, TextRange};

use super::{Mark, SurfaceKind, among, comes_from, digest_arguments, digest_of, imports_any};
use crate::python::{self, Ast, Facts, SymbolId, SymbolKind};

const DESTRUCTIVE: &str = "RemoveField DeleteModel drop_column drop_table";
/// Arguments that name what an operation works on.
const SUBJECTS: &str = "model_name table_name name column_name old_name";

pub fn is_migration(facts: &Facts) -> bool {
    let defines =
        |name, kind| facts.symbols.iter().any(|it| it.kind == kind && facts.name(it.name) == name);
    (defines("upgrade", SymbolKind::Function) && imports_any(facts, "alembic"))
        || (defines("Migration", SymbolKind::Class)
            && imports_any(facts, "django.db")
            && defines("operations", SymbolKind::Variable))
}

pub fn marks(facts: &Facts, bytes: &[u8]) -> Vec<Mark> {
    // Undoing an addition always drops something.
    let goes_forward = |owner| !facts.name(facts.symbol(owner).name).starts_with("downgrade");
    let mut marks = Vec::new();
    for (site, callee, arguments) in facts.calls().filter(|(site, ..)| goes_forward(site.owner)) {
        let name = facts.last_name(callee).unwrap_or_default();
        let is_operation = comes_from(facts, callee, "django.db.migrations alembic.op");
        if !(is_operation || among(DESTRUCTIVE, name))
            || among("swappable_dependency f get_bind", name)
        {
            continue;
        }
        let subjects = arguments.iter().filter(|it| {
            facts.name(it.keyword).is_empty() || among(SUBJECTS, facts.name(it.keyword))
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
        let digest = digest_arguments(facts, arguments);
        let mark = |thing| Mark::new(SurfaceKind::Migrations, thing, site.owner, site.line, digest);
        marks.push(match (among(DESTRUCTIVE, name), is_one_way) {
            (true, _) => mark(format!("destructive {thing}")).at_tier(3),
            (false, true) => mark(format!("irreversible {thing}")).at_tier(3),
            (false, false) => mark(thing),
        });
    }
    let functions = facts.symbol_ids().filter(|id| facts.symbol(*id).kind == SymbolKind::Function);
    let steps =
        functions.filter(|id| facts.name(facts.symbol(*id).name) != "upgrade" && goes_forward(*id));
    marks.extend(steps.map(|id| {
        Mark::whole(SurfaceKind::Migrations, format!("`{}`", facts.qualified_name(id)), facts, id)
    }));
    marks.extend(sql_marks(bytes).into_iter().filter(|it| goes_forward(facts.symbol_at(it.line))));
    marks
}

/// The statements in `sql` that destroy data, each with its line.
pub fn destructive_sql(sql: &str) -> Vec<(u32, String)> {
    const STARTS: &[[&str; 2]] = &[
        ["drop", "table"],
        ["drop", "column"],
        ["drop", "schema"],
        ["drop", "database"],
        ["delete", "from"],
        ["truncate", "table"],
    ];
    let lines = (1..)
        .zip(sql.lines())
        .map(|(line, text)| (line, text.split("--").next().unwrap_or_default()));
    let words = lines
        .flat_map(|(line, text)| text.split([' ', '\t', ';', ',']).map(move |word| (line, word)));
    let words: Vec<_> = words
        .filter(|(_, word)| !word.is_empty() && !among("if exists", &word.to_lowercase()))
        .collect();
    let statement = |at: usize| {
        let is = |offset: usize, wanted: &str| {
            words.get(at + offset).is_some_and(|it| it.1.eq_ignore_ascii_case(wanted))
        };
        let starts = STARTS.iter().any(|[a, b]| is(0, a) && is(1, b));
        let length = if starts { 3 } else { is(0, "truncate").then_some(2)? };
        let text: Vec<_> =
            words[at..].iter().take(length).map(|(_, word)| word.replace('`', "")).collect();
        Some((words[at].0, format!("destructive `{}`", text.join(" "))))
    };
    (0..words.len()).filter_map(statement).collect()
}

/// The arguments that hold the SQL which goes forward.
#[derive(Default)]
struct ForwardSql(Vec<TextRange>);

impl<'a> Visitor<'a> for ForwardSql {
    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Expr::Call(call) = expr
            && among("RunSQL execute", python::callee_name(call))
        {
            self.0.extend(call.arguments.find_argument_value("sql", 0).map(Ranged::range));
        }
        walk_expr(self, expr);
    }
}

/// Facts keep no long strings, so the SQL is read from the text.
fn sql_marks(bytes: &[u8]) -> Vec<Mark> {
    let Ok(ast) = Ast::parse(bytes) else { return Vec::new() };
    let mut forward = ForwardSql::default();
    forward.visit_body(ast.body());
    let tokens = forward.0.iter().flat_map(|range| ast.tokens().in_range(*range));
    let mut marks = Vec::new();
    for token in
        tokens.filter(|it| matches!(it.kind(), TokenKind::String | TokenKind::FStringMiddle))
    {
        let (sql, first) = (ast.string_content(token), ast.line(token));
        let mark = |line, thing| {
            Mark::new(SurfaceKind::Migrations, thing, SymbolId::MODULE, line, digest_of(sql))
        };
        let found = destructive_sql(sql);
        if found.is_empty() && sql.contains('\n') {
            marks.push(mark(first, "raw SQL".to_owned()));
        }
        marks.extend(
            found.into_iter().map(|(line, thing)| mark(first + line - 1, thing).at_tier(3)),
        );
    }
    marks
}
