//! `caveat graph`

use std::process::ExitCode;

use crate::error::{Failure, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    Err(Failure::input("this command is not built yet"))
}
