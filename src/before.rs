//! The project as it was at the base. Each part takes a while, and is built when first asked for.

use std::sync::OnceLock;

use crate::frameworks::{Codebase, Tables};
use crate::packet::Side;
use crate::semantic::Graph;
use crate::sources::Sources;

pub struct Before<'a> {
    sources: &'a Sources<'a>,
    graph: OnceLock<Graph<'a>>,
    frameworks: OnceLock<Tables>,
}

impl<'a> Before<'a> {
    pub fn new(sources: &'a Sources<'a>) -> Self {
        Self { sources, graph: OnceLock::new(), frameworks: OnceLock::new() }
    }

    pub fn graph(&self) -> &Graph<'a> {
        self.graph.get_or_init(|| self.sources.base_graph())
    }

    pub fn frameworks(&self) -> &Tables {
        let codebase = || Codebase::new(self.graph(), self.sources.snapshot, Side::Base);
        self.frameworks.get_or_init(|| Tables::find(&codebase()))
    }
}
