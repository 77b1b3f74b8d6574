//! `caveat graph`

use super::answer::AnswerFormat;
use super::selection::{SelectionArgs, open_cache};
use crate::analyse::{Options, analyse};
use crate::capture::{self, Request, Workspace};
use crate::error::Result;
use crate::map::picture;
use crate::sources::Sources;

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
        Some(selection) => {
            let (snapshot, cache) = selection.capture(&workspace, None)?;
            picture::reach(&analyse(&snapshot, &Options::default(), None, cache).impact)
        }
        None => {
            let snapshot = capture::capture(&workspace, &Request::default())?;
            picture::structure(&Sources::read(&snapshot, open_cache(&workspace)).graph())
        }
    };
    match format {
        PictureFormat::Mermaid => AnswerFormat::Text.print(&picture),
        PictureFormat::Json => AnswerFormat::Json.print(&picture),
    }
}
