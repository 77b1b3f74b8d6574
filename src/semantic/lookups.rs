//! Every place where a file asks another module for a name.

use rustc_hash::FxHashSet;

use super::callable::argument_for;
use super::{FileId, Graph, Hop, Sym, Target, Value};
use crate::python::{Binds, Expr, ExprId, ImportId, Item, Setting, Sieve, SymbolId, Use};

pub struct Lookup<'a> {
    pub kind: LookupKind,
    pub owner: SymbolId,
    pub line: u32,
    pub setting: Setting,
    /// The modules that were asked, from the one that the file names to the one that answered.
    pub hops: Vec<Hop<'a>>,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupKind {
    /// `from shop.tax import rate`
    Import(ImportId),
    /// `tax.rate`
    Attribute,
    /// `rate`, after `from shop.tax import *`
    Star,
}

pub struct KnownCall<'a> {
    pub file: FileId,
    pub site: &'a Use,
    pub function: Sym,
    pub arguments: &'a [Item],
}

impl KnownCall<'_> {
    /// What is passed for the callee's parameter called `name`.
    pub fn argument(&self, graph: &Graph<'_>, name: &str) -> Option<ExprId> {
        argument_for(graph, self.function, name, (graph.facts(self.file), self.arguments))
    }
}

impl<'a> Graph<'a> {
    pub fn lookups(&self, file: FileId) -> Vec<Lookup<'a>> {
        self.lookups_through(file, |_| true)
    }

    /// Those that ask a module which is `wanted`.
    pub fn lookups_through(
        &self,
        file: FileId,
        wanted: impl Fn(FileId) -> bool,
    ) -> Vec<Lookup<'a>> {
        let facts = self.facts(file);
        let (mut lookups, mut hops) = (Vec::new(), Vec::new());
        let mut add = |kind, (owner, line, setting), hops: &mut Vec<Hop<'a>>, target| {
            if !hops.is_empty() {
                self.trace_alternatives(target, hops);
            }
            if hops.iter().any(|hop| wanted(hop.file)) {
                lookups.push(Lookup { kind, owner, line, setting, hops: hops.clone(), target });
            }
            hops.clear();
        };
        let mut names_modules = !self.file(file).stars.is_empty();
        for (import, id) in facts.imports.iter().zip((0..).map(ImportId)) {
            names_modules |= matches!(self.bound(file, id), Target::Module(_));
            if matches!(import.binds, Binds::Member(_)) && self.imported(file, id).module.is_some()
            {
                let (target, at) = (
                    self.trace_import(file, id, &mut hops),
                    (import.owner, import.line, import.setting),
                );
                add(LookupKind::Import(id), at, &mut hops, target);
            }
        }
        for site in facts.uses.iter().filter(|_| names_modules) {
            let (named, at) = (facts.uncalled(site.expr).0, (site.owner, site.line, site.setting));
            self.each_lookup(file, named, &mut hops, &mut |kind, hops, it| add(kind, at, hops, it));
        }
        lookups
    }

    /// Every call that is known to be of one of `functions`, in the order of the files.
    pub fn calls_of(&self, functions: &FxHashSet<Sym>) -> Vec<KnownCall<'a>> {
        if functions.is_empty() {
            return Vec::new();
        }
        let names: FxHashSet<&str> =
            functions.iter().map(|function| self.name(*function)).collect();
        let sieve = Sieve::of(names.iter().copied());
        let calls_in = |file| {
            let facts = self.facts(file);
            let call = |(site, callee, name): (&'a Use, _, _)| {
                (callee != site.expr && names.contains(name)).then_some(())?;
                match self.value(file, callee) {
                    Value::Function(function) if functions.contains(&function) => {
                        let arguments = facts.uncalled(site.expr).1;
                        Some(KnownCall { file, site, function, arguments })
                    }
                    _ => None,
                }
            };
            facts.sifted(sieve).filter_map(call).collect::<Vec<_>>()
        };
        self.map_files(calls_in).into_iter().flatten().collect()
    }

    /// The imports among the bindings of `sym`.
    pub fn imports_of(&self, sym: Sym) -> Vec<ImportId> {
        let facts = self.facts(sym.file);
        let alternatives =
            facts.alternatives(self.symbol(sym).value).into_iter().map(|value| facts.expr(value));
        alternatives
            .filter_map(|value| if let Expr::Import(import) = value { Some(import) } else { None })
            .collect()
    }

    /// A name that is imported in `try` and in `except` is a re-export of both.
    fn trace_alternatives(&self, target: Target, hops: &mut Vec<Hop<'a>>) {
        if let Target::Symbol(sym) = target
            && matches!(
                self.facts(sym.file).expr(self.symbol(sym).value),
                Expr::Either(..) | Expr::Import(_)
            )
        {
            for import in self.imports_of(sym) {
                self.trace_import(sym.file, import, hops);
            }
        }
    }

    /// `found` empties `hops`.
    fn each_lookup(
        &self,
        file: FileId,
        expr: ExprId,
        hops: &mut Vec<Hop<'a>>,
        found: &mut impl FnMut(LookupKind, &mut Vec<Hop<'a>>, Target),
    ) -> Target {
        let facts = self.facts(file);
        let (kind, target) = match facts.expr(expr) {
            Expr::Attribute(object, name) => match self.each_lookup(file, object, hops, found) {
                Target::Module(module) => {
                    (LookupKind::Attribute, self.member(module, facts.name(name), hops))
                }
                _ => return Target::Unknown,
            },
            Expr::Free(_) if !self.file(file).stars.is_empty() => {
                let target = self.trace(file, expr, hops);
                hops.remove(0);
                (LookupKind::Star, target)
            }
            _ => return self.resolve(file, expr),
        };
        found(kind, hops, target);
        target
    }
}
