//! `caveat cycles`

use super::answer::AnswerFormat;
use super::selection::open_cache;
use crate::capture::{self, Request, Workspace};
use crate::error::Result;
use crate::map::cycles;
use crate::sources::Sources;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: AnswerFormat,
}

pub fn run(Args { format }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let snapshot = capture::capture(&workspace, &Request::default())?;
    let sources = Sources::read(&snapshot, open_cache(&workspace));
    format.print(&cycles::find(&sources.graph()))
}
