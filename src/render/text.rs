//! The views for a terminal. They hold ANSI styles, which anstream drops where they are unwanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde_json::Value;

use super::details::{self, ChainDisplay};
use super::outline::{OutlineSection, Row, Tone, fitted};
use super::{brief, edited, findings, head, overview, unstyled};
use crate::packet::{Brief, Document, Impact};
use crate::words::printable;

const BOLD: Style = Style::new().bold();
const ASIDE: Style = Style::new().dimmed();
const ALERT: Style = AnsiColor::Yellow.on_default().bold();
const PLACE: Style = AnsiColor::Cyan.on_default();

/// The width of the column of titles.
const MARGIN: usize = 10;
/// Names up to this long are lined up.
const WIDEST_NAME: usize = 52;
/// What the sections of a note may take, beside its head.
const NOTE_LINES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    /// The push note.
    Quiet,
    Normal,
    /// Every change, relationship, test, finding and gap.
    Full,
    /// The same, with the reason for each test.
    Verbose,
}

pub fn text(document: &Document, verbosity: Verbosity) -> String {
    let _stage = tracing::info_span!("render").entered();
    let impact = &document.impact;
    match verbosity {
        Verbosity::Quiet => note(document, "-v in place of -q"),
        Verbosity::Normal => normal(impact),
        Verbosity::Full | Verbosity::Verbose => {
            let is_verbose = verbosity == Verbosity::Verbose;
            let reasons = if is_verbose { ChainDisplay::Shown } else { ChainDisplay::Omitted };
            let sections = overview::sections(impact).into_iter();
            let sections =
                sections.map(|it| if it.is_sample { it.shortened(it.lines) } else { it });
            let mut out = page(impact, sections.collect(), None);
            for section in details::sections(impact, reasons) {
                out.push('\n');
                write_in_full(&mut out, &section);
            }
            out
        }
    }
}

fn normal(impact: &Impact) -> String {
    let sections = overview::sections(impact);
    let sections = sections.iter().map(|section| section.shortened(section.lines));
    page(impact, sections.collect(), Some("add -v"))
}

/// The normal view, with its lines cut if it is too large for `--brief`.
pub fn brief_text(impact: &Impact) -> String {
    let text = normal(impact);
    if text.len() <= brief::MOST_BYTES {
        return text;
    }
    let text = unstyled(&text);
    let (share, ends) = (brief::MOST_BYTES / text.lines().count(), "…\n".len());
    let cut = |line: &str| match line.len() < share {
        true => format!("{line}\n"),
        false => format!("{}…\n", &line[..line.floor_char_boundary(share - ends)]),
    };
    text.lines().map(cut).collect()
}

/// A packet that `--brief` wrote.
pub fn text_of_brief(summary: &Value, brief: &Brief) -> String {
    let closure = &summary["closure"];
    let lines = |value: &Value| -> Vec<Row> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(Value::as_str).map(Row::says).collect()
    };
    let sections = [
        ("Change", lines(&summary["objective"]["semantic_change"])),
        ("Tier", lines(&summary["tier"]["drivers"])),
        (
            "Regressions",
            Vec::from_iter(brief.regressions.iter().map(|it| Row::says(it.sentence()))),
        ),
        ("Findings", findings::by_cause(&brief.findings)),
        ("Blockers", lines(&closure["blockers"])),
        ("Remaining risk", lines(&closure["remaining_risk"])),
        ("Next", lines(&closure["next_action"])),
        ("Left out", vec![Row::says(&brief.left_out)]),
    ];
    let mut out = String::new();
    for (title, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        write_in_full(&mut out, &OutlineSection::whole(title, rows));
    }
    out
}

/// A packet that was read back, whose summary a person may have edited or written.
pub fn text_as_written(
    summary: &Value,
    document: Option<&Document>,
    verbosity: Verbosity,
) -> String {
    let mut out = document.map(|document| text(document, verbosity)).unwrap_or_default();
    let edits = edited::section(summary, document);
    if !edits.is_empty() {
        out.extend(document.map(|_| '\n'));
        write_in_full(&mut out, &edits);
    }
    out
}

fn write_in_full(out: &mut String, section: &OutlineSection) {
    let _ = writeln!(out, "{BOLD}{}{BOLD:#}", section.title);
    write_rows(out, &section.rows, 2, 0);
}

/// The push note: one line when there is nothing to act on, and about 20 at most otherwise.
/// `details` says where the rest is.
pub fn note(Document { impact, .. }: &Document, details: &str) -> String {
    match overview::needs_attention(impact) {
        true => page(impact, fitted(&overview::sections(impact), NOTE_LINES), Some(details)),
        false => page(impact, Vec::new(), Some(details)),
    }
}

/// Without sections it is one line.
fn page(impact: &Impact, sections: Vec<OutlineSection>, details: Option<&str>) -> String {
    let (subject, tier) = (head::subject(impact).replace('`', ""), head::tier(impact));
    let mut out = format!("caveat: {}. {BOLD}{}.{BOLD:#}", printable(&subject), printable(&tier));
    if sections.is_empty() {
        let _ = write!(out, " {}.", printable(&head::in_one_line(impact)));
    }
    if let Some(details) = details {
        let gaps =
            overview::other_gaps(impact).map(|gaps| format!(", with {gaps}")).unwrap_or_default();
        let _ = write!(out, " {ASIDE}Details{gaps}: {details}{ASIDE:#}");
    }
    out.push_str(if sections.is_empty() { "\n" } else { "\n\n" });
    for section in sections {
        let mut body = String::new();
        write_rows(&mut body, &section.rows, MARGIN, 0);
        if let Some(rest) = section.rest() {
            body.pop();
            let _ = writeln!(body, "  {ASIDE}({rest}){ASIDE:#}");
        }
        write_rows(&mut body, &section.pinned, MARGIN, 0);
        let _ = write!(out, "{BOLD}{:MARGIN$}{BOLD:#}{}", section.title, &body[MARGIN..]);
    }
    out
}

/// `left_out` counts the rows that would have followed these.
fn write_rows(out: &mut String, rows: &[Row], indent: usize, left_out: usize) {
    let width = |row: &Row| printable(&row.name).chars().count();
    let lined_up = rows.iter().filter(|row| !row.says.is_empty() && row.children.is_empty());
    let column = lined_up.map(width).filter(|width| *width <= WIDEST_NAME).max().unwrap_or(0);
    for (at, row) in rows.iter().enumerate() {
        let tone = match row.tone {
            Tone::Plain => Style::new(),
            Tone::Alert => ALERT,
            Tone::Aside => ASIDE,
        };
        out.extend(std::iter::repeat_n(' ', indent));
        let mut gap = 0;
        for (style, text) in [(PLACE, &row.name), (tone, &row.says), (PLACE, &row.place)] {
            if !text.is_empty() {
                let _ = write!(out, "{:gap$}{style}{}{style:#}", "", printable(text));
                let is_name = gap == 0 && !row.name.is_empty() && row.children.is_empty();
                gap = 2 + if is_name { column.saturating_sub(width(row)) } else { 0 };
            }
        }
        let below = if row.children.is_empty() { row.left_out } else { 0 };
        if below > 0 {
            let _ = write!(out, "  {ASIDE}({below} not shown){ASIDE:#}");
        }
        if at + 1 == rows.len() && left_out > 0 {
            let _ = write!(out, "  {ASIDE}(and {left_out} more){ASIDE:#}");
        }
        out.push('\n');
        write_rows(out, &row.children, indent + 2, row.left_out);
    }
}
