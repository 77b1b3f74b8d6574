//! What a report says of single lines, for annotations, editors, scanners and agents.

use crate::packet::{
    GapScope, Impact, Location, MOST_OF_A_KIND, Remark, Rule, Run, RunClass, Verification, digest,
};
use crate::path::RepoPath;
use crate::words::{count, without_parameters};

pub struct Note {
    pub kind: NoteKind,
    pub at: Location,
    pub last_line: u32,
    pub message: String,
    /// The edit that brought it about, if that is elsewhere.
    pub cause: Option<Location>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoteKind {
    Finding(Rule),
    Regression,
    Differs,
    NotChecked,
    NotTaken,
    NotRun,
    Question,
    NotSeen,
}

impl NoteKind {
    /// A rule's name, or a word in the same style.
    pub fn id(self) -> String {
        self.title().replace(' ', "-")
    }

    pub fn title(self) -> String {
        match self {
            Self::Finding(rule) => return rule.to_string(),
            Self::Regression => "regression",
            Self::Differs => "differs",
            Self::NotChecked => "not checked",
            Self::NotTaken => "not taken",
            Self::NotRun => "not run",
            Self::Question => "question",
            Self::NotSeen => "not seen",
        }
        .to_owned()
    }

    pub fn means(self) -> &'static str {
        match self {
            Self::Finding(rule) => rule.means(),
            Self::Regression => "A test fails now, and did not at the base.",
            Self::Differs => "A changed function gives another result than at the base.",
            Self::NotChecked => "Tests run a changed line, and none fails without it.",
            Self::NotTaken => "No test takes one way out of a changed condition.",
            Self::NotRun => "No test ran a changed line.",
            Self::Question => "Only a person can say whether this is meant.",
            Self::NotSeen => "A place that analysis cannot follow could hide a link to the change.",
        }
    }

    /// Whether something is likely to be wrong, and not only worth a look.
    pub fn is_warning(self) -> bool {
        match self {
            Self::Finding(rule) => !matches!(
                rule,
                Rule::PublicExportChanged | Rule::HttpContractChanged | Rule::UntestedChange
            ),
            kind => matches!(kind, Self::Regression | Self::Differs),
        }
    }
}

impl Note {
    fn new(kind: NoteKind, (message, at): Remark) -> Self {
        Self { kind, last_line: at.line, at, message, cause: None }
    }

    /// What tells it from the others, and stays the same when lines move.
    pub fn identity(&self) -> String {
        format!("{} {} {}", self.kind.id(), self.at.path, self.message)
    }
}

pub fn notes(impact: &Impact) -> Vec<Note> {
    let findings = impact.findings.iter().map(|finding| {
        let (cause, at) = (&finding.cause, digest::finding_place(finding));
        let note = Note::new(NoteKind::Finding(finding.rule), (digest::finding_says(finding), at));
        Note { cause: Some(cause.at.clone()).filter(|it| *it != note.at), ..note }
    });
    let regressions = impact.tests.runs.iter().filter(|run| run.class == RunClass::Regression);
    let regressions = regressions.filter_map(|run| regression(impact, run));
    let ran = impact.tests.verification.iter().filter(|ran| ran.matches_state);
    let questions = impact.review.questions.iter();
    let questions =
        questions.map(|it| Note::new(NoteKind::Question, (it.asks.clone(), it.at.clone())));
    let gaps = digest::gaps(impact, GapScope::Change).into_iter().filter_map(|gap| {
        let at = Location::new(&gap.path, gap.line?);
        Some(Note::new(NoteKind::NotSeen, (format!("{} {}", gap.path, gap.reason), at)))
    });
    findings.chain(regressions).chain(ran.flat_map(of_run)).chain(questions).chain(gaps).collect()
}

/// It stands on the test's line that leads to the change, if that is known.
fn regression(impact: &Impact, run: &Run) -> Option<Note> {
    let path = RepoPath::new(run.id.split("::").next()?)?;
    let test = impact.tests.selected.iter().find(|it| it.id == without_parameters(&run.id));
    let step = test.and_then(|it| impact.tests.reason(it).next()).filter(|it| it.path == path);
    let detail = run.detail.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    let message = format!("`{}` {}{detail}", run.id, digest::class_means(run.class));
    let at = Location::new(&path, step.and_then(|it| it.line).unwrap_or(1));
    Some(Note::new(NoteKind::Regression, (message, at)))
}

fn of_run(ran: &Verification) -> Vec<Note> {
    let kinds = [NoteKind::Differs, NoteKind::NotChecked, NoteKind::NotTaken];
    let remarks = kinds.into_iter().zip(ran.remarks()).flat_map(|(kind, (_, remarks))| {
        remarks.into_iter().take(MOST_OF_A_KIND).map(move |remark| Note::new(kind, remark))
    });
    let unrun = ran.lines_not_run.iter().flatten().flat_map(|file| {
        file.lines.chunk_by(|line, next| line + 1 == *next).map(|lines| {
            let says = format!("No selected test ran {} here.", count(lines.len(), "changed line"));
            let note = Note::new(NoteKind::NotRun, (says, Location::new(&file.path, lines[0])));
            Note { last_line: lines[lines.len() - 1], ..note }
        })
    });
    remarks.chain(unrun).collect()
}
