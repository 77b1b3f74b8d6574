//! What a project's documentation speaks of.

use rustc_hash::FxHashSet;

use crate::capture::Snapshot;
use crate::project::{FileKind, is_changelog};
use crate::text::{decode, is_within, words_in};

/// Fewer pages than this are no account of what is public.
const LEAST_PAGES: usize = 8;

#[derive(Default)]
pub struct Manual {
    /// There are pages enough to tell what is public by what they leave out.
    is_full: bool,
    /// Each identifier.
    names: FxHashSet<String>,
    /// The modules that a documentation tool is told to describe whole.
    modules: FxHashSet<String>,
    /// Each name with a dot in it.
    dotted: FxHashSet<String>,
}

impl Manual {
    /// A page that the change edits counts as it was, too.
    pub fn of(snapshot: &Snapshot) -> Self {
        let files = snapshot.inputs.iter().chain(snapshot.base.iter().flatten());
        let pages: Vec<_> = files
            .filter(|(path, _)| FileKind::of(path) == FileKind::Prose && !is_changelog(path))
            .collect();
        let is_full = pages.iter().filter(|(path, _)| path.contains("doc")).count() >= LEAST_PAGES;
        let mut words = Self { is_full, ..Self::default() };
        for (_, page) in pages {
            let text = decode(&page.bytes);
            for name in words_in(&text) {
                if !words.names.contains(name) {
                    words.names.insert(name.to_owned());
                }
            }
            let whole = |line: &str| {
                let module = line.split_once("automodule::").or_else(|| line.split_once("::: "));
                module.map(|(_, module)| module.trim().to_owned())
            };
            let dotted = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
            let dotted = dotted.map(|it| it.trim_matches('.')).filter(|it| it.contains('.'));
            words.dotted.extend(dotted.map(str::to_owned));
            words.modules.extend(text.lines().filter_map(whole));
        }
        words
    }

    pub fn names_module(&self, module: &str) -> bool {
        self.dotted.iter().any(|name| is_within(name, module))
    }

    /// `name` is dotted, and `module` or a name in it.
    pub fn may_describe(&self, module: &str, name: &str) -> bool {
        let own = name.rsplit('.').next().unwrap_or(name);
        !self.is_full || self.names.contains(own) || self.modules.contains(module)
    }
}
