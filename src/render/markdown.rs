//! The pull-request comment: what to know in ten seconds, and the rest folded away below.

use std::fmt::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::details::{self, ChainDisplay};
use super::escape::{code, fenced, percent_encoded, sentence};
use super::outline::{OutlineSection, Row, Tone};
use super::{edited, mermaid, overview, to_yaml};
use crate::error::Result;
use crate::packet::{Capture, Document, Impact};
use crate::words::shortened;

/// How many packages, and how many changed files, the picture shows.
const PICTURE_NODES: usize = 5;
const MOST_HEADLINE_CHARS: usize = 200;

/// Tells capture that a file is caveat's own output, and so no input.
const MARK: &str = "<!-- caveat packet -->\n";

/// The comment with the whole population.
pub fn markdown(document: &Document) -> String {
    MARK.to_owned() + &CommentBody::new(document, None).write(Cut::NONE, "")
}

/// A packet that was read back, whose summary a person may have edited or written.
pub fn markdown_as_written(written: &Value, document: Option<&Document>) -> String {
    let bare =
        || CommentBody { lead: "### Verification packet\n".into(), ..CommentBody::default() };
    let mut comment = document.map_or_else(bare, |document| CommentBody::new(document, None));
    comment.summary = summary(written);
    let edits = edited::section(written, document);
    if !edits.is_empty() {
        write_section(&mut comment.lead, &edits, &code);
    }
    MARK.to_owned() + &comment.write(Cut::NONE, "")
}

/// The headline, over a packet that holds all the rest.
pub fn markdown_around(packet: &Value, impact: Option<&Impact>) -> Result<String> {
    let headline = impact.map_or_else(|| "Verification packet".into(), overview::tier);
    let headline = sentence(&shortened(&headline, MOST_HEADLINE_CHARS));
    Ok(format!("{MARK}### caveat · {headline}\n\n{}", fenced("yaml", '`', &to_yaml(packet)?)))
}

/// The comment in at most `budget` bytes. Where it is cut, it counts what is shown and what is
/// left out, and adds `rest`: a sentence of trusted Markdown that says where to find the rest.
/// With `files`, the trusted address below which `COMMIT/PATH` shows a file, the places in the part
/// that is not folded are links.
pub fn markdown_within(
    document: &Document,
    budget: usize,
    rest: &str,
    files: Option<&str>,
) -> String {
    let comment = CommentBody::new(document, files);
    // No line is shorter than this, so a cut that keeps more lines cannot fit.
    let most = budget / "- a\n".len();
    for (picture, summary) in [(true, true), (false, true), (false, false)] {
        let write = |lines| comment.write(Cut { lines, picture, summary }, rest);
        if write(0).len() <= budget {
            let (mut fits, mut too_many) = (0, most + 1);
            while too_many - fits > 1 {
                let lines = fits.midpoint(too_many);
                if write(lines).len() <= budget { fits = lines } else { too_many = lines }
            }
            return write(fits);
        }
    }
    let tier = document.impact.review.tier.in_force();
    let least = format!("### caveat: tier {tier}\n\nThe report does not fit here. {rest}\n");
    least[..least.floor_char_boundary(budget)].to_owned()
}

#[derive(Default)]
struct CommentBody {
    lead: String,
    /// Each title with its lines.
    folds: Vec<(String, Vec<String>)>,
    picture: Option<String>,
    summary: String,
}

/// What to keep of the folded part.
#[derive(Clone, Copy)]
struct Cut {
    /// Of each fold.
    lines: usize,
    picture: bool,
    summary: bool,
}

/// Writes a name or a place as Markdown.
type WritePlace<'a> = &'a dyn Fn(&str) -> String;

impl Cut {
    const NONE: Self = Self { lines: usize::MAX, picture: true, summary: true };
}

impl CommentBody {
    fn new(document: &Document, files: Option<&str>) -> Self {
        let impact = &document.impact;
        let linked =
            |text: &str| match files.and_then(|files| address(files, &impact.capture, text)) {
                Some(address) => format!("[{}]({address})", code(text)),
                None => code(text),
            };
        let (tier, subject) = (overview::tier(impact), overview::subject(impact));
        let mut lead = format!("### caveat · {}\n\n{}\n", sentence(&tier), sentence(&subject));
        let mut folds = Vec::new();
        for section in overview::sections(impact) {
            let room = section.lines.div_ceil(2);
            // Saying that one line was left out would take that line.
            let is_one_over = section.height() - section.pinned.len() == room + 1;
            let short = section.shortened(room + usize::from(is_one_over));
            write_section(&mut lead, &short, &linked);
            if section.height() > short.height() && !section.is_sample {
                folds.push((format!("{}, in full", section.title), lines(&section)));
            }
        }
        let details = details::sections(impact, ChainDisplay::Omitted);
        folds.extend(details.iter().map(|section| (section.title.to_owned(), lines(section))));
        let picture = mermaid::reach(impact, PICTURE_NODES).map(|picture| {
            let key = "Arrows lead from packages, with their number of files, to what they depend \
                       on. A thick one uses a changed symbol.";
            // The format's reference checker takes the first fence of backticks for the packet.
            format!("{}\n{key}\n", fenced("mermaid", '~', &picture))
        });
        Self { lead, folds, picture, summary: summary(&document.verification_packet) }
    }

    fn write(&self, cut: Cut, rest: &str) -> String {
        let mut out = self.lead.clone();
        out.push('\n');
        let mut left_out = Vec::new();
        for (title, lines) in &self.folds {
            let shown = lines.len().min(cut.lines);
            let mut body = lines[..shown].concat();
            if shown < lines.len() {
                let rest = lines.len() - shown;
                let counts = format!("{shown} of {} lines shown, {rest} left out", lines.len());
                let _ = writeln!(body, "\n{counts}.");
                left_out.push(format!("{title}: {counts}."));
            }
            write_fold(&mut out, title, &body);
        }
        match &self.picture {
            Some(picture) if cut.picture => write_fold(&mut out, "Picture of the reach", picture),
            Some(_) => left_out.push("The picture is left out.".into()),
            None => {}
        }
        match cut.summary {
            true => write_fold(&mut out, "Verification packet", &self.summary),
            false => left_out.push("The verification packet is left out.".into()),
        }
        if !left_out.is_empty() {
            let _ = writeln!(out, "\n**Cut to fit.** {} {rest}", left_out.join(" "));
        }
        out + "\n<sub>Advice only. Focused tests do not replace the project's own gate.</sub>\n"
    }
}

/// Where `PATH:LINE` can be seen, if it is a line of a captured file.
fn address(files: &str, capture: &Capture, place: &str) -> Option<String> {
    // A link whose text holds `]:` can read as a definition, which is not shown.
    let (path, line) = place.rsplit_once(':').filter(|_| !place.contains(']'))?;
    let line: u32 = line.parse().ok().filter(|_| capture.roster.contains_key(path))?;
    let commit =
        capture.commit.as_ref().filter(|id| id.bytes().all(|it| it.is_ascii_hexdigit()))?;
    Some(format!("{files}/{commit}/{}#L{line}", percent_encoded(path)))
}

fn summary(summary: &impl Serialize) -> String {
    let yaml = to_yaml(&json!({"verification_packet": summary}));
    fenced("yaml", '`', &yaml.expect("a JSON value can be written as YAML"))
}

fn write_fold(out: &mut String, title: &str, body: &str) {
    let _ = write!(out, "<details><summary>{title}</summary>\n\n{body}\n</details>\n");
}

/// A section of one row, or of one that leads the others, has it on the line of its title.
fn write_section(out: &mut String, section: &OutlineSection, place: WritePlace) {
    let mut rows = section.rows.as_slice();
    let mut lines = Vec::new();
    let _ = write!(out, "\n**{}**", section.title);
    if let [first, others @ ..] = rows
        && first.tone != Tone::Alert
        && first.name.is_empty()
        && (section.is_sample || others.len() + section.left_out == 0)
    {
        let _ = write!(out, " · {}", line(first, place));
        push_children(&mut lines, first, 0, place);
        rows = others;
    }
    rows.iter().for_each(|row| push_lines(&mut lines, row, 0, place));
    lines.extend(section.rest().map(|rest| format!("- {rest}, listed below\n")));
    section.pinned.iter().for_each(|row| push_lines(&mut lines, row, 0, place));
    let _ = write!(out, "\n{}", lines.concat());
}

fn lines(section: &OutlineSection) -> Vec<String> {
    let mut lines = Vec::new();
    section.all_rows().for_each(|row| push_lines(&mut lines, row, 0, &code));
    lines
}

fn push_lines(lines: &mut Vec<String>, row: &Row, indent: usize, place: WritePlace) {
    lines.push(format!("{:indent$}- {}\n", "", line(row, place)));
    push_children(lines, row, indent + 2, place);
}

fn push_children(lines: &mut Vec<String>, row: &Row, indent: usize, place: WritePlace) {
    row.children.iter().for_each(|child| push_lines(lines, child, indent, place));
    if row.left_out > 0 {
        let words = if row.children.is_empty() { "listed below" } else { "more, listed below" };
        lines.push(format!("{:indent$}- {} {words}\n", "", row.left_out));
    }
}

fn line(row: &Row, place: WritePlace) -> String {
    let verbatim = |text: &str| if text.is_empty() { String::new() } else { place(text) };
    let (name, says) = (verbatim(&row.name), sentence(&row.says));
    let between = if !name.is_empty() && says.starts_with('`') { " · " } else { " " };
    let words = [name, says].join(between);
    match (words.trim_matches(' '), row.place.as_str()) {
        (words, "") => words.to_owned(),
        (words, at) if words.ends_with(':') => format!("{words} {}", place(at)),
        (words, at) => format!("{words} · {}", place(at)),
    }
}
