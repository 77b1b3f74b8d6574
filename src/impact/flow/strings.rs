//! Edges for a string that is, all of it, the name of something in the project. They are guesses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Edges, Lead, Node, Verb};
use crate::graph::{FileId, Named, Sym, Target};
use crate::links::data_files::{ends_with_path, last_part, path_in};
use crate::python::{Expr, ExprId, Setting, SymbolKind, Use};

/// Things that are loaded by a name that is not their dotted one.
pub struct Strings<'g> {
    /// Entry points, and Django's management commands.
    plugins: FxHashMap<&'g str, Vec<Named>>,
    /// Templates and Python files, by their file names.
    files: FxHashMap<&'g str, Vec<(&'g str, Node)>>,
    /// By the name of the folder that holds `models`, as in `"shop.Order"`.
    apps: FxHashMap<&'g str, Vec<FileId>>,
    patched: &'g FxHashSet<(Sym, ExprId)>,
}

/// A file name that more files share than this, such as `__init__.py`, names none of them.
const MAX_NAMESAKES: usize = 24;

impl<'g> Strings<'g> {
    pub fn new(context: &Context<'g, '_>) -> Self {
        let graph = context.graph;
        let mut this = Self {
            plugins: FxHashMap::default(),
            files: FxHashMap::default(),
            apps: FxHashMap::default(),
            patched: &context.links.patched,
        };
        for entry in &graph.project.entry_points {
            this.plugins.entry(&entry.name).or_default().extend(graph.entry_target(entry));
        }
        for file in graph.file_ids() {
            let (path, mut parts) = (graph.path(file), graph.module_name(file).rsplit('.'));
            match (parts.next(), parts.next(), parts.next()) {
                (Some(command), Some("commands"), Some("management")) => {
                    this.plugins
                        .entry(command)
                        .or_default()
                        .push(graph.named_in(file, ["Command"].into_iter()));
                }
                (Some("models"), Some(app), _) => this.apps.entry(app).or_default().push(file),
                _ => {}
            }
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
        if let Some(path) = path_in(facts, site.expr) {
            self.add_file(lead, path, out);
        }
        // What is only compared, or is replaced by a mock, is not loaded.
        if site.setting.contains(Setting::COMPARED)
            || self.patched.contains(&(file.sym(site.owner), site.expr))
        {
            return;
        }
        match facts.expr(site.expr) {
            Expr::Str(text) => self.add_text(lead, file, facts.name(text), out),
            _ => {
                for pattern in graph.patterns(file, site.expr) {
                    pattern
                        .exact()
                        .into_iter()
                        .for_each(|text| self.add_text(lead, file, text, out));
                }
            }
        }
    }

    pub fn add_text(&self, lead: Lead, file: FileId, text: &str, out: &mut Edges<'_, '_>) {
        let graph = out.graph;
        for named in self.plugins.get(text).into_iter().flatten() {
            out.add_named(lead, named);
        }
        let Some((first, rest)) = text.split_once(['.', ':']) else {
            return out.add_name(lead, text);
        };
        match graph.named(file, text).filter(|named| !matches!(named.target, Target::Missing(_))) {
            Some(named) => out.add_named(lead, &named),
            None => {
                let models = self
                    .apps
                    .get(first)
                    .into_iter()
                    .flatten()
                    .map(|models| graph.named_in(*models, [rest].into_iter()));
                let is_class = |named: &Named| matches!(named.target, Target::Symbol(sym) if graph.symbol(sym).kind == SymbolKind::Class);
                models.filter(is_class).for_each(|model| out.add_named(lead, &model));
            }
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
