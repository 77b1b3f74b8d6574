//! A Jupyter notebook's code as one module, with each line where it stands in the JSON.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::Facts;

/// It marks the text as a notebook's. The star stands for the names that a kernel provides.
const FIRST_LINE: &str = "from IPython.display import *  # %%";

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
    metadata: Value,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Source,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Source {
    Lines(Vec<String>),
    Whole(String),
}

/// Absent if `json` is no notebook.
pub fn code(json: &str) -> Option<String> {
    let Notebook { cells, metadata } = serde_json::from_str(json).ok()?;
    let language = ["/kernelspec/language", "/language_info/name"].map(|it| metadata.pointer(it));
    let mut language = language.into_iter().filter_map(|it| it?.as_str());
    if language.next().is_some_and(|it| !it.to_lowercase().starts_with("python")) {
        return Some(String::new());
    }
    let is_start = |line: &str| line.trim_start().starts_with("\"source\":");
    let mut starts = json.lines().enumerate().filter(|(_, line)| is_start(line));
    let mut lines = vec![FIRST_LINE.to_owned()];
    for Cell { cell_type, source } in cells {
        let start = starts.next().map_or(0, |(at, line)| at + usize::from(line.ends_with('[')));
        let source = match source {
            Source::Lines(lines) => lines.concat(),
            Source::Whole(text) => text,
        };
        if cell_type == "code" && is_python(&source) {
            lines.resize(start.max(lines.len()), String::new());
            lines.extend(source.lines().map(without_magic));
        }
    }
    Some(lines.join("\n") + "\n")
}

/// A notebook that is saved on one line has more lines of code than can be cited.
pub fn clamp_lines(facts: &mut Facts, code: &str, bytes: &[u8]) {
    if code.starts_with(FIRST_LINE) {
        let last = crate::text::decode(bytes).lines().count() as u32;
        let uses = facts.uses.iter_mut().map(|it| &mut it.line);
        let imports = facts.imports.iter_mut().map(|it| &mut it.line);
        let symbols = facts.symbols.iter_mut().map(|it| &mut it.line);
        let problem = facts.problem.as_mut().map(|it| &mut it.line);
        uses.chain(imports).chain(symbols).chain(problem).for_each(|line| *line = last.min(*line));
    }
}

/// `%%time` runs the rest of its cell as Python, and `%%bash` does not.
fn is_python(cell: &str) -> bool {
    let magic = cell.trim_start().strip_prefix("%%").and_then(|it| it.split_whitespace().next());
    magic.is_none_or(|it| matches!(it, "time" | "timeit" | "capture" | "prun" | "ipytest"))
}

/// `%time fit()` becomes `fit()`. Any other command becomes a string, as `%run a.py` names a script.
fn without_magic(line: &str) -> String {
    static MAGIC: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(\s*(?:\w+\s*=\s*)?)(?:%time(?:it)?(?:\s+-\w\s*\d*)*\s+(.*)|%%?[a-z]\w*\s*(.*)|![^=].*|[\w.]+\?\??)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let Some(parts) = MAGIC.captures(line) else { return line.to_owned() };
    let part = |index| parts.get(index).map(|it| it.as_str());
    let command = || Value::from(part(3).unwrap_or_default()).to_string();
    parts[1].to_owned() + &part(2).map_or_else(command, str::to_owned)
}
