//! Something is used that does not exist, or no longer does.

mod absence;
mod explanation;
mod fixtures;
mod guesses;
mod keys;
mod references;
mod strings;

use rayon::prelude::*;

use self::absence::{Absence, absences};
use self::explanation::Explainer;
use self::guesses::ClassGuesses;
use self::references::Reference;
use super::Draft;
use super::support::faults::{Fault, FaultSearch};
use crate::semantic::bodies::UnboundKind;
use crate::semantic::callees::Dispatch;
use crate::semantic::{ClassId, FileId, ModuleId};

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
    Variable(FileId, String, UnboundKind),
    Attribute(ClassId, String, Dispatch),
    /// An attribute of an object that only looks like an instance of this class.
    GuessedAttribute(ClassId, String),
    /// `oven.__heat` outside any class, where Python does not turn it into `_Oven__heat`.
    PrivateAttribute(ClassId, String),
}

impl Wanted {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Module(_) => None,
            Self::Submodule(_, name)
            | Self::Name(_, name)
            | Self::Variable(_, name, _)
            | Self::Attribute(_, name, _)
            | Self::GuessedAttribute(_, name)
            | Self::PrivateAttribute(_, name) => Some(name),
        }
    }
}

pub fn find(search: &FaultSearch<'_, '_>) -> Vec<Draft> {
    let explainer = Explainer::new(search);
    let mut drafts = in_code(search, &explainer);
    drafts.extend(strings::find(search, &explainer));
    drafts.extend(fixtures::find(search));
    drafts.extend(keys::find(search));
    drafts
}

fn in_code(search: &FaultSearch<'_, '_>, explainer: &Explainer<'_, '_>) -> Vec<Draft> {
    let (focus, guesses) = (&search.focus, ClassGuesses::of(search.evidence));
    let faults = search.introduced(
        &[&focus.removed, &focus.imports, &focus.subclasses],
        |version, files| {
            let in_file = |file: &FileId| references::in_file(version, *file, focus, &guesses);
            let found: Vec<Fault<Reference>> = files.par_iter().flat_map_iter(in_file).collect();
            let wanted = found.iter().map(|fault| &fault.detail.wanted);
            let absences = absences(version, wanted, &focus.removed);
            let judged = |fault: Fault<Reference>| {
                let absence = *absences.get(&fault.detail.wanted)?;
                Some(Fault { is_sure: fault.is_sure && absence == Absence::Sure, ..fault })
            };
            found.into_iter().filter_map(judged).collect()
        },
    );
    let draft = |Fault { site, is_sure, gist, detail: Reference { wanted, verb }, .. }| {
        if let Some(cause) = explainer.lost(&wanted) {
            return Some(search.draft(site, cause, &format!("still {verb} `{gist}`")));
        }
        let is_uncovered =
            || matches!(wanted, Wanted::Attribute(..)) && search.was_untyped(site, &gist);
        let cause = (is_sure && !is_uncovered()).then(|| explainer.missing(&wanted, site.line))?;
        Some(search.draft(site, cause, &format!("{verb} `{gist}`")))
    };
    faults.into_iter().filter_map(draft).collect()
}
