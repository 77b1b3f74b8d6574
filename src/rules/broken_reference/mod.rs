//! Something that was removed, renamed or moved is still used.

mod references;

use rustc_hash::{FxHashMap, FxHashSet};

use self::references::{Reference, Wanted};
use super::Draft;
use super::causes::Causes;
use super::certainty::{self, MAX_SUBCLASSES};
use super::losses::Losses;
use crate::evidence::Evidence;
use crate::graph::{ClassId, FileId, Graph, Target, Value, is_stdlib};
use crate::packet::Cause;
use crate::path::RepoPath;
use crate::project;
use crate::python::{self, Expr};

pub fn find<'a>(
    evidence: &Evidence<'a>,
    causes: &Causes<'_, 'a>,
    losses: &Losses<'_>,
) -> Vec<Draft> {
    if losses.files.is_empty() {
        return Vec::new();
    }
    let (graph, names) = (&evidence.graph, &losses.names);
    let files: Vec<FileId> = graph
        .map_files(|file| {
            (losses.files.contains(&file) || names.may_be_in(graph.facts(file))).then_some(file)
        })
        .into_iter()
        .flatten()
        .collect();
    let mut found = references::in_code(graph, &files, names);
    found.extend(references::in_links(graph, &evidence.links, names));
    let selected = evidence.snapshot.selected.iter().map(|it| &it.path);
    let project_files = selected.filter(|path| {
        matches!(path.file_name(), "pyproject.toml" | "setup.py" | "setup.cfg")
            || project::is_requirements(path)
    });
    let (project_files, assigned) = (project_files.collect(), assigned(graph, &files, losses));
    let judge = Judge { evidence, causes, project_files, assigned };
    let mut verdicts: FxHashMap<Wanted, Option<Cause>> = FxHashMap::default();
    let mut texts = FxHashMap::default();
    let draft = |Reference { wanted, at, within, message }| {
        let cause = verdicts.entry(wanted).or_insert_with_key(|it| judge.cause(it)).clone()?;
        let lines: &Vec<String> = texts.entry(at.path.clone()).or_insert_with(|| {
            let bytes = evidence.snapshot.inputs.get(&at.path).map_or(&[][..], |it| &it.bytes);
            python::text(bytes).lines().map(str::to_owned).collect()
        });
        let name = cause.subject.rsplit('.').next().unwrap_or_default();
        let is_excused = blocks_around(lines, at.line)
            .any(|header| is_fallback(header) || declares_type_parameter(header, name));
        (!is_excused).then(|| Draft::new(cause, at, within, message))
    };
    found.into_iter().filter_map(draft).collect()
}

struct Judge<'j, 'a> {
    evidence: &'j Evidence<'a>,
    causes: &'j Causes<'j, 'a>,
    /// The selected files that can declare a dependency.
    project_files: Vec<&'a RepoPath>,
    assigned: FxHashSet<(Option<FileId>, &'a str)>,
}

impl Judge<'_, '_> {
    /// Present if what is wanted is surely missing now, and was there at the base.
    fn cause(&self, wanted: &Wanted) -> Option<Cause> {
        match wanted {
            Wanted::Module(file) => self.is_gone(*file).then(|| self.causes.deleted_module(*file)),
            Wanted::Name(file, name) => self.lost_name(*file, name),
            Wanted::Attribute { class, name, through } => {
                self.lost_attribute(*class, name, *through)
            }
        }
    }

    fn is_gone(&self, file: FileId) -> bool {
        let Evidence { graph, snapshot, .. } = self.evidence;
        let (path, name) = (graph.path(file), graph.module_name(file));
        let stem = path.trim_end_matches("/__init__.py").trim_end_matches(".py");
        // A namespace package may have taken its place, or a compiled module, which gets a stub.
        let is_new = |stub: FileId| !self.evidence.base().file(stub).exists;
        let has_new_stub = graph.file_at(&format!("{stem}.pyi")).is_some_and(is_new);
        let has_heir = has_new_stub || graph.files_under(stem).any(|it| graph.file(it).exists) || {
            let from = snapshot.listing.partition_point(|it| it.as_str() < stem);
            let mut alike = snapshot.listing[from..].iter().map_while(|it| it.strip_prefix(stem));
            alike.any(|rest| {
                rest.starts_with('.')
                    && [".pyx", ".so", ".pyd", ".c", ".py.in"].iter().any(|end| rest.ends_with(end))
            })
        };
        let top = name.split('.').next().unwrap_or_default();
        let is_whole_package = graph.packages_above(file).all(|it| !graph.file(it).exists);
        path.ends_with(".py")
            && !has_heir
            && !(is_whole_package && (is_stdlib(top) || self.is_new_dependency(top)))
            && !graph.packages_above(file).any(|it| certainty::redirects_imports(graph.facts(it)))
            && self.evidence.base().file(file).exists
    }

    /// A copy that was kept in the repository may have given way to the distribution.
    fn is_new_dependency(&self, name: &str) -> bool {
        let snapshot = self.evidence.snapshot;
        let mentions = |input: Option<&crate::capture::Input>| {
            let text = input.map(|it| python::text(&it.bytes).to_lowercase().replace('-', "_"));
            text.map_or(0, |text| text.matches(&name.to_lowercase()).count())
        };
        self.project_files.iter().any(|path| {
            mentions(snapshot.inputs.get(*path))
                > mentions(snapshot.base.as_ref().and_then(|base| base.get(*path)))
        })
    }

    fn lost_name(&self, file: FileId, name: &str) -> Option<Cause> {
        let graph = &self.evidence.graph;
        if !graph.file(file).exists && self.is_gone(file) {
            return Some(self.causes.deleted_module(file));
        }
        if certainty::is_open_module(graph, file)
            || self.assigned.contains(&(Some(file), name))
            || !(graph.file(file).exists || super::product::is_package(graph, file))
        {
            return None;
        }
        let base = self.evidence.base();
        let module = base.module_of(file);
        let file = base.file_of(module)?;
        let was_there = match base.member(module, name, &mut Vec::new()) {
            Target::Symbol(_) | Target::Module(_) | Target::Outside => true,
            Target::Lazy(_) => base.facts(file).names().any(|it| it == name),
            Target::Missing(_) | Target::TooFar | Target::Unknown => false,
        };
        was_there.then(|| self.causes.lost_name(file, name))
    }

    fn lost_attribute(&self, class: ClassId, name: &str, through: Through) -> Option<Cause> {
        let graph = &self.evidence.graph;
        let may_have = |class: &ClassId| {
            certainty::has_attribute(graph, *class, name)
                || certainty::may_conjure(graph, *class, name)
        };
        let subclasses = || graph.descendants(class, MAX_SUBCLASSES);
        let is_missing = match through {
            Through::Exact => !may_have(&class),
            Through::AnySubclass => !may_have(&class) && !subclasses()?.iter().any(may_have),
            Through::Super => {
                let has_mixins = |it: &ClassId| {
                    graph
                        .facts(graph.class(*it).sym.file)
                        .items(graph.symbol(graph.class(*it).sym).bases)
                        .len()
                        > 1
                };
                !graph.class(class).bases.iter().any(may_have)
                    && !certainty::may_conjure(graph, class, name)
                    && !subclasses()?.iter().any(has_mixins)
            }
        };
        if !is_missing || self.assigned.contains(&(None, name)) {
            return None;
        }
        let base = self.evidence.base();
        let before = base.class_id(self.causes.earlier(graph.class(class).sym)?)?;
        let holders = match through {
            Through::Super => &base.class(before).bases[..],
            Through::Exact | Through::AnySubclass => &[before],
        };
        let holder = holders.iter().find(|it| certainty::has_attribute(base, **it, name))?;
        Some(self.causes.lost_attribute(base.class(*holder).sym, name))
    }
}

/// Which classes may answer for an attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Through {
    Exact,
    AnySubclass,
    Super,
}

/// The lost names that product code sets from outside: on a module, or on any other object.
fn assigned<'a>(
    graph: &Graph<'a>,
    files: &[FileId],
    losses: &Losses<'_>,
) -> FxHashSet<(Option<FileId>, &'a str)> {
    let mut found = FxHashSet::default();
    for &file in files.iter().filter(|file| !graph.file(**file).is_test_code) {
        let facts = graph.facts(file);
        let set = references::assignments(facts).filter(|(object, name)| {
            losses.names.contains(name) && !matches!(facts.expr(*object), Expr::Receiver(_))
        });
        found.extend(set.map(|(object, name)| match graph.value(file, object) {
            Value::Module(module) => (graph.file_of(module), name),
            _ => (None, name),
        }));
    }
    found
}

/// The line itself, and the first line of each block that it is in.
fn blocks_around(lines: &[String], line: u32) -> impl Iterator<Item = &str> {
    let mut depth = usize::MAX;
    let above = lines.iter().take(line as usize).rev().take(2000);
    above.filter_map(move |line| {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        let is_outer = indent < depth && code.starts_with(char::is_alphabetic);
        is_outer.then(|| {
            depth = indent;
            code
        })
    })
}

/// What runs only once the new name has failed is there for other versions.
fn is_fallback(header: &str) -> bool {
    header.starts_with("except")
        && ["ImportError", "ModuleNotFoundError", "AttributeError"]
            .iter()
            .any(|it| header.contains(it))
}

/// `def first[T](items)` takes the place of `T = TypeVar("T")`.
fn declares_type_parameter(header: &str, name: &str) -> bool {
    let Some((start, rest)) = header.split_once('[') else { return false };
    let mut words = rest.split(|c: char| !c.is_alphanumeric() && c != '_');
    ["def ", "async def ", "class ", "type "].iter().any(|it| start.starts_with(it))
        && !start.contains(['(', '='])
        && (rest.trim().is_empty() || words.any(|word| word == name))
}
