//! Names to search the project for.

use rustc_hash::FxHashSet;

use crate::python::Facts;

#[derive(Default)]
pub struct NameSet<'a>(pub FxHashSet<&'a str>);

impl NameSet<'_> {
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    pub fn may_be_in(&self, facts: &Facts) -> bool {
        // A few scans of the text are quicker than one lookup for each name in it.
        const MOST_SCANS: usize = 8;
        if self.0.len() <= MOST_SCANS {
            return self.0.iter().any(|word| facts.may_mention(word));
        }
        facts.names().flat_map(|name| name.split(['.', ':'])).any(|name| self.contains(name))
    }
}
