use std::process::ExitCode;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;

// Also replaces `malloc`, where tree-sitter spends much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    start_log();
    let _run = tracing::info_span!("caveat", pid = std::process::id()).entered();
    let (version, system) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    // Later arguments can hold a remote's URL, and so a password.
    let command = std::env::args_os().nth(1).unwrap_or_default();
    tracing::info!(version, system, processor = std::env::consts::ARCH, ?command);
    caveat::run()
}

/// `CAVEAT_LOG` writes each stage and its time to stderr. Worker processes inherit both.
fn start_log() {
    let level = match std::env::var("CAVEAT_LOG").unwrap_or_default().as_str() {
        "" | "0" => return,
        // The parser would take 1 for "errors only".
        "1" => LevelFilter::INFO,
        name => name.parse().unwrap_or(LevelFilter::INFO),
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_span_events(FmtSpan::CLOSE)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(std::io::stderr)
        .init();
}
