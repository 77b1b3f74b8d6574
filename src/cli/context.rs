//! `caveat context`

use super::answer::AnswerFormat;
use super::selection::SelectionArgs;
use crate::capture::Workspace;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::map::context::{self, LEAST_BUDGET};
use crate::sources::Sources;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// The most lines that the text may take
    #[arg(long, value_name = "LINES", default_value_t = 400)]
    #[arg(value_parser = clap::value_parser!(u32).range(i64::from(LEAST_BUDGET)..))]
    budget: u32,
    #[arg(long, value_enum, default_value_t)]
    format: AnswerFormat,
}

pub fn run(Args { selection, budget, format }: Args) -> Result<()> {
    let (snapshot, cache) = selection.capture(&Workspace::discover()?, None)?;
    let sources = Sources::read(&snapshot, cache);
    format.print(&context::list(&Evidence::gather(&sources, 1, None), budget as usize))
}
