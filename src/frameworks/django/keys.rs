//! Python code that asks Django for a setting, a URL name or a template.

use super::settings::is_setting;
use super::{DjangoProject, URL_NAME};
use crate::frameworks::bases::among;
use crate::frameworks::{Codebase, Entry, ExprRef, Kind, Site, Tables, templates};
use crate::path::RepoPath;
use crate::project::manifests::requirements;
use crate::python::{Binds, Expr, ExprId, Import, ImportId, Role, Setting, SymbolKind};
use crate::semantic::origin::outside_base_names;
use crate::semantic::{FileId, Graph, Key};

const SETTING: Kind = Kind { noun: "setting", must_exist: true };

/// The settings that Django has a default for. One that ends in `_` stands for all that begin so.
const DEFAULTS: &str = "ABSOLUTE_URL_OVERRIDES ADMINS ALLOWED_HOSTS APPEND_SLASH
    AUTHENTICATION_BACKENDS AUTH_PASSWORD_VALIDATORS AUTH_USER_MODEL CACHES CACHE_MIDDLEWARE_ALIAS
    CACHE_MIDDLEWARE_KEY_PREFIX CACHE_MIDDLEWARE_SECONDS CSRF_COOKIE_ CSRF_FAILURE_VIEW
    CSRF_HEADER_NAME CSRF_TRUSTED_ORIGINS CSRF_USE_SESSIONS DATABASES DATABASE_ROUTERS
    DATA_UPLOAD_MAX_MEMORY_SIZE DATA_UPLOAD_MAX_NUMBER_FIELDS DATA_UPLOAD_MAX_NUMBER_FILES
    DATETIME_FORMAT DATETIME_INPUT_FORMATS DATE_FORMAT DATE_INPUT_FORMATS DEBUG
    DEBUG_PROPAGATE_EXCEPTIONS DECIMAL_SEPARATOR DEFAULT_AUTO_FIELD DEFAULT_CHARSET
    DEFAULT_EXCEPTION_REPORTER DEFAULT_EXCEPTION_REPORTER_FILTER DEFAULT_FROM_EMAIL
    DEFAULT_INDEX_TABLESPACE DEFAULT_TABLESPACE DISALLOWED_USER_AGENTS EMAIL_BACKEND EMAIL_HOST
    EMAIL_HOST_PASSWORD EMAIL_HOST_USER EMAIL_PORT EMAIL_SSL_CERTFILE EMAIL_SSL_KEYFILE
    EMAIL_SUBJECT_PREFIX EMAIL_TIMEOUT EMAIL_USE_LOCALTIME EMAIL_USE_SSL EMAIL_USE_TLS
    FILE_UPLOAD_DIRECTORY_PERMISSIONS FILE_UPLOAD_HANDLERS FILE_UPLOAD_MAX_MEMORY_SIZE
    FILE_UPLOAD_PERMISSIONS FILE_UPLOAD_TEMP_DIR FIRST_DAY_OF_WEEK FIXTURE_DIRS FORCE_SCRIPT_NAME
    FORMAT_MODULE_PATH FORMS_URLFIELD_ASSUME_HTTPS FORM_RENDERER IGNORABLE_404_URLS INSTALLED_APPS
    INTERNAL_IPS LANGUAGES LANGUAGES_BIDI LANGUAGE_CODE LANGUAGE_COOKIE_ LOCALE_PATHS LOGGING
    LOGGING_CONFIG LOGIN_REDIRECT_URL LOGIN_URL LOGOUT_REDIRECT_URL MANAGERS MEDIA_ROOT MEDIA_URL
    MESSAGE_STORAGE MIDDLEWARE MIGRATION_MODULES MONTH_DAY_FORMAT NUMBER_GROUPING PASSWORD_HASHERS
    PASSWORD_RESET_TIMEOUT PREPEND_WWW SECRET_KEY SECRET_KEY_FALLBACKS SECURE_CONTENT_TYPE_NOSNIFF
    SECURE_CROSS_ORIGIN_OPENER_POLICY SECURE_CSP SECURE_CSP_REPORT_ONLY SECURE_HSTS_
    SECURE_PROXY_SSL_HEADER SECURE_REDIRECT_EXEMPT SECURE_REFERRER_POLICY SECURE_SSL_HOST
    SECURE_SSL_REDIRECT SERVER_EMAIL SESSION_CACHE_ALIAS SESSION_COOKIE_ SESSION_ENGINE
    SESSION_EXPIRE_AT_BROWSER_CLOSE SESSION_FILE_PATH SESSION_SAVE_EVERY_REQUEST
    SESSION_SERIALIZER SETTINGS_MODULE SHORT_DATETIME_FORMAT SHORT_DATE_FORMAT
    SIGNED_COOKIE_LEGACY_SALT_FALLBACK SIGNING_BACKEND SILENCED_SYSTEM_CHECKS STATICFILES_DIRS
    STATICFILES_FINDERS STATIC_ROOT STATIC_URL STORAGES TASKS TEMPLATES TEST_NON_SERIALIZED_APPS
    TEST_RUNNER THOUSAND_SEPARATOR TIME_FORMAT TIME_INPUT_FORMATS TIME_ZONE URLIZE_ASSUME_HTTPS
    USE_BLANK_CHOICE_DASH USE_I18N USE_THOUSAND_SEPARATOR USE_TZ USE_X_FORWARDED_HOST
    USE_X_FORWARDED_PORT WSGI_APPLICATION X_FRAME_OPTIONS YEAR_MONTH_FORMAT";
/// Those that it had one for until 5.1.
const OLD_DEFAULTS: &str = "DEFAULT_FILE_STORAGE SECURE_BROWSER_XSS_FILTER STATICFILES_STORAGE
    USE_DEPRECATED_PYTZ USE_L10N";

/// The functions that take a URL name or a template, each with where it takes it.
const ASKERS: [(&str, usize, &str); 7] = [
    ("reverse", 0, "viewname"),
    ("reverse_lazy", 0, "viewname"),
    ("redirect", 0, "to"),
    ("render", 1, "template_name"),
    ("TemplateResponse", 1, "template"),
    ("render_to_string", 0, "template_name"),
    ("get_template", 0, "template_name"),
];

pub fn find(codebase: &Codebase<'_, '_>, project: &DjangoProject, out: &mut Tables) {
    let graph = codebase.graph;
    let default =
        |name: &str| if name.ends_with('_') { Key::starting(name) } else { Key::of(name) };
    let old = if needs_django_5_1(codebase) { "" } else { OLD_DEFAULTS };
    let defaults = [DEFAULTS, old].into_iter().flat_map(str::split_whitespace);
    out.outside.extend(defaults.map(|name| (SETTING, default(name))));
    for &file in &project.settings {
        let symbols = graph.facts(file).symbol_ids().map(|id| file.sym(id));
        out.entries.extend(symbols.filter(|it| is_setting(graph.name(*it))).map(|sym| Entry {
            handler: Some(sym),
            is_in_tests: graph.file(file).is_test_code,
            ..Entry::new(SETTING, Key::of(graph.name(sym)), Site::of_symbol(graph, sym))
        }));
    }
    // A library's settings are those of whoever installs it.
    if project.settings.iter().all(|it| graph.file(*it).is_test_code)
        || project.settings.iter().any(|it| makes_settings_unseen(graph, *it))
        || codebase.uses(&["appconf", "configurations", "dynaconf", "split_settings", "cbs"])
    {
        out.open.push((SETTING, Key::unknown()));
    }
    let has_versions = codebase.uses(&["rest_framework"])
        && !codebase.mentioning(&["versioning", "VERSIONING"]).is_empty();
    codebase.scan(&codebase.importers(&super::PACKAGES), out, |file, out| {
        settings_in(graph, file, out);
        names_in(graph, file, has_versions, out);
    });
}

fn needs_django_5_1(codebase: &Codebase<'_, '_>) -> bool {
    let paths = ["pyproject.toml", "requirements.txt"].into_iter().filter_map(RepoPath::new);
    let mut all = paths.filter_map(|it| requirements(&it, codebase.bytes(&it)?)).flatten();
    all.any(|it| it.package == "django" && it.least_version() >= Some((5, 1)))
}

fn makes_settings_unseen(graph: &Graph<'_>, file: FileId) -> bool {
    let facts = graph.facts(file);
    // One that is guarded is there for a file that each machine may have or not.
    let is_unseen = |(import, id): (&Import, u32)| {
        import.binds == Binds::Star
            && import.setting.is_empty()
            && graph.imported(file, ImportId(id)).whole().is_none()
    };
    facts.imports.iter().zip(0..).any(is_unseen)
        || facts.calls_to(&["globals", "locals", "vars", "exec", "setattr"]).next().is_some()
}

fn settings_in(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    if !facts.may_mention("settings") {
        return;
    }
    let setting_in = |mut expr: ExprId| {
        while let Expr::Attribute(object, name) = facts.expr(expr) {
            if facts.is_named(object, "django.conf.settings") {
                return Some((expr, facts.name(name))).filter(|(_, name)| is_setting(name));
            }
            expr = object;
        }
        None
    };
    for site in &facts.uses {
        let (callee, arguments) = facts.uncalled(site.expr);
        match setting_in(callee) {
            Some((expr, name)) if expr == site.expr && site.role == Role::Target => {
                out.open.push((SETTING, Key::of(name)));
            }
            Some((_, name)) if !site.setting.contains(Setting::GUARDED) => {
                out.invoke(SETTING, Key::of(name), Site::of_use(graph, file, site));
            }
            None if facts.last_name(callee).is_some_and(|it| among("*settings configure", it)) => {
                let given =
                    arguments.iter().map(|it| facts.name(it.keyword)).filter(|it| is_setting(it));
                out.open.extend(given.map(|name| (SETTING, Key::of(name))));
            }
            _ => {}
        }
    }
}

fn names_in(graph: &Graph<'_>, file: FileId, has_versions: bool, out: &mut Tables) {
    let (facts, evaluator) = (graph.facts(file), graph.strings(file));
    for (site, ..) in facts.calls_to(&ASKERS.map(|(name, ..)| name)) {
        let call = ExprRef::new(graph, file, site.expr);
        let origin = facts.dotted(call.callee().id).unwrap_or_default();
        let asker = ASKERS.iter().find(|it| it.0 == call.name());
        let asker = asker.filter(|_| super::PACKAGES.iter().any(|top| origin.starts_with(top)));
        let Some(&(_, position, keyword)) = asker else { continue };
        let Some(argument) = call.argument(position, keyword) else { continue };
        // Given the request, REST framework puts the namespace of its version before the name.
        let is_versioned = has_versions
            && origin.starts_with("rest_framework.")
            && (call.argument(3, "request").is_some() || call.has_spread());
        let site = Site::of_use(graph, file, site);
        if keyword.starts_with("template") {
            templates::render(&evaluator, argument.id, &site, out);
        } else if call.keyword("urlconf").is_none() && !is_versioned {
            // What has a slash or a dot in it may be a URL.
            let is_name = |it: &str| keyword != "to" || !it.contains(['/', '.', '?', '#']);
            for key in argument.keys().into_iter().filter(|it| it.literal().is_some_and(is_name)) {
                out.invoke(URL_NAME, key, site.clone());
            }
        }
    }
    for (site, ..) in facts.calls_to(&["as_view"]) {
        let (call, site) = (ExprRef::new(graph, file, site.expr), Site::of_use(graph, file, site));
        if let Some(name) = call.keyword("template_name") {
            templates::render(&evaluator, name.id, &site, out);
        }
        if let Some(name) = call.keyword("pattern_name").and_then(ExprRef::text) {
            out.invoke(URL_NAME, Key::of(name), site);
        }
    }
    for sym in facts.symbol_ids().map(|id| file.sym(id)) {
        let symbol = graph.symbol(sym);
        let is_view = || {
            graph.class_of(sym).is_some_and(|class| {
                let own = graph.name(graph.class(class).sym);
                outside_base_names(graph, class).chain([own]).any(|it| it.ends_with("View"))
            })
        };
        if symbol.kind == SymbolKind::Variable && graph.name(sym) == "template_name" && is_view() {
            templates::render(&evaluator, symbol.value, &Site::of_symbol(graph, sym), out);
        }
    }
}
