//! A model's fields as keys, and the lookups, forms, serializers and admins that name them.

mod options;
mod queries;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{field, is_abstract};
use super::outside_migrations;
use super::provided::{given_fields, is_common};
use super::registry::Models;
use crate::adjacency::breadth_first;
use crate::frameworks::bases::among;
use crate::frameworks::django::DjangoProject;
use crate::frameworks::{Codebase, Entry, Invocation, Kind, Site, Tables};
use crate::python::{Facts, Role, SymbolId, SymbolKind};
use crate::semantic::origin::{origin, outside_bases};
use crate::semantic::{ClassId, Graph, Key, Sym};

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
    /// The first concrete models among its ancestors. A proxy shares its relations with its parent
    /// and a child inherits them, so what other models give any of a family is kept with that one.
    roots: Vec<ClassId>,
}

struct ModelFields<'m, 'a> {
    graph: &'m Graph<'a>,
    names: FxHashMap<ClassId, FieldNames>,
    /// By root: what other models give its family.
    given: FxHashMap<ClassId, FieldNames>,
    /// The models to which other distributions' apps may add relations, as `auth_token` to the user.
    swappable: Vec<ClassId>,
    /// Every name that some query of the project annotates.
    annotated: FxHashSet<&'a str>,
}

/// Gives only the invocations that have no entry, and only the entries of the models that these or
/// `also` ask. An invocation is tolerant if another distribution may add the field.
pub fn find(codebase: &Codebase<'_, '_>, also: &[Invocation], out: &mut Tables) {
    let graph = codebase.graph;
    let Some(project) = DjangoProject::of(codebase) else { return };
    let models = Models::new(graph);
    let ((names, given), (annotated, managed)) =
        rayon::join(|| names(&models), || (queries::annotated(graph), queries::managers(&models)));
    // Such an app finds a model by a setting: `AUTH_USER_MODEL = "shop.Member"`.
    let strings = project.settings.iter().flat_map(|it| graph.facts(*it).names());
    let named = strings.filter(|it| it.contains('.')).flat_map(|it| models.named(it));
    let swappable =
        named.chain(users(&models, &names)).filter(|_| project.has_outside_apps).collect();
    let fields = ModelFields { graph, names, given, swappable, annotated };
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

fn users(models: &Models<'_, '_>, names: &FxHashMap<ClassId, FieldNames>) -> Vec<ClassId> {
    models.concrete().filter(|it| names[it].fields.contains_key("last_login")).collect()
}

/// Each model's own, and by root what the family is given.
fn names(
    models: &Models<'_, '_>,
) -> (FxHashMap<ClassId, FieldNames>, FxHashMap<ClassId, FieldNames>) {
    let graph = models.graph;
    // Django's own `Model` is among the classes where Django is the project, or is vendored.
    let is_djangos =
        |it: &ClassId| graph.module_name(graph.class(*it).sym.file).ends_with("db.models.base");
    let with_table: FxHashSet<ClassId> = models.concrete().filter(|it| !is_djangos(it)).collect();
    let parents =
        |class| graph.class(class).mro[1..].iter().copied().filter(|it| with_table.contains(it));
    let roots = |model| -> Vec<ClassId> {
        let ancestors = breadth_first([model], |it| graph.class(it).bases.iter().copied());
        let tables = ancestors.filter(|it| *it == model || with_table.contains(it));
        tables.filter(|it| parents(*it).next().is_none()).collect()
    };
    let concrete = Vec::from_iter(models.concrete());
    let own = |it: &ClassId| (*it, FieldNames { roots: roots(*it), ..own_names(models, *it) });
    let all: FxHashMap<ClassId, FieldNames> = concrete.par_iter().map(own).collect();
    let (users, mut given) = (users(models, &all), FxHashMap::<ClassId, FieldNames>::default());
    let mut give = |target: ClassId, query: Option<&String>, accessor: Option<&String>, named| {
        for root in all.get(&target).into_iter().flat_map(|it| &it.roots) {
            let names = given.entry(*root).or_default();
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
        if parents(model).next().is_some() {
            give(model, Some(&name), Some(&name), NamedField { sym: Some(sym), leads_to: None });
        }
    }
    (all, given)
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
        names.is_open |= field.call.keyword("name").is_some() && field.class.is_some();
        let owner = graph.class_of(sym).filter(|it| !is_abstract(graph, *it)).unwrap_or(model);
        let targets = models.relation(owner, field).map(|it| it.targets);
        let leads_to = if let Some(&[only]) = targets.as_deref() { Some(only) } else { None };
        let own = NamedField { sym: Some(sym), leads_to: None };
        names.fields.insert(name.to_owned(), NamedField { leads_to, ..own });
        names.fields.extend(targets.map(|_| (format!("{name}_id"), own)));
    }
    names
}

impl ModelFields<'_, '_> {
    fn key(&self, model: ClassId, name: &str) -> Key {
        let (graph, sym) = (self.graph, self.graph.class(model).sym);
        Key::of(&format!("{}.{}.{name}", graph.module_name(sym.file), graph.qualified_name(sym)))
    }

    /// The model's own names, and then those of its families.
    fn all_names(&self, model: ClassId) -> impl DoubleEndedIterator<Item = &FieldNames> {
        let own = self.names.get(&model);
        let roots = own.into_iter().flat_map(|it| &it.roots);
        own.into_iter().chain(roots.filter_map(|it| self.given.get(it)))
    }

    fn field(&self, model: ClassId, name: &str) -> Option<&NamedField> {
        self.all_names(model).find_map(|it| it.fields.get(name))
    }

    fn add_entries(&self, model: ClassId, out: &mut Tables) {
        let (graph, class) = (self.graph, self.graph.class(model).sym);
        let spelled = |part: fn(&FieldNames) -> &FxHashMap<String, NamedField>| {
            let names = self.all_names(model).rev().flat_map(part);
            BTreeMap::from_iter(names.filter_map(|(name, it)| Some((name.clone(), it.sym?))))
        };
        let members = graph.ancestors(model).flat_map(|it| &it.members);
        let members = members.map(|it| (graph.name(*it).to_owned(), *it));
        let fields = spelled(|it| &it.fields).into_iter().map(|it| (FIELD, it));
        let attributes = members.chain(spelled(|it| &it.accessors)).map(|it| (ATTRIBUTE, it));
        for (kind, (name, sym)) in fields.chain(attributes) {
            let entry = Entry::new(kind, self.key(model, &name), Site::of_symbol(graph, sym));
            let name = format!("{}.{name}", graph.name(class));
            out.entries.push(Entry { name, handler: Some(sym), ..entry });
        }
    }

    /// Asks for each step of `team__name__icontains`, as far as they are sure to be fields.
    fn look_up(&self, mut model: ClassId, path: &str, site: &Site, out: &mut Tables) {
        for (position, step) in path.split("__").enumerate() {
            match self.field(model, step).map(|it| it.leads_to) {
                Some(Some(next)) => model = next,
                Some(None) => return,
                None if position > 0 && among(COMPARISONS, step) => return,
                None => return self.miss(FIELD, model, step, site, out),
            }
        }
    }

    /// Asks for a field, a relation's accessor or any other member.
    fn read(&self, model: ClassId, name: &str, site: &Site, out: &mut Tables) {
        let has = |names: &FieldNames| {
            names.fields.contains_key(name) || names.accessors.contains_key(name)
        };
        let is_made = name.starts_with('_') || name.starts_with("get_") || name.contains("__");
        let is_member = self.graph.class_member(model, name).is_some() || is_common(name);
        if !is_made && !is_member && !self.all_names(model).any(has) {
            self.miss(ATTRIBUTE, model, name, site, out);
        }
    }

    /// Records that the model lacks `name`, unless code that cannot be read may make it. An abstract
    /// model may get it from a subclass.
    fn miss(&self, kind: Kind, model: ClassId, name: &str, site: &Site, out: &mut Tables) {
        if self.names.get(&model).is_none_or(|it| it.is_open) {
            return;
        }
        // `price_currency` beside a field of another distribution's, or `title_de` for a translation.
        let is_companion = |(at, _): (usize, &str)| {
            self.field(model, &name[..at]).and_then(|it| it.sym).is_some_and(|sym| {
                name.len() - at == "_de".len()
                    || field(self.graph, sym).is_some_and(|it| it.class.is_none())
            })
        };
        let is_name = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        let is_computed = self.graph.class_member(model, name).is_some_and(|it| {
            let (facts, symbol) = (self.graph.facts(it.file), self.graph.symbol(it));
            symbol.kind == SymbolKind::Variable && !facts.is_literal(symbol.value, "None")
        });
        if is_name && !is_computed && !name.match_indices('_').any(is_companion) {
            let is_tolerant =
                self.graph.class(model).mro.iter().any(|it| self.swappable.contains(it));
            out.invocations.push(Invocation {
                kind,
                key: self.key(model, name),
                site: site.clone(),
                is_tolerant,
            });
        }
    }
}
