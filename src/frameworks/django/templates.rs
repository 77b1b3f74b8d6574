//! What Django renders implicitly, and the URLs, libraries, tags and filters that templates use.

use std::collections::BTreeSet;

use super::models::index::app_label;
use super::{REQUEST, URL_NAME, URLS};
use crate::frameworks::bases::among;
use crate::frameworks::templates::{self, TEMPLATE, Tag};
use crate::frameworks::{Codebase, Effect, Entry, ExprRef, Kind, Site, Tables, Trigger};
use crate::path::RepoPath;
use crate::python::{Expr, Role};
use crate::semantic::{FileId, Foreign, Graph, Key, Target};

const LIBRARY: Kind = Kind { noun: "template library", must_exist: true };
const FILTER: Kind = Kind { noun: "template filter", must_exist: true };
const TAG: Kind = Kind { noun: "template tag", must_exist: true };

const OWN_LIBRARIES: &str = "static i18n l10n tz cache";
/// Those of Django's optional apps.
const CONTRIB_LIBRARIES: &str = "admin_* auth flatpages humanize log";
const OWN_FILTERS: &str = "add addslashes capfirst center cut date default default_if_none \
    dictsort dictsortreversed divisibleby escape escapejs escapeseq filesizeformat first \
    floatformat force_escape get_digit iriencode join json_script last length length_is \
    linebreaks linebreaksbr linenumbers ljust lower make_list phone2numeric pluralize pprint \
    random rjust safe safeseq slice slugify stringformat striptags time timesince timeuntil title \
    truncatechars truncatechars_html truncatewords truncatewords_html unordered_list upper \
    urlencode urlize urlizetrunc wordcount wordwrap yesno localize unlocalize localtime utc \
    timezone language_name language_name_local language_name_translated language_bidi";
const OWN_TAGS: &str = "autoescape block csrf_token cycle debug extends filter firstof for empty \
    if elif else ifchanged include load lorem now partial partialdef querystring regroup \
    resetcycle spaceless templatetag url widthratio with static get_static_prefix \
    get_media_prefix trans translate blocktrans blocktranslate plural language localize localtime \
    timezone cache get_current_language get_current_language_bidi get_available_languages \
    get_language_info get_language_info_list get_current_timezone csp_nonce_attr";
/// How the names of the templates of Django and its usual companions begin.
const OWN_TEMPLATES: &str =
    "admin/ admin_doc/ auth/widgets/ django/ gis/ registration/ rest_framework/ sitemap";
const ERROR_PAGES: [&str; 5] = ["400.html", "403.html", "403_csrf.html", "404.html", "500.html"];

pub fn find(codebase: &Codebase<'_, '_>, project: &super::DjangoProject, out: &mut Tables) {
    let graph = codebase.graph;
    templates::add_table(codebase, out);
    graph.file_ids().for_each(|file| read_library(graph, file, out));
    let libraries: Vec<String> = out.entries_of(LIBRARY).map(|it| it.name.clone()).collect();
    for (path, text) in templates::texts(codebase) {
        read_template(path, &templates::tags(&text), &libraries, out);
    }
    out.outside.extend(OWN_TEMPLATES.split(' ').map(|start| (TEMPLATE, Key::starting(start))));
    for (kind, names) in [(FILTER, OWN_FILTERS), (TAG, OWN_TAGS)] {
        out.outside.extend(names.split(' ').map(|it| (kind, Key::of(it))));
    }
    let is_set = |words| project.settings.iter().any(|it| graph.facts(*it).may_mention_any(words));
    if is_set(&["builtins", "jinja2"]) {
        out.open.extend([FILTER, TAG].map(|kind| (kind, Key::unknown())));
    }
    if project.has_outside_apps || is_set(&["libraries"]) {
        out.open.push((LIBRARY, Key::unknown()));
    }
    if project.has_outside_apps {
        let folder = |key: &Key| Some(key.start().split_once('/')?.0.to_owned());
        let labels = project.apps.iter().map(|app| app_label(graph, &app.folder).to_owned());
        let ours: BTreeSet<String> =
            out.entries_of(TEMPLATE).filter_map(|it| folder(&it.key)).chain(labels).collect();
        let asked = out.invocations.iter().filter(|it| it.kind == TEMPLATE);
        let asked: BTreeSet<String> = asked.filter_map(|it| folder(&it.key)).collect();
        let theirs = asked.iter().filter(|it| !ours.contains(*it) || is_from_outside(codebase, it));
        out.open.extend(theirs.map(|folder| (TEMPLATE, Key::starting(&format!("{folder}/")))));
    }
    let is_error_page =
        |it: &&RepoPath| ERROR_PAGES.contains(&templates::name_of(it).unwrap_or_default());
    for page in codebase.paths().filter(is_error_page) {
        out.load(Trigger::Event(REQUEST), Effect::Reads(page.clone()), Site::in_text(page, 1));
    }
}

/// The templates that a generic view finds by the name of its model: `shop/order_detail.html`.
pub fn implied_by(codebase: &Codebase<'_, '_>, view: ExprRef<'_, '_>) -> Vec<Effect> {
    let graph = codebase.graph;
    let Some(class) = view.object().filter(|_| view.name() == "as_view") else {
        return view
            .arguments()
            .iter()
            .flat_map(|it| implied_by(codebase, view.at(it.value)))
            .collect();
    };
    let class = class.class().filter(|class| {
        graph.class(*class).foreign == Foreign::Framework
            && graph.class_member(*class, "template_name").is_none()
            && graph.class_member(*class, "serializer_class").is_none()
    });
    let option =
        |name: &str| view.keyword(name).or_else(|| ExprRef::member(view.graph, class?, name));
    let mut given = ["queryset", "model", "get_queryset"].into_iter().filter_map(option);
    let Some(model) = given.find(|it| it.literal().is_none()).map(model_name) else {
        return Vec::new();
    };
    let endings = ["_list.html", "_detail.html", "_form.html", "_confirm_delete.html"];
    let is_implied = |path: &&RepoPath| match model.literal() {
        Some(model) => path.file_name().strip_prefix(model).is_some_and(|it| it.starts_with('_')),
        None => endings.iter().any(|it| path.ends_with(it)),
    };
    codebase.templates().filter(is_implied).map(|path| Effect::Reads(path.clone())).collect()
}

/// The project's templates that the views of another distribution may render.
pub fn provided_to_outside(codebase: &Codebase<'_, '_>, is_admin: bool) -> Vec<Effect> {
    let is_theirs = |path: &&RepoPath| {
        let name = templates::name_of(path).unwrap_or_default();
        let folder = name.split_once('/').map_or("", |(folder, _)| folder);
        if is_admin {
            among("admin registration", folder)
        } else {
            is_from_outside(codebase, folder)
        }
    };
    codebase.templates().filter(is_theirs).map(|path| Effect::Reads(path.clone())).collect()
}

/// Whether the project's templates in a folder of this name stand in for another distribution's.
fn is_from_outside(codebase: &Codebase<'_, '_>, folder: &str) -> bool {
    matches!(folder, "registration" | "account" | "socialaccount" | "flatpages")
        || codebase.uses(&[folder]) && codebase.graph.find_module_anywhere(folder).module.is_none()
}

/// `order` for `Order` and for `models.Order.objects.all()`. It is unknown unless a class is named:
/// after `User = get_user_model()`, the model may be called anything.
pub fn model_name(mut expr: ExprRef<'_, '_>) -> Key {
    const MOST_STEPS: usize = 64;
    let graph = expr.graph;
    for _ in 0..MOST_STEPS {
        let is_capitalised = expr.name().starts_with(char::is_uppercase);
        expr = match (expr.expr(), expr.class()) {
            (Expr::Call(inner, _), _) => expr.at(inner),
            (Expr::Attribute(inner, _), _) if !is_capitalised => expr.at(inner),
            (_, Some(class)) => return Key::of(&graph.name(graph.class(class).sym).to_lowercase()),
            _ if is_capitalised && graph.resolve(expr.file, expr.id) == Target::Outside => {
                return Key::of(&expr.name().to_lowercase());
            }
            _ => expr.constant(),
        };
    }
    Key::unknown()
}

/// `templatetags/sea/piers.py` is loaded as `sea.piers`.
fn read_library(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let module = graph.path(file).strip_suffix(".py").filter(|_| graph.file(file).exists);
    let Some((_, name)) = module.and_then(|it| it.split_once("templatetags/")) else { return };
    let name = &name.trim_end_matches("/__init__").replace('/', ".");
    let mut library = Entry::new(LIBRARY, Key::of(name), Site::of_symbol(graph, file.module()));
    library.effects.push(Effect::Import(file));
    match graph.named_in(file, std::iter::once("register")).target {
        Target::Symbol(register) if register.file == file => {
            library.effects.push(Effect::Value(register))
        }
        // An `__init__.py` or a helper is no library.
        Target::Missing(_) => return,
        _ => {
            library.effects.push(Effect::Whole(file));
            out.open.extend([FILTER, TAG].map(|kind| (kind, Key::unknown())));
        }
    }
    out.entries.push(library);
    for site in &graph.facts(file).uses {
        let call = ExprRef::new(graph, file, site.expr);
        let (kind, position) = match call.name() {
            _ if call.object().is_none_or(|it| it.name() != "register") => continue,
            "filter" => (FILTER, 0),
            "tag" => (TAG, 0),
            "simple_tag" | "inclusion_tag" | "simple_block_tag" => (TAG, usize::MAX),
            _ => continue,
        };
        let handler = (site.role == Role::Decorator).then(|| file.sym(site.owner));
        let own = handler.map(|it| graph.name(it)).or(call.positional().next().map(ExprRef::name));
        // The first argument of `register.filter(shout)` is the function, and not its name.
        let given = call.argument(position, "name");
        let key = match given.filter(|it| it.text().is_some() || Some(it.name()) != own) {
            Some(given) => given.key(),
            None => own.filter(|it| !it.is_empty()).map_or_else(Key::unknown, Key::of),
        };
        let mut entry = Entry::new(kind, key, Site::of_use(graph, file, site));
        entry.needs = Some(Trigger::Runs(file.module()));
        entry.is_exclusive = true;
        out.entries.push(handler.into_iter().fold(entry, Entry::handled_by));
        out.outside.extend(call.keyword("end_name").map(|it| (TAG, it.key())));
        // Its parser may read tags of any name.
        out.open.extend((call.name() == "tag").then(|| (TAG, Key::unknown())));
    }
}

fn read_template(path: &RepoPath, tags: &[Tag<'_>], libraries: &[String], out: &mut Tables) {
    let (mut loads_ours, mut loads_others) = (false, false);
    for tag in tags {
        let (site, rest) =
            (|| Site::in_text(path, tag.line), &tag.text[tag.name.map_or(0, str::len)..]);
        match tag.name {
            Some("load") => {
                let named = rest.rsplit_once(" from ").map_or(rest, |(_, library)| library);
                for name in named.split_whitespace().filter(|name| !among(OWN_LIBRARIES, name)) {
                    let is_ours = libraries.iter().any(|it| it == name);
                    (loads_ours, loads_others) = (loads_ours || is_ours, loads_others || !is_ours);
                    if is_ours || !among(CONTRIB_LIBRARIES, name) {
                        out.invoke(LIBRARY, Key::of(name), site());
                    }
                }
            }
            Some("url") => {
                out.load(Trigger::Site, Effect::Event(URLS), site());
                if let Some(name) = templates::quoted(rest).filter(|_| !rest.contains(" as ")) {
                    out.invoke(URL_NAME, Key::of(name), site());
                }
            }
            _ => {}
        }
        let unquoted = tag.text.split(['"', '\'']).step_by(2);
        let filters = unquoted.flat_map(|code| code.split('|').skip(1)).filter_map(first_word);
        let applied = (tag.name == Some("filter")).then(|| first_word(rest)).flatten();
        let called = tag.name.filter(|name| !name.starts_with("end")).map(|name| (TAG, name));
        for (kind, name) in filters.chain(applied).map(|name| (FILTER, name)).chain(called) {
            match (loads_ours, loads_others) {
                (false, _) => {}
                (true, false) => out.invoke(kind, Key::of(name), site()),
                (true, true) => out.invoke_tolerantly(kind, Key::of(name), site()),
            }
        }
    }
}

fn first_word(text: &str) -> Option<&str> {
    let mut words = text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().filter(|it| !it.is_empty())
}
