//! Edges for what a file's code imports, names and calls.

use super::strings::Strings;
use super::{Context, Edges, Lead, Marks, Node, Verb, django, handover, registration};
use crate::graph::{FileId, Foreign, Pattern, Sym, Target, Value, Values};
use crate::links::imports::imports_in;
use crate::python::{Expr, ExprId, Facts, Item, Role, Setting, SymbolId, SymbolKind, Use};

pub fn add<'a>(
    context: &Context<'_, 'a>,
    strings: &Strings<'_>,
    file: FileId,
    out: &mut Edges<'_, 'a>,
) {
    add_imports(file, out);
    let facts = context.graph.facts(file);
    let code = Code { context, file, facts, values: context.graph.values(file) };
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
    for sym in facts
        .symbol_ids()
        .map(|id| file.sym(id))
        .filter(|sym| context.graph.resolve_symbol(*sym) == Target::Symbol(*sym))
    {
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
    for (import, imported) in imports_in(graph, file) {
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
    django::add_import(file, out);
}

struct Code<'c, 'g, 'a> {
    context: &'c Context<'g, 'a>,
    file: FileId,
    facts: &'a Facts,
    values: Values,
}

/// What is done with a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Call,
    Read,
    /// An attribute is taken from it.
    Object,
    /// Only the class statement matters, not an instance.
    Definition,
}

impl<'a> Code<'_, '_, 'a> {
    fn add_use(&self, lead: Lead, site: &Use, out: &mut Edges<'_, 'a>) {
        let (callee, arguments) = self.facts.uncalled(site.expr);
        let is_method = matches!(self.facts.expr(callee), Expr::Attribute(..));
        let lead = if site.role == Role::Decorator && is_method {
            lead.marked(Marks::DECORATES)
        } else {
            lead
        };
        let (lead, mode) = match site.role {
            _ if callee != site.expr => (lead, Mode::Call),
            Role::Decorator => (lead, Mode::Call),
            Role::Value | Role::Target => (lead, Mode::Read),
            Role::Check => (lead, Mode::Definition),
            Role::Base => (Lead { verb: Verb::Extends, ..lead }, Mode::Definition),
            Role::Annotation if self.acts_on_annotations(site.owner) => (lead.guess(), Mode::Read),
            Role::Annotation => return,
        };
        self.add_reference(lead, site.owner, callee, mode, out);
        if mode == Mode::Call {
            self.add_call(Lead { verb: Verb::Calls, ..lead }, callee, arguments, out);
            handover::add(lead, self.file, &self.values, callee, arguments, out);
        }
        django::add_client(lead, self.facts, callee, out);
    }

    fn add_reference(
        &self,
        lead: Lead,
        owner: SymbolId,
        expr: ExprId,
        mode: Mode,
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        match self.facts.expr(expr) {
            Expr::Symbol(_) | Expr::Free(_) | Expr::Import(_) => {
                self.add_resolved(lead, expr, graph.resolve(self.file, expr), mode, out)
            }
            Expr::Attribute(object, name) => {
                self.add_reference(lead, owner, object, Mode::Object, out);
                self.add_attribute(lead, owner, object, self.facts.name(name), (expr, mode), out);
            }
            Expr::Either(a, b) => {
                [a, b].into_iter().for_each(|it| self.add_reference(lead, owner, it, mode, out))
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
        mode: Mode,
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        match (target, mode) {
            (Target::Module(_), Mode::Object) => {}
            (Target::Symbol(sym), Mode::Definition) if graph.class_id(sym).is_some() => {
                out.add(lead, Node::Run(sym))
            }
            (Target::Symbol(sym), _) => out.add_value(self.doing(lead, sym, mode), sym),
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
        (expr, mode): (ExprId, Mode),
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        let by_name = if mode == Mode::Call { Lead { verb: Verb::Calls, ..lead } } else { lead };
        match self.values.of(object) {
            Value::Module(module) => self.add_resolved(
                lead,
                expr,
                graph.member(module, name, &mut Vec::new()),
                mode,
                out,
            ),
            Value::Class { class, exact } | Value::Instance { class, exact } => {
                // An annotation is reason enough to believe that there is an instance.
                if !exact && !self.is_receiver(object) {
                    out.add(lead.guess(), Node::Family(graph.class(class).sym));
                }
                match graph.class_member(class, name) {
                    Some(member) if exact || graph.class_id(member).is_some() => {
                        out.add_value(self.doing(lead, member, mode), member)
                    }
                    Some(member) => out.add(self.doing(lead, member, mode), Node::Asked(member)),
                    None if graph.field_values(class, name).is_empty() => {
                        out.add_name(by_name, name)
                    }
                    None => {}
                }
            }
            Value::Super(class) => {
                let inherited = graph
                    .definitions(class, name)
                    .find(|member| graph.class_of(*member) != Some(class));
                inherited
                    .into_iter()
                    .for_each(|member| out.add_value(self.doing(lead, member, mode), member));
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
        let argument =
            |position: usize| arguments.get(position).map_or(ExprId::UNKNOWN, |item| item.value);
        match (self.facts.expr(callee), self.facts.last_name(callee)) {
            (Expr::Free(_), Some("getattr" | "hasattr" | "setattr")) => {
                for pattern in graph.patterns(self.file, argument(1)) {
                    self.add_reflection(lead, self.values.of(argument(0)), &pattern, out);
                }
            }
            (_, Some("getmembers" | "dir" | "vars")) => {
                self.add_reflection(lead, self.values.of(argument(0)), &Pattern::unknown(), out)
            }
            (_, Some("attrgetter" | "methodcaller")) => out.add(lead, Node::Reflection),
            (Expr::Free(_), Some("globals" | "exec" | "eval")) => {
                out.add(lead.guess(), Node::Whole(self.file))
            }
            (Expr::Attribute(object, _), Some("__subclasses__")) => {
                if let Value::Class { class, .. } = self.values.of(object) {
                    registration::add_subclasses(lead, class, out);
                }
            }
            _ => {}
        }
    }

    /// `getattr(object, name)`. A name that is wholly computed, asked of an unknown object, is
    /// taken to be one of the strings in the code, which count as names anyway.
    fn add_reflection(
        &self,
        lead: Lead,
        object: Value,
        pattern: &Pattern,
        out: &mut Edges<'_, 'a>,
    ) {
        let graph = self.context.graph;
        match (object, pattern.exact()) {
            (Value::Builtin | Value::Nothing, _) => {}
            (Value::Module(module), Some(name)) => {
                out.add_target(lead, graph.member(module, name, &mut Vec::new()))
            }
            (Value::Module(module), None) => graph
                .file_of(module)
                .into_iter()
                .for_each(|file| out.add(lead.guess(), Node::Whole(file))),
            (_, Some(name)) => out.add_name(lead, name),
            (Value::Class { class, .. } | Value::Instance { class, .. }, None)
                if *pattern == Pattern::unknown() =>
            {
                handover::add_any_member(lead, class, out);
            }
            _ if *pattern == Pattern::unknown() => out.add(lead, Node::Reflection),
            _ => {
                let names = self.context.nodes.names.iter().filter(|name| pattern.matches(name));
                names.for_each(|name| out.add_name(lead, name));
            }
        }
    }

    /// Marks an edge whose target is run or read at once, as opposed to handed on.
    fn doing(&self, lead: Lead, target: Sym, mode: Mode) -> Lead {
        match (self.context.graph.symbol(target).kind, mode) {
            (_, Mode::Call) => Lead { verb: Verb::Calls, ..lead }.marked(Marks::DIRECT),
            (SymbolKind::Variable, _) => lead.marked(Marks::DIRECT),
            _ => lead,
        }
    }

    fn is_receiver(&self, object: ExprId) -> bool {
        matches!(self.facts.expr(object), Expr::Receiver(_) | Expr::ReceiverClass(_))
    }

    /// A model's fields, or the parameters of a route or a command, make instances of their types.
    fn acts_on_annotations(&self, owner: SymbolId) -> bool {
        let (graph, sym) = (self.context.graph, self.file.sym(owner));
        match (graph.symbol(sym).kind, graph.class_of(sym).map(|class| graph.class(class))) {
            (SymbolKind::Variable, Some(class)) => {
                class.foreign == Foreign::Framework || class.has_metaclass
            }
            (SymbolKind::Function, _) => {
                self.facts.decorators(owner).any(|(name, _)| registration::is_registering(name))
            }
            _ => false,
        }
    }
}
