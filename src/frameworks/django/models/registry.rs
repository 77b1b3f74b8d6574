//! The project's models by name, and the relations between them.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::index::{ModelField, all_models, field, is_abstract, label_of, option};
use crate::frameworks::ExprRef;
use crate::semantic::{ClassId, Graph};

const RELATIONS: [&str; 5] =
    ["ForeignKey", "OneToOneField", "ManyToManyField", "ParentalKey", "GenericRelation"];

pub struct Models<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub all: Vec<ClassId>,
    /// Of each in `all`.
    labels: Vec<Option<&'a str>>,
    concrete: Vec<ClassId>,
    /// By name in lower case, each with its label. Abstract models have neither.
    by_name: FxHashMap<String, Vec<(&'a str, ClassId)>>,
}

/// A field that leads from `model` to another.
pub struct ModelRelation<'g, 'a> {
    pub field: ModelField<'g, 'a>,
    pub model: ClassId,
    /// Empty if it is another distribution's.
    pub targets: Vec<ClassId>,
    /// The attribute that the other model gains.
    pub accessor: Option<String>,
    /// What lookups on the other model call it.
    pub query_name: Option<String>,
}

impl<'g, 'a> Models<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let all = all_models(graph);
        let labels: Vec<_> = all.par_iter().map(|it| label_of(graph, *it)).collect();
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut concrete = Vec::new();
        for (&model, label) in all.iter().zip(&labels).filter(|(it, _)| !is_abstract(graph, **it)) {
            let name = graph.name(graph.class(model).sym).to_lowercase();
            by_name.entry(name).or_default().push((label.unwrap_or_default(), model));
            concrete.push(model);
        }
        Self { graph, all, labels, concrete, by_name }
    }

    /// The `shop` of `"shop.Order"`.
    pub fn label(&self, model: ClassId) -> Option<&'a str> {
        self.labels[self.all.binary_search(&model).ok()?]
    }

    pub fn contains(&self, class: ClassId) -> bool {
        self.all.binary_search(&class).is_ok()
    }

    pub fn concrete(&self) -> impl Iterator<Item = ClassId> {
        self.concrete.iter().copied()
    }

    /// With no `label`, those of any app.
    pub fn called(&self, label: Option<&str>, name: &str) -> Vec<ClassId> {
        let namesakes = self.by_name.get(&name.to_lowercase()).into_iter().flatten();
        namesakes.filter(|(of, _)| label.is_none_or(|it| it == *of)).map(|(_, it)| *it).collect()
    }

    /// For `"shop.Order"` or `"Order"`.
    pub fn named(&self, text: &str) -> Vec<ClassId> {
        match text.split_once('.') {
            Some((label, name)) => self.called(Some(label), name),
            None => self.called(None, text),
        }
    }

    /// Like [`Self::called`], for code that is sure to mean a model. If the app has none of that
    /// name, the change may have renamed it, to any of the others.
    pub fn meant(&self, label: Option<&str>, name: &str) -> Vec<ClassId> {
        let (label, name) =
            name.split_once('.').map_or((label, name), |(label, name)| (Some(label), name));
        let found = self.called(label, name);
        let in_app =
            self.concrete().filter(|it| Some(self.label(*it).unwrap_or_default()) == label);
        if found.is_empty() { in_app.collect() } else { found }
    }

    /// The fields that the model defines or inherits, and the calls that may make one.
    pub fn fields(&self, model: ClassId) -> impl Iterator<Item = ModelField<'g, 'a>> {
        let graph = self.graph;
        let members = graph.ancestors(model).flat_map(|it| &it.members).copied();
        let fields = members.filter_map(move |member| field(graph, member));
        fields.filter(move |it| graph.class_member(model, graph.name(it.sym)) == Some(it.sym))
    }

    /// Those that the model defines, or has from an abstract base.
    pub fn relations(&self, model: ClassId) -> impl Iterator<Item = ModelRelation<'g, 'a>> {
        let is_own = move |it: &ModelField<'_, '_>| {
            let owner = self.graph.class_of(it.sym);
            owner.is_some_and(|owner| owner == model || is_abstract(self.graph, owner))
        };
        self.fields(model).filter(is_own).filter_map(move |field| self.relation(model, field))
    }

    pub fn relation(
        &self,
        model: ClassId,
        field: ModelField<'g, 'a>,
    ) -> Option<ModelRelation<'g, 'a>> {
        let (graph, call) = (self.graph, field.call);
        let class = field.class.as_deref().unwrap_or(call.name());
        RELATIONS.iter().find(|it| class.ends_with(*it))?;
        let own_name = graph.name(graph.class(model).sym).to_lowercase();
        let given = |keyword| call.keyword(keyword)?.text().filter(|it| !it.is_empty());
        let filled = |name: &str| {
            let label = self.label(model).unwrap_or_default().to_lowercase();
            let name = name.replace("%(class)s", &own_name).replace("%(model_name)s", &own_name);
            name.replace("%(app_label)s", &label)
        };
        let usual = || option(graph, model, "default_related_name")?.literal();
        let related = given("related_name").or_else(usual).map(filled);
        let is_hidden = related.as_ref().is_some_and(|it| it.ends_with('+'));
        let suffix = if class.ends_with("OneToOneField") { "" } else { "_set" };
        let accessor = related.clone().unwrap_or_else(|| format!("{own_name}{suffix}"));
        let query_name = Some(related.unwrap_or(own_name.clone())).filter(|_| !is_hidden);
        Some(ModelRelation {
            model,
            targets: self.targets(model, call.argument(0, "to")),
            accessor: Some(accessor).filter(|_| !is_hidden),
            query_name: given("related_query_name").map(filled).or(query_name),
            field,
        })
    }

    /// What an argument of a field of `model` names: a class, `"self"`, `"Order"` or `"shop.Order"`.
    pub fn targets(&self, model: ClassId, given: Option<ExprRef<'_, '_>>) -> Vec<ClassId> {
        match given.and_then(ExprRef::text) {
            Some("self") => vec![model],
            Some(name) if name.contains('.') => self.named(name),
            Some(name) => self.called(self.label(model), name),
            None => Vec::from_iter(given.and_then(ExprRef::class)),
        }
    }
}
