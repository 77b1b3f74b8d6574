//! Results go to stdout or a file, and talk goes to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::packet::Document;

/// How and where to write a document.
#[derive(clap::Args)]
pub struct OutputArgs {
    #[arg(long)]
    format: Option<String>,
    /// Write to FILE instead of stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputArgs {
    pub fn write(&self, document: &Document) -> Result<()> {
        print(&serde_json::to_string(document).context("cannot write the packet")?)
    }
}

/// Writes a result. A reader that has gone away, as `head` does, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// Writes a line of talk. Unlike `eprintln!`, it does not panic when stderr is closed.
pub fn say(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
