//! Surfaces that a call declares or acts on.

use super::{
    Declaration, Extent, Kind, comes_from, digest_arguments, digest_expr, digest_of, first_string,
    imports_any, is_among, is_within,
};
use crate::python::{Expr, ExprId, Facts, Item, Symbol, SymbolKind, Use};

/// Libraries whose mere use says what a function is about.
const LIBRARIES: &[(Kind, &str)] = &[
    (
        Kind::Payments,
        "stripe braintree paypalrestsdk paypalcheckoutsdk Adyen mollie razorpay paddle_billing \
         chargebee recurly",
    ),
    (
        Kind::Authentication,
        "jwt jose bcrypt argon2 passlib itsdangerous hmac.compare_digest secrets.compare_digest \
         werkzeug.security.check_password_hash werkzeug.security.generate_password_hash \
         django.contrib.auth.authenticate django.contrib.auth.login django.contrib.auth.hashers \
         flask_login.login_user",
    ),
    (Kind::Webhooks, "svix standardwebhooks stripe.Webhook"),
];
const FLAG_SERVICES: &str =
    "waffle flags ldclient UnleashClient flagsmith openfeature growthbook posthog";

pub fn find(facts: &Facts) -> Vec<Declaration> {
    let mut found: Vec<Declaration> = Vec::new();
    let names = || LIBRARIES.iter().flat_map(|(_, names)| names.split(' '));
    let mut packages: Vec<_> =
        facts.imports.iter().filter_map(|it| facts.name(it.module).split('.').next()).collect();
    packages.dedup();
    let uses_library = names().any(|name| packages.iter().any(|it| is_within(name, it)));
    for (site, callee, arguments) in facts.calls() {
        found.extend(call(facts, site, callee, arguments));
        if uses_library {
            found.extend(library_use(facts, site, callee));
        }
    }
    for expr in &facts.exprs {
        if let Expr::Index(table, key) = *expr
            && facts.is_named(table, "os.environ")
            && let (Some(name), Some(site)) =
                (facts.string(key), facts.uses.iter().find(|it| it.expr == key))
        {
            let thing = format!("environment variable `{name}`");
            found.push(Declaration::new(Kind::Settings, thing, site.owner, site.line, 0));
        }
    }
    found
}

/// A function with more lines, such as `create_app`, is about more than the library that it calls.
const LONGEST_FUNCTION: u32 = 100;

fn library_use(facts: &Facts, site: &Use, callee: ExprId) -> Vec<Declaration> {
    let Some(dotted) =
        facts.dotted(callee).filter(|_| !matches!(facts.expr(callee), Expr::Free(_)))
    else {
        return Vec::new();
    };
    let used = LIBRARIES.iter().filter_map(|(kind, names)| {
        Some((*kind, names.split(' ').find(|name| is_within(&dotted, name))?))
    });
    let item = |(kind, library): (Kind, &str)| {
        let item = Declaration::whole(kind, String::new(), facts, site.owner)
            .of_call(facts, format!("the use of `{library}`"));
        let Symbol { kind, lines: (first, last), .. } = *facts.symbol(site.owner);
        match kind {
            // Its decorators have no part in what it does with the library.
            SymbolKind::Function if last - first < LONGEST_FUNCTION => {
                let defaults =
                    facts.parameters_of(site.owner).iter().map(|it| it.default.map(|it| it.1));
                let digest =
                    digest_of((facts.symbol(site.owner).digests.body, Vec::from_iter(defaults)));
                Declaration { digest, ..item }
            }
            SymbolKind::Function => {
                Declaration { line: site.line, digest: digest_expr(facts, site.expr), ..item }
            }
            _ => Declaration { line: site.line, ..item },
        }
    };
    used.map(item).collect()
}

fn call(facts: &Facts, site: &Use, callee: ExprId, arguments: &[Item]) -> Option<Declaration> {
    let name = facts.last_name(callee)?;
    let item = |kind, thing| {
        Declaration::new(kind, thing, site.owner, site.line, digest_arguments(facts, arguments))
    };
    let named = |kind, noun: &str| {
        Some(item(kind, format!("{noun} `{}`", first_string(facts, arguments)?)))
    };
    let placed = |kind| Some(item(kind, String::new()).of_call(facts, format!("`{name}`")));
    let from = |packages| comes_from(facts, callee, packages);
    let route = |position, keyword| {
        let handler = facts.argument(arguments, position, keyword).unwrap_or_default();
        let url = first_string(facts, arguments)?;
        let thing = format!("route `{}`", if url.is_empty() { "/" } else { url });
        Some(item(Kind::HttpRoutes, thing).extending(Extent::Handler(handler)))
    };
    let has_url = || first_string(facts, arguments).is_some_and(|url| url.starts_with('/'));
    match name {
        "add_argument" | "add_option" | "addoption" => {
            let names = arguments.iter().take_while(|it| facts.name(it.keyword).is_empty());
            let longest =
                names.filter_map(|it| facts.string(it.value)).max_by_key(|it| it.len())?;
            let noun = if longest.starts_with('-') { "option" } else { "argument" };
            Some(item(Kind::CliOptions, format!("{noun} `{longest}`")))
        }
        "add_parser" => named(Kind::CliOptions, "subcommand"),
        "path" | "re_path" | "url" if from("django") => route(1, "view"),
        "add_url_rule" if has_url() => route(2, "view_func"),
        "add_api_route" | "add_route" | "add_get" | "add_post" | "Route" if has_url() => {
            route(1, "endpoint")
        }
        "include_router" | "register_blueprint" => placed(Kind::HttpRoutes),
        "getenv" | "get" if from("os.getenv os.environ") => {
            named(Kind::Settings, "environment variable")
        }
        "config" if from("decouple") => named(Kind::Settings, "environment variable"),
        "dump" | "dumps" | "pack" | "packb" | "Struct"
            if from("pickle marshal struct msgpack cbor2") =>
        {
            placed(Kind::SerializedFormats)
        }
        "dump" | "safe_dump" | "DictWriter" if from("json yaml tomli_w csv") => {
            placed(Kind::SerializedFormats)
        }
        "set" | "add" | "get" | "get_or_set" | "set_many" | "delete"
            if from("django.core.cache") =>
        {
            Some(item(Kind::Caches, String::new()).of_call(facts, format!("`cache.{name}`")))
        }
        "add_periodic_task" | "send_task" => placed(Kind::Jobs),
        "add_job" | "crontab" | "every" | "enqueue"
            if imports_any(facts, "celery apscheduler schedule huey rq django_rq") =>
        {
            placed(Kind::Jobs)
        }
        "has_perm" | "has_perms" | "check_permissions" | "check_object_permissions" => {
            Some(placed(Kind::Authentication)?.extending(Extent::Check))
        }
        "delete" if starts_at_manager(facts, callee) => {
            Some(Declaration { digest: digest_expr(facts, callee), ..placed(Kind::DataDeletion)? })
        }
        _ if is_among(FLAG_CHECKS, name) && imports_any(facts, FLAG_SERVICES) => {
            let flag = arguments.iter().find_map(|it| facts.string(it.value))?;
            Some(item(Kind::FeatureFlags, format!("flag `{flag}`")))
        }
        _ => None,
    }
}

const FLAG_CHECKS: &str = "flag_is_active switch_is_active waffle_flag waffle_switch \
    flag_enabled variation is_enabled is_on is_feature_enabled feature_enabled \
    get_boolean_value";

/// `Order.objects.filter(...).delete` or `session.query(Order).delete`: many rows at once.
fn starts_at_manager(facts: &Facts, mut id: ExprId) -> bool {
    loop {
        id = match facts.expr(id) {
            Expr::Attribute(_, name) if is_among("objects query", facts.name(name)) => return true,
            Expr::Attribute(_, name) if is_among("get first last create", facts.name(name)) => {
                return false;
            }
            Expr::Attribute(inner, _) | Expr::Call(inner, _) => inner,
            _ => return false,
        };
    }
}
