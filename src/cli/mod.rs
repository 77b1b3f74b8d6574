//! One file per command: read flags, call inward, print.

mod answer;
mod check;
mod ci;
mod claim;
mod completions;
mod context;
mod cycles;
mod graph;
mod hook;
mod mcp;
mod output;
mod packet;
mod record;
mod schema;
mod selection;
mod show;
mod tests;
mod verify;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::error::{Failure, Result};
use crate::words::printable;

/// Says what a change to a Python repository can reach, which tests can see it, and what could
/// not be seen. Advice only: there is no verdict.
#[derive(Parser)]
#[command(name = "caveat", version, max_term_width = 100)]
enum Command {
    /// Write the verification packet for the selected paths
    Packet(packet::Args),
    /// List the tests that can see the change, as pytest arguments
    Tests(tests::Args),
    /// Run those tests, and say whose failure each failure is
    Verify(verify::Args),
    /// Run the whole suite once, and keep what each test ran, to select fewer
    Record(record::Args),
    /// Look for defects in a packet, and see whether it is stale
    Check(check::Args),
    /// Show a saved packet in full
    Show(show::Args),
    /// Install, remove or run the hook for git's pushes or a coding agent's turns
    Hook(hook::Args),
    /// Serve review, verify, tests, why and context to a coding agent, over MCP on stdio
    Mcp,
    /// Report from a CI job
    Ci(ci::Args),
    /// Print the shortest chain from one file or symbol to another
    Why(why::Args),
    /// Print a reading list for the change: changed symbols, callers and tests
    Context(context::Args),
    /// Draw the reach of a change, or the package structure, as Mermaid
    Graph(graph::Args),
    /// List import cycles
    Cycles(cycles::Args),
    /// Record claims about code, and ask what was built on them
    Claim(claim::Args),
    /// Print the packet's JSON Schema
    Schema,
    /// Print shell completions
    Completions(completions::Args),
    /// Confine this process, and run the command in it
    #[command(hide = true)]
    Confine {
        rules: std::path::PathBuf,
        #[arg(last = true)]
        command: Vec<std::ffi::OsString>,
    },
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Packet(args) => packet::run(args),
            Self::Tests(args) => tests::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Record(args) => record::run(args),
            // Only `check` has an exit code of its own.
            Self::Check(args) => return check::run(args),
            Self::Show(args) => show::run(args),
            Self::Hook(args) => hook::run(args),
            Self::Mcp => mcp::run(),
            Self::Ci(args) => ci::run(args),
            Self::Why(args) => why::run(args),
            Self::Context(args) => context::run(args),
            Self::Graph(args) => graph::run(args),
            Self::Cycles(args) => cycles::run(args),
            Self::Claim(args) => claim::run(args),
            Self::Confine { rules, command } => {
                return crate::runtime::confine::enter(&rules, &command);
            }
            Self::Schema => schema::run(),
            Self::Completions(args) => completions::run(args, Self::command()),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let parsed = match Command::try_parse() {
        Ok(parsed) => parsed,
        Err(error) if !error.use_stderr() => error.exit(),
        Err(error) => {
            let _ = error.print();
            tests::after_wrong_usage();
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    let outcome = parsed.run();
    crate::runtime::process::obey_interrupt();
    outcome.unwrap_or_else(|failure| {
        report(&failure);
        ExitCode::from(failure.exit_code())
    })
}

fn report(failure: &Failure) {
    // Messages may span lines; nothing else in them may reach the terminal as a control.
    let shown = |text: &str| text.lines().map(printable).collect::<Vec<_>>().join("\n  ");
    output::say(format_args!("caveat: error: {}", shown(&failure.message)));
    if let Some(hint) = &failure.hint {
        output::say(format_args!("  hint: {}", shown(hint)));
    }
}
