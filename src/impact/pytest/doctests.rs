//! Tests that call `doctest` themselves.

use crate::capture::Snapshot;
use crate::links::data_files::ends_with_path;
use crate::path::RepoPath;
use crate::python::{Expr, ExprId};
use crate::semantic::{FileId, Graph, Sym, Value};

/// One call, and the files whose examples it may run.
pub struct DoctestRun {
    pub owner: Sym,
    pub line: u32,
    pub paths: Vec<RepoPath>,
}

pub fn doctest_runs(snapshot: &Snapshot, graph: &Graph<'_>) -> Vec<DoctestRun> {
    let with_examples = std::sync::LazyLock::new(|| {
        let inputs = snapshot.inputs.iter().filter(|(_, input)| has_examples(&input.bytes));
        inputs.map(|(path, _)| path).collect::<Vec<_>>()
    });
    let in_file = |file| {
        let facts = graph.facts(file);
        let mut runs = Vec::new();
        if !facts.imports.iter().any(|import| facts.name(import.module) == "doctest") {
            return runs;
        }
        for (site, callee, arguments) in facts.calls() {
            let first = arguments.first().filter(|it| !is_option(facts.name(it.keyword)));
            let (takes_text, named) = match facts.last_name(callee) {
                Some("testmod" | "DocTestSuite" | "run_docstring_examples") => {
                    (false, first.map_or(Some(vec![file]), |it| modules(graph, file, it.value)))
                }
                Some("DocTestFinder") => (false, None),
                Some("testfile" | "DocFileSuite" | "DocTestParser") => (true, None),
                _ => continue,
            };
            let text = first.and_then(|it| facts.string(it.value)).filter(|_| arguments.len() == 1);
            let may_be_meant = |path: &&RepoPath| {
                takes_text != path.ends_with(".py")
                    && text.is_none_or(|text| ends_with_path(path, text.trim_start_matches("../")))
            };
            let paths = match named {
                Some(files) => files.into_iter().map(|it| graph.path(it).clone()).collect(),
                None => with_examples.iter().copied().filter(may_be_meant).cloned().collect(),
            };
            runs.push(DoctestRun { owner: file.sym(site.owner), line: site.line, paths });
        }
        runs
    };
    graph.map_files(in_file).into_iter().flatten().collect()
}

fn has_examples(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b">>> ").is_some()
}

fn is_option(keyword: &str) -> bool {
    !matches!(keyword, "" | "m" | "module" | "f" | "filename")
}

/// The modules that `expr` is, names or is defined in. Absent if it may be any.
fn modules(graph: &Graph<'_>, file: FileId, expr: ExprId) -> Option<Vec<FileId>> {
    let facts = graph.facts(file);
    if let Expr::Element(list) = facts.expr(expr)
        && let Expr::Sequence(items) = facts.expr(facts.through_constant(list))
    {
        let each = facts.items(items).iter().map(|item| modules(graph, file, item.value));
        return each.collect::<Option<Vec<_>>>().map(|lists| lists.concat());
    }
    let module = match graph.value(file, expr) {
        Value::Module(module) => graph.file_of(module)?,
        Value::Function(function) => function.file,
        Value::Class { class, .. } => graph.class(class).sym.file,
        _ => graph.named(file, facts.string(expr)?)?.file,
    };
    Some(vec![module])
}
