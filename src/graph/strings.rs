//! Modules and symbols that are named by strings.

use super::{FileId, Found, Graph, Hop, Target};
use crate::path::RepoPath;
use crate::project::EntryPoint;
use crate::python::{Expr, ExprId, SymbolKind};

/// What a string such as `shop.tax.rate` or `shop.tax:rate` names.
#[derive(Clone, Debug)]
pub struct Named {
    /// The module that the string starts with.
    pub file: FileId,
    /// As far as the rest of the string can be followed.
    pub target: Target,
    /// The modules that were asked for a name: the file, the name and the line, as in [`Hop`].
    pub hops: Vec<(FileId, String, u32)>,
}

/// What is known about a string that is put together at run time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    pub prefix: String,
    /// What follows the unknown part. Absent if there is none, so that the prefix is all of it.
    pub suffix: Option<String>,
}

impl Pattern {
    pub fn exact(&self) -> Option<&str> {
        self.suffix.is_none().then_some(&self.prefix)
    }

    pub fn matches(&self, text: &str) -> bool {
        let Self { prefix, suffix: Some(suffix) } = self else { return text == self.prefix };
        // Byte by byte, as nearly every text differs at once.
        text.len() > prefix.len() + suffix.len()
            && prefix.bytes().zip(text.bytes()).all(|(a, b)| a == b)
            && suffix.bytes().rev().zip(text.bytes().rev()).all(|(a, b)| a == b)
    }

    pub fn of(text: &str) -> Self {
        Self { prefix: text.to_owned(), suffix: None }
    }

    pub fn unknown() -> Self {
        Self { prefix: String::new(), suffix: Some(String::new()) }
    }

    pub fn then(&self, next: &Self) -> Self {
        match (&self.suffix, &next.suffix) {
            (None, _) => Self {
                prefix: format!("{}{}", self.prefix, next.prefix),
                suffix: next.suffix.clone(),
            },
            (Some(suffix), None) => Self {
                prefix: self.prefix.clone(),
                suffix: Some(format!("{suffix}{}", next.prefix)),
            },
            (Some(_), Some(_)) => Self { prefix: self.prefix.clone(), suffix: next.suffix.clone() },
        }
    }
}

/// More alternatives than this are as good as unknown.
const MAX_PATTERNS: usize = 256;

/// How many constants deep a string is followed. One may be made of itself.
const MAX_CONSTANTS: u8 = 3;

impl Graph<'_> {
    pub fn named(&self, from: FileId, text: &str) -> Option<Named> {
        self.named_by(text, |path| self.find_module(from, 0, path))
    }

    /// Like [`Self::named`], for a string in a project file at `path`.
    pub fn named_from(&self, path: &RepoPath, text: &str) -> Option<Named> {
        self.named_by(text, |module| self.find_module_from(path, module))
    }

    pub fn entry_target(&self, entry: &EntryPoint) -> Option<Named> {
        self.named_from(&entry.at.path, &format!("{}:{}", entry.module, entry.attribute))
    }

    /// Like [`Self::named`], with `find` to look for the module.
    fn named_by(&self, text: &str, find: impl Fn(&str) -> Found) -> Option<Named> {
        let (path, attributes) = text.split_once(':').unwrap_or((text, ""));
        let found = find(path);
        let module = found.module.filter(|_| !found.is_guess)?;
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let attributes = attributes.split('.').filter(|_| !attributes.is_empty());
        if !path.split('.').chain(attributes.clone()).all(is_name) {
            return None;
        }
        let matched = path.split('.').count() - found.unmatched as usize;
        let names = path.split('.').skip(matched).chain(attributes);
        Some(self.named_in(self.file_of(module)?, names))
    }

    /// Follows `names` from the module in `file`.
    pub fn named_in<'n>(&'n self, file: FileId, names: impl Iterator<Item = &'n str>) -> Named {
        let mut trail = Vec::new();
        let mut target = Target::Module(self.module_of(file));
        for name in names {
            match self.attribute(target, name, &mut trail) {
                // An attribute of an instance, for one.
                Target::Unknown => break,
                next => target = next,
            }
        }
        let owned = |Hop { file, name, line }: Hop<'_>| (file, name.to_owned(), line);
        Named { file, target, hops: trail.into_iter().map(owned).collect() }
    }

    /// The strings that `expr` may be. There is always at least one.
    pub fn patterns(&self, file: FileId, expr: ExprId) -> Vec<Pattern> {
        self.patterns_within(file, expr, MAX_CONSTANTS)
    }

    /// The files whose module names match.
    pub fn modules_matching(&self, pattern: &Pattern) -> Vec<FileId> {
        let is_module = |file: &FileId| self.file_of(self.module_of(*file)) == Some(*file);
        self.file_ids()
            .filter(|file| pattern.matches(self.module_name(*file)))
            .filter(is_module)
            .collect()
    }

    fn patterns_within(&self, file: FileId, expr: ExprId, fuel: u8) -> Vec<Pattern> {
        let facts = self.facts(file);
        let of = |expr| self.patterns_within(file, expr, fuel);
        let one = |text: &str| vec![Pattern::of(text)];
        let found = match (facts.expr(expr), facts.last_name(expr)) {
            (Expr::Str(text), _) => one(facts.name(text)),
            (Expr::Free(_), Some("__name__")) => one(self.module_name(file)),
            (Expr::Free(_), Some("__package__")) => one(self.package_name(file)),
            (Expr::Attribute(object, _), Some("__name__")) => match self.resolve(file, object) {
                Target::Module(module) => {
                    self.file_of(module).map_or_else(Vec::new, |file| one(self.module_name(file)))
                }
                _ => Vec::new(),
            },
            (Expr::Either(a, b), _) => [of(a), of(b)].concat(),
            (Expr::Element(list), _) => match facts.expr(list) {
                Expr::Sequence(items) => {
                    facts.items(items).iter().flat_map(|item| of(item.value)).collect()
                }
                _ => Vec::new(),
            },
            (Expr::Join(parts), _) => {
                facts.items(parts).iter().fold(vec![Pattern::default()], |so_far, part| {
                    let next = Some(of(part.value))
                        .filter(|next| next.len() * so_far.len() <= MAX_PATTERNS);
                    let next = next.unwrap_or_else(|| vec![Pattern::unknown()]);
                    so_far.iter().flat_map(|start| next.iter().map(|end| start.then(end))).collect()
                })
            }
            _ => match (self.resolve(file, expr), fuel.checked_sub(1)) {
                (Target::Symbol(sym), Some(fuel))
                    if self.symbol(sym).kind == SymbolKind::Variable =>
                {
                    self.patterns_within(sym.file, self.symbol(sym).value, fuel)
                }
                _ => Vec::new(),
            },
        };
        if (1..=MAX_PATTERNS).contains(&found.len()) { found } else { vec![Pattern::unknown()] }
    }
}
