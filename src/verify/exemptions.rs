//! The lines that a project's settings for coverage.py leave out.

use std::collections::BTreeSet;
use std::path::Path;

use globset::Glob;
use regex::RegexBuilder;

use crate::git::name_on_disk;
use crate::path::RepoPath;
use crate::project::config::{self, ConfigNode};
use crate::python::Ast;
use crate::text::Lines;

/// In the order in which coverage.py looks: the file, a name in its syntax, and what its sections
/// start with.
const FILES: [(&str, &str, &str); 5] = [
    (".coveragerc", "a.ini", ""),
    (".coveragerc.toml", "a.toml", "tool.coverage"),
    ("setup.cfg", "a.ini", "coverage:"),
    ("tox.ini", "a.ini", "coverage:"),
    ("pyproject.toml", "a.toml", "tool.coverage"),
];

const NO_COVER: &str = r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(cover|COVER)";
const NO_BRANCH: &str = r"#\s*(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(branch|BRANCH)";

#[derive(Default)]
pub struct Exemptions {
    pub is_omitted: bool,
    /// A statement on one of these is exempt, with its block.
    pub lines: BTreeSet<u32>,
    /// A condition on one of these need not go both ways.
    pub branches: BTreeSet<u32>,
}

impl Exemptions {
    pub fn of(root: &Path, path: &RepoPath, ast: &Ast) -> Self {
        let found = path.ancestors().find_map(|folder| Some((folder, sections(root, folder)?)));
        let (folder, [run, report]) = found.unwrap_or_default();
        let name = path.relative_to(folder).unwrap_or(path);
        let omitted = [&run, &report].into_iter().flat_map(|section| section.get("omit").lines());
        let matching = |replacing: &str, default: &str, adding: &str| {
            let own = [replacing, adding].into_iter().flat_map(|key| report.get(key).lines());
            let default = Some(default).filter(|_| !report.get(replacing).exists());
            own.map(|(_, it)| it)
                .chain(default)
                .flat_map(|it| lines_matching(it, ast.text()))
                .collect()
        };
        Self {
            is_omitted: omitted
                .flat_map(|(_, line)| line.split(','))
                .any(|it| is_match(it.trim(), name)),
            lines: matching("exclude_lines", NO_COVER, "exclude_also"),
            branches: matching("partial_branches", NO_BRANCH, "partial_also"),
        }
    }
}

/// `run` and `report`, from the first file in `folder` that has either.
fn sections(root: &Path, folder: &str) -> Option<[ConfigNode; 2]> {
    FILES.iter().find_map(|(name, syntax, lead)| {
        let bytes = std::fs::read(root.join(name_on_disk(folder)).join(name)).ok()?;
        let file = config::parse(&RepoPath::new(syntax)?, &bytes).unwrap_or_else(|it| it.recovered);
        let sections = ["run", "report"].map(|section| {
            let places = [
                file.get(&format!("{lead}{section}")),
                file.at(lead).get(section),
                file.get(&format!("coverage:{section}")),
            ];
            places.into_iter().find(|it| it.exists()).cloned().unwrap_or_default()
        });
        sections.iter().any(ConfigNode::exists).then_some(sections)
    })
}

/// As in coverage.py, a pattern without a slash matches a file's name anywhere.
fn is_match(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_start_matches("./");
    let names = [path, &format!("/{path}"), path.rsplit('/').next().unwrap_or(path)];
    Glob::new(pattern)
        .is_ok_and(|glob| names.iter().any(|name| glob.compile_matcher().is_match(name)))
}

fn lines_matching(pattern: &str, text: &str) -> Vec<u32> {
    let Ok(pattern) = RegexBuilder::new(&pattern.replace(r"\Z", r"\z")).multi_line(true).build()
    else {
        return Vec::new();
    };
    let lines = Lines::of(text);
    // `^\s*pass` also takes in the blank lines before, which are no statement's.
    let found = pattern.find_iter(text).filter(|it| !it.is_empty());
    found.flat_map(|it| lines.at(it.start())..=lines.at(it.end() - 1)).collect()
}
