//! How one file or symbol leads to another.

use std::fmt;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{ChainLine, write_gaps};
use crate::analysis::Analysis;
use crate::error::{Failure, Result};
use crate::impact::why::WhyExplainer;
use crate::links::gaps;
use crate::packet::{Basis, Gap};
use crate::path::RepoPath;
use crate::python::SymbolKind;
use crate::semantic::import_graph::{shortest, steps};
use crate::semantic::{FileId, Graph, Sym, Target};
use crate::words::{count, printable, some_of};

#[derive(Serialize)]
pub struct Why {
    from: String,
    to: String,
    /// Absent if no chain was found.
    basis: Option<ChainStrength>,
    /// The chain leads from `to` to `from`, as none was found the way that was asked.
    reversed: bool,
    chain: Vec<ChainLine>,
    python_files: usize,
    /// What could hide a chain, if none was found the way that was asked.
    gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum ChainStrength {
    Witnessed,
    Possible,
    Imports,
}

pub fn ask(analysis: &Analysis, from: Sym, to: Sym) -> Result<Why> {
    let (snapshot, graph, links) = (analysis.snapshot(), analysis.graph(), analysis.links());
    if from == to {
        return Err(Failure::input(format!("both name `{}`", name(graph, from)))
            .hint("name two different files or symbols"));
    }
    let explainer = WhyExplainer::new(analysis.sources(), graph, links, analysis.tests());
    let chain = |from: Sym, to: Sym| {
        let flow = |basis, strength| {
            let steps = explainer.chain(from, to, basis)?.into_iter();
            let lines = steps.map(|it| ChainLine { path: it.path, line: it.line, says: it.says });
            Some((strength, lines.collect()))
        };
        let imports = || Some((ChainStrength::Imports, import_chain(graph, from.file, to.file)?));
        let is_file = to == to.file.module();
        flow(Basis::Witnessed, ChainStrength::Witnessed)
            .or_else(|| if is_file { imports() } else { None })
            .or_else(|| flow(Basis::Possible, ChainStrength::Possible))
            .or_else(imports)
    };
    let forward = chain(from, to);
    let gaps = match forward {
        Some(_) => Vec::new(),
        None => {
            let found = gaps::find(graph, links, snapshot, &FxHashSet::from_iter([to.file]));
            gaps::merged([found, snapshot.gaps.clone()].concat())
        }
    };
    let backward = if forward.is_none() { chain(to, from) } else { None };
    let reversed = backward.is_some();
    let (basis, chain) = forward.or(backward).unzip();
    let (from, to, python_files) = (name(graph, from), name(graph, to), graph.file_ids().len());
    Ok(Why { from, to, basis, reversed, chain: chain.unwrap_or_default(), python_files, gaps })
}

/// What `text` names: a file, `file::Symbol`, a dotted name, or a name that is defined once.
/// `path` is where the part before any `::` lies, if it is taken as a path.
pub fn locate(graph: &Graph<'_>, text: &str, path: Option<&RepoPath>) -> Result<Sym> {
    let (start, symbol) = text.split_once("::").unwrap_or((text, ""));
    let file = path.and_then(|path| {
        graph.file_at(path).or_else(|| graph.file_at(&format!("{path}/__init__.py")))
    });
    if let Some(file) = file {
        let symbol = symbol.split('[').next().unwrap_or_default().replace("::", ".");
        let names = symbol.split('.').filter(|name| !name.is_empty());
        let found = follow(graph, Target::Module(graph.module_of(file)), file, names);
        return found.ok_or_else(|| {
            Failure::input(format!("{start} defines no `{symbol}`"))
                .hint("name a function, class, method or variable in it, as in FILE::Class.method")
        });
    }
    let dotted = text.replace("::", ".").replace(':', ".");
    let found = graph.find_module_from(&RepoPath::root(), &dotted);
    let found = if found.module.is_some() { found } else { graph.find_module_anywhere(&dotted) };
    let by_module = found.module.and_then(|module| {
        let names = dotted.split('.').skip(dotted.split('.').count() - found.unmatched as usize);
        follow(graph, Target::Module(module), graph.file_of(module)?, names)
    });
    let defined = graph.file_ids().filter_map(|file| graph.symbol_named(file, &dotted));
    let defined = defined.filter(|sym| graph.symbol(*sym).kind > SymbolKind::Import);
    match (by_module, &defined.collect::<Vec<_>>()[..]) {
        (Some(sym), _) | (None, &[sym]) => Ok(sym),
        (None, []) => {
            Err(Failure::input(format!("`{text}` is no Python file, module or symbol here"))
                .hint("write src/shop/tax.py, src/shop/tax.py::Rate.apply or shop.tax.Rate.apply"))
        }
        (None, several) => {
            let names = some_of(several.iter().map(|sym| name(graph, *sym)), 5);
            Err(Failure::input(format!("`{text}` is defined in several files"))
                .hint(format_args!("name one of {names}")))
        }
    }
}

fn follow<'n>(
    graph: &'n Graph<'_>,
    start: Target,
    file: FileId,
    names: impl Iterator<Item = &'n str>,
) -> Option<Sym> {
    match names.fold(start, |object, name| graph.attribute(object, name, &mut Vec::new())) {
        Target::Symbol(sym) => Some(sym),
        target if target == start => Some(file.module()),
        Target::Module(module) => graph.file_of(module).map(FileId::module),
        _ => None,
    }
}

fn import_chain(graph: &Graph<'_>, from: FileId, to: FileId) -> Option<Vec<ChainLine>> {
    if from == to {
        return None;
    }
    let chain = shortest(from, to, |file| steps(graph, file, |_| true))?;
    Some(chain.into_iter().map(|step| ChainLine::import(graph, step)).collect())
}

fn name(graph: &Graph<'_>, sym: Sym) -> String {
    match sym == sym.file.module() {
        true => graph.path(sym.file).to_string(),
        false => format!("{}::{}", graph.path(sym.file), graph.qualified_name(sym)),
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut from, mut to) = (printable(&self.from), printable(&self.to));
        if self.basis.is_none() || self.reversed {
            let searched = count(self.python_files, "Python file");
            writeln!(f, "No chain from {from} to {to} was found in {searched}.")?;
            write_gaps(f, "", &self.gaps)?;
            writeln!(
                f,
                "Never seen: exec and eval, wholly computed names, and coupling through data."
            )?;
        }
        if self.reversed {
            write!(f, "\nThe other way round, ")?;
            std::mem::swap(&mut from, &mut to);
        }
        match self.basis {
            Some(ChainStrength::Witnessed) => writeln!(f, "{from} leads to {to}:")?,
            Some(ChainStrength::Possible) => {
                writeln!(f, "{from} may lead to {to}; a step is a guess:")?
            }
            Some(ChainStrength::Imports) => {
                writeln!(f, "{from} leads to {to} by imports between files:")?
            }
            None => {}
        }
        self.chain.iter().try_for_each(|link| writeln!(f, "  {link}"))
    }
}
