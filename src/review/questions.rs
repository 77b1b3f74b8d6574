//! What only a person can say. A question that would fit any change is not asked.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::kind::Kind;
use super::owners::Owners;
use super::touch::Touch;
use crate::capture::Snapshot;
use crate::packet::{Finding, Location, Question, Rule, digest};
use crate::text::decode;
use crate::words::{some_names, some_of};

const MOST_QUESTIONS: usize = 5;
/// How many other removed things a question names.
const MOST_LIKEWISE: usize = 3;

/// `touches` come weightiest first. Each surface gets one question at most. `others` are
/// about no surface.
pub fn questions(
    snapshot: &Snapshot,
    findings: &[Finding],
    touches: &[Touch],
    others: Vec<(String, Location)>,
) -> Vec<Question> {
    let mut asks: Vec<(String, Location)> = Vec::new();
    // A report that obeys the base's settings has to say when the change edits them.
    if let Some(change) = snapshot.terms.settings_change.as_ref().filter(|it| it.obeys_base) {
        let question = match change.new {
            Some(_) => "Do caveat's new settings hide anything? This report obeys the old ones.",
            None => {
                "Can caveat's new settings be mended? They do not load, and would stop reports."
            }
        };
        asks.push((question.to_owned(), change.at.clone()));
    }
    asks.extend(others);
    let routes = subjects(findings.iter().filter(|it| it.rule == Rule::HttpContractChanged));
    let mut asked = FxHashSet::default();
    if let Some((routes, at)) = routes {
        asks.push((format!("Which clients call {routes}?"), at));
        asked.insert(Kind::SerializedFormats.to_string());
    }
    let code = snapshot.selected.iter().filter(|it| it.path.ends_with(".py"));
    let code: Vec<_> = code.filter_map(|it| snapshot.inputs.get(&it.path)).collect();
    let is_still_there = |name: &String| {
        code.iter().any(|it| memchr::memmem::find(&it.bytes, name.as_bytes()).is_some())
    };
    let open = touches.iter().filter(|it| {
        it.tier >= 2 && it.question.is_some() && !it.removed.as_ref().is_some_and(is_still_there)
    });
    for (_, all) in
        digest::grouped(open.filter(|it| !asked.contains(&it.surface.name)), |it| &it.surface.name)
    {
        let (first, mut question) = (all[0], all[0].question.clone().unwrap_or_default());
        let gone = BTreeSet::from_iter(all.iter().filter_map(|it| it.removed.as_ref()));
        if let Some(own) = first.removed.as_ref().filter(|_| gone.len() > 1) {
            let others = some_names(gone.into_iter().filter(|it| *it != own), MOST_LIKEWISE);
            question += &format!(" Likewise {others}.");
        }
        asks.push((question, first.surface.at.clone()));
    }
    asks.truncate(MOST_QUESTIONS);

    let file = snapshot.terms.code_owners.as_deref().filter(|_| !asks.is_empty());
    let text = file.map(decode).unwrap_or_default();
    let owners = Owners::parse(&text);
    let question =
        |(asks, at): (String, Location)| Question { asks, owners: owners.of(&at.path), at };
    asks.into_iter().map(question).collect()
}

/// What the findings are about, and where the first is.
fn subjects<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<(String, Location)> {
    let groups = digest::grouped(findings, |finding| &finding.cause.subject);
    let at = groups.first()?.1[0].cause.at.clone();
    Some((some_of(groups.iter().map(|(subject, _)| format!("`{subject}`")), 2), at))
}
