//! Surfaces that a decorator, a base class or an attribute declares.

use super::{
    Declaration, Extent, Kind, SourceText, comes_from, digest_arguments, digest_expr, digest_of,
    first_string, imports_any, is_among, is_within,
};
use crate::frameworks::{METHODS, ROUTE_DECORATORS};
use crate::path::RepoPath;
use crate::python::expressions::object_of;
use crate::python::{Expr, ExprId, Facts, Item, SymbolId, SymbolKind};
use crate::semantic::inheritance::written_bases;
use crate::semantic::origin::{listed_bases, origin};
use crate::semantic::{Graph, Sym};

const QUEUES: &str = "celery huey dramatiq rq django_rq arq apscheduler airflow prefect dagster \
    taskiq procrastinate django.tasks django_tasks";
pub const GUARDS: &str = "login_required login_not_required permission_required user_passes_test \
    staff_member_required csrf_exempt csrf_protect permission_classes authentication_classes \
    jwt_required roles_required auth_required requires_auth require_auth require_admin \
    admin_required LoginRequiredMixin PermissionRequiredMixin UserPassesTestMixin";

/// What a class is, going by its bases.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Model,
    Schema,
    Settings,
    View,
    Access,
    Command,
}

pub fn find(SourceText { path, facts, graph, file, .. }: SourceText<'_, '_>) -> Vec<Declaration> {
    let mut found = Vec::new();
    let settings = settings_module(path, facts);
    // A parent comes before its members.
    let mut families: Vec<Option<Family>> = vec![None; facts.symbols.len()];
    for id in facts.symbol_ids() {
        let symbol = facts.symbol(id);
        let family = families[symbol.parent.index()];
        match symbol.kind {
            SymbolKind::Class => {
                let is_options = is_among("Meta Config", facts.name(symbol.name));
                let own = || family_of(graph, graph.symbol_named(file, &facts.qualified_name(id))?);
                families[id.index()] = if is_options { family } else { own() };
                found.extend(checks(facts, id, facts.items(symbol.bases)));
            }
            SymbolKind::Function => {
                let decorators = facts.items(symbol.decorators);
                found.extend(decorators.iter().filter_map(|it| decorated(facts, id, it.value)));
                found.extend(method(path, facts, id, family));
            }
            SymbolKind::Variable if symbol.parent != SymbolId::MODULE => {
                found.extend(attribute(facts, id, family))
            }
            SymbolKind::Variable => {
                found.extend(settings.and_then(|guess| setting(facts, id, guess)))
            }
            SymbolKind::Module | SymbolKind::Main | SymbolKind::Statement | SymbolKind::Import => {}
        }
        found.extend(checks(facts, id, facts.items(symbol.decorators)));
    }
    let routes = found.iter().filter(|it| it.kind == Kind::HttpRoutes);
    let hooks = routes.filter(|it| it.thing.to_lowercase().contains("webhook"));
    let hooks: Vec<_> =
        hooks.map(|it| Declaration { kind: Kind::Webhooks, guess: true, ..it.clone() }).collect();
    found.extend(hooks);
    found
}

fn decorated(facts: &Facts, id: SymbolId, decorator: ExprId) -> Option<Declaration> {
    let (callee, arguments) = facts.uncalled(decorator);
    let name = facts.last_name(callee)?;
    let whole = |kind, noun: &str| {
        Declaration::whole(kind, format!("{noun} `{}`", facts.qualified_name(id)), facts, id)
    };
    let url = first_string(facts, arguments).filter(|url| url.is_empty() || url.starts_with('/'));
    let is_method = matches!(facts.expr(callee), Expr::Attribute(..));
    Some(match (name, url) {
        (_, Some(url)) if ROUTE_DECORATORS.contains(&name) => {
            let listed = facts.keyword(arguments, "methods").map(|it| facts.strings(it).join(", "));
            let verb = listed.or_else(|| (!name.ends_with("route")).then(|| name.to_owned()));
            let address = format!("{} {url}", verb.unwrap_or_default().to_uppercase());
            let mut item = whole(Kind::HttpRoutes, "route");
            item.thing += &format!(" ({})", address.trim());
            item
        }
        ("api_view" | "action" | "view_config", _)
            if comes_from(facts, callee, "rest_framework pyramid") =>
        {
            whole(Kind::HttpRoutes, "route")
        }
        ("shared_task" | "periodic_task" | "db_task" | "db_periodic_task" | "scheduled_job", _) => {
            whole(Kind::Jobs, "task")
        }
        ("task" | "actor" | "job" | "dag" | "flow" | "cron", _)
            if imports_any(facts, QUEUES)
                || (name == "task"
                    && is_method
                    && !comes_from(facts, callee, "invoke fabric locust")) =>
        {
            whole(Kind::Jobs, "task")
        }
        ("command" | "group" | "callback", _)
            if imports_any(facts, "click typer rich_click cyclopts")
                || (name == "command" && is_method) =>
        {
            // Its options are its parameters and decorators. Its body is ordinary code.
            let annotations =
                facts.parameters_of(id).iter().map(|it| digest_expr(facts, it.annotation));
            let digest =
                digest_of((facts.symbol(id).digests.signature, annotations.collect::<Vec<_>>()));
            Declaration { digest, ..whole(Kind::CliOptions, "command") }
        }
        ("lru_cache" | "cache" | "cached", _)
            if comes_from(facts, callee, "functools cachetools") =>
        {
            // It dies with the process, so only whether and how it is cached matters.
            let item = whole(Kind::Caches, "cached function").extending(Extent::Part).at_tier(1);
            Declaration { digest: digest_arguments(facts, arguments), ..item }
        }
        ("cache_page" | "cache_memoize", _) => whole(Kind::Caches, "cached function"),
        ("cached" | "memoize", _) if is_method => whole(Kind::Caches, "cached function"),
        _ => return None,
    })
}

/// The permission checks among a definition's decorators or bases.
fn checks<'a>(
    facts: &'a Facts,
    id: SymbolId,
    items: &'a [Item],
) -> impl Iterator<Item = Declaration> {
    items.iter().filter_map(move |item| {
        let (mut callee, mut arguments) = facts.uncalled(item.value);
        if facts.last_name(callee) == Some("method_decorator") {
            (callee, arguments) = facts.uncalled(arguments.first()?.value);
        }
        let name = facts.last_name(callee).filter(|name| is_among(GUARDS, name))?;
        let thing = format!("`{name}` on `{}`", facts.qualified_name(id));
        let (line, digest) = (facts.symbol(id).line, digest_arguments(facts, arguments));
        let item = Declaration::new(Kind::Authentication, thing, id, line, digest);
        // An exemption opens something up, even on new code.
        Some(if is_among("csrf_exempt login_not_required", name) {
            item
        } else {
            item.extending(Extent::Check)
        })
    })
}

fn family_of(graph: &Graph<'_>, class: Sym) -> Option<Family> {
    let is_table = graph.facts(class.file).keyword(written_bases(graph, class), "table").is_some();
    listed_bases(graph, graph.class_id(class)?).find_map(|(by, base)| {
        let facts = graph.facts(by.file);
        let (name, origin) = (facts.last_name(base)?, origin(graph, by.file, base));
        let from = |packages: &str| {
            origin.as_ref().is_some_and(|it| packages.split(' ').any(|top| is_within(it, top)))
        };
        Some(match name {
            "Model" if from("django peewee tortoise") || imports_any(facts, "flask_sqlalchemy") => {
                Family::Model
            }
            "SQLModel" if is_table => Family::Model,
            "DeclarativeBase" | "AbstractUser" | "AbstractBaseUser" => Family::Model,
            "BaseSettings" => Family::Settings,
            "BaseModel" | "SQLModel" | "Schema" | "Struct"
                if from("pydantic sqlmodel marshmallow ninja msgspec") =>
            {
                Family::Schema
            }
            "BasePermission" => Family::Access,
            _ if name.ends_with("Authentication") => Family::Access,
            "AuthenticationBackend" | "BasePasswordHasher" => Family::Access,
            "BaseCommand" if from("django") => Family::Command,
            _ if name.ends_with("Backend") && from("django.contrib.auth") => Family::Access,
            _ if from("rest_framework.permissions rest_framework.authentication") => Family::Access,
            _ if from("django.contrib.auth.middleware") => Family::Access,
            _ if name.ends_with("Serializer")
                && (from("rest_framework") || imports_any(facts, "rest_framework")) =>
            {
                Family::Schema
            }
            _ if name.ends_with("View") || name.ends_with("ViewSet") => Family::View,
            "Resource" | "RequestHandler" | "HTTPEndpoint"
                if from("flask_restful flask_restx tornado starlette") =>
            {
                Family::View
            }
            _ => return None,
        })
    })
}

fn method(
    path: &RepoPath,
    facts: &Facts,
    id: SymbolId,
    family: Option<Family>,
) -> Option<Declaration> {
    const VIEWSET_METHODS: &str = "list create retrieve update partial_update destroy";
    let name = facts.name(facts.symbol(id).name);
    let whole = |kind, noun: &str| {
        Declaration::whole(kind, format!("{noun}`{}`", facts.qualified_name(id)), facts, id)
    };
    let takes_request =
        || facts.parameters_of(id).iter().any(|it| facts.name(it.name) == "request");
    Some(match (family, name) {
        (Some(Family::View), _)
            if METHODS.contains(&name) || (is_among(VIEWSET_METHODS, name) && takes_request()) =>
        {
            whole(Kind::HttpRoutes, "view ")
        }
        (Some(Family::Access), _)
        | (_, "has_permission" | "has_object_permission" | "has_perm") => {
            whole(Kind::Authentication, "")
        }
        // It is reached like a command, but its options are declared elsewhere.
        (Some(Family::Command), "handle") => {
            let thing = format!("command `{}`", path.file_name().trim_end_matches(".py"));
            Declaration { digest: 0, thing, ..whole(Kind::CliOptions, "") }
        }
        (Some(Family::Schema), "to_representation" | "to_internal_value") => {
            whole(Kind::SerializedFormats, "")
        }
        (_, "__getstate__" | "__setstate__" | "__reduce__" | "__reduce_ex__") => {
            whole(Kind::SerializedFormats, "").extending(Extent::Part)
        }
        (_, "to_json" | "from_json" | "to_dict" | "from_dict" | "serialize" | "deserialize") => {
            whole(Kind::SerializedFormats, "").extending(Extent::Part).guessed(true)
        }
        _ => return None,
    })
}

fn attribute(facts: &Facts, id: SymbolId, family: Option<Family>) -> Option<Declaration> {
    let symbol = facts.symbol(id);
    let name = facts.name(symbol.name);
    let part = |kind, noun: &str| {
        // `permission_classes: ClassVar[list] = [...]` is the same check.
        let declared =
            if kind == Kind::Authentication { ExprId::UNKNOWN } else { symbol.annotation };
        let digest = digest_of([symbol.value, declared].map(|it| digest_expr(facts, it)));
        Declaration::new(
            kind,
            format!("{noun}`{}`", facts.qualified_name(id)),
            id,
            symbol.line,
            digest,
        )
    };
    let in_options = is_among("Meta Config", facts.name(facts.symbol(symbol.parent).name));
    let is_annotated = symbol.annotation != ExprId::UNKNOWN;
    Some(match family {
        _ if is_among(GUARDS, name) => part(Kind::Authentication, "").extending(Extent::Check),
        // A query expression states its type with a field.
        _ if is_column(facts, id) && name != "output_field" => {
            part(Kind::DatabaseModels, "column ")
        }
        _ if is_among("__tablename__ __table_args__", name) => part(Kind::DatabaseModels, ""),
        Some(Family::Model)
            if in_options
                && is_among("db_table constraints indexes unique_together managed", name) =>
        {
            part(Kind::DatabaseModels, "")
        }
        Some(Family::Model) if is_annotated && imports_any(facts, "sqlmodel") => {
            part(Kind::DatabaseModels, "column ")
        }
        Some(Family::Schema) if !name.starts_with('_') => part(Kind::SerializedFormats, "field "),
        Some(Family::Settings) if !name.starts_with('_') && name != "model_config" => {
            part(Kind::Settings, "setting ")
        }
        _ => return None,
    })
}

fn is_column(facts: &Facts, id: SymbolId) -> bool {
    let symbol = facts.symbol(id);
    let is_mapped = matches!(facts.expr(symbol.annotation), Expr::Index(outer, _)
        if facts.last_name(outer) == Some("Mapped"));
    let Expr::Call(callee, _) = facts.expr(symbol.value) else { return is_mapped };
    is_mapped
        || match facts.last_name(callee).unwrap_or_default() {
            "mapped_column" => true,
            // `db.Column`, where `db` is Flask-SQLAlchemy's object.
            "Column" => {
                comes_from(facts, callee, "sqlalchemy")
                    || facts.last_name(object_of(facts, callee)) == Some("db")
            }
            name if name.ends_with("Field") || name == "ForeignKey" => comes_from(
                facts,
                callee,
                "django.db django.contrib.postgres.fields django.contrib.gis.db peewee tortoise",
            ),
            _ => false,
        }
}

/// If the module's constants are settings, whether that is a guess.
fn settings_module(path: &RepoPath, facts: &Facts) -> Option<bool> {
    let defines = |symbol: &crate::python::Symbol| {
        symbol.kind == SymbolKind::Variable
            && is_among("INSTALLED_APPS DATABASES ALLOWED_HOSTS", facts.name(symbol.name))
    };
    let is_named_so = path.trim_end_matches(".py").rsplit('/').take(2).any(|it| it == "settings");
    if facts.symbols.iter().any(defines) { Some(false) } else { is_named_so.then_some(true) }
}

fn setting(facts: &Facts, id: SymbolId, guess: bool) -> Option<Declaration> {
    const SECURITY: &str = "AUTH AUTHENTICATION SECRET SECURE CSRF CORS PASSWORD";
    let name = Some(facts.name(facts.symbol(id).name))
        .filter(|name| !name.contains(char::is_lowercase) && !name.starts_with('_'))?;
    let first_word = name.split('_').next().unwrap_or_default();
    let kind = match name {
        _ if is_among(SECURITY, first_word) => Kind::Authentication,
        _ if name == "ALLOWED_HOSTS" || name.starts_with("SESSION_COOKIE") => Kind::Authentication,
        "CACHES" => Kind::Caches,
        _ if name.ends_with("BEAT_SCHEDULE") => Kind::Jobs,
        _ if first_word == "FEATURE" => Kind::FeatureFlags,
        _ => Kind::Settings,
    };
    Some(
        Declaration::whole(kind, format!("setting `{name}`"), facts, id)
            .extending(Extent::Part)
            .guessed(guess),
    )
}
