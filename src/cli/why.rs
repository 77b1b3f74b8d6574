//! `caveat why`

use super::answer::AnswerFormat;
use super::selection::open_whole;
use crate::capture::Workspace;
use crate::error::Result;
use crate::map::why;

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
    let analysis = open_whole(&workspace)?;
    let locate = |text: &str| {
        let path = text.split("::").next().unwrap_or_default();
        let path = workspace.locate_arguments(&[path.into()]).unwrap_or_default();
        why::locate(analysis.graph(), text, path.first())
    };
    format.print(&why::ask(&analysis, locate(&from)?, locate(&to)?)?)
}
