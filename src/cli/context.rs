//! `caveat context`

use super::answer::AnswerFormat;
use super::record::RecordArgs;
use super::selection::SelectionArgs;
use crate::capture::Workspace;
use crate::error::Result;
use crate::map::context::{self, LEAST_BUDGET};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    record: RecordArgs,
    /// The most lines that the text may take
    #[arg(long, value_name = "LINES", default_value_t = 400)]
    #[arg(value_parser = clap::value_parser!(u32).range(i64::from(LEAST_BUDGET)..))]
    budget: u32,
    #[arg(long, value_enum, default_value_t)]
    format: AnswerFormat,
}

pub fn run(Args { selection, record, budget, format }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let analysis = selection.open(&workspace, None)?;
    let record = record.open(&workspace, analysis.snapshot());
    format.print(&context::list(&analysis.evidence(1, record.as_ref()), budget as usize))
}
