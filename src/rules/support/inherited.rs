//! What a class may have from its bases outside the project.

use crate::frameworks::outside_base_provides;
use crate::semantic::builtins::{is_common, is_dunder, standard_names};
use crate::semantic::inheritance::{OutsideBase, is_self_contained, outside_bases};
use crate::semantic::{ClassId, Graph};
use crate::text::is_among;

/// From the least to the most likely.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inherited {
    /// All that the bases have is known.
    No,
    /// They are a framework's, and are not known to have it. Their instances may gain anything.
    Unlisted,
    /// Nothing is known of a base but its name.
    Unfamiliar,
    /// A base is computed, and may be any class of the project.
    Obscure,
    Yes,
}

pub fn from_outside(graph: &Graph<'_>, class: ClassId, name: &str) -> Inherited {
    if is_dunder(name) || is_among(TYPE_NAMES, name) {
        let is_own = is_among(PROTOCOL_NAMES, name) && is_self_contained(graph, class);
        return if is_own { Inherited::No } else { Inherited::Yes };
    }
    let from = |base: OutsideBase| {
        let unless_common = |doubt| if is_common(name) { Inherited::Yes } else { doubt };
        let base = match base {
            OutsideBase::Named(base) => base,
            OutsideBase::MadeBy(maker) if outside_base_provides(&maker, "").is_some() => maker,
            OutsideBase::MadeBy(_) | OutsideBase::Computed => {
                return unless_common(Inherited::Obscure);
            }
        };
        match (standard_names(&base), outside_base_provides(&base, name)) {
            (Some(""), _) => Inherited::No,
            (Some(names), _) if name.starts_with('_') || is_among(names, name) => Inherited::Yes,
            (Some(_), _) => Inherited::No,
            (None, Some(true)) => Inherited::Yes,
            (None, Some(false)) => Inherited::Unlisted,
            (None, None)
                if base.ends_with("TestCase")
                    && (name.starts_with("assert")
                        || outside_base_provides("unittest.TestCase", name) == Some(true)) =>
            {
                Inherited::Yes
            }
            (None, None) => unless_common(Inherited::Unfamiliar),
        }
    };
    outside_bases(graph, class).map(from).max().unwrap_or(Inherited::No)
}

const TYPE_NAMES: &str = "mro register";

/// The special methods that `object` lacks and that code calls by name.
const PROTOCOL_NAMES: &str = "__aenter__ __aexit__ __call__ __contains__ __enter__ __exit__
    __getitem__ __iter__ __len__ __next__ __setitem__";
