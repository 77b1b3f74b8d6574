//! What Django renders unasked, and the URLs, libraries, tags and filters that templates use.

use std::collections::BTreeSet;

use super::urls::URL_NAME;
use super::{REQUEST, URLS};
use crate::frameworks::bases::among;
use crate::frameworks::origin::symbol_named;
use crate::frameworks::templates::{self, TEMPLATE, Tag};
use crate::frameworks::{Codebase, Effect, Entry, Key, Kind, Site, Tables, Trigger};
use crate::graph::{ClassId, FileId, Foreign, Graph, Sym, Target};
use crate::path::{RepoPath, folder_of};
use crate::python::{Expr, ExprId, Facts, Role};

const LIBRARY: Kind = Kind { noun: "template library", must_exist: true };
const FILTER: Kind = Kind { noun: "template filter", must_exist: true };
const TAG: Kind = Kind { noun: "template tag", must_exist: true };

const OWN_LIBRARIES: &str = "static i18n l10n tz cache";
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
    get_language_info get_language_info_list get_current_timezone";
/// Folders in which Django and its usual companions have templates of their own.
const OWN_FOLDERS: [&str; 4] = ["admin/", "registration/", "django/", "rest_framework/"];

pub fn find(codebase: &Codebase<'_, '_>, project: &super::DjangoProject, out: &mut Tables) {
    let graph = codebase.graph;
    templates::add_table(codebase, out);
    let is_library = |file: &FileId| {
        folder_of(graph.path(*file)).ends_with("templatetags") && graph.file(*file).exists
    };
    graph.file_ids().filter(is_library).for_each(|file| read_library(graph, file, out));
    let libraries: Vec<String> = out.entries_of(LIBRARY).map(|it| it.name.clone()).collect();
    for (path, text) in templates::texts(codebase) {
        read_template(path, &templates::tags(&text), &libraries, out);
    }
    out.outside.extend(OWN_FOLDERS.map(|folder| (TEMPLATE, Key::starting(folder))));
    if project.has_outside_apps {
        out.open.push((LIBRARY, Key::unknown()));
        let folder = |key: &Key| key.start().split_once('/').map(|(folder, _)| folder.to_owned());
        let labels = project.apps.iter().map(|app| app.label.clone());
        let ours: BTreeSet<String> =
            out.entries_of(TEMPLATE).filter_map(|it| folder(&it.key)).chain(labels).collect();
        let asked = out
            .invocations
            .iter()
            .filter(|it| it.kind == TEMPLATE)
            .filter_map(|it| folder(&it.key));
        let theirs = asked.filter(|it| !ours.contains(it) || is_from_outside(codebase, it));
        for folder in theirs.collect::<BTreeSet<_>>() {
            out.open.push((TEMPLATE, Key::starting(&format!("{folder}/"))));
        }
    }
    if project.settings.iter().any(|it| graph.facts(*it).may_mention_any(&["builtins", "jinja2"])) {
        out.open.extend([FILTER, TAG].map(|kind| (kind, Key::unknown())));
    }
    let is_error_page = |path: &&RepoPath| {
        let name = templates::name_of(path).unwrap_or_default();
        matches!(name, "400.html" | "403.html" | "403_csrf.html" | "404.html" | "500.html")
    };
    for page in codebase.paths().filter(is_error_page) {
        out.load(Trigger::Event(REQUEST), Effect::Reads(page.clone()), Site::in_text(page, 1));
    }
}

/// The templates that a generic view finds by the name of its model: `shop/order_detail.html`.
pub fn implied_by(codebase: &Codebase<'_, '_>, file: FileId, view: ExprId) -> Vec<Effect> {
    let (graph, facts) = (codebase.graph, codebase.graph.facts(file));
    let (callee, arguments) = facts.uncalled(view);
    let (Expr::Attribute(class, _), Some("as_view")) =
        (facts.expr(callee), facts.last_name(callee))
    else {
        return arguments.iter().flat_map(|it| implied_by(codebase, file, it.value)).collect();
    };
    let class = symbol_named(graph, file, class).and_then(|it| graph.class_id(it));
    let is_generic = |class: &ClassId| {
        graph.class(*class).foreign == Foreign::Framework
            && graph.class_member(*class, "template_name").is_none()
            && graph.class_member(*class, "serializer_class").is_none()
    };
    let given =
        ["model", "queryset"].iter().find_map(|it| head_name(facts, facts.keyword(arguments, it)?));
    let model = match class {
        _ if given.is_some() => given,
        Some(class) if is_generic(&class) => match model_of(graph, class) {
            None if graph.class_member(class, "get_queryset").is_some() => Some(""),
            model => model,
        },
        _ => None,
    };
    let Some(model) = model.map(str::to_lowercase) else { return Vec::new() };
    let is_implied = |path: &&RepoPath| match model.as_str() {
        "" => ["_list.html", "_detail.html", "_form.html", "_confirm_delete.html"]
            .iter()
            .any(|it| path.ends_with(it)),
        model => path.file_name().strip_prefix(model).is_some_and(|rest| rest.starts_with('_')),
    };
    codebase.templates().filter(is_implied).map(|path| Effect::Reads(path.clone())).collect()
}

/// The project's templates that the views of another distribution may render.
pub fn provided_to_outside(codebase: &Codebase<'_, '_>, is_admin: bool) -> Vec<Effect> {
    let is_theirs = |path: &&RepoPath| {
        let name = templates::name_of(path).unwrap_or_default();
        let folder = name.split_once('/').map_or("", |(folder, _)| folder);
        if is_admin {
            matches!(folder, "admin" | "registration")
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

/// The name of the model in a view's `model` or `queryset`.
pub fn model_of<'a>(graph: &Graph<'a>, class: ClassId) -> Option<&'a str> {
    let mut members =
        ["model", "queryset"].into_iter().filter_map(|it| graph.class_member(class, it));
    members.find_map(|member| head_name(graph.facts(member.file), graph.symbol(member).value))
}

/// `Order` in `models.Order.objects.all()`.
fn head_name(facts: &Facts, expr: ExprId) -> Option<&str> {
    let own = facts.last_name(expr).filter(|name| name.starts_with(char::is_uppercase));
    own.or_else(|| match facts.expr(expr) {
        Expr::Attribute(inner, _) | Expr::Call(inner, _) => head_name(facts, inner),
        _ => None,
    })
}

fn read_library(graph: &Graph<'_>, file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    let name = graph.path(file).file_name().trim_end_matches(".py");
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
    for site in &facts.uses {
        let (callee, arguments) = facts.uncalled(site.expr);
        let Expr::Attribute(object, method) = facts.expr(callee) else { continue };
        let kind = match facts.name(method) {
            _ if facts.last_name(object) != Some("register") => continue,
            "filter" => FILTER,
            "simple_tag" | "inclusion_tag" | "simple_block_tag" | "tag" => TAG,
            _ => continue,
        };
        let position = if matches!(facts.name(method), "filter" | "tag") { 0 } else { usize::MAX };
        let given = facts.argument(arguments, position, "name").and_then(|it| facts.string(it));
        let handler: Option<Sym> = (site.role == Role::Decorator).then(|| file.sym(site.owner));
        let name = given
            .or(handler.map(|it| graph.name(it)))
            .or_else(|| facts.last_name(arguments.first()?.value));
        let key = name.map_or_else(Key::unknown, Key::of);
        let mut entry = Entry::new(kind, key, Site::of_use(graph, file, site));
        entry.needs = Some(Trigger::Runs(file.module()));
        entry.is_exclusive = true;
        out.entries.push(handler.into_iter().fold(entry, Entry::handled_by));
        // Its parser may read tags of any name.
        if facts.name(method) == "tag" {
            out.open.push((TAG, Key::unknown()));
        }
    }
    let own = [(FILTER, OWN_FILTERS), (TAG, OWN_TAGS)];
    if !out.outside.iter().any(|(kind, _)| *kind == FILTER) {
        out.outside.extend(
            own.iter().flat_map(|(kind, names)| names.split(' ').map(|it| (*kind, Key::of(it)))),
        );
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
                    // Django's optional apps have libraries too.
                    if is_ours
                        || !(name.starts_with("admin_")
                            || matches!(name, "humanize" | "log" | "flatpages"))
                    {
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
    text.trim_start()
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .filter(|it| !it.is_empty())
}
