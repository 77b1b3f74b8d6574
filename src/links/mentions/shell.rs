//! Command lines in documents, scripts and job files.

use memchr::memmem;

use crate::command_line::is_environment_manager;
use crate::text::is_among;

/// How much of a line is read on each side of a name, as a generated file may be one long line.
const MOST_BYTES: usize = 200;

/// Words after which a command starts.
const RUNNERS: &str = "$ % && || | run run: script: command: entry: exec sudo time uvx env then \
    do if RUN CMD ENTRYPOINT --";

/// Each place where `program` is run, with its offset and the words after it.
pub fn runs<'a>(text: &'a str, program: &str, is_prose: bool) -> Vec<(usize, Vec<&'a str>)> {
    let mut fences = None;
    let mut found = Vec::new();
    for at in memmem::find_iter(text.as_bytes(), program) {
        let rest = &text[at + program.len()..];
        if !rest.chars().next().is_none_or(|c| c.is_whitespace() || "`\"';".contains(c)) {
            continue;
        }
        let arguments = arguments(rest);
        let is_command = match position(line_before(text, at), is_prose) {
            Position::Command => true,
            // A lone name between backticks more often means the project.
            Position::Quoted => !arguments.is_empty(),
            Position::LineStart => {
                let mut is_fenced = || {
                    let fences = fences.get_or_insert_with(|| self::fences(text));
                    fences.partition_point(|it| *it < at) % 2 == 1
                };
                !is_prose || is_fenced()
            }
            Position::Elsewhere => false,
        };
        if is_command {
            found.push((at, arguments));
        }
    }
    found
}

/// Each `python -m module`, with its offset, the module and the words after it.
pub fn module_runs(text: &str) -> Vec<(usize, &str, Vec<&str>)> {
    let flags = memmem::find_iter(text.as_bytes(), "-m").filter_map(|at| {
        let rest = Some(&text[at + 2..]).filter(|rest| rest.starts_with([' ', '"']))?;
        let before = Some(line_before(text, at)).filter(|before| before.ends_with([' ', '"']))?;
        let mut words = before
            .rsplit([' ', '"', ','])
            .filter(|word| !word.is_empty() && !word.starts_with('-'));
        let is_python =
            |word: &str| word == "run" || word == "py" || word.to_lowercase().contains("python");
        words.next().filter(|word| is_python(word))?;
        let arguments = arguments(rest);
        let (module, arguments) = arguments.split_first()?;
        Some((at, *module, arguments.to_vec()))
    });
    flags.collect()
}

enum Position {
    Command,
    Quoted,
    LineStart,
    Elsewhere,
}

fn position(before: &str, is_prose: bool) -> Position {
    // `.venv/bin/shop`
    let before = match before.strip_suffix('/') {
        Some(folder) if folder.ends_with("bin") || folder.ends_with('.') => {
            folder.trim_end_matches(|c: char| !c.is_whitespace() && c != '`')
        }
        _ => before,
    };
    if before.ends_with('`') {
        return Position::Quoted;
    }
    let start = before.trim_end_matches(['"', '\'', '[', '@']);
    let is_spaced = start.is_empty() || start.ends_with(char::is_whitespace);
    let mut words =
        start.rsplit(|c: char| c.is_whitespace() || c == '`').filter(|word| !word.is_empty());
    match words.next() {
        None if is_prose && (start.len() >= 4 || start.contains('\t')) => Position::Quoted,
        None => Position::LineStart,
        Some(word) if word.ends_with("$(") => Position::Command,
        Some(_) if !is_spaced => Position::Elsewhere,
        // In prose, "run" and "if" are English, and `|` divides a table.
        Some("run") if is_prose && !words.next().is_some_and(is_environment_manager) => {
            Position::Elsewhere
        }
        Some("$" | "&&" | "uvx" | "sudo" | "run" | "run:") => Position::Command,
        Some(word) if word.ends_with("python") || word.ends_with("python3") => Position::Command,
        Some("-") if !is_prose => Position::LineStart,
        Some(word) if is_among(RUNNERS, word) || word.ends_with(';') || word.contains('=') => {
            match is_prose {
                true => Position::LineStart,
                false => Position::Command,
            }
        }
        Some(_) => Position::Elsewhere,
    }
}

fn line_before(text: &str, at: usize) -> &str {
    let near = &text[text.floor_char_boundary(at.saturating_sub(MOST_BYTES))..at];
    near.rsplit('\n').next().unwrap_or(near)
}

/// The words up to the end of the command, in shell form or as a list of strings.
fn arguments(rest: &str) -> Vec<&str> {
    let rest = &rest[..rest.floor_char_boundary(MOST_BYTES)];
    let command = rest.split(['\n', '`', ';', '|', '&', '#', ')', ']']).next().unwrap_or_default();
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', ',']));
    words.filter(|word| !word.is_empty()).collect()
}

/// The offsets of the lines that open and close blocks of code.
fn fences(text: &str) -> Vec<usize> {
    memmem::find_iter(text.as_bytes(), "```")
        .filter(|at| line_before(text, *at).trim().is_empty())
        .collect()
}
