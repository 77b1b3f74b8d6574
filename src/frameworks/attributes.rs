//! Attributes that a function puts on a class, as in `setattr(Dataset, "csv", CsvFormat())`. That may
//! have run at import, so code that reads the attribute reaches the value without calling the function.

use rustc_hash::FxHashMap;

use super::{Ambient, Codebase, Effect, Site, Tables, Trigger};
use crate::python::{Expr, ExprId, Facts, Parameter, SymbolKind};
use crate::semantic::{ClassId, FileId, Graph, Key, Sym, Target, Value};

/// `setattr(class, name, value)` in the function `maker`.
struct MadeAttribute {
    maker: Sym,
    class: ClassId,
    names: Vec<Key>,
    /// The parameter that fills the hole in its name.
    key: Option<String>,
    value: ExprId,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let all: Vec<MadeAttribute> =
        graph.map_files(|file| assignments_in(graph, file)).into_iter().flatten().collect();
    let mut keyed: FxHashMap<Sym, Vec<&MadeAttribute>> = FxHashMap::default();
    for made in &all {
        match made.key {
            Some(_) => keyed.entry(made.maker).or_default().push(made),
            None => made.names.iter().for_each(|name| made.add(graph, name, Vec::new(), out)),
        }
    }
    // `register("csv", CsvFormat())` gives the name, and what goes into the value.
    for call in graph.calls_of(&keyed.keys().copied().collect()) {
        let mut given = Vec::new();
        call.arguments.iter().for_each(|it| gather(graph, call.file, it.value, &mut given));
        for made in &keyed[&call.function] {
            let key = made.key.as_deref().and_then(|key| call.argument(graph, key));
            for key in graph.patterns(call.file, key.unwrap_or_default()) {
                for name in &made.names {
                    let name = Key::of(name.start()).then(&key).then(&Key::of(name.end()));
                    made.add(graph, &name, given.clone(), out);
                }
            }
        }
    }
}

impl MadeAttribute {
    fn add(&self, graph: &Graph<'_>, name: &Key, mut effects: Vec<Effect>, out: &mut Tables) {
        let (file, class) = (self.maker.file, graph.class(self.class).sym);
        gather(graph, file, self.value, &mut effects);
        // A closure is part of the function that made it.
        if graph.facts(file).expr(self.value) == Expr::Unknown {
            effects.push(Effect::Value(self.maker));
        }
        let instance = Trigger::Instance(class);
        let (when, and) = match name.literal().map(|it| (it, graph.class_member(self.class, it))) {
            Some((_, Some(member))) => (Trigger::Runs(member), None),
            Some((name, None)) if !name.starts_with("__") => {
                (Trigger::Asked(name.to_owned()), Some(instance))
            }
            _ => (instance, None),
        };
        for effect in effects {
            let load = Ambient::new(when.clone(), effect, Site::of_symbol(graph, self.maker));
            out.ambient.push(Ambient { and: and.clone(), ..load });
        }
    }
}

/// Tests undo what they set, and so are left out.
fn assignments_in(graph: &Graph<'_>, file: FileId) -> Vec<MadeAttribute> {
    let facts = graph.facts(file);
    if graph.file(file).is_test_code {
        return Vec::new();
    }
    let assignment = |owner, object, value| {
        let is_plain = matches!(facts.expr(object), Expr::Receiver(_) | Expr::Unknown);
        if is_plain || facts.symbol(owner).kind != SymbolKind::Function {
            return None;
        }
        let Value::Class { class, .. } = graph.value(file, object) else { return None };
        Some(MadeAttribute { maker: file.sym(owner), class, names: Vec::new(), key: None, value })
    };
    let stored = facts.stores.iter().filter_map(|store| {
        let Expr::Attribute(object, name) = facts.expr(store.target) else { return None };
        let made = assignment(store.owner, object, store.value)?;
        Some(MadeAttribute { names: vec![Key::of(facts.name(name))], ..made })
    });
    let set = facts.calls_to(&["setattr"]).filter_map(|(site, _, arguments)| {
        let [object, name, value] = arguments else { return None };
        let made = assignment(site.owner, object.value, value.value)?;
        let key = key_in(facts, name.value).map(|it| facts.name(it.name).to_owned());
        Some(MadeAttribute { names: graph.patterns(file, name.value), key, ..made })
    });
    stored.chain(set).collect()
}

/// The one parameter in `key` or `f"get_{key}"`.
fn key_in(facts: &Facts, name: ExprId) -> Option<&Parameter> {
    match facts.expr(name) {
        Expr::Parameter(parameter) => Some(&facts.parameters[parameter.index()]),
        Expr::Join(parts) => {
            let mut holes = facts.items(parts).iter().filter(|it| facts.string(it.value).is_none());
            key_in(facts, holes.next().filter(|_| holes.next().is_none())?.value)
        }
        _ => None,
    }
}

/// The code of the project that `expr` is made of, or names in a string.
fn gather(graph: &Graph<'_>, file: FileId, expr: ExprId, found: &mut Vec<Effect>) {
    let facts = graph.facts(file);
    if let Target::Symbol(sym) = graph.resolve(file, expr) {
        return found.push(Effect::Value(sym));
    }
    let (parts, items) = match facts.expr(expr) {
        Expr::Str(text) => {
            let text = Some(facts.name(text)).filter(|text| text.contains(['.', ':']));
            let named = text.and_then(|text| graph.named(file, text));
            if let Some(named) = named
                && let Target::Symbol(sym) = named.target
            {
                found.extend([Effect::Import(named.file), Effect::Value(sym)]);
            }
            return;
        }
        Expr::Attribute(object, name) => {
            found.push(Effect::Asks(facts.name(name).to_owned()));
            (vec![object], &[][..])
        }
        Expr::Call(callee, items) => (vec![callee], facts.items(items)),
        Expr::Sequence(items) | Expr::Dict(items) => (Vec::new(), facts.items(items)),
        Expr::Either(a, b) | Expr::Index(a, b) => (vec![a, b], &[][..]),
        Expr::Element(inner) | Expr::Spread(inner) => (vec![inner], &[][..]),
        _ => return,
    };
    for part in parts.into_iter().chain(items.iter().map(|item| item.value)) {
        gather(graph, file, part, found);
    }
}
