//! Comments in Python files that a tool acts on.

use std::collections::BTreeMap;

use ruff_python_ast::script::ScriptTag;
use rustc_hash::FxHashMap;

use super::effect::Concern;
use crate::python;

/// What an edit to a module's comments is about, each with a line of the new file that shows it.
pub fn comment_concerns(old: Option<&[u8]>, new: Option<&[u8]>) -> BTreeMap<Concern, u32> {
    let [old, new] = [old, new].map(|bytes| python::text(bytes.unwrap_or_default()));
    let mut found = BTreeMap::new();
    let metadata = |text: &str| {
        let tag = ScriptTag::parse(text.as_bytes())?;
        Some(tag.metadata().split_whitespace().collect::<String>())
    };
    if metadata(&old) != metadata(&new) {
        let line = new.lines().position(|line| line == "# /// script").unwrap_or_default();
        found.insert(Concern::Dependencies, line as u32 + 1);
    }
    let interpreter = |text: &str| Some(text.strip_prefix("#!")?.lines().next()?.trim().to_owned());
    if interpreter(&old).is_some_and(|old| !new.is_empty() && Some(old) != interpreter(&new)) {
        found.insert(Concern::Build, 1);
    }
    let mut before: FxHashMap<String, usize> = FxHashMap::default();
    directives(&old).for_each(|(_, directive)| *before.entry(directive).or_default() += 1);
    let is_new = |(_, directive): &(u32, String)| {
        let left = before.get_mut(directive).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_none()
    };
    found.extend(directives(&new).find(is_new).map(|(line, _)| (Concern::Checkers, line)));
    found
}

/// Each instruction to a checker, without its spaces.
fn directives(text: &str) -> impl Iterator<Item = (u32, String)> {
    const STARTS: &str = "type:ignore noqa nosec nosemgrep pragma:no pyright: mypy: ty:ignore \
        pyrefly: pylint:disable pylint:skip ruff: flake8: pyre-ignore pyre-fixme";
    python::comments(text).into_iter().flat_map(|(line, comment)| {
        let parts = comment.split('#').map(|it| it.replace(' ', "").to_lowercase());
        let known = parts.filter(|it| STARTS.split(' ').any(|start| it.starts_with(start)));
        known.map(move |directive| (line, directive))
    })
}
