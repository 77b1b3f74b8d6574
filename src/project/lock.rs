//! Which packages a change to a lock file moves, and which of the repository's projects need them.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{ConfigNode, ConfigValue};
use super::dependency_lists::{is_for_tools, is_tool};
use crate::adjacency::breadth_first;
use crate::path::RepoPath;

/// A change of dependencies that only some code can see.
#[derive(Default)]
pub struct ChangedPackages {
    /// Those that changed, and those that depend on them.
    pub packages: BTreeSet<String>,
    /// The folders of the workspace's members that need one, each with that one.
    pub members: BTreeMap<RepoPath, String>,
}

/// A lock file, without its order and what only describes the repository's own packages.
#[derive(PartialEq)]
pub struct Lock {
    /// By name. A package may be locked at several versions.
    entries: BTreeMap<String, Vec<ConfigNode>>,
    settings: ConfigNode,
}

impl Lock {
    pub fn new(mut settings: ConfigNode) -> Self {
        let mut entries: BTreeMap<String, Vec<ConfigNode>> = BTreeMap::new();
        if let ConfigValue::Table(table) = &mut settings.value {
            // Each `metadata` repeats the project file, whose own change is judged apart.
            table.remove("metadata");
            for list in ["package", "packages"].into_iter().filter_map(|key| table.remove(key)) {
                for mut package in list.items().iter().cloned() {
                    if is_local(&package) {
                        for key in ["version", "description", "summary", "metadata"] {
                            package.insert(key, ConfigNode::default());
                        }
                    }
                    entries.entry(name_of(&package).to_owned()).or_default().push(package);
                }
            }
        }
        Self { entries, settings }
    }

    /// What changed since `old`. Absent if any test may see it. `folder` holds the lock file.
    pub fn changes_since(&self, old: &Self, folder: &RepoPath) -> Option<ChangedPackages> {
        (self.settings == old.settings).then_some(())?;
        let both = || old.entries.values().chain(self.entries.values()).flatten();
        let third_party = || both().filter(|it| !is_local(it));
        let mut dependents: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for package in third_party() {
            for (_, needed) in needs(package) {
                dependents.entry(name_of(needed)).or_default().push(name_of(package));
            }
        }
        let differs = |name: &&str| self.entries.get(*name) != old.entries.get(*name);
        let changed = third_party().map(name_of).filter(differs);
        let affected: BTreeSet<&str> =
            breadth_first(changed, |name| dependents.get(name).into_iter().flatten().copied())
                .collect();
        let is_plugged_in = |name: &str| {
            name.starts_with("pytest") || self.entries.contains_key(&format!("pytest-{name}"))
        };
        (!affected.iter().any(|name| is_plugged_in(name))).then_some(())?;

        let mut found = ChangedPackages::default();
        // Only uv says what each project needs. The others give each package its groups.
        let is_uv = both().any(|it| member_folder(it).is_some());
        for package in third_party().filter(|it| !is_uv && affected.contains(name_of(it))) {
            let groups = Vec::from_iter(package.get("groups").lines().map(|(_, group)| group));
            let is_shipped = groups.iter().any(|it| matches!(*it, "main" | "default"));
            let is_in_tool_groups = !groups.is_empty() && groups.iter().all(|it| is_for_tools(it));
            (is_in_tool_groups || !is_shipped && is_tool(name_of(package))).then_some(())?;
        }
        for (side, other) in [(old, self), (self, old)] {
            for member in side.entries.values().flatten().filter(|it| is_local(it)) {
                let twin = other.entries.get(name_of(member))?.first()?;
                (member.get("source") == twin.get("source") && (is_uv || member == twin))
                    .then_some(())?;
                let kept = Vec::from_iter(needs(twin));
                for (group, needed) in needs(member) {
                    let name = name_of(needed);
                    if !affected.contains(name) && kept.contains(&(group, needed)) {
                        continue;
                    }
                    found.packages.insert(name.to_owned());
                    match group {
                        Group::Development(group) if is_for_tools(group) || is_tool(name) => {}
                        Group::Extra(extra) if is_for_tools(extra) && is_tool(name) => {}
                        Group::Development(_) => return None,
                        Group::Main | Group::Extra(_) => {
                            let home =
                                folder.join(member_folder(member)?).filter(|it| it != folder)?;
                            found.members.insert(home, name.to_owned());
                        }
                    }
                }
            }
        }
        // What no project is seen to need may be needed by the workspace itself.
        let declared = found.packages.iter().map(String::as_str);
        let needed_by = |name: &str| {
            let entries =
                [old, self].map(|lock| lock.entries.get(name)).into_iter().flatten().flatten();
            entries.flat_map(needs).map(|(_, needed)| name_of(needed))
        };
        let explained: BTreeSet<&str> = breadth_first(declared, needed_by).collect();
        let of_workspace =
            self.settings.at("manifest.dependency-groups").entries().flat_map(|(_, it)| it.items());
        let is_shared = of_workspace.map(name_of).any(|name| affected.contains(name));
        (!is_shared && (!is_uv || affected.is_subset(&explained))).then_some(())?;
        found.packages.extend(affected.into_iter().map(str::to_owned));
        Some(found)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Group<'a> {
    Main,
    Extra(&'a str),
    Development(&'a str),
}

/// What an entry of uv's lock file depends on.
pub fn needs(package: &ConfigNode) -> impl Iterator<Item = (Group<'_>, &ConfigNode)> {
    let extras =
        package.get("optional-dependencies").entries().map(|(it, list)| (Group::Extra(it), list));
    let groups =
        package.get("dev-dependencies").entries().map(|(it, list)| (Group::Development(it), list));
    let lists =
        [(Group::Main, package.get("dependencies"))].into_iter().chain(extras).chain(groups);
    lists.flat_map(|(group, list)| list.items().iter().map(move |needed| (group, needed)))
}

pub fn name_of(package: &ConfigNode) -> &str {
    package.get("name").as_str().unwrap_or_default()
}

/// Where a member of a uv workspace lies, from the lock file.
fn member_folder(package: &ConfigNode) -> Option<&str> {
    ["source.editable", "source.virtual", "source.directory"]
        .iter()
        .find_map(|it| package.at(it).as_str())
}

/// Whether an entry of a lock file is one of the repository's own packages.
pub fn is_local(package: &ConfigNode) -> bool {
    // Only Cargo's own entries have neither a source nor files.
    let is_own_crate = package
        .entries()
        .all(|(key, it)| !it.exists() || matches!(key, "name" | "version" | "dependencies"))
        && package.get("dependencies").exists();
    member_folder(package).is_some()
        || ["directory", "editable"].iter().any(|key| package.get(key).exists())
        || package.at("source.type").as_str() == Some("directory")
        || is_own_crate
}
