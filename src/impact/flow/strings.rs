//! Edges for a string that is, all of it, the name of something in the project. They are guesses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edges, FlowContext, Lead, Node, Verb};
use crate::graph::{FileId, Graph, Named, Sym, Target};
use crate::links::data_files::{ends_with_path, last_part, path_in};
use crate::python::{Expr, ExprId, Setting, SymbolId, SymbolKind, Use};

/// Things that are loaded by a name that is not their dotted one.
pub struct Strings<'g> {
    /// Entry points.
    plugins: FxHashMap<&'g str, Vec<Named>>,
    scripts: FxHashMap<&'g str, Vec<Named>>,
    /// Templates and Python files, by their file names.
    files: FxHashMap<&'g str, Vec<(&'g str, Node)>>,
    accounted: &'g FxHashSet<(Sym, ExprId)>,
}

/// A file name that more files share than this, such as `__init__.py`, names none of them.
const MAX_NAMESAKES: usize = 24;

impl<'g> Strings<'g> {
    pub fn new(context: &FlowContext<'g, '_>) -> Self {
        let graph = context.graph;
        let mut this = Self {
            plugins: FxHashMap::default(),
            scripts: FxHashMap::default(),
            files: FxHashMap::default(),
            accounted: &context.links.accounted,
        };
        for entry in &graph.project.entry_points {
            let by_name = if entry.group.ends_with("_scripts") {
                &mut this.scripts
            } else {
                &mut this.plugins
            };
            by_name.entry(&entry.name).or_default().extend(graph.entry_target(entry));
        }
        for file in graph.file_ids() {
            let path = graph.path(file);
            this.files.entry(path.file_name()).or_default().push((path, Node::Whole(file)));
        }
        for (path, index) in context.nodes.templates.iter().zip(0..) {
            this.files.entry(path.file_name()).or_default().push((path, Node::Template(index)));
        }
        this
    }

    pub fn add(&self, lead: Lead, file: FileId, site: &Use, out: &mut Edges<'_, '_>) {
        let (graph, facts) = (out.graph, out.graph.facts(file));
        let lead = Lead { verb: Verb::Names, ..lead }.guess();
        // Product code has `"setup.py"` to look for such a file, not to run it.
        let could_run = |path: &&str| {
            !path.ends_with(".py")
                || path.contains('/')
                || graph.file(file).is_test_code && !path.starts_with("__")
        };
        if let Some(path) = path_in(facts, site.expr).filter(could_run) {
            self.add_file(lead, path, out);
        }
        // What is only compared with something is not loaded by it.
        if site.setting.contains(Setting::COMPARED)
            || self.accounted.contains(&(file.sym(site.owner), site.expr))
        {
            return;
        }
        let Expr::Str(text) = facts.expr(site.expr) else {
            let patterns = graph.patterns(file, site.expr);
            let texts = patterns.iter().filter_map(|pattern| pattern.exact());
            return texts.for_each(|text| self.add_text(lead, file, text, out));
        };
        let text = facts.name(text);
        self.add_text(lead, file, text, out);
        if site.setting.contains(Setting::KEY) {
            return;
        }
        // A word may be handed to `getattr`, if the test gets to one that takes any name.
        out.add_name(lead.guarded_by(out.id(Node::Reflection)), text);
        // A script is mostly named like its project, which product code names for other reasons.
        if graph.file(file).is_test_code {
            self.scripts.get(text).into_iter().flatten().for_each(|it| out.add_named(lead, it));
        }
    }

    pub fn add_text(&self, lead: Lead, file: FileId, text: &str, out: &mut Edges<'_, '_>) {
        let graph = out.graph;
        for named in self.plugins.get(text).into_iter().flatten() {
            out.add_named(lead, named);
        }
        let named = text.contains(['.', ':']).then(|| graph.named(file, text)).flatten();
        if let Some(named) =
            named.filter(|it| !matches!(it.target, Target::Missing(_) | Target::Lazy(_)))
        {
            out.add_named(lead, &named);
        }
    }

    pub fn add_file(&self, lead: Lead, path: &str, out: &mut Edges<'_, '_>) {
        let Some(namesakes) = self.files.get(last_part(path)) else { return };
        let matching = || namesakes.iter().filter(|(whole, _)| ends_with_path(whole, path));
        if matching().count() <= MAX_NAMESAKES {
            for (_, node) in matching() {
                out.add(lead, *node);
                if let Node::Whole(script) = node {
                    super::linked::add_script(lead, *script, out);
                }
            }
        }
    }
}

/// The strings in tables such as `DEFAULTS = {"PARSER": "shop.parsers.Json"}`, each with its key,
/// if the file also has a class whose `__getattr__` can serve them.
pub fn settings_tables<'a>(
    graph: &Graph<'a>,
    file: FileId,
) -> FxHashMap<(SymbolId, ExprId), &'a str> {
    let facts = graph.facts(file);
    let mut keys: FxHashMap<(SymbolId, ExprId), Option<&str>> = FxHashMap::default();
    let serves = |symbol: &&crate::python::Symbol| {
        symbol.kind == SymbolKind::Function && symbol.parent != SymbolId::MODULE
    };
    let has_server =
        facts.symbols.iter().filter(serves).any(|symbol| facts.name(symbol.name) == "__getattr__");
    for table in facts.symbol_ids().filter(|_| has_server) {
        let Expr::Dict(pairs) = facts.expr(facts.symbol(table).value) else { continue };
        for pair in facts.items(pairs).chunks(2) {
            let key = facts.string(pair[0].value).filter(|key| is_setting(key));
            let values = match facts.expr(pair[1].value) {
                Expr::Sequence(items) => facts.items(items),
                _ => &pair[1..],
            };
            // A string under two keys is left to count always.
            for string in values {
                keys.entry((table, string.value)).and_modify(|key| *key = None).or_insert(key);
            }
        }
    }
    keys.into_iter().filter_map(|(string, key)| Some((string, key?))).collect()
}

fn is_setting(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}
