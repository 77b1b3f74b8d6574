//! `caveat check`

use std::process::ExitCode;

use super::answer::AnswerFormat;
use super::show::PacketArg;
use crate::capture::Workspace;
use crate::check;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    packet: PacketArg,
    /// Look at the packet alone, and do not compare it with the tree
    #[arg(long)]
    structure_only: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: AnswerFormat,
}

pub fn run(Args { packet, structure_only, format }: Args) -> Result<ExitCode> {
    let (packet, file) = packet.read()?;
    let report = match structure_only {
        true => check::structure(&packet),
        false => check::against_tree(&packet, &Workspace::discover()?, &file)?,
    };
    format.print_as(&report, check::CheckReport::text)?;
    Ok(ExitCode::from(u8::from(!report.defects.is_empty())))
}
