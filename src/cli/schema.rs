//! `caveat schema`

use std::process::ExitCode;

use super::output;
use crate::error::Result;
use crate::packet::Document;
use crate::render;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    output::print(&render::to_json(&schemars::schema_for!(Document))?)?;
    Ok(ExitCode::SUCCESS)
}
