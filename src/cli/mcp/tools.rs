//! The tools that the server offers, and the command that each stands for.

use std::path::PathBuf;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::capture::{self, Workspace};
use crate::error::{Context, Failure, Result};
use crate::hook::base_of_checkout;

/// As many lines as an answer may have, less room for remarks.
const CONTEXT_LINES: u32 = 190;

pub struct Invocation {
    pub folder: PathBuf,
    pub arguments: Vec<String>,
    pub stdin: String,
}

#[derive(Deserialize, JsonSchema)]
struct Change {
    /// The change is what differs between the working tree and its merge base with this revision.
    /// Without `since` and `paths`, it is all that the checked-out branch has not yet merged.
    since: Option<String>,
    /// In place of `since`: changed files or folders, from the repository's root.
    paths: Option<Vec<String>>,
    /// With `paths`: the revision before the change. Without it, whole files count as changed.
    base: Option<String>,
    /// A folder of the repository. By default, the one that the server was started in.
    directory: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
struct Review {
    #[serde(flatten)]
    change: Change,
    /// Also list every consumer, test and gap.
    #[serde(default)]
    details: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Verify {
    #[serde(flatten)]
    change: Change,
    /// Seconds to spend on comparing results and trying edits, after the tests. 0 does neither.
    budget: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Why {
    /// What depends: a file, FILE::Symbol, or a dotted name.
    from: String,
    /// What it depends on, in the same forms.
    to: String,
    /// A folder of the repository. By default, the one that the server was started in.
    directory: Option<PathBuf>,
}

pub fn all() -> Vec<Tool> {
    fn tool<T: JsonSchema + 'static>(name: &'static str, says: &'static str) -> Tool {
        let annotations = ToolAnnotations::new().read_only(name != "verify");
        Tool::new(name, says, JsonObject::new()).with_input_schema::<T>().annotate(annotations)
    }
    vec![
        tool::<Review>(
            "review",
            "What a change breaks, weakens and reaches that its diff does not show. Runs no code.",
        ),
        tool::<Verify>(
            "verify",
            "Runs the tests that can see a change, before and after it. Says which failures it \
             caused, which results differ, and which changed lines no test checks.",
        ),
        tool::<Change>(
            "tests",
            "The tests that can see a change, as pytest arguments. Runs no code.",
        ),
        tool::<Why>("why", "The shortest chain of uses from one file or symbol to another."),
        tool::<Change>(
            "context",
            "The changed code with its old lines, and its nearest callers and tests.",
        ),
    ]
}

/// None if there is no such tool.
pub fn invocation(tool: &str, arguments: JsonObject) -> Option<Result<Invocation>> {
    Some(match tool {
        "review" => read(arguments).and_then(|Review { change, details }| {
            change.invocation(
                "packet",
                ["--format=text".to_owned()].into_iter().chain(details.then(|| "-v".into())),
            )
        }),
        "verify" => read(arguments).and_then(|Verify { change, budget }| {
            let budget = budget.map(|seconds| format!("--budget={seconds}"));
            change.invocation("verify", ["--format=text".to_owned()].into_iter().chain(budget))
        }),
        "tests" => read(arguments).and_then(|change: Change| change.invocation("tests", [])),
        "context" => read(arguments).and_then(|change: Change| {
            change.invocation("context", [format!("--budget={CONTEXT_LINES}")])
        }),
        "why" => read(arguments).and_then(|Why { from, to, directory }| {
            let arguments = vec!["why".to_owned(), "--".to_owned(), from, to];
            Ok(Invocation { folder: workspace(directory)?.root, arguments, stdin: String::new() })
        }),
        _ => return None,
    })
}

fn read<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).context("the arguments do not fit the tool's schema")
}

fn workspace(directory: Option<PathBuf>) -> Result<Workspace> {
    let folder = directory.unwrap_or_else(|| ".".into());
    Workspace::around(&folder.canonicalize().context(format!("cannot open {}", folder.display()))?)
}

impl Change {
    /// No value is an argument by itself, so none can be taken for a flag.
    fn invocation(
        self,
        command: &str,
        flags: impl IntoIterator<Item = String>,
    ) -> Result<Invocation> {
        let workspace = workspace(self.directory)?;
        let mut arguments = Vec::from_iter([command.to_owned()].into_iter().chain(flags));
        match (self.since, &self.paths, self.base) {
            (Some(since), None, None) => arguments.push(format!("--since={since}")),
            (None, Some(_), base) => {
                arguments.push("--paths-from=-".to_owned());
                arguments.extend(base.map(|base| format!("--base={base}")));
            }
            (None, None, None) => {
                let default_branch = capture::settings(&workspace)?.hook.default_branch;
                let base =
                    base_of_checkout(workspace.require_repository()?, default_branch.as_deref())?;
                arguments.push(format!("--since={}", base.name));
            }
            _ => return Err(Failure::input("give either `since`, or `paths` and perhaps `base`")),
        }
        let stdin = self.paths.iter().flatten().flat_map(|path| [path, "\0"]).collect();
        Ok(Invocation { folder: workspace.root, arguments, stdin })
    }
}
