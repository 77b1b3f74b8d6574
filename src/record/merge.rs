//! Adding a recording to a record.

use rustc_hash::{FxHashMap, FxHashSet};

use super::set::Sets;
use super::{FileVersion, Record, Recording};

/// Each costs a little time in every analysis. Beyond this, the later one with the fewest
/// tests goes.
const MOST_RECORDINGS: usize = 24;

/// The words of a test command that may have the tests take other paths, or have other cases.
pub fn options_in(command: &[String]) -> Vec<String> {
    const NEUTRAL: &str = "uv poetry run -m pytest -q -v -vv -x -s -n auto manage.py test unittest";
    let is_neutral = |word: &&String| {
        let name = word.rsplit('/').next().unwrap_or_default();
        name.starts_with("python")
            || name.parse::<u8>().is_ok()
            || NEUTRAL.split(' ').any(|neutral| neutral == name)
    };
    command.iter().filter(|word| !is_neutral(word)).cloned().collect()
}

impl Record {
    /// Its tests lose their older traces, but for those of the first recording, which another
    /// branch may still need. `files` are those of the tree that it ran in.
    pub fn add(&mut self, mut recording: Recording, files: Vec<FileVersion>) {
        let newer: FxHashSet<&str> = recording.tests.iter().map(|test| test.id.as_str()).collect();
        self.recordings.iter_mut().skip(1).for_each(|older| older.forget(&newer));
        self.recordings.retain(|older| !older.tests.is_empty());
        if self.recordings.len() >= MOST_RECORDINGS {
            let smallest =
                (1..self.recordings.len()).min_by_key(|at| self.recordings[*at].tests.len());
            self.recordings.remove(smallest.unwrap_or_default());
        }
        let first = self.versions.len() as u32;
        self.versions.extend(files);
        recording.files = (first..self.versions.len() as u32).collect();
        self.recordings.push(recording);
        self.keep_each_version_once();
    }

    fn keep_each_version_once(&mut self) {
        let all = std::mem::take(&mut self.versions);
        let mut places: FxHashMap<&FileVersion, u32> = FxHashMap::default();
        for place in self.recordings.iter_mut().flat_map(|recording| &mut recording.files) {
            *place = *places.entry(&all[*place as usize]).or_insert_with_key(|version| {
                self.versions.push((*version).clone());
                self.versions.len() as u32 - 1
            });
        }
    }
}

impl Recording {
    fn forget(&mut self, ids: &FxHashSet<&str>) {
        let stays = self.tests.iter().map(|test| !ids.contains(test.id.as_str()));
        let mut next = 0..;
        let numbers: Vec<Option<u32>> = (stays.chain(self.items.iter().map(|_| true)))
            .map(|stays| if stays { next.next() } else { None })
            .collect();
        if !numbers.contains(&None) {
            return;
        }
        self.tests.retain(|test| !ids.contains(test.id.as_str()));
        let mut users = Sets::default();
        for item in 0..self.items.len() {
            let known = self.users.get(item).map_while(|user| numbers.get(user as usize));
            users.push(&Vec::from_iter(known.flatten().copied()));
        }
        self.users = users;
    }
}
