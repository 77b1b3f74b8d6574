//! From an event and a checkout to an explicit path list and a base.

use super::event::{MergeGroup, PullRequest, PushEvent, WorkflowEvent};
use crate::capture::{Base, Paths, Request};
use crate::error::{Failure, Result};
use crate::git::{CommitId, Repository};
use crate::packet::SelectionSource;
use crate::packet::digest::short_id;
use crate::path::RepoPath;

/// The `fetch-depth` with which actions/checkout brings all history, or a commit and its parents.
const ALL_HISTORY: u8 = 0;
const WITH_PARENTS: u8 = 2;

/// What the workflow chose itself, in place of what the event implies.
pub struct Overrides {
    pub paths: Option<Vec<RepoPath>>,
    pub base: Option<String>,
}

/// Two states, and in words how they were chosen.
struct CommitRange {
    base: Option<Base>,
    head: CommitId,
    how: String,
}

pub fn plan(repository: &Repository, event: &WorkflowEvent, given: Overrides) -> Result<Request> {
    let checkout = repository.resolve("HEAD")?;
    let CommitRange { base, head, how } = match (given.base, event) {
        (Some(name), _) => CommitRange {
            base: Some(Base { commit: repository.resolve(&name)?, name }),
            head: checkout,
            how: "the checkout against the base that the workflow named".into(),
        },
        (None, WorkflowEvent::PullRequest(pull)) => pull_request(repository, checkout, pull)?,
        (None, WorkflowEvent::MergeGroup(group)) => merge_group(repository, group)?,
        (None, WorkflowEvent::Push(pushed)) => push(repository, pushed)?,
        (None, WorkflowEvent::WorkflowRun(_) | WorkflowEvent::Other(_))
            if given.paths.is_some() =>
        {
            CommitRange { base: None, head: checkout, how: "the checkout, with no base".into() }
        }
        (None, WorkflowEvent::WorkflowRun(_)) => {
            return Err(Failure::input("a workflow_run event names no change")
                .hint("give the other run's packet as `post`"));
        }
        (None, WorkflowEvent::Other(name)) => {
            return Err(Failure::input(format!("a {name} event names no change"))
                .hint("give `paths`, `base` or both"));
        }
    };
    let (paths, source) = match given.paths {
        Some(paths) => (paths, SelectionSource::PathsFrom),
        None => {
            let changed = repository.changed_paths(base.as_ref().map(|it| it.commit), head)?;
            (changed, SelectionSource::GithubEvent)
        }
    };
    Ok(Request {
        paths: Paths::Listed(paths),
        base,
        source,
        how: Some(how),
        commit: (head != checkout).then_some(head),
        branch: branch(event).map(str::to_owned),
        settings_from_base: true,
        ..Request::default()
    })
}

fn pull_request(
    repository: &Repository,
    checkout: CommitId,
    pull: &PullRequest,
) -> Result<CommitRange> {
    let target = pull.base.branch.as_ref().map(|branch| format!("origin/{branch}"));
    let base = |commit: CommitId| {
        Some(Base { commit, name: target.clone().unwrap_or_else(|| commit.to_string()) })
    };
    let about = format!("pull request {} at {}", pull.number, short_id(&pull.head.sha));
    // The event's own base can lag behind the merge's, and would blame others' commits on this.
    if let [first, second] = repository.parents(checkout)?[..]
        && second.to_string() == pull.head.sha
    {
        return Ok(CommitRange {
            base: base(fetched(repository, "the base", &first.to_string(), WITH_PARENTS)?),
            head: checkout,
            how: format!("{about}: its merge commit against the first parent"),
        });
    }
    let head = repository.find(&pull.head.sha).ok_or_else(|| {
        Failure::input(format!("{about} is not in this checkout"))
            .hint("run on `pull_request`, and leave `ref` out of actions/checkout")
    })?;
    let mut tips = Vec::from_iter(repository.find(&pull.base.sha));
    // Once the pull request is merged, its target holds all of it.
    if let Some(tip) = target.as_ref().and_then(|target| repository.find(target))
        && repository.merge_base(head, tip)? != Some(head)
    {
        tips.push(tip);
    }
    let shared = repository.nearest_shared(head, &tips)?;
    let shared = shared.ok_or_else(|| not_fetched(repository, "the merge base", ALL_HISTORY))?;
    let how = format!("{about}: its head against the merge base");
    Ok(CommitRange { base: base(shared), head, how })
}

fn merge_group(repository: &Repository, group: &MergeGroup) -> Result<CommitRange> {
    Ok(CommitRange {
        base: Some(unnamed(fetched(repository, "the base", &group.base_sha, ALL_HISTORY)?)),
        head: fetched(repository, "the merge group", &group.head_sha, ALL_HISTORY)?,
        how: "a merge group against its base".into(),
    })
}

fn push(repository: &Repository, push: &PushEvent) -> Result<CommitRange> {
    let is_none = |id: &str| id.bytes().all(|digit| digit == b'0');
    if is_none(&push.after) {
        return Err(Failure::input("this push deletes its ref, so no code has changed"));
    }
    let head = fetched(repository, "the pushed commit", &push.after, ALL_HISTORY)?;
    let span = |base, how: &str| Ok(CommitRange { base, head, how: format!("a push: {how}") });
    let default = push.repository.as_ref().and_then(|it| it.default_branch.as_deref());
    let default = default.filter(|default| Some(*default) != pushed_branch(push));
    let default = default.map(|branch| format!("origin/{branch}"));

    // After a rebase, the old tip differs by the default branch's changes too.
    if let Some(before) = repository.find(&push.before)
        && (default.is_none() || repository.merge_base(before, head)? == Some(before))
    {
        return span(Some(unnamed(before)), "the new tip against the old one");
    }
    let Some(name) = default else {
        return match is_none(&push.before) {
            true => span(None, "the first, so every file is new"),
            false => Err(not_fetched(repository, "the commit before the push", ALL_HISTORY)),
        };
    };
    let shared = repository.nearest_shared(head, repository.find(&name).as_slice())?;
    let commit = shared.ok_or_else(|| not_fetched(repository, "the merge base", ALL_HISTORY))?;
    span(Some(Base { commit, name }), "the new tip against its merge base with the default branch")
}

fn branch(event: &WorkflowEvent) -> Option<&str> {
    match event {
        WorkflowEvent::PullRequest(pull) => pull.head.branch.as_deref(),
        WorkflowEvent::Push(push) => pushed_branch(push),
        WorkflowEvent::MergeGroup(_) | WorkflowEvent::WorkflowRun(_) | WorkflowEvent::Other(_) => {
            None
        }
    }
}

fn pushed_branch(push: &PushEvent) -> Option<&str> {
    push.pushed_ref.as_ref()?.strip_prefix("refs/heads/")
}

fn unnamed(commit: CommitId) -> Base {
    Base { commit, name: commit.to_string() }
}

fn fetched(repository: &Repository, what: &str, id: &str, depth: u8) -> Result<CommitId> {
    let missing = || not_fetched(repository, &format!("{what} ({})", short_id(id)), depth);
    repository.find(id).ok_or_else(missing)
}

fn not_fetched(repository: &Repository, what: &str, depth: u8) -> Failure {
    match repository.is_shallow() {
        true => Failure::input(format!("{what} is not in this shallow clone"))
            .hint(format_args!("give actions/checkout `fetch-depth: {depth}`")),
        false => Failure::input(format!("{what} is not in this clone"))
            .hint("fetch it in an earlier step, or give `base`"),
    }
}
