//! Saved packets: the newest few of each branch, as JSON in `packets/` of the store.
//!
//! Beside each lies a small label, so that finding a packet never means reading the large ones.
//! The label is written last and removed first: a packet without one is not there.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::capture::state_id;
use crate::error::{Context, Result};
use crate::packet::{Capture, Document};
use crate::project::is_input;

const MOST_PER_BRANCH: usize = 10;
const MOST: usize = 100;

/// What is known of a saved packet without opening it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    #[serde(skip)]
    pub path: PathBuf,
    pub branch: Option<String>,
    pub state_id: String,
    /// The ids of the claims that it cites, each with the version cited.
    pub claims: BTreeMap<String, u32>,
    /// Absent unless tests ran for this very packet, on a tree that did not change meanwhile.
    pub tested: Option<Tested>,
}

/// What tests ran on.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tested {
    /// Like the state id, but without the files that are read only when they are selected.
    inputs_id: String,
    base: Option<String>,
}

impl Tested {
    pub fn of(capture: &Capture) -> Self {
        let mut inputs = capture.roster.clone();
        inputs.retain(|path, _| is_input(path));
        Self { inputs_id: state_id(&inputs), base: capture.selection.base.clone() }
    }
}

/// Saves `document` as the newest packet of its branch, drops the oldest, and gives its path.
pub fn save(store_dir: &Path, document: &Document) -> Result<PathBuf> {
    let impact = &document.impact;
    let ran = impact.tests.verification.as_ref().filter(|ran| ran.matches_state);
    save_as(store_dir, document, ran.map(|_| Tested::of(&impact.capture)))
}

/// The same for a packet with the results of an earlier run, which must not pass for a new run.
pub fn save_with_earlier_results(store_dir: &Path, document: &Document) -> Result<PathBuf> {
    save_as(store_dir, document, None)
}

fn save_as(store_dir: &Path, document: &Document, tested: Option<Tested>) -> Result<PathBuf> {
    let folder = store_dir.join("packets");
    let doing = || format!("cannot save the packet in {}", folder.display());
    let json = serde_json::to_vec(document).context(doing())?;
    let impact = &document.impact;
    let claims = (impact.declared_links.iter())
        .filter_map(|link| Some((link.target.clone(), link.claim.as_ref()?.version)));

    // Names sort by age, whatever the clock does. The hash keeps concurrent writers apart.
    let hash = format!("-{:016x}.json", xxhash_rust::xxh3::xxh3_64(&json));
    let number = files(&folder).iter().find_map(|path| number_of(path)).unwrap_or(0);
    let saved = Saved {
        path: folder.join(format!("{:08}{hash}", number.saturating_add(1))),
        branch: impact.capture.branch.clone(),
        state_id: impact.capture.state_id.clone(),
        claims: claims.collect(),
        tested,
    };
    fs::create_dir_all(&folder).context(doing())?;
    write(&folder, &saved.path, &json).context(doing())?;
    let label = serde_json::to_vec(&saved).context(doing())?;
    write(&folder, &label_of(&saved.path), &label).context(doing())?;
    prune(store_dir);
    Ok(saved.path)
}

/// The newest packet of `branch`, where `None` stands for a detached head.
pub fn newest(store_dir: &Path, branch: Option<&str>) -> Option<Saved> {
    list(store_dir).into_iter().find(|saved| saved.branch.as_deref() == branch)
}

/// Every saved packet, newest first.
pub fn list(store_dir: &Path) -> Vec<Saved> {
    let read = |path: PathBuf| {
        let saved = serde_json::from_slice(&fs::read(label_of(&path)).ok()?).ok()?;
        Some(Saved { path, ..saved })
    };
    files(&store_dir.join("packets")).into_iter().filter_map(read).collect()
}

/// Drops repeats and the oldest. What cannot be removed costs space and nothing else.
fn prune(store_dir: &Path) {
    let remove = |path: &Path| {
        let _ = fs::remove_file(label_of(path));
        let _ = fs::remove_file(path);
    };
    let mut kept: Vec<Saved> = Vec::new();
    for saved in list(store_dir) {
        // Only runs displace a run: any other packet can be written again at once.
        let rivals = kept.iter().filter(|newer| newer.tested.is_some() || saved.tested.is_none());
        let is_repeat = rivals.clone().any(|newer| hash_of(&newer.path) == hash_of(&saved.path));
        let of_branch = rivals.filter(|newer| newer.branch == saved.branch).count();
        if is_repeat || of_branch >= MOST_PER_BRANCH {
            remove(&saved.path);
        } else {
            kept.push(saved);
        }
    }
    files(&store_dir.join("packets")).iter().skip(MOST).for_each(|path| remove(path));
}

/// The packet files in `folder`, newest first.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| number_of(path).is_some()).collect();
    paths.sort_by_cached_key(|path| std::cmp::Reverse((number_of(path), path.clone())));
    paths
}

fn name_of(path: &Path) -> Option<(&str, &str)> {
    path.file_name()?.to_str()?.strip_suffix(".json")?.split_once('-')
}

fn number_of(path: &Path) -> Option<u64> {
    name_of(path)?.0.parse().ok()
}

fn hash_of(path: &Path) -> Option<&str> {
    Some(name_of(path)?.1)
}

fn label_of(path: &Path) -> PathBuf {
    path.with_extension("label")
}

fn write(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::read_packet;

    #[test]
    fn the_newest_few_of_each_branch_are_kept() {
        let store = tempfile::tempdir().unwrap();
        let sample = read_packet(include_bytes!("../../fixtures/packets/format-1.yaml")).unwrap();
        let mut document = sample.to_document().unwrap();
        let mut save = |branch: &str, state: usize| {
            document.impact.capture.branch = Some(branch.into());
            document.impact.capture.state_id = state.to_string();
            save(store.path(), &document).unwrap()
        };
        let other = save("other", 0);
        (1..=12).chain([11]).for_each(|state| drop(save("topic/a", state)));

        let states: Vec<_> = list(store.path()).into_iter().map(|saved| saved.state_id).collect();
        assert_eq!(states.join(" "), "11 12 10 9 8 7 6 5 4 3 0");
        let found = newest(store.path(), Some("other")).unwrap();
        assert_eq!((found.path, found.claims), (other, [("k3v9q2".to_owned(), 2)].into()));
        assert!(newest(store.path(), None).is_none());

        (0..MOST).for_each(|state| drop(save(&format!("branch{state}"), state)));
        assert_eq!(fs::read_dir(store.path().join("packets")).unwrap().count(), 2 * MOST);
    }
}
