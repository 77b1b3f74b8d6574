//! Classes and functions that a YAML or INI file names, for Hydra, `logging` or the project to build.

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::bases::among;
use super::{Codebase, Effect, Site, Tables, Trigger};
use crate::packet::Relation;
use crate::path::RepoPath;
use crate::project;
use crate::python::expressions::pairs_of;
use crate::python::{Expr, ExprId};
use crate::semantic::origin::{constant, is_from};
use crate::semantic::{FileId, Graph, Named, Target};

/// What reads a file whose path the code need not spell out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ConfigurationLibrary {
    Hydra,
    Logging,
}

struct Configuration<'p> {
    path: &'p RepoPath,
    reader: Option<ConfigurationLibrary>,
    /// Each with its line.
    names: Vec<(u32, Named)>,
}

pub fn find(codebase: &Codebase<'_, '_>, out: &mut Tables) {
    let graph = codebase.graph;
    let paths: Vec<&RepoPath> =
        codebase.paths().filter(|it| project::is_configuration(it)).collect();
    let files: Vec<Configuration<'_>> =
        paths.par_iter().filter_map(|path| read(codebase, path)).collect();
    for Configuration { path, names, .. } in &files {
        for (line, named) in names {
            let site = Site::in_text(path, *line);
            out.load_as(Relation::DynamicImport, Effect::Named(named.clone()), site);
        }
    }
    add_parsers(codebase, &files, out);
    let mut words = vec!["dictConfig"];
    if files.iter().any(|it| it.reader.is_some()) {
        words.extend(["hydra", "fileConfig"]);
    }
    if codebase.uses(&["hydra", "logging"]) {
        codebase.scan(&codebase.mentioning(&words), out, |file, out| {
            add_readers(graph, &files, file, out)
        });
    }
}

/// A file whose name no code spells out may be found by a computed one, as in
/// `yaml.safe_load(open(f"{stage}.yaml"))`. It counts for whatever parses its format.
fn add_parsers(codebase: &Codebase<'_, '_>, files: &[Configuration<'_>], out: &mut Tables) {
    let graph = codebase.graph;
    let is_unnamed =
        |it: &&RepoPath| !it.starts_with('.') && codebase.mentioning(&[it.file_name()]).is_empty();
    let own = files.iter().filter(|it| it.reader.is_none()).map(|it| it.path);
    let unnamed: Vec<&RepoPath> = own.filter(is_unnamed).collect();
    let parsers = codebase.importers(&["yaml", "ruamel", "omegaconf", "configparser"]);
    for file in parsers.into_iter().filter(|_| !unnamed.is_empty()) {
        for (site, callee, _) in graph.facts(file).calls() {
            let name = graph.facts(file).last_name(callee).unwrap_or_default();
            let is_yaml = name == "YAML"
                || among("load *_load *load_all", name)
                    && ["yaml.", "ruamel.", "omegaconf."]
                        .iter()
                        .any(|it| is_from(graph, file, callee, it));
            let is_read = |it: &&&RepoPath| match it.extension() {
                Some("yaml" | "yml") => is_yaml,
                _ => name.ends_with("ConfigParser"),
            };
            for path in unnamed.iter().filter(is_read) {
                out.load(
                    Trigger::Site,
                    Effect::Reads((*path).clone()),
                    Site::of_use(graph, file, site),
                );
            }
        }
    }
}

/// Absent if the file names no code.
fn read<'p>(codebase: &Codebase<'_, '_>, path: &'p RepoPath) -> Option<Configuration<'p>> {
    // A dotted name that is all of a value, of an item, or of what follows `!!python/name:`.
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?m-u)(?:[:=-][ \t]+|=|ext://|python/[a-z/]+:)["']?([A-Za-z_]\w*(?:[.:][A-Za-z_]\w*)+)["']?[ \t]*(?:$|[,#;}\r\[])"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    // Entry points and the settings of test runners have producers of their own.
    if matches!(path.file_name(), "setup.cfg" | "tox.ini" | "pytest.ini") {
        return None;
    }
    let text = codebase.text(path)?;
    let mut names = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for name in NAME.captures_iter(&text).filter_map(|it| it.get(1)) {
        line += text[counted..name.start()].matches('\n').count() as u32;
        counted = name.start();
        let start = text[..counted].rsplit('\n').next().unwrap_or_default().trim_start();
        let builds = ["_target_", "class", "()"].iter().any(|key| start.contains(key));
        // A name that is gone is told from one that never was code by its key.
        let is_code = |it: &Named| match it.target {
            Target::Symbol(_) | Target::Lazy(_) => true,
            Target::Missing(_) => builds,
            _ => false,
        };
        let named = codebase.graph.named_from(path, name.as_str()).filter(is_code);
        names.extend(named.filter(|_| !start.starts_with(['#', ';'])).map(|it| (line, it)));
    }
    if names.is_empty() {
        return None;
    }
    let reader = if text.contains("_target_") {
        Some(ConfigurationLibrary::Hydra)
    } else {
        text.contains("handlers").then_some(ConfigurationLibrary::Logging)
    };
    Some(Configuration { path, reader, names })
}

fn add_readers(graph: &Graph<'_>, files: &[Configuration<'_>], file: FileId, out: &mut Tables) {
    let facts = graph.facts(file);
    for (site, callee, arguments) in facts.calls() {
        let reader = match facts.last_name(callee) {
            Some("fileConfig" | "dictConfig") => ConfigurationLibrary::Logging,
            Some("compose" | "main" | "instantiate" | "call")
                if is_from(graph, file, callee, "hydra.") =>
            {
                ConfigurationLibrary::Hydra
            }
            _ => continue,
        };
        let at = Site::of_use(graph, file, site);
        // Settings that are spelled out come from no file.
        let settings = arguments.first().map(|it| constant(graph, file, it.value));
        let settings =
            settings.filter(|(file, it)| matches!(graph.facts(*file).expr(*it), Expr::Dict(_)));
        if let (ConfigurationLibrary::Logging, Some((within, settings))) = (reader, settings) {
            for named in built_by(graph, within, settings) {
                out.load(Trigger::Site, Effect::Named(named), at.clone());
            }
            continue;
        }
        for read in files.iter().filter(|it| it.reader == Some(reader)) {
            out.load(Trigger::Site, Effect::Reads(read.path.clone()), at.clone());
            // Only a line of Python can be shown to ask for a name that the change took away.
            for (_, lost) in
                read.names.iter().filter(|it| matches!(it.1.target, Target::Missing(_)))
            {
                out.load_as(Relation::DynamicImport, Effect::Named(lost.clone()), at.clone());
            }
        }
    }
}

/// What `logging` makes of a dictionary. A filter needs no base class to have its method called.
fn built_by(graph: &Graph<'_>, file: FileId, settings: ExprId) -> Vec<Named> {
    let facts = graph.facts(file);
    let in_pair = |(key, value)| match (facts.string(key), facts.string(value)) {
        (Some("()" | "class"), Some(name)) => Vec::from_iter(graph.named(file, name)),
        (_, Some(value)) => {
            Vec::from_iter(value.strip_prefix("ext://").and_then(|it| graph.named(file, it)))
        }
        (_, None) => built_by(graph, file, value),
    };
    pairs_of(facts, facts.expr(settings)).flat_map(in_pair).collect()
}
