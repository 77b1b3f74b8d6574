//! `caveat packet`

use std::process::ExitCode;

use clap::value_parser;

use super::output::OutputArgs;
use super::record::RecordArgs;
use super::selection::SelectionArgs;
use crate::analyse::{Options, analyse};
use crate::capture::Workspace;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// List consumers up to N import hops away; tests are selected at any depth
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    depth: u32,
    /// What the change is for, to be recorded in the packet
    #[arg(long, value_name = "TEXT")]
    objective: Option<String>,
    /// The review tier that you declare, from 0 to 3
    #[arg(long, value_parser = value_parser!(u8).range(..=3))]
    tier: Option<u8>,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(Args { selection, depth, objective, tier, record, output }: Args) -> Result<ExitCode> {
    let workspace = Workspace::discover()?;
    let (snapshot, cache) = selection.capture_in(&workspace, output.output.as_deref())?;
    let (options, record) =
        (Options { depth, objective, tier }, record.open(&workspace, &snapshot));
    output.write(&analyse(&snapshot, &options, record.as_ref(), cache))?;
    Ok(ExitCode::SUCCESS)
}
