//! Turns each pushed ref into an explicit list of paths and a base.

use std::collections::BTreeMap;

use super::refs::{Push, Update};
use crate::capture::{Base, Paths, Request};
use crate::error::{Failure, Result};
use crate::git::{CommitId, Repository};
use crate::packet::SelectionSource;
use crate::words::some_of;

/// `git push --all` must not bury the terminal in notes.
const MOST_PACKETS: usize = 5;

const USUAL_DEFAULT_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];

/// A packet to make, or why there is none.
pub struct PlannedPacket {
    /// The refs that this is about, by their names on the remote.
    pub refs: String,
    pub request: Result<Request>,
}

/// The branch that is checked out comes first. Refs that get no packet for one reason share a step.
pub fn plan(
    repository: &Repository,
    push: &Push,
    default_branch: Option<&str>,
) -> Result<Vec<PlannedPacket>> {
    let planner = Planner::new(repository, push, default_branch)?;
    let mut updates: Vec<&Update> = push.updates.iter().collect();
    updates.sort_by_cached_key(|update| (!planner.is_checked_out(update), update.tag().is_some()));

    let mut steps = Vec::new();
    let mut passed_over = BTreeMap::<_, Vec<&str>>::new();
    let mut covered = planner.remote_tips()?;
    let tags = updates.iter().filter(|update| update.tag().is_some());
    let tagged: Vec<CommitId> =
        tags.filter_map(|tag| repository.find(tag.new.as_deref()?)).collect();
    let mut uncovered = repository.beyond(&tagged, &covered)?;
    for update in updates {
        let reason = match update.new.as_deref().map(|new| repository.find(new)) {
            None => "deleted from the remote",
            Some(None) => "not a commit",
            Some(_) if update.remote_ref.starts_with("refs/notes/") => "notes, not code",
            Some(Some(commit)) if update.tag().is_some() && !uncovered.contains(&commit) => {
                "no new commits"
            }
            Some(_) if steps.len() == MOST_PACKETS => "too many refs in one push",
            Some(Some(commit)) => {
                covered.push(commit);
                uncovered = repository.beyond(&tagged, &covered)?;
                let refs = update.name().to_owned();
                steps.push(PlannedPacket { refs, request: planner.request(update, commit) });
                continue;
            }
        };
        passed_over.entry(reason).or_default().push(update.name());
    }
    steps.extend(passed_over.into_iter().map(|(reason, names)| PlannedPacket {
        refs: some_of(names, 3),
        request: Err(Failure::input(reason)),
    }));
    Ok(steps)
}

/// What a push of the checked-out branch would be compared with, or else its newest commit.
pub fn base_of_checkout(repository: &Repository, default_branch: Option<&str>) -> Result<Base> {
    let head = repository.resolve("HEAD")?;
    let branch = repository.branch().unwrap_or_else(|| "HEAD".to_owned());
    let push = Push::of_branch(repository, "origin".to_owned(), &branch);
    let chosen = Planner::new(repository, &push, default_branch)?.base(&push.updates[0], head)?;
    let Some((base, _)) = chosen else { return Ok(Base { commit: head, name: "HEAD".to_owned() }) };
    // The remote may be ahead, with commits that are no part of this change.
    Ok(Base { commit: repository.merge_base(head, base.commit)?.unwrap_or(head), ..base })
}

struct Planner<'a> {
    repository: &'a Repository,
    push: &'a Push,
    /// Where the default branch may be: the pushed remote, and those that a fork's clone has.
    remotes: Vec<&'a str>,
    default_branch: Option<String>,
}

/// A base, with the words for what it is.
type Choice = (Base, String);

impl<'a> Planner<'a> {
    fn new(repository: &'a Repository, push: &'a Push, configured: Option<&str>) -> Result<Self> {
        let others = ["origin", "upstream"].into_iter().filter(|other| *other != push.remote);
        let remotes = std::iter::once(push.remote.as_str()).chain(others).collect();
        let mut planner = Self { repository, push, remotes, default_branch: None };
        planner.default_branch = match configured {
            None => planner.guess_default_branch(),
            Some(name) if !planner.tips_of(name).is_empty() => Some(name.to_owned()),
            Some(name) => {
                return Err(Failure::input(format!("there is no branch `{name}` in this clone"))
                    .hint("fetch it, or correct the setting `hook.default-branch`"));
            }
        };
        Ok(planner)
    }

    fn guess_default_branch(&self) -> Option<String> {
        let declared = self.remotes.iter().filter_map(|remote| {
            let target = self.repository.symbolic_target(&format!("refs/remotes/{remote}/HEAD"))?;
            Some(target.strip_prefix(&format!("refs/remotes/{remote}/"))?.to_owned())
        });
        let names: Vec<String> =
            declared.chain(USUAL_DEFAULT_BRANCHES.map(str::to_owned)).collect();
        let fetched = names.iter().find(|name| self.fetched_tips_of(name).next().is_some());
        fetched.or_else(|| names.iter().find(|name| !self.tips_of(name).is_empty())).cloned()
    }

    fn fetched_tips_of(&self, branch: &str) -> impl Iterator<Item = Base> {
        self.remotes.iter().filter_map(move |remote| {
            let name = format!("{remote}/{branch}");
            Some(Base { commit: self.repository.find(&format!("refs/remotes/{name}"))?, name })
        })
    }

    /// Where `branch` stands on the remotes, and where this push puts it; failing those, here.
    fn tips_of(&self, branch: &str) -> Vec<Base> {
        let at = |revision: &str| {
            Some(Base { commit: self.repository.find(revision)?, name: branch.to_owned() })
        };
        let pushed =
            self.push.updates.iter().filter(|update| update.remote_branch() == Some(branch));
        let pushed = pushed.filter_map(|update| at(update.new.as_deref()?));
        let tips: Vec<Base> = self.fetched_tips_of(branch).chain(pushed).collect();
        if tips.is_empty() { Vec::from_iter(at(&format!("refs/heads/{branch}"))) } else { tips }
    }

    fn remote_tips(&self) -> Result<Vec<CommitId>> {
        self.repository.remote_tips(&self.push.remote)
    }

    fn is_checked_out(&self, update: &Update) -> bool {
        let is_this_branch = match update.local_ref.strip_prefix("refs/") {
            Some(name) => name
                .strip_prefix("heads/")
                .is_some_and(|name| self.repository.branch().is_some_and(|branch| branch == name)),
            None => true,
        };
        let pushed = || self.repository.find(update.new.as_deref()?);
        is_this_branch && pushed().is_some_and(|pushed| self.repository.head() == Some(pushed))
    }

    fn request(&self, update: &Update, commit: CommitId) -> Result<Request> {
        let (base, against) = self.base(update, commit)?.unzip();
        let paths = self.repository.changed_paths(base.as_ref().map(|base| base.commit), commit)?;
        let pushed = format!("{} at {}", update.name(), commit.short());
        let how = match against {
            Some(against) => format!("{pushed} against {against}"),
            None => format!("every file of {pushed}, whose whole history is new to the remote"),
        };
        let request = Request {
            paths: Paths::Listed(paths),
            base,
            source: SelectionSource::PrePush,
            how: Some(how),
            ..Request::default()
        };
        if self.is_checked_out(update) {
            return Ok(Request { pushed: Some(commit), ..request });
        }
        let branch = update.local_ref.strip_prefix("refs/heads/").unwrap_or(update.name());
        Ok(Request { commit: Some(commit), branch: Some(branch.to_owned()), ..request })
    }

    fn base(&self, update: &Update, commit: CommitId) -> Result<Option<Choice>> {
        if let Some(default) = self.default_branch.as_deref()
            && update.remote_branch() != Some(default)
            && let Some(base) = self.fork_point(commit, default)?
        {
            let words = format!("its merge base with {}", base.name);
            return Ok(Some((base, words)));
        }
        let remote = self.remote_name();
        let name = format!("{remote}/{}", update.name());
        if let Some(commit) = update.old.as_deref().and_then(|old| self.repository.find(old)) {
            return Ok(Some((Base { commit, name }, "the remote's tip".to_owned())));
        }
        let Some(shared) = self.last_known_to_remote(update, commit)? else {
            return match self.repository.is_shallow() {
                false if update.old.is_none() => Ok(None),
                _ => Err(Failure::input("this clone has no commit to compare it with")
                    .hint("run `git fetch`, with `--unshallow` if the clone is shallow")),
            };
        };
        let words = format!("the newest of its commits that {remote} is known to have");
        Ok(Some((Base { commit: shared, name: shared.short() }, words)))
    }

    /// The newest of `commit`'s merge bases with the tips of the default branch.
    fn fork_point(&self, commit: CommitId, default: &str) -> Result<Option<Base>> {
        let mut newest: Option<Base> = None;
        for tip in self.tips_of(default) {
            let Some(base) = self.repository.merge_base(commit, tip.commit)? else { continue };
            if let Some(best) = &newest
                && self.repository.merge_base(base, best.commit)? == Some(base)
            {
                continue;
            }
            newest = Some(Base { commit: base, ..tip });
        }
        Ok(newest)
    }

    fn last_known_to_remote(&self, update: &Update, commit: CommitId) -> Result<Option<CommitId>> {
        // Other branches on the remote may hold commits that this one does not have yet.
        let fetched = update.old.as_ref().and_then(|_| self.fetched_tips_of(update.name()).next());
        match fetched {
            Some(tip) => self.repository.merge_base(commit, tip.commit),
            None => self.repository.nearest_shared(commit, &self.remote_tips()?),
        }
    }

    /// A URL can hold a password, which must not reach a packet.
    fn remote_name(&self) -> &str {
        let remote = &self.push.remote;
        if remote.is_empty() || remote.contains([':', '/']) { "remote" } else { remote }
    }
}
