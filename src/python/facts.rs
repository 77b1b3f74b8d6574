//! What one file says. Everything is flat and indexed, so that it loads from the cache quickly.

use serde::{Deserialize, Serialize};

macro_rules! index {
    ($($(#[$meta:meta])* $name:ident;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index! {
    /// An identifier or a short string. The default is the empty one.
    Name;
    /// The default is the module itself.
    SymbolId;
    /// The default is [`Expr::Unknown`]. An expression comes after its parts.
    ExprId;
    ImportId;
    ParameterId;
}

impl SymbolId {
    pub const MODULE: Self = Self(0);
}

impl ExprId {
    pub const UNKNOWN: Self = Self(0);
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// All names end to end; `name_ends` divides them.
    pub(super) name_text: String,
    pub(super) name_ends: Vec<u32>,
    /// A parent comes before its members.
    pub symbols: Vec<Symbol>,
    pub imports: Vec<Import>,
    pub exprs: Vec<Expr>,
    pub(super) items: Vec<Item>,
    pub parameters: Vec<Parameter>,
    pub uses: Vec<Use>,
    /// By use: a hash of the last name of what it calls or else is, for a [`super::Sieve`].
    pub(super) tags: Vec<u8>,
    pub stores: Vec<Store>,
    /// `__all__`, if the module has one.
    pub exports: Option<Exports>,
    pub problem: Option<Problem>,
}

/// A name in a module or a class, with all its bindings there merged. Whatever is nested in a
/// function belongs to that function.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbol {
    pub name: Name,
    pub parent: SymbolId,
    pub kind: SymbolKind,
    pub traits: Traits,
    /// The line of the name.
    pub line: u32,
    /// From the first decorator to the end of the body.
    pub lines: (u32, u32),
    pub decorators: Span,
    /// The arguments of a class statement, keywords included.
    pub bases: Span,
    pub parameters: Span,
    /// A variable's annotation, or a function's return annotation.
    pub annotation: ExprId,
    /// What is assigned or imported under the name. For a statement, its call or its target.
    pub value: ExprId,
    /// What a function returns or yields.
    pub result: ExprId,
    pub digests: Digests,
}

/// When bindings of several kinds merge, the last kind here wins.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum SymbolKind {
    #[default]
    Module,
    /// The block under `if __name__ == "__main__"`.
    Main,
    /// A statement that runs at import for its effect: `register(Plugin)`, `TABLE[key] = value`.
    Statement,
    Import,
    Variable,
    Function,
    Class,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Traits: u16 {
        const ASYNC = 1;
        const GENERATOR = 1 << 1;
        /// Bound more than once, overloads and property accessors aside.
        const REBOUND = 1 << 2;
        /// Bound under an `if`, a loop or an exception handler.
        const CONDITIONAL = 1 << 3;
        /// Has no binding at run time: only annotated, or under `if TYPE_CHECKING`.
        const TYPE_ONLY = 1 << 4;
        /// A property that has a setter.
        const SETTABLE = 1 << 5;
        /// Named by a `del` statement.
        const DELETED = 1 << 6;
        /// As a decorator, it only returns a wrapper: it neither keeps nor calls what it is given.
        const WRAPS = 1 << 7;
        /// It only returns a decorator of that kind.
        const MAKES_WRAPPER = 1 << 8;
    }

    /// The circumstances of a use or an import.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Setting: u8 {
        /// In a function body or a lambda, or a `lazy import`: it does not run at import.
        const DEFERRED = 1;
        /// Its owner can run without it running.
        const CONDITIONAL = 1 << 1;
        /// Code around it expects it to fail: `try`, `suppress`, `raises`, `if hasattr(...)`.
        const GUARDED = 1 << 2;
        /// Under `if TYPE_CHECKING`.
        const TYPE_ONLY = 1 << 3;
        /// An operand of a comparison.
        const COMPARED = 1 << 4;
        /// A key of a dictionary.
        const KEY = 1 << 5;
    }
}

/// Hashes of a symbol's parts that ignore comments and layout. Zero stands for nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digests {
    /// Parameters, defaults, decorators and base classes.
    pub signature: u64,
    /// For a class or a module, the code that belongs to none of its members.
    pub body: u64,
    pub annotations: u64,
    pub docstring: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub function: SymbolId,
    pub name: Name,
    pub kind: ParameterKind,
    pub annotation: ExprId,
    /// The default and its digest.
    pub default: Option<(ExprId, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    PositionalOnly,
    Ordinary,
    /// `*args`
    Positionals,
    KeywordOnly,
    /// `**kwargs`
    Keywords,
}

/// One name of an import statement, as written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Import {
    /// The function that it is in, or else the module.
    pub owner: SymbolId,
    pub line: u32,
    /// Leading dots.
    pub level: u8,
    pub module: Name,
    pub binds: Binds,
    pub setting: Setting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binds {
    /// `import a.b` binds `a`.
    TopPackage,
    /// `import a.b as c`
    Module,
    /// `from a import b`
    Member(Name),
    /// `from a import *`
    Star,
}

/// An expression, as far as it can be followed. A local variable stands as its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    Unknown,
    /// `None`, `True` or `42` with its text; any other built-in value with none.
    Literal(Name),
    /// A string of one short line.
    Str(Name),
    /// A name that this module, or the class body around the use, binds.
    Symbol(SymbolId),
    /// Any other name: a builtin, or one from a star import.
    Free(Name),
    Import(ImportId),
    Parameter(ParameterId),
    /// `self` in a method of this class.
    Receiver(SymbolId),
    /// `cls` in a class method of this class.
    ReceiverClass(SymbolId),
    /// `super()` in a method of this class.
    Super(SymbolId),
    Attribute(ExprId, Name),
    Index(ExprId, ExprId),
    Call(ExprId, Span),

    /// A list, a tuple or a set. A comprehension has one item.
    Sequence(Span),
    /// Keys and values in turn.
    Dict(Span),
    /// Parts put end to end: an f-string, `+`, `%` or `.format()`.
    Join(Span),
    /// One or the other: `a or b`, `a | b`, or a name that is bound twice.
    Either(ExprId, ExprId),
    /// Some part of it: a loop variable, or a target of unpacking.
    Element(ExprId),
    /// `*a` or `**a`
    Spread(ExprId),
}

/// A run of items or parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub(super) start: u32,
    pub(super) len: u32,
}

/// An argument, or a part of a collection.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Item {
    /// Empty unless it is a keyword argument.
    pub keyword: Name,
    pub value: ExprId,
}

/// A place where code names something: a whole dotted name, a call, or a string without spaces.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Use {
    pub owner: SymbolId,
    pub expr: ExprId,
    pub line: u32,
    pub role: Role,
    pub setting: Setting,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Value,
    /// `@use`, which calls it.
    Decorator,
    /// A base class of its owner.
    Base,
    /// `use.attribute = ...`
    Target,
    /// In `isinstance`, `except` or a class pattern: it must exist, but makes no instance.
    Check,
    Annotation,
}

/// An assignment to an attribute, an item, or a name declared `global`. An attribute of a class
/// that is made inside a function counts as assigned to its last base.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Store {
    pub owner: SymbolId,
    pub target: ExprId,
    pub value: ExprId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exports {
    pub names: Vec<Name>,
    /// Part of it is computed, so there may be more.
    pub open: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub line: u32,
    /// Words that follow the location.
    pub reason: String,
}

impl Facts {
    /// The facts of a module that says nothing.
    pub fn empty() -> Self {
        Self {
            name_ends: vec![0],
            symbols: vec![Symbol { line: 1, lines: (1, 1), ..Symbol::default() }],
            exprs: vec![Expr::Unknown],
            ..Self::default()
        }
    }

    pub fn unreadable(reason: &str) -> Self {
        Self { problem: Some(Problem { line: 1, reason: reason.to_owned() }), ..Self::empty() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}
