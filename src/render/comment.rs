//! The pull-request comment: a dozen lines at most, over one fold with the brief packet.

use std::fmt::Write;

use serde_json::Value;

use super::escape::{fenced, sentence};
use super::markdown::{MARK, Markup, fold};
use super::outline::{OutlineSection, Row, fitted};
use super::{brief, head, overview, to_yaml};
use crate::error::Result;
use crate::packet::Impact;
use crate::words::{count, shortened};

/// The heading, the foot and the fold's title make it a dozen.
const MOST_ROWS: usize = 9;
const MOST_ROW_CHARS: usize = 300;

/// `rest` is a sentence of trusted Markdown that says where the rest is. With `files`, the trusted
/// address below which `COMMIT/PATH` shows a file, places are links.
pub fn comment(
    summary: &Value,
    impact: &Impact,
    rest: &str,
    files: Option<&str>,
) -> Result<String> {
    Ok(lead(impact, rest, files) + &folded(&brief(summary, Some(impact), to_yaml)?))
}

/// The same lines around a packet that is brief already, or has no evidence.
pub fn comment_around(packet: &Value, impact: Option<&Impact>) -> Result<String> {
    let lead = impact.map_or_else(|| "### Verification packet\n".to_owned(), heading);
    Ok(format!("{MARK}{lead}\n{}", fenced("yaml", '`', &to_yaml(packet)?)))
}

fn heading(impact: &Impact) -> String {
    format!("### caveat · {}\n", sentence(&shortened(&head::tier(impact), MOST_ROW_CHARS)))
}

fn lead(impact: &Impact, rest: &str, files: Option<&str>) -> String {
    let markup = Markup { capture: Some(&impact.capture), files };
    let sections = fitted(&overview::sections(impact), MOST_ROWS);
    let mut lines = Vec::from_iter(sections.iter().flat_map(|it| lines(it, &markup)));
    let left_out = lines.len().saturating_sub(MOST_ROWS);
    lines.truncate(MOST_ROWS);
    if lines.is_empty() {
        lines.push(sentence(&shortened(&head::in_one_line(impact), MOST_ROW_CHARS)) + ".\n");
    }
    let mut foot = sentence(&shortened(&head::subject(impact), MOST_ROW_CHARS)) + ".";
    let unshown = (left_out > 0)
        .then(|| count(left_out, "line"))
        .into_iter()
        .chain(overview::other_gaps(impact));
    let unshown = Vec::from_iter(unshown).join(" and ");
    if !unshown.is_empty() {
        let _ = write!(foot, " Not shown: {unshown}.");
    }
    format!("{}\n{}\n<sub>{foot} {rest}</sub>\n\n", heading(impact), lines.concat())
}

/// A line for each row and each of its children. What was cut is counted at the end of a line.
fn lines(section: &OutlineSection, markup: &Markup) -> Vec<String> {
    let line = |row: &Row| {
        let cut = |text: &str| shortened(text, MOST_ROW_CHARS);
        markup.line(&Row {
            name: cut(&row.name),
            says: cut(&row.says),
            place: cut(&row.place),
            ..Row::default()
        })
    };
    let mut lines = Vec::new();
    for (at, row) in section.all_rows().enumerate() {
        lines.push(format!("- **{}** {}", section.title, line(row)));
        lines.extend(row.children.iter().map(|child| format!("  - {}", line(child))));
        let more = (row.left_out > 0).then(|| format!("{} not shown", row.left_out));
        let rest = section.rest().filter(|_| at + 1 == section.rows.len());
        if let Some(last) = lines.last_mut() {
            last.extend(more.into_iter().chain(rest).map(|words| format!(" ({words})")));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn folded(yaml: &str) -> String {
    fold("Verification packet", &fenced("yaml", '`', yaml))
}
