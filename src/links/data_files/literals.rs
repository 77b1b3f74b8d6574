//! Strings that may be paths, and how their code treats them.

use rustc_hash::FxHashSet;

use crate::python::{Expr, ExprId, Facts, SymbolKind};

/// The path that a string is, or the known part of one that is put together.
pub fn path_in(facts: &Facts, expr: ExprId) -> Option<&str> {
    let text = match facts.expr(expr) {
        Expr::Str(text) => facts.name(text),
        Expr::Join(parts) => {
            let mut texts =
                facts.items(parts).iter().rev().filter_map(|part| facts.string(part.value));
            let text = texts.find(|text| text.contains('/'))?;
            let is_end =
                facts.items(parts).last().and_then(|last| facts.string(last.value)) == Some(text);
            if is_end { text } else { text.rsplit_once('/')?.0 }
        }
        _ => return None,
    };
    let before_wildcard = text
        .split_once('*')
        .map_or(text, |(start, _)| start.rsplit_once('/').map_or("", |(folder, _)| folder));
    let path = before_wildcard.rsplit("./").next()?.trim_matches('/');
    (!path.is_empty()).then_some(path)
}

/// Whether `tail` is the last parts of `path`.
pub fn ends_with_path(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What one Python file does with files.
pub struct FileUsage<'a> {
    /// The values that it hands to something that takes a path, or keeps under such a name.
    pub paths: FxHashSet<ExprId>,
    /// The extensions of the names that it computes, as in `f"{name}.json"`.
    pub computed: FxHashSet<&'a str>,
    /// The names of files that it only writes.
    pub outputs: FxHashSet<ExprId>,
    /// It goes through what some folder holds.
    pub lists: bool,
    /// It reads some file, or has one read.
    pub reads: bool,
}

impl<'a> FileUsage<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        const LISTERS: [&str; 7] =
            ["glob", "listdir", "iterdir", "scandir", "walk", "copytree", "find_examples"];
        const READERS: [&str; 9] = [
            "open", "read_", "load", "get_data", "resource", "template", "__file__", "snapshot",
            "golden",
        ];
        let (mut paths, mut computed) = (FxHashSet::default(), FxHashSet::default());
        let mut note = |value: ExprId| {
            paths.insert(value);
            if let Expr::Sequence(span) | Expr::Join(span) = facts.expr(value) {
                paths.extend(facts.items(span).iter().map(|item| item.value));
            }
        };
        for expr in &facts.exprs {
            match *expr {
                Expr::Call(callee, arguments) => {
                    let takes_paths = facts.last_name(callee).is_some_and(speaks_of_files);
                    let arguments = facts.items(arguments).iter();
                    arguments
                        .filter(|it| takes_paths || speaks_of_files(facts.name(it.keyword)))
                        .for_each(|it| note(it.value));
                }
                Expr::Join(parts) => {
                    let end = facts.items(parts).last().and_then(|it| facts.string(it.value));
                    computed.extend(end.and_then(|it| it.rsplit_once('.')).map(|(_, it)| it));
                }
                _ => {}
            }
        }
        let variables = facts.symbols.iter().filter(|it| it.kind == SymbolKind::Variable);
        variables.filter(|it| speaks_of_files(facts.name(it.name))).for_each(|it| note(it.value));
        let lists = facts.may_mention_any(&LISTERS);
        let reads = lists || facts.may_mention_any(&READERS);
        Self { paths, computed, outputs: outputs(facts), lists, reads }
    }
}

/// The strings that only ever end the path of a file that is written.
///
/// ```python
/// (folder / "index.html").write_text(page)
/// ```
fn outputs(facts: &Facts) -> FxHashSet<ExprId> {
    let is_write_mode = |mode: Option<ExprId>| {
        mode.and_then(|it| facts.string(it)).is_some_and(|it| it.starts_with(['w', 'x']))
    };
    // For each value, the call that makes a path of it, or else what is done with it.
    let (mut joined, mut written, mut other) =
        (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for (expr, id) in facts.exprs.iter().zip((0..).map(ExprId)) {
        let (Expr::Call(_, span) | Expr::Sequence(span) | Expr::Dict(span) | Expr::Join(span)) =
            *expr
        else {
            continue;
        };
        let (callee, mut items) = (facts.uncalled(id).0, facts.items(span));
        match (facts.expr(callee), facts.last_name(callee), items) {
            (_, Some("joinpath" | "join"), [folders @ .., last]) => {
                joined.push((last.value, id));
                items = folders;
            }
            (Expr::Free(_), Some("open"), [path, rest @ ..])
                if is_write_mode(facts.argument(items, 1, "mode")) =>
            {
                written.insert(path.value);
                items = rest;
            }
            (Expr::Attribute(path, _), Some(method), _) => {
                let writes = matches!(method, "write_text" | "write_bytes")
                    || method == "open" && is_write_mode(facts.argument(items, 0, "mode"));
                if writes { &mut written } else { &mut other }.insert(path);
            }
            _ => {}
        }
        other.extend(items.iter().map(|item| item.value));
    }
    other.extend(
        facts.symbols.iter().map(|it| it.value).chain(facts.stores.iter().map(|it| it.value)),
    );
    let (outputs, read): (Vec<_>, Vec<_>) =
        joined.into_iter().partition(|(_, path)| written.contains(path) && !other.contains(path));
    other.extend(read.into_iter().map(|(name, _)| name));
    outputs.into_iter().map(|(name, _)| name).filter(|name| !other.contains(name)).collect()
}

/// `joinpath`, `load_fixture`, `DATA_DIR`, `FileSystemLoader`.
fn speaks_of_files(name: &str) -> bool {
    const PARTS: &str = "path file dir folder root load open join glob walk resource fixture \
        template copytree get_data read_";
    let name = name.to_lowercase();
    !name.is_empty() && PARTS.split(' ').any(|part| name.contains(part))
}
