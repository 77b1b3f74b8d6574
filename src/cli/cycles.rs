//! `caveat cycles`

use super::answer::AnswerFormat;
use super::selection::open_whole;
use crate::capture::Workspace;
use crate::error::Result;
use crate::map::cycles;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: AnswerFormat,
}

pub fn run(Args { format }: Args) -> Result<()> {
    format.print(&cycles::find(open_whole(&Workspace::discover()?)?.graph()))
}
