//! Edges for what a file's code imports, names and calls.

mod reflection;

use std::cell::Cell;

use super::dispatch::annotations;
use super::strings::Strings;
use super::{EdgeTemplate, Edges, FlowContext, Marks, Node, Verb, escape};
use crate::project;
use crate::python::{Expr, ExprId, Facts, Item, Role, Setting, SymbolId, SymbolKind, Traits, Use};
use crate::semantic::origin::symbol_named;
use crate::semantic::{FileId, Sym, Target, Value, Values};

pub fn add<'a>(
    context: &FlowContext<'_, 'a>,
    strings: &Strings<'_>,
    file: FileId,
    out: &mut Edges<'_, 'a>,
) {
    add_imports(file, out);
    let facts = context.graph.facts(file);
    let (values, followed) = (context.graph.values(file), vec![Cell::new(None); facts.exprs.len()]);
    let code = FileCode { context, file, facts, values, followed };
    let settings = super::settings_tables::keys(context.graph, file);
    // By expression: the last use of it, so that one that is repeated adds no edges.
    let mut last: Vec<Option<(SymbolId, Role, Setting)>> = vec![None; facts.exprs.len()];
    for site in &facts.uses {
        let key = Some((site.owner, site.role, site.setting));
        let is_repeat = std::mem::replace(&mut last[site.expr.index()], key) == key;
        let owner = file.sym(site.owner);
        let edge = out.edge_at(owner, site.line, site.setting, Verb::Uses);
        match facts.expr(site.expr) {
            _ if is_repeat => {}
            Expr::Str(_) | Expr::Join(_) if context.links.tables.contains(&owner) => {}
            Expr::Str(_) | Expr::Join(_) => {
                // `settings.NAME` gives one value of the table, not all.
                let asked = settings.get(&(site.owner, site.expr)).and_then(|key| out.name(key));
                strings.add(asked.map_or(edge, |asked| edge.guarded_by(asked)), file, site, out);
            }
            _ => code.add_use(edge, site, out),
        }
    }
    escape::add_attributes(file, &code.values, out);
    // A name that is imported in `try` and assigned in `except` may be either.
    let is_mixed = |sym: &Sym| {
        matches!(facts.expr(facts.symbol(sym.id).value), Expr::Either(..) | Expr::Import(_))
            && context.graph.resolve_symbol(*sym) == Target::Symbol(*sym)
    };
    for sym in context.graph.symbols_in(file).filter(is_mixed) {
        for import in context.graph.imports_of(sym) {
            let edge =
                out.edge_from(Node::Run(sym)).at(file, facts.import(import).line, Verb::Uses);
            out.add_target(edge.marked(Marks::DIRECT), context.graph.bound(file, import));
        }
    }
}

fn add_imports(file: FileId, out: &mut Edges<'_, '_>) {
    let (graph, facts) = (out.graph, out.graph.facts(file));
    let mut previous = None;
    for (import, imported) in graph.imports_in(file) {
        let import = facts.import(import);
        let is_later =
            matches!(facts.symbol(import.owner).kind, SymbolKind::Function | SymbolKind::Main);
        let importer = if is_later { file.sym(import.owner) } else { file.module() };
        if !import.setting.contains(Setting::TYPE_ONLY)
            && previous.replace((importer, imported)) != Some((importer, imported))
        {
            let edge = out.edge_from(Node::Run(importer)).at(file, import.line, Verb::Imports);
            out.add(edge.caught_if(import.setting), Node::Run(imported.module()));
        }
    }
    if let Some(package) = graph.packages_above(file).next() {
        out.add(out.on_import(file, 1, Verb::Loads), Node::Run(package.module()));
    }
}

struct FileCode<'c, 'g, 'a> {
    context: &'c FlowContext<'g, 'a>,
    file: FileId,
    facts: &'a Facts,
    values: Values,
    /// By expression: how it was last followed. A function names the same things over and over.
    followed: Vec<Cell<Option<UseKey>>>,
}

/// All that the edges for a name depend on, besides its line.
type UseKey = (SymbolId, Handling, Verb, Marks);

/// What is done with a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handling {
    Call,
    Read,
    /// An attribute is taken from it.
    Object,
    /// Only the class statement matters, not an instance.
    Definition,
}

impl<'a> FileCode<'_, '_, 'a> {
    fn add_use(&self, edge: EdgeTemplate, site: &Use, out: &mut Edges<'_, 'a>) {
        let (callee, arguments) = self.facts.uncalled(site.expr);
        let owner = self.file.sym(site.owner);
        let is_method = matches!(self.facts.expr(callee), Expr::Attribute(..));
        let is_object = || {
            let named = symbol_named(self.context.graph, self.file, callee);
            named.is_some_and(|it| self.context.graph.symbol(it).kind == SymbolKind::Variable)
        };
        let decorates = site.role == Role::Decorator && (is_method || is_object());
        let edge = if decorates { edge.marked(Marks::DECORATES) } else { edge };
        let (edge, handling) = match site.role {
            _ if callee != site.expr => (edge, Handling::Call),
            Role::Decorator => (edge, Handling::Call),
            Role::Value | Role::Target => (edge, Handling::Read),
            Role::Check => (edge, Handling::Definition),
            Role::Base => (EdgeTemplate { verb: Verb::Extends, ..edge }, Handling::Definition),
            Role::Annotation if annotations::make_instances(out, owner) => {
                (edge.guess(), Handling::Read)
            }
            Role::Annotation => return,
        };
        let first = out.all.len();
        self.add_reference(edge, site.owner, callee, handling, out);
        if handling == Handling::Call {
            self.add_call(EdgeTemplate { verb: Verb::Calls, ..edge }, callee, arguments, out);
            escape::add(edge, self.file, &self.values, callee, arguments, out);
            if site.role != Role::Decorator && edge.marks.contains(Marks::AT_IMPORT) {
                self.add_to_collection(first, out);
            }
        }
    }

    /// What a module of tests calls at its top runs as it is collected, and any of that can take
    /// all of its tests down. The call's own edges are those from `first` on.
    fn add_to_collection(&self, first: usize, out: &mut Edges<'_, 'a>) {
        let file = self.context.graph.file(self.file);
        if file.is_test_code && !project::is_conftest(file.path) {
            let importing = out.edge_from(Node::Run(self.file.module())).guess();
            for at in first..out.all.len() {
                let edge = out.all[at];
                if edge.verb == Verb::Calls && edge.guard == edge.from {
                    out.add_id(importing.at(edge.file, edge.line, edge.verb), edge.to);
                }
            }
        }
    }

    fn add_reference(
        &self,
        edge: EdgeTemplate,
        owner: SymbolId,
        expr: ExprId,
        handling: Handling,
        out: &mut Edges<'_, 'a>,
    ) {
        let (graph, how) = (self.context.graph, Some((owner, handling, edge.verb, edge.marks)));
        if self.followed[expr.index()].replace(how) == how {
            return;
        }
        match self.facts.expr(expr) {
            Expr::Symbol(_) | Expr::Free(_) | Expr::Import(_) => {
                self.add_resolved(edge, expr, graph.resolve(self.file, expr), handling, out)
            }
            Expr::Attribute(object, name) => {
                self.add_reference(edge, owner, object, Handling::Object, out);
                let name = self.facts.name(name);
                self.add_attribute(edge, owner, object, name, (expr, handling), out);
            }
            Expr::Either(a, b) => {
                [a, b].into_iter().for_each(|it| self.add_reference(edge, owner, it, handling, out))
            }
            // Anything else has uses of its own.
            _ => {}
        }
    }

    fn add_resolved(
        &self,
        edge: EdgeTemplate,
        expr: ExprId,
        target: Target,
        handling: Handling,
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        match (target, handling) {
            (Target::Module(_), Handling::Object) => {}
            (Target::Symbol(sym), Handling::Definition) if graph.class_id(sym).is_some() => {
                out.add(edge, Node::Run(sym))
            }
            (Target::Symbol(sym), _) => {
                out.add_value(self.doing(edge, sym, handling), sym);
                if self.is_served_lazily(expr, sym) {
                    out.add(
                        EdgeTemplate { verb: Verb::Loads, ..edge },
                        Node::Run(sym.file.module()),
                    );
                }
            }
            (Target::Lazy(loader), _) => {
                out.add_value(edge, loader);
                let name = self.facts.last_name(expr).unwrap_or_default().to_owned();
                if let Some(named) = self.context.links.lazy_names.get(&(loader, name)) {
                    out.add_named(edge, named);
                }
            }
            _ => out.add_target(edge, target),
        }
    }

    /// Whether a package around `sym` imports it only for type checkers, and loads it on first use.
    fn is_served_lazily(&self, expr: ExprId, sym: Sym) -> bool {
        let graph = self.context.graph;
        let serves = |package: FileId| {
            let own = |name| graph.own_member(package.module(), name);
            own("__getattr__").is_some()
                && (self.facts.last_name(expr).and_then(own))
                    .is_some_and(|it| graph.symbol(it).traits.contains(Traits::TYPE_ONLY))
        };
        sym.file != self.file && graph.packages_above(sym.file).any(serves)
    }

    fn add_attribute(
        &self,
        edge: EdgeTemplate,
        owner: SymbolId,
        object: ExprId,
        name: &'a str,
        (expr, handling): (ExprId, Handling),
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        let by_name = if handling == Handling::Call {
            EdgeTemplate { verb: Verb::Calls, ..edge }
        } else {
            edge
        };
        match self.values.of(object) {
            object @ (Value::Module(_) | Value::Class { .. }) if name == "__dict__" => {
                reflection::add_any(edge, object, out)
            }
            Value::Module(module) => {
                let member = graph.member(module, name, &mut Vec::new());
                self.add_resolved(edge, expr, member, handling, out)
            }
            Value::Class { class, exact } | Value::Instance { class, exact } => {
                // An annotation is reason enough to believe that there is an instance.
                if !exact && !self.is_receiver(object) {
                    out.add(edge.guess(), Node::Family(graph.class(class).sym));
                }
                match graph.class_member(class, name) {
                    Some(member) if exact || graph.class_id(member).is_some() => {
                        out.add_value(self.doing(edge, member, handling), member)
                    }
                    Some(member) => {
                        out.add(self.doing(edge, member, handling), Node::Asked(member))
                    }
                    None if graph.has_field(class, name) => {}
                    None => out.add_name(by_name, name),
                }
            }
            Value::Super(class) => {
                let inherited = graph
                    .definitions(class, name)
                    .find(|member| graph.class_of(*member) != Some(class));
                inherited
                    .into_iter()
                    .for_each(|member| out.add_value(self.doing(edge, member, handling), member));
                if graph.name(self.file.sym(owner)) == name {
                    out.add(by_name, Node::Super(self.file.sym(owner)));
                } else if inherited.is_none() {
                    out.add_name(by_name, name);
                }
            }
            Value::Builtin | Value::Nothing => {}
            Value::Unknown if self.is_outside_module(object) => {}
            Value::Unknown if !self.comes_from_outside(object) => {
                out.add_name(by_name.marked(Marks::SPELLED), name)
            }
            Value::Unknown | Value::Function(_) => out.add_name(by_name, name),
        }
    }

    /// Calls that do more than run the callee: constructors, and reflection.
    fn add_call(
        &self,
        edge: EdgeTemplate,
        callee: ExprId,
        arguments: &[Item],
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        if let Value::Class { class, .. } = self.values.of(callee) {
            let constructors = ["__new__", "__init__", "__post_init__"]
                .iter()
                .filter_map(|name| graph.class_member(class, name));
            return constructors
                .for_each(|method| out.add(edge.marked(Marks::DIRECT), Node::Run(method)));
        }
        if self.may_start_program(callee) {
            out.add(edge, Node::Subprocess);
        }
        self.add_reflective_call(edge, callee, arguments, out);
    }

    /// Whether a call may start a console script, or look one up. A fixture may, under any name.
    fn may_start_program(&self, callee: ExprId) -> bool {
        const WORDS: &str = "run call output Popen popen system spawn exec shell which Command \
            invoke cmd entry_point distribution";
        let (graph, facts) = (self.context.graph, self.facts);
        !graph.project.entry_points.is_empty()
            && match (self.values.of(callee), facts.expr(callee)) {
                (Value::Function(_), _) => false,
                (_, Expr::Parameter(_)) => graph.file(self.file).is_test_code,
                _ => facts
                    .last_name(callee)
                    .is_some_and(|name| WORDS.split(' ').any(|it| name.contains(it))),
            }
    }

    /// Marks an edge whose target is run or read at once, as opposed to handed on.
    fn doing(&self, edge: EdgeTemplate, target: Sym, handling: Handling) -> EdgeTemplate {
        match (self.context.graph.symbol(target).kind, handling) {
            (_, Handling::Call) => EdgeTemplate { verb: Verb::Calls, ..edge }.marked(Marks::DIRECT),
            (SymbolKind::Variable, _) => edge.marked(Marks::DIRECT),
            _ => edge,
        }
    }

    /// Whether an import shows `object` to be a module of another distribution, as
    /// `import dateutil.parser` does. Its functions are no methods of the project's.
    fn is_outside_module(&self, object: ExprId) -> bool {
        let facts = self.facts;
        self.context.graph.resolve(self.file, object) == Target::Outside
            && facts.dotted(object).is_some_and(|dotted| {
                let mut rests = facts
                    .imports
                    .iter()
                    .filter_map(|it| facts.name(it.module).strip_prefix(&dotted));
                rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
            })
            && !matches!(facts.expr(object), Expr::Free(_))
    }

    /// Whether another package made `object`, or is its declared type: `argparse.ArgumentParser()`.
    fn comes_from_outside(&self, object: ExprId) -> bool {
        let (graph, facts) = (self.context.graph, self.facts);
        let mut made = match facts.expr(object) {
            Expr::Parameter(it) => facts.parameters[it.index()].annotation,
            _ => facts.through_constant(object),
        };
        while let Expr::Call(callee, _) = facts.expr(made) {
            made = callee;
        }
        graph.resolve(self.file, made) == Target::Outside
    }

    fn is_receiver(&self, object: ExprId) -> bool {
        matches!(self.facts.expr(object), Expr::Receiver(_) | Expr::ReceiverClass(_))
    }
}
