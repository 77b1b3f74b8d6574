//! One comment on a pull request, kept up to date.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::api::{Api, ApiFault};
use super::{Report, WorkflowEvent, pulls};
use crate::error::Result;

const MARKER: &str = "<!-- caveat comment ";

const TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(400);
/// Advice is not worth a longer wait, which a job is billed for.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

const FROM_ARTIFACT: &str =
    "\n<sub>From the pull request's own run, which its author can alter.</sub>\n";

pub struct Comment<'a> {
    pub event: &'a WorkflowEvent,
    /// The pull request's commit that the report is about.
    pub commit: &'a str,
    pub report: &'a Report,
    /// Whom the token writes as, if GitHub will not say.
    pub bot: &'a str,
    /// Start none for a report with nothing to act on.
    pub only_when_needed: bool,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Posting {
    #[strum(to_string = "the comment was posted")]
    Posted,
    #[strum(to_string = "the comment was updated")]
    Updated,
    #[strum(to_string = "the comment is up to date")]
    Unchanged,
    #[strum(to_string = "no comment was started, as there is nothing to act on at tier 0")]
    TierZero,
    #[strum(to_string = "no comment was started, as there is nothing to act on")]
    NotNeeded,
    #[strum(to_string = "no comment was started, as there is no report")]
    NoReport,
    #[strum(to_string = "the comment was left alone, as the pull request has a newer commit")]
    Superseded,
    #[strum(to_string = "no comment, as no open pull request has this run's commit as its head")]
    NoPullRequest,
}

#[derive(Deserialize)]
struct Posted {
    id: u64,
    user: Option<Account>,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Account {
    login: String,
}

/// Each try starts from the list, as a write that seemed to fail may have been carried out.
pub fn keep_one(api: &Api, comment: &Comment) -> Result<Posting> {
    let body = comment.body();
    let mut tries = 1;
    loop {
        match comment.try_once(api, &body) {
            Err(ApiFault::Passing { wait, .. }) if tries < TRIES && wait <= LONGEST_WAIT => {
                std::thread::sleep(wait.max(PAUSE * tries));
                tries += 1;
            }
            outcome => return Ok(outcome?),
        }
    }
}

impl Comment<'_> {
    fn body(&self) -> String {
        let commit: String = self.commit.chars().filter(char::is_ascii_hexdigit).collect();
        let run = self.event.run_id().unwrap_or(0);
        let marker = format!("{MARKER}commit={commit} run={run} -->\n");
        let origin = match self.event {
            WorkflowEvent::WorkflowRun(_) if self.report.outcome.is_ok() => FROM_ARTIFACT,
            _ => "",
        };
        [&marker, &self.report.comment(), origin].concat()
    }

    fn try_once(&self, api: &Api, body: &str) -> Result<Posting, ApiFault> {
        let document = self.report.outcome.as_ref().ok();
        let base = document.and_then(|it| it.impact.capture.selection.base_name.as_deref());
        let Some(number) = pulls::number(api, self.event, base)? else {
            return Ok(Posting::NoPullRequest);
        };
        let thread = format!("{}/issues/{number}/comments", api.repo);
        let own = own_comments(api, &thread, &self.author(api)?)?;
        if self.is_superseded(api, number, &own)? {
            return Ok(Posting::Superseded);
        }
        match (own.is_empty(), self.report.tier()) {
            (false, _) => update(api, &own, body),
            (true, None) => Ok(Posting::NoReport),
            (true, _) if self.only_when_needed && !self.report.needs_attention() => {
                Ok(Posting::NotNeeded)
            }
            (true, Some(0)) if !self.report.needs_attention() => Ok(Posting::TierZero),
            (true, Some(_)) => {
                let posted: Posted = api.post(&thread, &json!({"body": body}))?;
                // Another run may have started a comment at the same moment.
                let author = posted.user.map(|user| user.login).unwrap_or_default();
                let own = own_comments(api, &thread, &author)?;
                if own.len() > 1 && self.is_superseded(api, number, &own)? {
                    // The oldest is the one that the newer run keeps.
                    if own[0].id != posted.id {
                        remove(api, posted.id)?;
                    }
                    return Ok(Posting::Superseded);
                }
                update(api, &own, body).map(|_| Posting::Posted)
            }
        }
    }

    fn author(&self, api: &Api) -> Result<String, ApiFault> {
        match api.get::<Account>("/user") {
            Ok(user) => Ok(user.login),
            Err(ApiFault::Refused { status: 403 | 404, .. }) => Ok(self.bot.to_owned()),
            Err(fault) => Err(fault),
        }
    }

    fn is_superseded(&self, api: &Api, number: u64, own: &[Posted]) -> Result<bool, ApiFault> {
        let is_newer = |(commit, run): (&str, u64)| {
            commit != self.commit && self.event.run_id().is_some_and(|ours| run > ours)
        };
        Ok(own.iter().filter_map(Posted::stamp).any(is_newer)
            || pulls::head(api, number)?.is_some_and(|head| head != self.commit))
    }
}

impl Posted {
    /// The commit and the run that its marker names.
    fn stamp(&self) -> Option<(&str, u64)> {
        let (stamp, _) = self.body.as_ref()?.strip_prefix(MARKER)?.split_once(" -->")?;
        let (commit, run) = stamp.strip_prefix("commit=")?.split_once(" run=")?;
        Some((commit, run.parse().ok()?))
    }
}

/// Oldest first. Anyone can paste the marker, and other workflows share the author.
fn own_comments(api: &Api, thread: &str, author: &str) -> Result<Vec<Posted>, ApiFault> {
    let mut comments: Vec<Posted> = api.list(&format!("{thread}?per_page=100"))?;
    comments.retain(|comment| {
        comment.user.as_ref().is_some_and(|user| user.login.eq_ignore_ascii_case(author))
            && comment.body.as_ref().is_some_and(|body| body.starts_with(MARKER))
    });
    Ok(comments)
}

/// Gives the oldest comment the body, and removes the others.
fn update(api: &Api, own: &[Posted], body: &str) -> Result<Posting, ApiFault> {
    let Some((kept, extra)) = own.split_first() else { return Ok(Posting::Unchanged) };
    let is_current = kept.body.as_deref().map(str::trim_end) == Some(body.trim_end());
    if !is_current {
        api.patch(&path(api, kept.id), &json!({"body": body})).map_err(|fault| match fault {
            ApiFault::Refused { status: 404, .. } => {
                ApiFault::Passing { why: "the comment was deleted".into(), wait: Duration::ZERO }
            }
            other => other,
        })?;
    }
    extra.iter().try_for_each(|comment| remove(api, comment.id))?;
    Ok(if is_current { Posting::Unchanged } else { Posting::Updated })
}

fn remove(api: &Api, id: u64) -> Result<(), ApiFault> {
    match api.delete(&path(api, id)) {
        Err(ApiFault::Refused { status: 404, .. }) => Ok(()),
        result => result,
    }
}

fn path(api: &Api, id: u64) -> String {
    format!("{}/issues/comments/{id}", api.repo)
}
