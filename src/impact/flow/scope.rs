//! Which files' code is turned into edges.
//!
//! A loader that may load hundreds of plugins would make all of them part of every run. It is
//! followed only into those that import the change, directly or not, since no other can name it.

use crate::links::{BlindSpot, Links};
use crate::semantic::{FileId, Graph};

const MOST_CANDIDATES: usize = 256;

pub struct BuiltFiles {
    /// By file: only such a loader leads to it, as far as is known, and it cannot name the change.
    is_remote: Vec<bool>,
}

impl BuiltFiles {
    pub fn new(graph: &Graph<'_>, links: &Links, changed: &[FileId]) -> Self {
        let mut is_remote = vec![false; graph.file_ids().len()];
        let wide = links.blind_spots.iter().filter(|spot| is_wide(spot));
        for named in wide.flat_map(|spot| spot.candidates.iter().flatten()) {
            is_remote[named.file.index()] = !graph.file(named.file).is_test_code;
        }
        if is_remote.contains(&true) {
            let loads = links.links.iter().filter_map(|it| Some((it.runner?.file, it.to.file)));
            let upstream = graph.leading_to(changed.to_vec(), loads);
            is_remote
                .iter_mut()
                .zip(upstream)
                .for_each(|(is_remote, is_near)| *is_remote &= !is_near);
        }
        Self { is_remote }
    }

    pub fn is_remote(&self, file: FileId) -> bool {
        self.is_remote[file.index()]
    }

    /// Says whether the file was remote until now.
    pub fn bring_near(&mut self, file: FileId) -> bool {
        std::mem::take(&mut self.is_remote[file.index()])
    }

    pub fn follows(&self, spot: &BlindSpot, candidate: FileId) -> bool {
        !(is_wide(spot) && self.is_remote(candidate))
    }
}

fn is_wide(spot: &BlindSpot) -> bool {
    spot.candidates.as_ref().is_some_and(|candidates| candidates.len() > MOST_CANDIDATES)
}
