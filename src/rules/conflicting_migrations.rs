//! The change leaves two newest migrations where there was one.

use super::Draft;
use crate::evidence::Evidence;
use crate::frameworks::schema::{Migration, Schema};
use crate::frameworks::schemas;
use crate::packet::{Cause, Location};
use crate::words::some_names;

pub fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    if !super::missing_migration::may_alter_a_schema(evidence) {
        return Vec::new();
    }
    let mut drafts = Vec::new();
    for schema in schemas(evidence.graph) {
        let mut rivals = schema.newest().into_iter().flatten().filter(|it| it.len() > 1).peekable();
        if rivals.peek().is_some() && surplus(&schema) > surplus_at_base(evidence, &schema) {
            drafts.extend(rivals.map(|rivals| draft(evidence, &schema, rivals)));
        }
    }
    drafts
}

/// How many newest migrations there are too many.
fn surplus(schema: &Schema) -> usize {
    schema.newest().into_iter().flatten().map(|rivals| rivals.len() - 1).sum()
}

fn surplus_at_base(evidence: &Evidence<'_>, schema: &Schema) -> usize {
    schemas(evidence.base()).iter().find(|it| it.folder == schema.folder).map_or(0, surplus)
}

fn draft(evidence: &Evidence<'_>, schema: &Schema, mut rivals: Vec<&Migration>) -> Draft {
    let Evidence { graph, changed, .. } = evidence;
    rivals.sort_by_key(|it| (!changed.files.contains(&it.file), &it.id));
    let at = Location::new(graph.path(rivals[0].file), rivals[0].line);
    let says = format!("{} has {} newest migrations", schema.folder, rivals.len());
    let others = some_names(rivals[1..].iter().map(|it| &it.id), 3);
    let (own, merge) = (&rivals[0].id, schema.merge);
    let message = format!("`{own}` does not follow {others}; make it do so, or run `{merge}`");
    let cause = Cause { says, subject: schema.folder.replace('/', "."), at };
    Draft::at_cause(cause, String::new(), message)
}
