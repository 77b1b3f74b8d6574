//! One claim file. The format is a contract, and a file only ever grows at its end: two branches
//! that change one claim then conflict in git, and two that change different claims never do.

use serde::{Deserialize, Serialize};

use super::subject::Subject;
use super::{Address, FOLDER, Id, canonical};
use crate::error::Result;
use crate::packet::vocabulary;
use crate::path::RepoPath;
use crate::render::{from_yaml, to_yaml};
use crate::text::{decode, is_valid};

/// The version of the format that this build reads and writes.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    format: u32,
    pub id: Id,
    pub kind: ClaimKind,
    /// Numbered from 1, and never empty.
    pub versions: Vec<Version>,
    /// Ask [`super::Claims`] whether a claim stands: a move can retract it from another file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retracted: Option<Retraction>,
}

vocabulary! {
    pub enum ClaimKind {
        Claim,
        RejectedAlternative,
    }
}

/// Whole in itself: nothing is inherited from the version before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Version {
    pub version: u32,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<Subject>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<ClaimEdge>,
}

/// Points from the claim that holds it to a version of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimEdge {
    pub kind: EdgeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub qualifier: Option<EdgeQualifier>,
    pub id: Id,
    pub version: u32,
}

vocabulary! {
    pub enum EdgeKind {
        BuiltOn,
        ConsideredAndRejected,
        DerivedFrom,
    }
}

vocabulary! {
    pub enum EdgeQualifier {
        /// The same claim, on code that is now somewhere else.
        Move,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retraction {
    pub why: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<Id>,
}

/// Whether `path` has to hold a claim. Other files in the folder, such as a README, are left alone.
pub fn is_claim_file(path: &RepoPath) -> bool {
    path.relative_to(FOLDER).is_some_and(|name| !name.contains('/') && !name.starts_with('.'))
        && matches!(path.extension(), Some("yaml" | "yml"))
}

impl Claim {
    pub fn new(
        id: Id,
        kind: ClaimKind,
        text: String,
        subjects: Vec<Subject>,
        edges: Vec<ClaimEdge>,
    ) -> Self {
        let versions = vec![Version { version: 1, text, subjects, edges }];
        Self { format: FORMAT, id, kind, versions, retracted: None }
    }

    /// An error is the words that follow the file's name.
    pub fn parse(path: &RepoPath, bytes: &[u8]) -> Result<Self, String> {
        // Its text is the user's, and a revision would write the damage back.
        if !is_valid(bytes) {
            return Err("is not UTF-8, so save it again as that".into());
        }
        let text = decode(bytes);
        let claim: Self = match canonical::read(&text) {
            Some(claim) => claim,
            None => from_yaml(&text).map_err(|failure| diagnose(&text, &failure.message))?,
        };
        claim.flaw(path).map_or(Ok(claim), Err)
    }

    pub fn latest(&self) -> &Version {
        &self.versions[self.versions.len() - 1]
    }

    /// An edge to the present version of this claim.
    pub fn edge(&self, kind: EdgeKind) -> ClaimEdge {
        ClaimEdge { kind, qualifier: None, id: self.id.clone(), version: self.latest().version }
    }

    /// The edge to the claim that this one was moved from.
    pub fn moved_from(&self) -> Option<&ClaimEdge> {
        self.latest().edges.iter().find(|edge| edge.is_move())
    }

    /// The text of its file. What the `old` file says stays as it was written, comments included,
    /// unless its layout is one that cannot be added to.
    pub fn to_text(&self, old: Option<(&Self, &[u8])>) -> Result<String> {
        let whole = to_yaml(self)?;
        let Some((old, bytes)) = old else { return Ok(whole) };
        let written = decode(bytes);
        let separator = if written.ends_with('\n') { "" } else { "\n" };
        let added = whole.strip_prefix(&to_yaml(old)?).unwrap_or_default();
        let appended = format!("{written}{separator}{added}");
        let is_faithful = Self::parse(&self.id.file(), appended.as_bytes()).as_ref() == Ok(self);
        let text = if is_faithful { appended } else { whole };
        Ok(if bytes.contains(&b'\r') { text.replace('\n', "\r\n") } else { text })
    }

    fn flaw(&self, path: &RepoPath) -> Option<String> {
        let is_numbered = self.versions.iter().zip(1..).all(|(it, number)| it.version == number);
        if self.format != FORMAT {
            Some(other_format(self.format))
        } else if path.file_name().strip_suffix(".yaml") != Some(&*self.id) {
            Some(format!("holds claim {0}, so it has to be named {0}.yaml", self.id))
        } else if self.versions.is_empty() || !is_numbered {
            Some("does not number its versions 1, 2, 3 and so on".into())
        } else if self.kind == ClaimKind::Claim && self.latest().subjects.is_empty() {
            Some("names no subject".into())
        } else {
            None
        }
    }
}

impl Version {
    pub fn is_on(&self, place: &Address) -> bool {
        self.subjects.iter().any(|subject| place.holds(subject))
    }
}

impl ClaimEdge {
    pub fn is_move(&self) -> bool {
        self.kind == EdgeKind::DerivedFrom && self.qualifier == Some(EdgeQualifier::Move)
    }
}

/// The line on which a version starts, or 1 if the file is laid out in some other way.
pub fn line_of(bytes: &[u8], version: u32) -> u32 {
    let start = format!("- version: {version}");
    decode(bytes).lines().zip(1..).find(|(line, _)| line.trim() == start).map_or(1, |(_, at)| at)
}

fn diagnose(text: &str, problem: &str) -> String {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return "holds a merge conflict".into();
    }
    match from_yaml(text) {
        Ok(Header { format }) if format != FORMAT => other_format(format),
        Ok(_) | Err(_) => format!("is not a claim: {problem}"),
    }
}

fn other_format(format: u32) -> String {
    format!("is of format {format}, and this caveat reads format {FORMAT}")
}
