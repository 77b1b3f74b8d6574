//! Something is used that does not exist, or no longer does.

mod absence;
mod explanation;
mod fixtures;
mod keys;
mod lookalikes;
mod meddling;
mod references;
mod strings;

use rayon::prelude::*;

use self::absence::{Absence, absences};
use self::explanation::Explainer;
use self::lookalikes::Lookalikes;
use self::references::Reference;
use super::Draft;
use super::callees::Through;
use super::faults::reading::Lack;
use super::faults::{Fault, Inquiry};
use crate::graph::{ClassId, FileId, ModuleId};

/// What a reference asks for, and may not get.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Wanted {
    /// A file that the other version has.
    Module(FileId),
    /// A module that neither version has, in this package.
    Submodule(ModuleId, String),
    /// A name that this module does not bind.
    Name(FileId, String),
    /// A name that this module reads, and lacks at that moment.
    Variable(FileId, String, Lack),
    Attribute(ClassId, String, Through),
    /// An attribute of an object that only looks like an instance of this class.
    Lookalike(ClassId, String),
}

impl Wanted {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Module(_) => None,
            Self::Submodule(_, name)
            | Self::Name(_, name)
            | Self::Variable(_, name, _)
            | Self::Attribute(_, name, _)
            | Self::Lookalike(_, name) => Some(name),
        }
    }
}

pub fn find(inquiry: &Inquiry<'_, '_>) -> Vec<Draft> {
    let explainer = Explainer::new(inquiry);
    let mut drafts = in_code(inquiry, &explainer);
    drafts.extend(strings::find(inquiry, &explainer));
    drafts.extend(fixtures::find(inquiry));
    drafts.extend(keys::find(inquiry));
    drafts
}

fn in_code(inquiry: &Inquiry<'_, '_>, explainer: &Explainer<'_, '_>) -> Vec<Draft> {
    let (focus, lookalikes) = (&inquiry.focus, Lookalikes::of(inquiry.evidence));
    let faults =
        inquiry.brought(&[focus.lost, &focus.rerouted, &focus.rebased], |version, files| {
            let in_file = |file: &FileId| references::in_file(version, *file, focus, &lookalikes);
            let found: Vec<Fault<Reference>> = files.par_iter().flat_map_iter(in_file).collect();
            let wanted = found.iter().map(|fault| &fault.detail.wanted);
            let absences = absences(version, wanted, focus.lost);
            let judged = |fault: Fault<Reference>| {
                let absence = *absences.get(&fault.detail.wanted)?;
                Some(Fault { is_sure: fault.is_sure && absence == Absence::Sure, ..fault })
            };
            found.into_iter().filter_map(judged).collect()
        });
    let draft = |Fault { site, is_sure, gist, detail: Reference { wanted, verb }, .. }| {
        if let Some(cause) = explainer.lost(&wanted) {
            return Some(inquiry.draft(site, cause, &format!("still {verb} `{gist}`")));
        }
        let is_uncovered =
            || matches!(wanted, Wanted::Attribute(..)) && inquiry.was_unseen(site, &gist);
        let cause = (is_sure && !is_uncovered()).then(|| explainer.missing(&wanted, site.line))?;
        Some(inquiry.draft(site, cause, &format!("{verb} `{gist}`")))
    };
    faults.into_iter().filter_map(draft).collect()
}
