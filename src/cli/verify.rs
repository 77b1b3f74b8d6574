//! `caveat verify`

use super::output::{OutputArgs, save};
use super::packet::DeclaredArgs;
use super::record::{RecordArgs, verify_and_refresh};
use super::selection::SelectionArgs;
use crate::analyse::analyse;
use crate::capture::Workspace;
use crate::error::Result;
use crate::verify::RunOptions;

#[derive(clap::Args)]
#[command(after_help = "\
This runs the project's code. A failing test is run again (`verify.reruns`, default 2), and then \
in a copy of the base. Each command may take `verify.timeout` seconds (default 1800). The exit \
status is 0 whatever the tests do.")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    record: RecordArgs,
    /// Also run the commands in `verify.gate`, or without any the whole suite
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    declared: DeclaredArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// What runs the tests, such as `uv run pytest` or `python manage.py test` [default:
    /// `verify.command`, or else pytest, or Django's runner in a Django project without pytest]
    #[arg(last = true, value_name = "TEST-COMMAND")]
    command: Vec<String>,
}

pub fn run(Args { selection, record, full, declared, output, command }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let (snapshot, cache) = selection.capture(&workspace, output.output.as_deref())?;
    let record = record.open(&workspace, &snapshot);
    let document = analyse(&snapshot, &declared.options(), record.as_ref(), cache);
    let options = RunOptions {
        settings: snapshot.settings.verify.clone(),
        command,
        full,
        output: output.output.clone(),
        is_quiet: output.quiet,
        no_cache: selection.no_cache,
        ..RunOptions::default()
    };
    let document = verify_and_refresh(&workspace, &snapshot, &document, &options, record)?;
    // Saved first, so that an output that cannot be written does not cost the run.
    save(workspace.repository.as_ref(), &document);
    output.write(&document)
}
