//! The event that started the job, as far as caveat needs it.

use serde::Deserialize;

use super::runner;
use crate::error::{Context, Failure, Result};
use crate::text::decode;

pub enum WorkflowEvent {
    PullRequest(PullRequest),
    MergeGroup(MergeGroup),
    Push(PushEvent),
    WorkflowRun(WorkflowRun),
    /// One that names no change, such as `schedule`.
    Other(String),
}

#[derive(Deserialize)]
pub struct PullRequest {
    #[serde(default)]
    pub number: u64,
    pub base: Tip,
    pub head: Tip,
}

#[derive(Deserialize)]
pub struct Tip {
    pub sha: String,
    #[serde(rename = "ref")]
    pub branch: Option<String>,
    /// Absent once a fork is deleted.
    pub repo: Option<Repo>,
}

#[derive(Deserialize)]
pub struct Repo {
    pub full_name: Option<String>,
    pub default_branch: Option<String>,
}

#[derive(Deserialize)]
pub struct MergeGroup {
    pub base_sha: String,
    pub head_sha: String,
}

#[derive(Deserialize)]
pub struct PushEvent {
    pub before: String,
    pub after: String,
    #[serde(rename = "ref")]
    pub pushed_ref: Option<String>,
    pub repository: Option<Repo>,
}

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub id: Option<u64>,
    /// What started that run.
    pub event: Option<String>,
    pub head_sha: String,
    pub head_branch: Option<String>,
    pub head_repository: Option<Repo>,
}

impl WorkflowEvent {
    pub fn of_this_job() -> Result<Self> {
        let name = runner::require("GITHUB_EVENT_NAME")?;
        let file = runner::require("GITHUB_EVENT_PATH")?;
        let bytes = std::fs::read(&file).context(format!("cannot read the event in `{file}`"))?;
        Self::parse(&name, &decode(&bytes)).map_err(|error| {
            Failure::input(format!("`{file}` is not a {name} event: {error}"))
                .hint("leave GITHUB_EVENT_NAME and GITHUB_EVENT_PATH as the runner sets them")
        })
    }

    fn parse(name: &str, payload: &str) -> serde_json::Result<Self> {
        let payload: serde_json::Value = serde_json::from_str(payload)?;
        Ok(match name {
            "pull_request" | "pull_request_target" => {
                let pull = PullRequest::deserialize(&payload["pull_request"])?;
                let number = payload["number"].as_u64().unwrap_or(pull.number);
                Self::PullRequest(PullRequest { number, ..pull })
            }
            "merge_group" => Self::MergeGroup(MergeGroup::deserialize(&payload[name])?),
            "push" => Self::Push(PushEvent::deserialize(&payload)?),
            "workflow_run" => Self::WorkflowRun(WorkflowRun::deserialize(&payload[name])?),
            _ => Self::Other(name.to_owned()),
        })
    }

    /// The tip of the pull request that this event is about, if it is about one.
    pub fn pull_head(&self) -> Option<&str> {
        match self {
            Self::PullRequest(pull) => Some(&pull.head.sha),
            Self::WorkflowRun(run) => {
                let is_pull = run.event.as_deref().is_none_or(|event| event == "pull_request");
                is_pull.then_some(&run.head_sha)
            }
            Self::MergeGroup(_) | Self::Push(_) | Self::Other(_) => None,
        }
    }

    /// The run that analysed the change. Ids grow with time, and a re-run keeps its id.
    pub fn run_id(&self) -> Option<u64> {
        match self {
            Self::WorkflowRun(run) => run.id,
            Self::PullRequest(_) | Self::MergeGroup(_) | Self::Push(_) | Self::Other(_) => {
                runner::variable("GITHUB_RUN_ID")?.parse().ok()
            }
        }
    }
}
