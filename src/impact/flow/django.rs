//! Hooks that `code` and `test_roots` still call. `frameworks/django` does their work.

use super::{Edges, Lead, Node};
use crate::graph::FileId;
use crate::python::{ExprId, Facts};

pub fn add_import(_: FileId, _: &mut Edges<'_, '_>) {}

pub fn add_client(_: Lead, _: &Facts, _: ExprId, _: &mut Edges<'_, '_>) {}

pub fn builtin_fixture(_: &str) -> Option<Node> {
    None
}
