//! What judges a change, the settings and the owners, as the base has it.

use std::cell::RefCell;

use toml::{Table, Value};

use super::SettingsChange;
use super::tree::{Content, Contents, ReadableTree, Unread};
use crate::error::{Failure, Result};
use crate::packet::{Location, Side};
use crate::path::RepoPath;
use crate::project::CODEOWNERS;
use crate::settings::{Limits, Settings};
use crate::text::decode;

/// The settings of one tree.
pub struct FoundSettings {
    pub settings: Result<Settings>,
    /// Each place where they were looked for.
    pub files: Contents,
}

pub fn find_settings(tree: &dyn ReadableTree) -> FoundSettings {
    let files = RefCell::new(Contents::new());
    let settings = Settings::load(|name| {
        let path = RepoPath::new(name)?;
        let content = read(tree, &path);
        files.borrow_mut().insert(path, content.clone());
        Some(content.ok()?.bytes.to_vec())
    });
    let files = files.into_inner();
    let unread = files.iter().find_map(|(path, content)| {
        let reason = content.as_ref().err().filter(|reason| **reason != Unread::Absent)?;
        let hint = "caveat looks for its settings there, so make it a file that can be read";
        Some(Failure::input(format!("`{path}` {reason}")).hint(hint))
    });
    FoundSettings { settings: unread.map_or(settings, Err), files }
}

pub fn settings_change(
    old: &FoundSettings,
    new: &FoundSettings,
    obeys_base: bool,
) -> Option<SettingsChange> {
    let at = match (old.written(), new.written()) {
        (Some(old), Some(new)) if old.values == new.values => return None,
        (None, None) => return None,
        (_, Some(new)) => new.at,
        (Some(old), None) => Location { side: Side::Base, ..old.at },
    };
    Some(SettingsChange { at, new: new.settings.clone().ok(), obeys_base })
}

pub fn code_owners(tree: &dyn ReadableTree) -> Option<Vec<u8>> {
    CODEOWNERS.iter().find_map(|name| Some(read(tree, &RepoPath::new(name)?).ok()?.bytes.to_vec()))
}

fn read(tree: &dyn ReadableTree, path: &RepoPath) -> Content {
    let contents = tree.read(std::slice::from_ref(path), Limits::default().source_bytes);
    contents.map_err(|failure| Unread::Failed(failure.message))?.remove(0)
}

struct Written {
    /// Without comments and layout, or the whole text if it is not TOML.
    values: Value,
    at: Location,
}

impl FoundSettings {
    fn written(&self) -> Option<Written> {
        // The search ends at the first file that exists.
        let (path, input) =
            self.files.iter().find_map(|(path, content)| Some((path, content.as_ref().ok()?)))?;
        let text = decode(&input.bytes);
        let line_of = |word: &str| (1..).zip(text.lines()).find(|(_, line)| line.contains(word));
        let header = line_of("tool.caveat");
        let (keys, line) = match path.as_str() {
            "pyproject.toml" => (&["tool", "caveat"][..], header.or(line_of("caveat"))?.0),
            _ => (&[][..], 1),
        };
        let values = match text.parse::<Table>().map(Value::Table) {
            Ok(all) => keys.iter().try_fold(&all, |table, key| table.get(key))?.clone(),
            Err(_) if keys.is_empty() || header.is_some() => text.to_string().into(),
            Err(_) => return None,
        };
        Some(Written { values, at: Location::new(path, line) })
    }
}
