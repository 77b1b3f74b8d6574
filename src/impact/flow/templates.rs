//! Templates call methods and tags by name, and include other templates.

use rustc_hash::FxHashSet;

use super::strings::Strings;
use super::{Edges, Node};
use crate::capture::Snapshot;
use crate::frameworks::Tables;
use crate::project::is_template;
use crate::python::{TemplateReference, template_references};

pub fn add(snapshot: &Snapshot, tables: &Tables, strings: &Strings<'_>, out: &mut Edges<'_, '_>) {
    let asking = tables.invocations.iter().filter(|it| it.site.owner.is_none());
    let understood: FxHashSet<_> = asking.map(|it| &it.site.at.path).collect();
    for (path, index) in out.nodes.templates.iter().zip(0..) {
        let edge = out.edge_from(Node::Template(index)).guess();
        let Some(input) = snapshot.inputs.get(*path).filter(|_| is_template(path)) else {
            continue;
        };
        let text = String::from_utf8_lossy(&input.bytes);
        let mut seen = FxHashSet::default();
        for reference in template_references(&text) {
            match reference {
                TemplateReference::Name(name) if seen.insert(name) => out.add_name(edge, name),
                TemplateReference::Name(_) => {}
                // The framework says what loading a library of tags brings.
                TemplateReference::File(file)
                    if file.ends_with(".py") && understood.contains(path) => {}
                TemplateReference::File(path) => strings.add_file(edge, &path, out),
            }
        }
    }
}
