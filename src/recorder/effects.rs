//! Finds where code alters what is not its own. A definition that runs no such code at import
//! matters only to those who use what it defines.

use crate::python::{Expr, ExprId, Facts, Role, Setting, SymbolKind};
use crate::record::written_by;
use crate::semantic::{FileId, Foreign, Graph, Target, is_stdlib};

pub struct SideEffect {
    pub line: u32,
    /// It is in a function's body.
    pub is_deferred: bool,
}

pub fn find(graph: &Graph<'_>, file: FileId) -> Vec<SideEffect> {
    let facts = graph.facts(file);
    let calls = facts.uses.iter().filter(|site| {
        let callee = facts.uncalled(site.expr).0;
        (callee != site.expr || site.role == Role::Decorator)
            && graph.resolve(file, callee) == Target::Outside
            && facts.dotted(callee).is_some_and(|name| may_alter_state(&name))
    });
    let calls = calls.map(|it| SideEffect {
        line: it.line,
        is_deferred: it.setting.contains(Setting::DEFERRED),
    });
    let writers = written_by(facts).filter(|(_, target)| is_shared(facts, *target)).map(|it| it.0);
    // A framework's base class may register its subclasses.
    let is_registered = |id: &_| {
        graph.class_id(file.sym(*id)).is_some_and(|it| graph.class(it).foreign > Foreign::Container)
    };
    let symbols =
        writers.chain(facts.symbol_ids().filter(is_registered)).map(|id| facts.symbol(id));
    let symbols = symbols
        .map(|it| SideEffect { line: it.line, is_deferred: it.kind == SymbolKind::Function });
    calls.chain(symbols).collect()
}

/// Whether `a.b[c].d` begins with a module's variable, a module or a class.
fn is_shared(facts: &Facts, target: ExprId) -> bool {
    match facts.expr(target) {
        Expr::Attribute(_, name) if facts.name(name) == "__class__" => true,
        Expr::Attribute(object, _) | Expr::Index(object, _) | Expr::Call(object, _) => {
            is_shared(facts, object)
        }
        Expr::Either(a, b) => is_shared(facts, a) || is_shared(facts, b),
        Expr::Free(name) => matches!(facts.name(name), "globals" | "type"),
        other => matches!(other, Expr::Symbol(_) | Expr::Import(_) | Expr::ReceiverClass(_)),
    }
}

/// For the dotted name of a function from outside the project.
fn may_alter_state(name: &str) -> bool {
    const MODULES: &str =
        "atexit copyreg locale logging os shutil sqlite3 subprocess sys threading";
    const VERBS: &str = "add filter getcontext install register seed set signal simplefilter";
    let Some((path, last)) = name.rsplit_once('.') else { return name == "exec" };
    let top = path.split('.').next().unwrap_or(path);
    let is_harmless =
        matches!(top, "pytest" | "dict" | "int" | "list" | "object" | "str" | "tuple" | "type");
    !is_harmless
        && path != "os.path"
        && (!is_stdlib(top)
            || MODULES.split(' ').any(|module| module == top)
            || VERBS.split(' ').any(|verb| last.starts_with(verb)))
}
