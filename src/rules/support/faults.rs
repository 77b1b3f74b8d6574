//! The faults that a change introduced: those of the code now, less those at the base.
//!
//! A rule only says what is wrong with some files in one version of the project. It is asked about
//! the changed files, and about the others that mention a name which the change bears on.

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::causes::Causes;
use super::focus::Focus;
use super::version::TreeVersion;
use crate::evidence::Evidence;
use crate::packet::{Cause, Location, Side};
use crate::python::{Expr, ExprId, Facts, Setting, SymbolId, Use};
use crate::rules::Draft;
use crate::semantic::bodies::Raises;
use crate::semantic::name_set::NameSet;
use crate::semantic::{FileId, Graph, Value};

/// Something that fails when its line runs. `T` is what the rule needs to explain it.
pub struct Fault<T> {
    pub site: FaultSite,
    pub failure: Raises,
    /// Identifies the fault when its code moves, such as the name that is missing.
    pub gist: String,
    /// If false, it is reported only where the base shows that the code once worked.
    pub is_sure: bool,
    pub detail: T,
}

#[derive(Clone, Copy)]
pub struct FaultSite {
    pub file: FileId,
    pub owner: SymbolId,
    pub line: u32,
    pub at_import: bool,
}

pub struct FaultSearch<'e, 'a> {
    pub evidence: &'e Evidence<'a>,
    pub causes: &'e Causes<'e, 'a>,
    pub focus: Focus<'a>,
    pub now: TreeVersion<'e, 'a>,
    before: OnceCell<TreeVersion<'e, 'a>>,
    /// By file: the attributes that each definition at the base asked of objects of unknown class.
    untyped: RefCell<FxHashMap<FileId, FxHashSet<(SymbolId, &'a str)>>>,
}

impl<'e, 'a> FaultSearch<'e, 'a> {
    pub fn new(causes: &'e Causes<'e, 'a>) -> Self {
        let (evidence, (before, untyped)) = (causes.evidence, Default::default());
        let (focus, now) = (Focus::of(evidence), TreeVersion::new(evidence, Side::Current));
        Self { evidence, causes, focus, now, before, untyped }
    }

    /// The new faults among those that `find` sees in the changed files and wherever `words` are.
    pub fn introduced<T: Send>(
        &self,
        words: &[&NameSet<'_>],
        find: impl Fn(&TreeVersion<'e, 'a>, &[FileId]) -> Vec<Fault<T>>,
    ) -> Vec<Fault<T>> {
        let now = unguarded(&self.now, find(&self.now, &self.focus.files(self.now.graph, words)));
        if !now.iter().any(|fault| fault.is_sure) {
            return now;
        }
        let before = self.before.get_or_init(|| TreeVersion::new(self.evidence, Side::Base));
        let mut files: Vec<FileId> = now.iter().map(|fault| fault.site.file).collect();
        files.extend(&self.focus.changed);
        files.sort_unstable();
        files.dedup();
        let old = find(before, &files).into_iter().filter(|fault| fault.is_sure).collect();
        self.without_old(now, before, unguarded(before, old))
    }

    /// A finding at `site`. `says` follows the name of the definition that it is in.
    pub fn draft(&self, site: FaultSite, cause: Cause, says: &str) -> Draft {
        let graph = self.now.graph;
        let within = graph.qualified_name(site.file.sym(site.owner));
        let who =
            if within == "<module>" { "the module".to_owned() } else { format!("`{within}`") };
        let at = Location::new(graph.path(site.file), site.line);
        Draft::new(cause, at, within, format!("{who} {says}"))
    }

    /// Whether the same code asked for `attribute` at the base, of an object whose class was not
    /// known then. A new annotation uncovers such a fault, but does not introduce it.
    pub fn was_untyped(&self, site: FaultSite, attribute: &str) -> bool {
        let (graph, base) = (self.now.graph, self.evidence.base());
        let owner = site.file.sym(site.owner);
        let is_same = |it: &_| base.symbol(*it).digests.body == graph.symbol(owner).digests.body;
        let Some(earlier) = self.causes.earlier(owner).filter(is_same) else { return false };
        let mut untyped = self.untyped.borrow_mut();
        let untyped = untyped.entry(earlier.file).or_insert_with(|| {
            let (facts, values) = (base.facts(earlier.file), base.values(earlier.file));
            let asked = facts.uses.iter().flat_map(|site| {
                let links = attributes_of(facts, facts.uncalled(site.expr).0);
                let unknown = links.filter(|(object, _)| values.of(*object) == Value::Unknown);
                unknown.map(|(_, name)| (site.owner, name))
            });
            asked.collect()
        });
        untyped.contains(&(earlier.id, attribute))
    }

    /// `now` without the faults that the base had, in the same definition, the same file or anywhere.
    fn without_old<T>(
        &self,
        mut now: Vec<Fault<T>>,
        before: &TreeVersion<'_, '_>,
        mut old: Vec<Fault<T>>,
    ) -> Vec<Fault<T>> {
        // A name that seemed undefined at import at the base too must come from somewhere unseen.
        let supplied = old.iter().filter(|it| it.site.at_import && it.failure == Raises::NAME);
        let supplied: FxHashSet<_> = supplied.map(|it| (it.site.file, &it.gist)).collect();
        now.retain(|fault| !supplied.contains(&(fault.site.file, &fault.gist)));
        let owner = |graph: &Graph<'_>, it: FaultSite| graph.qualified_name(it.file.sym(it.owner));
        let (graph, base) = (self.now.graph, before.graph);
        cancel(
            &mut now,
            &mut old,
            |it| (it.file, owner(graph, it)),
            |it| (it.file, owner(base, it)),
        );
        cancel(&mut now, &mut old, |it| it.file, |it| it.file);
        // Code can have moved only into a changed file.
        cancel(&mut now, &mut old, |it| self.focus.changed.contains(&it.file), |_| true);
        now
    }
}

/// Removes from both lists the faults that agree in their gist and their place.
fn cancel<T, P: Eq + Hash>(
    new: &mut Vec<Fault<T>>,
    old: &mut Vec<Fault<T>>,
    new_place: impl Fn(FaultSite) -> P,
    old_place: impl Fn(FaultSite) -> P,
) {
    let take_one = |count: &mut usize| count.checked_sub(1).map(|less| *count = less).is_some();
    let mut left: FxHashMap<_, usize> = FxHashMap::default();
    old.iter().for_each(|it| *left.entry((old_place(it.site), it.gist.clone())).or_default() += 1);
    new.retain(|it| !left.get_mut(&(new_place(it.site), it.gist.clone())).is_some_and(take_one));
    old.retain(|it| left.get_mut(&(old_place(it.site), it.gist.clone())).is_some_and(take_one));
}

/// Leaves out what the code expects to fail, there or elsewhere in the same definition.
fn unguarded<T: Send>(version: &TreeVersion<'_, '_>, mut faults: Vec<Fault<T>>) -> Vec<Fault<T>> {
    let files: FxHashSet<FileId> = faults.iter().map(|fault| fault.site.file).collect();
    let readings: FxHashMap<_, _> =
        files.into_par_iter().filter_map(|file| Some((file, version.reading(file)?))).collect();
    let is_expected = |Fault { site, failure, .. }: &Fault<T>| {
        readings.get(&site.file).is_none_or(|it| it.guards.expects(site.line, *failure))
    };
    let is_lookup = |fault: &&Fault<T>| fault.failure.intersects(Raises::NAME | Raises::ATTRIBUTE);
    let key = |fault: &Fault<T>| (fault.site.file, fault.site.owner, fault.gist.clone());
    let probed: FxHashSet<_> =
        faults.iter().filter(is_lookup).filter(|it| is_expected(it)).map(key).collect();
    faults.retain(|fault| !is_expected(fault) && !probed.contains(&key(fault)));
    for Fault { site, is_sure, .. } in &mut faults {
        *is_sure &=
            !readings[&site.file].guards.is_waived(site.line) && !version.is_sample_code(site.file);
    }
    faults
}

/// The attributes in `a.b.c`, last first, each with its object.
pub fn attributes_of(facts: &Facts, expr: ExprId) -> impl Iterator<Item = (ExprId, &str)> {
    let link = |expr| match facts.expr(expr) {
        Expr::Attribute(object, name) => Some((object, facts.name(name))),
        _ => None,
    };
    std::iter::successors(link(expr), move |(object, _)| link(*object))
}

impl FaultSite {
    /// For a line that is not known to run at import.
    pub fn new(file: FileId, owner: SymbolId, line: u32) -> Self {
        Self { file, owner, line, at_import: false }
    }

    pub fn of(file: FileId, site: &Use) -> Self {
        let at_import = !site.setting.contains(Setting::DEFERRED);
        Self { file, owner: site.owner, line: site.line, at_import }
    }
}
