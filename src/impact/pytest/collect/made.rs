//! Tests that no `def` shows, as code makes them at import.

use crate::project::Suite;
use crate::python::{Expr, ExprId, Facts, SymbolId, SymbolKind};
use crate::semantic::{ClassId, FileId, Graph, Target, Value};

/// Called at a module's top level, these may add tests to it.
const MAKERS: [&str; 4] = ["globals", "locals", "setattr", "scenarios"];

/// Whether importing the file may give it such tests.
pub fn makes_tests(graph: &Graph<'_>, file: FileId, suite: &Suite) -> bool {
    let facts = graph.facts(file);
    let makes = |id| {
        let symbol = facts.symbol(id);
        let callee = match facts.expr(symbol.value) {
            Expr::Call(callee, _) => callee,
            // `TestRules.test_extra = extra`
            Expr::Attribute(_, name) if symbol.kind == SymbolKind::Statement => {
                return suite.is_test_function(facts.name(name));
            }
            _ => return false,
        };
        match symbol.kind {
            // `TestSqlite = make_tests("sqlite")`
            SymbolKind::Variable => {
                facts.class_of(id).is_none() && suite.is_test_class(facts.name(symbol.name))
            }
            // `TestRules.load("rules.txt")`
            SymbolKind::Statement => helper_calls(graph, file, callee, &MAKERS)
                .is_some_and(|helper| graph.file(helper).is_test_code),
            _ => false,
        }
    };
    facts.problem.is_some()
        || sets_test_flags(facts)
        || calls(facts, &MAKERS, |owner| facts.symbol(owner).kind != SymbolKind::Function)
        || facts.symbol_ids().any(makes)
}

/// Whether code in the file sets `__test__` on something, which may make or unmake any test.
pub fn sets_test_flags(facts: &Facts) -> bool {
    facts.may_mention("__test__")
        && facts.exprs.iter().any(|expr| match *expr {
            Expr::Attribute(_, name) | Expr::Str(name) => facts.name(name) == "__test__",
            _ => false,
        })
}

/// The file of the project's function `callee`, if that itself calls one of `names`.
pub fn helper_calls(
    graph: &Graph<'_>,
    file: FileId,
    callee: ExprId,
    names: &[&str],
) -> Option<FileId> {
    let Value::Function(helper) = graph.value(file, callee) else { return None };
    calls(graph.facts(helper.file), names, |owner| owner == helper.id).then_some(helper.file)
}

fn calls(facts: &Facts, names: &[&str], is_caller: impl Fn(SymbolId) -> bool) -> bool {
    facts.may_mention_any(names)
        && facts.calls().any(|(site, callee, _)| {
            is_caller(site.owner)
                && facts.last_name(callee).is_some_and(|name| names.contains(&name))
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
