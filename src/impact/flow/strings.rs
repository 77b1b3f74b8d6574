//! Edges for a string that is, all of it, the name of something in the project. They are guesses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{EdgeTemplate, Edges, FlowContext, Node, Verb};
use crate::links::data_files::{ends_with_path, last_part, path_in};
use crate::project::is_notebook;
use crate::python::{Expr, ExprId, Facts, Setting, SymbolKind, Use};
use crate::semantic::{FileId, Named, Sym, Target};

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
        let (plugins, scripts, files) = Default::default();
        let mut this = Self { plugins, scripts, files, accounted: &context.links.accounted };
        for entry in &graph.project.entry_points {
            let is_script = entry.is_script();
            let by_name = if is_script { &mut this.scripts } else { &mut this.plugins };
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

    pub fn add(&self, edge: EdgeTemplate, file: FileId, site: &Use, out: &mut Edges<'_, '_>) {
        let (graph, facts) = (out.graph, out.graph.facts(file));
        let edge = EdgeTemplate { verb: Verb::Names, ..edge }.guess();
        let is_beside = |name: &str| {
            let own = graph.path(file).folder().join(name).and_then(|it| graph.file_at(&it));
            own.is_some_and(|it| it != file && graph.packages_above(it).next().is_some())
        };
        // Product code has `"setup.py"` to look for such a file, and runs only those of its package.
        let could_run = |path: &&str| {
            !path.ends_with(".py")
                || path.contains('/')
                || (graph.file(file).is_test_code || is_beside(path)) && !path.starts_with("__")
        };
        if let Some(path) =
            path_in(facts, site.expr).filter(could_run).filter(|_| !is_left_out(facts, site))
        {
            // `files("shop") / "templates/mail.txt"` is the one in the code's own folder.
            let own = graph.path(file).folder().join(path);
            match own.and_then(|it| out.nodes.text(&it)) {
                Some(own) => out.add_id(edge, own),
                None => self.add_file(edge, path, out),
            }
        }
        // `glob("*.ipynb")` or `suffix == ".ipynb"`, in a test that runs them all.
        if graph.file(file).is_test_code
            && facts.string(site.expr).is_some_and(|it| it == ".ipynb" || it.ends_with("*.ipynb"))
        {
            let notebooks = graph.file_ids().filter(|it| is_notebook(graph.path(*it)));
            notebooks.for_each(|it| self.add_file(edge, graph.path(it), out));
        }
        // What is only compared with something is not loaded by it.
        if site.setting.contains(Setting::COMPARED)
            || self.accounted.contains(&(file.sym(site.owner), site.expr))
        {
            return;
        }
        let Expr::Str(text) = facts.expr(site.expr) else {
            let patterns = graph.patterns(file, site.expr);
            let texts = patterns.iter().filter_map(|pattern| pattern.literal());
            return texts.for_each(|text| self.add_text(edge, file, text, out));
        };
        let text = facts.name(text);
        self.add_text(edge, file, text, out);
        // The keys of a table may be gone through, but any other key is only looked up.
        let is_in_table = matches!(facts.expr(facts.symbol(site.owner).value), Expr::Dict(_));
        if site.setting.contains(Setting::KEY) && !is_in_table {
            return;
        }
        // A word may be handed to `getattr`, if the test gets to one that takes any name.
        out.add_name(edge.guarded_by(out.id(Node::Reflection)), text);
        // A script is mostly named like its project, which code names for other reasons too.
        if graph.file(file).is_test_code {
            let edge = edge.guarded_by(out.id(Node::Subprocess));
            self.scripts.get(text).into_iter().flatten().for_each(|it| out.add_named(edge, it));
        }
    }

    pub fn add_text(&self, edge: EdgeTemplate, file: FileId, text: &str, out: &mut Edges<'_, '_>) {
        let graph = out.graph;
        for named in self.plugins.get(text).into_iter().flatten() {
            out.add_named(edge, named);
        }
        let named = text.contains(['.', ':']).then(|| graph.named(file, text)).flatten();
        if let Some(named) =
            named.filter(|it| !matches!(it.target, Target::Missing(_) | Target::Lazy(_)))
        {
            out.add_named(edge, &named);
        }
    }

    pub fn add_file(&self, edge: EdgeTemplate, path: &str, out: &mut Edges<'_, '_>) {
        let Some(namesakes) = self.files.get(last_part(path)) else { return };
        let matching = || namesakes.iter().filter(|(whole, _)| ends_with_path(whole, path));
        if matching().count() <= MAX_NAMESAKES {
            for (_, node) in matching() {
                out.add(edge, *node);
                if let Node::Whole(script) = node {
                    super::linked::add_script(edge, *script, out);
                }
            }
        }
    }
}

/// Whether a path is one that pytest is told not to collect: `collect_ignore.append("old.py")`.
fn is_left_out(facts: &Facts, site: &Use) -> bool {
    let owner = facts.symbol(site.owner);
    let list = match (owner.kind, facts.expr(facts.uncalled(owner.value).0)) {
        (SymbolKind::Statement, Expr::Attribute(list, _)) => facts.last_name(list),
        _ => Some(facts.name(owner.name)),
    };
    list.is_some_and(|name| name.starts_with("collect_ignore"))
}
