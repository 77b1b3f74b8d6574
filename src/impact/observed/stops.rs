//! The places that a walk goes through: nodes of the flow, and items of a recording.

use crate::impact::flow::{Node, NodeId, Verb};
use crate::impact::reach::Backwards;
use crate::python::SymbolId;
use crate::record::{CodePart, Item, Recording};
use crate::semantic::{FileId, Graph, Sym};

bitflags::bitflags! {
    /// Who is affected by a change to a function. For other symbols, all of them are.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Affected: u8 {
        /// The tests that entered it.
        const ENTERED = 1;
        /// Whatever it is registered with.
        const HOLDERS = 1 << 1;
        /// Code that calls it, and may fail to get in.
        const CALLERS = 1 << 2;
        /// Code that takes it as a value.
        const TAKERS = 1 << 3;
        /// Whoever has an instance of its class, on which it may be called implicitly.
        const INSTANCES = 1 << 4;
        /// Code that asks for its name of an object whose class is not known, or that may mean a
        /// data file by a part of its path.
        const NAMESAKES = 1 << 5;
        /// Of the code above, also the product's calls. They need no look if each entered it.
        const PRODUCT_CALLS = 1 << 6;
        /// Likewise its other uses, each of which enters a property.
        const PRODUCT_READS = 1 << 7;
        const PRODUCT = Self::PRODUCT_CALLS.bits() | Self::PRODUCT_READS.bits();
        const USERS = !Self::ENTERED.bits();
    }

    /// The users of an item that do not count.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Except: u8 {
        const RUNNER = 1;
        const IMPORTS = 1 << 1;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stop {
    Node(NodeId, Affected),
    /// An item of the recording, with the node that it stands for.
    Item(usize, NodeId, Except),
}

impl Stop {
    pub fn item(item: usize, node: NodeId) -> Self {
        Self::Item(item, node, Except::empty())
    }

    pub fn node(self) -> NodeId {
        let (Self::Node(node, _) | Self::Item(_, node, _)) = self;
        node
    }
}

impl Backwards<'_, '_> {
    pub fn run(self, sym: Sym) -> NodeId {
        self.flow.nodes.id(Node::Run(sym))
    }

    /// The tests that got a module which no string names, and so may read any of its names unseen:
    /// `import_module(name).PRICE`.
    pub fn loaders_of(self, recording: &Recording, file: FileId, node: NodeId) -> Option<Stop> {
        let item = items_of(self.graph, recording, file.module(), &[CodePart::Inspected]).pop()?;
        let is_named = self.edges_into(self.run(file.module())).any(|it| it.1.verb == Verb::Names);
        (!is_named).then_some(Stop::Item(item, node, Except::all()))
    }
}

/// The items of a recording that are these parts of the code of `sym`.
pub fn items_of(
    graph: &Graph<'_>,
    recording: &Recording,
    sym: Sym,
    parts: &[CodePart],
) -> Vec<usize> {
    let (path, name) = (graph.path(sym.file), graph.qualified_name(sym));
    let find = |part: &CodePart| recording.find(&Item::Code(path.clone(), name.clone(), *part));
    parts.iter().filter_map(find).collect()
}

/// The symbol that a record knows by this name, if the tree still has it.
pub fn symbol_named(graph: &Graph<'_>, path: &str, name: &str) -> Option<Sym> {
    let file = graph.file_at(path)?;
    let is_module = name == graph.facts(file).qualified_name(SymbolId::MODULE);
    if is_module { Some(file.module()) } else { graph.symbol_named(file, name) }
}
