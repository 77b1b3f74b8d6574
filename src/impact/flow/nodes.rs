//! The things that can happen, numbered densely.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::junctions::{self, Junctions};
use super::settings_tables;
use crate::capture::Snapshot;
use crate::frameworks::Tables;
use crate::impact::pytest::Collection;
use crate::path::RepoPath;
use crate::project;
use crate::python::{SymbolId, SymbolKind};
use crate::semantic::{FileId, Graph, Sym};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    /// A function runs, a variable is read, a class's statement matters, or a module is imported.
    Run(Sym),
    /// A class has an instance, or a module is passed around as an object.
    Live(Sym),
    /// A class or one of its subclasses is live.
    Family(Sym),
    /// A computed name is asked of this class or a subclass.
    AnyMember(Sym),
    /// A member is asked for, of an object that may have it.
    Asked(Sym),
    /// A class that has this member, and does not override it, is live.
    Holder(Sym),
    /// A method calls its namesake through `super()`.
    Super(Sym),
    /// A table, an application or a group of commands is used, with what was registered in it.
    Contents(Sym),
    /// Anything in a module may be used.
    Whole(FileId),
    /// A test of this file runs, and with it whatever pytest runs for each of them.
    Setup(FileId),
    /// An attribute of this name is asked of an unknown object.
    Name(u32),
    /// A template is rendered, or a configuration file is read.
    Template(u32),
    Test(u32),
    /// A framework's entry is chosen, a key is asked for, or a stage of its work is reached.
    Junction(u32),
    /// A computed name is asked of an object of unknown class.
    Reflection,
    /// A program is started or looked up by its name.
    Subprocess,
    /// A module is loaded by a name or a path that cannot be read.
    Plugins,
    /// A change that no symbol of the tree stands for, such as a removal.
    Change(u32),
}

/// Stands for a name in the cache of links, whether or not any symbol has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NameHash(#[serde(with = "postcard::fixint::le")] u64);

impl NameHash {
    pub fn of(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()))
    }
}

pub struct Nodes<'a> {
    /// By file, and one more for the end.
    first_symbol: Vec<u32>,
    pub names: Vec<&'a str>,
    /// By name: how many symbols outside the tests have it.
    definitions: Vec<u32>,
    /// Those of `names`, and those that frameworks answer to.
    by_name: FxHashMap<NameHash, NodeId>,
    pub templates: Vec<&'a RepoPath>,
    tests: u32,
    pub junctions: Junctions,
}

/// A class, a member and a module each need three nodes besides `Run`, so they share the places.
const PER_SYMBOL: u32 = 4;

impl<'a> Nodes<'a> {
    pub fn new(
        graph: &Graph<'a>,
        snapshot: &'a Snapshot,
        tables: &Tables,
        tests: &Collection,
    ) -> Self {
        let (mut names, mut definitions, mut by_name) =
            (Vec::new(), Vec::new(), FxHashMap::default());
        let mut first_symbol = vec![0];
        for file in graph.file_ids() {
            let (facts, is_package) =
                (graph.facts(file), graph.path(file).ends_with("__init__.py"));
            first_symbol.push(first_symbol[file.index()] + facts.symbols.len() as u32);
            let symbols = facts
                .symbols
                .iter()
                .filter(|symbol| is_package || symbol.kind != SymbolKind::Import);
            let settings = settings_tables::keys(graph, file).into_values();
            let weight = u32::from(!graph.file(file).is_test_code);
            let defined = symbols.map(|symbol| (facts.name(symbol.name), weight));
            for (name, weight) in
                defined.chain(graph.former_names(file).chain(settings).map(|it| (it, 0)))
            {
                let id = by_name.entry(NameHash::of(name)).or_insert_with(|| {
                    names.push(name);
                    definitions.push(0);
                    NodeId(names.len() as u32 - 1)
                });
                definitions[id.index()] += weight;
            }
        }
        let templates = snapshot.inputs.keys().filter(|path| project::is_template(path));
        let listed = |path| Some(&snapshot.listing[snapshot.listing.binary_search(path).ok()?]);
        let mut templates: Vec<_> =
            templates.chain(junctions::texts(tables).filter_map(listed)).collect();
        templates.sort_unstable();
        templates.dedup();
        let (tests, junctions) = (tests.all.len() as u32, Junctions::new(tables));
        let mut this = Self {
            first_symbol,
            names,
            definitions,
            by_name: FxHashMap::default(),
            templates,
            tests,
            junctions,
        };
        by_name.values_mut().for_each(|it| *it = this.id(Node::Name(it.0)));
        for (name, junction) in &this.junctions.names {
            by_name.entry(NameHash::of(name)).or_insert(this.id(Node::Junction(*junction)));
        }
        this.by_name = by_name;
        this
    }

    /// How many there are, not counting changes.
    pub fn count(&self) -> usize {
        self.id(Node::Change(0)).index()
    }

    pub fn name(&self, name: &str) -> Option<NodeId> {
        self.named(NameHash::of(name))
    }

    /// Whether one symbol of the product has this name, and it is too long for other packages'
    /// objects to share by chance, as they do `send`.
    pub fn is_unique(&self, name: u32) -> bool {
        self.definitions[name as usize] == 1 && self.names[name as usize].contains('_')
    }

    pub fn named(&self, name: NameHash) -> Option<NodeId> {
        self.by_name.get(&name).copied()
    }

    /// The first of the nodes of a file's symbols. The others follow in an order that its facts give.
    pub fn first_of(&self, file: FileId) -> NodeId {
        self.id(Node::Run(file.module()))
    }

    pub fn of_file(&self, file: FileId) -> Range<NodeId> {
        self.first_of(file)..NodeId(self.first_symbol[file.index() + 1] * PER_SYMBOL)
    }

    pub fn text(&self, path: &RepoPath) -> Option<NodeId> {
        Some(self.id(Node::Template(self.templates.binary_search(&path).ok()? as u32)))
    }

    pub fn id(&self, node: Node) -> NodeId {
        let slot =
            |sym: Sym, slot| (self.first_symbol[sym.file.index()] + sym.id.0) * PER_SYMBOL + slot;
        let [names, templates, tests, junctions, reflection] = self.starts();
        NodeId(match node {
            Node::Run(sym) => slot(sym, 0),
            Node::Live(sym) | Node::Asked(sym) => slot(sym, 1),
            Node::Family(sym) | Node::Holder(sym) => slot(sym, 2),
            Node::AnyMember(sym) | Node::Super(sym) | Node::Contents(sym) => slot(sym, 3),
            Node::Whole(file) => slot(file.module(), 2),
            Node::Setup(file) => slot(file.module(), 3),
            Node::Name(name) => names + name,
            Node::Template(template) => templates + template,
            Node::Test(test) => tests + test,
            Node::Junction(junction) => junctions + junction,
            Node::Reflection => reflection,
            Node::Subprocess => reflection + 1,
            Node::Plugins => reflection + 2,
            Node::Change(change) => reflection + 3 + change,
        })
    }

    pub fn node(&self, graph: &Graph<'_>, NodeId(id): NodeId) -> Node {
        let [names, templates, tests, junctions, reflection] = self.starts();
        if id >= names {
            return match id {
                _ if id < templates => Node::Name(id - names),
                _ if id < tests => Node::Template(id - templates),
                _ if id < junctions => Node::Test(id - tests),
                _ if id < reflection => Node::Junction(id - junctions),
                _ if id == reflection => Node::Reflection,
                _ if id == reflection + 1 => Node::Subprocess,
                _ if id == reflection + 2 => Node::Plugins,
                _ => Node::Change(id - reflection - 3),
            };
        }
        let file = self.file_of(NodeId(id)).unwrap_or(FileId(0));
        let sym = file.sym(SymbolId(id / PER_SYMBOL - self.first_symbol[file.index()]));
        match (id % PER_SYMBOL, graph.symbol(sym).kind) {
            (0, _) => Node::Run(sym),
            (1, SymbolKind::Module | SymbolKind::Class) => Node::Live(sym),
            (2, SymbolKind::Module) => Node::Whole(file),
            (_, SymbolKind::Module) => Node::Setup(file),
            (2, SymbolKind::Class) => Node::Family(sym),
            (_, SymbolKind::Class) => Node::AnyMember(sym),
            (1, _) => Node::Asked(sym),
            (2, _) => Node::Holder(sym),
            _ if can_have_contents(graph, sym) => Node::Contents(sym),
            _ => Node::Super(sym),
        }
    }

    pub fn is_of_symbol(&self, node: NodeId) -> bool {
        node.0 < self.starts()[0]
    }

    pub fn file_of(&self, node: NodeId) -> Option<FileId> {
        let after = || self.first_symbol.partition_point(|first| *first <= node.0 / PER_SYMBOL);
        self.is_of_symbol(node).then(|| FileId(after() as u32 - 1))
    }

    /// Where each kind of node begins, after those of the symbols.
    fn starts(&self) -> [u32; 5] {
        let names = self.first_symbol[self.first_symbol.len() - 1] * PER_SYMBOL;
        let templates = names + self.names.len() as u32;
        let tests = templates + self.templates.len() as u32;
        let junctions = tests + self.tests;
        [names, templates, tests, junctions, junctions + self.junctions.nouns.len() as u32]
    }
}

/// A method's spare node is taken by `super()`.
pub fn can_have_contents(graph: &Graph<'_>, sym: Sym) -> bool {
    match graph.symbol(sym).kind {
        SymbolKind::Function => graph.facts(sym.file).class_of(sym.id).is_none(),
        kind => kind == SymbolKind::Variable,
    }
}
