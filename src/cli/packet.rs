//! `caveat packet`

use clap::value_parser;

use super::output::OutputArgs;
use super::record::RecordArgs;
use super::selection::SelectionArgs;
use crate::analysis::Options;
use crate::capture::Workspace;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// List consumers up to N import hops away; tests are selected at any depth
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    depth: u32,
    #[command(flatten)]
    declared: DeclaredArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::Args)]
pub struct DeclaredArgs {
    /// What the change is for, to be recorded in the packet
    #[arg(long, value_name = "TEXT")]
    objective: Option<String>,
    /// The review tier that you declare, from 0 to 3
    #[arg(long, value_parser = value_parser!(u8).range(..=3))]
    tier: Option<u8>,
}

impl DeclaredArgs {
    pub fn options(self) -> Options {
        Options { objective: self.objective, tier: self.tier, ..Options::default() }
    }
}

pub fn run(Args { selection, depth, declared, record, output }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let analysis = selection.open_lean(&workspace, output.output.as_deref())?;
    let options = Options { depth, ..declared.options() };
    let record = record.open(&workspace, analysis.snapshot());
    output.write(&analysis.packet(&options, record.as_ref()))
}
