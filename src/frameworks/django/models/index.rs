//! Which classes are models, what they are called, and which of their attributes are fields.

use std::collections::BTreeSet;

use crate::frameworks::ExprRef;
use crate::path::folder_of;
use crate::python::{Expr, SymbolKind};
use crate::semantic::origin::listed_bases;
use crate::semantic::{ClassId, FileId, Foreign, Graph, Sym};

/// An attribute of a model whose value is a call.
#[derive(Clone)]
pub struct ModelField<'g, 'a> {
    pub sym: Sym,
    pub call: ExprRef<'g, 'a>,
    /// The field class of Django's that it is or extends. Absent if it may be no field at all.
    pub class: Option<String>,
}

pub fn is_model(graph: &Graph<'_>, class: ClassId) -> bool {
    let is_root = |(by, base): (Sym, _)| {
        let name = ExprRef::new(graph, by.file, base).origin();
        let (module, last) = name.rsplit_once('.').unwrap_or_default();
        let is_contributed = module.starts_with("django.contrib.")
            && !module.contains(".db.")
            && (module.ends_with(".models") || last.starts_with("Abstract"))
            && !["Manager", "AnonymousUser"].iter().any(|it| last.ends_with(it));
        is_contributed || (module.starts_with("django.") && last == "Model")
    };
    // The base of another distribution's is a model if the class has Django's fields.
    let has_field = || {
        let is_field = |member: &Sym| field(graph, *member).is_some_and(|it| it.class.is_some());
        let mut foreign = graph.ancestors(class).filter(|it| it.foreign == Foreign::Framework);
        foreign.any(|it| it.members.iter().any(is_field))
    };
    listed_bases(graph, class).any(is_root) || has_field()
}

/// Every model, abstract ones too, in the order of the files.
pub fn all_models(graph: &Graph<'_>) -> Vec<ClassId> {
    let seeds = graph.map_files(|file| {
        let facts = graph.facts(file);
        let may_hold = facts.imports.iter().any(|it| facts.name(it.module).starts_with("django"))
            || graph.path(file).ends_with("models.py")
            || folder_of(graph.path(file)).ends_with("models");
        let ids = facts.symbol_ids().take_while(|_| may_hold);
        let classes = ids.filter(|id| facts.symbol(*id).kind == SymbolKind::Class);
        let classes = classes.filter_map(|id| graph.class_id(file.sym(id)));
        classes.filter(|class| is_model(graph, *class)).collect::<Vec<_>>()
    });
    let mut found: BTreeSet<ClassId> = seeds.into_iter().flatten().collect();
    let mut pending: Vec<ClassId> = found.iter().copied().collect();
    while let Some(model) = pending.pop() {
        pending.extend(graph.class(model).subclasses.iter().filter(|it| found.insert(**it)));
    }
    found.into_iter().collect()
}

pub fn field<'g, 'a>(graph: &'g Graph<'a>, sym: Sym) -> Option<ModelField<'g, 'a>> {
    let call = ExprRef::value_of(graph, sym);
    let inherited = || {
        let own = call.callee().class()?;
        let attaches_itself = graph.class_member(own, "contribute_to_class").is_some();
        let mut bases = listed_bases(graph, own).filter(|_| !attaches_itself);
        bases.find_map(|(by, base)| field_class(ExprRef::new(graph, by.file, base)))
    };
    let made = || ModelField { sym, call, class: field_class(call).or_else(inherited) };
    matches!(call.expr(), Expr::Call(..)).then(made)
}

/// `CharField`, if `expr` is or calls one of Django's own classes of stored fields.
pub fn field_class(expr: ExprRef<'_, '_>) -> Option<String> {
    let origin = expr.origin();
    let packages = ["django.db.", "django.contrib.postgres.", "django.contrib.gis.db."];
    let name =
        origin.rsplit('.').next().filter(|it| it.ends_with("Field") || *it == "ForeignKey")?;
    let is_stored = packages.iter().any(|it| origin.starts_with(it)) && !origin.contains(".forms.");
    is_stored.then(|| name.to_owned())
}

/// An option of the model's `Meta`, which is its own or that of an abstract base.
pub fn option_symbol(graph: &Graph<'_>, model: ClassId, name: &str) -> Option<Sym> {
    let meta = graph.class_member(model, "Meta")?;
    let owner = graph.class_of(meta)?;
    (owner == model || is_abstract(graph, owner))
        .then(|| graph.class_member(graph.class_id(meta)?, name))?
}

pub fn option<'g, 'a>(graph: &'g Graph<'a>, of: ClassId, name: &str) -> Option<ExprRef<'g, 'a>> {
    Some(ExprRef::value_of(graph, option_symbol(graph, of, name)?))
}

pub fn is_abstract(graph: &Graph<'_>, model: ClassId) -> bool {
    let meta = graph.own_member(graph.class(model).sym, "Meta");
    let flag = meta.and_then(|meta| graph.own_member(meta, "abstract"));
    flag.is_some_and(|flag| ExprRef::value_of(graph, flag).literal() != Some("False"))
}

/// The folder of the app that `file` lies in.
pub fn app_folder<'a>(graph: &Graph<'a>, file: FileId) -> Option<&'a str> {
    let marks = ["apps.py", "models.py", "models/__init__.py", "migrations/__init__.py"];
    let is_app = |folder: &&str| {
        !folder.ends_with("/models") && marks.iter().any(|it| file_in(graph, folder, it).is_some())
    };
    graph.path(file).ancestors().find(is_app)
}

pub fn file_in(graph: &Graph<'_>, folder: &str, name: &str) -> Option<FileId> {
    graph.file_at(format!("{folder}/{name}").trim_start_matches('/'))
}

/// What its `AppConfig` says, or else the folder's name.
pub fn app_label<'s, 'a: 's>(graph: &Graph<'a>, folder: &'s str) -> &'s str {
    let configs =
        ["apps.py", "__init__.py"].into_iter().filter_map(|it| file_in(graph, folder, it));
    let classes =
        configs.flat_map(|file| graph.facts(file).symbol_ids().map(move |it| file.sym(it)));
    let mut labels = classes.filter_map(|class| {
        let class = graph.class_id(class)?;
        graph.class_member(class, "name").and(ExprRef::member(graph, class, "label"))?.text()
    });
    labels.next().unwrap_or_else(|| folder.rsplit('/').next().unwrap_or(folder))
}

/// The `shop` of `"shop.Order"`.
pub fn label_of<'a>(graph: &Graph<'a>, model: ClassId) -> Option<&'a str> {
    match option(graph, model, "app_label") {
        Some(label) => label.literal(),
        None => Some(app_label(graph, app_folder(graph, graph.class(model).sym.file)?)),
    }
}
