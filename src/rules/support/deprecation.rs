//! Whether a definition speaks of its own deprecation.

use rustc_hash::FxHashMap;

use super::bytes::bytes_at;
use crate::evidence::Evidence;
use crate::packet::Side;
use crate::python::{self, Facts, SymbolId, SymbolKind};
use crate::semantic::{FileId, Sym};
use crate::text::words_in;

/// Reads each file once.
pub struct Deprecations<'a, 'e> {
    evidence: &'a Evidence<'e>,
    /// In lower case.
    lines: FxHashMap<(FileId, Side), Vec<String>>,
}

impl<'a, 'e> Deprecations<'a, 'e> {
    pub fn new(evidence: &'a Evidence<'e>) -> Self {
        Self { evidence, lines: FxHashMap::default() }
    }

    /// `facts` are those of the base. With a parameter, the word must stand near its name.
    pub fn at_base(&mut self, facts: &Facts, sym: Sym, parameter: Option<&str>) -> bool {
        is_announced(facts, self.lines(sym.file, Side::Base), sym.id, parameter)
    }

    pub fn now(&mut self, sym: Sym) -> bool {
        let facts = self.evidence.graph.facts(sym.file);
        is_announced(facts, self.lines(sym.file, Side::Current), sym.id, None)
    }

    fn lines(&mut self, file: FileId, side: Side) -> &[String] {
        let (snapshot, path) = (self.evidence.snapshot, self.evidence.graph.path(file));
        self.lines.entry((file, side)).or_insert_with(|| {
            let text = bytes_at(snapshot, path, side).map(python::text);
            text.unwrap_or_default().lines().map(str::to_lowercase).collect()
        })
    }
}

fn is_announced(facts: &Facts, lines: &[String], id: SymbolId, parameter: Option<&str>) -> bool {
    let symbol = facts.symbol(id);
    let (first, last) = match symbol.kind {
        SymbolKind::Module => (1, lines.len() as u32),
        _ => symbol.lines,
    };
    // What another method of a class says is about that method.
    let others = facts.symbols.iter().filter(|it| {
        it.parent == id
            && it.kind >= SymbolKind::Function
            && !matches!(facts.name(it.name), "__init__" | "__new__" | "__init_subclass__")
    });
    let others: Vec<_> = others.map(|it| it.lines.0..=it.lines.1).collect();
    let own = (first.max(1)..=last).filter(|line| !others.iter().any(|it| it.contains(line)));
    let own: Vec<&String> = own.filter_map(|line| lines.get(line as usize - 1)).collect();
    let is_about = |at: usize| {
        parameter.is_none_or(|name| {
            own[at.saturating_sub(2)..own.len().min(at + 2)]
                .iter()
                .any(|it| it.contains(&name.to_lowercase()))
        })
    };
    // A helper may give the warning for all who take the parameter, and a method that for an attribute.
    let attribute = (symbol.kind == SymbolKind::Variable).then(|| facts.name(symbol.name));
    let names_it = |line: &String| {
        parameter
            .or(attribute)
            .is_some_and(|name| words_in(line).any(|it| it == name.to_lowercase()))
    };
    own.iter().enumerate().any(|(at, line)| line.contains("deprecat") && is_about(at))
        || lines.iter().any(|line| line.contains("deprecat") && names_it(line))
}
