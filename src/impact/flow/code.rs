//! Edges for what a file's code imports, names and calls.

mod reflection;

use std::cell::Cell;

use super::dispatch::annotations;
use super::strings::Strings;
use super::{Edges, FlowContext, Lead, Marks, Node, Verb, handover};
use crate::graph::{FileId, Sym, Target, Value, Values};
use crate::project;
use crate::python::{Expr, ExprId, Facts, Item, Role, Setting, SymbolId, SymbolKind, Use};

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
    let settings = super::strings::settings_tables(context.graph, file);
    // By expression: the last use of it, so that one that is repeated adds no edges.
    let mut last: Vec<Option<(SymbolId, Role, Setting)>> = vec![None; facts.exprs.len()];
    for site in &facts.uses {
        let key = Some((site.owner, site.role, site.setting));
        let is_repeat = std::mem::replace(&mut last[site.expr.index()], key) == key;
        let owner = file.sym(site.owner);
        let lead = out.lead(owner, site.line, site.setting, Verb::Uses);
        match facts.expr(site.expr) {
            _ if is_repeat => {}
            Expr::Str(_) | Expr::Join(_) if context.links.tables.contains(&owner) => {}
            Expr::Str(_) | Expr::Join(_) => {
                // `settings.NAME` gives one value of the table, not all.
                let asked =
                    settings.get(&(site.owner, site.expr)).and_then(|key| out.nodes.name(key));
                strings.add(asked.map_or(lead, |asked| lead.guarded_by(asked)), file, site, out);
            }
            _ => code.add_use(lead, site, out),
        }
    }
    handover::add_attributes(file, &code.values, out);
    // A name that is imported in `try` and assigned in `except` may be either.
    let is_mixed = |sym: &Sym| {
        matches!(facts.expr(facts.symbol(sym.id).value), Expr::Either(..) | Expr::Import(_))
            && context.graph.resolve_symbol(*sym) == Target::Symbol(*sym)
    };
    for sym in facts.symbol_ids().map(|id| file.sym(id)).filter(is_mixed) {
        for import in context.graph.imports_of(sym) {
            let lead =
                out.lead_from(Node::Run(sym)).at(file, facts.import(import).line, Verb::Uses);
            out.add_target(lead.marked(Marks::DIRECT), context.graph.bound(file, import));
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
            out.add(
                out.lead_from(Node::Run(importer)).at(file, import.line, Verb::Imports),
                Node::Run(imported.module()),
            );
        }
    }
    if let Some(package) = graph.packages_above(file).next() {
        out.add(
            out.lead_from(Node::Run(file.module())).at(file, 1, Verb::Loads),
            Node::Run(package.module()),
        );
    }
}

struct FileCode<'c, 'g, 'a> {
    context: &'c FlowContext<'g, 'a>,
    file: FileId,
    facts: &'a Facts,
    values: Values,
    /// By expression: how it was last followed. A function names the same things over and over.
    followed: Vec<Cell<Option<Manner>>>,
}

/// All that the edges for a name depend on, besides its line.
type Manner = (SymbolId, Handling, Verb, Marks);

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
    fn add_use(&self, lead: Lead, site: &Use, out: &mut Edges<'_, 'a>) {
        let (callee, arguments) = self.facts.uncalled(site.expr);
        let owner = self.file.sym(site.owner);
        let is_method = matches!(self.facts.expr(callee), Expr::Attribute(..));
        let lead = if site.role == Role::Decorator && is_method {
            lead.marked(Marks::DECORATES)
        } else {
            lead
        };
        let (lead, handling) = match site.role {
            _ if callee != site.expr => (lead, Handling::Call),
            Role::Decorator => (lead, Handling::Call),
            Role::Value | Role::Target => (lead, Handling::Read),
            Role::Check => (lead, Handling::Definition),
            Role::Base => (Lead { verb: Verb::Extends, ..lead }, Handling::Definition),
            Role::Annotation if annotations::make_instances(self.context.graph, owner) => {
                (lead.guess(), Handling::Read)
            }
            Role::Annotation => return,
        };
        let first = out.all.len();
        self.add_reference(lead, site.owner, callee, handling, out);
        if handling == Handling::Call {
            self.add_call(Lead { verb: Verb::Calls, ..lead }, callee, arguments, out);
            handover::add(lead, self.file, &self.values, callee, arguments, out);
            if site.role != Role::Decorator && lead.marks.contains(Marks::AT_IMPORT) {
                self.add_to_collection(first, out);
            }
        }
    }

    /// What a module of tests calls at its top runs as it is collected, and any of that can take
    /// all of its tests down. The call's own edges are those from `first` on.
    fn add_to_collection(&self, first: usize, out: &mut Edges<'_, 'a>) {
        let file = self.context.graph.file(self.file);
        if file.is_test_code && !project::is_conftest(file.path) {
            let importing = out.lead_from(Node::Run(self.file.module())).guess();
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
        lead: Lead,
        owner: SymbolId,
        expr: ExprId,
        handling: Handling,
        out: &mut Edges<'_, 'a>,
    ) {
        let (graph, how) = (self.context.graph, Some((owner, handling, lead.verb, lead.marks)));
        if self.followed[expr.index()].replace(how) == how {
            return;
        }
        match self.facts.expr(expr) {
            Expr::Symbol(_) | Expr::Free(_) | Expr::Import(_) => {
                self.add_resolved(lead, expr, graph.resolve(self.file, expr), handling, out)
            }
            Expr::Attribute(object, name) => {
                self.add_reference(lead, owner, object, Handling::Object, out);
                self.add_attribute(
                    lead,
                    owner,
                    object,
                    self.facts.name(name),
                    (expr, handling),
                    out,
                );
            }
            Expr::Either(a, b) => {
                [a, b].into_iter().for_each(|it| self.add_reference(lead, owner, it, handling, out))
            }
            // Anything else has uses of its own.
            _ => {}
        }
    }

    fn add_resolved(
        &self,
        lead: Lead,
        expr: ExprId,
        target: Target,
        handling: Handling,
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        match (target, handling) {
            (Target::Module(_), Handling::Object) => {}
            (Target::Symbol(sym), Handling::Definition) if graph.class_id(sym).is_some() => {
                out.add(lead, Node::Run(sym))
            }
            (Target::Symbol(sym), _) => out.add_value(self.doing(lead, sym, handling), sym),
            (Target::Lazy(loader), _) => {
                out.add_value(lead, loader);
                let name = self.facts.last_name(expr).unwrap_or_default().to_owned();
                if let Some(named) = self.context.links.lazy_names.get(&(loader, name)) {
                    out.add_named(lead, named);
                }
            }
            _ => out.add_target(lead, target),
        }
    }

    fn add_attribute(
        &self,
        lead: Lead,
        owner: SymbolId,
        object: ExprId,
        name: &'a str,
        (expr, handling): (ExprId, Handling),
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        let by_name =
            if handling == Handling::Call { Lead { verb: Verb::Calls, ..lead } } else { lead };
        match self.values.of(object) {
            object @ (Value::Module(_) | Value::Class { .. }) if name == "__dict__" => {
                reflection::add_any(lead, object, out)
            }
            Value::Module(module) => self.add_resolved(
                lead,
                expr,
                graph.member(module, name, &mut Vec::new()),
                handling,
                out,
            ),
            Value::Class { class, exact } | Value::Instance { class, exact } => {
                // An annotation is reason enough to believe that there is an instance.
                if !exact && !self.is_receiver(object) {
                    out.add(lead.guess(), Node::Family(graph.class(class).sym));
                }
                match graph.class_member(class, name) {
                    Some(member) if exact || graph.class_id(member).is_some() => {
                        out.add_value(self.doing(lead, member, handling), member)
                    }
                    Some(member) => {
                        out.add(self.doing(lead, member, handling), Node::Asked(member))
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
                    .for_each(|member| out.add_value(self.doing(lead, member, handling), member));
                if graph.name(self.file.sym(owner)) == name {
                    out.add(by_name, Node::Super(self.file.sym(owner)));
                } else if inherited.is_none() {
                    out.add_name(by_name, name);
                }
            }
            Value::Builtin | Value::Nothing => {}
            Value::Unknown | Value::Function(_) => out.add_name(by_name, name),
        }
    }

    /// Calls that do more than run the callee: constructors, and reflection.
    fn add_call(&self, lead: Lead, callee: ExprId, arguments: &[Item], out: &mut Edges<'_, 'a>) {
        let graph = self.context.graph;
        if let Value::Class { class, .. } = self.values.of(callee) {
            let constructors = ["__new__", "__init__", "__post_init__"]
                .iter()
                .filter_map(|name| graph.class_member(class, name));
            return constructors
                .for_each(|method| out.add(lead.marked(Marks::DIRECT), Node::Run(method)));
        }
        self.add_reflective_call(lead, callee, arguments, out);
    }

    /// Marks an edge whose target is run or read at once, as opposed to handed on.
    fn doing(&self, lead: Lead, target: Sym, handling: Handling) -> Lead {
        match (self.context.graph.symbol(target).kind, handling) {
            (_, Handling::Call) => Lead { verb: Verb::Calls, ..lead }.marked(Marks::DIRECT),
            (SymbolKind::Variable, _) => lead.marked(Marks::DIRECT),
            _ => lead,
        }
    }

    fn is_receiver(&self, object: ExprId) -> bool {
        matches!(self.facts.expr(object), Expr::Receiver(_) | Expr::ReceiverClass(_))
    }
}
