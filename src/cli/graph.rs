//! `caveat graph`

use super::answer::AnswerFormat;
use super::selection::{SelectionArgs, open_whole};
use crate::analysis::Options;
use crate::capture::Workspace;
use crate::error::Result;
use crate::map::picture;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Option<SelectionArgs>,
    #[arg(long, value_enum, default_value_t)]
    format: PictureFormat,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum PictureFormat {
    #[default]
    Mermaid,
    Json,
}

pub fn run(Args { selection, format }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let picture = match selection {
        Some(selection) => picture::reach(
            &selection.open(&workspace, None)?.packet(&Options::default(), None).impact,
        ),
        None => picture::structure(open_whole(&workspace)?.graph()),
    };
    match format {
        PictureFormat::Mermaid => AnswerFormat::Text.print(&picture),
        PictureFormat::Json => AnswerFormat::Json.print(&picture),
    }
}
