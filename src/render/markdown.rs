//! The whole report in Markdown, as a job's summary shows it.

use std::fmt::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::details::{self, ChainDisplay};
use super::escape::{code, fenced, percent_encoded, sentence};
use super::outline::{OutlineSection, Row, Tone};
use super::{edited, head, mermaid, overview, to_yaml};
use crate::packet::{Capture, Document};

/// How many packages, and how many changed files, the picture shows.
const PICTURE_NODES: usize = 5;

/// Tells capture that a file is caveat's own output, and so no input.
pub const MARK: &str = "<!-- caveat packet -->\n";

pub fn markdown(document: &Document) -> String {
    MARK.to_owned() + &Page::new(document, None).write(Cut::NONE, "")
}

/// A packet that was read back, whose summary a person may have edited or written.
pub fn markdown_as_written(written: &Value, document: Option<&Document>) -> String {
    let bare = || Page { lead: "### Verification packet\n".into(), ..Page::default() };
    let mut page = document.map_or_else(bare, |document| Page::new(document, None));
    page.summary = summary(written);
    let edits = edited::section(written, document);
    if !edits.is_empty() {
        write_section(&mut page.lead, &edits, &Markup::default());
    }
    MARK.to_owned() + &page.write(Cut::NONE, "")
}

/// The page in at most `budget` bytes. Where it is cut, it counts what is shown and what is
/// left out, and adds `rest`: a sentence of trusted Markdown that says where to find the rest.
/// With `files`, the trusted address below which `COMMIT/PATH` shows a file, the places in the part
/// that is not folded are links.
pub fn markdown_within(
    document: &Document,
    budget: usize,
    rest: &str,
    files: Option<&str>,
) -> String {
    let page = Page::new(document, files);
    // No line is shorter than this, so a cut that keeps more lines cannot fit.
    let most = budget / "- a\n".len();
    for (picture, summary) in [(true, true), (false, true), (false, false)] {
        let write = |lines| page.write(Cut { lines, picture, summary }, rest);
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
struct Page {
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

/// Writes rows. With the address of the files, their places are links.
#[derive(Default)]
pub struct Markup<'a> {
    pub capture: Option<&'a Capture>,
    pub files: Option<&'a str>,
}

impl Cut {
    const NONE: Self = Self { lines: usize::MAX, picture: true, summary: true };
}

impl Page {
    fn new(document: &Document, files: Option<&str>) -> Self {
        let impact = &document.impact;
        let linked = Markup { capture: Some(&impact.capture), files };
        let (tier, subject) = (head::tier(impact), head::subject(impact));
        let mut lead = format!("### caveat · {}\n\n{}\n", sentence(&tier), sentence(&subject));
        let mut folds = Vec::new();
        let sections = overview::sections(impact);
        if sections.is_empty() {
            let _ = writeln!(lead, "\n{}.", sentence(&head::in_one_line(impact)));
        }
        for section in sections {
            let short = section.shortened(section.lines);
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
            out.push_str(&fold(title, &body));
        }
        match &self.picture {
            Some(picture) if cut.picture => out.push_str(&fold("Picture of the reach", picture)),
            Some(_) => left_out.push("The picture is left out.".into()),
            None => {}
        }
        match cut.summary {
            true => out.push_str(&fold("Verification packet", &self.summary)),
            false => left_out.push("The verification packet is left out.".into()),
        }
        if !left_out.is_empty() {
            let _ = writeln!(out, "\n**Cut to fit.** {} {rest}", left_out.join(" "));
        }
        out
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

pub fn fold(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n")
}

/// A section of one row, or of one that leads the others, has it on the line of its title.
fn write_section(out: &mut String, section: &OutlineSection, markup: &Markup) {
    let mut rows = section.rows.as_slice();
    let mut lines = Vec::new();
    let _ = write!(out, "\n**{}**", section.title);
    if let [first, others @ ..] = rows
        && first.tone != Tone::Alert
        && first.name.is_empty()
        && (section.is_sample || others.len() + section.left_out == 0)
    {
        let _ = write!(out, " · {}", markup.line(first));
        push_children(&mut lines, first, 0, markup);
        rows = others;
    }
    rows.iter().for_each(|row| push_lines(&mut lines, row, 0, markup));
    lines.extend(section.rest().map(|rest| format!("- {rest}, listed below\n")));
    section.pinned.iter().for_each(|row| push_lines(&mut lines, row, 0, markup));
    let _ = write!(out, "\n{}", lines.concat());
}

fn lines(section: &OutlineSection) -> Vec<String> {
    let mut lines = Vec::new();
    section.all_rows().for_each(|row| push_lines(&mut lines, row, 0, &Markup::default()));
    lines
}

fn push_lines(lines: &mut Vec<String>, row: &Row, indent: usize, markup: &Markup) {
    lines.push(format!("{:indent$}- {}\n", "", markup.line(row)));
    push_children(lines, row, indent + 2, markup);
}

fn push_children(lines: &mut Vec<String>, row: &Row, indent: usize, markup: &Markup) {
    row.children.iter().for_each(|child| push_lines(lines, child, indent, markup));
    if row.left_out > 0 {
        let words = if row.children.is_empty() { "listed below" } else { "more, listed below" };
        lines.push(format!("{:indent$}- {} {words}\n", "", row.left_out));
    }
}

impl Markup<'_> {
    pub fn line(&self, row: &Row) -> String {
        let name = if row.name.is_empty() { String::new() } else { self.place(&row.name) };
        let says = sentence(&row.says);
        let between = if !name.is_empty() && says.starts_with('`') { " · " } else { " " };
        let words = [name, says].join(between);
        match (words.trim_matches(' '), row.place.as_str()) {
            (words, "") => words.to_owned(),
            (words, at) if words.ends_with(':') => format!("{words} {}", self.place(at)),
            (words, at) => format!("{words} · {}", self.place(at)),
        }
    }

    fn place(&self, text: &str) -> String {
        match self.files.zip(self.capture).and_then(|(files, it)| address(files, it, text)) {
            Some(address) => format!("[{}]({address})", code(text)),
            None => code(text),
        }
    }
}
