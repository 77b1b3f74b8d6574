//! `caveat why`

use super::answer::AnswerFormat;
use super::selection::open_cache;
use crate::capture::{self, Request, Workspace};
use crate::error::Result;
use crate::map::why;
use crate::sources::Sources;

#[derive(clap::Args)]
pub struct Args {
    /// What depends: a file, FILE::Symbol, or a dotted name
    from: String,
    /// What it depends on, in the same forms
    to: String,
    #[arg(long, value_enum, default_value_t)]
    format: AnswerFormat,
}

pub fn run(Args { from, to, format }: Args) -> Result<()> {
    let workspace = Workspace::discover()?;
    let snapshot = capture::capture(&workspace, &Request::default())?;
    let sources = Sources::read(&snapshot, open_cache(&workspace));
    let graph = sources.graph();
    let locate = |text: &str| {
        let path = text.split("::").next().unwrap_or_default();
        let path = workspace.locate_arguments(&[path.into()]).unwrap_or_default();
        why::locate(&graph, text, path.first())
    };
    format.print(&why::ask(&snapshot, &graph, locate(&from)?, locate(&to)?)?)
}
