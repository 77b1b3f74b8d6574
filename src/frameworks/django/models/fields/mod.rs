//! A model's fields as keys, and the lookups, forms, serializers and admins that name them.

mod options;
mod queries;

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{field, is_abstract};
use super::outside_migrations;
use super::provided::{given_fields, is_common};
use super::registry::Models;
use crate::frameworks::bases::among;
use crate::frameworks::origin::{origin, outside_bases};
use crate::frameworks::{Codebase, Entry, Invocation, Key, Kind, Site, Tables};
use crate::graph::{ClassId, Graph, Sym};
use crate::python::{Facts, Role, SymbolId, SymbolKind};

const FIELD: Kind = Kind { noun: "field", must_exist: true };
/// Where a method or a property will do as well.
const ATTRIBUTE: Kind = Kind { noun: "model attribute", must_exist: true };

/// What may follow a relation in a lookup, and is no field.
const COMPARISONS: &str = "exact iexact in gt gte lt lte isnull range contains icontains startswith \
    istartswith endswith iendswith regex iregex count sum avg min max";

/// What a name in a lookup stands for.
#[derive(Clone, Copy)]
struct NamedField {
    /// Absent if Django or another distribution makes it.
    sym: Option<Sym>,
    leads_to: Option<ClassId>,
}

#[derive(Default)]
struct FieldNames {
    fields: FxHashMap<String, NamedField>,
    /// What relations from other models give it.
    accessors: FxHashMap<String, NamedField>,
    /// It may have more.
    is_open: bool,
}

struct ModelFields<'m, 'a> {
    graph: &'m Graph<'a>,
    names: FxHashMap<ClassId, FieldNames>,
    /// Every name that some query of the project annotates.
    annotated: FxHashSet<&'a str>,
}

/// Of the invocations it gives only those that are sure to have no entry, and of the entries only
/// those of a model that one of these or of `also` asks.
pub fn find(codebase: &Codebase<'_, '_>, also: &[Invocation], out: &mut Tables) {
    let graph = codebase.graph;
    if !codebase.uses(&["django"]) {
        return;
    }
    let models = Models::new(graph);
    let (names, (annotated, managed)) =
        rayon::join(|| names(&models), || (queries::annotated(graph), queries::managers(&models)));
    let fields = ModelFields { graph, names, annotated };
    codebase.scan(&outside_migrations(codebase), out, |file, out| {
        queries::find(&fields, &managed, file, out);
        options::find(&fields, file, out);
    });
    let keys = out.invocations.iter().chain(also).map(|it| it.key.raw());
    let asked: FxHashSet<Key> =
        keys.filter_map(|key| Some(Key::of(&key[..=key.rfind('.')?]))).collect();
    for model in models.concrete().filter(|it| asked.contains(&fields.key(*it, ""))) {
        fields.add_entries(model, out);
    }
}

/// Whether the body of `function` can name a field, or add one to a model or a query.
pub fn is_touched_by(facts: &Facts, function: SymbolId) -> bool {
    let mut calls =
        facts.calls().filter(|(site, ..)| site.owner == function && site.role != Role::Decorator);
    calls.any(|(_, callee, arguments)| {
        let name = facts.last_name(callee).unwrap_or_default();
        queries::may_ask(facts, name, arguments)
            || matches!(name, "extra" | "add_to_class" | "register")
    })
}

fn names(models: &Models<'_, '_>) -> FxHashMap<ClassId, FieldNames> {
    let graph = models.graph;
    let mut all: FxHashMap<ClassId, FieldNames> =
        models.concrete().map(|it| (it, own_names(models, it))).collect();
    let users: Vec<ClassId> =
        models.concrete().filter(|it| all[it].fields.contains_key("last_login")).collect();
    // Django's own `Model` is among the classes where Django is the project, or is vendored.
    let has_table = |class: &&ClassId| {
        let is_root = graph.module_name(graph.class(**class).sym.file).ends_with("db.models.base");
        models.contains(**class) && !is_abstract(graph, **class) && !is_root
    };
    let mut give = |target: ClassId, query: Option<&String>, accessor: Option<&String>, named| {
        // A proxy shares its relations with its parent, and a child inherits them.
        let mut parents = graph.class(target).lineage.iter().filter(has_table);
        let root = parents.next_back().copied().unwrap_or(target);
        for heir in graph.descendants(root, usize::MAX).into_iter().flatten().chain([root]) {
            let Some(names) = all.get_mut(&heir) else { continue };
            query.into_iter().for_each(|it| _ = names.fields.entry(it.clone()).or_insert(named));
            names.accessors.extend(accessor.map(|it| (it.clone(), named)));
        }
    };
    for model in models.concrete() {
        for relation in models.relations(model) {
            let named = NamedField { sym: Some(relation.field.sym), leads_to: Some(model) };
            for &target in if relation.targets.is_empty() { &users } else { &relation.targets } {
                give(target, relation.query_name.as_ref(), relation.accessor.as_ref(), named);
            }
        }
        let sym = graph.class(model).sym;
        let name = graph.name(sym).to_lowercase();
        for &parent in graph.class(model).lineage[1..].iter().filter(has_table) {
            give(parent, Some(&name), Some(&name), NamedField { sym: Some(sym), leads_to: None });
        }
    }
    all
}

fn own_names(models: &Models<'_, '_>, model: ClassId) -> FieldNames {
    let (graph, mut names) = (models.graph, FieldNames::default());
    let made = NamedField { sym: None, leads_to: None };
    let mut given = vec!["pk".to_owned(), "id".to_owned(), "_order".to_owned()];
    for (by, base) in outside_bases(graph, model) {
        match origin(graph, by.file, base).and_then(|it| given_fields(&it)) {
            Some(fields) => given.extend(fields.split_whitespace().map(str::to_owned)),
            None => names.is_open = true,
        }
    }
    for ancestor in graph.ancestors(model) {
        let name = graph.name(ancestor.sym).to_lowercase();
        given.extend([format!("{name}_ptr"), format!("{name}_ptr_id")]);
        let facts = graph.facts(ancestor.sym.file);
        names.is_open |= facts.decorators(ancestor.sym.id).next().is_some()
            || facts.keyword(facts.items(graph.symbol(ancestor.sym).bases), "metaclass").is_some()
                && graph.name(ancestor.sym) != "Model"
            || facts.may_mention("add_to_class");
    }
    names.fields.extend(given.into_iter().map(|it| (it, made)));
    for field in models.fields(model) {
        let (sym, name) = (field.sym, graph.name(field.sym));
        let facts = graph.facts(sym.file);
        names.is_open |= facts.keyword(field.arguments, "name").is_some() && field.class.is_some();
        let relation = models.relation(
            graph.class_of(sym).filter(|it| !is_abstract(graph, *it)).unwrap_or(model),
            field,
        );
        let leads_to = relation
            .as_ref()
            .and_then(|it| if let [only] = it.targets[..] { Some(only) } else { None });
        names.fields.insert(name.to_owned(), NamedField { sym: Some(sym), leads_to });
        names.fields.extend(
            relation.map(|_| (format!("{name}_id"), NamedField { sym: Some(sym), leads_to: None })),
        );
    }
    names
}

impl ModelFields<'_, '_> {
    fn key(&self, model: ClassId, name: &str) -> Key {
        let sym = self.graph.class(model).sym;
        Key::of(&format!(
            "{}.{}.{name}",
            self.graph.module_name(sym.file),
            self.graph.qualified_name(sym)
        ))
    }

    fn add_entries(&self, model: ClassId, out: &mut Tables) {
        let (graph, names) = (self.graph, &self.names[&model]);
        let class = graph.class(model).sym;
        let spelled = |names: &FxHashMap<String, NamedField>| {
            let mut own: Vec<_> =
                names.iter().filter_map(|(name, it)| Some((name.clone(), it.sym?))).collect();
            own.sort_unstable();
            own
        };
        let members = graph
            .ancestors(model)
            .flat_map(|it| &it.members)
            .map(|it| (graph.name(*it).to_owned(), *it));
        let fields = spelled(&names.fields).into_iter().map(|it| (FIELD, it));
        let attributes = members.chain(spelled(&names.accessors)).map(|it| (ATTRIBUTE, it));
        for (kind, (name, sym)) in fields.chain(attributes) {
            let entry = Entry::new(kind, self.key(model, &name), Site::of_symbol(graph, sym));
            out.entries.push(Entry {
                name: format!("{}.{name}", graph.name(class)),
                handler: Some(sym),
                ..entry
            });
        }
    }

    /// The names of a model that has exactly its own, which an abstract one has not.
    fn closed(&self, model: ClassId) -> Option<&FieldNames> {
        self.names.get(&model).filter(|it| !it.is_open)
    }

    /// Asks for each step of `team__name__icontains`, as far as they are sure to be fields.
    fn look_up(&self, mut model: ClassId, path: &str, site: &Site, out: &mut Tables) {
        for (position, step) in path.split("__").enumerate() {
            let Some(names) = self.names.get(&model) else { return };
            let named = names.fields.get(step);
            let is_comparison = position > 0 && among(COMPARISONS, step);
            if let Some(next) = named.and_then(|it| it.leads_to) {
                model = next;
                continue;
            }
            if named.is_none() && !is_comparison && self.lacks(model, step) {
                out.invoke(FIELD, self.key(model, step), site.clone());
            }
            return;
        }
    }

    /// Asks for a field, a relation's accessor or any other member.
    fn read(&self, model: ClassId, name: &str, site: &Site, out: &mut Tables) {
        let has = |names: &FieldNames| {
            names.fields.contains_key(name) || names.accessors.contains_key(name)
        };
        let is_made = name.starts_with('_') || name.starts_with("get_") || name.contains("__");
        let is_member = self.graph.class_member(model, name).is_some() || is_common(name);
        if !is_made
            && !is_member
            && !self.names.get(&model).is_some_and(has)
            && self.lacks(model, name)
        {
            out.invoke(ATTRIBUTE, self.key(model, name), site.clone());
        }
    }

    /// Whether nothing that cannot be read could make a field of that name.
    fn lacks(&self, model: ClassId, name: &str) -> bool {
        let Some(names) = self.closed(model) else { return false };
        // `price_currency` beside a field of another distribution's, or `title_de` for a translation.
        let is_companion = |(at, _): (usize, &str)| {
            let Some(sym) = names.fields.get(&name[..at]).and_then(|it| it.sym) else {
                return false;
            };
            name.len() - at == "_de".len()
                || field(self.graph, sym).is_some_and(|it| it.class.is_none())
        };
        let is_name = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        let is_computed = self.graph.class_member(model, name).is_some_and(|it| {
            let (facts, symbol) = (self.graph.facts(it.file), self.graph.symbol(it));
            symbol.kind == SymbolKind::Variable && !facts.is_literal(symbol.value, "None")
        });
        is_name && !is_computed && !name.match_indices('_').any(is_companion)
    }
}
