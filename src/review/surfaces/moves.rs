//! Calls that went to another function of their file: "`has_perm` in `can_view`".

use super::{Declaration, Extent};
use crate::python::Facts;

/// Drops from both sides each check whose function was only renamed. Gives the old calls that their
/// function now leaves to a helper.
pub fn follow_moves(
    [old, new]: [&Facts; 2],
    [before, after]: [&mut Vec<Declaration>; 2],
) -> Vec<String> {
    let is_in =
        |all: &[Declaration], it: &Declaration| all.iter().any(|other| other.thing == it.thing);
    let gone = before.iter().filter(|it| it.call.is_some() && !is_in(after, it));
    let mut delegated = Vec::new();
    for was in Vec::from_iter(gone.cloned()) {
        let is_heir = |it: &Declaration| it.call == was.call && !is_in(before, it);
        let Some(owner) = new.symbol_named(&old.qualified_name(was.owner)) else {
            let is_same = |it: &Declaration| {
                let body = |facts: &Facts, id| facts.symbol(id).digests.body;
                is_heir(it)
                    && was.extent != Extent::Part
                    && body(old, was.owner) == body(new, it.owner)
            };
            if let Some(at) = after.iter().position(is_same) {
                after.remove(at);
                before.retain(|it| it.thing != was.thing);
            }
            continue;
        };
        let is_helper = |it: &Declaration| {
            new.calls_to(&[new.name(new.symbol(it.owner).name)]).any(|it| it.0.owner == owner)
        };
        delegated.extend(after.iter().any(|it| is_heir(it) && is_helper(it)).then_some(was.thing));
    }
    delegated
}
