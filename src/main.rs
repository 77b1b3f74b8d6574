use std::process::ExitCode;

// Also replaces `malloc`, where tree-sitter spends much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    caveat::run()
}
