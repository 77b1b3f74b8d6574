//! Whether what is wanted is really missing, however dynamic the code around it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Wanted;
use crate::capture::Snapshot;
use crate::path::RepoPath;
use crate::python::{self, Traits};
use crate::rules::support::inherited::{Inherited, from_outside};
use crate::rules::support::version::TreeVersion;
use crate::semantic::bodies::UnboundKind;
use crate::semantic::callable::{is_record, left_abstract};
use crate::semantic::callees::Dispatch;
use crate::semantic::dynamic::{DynamicNames, redirects_imports, refuses, sets_own_path};
use crate::semantic::exports::is_package;
use crate::semantic::inheritance::{count_bases, few_subclasses, has_attribute};
use crate::semantic::mapped::{backref_targets, is_declarative};
use crate::semantic::monkeypatches::{Holder, Monkeypatches};
use crate::semantic::name_set::NameSet;
use crate::semantic::{ClassId, FileId, Graph, ModuleId};
use crate::text::is_among;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Absence {
    /// Unseen code may supply the name, so it is reported only if the base defined it.
    IfItWasThere,
    Sure,
}

/// Notebooks, type checkers, build tools and Python 2 define these.
const HOST_NAMES: &str = "SPECPATH WindowsError basestring buffer cmp dbutils display execfile
    get_config get_ipython intern long profile raw_input reveal_locals reveal_type spark unichr
    unicode xrange";

/// Those of `wanted` that are missing. `lost` are the names that the base may have had.
pub fn absences<'w>(
    version: &TreeVersion<'_, '_>,
    wanted: impl Iterator<Item = &'w Wanted>,
    lost: &NameSet<'_>,
) -> FxHashMap<Wanted, Absence> {
    let graph = version.graph;
    let distinct: FxHashSet<&Wanted> = wanted.collect();
    let (dynamic, mixins) = (DynamicNames::new(graph), mixins(graph, &distinct));
    let judge = AbsenceJudge { version, graph, dynamic, mixins };
    let may_count = |(wanted, absence): &(&Wanted, Absence)| {
        let is_deleted = matches!(wanted, Wanted::Name(file, _) if !graph.file(*file).exists);
        *absence == Absence::Sure
            || is_deleted
            || wanted.name().is_none_or(|name| lost.contains(name))
    };
    let judged = distinct.into_iter().filter_map(|it| Some((it, judge.absence(it)?)));
    let judged: Vec<_> = judged.filter(may_count).collect();
    let names = NameSet(judged.iter().filter_map(|(wanted, _)| wanted.name()).collect());
    let patches = if names.0.is_empty() {
        Monkeypatches::default()
    } else {
        Monkeypatches::with(graph, &names)
    };
    let left = judged
        .into_iter()
        .filter_map(|(it, absence)| Some((it, absence.min(judge.despite(&patches, it)?))));
    left.filter(may_count).map(|(wanted, absence)| (wanted.clone(), absence)).collect()
}

struct AbsenceJudge<'j, 'a> {
    version: &'j TreeVersion<'j, 'a>,
    graph: &'j Graph<'a>,
    dynamic: DynamicNames<'j, 'a>,
    mixins: FxHashSet<ClassId>,
}

/// The classes with no base and no constructor that lack several attributes: mixins by their shape.
fn mixins(graph: &Graph<'_>, wanted: &FxHashSet<&Wanted>) -> FxHashSet<ClassId> {
    let lacking = wanted.iter().filter_map(|it| match it {
        Wanted::Attribute(class, _, Dispatch::AnySubclass) => Some(*class),
        _ => None,
    });
    let is_bare = |class: &ClassId| {
        let sym = graph.class(*class).sym;
        count_bases(graph, *class) == 0
            && graph.own_member(sym, "__init__").is_none()
            && !is_record(graph, sym)
    };
    let mut seen = FxHashSet::default();
    lacking.filter(is_bare).filter(|class| !seen.insert(*class)).collect()
}

fn sure_unless(doubt: bool) -> Option<Absence> {
    Some(if doubt { Absence::IfItWasThere } else { Absence::Sure })
}

impl AbsenceJudge<'_, '_> {
    /// Judged by the module or class alone.
    fn absence(&self, wanted: &Wanted) -> Option<Absence> {
        let graph = self.graph;
        match wanted {
            Wanted::Module(file) | Wanted::Name(file, _) if self.is_now_generated(*file) => None,
            Wanted::Module(_) => Some(Absence::IfItWasThere),
            Wanted::Variable(_, _, UnboundKind::EarlyLocal) => Some(Absence::Sure),
            Wanted::Submodule(package, name) => {
                self.lacks_module(*package, name).then_some(Absence::Sure)
            }
            Wanted::Name(file, _) | Wanted::Variable(file, ..) if self.dynamic.in_module(*file) => {
                None
            }
            Wanted::Name(file, name) => {
                if let Some(getter) = graph.own_member(file.module(), "__getattr__") {
                    let refuses = refuses(graph.facts(*file), getter.id, name);
                    return refuses.then_some(Absence::IfItWasThere);
                }
                let stub = graph.file_at(&format!("{}i", graph.path(*file)));
                let may_be_module =
                    is_package(graph, *file) && !self.lacks_module(graph.module_of(*file), name);
                sure_unless(
                    !graph.file(*file).exists
                        || stub.is_some()
                        || may_be_module
                        || self.version.is_sample_code(*file),
                )
            }
            Wanted::Variable(file, name, _) => {
                // Importing a module binds it in its package.
                let is_module = is_package(graph, *file)
                    && graph.submodule(graph.module_of(*file), name).is_some();
                sure_unless(is_module || is_among(HOST_NAMES, name))
            }
            Wanted::Attribute(class, name, through) => self.attribute(*class, name, *through),
            Wanted::PrivateAttribute(class, _) => {
                (!self.dynamic.in_class(*class)).then_some(Absence::Sure)
            }
            Wanted::GuessedAttribute(class, name) => {
                self.attribute(*class, name, Dispatch::AnySubclass).and(Some(Absence::IfItWasThere))
            }
        }
    }

    /// Judged by the monkeypatches in the rest of the project.
    fn despite(&self, patches: &Monkeypatches<'_>, wanted: &Wanted) -> Option<Absence> {
        let graph = self.graph;
        let unless_set =
            |holder, name: &str, is_opened: bool| match patches.assigned.get(&(holder, name)) {
                Some(by_tests) => by_tests.then_some(Absence::IfItWasThere),
                None => sure_unless(is_opened),
            };
        let in_module = |file: &FileId, name| {
            unless_set(Holder::Module(*file), name, patches.opened.contains(&file.module()))
        };
        match wanted {
            Wanted::Module(_)
            | Wanted::Submodule(..)
            | Wanted::Variable(_, _, UnboundKind::EarlyLocal) => Some(Absence::Sure),
            Wanted::Name(file, name) => in_module(file, name),
            Wanted::Variable(file, name, _) => {
                in_module(file, name).min(unless_set(Holder::Builtins, name, false))
            }
            Wanted::PrivateAttribute(_, name) => unless_set(Holder::Object, name, false),
            Wanted::Attribute(class, name, _) | Wanted::GuessedAttribute(class, name) => {
                let is_unclear = matches!(wanted, Wanted::GuessedAttribute(..))
                    || from_outside(graph, *class, name) == Inherited::Obscure;
                (!is_unclear || !patches.members.contains(name.as_str())).then_some(())?;
                // `request.cls.shop = Shop()` in a fixture is how a class of tests gets it.
                let is_of_tests = graph.file(graph.class(*class).sym.file).is_test_code;
                (!is_of_tests || !patches.assigned.contains_key(&(Holder::Object, name)))
                    .then_some(())?;
                let is_opened = graph.ancestors(*class).any(|it| patches.opened.contains(&it.sym));
                if !is_declarative(graph, *class) {
                    return unless_set(Holder::Object, name, is_opened);
                }
                // `setattr(row, field, value)` sets a column, and `x.owner = o` the backref `owner`.
                match backref_targets(graph, name).is_empty() {
                    true => unless_set(Holder::Object, name, false),
                    false => Some(Absence::Sure),
                }
            }
        }
    }

    /// Whether no build step and no import hook is likely to give `package` a module `name`.
    fn lacks_module(&self, package: ModuleId, name: &str) -> bool {
        let (graph, snapshot) = (self.graph, self.version.snapshot);
        // A folder with no `__init__.py` may be one part of a package that is installed.
        let Some(file) = graph.file_of(package).filter(|it| graph.file(*it).exists) else {
            return false;
        };
        let folder = graph.path(file).folder();
        let Some(stem) = folder.join(name) else { return false };
        let package = graph.module_name(file).rsplit('.').next().unwrap_or_default();
        let spellings = [format!("{package}/{name}"), format!("{package}.{name}\"")];
        let is_open = |file| {
            let facts = graph.facts(file);
            redirects_imports(facts) || sets_own_path(facts) || graph.path(file).ends_with(".pyi")
        };
        !(name.starts_with('_')
            || name.split('_').any(|word| is_among(GENERATED_WORDS, word))
            || listed_after(snapshot, &stem).any(|rest| rest.starts_with(['.', '/']))
            || snapshot.settings.excludes(&stem)
            || folder.join(&format!("{name}.py")).is_some_and(|it| snapshot.settings.excludes(&it))
            || graph.packages_above(file).chain([file]).any(is_open)
            || self.build_names(file, &spellings))
    }

    /// Whether a deleted `_version.py` or its like is left to the build to write.
    fn is_now_generated(&self, file: FileId) -> bool {
        let path = self.graph.path(file);
        let package = path.folder();
        !self.graph.file(file).exists
            && path.file_name().split(['_', '.']).any(|word| is_among(GENERATED_WORDS, word))
            && self.build_names(file, &[format!("{}/{}", package.file_name(), path.file_name())])
    }

    /// Whether a build file above `file` holds any of `spellings`.
    fn build_names(&self, file: FileId, spellings: &[String]) -> bool {
        let folders = self.graph.path(file).ancestors().filter_map(RepoPath::new);
        let paths = folders.flat_map(|folder| BUILD_FILES.map(|it| folder.join(it)));
        let mut inputs = paths.filter_map(|it| self.version.snapshot.inputs.get(&it?));
        inputs.any(|input| spellings.iter().any(|it| python::text(&input.bytes).contains(it)))
    }

    fn attribute(&self, class: ClassId, name: &str, through: Dispatch) -> Option<Absence> {
        let graph = self.graph;
        let unless_dynamic = |class: ClassId| match from_outside(graph, class, name) {
            Inherited::Yes => None,
            _ if self.dynamic.in_class(class) => None,
            Inherited::Unlisted if is_declarative(graph, class) => {
                let is_ours =
                    |target| graph.ancestors(class).any(|it| graph.name(it.sym) == target);
                sure_unless(
                    backref_targets(graph, name).into_iter().any(|it| it.is_none_or(is_ours)),
                )
            }
            inherited => sure_unless(inherited != Inherited::No),
        };
        let lacks = |class: &ClassId| {
            (!has_attribute(graph, *class, name)).then(|| unless_dynamic(*class))?
        };
        let (own, others) = match through {
            Dispatch::Exact => (lacks(&class)?, Vec::new()),
            Dispatch::AnySubclass => (lacks(&class)?, few_subclasses(graph, class)?),
            Dispatch::Super => {
                let has_mixins = |it: &ClassId| count_bases(graph, *it) > 1;
                let own = unless_dynamic(class)?;
                (!few_subclasses(graph, class)?.iter().any(has_mixins))
                    .then_some((own, graph.class(class).bases.clone()))?
            }
        };
        let is_partial = match through {
            Dispatch::Exact => false,
            Dispatch::Super if count_bases(graph, class) == 0 => true,
            _ => self.mixins.contains(&class) || is_partial(graph, class),
        };
        let is_mangled = name.starts_with('_') && name.contains("__") && !name.starts_with("__");
        others.iter().map(lacks).chain([Some(own), sure_unless(is_partial || is_mangled)]).min()?
    }
}

/// The rest of each path in the tree that starts with `stem`.
pub fn listed_after<'s>(snapshot: &'s Snapshot, stem: &str) -> impl Iterator<Item = &'s str> {
    let from = snapshot.listing.partition_point(|it| it.as_str() < stem);
    snapshot.listing[from..].iter().map_while(move |it| it.strip_prefix(stem))
}

pub const BUILD_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// A module with one of these in its name is often written by a tool, or kept out of the repository.
const GENERATED_WORDS: &str =
    "build gen generated local parsetab pb2 private rc secret secrets ui version";

/// Whether a class is meant to be completed by classes that the project may not have.
fn is_partial(graph: &Graph<'_>, class: ClassId) -> bool {
    let (sym, subclasses) = (graph.class(class).sym, &graph.class(class).subclasses);
    let name = graph.name(sym);
    ["Mixin", "MixIn", "Base", "Abstract"].iter().any(|it| name.contains(it))
        || graph.symbol(sym).traits.contains(Traits::TYPE_ONLY)
        || (subclasses.is_empty() && left_abstract(graph, class).is_some())
}
