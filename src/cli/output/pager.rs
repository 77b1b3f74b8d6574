//! Shows a long text a screen at a time, as git does.

use std::io::Write;
use std::process::{Command, Stdio};

/// False if no pager took the text, so that it is still to be printed.
pub fn page(text: &str) -> bool {
    let pager = ["CAVEAT_PAGER", "PAGER"].iter().find_map(|name| std::env::var(name).ok());
    let words = shlex::split(pager.as_deref().unwrap_or("less")).unwrap_or_default();
    let [program, arguments @ ..] = words.as_slice() else { return false };
    let mut command = Command::new(program);
    if std::env::var_os("LESS").is_none() {
        // Keep the colours, and quit at once if it all fits.
        command.env("LESS", "FRX");
    }
    let Ok(mut pager) = command.args(arguments).stdin(Stdio::piped()).spawn() else { return false };
    // A reader who quits early closes the pipe.
    let _ = pager.stdin.take().map(|mut pipe| pipe.write_all(text.as_bytes()));
    pager.wait().is_ok()
}
