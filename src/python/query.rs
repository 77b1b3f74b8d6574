//! Questions that one file's facts can answer alone.

use super::facts::*;

impl Facts {
    pub fn name(&self, name: Name) -> &str {
        let start = name.index().checked_sub(1).map_or(0, |before| self.name_ends[before]);
        &self.name_text[start as usize..self.name_ends[name.index()] as usize]
    }

    /// Every identifier and short string in the file, once.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.name_ends.len() as u32).map(|name| self.name(Name(name)))
    }

    /// A quick way to pass over a file that cannot hold what is looked for.
    pub fn may_mention(&self, word: &str) -> bool {
        self.name_text.contains(word)
    }

    /// Like [`Self::may_mention`], for the last part of any of these dotted names.
    pub fn may_mention_any(&self, names: &[&str]) -> bool {
        names.iter().filter_map(|name| name.rsplit('.').next()).any(|word| self.may_mention(word))
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }

    pub fn symbol_ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.len() as u32).map(SymbolId)
    }

    pub fn import_ids(&self) -> impl Iterator<Item = ImportId> + use<> {
        (0..self.imports.len() as u32).map(ImportId)
    }

    pub fn import(&self, id: ImportId) -> &Import {
        &self.imports[id.index()]
    }

    pub fn expr(&self, id: ExprId) -> Expr {
        self.exprs[id.index()]
    }

    pub fn items(&self, span: Span) -> &[Item] {
        &self.items[span.start as usize..][..span.len as usize]
    }

    pub fn parameters_of(&self, function: SymbolId) -> &[Parameter] {
        let span = self.symbol(function).parameters;
        &self.parameters[span.start as usize..][..span.len as usize]
    }

    /// `Rate.apply`; `<module>` for code outside every definition.
    pub fn qualified_name(&self, id: SymbolId) -> String {
        let symbol = self.symbol(id);
        match symbol.kind {
            SymbolKind::Module | SymbolKind::Main => "<module>".to_owned(),
            SymbolKind::Statement => self.qualified_name(symbol.parent),
            _ if symbol.parent == SymbolId::MODULE => self.name(symbol.name).to_owned(),
            _ => format!("{}.{}", self.qualified_name(symbol.parent), self.name(symbol.name)),
        }
    }

    /// The reverse of [`Self::qualified_name`].
    pub fn symbol_named(&self, qualified: &str) -> Option<SymbolId> {
        let may_be = |id: &SymbolId| qualified.ends_with(self.name(self.symbol(*id).name));
        self.symbol_ids().filter(may_be).find(|id| self.qualified_name(*id) == qualified)
    }

    /// Whether a method calls the one that it overrides, through `super()`.
    pub fn extends_inherited(&self, method: SymbolId) -> bool {
        self.calls_to(&[self.name(self.symbol(method).name)]).any(|(site, callee, _)| {
            site.owner == method
                && matches!(self.expr(callee), Expr::Attribute(it, _) if matches!(self.expr(it), Expr::Super(_)))
        })
    }

    /// The innermost symbol whose lines include `line`.
    pub fn symbol_at(&self, line: u32) -> SymbolId {
        let holds = |id: &SymbolId| {
            let (first, last) = self.symbol(*id).lines;
            (first..=last).contains(&line)
        };
        self.symbol_ids().filter(holds).last().unwrap_or_default()
    }

    /// The class that `id` is a member of.
    pub fn class_of(&self, id: SymbolId) -> Option<SymbolId> {
        Some(self.symbol(id).parent).filter(|parent| *parent != SymbolId::MODULE)
    }

    /// Each call with its callee and arguments.
    pub fn calls(&self) -> impl Iterator<Item = (&Use, ExprId, &[Item])> {
        self.uses.iter().filter_map(|site| match self.expr(site.expr) {
            Expr::Call(callee, arguments) => Some((site, callee, self.items(arguments))),
            _ => None,
        })
    }

    /// The argument at `position`, or else the one passed as `keyword`.
    pub fn argument(&self, arguments: &[Item], position: usize, keyword: &str) -> Option<ExprId> {
        let positional = arguments.get(position).filter(|item| item.keyword == Name::default());
        positional.map(|item| item.value).or_else(|| self.keyword(arguments, keyword))
    }

    pub fn keyword(&self, arguments: &[Item], keyword: &str) -> Option<ExprId> {
        let item = arguments.iter().find(|item| self.name(item.keyword) == keyword)?;
        Some(item.value)
    }

    /// The text of a string literal, or of a constant in this file that holds one.
    pub fn string(&self, id: ExprId) -> Option<&str> {
        match self.expr(self.through_constant(id)) {
            Expr::Str(text) => Some(self.name(text)),
            _ => None,
        }
    }

    /// The string literals in `id`: itself, or the items of the lists that it is made of.
    pub fn strings(&self, id: ExprId) -> Vec<&str> {
        match self.expr(id) {
            Expr::Sequence(span) | Expr::Join(span) => {
                self.items(span).iter().flat_map(|item| self.strings(item.value)).collect()
            }
            Expr::Either(a, b) => [self.strings(a), self.strings(b)].concat(),
            Expr::Spread(inner) => self.strings(inner),
            _ => self.string(id).into_iter().collect(),
        }
    }

    /// Each thing that `id` may be.
    pub fn alternatives(&self, id: ExprId) -> Vec<ExprId> {
        match self.expr(id) {
            Expr::Either(a, b) => [self.alternatives(a), self.alternatives(b)].concat(),
            _ => vec![id],
        }
    }

    /// Each `self.name = value`, with its class.
    pub fn fields(&self) -> impl Iterator<Item = (SymbolId, &str, ExprId)> {
        self.stores.iter().filter_map(|store| match self.expr(store.target) {
            Expr::Attribute(object, name) => match self.expr(object) {
                Expr::Receiver(class) | Expr::ReceiverClass(class) => {
                    Some((class, self.name(name), store.value))
                }
                _ => None,
            },
            _ => None,
        })
    }

    /// The value of a variable that holds `"1.2"` or `(1, 2)`.
    pub fn version_number(&self, id: SymbolId) -> Option<String> {
        let text = |value| match self.expr(value) {
            Expr::Str(text) | Expr::Literal(text) => Some(self.name(text)),
            _ => None,
        };
        let value = self.symbol(id).value;
        let number = match self.expr(value) {
            Expr::Sequence(parts) => self
                .items(parts)
                .iter()
                .map(|it| text(it.value))
                .collect::<Option<Vec<_>>>()?
                .join("."),
            _ => text(value)?.to_owned(),
        };
        let is_number = number.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        (is_number && number.contains('.')).then_some(number)
    }

    pub fn is_literal(&self, id: ExprId, text: &str) -> bool {
        matches!(self.expr(id), Expr::Literal(name) if self.name(name) == text)
    }

    /// The value of `id` if it names a variable of this file, and else `id`.
    pub fn through_constant(&self, id: ExprId) -> ExprId {
        match self.expr(id) {
            Expr::Symbol(symbol) if self.symbol(symbol).kind == SymbolKind::Variable => {
                self.symbol(symbol).value
            }
            _ => id,
        }
    }

    /// What a decorator or a call names, with its arguments: `f` for both `f` and `f(1)`.
    pub fn uncalled(&self, id: ExprId) -> (ExprId, &[Item]) {
        match self.expr(id) {
            Expr::Call(callee, arguments) => (callee, self.items(arguments)),
            _ => (id, &[]),
        }
    }

    /// The last part of [`Self::dotted`], without building the rest.
    pub fn last_name(&self, id: ExprId) -> Option<&str> {
        match self.expr(self.through_alias(id)) {
            Expr::Attribute(_, name) | Expr::Free(name) => Some(self.name(name)),
            Expr::Symbol(symbol) => Some(self.name(self.symbol(symbol).name)),
            Expr::Import(import) => match self.import(import).binds {
                Binds::Member(name) => Some(self.name(name)),
                Binds::TopPackage => self.name(self.import(import).module).split('.').next(),
                _ => self.name(self.import(import).module).rsplit('.').next(),
            },
            _ => None,
        }
    }

    /// The name that `id` has where it is imported from: `subprocess.run` for `sp.run` after
    /// `import subprocess as sp`. A builtin is its own name. What this file defines has none.
    pub fn dotted(&self, id: ExprId) -> Option<String> {
        // `a = a.b` is an alias of itself.
        const MOST_ATTRIBUTES: usize = 16;
        self.dotted_within(id, MOST_ATTRIBUTES)
    }

    fn dotted_within(&self, id: ExprId, attributes: usize) -> Option<String> {
        match self.expr(self.through_alias(id)) {
            Expr::Attribute(object, name) => Some(
                self.dotted_within(object, attributes.checked_sub(1)?)? + "." + self.name(name),
            ),
            Expr::Free(name) => Some(self.name(name).to_owned()),
            Expr::Import(import) => Some(self.imported_name(self.import(import))),
            _ => None,
        }
    }

    /// Whether `id` is the thing called `wanted`, or ends with those names: `mock.patch` matches
    /// `unittest.mock.patch`.
    pub fn is_named(&self, id: ExprId, wanted: &str) -> bool {
        self.last_name(id).is_some_and(|last| wanted.ends_with(last))
            && self.dotted(id).is_some_and(|dotted| {
                dotted
                    .strip_suffix(wanted)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            })
    }

    /// The last name of each decorator, with its arguments.
    pub fn decorators(&self, id: SymbolId) -> impl Iterator<Item = (&str, &[Item])> {
        self.items(self.symbol(id).decorators).iter().map(|decorator| {
            let (callee, arguments) = self.uncalled(decorator.value);
            (self.last_name(callee).unwrap_or_default(), arguments)
        })
    }

    pub fn has_decorator(&self, id: SymbolId, wanted: &str) -> bool {
        self.decorators(id).any(|(name, _)| name == wanted)
    }

    pub fn is_property(&self, id: SymbolId) -> bool {
        self.decorators(id).any(|(name, _)| name.ends_with("property"))
    }

    /// What the import binds, with its leading dots: `..tax.rate`.
    pub fn imported_name(&self, import: &Import) -> String {
        let (dots, module) = (".".repeat(import.level.into()), self.name(import.module));
        match import.binds {
            Binds::TopPackage => module.split('.').next().unwrap_or_default().to_owned(),
            Binds::Member(name) if module.is_empty() => dots + self.name(name),
            Binds::Member(name) => [&dots, module, ".", self.name(name)].concat(),
            Binds::Module | Binds::Star => dots + module,
        }
    }

    /// Looks through an import's binding, `run = subprocess.run`, and a fallback for either.
    fn through_alias(&self, id: ExprId) -> ExprId {
        let mut value = match self.expr(id) {
            Expr::Symbol(symbol) if self.symbol(symbol).kind <= SymbolKind::Variable => {
                self.symbol(symbol).value
            }
            _ => id,
        };
        while let Expr::Either(first, _) = self.expr(value) {
            value = first;
        }
        match self.expr(value) {
            Expr::Import(_) | Expr::Attribute(..) => value,
            _ => id,
        }
    }
}
