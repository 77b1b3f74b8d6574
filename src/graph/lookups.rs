//! Every place where a file asks another module for a name.

use rustc_hash::FxHashSet;

use super::{FileId, Graph, Hop, Sym, Target, Value};
use crate::python::{Binds, Expr, ExprId, ImportId, Item, Setting, SymbolId, Use};

/// For this many names, a search of a file's text is quicker than a look at each of its calls.
const MAX_SEARCHED: usize = 32;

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
        let Sym { file, id } = self.function;
        let facts = graph.facts(file);
        let receiver =
            usize::from(facts.class_of(id).is_some() && !facts.has_decorator(id, "staticmethod"));
        let position = facts
            .parameters_of(id)
            .iter()
            .skip(receiver)
            .position(|it| facts.name(it.name) == name)?;
        graph.facts(self.file).argument(self.arguments, position, name)
    }
}

impl<'a> Graph<'a> {
    pub fn lookups(&self, file: FileId) -> Vec<Lookup<'a>> {
        let facts = self.facts(file);
        let mut lookups = Vec::new();
        let mut names_modules = !self.file(file).stars.is_empty();
        for (import, id) in facts.imports.iter().zip((0..).map(ImportId)) {
            names_modules |= matches!(self.bound(file, id), Target::Module(_));
            if matches!(import.binds, Binds::Member(_)) && self.imported(file, id).module.is_some()
            {
                let mut hops = Vec::new();
                let target = self.trace_import(file, id, &mut hops);
                let (kind, owner, line, setting) =
                    (LookupKind::Import(id), import.owner, import.line, import.setting);
                lookups.push(Lookup { kind, owner, line, setting, hops, target });
            }
        }
        for site in facts.uses.iter().filter(|_| names_modules) {
            self.each_lookup(file, facts.uncalled(site.expr).0, &mut |kind, hops, target| {
                lookups.push(Lookup {
                    kind,
                    owner: site.owner,
                    line: site.line,
                    setting: site.setting,
                    hops,
                    target,
                });
            });
        }
        lookups.retain(|lookup| !lookup.hops.is_empty());
        for lookup in &mut lookups {
            self.trace_alternatives(lookup.target, &mut lookup.hops);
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
        let calls_in = |file| {
            let facts = self.facts(file);
            if names.len() <= MAX_SEARCHED && !names.iter().any(|name| facts.may_mention(name)) {
                return Vec::new();
            }
            let call = |(site, callee, arguments)| {
                facts.last_name(callee).filter(|name| names.contains(name))?;
                match self.value(file, callee) {
                    Value::Function(function) if functions.contains(&function) => {
                        Some(KnownCall { file, site, function, arguments })
                    }
                    _ => None,
                }
            };
            facts.calls().filter_map(call).collect::<Vec<_>>()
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
        if let Target::Symbol(sym) = target {
            for import in self.imports_of(sym) {
                self.trace_import(sym.file, import, hops);
            }
        }
    }

    fn each_lookup(
        &self,
        file: FileId,
        expr: ExprId,
        found: &mut impl FnMut(LookupKind, Vec<Hop<'a>>, Target),
    ) -> Target {
        let facts = self.facts(file);
        let mut hops = Vec::new();
        let (kind, target) = match facts.expr(expr) {
            Expr::Attribute(object, name) => match self.each_lookup(file, object, found) {
                Target::Module(module) => {
                    (LookupKind::Attribute, self.member(module, facts.name(name), &mut hops))
                }
                _ => return Target::Unknown,
            },
            Expr::Free(_) if !self.file(file).stars.is_empty() => {
                let target = self.trace(file, expr, &mut hops);
                hops.remove(0);
                (LookupKind::Star, target)
            }
            _ => return self.resolve(file, expr),
        };
        found(kind, hops, target);
        target
    }
}
