//! `caveat check`

use std::process::ExitCode;

use super::output;
use super::show::PacketArg;
use crate::capture::Workspace;
use crate::error::Result;
use crate::{check, render};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    packet: PacketArg,
    /// Look at the packet alone, and do not compare it with the tree
    #[arg(long)]
    structure_only: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(Args { packet, structure_only, format }: Args) -> Result<ExitCode> {
    let (packet, file) = packet.read()?;
    let report = match structure_only {
        true => check::structure(&packet),
        false => check::against_tree(&packet, &Workspace::discover()?, &file)?,
    };
    output::print(&match format {
        Format::Text => report.text(),
        Format::Json => render::to_json(&report)?,
    })?;
    Ok(ExitCode::from(u8::from(!report.defects.is_empty())))
}
