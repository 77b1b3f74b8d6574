//! What an edit to a declaration leaves open, where its kind alone does not say.

use super::kind::{Happened, Kind, destruction_question};
use super::surfaces::{Declaration, Extent, SourceText};
use crate::impact::signature::breaking_change;
use crate::python::{self, Facts, SymbolId};

/// A call to a payment provider with none of these around it only looks something up.
const MONEY: [&str; 9] =
    ["amount", "price", "total", "quantity", "charge", "refund", "transfer", "payout", "capture"];

/// For a declaration that is new or changed. `old` is absent if its file is new.
pub fn question(
    item: &Declaration,
    happened: Happened,
    old: Option<&Facts>,
    new: SourceText<'_, '_>,
) -> Option<String> {
    let thing = &item.thing;
    match item.kind {
        Kind::Migrations if item.tier == 3 => Some(destruction_question(thing)),
        Kind::Migrations if old.is_some() && item.extent == Extent::Part => Some(format!(
            "How do databases that have already run `{}` get the edit to {thing}?",
            new.path.file_name()
        )),
        Kind::Jobs if happened == Happened::Changed && item.extent == Extent::Whole => {
            let change = change_to_task(old?, new.facts, item.owner)?;
            Some(format!("What happens to queued runs of {thing}, which {change}?"))
        }
        // Another key or timeout leaves no stale entry.
        Kind::Caches if item.call.is_some() => None,
        Kind::Payments if !mentions_money(new, item.owner) => None,
        kind => kind.question(thing, happened),
    }
}

/// What would make a message that the old code sent fail, or find no worker.
fn change_to_task(old: &Facts, new: &Facts, task: SymbolId) -> Option<String> {
    let before = old.symbol_named(&new.qualified_name(task))?;
    let setting = |facts: &Facts, id, keyword| {
        let mut values = facts.decorators(id).filter_map(|(_, it)| facts.keyword(it, keyword));
        values.next().and_then(|it| Some(facts.string(it).or(facts.last_name(it))?.to_owned()))
    };
    let moved =
        ["name", "queue"].into_iter().find(|it| setting(old, before, it) != setting(new, task, it));
    breaking_change(old, before, new, task).or(moved.map(|it| format!("has another {it}")))
}

fn mentions_money(source: SourceText<'_, '_>, owner: SymbolId) -> bool {
    let (first, last) = source.facts.symbol(owner).lines;
    let text = python::text(source.bytes);
    let lines = text.lines().take(last as usize).skip(first.saturating_sub(1) as usize);
    lines.map(str::to_lowercase).any(|line| MONEY.iter().any(|word| line.contains(word)))
}
