//! What a framework says of a project.

use rustc_hash::{FxHashMap, FxHashSet};

use super::contract::Contract;
use crate::packet::{Location, Relation};
use crate::path::RepoPath;
use crate::python::{ExprId, Setting, Use};
use crate::semantic::{FileId, Graph, Key, Named, Sym};

#[derive(Default)]
pub struct Tables {
    pub entries: Vec<Entry>,
    pub invocations: Vec<Invocation>,
    pub ambient: Vec<Ambient>,
    /// Keys that a framework or another distribution is known to serve.
    pub outside: Vec<(Kind, Key)>,
    /// Where the table may lack entries that are there at run time.
    pub open: Vec<(Kind, Key)>,
    /// Where another distribution adds keys that are not known.
    pub unlisted: Vec<(Kind, Key)>,
    /// The paths of routes, by the names that reverse them. `"admin:"` stands for a namespace.
    pub paths_by_name: FxHashMap<String, Vec<Key>>,
    pub programs: Vec<Program>,
    /// Kinds that matter even when no entry of them is left.
    pub in_use: Vec<Kind>,
    /// Strings whose meaning is known, each with the code that it is in.
    pub accounted: FxHashSet<(Sym, ExprId)>,
    /// What a module's `__getattr__` gives for a name.
    pub lazy_names: FxHashMap<(Sym, String), Named>,
    /// Functions whose annotations a framework may read.
    pub introspected: FxHashSet<Sym>,
    /// A function or a type alias, and an application that reads its signature whichever entry is asked for.
    pub built_with: Vec<(Sym, Sym)>,
}

/// A space of keys. A framework declares its own as constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    /// As in "the URL name `orders:show`". No two kinds have the same.
    pub noun: &'static str,
    /// Asking for a key that has no entry raises an error, so that it is a broken reference.
    pub must_exist: bool,
}

/// This key leads to this code.
pub struct Entry {
    pub kind: Kind,
    pub key: Key,
    /// As a person knows it: `POST /api/v1/refunds`.
    pub name: String,
    /// Where it is declared.
    pub site: Site,
    /// The definition that the key stands for.
    pub handler: Option<Sym>,
    /// What asking for the key brings about.
    pub effects: Vec<Effect>,
    /// The entry exists only for a test that also reaches this, such as its module's import.
    pub needs: Option<Trigger>,
    /// Only its key leads to the values among `effects`. Using the application does not.
    pub is_exclusive: bool,
    /// It fits nearly any key that starts like its own, and so also one that was misread.
    pub is_catch_all: bool,
    /// Only tests set it up, so that no client of the product knows it.
    pub is_in_tests: bool,
    /// A request with a slash too many at its end is redirected to it.
    pub ignores_slash: bool,
    /// The lists given as `dependencies=` to its routers and its application.
    pub dependencies: Vec<(FileId, ExprId)>,
    pub contract: Option<ContractReader>,
}

/// Reads a contract on demand, as only a comparison with the base needs one.
pub type ContractReader = fn(&Graph<'_>, &Entry) -> Option<Contract>;

/// A command-line program, which picks one of its exclusive entries. A test that enters it may reach
/// any of them, unless its arguments are known.
pub struct Program {
    pub kind: Kind,
    /// A key that matches all its entries.
    pub key: Key,
    /// Its groups, or the functions that make and run its parser.
    pub parts: FxHashSet<Sym>,
    /// The code whose every use of a part is an invocation.
    pub understood: FxHashSet<Sym>,
    /// The calls that run the chosen entry by a method's name, each with that name.
    pub dispatches: Vec<(Site, String)>,
}

/// This code asks for this key. One that matches no entry is taken to reach all of its kind.
pub struct Invocation {
    pub kind: Kind,
    pub key: Key,
    pub site: Site,
    /// The code copes if there is no entry, or may mean something else by the string. It reaches
    /// only the entries that it matches.
    pub is_tolerant: bool,
}

/// Code that a framework loads implicitly, as it does middleware.
pub struct Ambient {
    pub when: Trigger,
    /// A second thing that the same test must get to.
    pub and: Option<Trigger>,
    pub effect: Effect,
    /// The line that shows it.
    pub site: Site,
    /// The code does not show that it happens.
    pub is_guess: bool,
    /// Lists the site among the consumers of what a string names.
    pub relation: Option<Relation>,
}

/// A line of Python, of a template or of a configuration file.
#[derive(Clone, Debug)]
pub struct Site {
    pub at: Location,
    /// The code that the line is part of. Absent outside Python.
    pub owner: Option<Sym>,
    pub setting: Setting,
}

/// A stage of a framework's own work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Event {
    /// As a reason names it: "a Django request".
    pub noun: &'static str,
    /// The stage that must have come before it.
    pub after: Option<&'static Event>,
}

/// Something that a test may get to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    /// The ambient's own line runs, or its file is read if that is not Python.
    Site,
    /// A function runs, a variable is read, a class statement matters, or a module is imported.
    Runs(Sym),
    /// The class or a subclass has an instance.
    Instance(Sym),
    /// An attribute of this name is asked of an object that is not known to define it.
    Asked(String),
    /// A test of this file runs.
    TestIn(FileId),
    Event(Event),
}

#[derive(Clone, Debug)]
pub enum Effect {
    /// A function may be called, a variable read, or a class instantiated.
    Value(Sym),
    /// Like `Value`, and any member of the class may be asked for.
    HandedOver(Sym),
    Import(FileId),
    /// Anything in the module may be used.
    Whole(FileId),
    /// The file is run as a program.
    Script(FileId),
    /// What a string names is imported and handed over.
    Named(Named),
    /// An attribute of this name is asked of an unknown object.
    Asks(String),
    /// A template is rendered, or a configuration file is read.
    Reads(RepoPath),
    Event(Event),
}

impl Tables {
    /// Whether it can matter that an entry is gone.
    pub fn is_in_use(&self) -> bool {
        !self.in_use.is_empty() || self.invocations.iter().any(|it| it.kind.must_exist)
    }

    pub fn entries_of(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.kind == kind)
    }

    pub fn invoke(&mut self, kind: Kind, key: Key, site: Site) {
        self.invocations.push(Invocation { kind, key, site, is_tolerant: false });
    }

    pub fn invoke_tolerantly(&mut self, kind: Kind, key: Key, site: Site) {
        self.invocations.push(Invocation { kind, key, site, is_tolerant: true });
    }

    /// Adds an [`Ambient`] that is a guess and has no second trigger.
    pub fn load(&mut self, when: Trigger, effect: Effect, site: Site) {
        self.ambient.push(Ambient::new(when, effect, site));
    }

    /// Adds an [`Ambient`] whose site names its target outright.
    pub fn load_as(&mut self, relation: Relation, effect: Effect, site: Site) {
        self.ambient.push(Ambient::new(Trigger::Site, effect, site).named_as(relation));
    }

    /// Adds to [`Self::paths_by_name`].
    pub fn name_path(&mut self, name: &str, path: &Key) {
        self.paths_by_name.entry(name.to_owned()).or_default().push(path.clone());
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.entries.extend(more.entries);
        self.invocations.extend(more.invocations);
        self.ambient.extend(more.ambient);
        self.outside.extend(more.outside);
        self.open.extend(more.open);
        self.unlisted.extend(more.unlisted);
        for (name, paths) in more.paths_by_name {
            self.paths_by_name.entry(name).or_default().extend(paths);
        }
        self.programs.extend(more.programs);
        self.in_use.extend(more.in_use);
        self.accounted.extend(more.accounted);
        self.lazy_names.extend(more.lazy_names);
        self.introspected.extend(more.introspected);
        self.built_with.extend(more.built_with);
    }
}

impl Entry {
    /// An entry that is named by its key and leads to no code.
    pub fn new(kind: Kind, key: Key, site: Site) -> Self {
        Self {
            kind,
            name: key.to_string(),
            key,
            site,
            handler: None,
            effects: Vec::new(),
            needs: None,
            is_exclusive: false,
            is_catch_all: false,
            is_in_tests: false,
            ignores_slash: false,
            dependencies: Vec::new(),
            contract: None,
        }
    }

    /// Its handler, or else the code that declares it, in a form that both sides can compare.
    pub fn code(&self, graph: &Graph<'_>) -> Option<(FileId, String)> {
        let code = self.handler.or(self.site.owner)?;
        Some((code.file, graph.qualified_name(code)))
    }

    /// It is there only once the module that declares it is imported.
    pub fn once_imported(self) -> Self {
        Self { needs: self.site.owner.map(|owner| Trigger::Runs(owner.file.module())), ..self }
    }

    pub fn handled_by(mut self, handler: Sym) -> Self {
        self.effects.push(Effect::Value(handler));
        Self { handler: Some(handler), ..self }
    }
}

impl Ambient {
    pub fn new(when: Trigger, effect: Effect, site: Site) -> Self {
        Self { when, and: None, effect, site, is_guess: true, relation: None }
    }

    pub fn and(self, second: Trigger) -> Self {
        Self { and: Some(second), ..self }
    }

    /// The site names its target outright, and so consumes it.
    pub fn named_as(self, relation: Relation) -> Self {
        Self { relation: Some(relation), is_guess: false, ..self }
    }
}

impl Site {
    pub fn of_use(graph: &Graph<'_>, file: FileId, site: &Use) -> Self {
        let at = Location::new(graph.path(file), site.line);
        Self { at, owner: Some(file.sym(site.owner)), setting: site.setting }
    }

    pub fn of_symbol(graph: &Graph<'_>, sym: Sym) -> Self {
        Self { at: graph.location(sym), owner: Some(sym), setting: Setting::DEFERRED }
    }

    /// In a file that is not Python.
    pub fn in_text(path: &RepoPath, line: u32) -> Self {
        Self { at: Location::new(path, line), owner: None, setting: Setting::DEFERRED }
    }
}
