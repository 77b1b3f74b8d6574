//! `caveat completions`

use super::output;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "caveat", &mut script);
    output::print(&String::from_utf8_lossy(&script))
}
