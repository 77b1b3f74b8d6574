//! Tests that no `def` shows, as code makes them at import.

use super::left_out::sets_test_flags;
use crate::graph::{ClassId, FileId, Graph, Target, Value};
use crate::project::Suite;
use crate::python::{Expr, ExprId, Facts, SymbolId, SymbolKind};

/// Called at a module's top level, these may add tests to it.
const MAKERS: [&str; 4] = ["globals", "locals", "setattr", "scenarios"];

/// Whether importing the file may give it such tests.
pub fn makes_tests(graph: &Graph<'_>, file: FileId, suite: &Suite) -> bool {
    let facts = graph.facts(file);
    let makes = |id| {
        let symbol = facts.symbol(id);
        let Expr::Call(callee, _) = facts.expr(symbol.value) else { return false };
        match symbol.kind {
            // `TestSqlite = make_tests("sqlite")`
            SymbolKind::Variable => {
                facts.class_of(id).is_none() && suite.is_test_class(facts.name(symbol.name))
            }
            // `TestRules.load("rules.txt")`
            SymbolKind::Statement => matches!(graph.value(file, callee), Value::Function(helper)
                if graph.file(helper.file).is_test_code
                    && calls_maker(graph.facts(helper.file), |owner| owner == helper.id)),
            _ => false,
        }
    };
    facts.problem.is_some()
        || sets_test_flags(facts)
        || calls_maker(facts, |owner| facts.symbol(owner).kind != SymbolKind::Function)
        || facts.symbol_ids().any(makes)
}

fn calls_maker(facts: &Facts, is_caller: impl Fn(SymbolId) -> bool) -> bool {
    facts.may_mention_any(&MAKERS)
        && facts.calls().any(|(site, callee, _)| {
            is_caller(site.owner)
                && facts.last_name(callee).is_some_and(|name| MAKERS.contains(&name))
        })
}

/// The class in `Machine.TestCase`, which is how Hypothesis makes a test of a state machine.
pub fn state_machine(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<ClassId> {
    let facts = graph.facts(file);
    let Expr::Attribute(object, name) = facts.expr(expr) else { return None };
    match (facts.name(name) == "TestCase").then(|| graph.resolve(file, object))? {
        Target::Symbol(class) => graph.class_id(class),
        _ => None,
    }
}
