//! Each selected path: what changed in it and what consumes it.

use super::{Side, Witness};
use crate::path::RepoPath;

record! {
    pub struct Change {
        pub path: RepoPath,
        pub state: State,
        /// How the file differs from the base. Absent without one: all of it counts as changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub edit: Option<Edit>,
        /// The name that the file is imported by.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub module: Option<String>,
        /// Empty without a base, and when only comments or layout changed.
        pub symbols: Vec<ChangedSymbol>,
        pub counts: Counts,
        /// The consumers by package, largest first.
        pub packages: Vec<PackageCount>,
        /// Consumers that use a changed symbol come first.
        pub relationships: Vec<Relationship>,
    }
}

impl Change {
    /// The relationships that are part of reach, which mentions are not.
    pub fn reach(&self) -> impl Iterator<Item = &Relationship> {
        self.relationships.iter().filter(|link| link.section != Section::Mentions)
    }
}

vocabulary! {
    pub enum State {
        /// Python that was parsed, and whose consumers were searched for.
        Scanned,
        /// Present at the base and gone now. What still names it was searched for.
        Deleted,
        /// Neither in the tree nor at the base.
        Missing,
        /// Excluded by the settings, or in a submodule or a nested repository.
        OutsideRoots,
        /// Python that could not be read or wholly parsed. Its importers were still searched for.
        Unparsed,
        /// Neither Python nor prose.
        NotPython,
        /// Documentation, such as a README.
        Prose,
    }
}

vocabulary! {
    pub enum Edit {
        Added,
        Modified,
        Deleted,
        Unchanged,
    }
}

record! {
    pub struct ChangedSymbol {
        /// Dotted within the module; `<module>` for code outside every definition.
        pub name: String,
        pub kind: DefinitionKind,
        pub change: SymbolChange,
        pub line: u32,
        #[serde(default, skip_serializing_if = "Side::is_current")]
        pub side: Side,
        /// The name before a rename, or `path::name` before a move.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub from: Option<String>,
        /// Of a definition that moved here: itself or its members, where their code differs.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub edited: Vec<String>,
        /// Only local variables were renamed, imported names written in another way, or help texts reworded.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub respelled: bool,
        /// What happened, in words that follow the name: "gained a required parameter `year`".
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub detail: Option<String>,
    }
}

vocabulary! {
    #[serde(rename = "SymbolKind")]
    pub enum DefinitionKind {
        Function,
        Method,
        Class,
        Attribute,
        Constant,
        Import,
        ModuleCode,
    }
}

vocabulary! {
    /// From the most to the least likely to break a consumer.
    pub enum SymbolChange {
        Removed,
        Renamed,
        Moved,
        /// Parameters, defaults, decorators or base classes.
        Signature,
        Body,
        Added,
        /// The order of a module's statements and nothing else.
        Order,
        /// Annotations and nothing else.
        Annotation,
        /// The docstring and nothing else.
        Docstring,
    }
}

record! {
    /// Distinct consumers, mentions aside.
    #[derive(Default)]
    pub struct Counts {
        pub files: usize,
        pub packages: usize,
    }
}

record! {
    pub struct PackageCount {
        pub name: String,
        pub files: usize,
    }
}

record! {
    /// A link, always from consumer to subject.
    pub struct Relationship {
        pub consumer: RepoPath,
        /// The consumer's package, or its folder when it is in none.
        pub package: String,
        /// The selected path at depth 1; deeper, the next file on the way to it.
        pub subject: RepoPath,
        pub section: Section,
        pub relation: Relation,
        /// Import hops between the consumer and the selected path.
        pub depth: u32,
        /// The subject's names that the consumer uses.
        pub symbols: Vec<String>,
        /// Those of the changed symbols that the consumer uses.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub uses_changed: Vec<String>,
        /// The first place where code that did not change uses code that did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub first_use: Option<SymbolUse>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub qualifiers: Vec<Qualifier>,
        pub producer: Producer,
        /// The first is in the consumer. A chain has one for each step.
        pub witnesses: Vec<Witness>,
    }
}

record! {
    pub struct SymbolUse {
        /// The consumer's function, class or variable, or `<module>`.
        pub by: String,
        /// The changed symbol.
        pub of: String,
        pub line: u32,
    }
}

vocabulary! {
    pub enum Section {
        Imports,
        Registrations,
        Tests,
        /// Text that names the change. Never part of reach.
        Mentions,
    }
}

vocabulary! {
    pub enum Relation {
        /// An import statement that names the module.
        Import,
        /// A name of the module, imported through other modules.
        Reexport,
        /// `import_module` or the like, with a literal name.
        DynamicImport,
        /// An entry in a table of module strings that feeds a loader.
        RegistryEntry,
        /// A call that passes the key of such an entry.
        RegistryUse,
        /// An entry point or console script in a project file.
        EntryPoint,
        /// A module in `pytest_plugins`, or after `-p` in pytest's settings.
        PytestPlugin,
        /// A dotted path in Django's settings.
        DjangoSetting,
        /// Django's `include()` of a URL module.
        UrlInclude,
        /// A subprocess that runs the module or its console script.
        Subprocess,
        /// The string given to `mock.patch` or `monkeypatch.setattr`.
        PatchTarget,
        /// A string literal that names a data file.
        DataFile,
        /// Text that names the path or a changed dotted symbol.
        Mention,
        /// Text or a test that runs a command which leads to the change.
        Command,
    }
}

vocabulary! {
    pub enum Qualifier {
        /// Under `if TYPE_CHECKING`, or in a stub.
        TypeOnly,
        /// In a `try` that handles its failure.
        Guarded,
        /// Inside a function, or a `lazy import`.
        Deferred,
        /// `from module import *`.
        Star,
        /// The name may mean another file at run time.
        Uncertain,
    }
}

vocabulary! {
    pub enum Producer {
        Imports,
        Registries,
        EntryPoints,
        PytestPlugins,
        Django,
        Subprocesses,
        Patches,
        DataFiles,
        Mentions,
    }
}

impl ChangedSymbol {
    /// Its name, and the one that it had before a rename.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let before = self.from.as_deref().filter(|_| self.change == SymbolChange::Renamed);
        before.into_iter().chain([self.name.as_str()])
    }
}
