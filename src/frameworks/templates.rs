//! Templates in the language that Django and Jinja share, and the code that names them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{Codebase, Effect, Entry, Kind, Site, Tables, Trigger};
use crate::path::RepoPath;
use crate::project::is_template;
use crate::python::{Expr, ExprId, template_file};
use crate::semantic::{Key, StringEvaluator};

/// Its keys are paths from a folder of templates.
pub const TEMPLATE: Kind = Kind { noun: "template", must_exist: true };

/// What stands in `{% %}` or `{{ }}`.
pub struct Tag<'t> {
    pub line: u32,
    /// The first word of a `{% %}`.
    pub name: Option<&'t str>,
    /// All of it, that word included.
    pub text: &'t str,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let paths: Vec<&RepoPath> = codebase.templates().collect();
    if paths.is_empty() {
        return;
    }
    // A name that is put together, or is that of a partial, may be of any template that fits.
    let endings = BTreeSet::from_iter(paths.iter().filter_map(|it| Some(&it[it.rfind('.')?..])));
    let endings = Vec::from_iter(endings);
    codebase.scan(&codebase.mentioning(&endings), out, |file, out| {
        let facts = graph.facts(file);
        for site in &facts.uses {
            let texts = match facts.expr(site.expr) {
                Expr::Str(text) if facts.name(text).contains('#') => vec![facts.name(text)],
                Expr::Join(_) => facts.strings(site.expr),
                _ => continue,
            };
            let name = texts.iter().find(|it| it.contains('#')).or(texts.last());
            if name.is_some_and(|name| endings.iter().any(|it| template_file(name).ends_with(it))) {
                for key in graph.strings(file).keys(site.expr) {
                    read_all(&paths, &key, &Site::of_use(graph, file, site), out);
                }
            }
        }
    });
    let asked = out.invocations.iter().filter(|it| it.kind == TEMPLATE && !it.key.is_worked_out());
    let asked = asked.filter(|it| !it.key.start().is_empty() && it.site.owner.is_some());
    let open_ended: Vec<_> = asked.map(|it| (it.key.clone(), it.site.clone())).collect();
    open_ended.iter().for_each(|(key, site)| read_all(&paths, key, site, out));
}

/// Lists the templates, and those that each extends or includes.
pub fn add_table(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    if out.in_use.contains(&TEMPLATE) {
        return;
    }
    out.in_use.push(TEMPLATE);
    for path in codebase.paths().filter(|path| is_template(path) || path.contains("templates/")) {
        let name = name_of(path);
        out.entries
            .extend(name.map(|name| Entry::new(TEMPLATE, Key::of(name), Site::in_text(path, 1))));
        // Any folder may be one that templates are looked for in.
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]).chain([path.as_str()]);
        let others = ends.filter(|end| name.is_none_or(|name| end.len() < name.len()));
        out.open.extend(others.map(|end| (TEMPLATE, Key::of(end))));
    }
    for (path, text) in texts(codebase) {
        for tag in tags(&text) {
            let Some(word @ ("extends" | "include" | "import" | "from")) = tag.name else {
                continue;
            };
            let rest = &tag.text[word.len()..];
            let Some(name) = quoted(rest).filter(|name| !name.starts_with(['.', '#'])) else {
                continue;
            };
            if !rest.contains("ignore missing") {
                out.invoke(TEMPLATE, Key::of(template_file(name)), Site::in_text(path, tag.line));
            }
        }
    }
}

/// The path from the nearest folder of templates.
pub fn name_of(path: &str) -> Option<&str> {
    path.rsplit_once("templates/").map(|(_, name)| name)
}

/// For the argument of a call that renders a template.
pub fn render(evaluator: &StringEvaluator<'_, '_>, name: ExprId, site: &Site, out: &mut Tables) {
    let files = evaluator.keys(name).into_iter().map(|it| Key::of(template_file(it.raw())));
    for key in files.filter(|key| !key.is_unknown()) {
        out.invoke(TEMPLATE, key, site.clone());
    }
}

pub fn texts<'g>(
    codebase: &Codebase<'g, '_>,
) -> impl Iterator<Item = (&'g RepoPath, Cow<'g, str>)> {
    let paths = codebase.templates().filter(|path| path.contains("templates/"));
    paths.filter_map(|path| Some((path, codebase.text(path)?)))
}

/// The tags outside comments and text that is taken as it stands.
pub fn tags(text: &str) -> Vec<Tag<'_>> {
    let (mut found, mut rest, mut line) = (Vec::new(), text, 1);
    let mut skipped_until = None;
    let lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32;
    while let Some((before, after)) = rest.split_once('{') {
        (line, rest) = (line + lines(before), after);
        let end = match after.as_bytes().first() {
            Some(b'%') => "%}",
            Some(b'{') => "}}",
            // `a{#nav` in a style sheet opens no comment.
            Some(b'#') if is_selector(&after[1..]) => continue,
            Some(b'#') => "#}",
            _ => continue,
        };
        let Some((inside, after)) = after[1..].split_once(end) else { break };
        let text = inside.trim_matches(|c: char| c.is_whitespace() || "-+".contains(c));
        let name = text.split_whitespace().next().filter(|_| end == "%}");
        match (skipped_until, name) {
            (Some(last), _) => skipped_until = skipped_until.filter(|_| name != Some(last)),
            (None, Some("comment")) => skipped_until = Some("endcomment"),
            (None, Some("verbatim")) => skipped_until = Some("endverbatim"),
            (None, Some("raw")) => skipped_until = Some("endraw"),
            (None, _) => found.extend((end != "#}").then_some(Tag { line, name, text })),
        }
        (line, rest) = (line + lines(inside), after);
    }
    found
}

fn is_selector(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text.lines().next().is_some_and(|it| !it.contains("#}"))
}

/// The string that `text` begins with, unless an operator or a filter makes more of it.
pub fn quoted(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (string, rest) = text[1..].split_once(quote)?;
    (!rest.trim_start().starts_with(['|', '+', '~', '%', '.']) && !rest.starts_with(" if "))
        .then_some(string)
}

/// Has the site read each template whose path ends in a way that fits `key`.
fn read_all(paths: &[&RepoPath], key: &Key, site: &Site, out: &mut Tables) {
    let key = Key::unknown().then(&Key::of(template_file(key.raw())));
    for path in paths.iter().filter(|path| key.meets(&Key::of(path))) {
        out.load(Trigger::Site, Effect::Reads((*path).clone()), site.clone());
    }
}
