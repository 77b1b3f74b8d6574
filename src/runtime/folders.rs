//! The folders that a runner is started in, and which runner that is by default.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::capture::Snapshot;
use crate::path::RepoPath;
use crate::project::{Project, is_conftest};

pub struct Folders<'a> {
    snapshot: &'a Snapshot,
    project: &'a Project,
    /// The roots of the suites that have a test or a conftest of their own.
    in_use: BTreeSet<&'a RepoPath>,
}

impl<'a> Folders<'a> {
    pub fn new(snapshot: &'a Snapshot, project: &'a Project) -> Self {
        let paths = snapshot.inputs.keys();
        let in_use = paths.filter(|path| is_conftest(path) || project.is_test_file(path));
        Self { snapshot, project, in_use: in_use.map(|it| &project.suite_of(it).root).collect() }
    }

    /// Where a run of everything collects `path` from. pytest passes over nested settings.
    pub fn outermost(&self, path: &RepoPath) -> &'a RepoPath {
        let own = &self.project.suite_of(path).root;
        let above = &self.project.suite_of(&own.folder()).root;
        let is_collected = !own.is_empty()
            && self.in_use.contains(above)
            && self.project.is_collected_from_above(path)
            && !self.is_for_django(own);
        if is_collected { self.outermost(above) } else { own }
    }

    /// The folder of the nearest pytest settings, or of the workspace's member, around `path`.
    pub fn innermost(&self, path: &RepoPath) -> &'a RepoPath {
        let members = self.project.roots.iter().map(|root| &root.project);
        let suite = &self.project.suite_of(path).root;
        let inside = members.filter(|member| path.is_under(member) && member.is_under(suite));
        inside.max_by_key(|member| member.len()).unwrap_or(suite)
    }

    /// Whether `folder` has a `manage.py`, and nothing that only pytest would understand.
    pub fn is_for_django(&self, folder: &RepoPath) -> bool {
        static FOR_PYTEST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m-u)^((import|from) pytest|(async )?def test_)")
                .expect("the pattern is valid")
        });
        let inputs = &self.snapshot.inputs;
        let manage = folder.join("manage.py").and_then(|path| inputs.get(&path));
        manage.is_some_and(|it| memchr::memmem::find(&it.bytes, b"django").is_some())
            && self.project.suite_of(folder).config.is_none()
            && !inputs.iter().filter(|(path, _)| path.is_under(folder)).any(|(path, input)| {
                is_conftest(path)
                    || (self.project.is_test_file(path) && FOR_PYTEST.is_match(&input.bytes))
            })
    }
}
