//! Which pull request an event is about, and whether it has moved on.

use super::api::{Api, ApiFault};
use super::event::{PullRequest, Repo, WorkflowEvent, WorkflowRun};
use crate::render::escape::percent_encoded;

/// The pull request's number, unless it has moved on or closed. An artifact never chooses it:
/// `base_name` only picks among pull requests that all have the run's commit as their head.
pub fn number(
    api: &Api,
    event: &WorkflowEvent,
    base_name: Option<&str>,
) -> Result<Option<u64>, ApiFault> {
    match event {
        WorkflowEvent::PullRequest(pull) => Ok(Some(pull.number)),
        WorkflowEvent::WorkflowRun(run) => {
            let target = base_name.and_then(|name| name.strip_prefix("origin/"));
            let pulls = of_run(api, run)?;
            let aimed = pulls.iter().find(|pull| pull.base.branch.as_deref() == target);
            Ok(aimed.or(pulls.first()).map(|pull| pull.number))
        }
        WorkflowEvent::MergeGroup(_) | WorkflowEvent::Push(_) | WorkflowEvent::Other(_) => Ok(None),
    }
}

/// The pull request's head now, if the token may read it.
pub fn head(api: &Api, number: u64) -> Result<Option<String>, ApiFault> {
    match api.get::<serde_json::Value>(&format!("{}/pulls/{number}", api.repo)) {
        Ok(pull) => Ok(pull["head"]["sha"].as_str().map(str::to_owned)),
        Err(ApiFault::Refused { .. }) => Ok(None),
        Err(fault) => Err(fault),
    }
}

/// The event lists no pull request from a fork, and neither does the commit.
fn of_run(api: &Api, run: &WorkflowRun) -> Result<Vec<PullRequest>, ApiFault> {
    let name = |repo: &Option<Repo>| repo.as_ref()?.full_name.clone();
    let (Some(fork), Some(branch)) = (name(&run.head_repository), &run.head_branch) else {
        return Ok(Vec::new());
    };
    let head = percent_encoded(&format!("{}:{branch}", fork.split('/').next().unwrap_or_default()));
    let mut pulls: Vec<PullRequest> =
        api.list(&format!("{}/pulls?state=open&per_page=100&head={head}", api.repo))?;
    pulls.retain(|it| it.head.sha == run.head_sha && name(&it.head.repo).as_ref() == Some(&fork));
    Ok(pulls)
}
