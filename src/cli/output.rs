//! Results go to stdout or a file, and talk goes to stderr.

pub mod destination;
mod pager;

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use serde_json::{Value, json};

use crate::capture::Workspace;
use crate::error::{Context, Failure, Result};
use crate::git::Repository;
use crate::packet::{Document, Impact};
use crate::render::notes::notes;
use crate::render::{self, Verbosity, unstyled};
use crate::settings::{Limits, Settings};
use crate::store::packets;
use crate::store::results::with_earlier_results;
use crate::words::printable;

/// How and where to write a document.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// [default: text on a terminal or with -q or -v; json, markdown or sarif for -o FILE.json,
    /// FILE.md or FILE.sarif; otherwise yaml]
    #[arg(long, value_enum)]
    format: Option<PacketFormat>,
    /// Write to FILE instead of stdout
    #[arg(short, long, value_name = "FILE", value_parser = destination::parser())]
    pub output: Option<PathBuf>,
    /// Only the summary, the findings and what `check` needs, in at most 16 KiB
    #[arg(long, conflicts_with = "verbose")]
    pub brief: bool,
    /// As text, only the short note that a push prints
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// As text or Markdown, every change, relationship, test, finding and gap
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum PacketFormat {
    Yaml,
    Json,
    Text,
    /// The pull-request comment
    Markdown,
    /// `path:line: message`, for editors
    Concise,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitLab's Code Quality report
    Gitlab,
}

impl OutputArgs {
    pub fn write(&self, document: &Document) -> Result<()> {
        if self.brief {
            // What a brief packet leaves out is saved for `show`.
            let repository = Workspace::discover().ok().and_then(|workspace| workspace.repository);
            save(repository.as_ref(), document);
            return self.write_brief(&json!(document.verification_packet), Some(&document.impact));
        }
        self.write_text(&match self.format() {
            PacketFormat::Yaml => render::to_yaml(document)?,
            PacketFormat::Json => render::to_json(document)?,
            PacketFormat::Text => render::text(document, self.verbosity(Verbosity::Normal)),
            PacketFormat::Markdown if self.verbose => render::markdown(document),
            PacketFormat::Markdown => {
                comment(&json!(document.verification_packet), &document.impact)?
            }
            PacketFormat::Concise | PacketFormat::Sarif | PacketFormat::Gitlab => {
                return self.write_notes(Some(&document.impact));
            }
        })
    }

    /// For the formats that hold a note for each line, and no packet.
    pub fn write_notes(&self, impact: Option<&Impact>) -> Result<()> {
        let impact = impact.ok_or_else(|| {
            Failure::input(
                "this packet is brief or has no evidence, so it has no lines to point at",
            )
            .hint("write it again without --brief")
        })?;
        self.write_text(&match self.format() {
            PacketFormat::Sarif => render::sarif(impact)?,
            PacketFormat::Gitlab => render::gitlab(impact)?,
            _ => render::concise(&notes(impact)),
        })
    }

    pub fn write_brief(&self, summary: &Value, impact: Option<&Impact>) -> Result<()> {
        self.write_text(&match (self.format(), impact) {
            (PacketFormat::Json, _) => render::brief(summary, impact, render::to_json)?,
            (PacketFormat::Markdown, _) => {
                render::brief(summary, impact, |packet| render::comment_around(packet, impact))?
            }
            (PacketFormat::Concise | PacketFormat::Sarif | PacketFormat::Gitlab, _) => {
                return self.write_notes(impact);
            }
            (PacketFormat::Text, Some(impact)) => render::brief_text(impact),
            (PacketFormat::Yaml | PacketFormat::Text, _) => {
                render::brief(summary, impact, render::to_yaml)?
            }
        })
    }

    /// Writes what is already rendered in `self.format()`.
    pub fn write_text(&self, text: &str) -> Result<()> {
        if self.format() != PacketFormat::Text {
            ensure_readable(text)?;
        }
        match (self.file(), self.format()) {
            (None, PacketFormat::Text) if self.verbose && self.is_on_a_terminal() => {
                page_styled(text)
            }
            (None, PacketFormat::Text) => print_styled(text),
            (None, _) => print(text),
            (Some(path), PacketFormat::Text) => write_file(path, &unstyled(text)),
            (Some(path), _) => write_file(path, text),
        }
    }

    pub fn format(&self) -> PacketFormat {
        let extension = self.file().and_then(Path::extension).and_then(|it| it.to_str());
        self.format.unwrap_or(match extension {
            Some("json") => PacketFormat::Json,
            Some("sarif") => PacketFormat::Sarif,
            Some("md") => PacketFormat::Markdown,
            Some("yaml" | "yml") => PacketFormat::Yaml,
            _ if self.quiet || self.verbose || self.is_on_a_terminal() => PacketFormat::Text,
            _ => PacketFormat::Yaml,
        })
    }

    pub fn verbosity(&self, default: Verbosity) -> Verbosity {
        match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Quiet,
            (false, true) => Verbosity::Verbose,
            (false, false) => default,
        }
    }

    pub fn is_on_a_terminal(&self) -> bool {
        self.file().is_none() && io::stdout().is_terminal()
    }

    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }
}

pub fn comment(summary: &Value, impact: &Impact) -> Result<String> {
    Ok(render::MARK.to_owned()
        + &render::comment(summary, impact, "With `-v`, caveat writes the rest.", None)?)
}

/// Saves the packet, where there is a place to save it. A failure costs only a line on stderr.
pub fn save(repository: Option<&Repository>, document: &Document) {
    let Some(repository) = repository else { return };
    // `show` and `check` take the newest packet, which must not hide what tests have found.
    let untested = Some(&document.impact).filter(|impact| impact.tests.verification.is_none());
    let saved = match untested.and_then(|impact| with_earlier_results(repository, impact, None)) {
        Some(joined) => packets::save_with_earlier_results(&repository.store_dir(), &joined),
        None => packets::save(&repository.store_dir(), document),
    };
    if let Err(failure) = saved {
        tell(failure);
    }
}

/// caveat never writes a packet that it would refuse to read.
fn ensure_readable(packet: &str) -> Result<()> {
    let (size, limit) = (packet.len() as u64, limits().packet_bytes);
    if size <= limit {
        return Ok(());
    }
    Err(Failure::input(format!("the packet takes {size} bytes, and the limit is {limit}"))
        .hint("add --brief, select fewer paths, or raise the setting `limits.packet-bytes`"))
}

/// A packet can be read anywhere, so a project or settings that are broken leave the defaults.
pub fn limits() -> Limits {
    let settings = Workspace::discover().and_then(|workspace| {
        Settings::load(|name| {
            fs::read(Some(workspace.root.join(name)).filter(|path| path.is_file())?).ok()
        })
    });
    settings.map(|settings| settings.limits).unwrap_or_default()
}

/// Writes a result. A reader that has gone away, as `head` does, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// Writes a result that holds ANSI styles, without them if stdout or `NO_COLOR` asks for that.
pub fn print_styled(text: &str) -> Result<()> {
    print(&as_stdout_takes(text))
}

fn page_styled(text: &str) -> Result<()> {
    let text = as_stdout_takes(text);
    if pager::page(&text) { Ok(()) } else { print(&text) }
}

fn as_stdout_takes(text: &str) -> String {
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => unstyled(text),
        ColorChoice::Auto | ColorChoice::Always | ColorChoice::AlwaysAnsi => text.to_owned(),
    }
}

/// Writes a line of talk. Unlike `eprintln!`, it does not panic when stderr is closed.
pub fn say(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Says `message` as a line of caveat's own, in which nothing can drive a terminal.
pub fn tell(message: impl Display) {
    say(format_args!("caveat: {}", printable(&message.to_string())));
}

/// Replaces the file at `path` in one step, so that no reader sees half of it.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    replace(path, text.as_bytes()).map_err(|error| {
        Failure::input(format!("cannot write {}: {}", path.display(), error.kind()))
            .hint("name a file in a folder that exists and that you may write to")
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe is written to, never replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .prefix(".caveat-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(target.parent().unwrap_or(&target))?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(&target)?;
    Ok(())
}
