//! What the change did, worded once so that the findings of several rules group under it.

use rustc_hash::FxHashMap;

use crate::evidence::Evidence;
use crate::impact::{SymbolDiff, signature};
use crate::packet::{Cause, Location, Side, SymbolChange};
use crate::python::SymbolKind;
use crate::semantic::dynamic::DynamicNames;
use crate::semantic::{FileId, Graph, Sym};

pub struct Causes<'e, 'a> {
    pub evidence: &'e Evidence<'a>,
    /// Those of the tree.
    pub dynamic: DynamicNames<'e, 'a>,
    /// By the symbol at the base.
    diffs: FxHashMap<Sym, &'e SymbolDiff>,
    /// By a symbol of the tree that has moved: the file that it came from.
    origins: FxHashMap<Sym, FileId>,
}

impl<'e, 'a> Causes<'e, 'a> {
    pub fn new(evidence: &'e Evidence<'a>) -> Self {
        let diffs = evidence.changed.symbols.iter();
        let diffs = diffs.filter_map(|diff| Some((diff.file.sym(diff.before?), diff))).collect();
        let moved = evidence.changed.symbols.iter();
        let origins = moved.filter_map(|diff| Some((diff.sym()?, diff.elsewhere?.file))).collect();
        let dynamic = DynamicNames::new(evidence.graph);
        Self { evidence, dynamic, diffs, origins }
    }

    pub fn deleted_module(&self, file: FileId) -> Cause {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let subject = base.module_name(file).to_owned();
        let says = match self.other_name(file) {
            Some(new) => format!("The module `{subject}` moved to `{}`", graph.module_name(new)),
            None => format!("The module `{subject}` was removed"),
        };
        Cause { says, subject, at: at_base(base, file, 1) }
    }

    /// The module in `file` had `name` at the base, and lacks it now.
    pub fn lost_name(&self, file: FileId, name: &str) -> Cause {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let mut hops = Vec::new();
        base.member(base.module_of(file), name, &mut hops);
        // The definition explains more than a re-export of it.
        let mut had =
            hops.iter().rev().filter_map(|hop| base.own_member(hop.file.module(), hop.name));
        match had.find(|sym| self.is_gone(*sym)) {
            Some(sym) if !graph.file(sym.file).exists && self.other_name(sym.file).is_some() => {
                self.deleted_module(sym.file)
            }
            Some(sym) => self.lost_symbol(sym),
            None => Cause {
                says: format!("`{}` no longer provides `{name}`", base.module_name(file)),
                subject: format!("{}.{name}", base.module_name(file)),
                at: at_base(base, file, hops.first().map_or(1, |hop| hop.line.max(1))),
            },
        }
    }

    /// `class`, a symbol of the base, had the attribute `name` and lacks it now.
    pub fn lost_attribute(&self, class: Sym, name: &str) -> Cause {
        let base = self.evidence.base();
        let member = base.class_id(class).and_then(|class| base.class_member(class, name));
        if let Some(member) = member.filter(|member| self.is_gone(*member)) {
            return self.lost_symbol(member);
        }
        let mro = base.class_id(class).into_iter().flat_map(|it| &base.class(it).mro);
        let first_to_assign = mro.rev().find(|it| base.has_field(**it, name));
        let class = first_to_assign.map_or(class, |it| base.class(*it).sym);
        Cause {
            says: format!("`{}` no longer has `{name}`", base.qualified_name(class)),
            subject: format!("{}.{name}", dotted(base, class)),
            at: at_base(base, class.file, base.symbol(class).line),
        }
    }

    /// `what` follows the name of `now`, a symbol of the tree.
    pub fn altered(&self, now: Sym, what: &str) -> Cause {
        let graph = &self.evidence.graph;
        let says = format!("`{}` {what}", graph.qualified_name(now));
        Cause { says, subject: dotted(graph, now), at: graph.location(now) }
    }

    /// The function that was `before` at the base is `now`.
    pub fn new_signature(&self, before: Sym, now: Sym) -> Cause {
        let old = self.evidence.base().facts(before.file);
        let new = self.evidence.graph.facts(now.file);
        self.altered(now, &signature::describe(old, before.id, new, now.id))
    }

    /// What `sym` was at the base, if it was there under its name or has moved.
    pub fn earlier(&self, sym: Sym) -> Option<Sym> {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let name = graph.qualified_name(sym);
        let defined = |file| {
            base.symbol_named(file, &name).filter(|it| base.symbol(*it).kind > SymbolKind::Import)
        };
        defined(sym.file).or_else(|| {
            let outermost = graph.symbol_named(sym.file, name.split('.').next()?)?;
            defined(*self.origins.get(&outermost)?)
        })
    }

    /// The other end of a file's renaming.
    pub fn other_name(&self, file: FileId) -> Option<FileId> {
        self.evidence.changed.renamed.get(&file).copied()
    }

    fn is_gone(&self, before: Sym) -> bool {
        let diff = self.diffs.get(&before);
        diff.is_some_and(|diff| diff.now.is_none() || diff.change == SymbolChange::Renamed)
    }

    fn lost_symbol(&self, before: Sym) -> Cause {
        let (graph, base) = (&self.evidence.graph, self.evidence.base());
        let (name, diff) = (base.qualified_name(before), self.diffs[&before]);
        let removed = at_base(base, before.file, base.symbol(before).line);
        let (what, at) = match (diff.sym(), diff.elsewhere) {
            (Some(now), _) => {
                (format!("was renamed to `{}`", graph.name(now)), graph.location(now))
            }
            (None, Some(to)) => (format!("moved to `{}`", graph.module_name(to.file)), removed),
            (None, None) if base.symbol(before).kind == SymbolKind::Import => {
                (format!("is no longer imported by `{}`", base.module_name(before.file)), removed)
            }
            (None, None) => ("was removed".to_owned(), removed),
        };
        Cause { says: format!("`{name}` {what}"), subject: dotted(base, before), at }
    }
}

/// "; did you mean `rate`?", if one of `known` is evidently what `wanted` was meant to be.
pub fn did_you_mean<'k>(wanted: &str, known: impl Iterator<Item = &'k str>) -> String {
    const LEAST_LIKENESS: f64 = 0.7;
    /// So that many faults among many names take linear time.
    const MOST_COMPARED: usize = 500;
    let likeness = |name: &str| {
        let of = strsim::normalized_damerau_levenshtein;
        (of(&wanted.to_lowercase(), &name.to_lowercase()), of(wanted, name))
    };
    let others = known.take(MOST_COMPARED).filter(|name| *name != wanted);
    let close = others
        .map(|name| (likeness(name), name))
        .filter(|((alike, _), _)| *alike >= LEAST_LIKENESS);
    // Of names that differ only in case, the one that is written most alike.
    let best = close.max_by(|(a, _), (b, _)| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    best.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// `shop.tax.Rate.apply`
pub fn dotted(graph: &Graph<'_>, sym: Sym) -> String {
    format!("{}.{}", graph.module_name(sym.file), graph.qualified_name(sym))
}

pub fn at_base(base: &Graph<'_>, file: FileId, line: u32) -> Location {
    Location { path: base.path(file).clone(), line, side: Side::Base }
}
