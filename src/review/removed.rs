//! What became of the uses of each removed name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::packet::{Finding, Location, RemovedName, Rule, Side, Surface, SymbolChange};
use crate::project::is_template;
use crate::python::{Expr, Facts, SymbolId, SymbolKind};
use crate::semantic::product::is_product;
use crate::semantic::{FileId, Foreign, Graph};
use crate::text::{decode, is_among, words_in};

/// A shorter name may well be another library's.
const LEAST_DISTINCT_LETTERS: usize = 10;

/// Who else has a name.
#[derive(Default)]
struct Namesakes {
    is_defined: bool,
    /// A reader who searches for it would find that one in use.
    is_in_other_module: bool,
    is_mentioned: bool,
    asked_at: Option<Location>,
}

/// A private name is left out, and so is one that the search cannot settle: a framework may
/// call it, or a member of another class has the same name.
pub fn names(
    evidence: &Evidence<'_>,
    findings: &[Finding],
    surfaces: &[Surface],
) -> Vec<RemovedName> {
    let Evidence { graph, sources, changed, .. } = evidence;
    let broken = findings.iter().filter(|it| it.rule == Rule::BrokenReference);
    let broken = Vec::from_iter(broken.map(|it| &it.cause.at));
    let diffs = changed.symbols.iter().filter(|it| it.change == SymbolChange::Removed);
    let removed = diffs.filter_map(|diff| {
        let (old, id) = sources.old_facts(diff.file).zip(diff.before)?;
        let (symbol, path) = (old.symbol(id), graph.path(diff.file));
        let at = Location { path: path.clone(), line: symbol.line, side: Side::Base };
        let is_told =
            broken.iter().any(|it| **it == at || it.path == *path && !graph.file(diff.file).exists);
        let is_plain = old.decorators(id).all(|(name, _)| is_among(PLAIN_DECORATORS, name));
        (symbol.kind >= SymbolKind::Variable
            && !old.name(symbol.name).starts_with('_')
            && is_product(graph, diff.file)
            && is_plain
            && !is_told)
            .then_some((diff.file, old, id, at))
    });
    let removed = Vec::from_iter(removed);
    let names = removed.iter().map(|(_, old, id, _)| old.name(old.symbol(*id).name));
    let namesakes = namesakes(evidence, names.collect());
    let settle = |(file, old, id, at): (FileId, &Facts, SymbolId, Location)| {
        let own = old.name(old.symbol(id).name);
        let Namesakes { is_defined, is_in_other_module, is_mentioned, asked_at } = &namesakes[own];
        let is_distinct =
            own.len() >= LEAST_DISTINCT_LETTERS && own.trim_matches('_').contains('_');
        let class = old.class_of(id);
        let still_named_at =
            asked_at.clone().filter(|_| class.is_some() && is_distinct && !is_defined);
        let is_unused = match class {
            // Imports are followed exactly, and a broken one is a finding.
            None => !is_mentioned || *is_defined && !is_in_other_module,
            Some(class) => !is_mentioned && !may_be_for_a_framework(graph, file, old, class),
        };
        let is_declaration = surfaces.iter().any(|it| it.at == at);
        (still_named_at.is_some() || is_unused && !is_declaration).then(|| RemovedName {
            name: old.qualified_name(id),
            at,
            still_named_at,
        })
    };
    removed.into_iter().filter_map(settle).collect()
}

const PLAIN_DECORATORS: &str = "property cached_property staticmethod classmethod dataclass \
    contextmanager cache lru_cache deprecated";

/// Code outside the project may read any member of a class that extends its own.
fn may_be_for_a_framework(graph: &Graph<'_>, file: FileId, old: &Facts, class: SymbolId) -> bool {
    let class =
        graph.symbol_named(file, &old.qualified_name(class)).and_then(|it| graph.class_id(it));
    class
        .map(|it| graph.class(it))
        .is_none_or(|it| it.holds_options || it.foreign != Foreign::Inert)
}

fn namesakes<'n>(
    evidence: &Evidence<'_>,
    names: FxHashSet<&'n str>,
) -> FxHashMap<&'n str, Namesakes> {
    let Evidence { graph, snapshot, .. } = evidence;
    let mut found = FxHashMap::from_iter(names.iter().map(|name| (*name, Namesakes::default())));
    if names.is_empty() {
        return found;
    }
    let mentioning = graph.map_files(|file| graph.facts(file).names().any(|it| names.contains(it)));
    for file in graph.file_ids().filter(|file| mentioning[file.index()]) {
        let facts = graph.facts(file);
        let mut note = |name: &str, note: &dyn Fn(&mut Namesakes)| found.get_mut(name).map(note);
        facts.names().for_each(|name| _ = note(name, &|it| it.is_mentioned = true));
        let defined = facts.symbols.iter().filter(|it| it.kind >= SymbolKind::Variable);
        let top_level = defined.clone().filter(|it| it.parent == SymbolId::MODULE);
        top_level.for_each(|it| _ = note(facts.name(it.name), &|it| it.is_in_other_module = true));
        let set = facts.stores.iter().filter_map(|it| facts.last_name(it.target));
        let keywords =
            facts.calls().flat_map(|(.., arguments)| arguments).map(|it| facts.name(it.keyword));
        let defined = defined.map(|it| facts.name(it.name)).chain(set).chain(keywords);
        defined.for_each(|name| _ = note(name, &|it| it.is_defined = true));
        for site in facts.uses.iter().filter(|_| is_product(graph, file)) {
            if let Expr::Attribute(_, name) = facts.expr(facts.uncalled(site.expr).0) {
                let at = || Location::new(graph.path(file), site.line);
                note(facts.name(name), &|it| _ = it.asked_at.get_or_insert_with(at));
            }
        }
    }
    for (path, template) in snapshot.inputs.iter().filter(|(path, _)| is_template(path)) {
        for (text, line) in decode(&template.bytes).lines().zip(1..) {
            for word in words_in(text) {
                let Some(known) = found.get_mut(word) else { continue };
                known.is_mentioned = true;
                if text.contains(['{', '%']) && text.contains(&format!(".{word}")) {
                    known.asked_at.get_or_insert_with(|| Location::new(path, line));
                }
            }
        }
    }
    found
}
