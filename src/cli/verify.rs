//! `caveat verify`

use super::output::{OutputArgs, save};
use super::packet::DeclaredArgs;
use super::record::{RecordArgs, verify_and_refresh};
use super::selection::SelectionArgs;
use crate::capture::Workspace;
use crate::error::Result;
use crate::settings::{Budget, Verify};
use crate::verify::RunOptions;

#[derive(clap::Args)]
#[command(after_help = "\
This runs the project's code. A failing test is run again (`verify.reruns`, default 2), and then \
in a copy of the base. Then the changed functions are called on both sides, and changed \
lines are taken out to see whether a test notices: always in a confined copy. Each command may take `verify.timeout` seconds (default 1800). The exit \
status is 0 whatever the tests do.")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    record: RecordArgs,
    /// Also run the commands in `verify.gate`, or without any the whole suite
    #[arg(long)]
    full: bool,
    /// How long to spend comparing the two sides' results and trying edits of the changed lines; 0
    /// does neither [default: `verify.budget`, or five times what the tests took, from 30 to 120]
    #[arg(long, value_name = "SECONDS")]
    budget: Option<Budget>,
    #[command(flatten)]
    declared: DeclaredArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// What runs the tests, such as `uv run pytest` or `python manage.py test` [default:
    /// `verify.command`, or else pytest, or Django's runner in a Django project without pytest]
    #[arg(last = true, value_name = "TEST-COMMAND")]
    command: Vec<String>,
}

pub fn run(
    Args { selection, record, full, budget, declared, output, command }: Args,
) -> Result<()> {
    let workspace = Workspace::discover()?;
    let analysis = selection.open(&workspace, output.output.as_deref())?;
    let snapshot = analysis.snapshot();
    let record = record.open(&workspace, snapshot);
    let document = analysis.packet(&declared.options(), record.as_ref());
    let options = RunOptions {
        settings: Verify {
            budget: budget.or(snapshot.settings.verify.budget),
            ..snapshot.settings.verify.clone()
        },
        command,
        full,
        output: output.output.clone(),
        is_quiet: output.quiet,
        ..RunOptions::default()
    };
    let document = verify_and_refresh(&workspace, &analysis, &document, &options, record)?;
    // Saved first, so that an output that cannot be written does not cost the run.
    save(workspace.repository.as_ref(), &document);
    output.write(&document)
}
