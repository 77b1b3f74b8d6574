//! The runner's side of a step: its variables, its files and the commands that it reads in the log.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;

use crate::error::{Context, Failure, Result};
use crate::words::one_line;
use crate::words::printable;

/// What would let a child process write to GitHub, or to later steps.
pub const POWERS: [&str; 6] = [
    "GITHUB_TOKEN",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

/// The runner cuts a message at 4,096 UTF-16 units, and a character is at most two.
const MOST_MESSAGE_CHARS: usize = 2000;

/// There is no `Error`: caveat only advises.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Warning,
    Notice,
}

/// A variable's value, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn require(name: &str) -> Result<String> {
    variable(name).ok_or_else(|| {
        Failure::input(format!("{name} is not set"))
            .hint("outside GitHub Actions, use `caveat packet --format markdown`")
    })
}

/// The repository's page.
pub fn site() -> Option<String> {
    Some(format!("{}/{}", variable("GITHUB_SERVER_URL")?, variable("GITHUB_REPOSITORY")?))
}

pub fn add_to_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", &format!("{markdown}\n"))
}

pub fn set_output(name: &str, value: &str) -> Result<()> {
    if !value.contains(['\n', '\r']) {
        return append("GITHUB_OUTPUT", &format!("{name}={value}\n"));
    }
    let end = unguessable()?;
    append("GITHUB_OUTPUT", &format!("{name}<<{end}\n{value}\n{end}\n"))
}

/// The lines between which the runner obeys no command.
pub fn quoting_lines() -> Result<(String, String)> {
    let token = unguessable()?;
    // What is quoted may have ended without a newline.
    Ok((format!("::stop-commands::{token}\n"), format!("\n::{token}::\n")))
}

/// `message` as one line in which the runner finds no command.
pub fn log_line(message: impl Display) -> String {
    format!("caveat: {}", inert(&one_line(message)))
}

pub fn annotation(level: Level, properties: &[(&str, String)], message: &str) -> String {
    let data = |text: &str| inert(text).replace('%', "%25");
    let property = |(name, value): &(&str, String)| {
        format!("{name}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<String> = properties.iter().map(property).collect();
    let message: String = printable(message).chars().take(MOST_MESSAGE_CHARS).collect();
    format!("::{level} {}::{}\n", properties.join(","), data(&message))
}

/// The old form of a command, `##[name]`, counts anywhere in a line.
fn inert(text: &str) -> String {
    printable(text).replace("##[", "##\\[")
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .context(format_args!("cannot write to {name}"))
}

fn unguessable() -> Result<String> {
    let half = || getrandom::u64().map_err(|it| Failure::input(format!("no randomness: {it}")));
    Ok(format!("{:016x}{:016x}", half()?, half()?))
}
