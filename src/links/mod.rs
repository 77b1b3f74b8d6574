//! One file per producer: facts in, relationships and gaps out.

pub mod data_files;
pub mod declared;
pub mod gaps;
mod generated;
mod loaders;
pub mod mentions;
mod patches;
mod plugins;
mod registries;
pub mod relationships;
mod scans;
mod subprocesses;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::Snapshot;
use crate::frameworks::{Ambient, Codebase, Effect, Tables};
use crate::packet::{GapKind, Location, Relation, Side};
use crate::python::{ExprId, Setting, SymbolKind, Use};
use crate::semantic::{ClassId, FileId, Graph, Named, Sym};
use crate::settings::Settings;

/// Every link in the project that is not an import statement, whatever was changed.
#[derive(Default)]
pub struct Links {
    pub links: Vec<Link>,
    pub blind_spots: Vec<BlindSpot>,
    /// Tables of module strings that feed a loader.
    pub tables: FxHashSet<Sym>,
    /// What a module's `__getattr__` gives for a name.
    pub lazy_names: FxHashMap<(Sym, String), Named>,
    /// Strings whose meaning a producer knows, each with the code that it is in. Nothing more is
    /// to be guessed from them.
    pub accounted: FxHashSet<(Sym, ExprId)>,
    pub frameworks: Tables,
}

pub struct Link {
    pub relation: Relation,
    pub at: Location,
    /// The code that goes on to the target when it runs. Absent if the link only declares it.
    pub runner: Option<Sym>,
    pub to: Named,
    pub setting: Setting,
    /// It may lead elsewhere at run time.
    pub uncertain: bool,
    /// A second place that the link rests on: the entry that a key selects.
    pub through: Option<Location>,
    /// It only lists a consumer: a framework's ambient load says what follows from it.
    pub is_ambient: bool,
}

/// Code that loads something whose name cannot be read off it.
pub struct BlindSpot {
    pub kind: GapKind,
    pub owner: Sym,
    pub line: u32,
    /// Words that follow the location.
    pub reason: String,
    /// What it could load, all of which test selection follows. Absent if that is anything.
    pub candidates: Option<Vec<Named>>,
    /// It loads only a candidate that is asked for by name somewhere else.
    pub picks_by_name: bool,
}

/// Code that uses a changed symbol, directly or through other code, with no guess on the way.
#[derive(Clone, Copy, Debug)]
pub struct Dependent {
    pub sym: Sym,
    /// 0 for a changed symbol itself.
    pub distance: u32,
    /// The nearest changed symbol.
    pub changed: Sym,
    /// The symbol on the way there that `sym` uses directly.
    pub via: Sym,
    /// The line in `sym` that leads there.
    pub line: u32,
    /// For a member of a class, what `self` must be to meet the change: that class, or one below it.
    pub receiver: Option<ClassId>,
}

impl Dependent {
    /// Whether it names a changed function or variable itself.
    pub fn is_direct_use(&self, graph: &Graph<'_>) -> bool {
        let [own, used] = [self.sym, self.changed].map(|it| graph.symbol(it).kind);
        self.distance == 1
            && matches!(used, SymbolKind::Function | SymbolKind::Variable)
            && own != SymbolKind::Import
            // One list of URLs that includes another, or a method that calls `super()`.
            && (graph.name(self.sym) != graph.name(self.changed)
                || own == SymbolKind::Function && graph.class_of(self.sym).is_none())
    }
}

impl Links {
    pub fn of(graph: &Graph<'_>, snapshot: &Snapshot) -> Self {
        let (mut out, mut tables) = rayon::join(
            || Self::find(graph, &snapshot.settings),
            || Tables::find(&Codebase::new(graph, snapshot, Side::Current)),
        );
        out.accounted.extend(std::mem::take(&mut tables.accounted));
        out.lazy_names.extend(std::mem::take(&mut tables.lazy_names));
        out.links.extend(tables.ambient.iter().filter_map(|load| Link::of_ambient(graph, load)));
        Self { frameworks: tables, ..out }
    }

    pub fn find(graph: &Graph<'_>, settings: &Settings) -> Self {
        let mut out = Self::default();
        let table_loads = loaders::find(graph, &mut out);
        registries::find(graph, table_loads, &settings.registries, &mut out);
        generated::find(graph, &mut out);
        plugins::find(graph, &mut out);
        let of_file = |file| {
            let mut out = Self::default();
            scans::find(graph, file, &mut out);
            subprocesses::find(graph, file, &mut out);
            patches::find(graph, file, &mut out);
            out
        };
        for part in graph.map_files(of_file) {
            out.links.extend(part.links);
            out.blind_spots.extend(part.blind_spots);
            out.accounted.extend(part.accounted);
        }
        out
    }
}

impl Link {
    fn declared(relation: Relation, at: Location, to: Named) -> Self {
        let (runner, through, setting) = (None, None, Setting::empty());
        Self { relation, at, runner, to, setting, uncertain: false, through, is_ambient: false }
    }

    fn of_ambient(graph: &Graph<'_>, load: &Ambient) -> Option<Self> {
        let relation = load.relation?;
        let to = match &load.effect {
            Effect::Named(named) => named.clone(),
            Effect::Import(file) | Effect::Whole(file) | Effect::Script(file) => {
                graph.named_in(*file, std::iter::empty())
            }
            Effect::Value(sym) | Effect::HandedOver(sym) => {
                graph.named_in(sym.file, graph.qualified_name(*sym).split('.'))
            }
            Effect::Asks(_) | Effect::Reads(_) | Effect::Event(_) => return None,
        };
        let link = Self::declared(relation, load.site.at.clone(), to);
        Some(Self { runner: load.site.owner, setting: load.site.setting, is_ambient: true, ..link })
    }

    fn at_use(graph: &Graph<'_>, file: FileId, site: &Use, relation: Relation, to: Named) -> Self {
        let at = Location::new(graph.path(file), site.line);
        Self {
            runner: Some(file.sym(site.owner)),
            setting: site.setting,
            ..Self::declared(relation, at, to)
        }
    }
}

impl BlindSpot {
    fn new(kind: GapKind, file: FileId, site: &Use, reason: impl Into<String>) -> Self {
        let (owner, reason) = (file.sym(site.owner), reason.into());
        Self { kind, owner, line: site.line, reason, candidates: None, picks_by_name: false }
    }

    fn among(self, graph: &Graph<'_>, modules: Vec<FileId>) -> Self {
        let whole = |file| graph.named_in(file, std::iter::empty());
        Self { candidates: Some(modules.into_iter().map(whole).collect()), ..self }
    }
}
